use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use tch::Device;

use super::{Machine, print};
use crate::corpus::read::Layout;
use crate::experiment::shipped::{self, Kind};
use crate::experiment::{Corpora, Data, Experiment, Inputs, Source, Split};
use crate::progress;
use crate::run::COLLAPSED_PERCENT;
use crate::train::{Options, train_on};
use crate::yaml::Override;

/// Train one experiment with one seed. The same command resumes a run that was stopped
#[derive(Args)]
#[command(after_help = "\
Examples:
  relmine train etype-plus --data open
  relmine train march-ls-ld --train train.json --dev dev.json --set model.clusters=16 --out runs/march16")]
pub struct Train {
    /// A YAML file, or a shipped experiment: etype, etype-plus, march, march-ls-ld, simon, rel-lda, rel-lda1, prompt
    experiment: PathBuf,
    /// paper, open, nyt24, sample, a corpus's YAML file, or a file of pairs [default: the experiment's own corpus]
    #[arg(long, conflicts_with = "train")]
    data: Option<PathBuf>,
    /// The corpus to train on; it replaces the experiment's whole corpus
    #[arg(long, value_name = "FILE")]
    train: Option<PathBuf>,
    /// Labelled pairs that choose the epoch; without them the last that is not collapsed is kept
    #[arg(long, value_name = "FILE")]
    dev: Option<PathBuf>,
    /// Labelled pairs to score
    #[arg(long, value_name = "FILE")]
    test: Option<PathBuf>,
    /// The layout of those files [default: read from their content]
    #[arg(long, ignore_case = true)]
    layout: Option<Layout>,
    /// Override a key of the experiment, such as training.epochs=5
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<Override>,
    /// [default: the experiment's, or 1]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The run's folder [default: runs/NAME-HASH-seedN]
    #[arg(long, value_name = "RUN")]
    out: Option<PathBuf>,
    #[command(flatten)]
    checkpoints: Checkpoints,
    /// Print the scores and timings as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
pub struct Checkpoints {
    /// Seconds between checkpoints [default: as often as takes a thirtieth of the time]
    #[arg(long, value_name = "SECONDS")]
    checkpoint_every: Option<u32>,
}

impl Checkpoints {
    /// Trains on the first of `gpus`, or else on the CPU.
    pub fn options(&self, gpus: &[Device], is_verbose: bool) -> Options {
        let device = gpus.first().copied().unwrap_or(Device::Cpu);
        Options { device, checkpoint_seconds: self.checkpoint_every.map(f64::from), is_verbose }
    }
}

impl Train {
    pub fn run(self, machine: Machine) -> Result<()> {
        let source = |path: &Option<PathBuf>| path.as_deref().map(|path| Source::file(path, self.layout));
        let corpus = match &self.data {
            Some(name) => Some(self.read_data(name)?),
            None => source(&self.train).map(|train| Corpora { train, ..Corpora::default() }),
        };
        let mut experiment = Experiment::read_with(&self.experiment, &self.set, corpus.as_ref())?;
        experiment.corpus.dev = source(&self.dev).or(experiment.corpus.dev);
        experiment.corpus.test = source(&self.test).or(experiment.corpus.test);
        experiment.seed = self.seed.unwrap_or(experiment.seed);

        let options = self.checkpoints.options(&machine.select_gpus(&[&experiment])?, true);
        let inputs = experiment.corpus.inputs()?;
        if corpus.is_none() {
            self.refuse_implicit_sample(&inputs)?;
        }
        let folder = self.out.unwrap_or(Path::new("runs").join(experiment.folder_name(&experiment.identity(&inputs)?)));
        let run = train_on(&experiment, &inputs, || Data::read(&experiment.corpus, |_, _| {}), &folder, options)?;
        if run.outcome.is_collapsed(experiment.model.clusters()) {
            progress::note(format!(
                "Note: the model is collapsed: one cluster holds at least {COLLAPSED_PERCENT}% of the training pairs. \
                 A lower `training.l2`, more epochs or a higher `training.learning_rate` may help"
            ));
        }
        if self.json {
            return print::json(&serde_json::json!({"run": run.folder, "outcome": run.outcome, "scores": run.scores}));
        }
        let kept =
            if run.outcome.epochs > 0 { format!(", from epoch {}", run.outcome.kept_epoch) } else { String::new() };
        let (pairs, clusters) = (progress::count(run.outcome.training_pairs), run.outcome.clusters_used);
        say!(
            "{}, trained on {}: {pairs} pairs in {clusters} clusters{kept}",
            experiment.name,
            experiment.corpus.train.title()
        );
        if !run.scores.is_empty() {
            print::scores(run.scores.iter().map(|(split, scores)| (split.name(), scores)));
        }
        say!("Saved in {}. Apply it with: relmine predict {} FILE", folder.display(), print::quoted(&folder));
        Ok(())
    }

    /// An experiment beside a directory of corpora, as `init` writes them, uses the user's copies.
    fn read_data(&self, name: &Path) -> Result<Corpora> {
        let copies_directory = shipped::find(Kind::Experiment, &self.experiment)?.with_file_name("corpora");
        Corpora::read_data_file(&Corpora::find_data_file(name, &copies_directory)?, self.layout)
    }

    /// Refuses `--dev` and `--test` if the training corpus is the sample and the command did not choose it.
    fn refuse_implicit_sample(&self, inputs: &Inputs) -> Result<()> {
        let flag = if self.test.is_some() { "--test" } else { "--dev" };
        if (self.dev.is_none() && self.test.is_none()) || self.set.iter().any(|set| set.key == "corpus") {
            return Ok(());
        }
        let sample_inputs = Corpora::read(&shipped::find(Kind::Corpus, Path::new("sample"))?)?.inputs()?;
        ensure!(
            inputs.list_hashes(Split::Train) != sample_inputs.list_hashes(Split::Train),
            "{flag} without --train would score a model trained on the invented sample corpus. Add --train FILE or \
             --data NAME; --data sample chooses the sample"
        );
        Ok(())
    }
}
