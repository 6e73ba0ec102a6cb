//! Decides whether the inputs are documents or marked pairs.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::Sources;
use crate::corpus::read::{self, Detection};
use crate::text::{self, DocumentFormat};
use crate::{input, progress};

/// If this many plain text files of a directory have no marked pairs, its other plain text files are not probed.
const MAX_PROBED_TEXT_FILES: usize = 20;
/// The files that accompany a published corpus.
const METADATA_FILE_STEMS: [&str; 7] = ["readme", "license", "licence", "copying", "notice", "changelog", "citation"];

/// Returns the files of marked pairs among `paths`, or none if `paths` are documents. A mixture is an error.
pub(super) fn find_marked_files(paths: &[PathBuf], sources: &Sources) -> Result<Vec<PathBuf>> {
    if sources.text_column.is_some() {
        return Ok(Vec::new());
    }
    let mut marked_files = Vec::new();
    let mut document_files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            let is_marked = sources.layout.is_some() || has_marked_pairs(path, sources)?;
            if is_marked { &mut marked_files } else { &mut document_files }.push(path.clone());
            continue;
        }
        let (marked, unmarked) = partition_directory(path, sources)?;
        if marked.is_empty() {
            if sources.layout.is_some() {
                marked_files.extend(unmarked)
            } else {
                document_files.push(path.clone())
            }
            continue;
        }
        marked_files.extend(marked);
        for file in unmarked {
            if sources.layout.is_some() || is_metadata_file(&file) {
                progress::note(format!("Skipped {}: it has no marked pairs", file.display()));
            } else {
                document_files.push(file);
            }
        }
    }
    if let (Some(marked), Some(unmarked)) = (marked_files.first(), document_files.first()) {
        bail!(
            "{} has marked pairs and {} has none; name the files of one kind, or give --layout to read only a \
             directory's pairs",
            marked.display(),
            unmarked.display()
        );
    }
    Ok(marked_files)
}

/// Returns the directory's files with marked pairs, and its other files.
fn partition_directory(directory: &Path, sources: &Sources) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    let mut marked = Vec::new();
    let mut unmarked = Vec::new();
    for file in text::files_in(directory)? {
        let is_plain_text = DocumentFormat::from_path(&file) == Some(DocumentFormat::PlainText);
        let is_probed = !is_plain_text || !marked.is_empty() || unmarked.len() < MAX_PROBED_TEXT_FILES;
        if is_probed && has_marked_pairs(&file, sources)? { &mut marked } else { &mut unmarked }.push(file);
    }
    Ok((marked, unmarked))
}

fn has_marked_pairs(file: &Path, sources: &Sources) -> Result<bool> {
    // `.txt` is not listed, since NYT-FB, SemEval and Wiki80 are published with it.
    if matches!(&*input::get_extension(file), "md" | "markdown" | "rst") {
        return Ok(false);
    }
    // The reader of documents reports a file that cannot be read.
    match read::detect(file, sources.encoding.as_deref()).unwrap_or(Detection::NoPairs) {
        Detection::NoPairs => Ok(false),
        Detection::Ambiguous if sources.layout.is_none() => bail!(
            "{} has `subject` and `object` columns beside texts of several sentences; give --text-column NAME to read \
             it as documents, or --layout table to read it as marked pairs",
            file.display()
        ),
        Detection::Pairs | Detection::Ambiguous => Ok(true),
    }
}

fn is_metadata_file(file: &Path) -> bool {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    METADATA_FILE_STEMS.contains(&&*stem)
}
