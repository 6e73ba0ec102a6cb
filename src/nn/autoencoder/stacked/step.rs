//! One update of all replicas: the loss, its gradient by autograd, and the optimizer. No call here waits for the device.

use tch::{Device, Kind, Tensor};

use super::super::{Losses, Plan};
use super::batch::{Field, StackedBatch};
use super::encoder::Encoder;
use super::link::LinkPredictor;
use super::optimizer::update_parameters;
use super::parameters::{StackedParameters, Tape};
use super::state::ReplicaState;
use crate::nn::tensors::to_vec;

/// Keeps the logarithm of a cluster's mean posterior finite.
const MIN_PROBABILITY: f64 = 1e-30;

pub(super) struct StackedStep {
    /// Of the first replica. Only `alpha`, `beta` and the L2 penalty may differ between replicas.
    plan: Plan,
    pub parameters: StackedParameters,
    encoder: Encoder,
    link: LinkPredictor,
    /// Each replica's -2 alpha and beta, [R].
    skewness_weights: Tensor,
    dispersion_weights: Tensor,
    /// Running sums of `Losses::total` and, for fixed relations, of twice `Losses::true_entities`, [2, R].
    loss_sums: Tensor,
}

impl StackedStep {
    pub fn new(template: &ReplicaState, replica_count: i64, device: Device) -> Self {
        let zeros = |shape: &[i64]| Tensor::zeros(shape, (Kind::Float, device));
        Self {
            plan: template.plan,
            parameters: StackedParameters::new(template, replica_count, device),
            encoder: Encoder::new(template, replica_count, device),
            link: LinkPredictor::new(template, device),
            skewness_weights: zeros(&[replica_count]),
            dispersion_weights: zeros(&[replica_count]),
            loss_sums: zeros(&[2, replica_count]),
        }
    }

    pub fn load_replica(&mut self, replica: i64, state: &ReplicaState) {
        self.parameters.load_replica(replica, state);
        let _ = self.skewness_weights.get(replica).fill_(-2.0 * state.plan.alpha);
        let _ = self.dispersion_weights.get(replica).fill_(state.plan.beta);
    }

    /// Runs the steps of `steps`, in order. `coefficients` is [steps, R, 2].
    pub fn run(&self, steps: &StackedBatch, coefficients: &Tensor) {
        for (packed, coefficients) in steps.packed.unbind(0).into_iter().zip(coefficients.unbind(0)) {
            let batch = StackedBatch { packed, ..*steps };
            let mut tape = self.parameters.gather_rows(&batch);
            let loss = tch::with_grad(|| self.compute_loss(&mut tape, &batch));
            tape.backward(&loss);
            let _ = self.loss_sums.get(0).g_add_(&(loss.detach() * batch.pair_count));
            update_parameters(self.plan.rule, &self.parameters.working, &self.parameters.gradient, &coefficients);
            self.parameters.scatter_rows(&batch);
        }
    }

    /// Each replica's loss, [R].
    fn compute_loss(&self, tape: &mut Tape, batch: &StackedBatch) -> Tensor {
        let sum_by_replica = |terms: &Tensor| terms.flatten(1, -1).sum_dim_intlist(1, false, None);
        let scale = (self.plan.get_link_divisor() * batch.pair_count as f64).recip();
        if batch.layout.get_capacity(Field::Relations) > 0 {
            let relations = batch.get_prefix(Field::Relations, batch.pair_count).unsqueeze(1);
            let shape = [relations.size()[0], self.plan.encoder.clusters, batch.pair_count];
            let posterior = Tensor::zeros(shape, (Kind::Float, relations.device())).scatter_value_(1, &relations, 1.0);
            let link_losses = self.link.compute_losses(tape, batch, &posterior);
            let _ = self.loss_sums.get(1).g_add_(&sum_by_replica(&link_losses.detach().select(1, 0)));
            return sum_by_replica(&link_losses) * scale;
        }
        let log_posterior = self.encoder.compute_logits(tape, batch).log_softmax(1, None); // [R, K, B]
        let posterior = log_posterior.exp();
        let link = sum_by_replica(&self.link.compute_losses(tape, batch, &posterior));
        let negative_entropy = sum_by_replica(&(&posterior * log_posterior));
        let mean_posterior = posterior.mean_dim(2, false, None) + MIN_PROBABILITY; // [R, K]
        let dispersion = sum_by_replica(&(mean_posterior.log() * &mean_posterior));
        (link + negative_entropy * &self.skewness_weights) * scale + dispersion * &self.dispersion_weights
    }

    /// Copies all that `steps` can change. Axis 1 of each tensor is the replica.
    pub fn take_snapshot(&self, steps: &StackedBatch) -> Vec<Tensor> {
        [self.loss_sums.copy()].into_iter().chain(self.parameters.take_snapshot(steps)).collect()
    }

    pub fn restore_snapshot(&self, steps: &StackedBatch, snapshot: &[Tensor]) {
        self.loss_sums.shallow_clone().copy_(&snapshot[0]);
        self.parameters.restore_snapshot(steps, &snapshot[1..]);
    }

    /// Each replica's losses since the last call. It waits for the device.
    pub fn take_losses(&mut self) -> Vec<Losses> {
        let sums = self.loss_sums.to(Device::Cpu).tr();
        let sums: Vec<f64> = to_vec(&sums);
        let _ = self.loss_sums.zero_();
        sums.chunks(2).map(|sums| Losses { total: sums[0], true_entities: sums[1] / 2.0 }).collect()
    }
}
