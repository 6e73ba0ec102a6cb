//! Where parameters live: large tables whose touched rows are updated, and one flat buffer for all the rest.

use rand::{Rng, RngExt};
use rand_distr::StandardNormal;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tch::{Device, Kind, Tensor};

use super::optimiser::Optimiser;
use super::rows::{self, FLOATS_IN_CHUNK};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Updates {
    /// Only the rows that a batch touches move and decay.
    Sparse,
    /// Every row moves and decays at every step, as in the authors' programs.
    Dense,
}

/// How to lay parameters out.
#[derive(Clone, Copy)]
pub struct Storage {
    /// The parameters themselves, and each running sum of the optimiser.
    pub planes: i64,
    pub updates: Updates,
    pub device: Device,
}

impl Storage {
    pub fn without_optimiser(device: Device) -> Self {
        Self { planes: 1, updates: Updates::Sparse, device }
    }

    fn zeros(&self, shape: [i64; 2]) -> Tensor {
        Tensor::zeros(shape, (Kind::Float, self.device))
    }
}

#[derive(Clone, Copy)]
pub enum Start {
    Zero,
    Uniform { bound: f64 },
    Normal { variance: f64 },
}

impl Start {
    /// PyTorch's default for a linear layer or a convolution with this many inputs.
    pub fn like_pytorch(inputs: i64) -> Self {
        Self::Uniform { bound: (inputs as f64).sqrt().recip() }
    }
}

/// A parameter as PyTorch would shape it: a view into the storage, for drawing, saving and loading.
pub struct Named {
    pub name: String,
    pub view: Tensor,
    start: Start,
}

impl Named {
    pub fn new(name: impl Into<String>, view: Tensor, start: Start) -> Self {
        Self { name: name.into(), view, start }
    }

    /// Draws on the host, so that a seed gives the same values on every device.
    pub fn draw(&self, rng: &mut impl Rng) {
        for mut block in self.view.split(1 << 14, 0) {
            let mut draw = |_| match self.start {
                Start::Zero => 0.0,
                Start::Uniform { bound } => (2.0 * rng.random::<f32>() - 1.0) * bound as f32,
                Start::Normal { variance } => rng.sample::<f32, _>(StandardNormal) * variance.sqrt() as f32,
            };
            let values: Vec<f32> = (0..block.numel()).map(&mut draw).collect();
            block.copy_(&Tensor::from_slice(&values).view_as(&block));
        }
    }
}

/// A matrix of parameters and its gradient, which each backward pass overwrites.
pub struct Weight {
    pub value: Tensor,
    pub gradient: Tensor,
}

impl Weight {
    pub fn new(shape: [i64; 2], storage: Storage) -> Self {
        Self { value: storage.zeros(shape), gradient: storage.zeros(shape) }
    }
}

/// All of a network's `Weight`s in one buffer, so that one update moves them all.
pub struct Flat {
    pub state: Tensor,
    planes: Vec<Tensor>,
    gradient: Tensor,
}

impl Flat {
    /// Points each weight into a new buffer of zeros.
    pub fn gather(weights: Vec<&mut Weight>, storage: Storage) -> Self {
        let length = weights.iter().map(|weight| weight.value.numel() as i64).sum();
        let state = storage.zeros([storage.planes, length]);
        let flat = Self { planes: state.unbind(0), gradient: storage.zeros([1, length]).get(0), state };
        let mut start = 0;
        for Weight { value, gradient } in weights {
            let length = value.numel() as i64;
            *gradient = flat.gradient.narrow(0, start, length).view_as(value);
            *value = flat.planes[0].narrow(0, start, length).view_as(value);
            start += length;
        }
        flat
    }

    pub fn update(&mut self, optimiser: &Optimiser) {
        optimiser.update(&mut self.planes, &self.gradient);
    }

    /// Like `update`, but the first `exempt_count` parameters get no L2 penalty.
    pub fn update_with_l2_exemption(&mut self, optimiser: &Optimiser, exempt_count: i64) {
        let segments = [(0, Some(exempt_count), &optimiser.without_l2()), (exempt_count, None, optimiser)];
        for (start, end, optimiser) in segments {
            let mut planes = Vec::from_iter(self.planes.iter().map(|plane| plane.slice(0, start, end, 1)));
            optimiser.update(&mut planes, &self.gradient.slice(0, start, end, 1));
        }
    }
}

/// An embedding table. For sparse updates a row lies beside its optimiser sums, so that one cache miss finds both.
pub struct Table {
    updates: Updates,
    /// [planes × rows, width], where the width is padded with zeros.
    pub state: Tensor,
    /// The same as [planes, rows, width].
    pub(super) planes: Tensor,
}

/// A copy of the rows that a batch touches.
pub struct Touched {
    copy: Tensor,
    planes: Vec<Tensor>,
}

impl Touched {
    /// [touched rows, padded width]
    pub fn values(&self) -> &Tensor {
        &self.planes[0]
    }
}

impl Table {
    pub fn padded(width: i64) -> i64 {
        (width as usize).next_multiple_of(FLOATS_IN_CHUNK) as i64
    }

    pub fn new(rows: usize, width: i64, storage: Storage) -> Self {
        let state = storage.zeros([storage.planes * rows as i64, Self::padded(width)]);
        let (rows, width) = (rows as i64, Self::padded(width));
        let planes = match storage.updates {
            Updates::Sparse => state.view([rows, storage.planes, width]).transpose(0, 1),
            Updates::Dense => state.view([storage.planes, rows, width]),
        };
        Self { updates: storage.updates, state, planes }
    }

    /// Some columns of every row.
    pub fn columns(&self, start: i64, count: i64) -> Tensor {
        self.planes.get(0).narrow(1, start, count)
    }

    pub fn touch(&self, rows: &Tensor) -> Touched {
        let copy = rows::take(&self.planes, rows);
        Touched { planes: copy.unbind(0), copy }
    }

    /// `gradient` has a row for each touched row.
    pub fn update(&mut self, rows: &Tensor, mut touched: Touched, gradient: &Tensor, optimiser: &Optimiser) {
        match self.updates {
            Updates::Sparse => {
                optimiser.update(&mut touched.planes, gradient);
                rows::put(&mut self.planes, rows, &touched.copy);
            }
            Updates::Dense => {
                let mut planes = self.planes.unbind(0);
                let whole = planes[0].zeros_like().index_copy_(0, rows, gradient);
                optimiser.update(&mut planes, &whole);
            }
        }
    }
}
