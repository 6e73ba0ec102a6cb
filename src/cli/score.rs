use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;

use super::data::CorpusFile;
use super::{Machine, print};
use crate::corpus::read::{LabelFile, read_label_files};
use crate::experiment::score;
use crate::metrics::{Contingency, Scores};
use crate::run::Run;

/// Score a run on a corpus's labelled pairs
#[derive(Args)]
#[command(after_help = "Example:\n  relmine evaluate runs/march16 test.json --json")]
pub struct Evaluate {
    run: PathBuf,
    #[command(flatten)]
    corpus: CorpusFile,
    /// Print the scores as JSON, in per cent and unrounded
    #[arg(long)]
    json: bool,
}

impl Evaluate {
    pub fn run(self, machine: Machine) -> Result<()> {
        let device = machine.device()?;
        let run = Run::open(&self.run)?;
        let mut labelled = self.corpus.read()?.labelled_part()?;
        run.rename_types(&self.corpus.path, &mut labelled.corpus)?;
        let unlabelled =
            || format!("{} has no labelled pair to score; use `relmine predict`", self.corpus.path.display());
        anyhow::ensure!(!labelled.labels.ids.is_empty(), unlabelled());
        show(score(&labelled.labels, &run.assign(&labelled.corpus, device)?).with_context(unlabelled)?, self.json)
    }
}

/// Score any tool's clusters against gold labels
#[derive(Args)]
#[command(after_help = "Example:\n  relmine score gold.txt found.txt --json")]
pub struct Score {
    /// One label a line, or a .csv or .tsv table. A label that is blank, no_relation, None, Other or N/A is not scored
    gold: PathBuf,
    /// One cluster a line, or a .csv or .tsv table, in the same order
    found: PathBuf,
    /// The column of GOLD that holds the labels [default: by its name, such as label, or the only one]
    #[arg(long, value_name = "NAME")]
    gold_column: Option<String>,
    /// The column of FOUND that holds the clusters [default: by its name, such as cluster, or the only one]
    #[arg(long, value_name = "NAME")]
    found_column: Option<String>,
    /// Print the scores as JSON, in per cent and unrounded
    #[arg(long)]
    json: bool,
}

impl Score {
    pub fn run(self) -> Result<()> {
        let gold = LabelFile { path: &self.gold, column: self.gold_column.as_deref() };
        let found = LabelFile { path: &self.found, column: self.found_column.as_deref() };
        let scores = Contingency::new(read_label_files(gold, found)?).scores();
        show(
            scores.with_context(|| format!("{} has no label to score; expected one a line", self.gold.display()))?,
            self.json,
        )
    }
}

fn show(scores: Scores, as_json: bool) -> Result<()> {
    if as_json {
        return print::json(&scores);
    }
    print::scores([("", &scores)]);
    Ok(())
}
