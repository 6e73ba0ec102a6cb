//! The stages joined: documents or marked pairs to clusters, named relations, verified triples and a report.
//!
//! The result is the run of a clustering model, with the files of `folder` added.

mod calls;
mod clusters;
mod dropped;
mod estimate;
mod extraction;
mod folder;
mod input;
mod input_files;
mod job;
mod naming;
mod predict;
mod settings;

use anyhow::{Result, ensure};
use calls::CallLog;
pub use clusters::{describe, recut};
use folder::Record;
pub use folder::{DISCOVERY_FORMAT, Folder, REPORT_FILE, REVIEW_FILE};
use input::Input;
pub use input::Sources;
pub use job::{Job, NamesOption};
use naming::ClusteredPairs;
pub use naming::findings;
pub use predict::{Prediction, predict};
pub use settings::Settings;

use crate::corpus::{Dataset, Labels};
use crate::experiment::Experiment;
use crate::pretrained::Compute;
use crate::progress::{self, count};
use crate::relations::Findings;
use crate::store::{self, InputScope, Transaction};
use crate::text::Extraction;

/// Makes a run, or updates one as a single transaction: until it succeeds, the run's files stay as they were.
pub fn discover(job: Job, compute: Compute) -> Result<(Folder, Findings)> {
    let _scope = InputScope::enter();
    let folder = Folder::open(job.get_run_directory())?;
    // A new run's directory is not created until there is something to save in it.
    let update = folder.is_discovery().then(|| Transaction::begin(&folder.0)).transpose()?;
    let earlier = folder.read_earlier_record()?;
    let (experiment, mut record) = job.configure(&folder, earlier.as_ref())?;
    // An error in the review is reported before any long work.
    folder.review_text()?.map(|text| folder.review(&text, &record.rules)).transpose()?;

    let (marked, text) = read_input(&job, &folder, &experiment, &mut record, compute)?;
    if let Some(earlier) = earlier.as_ref().filter(|_| folder.has_text() && !job.drop_missing) {
        extraction::check_nothing_dropped(&folder, earlier, &text, record.marked)?;
    }
    if !record.marked {
        record.settings.entities.as_mut().map(settings::pin).transpose()?;
    }
    record.extracted = extraction::compute_key(&text, &record)?;
    let is_unchanged = earlier.as_ref().is_some_and(|earlier| earlier.extracted == record.extracted);
    let stored = is_unchanged.then(|| folder.text().ok()).flatten();
    let is_stored = stored.is_some();
    let saved = stored.or_else(|| folder.read_pending_text(&record.extracted));
    let is_saved = saved.is_some();
    let text = match saved {
        Some(text) => text,
        None => extraction::extract_mentions(text, &record, compute)?,
    };
    text.counts.notes().into_iter().for_each(progress::note);
    progress::note(format!(
        "Mentions: {}. Pairs to cluster and verify: {}.",
        count(text.mentions.len()),
        count(text.pairs.len())
    ));

    let transaction = update.map_or_else(|| begin_new_run(&folder), Ok)?;
    if !is_saved {
        folder.save_pending_text(&record.extracted, &text)?;
    }
    let log = job.call_log.as_deref().map(CallLog::create).transpose()?.unwrap_or_default();
    log.extraction(&text)?;
    [&mut record.settings.screen, &mut record.settings.verifier].into_iter().try_for_each(settings::pin)?;

    let staging = Folder(transaction.get_staging_directory());
    let dataset = marked.map_or_else(|| unlabelled(&text), Ok)?;
    let (run, guesses) = clusters::fit(&folder, &staging, &experiment, dataset, &record.extracted, compute)?;
    if !is_stored {
        staging.save_text(&text)?;
    }
    staging.save_guesses(&guesses)?;
    let pairs = ClusteredPairs { text, guesses, run };
    let findings = naming::commit_findings(transaction, &folder, record, &pairs, compute, &log)?;
    folder.remove_pending_text();
    Ok((folder, findings))
}

/// Reads the documents, or the marked pairs with their sentences, once no output of the job could replace an input.
fn read_input(
    job: &Job,
    folder: &Folder,
    experiment: &Experiment,
    record: &mut Record,
    compute: Compute,
) -> Result<(Option<Dataset>, Extraction)> {
    let mut sources = job.sources.clone();
    let listed_files = input_files::expand_directories(&sources.paths, None);
    input_files::check_not_run_files(folder, listed_files.iter().chain(&job.call_log))?;
    if let Some(path) = &job.call_log {
        for file in &listed_files {
            store::protect_file(file);
        }
        input_files::protect_recorded_files(record, Some(experiment));
        folder.check_output(path)?;
    }

    let remembered_column =
        record.text_column.take().filter(|_| sources.text_column.is_none() && sources.layout.is_none());
    sources.text_column = sources.text_column.or(remembered_column.clone());
    let input = sources.read().map_err(|error| match remembered_column {
        Some(column) => error.context(format!("with --text-column {column:?}, which {} remembers", folder.0.display())),
        None => error,
    })?;
    estimate::announce(&input, &record.settings, compute)?;
    let (marked, text) = match input {
        Input::Raw(documents) => (None, Extraction { documents, ..Extraction::default() }),
        Input::Marked(dataset) => {
            let text = input::as_extraction(&dataset.corpus, &record.title);
            (Some(*dataset), text)
        }
    };
    record.marked = marked.is_some();
    record.text_column = sources.text_column;

    // A skipped file, such as an earlier export, is not an input. One that `limit` left unread is.
    let documents = Some(&text.documents[..]).filter(|_| !record.marked && sources.limit.is_none());
    let read_files = input_files::expand_directories(&sources.paths, documents);
    input_files::record_input_files(record, read_files.iter().chain(job.list_config_files()));
    Ok((marked, text))
}

fn begin_new_run(folder: &Folder) -> Result<Transaction> {
    let transaction = Transaction::begin(&folder.0)?;
    ensure!(
        folder.read_earlier_record()?.is_none(),
        "another process has just made a run in {}; run the command again to update it",
        folder.0.display()
    );
    Ok(transaction)
}

/// Each pair once, in the order of the text. Statements give relations their direction, so the reverse is not needed.
fn unlabelled(text: &Extraction) -> Result<Dataset> {
    let corpus = text.corpus(&Vec::from_iter(text.pairs.iter().map(|pair| (pair.first, pair.second))))?;
    let labels = Labels { ids: vec![0; text.pairs.len()], ..Labels::default() };
    Ok(Dataset { corpus, labels, ..Dataset::default() })
}
