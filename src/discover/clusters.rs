//! The clustering model's part of a run: fitting it, cutting it again, and its words for each pair.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::calls::CallLog;
use super::folder::Folder;
use super::input::as_extraction;
use super::job::CLUSTERS_KEY;
use super::naming::{ClusteredPairs, commit_findings, memberships};
use crate::corpus::words::is_stop_word;
use crate::corpus::{Corpus, Dataset, Labels};
use crate::experiment::{Data, Experiment, Inputs, Split, score};
use crate::models::prompt::PromptModel;
use crate::models::{Model, Settings};
use crate::pretrained::Compute;
use crate::relations::{self, Findings, Pairs};
use crate::run::{Draft, Outcome, Run};
use crate::store::{self, InputScope, Transaction};
use crate::train::{Options, train_on};
use crate::yaml::Override;

const GUESSES: usize = 3;

/// The model's run and its guesses. It is fitted in `staging` unless `folder` has it. `key` is a hash of the pairs.
pub(super) fn fit(
    folder: &Folder,
    staging: &Folder,
    experiment: &Experiment,
    dataset: Dataset,
    key: &str,
    compute: Compute,
) -> Result<(Run, Vec<Vec<String>>)> {
    let identity = store::hash_bytes(serde_json::to_vec(&(key, &dataset.labels.ids))?);
    let inputs = Inputs { identity, ..Inputs::default() };
    let data = Data::of(dataset);
    let identity = experiment.identity(&inputs)?;
    let is_reusable = |run: &Run| {
        let has_every_pair = memberships(run).is_ok_and(|rows| rows.len() == data.train.pairs().len());
        // The identity does not change when a local encoder moves, but the run has to name its new path.
        let is_same_model = run.record.identity == identity && run.experiment.model == experiment.model;
        is_same_model && has_every_pair && run.model(compute.device).is_ok()
    };
    let run = match Run::open(&folder.0).ok().filter(is_reusable) {
        Some(run) => run,
        None => {
            let options = Options { device: compute.device, ..Options::default() };
            train_on(experiment, &inputs, || Ok(data.clone()), &staging.0, options)?
        }
    };
    let guesses = guesses(&run, &data.train, compute)?;
    Ok((run, guesses))
}

fn prompt_model(run: &Run, compute: Compute) -> Result<Option<PromptModel>> {
    let Settings::Prompt(settings) = &run.experiment.model else { return Ok(None) };
    PromptModel::load(settings, &run.model_folder(), compute.device).map(Some)
}

/// The masked model's likeliest words for each pair's relation. Other models have none.
pub(super) fn guesses(run: &Run, corpus: &Corpus, compute: Compute) -> Result<Vec<Vec<String>>> {
    let Some(model) = prompt_model(run, compute)? else { return Ok(Vec::new()) };
    let telling = |guesses: Vec<(String, f32)>| {
        let words = guesses.into_iter().map(|(word, _)| word.to_lowercase());
        words.filter(|word| word.chars().all(char::is_alphabetic) && !is_stop_word(word)).take(GUESSES).collect()
    };
    Ok(model.reader()?.guesses(corpus, GUESSES + 2)?.into_iter().map(telling).collect())
}

/// Cuts a `prompt` run's tree at another number of clusters. With `propose`, they are searched for new statements.
pub fn recut(folder: &Folder, clusters: usize, propose: bool, compute: Compute) -> Result<()> {
    let _scope = InputScope::enter();
    // Before the lock, which would leave a file in a directory that is no run.
    check_not_suite_run(&Run::open(&folder.0)?)?;
    let transaction = Transaction::begin(&folder.0)?;
    let record = folder.is_discovery().then(|| folder.finished_record()).transpose()?;
    let mut run = Run::open(&folder.0)?;
    let Some(mut model) = prompt_model(&run, compute)? else {
        bail!("only a run of the prompt model can be cut again; train this one anew with model.clusters={clusters}")
    };
    model.recut(Some(clusters))?;
    run.experiment.model = Settings::Prompt(model.settings().clone());
    // A run of `train` needs its corpus to be scored and described, so it is read before anything is written.
    let data = record.is_none().then(|| training_data(&run)).transpose()?;
    let mut labels = Labels::default();
    run.assignments(Split::Train)?.iter().for_each(|row| labels.push(&row.label));

    let mut splits = vec![(Split::Train, Vec::from_iter(0..labels.ids.len()), model.training_assignments(), &labels)];
    for (&split, pairs) in data.iter().flat_map(|data| data.scored.iter()) {
        splits.push((split, pairs.places.clone(), model.assign(&pairs.corpus)?, &pairs.labels));
    }
    let draft = Draft::reopen(&run, &transaction.get_staging_directory())?;
    for (split, places, assignments, labels) in &splits {
        draft.write_assignments(*split, places.iter().copied(), assignments, labels)?;
        run.scores.extend(score(labels, assignments).map(|scores| (*split, scores)));
    }
    let mut cluster_sizes = hashbrown::HashMap::<u32, usize>::new();
    for assignment in &splits[0].2 {
        *cluster_sizes.entry(assignment.cluster).or_default() += 1;
    }
    let largest_cluster_pairs = cluster_sizes.values().copied().max();
    let outcome = Outcome { clusters_used: cluster_sizes.len(), largest_cluster_pairs, ..run.outcome.clone() };
    let staged_run = draft.finish(&model, &[], &run.scores, outcome)?;

    let Some(mut record) = record else { return transaction.commit() };
    record.proposed &= !propose;
    record.remember_override(Override { key: CLUSTERS_KEY.into(), value: clusters.into() })?;
    let pairs = ClusteredPairs::load(folder, staged_run)?;
    commit_findings(transaction, folder, record, &pairs, compute, &CallLog::default()).map(drop)
}

/// A suite finds its runs by a name that holds their identity, which a new cut would change.
fn check_not_suite_run(run: &Run) -> Result<()> {
    let directory = run.folder.canonicalize()?;
    let job_path = Path::new("runs").join(run.experiment.folder_name(&run.record.identity));
    let is_results_directory = |directory: &Path| {
        let mut cache_entries = std::fs::read_dir(directory.join("cache")).into_iter().flatten().flatten();
        cache_entries.any(|entry| entry.file_name().as_encoded_bytes().starts_with(b"facts-"))
            || directory.parent().is_some_and(|parent| parent.ends_with("results"))
    };
    ensure!(
        !(directory.ends_with(job_path) && directory.ancestors().nth(2).is_some_and(is_results_directory)),
        "{} belongs to a suite, whose tables depend on its clusters; copy it with `cp -r`, and cut the copy",
        run.folder.display()
    );
    Ok(())
}

fn training_data(run: &Run) -> Result<Data> {
    let (corpus, shown) = (&run.experiment.corpus, run.folder.display());
    let inputs = corpus.inputs().with_context(|| format!("{shown} needs the corpus that it was trained on"))?;
    ensure!(
        inputs.identity == run.record.inputs.identity,
        "the corpus has changed since {shown} was trained; train again"
    );
    Data::read(corpus, |_, _| {})
}

/// The clusters of a run that `train` made, with their words and examples but no names.
pub fn describe(folder: &Folder) -> Result<Findings> {
    let run = Run::open(&folder.0)?;
    let text = as_extraction(&training_data(&run)?.train, &run.experiment.corpus.train.title());
    let pairs = Pairs::new(&text, &[]);
    let unnamed = relations::groups(&pairs, &memberships(&run)?, 0..pairs.count());
    let mut findings = Findings { pairs: pairs.count(), clusters: unnamed.len(), unnamed, ..Findings::default() };
    findings.store_columns(&text.documents);
    Ok(findings)
}
