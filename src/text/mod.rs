//! From raw documents to sentences, mentions and the pairs worth a look.

mod documents;
mod extract;
mod mentions;
mod name_list;
mod nationalities;
mod pairs;
mod resolve;
mod sentences;
mod values;

use std::ops::Range;

use anyhow::{Result, bail};
pub use documents::{DocumentFormat, ReadOptions, files_in, read};
pub use extract::{Recogniser, extract};
pub use name_list::NameList;
pub use nationalities::country_of;
pub use pairs::PairRules;
pub use sentences::sentences;
use serde::{Deserialize, Serialize};
pub use values::is_value;

use crate::corpus::words::Tokens;
use crate::corpus::{Builder, Corpus, NewMention, NewPair, NewSentence};
use crate::pretrained::{MarkedText, single_spaced};
use crate::progress::count;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Document {
    /// A text file's path, or a table's with the line where the row starts: `articles.csv:12`.
    pub source: String,
    /// The row's other columns.
    pub columns: Vec<(String, String)>,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sentence {
    pub document: usize,
    /// In the document's text.
    pub bytes: Range<usize>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mention {
    pub sentence: usize,
    /// In the sentence's text.
    pub bytes: Range<usize>,
    /// In the document's text, counting Unicode characters as Python does.
    pub chars: Range<usize>,
    pub kind: String,
    /// What it refers to: "Jane Smith" for a later "Smith".
    pub name: String,
}

/// Two mentions of one sentence, in the order of the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Candidate {
    pub first: usize,
    pub second: usize,
}

/// What was read, and what was passed over.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    /// All of them, with a mention or not.
    pub sentences: usize,
    /// The source and language of each document skipped for not being in English.
    pub foreign: Vec<(String, String)>,
    /// The source of each sentence that gave no pair because it has too many names.
    pub crowded: Vec<String>,
}

impl Counts {
    /// A line for each kind of text that was passed over.
    pub fn notes(&self) -> Vec<String> {
        let foreign = self.foreign.first().map(|(source, language)| {
            format!(
                "Documents skipped for not being in English, which the models need: {}, such as {source} ({language}). \
                 With models for that language, add --set pairs.english_only=false.",
                count(self.foreign.len())
            )
        });
        let crowded = self.crowded.first().map(|source| {
            format!(
                "Sentences skipped as lists, with more names than pairs.most_names allows: {}, such as one in {source}.",
                count(self.crowded.len())
            )
        });
        foreign.into_iter().chain(crowded).collect()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extraction {
    pub documents: Vec<Document>,
    /// Those with a mention.
    pub sentences: Vec<Sentence>,
    /// In the order of the text. No two overlap.
    pub mentions: Vec<Mention>,
    pub pairs: Vec<Candidate>,
    pub counts: Counts,
}

impl Extraction {
    pub fn sentence_text(&self, sentence: usize) -> &str {
        let Sentence { document, bytes } = &self.sentences[sentence];
        &self.documents[*document].text[bytes.clone()]
    }

    pub fn mention_text(&self, mention: usize) -> &str {
        let mention = &self.mentions[mention];
        &self.sentence_text(mention.sentence)[mention.bytes.clone()]
    }

    pub fn marked(&self, head: usize, tail: usize) -> MarkedText {
        let (head, tail) = (&self.mentions[head], &self.mentions[tail]);
        let sentence = self.sentence_text(head.sentence).to_owned();
        MarkedText { sentence, head: head.bytes.clone(), tail: tail.bytes.clone() }
    }

    /// Fails, saying why, if there is no pair to learn from.
    pub fn require_pairs(&self) -> Result<()> {
        let notes: String = self.counts.notes().iter().map(|note| format!(" {note}")).collect();
        let sentences = count(self.counts.sentences);
        match (self.pairs.len(), self.mentions.len()) {
            (1.., _) => Ok(()),
            _ if self.counts.sentences == 0 => bail!("there is no text that the models can read.{notes}"),
            (_, 0) => bail!(
                "found no names of people, places or organisations in the text (sentences read: {sentences}). For \
                 other things, such as genes or products, give a list of their names and types with --names.{notes}"
            ),
            _ => bail!("no sentence has two names near each other to relate (sentences read: {sentences}).{notes}"),
        }
    }

    /// A corpus of the given pairs of head and tail mentions, in the same order.
    pub fn corpus(&self, pairs: &[(usize, usize)]) -> Result<Corpus> {
        let mut builder = Builder::default();
        for together in pairs.chunk_by(|a, b| self.mentions[a.0].sentence == self.mentions[b.0].sentence) {
            let sentence = self.mentions[together[0].0].sentence;
            let sides = together.iter().flat_map(|&(head, tail)| [head, tail]);
            let cuts: Vec<_> = sides.map(|mention| self.mentions[mention].bytes.clone()).collect();
            let tokens = Tokens::new(self.sentence_text(sentence), &cuts);
            let document = &self.documents[self.sentences[sentence].document].source;
            let new = NewSentence { document, words: &tokens.words, glued: &tokens.glued, ..NewSentence::default() };
            let sentence = builder.sentence(new)?;
            for &(head, tail) in together {
                let [head, tail] = [&self.mentions[head], &self.mentions[tail]]
                    .map(|mention| NewMention { span: tokens.span(&mention.bytes), kind: &mention.kind });
                builder.pair(sentence, NewPair { head, tail, ..NewPair::default() })?;
            }
        }
        Ok(builder.finish().corpus)
    }
}

/// Whether `word` is in a list that is written with spaces.
fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}
