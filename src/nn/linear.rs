//! A frozen linear layer, in floating point or in 8 bits.

use rand::{RngExt, SeedableRng};
use relmine_kernels as kernels;
use tch::kind::Element;
use tch::{Device, Kind, Tensor};

/// What follows the product. The 8-bit layer does it in the same pass that scales its sums.
#[derive(Clone, Copy)]
pub enum Then<'a> {
    Nothing,
    Gelu,
    Add(&'a Tensor),
}

pub enum Linear {
    /// `weight` is [outputs, inputs].
    Float {
        weight: Tensor,
        bias: Tensor,
    },
    Int8(Int8),
}

impl Linear {
    /// [rows, inputs] to [rows, outputs].
    pub fn forward(&self, input: &Tensor, then: Then) -> Tensor {
        match self {
            Self::Int8(layer) => layer.forward(input, then),
            // cuBLAS applies GELU's tanh approximation with the product. Its error, under 0.0005, is that of 16 bits.
            Self::Float { weight, bias }
                if matches!(then, Then::Gelu) && weight.device().is_cuda() && weight.kind() != Kind::Float =>
            {
                bias.internal_addmm_activation(input, &weight.tr(), true)
            }
            Self::Float { weight, bias } => {
                let mut output = input.linear(weight, Some(bias));
                match then {
                    Then::Nothing => {}
                    Then::Gelu => _ = output.gelu_("none"),
                    Then::Add(other) => output += other,
                }
                output
            }
        }
    }

    /// Turns a float32 layer on the CPU to 8 bits, given some typical inputs. A layer of an odd width stays as it is.
    pub fn quantise(&mut self, typical: &Tensor) {
        if let Self::Float { weight, bias } = self
            && weight.size().iter().all(|&size| (size as usize).is_multiple_of(kernels::LANES))
        {
            *self = Self::Int8(Int8::new(weight, bias, typical));
        }
    }
}

/// Weights and inputs are each scaled by row, so a row's result owes nothing to the rest of its batch.
///
/// A few of a transformer's channels are a hundred times the others, and would leave them no bits. So each channel
/// is centred, a wide one is narrowed, and the row is rotated; the weights and bias undo all three.
pub struct Int8 {
    shift: Vec<f32>,
    gain: Vec<f32>,
    weight: Rounded,
    weight_steps: Vec<f32>,
    bias: Vec<f32>,
}

enum Rounded {
    /// [inputs, outputs], for libtorch's product.
    Plain(Tensor),
    Tiled(kernels::Tiles),
}

impl Int8 {
    fn new(weight: &Tensor, bias: &Tensor, typical: &Tensor) -> Self {
        let mean = typical.mean_dim(0, false, None);
        let spread = (typical - &mean).square().mean_dim(0, false, None).sqrt();
        // The square root shares a wide channel's range evenly between the input and the weights.
        let narrowing = spread.maximum(&spread.median()).clamp_min(1e-6).sqrt();
        // Random signs keep what a row's channels have in common from gathering in one rotated column.
        let mut random = rand_pcg::Pcg32::seed_from_u64(0);
        let signed: Vec<f32> = cells(&narrowing).iter().map(|&x: &f32| if random.random() { x } else { -x }).collect();
        let (rounded, weight_steps) = quantise(weight, &vec![0.0; signed.len()], &signed, 1);
        let tiles = kernels::Tiles::new(cells(&rounded), signed.len());
        Self {
            shift: cells(&mean).to_vec(),
            gain: signed.iter().map(|x| x.recip()).collect(),
            weight: tiles.map_or_else(|| Rounded::Plain(rounded.tr()), Rounded::Tiled),
            weight_steps,
            bias: cells(&(bias + weight.mv(&mean))).to_vec(),
        }
    }

    fn forward(&self, input: &Tensor, then: Then) -> Tensor {
        let padding = if matches!(self.weight, Rounded::Tiled(_)) { kernels::BLOCK } else { 1 };
        let (rounded, steps) = quantise(input, &self.shift, &self.gain, padding);
        let scales = kernels::Scales { rows: &steps, columns: &self.weight_steps, bias: &self.bias };
        let then = match then {
            Then::Nothing => kernels::Then::Nothing,
            Then::Gelu => kernels::Then::Gelu,
            Then::Add(other) => kernels::Then::Add(cells(other)),
        };
        match &self.weight {
            Rounded::Plain(weight) => {
                let mut sums = rounded.internal_int_mm(weight);
                kernels::dequantise(cells_mut(&mut sums), scales, then);
                sums.view_dtype(Kind::Float)
            }
            Rounded::Tiled(tiles) => {
                let mut output =
                    Tensor::empty([steps.len() as i64, self.bias.len() as i64], (Kind::Float, Device::Cpu));
                tiles.multiply(cells(&rounded), scales, then, cells_mut(&mut output));
                output
            }
        }
    }
}

/// Rows of zeros follow, up to a multiple of `padding`.
fn quantise(rows: &Tensor, shift: &[f32], gain: &[f32], padding: usize) -> (Tensor, Vec<f32>) {
    let count = rows.size()[0] as usize;
    let mut rounded =
        Tensor::empty([count.next_multiple_of(padding), gain.len()].map(|n| n as i64), (Kind::Int8, Device::Cpu));
    _ = rounded.slice(0, count as i64, None, 1).zero_();
    let mut steps = vec![0.0; count];
    kernels::quantise(cells(&rows.contiguous()), shift, gain, cells_mut(&mut rounded), &mut steps);
    (rounded, steps)
}

/// Self-attention for the 8-bit layers: [tokens, 3 * width] to [tokens, width], within sequences of the given lengths.
///
/// On short sequences it takes under half the time of libtorch's. `None` if the heads are of an odd width.
pub fn fused_attention(projected: &Tensor, lengths: &[usize], heads: i64) -> Option<Tensor> {
    let (tokens, width) = (projected.size()[0], projected.size()[1] / 3);
    ((width / heads) as usize).is_multiple_of(kernels::LANES).then(|| {
        let mut context = Tensor::empty([tokens, width], (Kind::Float, Device::Cpu));
        kernels::attend(cells(projected), lengths, heads as usize, cells_mut(&mut context));
        context
    })
}

fn memory<T: Element>(tensor: &Tensor) -> *mut [T] {
    assert!(tensor.kind() == T::KIND && tensor.device() == Device::Cpu && tensor.is_contiguous());
    let start = if tensor.numel() == 0 { std::ptr::dangling_mut() } else { tensor.data_ptr().cast() };
    std::ptr::slice_from_raw_parts_mut(start, tensor.numel())
}

fn cells<T: Element>(tensor: &Tensor) -> &[T] {
    // SAFETY: `memory` checks the layout, and this file writes to no tensor while it reads it.
    unsafe { &*memory(tensor) }
}

fn cells_mut<T: Element>(fresh: &mut Tensor) -> &mut [T] {
    // SAFETY: `memory` checks the layout, and each caller passes a tensor that it has just made.
    unsafe { &mut *memory(fresh) }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The other CPUs never run this code.
    macro_rules! needs_int8 {
        () => {
            if !kernels::has_int8_instructions() {
                return eprintln!("skipped: this CPU has no AVX-512 VNNI");
            }
        };
    }

    fn noise(seed: u64, shape: [i64; 2]) -> Tensor {
        let mut random = rand_pcg::Pcg32::seed_from_u64(seed);
        let values: Vec<f32> = (0..shape[0] * shape[1]).map(|_| random.random_range(-1.0..1.0)).collect();
        Tensor::from_slice(&values).view(shape)
    }

    /// Inputs like RoBERTa's: one channel far from zero, and one far wider than the rest.
    fn with_outliers(seed: u64, width: i64) -> Tensor {
        let input = noise(seed, [40, width]);
        _ = input.select(1, 3).g_add_scalar_(200.0);
        _ = input.select(1, 9).g_mul_scalar_(30.0);
        input
    }

    fn both_formats(width: i64) -> [Linear; 2] {
        let weight = noise(1, [32, width]) / (width as f64).sqrt();
        _ = weight.select(1, 3).g_mul_scalar_(0.01);
        let [float, mut int8] = [0, 1].map(|_| Linear::Float { weight: weight.copy(), bias: noise(2, [1, 32]).get(0) });
        int8.quantise(&with_outliers(3, width));
        [float, int8]
    }

    #[test]
    fn eight_bits_stay_close_to_float_despite_outliers() {
        needs_int8!();
        for width in [16, 48, 64, 384, 768] {
            let (input, other) = (with_outliers(4, width), noise(5, [40, 32]));
            let [float, int8] = both_formats(width);
            assert!(matches!(int8, Linear::Int8(_)));
            for then in [Then::Nothing, Then::Gelu, Then::Add(&other)] {
                let exact = float.forward(&input, then);
                let error = ((int8.forward(&input, then) - &exact).norm() / exact.norm()).double_value(&[]);
                assert!(error < 0.015, "width {width}: {error}");
            }
        }
    }

    #[test]
    fn the_tiled_product_is_libtorchs_to_the_bit() {
        needs_int8!();
        for (rows, inputs, outputs) in [(1, 64, 32), (32, 192, 96), (77, 768, 64)] {
            let (weight, input, other) =
                (noise(1, [outputs, inputs]), noise(2, [rows, inputs]), noise(3, [rows, outputs]));
            let mut layer = Int8::new(&weight, &noise(4, [1, outputs]).get(0), &with_outliers(5, inputs));
            if let Rounded::Plain(_) = layer.weight {
                return eprintln!("skipped: this CPU has no AMX");
            }
            let (rounded, steps) = quantise(&weight, &layer.shift, &layer.gain, 1);
            layer.weight_steps = steps;
            let forms = [
                Rounded::Tiled(kernels::Tiles::new(cells(&rounded), inputs as usize).unwrap()),
                Rounded::Plain(rounded.tr()),
            ];
            let [tiled, plain] = forms.map(|weight| {
                layer.weight = weight;
                Tensor::cat(&[Then::Nothing, Then::Gelu, Then::Add(&other)].map(|then| layer.forward(&input, then)), 0)
            });
            assert!(tiled.equal(&plain), "{rows} by {inputs} by {outputs}");
        }
    }

    #[test]
    fn a_row_owes_nothing_to_its_batch() {
        needs_int8!();
        let (input, [_, int8]) = (with_outliers(4, 256), both_formats(256));
        _ = input.get(0).g_mul_scalar_(1000.0);
        let alone = int8.forward(&input.narrow(0, 7, 1), Then::Gelu);
        assert!(alone.equal(&int8.forward(&input, Then::Gelu).narrow(0, 7, 1)));
    }

    #[test]
    fn the_fused_attention_is_libtorchs() {
        needs_int8!();
        let lengths = [1, 7, 16, 17, 70];
        for (heads, width) in [(2, 32), (3, 192)] {
            let projected = noise(6, [111, 3 * width]) * 6.0;
            let exact = projected.split_with_sizes(lengths.map(|length| length as i64), 0).into_iter().map(|rows| {
                let [q, k, v] =
                    [0, 1, 2].map(|at| rows.view([-1, 3, heads, width / heads]).select(1, at).transpose(0, 1));
                let context = Tensor::scaled_dot_product_attention(&q, &k, &v, None::<Tensor>, 0.0, false, None, false);
                context.transpose(0, 1).flatten(1, 2)
            });
            let fused = fused_attention(&projected, &lengths, heads).unwrap();
            assert!(fused.allclose(&Tensor::cat(&exact.collect::<Vec<_>>(), 0), 0.0, 1e-3, false));
        }
    }

    #[test]
    fn the_fused_gelu_is_libtorchs() {
        needs_int8!();
        let mut sums = Tensor::arange_start(-20_000, 20_000, (Kind::Int, Device::Cpu));
        let exact = (sums.to_kind(Kind::Float) * 0.001).gelu("none");
        let scales = kernels::Scales { rows: &[0.001; 2500], columns: &[1.0; 16], bias: &[0.0; 16] };
        kernels::dequantise(cells_mut(&mut sums), scales, kernels::Then::Gelu);
        assert!(sums.view_dtype(Kind::Float).allclose(&exact, 0.0, 3e-4, false));
    }
}
