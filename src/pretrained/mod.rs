//! Pretrained encoders, and the three things asked of them: states at masks, entities, and entailment.

mod batches;
mod cache;
mod checkpoint;
mod compute;
mod encoder;
mod entailment;
mod entities;
mod hub;
mod masked;
mod prompt;
#[cfg(test)]
mod tests;
mod tokenizer;

pub use cache::{Embedder, Shard, Vectors, embedding_cache};
pub use checkpoint::Checkpoint;
pub use compute::{Compute, Precision};
pub use entailment::{EntailmentModel, Verdict};
pub use entities::{Entity, EntityModel};
pub use masked::MaskedModel;
pub use prompt::{MarkedText, Prompt};
pub use tokenizer::single_spaced;
