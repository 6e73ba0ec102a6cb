//! Divides sequences into batches, and makes the batches smaller when a GPU runs out of memory.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::nn::bert::Sequence;
use crate::nn::failure;

pub struct Batcher {
    max_token_count: AtomicUsize,
}

impl Batcher {
    pub fn new(max_token_count: usize) -> Self {
        Self { max_token_count: max_token_count.into() }
    }

    /// Divides `indices` into batches, longest sequence first.
    pub fn split(&self, sequences: &[Sequence], mut indices: Vec<usize>) -> Vec<Vec<usize>> {
        let max_token_count = self.max_token_count.load(Relaxed);
        indices.sort_by_key(|&index| std::cmp::Reverse(sequences[index].ids.len()));
        let mut batches: Vec<Vec<usize>> = Vec::new();
        let mut token_count = 0;
        for index in indices {
            let length = sequences[index].ids.len();
            token_count += length;
            match batches.last_mut() {
                Some(batch) if token_count <= max_token_count => batch.push(index),
                _ => {
                    batches.push(vec![index]);
                    token_count = length;
                }
            }
        }
        batches
    }

    /// Calls `work` on consecutive parts of `batch`, a result of `split`, and returns its results in order.
    ///
    /// Each time that `work` runs out of GPU memory on several sequences, this and all later batches are halved.
    pub fn run<T>(&self, sequences: &[Sequence], batch: &[usize], work: &impl Fn(&[usize]) -> T) -> Vec<T> {
        let mut results = Vec::new();
        for part in self.split(sequences, batch.to_vec()) {
            let token_count: usize = part.iter().map(|&index| sequences[index].ids.len()).sum();
            if part.len() > 1 && token_count > self.max_token_count.load(Relaxed) {
                results.extend(self.run(sequences, &part, work));
                continue;
            }
            match catch_unwind(AssertUnwindSafe(|| work(&part))) {
                Ok(result) => results.push(result),
                Err(panic) if part.len() > 1 && failure::is_gpu_out_of_memory(failure::get_panic_message(&*panic)) => {
                    self.max_token_count.fetch_min(token_count / 2, Relaxed);
                    results.extend(self.run(sequences, &part, work));
                }
                Err(panic) => resume_unwind(panic),
            }
        }
        results
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn batches_are_halved_until_they_fit_in_gpu_memory() {
        let sequences = vec![Sequence { ids: vec![0; 10], ..Sequence::default() }; 32];
        let batcher = Batcher::new(160);
        let failure_count = Cell::new(0);
        let run_with_limit = |batch: &[usize], max_sequence_count: usize| {
            batcher.run(&sequences, batch, &|part: &[usize]| {
                failure_count.set(failure_count.get() + usize::from(part.len() > max_sequence_count));
                assert!(part.len() <= max_sequence_count, "Torch(\"CUDA out of memory. Tried to allocate 2 GiB\")");
                part.to_vec()
            })
        };
        let batches = batcher.split(&sequences, (0..32).collect());
        let parts = Vec::from_iter(batches.iter().flat_map(|batch| run_with_limit(batch, 5)));
        assert_eq!(parts, Vec::from_iter(0..32).chunks(4).collect::<Vec<_>>());
        assert_eq!(failure_count.get(), 2);

        let error = failure::catch(|| Ok(run_with_limit(&[0, 1], 0))).unwrap_err();
        assert!(error.is::<failure::GpuOutOfMemory>(), "{error}");
    }
}
