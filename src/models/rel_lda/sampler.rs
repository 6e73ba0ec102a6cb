//! Collapsed Gibbs sampling. An epoch is one sweep, and the state is each pair's relation.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use hashbrown::HashMap;
use rand::RngExt;

use super::counts::Counts;
use super::{Settings, Topics, Unit, integers};
use crate::corpus::{Corpus, Ragged};
use crate::features::Vocabulary;
use crate::models::{Assignment, Learner, Model};
use crate::nn::tensors::{Tensors, to_vec};
use crate::random::{self, Purpose};

const PAIRS_IN_PART: usize = 1 << 16;

pub struct Sampler {
    topics: Topics,
    seed: u64,
    rows: Ragged<u32>,
    document_of_pair: Vec<u32>,
    documents: Counts,
    relations: Vec<u32>,
}

impl Sampler {
    pub fn new(settings: &Settings, corpus: Arc<Corpus>, seed: u64) -> Self {
        let (vocabulary, rows) = Vocabulary::learn(&settings.features, &corpus);
        let mut numbers = HashMap::new();
        let document_of_pair = Vec::from_iter(corpus.pairs().iter().map(|pair| {
            let article = if settings.document == Unit::Article { corpus.document(pair.sentence) } else { 0 };
            let next = numbers.len() as u32;
            *numbers.entry((article, if article == 0 { pair.sentence } else { 0 })).or_insert(next)
        }));
        drop(corpus);
        let topics = Topics::empty(settings, vocabulary, rows.values().iter().copied());
        let documents = Counts::with_room_for(document_of_pair.iter().copied(), numbers.len(), settings.clusters);
        let mut rng = random::stream(seed, Purpose::StartingValues, [0, 0]);
        let relations = (0..rows.rows()).map(|_| rng.random_range(0..settings.clusters as u32)).collect();
        let mut sampler = Self { topics, seed, rows, document_of_pair, documents, relations };
        sampler.recount();
        sampler
    }

    fn recount(&mut self) {
        self.topics.features.clear();
        self.topics.sizes.fill(0);
        self.documents.clear();
        (0..self.relations.len()).for_each(|pair| self.add(pair));
    }

    fn add(&mut self, pair: usize) {
        let relation = self.relations[pair];
        self.rows[pair].iter().for_each(|&feature| self.topics.features.add(feature, relation, 1));
        self.documents.add(self.document_of_pair[pair], relation, 1);
        self.topics.sizes[relation as usize] += 1;
    }

    fn remove(&mut self, pair: usize) {
        let relation = self.relations[pair];
        self.rows[pair].iter().for_each(|&feature| self.topics.features.remove(feature, relation));
        self.documents.remove(self.document_of_pair[pair], relation);
        self.topics.sizes[relation as usize] -= 1;
    }

    /// The probability that a relation draws a new value of every kind.
    fn novelty(&self, relation: usize) -> f64 {
        (0..self.topics.values_of_kind.len()).map(|kind| self.topics.novelty(relation, kind)).product()
    }

    /// Turns each relation's novelty into its joint probability with the features of a pair that was removed.
    fn weigh(&self, pair: usize, odds: &mut [f64]) {
        let Settings { alpha, beta, clusters, .. } = self.topics.settings;
        self.rows[pair].iter().for_each(|&feature| self.topics.features.weigh(feature, beta, odds));
        let document = self.document_of_pair[pair];
        self.documents.weigh(document, alpha, odds);
        let others: u32 = self.documents.row(document).iter().map(|&(_, count)| count).sum();
        let share = alpha / (f64::from(others) + alpha * clusters as f64);
        odds.iter_mut().for_each(|odds| *odds *= share);
    }

    /// The power to which a sweep raises the posterior: from one feature's worth of evidence up to all of it.
    fn sharpness(&self, sweep: usize) -> f64 {
        let remaining = 1.0 - sweep as f64 / self.topics.settings.tempered_sweeps as f64;
        if remaining > 0.0 { (self.topics.values_of_kind.len() as f64).powf(-remaining) } else { 1.0 }
    }
}

impl Model for Sampler {
    fn assign(&self, corpus: &Corpus) -> Result<Vec<Assignment>> {
        self.topics.assign(corpus)
    }

    fn save(&self, folder: &Path) -> Result<()> {
        self.topics.save(folder)
    }
}

impl Learner for Sampler {
    fn parts(&self) -> usize {
        self.relations.len().div_ceil(PAIRS_IN_PART)
    }

    /// The loss is the negative log probability of a pair's features, given every other pair.
    fn learn(&mut self, epoch: usize, part: usize) -> Result<f64> {
        let mut rng = random::stream(self.seed, Purpose::Sampling, [epoch, part]);
        let sharpness = self.sharpness(epoch);
        let mut novelties: Vec<f64> = (0..self.topics.sizes.len()).map(|relation| self.novelty(relation)).collect();
        let (mut odds, mut loss) = (novelties.clone(), 0.0);
        for pair in (0..self.relations.len()).skip(part * PAIRS_IN_PART).take(PAIRS_IN_PART) {
            let before = self.relations[pair] as usize;
            self.remove(pair);
            novelties[before] = self.novelty(before);
            odds.copy_from_slice(&novelties);
            self.weigh(pair, &mut odds);
            loss -= odds.iter().sum::<f64>().ln();
            if sharpness < 1.0 {
                odds.iter_mut().for_each(|odds| *odds = odds.powf(sharpness));
            }
            let mut left = rng.random::<f64>() * odds.iter().sum::<f64>();
            let is_drawn = |odds: &f64| {
                left -= odds;
                left < 0.0
            };
            let drawn = odds.iter().position(is_drawn).unwrap_or(before);
            self.relations[pair] = drawn as u32;
            self.add(pair);
            novelties[drawn] = self.novelty(drawn);
        }
        Ok(loss)
    }

    fn assign_training(&self, stride: usize) -> Result<Vec<Assignment>> {
        Ok(self.topics.assign_rows(&self.rows, stride))
    }

    fn weights(&self) -> Tensors {
        let mut weights = Tensors::default();
        weights.insert("relations", &integers(self.relations.iter().copied()));
        weights
    }

    fn set_weights(&mut self, weights: &Tensors) -> Result<()> {
        let relations: Vec<i32> = to_vec(weights.get("relations")?);
        ensure!(relations.len() == self.relations.len(), "the saved relations are those of another corpus");
        self.relations = relations.into_iter().map(|relation| relation as u32).collect();
        self.recount();
        Ok(())
    }

    fn state(&self) -> Tensors {
        self.weights()
    }

    fn set_state(&mut self, state: &Tensors) -> Result<()> {
        self.set_weights(state)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::corpus::read::read_str;
    use crate::features::Feature;

    /// Three pairs and two relations have eight states, whose exact posterior is a product of Pólya urns.
    #[test]
    fn the_chain_visits_each_state_as_often_as_the_posterior_says() {
        let pairs = [("a", "x", 0), ("a", "y", 0), ("b", "y", 1)];
        let rows =
            pairs.map(|(head, tail, document)| format!("\t{head}\t{tail}\tA-B\t\td{document}\t{head} {tail}\t\t\n"));
        let (alpha, beta) = (0.7, 0.4);
        let features = vec![Feature::Head, Feature::Tail];
        let settings = Settings {
            clusters: 2,
            features,
            document: Unit::Article,
            alpha,
            beta,
            tempered_sweeps: 0,
            ..Default::default()
        };
        let mut sampler = Sampler::new(&settings, Arc::new(read_str(&rows.concat(), None).unwrap().corpus), 1);

        let joint = |state: usize| {
            let relation = |pair: usize| state >> pair & 1;
            let drawn = |pair: usize| {
                let earlier = |test: &dyn Fn(usize) -> bool| (0..pair).filter(|&other| test(other)).count() as f64;
                let same = |other| relation(other) == relation(pair);
                let beside = |other: usize| pairs[other].2 == pairs[pair].2;
                (earlier(&|other| beside(other) && same(other)) + alpha) / (earlier(&beside) + 2.0 * alpha)
                    * (earlier(&|other| same(other) && pairs[other].0 == pairs[pair].0) + beta)
                    * (earlier(&|other| same(other) && pairs[other].1 == pairs[pair].1) + beta)
                    / (earlier(&same) + 2.0 * beta).powi(2)
            };
            (0..3).map(drawn).product::<f64>()
        };
        let (sweeps, mut visits) = (40_000, [0.0; 8]);
        for sweep in 0..sweeps {
            sampler.learn(sweep, 0).unwrap();
            visits[sampler.relations.iter().rev().fold(0, |state, &relation| 2 * state + relation as usize)] += 1.0;
        }
        let total: f64 = (0..8).map(joint).sum();
        for (state, visits) in visits.into_iter().enumerate() {
            assert!((visits / sweeps as f64 - joint(state) / total).abs() < 0.008, "state {state}");
        }
    }
}
