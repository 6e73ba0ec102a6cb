//! The files that `discover` adds to the run of its clustering model.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::Settings;
use crate::relations::{Findings, Review, Rule};
use crate::text::Extraction;
use crate::yaml::{self, Override};
use crate::{input, report, store};

/// The version of the files in this module. In 1, each piece of evidence in the findings had a copy of its columns.
pub const DISCOVERY_FORMAT: u32 = 2;
const EXPERIMENT_FILE: &str = "experiment.yaml";
/// The extraction of a run or rerun that has not committed, from which the same command resumes.
const PENDING_TEXT_FILE: &str = ".pending-extraction.json";
const RECORD_FILE: &str = "discovery.json";
const TEXT_FILE: &str = "extraction.json";
const GUESSES_FILE: &str = "guesses.json";
const FINDINGS_FILE: &str = "findings.json";
pub const REVIEW_FILE: &str = "relations.yaml";
pub const REPORT_FILE: &str = "report.html";
const LARGEST_REVIEW: usize = 16 << 20;

/// Values by dotted key, in the order in which they apply.
pub(super) type StoredOverrides = serde_json::Map<String, serde_json::Value>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Record {
    pub format: u32,
    pub title: String,
    pub seed: u64,
    /// With each model pinned to its revision.
    pub settings: Settings,
    /// The text of the user's list of names.
    pub names: Option<String>,
    /// A hash of all that decides the extraction.
    pub extracted: String,
    /// Every rule that the review file has been offered.
    pub rules: Vec<Rule>,
    /// Whether the pairs came marked.
    pub marked: bool,
    /// Whether statements have been proposed for these pairs.
    pub proposed: bool,
    /// A hash of the review file that the findings follow. None while they are out of date.
    pub applied: Option<String>,
    /// False only where format 1 was left in the middle of an update.
    pub finished: bool,
    /// The experiment's keys that the user has set, which also apply to a later `--experiment` of the same model.
    #[serde(default)]
    pub experiment_overrides: StoredOverrides,
    #[serde(default)]
    pub text_column: Option<String>,
    /// The absolute paths of the documents' files and of the configuration files.
    #[serde(default)]
    pub input_files: BTreeSet<String>,
}

impl Record {
    /// Keeps the configuration and the rules of `earlier`.
    pub fn new(title: String, earlier: Option<&Self>) -> Self {
        Self { title, proposed: false, applied: None, finished: true, ..earlier.cloned().unwrap_or_default() }
    }

    pub fn remember_override(&mut self, Override { key, value }: Override) -> Result<()> {
        let key = yaml::fold(&key);
        self.experiment_overrides.shift_remove(&key);
        self.experiment_overrides.insert(key, serde_json::to_value(value)?);
        Ok(())
    }

    pub fn has_input_file(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|absolute| self.input_files.contains(&*absolute.to_string_lossy()))
    }
}

pub struct Folder(pub PathBuf);

impl Folder {
    /// Finishes any interrupted update, and registers the run as an input. The directory need not exist.
    pub fn open(directory: PathBuf) -> Result<Self> {
        store::finish_commit(&directory)?;
        for path in store::list_run_files(&directory).iter().filter(|path| !path.ends_with(REPORT_FILE)) {
            store::protect_file(path);
        }
        for name in [TEXT_FILE, FINDINGS_FILE] {
            store::register_input(&directory.join(name));
        }
        Ok(Self(directory))
    }

    /// Whether `discover` made it, where `train` did not.
    pub fn is_discovery(&self) -> bool {
        self.0.join(RECORD_FILE).exists()
    }

    /// Whether `discover` was given marked pairs, not raw text.
    pub fn is_marked(&self) -> bool {
        self.record().is_ok_and(|record| record.marked)
    }

    pub(super) fn record(&self) -> Result<Record> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let (path, shown) = (self.0.join(RECORD_FILE), self.0.display());
        if !path.exists() {
            ensure!(!self.has_pending_text(), self.describe_unfinished());
            anyhow::bail!("{shown} has no named relations; name a folder that `relmine discover` made");
        }
        let add_hint = |error: anyhow::Error| {
            anyhow::anyhow!(
                "{error:#}. Restore it from a backup, or run `discover` with another --out and copy {} into that run",
                self.0.join(REVIEW_FILE).display()
            )
        };
        let Version { format } = store::read_json(&path).map_err(add_hint)?;
        ensure!(
            format <= DISCOVERY_FORMAT,
            "{shown} has format version {format}, newer than this program's {DISCOVERY_FORMAT}; upgrade relmine"
        );
        store::read_json(&path).map_err(add_hint)
    }

    /// The record of the run that `discover` would update. It is an error if the directory holds anything else.
    pub(super) fn read_earlier_record(&self) -> Result<Option<Record>> {
        let shown = self.0.display();
        ensure!(self.0.is_dir() || !self.0.exists(), "{shown} is a file; choose a directory for --out");
        if self.is_discovery() {
            return self.record().map(Some);
        }
        let is_new = store::is_unused(&self.0) || (self.has_pending_text() && !self.has_text());
        ensure!(is_new, "{shown} holds files, but no {RECORD_FILE}; choose another --out");
        Ok(None)
    }

    fn describe_unfinished(&self) -> String {
        format!("{} is unfinished; run the `discover` that began it again", self.0.display())
    }

    pub(super) fn get_experiment_file(&self) -> Option<PathBuf> {
        Some(self.0.join(EXPERIMENT_FILE)).filter(|path| path.exists())
    }

    pub(super) fn finished_record(&self) -> Result<Record> {
        let record = self.record()?;
        ensure!(record.finished, self.describe_unfinished());
        Ok(record)
    }

    pub(super) fn save_record(&self, record: Record) -> Result<()> {
        store::write_json(&self.0.join(RECORD_FILE), &Record { format: DISCOVERY_FORMAT, ..record })
    }

    pub(super) fn has_text(&self) -> bool {
        self.0.join(TEXT_FILE).exists()
    }

    pub(super) fn text(&self) -> Result<Extraction> {
        store::read_json(&self.0.join(TEXT_FILE))
    }

    pub(super) fn save_text(&self, text: &Extraction) -> Result<()> {
        write_compactly(&self.0.join(TEXT_FILE), text)
    }

    fn has_pending_text(&self) -> bool {
        self.0.join(PENDING_TEXT_FILE).exists()
    }

    /// `key` is a hash of all that decides the extraction.
    pub(super) fn read_pending_text(&self, key: &str) -> Option<Extraction> {
        let (stored_key, text): (String, _) = store::read_json(&self.0.join(PENDING_TEXT_FILE)).ok()?;
        (stored_key == key).then_some(text)
    }

    pub(super) fn save_pending_text(&self, key: &str, text: &Extraction) -> Result<()> {
        write_compactly(&self.0.join(PENDING_TEXT_FILE), &(key, text))
    }

    pub(super) fn remove_pending_text(&self) {
        // A copy that remains is used only for the same key.
        fs::remove_file(self.0.join(PENDING_TEXT_FILE)).ok();
    }

    pub(super) fn guesses(&self) -> Result<Vec<Vec<String>>> {
        store::read_json(&self.0.join(GUESSES_FILE))
    }

    pub(super) fn save_guesses(&self, guesses: &[Vec<String>]) -> Result<()> {
        write_compactly(&self.0.join(GUESSES_FILE), &guesses)
    }

    /// None if there is no review file.
    pub(super) fn review_text(&self) -> Result<Option<String>> {
        let path = self.0.join(REVIEW_FILE);
        path.exists().then(|| input::read_text(&path, LARGEST_REVIEW)).transpose()
    }

    pub(super) fn review(&self, text: &str, rules: &[Rule]) -> Result<Review> {
        Review::new(text, rules).with_context(|| self.0.join(REVIEW_FILE).display().to_string())
    }

    /// The findings as last saved. None if the user has edited the review file since, or they are missing or damaged.
    pub(super) fn current_findings(&self) -> Result<Option<Findings>> {
        let path = self.0.join(FINDINGS_FILE);
        // Findings alone, as when they are sent to someone, can still be exported and shown.
        if self.is_discovery() || !path.exists() {
            let applied = self.finished_record()?.applied;
            if applied.is_none() || applied != self.review_text()?.map(store::hash_bytes) || !path.exists() {
                return Ok(None);
            }
        }
        let mut findings: Findings = match store::read_json(&path) {
            Err(_) if self.is_discovery() => return Ok(None),
            findings => findings?,
        };
        findings.share_columns();
        Ok(Some(findings))
    }

    pub(super) fn save_findings(&self, findings: &Findings, title: &str) -> Result<()> {
        write_compactly(&self.0.join(FINDINGS_FILE), findings)?;
        store::write_bytes(&self.0.join(REPORT_FILE), report::discovery::page(findings, title)?)
    }

    pub fn render_report(&self, findings: &Findings) -> Result<String> {
        let title = if self.is_discovery() { self.record()?.title } else { self.0.display().to_string() };
        report::discovery::page(findings, &title)
    }
}

fn write_compactly(path: &Path, value: &impl Serialize) -> Result<()> {
    store::write_atomically(path, |out| Ok(serde_json::to_writer(out, value)?))
}
