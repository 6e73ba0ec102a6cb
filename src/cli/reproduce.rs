use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::train::Checkpoints;
use super::{Machine, print};
use crate::run::State;
use crate::suite::{self, Plan, Request, jobs};
use crate::table::wrap;
use crate::yaml::Override;

#[derive(Args)]
pub struct SuiteChoice {
    /// A YAML file, or a shipped suite: table1, table2, table3, table5, figure1, figure2, claims, all, compare, sweep
    suite: PathBuf,
    /// paper, open, nyt24, sample, a corpus's YAML file, or a file of pairs [default: the suite's own, else paper if
    /// its files are there, else sample]
    #[arg(long)]
    data: Option<PathBuf>,
    /// Add POS tags and dependencies with spaCy to the files that have none
    #[arg(long)]
    parse: bool,
    /// Override a key in every row whose model uses it, such as training.epochs=1
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<Override>,
    /// Where the runs and tables go [default: results/DATA]
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
}

impl SuiteChoice {
    pub fn request(self) -> Request {
        Request { suite: self.suite, data: self.data, parse: self.parse, overrides: self.set, out: self.out }
    }
}

/// Run a suite here and make its table or figure. Finished jobs are not run again
#[derive(Args)]
#[command(after_help = "Examples:\n  relmine reproduce table1 --data open\n  relmine reproduce my-sweep.yaml --jobs 4")]
pub struct Reproduce {
    #[command(flatten)]
    choice: SuiteChoice,
    /// How many jobs to run side by side [default: one for each thread, as memory allows]
    #[arg(long, value_name = "N")]
    jobs: Option<usize>,
    /// Run only these jobs, counted from 0, and make no table
    #[arg(long, value_name = "N", value_delimiter = ',', conflicts_with_all = ["jobs", "gather", "list"])]
    job: Vec<usize>,
    /// Train only the curves of a link_loss figure, and draw nothing
    #[arg(long, conflicts_with_all = ["job", "gather", "list"])]
    curves: bool,
    /// Run no job, and make the table from the finished runs
    #[arg(long)]
    gather: bool,
    /// List the jobs with their numbers and folders
    #[arg(long)]
    list: bool,
    #[command(flatten)]
    checkpoints: Checkpoints,
}

impl Reproduce {
    pub fn run(self, machine: Machine) -> Result<()> {
        let plan = Plan::new(&self.choice.request())?;
        if self.list {
            plan.jobs()?
                .iter()
                .enumerate()
                .for_each(|(number, job)| say!("{number}\t{}\t{}", job.title(), job.folder.display()));
            return Ok(());
        }
        let mut pending_jobs = Vec::new();
        for (index, job) in plan.jobs()?.into_iter().enumerate() {
            let is_selected = !self.gather && !self.curves && (self.job.is_empty() || self.job.contains(&index));
            if is_selected && !matches!(job.state(), Ok(State::Finished)) {
                pending_jobs.push(job);
            }
        }
        let gpus = machine.select_gpus(&Vec::from_iter(pending_jobs.iter().map(|job| &job.experiment)))?;
        let options = self.checkpoints.options(&gpus, self.job.len() == 1);
        suite::check(&plan)?;
        if !self.job.is_empty() {
            return jobs::run_selected(&plan, &self.job, &gpus, options);
        }
        if self.curves {
            return suite::train_curves(&plan, options.device);
        }
        if !self.gather {
            jobs::run_all(&plan, self.jobs, &gpus, options)?;
        }
        for section in suite::gather(&plan, options.device)? {
            let title = format!("{}, on {}\n", section.title, plan.data_title());
            print::text(format_args!("\n{}", section.table.map_or(title, |table| table.text())));
            section.captions.iter().for_each(|caption| say!("{}", wrap(caption)));
            say!("");
            section.files.iter().for_each(|file| say!("Wrote {}", file.display()));
        }
        Ok(())
    }
}
