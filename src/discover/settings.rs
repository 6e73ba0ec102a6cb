//! What `discover` does around the clustering: which models it uses, and how sure they must be.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_yaml::Value;

use super::calls::{CallLog, Logged};
use crate::pretrained::{Checkpoint, Compute, EntailmentModel, EntityModel, Precision};
use crate::relations::{Entailer, Judge, Remembering};
use crate::store;
use crate::text::{NameList, PairRules, Recogniser};
use crate::yaml::{self, Document, Override};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// A token-classification model, or none to use only a list of names.
    pub entities: Option<String>,
    /// Whether to mark dates and amounts.
    pub values: bool,
    pub pairs: PairRules,
    /// The entailment model that sees every claim, and the one that decides on those it passes.
    pub screen: String,
    pub verifier: String,
    #[serde(deserialize_with = "probability")]
    pub screen_threshold: f32,
    #[serde(deserialize_with = "probability")]
    pub threshold: f32,
    /// The distinct triples that a new wording needs to become a relation.
    #[serde(deserialize_with = "yaml::between::<1, 1_000_000, _>")]
    pub least_support: usize,
    /// Of every model, the clustering model included unless `model.precision` is set.
    #[serde(skip_serializing_if = "is_auto")]
    pub precision: Precision,
}

fn is_auto(precision: &Precision) -> bool {
    *precision == Precision::Auto
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            entities: Some("dslim/bert-base-NER".into()),
            values: true,
            pairs: PairRules::default(),
            screen: "cross-encoder/nli-MiniLM2-L6-H768".into(),
            verifier: "FacebookAI/roberta-large-mnli".into(),
            screen_threshold: 0.5,
            threshold: 0.95,
            least_support: 2,
            precision: Precision::Auto,
        }
    }
}

fn probability<'de, D: serde::Deserializer<'de>>(from: D) -> Result<f32, D::Error> {
    let number = Some(f32::deserialize(from)?).filter(|number| (0.0..=1.0).contains(number));
    number.ok_or_else(|| serde::de::Error::custom("expected a probability from 0 to 1"))
}

impl Settings {
    /// These settings, except for the keys that `file` or `overrides` give.
    pub fn override_with(&self, file: Option<&Path>, overrides: &[Override]) -> Result<Self> {
        let mut document = file.map_or_else(|| Document::parse(Path::new("settings"), "{}".into()), Document::read)?;
        overrides.iter().for_each(|set| document.set(&set.key, set.value.clone()));
        let mut merged = serde_yaml::to_value(document.get::<Self>()?)?;
        restore_unset_keys(&mut merged, &serde_yaml::to_value(self)?, &document.value);
        Ok(serde_yaml::from_value(merged)?)
    }

    pub(super) fn apply_precision(&self, compute: Compute) -> Compute {
        if is_auto(&self.precision) { compute } else { Compute { precision: self.precision, ..compute } }
    }

    pub(super) fn entity_model(&self, compute: Compute) -> Result<Option<EntityModel>> {
        let compute = self.apply_precision(compute);
        self.entities.as_ref().map(|name| EntityModel::open(&Checkpoint::find(name)?, compute)).transpose()
    }

    /// `names` is the text of the user's list.
    pub(super) fn recogniser(&self, names: Option<&str>, compute: Compute) -> Result<Recogniser> {
        let names = names.map(NameList::parse).transpose()?;
        Ok(Recogniser { model: self.entity_model(compute)?, names, values: self.values })
    }

    pub(super) fn judge(&self, compute: Compute, log: &CallLog) -> Result<Judge> {
        let open = |name: &str, task: &'static str| -> Result<Box<dyn Entailer>> {
            let checkpoint = Checkpoint::find(name)?;
            let model = EntailmentModel::open(&checkpoint, self.apply_precision(compute))?;
            let key = store::hash_bytes(serde_json::to_vec(&(checkpoint.revision(), model.precision()))?);
            let model = Remembering::open(model, &store::cache_folder()?.join("entailment-scores").join(&key[..32]))?;
            Ok(Box::new(Logged { model, task, log: log.clone() }))
        };
        let (screen, verifier) = (open(&self.screen, "screen")?, open(&self.verifier, "verify")?);
        Ok(Judge { screen, verifier, screen_threshold: self.screen_threshold, threshold: self.threshold })
    }
}

/// Copies into `merged` each key of `remembered` that `given`, the user's YAML, does not have in any spelling.
fn restore_unset_keys(merged: &mut Value, remembered: &Value, given: &Value) {
    for (key, remembered_value) in remembered.as_mapping().into_iter().flatten() {
        let mut given_entries = given.as_mapping().into_iter().flatten();
        match given_entries.find(|(given_key, _)| given_key.as_str().map(yaml::fold) == key.as_str().map(yaml::fold)) {
            None => merged[key] = remembered_value.clone(),
            Some((_, given_value)) if given_value.is_mapping() => {
                restore_unset_keys(&mut merged[key], remembered_value, given_value);
            }
            Some(_) => {}
        }
    }
}

/// Fixes a model's name at its present revision, downloading it if need be.
pub(super) fn pin(name: &mut String) -> Result<()> {
    *name = Checkpoint::find(name)?.pinned();
    Ok(())
}
