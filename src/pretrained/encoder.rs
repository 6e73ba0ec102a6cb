//! What the heads share: a tokenizer, an encoder that loads when first needed, and batches run side by side.

use std::sync::{Mutex, OnceLock};

use anyhow::{Result, anyhow, ensure};
use rayon::prelude::*;
use tch::{Device, Kind, Tensor};

use super::batches::Batcher;
use super::checkpoint::{Checkpoint, WEIGHTS};
use super::compute::{Compute, Precision};
use super::tokenizer::Tokenizer;
use crate::nn::bert::{Bert, Sequence};
use crate::nn::tensors::Shared;
use crate::nn::threads;
use crate::nn::weights::Weights;

/// On a CPU, enough tokens to pay for repacking the weights, and few enough to stay in its cache.
const CPU_BATCH_TOKENS: usize = 512;
const GPU_BATCH_TOKENS: usize = 32_768;

/// Shows the 8-bit layers which channels run wide. That is a trait of the model far more than of the text, and a fixed
/// text keeps a vector the same whatever else is embedded. A `_` is a mask.
const TYPICAL_TEXTS: [(&str, &str); 3] = [
    (
        "Maria Keller, who founded the Lakeside Trust in 1987, was born in Bremen and now lives near Toronto. Maria Keller _ Bremen. Bremen is the _ of Maria Keller.",
        "",
    ),
    (
        "The enzyme binds to its receptor (p < 0.05), but doesn't inhibit growth; \"we were surprised,\" they said on Tuesday.",
        "",
    ),
    (
        "Shares of the airline fell 4% after the court blocked its $2 billion takeover of a rival.",
        "The airline is in trouble.",
    ),
];

pub struct Encoder {
    pub checkpoint: Checkpoint,
    pub tokenizer: Tokenizer,
    pub compute: Compute,
    batcher: Batcher,
    bert: OnceLock<Result<Shared<Bert>, String>>,
}

impl Encoder {
    pub fn open(checkpoint: &Checkpoint, compute: Compute) -> Result<Self> {
        let (tokenizer, compute) = (Tokenizer::load(checkpoint)?, compute.resolved()?);
        let batcher = Batcher::new(if compute.device.is_cuda() { GPU_BATCH_TOKENS } else { CPU_BATCH_TOKENS });
        Ok(Self { checkpoint: checkpoint.clone(), tokenizer, compute, batcher, bert: OnceLock::new() })
    }

    /// The weights as a head takes them: heads are small, so they run in float32.
    pub fn head_weights(&self, device: Device) -> Result<Weights> {
        Weights::open(&self.checkpoint.folder.join(WEIGHTS), Kind::Float, device)
    }

    fn load(&self) -> Result<Bert> {
        let Compute { device, precision } = self.compute;
        let weights = Weights::open(&self.checkpoint.folder.join(WEIGHTS), precision.kind(), device)?;
        let typical = TYPICAL_TEXTS.iter().map(|(first, second)| {
            let parts = first.split(" _").map(|part| self.tokenizer.ids(part)).collect::<Result<Vec<_>>>()?;
            let first = parts.join(self.tokenizer.mask().as_slice());
            Ok(match *second {
                "" => self.tokenizer.single(first.into_iter().take(self.tokenizer.room()), []),
                _ => self.tokenizer.pair(&first, &self.tokenizer.ids(second)?),
            })
        });
        let typical = typical.collect::<Result<Vec<_>>>()?;
        let typical: Vec<_> = typical.iter().collect();
        Bert::load(&self.checkpoint.config, &weights, (precision == Precision::Int8).then_some(&typical))
    }

    /// How many sequences to hand to `run` at once, for it to keep every worker busy.
    pub fn chunk(&self) -> usize {
        if self.compute.device == Device::Cpu { 512 * rayon::current_num_threads() } else { 16_384 }
    }

    /// Applies `head` to the states at the sequences' output positions, [positions, layers, width], on the device.
    ///
    /// Returns its rows on the CPU, one for each position and in order, or `None` if there is no sequence.
    /// `report_progress` receives the number of sequences in each batch.
    pub fn run(
        &self,
        sequences: &[Sequence],
        layers: &[usize],
        head: impl Fn(&Tensor) -> Tensor + Sync,
        report_progress: impl Fn(usize) + Sync,
    ) -> Result<Option<Tensor>> {
        let (name, depth) = (self.checkpoint.name(), self.checkpoint.config.num_hidden_layers);
        ensure!(
            !layers.is_empty() && layers.iter().all(|&layer| layer < depth),
            "{name} has the layers 0 (its last) to {}, so the layers {layers:?} cannot be read",
            depth - 1
        );
        if sequences.is_empty() {
            return Ok(None);
        }
        let bert =
            self.bert.get_or_init(|| on_one_thread(|| self.load()).map(Shared).map_err(|error| format!("{error:#}")));
        let bert = bert.as_ref().map_err(|error| anyhow!("{error}"))?;

        let run_batch = |indices: &[usize]| {
            let batch = Vec::from_iter(indices.iter().map(|&index| &sequences[index]));
            let states = bert.states(&batch, layers);
            let rows = if states.device().is_cuda() {
                head(&states)
            } else {
                // One sequence at a time, so that no result depends on the batch, and so on the number of threads.
                let position_counts = Vec::from_iter(batch.iter().map(|sequence| sequence.wanted.len() as i64));
                Tensor::cat(&Vec::from_iter(states.split_with_sizes(position_counts, 0).iter().map(&head)), 0)
            };
            report_progress(indices.len());
            BatchOutput { indices: indices.to_vec(), rows }
        };
        let batches = self.batcher.split(sequences, (0..sequences.len()).collect());
        // A GPU runs one batch while its one worker prepares the next.
        let max_worker_count = if self.compute.device.is_cuda() { 1 } else { rayon::current_num_threads() };
        let worker_count = max_worker_count.min(batches.len());
        let queue = Mutex::new(batches.into_iter());
        let work = || {
            let next_batch = || queue.lock().ok()?.next();
            Vec::from_iter(
                std::iter::from_fn(next_batch).flat_map(|batch| self.batcher.run(sequences, &batch, &run_batch)),
            )
        };
        let outputs = (0..worker_count).into_par_iter().flat_map_iter(|_| on_one_thread(work)).collect();
        let rows = restore_order(sequences, outputs);
        ensure!(
            rows.sum(None).double_value(&[]).is_finite(),
            "{name} overflows in {:?}; set the precision to float32",
            self.compute.precision
        );
        Ok(Some(rows.to(Device::Cpu)))
    }
}

struct BatchOutput {
    /// The batch's sequences.
    indices: Vec<usize>,
    rows: Tensor,
}

/// Joins the rows of all batches, in the order of `sequences`.
fn restore_order(sequences: &[Sequence], outputs: Vec<BatchOutput>) -> Tensor {
    let mut offsets = vec![0];
    for sequence in sequences {
        offsets.push(offsets[offsets.len() - 1] + sequence.wanted.len() as i64);
    }
    let mut shape = outputs[0].rows.size();
    shape[0] = offsets[sequences.len()];
    let mut ordered = Tensor::empty(shape, (outputs[0].rows.kind(), outputs[0].rows.device()));
    for BatchOutput { indices, rows } in outputs {
        let row_indices = Vec::from_iter(indices.into_iter().flat_map(|index| offsets[index]..offsets[index + 1]));
        let _ = ordered.index_copy_(0, &Tensor::from_slice(&row_indices).to(rows.device()), &rows);
    }
    ordered
}

/// Keeps libtorch to the calling thread, so that workers do not crowd each other and no sum depends on their number.
fn on_one_thread<T>(work: impl FnOnce() -> T) -> T {
    threads::single_threaded();
    tch::no_grad(work)
}
