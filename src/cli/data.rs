use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};

use super::output::check_extension;
use super::print;
use crate::corpus::read::{self, Layout};
use crate::corpus::write::{Format, write};
use crate::corpus::{Dataset, Stats, fetch, parse};
use crate::experiment::data_folder;
use crate::input::get_extension;
use crate::progress::{self, count};
use crate::store;

#[derive(Args)]
pub struct CorpusFile {
    /// A file in any layout, or - for standard input
    #[arg(value_name = "CORPUS")]
    pub path: PathBuf,
    /// [default: read from the content]
    #[arg(long, ignore_case = true)]
    pub layout: Option<Layout>,
    /// For a file that is not Unicode, such as latin1. With utf-8, bad bytes are replaced rather than refused
    #[arg(long)]
    encoding: Option<String>,
}

impl CorpusFile {
    pub fn read(&self) -> Result<Dataset> {
        read::read(&self.path, read::Options { layout: self.layout, encoding: self.encoding.as_deref() })
    }
}

#[derive(Args)]
pub struct Output {
    /// The layout to write [default: by the ending of --out, .jsonl for opennre and .tsv or .txt for tsv; else tacred]
    #[arg(long, visible_alias = "format", ignore_case = true)]
    to: Option<Format>,
    /// [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl Output {
    fn format(&self) -> Format {
        self.to.unwrap_or(match self.out.as_deref().map(get_extension).as_deref() {
            Some("jsonl" | "ndjson") => Format::Opennre,
            Some("tsv" | "txt") => Format::Tsv,
            _ => Format::Tacred,
        })
    }

    /// Refuses `--out` before any long work. The input has more than its pairs, so it is never replaced.
    fn check_against(&self, input: &CorpusFile) -> Result<()> {
        let Some(out) = &self.out else { return Ok(()) };
        store::register_input(&input.path);
        store::check_output(out)?;
        match self.format() {
            Format::Tacred => check_extension(out, &["json"]),
            Format::Opennre => check_extension(out, &["jsonl", "ndjson", "json"]),
            Format::Tsv => check_extension(out, &["tsv"]),
        }
    }

    fn write(&self, dataset: &Dataset) -> Result<()> {
        print::to(self.out.as_deref(), |out| write(dataset, self.format(), out))?;
        let pairs = count(dataset.corpus.pairs().len());
        self.out.iter().for_each(|out| progress::note(format!("Wrote {pairs} pairs to {}", out.display())));
        Ok(())
    }
}

/// Count, convert, parse or fetch corpora
#[derive(Subcommand)]
pub enum Data {
    /// Count a corpus's pairs, labels and skipped rows
    #[command(after_help = "Example:\n  relmine data stats test.json --json")]
    Stats {
        #[command(flatten)]
        corpus: CorpusFile,
        #[arg(long)]
        json: bool,
    },
    /// Write a corpus in another layout
    #[command(after_help = "Example:\n  relmine data convert dev_revised.json --to opennre --out dev.jsonl")]
    Convert {
        #[command(flatten)]
        corpus: CorpusFile,
        #[command(flatten)]
        output: Output,
    },
    /// Add POS tags and dependencies with spaCy, keeping the corpus's tokens. `make spacy` installs it
    #[command(after_help = "Example:\n  relmine data parse test.json --out test-parsed.json")]
    Parse {
        #[command(flatten)]
        corpus: CorpusFile,
        #[command(flatten)]
        output: Output,
        /// A spaCy model that is installed beside it
        #[arg(long, default_value = parse::DEFAULT_MODEL)]
        model: String,
    },
    /// Get public corpora from their publishers, and check their hashes
    #[command(after_help = "Examples:\n  relmine data fetch\n  relmine data fetch nyt24-typed --from /mnt/corpora")]
    Fetch {
        /// re-docred, wiki80, fewrel, nyt-fb-sample, raw-wikinews or nyt24-typed
        #[arg(default_values = ["re-docred", "wiki80"])]
        names: Vec<String>,
        /// A folder that holds NAME/FILE for each, or the address of a mirror
        #[arg(long, value_name = "FOLDER")]
        from: Option<String>,
        /// [default: $RELMINE_DATA, or data]
        #[arg(long, value_name = "FOLDER")]
        out: Option<PathBuf>,
    },
}

impl Data {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Stats { corpus, json: true } => print::json(&corpus.read()?.stats())?,
            Self::Stats { corpus, json: false } => print_stats(&corpus.read()?.stats()),
            Self::Convert { corpus, output } => {
                output.check_against(&corpus)?;
                output.write(&corpus.read()?)?;
            }
            Self::Parse { corpus, output, model } => {
                output.check_against(&corpus)?;
                ensure!(
                    output.format() != Format::Opennre,
                    "OpenNRE's layout cannot hold a parse; use --to tacred or --to tsv"
                );
                output.write(&parse::parse(&corpus.read()?, &model)?)?;
            }
            Self::Fetch { names, from, out } => {
                for corpus in fetch::find(&names)? {
                    let paths = corpus.fetch(&out.clone().unwrap_or_else(data_folder), from.as_deref())?;
                    progress::note(format!("{} is by {}. Licence: {}", corpus.name, corpus.credit, corpus.licence));
                    paths.iter().for_each(|path| say!("{}", path.display()));
                }
            }
        }
        Ok(())
    }
}

fn print_stats(stats: &Stats) {
    let yes_or_no = |has| if has { "yes" } else { "no" }.to_owned();
    let lines = [
        ("pairs", count(stats.pairs)),
        ("labelled", count(stats.labelled)),
        ("relations", count(stats.relations)),
        ("sentences", count(stats.sentences)),
        ("entities", count(stats.entities)),
        ("types", if stats.types.is_empty() { "none".to_owned() } else { stats.types.join(", ") }),
        ("POS tags", yes_or_no(stats.has_pos_tags)),
        ("paths", yes_or_no(stats.has_paths)),
        ("skipped", count(stats.skipped)),
    ];
    lines.iter().for_each(|(name, value)| say!("{name:10} {value}"));
    stats.skipped_by_reason.lines().for_each(|line| say!("{:10} {line}", ""));
}
