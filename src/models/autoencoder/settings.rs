//! The autoencoder's part of an experiment.

use std::path::PathBuf;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::features::{self, Feature, IfMissing, Supplies, Wording};
use crate::models::{MAX_CLUSTERS, Training};
use crate::nn::autoencoder::{Rule, Updates};
use crate::yaml;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Autoencoder")]
pub struct Settings {
    #[serde(deserialize_with = "yaml::between::<1, MAX_CLUSTERS, _>")]
    pub clusters: usize,
    /// The encoder's linear layer reads these.
    pub features: Vec<Feature>,
    pub if_missing: IfMissing,
    /// Adds Simon's encoder over the sentence's words.
    pub pcnn: Option<Pcnn>,
    #[serde(deserialize_with = "yaml::between::<1, 200, _>")]
    pub entity_dimension: usize,
    /// Noise entities for each side of a pair.
    #[serde(deserialize_with = "yaml::between::<1, 1000, _>")]
    pub negatives: usize,
    /// Noise follows entity frequency to this power.
    #[serde(deserialize_with = "yaml::non_negative")]
    pub noise_power: f64,
    /// The weight of each sentence's entropy; below zero it is maximised.
    #[serde(deserialize_with = "yaml::finite")]
    pub alpha: f64,
    /// The weight of dispersion, which spreads a batch over the clusters.
    #[serde(deserialize_with = "yaml::finite")]
    pub beta: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            clusters: 10,
            features: Vec::new(),
            if_missing: IfMissing::Refuse,
            pcnn: None,
            entity_dimension: 10,
            negatives: 5,
            noise_power: 0.75,
            alpha: 0.01,
            beta: 0.02,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Pcnn {
    #[serde(deserialize_with = "yaml::between::<1, 2000, _>")]
    pub word_dimension: usize,
    #[serde(deserialize_with = "yaml::between::<1, 5000, _>")]
    pub filters: usize,
    pub lowercase: bool,
    /// A GloVe text file to start from.
    pub word_vectors: Option<PathBuf>,
    /// Puts `SUBJ-type` and `OBJ-type` where the mentions were.
    pub mask_entities: bool,
    /// Adds position-aware attention.
    pub attention: Option<Attention>,
}

impl Default for Pcnn {
    fn default() -> Self {
        Self {
            word_dimension: 50,
            filters: 230,
            lowercase: true,
            word_vectors: None,
            mask_entities: false,
            attention: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Attention {
    #[serde(deserialize_with = "yaml::between::<1, 1000, _>")]
    pub position_dimension: usize,
    #[serde(deserialize_with = "yaml::between::<1, 5000, _>")]
    pub units: usize,
}

impl Default for Attention {
    fn default() -> Self {
        Self { position_dimension: 30, units: 200 }
    }
}

impl Pcnn {
    pub(super) fn wording(&self) -> Wording {
        Wording { lowercase: self.lowercase, mask_entities: self.mask_entities }
    }
}

/// Jobs on one corpus can train as replicas of one stack if their keys are equal.
#[derive(PartialEq)]
pub struct StackKey {
    settings: Settings,
    batch_size: usize,
    optimiser: Rule,
    updates: Updates,
}

impl Settings {
    /// Replicas may differ in seed, `alpha`, `beta`, learning rate, L2 penalty and number of epochs.
    pub fn get_stack_key(&self, &Training { batch_size, optimiser, updates, .. }: &Training) -> StackKey {
        StackKey { settings: Self { alpha: 0.0, beta: 0.0, ..self.clone() }, batch_size, optimiser, updates }
    }

    pub(in crate::models) fn check(&self, supplies: Supplies) -> Result<Vec<String>> {
        features::check(&self.features, self.if_missing, supplies)
    }

    pub(in crate::models) fn conflict(&self) -> Option<(&'static str, String)> {
        let sees_nothing = self.features.is_empty() && self.pcnn.is_none();
        sees_nothing.then(|| ("features", "the encoder needs a list of features, or a `pcnn` section".to_owned()))
    }
}
