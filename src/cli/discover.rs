use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;

use super::output::{Compression, check_extension};
use super::{Machine, relations};
use crate::corpus::read::Layout;
use crate::discover::{Job, NamesOption, Sources, discover};
use crate::yaml::Override;

/// Find named relations and verified triples in documents. A rerun updates the run, and keeps its earlier options
#[derive(Args)]
#[command(after_help = "\
Examples:
  relmine discover articles.csv --limit 20
  relmine discover reports/ --out runs/reports
  relmine discover abstracts.jsonl --names genes.csv --set entities=null")]
pub struct Discover {
    #[command(flatten)]
    input: Input,
    /// The number of clusters [default: chosen from the data]
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u32).range(1..))]
    clusters: Option<u32>,
    /// [default: 1]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The run's folder [default: runs/NAME, after the input]
    #[arg(long, value_name = "RUN")]
    out: Option<PathBuf>,
    /// Your own entities: a CSV file of name, type and, if you like, the name to report
    #[arg(long, value_name = "FILE")]
    names: Option<PathBuf>,
    /// Stop using the list of names that an earlier --names gave
    #[arg(long, conflicts_with = "names")]
    no_names: bool,
    /// Remove from the run the documents that INPUT no longer holds
    #[arg(long)]
    drop_missing: bool,
    /// The model that clusters the pairs: a YAML file, or a shipped experiment [default: prompt]
    #[arg(long)]
    experiment: Option<PathBuf>,
    /// A YAML file of entities, values, pairs, screen, verifier, screen_threshold, threshold, least_support and precision
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// Override a setting, such as threshold=0.98, or a key of the experiment, such as model.encoder=NAME
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<Override>,
    /// Write all that is put to the models, with each claim's score, as JSON Lines
    #[arg(long, value_name = "FILE")]
    log_calls: Option<PathBuf>,
}

#[derive(Args)]
pub struct Input {
    /// Text files, folders, CSV or JSON Lines with a text column, files of marked pairs, or - for standard input
    #[arg(value_name = "INPUT", required = true)]
    paths: Vec<PathBuf>,
    /// The column or key that holds the text [default: told by its name or its content]
    #[arg(long, value_name = "NAME", conflicts_with = "layout")]
    text_column: Option<String>,
    /// Read only the first N documents, or marked pairs
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    limit: Option<u64>,
    /// The layout of files with marked pairs [default: read from the content]
    #[arg(long, ignore_case = true)]
    layout: Option<Layout>,
    /// For files that are not Unicode, such as latin1
    #[arg(long)]
    encoding: Option<String>,
}

impl Input {
    pub fn sources(self) -> Sources {
        let Self { paths, text_column, limit, layout, encoding } = self;
        Sources { paths, layout, encoding, text_column, limit: limit.map(|limit| limit as usize) }
    }
}

impl Discover {
    pub fn run(self, machine: Machine) -> Result<()> {
        let compute = machine.compute()?;
        if let Some(path) = &self.log_calls {
            check_extension(path, &["jsonl", "ndjson", "json"])?;
            ensure!(Compression::from_path(path).is_none(), "--log-calls is not compressed; use the extension .jsonl");
        }
        let mut overrides = self.set;
        overrides.extend(self.clusters.map(|count| Override { key: "model.clusters".into(), value: count.into() }));
        overrides.extend(self.seed.map(|seed| Override { key: "seed".into(), value: seed.into() }));
        let job = Job {
            sources: self.input.sources(),
            experiment: self.experiment,
            settings: self.settings,
            overrides,
            names: match self.names {
                Some(path) => NamesOption::File(path),
                None if self.no_names => NamesOption::None,
                None => NamesOption::Remembered,
            },
            out: self.out,
            call_log: self.log_calls,
            drop_missing: self.drop_missing,
        };
        let (folder, findings) = discover(job, compute)?;
        relations::summarise(&folder, &findings, 12)
    }
}
