//! Simon's encoder: one width-3 convolution for each piece of the sentence, max-pooled, then tanh, then their mean.
//!
//! Tokens are packed with no padding, and a convolution is one product with each token's window of three words.
//! Shapes: `B` pairs, `T` tokens in a piece of the batch, `F` filters, and `X` = 3 × the padded width of a word.

use tch::{Kind, Tensor};

use super::attention::{Attention, AttentionBatch, AttentionPass, AttentionSize};
use super::indices::{Bags, Distinct, Uploader, weighted_sums};
use super::optimiser::Optimiser;
use super::parameters::{Named, Start, Storage, Table, Touched, Weight};
use super::{product, tanh};
use crate::nn::ffi::operators::WithoutAutograd;
use crate::nn::tensors::Shared;

pub const PIECES: [&str; 3] = ["left", "middle", "right"];
pub(super) const WINDOW: i64 = 3;
/// A piece's tokens are padded to a multiple of this, since the CPU compiles a kernel for each size.
pub(super) const TOKEN_BLOCK: usize = 32;

#[derive(Clone, Copy)]
pub struct PcnnSize {
    /// Word 0 is padding and unknown, and its vector stays zero.
    pub words: usize,
    pub word_dimension: i64,
    pub filters: i64,
    pub attention: Option<AttentionSize>,
}

#[derive(Clone, Copy, Default)]
pub struct Sentence<'a> {
    /// The words before, between and after the mentions.
    pub pieces: [&'a [u32]; 3],
    /// Whether a word for each mention ends the first two pieces.
    pub is_masked: bool,
    pub head_is_first: bool,
}

struct PieceBatch {
    /// The touched word at each place of each window, [T × 3].
    windows: Tensor,
    places_of_word: Bags,
    /// Each pair's tokens, padded to one length by repeating the last, [B, longest].
    padded: Tensor,
    /// [B, 1]
    is_empty: Tensor,
}

pub struct PcnnBatch {
    places: Tensor,
    pieces: Vec<PieceBatch>,
    attention: Option<AttentionBatch>,
}

impl PcnnBatch {
    pub fn new(sentences: &[Sentence], size: PcnnSize, uploader: &mut Uploader) -> Self {
        let mut touched = Distinct::with_capacity(32 * sentences.len());
        let padding = touched.place(0);
        let windows = [0, 1, 2].map(|piece| {
            let mut windows = Vec::new();
            for sentence in sentences {
                let words: Vec<_> = sentence.pieces[piece].iter().map(|&word| touched.place(word)).collect();
                let word = |at: usize| words.get(at).copied().unwrap_or(padding);
                windows.extend((0..words.len()).flat_map(|at| [word(at.wrapping_sub(1)), word(at), word(at + 1)]));
            }
            windows.resize((windows.len() + 1).next_multiple_of(WINDOW as usize * TOKEN_BLOCK), padding);
            windows
        });
        let piece = |(piece, windows): (usize, &Vec<usize>)| {
            let lengths = || sentences.iter().map(|sentence| sentence.pieces[piece].len());
            let longest = lengths().max().unwrap_or(0).max(1);
            let (mut padded, mut start) = (Vec::with_capacity(longest * sentences.len()), 0);
            for length in lengths() {
                padded.extend((0..longest).map(|at| start + at.min(length.saturating_sub(1))));
                start += length;
            }
            let words = windows.iter().copied().zip(0..).filter(|&(word, _)| word != padding);
            PieceBatch {
                windows: uploader.tensor(windows.iter().copied()),
                places_of_word: Bags::new(words, touched.rows.len(), uploader),
                padded: uploader.tensor(padded.into_iter()).view([-1, longest as i64]),
                is_empty: uploader.tensor(lengths().map(|length| usize::from(length == 0))).unsqueeze(1),
            }
        };
        let pieces = windows.iter().enumerate().map(piece).collect();
        let attention = size.attention.map(|_| AttentionBatch::new(sentences, &windows, uploader));
        Self { places: touched.upload(uploader), pieces, attention }
    }
}

pub(super) struct PiecePass {
    /// [T, X]
    pub windows: Tensor,
    /// The convolution at each token, [T, F].
    pub states: Tensor,
    /// After tanh, [B, F].
    pooled: Tensor,
    /// The token that gave each maximum, [B, F].
    winners: Tensor,
}

pub struct PcnnPass {
    touched: Touched,
    pieces: Vec<PiecePass>,
    attention: Option<AttentionPass>,
    /// What the linear layer sees, [B, F].
    encoded: Tensor,
}

pub struct Pcnn {
    pub size: PcnnSize,
    pub words: Table,
    /// [F, X] for each piece. A window has a 1 after its first word, so the column there is the bias.
    convolutions: Vec<Weight>,
    attention: Option<Attention>,
    /// [K, F]
    output: Weight,
}

/// Does something for each piece, side by side.
pub(super) fn each_piece<S, T: Send>(shared: S, work: impl Fn(&S, usize) -> T + Sync) -> Vec<T> {
    let shared = Shared(shared);
    let work = |piece| {
        let _direct = WithoutAutograd::begin();
        work(&shared, piece)
    };
    // The last piece is about as long as the other two together.
    let (right, (left, middle)) = rayon::join(|| work(2), || rayon::join(|| work(0), || work(1)));
    vec![left, middle, right]
}

impl Pcnn {
    pub fn new(size: PcnnSize, clusters: i64, storage: Storage) -> Self {
        let window = WINDOW * Table::padded(size.word_dimension + 1);
        Self {
            size,
            words: Table::new(size.words, size.word_dimension + 1, storage),
            convolutions: PIECES.map(|_| Weight::new([size.filters, window], storage)).into(),
            attention: size.attention.map(|attention| Attention::new(attention, size, storage)),
            output: Weight::new([clusters, size.filters], storage),
        }
    }

    pub fn named(&self) -> Vec<Named> {
        let PcnnSize { word_dimension: dimension, filters, words, .. } = self.size;
        let known_words = self.words.columns(0, dimension).narrow(0, 1, words as i64 - 1);
        let mut named = vec![
            Named::new("encoder.words", known_words, Start::Uniform { bound: 0.001 }),
            Named::new("encoder.output", self.output.value.alias(), Start::like_pytorch(filters)),
        ];
        for (piece, Weight { value, .. }) in PIECES.iter().zip(&self.convolutions) {
            let weight = value.view([filters, WINDOW, -1]).narrow(2, 0, dimension).transpose(1, 2);
            let start = Start::like_pytorch(WINDOW * dimension);
            named.push(Named::new(format!("encoder.{piece}.weight"), weight, start));
            named.push(Named::new(format!("encoder.{piece}.bias"), value.select(1, dimension), start));
        }
        named.extend(self.attention.iter().flat_map(Attention::named));
        named
    }

    pub(super) fn weights(&mut self) -> impl Iterator<Item = &mut Weight> {
        let attention = self.attention.iter_mut().flat_map(Attention::weights);
        self.convolutions.iter_mut().chain([&mut self.output]).chain(attention)
    }

    /// Adds to `logits`, [K, B].
    pub fn forward(&self, batch: &PcnnBatch, logits: &mut Tensor) -> PcnnPass {
        let touched = self.words.touch(&batch.places);
        let pieces = each_piece((self, batch, touched.values()), |&(pcnn, batch, words), piece| {
            pcnn.convolve(&pcnn.convolutions[piece].value, &batch.pieces[piece], words)
        });
        let summary = (&pieces[0].pooled + &pieces[1].pooled + &pieces[2].pooled) / 3.0;
        let (encoded, attention) = match self.attention.as_ref().zip(batch.attention.as_ref()) {
            Some((attention, batch)) => {
                let (attended, pass) = attention.forward(batch, &self.convolutions, &pieces, touched.values(), summary);
                (attended, Some(pass))
            }
            None => (summary, None),
        };
        *logits += self.output.value.mm(&encoded.tr());
        PcnnPass { touched, pieces, attention, encoded }
    }

    fn convolve(&self, convolution: &Tensor, batch: &PieceBatch, words: &Tensor) -> PiecePass {
        let windows = words.index_select(0, &batch.windows).view([-1, convolution.size()[1]]);
        let _ = windows.select(1, self.size.word_dimension).fill_(1.0);
        let states = product(&windows, convolution);

        // As an image with its channels last, which is the one layout whose arg-max the CPU vectorises.
        let (pairs, longest) = (batch.padded.size()[0], batch.padded.size()[1]);
        let padded = states.index_select(0, &batch.padded.view(-1)).view([pairs, 1, longest, -1]).permute([0, 3, 1, 2]);
        let (largest, at) = padded.max_pool2d_with_indices([1, longest], [1, longest], 0, 1, false);
        // An empty piece pools to -1, as it does in the authors' program.
        let pooled = tanh(largest.flatten(1, -1) - batch.is_empty.to_kind(Kind::Float) * 1e10);
        PiecePass { windows, states, pooled, winners: batch.padded.gather(1, &at.flatten(1, -1), false) }
    }

    pub(super) fn backward(&mut self, batch: &PcnnBatch, pass: PcnnPass, d_logits: &Tensor, optimiser: &Optimiser) {
        let _ = d_logits.mm_out(&self.output.gradient, &pass.encoded);
        let d_encoded = d_logits.tr().mm(&self.output.value); // [B, F]
        let (d_summary, attended) = match (&self.attention, &batch.attention, &pass.attention) {
            (Some(attention), Some(batch), Some(own)) => {
                attention.backward(batch, own, &self.convolutions, &pass.pieces, &d_encoded)
            }
            _ => (d_encoded, Vec::new()),
        };
        let shared = (&*self, batch, &pass.pieces, d_summary / 3.0, attended);
        let d_words = each_piece(shared, |(pcnn, batch, passes, d_pooled, attended), piece| {
            let (convolution, attended) = (&pcnn.convolutions[piece], attended.get(piece));
            let PiecePass { windows, states, pooled, winners } = &passes[piece];
            let d_largest = Tensor::tanh_backward(d_pooled, pooled);

            // A filter's gradient comes from one window of each pair, so it needs no dense product.
            let by_filter = |of: &Tensor| of.tr().contiguous().view(-1);
            let pairs = pooled.size()[0];
            let bounds =
                Tensor::arange_start_step(0, pairs * pcnn.size.filters + 1, pairs, (Kind::Int64, pooled.device()));
            let mut gradient = convolution.gradient.shallow_clone();
            gradient.copy_(&weighted_sums(windows, &by_filter(winners), &bounds, Some(&by_filter(&d_largest))));

            let mut d_states = attended.map_or_else(|| states.zeros_like(), |from| from.d_states.shallow_clone());
            let d_windows = product(&d_states.scatter_add_(0, winners, &d_largest), &convolution.value.tr());
            let mut d_words = batch.pieces[piece].places_of_word.sum(&d_windows.view([WINDOW * windows.size()[0], -1]));
            if let Some(from) = attended {
                gradient += &from.d_convolution;
                let _ = d_words.index_add_(0, &from.words, &from.d_words).get(0).zero_();
            }
            d_words
        });
        let d_words = &d_words[0] + &d_words[1] + &d_words[2];
        let _ = d_words.select(1, self.size.word_dimension).zero_();
        self.words.update(&batch.places, pass.touched, &d_words, optimiser);
    }
}
