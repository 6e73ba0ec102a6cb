//! An extraction's pairs, as naming needs to see them.

use super::link::Link;
use super::{Cells, Columns, Quote, Statement, english, kinds};
use crate::text::{Document, Extraction, Mention, country_of};

/// Words kept on each side of a pair when its sentence is put to a model.
const CONTEXT_WORDS: usize = 50;

pub struct Pairs<'a> {
    text: &'a Extraction,
    guesses: &'a [Vec<String>],
    /// The mentions of each sentence.
    mentions: Vec<Vec<usize>>,
    /// The usual type of each mention.
    kinds: Vec<String>,
    are_marked: bool,
}

impl<'a> Pairs<'a> {
    /// `guesses` holds the masked model's likeliest words for each pair, or nothing.
    pub fn new(text: &'a Extraction, guesses: &'a [Vec<String>]) -> Self {
        let mut mentions = vec![Vec::new(); text.sentences.len()];
        text.mentions.iter().enumerate().for_each(|(number, mention)| mentions[mention.sentence].push(number));
        // Some corpora give "Catholic" the same type as "French".
        let kind = |number: usize| match kinds::usual(&text.mentions[number].kind) {
            kind if kind == "NATIONALITY" && country_of(text.mention_text(number)).is_none() => "MISC".to_owned(),
            kind => kind,
        };
        Self { text, guesses, mentions, kinds: (0..text.mentions.len()).map(kind).collect(), are_marked: false }
    }

    /// Says whether the user marked these pairs, and so vouches that they are related.
    pub fn marked(self, are_marked: bool) -> Self {
        Self { are_marked, ..self }
    }

    pub(super) fn are_marked(&self) -> bool {
        self.are_marked
    }

    pub fn count(&self) -> usize {
        self.text.pairs.len()
    }

    pub(super) fn documents(&self) -> &'a [Document] {
        &self.text.documents
    }

    pub fn get_document_index(&self, pair: usize) -> usize {
        self.text.sentences[self.ends(pair, true)[0].sentence].document
    }

    pub(super) fn guesses(&self, pair: usize) -> &'a [String] {
        self.guesses.get(pair).map_or(&[], Vec::as_slice)
    }

    /// Whether the pair's given head, or if `reversed` its given tail, is the earlier mention.
    pub fn head_first(&self, pair: usize, reversed: bool) -> bool {
        (self.numbers(pair, true)[0] == self.text.pairs[pair].first) != reversed
    }

    /// The numbers of the head's and the tail's mentions, the head being the earlier one if `head_first`.
    fn numbers(&self, pair: usize, head_first: bool) -> [usize; 2] {
        let (a, b) = (self.text.pairs[pair].first, self.text.pairs[pair].second);
        let in_order = self.text.mentions[a].bytes.start <= self.text.mentions[b].bytes.start;
        if in_order == head_first { [a, b] } else { [b, a] }
    }

    pub fn ends(&self, pair: usize, head_first: bool) -> [&'a Mention; 2] {
        self.numbers(pair, head_first).map(|mention| &self.text.mentions[mention])
    }

    pub(super) fn kinds(&self, pair: usize, head_first: bool) -> [&str; 2] {
        self.numbers(pair, head_first).map(|mention| self.kinds[mention].as_str())
    }

    pub fn sentence(&self, pair: usize) -> &'a str {
        self.text.sentence_text(self.ends(pair, true)[0].sentence)
    }

    /// None where the mentions overlap, or one is only a word of a title.
    pub(super) fn link(&self, pair: usize) -> Option<Link> {
        let ends = self.numbers(pair, true);
        let mut all = self.mentions[self.text.mentions[ends[0]].sentence].clone();
        all.retain(|&m| self.kinds[m] != "ORG" || !english::is_portfolio(&self.text.mention_text(m).to_lowercase()));
        let spans: Vec<_> = all.iter().map(|&m| (self.text.mentions[m].bytes.clone(), self.kinds[m].clone())).collect();
        Link::new(self.sentence(pair), &spans, [all.binary_search(&ends[0]).ok()?, all.binary_search(&ends[1]).ok()?])
    }

    /// The sentence on one line, cut far from the pair if it is very long.
    pub(super) fn premise(&self, pair: usize) -> String {
        let (sentence, [first, second]) = (self.sentence(pair), self.ends(pair, true));
        let start = sentence[..first.bytes.start].rmatch_indices(' ').nth(CONTEXT_WORDS).map_or(0, |(at, _)| at);
        let after = sentence[second.bytes.end..].match_indices(' ').nth(CONTEXT_WORDS);
        let end = after.map_or(sentence.len(), |(at, _)| second.bytes.end + at);
        on_one_line(&sentence[start..end])
    }

    /// The statement about this pair, in the sentence's own names.
    pub(super) fn claim(&self, pair: usize, statement: &Statement, head_first: bool) -> String {
        let [head, tail] = self.numbers(pair, head_first).map(|number| {
            let text = self.text.mention_text(number);
            on_one_line(country_of(text).filter(|_| self.kinds[number] == "NATIONALITY").unwrap_or(text))
        });
        let has_day = tail.split(|c: char| !c.is_ascii_digit()).any(|digits| matches!(digits.len(), 1 | 2));
        if self.kinds(pair, head_first)[1] == "DATE" && !has_day && statement.as_str().ends_with(" on {tail}") {
            let opening = statement.about(&head, "");
            return format!("{}in {tail}.", opening.strip_suffix("on ").unwrap_or(&opening));
        }
        format!("{}.", statement.about(&head, &tail).trim_end_matches('.'))
    }

    pub fn quote(&self, pair: usize, head_first: bool) -> Quote {
        let (sentence, [head, tail]) = (self.sentence(pair), self.ends(pair, head_first));
        let document_index = self.get_document_index(pair);
        let document = &self.text.documents[document_index];
        let has_columns = !document.columns.is_empty();
        let start = head.chars.start - sentence[..head.bytes.start].chars().count();
        Quote {
            source: document.source.clone(),
            sentence: sentence.to_owned(),
            head_text: sentence[head.bytes.clone()].to_owned(),
            tail_text: sentence[tail.bytes.clone()].to_owned(),
            head_span: [head.chars.start, head.chars.end],
            tail_span: [tail.chars.start, tail.chars.end],
            sentence_span: [start, start + sentence.chars().count()],
            columns: if has_columns { Columns::Document(document_index) } else { Columns::Inline(Cells::new()) },
        }
    }
}

fn on_one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
