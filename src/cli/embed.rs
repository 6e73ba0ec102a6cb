use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use tch::Device;

use super::{Machine, print};
use crate::corpus::read::Layout;
use crate::experiment::{Corpora, Experiment, Source};
use crate::models::Settings;
use crate::pretrained::{Shard, embedding_cache};
use crate::progress;
use crate::slurm::Embedding;
use crate::yaml::Override;

/// Fill the embedding cache ahead of `train`, `discover` or `predict`, on one machine or as a job array
#[derive(Args)]
#[command(after_help = "\
Example, on nodes of one kind that share the cache folder:
  relmine embed pairs.jsonl --slurm 16 -- --gpus=1 --time=1:00:00 --wait
  srun --gpus=1 relmine train prompt --train pairs.jsonl")]
pub struct Embed {
    /// A file of marked pairs
    corpus: PathBuf,
    /// Embed only the Ith of N equal shares, counted from 1
    #[arg(long, value_name = "I/N", default_value = "1/1")]
    shard: Shard,
    /// The experiment that names the encoder and the prompt
    #[arg(long, default_value = "prompt")]
    experiment: PathBuf,
    /// Override a key of the experiment, such as model.encoder=FacebookAI/xlm-roberta-base
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<Override>,
    /// The file's layout [default: read from its content]
    #[arg(long, ignore_case = true)]
    layout: Option<Layout>,
    /// Submit the work to Slurm, as an array of N tasks
    #[arg(long, value_name = "N", conflicts_with = "shard", value_parser = clap::value_parser!(u16).range(1..))]
    slurm: Option<u16>,
    /// With --slurm, only print the script
    #[arg(long, requires = "slurm")]
    dry_run: bool,
    /// With --slurm, passed to sbatch
    #[arg(last = true, requires = "slurm", value_name = "SBATCH_OPTIONS")]
    sbatch: Vec<String>,
}

impl Embed {
    pub fn run(self, machine: Machine) -> Result<()> {
        let device = if self.slurm.is_some() { Device::Cpu } else { machine.device()? };
        let corpora = Corpora { train: Source::file(&self.corpus, self.layout), ..Corpora::default() };
        let Settings::Prompt(settings) = Experiment::read_with(&self.experiment, &self.set, Some(&corpora))?.model
        else {
            bail!(
                "{} embeds nothing; name an experiment whose model is of the kind `prompt`",
                self.experiment.display()
            )
        };
        if let Some(tasks) = self.slurm {
            return self.submit(tasks.into(), &Settings::Prompt(settings), &corpora.train, machine);
        }
        let corpus = corpora.train.read()?.corpus;
        let embedded = settings.reader(device)?.fill_cache(&corpus, self.shard)?;
        say!("Embedded {} new pairs into {}", progress::count(embedded), embedding_cache()?.display());
        Ok(())
    }

    fn submit(&self, tasks: usize, model: &Settings, corpus: &Source, machine: Machine) -> Result<()> {
        let Self { layout, experiment, set, .. } = self;
        let array = Embedding {
            corpus: &self.corpus,
            layout: *layout,
            experiment,
            overrides: set,
            tasks,
            device: machine.device,
        };
        if self.dry_run {
            print::text(array.script()?);
            return Ok(());
        }
        // A mistake in the file is better seen here than in every task's log.
        corpus.read()?;
        let id = array.submit(model, &self.sbatch)?;
        say!("Submitted array {id}. Its script and logs are in {}.", Embedding::FOLDER);
        say!("The same command again embeds only what is missing.");
        Ok(())
    }
}
