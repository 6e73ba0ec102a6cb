//! Adds POS tags and dependencies to a corpus through spaCy, keeping its own tokens.

use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::{Builder, Dataset, NewLink, NewPair};
use crate::{progress, store};

const BRIDGE: &str = include_str!("../../third_party/spacy_bridge.py");
pub const HOW_TO_INSTALL: &str = "run `make spacy`, or `pip install spacy && python3 -m spacy download en_core_web_sm`";
pub const DEFAULT_MODEL: &str = "en_core_web_sm";
/// A process takes seconds to start, so each needs this many sentences to be worth it.
const SENTENCES_FOR_A_PROCESS: usize = 5000;

#[derive(Deserialize)]
struct Parse {
    tags: Vec<String>,
    heads: Vec<usize>,
    arcs: Vec<String>,
    lemmas: Vec<String>,
}

/// `RELMINE_PYTHON`, or else the one that `make spacy` installs, or else `python3`.
pub fn python() -> PathBuf {
    let installed = || Some(store::cache_folder().ok()?.join("spacy/bin/python")).filter(|python| python.exists());
    std::env::var_os("RELMINE_PYTHON").map(PathBuf::from).or_else(installed).unwrap_or("python3".into())
}

/// The dataset with every sentence parsed by a spaCy model.
pub fn parse(dataset: &Dataset, model: &str) -> Result<Dataset> {
    let corpus = &dataset.corpus;
    let sentences = 0..corpus.sentence_count() as u32;
    let processes = (sentences.len() / SENTENCES_FOR_A_PROCESS).clamp(1, rayon::current_num_threads());
    let mut bridge = Command::new(python())
        .args(["-c", BRIDGE, "--model", model, "--processes", &processes.to_string()])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .with_context(|| format!("could not start {}; {HOW_TO_INSTALL}", python().display()))?;
    let pipes = bridge.stdin.take().zip(bridge.stdout.take()).zip(bridge.stderr.take());
    let ((input, output), mut errors) = pipes.context("the parser has no pipes")?;

    let mut builder = Builder::default();
    let mut complaints = String::new();
    let numbers = std::thread::scope(|scope| {
        // If the bridge stops reading, its own message says why.
        scope.spawn(|| {
            let mut input = BufWriter::new(input);
            sentences.clone().try_for_each(|sentence| {
                writeln!(input, "{}", serde_json::json!(Vec::from_iter(corpus.words(sentence))))
            })
        });
        scope.spawn(|| errors.read_to_string(&mut complaints));
        let bar = progress::bar("Parsing", sentences.len() as u64);
        let add = |(sentence, line): (u32, std::io::Result<String>)| {
            let Parse { tags, heads, arcs, lemmas } = serde_json::from_str(&line?)?;
            let links = heads.iter().zip(&arcs).zip(&lemmas).map(|((&head, arc), lemma)| NewLink { head, arc, lemma });
            bar.inc(1);
            builder.copy_sentence(
                corpus,
                sentence,
                &Vec::from_iter(tags.iter().map(String::as_str)),
                &Vec::from_iter(links),
            )
        };
        sentences.clone().zip(BufReader::new(output).lines()).map(add).collect::<Result<Vec<u32>>>()
    });
    let ended_well = bridge.wait()?.success();
    let numbers = numbers?;
    let complaint = complaints.trim().lines().last().unwrap_or("spaCy stopped early");
    ensure!(ended_well && numbers.len() == sentences.len(), "{complaint}");

    for (index, pair) in corpus.pairs().iter().enumerate() {
        builder.pair(numbers[pair.sentence as usize], NewPair::like(corpus, pair, dataset.labels.name(index)))?;
    }
    Ok(Dataset { skipped: dataset.skipped.clone(), doubts: dataset.doubts.clone(), ..builder.finish() })
}

/// `parse` with the default model, kept in the user's cache.
pub fn with_cache(dataset: &Dataset) -> Result<Dataset> {
    let key = store::hash_bytes(postcard::to_stdvec(&(BRIDGE, DEFAULT_MODEL, dataset))?);
    store::cached(&store::cache_folder()?.join("parses").join(key), || parse(dataset, DEFAULT_MODEL))
}
