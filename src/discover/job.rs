//! The arguments of `discover`, and the configuration that they give together with what the run remembers.

use std::mem::discriminant;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::Sources;
use super::folder::{Folder, Record, StoredOverrides};
use crate::experiment::{Corpora, Experiment, Source};
use crate::models;
use crate::pretrained::Precision;
use crate::text::NameList;
use crate::yaml::Override;

const DEFAULT_EXPERIMENT: &str = "prompt";
const MAX_NAME_LIST_BYTES: usize = 256 << 20;
pub(super) const CLUSTERS_KEY: &str = "model.clusters";
const PRECISION_KEY: &str = "model.precision";

/// Whatever is not given here keeps the value that the run remembers, or else its default.
#[derive(Default)]
pub struct Job {
    pub sources: Sources,
    /// The clustering model: a YAML file or a shipped experiment. Its corpus is not read.
    pub experiment: Option<PathBuf>,
    /// A YAML file of `Settings`.
    pub settings: Option<PathBuf>,
    /// `seed` and the keys under `model` and `training` go to the experiment, and the others to the settings.
    pub overrides: Vec<Override>,
    pub names: NamesOption,
    /// By default, a directory under `runs` that is named after the input.
    pub out: Option<PathBuf>,
    /// Where to log the model calls.
    pub call_log: Option<PathBuf>,
    /// Whether the run may lose the documents that `sources` no longer holds.
    pub drop_missing: bool,
}

#[derive(Default)]
pub enum NamesOption {
    #[default]
    Remembered,
    /// A CSV file of names and their types.
    File(PathBuf),
    None,
}

impl Job {
    pub(super) fn get_run_directory(&self) -> PathBuf {
        if let Some(out) = &self.out {
            return out.clone();
        }
        let title = self.sources.title();
        let stem = deunicode::deunicode(title.split('.').next().unwrap_or_default()).to_lowercase();
        let words: Vec<_> =
            stem.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).take(8).collect();
        Path::new("runs").join(if words.is_empty() { "documents".to_owned() } else { words.join("-") })
    }

    /// The files that configure the run.
    pub(super) fn list_config_files(&self) -> impl Iterator<Item = &PathBuf> {
        let names_file = if let NamesOption::File(path) = &self.names { Some(path) } else { None };
        self.experiment.iter().chain(&self.settings).chain(names_file)
    }

    /// The clustering model, and the record of a run that has done no work yet. `earlier` is the run's current record.
    pub(super) fn configure(&self, folder: &Folder, earlier: Option<&Record>) -> Result<(Experiment, Record)> {
        let (experiment_overrides, settings_overrides): (Vec<_>, Vec<_>) = self
            .overrides
            .iter()
            .cloned()
            .partition(|set| ["model", "training", "seed"].contains(&get_section(&set.key)));
        let mut record = Record::new(self.sources.title(), earlier);
        let earlier_precision = record.settings.precision;
        record.settings = record.settings.override_with(self.settings.as_deref(), &settings_overrides)?;
        match &self.names {
            NamesOption::Remembered => {}
            NamesOption::File(path) => record.names = Some(read_names(path)?),
            NamesOption::None => record.names = None,
        }

        let stored_file = folder.get_experiment_file();
        let experiment_file =
            self.experiment.as_deref().or(stored_file.as_deref()).unwrap_or(DEFAULT_EXPERIMENT.as_ref());
        let experiment = self.read_experiment(experiment_file, &experiment_overrides)?;
        let stored = stored_file.as_deref().and_then(|file| self.read_experiment(file, &[]).ok());
        if stored.is_some_and(|stored| discriminant(&stored.model) != discriminant(&experiment.model)) {
            record.experiment_overrides.retain(|key, _| key == "seed");
        }
        let is_new_precision = record.settings.precision != earlier_precision;
        if is_new_precision {
            record.experiment_overrides.shift_remove(PRECISION_KEY);
        }
        for set in experiment_overrides {
            record.remember_override(set)?;
        }

        let mut experiment = self.read_experiment(experiment_file, &list_overrides(&record.experiment_overrides)?)?;
        if let models::Settings::Prompt(model) = &mut experiment.model {
            let has_shared_precision = is_new_precision || record.settings.precision != Precision::Auto;
            if has_shared_precision && !record.experiment_overrides.contains_key(PRECISION_KEY) {
                model.precision = record.settings.precision;
            }
            // A rerun may start in another working directory.
            if Path::new(&model.encoder).is_dir() {
                model.encoder = Path::new(&model.encoder).canonicalize()?.display().to_string();
                record
                    .experiment_overrides
                    .entry("model.encoder")
                    .and_modify(|value| *value = model.encoder.clone().into());
            }
        }
        if let Some(earlier) = earlier {
            ensure!(
                earlier.seed == experiment.seed,
                "{} holds a run with the seed {}; for the seed {}, choose another --out",
                folder.0.display(),
                earlier.seed,
                experiment.seed
            );
        }
        record.seed = experiment.seed;
        Ok((experiment, record))
    }

    fn read_experiment(&self, file: &Path, overrides: &[Override]) -> Result<Experiment> {
        let train = Source { files: self.sources.paths.clone(), layout: self.sources.layout, ..Source::default() };
        Experiment::read_with(file, overrides, Some(&Corpora { train, ..Corpora::default() }))
    }
}

fn get_section(key: &str) -> &str {
    key.split('.').next().unwrap_or_default()
}

fn list_overrides(stored: &StoredOverrides) -> Result<Vec<Override>> {
    stored.iter().map(|(key, value)| Ok(Override { key: key.clone(), value: serde_yaml::to_value(value)? })).collect()
}

fn read_names(path: &Path) -> Result<String> {
    let text = crate::input::read_text(path, MAX_NAME_LIST_BYTES)?;
    NameList::parse(&text).with_context(|| path.display().to_string())?;
    Ok(text)
}
