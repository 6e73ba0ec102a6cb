//! The models, behind two traits: what fitting returns, and the fitting of those that have epochs.

pub mod autoencoder;
pub mod etype;
pub mod prompt;
pub mod rel_lda;
mod schedule;
mod training;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
pub use schedule::{PAPER_EPOCH_COUNT, Schedule, SmallCorpus};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tch::Device;
pub use training::{L2Mode, Training};

use crate::corpus::Corpus;
use crate::features::Supplies;
use crate::nn::tensors::Tensors;

pub const MAX_CLUSTERS: usize = 2000;
const WEIGHTS_FILE: &str = "weights.safetensors";
const VOCABULARY_FILE: &str = "vocabulary.json";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assignment {
    pub cluster: u32,
    /// From 0 to 1.
    pub confidence: f32,
}

pub trait Model: Send {
    /// One assignment for each pair, in order.
    fn assign(&self, corpus: &Corpus) -> Result<Vec<Assignment>>;

    /// Writes into a folder of its own what `Settings::load` reads.
    fn save(&self, folder: &Path) -> Result<()>;
}

/// A model that is still learning. An epoch is a number of parts, each short enough to stop after.
///
/// What a part does depends only on the state before it, the seed and its position.
pub trait Learner: Model {
    fn parts(&self) -> usize;

    /// Returns the sum of the loss over the part's pairs.
    fn learn(&mut self, epoch: usize, part: usize) -> Result<f64>;

    /// What `assign` would give every `stride`th training pair.
    fn assign_training(&self, stride: usize) -> Result<Vec<Assignment>>;

    /// Whether to save a checkpoint before the next part, given that this job's interval has or has not elapsed.
    fn should_save_checkpoint(&mut self, is_due: bool) -> bool {
        is_due
    }

    /// Called after the last part.
    fn end_training(&mut self) {}

    /// A copy of what decides its answers, to return to the best epoch.
    fn weights(&self) -> Tensors;
    fn set_weights(&mut self, weights: &Tensors) -> Result<()>;

    /// All that it needs to go on. It may share memory with the learner.
    fn state(&self) -> Tensors;
    fn set_state(&mut self, state: &Tensors) -> Result<()>;
}

pub enum Start {
    /// With the training pairs' assignments.
    Fitted(Box<dyn Model>, Vec<Assignment>),
    Learning(Box<dyn Learner>),
}

/// The `model` section of an experiment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Settings {
    Etype(etype::Settings),
    Autoencoder(autoencoder::Settings),
    RelLda(rel_lda::Settings),
    Prompt(prompt::Settings),
}

impl Settings {
    /// Begins to fit. A learner lets go of the corpus once it has its features.
    ///
    /// With `replica`, an autoencoder trains in that stack.
    pub fn start(
        &self,
        corpus: Arc<Corpus>,
        training: &Training,
        seed: u64,
        device: Device,
        replica: Option<autoencoder::Replica>,
    ) -> Result<Start> {
        self.check(Supplies::of(&corpus))?;
        Ok(match self {
            Self::Etype(settings) => fitted(etype::Etype::fit(settings, &corpus), &corpus)?,
            Self::Autoencoder(settings) => Start::Learning(Box::new(autoencoder::Learning::new(
                settings, corpus, training, seed, device, replica,
            )?)),
            Self::RelLda(settings) => Start::Learning(Box::new(rel_lda::Sampler::new(settings, corpus, seed))),
            Self::Prompt(settings) => {
                let model = prompt::PromptModel::fit(settings, &corpus, seed, device)?;
                let assignments = model.training_assignments();
                Start::Fitted(Box::new(model), assignments)
            }
        })
    }

    pub fn load(&self, folder: &Path, device: Device) -> Result<Box<dyn Model>> {
        Ok(match self {
            Self::Etype(_) => Box::new(etype::Etype::load(folder)?),
            Self::Autoencoder(settings) => Box::new(autoencoder::Trained::load(settings, folder, device)?),
            Self::RelLda(settings) => Box::new(rel_lda::Topics::load(settings, folder)?),
            Self::Prompt(settings) => Box::new(prompt::PromptModel::load(settings, folder, device)?),
        })
    }

    pub fn can_use_gpu(&self) -> bool {
        matches!(self, Self::Autoencoder(_) | Self::Prompt(_))
    }

    /// `None` for a model that cannot be stacked.
    pub fn get_stack_key(&self, training: &Training) -> Option<autoencoder::StackKey> {
        match self {
            Self::Autoencoder(settings) => Some(settings.get_stack_key(training)),
            _ => None,
        }
    }

    /// Downloads what fitting will need.
    pub fn fetch(&self) -> Result<()> {
        match self {
            Self::Prompt(settings) => settings.reader(Device::Cpu).map(drop),
            _ => Ok(()),
        }
    }

    /// Refuses a corpus that lacks what the model needs, or says how the model will make do.
    pub fn check(&self, supplies: Supplies) -> Result<Vec<String>> {
        match self {
            Self::Etype(_) => etype::check(supplies),
            Self::Autoencoder(settings) => settings.check(supplies),
            Self::RelLda(settings) => settings.check(supplies),
            Self::Prompt(_) => Ok(Vec::new()),
        }
    }

    /// A mistake that no one value shows: the key to blame, and what is wrong.
    pub fn conflict(&self) -> Option<(&'static str, String)> {
        match self {
            Self::Autoencoder(settings) => settings.conflict(),
            Self::RelLda(settings) => settings.conflict(),
            Self::Prompt(settings) => settings.conflict(),
            _ => None,
        }
    }

    /// The number of clusters, where it is set in advance.
    pub fn clusters(&self) -> Option<usize> {
        match self {
            Self::Etype(settings) => settings.clusters,
            Self::Autoencoder(settings) => Some(settings.clusters),
            Self::RelLda(settings) => Some(settings.clusters),
            Self::Prompt(settings) => settings.clusters,
        }
    }

    /// Why the model ignores `training.KEY`, or `None` if it uses that key.
    pub fn explain_ignored_training_key(&self, key: &str) -> Option<String> {
        let reason = match self {
            Self::Autoencoder(_) => return None,
            Self::RelLda(_) if matches!(key, "epochs" | "patience") => return None,
            Self::RelLda(_) => "`rel_lda` uses only `training.epochs` and `training.patience`",
            Self::Etype(_) => "`etype` uses no `training` key",
            Self::Prompt(_) => "`prompt` uses no `training` key",
        };
        Some(format!("a model of the kind {reason}"))
    }

    /// A note if the model reads entity types and `corpus` has some that are not among `training_types`.
    pub fn format_unseen_types_note(&self, corpus: &Corpus, training_types: &[String]) -> Option<String> {
        let supplies = Supplies::of(corpus);
        let reads_types = self.check(Supplies { types: false, ..supplies }).ok() != Some(self.check(supplies).ok()?);
        let mut unseen = corpus.types();
        unseen.retain(|entity_type| !training_types.iter().any(|seen| seen.eq_ignore_ascii_case(entity_type)));
        (reads_types && !unseen.is_empty() && !training_types.is_empty()).then(|| {
            format!(
                "the run never saw the types {}. Where they are other names for its own ({}), rename them",
                unseen.join(", "),
                training_types.join(", ")
            )
        })
    }

    /// The key that names files whose contents count in a run's identity.
    pub fn get_hashed_input_key(&self) -> Option<&'static str> {
        match self {
            Self::Prompt(_) => Some("encoder"),
            _ => self.clone().input_file().map(|(key, _)| key),
        }
    }

    /// The file that fitting reads beside the corpus, with its key.
    pub fn input_file(&mut self) -> Option<(&'static str, &mut PathBuf)> {
        match self {
            Self::Autoencoder(settings) => Some(("pcnn.word_vectors", settings.pcnn.as_mut()?.word_vectors.as_mut()?)),
            _ => None,
        }
    }
}

fn fitted(model: impl Model + 'static, corpus: &Corpus) -> Result<Start> {
    let assignments = model.assign(corpus)?;
    Ok(Start::Fitted(Box::new(model), assignments))
}
