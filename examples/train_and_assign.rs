//! Trains a shipped experiment, then applies the run to other pairs.
//!
//!     cargo run --release --example train_and_assign -- RUN experiments/sample/reference.json

use std::path::Path;

use anyhow::{Result, bail};
use relmine::experiment::{Experiment, Source, Split};
use relmine::nn::threads;
use relmine::train::{Options, train};

/// One line for each pair.
fn train_and_assign(folder: &Path, pairs: &Path) -> Result<Vec<String>> {
    // With this, the answers are the same on any number of threads.
    threads::use_threads(None);
    let experiment =
        Experiment::read(Path::new("etype-plus"), &["training.epochs=5".parse().map_err(anyhow::Error::msg)?])?;
    let options = Options::default();
    let run = train(&experiment, folder, options)?;
    eprintln!("Test B³: {:.1}", run.scores[&Split::Test].b3_f1);

    let mut corpus = Source::file(pairs, None).read()?.corpus;
    run.rename_types(pairs, &mut corpus)?;
    let assigned = corpus.pairs().iter().zip(run.assign(&corpus, options.device)?);
    let lines = assigned.map(|(pair, assignment)| {
        format!("{}\t{}\t{}", assignment.cluster, corpus.text(pair.head.name), corpus.text(pair.tail.name))
    });
    Ok(lines.collect())
}

fn main() -> Result<()> {
    let [_, folder, pairs] = &Vec::from_iter(std::env::args_os())[..] else {
        bail!("usage: train_and_assign RUN PAIRS")
    };
    train_and_assign(folder.as_ref(), pairs.as_ref())?.iter().for_each(|line| println!("{line}"));
    Ok(())
}
