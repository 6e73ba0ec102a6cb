//! The stacked backend: trains several replicas of the autoencoder at once, with static shapes and autograd.
//!
//! A replica is one job, such as a seed or a point of a sweep. Every tensor has a leading replica axis `R`, so one
//! kernel serves all of them, and a GPU can replay several steps as one CUDA graph. The replicas share no parameter.
//! It runs on a CPU too, where the tests hold each replica to the fused backend.

mod batch;
mod encoder;
mod link;
mod optimizer;
mod parameters;
mod replay;
mod state;
mod step;

use std::sync::Arc;

use batch::BatchLayout;
pub use batch::ReplicaBatch;
use hashbrown::HashMap;
use replay::StepRunner;
pub use state::ReplicaState;
use step::StackedStep;
use tch::Device;

use super::{Losses, Rule};
use crate::nn::ffi::cuda::Stream;

const MAX_STEPS_PER_GRAPH: usize = 8;

/// Consecutive steps of one replica.
pub struct ReplicaSteps {
    pub batches: Vec<ReplicaBatch>,
    /// Counted from 1.
    pub first_step: usize,
    pub learning_rate: f64,
}

pub struct StackedNetwork {
    /// By step count and pair count. They are dropped before `step`, whose tensors their graphs use.
    runners: HashMap<[usize; 2], StepRunner>,
    step: StackedStep,
    layout: BatchLayout,
    rule: Rule,
    device: Device,
    stream: Option<Arc<Stream>>,
    has_new_replica: bool,
}

fn run_on_stream<T>(stream: Option<&Stream>, work: impl FnOnce() -> T) -> T {
    match stream {
        Some(stream) => stream.run(work),
        None => work(),
    }
}

impl StackedNetwork {
    /// With `replica_count` empty replicas of the shape and on the device of `template`.
    pub fn new(template: &ReplicaState, replica_count: usize) -> Self {
        let device = template.dense.device();
        let stream = if let Device::Cuda(index) = device { Some(Stream::acquire(index)) } else { None };
        Self {
            runners: HashMap::new(),
            step: run_on_stream(stream.as_deref(), || StackedStep::new(template, replica_count as i64, device)),
            layout: BatchLayout::default(),
            rule: template.plan.rule,
            device,
            stream,
            has_new_replica: false,
        }
    }

    /// Copies a network's parameters, optimizer state and loss weights into a replica.
    pub fn load_replica(&mut self, replica: usize, state: &ReplicaState) {
        run_on_stream(self.stream.as_deref(), || self.step.load_replica(replica as i64, state));
        self.has_new_replica = true;
    }

    /// Copies a replica's parameters and optimizer state into a network.
    pub fn store_replica(&self, replica: usize, state: &ReplicaState) {
        run_on_stream(self.stream.as_deref(), || self.step.parameters.store_replica(replica as i64, state));
    }

    /// Runs each replica's steps, and returns its losses. All replicas must have the same sequence of batch sizes.
    pub fn train(&mut self, replicas: &[&ReplicaSteps]) -> Vec<Losses> {
        let pair_counts = Vec::from_iter(replicas[0].batches.iter().map(|batch| batch.pair_count));
        assert!(replicas.iter().all(|steps| steps.batches.iter().map(|batch| &batch.pair_count).eq(&pair_counts)));
        run_on_stream(self.stream.clone().as_deref(), || {
            self.prepare_buffers(replicas);
            let mut packed = Vec::new();
            let mut coefficients = Vec::new();
            let mut start = 0;
            for block in pair_counts.chunk_by(usize::eq).flat_map(|equal| equal.chunks(MAX_STEPS_PER_GRAPH)) {
                packed.clear();
                coefficients.clear();
                for index in start..start + block.len() {
                    for ReplicaSteps { batches, first_step, learning_rate } in replicas {
                        self.layout.pack(&batches[index], &mut packed);
                        coefficients.extend(optimizer::compute_coefficients(
                            self.rule,
                            first_step + index,
                            *learning_rate,
                        ));
                    }
                }
                let runner = self.runners.entry([block.len(), block[0]]).or_insert_with(|| {
                    StepRunner::new(
                        block.len() as i64,
                        replicas.len() as i64,
                        block[0] as i64,
                        &self.layout,
                        self.device,
                    )
                });
                runner.run(&self.step, &self.layout, &packed, &coefficients);
                start += block.len();
            }
            self.step.take_losses()
        })
    }

    fn prepare_buffers(&mut self, replicas: &[&ReplicaSteps]) {
        let layout = self.layout.grow(replicas.iter().flat_map(|steps| &steps.batches));
        if layout != self.layout {
            self.runners.clear();
            self.step.parameters.resize(&layout);
            self.layout = layout;
        } else if self.has_new_replica {
            self.step.parameters.reset_constants();
        }
        self.has_new_replica = false;
    }
}
