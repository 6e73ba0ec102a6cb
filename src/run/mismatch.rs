//! Explains why a directory's run is not the requested one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::{EXPERIMENT_FILE, Record};
use crate::experiment::{Experiment, Inputs, Source, Split};

/// One phrase for each key that differs between the stored run and the requested one.
pub(super) fn list_differences(
    run_directory: &Path,
    record: &Record,
    requested: &Experiment,
    inputs: &Inputs,
) -> Result<Vec<String>> {
    let stored = Experiment::read(&run_directory.join(EXPERIMENT_FILE), &[])?;
    let stored_values = flatten_settings(&stored)?;
    let requested_values = flatten_settings(requested)?;
    let mut differences = Vec::new();
    if stored_values["model.kind"] != requested_values["model.kind"] {
        return Ok(vec![format_difference("model.kind", &stored_values, &requested_values)]);
    }
    for key in BTreeSet::from_iter(stored_values.keys().chain(requested_values.keys())) {
        if stored_values.get(key) != requested_values.get(key) {
            differences.push(format_difference(key, &stored_values, &requested_values));
        }
    }
    for split in Split::ALL {
        let [stored_hashes, requested_hashes] = [&record.inputs, inputs].map(|inputs| inputs.list_hashes(split));
        let change = match (stored_hashes.is_empty(), requested_hashes.is_empty()) {
            _ if stored_hashes == requested_hashes => continue,
            (true, _) => "is set only in this command",
            (_, true) => "is set only in that run",
            _ => "has different file contents",
        };
        differences.push(format!("`corpus.{}` {change}", split.name()));
    }
    if differences.is_empty() {
        let key = requested.model.get_hashed_input_key();
        differences.extend(key.map(|key| format!("`model.{key}` has different file contents")));
    }
    Ok(differences)
}

fn format_difference(key: &str, stored: &BTreeMap<String, Value>, requested: &BTreeMap<String, Value>) -> String {
    let [stored, requested] =
        [stored, requested].map(|values| values.get(key).map_or("unset".into(), Value::to_string));
    format!("`{key}` is {stored} in that run and {requested} in this command")
}

/// The non-null settings that a run's identity or seed depends on, by dotted key.
fn flatten_settings(experiment: &Experiment) -> Result<BTreeMap<String, Value>> {
    let mut pending = vec![
        ("seed".to_owned(), json!(experiment.seed)),
        ("model".to_owned(), serde_json::to_value(&experiment.model)?),
        ("training".to_owned(), serde_json::to_value(&experiment.training)?),
    ];
    for (split, Source { layout, encoding, types, other_types, parse, .. }) in experiment.corpus.sources() {
        let parse = parse.then_some(true);
        let options =
            json!({"layout": layout, "encoding": encoding, "types": types, "other_types": other_types, "parse": parse});
        pending.push((format!("corpus.{}", split.name()), options));
    }
    let mut values = BTreeMap::new();
    while let Some((key, value)) = pending.pop() {
        match value {
            Value::Null => {}
            Value::Object(fields) => {
                pending.extend(fields.into_iter().map(|(field, value)| (format!("{key}.{field}"), value)));
            }
            leaf => drop(values.insert(key, leaf)),
        }
    }
    Ok(values)
}
