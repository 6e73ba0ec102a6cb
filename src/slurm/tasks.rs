//! Divides a suite's jobs into Slurm tasks, each of which asks for the GPUs that it uses.

use std::collections::BTreeMap;

use super::options::SbatchOptions;
use crate::suite::Job;
use crate::suite::stacks::{MAX_STACK_SIZE, count_gpu_jobs_in_memory, group_into_stacks};
use crate::train::estimate_pair_count;

/// Each task's job numbers, by the number of GPUs that the task needs.
type TasksByGpuCount = BTreeMap<usize, Vec<Vec<usize>>>;

/// A job on the CPU is a task of its own. A GPU task has one stack for each of its GPUs, as far as its memory allows.
pub(super) fn pack_jobs(jobs: &[(usize, Job)], options: &SbatchOptions) -> TasksByGpuCount {
    let (gpu_jobs, cpu_jobs): (Vec<_>, Vec<_>) =
        jobs.iter().partition(|(_, job)| options.gpus.is_some() && job.experiment.model.can_use_gpu());
    let mut tasks = TasksByGpuCount::new();
    if let (Some(request), Some((_, first))) = (&options.gpus, gpu_jobs.first()) {
        let pair_count = estimate_pair_count(&first.experiment);
        let max_job_count =
            options.get_gpu_task_memory().map_or(usize::MAX, |bytes| count_gpu_jobs_in_memory(bytes, pair_count));
        let get_key = |(_, job): &&(usize, Job)| job.experiment.model.get_stack_key(&job.experiment.training);
        let stacks = group_into_stacks(gpu_jobs, get_key, MAX_STACK_SIZE.min(max_job_count));
        let stacks = stacks.iter().map(|stack| stack.iter().map(|(number, _)| *number).collect());
        tasks = pack_stacks(stacks, request.count, max_job_count);
    }
    for (number, _) in cpu_jobs {
        tasks.entry(0).or_default().push(vec![*number]);
    }
    tasks
}

fn pack_stacks(
    stacks: impl Iterator<Item = Vec<usize>>,
    max_gpu_count: usize,
    max_job_count: usize,
) -> TasksByGpuCount {
    let mut tasks: Vec<(usize, Vec<usize>)> = Vec::new();
    for stack in stacks {
        match tasks.last_mut() {
            Some((gpu_count, numbers))
                if *gpu_count < max_gpu_count && numbers.len() + stack.len() <= max_job_count =>
            {
                *gpu_count += 1;
                numbers.extend(stack);
            }
            _ => tasks.push((1, stack)),
        }
    }
    tasks.sort();
    let mut tasks_by_gpu_count = TasksByGpuCount::new();
    for (gpu_count, numbers) in tasks {
        tasks_by_gpu_count.entry(gpu_count).or_default().push(numbers);
    }
    tasks_by_gpu_count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tasks_are_limited_by_gpus_and_by_memory() {
        let pack = |max_gpu_count, max_job_count| {
            pack_stacks([vec![3, 4, 5], vec![0, 1], vec![2]].into_iter(), max_gpu_count, max_job_count)
        };
        assert_eq!(pack(4, 100), [(3, vec![vec![3, 4, 5, 0, 1, 2]])].into());
        assert_eq!(pack(2, 100), [(1, vec![vec![2]]), (2, vec![vec![3, 4, 5, 0, 1]])].into());
        assert_eq!(pack(4, 3), [(1, vec![vec![3, 4, 5]]), (2, vec![vec![0, 1, 2]])].into());
    }
}
