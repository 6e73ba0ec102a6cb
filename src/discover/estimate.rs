//! Says how much there is to do, and about how long it will take here.

use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::HumanDuration;
use rayon::prelude::*;

use super::Settings;
use super::input::Input;
use crate::pretrained::{Checkpoint, Compute, EntailmentModel};
use crate::progress::{self, count};
use crate::text;

/// Fewer bytes than this take seconds.
const WORTH_TIMING: usize = 30_000;
const SENTENCE: &str = "The committee met in the old town hall on the first day of spring, and after a long debate about \
    the harbour it agreed to ask the regional council for more time and money.";
/// The whole job's time for a byte of text, or of a marked pair's sentence, as a multiple of the screening model's.
const RAW_COST: f64 = 12.0;
const MARKED_COST: f64 = 8.0;

pub(super) fn announce(input: &Input, settings: &Settings, compute: Compute) -> Result<()> {
    let (bytes, cost, unit) = match input {
        Input::Raw(documents) => {
            let sentences: usize = documents.par_iter().map(|document| text::sentences(&document.text).len()).sum();
            progress::note(format!("Documents: {}. Sentences: {}.", count(documents.len()), count(sentences)));
            (documents.iter().map(|document| document.text.len()).sum(), RAW_COST, "documents")
        }
        Input::Marked(dataset) => {
            let (corpus, pairs) = (&dataset.corpus, dataset.corpus.pairs());
            progress::note(format!(
                "Marked pairs: {}. Sentences: {}.",
                count(pairs.len()),
                count(corpus.sentence_count())
            ));
            let words = pairs.iter().flat_map(|pair| corpus.words(pair.sentence));
            (words.map(|word| word.len() + 1).sum::<usize>(), MARKED_COST, "pairs")
        }
    };
    if bytes < WORTH_TIMING {
        return Ok(());
    }
    let model = EntailmentModel::open(&Checkpoint::find(&settings.screen)?, settings.apply_precision(compute))?;
    let sample = vec![(SENTENCE, ""); if compute.device.is_cuda() { 512 } else { 12 * rayon::current_num_threads() }];
    // The first call loads the weights.
    model.entails(&sample[..1])?;
    let began = Instant::now();
    model.entails(&sample)?;
    let seconds = began.elapsed().as_secs_f64() / (sample.len() * SENTENCE.len()) as f64 * bytes as f64 * cost;
    let hint = if seconds > 120.0 { format!(" To try a few {unit} first, add --limit N.") } else { String::new() };
    let time = HumanDuration(Duration::from_secs_f64(seconds));
    progress::note(format!("This will take about {time}, or less for text seen before.{hint}"));
    Ok(())
}
