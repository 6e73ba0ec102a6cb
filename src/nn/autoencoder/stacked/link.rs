//! The link predictor's forward pass.
//!
//! An entity's row is `[vector 1 bias]`, of width `W`. Each relation has one matrix for each side, such that a
//! candidate's score is `candidate' M other`, where `other` is the true entity on the other side.

use tch::{Device, Kind, Tensor};

use super::batch::{Field, StackedBatch};
use super::parameters::{RowAxis, Tape};
use super::state::ReplicaState;

pub(super) struct LinkPredictor {
    width: i64,
    candidate_count: i64,
    /// Indexes the dense parameters, [W × W × 2, K].
    matrices: Tensor,
    /// -1 for the true entity and 1 for a negative, [C, 1, 1].
    signs: Tensor,
}

impl LinkPredictor {
    pub fn new(template: &ReplicaState, device: Device) -> Self {
        let dimension = template.plan.entity_dimension;
        let width = dimension + 2;
        let [zero, one] = template.get_constant_indices();
        let shape = [template.plan.encoder.clusters, width, width];
        let for_heads = Tensor::full(shape, zero, (Kind::Int64, Device::Cpu));
        let head_rows = for_heads.narrow(1, 0, dimension);
        head_rows.narrow(2, 0, dimension).copy_(template.get_indices("link.bilinear"));
        head_rows.select(2, dimension).copy_(template.get_indices("link.head_preference"));
        for_heads.select(1, dimension).narrow(1, 0, dimension).copy_(template.get_indices("link.tail_preference"));
        let matrices = Tensor::stack(&[&for_heads, &for_heads.transpose(1, 2)], 3); // [K, W, W, 2]
        // The candidate's bias multiplies the other entity's 1.
        let _ = matrices.select(1, dimension + 1).select(1, dimension).fill_(one);

        let candidate_count = 1 + template.plan.negatives;
        let signs = Tensor::ones([candidate_count, 1, 1], (Kind::Float, device));
        let _ = signs.get(0).fill_(-1.0);
        Self { width, candidate_count, matrices: matrices.flatten(1, 3).tr().contiguous().to(device), signs }
    }

    /// Each candidate's loss, [R, C, 2, B], given each pair's `posterior` over the relations, [R, K, B].
    pub fn compute_losses(&self, tape: &mut Tape, batch: &StackedBatch, posterior: &Tensor) -> Tensor {
        let shape = [self.candidate_count + 1, 2, batch.pair_count];
        let indices = batch.get_prefix(Field::Candidates, shape.iter().product());
        let entities = tape.lookup_rows(Field::EntityRows, &indices, self.width, RowAxis::Last).unflatten(2, shape);
        let groups = entities.split_with_sizes([self.candidate_count, 1], 2);
        let candidates = &groups[0]; // [R, W, C, 2, B]
        let others = groups[1].transpose(1, 2); // [R, 1, W, 2, B]

        let mixed_matrices = tape.lookup_dense(&self.matrices).bmm(posterior).unflatten(1, [self.width, self.width, 2]);
        let queries = (mixed_matrices * others).sum_dim_intlist(2, true, None); // [R, W, 1, 2, B]
        let scores = (candidates * queries).sum_dim_intlist(1, false, None);
        (scores * &self.signs).softplus()
    }
}
