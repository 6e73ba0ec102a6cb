//! EType+, March, Simon and every row of Table 2: one autoencoder, with the encoder that its settings choose.

mod batches;
mod learning;
mod replicas;
mod settings;
mod stepper;

use std::path::Path;

use anyhow::Result;
pub use learning::{Learning, link_loss_by_epoch};
use rayon::prelude::*;
pub use replicas::Replica;
use serde::{Deserialize, Serialize};
pub use settings::{Attention, Pcnn, Settings, StackKey};
use tch::Device;

use super::{Assignment, Model, VOCABULARY_FILE, WEIGHTS_FILE};
use crate::corpus::{Corpus, Lexicon, Ragged};
use crate::features::{self, Pieces, Supplies};
use crate::nn::autoencoder::{
    AttentionSize, Encoder, EncoderSize, Example, Named, PcnnSize, Sentence, Storage, Uploader,
};
use crate::nn::tensors::{Shared, Tensors, to_vec};
use crate::{progress, store};

/// How many pairs are assigned at once. On a GPU each batch waits for the device, and a PCNN's takes much memory.
const CPU_BATCH_SIZE: usize = 256;
const GPU_BATCH_SIZE: usize = 16_384;
const GPU_PCNN_BATCH_SIZE: usize = 512;

/// What turns pairs into an encoder's input.
#[derive(Serialize, Deserialize)]
struct Vocabulary {
    features: Option<features::Vocabulary>,
    words: Option<Lexicon>,
}

/// A corpus as the encoder sees it.
struct Inputs {
    pairs: usize,
    features: Option<Ragged<u32>>,
    pieces: Option<Pieces>,
    is_masked: bool,
}

impl Inputs {
    fn new(settings: &Settings, corpus: &Corpus, features: Option<Ragged<u32>>, pieces: Option<Pieces>) -> Self {
        let is_masked = settings.pcnn.as_ref().is_some_and(|pcnn| pcnn.mask_entities);
        Self { pairs: corpus.pairs().len(), features, pieces, is_masked }
    }

    fn example(&self, pair: usize) -> Example<'_> {
        let sentence = self.pieces.as_ref().map(|pieces| Sentence {
            pieces: pieces.words(pair),
            is_masked: self.is_masked,
            head_is_first: pieces.head_is_first(pair),
        });
        Example {
            features: self.features.as_ref().map_or(&[], |rows| &rows[pair]),
            sentence: sentence.unwrap_or_default(),
        }
    }
}

impl Vocabulary {
    fn learn(settings: &Settings, corpus: &Corpus) -> (Self, Inputs) {
        let has_features = !settings.features.is_empty();
        let (features, rows) = has_features.then(|| features::Vocabulary::learn(&settings.features, corpus)).unzip();
        let (words, pieces) = settings.pcnn.as_ref().map(|pcnn| Pieces::learn(pcnn.wording(), corpus)).unzip();
        (Self { features, words }, Inputs::new(settings, corpus, rows, pieces))
    }

    fn inputs(&self, settings: &Settings, corpus: &Corpus) -> Result<Inputs> {
        settings.check(Supplies::of(corpus))?;
        let pcnn = settings.pcnn.as_ref().zip(self.words.as_ref());
        let pieces = pcnn.map(|(pcnn, words)| Pieces::of(pcnn.wording(), corpus, words));
        Ok(Inputs::new(settings, corpus, self.features.as_ref().map(|known| known.rows(corpus)), pieces))
    }

    fn encoder_size(&self, settings: &Settings) -> EncoderSize {
        let pcnn = settings.pcnn.as_ref().zip(self.words.as_ref()).map(|(pcnn, words)| PcnnSize {
            words: words.size(),
            word_dimension: pcnn.word_dimension as i64,
            filters: pcnn.filters as i64,
            attention: pcnn.attention.map(|Attention { position_dimension, units }| AttentionSize {
                position_dimension: position_dimension as i64,
                units: units as i64,
            }),
        });
        let features = self.features.as_ref().map(|known| known.names.size());
        EncoderSize { clusters: settings.clusters as i64, features, pcnn }
    }

    fn save_with(&self, parameters: Vec<Named>, folder: &Path) -> Result<()> {
        let mut weights = Tensors::default();
        parameters.into_iter().for_each(|Named { name, view, .. }| weights.insert(name, &view));
        weights.save(&folder.join(WEIGHTS_FILE))?;
        store::write_json(&folder.join(VOCABULARY_FILE), self)
    }
}

fn set_parameters(parameters: Vec<Named>, weights: &Tensors) -> Result<()> {
    parameters.iter().try_for_each(|Named { name, view, .. }| weights.copy_to(name, view))
}

/// The likeliest cluster of every `stride`th pair, and its probability.
fn assign(encoder: &Encoder, inputs: &Inputs, stride: usize, device: Device) -> Vec<Assignment> {
    let (encoder, batcher) = (Shared(encoder), encoder.batcher());
    let pair_count = inputs.pairs.div_ceil(stride);
    let bar = progress::bar("Assigning clusters", pair_count as u64);
    let mut assignments = vec![Assignment { cluster: 0, confidence: 0.0 }; pair_count];
    let batch_size = match (device, &inputs.pieces) {
        (Device::Cpu, _) => CPU_BATCH_SIZE,
        (_, None) => GPU_BATCH_SIZE,
        (_, Some(_)) => GPU_PCNN_BATCH_SIZE,
    };
    assignments.par_chunks_mut(batch_size).enumerate().for_each(|(part, assignments)| {
        let pairs = (part * batch_size..).take(assignments.len());
        let examples: Vec<_> = pairs.map(|pair| inputs.example(pair * stride)).collect();
        let batch = Uploader::send(device, |uploader| batcher.batch(&examples, uploader));
        let (confidences, clusters) = encoder.forward(&batch).0.softmax(0, None).max_dim(0, false);
        for (place, (cluster, confidence)) in
            assignments.iter_mut().zip(to_vec::<i32>(&clusters).into_iter().zip(to_vec(&confidences)))
        {
            *place = Assignment { cluster: cluster as u32, confidence };
        }
        bar.inc(examples.len() as u64);
    });
    assignments
}

/// A saved encoder. The link predictor only serves training.
pub struct Trained {
    settings: Settings,
    vocabulary: Vocabulary,
    encoder: Encoder,
    device: Device,
}

impl Trained {
    pub(super) fn load(settings: &Settings, folder: &Path, device: Device) -> Result<Self> {
        let vocabulary: Vocabulary = store::read_json(&folder.join(VOCABULARY_FILE))?;
        let encoder = Encoder::new(vocabulary.encoder_size(settings), Storage::without_optimiser(device));
        set_parameters(encoder.named(), &Tensors::load(&folder.join(WEIGHTS_FILE))?)?;
        Ok(Self { settings: settings.clone(), vocabulary, encoder, device })
    }
}

impl Model for Trained {
    fn assign(&self, corpus: &Corpus) -> Result<Vec<Assignment>> {
        Ok(assign(&self.encoder, &self.vocabulary.inputs(&self.settings, corpus)?, 1, self.device))
    }

    fn save(&self, folder: &Path) -> Result<()> {
        self.vocabulary.save_with(self.encoder.named(), folder)
    }
}
