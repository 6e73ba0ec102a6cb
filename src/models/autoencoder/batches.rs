//! Shuffles the pairs, draws their negatives, and makes batches a part of an epoch at a time.

use std::sync::Arc;

use anyhow::{Context, Result};
use rand::seq::SliceRandom;
use rand_distr::Distribution;
use rand_distr::weighted::WeightedAliasIndex;
use tch::Device;

use super::{Inputs, Settings};
use crate::corpus::{Corpus, Lexicon};
use crate::nn::autoencoder::{Batch, Batcher, Example, LinkBatch, Network, Plan, Relations, ReplicaBatch, Uploader};
use crate::random::{self, Purpose};

const PAIRS_IN_PART: usize = 6400;

/// The entities of a corpus, which are its mentions' texts.
pub struct Entities {
    pub names: Lexicon,
    /// Each pair's head and tail.
    of_pair: Vec<[u32; 2]>,
    noise: WeightedAliasIndex<f64>,
}

impl Entities {
    pub fn new(settings: &Settings, corpus: &Corpus) -> Result<Self> {
        let (mut names, mut counts) = (Lexicon::default(), vec![0.0_f64]);
        let mut numbers = vec![None; corpus.lexicon().size()];
        let mut number = |name: u32| {
            let entity = *numbers[name as usize].get_or_insert_with(|| names.intern(corpus.text(name)));
            counts.resize(counts.len().max(entity as usize + 1), 0.0);
            counts[entity as usize] += 1.0;
            entity
        };
        let of_pair = corpus.pairs().iter().map(|pair| [pair.head.name, pair.tail.name].map(&mut number)).collect();
        let weights = counts.iter().map(|&count| if count > 0.0 { count.powf(settings.noise_power) } else { 0.0 });
        let noise = WeightedAliasIndex::new(weights.collect()).context("`model.noise_power` is too large; try 0.75")?;
        Ok(Self { names, of_pair, noise })
    }

    pub fn pair_count(&self) -> usize {
        self.of_pair.len()
    }
}

/// Where a batch's relations come from.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    Encoder(&'a Inputs),
    Fixed(&'a [u32]),
}

pub struct Batches {
    entities: Arc<Entities>,
    batcher: Batcher,
    plan: Plan,
    batch_size: usize,
    seed: u64,
    device: Device,
    /// The pairs in the order of an epoch.
    order: Vec<u32>,
    shuffled_for: Option<usize>,
}

impl Batches {
    pub fn new(entities: Arc<Entities>, network: &Network, batch_size: usize, seed: u64) -> Self {
        Self {
            entities,
            batcher: network.encoder.batcher(),
            plan: network.plan,
            batch_size,
            seed,
            device: network.device,
            order: Vec::new(),
            shuffled_for: None,
        }
    }

    fn steps_in_part(&self) -> usize {
        (PAIRS_IN_PART / self.batch_size).clamp(1, 64)
    }

    fn steps_in_epoch(&self) -> usize {
        self.entities.of_pair.len().div_ceil(self.batch_size)
    }

    pub fn parts(&self) -> usize {
        self.steps_in_epoch().div_ceil(self.steps_in_part())
    }

    pub fn steps_before(&self, epoch: usize, part: usize) -> usize {
        epoch * self.steps_in_epoch() + part * self.steps_in_part()
    }

    pub fn build_fused_chunk(&mut self, source: Source, position: [usize; 2]) -> Vec<Batch> {
        let batcher = self.batcher;
        Uploader::send(self.device, |uploader| {
            self.build_chunk(position, |pairs, candidates| {
                let relations = match source {
                    Source::Encoder(inputs) => {
                        Relations::Encoded(batcher.batch(&get_examples(inputs, pairs), uploader))
                    }
                    Source::Fixed(relations) => {
                        Relations::Fixed(uploader.tensor(pairs.iter().map(|&pair| relations[pair as usize] as usize)))
                    }
                };
                Batch { pairs: pairs.len(), relations, link: LinkBatch::new(candidates, uploader) }
            })
        })
    }

    pub fn build_stacked_chunk(&mut self, source: Source, position: [usize; 2]) -> Vec<ReplicaBatch> {
        let plan = self.plan;
        self.build_chunk(position, |pairs, candidates| match source {
            Source::Encoder(inputs) => ReplicaBatch::encode(&plan, &get_examples(inputs, pairs), candidates),
            Source::Fixed(relations) => {
                let relations = pairs.iter().map(|&pair| relations[pair as usize]).collect();
                ReplicaBatch::with_relations(&plan, relations, candidates)
            }
        })
    }

    /// Calls `build` with each batch's pairs and its candidates, [1 + negatives, 2, pairs].
    fn build_chunk<T>(&mut self, [epoch, chunk]: [usize; 2], mut build: impl FnMut(&[u32], &[u32]) -> T) -> Vec<T> {
        if self.shuffled_for.replace(epoch) != Some(epoch) {
            self.order = (0..self.entities.of_pair.len() as u32).collect();
            self.order.shuffle(&mut random::stream(self.seed, Purpose::Order, [epoch, 0]));
        }
        let mut rng = random::stream(self.seed, Purpose::Sampling, [epoch, chunk]);
        let mut candidates = Vec::new();
        let build_batch = |pairs: &[u32]| {
            candidates.clear();
            for side in 0..2 {
                candidates.extend(pairs.iter().map(|&pair| self.entities.of_pair[pair as usize][side]));
            }
            let negative_count = 2 * self.plan.negatives as usize * pairs.len();
            candidates.extend((0..negative_count).map(|_| self.entities.noise.sample(&mut rng) as u32));
            build(pairs, &candidates)
        };
        let batches = self.order.chunks(self.batch_size).skip(chunk * self.steps_in_part()).take(self.steps_in_part());
        batches.map(build_batch).collect()
    }
}

fn get_examples<'a>(inputs: &'a Inputs, pairs: &[u32]) -> Vec<Example<'a>> {
    pairs.iter().map(|&pair| inputs.example(pair as usize)).collect()
}
