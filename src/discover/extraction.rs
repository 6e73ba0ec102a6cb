//! The first stage of `discover`: from documents or marked pairs to an `Extraction`, reusing earlier work if it can.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::dropped::find_dropped_documents;
use super::folder::{Folder, Record};
use super::input;
use crate::pretrained::{Checkpoint, Compute, Precision};
use crate::progress::count;
use crate::store;
use crate::text::{self, Extraction};

/// Fails if `text` lacks documents, or marked pairs, that the run holds.
pub(super) fn check_nothing_dropped(
    folder: &Folder,
    earlier: &Record,
    text: &Extraction,
    is_marked: bool,
) -> Result<()> {
    let shown = folder.0.display();
    let stored = folder.text().context("could not compare the input with the run; add --drop-missing to rebuild it")?;
    let hint = "To keep them, give the earlier input too, or choose another --out. To remove them, add --drop-missing";
    // Format 1 does not record the absolute paths that tell a file from another of the same relative path.
    let is_same_file = |source: &str| {
        Path::new(source).is_file() && (earlier.input_files.is_empty() || earlier.has_input_file(source.as_ref()))
    };
    if let dropped @ [first, ..] = &find_dropped_documents(&stored.documents, &text.documents, is_same_file)[..] {
        bail!(
            "the input lacks {} of the {} documents in {shown}, such as {}. {hint}",
            count(dropped.len()),
            count(stored.documents.len()),
            first.source
        );
    }
    ensure!(
        !(earlier.marked && is_marked) || text.pairs.len() >= stored.pairs.len(),
        "the input has only {} of the {} marked pairs in {shown}. {hint}",
        count(text.pairs.len()),
        count(stored.pairs.len())
    );
    Ok(())
}

/// A hash of all that decides the extraction of `text`.
pub(super) fn compute_key(text: &Extraction, record: &Record) -> Result<String> {
    let Record { settings, names, .. } = record;
    let mut bytes = serde_json::to_vec(&(text, &settings.entities, settings.values, &settings.pairs, names))?;
    // A pinned name identifies a model on the hub, but a directory's files can change.
    if let Some(directory) = settings.entities.as_ref().filter(|name| Path::new(name).is_dir()) {
        bytes.extend(Checkpoint::find(directory)?.revision().bytes());
    }
    if settings.precision != Precision::Auto {
        bytes.extend(serde_json::to_vec(&settings.precision)?);
    }
    Ok(store::hash_bytes(bytes))
}

/// Finds the mentions and pairs of raw documents, or the missing types of marked pairs.
pub(super) fn extract_mentions(mut text: Extraction, record: &Record, compute: Compute) -> Result<Extraction> {
    let settings = &record.settings;
    if record.marked {
        input::add_types(&mut text, || settings.entity_model(compute))?;
        return Ok(text);
    }
    let text = text::extract(text.documents, &settings.recogniser(record.names.as_deref(), compute)?, &settings.pairs)?;
    text.require_pairs()?;
    Ok(text)
}
