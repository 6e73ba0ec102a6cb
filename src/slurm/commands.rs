//! Slurm's own commands.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, bail, ensure};

use crate::store;

fn run_command(command: &mut Command) -> Result<Output> {
    let program = command.get_program().display().to_string();
    let hint = || format!("could not start `{program}`; run this on a Slurm login node");
    command.stdin(Stdio::null()).output().with_context(hint)
}

fn get_stdout(program: &str, output: &Output) -> Result<String> {
    ensure!(output.status.success(), "`{program}` failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

pub fn is_installed() -> bool {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).any(|folder| folder.join("sbatch").is_file())
}

/// Comes before any slow preparation.
pub(super) fn check_installed() -> Result<()> {
    ensure!(is_installed(), "there is no `sbatch` on PATH; run this on a Slurm login node, or add --dry-run");
    Ok(())
}

/// The state of each of this user's array tasks that Slurm still holds, by a name such as `812_4`.
pub(super) fn queue() -> Result<BTreeMap<String, String>> {
    let mut squeue = Command::new("squeue");
    // A user's own defaults would hide some tasks, or list those that have ended.
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"SQUEUE_")) {
        squeue.env_remove(name);
    }
    let listing = run_command(squeue.args(["--me", "--all", "--noheader", "--array", "--format=%F_%K %T"]))?;
    let listing = get_stdout("squeue", &listing)?;
    let tasks = listing.lines().filter_map(|line| line.trim().split_once(' '));
    Ok(tasks.map(|(task, state)| (task.into(), state.into())).collect())
}

/// Writes the script into `folder`, where `log` will go too, and returns the job's id.
pub(super) fn sbatch(folder: &Path, name: &str, script: &str, log: &str, options: &[String]) -> Result<String> {
    let file = folder.join(format!("{name}.sbatch"));
    store::write_bytes(&file, script)?;
    // Slurm reads all of a log's path as a pattern, in which a backslash cannot be escaped.
    let logs = folder.canonicalize()?.display().to_string();
    ensure!(!logs.contains('\\'), "Slurm cannot write logs in {logs}, which has a backslash; use another folder");
    let output = format!("--output={}/{log}", logs.replace('%', "%%"));
    let output =
        run_command(Command::new("sbatch").args(["--parsable", &output]).args(options).arg(file.canonicalize()?))?;
    // Some sites print a notice first.
    let answer = String::from_utf8_lossy(&output.stdout);
    let id = answer.lines().rev().filter_map(|line| line.trim().split(';').next()).find(|id| id.parse::<u64>().is_ok());
    // With --wait, sbatch prints the id, and then exits with the job's status.
    if let Some(id) = id.filter(|_| !output.status.success()) {
        let cause = find_logged_error(folder, id).unwrap_or_else(|| format!("its logs are in {}", folder.display()));
        bail!("Slurm job {id} failed ({}): {cause}", output.status);
    }
    get_stdout("sbatch", &output).context(SubmissionRefused)?;
    Ok(id.with_context(|| format!("expected a job's id from `sbatch`, not {answer:?}"))?.to_owned())
}

/// Marks the error of a job that never entered the queue.
#[derive(Debug)]
pub(super) struct SubmissionRefused;

impl std::fmt::Display for SubmissionRefused {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("Slurm refused the job")
    }
}

/// The path of a log of job `id` in `log_directory`, and its last line that reports an error.
fn find_logged_error(log_directory: &Path, id: &str) -> Option<String> {
    std::fs::read_dir(log_directory).ok()?.flatten().find_map(|entry| {
        entry.file_name().to_str()?.strip_prefix(id).filter(|suffix| suffix.starts_with(['_', '-']))?;
        let log = std::fs::read_to_string(entry.path()).ok()?;
        Some(format!("{} says: {}", entry.path().display(), log.lines().rfind(|line| line.contains("error:"))?))
    })
}
