//! Divides a suite's GPU jobs into stacks, and decides how many stacks run at once.

use std::cmp::Reverse;

use crate::train::MAX_STACKS_PER_GPU;

/// Larger stacks gain little, since the GPU is then bound by arithmetic and not by kernel launches.
pub const MAX_STACK_SIZE: usize = 32;
/// A generous guess at a job's host memory. Replicas share their features, and their parameters are on the GPU.
const GPU_JOB_BYTES_PER_PAIR: usize = 400;

/// How many GPU jobs on `pair_count` training pairs fit in half of `memory_bytes` of host memory; at least 1.
pub fn count_gpu_jobs_in_memory(memory_bytes: usize, pair_count: usize) -> usize {
    (memory_bytes / 2 / (GPU_JOB_BYTES_PER_PAIR * pair_count.max(1))).max(1)
}

/// Groups jobs with equal keys into stacks of nearly equal size, largest first. A job with no key is a stack of one.
pub fn group_into_stacks<T: Clone, K: PartialEq>(
    jobs: Vec<T>,
    get_key: impl Fn(&T) -> Option<K>,
    max_stack_size: usize,
) -> Vec<Vec<T>> {
    let mut groups: Vec<(Option<K>, Vec<T>)> = Vec::new();
    for job in jobs {
        let key = get_key(&job);
        match groups.iter_mut().find(|(group_key, _)| key.is_some() && *group_key == key) {
            Some((_, group)) => group.push(job),
            None => groups.push((key, vec![job])),
        }
    }
    let mut stacks = Vec::new();
    for (_, group) in groups {
        let stack_count = group.len().div_ceil(max_stack_size);
        stacks.extend(group.chunks(group.len().div_ceil(stack_count)).map(<[T]>::to_vec));
    }
    stacks.sort_by_key(|stack| Reverse(stack.len()));
    stacks
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GpuLimits {
    pub max_stack_size: usize,
    max_stacks_per_gpu: usize,
    gpu_count: usize,
    /// Over all GPUs.
    max_job_count: usize,
}

impl GpuLimits {
    /// Stacks are small enough that every GPU gets one.
    pub fn new(job_count: usize, gpu_count: usize, max_job_count: usize) -> Self {
        let jobs_per_gpu = job_count.min(max_job_count) / gpu_count.max(1);
        let max_stack_size = jobs_per_gpu.clamp(1, MAX_STACK_SIZE);
        Self { max_stack_size, max_stacks_per_gpu: MAX_STACKS_PER_GPU, gpu_count, max_job_count }
    }

    /// How many of `stacks`, a result of `group_into_stacks`, may run at once.
    pub fn count_workers<T>(self, stacks: &[Vec<T>]) -> usize {
        (self.max_job_count / stacks[0].len()).clamp(1, stacks.len().min(self.max_stacks_per_gpu * self.gpu_count))
    }

    /// Limits under which a GPU holds about half as many jobs as it did with `stacks`, or `None` if it held only one.
    pub fn halve<T>(self, stacks: &[Vec<T>]) -> Option<Self> {
        let stacks_per_gpu = self.count_workers(stacks).div_ceil(self.gpu_count);
        if stacks_per_gpu > 1 {
            return Some(Self { max_stacks_per_gpu: stacks_per_gpu / 2, ..self });
        }
        let stack_size = stacks[0].len();
        (stack_size > 1).then_some(Self { max_stack_size: stack_size.div_ceil(2), max_stacks_per_gpu: 1, ..self })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_jobs_with_equal_keys_share_a_stack() {
        let jobs = "aaaaab--b".chars().collect();
        let stacks = group_into_stacks(jobs, |&job| (job != '-').then_some(job), 4);
        assert_eq!(Vec::from_iter(stacks.iter().map(String::from_iter)), ["aaa", "aa", "bb", "-", "-"]);
    }

    #[test]
    fn jobs_spread_over_gpus_within_the_job_limit() {
        // (job_count, gpu_count, max_job_count, expected stack size, expected worker count)
        let cases =
            [(30, 1, 1000, 30, 1), (30, 3, 1000, 10, 3), (3, 8, 1000, 1, 3), (30, 1, 4, 4, 1), (320, 1, 1000, 32, 4)];
        for (job_count, gpu_count, max_job_count, stack_size, worker_count) in cases {
            let limits = GpuLimits::new(job_count, gpu_count, max_job_count);
            let stacks = group_into_stacks(vec![(); job_count], |()| Some(()), limits.max_stack_size);
            assert_eq!((stacks[0].len(), limits.count_workers(&stacks)), (stack_size, worker_count), "{limits:?}");
        }
    }

    #[test]
    fn halving_ends_at_one_job_for_each_gpu() {
        let mut limits = Some(GpuLimits::new(128, 1, 1000));
        let mut running_job_counts = Vec::new();
        while let Some(current) = limits {
            let stacks = group_into_stacks(vec![(); 128], |()| Some(()), current.max_stack_size);
            running_job_counts.push(stacks[0].len() * current.count_workers(&stacks));
            limits = current.halve(&stacks);
        }
        assert_eq!(running_job_counts, [128, 64, 32, 16, 8, 4, 2, 1]);
    }
}
