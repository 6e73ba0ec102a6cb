//! Estimates whether a GPU would finish some jobs sooner than the CPU, for `--device auto`.
//!
//! It runs before the corpus is read, since choosing a GPU may restart the process. A rough estimate is enough: where
//! it errs, the two devices take about as long.

use crate::experiment::Experiment;
use crate::models::{Schedule, Settings};
use crate::nn::device::are_cuda_graphs_enabled;

/// The kernels of a small stack leave most of a GPU idle, so several stacks run on separate streams.
pub const MAX_STACKS_PER_GPU: usize = 4;
/// Loading libtorch's CUDA half, creating a context and loading the kernels.
const GPU_STARTUP_SECONDS: f64 = 4.0;
/// The size of a row of NYT-FB. JSON layouts take up to twice as much.
const BYTES_PER_PAIR: u64 = 400;

/// Seconds for each kernel of a step, when autograd launches it and when a CUDA graph does.
const EAGER_KERNEL_SECONDS: f64 = 15e-6;
const GRAPH_KERNEL_SECONDS: f64 = 2e-6;

/// For one step of 100 pairs. The CPU's times are rounded from `make bench-training`, and the GPU's are estimates.
struct StepCost {
    cpu_seconds: f64,
    /// Replicas share a step's kernels, and each adds some arithmetic.
    kernel_count: f64,
    gpu_arithmetic_seconds: f64,
}

const LINEAR_STEP: StepCost = StepCost { cpu_seconds: 300e-6, kernel_count: 80.0, gpu_arithmetic_seconds: 4e-6 };
const PCNN_STEP: StepCost = StepCost { cpu_seconds: 7e-3, kernel_count: 110.0, gpu_arithmetic_seconds: 100e-6 };

/// From the size of the training files.
pub fn estimate_pair_count(experiment: &Experiment) -> usize {
    let sizes = experiment.corpus.train.files.iter().filter_map(|file| Some(file.metadata().ok()?.len()));
    sizes.sum::<u64>().div_ceil(BYTES_PER_PAIR) as usize
}

/// Why the CPU, with `thread_count` threads, is the better device for `experiments`, or `None` if a GPU is.
pub fn find_reason_for_cpu(experiments: &[&Experiment], thread_count: usize) -> Option<&'static str> {
    let Some(first) = experiments.iter().find(|experiment| experiment.model.can_use_gpu()) else {
        return Some("there is no work for a GPU");
    };
    let pair_count = estimate_pair_count(first);
    let kernel_seconds = if are_cuda_graphs_enabled() { GRAPH_KERNEL_SECONDS } else { EAGER_KERNEL_SECONDS };
    (!is_gpu_faster(experiments, pair_count, thread_count, kernel_seconds))
        .then_some("it finishes this much training sooner than a GPU")
}

fn is_gpu_faster(experiments: &[&Experiment], pair_count: usize, thread_count: usize, kernel_seconds: f64) -> bool {
    let mut cpu_seconds = Vec::new();
    let mut stack_keys = Vec::new();
    let mut stack_seconds = Vec::new();
    let mut gpu_arithmetic_seconds = 0.0;
    for Experiment { model, training, .. } in experiments {
        let cost = match model {
            Settings::Autoencoder(settings) if settings.pcnn.is_some() => PCNN_STEP,
            Settings::Autoencoder(_) => LINEAR_STEP,
            // A pretrained encoder takes longer to load for the CPU than a GPU takes to start.
            Settings::Prompt(_) => return true,
            Settings::Etype(_) | Settings::RelLda(_) => continue,
        };
        let training = Schedule::new(training, pair_count).apply_to(training);
        let hundreds_of_pairs = (training.epochs * pair_count) as f64 / 100.0;
        let step_count = (training.epochs * pair_count.div_ceil(training.batch_size)) as f64;
        // A smaller batch costs a CPU as much dispatch as one of 100 pairs.
        cpu_seconds.push((cost.cpu_seconds * hundreds_of_pairs).max(LINEAR_STEP.cpu_seconds * step_count));
        gpu_arithmetic_seconds += cost.gpu_arithmetic_seconds * hundreds_of_pairs;
        let key = model.get_stack_key(&training);
        if !stack_keys.contains(&key) {
            stack_keys.push(key);
            stack_seconds.push(cost.kernel_count * kernel_seconds * step_count);
        }
    }
    let gpu_seconds =
        GPU_STARTUP_SECONDS + estimate_makespan(&stack_seconds, MAX_STACKS_PER_GPU) + gpu_arithmetic_seconds;
    gpu_seconds < estimate_makespan(&cpu_seconds, thread_count)
}

/// The least time in which `worker_count` workers could finish tasks of these durations.
fn estimate_makespan(durations: &[f64], worker_count: usize) -> f64 {
    durations.iter().copied().fold(durations.iter().sum::<f64>() / worker_count as f64, f64::max)
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    #[test]
    fn sweep_of_distinct_shapes_stays_on_the_cpu() {
        let read = |clusters| {
            Experiment::read(
                Path::new("experiments/etype-plus.yaml"),
                &[format!("model.clusters={clusters}").parse().unwrap()],
            )
        };
        let experiments = Vec::from_iter((2..34).map(|clusters| read(clusters).unwrap()));
        assert!(!is_gpu_faster(&Vec::from_iter(&experiments), 1_950_557, 4, EAGER_KERNEL_SECONDS));
    }

    #[test]
    fn gpu_is_chosen_for_large_jobs_and_sweeps() {
        // (experiment, epochs, job_count, pair_count, whether the GPU is expected without and with graphs)
        let cases = [
            ("etype-plus", 5, 1, 8000, [false, false]),
            ("etype-plus", 5, 1, 1_950_557, [false, true]),
            ("etype-plus", 5, 30, 1_950_557, [true, true]),
            ("simon", 1, 1, 8000, [false, false]),
            ("simon", 50, 1, 8000, [true, true]),
        ];
        for (name, epochs, job_count, pair_count, expected) in cases {
            let path = Path::new("experiments").join(name).with_extension("yaml");
            let experiment = Experiment::read(&path, &[format!("training.epochs={epochs}").parse().unwrap()]).unwrap();
            let choices = [EAGER_KERNEL_SECONDS, GRAPH_KERNEL_SECONDS]
                .map(|kernel_seconds| is_gpu_faster(&vec![&experiment; job_count], pair_count, 4, kernel_seconds));
            assert_eq!(choices, expected, "{job_count} jobs of {name} on {pair_count} pairs");
        }
    }
}
