//! Runs several steps with one launch, as a CUDA graph that has been checked against the eager steps.

use tch::{Device, Kind, Tensor};

use super::batch::{BatchLayout, StackedBatch};
use super::step::StackedStep;
use crate::nn::device::are_cuda_graphs_enabled;
use crate::nn::ffi::cuda::Graph;
use crate::nn::tensors::to_vec;
use crate::progress;

/// A GPU adds gradients in no fixed order, so a replay may differ from the eager steps by this share of their change.
const REPLAY_TOLERANCE: f64 = 0.05;

/// Runs a fixed number of steps of one batch size. Drop it before the `StackedStep` is resized or dropped.
pub(super) struct StepRunner {
    /// `None` before the first call, where graphs are not used, and if the capture failed.
    graph: Option<Graph>,
    should_capture: bool,
    pair_count: i64,
    /// The graph's inputs: [steps, R, layout length] and [steps, R, 2].
    packed: Tensor,
    coefficients: Tensor,
}

impl StepRunner {
    pub fn new(step_count: i64, replica_count: i64, pair_count: i64, layout: &BatchLayout, device: Device) -> Self {
        Self {
            graph: None,
            should_capture: device.is_cuda() && are_cuda_graphs_enabled(),
            pair_count,
            packed: Tensor::empty([step_count, replica_count, layout.get_length() as i64], (Kind::Int64, device)),
            coefficients: Tensor::empty([step_count, replica_count, 2], (Kind::Float, device)),
        }
    }

    pub fn run(&mut self, step: &StackedStep, layout: &BatchLayout, packed: &[u32], coefficients: &[f32]) {
        upload(bytemuck::cast_slice::<_, i32>(packed), &mut self.packed);
        upload(coefficients, &mut self.coefficients);
        let steps = StackedBatch { pair_count: self.pair_count, layout, packed: self.packed.shallow_clone() };
        if let Some(graph) = &self.graph {
            graph.replay();
        } else if std::mem::take(&mut self.should_capture) {
            self.graph = run_and_capture(step, &steps, &self.coefficients).map_err(report_fallback).ok();
        } else {
            step.run(&steps, &self.coefficients);
        }
    }
}

/// Copies `values` into `target`, without waiting for a GPU's earlier kernels.
fn upload<T: tch::kind::Element + Copy>(values: &[T], target: &mut Tensor) {
    let device = target.device();
    // SAFETY: `values` has this shape, and is only read. `host` is dropped before it, and a GPU reads a pinned copy.
    let host = unsafe {
        Tensor::from_blob(values.as_ptr().cast(), &[values.len() as i64], &[1], T::KIND, Device::Cpu).view_as(target)
    };
    target.copy_(&if device.is_cuda() {
        host.internal_pin_memory(device).to_device_(device, T::KIND, true, false)
    } else {
        host
    });
}

/// Runs `steps` eagerly, and returns a graph whose replay gives the same result.
fn run_and_capture(step: &StackedStep, steps: &StackedBatch, coefficients: &Tensor) -> Result<Graph, String> {
    let before = step.take_snapshot(steps);
    step.run(steps, coefficients);
    let expected = step.take_snapshot(steps);
    // SAFETY: the graph uses the tensors of `step` and of the runner that owns it, which is dropped before they are.
    let graph = unsafe { Graph::capture(|| step.run(steps, coefficients)) }.map_err(|error| error.to_string())?;
    step.restore_snapshot(steps, &before);
    graph.replay();
    let replayed = step.take_snapshot(steps);
    step.restore_snapshot(steps, &expected);
    if is_replay_correct(&before, &expected, &replayed) {
        Ok(graph)
    } else {
        Err("its replay differs from the eager steps".to_owned())
    }
}

/// Compares three snapshots. A sweep may hold a few replicas that diverge, so the majority of replicas decides.
fn is_replay_correct(before: &[Tensor], expected: &[Tensor], replayed: &[Tensor]) -> bool {
    let compute_distances = |first: &Tensor, second: &Tensor| {
        let differences = (first.nan_to_num(0.0, 0.0, 0.0) - second.nan_to_num(0.0, 0.0, 0.0)).transpose(0, 1);
        to_vec::<f64>(&differences.flatten(1, -1).norm_scalaropt_dim(2, 1, false))
    };
    before.iter().zip(expected).zip(replayed).all(|((before, expected), replayed)| {
        let changes = compute_distances(before, expected);
        let errors = compute_distances(expected, replayed);
        let wrong_count =
            errors.iter().zip(&changes).filter(|&(error, change)| *error > REPLAY_TOLERANCE * change).count();
        2 * wrong_count < changes.len()
    })
}

fn report_fallback(cause: String) {
    let cause = cause.split(['\n', '\\']).next().unwrap_or_default();
    progress::note_once(format!("Note: training without a CUDA graph, which is slower: {cause}"));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replay_check_rejects_stale_wrong_and_nan_results() {
        let create_snapshot = |values: [f32; 3]| [Tensor::from_slice(&values).view([1, 3, 1])];
        let before = create_snapshot([1.0, 1.0, 1.0]);
        let expected = create_snapshot([2.0, 3.0, 0.0]);
        let cases = [
            ([2.0, 3.0, 0.0], true),
            ([2.01, 2.99, 0.01], true),
            ([2.0, f32::NAN, 0.0], true),
            ([1.0, 1.0, 1.0], false),
            ([2.2, 3.2, 0.0], false),
            ([f32::NAN, f32::NAN, 0.0], false),
        ];
        for (replayed, is_correct) in cases {
            assert_eq!(is_replay_correct(&before, &expected, &create_snapshot(replayed)), is_correct, "{replayed:?}");
        }
    }
}
