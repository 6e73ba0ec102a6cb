//! An experiment: one YAML file with every hyper-parameter, read strictly.

mod corpora;
mod data;
pub mod shipped;
mod training_section;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
pub(crate) use corpora::is_yaml;
pub use corpora::{Corpora, HashedFile, Inputs, PaperCounts, Source, Split, data_folder};
pub use data::{Data, Scored, score};
use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use shipped::Kind;
pub(crate) use training_section::get_training_key;

use crate::features::Supplies;
use crate::models::{Schedule, Settings, Training};
use crate::store;
use crate::yaml::{Document, Override};

pub(crate) const RUN_RECORD_FILE: &str = "run.json";
pub(crate) const RUN_EXPERIMENT_FILE: &str = "experiment.yaml";

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Experiment {
    /// By default, the file's name.
    #[schemars(default)]
    pub name: String,
    #[schemars(default = "first_seed")]
    pub seed: u64,
    #[schemars(with = "Option<CorpusForms>")]
    pub corpus: Corpora,
    pub model: Settings,
    #[schemars(default)]
    pub training: Training,
}

/// A corpus's YAML file, the name of a shipped one, or its keys.
#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it only shapes the JSON Schema")]
enum CorpusForms {
    File(PathBuf),
    Inline(Box<Corpora>),
}

/// The top level of the file. The sections are taken out before, and listed for the error that names the valid keys.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Outline {
    name: Option<String>,
    #[serde(default = "first_seed")]
    seed: u64,
    #[serde(rename = "corpus")]
    _corpus: Option<IgnoredAny>,
    #[serde(rename = "model")]
    _model: Option<IgnoredAny>,
    #[serde(rename = "training")]
    _training: Option<IgnoredAny>,
}

fn first_seed() -> u64 {
    1
}

impl Experiment {
    /// From a file or a shipped experiment's name.
    pub fn read(name: &Path, overrides: &[Override]) -> Result<Self> {
        Self::read_with(name, overrides, None)
    }

    /// The same, with `corpus` in place of the file's own.
    pub fn read_with(name: &Path, overrides: &[Override], corpus: Option<&Corpora>) -> Result<Self> {
        let path = shipped::find(Kind::Experiment, name)?;
        let mut document = Document::read(&path)?;
        if let Some(corpus) = corpus {
            document.set("corpus", serde_yaml::to_value(corpus)?);
        }
        let (of_corpus, others): (Vec<_>, Vec<_>) = overrides.iter().partition(|set| set.key.starts_with("corpus."));
        others.into_iter().for_each(|set| document.set(&set.key, set.value.clone()));
        let [mut corpus, model, training] = ["corpus", "model", "training"].map(|key| document.take(key));
        let Outline { name, seed, .. } = document.get()?;

        if model.value.is_null() {
            return Err(document.error("", "expected a `model` section; `relmine init` writes examples"));
        }
        let mut settings: Settings = model.get()?;
        if let Some((key, fault)) = settings.conflict() {
            return Err(model.error(key, fault));
        }
        if let Some((key, file)) = settings.input_file() {
            *file = model.resolve(key, file);
        }

        if let Some(named) = corpus.value.as_str().map(Path::new) {
            let beside = corpus.resolve("", named);
            let found = shipped::find(Kind::Corpus, if beside.is_file() { &beside } else { named });
            corpus = Document::read(&found.map_err(|error| corpus.error("", error))?)?;
        }
        of_corpus.into_iter().for_each(|set| corpus.set(&set.key["corpus.".len()..], set.value.clone()));
        if corpus.value.is_null() {
            return Err(document.error("", "expected a `corpus` section, or --train FILE"));
        }

        let name = name.unwrap_or_else(|| path.file_stem().unwrap_or_default().to_string_lossy().into_owned());
        let is_stored_run = path.ends_with(RUN_EXPERIMENT_FILE) && path.with_file_name(RUN_RECORD_FILE).exists();
        let training = training_section::read_training(&training, overrides, &settings, is_stored_run)?;
        Ok(Self { name, seed, corpus: Corpora::from_document(corpus)?, model: settings, training })
    }

    /// A hash of all that decides a run's answers but its seed. Names and paths do not count.
    pub fn identity(&self, inputs: &Inputs) -> Result<String> {
        let encoder_hash = match &self.model {
            Settings::Prompt(settings) => settings.hash_local_encoder()?,
            _ => None,
        };
        self.compute_identity(inputs, encoder_hash)
    }

    /// `identity`, given the hash of the files of the prompt model's encoder if that is a directory.
    pub(crate) fn compute_identity(&self, inputs: &Inputs, encoder_hash: Option<String>) -> Result<String> {
        let mut model = self.model.clone();
        if let (Settings::Prompt(settings), Some(hash)) = (&mut model, encoder_hash) {
            settings.encoder = hash;
        }
        if let Some((_, file)) = model.input_file() {
            *file = store::hash_file(file)?.into();
        }
        Ok(store::hash_bytes(serde_json::to_vec(&(model, &self.training, &inputs.identity))?))
    }

    /// Refuses a split that the model could not be applied to, or says how the model will make do. The second corpus
    /// only goes unscored.
    pub fn check(&self, supplies: impl Iterator<Item = (Split, Supplies)>) -> Result<Vec<String>> {
        let mut notes: Vec<(Split, String)> = Vec::new();
        let title = |split| self.corpus.source(split).map(Source::title).unwrap_or_default();
        for (split, supplies) in supplies {
            let own = match self.model.check(supplies) {
                Err(lack) if split == Split::Transfer => vec![format!("there is no score: {lack}")],
                checked => checked.with_context(|| title(split))?,
            };
            for note in own {
                if !notes.iter().any(|(_, earlier)| *earlier == note) {
                    notes.push((split, note));
                }
            }
        }
        let placed = |(split, note)| if split == Split::Train { note } else { format!("on {}, {note}", title(split)) };
        Ok(notes.into_iter().map(placed).collect())
    }

    /// Like `check`, for corpora that are in memory, and with the notes that depend on their content.
    pub fn check_data(&self, data: &Data) -> Result<Vec<String>> {
        let mut notes = self.check(data.splits().map(|(split, corpus, _)| (split, Supplies::of(corpus))))?;
        notes.extend(Schedule::new(&self.training, data.train.pairs().len()).format_note());
        let training_types = data.train.types();
        for (&split, scored) in data.scored.iter() {
            let title = self.corpus.source(split).map(Source::title).unwrap_or_default();
            let note = self.model.format_unseen_types_note(&scored.corpus, &training_types);
            notes.extend(note.map(|note| format!("on {title}, {note}")));
        }
        Ok(notes)
    }

    /// A name for its run's folder.
    pub fn folder_name(&self, identity: &str) -> String {
        let name = deunicode::deunicode(&self.name).to_lowercase();
        let name = name.strip_suffix('+').map_or(name.clone(), |stem| format!("{stem} plus"));
        let words = name.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let stem: String = words.flat_map(|word| word.chars().chain(['-'])).take(60).collect();
        format!("{stem}{}-seed{}", &identity[..8], self.seed)
    }
}

#[cfg(test)]
mod tests;
