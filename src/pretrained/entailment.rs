//! Whether one text follows from another, by a model trained on natural language inference.

use anyhow::{Context, Result};
use rayon::prelude::*;
use tch::Tensor;

use super::encoder::Encoder;
use super::{Checkpoint, Compute, Precision, single_spaced};
use crate::nn::linear::{Linear, Then};
use crate::nn::tensors::{Shared, to_vec};

/// Probabilities, which leave the rest to "neutral".
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Verdict {
    pub entailment: f32,
    /// Zero for a model that has no such label.
    pub contradiction: f32,
}

pub struct EntailmentModel {
    encoder: Encoder,
    head: Shared<[Linear; 2]>,
    entailment: usize,
    contradiction: Option<usize>,
}

impl EntailmentModel {
    pub fn open(checkpoint: &Checkpoint, compute: Compute) -> Result<Self> {
        let labels = &checkpoint.labels;
        let label = |start: &str| labels.iter().position(|label| label.to_lowercase().starts_with(start));
        let entailment = label("entail").with_context(|| {
            format!(
                "{} has no label \"entailment\" among {labels:?}; use a model such as FacebookAI/roberta-large-mnli",
                checkpoint.name()
            )
        })?;
        let encoder = Encoder::open(checkpoint, compute)?;
        let (weights, width) = (encoder.head_weights(compute.device)?, checkpoint.config.width());
        let (pool, classify) = match checkpoint.config.model_type.as_str() {
            "bert" => ("pooler.dense", "classifier"),
            _ => ("classifier.dense", "classifier.out_proj"),
        };
        let head = [weights.linear(&[pool], width, width)?, weights.linear(&[classify], width, labels.len() as i64)?];
        Ok(Self { encoder, head: Shared(head), entailment, contradiction: label("contradict") })
    }

    pub fn precision(&self) -> Precision {
        self.encoder.compute.precision
    }

    /// For each premise and hypothesis, the probability that the first entails the second.
    pub fn entails(&self, pairs: &[(impl AsRef<str> + Sync, impl AsRef<str> + Sync)]) -> Result<Vec<f32>> {
        Ok(self.judge(pairs)?.into_iter().map(|verdict| verdict.entailment).collect())
    }

    pub fn judge(&self, pairs: &[(impl AsRef<str> + Sync, impl AsRef<str> + Sync)]) -> Result<Vec<Verdict>> {
        let (tokenizer, head) = (&self.encoder.tokenizer, &self.head);
        let sequences = pairs.par_iter().map(|(premise, hypothesis)| {
            Ok(tokenizer.pair(
                &tokenizer.ids(&single_spaced(premise.as_ref()))?,
                &tokenizer.ids(&single_spaced(hypothesis.as_ref()))?,
            ))
        });
        let compute_probabilities = |states: &Tensor| {
            let [pool, classify] = &**head;
            let pooled = pool.forward(&states.select(1, 0), Then::Nothing).tanh(); // [pairs, width]
            classify.forward(&pooled, Then::Nothing).softmax(1, None)
        };
        let probabilities =
            self.encoder.run(&sequences.collect::<Result<Vec<_>>>()?, &[0], compute_probabilities, drop)?;
        let probabilities: Vec<f32> = probabilities.as_ref().map(to_vec).unwrap_or_default();
        let verdicts = probabilities.chunks(self.encoder.checkpoint.labels.len()).map(|by_label| Verdict {
            entailment: by_label[self.entailment],
            contradiction: self.contradiction.map_or(0.0, |label| by_label[label]),
        });
        Ok(verdicts.collect())
    }
}
