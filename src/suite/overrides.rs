//! Keeps a suite's overrides and sweeps from producing rows whose labels do not match their settings.

use anyhow::{Result, bail, ensure};
use hashbrown::HashSet;

use super::file::Row;
use crate::experiment::get_training_key;
use crate::models::Settings;
use crate::yaml::{self, Override};

fn explain_ignored(set: &Override, model: &Settings) -> Option<String> {
    model.explain_ignored_training_key(&get_training_key(set)?)
}

/// Of the overrides that several rows share, those that apply to `model`.
pub(super) fn filter_applicable(shared: &[Override], model: &Settings) -> Vec<Override> {
    shared.iter().filter(|set| explain_ignored(set, model).is_none()).cloned().collect()
}

/// Refuses a shared override that the model of every row ignores. Baselines take no overrides.
pub(super) fn check_each_is_used<'a>(shared: &[Override], rows: impl IntoIterator<Item = &'a Row>) -> Result<()> {
    let experiments = Vec::from_iter(rows.into_iter().filter(|row| !row.is_baseline).filter_map(Row::get_experiment));
    for set in shared {
        let reasons: Option<Vec<_>> =
            experiments.iter().map(|experiment| explain_ignored(set, &experiment.model)).collect();
        if let Some(reason) = reasons.iter().flatten().next() {
            bail!("no row uses `{}`: {reason}; remove this key", set.key);
        }
    }
    Ok(())
}

/// Refuses a swept key whose value a later sweep or an `outer` override would replace.
pub(super) fn check_sweep_is_not_overridden(swept: &[Override], outer: &[Override]) -> Result<()> {
    let normalize_key = |set: &Override| yaml::fold(&set.key) + ".";
    for (index, set) in swept.iter().enumerate() {
        let key = normalize_key(set);
        for later in swept[index + 1..].iter().chain(outer) {
            let later_key = normalize_key(later);
            ensure!(
                !key.starts_with(&later_key) && !later_key.starts_with(&key),
                "`{}` is swept, so `{}` cannot also be set or swept; remove one of them",
                set.key,
                later.key
            );
        }
    }
    Ok(())
}

/// Refuses a sweep in which two combinations give a row the same settings. `rows` holds `combination_count` equal
/// blocks, one for each combination.
pub(super) fn check_sweep_varies(rows: &[Row], combination_count: usize) -> Result<()> {
    let block_size = rows.len() / combination_count;
    let mut seen = HashSet::new();
    for (index, row) in rows.iter().enumerate() {
        let Some(experiment) = row.get_experiment() else { continue };
        let settings = serde_json::to_string(&(&experiment.model, &experiment.training))?;
        ensure!(
            seen.insert((index % block_size, settings)),
            "the row `{}` has the same settings as an earlier one; sweep distinct values of keys that its model uses",
            row.name
        );
    }
    Ok(())
}
