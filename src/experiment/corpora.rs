//! The `corpus` section of an experiment, which is often a file of its own: what to train on and what to score.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_yaml::{Mapping, Value};

use super::shipped::{self, Kind};
use crate::corpus::read::{self, Layout};
use crate::corpus::{Builder, Corpus, Dataset, parse};
use crate::store;
use crate::yaml::Document;

/// Paths that begin with this lie in the data folder.
const DATA_VARIABLE: &str = "$RELMINE_DATA";

/// `RELMINE_DATA`, or else `data` in the working folder.
pub fn data_folder() -> PathBuf {
    std::env::var_os(&DATA_VARIABLE[1..]).filter(|folder| !folder.is_empty()).map_or("data".into(), PathBuf::from)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Split {
    Train,
    Dev,
    Test,
    Transfer,
}

impl Split {
    pub const ALL: [Self; 4] = [Self::Train, Self::Dev, Self::Test, Self::Transfer];

    pub fn name(self) -> &'static str {
        ["train", "dev", "test", "transfer"][self as usize]
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Corpora {
    /// Names the data in a table's title.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub title: String,
    /// Printed under each table.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub note: String,
    /// Printed when a file is missing.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub how_to_get: String,
    #[schemars(with = "SourceForms")]
    pub train: Source,
    /// Chooses the epoch.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<SourceForms>")]
    pub dev: Option<Source>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<SourceForms>")]
    pub test: Option<Source>,
    /// A second corpus to score.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<SourceForms>")]
    pub transfer: Option<Source>,
    /// Files that only the table of counts reads, if they are there.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also_counted: Vec<Source>,
    /// What figures call the labels that are only codes.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub label_names: BTreeMap<String, String>,
}

/// A file, a list of files, or those with how to read them.
#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it only shapes the JSON Schema")]
enum SourceForms {
    File(PathBuf),
    Files(Vec<PathBuf>),
    Whole(Source),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Source {
    /// Read as one corpus. Paths start from this YAML file, or from `$RELMINE_DATA`.
    #[schemars(with = "SourceForms")]
    pub files: Vec<PathBuf>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub title: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub layout: Option<Layout>,
    /// Such as `latin1`. With `utf-8`, bytes that are not UTF-8 are replaced rather than refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoding: Option<String>,
    /// Renames entity types, to match the training corpus's.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub types: BTreeMap<String, String>,
    /// The name for every type that `types` does not list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub other_types: Option<String>,
    /// Adds POS tags and dependencies with spaCy, where the files have none.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub parse: bool,
    /// What the paper counts in this split. Only a corpus that has these is compared with the paper.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paper: Option<PaperCounts>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PaperCounts {
    pub pairs: usize,
    pub labelled: usize,
    pub relations: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HashedFile {
    pub path: PathBuf,
    pub sha256: String,
}

/// What a run read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inputs {
    pub files: BTreeMap<Split, Vec<HashedFile>>,
    /// A hash of the files' contents and of how they are read, but not of where they lie.
    pub identity: String,
}

pub(crate) fn is_yaml(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("yaml") || extension.eq_ignore_ascii_case("yml"))
}

/// Rewrites a file, or a list of files, as a whole `Source`.
fn spell_out(source: &mut Value) {
    if source.is_string() || source.is_sequence() {
        *source = Mapping::from_iter([("files".into(), std::mem::take(source))]).into();
    }
    if let Some(file) = source.get_mut("files").filter(|files| files.is_string()) {
        *file = vec![std::mem::take(file)].into();
    }
}

impl Corpora {
    pub(super) fn from_document(mut document: Document) -> Result<Self> {
        for (key, value) in document.value.as_mapping_mut().into_iter().flatten() {
            if Split::ALL.iter().any(|split| key.as_str().is_some_and(|key| key.eq_ignore_ascii_case(split.name()))) {
                spell_out(value);
            } else if key == "also_counted" {
                value.as_sequence_mut().into_iter().flatten().for_each(spell_out);
            }
        }
        let mut corpora: Self = document.get()?;
        for (key, source) in corpora.sources_mut() {
            if source.files.is_empty() {
                return Err(document.error(key, "expected at least one file"));
            }
            for file in &mut source.files {
                *file = match file.strip_prefix(DATA_VARIABLE) {
                    Ok(within) => std::path::absolute(data_folder().join(within))?,
                    Err(_) => document.resolve(&format!("{key}.files"), file),
                };
            }
        }
        Ok(corpora)
    }

    /// From a corpus's YAML file.
    pub fn read(path: &Path) -> Result<Self> {
        Self::from_document(Document::read(path)?)
    }

    /// The file that `--data NAME` stands for. A user's copy in `copies_directory` takes precedence over a shipped corpus.
    pub fn find_data_file(name: &Path, copies_directory: &Path) -> Result<PathBuf> {
        let copy = copies_directory.join(name).with_extension("yaml");
        if !name.is_file() && copy.is_file() { Ok(copy) } else { shipped::find(Kind::Corpus, name) }
    }

    /// From a corpus's YAML file, or from a file of pairs to train on.
    pub fn read_data_file(path: &Path, layout: Option<Layout>) -> Result<Self> {
        if is_yaml(path) { Self::read(path) } else { Ok(Self { train: Source::file(path, layout), ..Self::default() }) }
    }

    pub fn source(&self, split: Split) -> Option<&Source> {
        [Some(&self.train), self.dev.as_ref(), self.test.as_ref(), self.transfer.as_ref()][split as usize]
    }

    pub fn sources(&self) -> impl Iterator<Item = (Split, &Source)> {
        Split::ALL.into_iter().filter_map(|split| Some((split, self.source(split)?)))
    }

    /// Every source, with its key.
    pub fn sources_mut(&mut self) -> impl Iterator<Item = (&'static str, &mut Source)> {
        let splits = [Some(&mut self.train), self.dev.as_mut(), self.test.as_mut(), self.transfer.as_mut()];
        let splits = Split::ALL.into_iter().zip(splits).filter_map(|(split, source)| Some((split.name(), source?)));
        splits.chain(self.also_counted.iter_mut().map(|source| ("also_counted", source)))
    }

    pub fn label_name<'a>(&'a self, label: &'a str) -> &'a str {
        self.label_names.get(label).map_or(label, String::as_str)
    }

    pub fn missing_file(&self) -> Option<&Path> {
        self.sources().flat_map(|(_, source)| &source.files).find(|file| !file.exists()).map(PathBuf::as_path)
    }

    pub fn inputs(&self) -> Result<Inputs> {
        if let Some(file) = self.missing_file() {
            let cure = if self.how_to_get.is_empty() { "Check the path." } else { &self.how_to_get };
            bail!("there is no file {}. {cure}", file.display());
        }
        let hashed = |(split, source): (Split, &Source)| {
            let hash = |path: &PathBuf| Ok(HashedFile { path: path.clone(), sha256: store::hash_file(path)? });
            Ok((split, source.files.iter().map(hash).collect::<Result<Vec<_>>>()?))
        };
        let files: BTreeMap<_, _> =
            Vec::from_iter(self.sources()).into_par_iter().map(hashed).collect::<Result<_>>()?;
        let described = self.sources().map(|(split, Source { layout, encoding, types, other_types, parse, .. })| {
            (
                split,
                Vec::from_iter(files[&split].iter().map(|file| &file.sha256)),
                layout,
                encoding,
                types,
                other_types,
                parse,
            )
        });
        let identity = store::hash_bytes(serde_json::to_vec(&Vec::from_iter(described))?);
        Ok(Inputs { files, identity })
    }
}

impl Inputs {
    /// The SHA-256 of each of a split's files.
    pub fn list_hashes(&self, split: Split) -> Vec<&str> {
        self.files.get(&split).into_iter().flatten().map(|file| file.sha256.as_str()).collect()
    }
}

impl Source {
    pub fn file(path: &Path, layout: Option<Layout>) -> Self {
        Self { files: vec![std::path::absolute(path).unwrap_or(path.to_owned())], layout, ..Self::default() }
    }

    /// Its title, or else its files' names.
    pub fn title(&self) -> String {
        let names = self.files.iter().map(|file| file.file_name().unwrap_or_default().to_string_lossy());
        if self.title.is_empty() { Vec::from_iter(names).join(" + ") } else { self.title.clone() }
    }

    pub fn read(&self) -> Result<Dataset> {
        let read_file = |file: &PathBuf| {
            let dataset = read::read(file, read::Options { layout: self.layout, encoding: self.encoding.as_deref() })?;
            if self.parse && !dataset.corpus.has_paths() {
                return parse::with_cache(&dataset).with_context(|| format!("could not parse {}", file.display()));
            }
            Ok(dataset)
        };
        let mut dataset = match &self.files[..] {
            [only] => read_file(only)?,
            several => {
                let mut whole = Builder::default();
                several.iter().try_for_each(|file| whole.append(read_file(file)?))?;
                whole.finish()
            }
        };
        self.rename_types(&mut dataset.corpus);
        Ok(dataset)
    }

    pub fn renames_types(&self) -> bool {
        !self.types.is_empty() || self.other_types.is_some()
    }

    pub fn rename_types(&self, corpus: &mut Corpus) {
        if self.renames_types() {
            corpus.rename_types(|kind| {
                let listed = self.types.iter().find(|(from, _)| from.eq_ignore_ascii_case(kind)).map(|(_, to)| to);
                listed.or(self.other_types.as_ref()).map_or(kind, String::as_str).to_owned()
            });
        }
    }
}
