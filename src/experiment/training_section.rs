//! Reads the `training` section: refuses the keys that the model ignores, and lets explicit values override the
//! small-corpus rule.

use anyhow::Result;

use crate::models::{PAPER_EPOCH_COUNT, Settings, SmallCorpus, Training};
use crate::yaml::{self, Document, Override};

/// The rules of an autoencoder whose file has neither `epochs` nor `small_corpus`. At the default learning rate, they
/// give the schedules of EType+ and of Simon.
const LINEAR_RULE: SmallCorpus =
    SmallCorpus { min_steps: 5000, max_batch_divisor: 1, max_learning_rate_scale: 40, scale_l2: false };
const PCNN_RULE: SmallCorpus =
    SmallCorpus { min_steps: 2000, max_batch_divisor: 4, max_learning_rate_scale: 5, scale_l2: false };

/// The key within `training` that an override sets, in its canonical spelling.
pub fn get_training_key(set: &Override) -> Option<String> {
    let key = yaml::fold(&set.key);
    Some(key.strip_prefix("training.")?.split('.').next()?.to_owned())
}

/// `section` already has `overrides` applied. The file of a stored run may hold values that its model ignores.
pub(super) fn read_training(
    section: &Document,
    overrides: &[Override],
    model: &Settings,
    is_stored_run: bool,
) -> Result<Training> {
    let mut training: Training = section.get()?;
    let overridden_keys = Vec::from_iter(overrides.iter().filter_map(get_training_key));
    let file_keys = if is_stored_run { Vec::new() } else { list_non_default_keys(&training)? };
    if let Some((key, reason)) =
        overridden_keys.iter().chain(&file_keys).find_map(|key| Some((key, model.explain_ignored_training_key(key)?)))
    {
        return Err(section.error(key, format!("{reason}; remove this key")));
    }

    let section_keys = section.value.as_mapping().into_iter().flat_map(|mapping| mapping.keys());
    let section_keys = Vec::from_iter(section_keys.filter_map(|key| key.as_str().map(yaml::fold)));
    let has_key = |key: &str| section_keys.iter().any(|present| present == key);
    if let Settings::Autoencoder(settings) = model
        && !has_key("epochs")
        && !has_key("small_corpus")
    {
        let rule = if settings.pcnn.is_some() { PCNN_RULE } else { LINEAR_RULE };
        training.small_corpus = Some(SmallCorpus {
            max_batch_divisor: if has_key("batch_size") { 1 } else { rule.max_batch_divisor },
            max_learning_rate_scale: if has_key("learning_rate") { 1 } else { rule.max_learning_rate_scale },
            ..rule
        });
    }

    // A later override wins, and `None` sorts before every index.
    let find_last = |key: &str| overrides.iter().rposition(|set| yaml::fold(&set.key).starts_with(key));
    if training.epochs != PAPER_EPOCH_COUNT || find_last("training.epochs").is_some() {
        if training.small_corpus.is_some() && find_last("training.small_corpus") > find_last("training.epochs") {
            return Err(
                section.error("small_corpus", "it has no effect with an explicit `training.epochs`; remove one")
            );
        }
        training.small_corpus = None;
    }
    if let Some(rule) = &mut training.small_corpus {
        // A value that was edited in a copy of a shipped file is as explicit as an override.
        let is_explicit = |key, rule_key, is_edited: bool| {
            find_last(key) > find_last(rule_key) || (is_edited && !is_stored_run && find_last(rule_key).is_none())
        };
        let defaults = Training::default();
        let is_rate_edited = training.learning_rate != defaults.learning_rate;
        if is_explicit("training.learning_rate", "training.small_corpus.max_learning_rate_scale", is_rate_edited) {
            rule.max_learning_rate_scale = 1;
        }
        let is_batch_size_edited = training.batch_size != defaults.batch_size;
        if is_explicit("training.batch_size", "training.small_corpus.max_batch_divisor", is_batch_size_edited) {
            rule.max_batch_divisor = 1;
        }
        if overridden_keys.iter().any(|key| key == "l2") && find_last("training.small_corpus.scale_l2").is_none() {
            rule.scale_l2 = false;
        }
    }
    Ok(training)
}

fn list_non_default_keys(training: &Training) -> Result<Vec<String>> {
    let defaults = serde_json::to_value(Training::default())?;
    let values = serde_json::to_value(training)?;
    let changed = values.as_object().into_iter().flatten().filter(|&(key, value)| defaults[key] != *value);
    Ok(changed.map(|(key, _)| key.clone()).collect())
}
