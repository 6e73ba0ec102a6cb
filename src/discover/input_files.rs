//! The files that a run was made from, which no output may replace, whether in this command or in a later one.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::folder::{Folder, Record};
use crate::experiment::Experiment;
use crate::run::Run;
use crate::text::{self, Document};
use crate::{models, store};

/// How far above a run its inputs are looked for: `runs/NAME` is two levels below the directory that it was made in.
const MAX_PARENT_COUNT: usize = 3;

/// The file in a source such as `articles.csv:12` or `articles.json#3`.
fn get_source_file(source: &str) -> &Path {
    let is_number = |suffix: &str| suffix.parse::<usize>().is_ok();
    source.rsplit_once([':', '#']).filter(|(_, suffix)| is_number(suffix)).map_or(source, |(file, _)| file).as_ref()
}

/// `paths`, with each directory replaced by its files. With `documents`, only those of its files that gave one.
/// `-` becomes /dev/stdin, which resolves to the file that is redirected to standard input, if there is one.
pub(super) fn expand_directories(paths: &[PathBuf], documents: Option<&[Document]>) -> Vec<PathBuf> {
    let file_names: Option<BTreeSet<_>> = documents
        .map(|documents| documents.iter().map(|document| get_source_file(&document.source).file_name()).collect());
    let mut files = Vec::new();
    for path in paths {
        if path.as_os_str() == "-" {
            files.push("/dev/stdin".into());
        } else if path.is_dir() {
            // The reader reports a directory that cannot be listed.
            let listed = text::files_in(path).unwrap_or_default().into_iter();
            files.extend(
                listed.filter(|file| file_names.as_ref().is_none_or(|names| names.contains(&file.file_name()))),
            );
        } else {
            files.push(path.clone());
        }
    }
    files
}

/// Adds the regular files among `files` to the record, and forgets those that no longer exist.
pub(super) fn record_input_files<'a>(record: &mut Record, files: impl Iterator<Item = &'a PathBuf>) {
    let absolute = files.filter_map(|file| file.canonicalize().ok()?.into_os_string().into_string().ok());
    record.input_files.extend(absolute);
    record.input_files.retain(|file| Path::new(file).is_file());
}

/// Protects the recorded inputs and the files of local models.
pub(super) fn protect_recorded_files(record: &Record, experiment: Option<&Experiment>) {
    for file in &record.input_files {
        store::protect_file(file.as_ref());
    }
    let settings = &record.settings;
    let mut model_names = vec![&settings.screen, &settings.verifier];
    model_names.extend(&settings.entities);
    if let Some(models::Settings::Prompt(model)) = experiment.map(|experiment| &experiment.model) {
        model_names.push(&model.encoder);
    }
    for entry in model_names.into_iter().flat_map(std::fs::read_dir).flatten().flatten() {
        store::protect_file(&entry.path());
    }
}

/// Fails if the run would replace one of `files`.
pub(super) fn check_not_run_files<'a>(folder: &Folder, files: impl Iterator<Item = &'a PathBuf>) -> Result<()> {
    for file in files {
        ensure!(
            !store::is_run_file(&folder.0, file),
            "{} is a file of the run {}; choose another path, or another --out",
            file.display(),
            folder.0.display()
        );
    }
    Ok(())
}

impl Folder {
    /// Fails if `path` is an input of the command or of this run, or a file of any run.
    pub fn check_output(&self, path: &Path) -> Result<()> {
        if store::resolve_path(path).is_ok_and(|resolved| resolved.is_file()) {
            self.protect_inputs(path);
        }
        store::check_output(path)
    }

    /// A damaged run is reported by whatever reads it, so this protects as much as it can identify.
    fn protect_inputs(&self, output: &Path) {
        let Ok(record) = self.record() else { return };
        let experiment = Run::open(&self.0).ok().map(|run| run.experiment);
        protect_recorded_files(&record, experiment.as_ref());
        let documents = self.text().map(|text| text.documents).unwrap_or_default();

        // Format 1 has no `input_files`, but its experiment names the paths that `discover` was given.
        let given_paths = experiment.map(|experiment| experiment.corpus.train.files).unwrap_or_default();
        let mut files = expand_directories(&given_paths, Some(&documents[..]).filter(|_| !record.marked));

        // Nor does it name the list of names, which is recognised by its content.
        let is_name_list = |names: &String| {
            let is_small = output.metadata().is_ok_and(|metadata| metadata.len() <= names.len() as u64 + 3);
            is_small && std::fs::read_to_string(output).is_ok_and(|text| text.trim_start_matches('\u{feff}') == names)
        };
        files.extend(record.names.filter(is_name_list).map(|_| output.to_owned()));

        // Absolute paths are stale once a project has moved, whereas sources are relative to where it was run.
        let sources: BTreeSet<_> = documents.iter().map(|document| get_source_file(&document.source)).collect();
        let run_directory = self.0.canonicalize().unwrap_or_default();
        for base in run_directory.ancestors().skip(1).take(MAX_PARENT_COUNT).chain([Path::new(".")]) {
            files.extend(sources.iter().map(|source| base.join(source)));
        }
        for file in files {
            store::protect_file(&file);
        }
    }
}
