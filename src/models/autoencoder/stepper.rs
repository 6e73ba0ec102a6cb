//! Runs a network's steps a chunk at a time, and builds the next chunk's batches meanwhile.
//!
//! A CPU runs the fused backend. A GPU runs the stacked backend, alone or as one replica among several.

use std::sync::Arc;

use tch::Device;

use super::Settings;
use super::batches::{Batches, Entities, Source};
use super::replicas::{ChunkRequest, Replica};
use crate::models::{L2Mode, Training};
use crate::nn::autoencoder::{Batch, EncoderSize, Losses, Network, Plan, ReplicaBatch, ReplicaState, ReplicaSteps};
use crate::random::{self, Purpose};

/// An epoch and a chunk.
type Position = [usize; 2];

/// The batches that were built ahead.
struct Prefetched<T>(Option<(Position, Vec<T>)>);

impl<T> Prefetched<T> {
    fn take_or_build(&mut self, position: Position, build: impl FnOnce(Position) -> Vec<T>) -> Vec<T> {
        match self.0.take() {
            Some((prefetched_position, batches)) if prefetched_position == position => batches,
            _ => build(position),
        }
    }
}

enum Backend {
    Fused(Prefetched<Batch>),
    Stacked(StackedBackend),
}

struct StackedBackend {
    replica: Replica,
    prefetched: Prefetched<ReplicaBatch>,
    /// False while the network holds changes that the stack has not seen.
    is_attached: bool,
    is_own_checkpoint_due: bool,
    is_stack_checkpoint_due: bool,
}

pub struct Stepper {
    network: Network,
    backend: Backend,
    pub batches: Batches,
    training: Training,
}

impl Stepper {
    pub fn new(
        settings: &Settings,
        encoder: EncoderSize,
        entities: Arc<Entities>,
        training: &Training,
        seed: u64,
        device: Device,
        replica: Option<Replica>,
    ) -> Self {
        let plan = Plan {
            encoder,
            entities: entities.names.size(),
            entity_dimension: settings.entity_dimension as i64,
            negatives: settings.negatives as i64,
            alpha: settings.alpha,
            beta: settings.beta,
            rule: training.optimiser,
            updates: training.updates,
            l2: training.compute_weight_decay(entities.pair_count()),
            l2_exempts_entities_and_biases: training.l2_mode == L2Mode::March,
        };
        let network = Network::new(plan, device);
        let mut rng = random::stream(seed, Purpose::StartingValues, [0, 0]);
        for parameter in network.named() {
            parameter.draw(&mut rng);
        }
        let backend = match replica.or_else(|| device.is_cuda().then(|| Replica::create_stack(1).remove(0))) {
            None => Backend::Fused(Prefetched(None)),
            Some(replica) => Backend::Stacked(StackedBackend {
                replica,
                prefetched: Prefetched(None),
                is_attached: false,
                is_own_checkpoint_due: false,
                is_stack_checkpoint_due: false,
            }),
        };
        let batches = Batches::new(entities, &network, training.batch_size, seed);
        Self { network, backend, batches, training: training.clone() }
    }

    /// The network, with the results of every chunk so far.
    pub fn get_network(&self) -> &Network {
        if let Backend::Stacked(backend) = &self.backend {
            backend.replica.store();
        }
        &self.network
    }

    /// The same, for a caller that writes to its tensors.
    pub fn get_network_mut(&mut self) -> &Network {
        if let Backend::Stacked(backend) = &mut self.backend {
            backend.is_attached = false;
        }
        self.get_network()
    }

    /// Leaves the stack, so that the other replicas do not wait for this one.
    pub fn end_training(&mut self) {
        self.get_network();
        self.backend = Backend::Fused(Prefetched(None));
    }

    /// A stack waits while any replica saves, so its replicas save together, once a checkpoint is due for all.
    pub fn should_save_checkpoint(&mut self, is_due: bool) -> bool {
        let Backend::Stacked(backend) = &mut self.backend else { return is_due };
        let should_save = std::mem::take(&mut backend.is_stack_checkpoint_due);
        backend.is_own_checkpoint_due = is_due && !should_save;
        should_save
    }

    pub fn train_chunk(&mut self, source: Source, epoch: usize, chunk: usize) -> Losses {
        let Self { network, backend, batches, training } = self;
        let position = [epoch, chunk];
        let next_position = if chunk + 1 < batches.parts() { [epoch, chunk + 1] } else { [epoch + 1, 0] };
        let first_step = batches.steps_before(epoch, chunk) + 1;
        let learning_rate = training.learning_rate * training.anneal.powi(epoch as i32);
        match backend {
            Backend::Fused(prefetched) => {
                let mut build = |position| batches.build_fused_chunk(source, position);
                let current = prefetched.take_or_build(position, &mut build);
                let train = move || {
                    for (step, batch) in (first_step..).zip(current) {
                        network.step(&batch, step, learning_rate);
                    }
                    network.take_losses()
                };
                let (losses, next) = rayon::join(train, || build(next_position));
                *prefetched = Prefetched(Some((next_position, next)));
                losses
            }
            Backend::Stacked(backend) => {
                if !std::mem::replace(&mut backend.is_attached, true) {
                    backend.replica.attach(ReplicaState::new(network));
                }
                let mut build = |position| batches.build_stacked_chunk(source, position);
                let batches = backend.prefetched.take_or_build(position, &mut build);
                let steps = ReplicaSteps { batches, first_step, learning_rate };
                backend.replica.submit(ChunkRequest {
                    position,
                    steps,
                    is_checkpoint_due: backend.is_own_checkpoint_due,
                });
                backend.prefetched = Prefetched(Some((next_position, build(next_position))));
                let result = backend.replica.wait_for_result();
                backend.is_stack_checkpoint_due = result.is_checkpoint_due;
                result.losses
            }
        }
    }
}
