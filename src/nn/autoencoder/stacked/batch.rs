//! One replica's batch as lists of indices, and the static layout that the lists of a stack are padded to.
//!
//! Every list is padded with 0, so row 0 of each table is a padding row: it is zero and has no gradient.

use std::ops::Range;

use super::super::indices::Distinct;
use super::super::parameters::Updates;
use super::super::pcnn::{PIECES, WINDOW};
use super::super::{Example, Plan, Sentence};

/// The tokens of each piece are padded to blocks of this size, so that one batched product convolves all three pieces.
pub(super) const BLOCK_TOKEN_COUNT: usize = 128;
/// One GPU thread pools each bag, so the padding after the last real bag is divided into this many small bags.
pub(super) const PADDING_BAG_COUNT: usize = 64;
const PADDING_BAG_SIZE: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Field {
    /// The table rows that the batch touches. The other fields index these lists.
    EntityRows,
    FeatureRows,
    WordRows,
    /// [1 + negatives + 1, 2, B]: the true heads and tails, the negatives, and then the true tails and heads.
    Candidates,
    /// Each pair's relation, where it is fixed.
    Relations,
    /// Each occurrence of a feature, and its pair.
    Features,
    FeaturePairs,
    /// The words around each token, [T, WINDOW].
    Windows,
    /// The piece of each block of tokens.
    BlockPieces,
    /// The real tokens, in one bag for each piece and pair; where each bag starts; and whether it is empty.
    BagTokens,
    BagOffsets,
    EmptyBags,
    /// Each token's pair, counted from 1, and its distance from each mention.
    TokenPairs,
    HeadDistances,
    TailDistances,
}

const FIELD_COUNT: usize = Field::TailDistances as usize + 1;

pub struct ReplicaBatch {
    pub(super) pair_count: usize,
    fields: [Vec<u32>; FIELD_COUNT],
}

/// Indexes the rows of a table that a batch touches. With dense updates, every batch touches all of them.
struct RowIndexer(Option<Distinct>);

impl RowIndexer {
    fn new(updates: Updates, capacity: usize) -> Self {
        Self((updates == Updates::Sparse).then(|| {
            let mut rows = Distinct::with_capacity(capacity);
            rows.place(0);
            rows
        }))
    }

    fn get_index(&mut self, id: u32) -> u32 {
        let row = id + 1;
        self.0.as_mut().map_or(row, |rows| rows.place(row) as u32)
    }

    fn into_rows(self) -> Vec<u32> {
        self.0.map(|distinct| distinct.rows).unwrap_or_default()
    }
}

impl ReplicaBatch {
    /// `candidates` is [1 + negatives, 2, B]: for each candidate the heads, then the tails.
    pub fn encode(plan: &Plan, examples: &[Example], candidates: &[u32]) -> Self {
        let mut batch = Self::with_candidates(plan, examples.len(), candidates);
        if plan.encoder.features.is_some() {
            batch.add_features(plan, examples);
        }
        if let Some(pcnn) = plan.encoder.pcnn {
            let sentences = Vec::from_iter(examples.iter().map(|example| example.sentence));
            batch.add_sentences(plan, &sentences, pcnn.attention.is_some());
        }
        batch
    }

    /// A batch that trains the link predictor alone.
    pub fn with_relations(plan: &Plan, relations: Vec<u32>, candidates: &[u32]) -> Self {
        let mut batch = Self::with_candidates(plan, relations.len(), candidates);
        *batch.get_mut(Field::Relations) = relations;
        batch
    }

    fn with_candidates(plan: &Plan, pair_count: usize, candidates: &[u32]) -> Self {
        let mut batch = Self { pair_count, fields: Default::default() };
        let mut rows = RowIndexer::new(plan.updates, candidates.len());
        let indices = batch.get_mut(Field::Candidates);
        indices.reserve(candidates.len() + 2 * pair_count);
        indices.extend(candidates.iter().map(|&entity| rows.get_index(entity)));
        indices.extend_from_within(pair_count..2 * pair_count);
        indices.extend_from_within(..pair_count);
        *batch.get_mut(Field::EntityRows) = rows.into_rows();
        batch
    }

    fn add_features(&mut self, plan: &Plan, examples: &[Example]) {
        let mut rows = RowIndexer::new(plan.updates, examples.iter().map(|example| example.features.len()).sum());
        for (pair, example) in (0..).zip(examples) {
            self.get_mut(Field::Features).extend(example.features.iter().map(|&feature| rows.get_index(feature)));
            self.get_mut(Field::FeaturePairs).extend(example.features.iter().map(|_| pair));
        }
        *self.get_mut(Field::FeatureRows) = rows.into_rows();
    }

    fn add_sentences(&mut self, plan: &Plan, sentences: &[Sentence], has_attention: bool) {
        let mut rows = RowIndexer::new(plan.updates, 32 * sentences.len());
        let mut words = Vec::new();
        let mut token_count = 0;
        for piece in 0..PIECES.len() {
            for (pair, sentence) in (1..).zip(sentences) {
                let length = sentence.pieces[piece].len();
                self.start_bag();
                self.get_mut(Field::BagTokens).extend(token_count as u32..(token_count + length) as u32);
                self.get_mut(Field::EmptyBags).push(u32::from(length == 0));
                token_count += length;

                // Word 0 is unknown, and its vector is zero like that of the padding at both ends.
                words.clear();
                words.push(0);
                words.extend(
                    sentence.pieces[piece].iter().map(|&word| if word == 0 { 0 } else { rows.get_index(word) }),
                );
                words.push(0);
                self.get_mut(Field::Windows).extend(words.windows(WINDOW as usize).flatten());

                if has_attention {
                    for [head_distance, tail_distance] in sentence.get_distance_indices(piece) {
                        self.get_mut(Field::TokenPairs).push(pair);
                        self.get_mut(Field::HeadDistances).push(head_distance as u32);
                        self.get_mut(Field::TailDistances).push(tail_distance as u32);
                    }
                }
            }
            token_count = token_count.max(1).next_multiple_of(BLOCK_TOKEN_COUNT);
            self.get_mut(Field::BlockPieces).resize(token_count / BLOCK_TOKEN_COUNT, piece as u32);
            self.get_mut(Field::Windows).resize(token_count * WINDOW as usize, 0);
            if has_attention {
                for field in [Field::TokenPairs, Field::HeadDistances, Field::TailDistances] {
                    self.get_mut(field).resize(token_count, 0);
                }
            }
        }
        let real_token_count = self.get_mut(Field::BagTokens).len();
        let padding_offsets = (0..PADDING_BAG_COUNT).map(|bag| (real_token_count + bag * PADDING_BAG_SIZE) as u32);
        self.get_mut(Field::BagOffsets).extend(padding_offsets);
        self.get_mut(Field::BagTokens).resize(token_count, 0);
        *self.get_mut(Field::WordRows) = rows.into_rows();
    }

    fn start_bag(&mut self) {
        let offset = self.get_mut(Field::BagTokens).len() as u32;
        self.get_mut(Field::BagOffsets).push(offset);
    }

    fn get_mut(&mut self, field: Field) -> &mut Vec<u32> {
        &mut self.fields[field as usize]
    }
}

/// The capacity of each field. It only grows, so that few graphs are captured.
#[derive(Clone, Default, PartialEq)]
pub(super) struct BatchLayout {
    capacities: [usize; FIELD_COUNT],
}

impl BatchLayout {
    /// Returns a layout that holds `batches` too.
    pub fn grow<'a>(&self, batches: impl Iterator<Item = &'a ReplicaBatch>) -> Self {
        let mut capacities = self.capacities;
        for batch in batches {
            for (capacity, values) in capacities.iter_mut().zip(&batch.fields) {
                *capacity = values.len().max(*capacity);
            }
        }
        if capacities == self.capacities {
            return self.clone();
        }
        // Headroom, for the fields whose length varies between batches of one size.
        for field in [Field::EntityRows, Field::FeatureRows, Field::WordRows, Field::Features] {
            let capacity = &mut capacities[field as usize];
            if *capacity > self.capacities[field as usize] {
                *capacity = (*capacity + *capacity / 32).next_multiple_of(16);
            }
        }
        capacities[Field::FeaturePairs as usize] = capacities[Field::Features as usize];
        Self { capacities }
    }

    pub fn get_capacity(&self, field: Field) -> usize {
        self.capacities[field as usize]
    }

    pub fn get_range(&self, field: Field) -> Range<usize> {
        let start = self.capacities[..field as usize].iter().sum();
        start..start + self.get_capacity(field)
    }

    pub fn get_length(&self) -> usize {
        self.capacities.iter().sum()
    }

    /// Appends the padded fields of `batch` to `packed`.
    pub fn pack(&self, batch: &ReplicaBatch, packed: &mut Vec<u32>) {
        for (capacity, values) in self.capacities.iter().zip(&batch.fields) {
            packed.extend_from_slice(values);
            packed.resize(packed.len() + capacity - values.len(), 0);
        }
    }
}

/// One step's batches on the device.
pub(super) struct StackedBatch<'a> {
    pub pair_count: i64,
    pub layout: &'a BatchLayout,
    /// [R, layout length], or [steps, R, layout length].
    pub packed: tch::Tensor,
}

impl StackedBatch<'_> {
    /// [R, capacity]
    pub fn get_field(&self, field: Field) -> tch::Tensor {
        let range = self.layout.get_range(field);
        self.packed.narrow(-1, range.start as i64, range.len() as i64)
    }

    /// The start of a field whose length follows from `pair_count`, [R, length].
    pub fn get_prefix(&self, field: Field, length: i64) -> tch::Tensor {
        self.get_field(field).narrow(-1, 0, length)
    }
}
