//! The encoder's forward pass: a linear layer over sparse features, a PCNN with optional attention, or their sum.
//!
//! Shapes: `T` tokens, `F` filters, `A` attention units, and `X` = 3 × the padded width of a word.

use tch::{Device, Kind, Tensor};

use super::super::parameters::Table;
use super::super::pcnn::{PIECES, PcnnSize, WINDOW};
use super::batch::{BLOCK_TOKEN_COUNT, Field, PADDING_BAG_COUNT, StackedBatch};
use super::parameters::{RowAxis, Tape};
use super::state::ReplicaState;

/// `embedding_bag`'s `mode` for a maximum.
const MAX_MODE: i64 = 2;

/// Every tensor in this file's structs indexes the dense parameters, unless its comment says otherwise.
pub(super) struct Encoder {
    cluster_count: i64,
    /// [K, 1]
    bias: Tensor,
    has_features: bool,
    pcnn: Option<Pcnn>,
}

impl Encoder {
    pub fn new(template: &ReplicaState, replica_count: i64, device: Device) -> Self {
        let size = template.plan.encoder;
        Self {
            cluster_count: size.clusters,
            bias: template.get_indices("encoder.bias").unsqueeze(1).to(device),
            has_features: size.features.is_some(),
            pcnn: size.pcnn.map(|size| Pcnn::new(template, size, replica_count, device)),
        }
    }

    /// [R, K, B]
    pub fn compute_logits(&self, tape: &mut Tape, batch: &StackedBatch) -> Tensor {
        let mut logits = tape.lookup_dense(&self.bias).expand([-1, -1, batch.pair_count], false);
        if self.has_features {
            let features = batch.get_field(Field::Features);
            let vectors = tape.lookup_rows(Field::FeatureRows, &features, self.cluster_count, RowAxis::Last);
            let pairs = batch.get_field(Field::FeaturePairs).unsqueeze(1).expand_as(&vectors);
            logits = logits.scatter_add(2, &pairs, &vectors);
        }
        if let Some(pcnn) = &self.pcnn {
            logits = tape.lookup_dense(&pcnn.output).bmm(&pcnn.encode(tape, batch).transpose(1, 2)) + logits;
        }
        logits
    }
}

struct Pcnn {
    word_width: i64,
    /// [3, X, F]. A word's row has a 1 after its vector, and the first word's 1 multiplies the bias.
    convolutions: Tensor,
    /// [K, F]
    output: Tensor,
    attention: Option<Attention>,
    /// The numbers from 0 to R, [R, 1].
    replica_indices: Tensor,
}

impl Pcnn {
    fn new(template: &ReplicaState, size: PcnnSize, replica_count: i64, device: Device) -> Self {
        let word_width = Table::padded(size.word_dimension + 1);
        let [zero, _] = template.get_constant_indices();
        let shape = [PIECES.len() as i64, WINDOW, word_width, size.filters];
        let convolutions = Tensor::full(shape, zero, (Kind::Int64, Device::Cpu));
        for (convolution, piece) in convolutions.unbind(0).iter().zip(PIECES) {
            let weight = template.get_indices(&format!("encoder.{piece}.weight")); // [F, word dimension, 3]
            convolution.narrow(1, 0, size.word_dimension).copy_(&weight.permute([2, 1, 0]));
            convolution.get(0).get(size.word_dimension).copy_(template.get_indices(&format!("encoder.{piece}.bias")));
        }
        Self {
            word_width,
            convolutions: convolutions.flatten(1, 2).to(device),
            output: template.get_indices("encoder.output").to(device),
            attention: size.attention.map(|_| Attention::new(template, device)),
            replica_indices: Tensor::arange(replica_count, (Kind::Int64, device)).unsqueeze(1),
        }
    }

    /// [R, B, F]
    fn encode(&self, tape: &mut Tape, batch: &StackedBatch) -> Tensor {
        let states = self.convolve(tape, batch);
        let summary = self.pool(&states, batch).tanh().mean_dim(1, false, None);
        match &self.attention {
            Some(attention) => attention.attend(tape, batch, &states, &summary),
            None => summary,
        }
    }

    /// The convolution of each token's piece at that token, [R, T, F].
    fn convolve(&self, tape: &mut Tape, batch: &StackedBatch) -> Tensor {
        let words =
            tape.lookup_rows(Field::WordRows, &batch.get_field(Field::Windows), self.word_width, RowAxis::Middle);
        let windows = words.view([-1, BLOCK_TOKEN_COUNT as i64, WINDOW * self.word_width]); // [R × blocks, tokens, X]
        let pieces = batch.get_field(Field::BlockPieces) + &self.replica_indices * PIECES.len() as i64;
        let weights = tape.lookup_dense(&self.convolutions).flatten(0, 1).index_select(0, &pieces.view(-1));
        windows.bmm(&weights).view([words.size()[0], -1, weights.size()[2]])
    }

    /// The maximum over each piece of each pair, [R, 3, B, F].
    fn pool(&self, states: &Tensor, batch: &StackedBatch) -> Tensor {
        let token_count = states.size()[1];
        let bag_count = PIECES.len() as i64 * batch.pair_count;
        let first_tokens = &self.replica_indices * token_count;
        let tokens = batch.get_field(Field::BagTokens) + &first_tokens;
        let offsets = batch.get_prefix(Field::BagOffsets, bag_count + PADDING_BAG_COUNT as i64);
        let offsets = offsets.clamp_max(token_count) + first_tokens;
        let (maxima, ..) = Tensor::embedding_bag(
            &states.flatten(0, 1),
            &tokens.view(-1),
            &offsets.view(-1),
            false,
            MAX_MODE,
            false,
            None::<Tensor>,
            false,
        );
        let maxima = maxima.unflatten(0, offsets.size()).narrow(1, 0, bag_count);
        // An empty piece pools to -1 after tanh, as it does in the authors' program.
        let is_empty = batch.get_prefix(Field::EmptyBags, bag_count).unsqueeze(2);
        (maxima + is_empty * -1e10).unflatten(1, [PIECES.len() as i64, batch.pair_count])
    }
}

/// Token `i` gets the weight `softmax(v' tanh(W_h h_i + W_q s + W_p [p_head; p_tail]))`.
struct Attention {
    /// `W_h` and `W_q`, [A, F].
    state: Tensor,
    summary: Tensor,
    /// [distances, P]
    positions: Tensor,
    /// The two halves of `W_p`, [A, P].
    head_position: Tensor,
    tail_position: Tensor,
    /// `v`, [1, A].
    energy: Tensor,
}

impl Attention {
    fn new(template: &ReplicaState, device: Device) -> Self {
        let get_indices = |name: &str| template.get_indices(&format!("encoder.attention.{name}")).to(device);
        Self {
            state: get_indices("state"),
            summary: get_indices("summary"),
            positions: get_indices("positions"),
            head_position: get_indices("head_position"),
            tail_position: get_indices("tail_position"),
            energy: get_indices("energy"),
        }
    }

    /// The weighted sum of each pair's `states` [R, T, F], given its `summary`; both results are [R, B, F].
    fn attend(&self, tape: &mut Tape, batch: &StackedBatch, states: &Tensor, summary: &Tensor) -> Tensor {
        let positions = tape.lookup_dense(&self.positions);
        let mut project = |inputs: &Tensor, weight: &Tensor| inputs.bmm(&tape.lookup_dense(weight).transpose(1, 2));
        let index_tokens =
            |field: Field, width: i64| batch.get_field(field).unsqueeze(2).expand([-1, -1, width], false);
        let gather_tokens = |rows: Tensor, field: Field| rows.gather(1, &index_tokens(field, rows.size()[2]), false);
        // Pair 0 holds the padding tokens.
        let summary = summary.constant_pad_nd([0, 0, 1, 0]);
        let units = project(states, &self.state)
            + gather_tokens(project(&summary, &self.summary), Field::TokenPairs)
            + gather_tokens(project(&positions, &self.head_position), Field::HeadDistances)
            + gather_tokens(project(&positions, &self.tail_position), Field::TailDistances); // [R, T, A]
        let energies = project(&units.tanh(), &self.energy); // [R, T, 1]

        // A softmax over each pair's tokens, in doubles so that it needs no maximum.
        let odds = energies.to_kind(Kind::Double).clamp(-700.0, 700.0).exp();
        let totals = odds.new_zeros([odds.size()[0], 1 + batch.pair_count, 1], (Kind::Double, odds.device()));
        let totals = totals.scatter_add(1, &index_tokens(Field::TokenPairs, 1), &odds);
        let weights = (odds / gather_tokens(totals, Field::TokenPairs)).to_kind(Kind::Float);
        let token_pairs = index_tokens(Field::TokenPairs, states.size()[2]);
        summary.zeros_like().scatter_add(1, &token_pairs, &(states * weights)).narrow(1, 1, batch.pair_count)
    }
}
