//! A run: one seed's folder, enough to apply, inspect and repeat a model. docs/runs.md describes each file.

mod checkpoint;
pub mod compare;
mod documents;
mod draft;
mod mismatch;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
pub use checkpoint::{Checkpoint, Position};
pub use draft::{Draft, State, state};
use serde::{Deserialize, Serialize};
use tch::Device;

use crate::corpus::Corpus;
use crate::experiment::{
    Experiment, Inputs, RUN_EXPERIMENT_FILE as EXPERIMENT_FILE, RUN_RECORD_FILE as RECORD_FILE, Split,
};
use crate::features::Supplies;
use crate::metrics::Scores;
use crate::models::{Assignment, Model, Schedule, Settings, prompt};
use crate::{progress, store};

/// Raised when older programs could no longer read a run. Every earlier format must keep opening.
pub const FORMAT: u32 = 1;
/// A run whose largest cluster holds this percentage of the training pairs is reported as collapsed.
pub const COLLAPSED_PERCENT: usize = 90;
const SCORES_FILE: &str = "scores.json";
const HISTORY_FILE: &str = "history.csv";
const MODEL_FOLDER: &str = "model";

fn assignments_file(split: Split) -> String {
    format!("assignments-{}.csv", split.name())
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub format: u32,
    /// The version that wrote it.
    pub relmine: String,
    /// With the seed, tells one run from another.
    pub identity: String,
    pub seed: u64,
    pub inputs: Inputs,
    /// Written last: a run without it is unfinished.
    pub outcome: Option<Outcome>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    pub device: String,
    pub training_pairs: usize,
    /// How many clusters hold a training pair.
    pub clusters_used: usize,
    /// How many training pairs the largest cluster holds.
    #[serde(default)]
    pub largest_cluster_pairs: Option<usize>,
    pub epochs: usize,
    /// The epoch whose weights were kept, counted from 1.
    pub kept_epoch: usize,
    #[serde(default)]
    pub schedule: Schedule,
    /// Reading the corpus, featurising it and drawing the starting values.
    pub loading_seconds: f64,
    /// In the epochs, with their dev scores and checkpoints.
    pub training_seconds: f64,
    /// How the model made do with this corpus.
    pub notes: Vec<String>,
    /// The training corpus's entity types.
    #[serde(default)]
    pub types: Vec<String>,
}

impl Outcome {
    /// Whether training ended with nearly all pairs in one cluster, though `requested_clusters` is above 1.
    pub fn is_collapsed(&self, requested_clusters: Option<usize>) -> bool {
        let is_concentrated = |pair_count: usize| 100 * pair_count >= COLLAPSED_PERCENT * self.training_pairs;
        self.epochs > 0 && requested_clusters > Some(1) && self.largest_cluster_pairs.is_some_and(is_concentrated)
    }
}

/// A row of the history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Epoch {
    pub epoch: usize,
    /// The mean over pairs.
    pub loss: f64,
    pub dev_b3_f1: Option<f64>,
    pub dev_v_measure: Option<f64>,
    pub dev_ari: Option<f64>,
    /// The exponential of the entropy of the cluster sizes, on the dev split or else on a sample of the training pairs.
    #[serde(default)]
    pub effective_clusters: Option<f64>,
}

/// A row of a split's assignments.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assigned {
    /// Its place in the split, counted from 0.
    pub pair: usize,
    pub cluster: u32,
    pub confidence: f32,
    /// Empty where it has none.
    pub label: String,
}

/// Read first, since a newer format may change all the rest.
#[derive(Deserialize)]
struct Version {
    format: u32,
}

impl Record {
    fn read(folder: &Path) -> Result<Self> {
        store::finish_commit(folder)?;
        let path = folder.join(RECORD_FILE);
        ensure!(
            path.exists(),
            "{} is not a run: it has no {RECORD_FILE}; name the folder that `train` made",
            folder.display()
        );
        check_format(store::read_json::<Version>(&path)?.format, folder)?;
        store::read_json(&path)
    }
}

pub(crate) fn check_format(format: u32, path: &Path) -> Result<()> {
    let path = path.display();
    ensure!(
        format <= FORMAT,
        "{path} has format version {format}, newer than this program's {FORMAT}; upgrade relmine"
    );
    Ok(())
}

/// A finished run.
#[derive(Clone, Debug)]
pub struct Run {
    pub folder: PathBuf,
    pub record: Record,
    pub outcome: Outcome,
    pub experiment: Experiment,
    /// For each split that has labels.
    pub scores: BTreeMap<Split, Scores>,
}

impl Run {
    pub fn open(folder: &Path) -> Result<Self> {
        let record = Record::read(folder)?;
        let unfinished = || format!("{} is unfinished; run the command that began it again", folder.display());
        Ok(Self {
            folder: folder.to_owned(),
            outcome: record.outcome.clone().with_context(unfinished)?,
            record,
            experiment: Experiment::read(&folder.join(EXPERIMENT_FILE), &[])?,
            scores: store::read_json(&folder.join(SCORES_FILE))?,
        })
    }

    /// The identity of `experiment`, with the local encoder that the model was fitted with, whatever its files hold now.
    fn compute_identity(&self) -> Result<String> {
        let encoder_hash = match self.experiment.model {
            Settings::Prompt(_) => prompt::read_local_encoder_hash(&self.model_folder())?,
            _ => None,
        };
        self.experiment.compute_identity(&self.record.inputs, encoder_hash)
    }

    pub fn model_folder(&self) -> PathBuf {
        self.folder.join(MODEL_FOLDER)
    }

    pub fn model(&self, device: Device) -> Result<Box<dyn Model>> {
        self.experiment.model.load(&self.model_folder(), device)
    }

    /// Loads the model and applies it, with a note where the corpus lacks something that training had.
    pub fn assign(&self, corpus: &Corpus, device: Device) -> Result<Vec<Assignment>> {
        let notes = self.experiment.model.check(Supplies::of(corpus))?;
        notes
            .iter()
            .filter(|note| !self.outcome.notes.contains(note))
            .for_each(|note| progress::note(format!("Note: {note}")));
        if let Some(note) = self.experiment.model.format_unseen_types_note(corpus, &self.outcome.types) {
            progress::note(format!("Note: {note}"));
        }
        self.model(device)?.assign(corpus)
    }

    /// If `file` is one of the run's own inputs, renames its types as the run did.
    pub fn rename_types(&self, file: &Path, corpus: &mut Corpus) -> Result<()> {
        let mut renaming = self.experiment.corpus.sources().filter(|(_, source)| source.renames_types()).peekable();
        if renaming.peek().is_some() && file.is_file() {
            let hash = store::hash_file(file)?;
            let has_it =
                |split| self.record.inputs.files.get(&split).into_iter().flatten().any(|own| own.sha256 == hash);
            if let Some((_, source)) = renaming.find(|&(split, _)| has_it(split)) {
                source.rename_types(corpus);
            }
        }
        Ok(())
    }

    /// Empty for a model without epochs.
    pub fn history(&self) -> Result<Vec<Epoch>> {
        store::read_csv(&self.folder.join(HISTORY_FILE))
    }

    /// Every training pair, or another split's labelled pairs.
    pub fn assignments(&self, split: Split) -> Result<Vec<Assigned>> {
        store::read_csv(&self.folder.join(assignments_file(split)))
    }
}
