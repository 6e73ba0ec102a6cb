//! Named entities by token classification. A word takes its first piece's tag, so no entity cuts a word.

use std::ops::Range;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use tch::{Kind, Tensor};
use unicode_segmentation::UnicodeSegmentation;

use super::encoder::Encoder;
use super::{Checkpoint, Compute};
use crate::nn::bert::Sequence;
use crate::nn::linear::{Linear, Then};
use crate::nn::tensors::{Shared, to_vec};

#[derive(Clone, Debug, PartialEq)]
pub struct Entity {
    /// In bytes.
    pub span: Range<usize>,
    pub kind: String,
    /// The mean probability of its words' tags.
    pub score: f32,
}

pub struct EntityModel {
    encoder: Encoder,
    classifier: Shared<Linear>,
}

impl EntityModel {
    pub fn open(checkpoint: &Checkpoint, compute: Compute) -> Result<Self> {
        let labels = &checkpoint.labels;
        ensure!(
            labels.iter().any(|label| label == "O"),
            "{} does not tag entities: its labels are {labels:?}. Use a model such as dslim/bert-base-NER",
            checkpoint.name()
        );
        let encoder = Encoder::open(checkpoint, compute)?;
        let classifier = encoder.head_weights(compute.device)?.linear(
            &["classifier"],
            checkpoint.config.width(),
            labels.len() as i64,
        )?;
        Ok(Self { encoder, classifier: Shared(classifier) })
    }

    /// Each text's entities, in order. A text may be of any length.
    pub fn find(&self, texts: &[impl AsRef<str> + Sync]) -> Result<Vec<Vec<Entity>>> {
        let prepared = texts.par_iter().map(|text| self.words_and_windows(text.as_ref()));
        let (words, windows): (Vec<_>, Vec<_>) = prepared.collect::<Result<_>>()?;
        let windows: Vec<_> = windows.into_iter().flatten().collect();
        let classifier = &self.classifier;
        let predict_tags = |states: &Tensor| {
            let logits = classifier.forward(&states.select(1, 0), Then::Nothing); // [words, labels]
            let (probabilities, label_indices) = logits.softmax(1, None).max_dim(1, false);
            Tensor::stack(&[label_indices.to_kind(Kind::Float), probabilities], 1)
        };
        let tags: Vec<f32> =
            self.encoder.run(&windows, &[0], predict_tags, drop)?.as_ref().map(to_vec).unwrap_or_default();
        let labels = &self.encoder.checkpoint.labels;
        let mut tags = tags.chunks(2).map(|tag| (labels[tag[0] as usize].as_str(), tag[1]));
        Ok(words.into_iter().map(|words| group(words.into_iter().zip(&mut tags))).collect())
    }

    /// The words' bytes, and overlapping windows that between them want each word's first token once.
    fn words_and_windows(&self, text: &str) -> Result<(Vec<Range<usize>>, Vec<Sequence>)> {
        let tokenizer = &self.encoder.tokenizer;
        let tokens = tokenizer.tokens(text)?;
        // Some tokenizers split only at spaces, and would leave a comma on a name.
        let breaks: Vec<_> = text.split_word_bound_indices().map(|(at, _)| at).collect();
        let (mut words, mut firsts) = (Vec::<Range<usize>>::new(), Vec::<usize>::new());
        for (at, token) in tokens.iter().enumerate() {
            let Some(piece) = text.get(token.bytes.clone()).filter(|piece| !piece.trim().is_empty()) else { continue };
            let start = token.bytes.end - piece.trim_start().len();
            let same_word = firsts.last().is_some_and(|&first| tokens[first].word == token.word);
            match words.last_mut() {
                Some(word) if start < word.end || (same_word && breaks.binary_search(&start).is_err()) => {
                    word.end = word.end.max(token.bytes.end);
                }
                _ => {
                    words.push(start..token.bytes.end);
                    firsts.push(at);
                }
            }
        }
        let (room, mut windows, mut rest) = (tokenizer.room(), Vec::new(), firsts.as_slice());
        let margin = room / 8;
        while let Some(&next) = rest.first() {
            let start = next.saturating_sub(margin).min(tokens.len().saturating_sub(room));
            let end = tokens.len().min(start + room);
            let (read, later) = rest.split_at(rest.partition_point(|&at| end == tokens.len() || at + margin < end));
            windows.push(tokenizer.single(tokens[start..end].iter().map(|t| t.id), read.iter().map(|at| at - start)));
            rest = later;
        }
        Ok((words, windows))
    }
}

/// Joins tagged words into entities, under the IOB, IOBES and BILOU schemes or with bare types.
fn group<'a>(words: impl Iterator<Item = (Range<usize>, (&'a str, f32))>) -> Vec<Entity> {
    let mut entities = Vec::<Entity>::new();
    // The words so far of an entity that may go on.
    let mut open = 0.0;
    for (span, (tag, score)) in words {
        let (place, kind) = tag.split_once('-').filter(|(place, _)| place.len() == 1).unwrap_or(("I", tag));
        match entities.last_mut() {
            _ if tag == "O" => {}
            Some(last) if open > 0.0 && last.kind == kind && matches!(place, "I" | "E" | "L") => {
                open += 1.0;
                last.span.end = span.end;
                last.score += (score - last.score) / open;
            }
            _ => {
                open = 1.0;
                entities.push(Entity { span, kind: kind.to_owned(), score });
            }
        }
        if tag == "O" || !matches!(place, "B" | "I") {
            open = 0.0;
        }
    }
    entities
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags_of_every_scheme_become_entities() {
        let grouped = |tags: &str| -> Vec<_> {
            let words = tags.split(' ').enumerate().map(|(at, tag)| (at..at + 1, (tag, 1.0)));
            group(words).into_iter().map(|entity| format!("{}{:?}", entity.kind, entity.span)).collect()
        };
        assert_eq!(grouped("B-PER I-PER B-PER O I-PER I-LOC"), ["PER0..2", "PER2..3", "PER4..5", "LOC5..6"]);
        assert_eq!(grouped("S-A I-A E-A I-A U-B L-B"), ["A0..1", "A1..3", "A3..4", "B4..5", "B5..6"]);
        assert_eq!(grouped("GENE GENE O cell-line"), ["GENE0..2", "cell-line3..4"]);
    }
}
