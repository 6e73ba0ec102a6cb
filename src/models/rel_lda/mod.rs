//! RelLDA and RelLDA1 (Yao et al. 2011): a topic model whose topics are relations.
//!
//! A pair draws one relation from its document's mixture, then each feature from that relation's distribution for the
//! feature's kind.

mod counts;
mod sampler;

use std::path::Path;

use anyhow::{Result, ensure};
use counts::Counts;
use rayon::prelude::*;
pub use sampler::Sampler;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tch::Tensor;

use super::{Assignment, MAX_CLUSTERS, Model, VOCABULARY_FILE, WEIGHTS_FILE};
use crate::corpus::{Corpus, Ragged};
use crate::features::{self, Feature, IfMissing, Supplies, Vocabulary};
use crate::nn::tensors::{Tensors, to_vec};
use crate::{store, yaml};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "RelLda")]
pub struct Settings {
    #[serde(deserialize_with = "yaml::between::<1, MAX_CLUSTERS, _>")]
    pub clusters: usize,
    /// Kinds of which a pair has one value.
    pub features: Vec<Feature>,
    pub if_missing: IfMissing,
    /// The pairs that share a mixture of relations.
    pub document: Unit,
    /// The Dirichlet prior of a document's mixture.
    #[serde(deserialize_with = "yaml::positive")]
    pub alpha: f64,
    /// The Dirichlet prior of a relation's features.
    #[serde(deserialize_with = "yaml::positive")]
    pub beta: f64,
    /// The first sweeps sample from a flattened posterior, so that the chain does not freeze where it starts.
    #[serde(deserialize_with = "yaml::between::<0, 1_000_000, _>")]
    pub tempered_sweeps: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    Sentence,
    /// The corpus's own document, or the sentence where it names none.
    Article,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            clusters: 10,
            features: vec![Feature::Path, Feature::Head, Feature::Tail],
            if_missing: IfMissing::Refuse,
            document: Unit::Sentence,
            alpha: 1.0,
            beta: 0.1,
            tempered_sweeps: 20,
        }
    }
}

impl Settings {
    pub(super) fn check(&self, supplies: Supplies) -> Result<Vec<String>> {
        features::check(&self.features, self.if_missing, supplies)
    }

    pub(super) fn conflict(&self) -> Option<(&'static str, String)> {
        let fault = match self.features.iter().find(|feature| feature.is_bag()) {
            Some(bag) => format!("a pair draws one value of each kind, so the bag `{}` does not fit", bag.name()),
            None if self.features.is_empty() => "expected at least one feature".to_owned(),
            None => return None,
        };
        Some(("features", fault))
    }
}

/// Each relation's distributions over features, as counts.
pub struct Topics {
    settings: Settings,
    vocabulary: Vocabulary,
    features: Counts,
    /// How many pairs each relation has.
    sizes: Vec<u32>,
    /// How many values each kind of feature has.
    values_of_kind: Vec<f64>,
}

impl Topics {
    fn empty(settings: &Settings, vocabulary: Vocabulary, occurrences: impl Iterator<Item = u32>) -> Self {
        let mut values_of_kind = vec![0.0; vocabulary.kinds.len()];
        let ids = 0..vocabulary.names.size() as u32;
        ids.filter_map(|id| vocabulary.kind_of(id)).for_each(|kind| values_of_kind[kind] += 1.0);
        let features = Counts::with_room_for(occurrences, vocabulary.names.size(), settings.clusters);
        Self { settings: settings.clone(), vocabulary, features, sizes: vec![0; settings.clusters], values_of_kind }
    }

    /// The probability that a relation draws a value of some kind that it has never drawn.
    fn novelty(&self, relation: usize, kind: usize) -> f64 {
        self.settings.beta / (f64::from(self.sizes[relation]) + self.settings.beta * self.values_of_kind[kind].max(1.0))
    }

    /// Every `stride`th pair's likeliest relation given its known features. Its document plays no part, so that the
    /// answer does not depend on which other pairs come with it.
    fn assign_rows(&self, rows: &Ragged<u32>, stride: usize) -> Vec<Assignment> {
        let relations = || 0..self.sizes.len();
        let novelties = |kind| relations().map(|relation| self.novelty(relation, kind)).collect();
        let novelties: Vec<Vec<f64>> = (0..self.values_of_kind.len()).map(novelties).collect();
        let assign = |pair| {
            let mut odds: Vec<f64> = self.sizes.iter().map(|&size| f64::from(size) + self.settings.alpha).collect();
            for &feature in &rows[pair] {
                let novelties = self.vocabulary.kind_of(feature).map_or(&[][..], |kind| &novelties[kind]);
                odds.iter_mut().zip(novelties).for_each(|(odds, novelty)| *odds *= novelty);
                self.features.weigh(feature, self.settings.beta, &mut odds);
            }
            let best = relations().fold(0, |best, relation| if odds[relation] > odds[best] { relation } else { best });
            Assignment { cluster: best as u32, confidence: (odds[best] / odds.iter().sum::<f64>()) as f32 }
        };
        (0..rows.rows()).into_par_iter().step_by(stride).map(assign).collect()
    }

    pub(super) fn load(settings: &Settings, folder: &Path) -> Result<Self> {
        let vocabulary: Vocabulary = store::read_json(&folder.join(VOCABULARY_FILE))?;
        let weights = Tensors::load(&folder.join(WEIGHTS_FILE))?;
        let numbers =
            |name| anyhow::Ok(Vec::from_iter(to_vec::<i32>(weights.get(name)?).into_iter().map(|n| n as u32)));
        let (counts, sizes) = (numbers("counts")?, numbers("sizes")?);
        let (counts, _) = counts.as_chunks::<3>();
        let fits =
            sizes.len() == settings.clusters && counts.iter().all(|[id, ..]| (*id as usize) < vocabulary.names.size());
        ensure!(fits, "the counts in {} are not those of its experiment and vocabulary", folder.display());
        let mut topics =
            Self { sizes, ..Self::empty(settings, vocabulary, counts.iter().map(|[feature, ..]| *feature)) };
        counts.iter().for_each(|&[feature, relation, count]| topics.features.add(feature, relation, count));
        Ok(topics)
    }
}

fn integers(values: impl IntoIterator<Item = u32>) -> Tensor {
    Tensor::from_slice(&Vec::from_iter(values.into_iter().map(|value| value as i32)))
}

impl Model for Topics {
    fn assign(&self, corpus: &Corpus) -> Result<Vec<Assignment>> {
        self.settings.check(Supplies::of(corpus))?;
        Ok(self.assign_rows(&self.vocabulary.rows(corpus), 1))
    }

    fn save(&self, folder: &Path) -> Result<()> {
        let entries = |feature| {
            let mut row = self.features.row(feature).to_vec();
            row.sort_unstable();
            row.into_iter().flat_map(move |(relation, count)| [feature, relation, count])
        };
        let mut weights = Tensors::default();
        weights.insert("counts", &integers((0..self.vocabulary.names.size() as u32).flat_map(entries)).view([-1, 3]));
        weights.insert("sizes", &integers(self.sizes.iter().copied()));
        weights.save(&folder.join(WEIGHTS_FILE))?;
        store::write_json(&folder.join(VOCABULARY_FILE), &self.vocabulary)
    }
}
