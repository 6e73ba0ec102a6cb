//! The clustering's constants. One set serves every corpus; `experiments/suites/prompt-steps.yaml` turns off each step.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::yaml;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Recipe {
    /// The most distinct pairs to fit on; the rest are then placed. Time and memory grow with its square.
    #[serde(deserialize_with = "yaml::between::<100, 40_000, _>")]
    pub sample: usize,
    /// Whether to shrink the directions in which neighbours differ.
    pub whiten: bool,
    /// Taken off the cosine of two pairs that share a sentence, a head or a tail, which are close for the wrong reason.
    #[serde(deserialize_with = "yaml::non_negative")]
    pub overlap_penalty: f64,
    /// The length that a fully trusted type pair adds to a unit vector.
    #[serde(deserialize_with = "yaml::non_negative")]
    pub type_weight: f64,
    /// The links that all pairs together spread within their type pairs, if fully trusted. Each has 1 for its
    /// neighbours, so types count for more in a small corpus.
    #[serde(deserialize_with = "yaml::non_negative")]
    pub type_links: f64,
    /// The links taken from two groups for each pair of one whose mirror image, with head and tail swapped, is in the other.
    #[serde(deserialize_with = "yaml::non_negative")]
    pub mirror_penalty: f64,
    /// A link weighs the number of neighbours that its ends share, to this power.
    #[serde(deserialize_with = "yaml::non_negative")]
    pub shared_power: f64,
    /// The order of merging divides the share of links between two groups by their cosine distance, to this power.
    #[serde(deserialize_with = "yaml::non_negative")]
    pub distance_power: f64,
    /// And by the harmonic mean of their sizes, to this power.
    #[serde(deserialize_with = "yaml::non_negative")]
    pub size_power: f64,
}

impl Default for Recipe {
    fn default() -> Self {
        Self {
            sample: 12_000,
            whiten: true,
            overlap_penalty: 0.15,
            type_weight: 1.0,
            type_links: 2000.0,
            mirror_penalty: 0.5,
            shared_power: 3.0,
            distance_power: 1.0,
            size_power: 0.15,
        }
    }
}
