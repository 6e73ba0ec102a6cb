//! Writes a run, without ever touching another's folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::{
    Assigned, Checkpoint, EXPERIMENT_FILE, Epoch, FORMAT, HISTORY_FILE, MODEL_FOLDER, Outcome, RECORD_FILE, Record,
    Run, SCORES_FILE, assignments_file, documents, mismatch,
};
use crate::corpus::Labels;
use crate::experiment::{Data, Experiment, Inputs, Split};
use crate::metrics::Scores;
use crate::models::{Assignment, Model, Settings};
use crate::sheet;
use crate::store::{self, Lock};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// The folder holds no work.
    New,
    Unfinished,
    Finished,
}

/// How far a folder has come with one run. It is an error if the folder holds anything else worth keeping.
pub fn state(folder: &Path, experiment: &Experiment, identity: &str, inputs: &Inputs) -> Result<State> {
    let shown = folder.display();
    ensure!(!folder.is_file(), "{shown} is a file; choose a folder for --out");
    if store::is_unused(folder) {
        return Ok(State::New);
    }
    ensure!(folder.join(RECORD_FILE).exists(), "{shown} holds files and is not a run; choose another --out");
    let record = Record::read(folder)?;
    if record.outcome.is_none() && !Checkpoint::exists(folder) {
        return Ok(State::New);
    }
    // The recorded identity of a format-1 run may hash the path of a local encoder, not its files.
    let has_same_encoder = || {
        let is_prompt = matches!(experiment.model, Settings::Prompt(_));
        is_prompt && Run::open(folder).and_then(|run| run.compute_identity()).is_ok_and(|stored| stored == identity)
    };
    if record.seed != experiment.seed || (record.identity != identity && !has_same_encoder()) {
        let mut differences = mismatch::list_differences(folder, &record, experiment, inputs).unwrap_or_default();
        if differences.is_empty() {
            differences.push("its experiment, seed or corpus is not this one's".to_owned());
        }
        let resume_hint = match record.outcome {
            Some(_) => String::new(),
            None => format!(", or resume that run by training its {EXPERIMENT_FILE} with this --out"),
        };
        bail!("{shown} holds a different run: {}. Choose another --out{resume_hint}", differences.join("; "));
    }
    Ok(if record.outcome.is_some() { State::Finished } else { State::Unfinished })
}

/// Removes what an unfinished run wrote as it ended, which may have been for another experiment.
fn remove_results(folder: &Path) -> std::io::Result<()> {
    let assignments = Split::ALL.map(|split| folder.join(assignments_file(split)));
    for path in assignments.into_iter().chain([documents::get_index_path(folder)]).filter(|path| path.exists()) {
        std::fs::remove_file(path)?;
    }
    let model = folder.join(MODEL_FOLDER);
    if model.exists() { std::fs::remove_dir_all(model) } else { Ok(()) }
}

/// A run that this process alone is writing.
pub struct Draft {
    pub folder: PathBuf,
    pub record: Record,
    _lock: Lock,
}

impl Draft {
    /// `None` if the run is already finished.
    pub fn begin(folder: &Path, experiment: &Experiment, identity: String, inputs: &Inputs) -> Result<Option<Self>> {
        let lock = Lock::acquire(folder)?;
        if state(folder, experiment, &identity, inputs)? == State::Finished {
            return Ok(None);
        }
        remove_results(folder).with_context(|| format!("could not clear {}", folder.display()))?;
        let relmine = env!("CARGO_PKG_VERSION").to_owned();
        let record =
            Record { format: FORMAT, relmine, identity, seed: experiment.seed, inputs: inputs.clone(), outcome: None };
        store::write_json(&folder.join(RECORD_FILE), &record)?;
        store::write_bytes(&folder.join(EXPERIMENT_FILE), serde_yaml::to_string(experiment)?)?;
        Ok(Some(Self { folder: folder.to_owned(), record, _lock: lock }))
    }

    /// A finished run whose experiment has been changed, to be written again in `directory`.
    pub fn reopen(run: &Run, directory: &Path) -> Result<Self> {
        let lock = Lock::acquire(directory)?;
        let record = Record { identity: run.compute_identity()?, ..run.record.clone() };
        store::write_bytes(&directory.join(EXPERIMENT_FILE), serde_yaml::to_string(&run.experiment)?)?;
        Ok(Self { folder: directory.to_owned(), record, _lock: lock })
    }

    pub fn write_document_indices(&self, data: &Data) -> Result<()> {
        documents::write_indices(&self.folder, data)
    }

    /// `places` gives each pair's place in its split.
    pub fn write_assignments(
        &self,
        split: Split,
        places: impl Iterator<Item = usize>,
        assignments: &[Assignment],
        labels: &Labels,
    ) -> Result<()> {
        let rows = places.zip(assignments).enumerate().map(|(index, (pair, &Assignment { cluster, confidence }))| {
            Assigned { pair, cluster, confidence, label: sheet::as_text(labels.name(index)).into() }
        });
        store::write_csv(&self.folder.join(assignments_file(split)), rows)
    }

    pub fn finish(
        mut self,
        model: &dyn Model,
        history: &[Epoch],
        scores: &BTreeMap<Split, Scores>,
        outcome: Outcome,
    ) -> Result<Run> {
        model.save(&self.folder.join(MODEL_FOLDER))?;
        match history {
            [] => store::write_bytes(
                &self.folder.join(HISTORY_FILE),
                "epoch,loss,dev_b3_f1,dev_v_measure,dev_ari,effective_clusters\n",
            )?,
            _ => store::write_csv(&self.folder.join(HISTORY_FILE), history)?,
        }
        store::write_json(&self.folder.join(SCORES_FILE), scores)?;
        self.record.outcome = Some(outcome);
        store::write_json(&self.folder.join(RECORD_FILE), &self.record)?;
        Checkpoint::remove(&self.folder);
        Run::open(&self.folder)
    }
}
