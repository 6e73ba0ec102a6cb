//! The link predictor: tells each true entity from noise, given the other entity and the relation.
//!
//! With a 1 appended to each entity vector, `h' C t + a.h + b.t` is one bilinear form `[h 1] M [t 1]'`, where
//! `M = [C a; b 0]`. An entity's bias comes after its 1, and meets a 1 at the end of the query.
//!
//! Shapes: `B` pairs, `K` relations, `C` candidates (the true entity, then the negatives), `S` = dimension + 1, and
//! `W` the padded width of an entity's row. The batch is the last axis, so that every loop runs along it.

use tch::{Device, Kind, Tensor};

use super::indices::{Bags, Distinct, Uploader};
use super::optimiser::Optimiser;
use super::parameters::{Named, Start, Storage, Table, Weight};

pub struct LinkBatch {
    places: Tensor,
    /// Each candidate's place among the touched entities, [C × 2 × B].
    candidates: Tensor,
    candidates_of_entity: Bags,
}

impl LinkBatch {
    /// `candidates` is [C, 2, B]: for each candidate the heads, then the tails.
    pub fn new(candidates: &[u32], uploader: &mut Uploader) -> Self {
        let mut touched = Distinct::with_capacity(candidates.len());
        let places: Vec<usize> = candidates.iter().map(|&entity| touched.place(entity)).collect();
        Self {
            places: touched.upload(uploader),
            candidates: uploader.tensor(places.iter().copied()),
            candidates_of_entity: Bags::new(places.iter().copied().zip(0..), touched.rows.len(), uploader),
        }
    }
}

pub struct LinkPredictor {
    dimension: i64,
    negatives: i64,
    pub entities: Table,
    /// Each relation's `M` without its last entry, [S × S - 1, K].
    pub relations: Weight,
}

impl LinkPredictor {
    pub fn new(entities: usize, dimension: i64, negatives: i64, relations: i64, storage: Storage) -> Self {
        let relations = Weight::new([(dimension + 1).pow(2) - 1, relations], storage);
        Self { dimension, negatives, entities: Table::new(entities, dimension + 2, storage), relations }
    }

    pub fn named(&self) -> Vec<Named> {
        let (dimension, side) = (self.dimension, self.dimension + 1);
        let relations = self.relations.value.tr();
        let upper = relations.narrow(1, 0, dimension * side).unflatten(1, [dimension, side]); // [K, S - 1, S]
        let normal = Start::Normal { variance: 0.1 };
        vec![
            Named::new("link.entities", self.entities.columns(0, dimension), Start::Uniform { bound: 0.01 }),
            Named::new("link.entity_bias", self.entities.columns(side, 1).squeeze_dim(1), Start::Zero),
            Named::new("link.bilinear", upper.narrow(2, 0, dimension), normal),
            Named::new("link.head_preference", upper.select(2, dimension), normal),
            Named::new("link.tail_preference", relations.narrow(1, dimension * side, dimension), normal),
        ]
    }

    /// Adds the losses to the workspace, updates the entities, and returns the loss's gradient for `q`, both [K, B].
    pub fn step(&mut self, q: &Tensor, batch: &LinkBatch, work: &mut Workspace, optimiser: &Optimiser) -> Tensor {
        let sum_into = |out: &Tensor, terms: Tensor, axis: i64| drop(terms.sum_intlist_out(out, axis, false, None));
        let sum = |terms: Tensor, axis: i64| terms.sum_dim_intlist(axis, false, None);

        // A product with the identity is libtorch's fastest transpose.
        let touched = self.entities.touch(&batch.places);
        let _ = work.identity.mm_out(&work.candidates.flat, &touched.values().index_select(0, &batch.candidates).tr());
        let _ = work.candidates.ones.fill_(1.0);
        let Candidates { all: candidates, vectors, head, tail, .. } = &work.candidates;

        let _ = self.relations.value.mm_out(&work.mixed_free, q);
        sum_into(&work.queries.head.plain, &work.mixed * &tail.as_row, 1);
        sum_into(&work.queries.tail.plain, &work.mixed * &head.as_column, 0);
        let mistakes = sum(candidates * &work.queries.all, 0) * &work.signs; // [C, 2, B]
        work.losses += mistakes.softplus();

        let d_scores = mistakes.sigmoid() * &work.scaled_signs;
        let _ = work.queries.all.mul_out(&work.d_candidates.all, &d_scores);
        sum_into(&work.d_queries.vectors, vectors * &d_scores, 1);
        let (d_head_query, d_tail_query) = (&work.d_queries.head.as_column, &work.d_queries.tail.as_row);
        work.d_candidates.head.plain += sum(&work.mixed * d_tail_query, 1);
        work.d_candidates.tail.plain += sum(&work.mixed * d_head_query, 0);
        let _ = d_head_query.mul_out(&work.d_mixed, &tail.as_row).addcmul_(&head.as_column, d_tail_query);

        let d_rows = work.d_candidates.flat.tr().mm(&work.identity); // [C × 2 × B, W]
        self.entities.update(&batch.places, touched, &batch.candidates_of_entity.sum(&d_rows), optimiser);
        let _ = work.d_mixed_free.mm_out(&self.relations.gradient, &q.tr());
        self.relations.value.tr().mm(&work.d_mixed_free)
    }
}

/// One side's [S, B] vectors, also shaped to multiply the rows or the columns of `M`.
struct Side {
    plain: Tensor,
    as_row: Tensor,
    as_column: Tensor,
}

/// Views of one [W, candidates, 2, B] buffer.
struct Candidates {
    all: Tensor,
    flat: Tensor,
    /// The first `S` rows.
    vectors: Tensor,
    ones: Tensor,
    /// Of the first candidate.
    head: Side,
    tail: Side,
}

impl Candidates {
    fn new(all: Tensor, side: i64) -> Self {
        let vectors = all.narrow(0, 0, side);
        let [head, tail] = [0, 1].map(|which| {
            let plain = vectors.select(1, 0).select(1, which);
            Side { as_row: plain.unsqueeze(0), as_column: plain.unsqueeze(1), plain }
        });
        Self { flat: all.flatten(1, -1), vectors: vectors.squeeze_dim(1), ones: all.get(side - 1), head, tail, all }
    }
}

/// Buffers and views for batches of one size. At this size a call costs more than its arithmetic, so none is repeated.
pub struct Workspace {
    /// [W, W], but for a zero where an entity's 1 goes, so that no gradient reaches that column.
    identity: Tensor,
    candidates: Candidates,
    d_candidates: Candidates,
    queries: Candidates,
    d_queries: Candidates,
    /// Each pair's mixture of the relations' `M`, [S, S, B], and all of it but the last entry.
    mixed: Tensor,
    mixed_free: Tensor,
    d_mixed: Tensor,
    d_mixed_free: Tensor,
    /// -1 for the true entity and 1 for a negative, [C, 2, B].
    signs: Tensor,
    scaled_signs: Tensor,
    /// Running sums of each candidate's loss, [C, 2, B].
    pub losses: Tensor,
}

impl Workspace {
    pub fn new(link: &LinkPredictor, pairs: i64, divisor: f64, device: Device) -> Self {
        let (side, width, count) = (link.dimension + 1, Table::padded(link.dimension + 2), link.negatives + 1);
        let zeros = |shape: &[i64]| Tensor::zeros(shape, (Kind::Float, device));
        let buffer = |count| Candidates::new(zeros(&[width, count, 2, pairs]), side);
        let free = |mixed: &Tensor| mixed.view([-1, pairs]).narrow(0, 0, side * side - 1);
        let (mixed, d_mixed) = (zeros(&[side, side, pairs]), zeros(&[side, side, pairs]));
        let (identity, queries, signs) =
            (Tensor::eye(width, (Kind::Float, device)), buffer(1), zeros(&[count, 2, pairs]) + 1.0);
        let _ = identity.get(side - 1).zero_();
        let _ = queries.all.get(side).fill_(1.0);
        let _ = signs.get(0).fill_(-1.0);
        Self {
            identity,
            candidates: buffer(count),
            d_candidates: buffer(count),
            queries,
            d_queries: buffer(1),
            mixed_free: free(&mixed),
            mixed,
            d_mixed_free: free(&d_mixed),
            d_mixed,
            scaled_signs: &signs / (divisor * pairs as f64),
            losses: signs.zeros_like(),
            signs,
        }
    }
}
