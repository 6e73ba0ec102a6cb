//! The `training` section of an experiment.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::SmallCorpus;
use crate::nn::autoencoder::{Rule, Updates};
use crate::yaml;

/// `epochs` and `patience` serve every model that has epochs, and the rest serve the autoencoder. A key that the model
/// ignores is refused.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Training {
    /// The most passes over the corpus; 0 leaves the model untrained.
    #[serde(deserialize_with = "yaml::between::<0, 1_000_000, _>")]
    pub epochs: usize,
    /// Stops after this many epochs without a better dev B³.
    #[serde(deserialize_with = "yaml::none_or_between::<1, 1_000_000, _>")]
    pub patience: Option<usize>,
    #[serde(deserialize_with = "yaml::between::<1, 100_000, _>")]
    pub batch_size: usize,
    #[serde(alias = "optimizer")]
    pub optimiser: Rule,
    #[serde(deserialize_with = "yaml::positive")]
    pub learning_rate: f64,
    /// The rate is multiplied by this after each epoch.
    #[serde(deserialize_with = "yaml::positive")]
    pub anneal: f64,
    #[serde(deserialize_with = "yaml::non_negative")]
    pub l2: f64,
    #[serde(skip_serializing_if = "L2Mode::is_uniform")]
    pub l2_mode: L2Mode,
    pub updates: Updates,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub small_corpus: Option<SmallCorpus>,
}

/// How `l2` is applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum L2Mode {
    /// `l2` is the weight decay of every parameter.
    Uniform,
    /// The weight decay is `l2` times `batch_size` over the number of training pairs. Entities and biases have none.
    March,
}

impl L2Mode {
    fn is_uniform(&self) -> bool {
        *self == Self::Uniform
    }
}

impl Training {
    /// The optimiser's weight decay on a corpus of `pair_count` training pairs.
    pub fn compute_weight_decay(&self, pair_count: usize) -> f64 {
        match self.l2_mode {
            L2Mode::Uniform => self.l2,
            L2Mode::March => self.l2 * self.batch_size as f64 / pair_count as f64,
        }
    }
}

impl Default for Training {
    fn default() -> Self {
        Self {
            epochs: 10,
            patience: None,
            batch_size: 100,
            optimiser: Rule::Adam,
            learning_rate: 0.001,
            anneal: 1.0,
            l2: 0.0,
            l2_mode: L2Mode::Uniform,
            updates: Updates::Sparse,
            small_corpus: None,
        }
    }
}
