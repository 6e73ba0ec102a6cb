//! A masked language model: its states at a prompt's masks, and the words that it would put there.

use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow, ensure};
use rayon::prelude::*;
use tch::{Device, Kind, Tensor};

use super::encoder::Encoder;
use super::{Checkpoint, Compute, MarkedText, Precision, Prompt};
use crate::nn::linear::{Linear, Then};
use crate::nn::tensors::Shared;
use crate::nn::weights::{Norm, WORDS};

/// The layers that make a pair's vector, counted back from the last, which is 0.
const LAYERS: [usize; 2] = [1, 0];

pub struct MaskedModel {
    pub(super) encoder: Encoder,
    mask: u32,
    head: OnceLock<Result<Shared<WordHead>, String>>,
}

impl MaskedModel {
    pub fn open(checkpoint: &Checkpoint, compute: Compute) -> Result<Self> {
        let encoder = Encoder::open(checkpoint, compute)?;
        let mask = encoder.tokenizer.mask();
        let mask =
            mask.with_context(|| format!("{} has no mask token; use a masked language model", checkpoint.name()))?;
        Ok(Self { encoder, mask, head: OnceLock::new() })
    }

    pub fn width(&self) -> usize {
        self.encoder.checkpoint.config.hidden_size.into()
    }

    pub fn precision(&self) -> Precision {
        self.encoder.compute.precision
    }

    /// One pair's masks, layers and width.
    pub fn shape(&self, prompt: &Prompt) -> [i64; 3] {
        [prompt.masks(), LAYERS.len(), self.width()].map(|n| n as i64)
    }

    /// Float32 [pairs, masks, layers, width], on the CPU.
    pub fn embed(&self, prompt: &Prompt, pairs: &[MarkedText]) -> Result<Tensor> {
        self.embed_counting(prompt, pairs, || {})
    }

    pub(super) fn embed_counting(
        &self,
        prompt: &Prompt,
        pairs: &[MarkedText],
        one_done: impl Fn() + Sync,
    ) -> Result<Tensor> {
        let filled = pairs.par_iter().map(|pair| prompt.fill(pair, &self.encoder.tokenizer, self.mask));
        let sequences = filled.collect::<Result<Vec<_>>>()?;
        let report_progress = |pair_count| {
            for _ in 0..pair_count {
                one_done();
            }
        };
        let states = self.encoder.run(&sequences, &LAYERS, Tensor::shallow_clone, report_progress)?;
        let [mask_count, layer_count, width] = self.shape(prompt);
        let states = states.unwrap_or_else(|| Tensor::zeros([0], (Kind::Float, Device::Cpu)));
        Ok(states.view([pairs.len() as i64, mask_count, layer_count, width]))
    }

    /// The likeliest whole words, with their probabilities, for each of the last layer's `states`, [rows, width].
    pub fn top_words(&self, states: &Tensor, count: usize) -> Result<Vec<Vec<(String, f32)>>> {
        let shape = states.size();
        ensure!(shape.len() == 2 && shape[1] == self.width() as i64, "{shape:?} is not the shape of a list of states");
        let head = self.head.get_or_init(|| WordHead::load(&self.encoder).map(Shared).map_err(|e| format!("{e:#}")));
        let Shared(head) = head.as_ref().map_err(|error| anyhow!("{error}"))?;
        let mut words = Vec::new();
        for states in states.to_device(Device::Cpu).to_kind(Kind::Float).split(256, 0) {
            let hidden = head.norm.forward(&head.dense.forward(&states, Then::Gelu));
            let chances = head.decoder.forward(&hidden, Then::Nothing).softmax(1, None); // [rows, vocabulary]
            // Enough that `count` remain when the pieces of words are left out.
            let looked_at = chances.size()[1].min(8 * count as i64 + 64);
            let (chances, ids) = chances.topk(looked_at, 1, true, true);
            for (chances, ids) in chances.unbind(0).iter().zip(ids.unbind(0)) {
                let ranked = Vec::<i64>::try_from(ids)?.into_iter().zip(Vec::<f32>::try_from(chances)?);
                let whole = ranked.filter_map(|(id, chance)| Some((self.encoder.tokenizer.word(id as u32)?, chance)));
                words.push(whole.take(count).collect());
            }
        }
        Ok(words)
    }
}

struct WordHead {
    dense: Linear,
    norm: Norm,
    decoder: Linear,
}

impl WordHead {
    fn load(encoder: &Encoder) -> Result<Self> {
        let (weights, config) = (encoder.head_weights(Device::Cpu)?, &encoder.checkpoint.config);
        let (width, words) = (config.width(), config.vocab_size.into());
        let (head, dense, norm) = match config.model_type.as_str() {
            "bert" => ("cls.predictions", "transform.dense", "transform.LayerNorm"),
            _ => ("lm_head", "dense", "layer_norm"),
        };
        let named = |part: &str| format!("{head}.{part}");
        ensure!(
            weights.has(&named(&format!("{dense}.weight"))),
            "{} was saved without the head that guesses words; use a masked language model such as FacebookAI/roberta-base",
            encoder.checkpoint.name()
        );
        // Tied tensors are stored once.
        let either = |own: String, tied: String| if weights.has(&own) { own } else { tied };
        let weight = either(named("decoder.weight"), WORDS.into());
        let bias = either(named("decoder.bias"), named("bias"));
        Ok(Self {
            dense: weights.linear(&[named(dense)], width, width)?,
            norm: weights.norm(&named(norm), width, config.layer_norm_eps)?,
            decoder: Linear::Float {
                weight: weights.tensor(&weight, &[words, width])?,
                bias: weights.tensor(&bias, &[words])?,
            },
        })
    }
}
