//! Sentences with marked pairs of mentions, and the files that hold them.

mod builder;
mod dataset;
pub mod fetch;
mod lexicon;
pub mod parse;
pub mod path;
mod ragged;
pub mod read;
pub mod words;
pub mod write;

use std::ops::Range;

pub use builder::{Builder, NewLink, NewMention, NewPair, NewSentence};
pub use dataset::{Dataset, Labels, PairLocation, Remark, Remarks, Stats};
pub use lexicon::Lexicon;
pub use ragged::Ragged;
use serde::{Deserialize, Serialize};

/// Sentences stored once, and the pairs that point into them. It holds no gold label, so no model can see one.
///
/// Every `u32` that stands for text is a number in the corpus's lexicon: `text` spells it, and 0 means none.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Corpus {
    lexicon: Lexicon,
    /// POS tags and arc labels, kept apart so that 16 bits hold them.
    tagset: Lexicon,
    // One row or value for each sentence. A row is empty where the file gave nothing.
    tokens: Ragged<u32>,
    glued: Ragged<u16>,
    tags: Ragged<u16>,
    trees: Ragged<Link>,
    documents: Vec<u32>,
    pairs: Vec<Pair>,
}

/// A token's place in its sentence's dependency tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Link {
    /// The governing token, counted from 1; 0 for the root.
    pub head: u16,
    pub arc: u16,
    pub lemma: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Mention {
    start: u16,
    end: u16,
    /// The mention's own text.
    pub name: u32,
    /// Its entity type.
    pub kind: u32,
}

impl Mention {
    /// Its tokens within the sentence.
    pub fn span(&self) -> Range<usize> {
        self.start.into()..self.end.into()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Pair {
    pub sentence: u32,
    pub head: Mention,
    pub tail: Mention,
    /// The dependency path from head to tail, in the notation of `path`.
    pub path: u32,
    /// The path's content words, joined by `|`.
    pub trigger: u32,
}

impl Pair {
    /// The two mentions in the order of the sentence.
    pub fn in_order(&self) -> [&Mention; 2] {
        if self.head.start <= self.tail.start { [&self.head, &self.tail] } else { [&self.tail, &self.head] }
    }

    /// The tokens between the mentions; none where they touch or overlap.
    pub fn between(&self) -> Range<usize> {
        let [first, second] = self.in_order();
        first.end.into()..first.end.max(second.start).into()
    }
}

/// A pair's sentence as a string, with each mention's bytes in it.
pub struct Spelled {
    pub sentence: String,
    pub head: Range<usize>,
    pub tail: Range<usize>,
}

impl Corpus {
    pub fn pairs(&self) -> &[Pair] {
        &self.pairs
    }

    pub fn sentence_count(&self) -> usize {
        self.documents.len()
    }

    pub fn lexicon(&self) -> &Lexicon {
        &self.lexicon
    }

    pub fn text(&self, id: u32) -> &str {
        &self.lexicon[id]
    }

    /// Spells a POS tag or an arc label.
    pub fn tag(&self, id: u16) -> &str {
        &self.tagset[id.into()]
    }

    pub fn tokens(&self, sentence: u32) -> &[u32] {
        &self.tokens[sentence as usize]
    }

    pub fn words(&self, sentence: u32) -> impl ExactSizeIterator<Item = &str> {
        self.tokens(sentence).iter().map(|&token| self.text(token))
    }

    /// The tokens that follow the one before with no space.
    pub fn glued(&self, sentence: u32) -> &[u16] {
        &self.glued[sentence as usize]
    }

    /// One POS tag a token, or none.
    pub fn tags(&self, sentence: u32) -> &[u16] {
        &self.tags[sentence as usize]
    }

    /// One link a token, or none.
    pub fn tree(&self, sentence: u32) -> &[Link] {
        &self.trees[sentence as usize]
    }

    /// The name of the sentence's document; 0 where the file gave none.
    pub fn document(&self, sentence: u32) -> u32 {
        self.documents[sentence as usize]
    }

    pub fn has_types(&self) -> bool {
        self.pairs.iter().any(|pair| pair.head.kind != 0 || pair.tail.kind != 0)
    }

    /// The mentions' types, in alphabetical order.
    pub fn types(&self) -> Vec<String> {
        let kinds =
            hashbrown::HashSet::<u32>::from_iter(self.pairs.iter().flat_map(|pair| [pair.head.kind, pair.tail.kind]));
        let mut types =
            Vec::from_iter(kinds.into_iter().filter(|&kind| kind != 0).map(|kind| self.text(kind).to_owned()));
        types.sort();
        types
    }

    pub fn has_tags(&self) -> bool {
        !self.tags.values().is_empty()
    }

    pub fn has_paths(&self) -> bool {
        self.pairs.iter().any(|pair| pair.path != 0)
    }

    /// The sentence as it was typed, with single spaces.
    pub fn sentence_text(&self, sentence: u32) -> String {
        let mut text = String::new();
        self.spell_into(&mut text, sentence, 0..self.tokens(sentence).len());
        text
    }

    pub fn spell(&self, pair: &Pair) -> Spelled {
        let sentence = self.sentence_text(pair.sentence);
        let mut prefix = String::new();
        let [head, tail] = [pair.head, pair.tail].map(|mention| {
            prefix.clear();
            self.spell_into(&mut prefix, pair.sentence, 0..mention.span().end);
            prefix.len() - self.text(mention.name).len()..prefix.len()
        });
        Spelled { sentence, head, tail }
    }

    /// Writes some of a sentence's tokens into an empty string. A token that is only white space leaves no trace.
    fn spell_into(&self, text: &mut String, sentence: u32, span: Range<usize>) {
        let (tokens, glued) = (self.tokens(sentence), &self.glued[sentence as usize]);
        for position in span {
            let mut spaced = glued.binary_search(&(position as u16)).is_err();
            for part in self.text(tokens[position]).split_whitespace() {
                if spaced && !text.is_empty() {
                    text.push(' ');
                }
                text.push_str(part);
                spaced = true;
            }
        }
    }

    /// Gives every typed mention the type that `rename` makes of its own.
    pub fn rename_types(&mut self, rename: impl Fn(&str) -> String) {
        let mut renamed: hashbrown::HashMap<u32, u32> = [(0, 0)].into();
        for mention in self.pairs.iter_mut().flat_map(|pair| [&mut pair.head, &mut pair.tail]) {
            mention.kind = *renamed.entry(mention.kind).or_insert_with(|| {
                let name = rename(&self.lexicon[mention.kind]);
                self.lexicon.intern(&name)
            });
        }
    }
}
