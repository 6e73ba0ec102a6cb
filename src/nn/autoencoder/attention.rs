//! Position-aware attention (Zhang et al. 2017) over the convolutions' outputs `h`, with the pooled vector as `s`:
//! token `i` gets the weight `softmax(v' tanh(W_h h_i + W_q s + W_p [p_head; p_tail]))`.
//!
//! `h` is linear in a token's window, so `W_h` is folded into the convolution, and multiplies each distinct word once.
//! tanh(x) is 2 sigmoid(2x) - 1: the 2s go into small matrices, and the softmax cancels the 1.
//! Shapes are those of `pcnn`, with `A` attention units, and `U` distinct words of width `W` in a piece of the batch.

use tch::{Kind, Tensor};

use super::indices::{Bags, Distinct, Uploader, weighted_sums};
use super::parameters::{Named, Start, Storage, Weight};
use super::pcnn::{PcnnSize, PiecePass, Sentence, TOKEN_BLOCK, WINDOW, each_piece};
use super::product;

/// Tokens further from a mention count as this far.
const MAX_DISTANCE: i64 = 100;
const DISTANCES: i64 = 2 * MAX_DISTANCE + 1;

#[derive(Clone, Copy)]
pub struct AttentionSize {
    pub position_dimension: i64,
    pub units: i64,
}

impl Sentence<'_> {
    /// For each token of a piece, the rows of the position table for its distances from the head and from the tail.
    pub(super) fn get_distance_indices(&self, piece: usize) -> impl Iterator<Item = [usize; 2]> {
        let [left, middle, _] = self.pieces.map(|words| words.len() as i64 + i64::from(!self.is_masked));
        let mut mentions = [left - 1, left + middle - 1];
        if !self.head_is_first {
            mentions.reverse();
        }
        let get_index = |distance: i64| (distance.clamp(-MAX_DISTANCE, MAX_DISTANCE) + MAX_DISTANCE) as usize;
        let positions = ([0, left, left + middle][piece]..).take(self.pieces[piece].len());
        positions.map(move |position| mentions.map(|mention| get_index(position - mention)))
    }
}

struct PieceBatch {
    /// A token's terms are rows of one table: its pair's summary, then its distance from each mention.
    terms_of_token: Bags,
    tokens_of_term: Bags,
    tokens_of_pair: Bags,
    /// The piece's distinct words among the touched ones, [U]. A slot is one of them at one place of a window.
    words: Tensor,
    slots_of_token: Bags,
    tokens_of_slot: Bags,
    /// Each token's pair, [T], with 0 for the padding after the real tokens; and bounds that make each a bag.
    pair_of_token: Tensor,
    each_token: Tensor,
    real_tokens: i64,
}

pub struct AttentionBatch {
    pieces: Vec<PieceBatch>,
    /// The pair of each real token of the three pieces.
    pair_of_token: Tensor,
}

impl AttentionBatch {
    /// `windows` has the touched word at each place of each window, padding included.
    pub fn new(sentences: &[Sentence], windows: &[Vec<usize>; 3], uploader: &mut Uploader) -> Self {
        let mut all_pairs = Vec::new();
        let mut piece_batch = |piece: usize| {
            let (mut pairs, mut terms) = (Vec::new(), Vec::new());
            for (pair, sentence) in sentences.iter().enumerate() {
                for [head_distance, tail_distance] in sentence.get_distance_indices(piece) {
                    let head_term = sentences.len() + head_distance;
                    let tail_term = sentences.len() + DISTANCES as usize + tail_distance;
                    terms.extend([pair, head_term, tail_term].map(|term| (pairs.len(), term)));
                    pairs.push(pair);
                }
            }
            all_pairs.extend_from_slice(&pairs);
            let (mut words, window) = (Distinct::with_capacity(pairs.len()), WINDOW as usize);
            let slot = |(at, &word): (usize, &usize)| (at / window, window * words.place(word as u32) + at % window);
            let slots = Vec::from_iter(windows[piece][..window * pairs.len()].iter().enumerate().map(slot));
            words.rows.resize((words.rows.len() + 1).next_multiple_of(TOKEN_BLOCK), 0);
            let padded = windows[piece].len() / window;
            let by_slot = slots.iter().map(|&(token, slot)| (slot, token));
            let transposed = terms.iter().map(|&(token, term)| (term, token));
            PieceBatch {
                terms_of_token: Bags::new(terms.iter().copied(), pairs.len(), uploader),
                tokens_of_term: Bags::new(transposed, sentences.len() + 2 * DISTANCES as usize, uploader),
                tokens_of_pair: Bags::new(pairs.iter().copied().zip(0..), sentences.len(), uploader),
                words: words.upload(uploader),
                slots_of_token: Bags::new(slots.iter().copied(), pairs.len(), uploader),
                tokens_of_slot: Bags::new(by_slot, window * words.rows.len(), uploader),
                each_token: uploader.tensor(0..padded + 1),
                pair_of_token: uploader.tensor((0..padded).map(|at| pairs.get(at).copied().unwrap_or(0))),
                real_tokens: pairs.len() as i64,
            }
        };
        let pieces = (0..3).map(&mut piece_batch).collect();
        Self { pieces, pair_of_token: uploader.tensor(all_pairs.into_iter()) }
    }
}

pub struct AttentionPass {
    summary: Tensor,
    attended: Tensor,
    pieces: Vec<Scored>,
    /// For each piece, its real tokens' weights.
    weights: Vec<Tensor>,
}

struct Scored {
    /// [U, W], with a 1 where the first place of a window has its bias.
    words: Tensor,
    /// `W_h` times the convolution, [3, A, W].
    folded: Tensor,
    /// The units' sigmoids, [real tokens, A].
    gates: Tensor,
}

/// What attention adds to one piece's gradients.
pub(super) struct PieceGradients {
    pub d_states: Tensor,
    /// Which touched words, [U], and their gradients, [U, W].
    pub words: Tensor,
    pub d_words: Tensor,
    pub d_convolution: Tensor,
}

pub struct Attention {
    bias_column: i64,
    /// `W_h` and `W_q`, [A, F].
    state: Weight,
    summary: Weight,
    /// [distances, P], shared by the mentions, and `W_p` as its two halves, [2 × A, P].
    positions: Weight,
    position: Weight,
    /// `v`, [1, A].
    energy: Weight,
}

impl Attention {
    pub fn new(AttentionSize { position_dimension, units }: AttentionSize, pcnn: PcnnSize, storage: Storage) -> Self {
        let filters = pcnn.filters;
        Self {
            bias_column: pcnn.word_dimension,
            state: Weight::new([units, filters], storage),
            summary: Weight::new([units, filters], storage),
            positions: Weight::new([DISTANCES, position_dimension], storage),
            position: Weight::new([2 * units, position_dimension], storage),
            energy: Weight::new([1, units], storage),
        }
    }

    /// Starts as Zhang et al. do, with every token weighted alike.
    pub fn named(&self) -> Vec<Named> {
        let small = Start::Normal { variance: 1e-6 };
        let halves = self.position.value.chunk(2, 0);
        let parts = [
            ("state", &self.state.value, small),
            ("summary", &self.summary.value, small),
            ("positions", &self.positions.value, Start::Uniform { bound: 1.0 }),
            ("head_position", &halves[0], small),
            ("tail_position", &halves[1], small),
            ("energy", &self.energy.value, Start::Zero),
        ];
        parts.map(|(name, value, start)| Named::new(format!("encoder.attention.{name}"), value.alias(), start)).into()
    }

    pub(super) fn weights(&mut self) -> [&mut Weight; 5] {
        [&mut self.state, &mut self.summary, &mut self.positions, &mut self.position, &mut self.energy]
    }

    /// The weighted sum of each pair's states, [B, F].
    pub(super) fn forward(
        &self,
        batch: &AttentionBatch,
        convolutions: &[Weight],
        passes: &[PiecePass],
        touched: &Tensor,
        summary: Tensor,
    ) -> (Tensor, AttentionPass) {
        let by_distance = self.position.value.chunk(2, 0).into_iter().map(|half| self.positions.value.mm(&half.tr()));
        let terms: Vec<_> = [summary.mm(&self.summary.value.tr())].into_iter().chain(by_distance).collect();
        let shared = (self, batch, convolutions, touched, Tensor::cat(&terms, 0) * 2.0);
        let scored = each_piece(shared, |(own, batch, convolutions, touched, doubled_terms), piece| {
            let (batch, width) = (&batch.pieces[piece], touched.size()[1]);
            let words = touched.index_select(0, &batch.words);
            let _ = words.select(1, own.bias_column).fill_(1.0);
            let folded = own.state.value.mm(&convolutions[piece].value);
            let folded = folded.view([-1, WINDOW, width]).transpose(0, 1).contiguous();
            let by_slot = product(&words, &(folded.flatten(0, 1) * 2.0)).view([-1, folded.size()[1]]); // [U × 3, A]
            let mut gates = batch.slots_of_token.sum(&by_slot);
            gates += batch.terms_of_token.sum(doubled_terms);
            let energies = gates.sigmoid_().mv(&(own.energy.value.get(0) * 2.0));
            (Scored { words, folded, gates }, energies)
        });
        let (pieces, energies): (_, Vec<_>) = scored.into_iter().unzip();

        // A softmax over each pair's tokens, in doubles so that it needs no maximum.
        let (odds, pairs) =
            (Tensor::cat(&energies, 0).to_kind(Kind::Double).clamp(-700.0, 700.0).exp(), &batch.pair_of_token);
        let totals = Tensor::zeros([summary.size()[0]], (Kind::Double, summary.device())).scatter_add(0, pairs, &odds);
        let weights = (odds / totals.index_select(0, pairs)).to_kind(Kind::Float);
        let weights = weights.split_with_sizes(Vec::from_iter(batch.pieces.iter().map(|piece| piece.real_tokens)), 0);

        let part =
            |piece: usize| batch.pieces[piece].tokens_of_pair.weighted_sum(&passes[piece].states, &weights[piece]);
        let attended = part(0) + part(1) + part(2);
        (attended.shallow_clone(), AttentionPass { summary, attended, pieces, weights })
    }

    /// Leaves its own gradients beside its weights, and returns the summary's and each piece's.
    pub(super) fn backward(
        &self,
        batch: &AttentionBatch,
        pass: &AttentionPass,
        convolutions: &[Weight],
        passes: &[PiecePass],
        d_attended: &Tensor,
    ) -> (Tensor, Vec<PieceGradients>) {
        let expected = (d_attended * &pass.attended).sum_dim_intlist(1, false, None); // [B]
        let shared = (self, batch, pass, convolutions, passes, d_attended, expected);
        let parts = each_piece(shared, |(own, batch, pass, convolutions, passes, d_attended, expected), piece| {
            let (batch, PiecePass { windows, states, .. }) = (&batch.pieces[piece], &passes[piece]);
            let (Scored { words, folded, gates }, weights) = (&pass.pieces[piece], &pass.weights[piece]);
            let pairs = batch.pair_of_token.narrow(0, 0, batch.real_tokens);
            let padded_weights = weights.constant_pad_nd([0, states.size()[0] - batch.real_tokens]);
            let d_states = weighted_sums(d_attended, &batch.pair_of_token, &batch.each_token, Some(&padded_weights));
            let d_weights = batch.tokens_of_pair.weights_gradient(states, d_attended, &pairs);
            let d_energies = (d_weights - expected.index_select(0, &pairs)) * weights;

            // The units' gradient is this times `scale`, which waits until the tokens are summed.
            let d_units = Tensor::sigmoid_backward(&d_energies.unsqueeze(1).expand_as(gates), gates);
            let scale = &own.energy.value * 4.0; // [1, A]
            let d_slots = batch.tokens_of_slot.sum(&d_units).view([words.size()[0], -1]); // [U, 3 × A]
            let d_folded = d_slots.tr().mm(words).view_as(folded) * scale.tr();
            let _ = d_folded.narrow(0, 1, WINDOW - 1).select(2, own.bias_column).zero_();
            let d_folded = d_folded.transpose(0, 1).flatten(1, 2); // [A, X]
            let d_words = product(&d_slots, &(folded * scale.tr()).flatten(0, 1).tr());

            let attended_windows = batch.tokens_of_pair.weighted_sum(windows, weights); // [B, X]
            let d_convolution = own.state.value.tr().mm(&d_folded).addmm_(&d_attended.tr(), &attended_windows);
            let own_parts = [
                d_folded.mm(&convolutions[piece].value.tr()),
                d_energies.unsqueeze(0).mm(gates) * 2.0,
                batch.tokens_of_term.sum(&d_units) * scale,
            ];
            (own_parts, PieceGradients { d_states, words: batch.words.shallow_clone(), d_words, d_convolution })
        });
        let (own_parts, pieces): (Vec<_>, _) = parts.into_iter().unzip();
        let [d_state, d_energy, d_terms] =
            [0, 1, 2].map(|at| &own_parts[0][at] + &own_parts[1][at] + &own_parts[2][at]);

        let pairs = d_attended.size()[0];
        let d_by_pair = d_terms.narrow(0, 0, pairs); // [B, A]
        let d_by_distance = Tensor::cat(&d_terms.narrow(0, pairs, 2 * DISTANCES).chunk(2, 0), 1); // [distances, 2 × A]
        self.state.gradient.shallow_clone().copy_(&d_state);
        self.energy.gradient.shallow_clone().copy_(&d_energy);
        let _ = d_by_pair.tr().mm_out(&self.summary.gradient, &pass.summary);
        let _ = d_by_distance.tr().mm_out(&self.position.gradient, &self.positions.value);
        let _ = d_by_distance.mm_out(&self.positions.gradient, &self.position.value);
        (d_by_pair.mm(&self.summary.value), pieces)
    }
}
