//! Pairs to ids: sparse features, and the words of a sentence's three pieces.

mod kinds;
mod pieces;
mod word_vectors;

use anyhow::{Result, bail};
pub use kinds::Feature;
pub use pieces::{Pieces, Wording};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use word_vectors::read_word_vectors;

use crate::corpus::{Corpus, Lexicon, Ragged};

const PAIRS_IN_PART: usize = 8192;
pub const NO_TYPES: &str = "the corpus has no entity types. Give each mention a type, or use a model that needs none, \
                            such as simon or prompt";
const NO_TAGS: &str =
    "the corpus has no POS tags. Add them with `relmine data parse`, or with PARSE=1 after a make target";

/// What a corpus has beyond its words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Supplies {
    pub types: bool,
    pub tags: bool,
    pub paths: bool,
}

impl Supplies {
    pub fn of(corpus: &Corpus) -> Self {
        Self { types: corpus.has_types(), tags: corpus.has_tags(), paths: corpus.has_paths() }
    }

    /// Why a feature cannot be had.
    fn lack(self, feature: Feature) -> Option<&'static str> {
        match feature {
            Feature::TypePair | Feature::HeadType | Feature::TailType if !self.types => Some(NO_TYPES),
            Feature::PosPattern if !self.tags => Some(NO_TAGS),
            _ => None,
        }
    }
}

/// What to do about a feature that the corpus cannot supply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum IfMissing {
    Refuse,
    LeaveOut,
}

/// Refuses features that the corpus cannot supply, or says how they will differ from their definition.
pub fn check(features: &[Feature], if_missing: IfMissing, supplies: Supplies) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    let none_is_left = features.iter().all(|&feature| supplies.lack(feature).is_some());
    for lack in [NO_TYPES, NO_TAGS] {
        let lacking = features.iter().filter(|&&feature| supplies.lack(feature) == Some(lack));
        let names = lacking.map(|feature| format!("`{}`", feature.name())).collect::<Vec<_>>().join(", ");
        if names.is_empty() {
            continue;
        }
        if if_missing == IfMissing::Refuse || none_is_left {
            bail!("the model needs {names}, but {lack}");
        }
        notes.push(format!("left out {names}, since {lack}"));
    }
    if !supplies.paths && features.iter().any(|feature| feature.reads_path()) {
        let note = "path features use the words between the mentions, since the corpus has no parse. Add one with \
                    `relmine data parse`, or with PARSE=1 after a make target";
        notes.push(note.to_owned());
    }
    Ok(notes)
}

/// The sparse features that a model knows, each spelled `kind=value`.
#[derive(Serialize, Deserialize)]
pub struct Vocabulary {
    /// Those that the training corpus could supply.
    pub kinds: Vec<Feature>,
    /// A model that never saw a path keeps to the words between the mentions.
    pub reads_paths: bool,
    pub names: Lexicon,
}

impl Vocabulary {
    /// Numbers a corpus's features in order of first sight, and gives each pair's.
    pub fn learn(kinds: &[Feature], corpus: &Corpus) -> (Self, Ragged<u32>) {
        let supplies = Supplies::of(corpus);
        let mut kinds: Vec<_> = kinds.iter().copied().filter(|&kind| supplies.lack(kind).is_none()).collect();
        kinds.sort();
        kinds.dedup();
        let (mut names, mut rows) = (Lexicon::default(), Ragged::default());
        let number = |pairs| {
            let mut names = Lexicon::default();
            let rows = kinds::describe(&kinds, supplies.paths, corpus, pairs, |name| Some(names.intern(name)));
            (names, rows)
        };
        // Each round numbers some parts on their own, while the parts before them are joined.
        let mut numbered: Vec<(Lexicon, Ragged<u32>)> = Vec::new();
        for round in corpus.pairs().chunks(16 * PAIRS_IN_PART).chain([&[][..]]) {
            let join = || {
                for (own_names, own_rows) in numbered {
                    let ids = names.absorb(&own_names);
                    own_rows.iter().for_each(|row| rows.push_row(row.iter().map(|&id| ids[id as usize])));
                }
            };
            numbered = rayon::join(join, || round.par_chunks(PAIRS_IN_PART).map(number).collect()).1;
        }
        (Self { kinds, reads_paths: supplies.paths, names }, rows)
    }

    /// Each pair's known features.
    pub fn rows(&self, corpus: &Corpus) -> Ragged<u32> {
        let known = |pairs| kinds::describe(&self.kinds, self.reads_paths, corpus, pairs, |name| self.names.find(name));
        let parts: Vec<_> = corpus.pairs().par_chunks(PAIRS_IN_PART).map(known).collect();
        let mut rows = Ragged::default();
        parts.iter().flat_map(Ragged::iter).for_each(|row| rows.push_row(row.iter().copied()));
        rows
    }

    /// A feature's place in `kinds`.
    pub fn kind_of(&self, id: u32) -> Option<usize> {
        let (name, _) = self.names[id].split_once('=')?;
        self.kinds.iter().position(|kind| kind.name() == name)
    }
}

#[cfg(test)]
mod tests;
