use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use serde::Serialize;

use super::discover::Input;
use super::{Machine, print};
use crate::corpus::{Dataset, PairLocation};
use crate::discover::{self, Folder};
use crate::models::Assignment;
use crate::run::Run;

/// Apply a run to new text, as JSON Lines on standard output
#[derive(Args)]
#[command(
    after_help = "Examples:\n  relmine predict runs/articles new.csv > pairs.jsonl\n  relmine predict runs/march16 test.json > clusters.jsonl"
)]
pub struct Predict {
    run: PathBuf,
    #[command(flatten)]
    input: Input,
}

#[derive(Serialize)]
struct Line<'a> {
    head: &'a str,
    tail: &'a str,
    sentence: &'a str,
    cluster: u32,
    confidence: f32,
    relation: Option<&'a str>,
    #[serde(flatten)]
    location: PairLocation,
}

impl Predict {
    pub fn run(self, machine: Machine) -> Result<()> {
        let (compute, folder, sources) = (machine.compute()?, Folder::open(self.run)?, self.input.sources());
        if folder.is_discovery() {
            return print::to(None, |out| {
                discover::predict(&folder, &sources, compute, |line| {
                    Ok(writeln!(out, "{}", serde_json::to_string(&line)?)?)
                })
            });
        }
        let run = Run::open(&folder.0)?;
        let Dataset { mut corpus, locations, .. } = sources.read_marked(&sources.paths, sources.encoding.as_deref())?;
        if let [only] = &sources.paths[..] {
            run.rename_types(only, &mut corpus)?;
        }
        let assignments = run.assign(&corpus, compute.device)?;
        print::to(None, |out| {
            for ((pair, location), Assignment { cluster, confidence }) in
                corpus.pairs().iter().zip(locations).zip(assignments)
            {
                let (head, tail) = (corpus.text(pair.head.name), corpus.text(pair.tail.name));
                let sentence = &corpus.sentence_text(pair.sentence);
                let line = Line { head, tail, sentence, cluster, confidence, relation: None, location };
                serde_json::to_writer(&mut *out, &line)?;
                writeln!(out)?;
            }
            Ok(())
        })
    }
}
