//! The autoencoder as a `Learner`.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use tch::{Device, Tensor};

use super::batches::{Entities, Source};
use super::stepper::Stepper;
use super::{Inputs, Replica, Settings, Vocabulary, assign, set_parameters};
use crate::corpus::Corpus;
use crate::features::read_word_vectors;
use crate::models::{Assignment, Learner, Model, Training};
use crate::nn::autoencoder::{EncoderSize, Named};
use crate::nn::tensors::Tensors;
use crate::{progress, store};

/// The training corpus as the network sees it. It does not depend on the seed.
pub(super) struct TrainingSet {
    vocabulary: Vocabulary,
    inputs: Inputs,
    entities: Arc<Entities>,
}

impl TrainingSet {
    fn new(settings: &Settings, corpus: Arc<Corpus>) -> Result<Self> {
        let ((vocabulary, inputs), entities) =
            rayon::join(|| Vocabulary::learn(settings, &corpus), || Entities::new(settings, &corpus));
        Ok(Self { vocabulary, inputs, entities: Arc::new(entities?) })
    }
}

pub struct Learning {
    settings: Settings,
    data: Arc<TrainingSet>,
    stepper: Stepper,
}

impl Learning {
    pub fn new(
        settings: &Settings,
        corpus: Arc<Corpus>,
        training: &Training,
        seed: u64,
        device: Device,
        replica: Option<Replica>,
    ) -> Result<Self> {
        let data = match &replica {
            Some(replica) => replica.get_training_set(|| TrainingSet::new(settings, corpus))?,
            None => Arc::new(TrainingSet::new(settings, corpus)?),
        };
        let encoder = data.vocabulary.encoder_size(settings);
        let stepper = Stepper::new(settings, encoder, data.entities.clone(), training, seed, device, replica);
        let mut learning = Self { settings: settings.clone(), data, stepper };
        learning.start_from_word_vectors()?;
        Ok(learning)
    }

    fn start_from_word_vectors(&mut self) -> Result<()> {
        let (Some(pcnn), Some(words)) = (&self.settings.pcnn, &self.data.vocabulary.words) else { return Ok(()) };
        let Some(path) = &pcnn.word_vectors else { return Ok(()) };
        let found = read_word_vectors(path, words, pcnn.lowercase, pcnn.word_dimension)?;
        let (count, all) = (progress::count(found.len()), progress::count(words.size() - 1));
        progress::note(format!("{} has vectors for {count} of the corpus's {all} words", path.display()));
        // The table leaves out word 0.
        let (rows, vectors): (Vec<_>, Vec<_>) =
            found.into_iter().map(|(id, vector)| (i64::from(id) - 1, vector)).unzip();
        let network = self.stepper.get_network_mut();
        let [rows, vectors] =
            [Tensor::from_slice(&rows), Tensor::from_slice2(&vectors)].map(|host| host.to(network.device));
        for mut table in network.named().into_iter().filter(|parameter| parameter.name == "encoder.words") {
            let _ = table.view.index_copy_(0, &rows, &vectors);
        }
        Ok(())
    }

    fn assign_inputs(&self, inputs: &Inputs, stride: usize) -> Vec<Assignment> {
        let network = self.stepper.get_network();
        assign(&network.encoder, inputs, stride, network.device)
    }
}

impl Model for Learning {
    fn assign(&self, corpus: &Corpus) -> Result<Vec<Assignment>> {
        Ok(self.assign_inputs(&self.data.vocabulary.inputs(&self.settings, corpus)?, 1))
    }

    fn save(&self, folder: &Path) -> Result<()> {
        store::write_json(&folder.join("entities.json"), &self.data.entities.names)?;
        self.data.vocabulary.save_with(self.stepper.get_network().named(), folder)
    }
}

impl Learner for Learning {
    fn parts(&self) -> usize {
        self.stepper.batches.parts()
    }

    fn learn(&mut self, epoch: usize, part: usize) -> Result<f64> {
        Ok(self.stepper.train_chunk(Source::Encoder(&self.data.inputs), epoch, part).total)
    }

    fn assign_training(&self, stride: usize) -> Result<Vec<Assignment>> {
        Ok(self.assign_inputs(&self.data.inputs, stride))
    }

    fn should_save_checkpoint(&mut self, is_due: bool) -> bool {
        self.stepper.should_save_checkpoint(is_due)
    }

    fn end_training(&mut self) {
        self.stepper.end_training();
    }

    fn weights(&self) -> Tensors {
        let mut weights = Tensors::default();
        for Named { name, view, .. } in self.stepper.get_network().named() {
            weights.insert(name, &view.copy());
        }
        weights
    }

    fn set_weights(&mut self, weights: &Tensors) -> Result<()> {
        set_parameters(self.stepper.get_network_mut().named(), weights)
    }

    fn state(&self) -> Tensors {
        let mut state = Tensors::default();
        for (index, buffer) in self.stepper.get_network().state().enumerate() {
            state.insert(format!("buffer.{index}"), buffer);
        }
        state
    }

    fn set_state(&mut self, state: &Tensors) -> Result<()> {
        for (index, buffer) in self.stepper.get_network_mut().state().enumerate() {
            state.copy_to(&format!("buffer.{index}"), buffer)?;
        }
        Ok(())
    }
}

/// Trains the link predictor alone, with each pair's relation given. Returns for each epoch the mean negative log
/// likelihood of the true entities.
pub fn link_loss_by_epoch(
    settings: &Settings,
    corpus: &Corpus,
    relations: &[u32],
    training: &Training,
    seed: u64,
    device: Device,
) -> Result<Vec<f64>> {
    let clusters = relations.iter().max().map_or(1, |&last| i64::from(last) + 1);
    let encoder = EncoderSize { clusters, features: None, pcnn: None };
    let entities = Arc::new(Entities::new(settings, corpus)?);
    let mut stepper = Stepper::new(settings, encoder, entities, training, seed, device, None);
    let epoch_loss = |epoch| {
        let losses =
            (0..stepper.batches.parts()).map(|part| stepper.train_chunk(Source::Fixed(relations), epoch, part));
        losses.map(|losses| losses.true_entities).sum::<f64>() / relations.len() as f64
    };
    Ok((0..training.epochs).map(epoch_loss).collect())
}
