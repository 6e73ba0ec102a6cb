//! The paper's autoencoder: an encoder, the link predictor, and the two regularisers.
//!
//! ```text
//! loss = mean over the batch of (link + 2 alpha skewness) / (2 negatives + 4) + beta dispersion
//! ```
//!
//! It trains through two backends, and the tests hold every gradient of both to PyTorch's. `stacked` is a forward pass
//! under autograd, for GPUs. `Network::step` is the fused backend, for CPUs: at a batch of 100, autograd's bookkeeping
//! costs more than the arithmetic, so each part has its own backward pass. `d_x` is the loss's gradient for `x`.

mod attention;
mod encoder;
mod indices;
mod link;
mod optimiser;
mod parameters;
mod pcnn;
mod rows;
mod stacked;

pub use attention::AttentionSize;
pub use encoder::{Batcher, Encoder, EncoderBatch, EncoderSize, Example};
pub use indices::Uploader;
pub use link::LinkBatch;
use link::LinkPredictor;
use optimiser::Optimiser;
pub use optimiser::Rule;
use parameters::Flat;
pub use parameters::{Named, Storage, Updates};
pub use pcnn::{PcnnSize, Sentence};
pub use stacked::{ReplicaBatch, ReplicaState, ReplicaSteps, StackedNetwork};
use tch::{Device, Kind, Tensor};

use super::ffi::operators::WithoutAutograd;
use super::tensors::to_vec;

/// Everything that defines a network but its parameters' values.
#[derive(Clone, Copy)]
pub struct Plan {
    pub encoder: EncoderSize,
    pub entities: usize,
    pub entity_dimension: i64,
    pub negatives: i64,
    pub alpha: f64,
    pub beta: f64,
    pub rule: Rule,
    pub updates: Updates,
    pub l2: f64,
    /// If true, `l2` does not apply to `link.entities`, `link.entity_bias` and `encoder.bias`.
    pub l2_exempts_entities_and_biases: bool,
}

impl Plan {
    /// The number that divides the link loss and the skewness, as in the authors' programs.
    fn get_link_divisor(&self) -> f64 {
        (2 * self.negatives + 4) as f64
    }
}

pub enum Relations {
    Encoded(EncoderBatch),
    /// Each pair's relation, [B], to train the link predictor alone.
    Fixed(Tensor),
}

pub struct Batch {
    pub pairs: usize,
    pub relations: Relations,
    pub link: LinkBatch,
}

/// Sums over pairs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Losses {
    pub total: f64,
    /// The negative log likelihood of the true entities, as the mean of the head's and the tail's.
    pub true_entities: f64,
}

pub struct Network {
    pub plan: Plan,
    pub device: Device,
    pub encoder: Encoder,
    link: LinkPredictor,
    flat: Flat,
    optimiser: Optimiser,
    /// One for each batch size: the usual one, and that of an epoch's last batch.
    workspaces: Vec<Workspace>,
}

struct Workspace {
    pairs: usize,
    link: link::Workspace,
    /// The regularisers' coefficients in the gradient.
    skewness_slope: Tensor,
    dispersion_slope: Tensor,
    /// Averages over the batch, [B, 1], and keeps a mean above zero.
    averager: Tensor,
    floor: Tensor,
    /// Running sums of `q log q`, [K, B], and of `u log u`, [K, 1].
    certainty: Tensor,
    dispersion: Tensor,
}

impl Network {
    /// With every parameter at zero.
    pub fn new(plan: Plan, device: Device) -> Self {
        let storage = Storage { planes: plan.rule.planes(), updates: plan.updates, device };
        let mut encoder = Encoder::new(plan.encoder, storage);
        let mut link =
            LinkPredictor::new(plan.entities, plan.entity_dimension, plan.negatives, plan.encoder.clusters, storage);
        let flat = Flat::gather(encoder.weights().into_iter().chain([&mut link.relations]).collect(), storage);
        let optimiser = Optimiser::new(plan.l2, device);
        Self { plan, device, encoder, link, flat, optimiser, workspaces: Vec::new() }
    }

    pub fn named(&self) -> Vec<Named> {
        self.encoder.named().into_iter().chain(self.link.named()).collect()
    }

    /// The buffers that hold every parameter and the optimiser's sums.
    pub fn state(&self) -> impl Iterator<Item = &Tensor> {
        [&self.flat.state, &self.link.entities.state].into_iter().chain(self.encoder.tables().map(|table| &table.state))
    }

    /// One update, the `step`th from 1. It never waits for the device.
    pub fn step(&mut self, batch: &Batch, step: usize, rate: f64) {
        let _direct = WithoutAutograd::begin();
        let known = self.workspaces.iter().position(|work| work.pairs == batch.pairs).unwrap_or_else(|| {
            self.workspaces.push(self.workspace(batch.pairs));
            self.workspaces.len() - 1
        });
        let work = &mut self.workspaces[known];
        self.optimiser.begin(step, rate);
        let exempt_optimiser = self.plan.l2_exempts_entities_and_biases.then(|| self.optimiser.without_l2());
        let entity_optimiser = exempt_optimiser.as_ref().unwrap_or(&self.optimiser);
        match &batch.relations {
            Relations::Encoded(inputs) => {
                let (logits, pass) = self.encoder.forward(inputs);
                let (q, log_q) = (logits.softmax(0, None), logits.log_softmax(0, None)); // [K, B]
                let usage = work.floor.addmm(&q, &work.averager); // [K, 1]
                let log_usage = usage.log();
                let _ = work.certainty.addcmul_(&q, &log_q);
                let _ = work.dispersion.addcmul_(&usage, &log_usage);

                // Both regularisers' gradients also have a constant, which a softmax cancels.
                let mut d_q = self.link.step(&q, &batch.link, &mut work.link, entity_optimiser);
                let _ = d_q.addcmul_(&log_q, &work.skewness_slope).addcmul_(&log_usage, &work.dispersion_slope);
                let d_logits = Tensor::internal_softmax_backward_data(&d_q, &q, 0, Kind::Float);
                self.encoder.backward(inputs, pass, &d_logits, &self.optimiser);
            }
            Relations::Fixed(relations) => {
                let q = work.certainty.zeros_like().scatter_value_(0, &relations.unsqueeze(0), 1.0);
                let _ = self.link.step(&q, &batch.link, &mut work.link, entity_optimiser);
            }
        }
        if self.plan.l2_exempts_entities_and_biases {
            // `encoder.bias`, with one value for each cluster, is the first weight in the flat buffer.
            self.flat.update_with_l2_exemption(&self.optimiser, self.plan.encoder.clusters);
        } else {
            self.flat.update(&self.optimiser);
        }
    }

    fn workspace(&self, pairs: usize) -> Workspace {
        let full = |shape: [i64; 2], value: f64| Tensor::full(shape, value, (Kind::Float, self.device));
        let (clusters, share) = (self.plan.encoder.clusters, 1.0 / pairs as f64);
        Workspace {
            pairs,
            link: link::Workspace::new(&self.link, pairs as i64, self.plan.get_link_divisor(), self.device),
            skewness_slope: constant(-2.0 * self.plan.alpha * share / self.plan.get_link_divisor(), self.device),
            dispersion_slope: constant(self.plan.beta * share, self.device),
            averager: full([pairs as i64, 1], share),
            floor: full([clusters, 1], 1e-30),
            certainty: full([clusters, pairs as i64], 0.0),
            dispersion: full([clusters, 1], 0.0),
        }
    }

    /// The losses of the steps since the last call. It waits for the device.
    pub fn take_losses(&mut self) -> Losses {
        let mut losses = Losses::default();
        for work in &mut self.workspaces {
            let sums = [&work.link.losses, &work.link.losses.get(0), &work.certainty, &work.dispersion];
            let sums: Vec<f64> = to_vec(&Tensor::stack(&sums.map(|terms| terms.sum(Kind::Double)), 0));
            let (link, true_entities, skewness, dispersion) = (sums[0], sums[1], -sums[2], sums[3]);
            losses.total += (link + 2.0 * self.plan.alpha * skewness) / self.plan.get_link_divisor();
            losses.total += self.plan.beta * dispersion * work.pairs as f64;
            losses.true_entities += true_entities / 2.0;
            let _ = [&mut work.link.losses, &mut work.certainty, &mut work.dispersion].map(Tensor::zero_);
        }
        losses
    }
}

/// A number as a tensor. An operation with a plain number would convert it at every call.
fn constant(value: f64, device: Device) -> Tensor {
    Tensor::scalar_tensor(value, (Kind::Float, device))
}

/// tanh in place, through the sigmoid, which libtorch computes ten times faster on some processors.
fn tanh(mut values: Tensor) -> Tensor {
    values *= 2.0;
    let _ = values.sigmoid_();
    values *= 2.0;
    values -= 1.0;
    values
}

/// `rows` [T, inputs] times the transpose of `weight` [outputs, inputs], for T a multiple of `TOKEN_BLOCK`.
///
/// As a 1 × 1 convolution over many images it goes to oneDNN, which is twice as fast as `mm` on AMD processors. On a GPU
/// it would go to cuDNN, which plans anew for each T and rounds to TensorFloat-32.
fn product(rows: &Tensor, weight: &Tensor) -> Tensor {
    if rows.device().is_cuda() {
        return rows.mm(&weight.tr());
    }
    let (outputs, inputs) = (weight.size()[0], weight.size()[1]);
    let images = rows.view([pcnn::TOKEN_BLOCK as i64 / 2, 1, -1, inputs]).permute([0, 3, 1, 2]);
    let convolved = images.conv2d(&weight.reshape([outputs, inputs, 1, 1]), None::<Tensor>, 1, 0, 1, 1);
    convolved.permute([0, 2, 3, 1]).reshape([-1, outputs])
}

#[cfg(test)]
mod tests;
