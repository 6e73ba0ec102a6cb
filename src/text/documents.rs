//! Reads documents from text files, folders, standard input, and tables with a column of text.

mod format;
mod rows;
mod text_column;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
pub use format::DocumentFormat;
use text_column::NoTextColumn;

use super::{Document, is_among};
use crate::{input, progress, store};

const MAX_FILE_BYTES: usize = 2 << 30;
/// More than the longest novels, even with no line break in them.
const MAX_LINE_BYTES: usize = 8 << 20;

const OFFICE_ENDINGS: &str = "pdf doc docx odt rtf epub xls xlsx ods parquet";

#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    pub text_column: Option<String>,
    pub encoding: Option<String>,
    /// The most documents to read.
    pub limit: Option<usize>,
    /// The inputs that are temporary copies of standard input or of a pipe.
    pub stream_copies: Vec<PathBuf>,
}

impl ReadOptions {
    fn get_source_name(&self, path: &Path) -> String {
        let is_stream = path == Path::new("-") || self.stream_copies.iter().any(|copy| copy == path);
        if is_stream { "standard input".to_owned() } else { path.display().to_string() }
    }
}

/// Reads files, folders, and standard input for `-`. Says on standard error what it passes over.
pub fn read(inputs: &[PathBuf], options: &ReadOptions) -> Result<Vec<Document>> {
    let limit = options.limit.unwrap_or(usize::MAX);
    ensure!(limit > 0, "--limit must be at least 1");
    let mut listing = Listing::default();
    for input in inputs {
        if input.is_dir() {
            listing.walk(input)?;
        } else {
            listing.files.push((input.clone(), true));
        }
    }
    let Listing { mut files, mut others, outputs } = listing;
    let mut seen = hashbrown::HashSet::new();
    files.retain(|(path, _)| seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())));

    let mut found =
        Found { options, room: limit, documents: Vec::new(), empty: Vec::new(), sources_by_column: BTreeMap::new() };
    let mut tables_without_text = Vec::new();
    for (path, named) in files {
        if found.room == 0 {
            break;
        }
        let extension = input::get_extension(&path);
        ensure!(
            !is_among(&extension, OFFICE_ENDINGS),
            "{} is not plain text; save it as text or CSV first (pdftotext and pandoc can)",
            path.display()
        );
        match input::read_encoded(&path, options.encoding.as_deref(), MAX_FILE_BYTES) {
            Err(_) if !named && extension.is_empty() => others.push(path),
            text => match found.add_file(&path, text?) {
                Err(error) if !named && error.is::<NoTextColumn>() => tables_without_text.push(path),
                result => result?,
            },
        }
    }
    let skipped = |what: &str, count: usize, first: &dyn std::fmt::Display| {
        progress::note(format!("Skipped {what}: {}, such as {first}", progress::count(count)));
    };
    for (description, paths) in [
        ("files that are not plain text, CSV or JSON Lines", others),
        ("files that relmine wrote", outputs),
        ("tables with no column of text", tables_without_text),
    ] {
        if let Some(first) = paths.first() {
            skipped(description, paths.len(), &first.display());
        }
    }
    if found.documents.is_empty() {
        let names: Vec<_> = inputs.iter().map(|input| options.get_source_name(input)).collect();
        bail!("there is no text in {}: it is empty, or holds no text file, CSV or JSON Lines", names.join(", "));
    }
    if let Some(first) = found.empty.first() {
        skipped("empty documents", found.empty.len(), first);
    }
    if let Some(column) = options.text_column.as_ref().filter(|_| found.sources_by_column.is_empty()) {
        progress::note(format!("No input is a table with the column {column:?}, so each file is one document"));
    }
    for (column, sources) in &found.sources_by_column {
        let others = if sources.len() > 1 { format!(" and {} more", sources.len() - 1) } else { String::new() };
        progress::note(format!("Reading the text from the column {column:?} of {}{others}", sources[0]));
    }
    Ok(found.documents)
}

/// The files of a folder that `read` would try.
pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut listing = Listing::default();
    listing.walk(folder)?;
    Ok(listing.files.into_iter().map(|(path, _)| path).collect())
}

#[derive(Default)]
struct Listing {
    /// Each file to read, and whether the user named it.
    files: Vec<(PathBuf, bool)>,
    /// Files that relmine wrote.
    outputs: Vec<PathBuf>,
    others: Vec<PathBuf>,
}

impl Listing {
    /// Lists a directory's files in order of name, without hidden files, links to directories and run directories.
    fn walk(&mut self, directory: &Path) -> Result<()> {
        let entries = fs::read_dir(directory).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut paths: Vec<PathBuf> = entries.with_context(|| format!("could not read {}", directory.display()))?;
        paths.retain(|path| !path.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b"."));
        paths.sort();
        for path in paths {
            let is_supported = DocumentFormat::from_path(&path).is_some() || input::get_extension(&path).is_empty();
            if path.is_dir() && !path.is_symlink() && !path.join(".lock").exists() && !store::is_run_directory(&path) {
                self.walk(&path)?;
            } else if !path.is_file() || !is_supported {
                self.others.push(path);
            } else if format::is_relmine_output(&path) {
                self.outputs.push(path);
            } else {
                self.files.push((path, false));
            }
        }
        Ok(())
    }
}

struct Found<'a> {
    options: &'a ReadOptions,
    room: usize,
    documents: Vec<Document>,
    empty: Vec<String>,
    /// The files that were read, by the name of their column of text.
    sources_by_column: BTreeMap<String, Vec<String>>,
}

impl Found<'_> {
    fn add_file(&mut self, path: &Path, text: String) -> Result<()> {
        let source = self.options.get_source_name(path);
        let result = match DocumentFormat::detect(path, &text, self.options.text_column.as_deref()) {
            DocumentFormat::Table if !text.trim().is_empty() => self.add_table(&source, &text),
            DocumentFormat::Json if !text.trim().is_empty() => self.add_json(&source, &text),
            _ => self.add(Document { source: source.clone(), columns: Vec::new(), text }),
        };
        result.context(source)
    }

    fn add(&mut self, document: Document) -> Result<()> {
        ensure!(
            document.text.split(['\n', '\r']).all(|line| line.len() <= MAX_LINE_BYTES),
            "the text has a line over the limit of {} MB; break it into paragraphs or documents",
            MAX_LINE_BYTES >> 20
        );
        if document.text.trim().is_empty() {
            self.empty.push(document.source);
        } else {
            self.documents.push(document);
            self.room -= 1;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
