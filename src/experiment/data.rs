//! An experiment's corpora in memory. Clones share them.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Corpora, Split};
use crate::corpus::{Corpus, Dataset, Labels};
use crate::metrics::{Contingency, Scores};
use crate::models::Assignment;

#[derive(Clone, Serialize, Deserialize)]
pub struct Data {
    #[serde(with = "shared")]
    pub train: Arc<Corpus>,
    #[serde(with = "shared")]
    pub train_labels: Arc<Labels>,
    /// The other splits.
    #[serde(with = "shared")]
    pub scored: Arc<BTreeMap<Split, Scored>>,
}

/// The labelled pairs of a split.
#[derive(Serialize, Deserialize)]
pub struct Scored {
    pub corpus: Corpus,
    pub labels: Labels,
    /// Each one's place among all the split's pairs.
    pub places: Vec<usize>,
}

impl Data {
    /// With nothing but the training corpus.
    pub fn of(Dataset { corpus, labels, .. }: Dataset) -> Self {
        Self { train: Arc::new(corpus), train_labels: Arc::new(labels), scored: Arc::default() }
    }

    /// Shows each whole split to `inspect`, since only the labelled pairs of those that are scored are kept.
    pub fn read(corpora: &Corpora, mut inspect: impl FnMut(Split, &Dataset)) -> Result<Self> {
        let mut scored = BTreeMap::new();
        // The training corpus comes last, so that the others' unlabelled pairs are gone before it is in memory.
        for (split, source) in corpora.sources().skip(1) {
            let whole = source.read()?;
            inspect(split, &whole);
            let places: Vec<_> = whole.labels.labelled().collect();
            let (name, title) = (split.name(), source.title());
            ensure!(!places.is_empty(), "the {name} corpus, {title}, has no labelled pair to score; leave it out");
            let Dataset { corpus, labels, .. } = whole.labelled_part()?;
            scored.insert(split, Scored { corpus, labels, places });
        }
        let train = corpora.train.read()?;
        inspect(Split::Train, &train);
        Ok(Self { scored: Arc::new(scored), ..Self::of(train) })
    }

    /// Each split's pairs and labels, the training corpus first.
    pub fn splits(&self) -> impl Iterator<Item = (Split, &Corpus, &Labels)> {
        let others = self.scored.iter().map(|(&split, scored)| (split, &scored.corpus, &scored.labels));
        [(Split::Train, &*self.train, &*self.train_labels)].into_iter().chain(others)
    }
}

/// Scores the pairs that have a label; `None` if none has.
pub fn score(labels: &Labels, assignments: &[Assignment]) -> Option<Scores> {
    Contingency::new(labels.labelled().map(|pair| (labels.ids[pair], assignments[pair].cluster))).scores()
}

/// Saves what an `Arc` points to.
mod shared {
    use super::{Arc, Deserialize, Serialize};

    pub fn serialize<T: Serialize, S: serde::Serializer>(value: &Arc<T>, to: S) -> Result<S::Ok, S::Error> {
        T::serialize(value, to)
    }

    pub fn deserialize<'de, T: Deserialize<'de>, D: serde::Deserializer<'de>>(from: D) -> Result<Arc<T>, D::Error> {
        T::deserialize(from).map(Arc::new)
    }
}
