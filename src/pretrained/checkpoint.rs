//! A pretrained model's files: in a folder of the user's, or in the hub's cache.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::hub::Repository;
use crate::nn::bert::Config;
use crate::store;

const CONFIG: &str = "config.json";
pub(super) const WEIGHTS: &str = "model.safetensors";
pub(super) const TOKENIZER: &str = "tokenizer.json";
pub(super) const TOKENIZER_CONFIG: &str = "tokenizer_config.json";
pub(super) const VOCABULARY: &str = "vocab.txt";

#[derive(Clone, Debug)]
pub struct Checkpoint {
    name: String,
    revision: String,
    pinned: String,
    pub(super) folder: PathBuf,
    pub(super) config: Config,
    /// A classifier's labels, in the order of its outputs.
    pub(super) labels: Vec<String>,
}

impl Checkpoint {
    /// Takes a folder, or a name on Hugging Face with an optional `@REVISION`, and downloads whatever is missing.
    pub fn find(name: &str) -> Result<Self> {
        let path = Path::new(name);
        if path.is_dir() {
            return Self::in_folder(name);
        }
        ensure!(!path.exists(), "{name} is a file; a model is the folder that holds {CONFIG} and {WEIGHTS}");
        let (name, revision) = name.split_once('@').unwrap_or((name, "main"));
        let plain = |part: &str| {
            part.starts_with(char::is_alphanumeric)
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        ensure!(
            name.split('/').count() <= 2 && name.split('/').chain(revision.split('/')).all(plain),
            "there is no folder {path:?}, and it is not a Hugging Face name such as FacebookAI/roberta-base"
        );
        Self::on_hub(name, revision)
    }

    fn in_folder(name: &str) -> Result<Self> {
        let folder = Path::new(name).canonicalize()?;
        ensure!(folder.join(CONFIG).exists(), "{name} has no {CONFIG}; give a folder that `save_pretrained` wrote");
        let mut checkpoint = Self::configured(name, folder)?;
        checkpoint.check_files()?;
        let files = [CONFIG, WEIGHTS, TOKENIZER, TOKENIZER_CONFIG, VOCABULARY].map(|file| checkpoint.folder.join(file));
        let hashes = files.iter().filter(|file| file.exists()).map(|file| store::hash_model_file(file));
        checkpoint.revision = store::hash_bytes(hashes.collect::<Result<String>>()?);
        checkpoint.pinned = checkpoint.folder.display().to_string();
        Ok(checkpoint)
    }

    fn on_hub(name: &str, revision: &str) -> Result<Self> {
        let repository = Repository::new(name)?;
        let config = repository.fetch(CONFIG, revision)?.with_context(|| {
            format!("{name} is neither a folder nor a model on Hugging Face with a {CONFIG} at the revision {revision}")
        })?;
        // The cache keeps a commit's files in a folder of its name.
        let folder = config.parent().context("the hub's cache has no folder")?;
        let commit = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let checkpoint = Self::configured(name, folder.to_owned())?;
        // Fetching a cached file replaces it if it is corrupt.
        for file in [TOKENIZER, TOKENIZER_CONFIG, VOCABULARY] {
            if repository.is_cached(file, &commit) {
                repository.fetch(file, &commit)?;
            }
        }
        let has_tokenizer = [TOKENIZER, VOCABULARY].iter().any(|file| repository.is_cached(file, &commit));
        if !has_tokenizer && repository.fetch(TOKENIZER, &commit)?.is_none() {
            repository.fetch(TOKENIZER_CONFIG, &commit)?;
            repository.fetch(VOCABULARY, &commit)?;
        }
        repository.fetch(WEIGHTS, &commit)?;
        checkpoint.check_files()?;
        Ok(Self { pinned: format!("{name}@{commit}"), revision: commit, ..checkpoint })
    }

    fn configured(name: &str, folder: PathBuf) -> Result<Self> {
        let path = folder.join(CONFIG);
        let json: Value = store::read_json(&path)?;
        let model_type = json["model_type"].as_str().unwrap_or("(none given)");
        if !Config::MODEL_TYPES.contains(&model_type) {
            bail!("{name} is a model of the type {model_type}; use one of {}", Config::MODEL_TYPES.join(", "));
        }
        let unusable = || format!("cannot use {name}, as described in {}", path.display());
        let labels: Option<BTreeMap<usize, String>> =
            serde_json::from_value(json["id2label"].clone()).with_context(unusable)?;
        let config: Config = serde_json::from_value(json).with_context(unusable)?;
        config.check().with_context(unusable)?;
        let labels = labels.unwrap_or_default().into_values().collect();
        Ok(Self { name: name.to_owned(), revision: String::new(), pinned: String::new(), folder, config, labels })
    }

    fn check_files(&self) -> Result<()> {
        let (name, has) = (&self.name, |file: &str| self.folder.join(file).exists());
        let cure = "Load it with Python's transformers, call `save_pretrained(FOLDER)`, and give that folder";
        ensure!(
            has(TOKENIZER) || has(VOCABULARY),
            "the tokenizer of {name} has no {TOKENIZER} or {VOCABULARY}. {cure}"
        );
        ensure!(has(WEIGHTS), "the model {name} has no {WEIGHTS}. {cure}");
        Ok(())
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The commit, or a hash of a folder's files.
    pub fn revision(&self) -> &str {
        &self.revision
    }

    /// What `find` takes to give these same files from anywhere: `NAME@COMMIT`, or a folder's full path.
    pub fn pinned(&self) -> String {
        self.pinned.clone()
    }
}
