//! The frozen encoder of BERT, RoBERTa and XLM-R. A batch is its sequences' tokens end to end, with no padding.

use anyhow::{Result, ensure};
use serde::Deserialize;
use tch::{Kind, Tensor};

use super::linear::{Linear, Then, fused_attention};
use super::weights::{Norm, Weights};

/// The part of Hugging Face's `config.json` that shapes the encoder.
#[derive(Clone, Debug, Deserialize)]
pub struct Config {
    pub model_type: String,
    pub vocab_size: u32,
    pub hidden_size: u16,
    pub num_hidden_layers: usize,
    num_attention_heads: u16,
    intermediate_size: u32,
    max_position_embeddings: u32,
    type_vocab_size: u32,
    hidden_act: String,
    #[serde(default = "bert_epsilon")]
    pub layer_norm_eps: f64,
    pad_token_id: Option<u32>,
    position_embedding_type: Option<String>,
}

fn bert_epsilon() -> f64 {
    1e-12
}

impl Config {
    /// CamemBERT is RoBERTa under another name.
    pub const MODEL_TYPES: [&str; 4] = ["bert", "roberta", "xlm-roberta", "camembert"];

    pub fn check(&self) -> Result<()> {
        ensure!(self.hidden_act == "gelu", "its activation is {}, and only gelu is supported", self.hidden_act);
        let positions = self.position_embedding_type.as_deref().unwrap_or("absolute");
        ensure!(positions == "absolute", "its positions are {positions}, and only absolute ones are supported");
        let heads = self.num_attention_heads;
        ensure!(heads > 0 && self.hidden_size.is_multiple_of(heads), "hidden_size is not a multiple of its heads");
        ensure!(self.num_hidden_layers > 0 && self.longest() >= 16, "it has no layers, or too few positions");
        Ok(())
    }

    pub fn width(&self) -> i64 {
        self.hidden_size.into()
    }

    /// RoBERTa counts positions from just after its padding token's id.
    fn first_position(&self) -> u32 {
        if self.model_type == "bert" { 0 } else { self.pad_token_id.unwrap_or(1) + 1 }
    }

    /// The most tokens in one sequence.
    pub fn longest(&self) -> usize {
        self.max_position_embeddings.saturating_sub(self.first_position()) as usize
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sequence {
    pub ids: Vec<u32>,
    /// Where the second text of a pair starts.
    pub second: Option<usize>,
    /// The positions whose states are read.
    pub wanted: Vec<usize>,
}

pub struct Bert {
    config: Config,
    words: Tensor,
    positions: Tensor,
    segments: Tensor,
    norm: Norm,
    layers: Vec<Layer>,
}

impl Bert {
    /// With `typical` sequences, whose activations set the scales, the layers are turned to 8 bits.
    pub fn load(config: &Config, weights: &Weights, typical: Option<&[&Sequence]>) -> Result<Self> {
        let width = config.width();
        let table = |name: &str, rows: u32| {
            weights.tensor(&format!("embeddings.{name}_embeddings.weight"), &[rows.into(), width])
        };
        let mut bert = Self {
            config: config.clone(),
            words: table("word", config.vocab_size)?,
            positions: table("position", config.max_position_embeddings)?,
            segments: table("token_type", config.type_vocab_size)?,
            norm: weights.norm("embeddings.LayerNorm", width, config.layer_norm_eps)?,
            layers: Vec::new(),
        };
        let mut typical = typical.map(|batch| (batch, bert.embed(batch)));
        for index in 0..config.num_hidden_layers {
            let mut layer = Layer::load(config, weights, index)?;
            if let Some((batch, states)) = &mut typical {
                *states = layer.quantise(states, batch);
            }
            bert.layers.push(layer);
        }
        Ok(bert)
    }

    /// The states at the wanted positions, as float32 [positions, layers, width] on the model's device.
    ///
    /// `layers` count back from the last, which is 0, and must all exist. Sequences of one length run fastest side by side.
    pub fn states(&self, batch: &[&Sequence], layers: &[usize]) -> Tensor {
        let (mut wanted, mut start) = (Vec::new(), 0);
        for sequence in batch {
            wanted.extend(sequence.wanted.iter().map(|position| (start + position) as i64));
            start += sequence.ids.len();
        }
        let wanted = self.indices(&wanted);
        let top = layers.iter().copied().min().unwrap_or(0);
        let mut states = self.embed(batch); // [tokens, width]
        let mut read: Vec<_> = layers.iter().map(|_| Tensor::new()).collect();
        for (depth, layer) in self.layers.iter().rev().enumerate().skip(top).rev() {
            states = layer.forward(&states, batch, (depth == top).then_some(&wanted), |_| {});
            for (slot, _) in read.iter_mut().zip(layers).filter(|(_, asked)| **asked == depth) {
                *slot = if depth == top { states.shallow_clone() } else { states.index_select(0, &wanted) };
            }
        }
        Tensor::stack(&read, 1).to_kind(Kind::Float)
    }

    fn indices(&self, values: &[i64]) -> Tensor {
        Tensor::from_slice(values).to_device(self.words.device())
    }

    fn embed(&self, batch: &[&Sequence]) -> Tensor {
        let (mut words, mut positions, mut segments) = (Vec::new(), Vec::new(), Vec::new());
        for sequence in batch {
            let second =
                sequence.second.filter(|_| self.config.model_type == "bert" && self.config.type_vocab_size > 1);
            for (position, &id) in sequence.ids.iter().enumerate() {
                words.push(i64::from(id));
                positions.push(position as i64 + i64::from(self.config.first_position()));
                segments.push(i64::from(second.is_some_and(|start| position >= start)));
            }
        }
        let mut sum = self.words.index_select(0, &self.indices(&words));
        sum += self.segments.index_select(0, &self.indices(&segments));
        sum += self.positions.index_select(0, &self.indices(&positions));
        self.norm.forward(&sum)
    }
}

struct Layer {
    heads: i64,
    query_key_value: Linear,
    mix: Linear,
    attention_norm: Norm,
    widen: Linear,
    narrow: Linear,
    output_norm: Norm,
}

impl Layer {
    fn load(config: &Config, weights: &Weights, index: usize) -> Result<Self> {
        let (width, inner) = (config.width(), config.intermediate_size.into());
        let named = |name: &str| format!("encoder.layer.{index}.{name}");
        let attention = ["query", "key", "value"].map(|part| named(&format!("attention.self.{part}")));
        Ok(Self {
            heads: config.num_attention_heads.into(),
            query_key_value: weights.linear(&attention, width, width)?,
            mix: weights.linear(&[named("attention.output.dense")], width, width)?,
            attention_norm: weights.norm(&named("attention.output.LayerNorm"), width, config.layer_norm_eps)?,
            widen: weights.linear(&[named("intermediate.dense")], width, inner)?,
            narrow: weights.linear(&[named("output.dense")], inner, width)?,
            output_norm: weights.norm(&named("output.LayerNorm"), width, config.layer_norm_eps)?,
        })
    }

    /// [tokens, width] to the same, or to the rows in `only`. `watch` is shown the four linear layers' inputs.
    fn forward(
        &self,
        states: &Tensor,
        batch: &[&Sequence],
        only: Option<&Tensor>,
        mut watch: impl FnMut([&Tensor; 4]),
    ) -> Tensor {
        let kept = |rows: &Tensor| only.map_or_else(|| rows.shallow_clone(), |only| rows.index_select(0, only));
        let context = kept(&self.attend(&self.query_key_value.forward(states, Then::Nothing), batch));
        let attended = self.attention_norm.forward(&self.mix.forward(&context, Then::Add(&kept(states))));
        let wide = self.widen.forward(&attended, Then::Gelu); // [tokens, inner]
        watch([states, &context, &attended, &wide]);
        self.output_norm.forward(&self.narrow.forward(&wide, Then::Add(&attended)))
    }

    /// [tokens, 3 * width] to [tokens, width]. A run of sequences of one length is one call, and needs no mask.
    fn attend(&self, projected: &Tensor, batch: &[&Sequence]) -> Tensor {
        let lengths: Vec<_> = batch.iter().map(|sequence| sequence.ids.len()).collect();
        if let Linear::Int8(_) = self.query_key_value
            && let Some(context) = fused_attention(projected, &lengths, self.heads)
        {
            return context;
        }
        let mut start = 0;
        let runs = lengths.chunk_by(usize::eq).map(|run| {
            let (count, length) = (run.len() as i64, run[0] as i64);
            let rows = projected.narrow(0, start, count * length).view([count, length, 3, self.heads, -1]);
            start += count * length;
            // Each is [count, heads, length, width / heads].
            let [query, key, value] = [0, 1, 2].map(|part| rows.select(2, part).transpose(1, 2));
            Tensor::scaled_dot_product_attention(&query, &key, &value, None::<Tensor>, 0.0, false, None, false)
                .transpose(1, 2)
                .reshape([count * length, -1])
        });
        let mut runs: Vec<_> = runs.collect();
        if runs.len() == 1 { runs.remove(0) } else { Tensor::cat(&runs, 0) }
    }

    /// Turns the layer to 8 bits, and returns what it made of `states` before that.
    fn quantise(&mut self, states: &Tensor, batch: &[&Sequence]) -> Tensor {
        let mut inputs = Vec::new();
        let output = self.forward(states, batch, None, |seen| inputs.extend(seen.map(Tensor::shallow_clone)));
        let linears = [&mut self.query_key_value, &mut self.mix, &mut self.widen, &mut self.narrow];
        linears.into_iter().zip(&inputs).for_each(|(linear, input)| linear.quantise(input));
        output
    }
}
