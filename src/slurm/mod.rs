//! Runs a suite as a Slurm job array. Slurm does the scheduling; the run folders say what is finished.

mod commands;
mod embedding;
mod options;
mod script;
mod suite_scripts;
mod tasks;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
pub use commands::is_installed;
use commands::{SubmissionRefused, sbatch};
pub use embedding::Embedding;
use script::{ARRAY_LOG, GATHER_LOG};
use serde::Serialize;
pub use suite_scripts::{BatchScript, SuiteScripts};
use suite_scripts::{get_curves_key, get_run_key};

use crate::nn::device::Choice;
use crate::run::State;
use crate::store::{self, Lock};
use crate::suite::{self, Job, Plan, Request, jobs};

/// Each run folder's name, with the last task that was submitted for it, such as `812_4`.
type Ledger = BTreeMap<String, String>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    Finished,
    Running,
    Queued,
    Failed,
    NotSubmitted,
    /// The corpus lacks what it needs, as its table says.
    Skipped,
}

#[derive(Serialize)]
pub struct JobStatus {
    pub job: usize,
    pub title: String,
    pub progress: Progress,
    pub task: Option<String>,
    pub log: Option<PathBuf>,
}

pub struct Submission {
    pub arrays: Vec<String>,
    pub jobs: usize,
    pub gather: String,
    pub folder: PathBuf,
}

/// Holds the scripts and the logs.
fn folder(plan: &Plan) -> PathBuf {
    plan.out.join("slurm")
}

fn ledger_file(plan: &Plan) -> PathBuf {
    folder(plan).join("submitted.json")
}

/// What was submitted, and the state of each task that is still in the queue.
fn ledger_and_queue(plan: &Plan) -> Result<(Ledger, BTreeMap<String, String>)> {
    if !ledger_file(plan).exists() {
        return Ok(Default::default());
    }
    Ok((store::read_json(&ledger_file(plan))?, commands::queue()?))
}

pub fn status(plan: &Plan) -> Result<Vec<JobStatus>> {
    // The queue is read first: a task that leaves it afterwards has by then finished its run.
    let (ledger, queue) = ledger_and_queue(plan)?;
    let unfinished: Vec<usize> = jobs::unfinished(plan)?.into_iter().map(|(number, _)| number).collect();
    let status = |(number, job): (usize, Job)| {
        let task = ledger.get(&get_run_key(&job)).cloned();
        let progress = match task.as_ref().map(|task| queue.get(task).map(String::as_str)) {
            _ if !unfinished.contains(&number) && job.state()? == State::Finished => Progress::Finished,
            _ if !unfinished.contains(&number) => Progress::Skipped,
            Some(Some("RUNNING" | "COMPLETING" | "CONFIGURING")) => Progress::Running,
            Some(Some(_)) => Progress::Queued,
            Some(None) => Progress::Failed,
            None => Progress::NotSubmitted,
        };
        let log = task.as_ref().map(|task| folder(plan).join(format!("{task}.log"))).filter(|log| log.exists());
        Ok(JobStatus { job: number, title: job.title(), progress, task, log })
    };
    plan.jobs()?.into_iter().enumerate().map(status).collect()
}

/// Does all that needs a network or should be done once: fetches models, and parses the corpus.
pub fn prepare(plan: &Plan) -> Result<()> {
    suite::check(plan)?;
    let jobs = jobs::unfinished(plan)?;
    jobs.iter().try_for_each(|(_, job)| job.experiment.model.fetch())?;
    if !jobs.is_empty() {
        plan.shared_data()?;
    }
    Ok(())
}

/// The scripts for every unfinished job. It writes nothing, and does not ask Slurm.
pub fn dry_run(plan: &Plan, request: &Request, device: Choice, options: &[String]) -> Result<SuiteScripts> {
    let mut jobs = Vec::from_iter(plan.jobs()?.into_iter().enumerate());
    jobs.retain(|(_, job)| !matches!(job.state(), Ok(State::Finished)));
    SuiteScripts::new(plan, request, &jobs, suite::has_untrained_curves(plan)?, device, options)
}

/// Submits the jobs that are neither finished nor in the queue, then a job that gathers the table after all of them.
/// `options` go to `sbatch`, and win over the suite's.
pub fn submit(plan: &Plan, request: &Request, device: Choice, options: &[String]) -> Result<Submission> {
    commands::check_installed()?;
    let folder = folder(plan);
    let _lock = Lock::acquire(&folder)?;
    prepare(plan)?;
    let (mut ledger, queue) = ledger_and_queue(plan)?;
    let mut awaited = Vec::new();
    let mut is_queued = |key: String| {
        let task = ledger.get(&key).filter(|task| queue.contains_key(*task));
        awaited.extend(task.and_then(|task| Some(task.split_once('_')?.0.to_owned())));
        task.is_some()
    };
    let mut missing = jobs::unfinished(plan)?;
    missing.retain(|(_, job)| !is_queued(get_run_key(job)));
    let has_curves = suite::has_untrained_curves(plan)? && !is_queued(get_curves_key(plan));

    let SuiteScripts { arrays, gather } = SuiteScripts::new(plan, request, &missing, has_curves, device, options)?;
    let mut array_ids = Vec::new();
    for BatchScript { name, text, mut options, task_indices } in arrays {
        // Only the last job is waited for, so that the arrays run side by side.
        options.retain(|option| !matches!(option.as_str(), "--wait" | "-W"));
        let array_id = sbatch(&folder, &name, &text, ARRAY_LOG, &options)?;
        ledger.extend(task_indices.into_iter().map(|(key, index)| (key, format!("{array_id}_{index}"))));
        store::write_json(&ledger_file(plan), &ledger)?;
        array_ids.push(array_id);
    }
    awaited.extend_from_slice(&array_ids);
    awaited.sort();
    awaited.dedup();
    // After any ending, so that a failure gives a message rather than a job that waits for ever.
    let dependency = (!awaited.is_empty()).then(|| format!("--dependency=afterany:{}", awaited.join(":")));
    let options = Vec::from_iter(gather.options.into_iter().chain(dependency));
    let gather = sbatch(&folder, &gather.name, &gather.text, GATHER_LOG, &options);
    let gather = gather.map_err(|error| match error.is::<SubmissionRefused>() {
        true => error.context(
            "only the job that gathers the table is missing; once the others end, run `relmine reproduce` with --gather",
        ),
        false => error,
    })?;
    Ok(Submission { arrays: array_ids, jobs: missing.len() + usize::from(has_curves), gather, folder })
}
