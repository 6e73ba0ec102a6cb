//! The model's section of an experiment, and the encoder that it names.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tch::Device;

use crate::cluster::Recipe;
use crate::corpus::{Corpus, Pair, Spelled};
use crate::models::MAX_CLUSTERS;
use crate::pretrained::{
    Checkpoint, Compute, Embedder, MarkedText, MaskedModel, Precision, Prompt, Shard, Vectors, embedding_cache,
};
use crate::yaml;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Prompt")]
pub struct Settings {
    /// A masked BERT, RoBERTa or XLM-R: a name on Hugging Face, with an optional `@REVISION`, or a folder.
    pub encoder: String,
    /// Text with `{sentence}`, `{head}`, `{tail}` and one or more `{mask}`.
    pub prompt: String,
    /// By default it is chosen from the data.
    #[serde(deserialize_with = "yaml::none_or_between::<1, MAX_CLUSTERS, _>")]
    pub clusters: Option<usize>,
    pub precision: Precision,
    pub clustering: Recipe,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            encoder: "FacebookAI/roberta-base".to_owned(),
            prompt: "{sentence} {head} {mask} {tail}. {tail} is the {mask} of {head}.".to_owned(),
            clusters: None,
            precision: Precision::Auto,
            clustering: Recipe::default(),
        }
    }
}

impl Settings {
    pub(in crate::models) fn conflict(&self) -> Option<(&'static str, String)> {
        Prompt::new(&self.prompt).err().map(|fault| ("prompt", fault.to_string()))
    }

    /// The hash of the encoder's files, if `encoder` is a directory.
    pub fn hash_local_encoder(&self) -> Result<Option<String>> {
        let is_local = std::path::Path::new(&self.encoder).is_dir();
        is_local.then(|| Ok(Checkpoint::find(&self.encoder)?.revision().to_owned())).transpose()
    }

    /// Downloads the encoder if need be. Its weights load when first used.
    pub fn reader(&self, device: Device) -> Result<Reader> {
        Reader::open(Checkpoint::find(&self.encoder)?, self, device)
    }
}

/// An encoder with its prompt, which reads pairs through the embedding cache.
pub struct Reader {
    pub(super) checkpoint: Checkpoint,
    model: MaskedModel,
    prompt: Prompt,
}

impl Reader {
    pub(super) fn open(checkpoint: Checkpoint, settings: &Settings, device: Device) -> Result<Self> {
        let model = MaskedModel::open(&checkpoint, Compute { device, precision: settings.precision })?;
        Ok(Self { checkpoint, model, prompt: Prompt::new(&settings.prompt)? })
    }

    fn with_embedder<T>(&self, work: impl FnOnce(Embedder) -> Result<T>) -> Result<T> {
        work(Embedder { model: &self.model, prompt: &self.prompt, cache: &embedding_cache()? })
    }

    pub(super) fn vectors(&self, corpus: &Corpus, pairs: &[Pair]) -> Result<Vectors> {
        self.with_embedder(|embedder| embedder.embed(pairs.len(), marked(corpus, pairs)))
    }

    /// Embeds a shard's pairs into the cache, and returns how many it lacked.
    pub fn fill_cache(&self, corpus: &Corpus, shard: Shard) -> Result<usize> {
        self.with_embedder(|embedder| embedder.fill(corpus.pairs().len(), marked(corpus, corpus.pairs()), shard))
    }

    /// How many distinct pairs the cache lacks.
    pub fn missing(&self, corpus: &Corpus) -> Result<usize> {
        self.with_embedder(|embedder| embedder.missing(corpus.pairs().len(), marked(corpus, corpus.pairs())))
    }

    /// For each pair, the likeliest words at the prompt's last mask, with their probabilities.
    pub fn guesses(&self, corpus: &Corpus, count: usize) -> Result<Vec<Vec<(String, f32)>>> {
        let vectors = self.vectors(corpus, corpus.pairs())?;
        let mut guesses = Vec::with_capacity(vectors.len());
        for start in (0..vectors.len()).step_by(4096) {
            let states = vectors.read(start..vectors.len().min(start + 4096))?; // [rows, masks, layers, width]
            guesses.extend(self.model.top_words(&states.select(2, -1).select(1, -1), count)?);
        }
        Ok(guesses)
    }
}

fn marked(corpus: &Corpus, pairs: &[Pair]) -> impl Fn(usize) -> MarkedText + Sync {
    |index| {
        let Spelled { sentence, head, tail } = corpus.spell(&pairs[index]);
        MarkedText { sentence, head, tail }
    }
}
