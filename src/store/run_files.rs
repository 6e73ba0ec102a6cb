//! The names that a run reserves in its directory. Any other name there is free for the user's own files.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use super::paths::resolve_path;
use super::{LOCK_FILE, PENDING_PREFIX};

/// A directory with two of these is a run. One alone may be an unrelated file.
const MARKER_NAMES: [&str; 5] = [LOCK_FILE, "run.json", "experiment.yaml", "discovery.json", "extraction.json"];
const OTHER_NAMES: [&str; 14] = [
    "assignments-dev.csv",
    "assignments-test.csv",
    "assignments-train.csv",
    "assignments-transfer.csv",
    "checkpoint-earlier.safetensors",
    "checkpoint.safetensors",
    "document-ids.json",
    "findings.json",
    "guesses.json",
    "history.csv",
    "model",
    "relations.yaml",
    "report.html",
    "scores.json",
];

/// Ignores case, as some file systems do.
fn is_reserved_name(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(PENDING_PREFIX.as_bytes())
        || MARKER_NAMES.iter().chain(&OTHER_NAMES).any(|reserved| name.eq_ignore_ascii_case(reserved))
}

/// The directories in which `path`, or the target of a symlink at `path`, is at or under a reserved name.
pub(super) fn list_reserving_directories(path: &Path) -> Vec<PathBuf> {
    let spellings = [std::path::absolute(path), resolve_path(path)];
    let ancestors = spellings
        .iter()
        .flatten()
        .filter(|path| !path.iter().any(|name| name == ".."))
        .flat_map(|path| path.ancestors());
    let reserved = ancestors.filter(|ancestor| ancestor.file_name().is_some_and(is_reserved_name));
    reserved.filter_map(|ancestor| resolve_path(ancestor.parent()?).ok()).collect()
}

/// Whether `directory` holds a run. A copy may lack the hidden files.
pub fn is_run_directory(directory: &Path) -> bool {
    MARKER_NAMES.iter().filter(|name| directory.join(name).exists()).count() >= 2
}

/// The existing run that reserves `path`.
pub(super) fn find_owning_run(path: &Path) -> Option<PathBuf> {
    list_reserving_directories(path).into_iter().find(|directory| is_run_directory(directory))
}

/// Whether a run in `run_directory`, which need not exist yet, reserves `path`.
pub fn is_run_file(run_directory: &Path, path: &Path) -> bool {
    resolve_path(run_directory).is_ok_and(|resolved| list_reserving_directories(path).contains(&resolved))
}

/// The run's existing files and subdirectories, at any depth.
pub fn list_run_files(run_directory: &Path) -> Vec<PathBuf> {
    let list_entries = |directory: &Path| fs::read_dir(directory).into_iter().flatten().flatten();
    let mut pending: Vec<_> =
        list_entries(run_directory).filter(|entry| is_reserved_name(&entry.file_name())).collect();
    let mut paths = Vec::new();
    while let Some(entry) = pending.pop() {
        if entry.file_type().is_ok_and(|file_type| file_type.is_dir()) {
            pending.extend(list_entries(&entry.path()));
        }
        paths.push(entry.path());
    }
    paths
}
