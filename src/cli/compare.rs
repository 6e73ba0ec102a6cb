use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use serde::Serialize;

use super::print;
use crate::experiment::Split;
use crate::progress;
use crate::run::Run;
use crate::run::compare::{Comparison, Difference, ResamplingUnit, compare, usual_split};
use crate::table::Table;

/// Compare two runs, with a paired bootstrap interval for each metric
#[derive(Args)]
#[command(after_help = "Example:\n  relmine compare runs/etype-plus runs/my-idea")]
pub struct Compare {
    first: PathBuf,
    second: PathBuf,
    /// [default: test, else dev, else train]
    #[arg(long)]
    split: Option<Split>,
    /// How many times to resample the documents
    #[arg(long, default_value_t = 2000, value_parser = clap::value_parser!(u32).range(100..=1_000_000))]
    samples: u32,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[arg(long)]
    json: bool,
}

/// With fewer resampling units than this, a percentile interval is too narrow.
const MIN_UNIT_COUNT: usize = 30;

#[derive(Serialize)]
struct JsonRow<'a> {
    #[serde(flatten)]
    difference: &'a Difference,
    resampled: ResamplingUnit,
    resampled_count: usize,
}

fn format_warning(comparison: &Comparison) -> Option<String> {
    match &comparison.document_error {
        Some(error) => Some(format!(
            "The interval is too narrow if pairs share documents. The runs store no document ids, and their corpus \
             cannot supply them: {error:#}. Restore the corpus, or train again."
        )),
        None => (comparison.unit_count < MIN_UNIT_COUNT)
            .then(|| format!("The interval is unreliable, with fewer than {MIN_UNIT_COUNT} units to resample.")),
    }
}

impl Compare {
    pub fn run(self) -> Result<()> {
        let runs = [&Run::open(&self.first)?, &Run::open(&self.second)?];
        let split = self.split.map_or_else(|| usual_split(runs), Ok)?;
        let comparison = compare(runs, split, self.samples as usize, self.seed)?;
        let warning = format_warning(&comparison);
        let Comparison { differences, unit, unit_count, .. } = comparison;
        if self.json {
            if let Some(warning) = warning {
                progress::note(warning);
            }
            let rows = differences.iter().map(|difference| JsonRow {
                difference,
                resampled: unit,
                resampled_count: unit_count,
            });
            return print::json(&Vec::from_iter(rows));
        }
        let row = |&Difference { metric, first, second, difference, low, high }: &Difference| {
            let figures = [
                format!("{first:.1}"),
                format!("{second:.1}"),
                format!("{difference:+.1}"),
                format!("{low:+.1} to {high:+.1}"),
            ];
            [metric.title().to_owned()].into_iter().chain(figures).collect()
        };
        let mut table = Table::new(["", "First", "Second", "Difference", "95% interval"], differences.iter().map(row));
        table.title =
            format!("{} against {}, on the {} split", self.first.display(), self.second.display(), split.name());
        let units = match unit {
            ResamplingUnit::Documents => "documents",
            ResamplingUnit::Sentences => "sentences, since the split is not divided into documents",
            ResamplingUnit::DocumentsAndSentences => "documents and sentences outside any document",
            ResamplingUnit::Pairs => "pairs",
        };
        let count = progress::count(unit_count);
        table.notes.push(format!("The interval resamples {count} {units}. It does not cover the choice of seed."));
        table.notes.extend(warning);
        print::text(table.text());
        Ok(())
    }
}
