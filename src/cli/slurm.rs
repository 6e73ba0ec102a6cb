use anyhow::Result;
use clap::Args;

use super::reproduce::SuiteChoice;
use super::{Machine, print};
use crate::slurm::{self, BatchScript, JobStatus, Progress, Submission};
use crate::suite::Plan;

/// Submit a suite to Slurm: a job array of what is missing, and a job that gathers the table
#[derive(Args)]
#[command(after_help = "\
Examples:
  relmine slurm table1 --data paper -- --partition=short --time=2:00:00
  relmine slurm table1 --data paper --status")]
pub struct Slurm {
    #[command(flatten)]
    choice: SuiteChoice,
    /// Only print the scripts
    #[arg(long, group = "action")]
    dry_run: bool,
    /// Only fetch the models and parse the corpus, so that the nodes need no network. Submitting does this too
    #[arg(long, group = "action")]
    prepare: bool,
    /// Show which jobs are finished, running and failed
    #[arg(long, group = "action")]
    status: bool,
    /// With --status, print JSON
    #[arg(long, requires = "status")]
    json: bool,
    /// The partition for the tasks that have no GPU [default: that of the others]
    #[arg(long, value_name = "NAME")]
    cpu_partition: Option<String>,
    /// Passed to sbatch; they win over the suite's `slurm` section
    #[arg(last = true, value_name = "SBATCH_OPTIONS")]
    sbatch: Vec<String>,
}

impl Slurm {
    pub fn run(self, machine: Machine) -> Result<()> {
        let request = self.choice.request();
        let mut plan = Plan::new(&request)?;
        if let Some(partition) = self.cpu_partition {
            plan.suite.resources.cpu_partition = Some(partition.into());
        }
        if self.dry_run {
            let scripts = slurm::dry_run(&plan, &request, machine.device, &self.sbatch)?;
            let format_script = |script: &BatchScript| {
                let options = shlex::try_join(script.options.iter().map(String::as_str))?.replace('\n', " ");
                anyhow::Ok(format!("{}\n# Submitted with: sbatch {options}", script.text))
            };
            for array in &scripts.arrays {
                say!("{}\n", format_script(array)?);
            }
            say!("{} --dependency=afterany:ARRAY", format_script(&scripts.gather)?);
        } else if self.prepare {
            slurm::prepare(&plan)?;
            say!("The nodes need nothing more from the network.");
        } else if self.json {
            print::json(&slurm::status(&plan)?)?;
        } else if self.status {
            print_status(&slurm::status(&plan)?);
        } else {
            let Submission { arrays, jobs, gather, folder } =
                slurm::submit(&plan, &request, machine.device, &self.sbatch)?;
            let arrays = format!("{} {}", if arrays.len() == 1 { "array" } else { "arrays" }, arrays.join(", "));
            match jobs {
                0 => say!("Every job is finished or already in the queue."),
                1 => say!("Submitted 1 job as {arrays}."),
                _ => say!("Submitted {jobs} jobs as {arrays}."),
            }
            say!(
                "Job {gather} will write the results in {}. Scripts and logs are in {}.",
                plan.out.display(),
                folder.display()
            );
            say!("Add --status to this command to follow them.");
        }
        Ok(())
    }
}

fn print_status(jobs: &[JobStatus]) {
    use Progress::{Failed, Finished, NotSubmitted, Queued, Running, Skipped};
    let names = [
        (Finished, "finished"),
        (Running, "running"),
        (Queued, "queued"),
        (Failed, "failed"),
        (NotSubmitted, "not submitted"),
        (Skipped, "skipped"),
    ];
    let mut totals = Vec::new();
    for (progress, name) in names {
        let these = Vec::from_iter(jobs.iter().filter(|job| job.progress == progress));
        for JobStatus { job, title, log, .. } in &these {
            let log = log.as_ref().filter(|_| progress != Finished).map(|log| format!("  {}", log.display()));
            say!("{job:>4}  {name:13}  {title}{}", log.unwrap_or_default());
        }
        totals.extend((!these.is_empty()).then(|| format!("{} {name}", these.len())));
    }
    say!("{}", totals.join(", "));
    if jobs.iter().any(|job| matches!(job.progress, Failed | NotSubmitted)) {
        say!("The same command without --status submits only what is missing.");
    }
}
