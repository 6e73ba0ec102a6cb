//! Arguments and printing, with no logic. Results go to standard output, and progress to standard error.

/// `println!`, which would panic where `print::text` does not.
macro_rules! say {
    ($($line:tt)*) => {
        $crate::cli::print::text(format_args!("{}\n", format_args!($($line)*)))
    };
}

mod compare;
mod data;
mod discover;
mod doctor;
mod embed;
mod export;
mod output;
mod predict;
mod print;
mod relations;
mod reproduce;
mod score;
mod setup;
mod slurm;
mod train;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Parser, Subcommand};
use tch::Device;

use crate::experiment::Experiment;
use crate::nn::{device, failure, libtorch, threads};
use crate::pretrained::Compute;
use crate::train::find_reason_for_cpu;
use crate::{progress, stop};

/// Finds the relations in a body of text without any labels
#[derive(Parser)]
#[command(name = "relmine", version, max_term_width = 110, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    machine: Machine,
}

const EXAMPLES: &str = "\
Examples:
  relmine discover articles.csv                  named relations and triples from your documents
  relmine reproduce table1                       the paper's Table 1
  relmine train etype-plus --train pairs.json    one model on your own marked pairs";

#[derive(Subcommand)]
enum Command {
    Discover(discover::Discover),
    Relations(relations::Relations),
    Export(export::Export),
    Report(relations::Report),
    Train(train::Train),
    Predict(predict::Predict),
    Embed(embed::Embed),
    Evaluate(score::Evaluate),
    Score(score::Score),
    Compare(compare::Compare),
    Reproduce(reproduce::Reproduce),
    Slurm(slurm::Slurm),
    #[command(subcommand)]
    Data(data::Data),
    Init(setup::Init),
    Doctor(doctor::Doctor),
    Schema(setup::Schema),
    Completions(setup::Completions),
}

#[derive(Args, Clone, Copy)]
struct Machine {
    /// How many threads to use; answers do not depend on it [default: one for each core]
    #[arg(long, global = true, help_heading = "Machine", value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// auto, cpu, cuda, cuda:N or cuda:all
    #[arg(long, global = true, help_heading = "Machine", default_value = "auto")]
    device: device::Choice,
}

impl Machine {
    /// Chooses the device and says why. Call it before any other work: it may restart the process.
    fn device(&self) -> Result<Device> {
        libtorch::restart_for_cuda(self.device)?;
        let (chosen, reason) = device::select(self.device)?;
        if self.device == device::Choice::Auto {
            progress::note(format!("Using {reason}"));
        }
        Ok(chosen)
    }

    /// The GPUs to train `experiments` on, or none for the CPU. `auto` takes all of them, if they are faster.
    ///
    /// Like `device`, it may restart the process.
    fn select_gpus(&self, experiments: &[&Experiment]) -> Result<Vec<Device>> {
        let is_auto = self.device == device::Choice::Auto;
        if is_auto
            && device::driver().is_ok()
            && let Some(reason) = find_reason_for_cpu(experiments, rayon::current_num_threads())
        {
            progress::note(format!("Using the CPU, since {reason}"));
            return Ok(Vec::new());
        }
        Ok(match self.device()? {
            Device::Cpu => Vec::new(),
            _ if is_auto || self.device == device::Choice::AllGpus => {
                (0..device::gpu_count().unwrap_or(1)).map(Device::Cuda).collect()
            }
            gpu => vec![gpu],
        })
    }

    fn compute(&self) -> Result<Compute> {
        Ok(Compute { device: self.device()?, ..Compute::cpu() })
    }
}

fn run(Cli { command, machine }: Cli) -> Result<()> {
    threads::use_threads(machine.threads.map(usize::from));
    stop::listen()?;
    let _scope = crate::store::InputScope::enter();
    match command {
        Command::Discover(command) => command.run(machine),
        Command::Relations(command) => command.run(machine),
        Command::Export(command) => command.run(machine),
        Command::Report(command) => command.run(machine),
        Command::Train(command) => command.run(machine),
        Command::Predict(command) => command.run(machine),
        Command::Embed(command) => command.run(machine),
        Command::Evaluate(command) => command.run(machine),
        Command::Score(command) => command.run(),
        Command::Compare(command) => command.run(),
        Command::Reproduce(command) => command.run(machine),
        Command::Slurm(command) => command.run(machine),
        Command::Data(command) => command.run(),
        Command::Init(command) => command.run(),
        Command::Doctor(command) => command.run(),
        Command::Schema(command) => command.run(),
        Command::Completions(command) => command.run(),
    }
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    // `failure::catch` reports a panic in one line.
    if std::env::var_os("RELMINE_BACKTRACE").is_none() {
        std::panic::set_hook(Box::new(|_| {}));
    }
    let Err(error) = failure::catch(|| run(cli)) else { return ExitCode::SUCCESS };
    let message = format!("{error:#}");
    progress::note(format!("error: {}", message.split("\nException raised from").next().unwrap_or_default()));
    ExitCode::FAILURE
}
