//! Each kind of sparse feature, and how a pair spells it.

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::corpus::words::{is_content_word, is_stop_word};
use crate::corpus::{Corpus, Lexicon, Pair, Ragged, path};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Feature {
    /// The ordered pair of entity types.
    TypePair,
    HeadType,
    TailType,
    /// The head mention, lower-cased.
    Head,
    /// The tail mention, lower-cased.
    Tail,
    /// The whole dependency path, arcs and words.
    Path,
    /// The path's words, joined.
    PathPattern,
    /// Each word on the path.
    PathWords,
    /// The path's first and last arcs.
    PathEnds,
    /// The path's words without stop words, joined.
    Trigger,
    /// Each word of the trigger.
    TriggerWords,
    /// The POS tags between the mentions, joined.
    PosPattern,
    /// The words between the mentions, joined.
    WordPattern,
    /// Each word between the mentions.
    WordsBetween,
    /// Each word from one mention to the other, but for stop words, punctuation and digits.
    ContentWords,
}

impl Feature {
    pub fn name(self) -> &'static str {
        match self {
            Self::TypePair => "type_pair",
            Self::HeadType => "head_type",
            Self::TailType => "tail_type",
            Self::Head => "head",
            Self::Tail => "tail",
            Self::Path => "path",
            Self::PathPattern => "path_pattern",
            Self::PathWords => "path_words",
            Self::PathEnds => "path_ends",
            Self::Trigger => "trigger",
            Self::TriggerWords => "trigger_words",
            Self::PosPattern => "pos_pattern",
            Self::WordPattern => "word_pattern",
            Self::WordsBetween => "words_between",
            Self::ContentWords => "content_words",
        }
    }

    pub(super) fn reads_path(self) -> bool {
        matches!(
            self,
            Self::Path | Self::PathPattern | Self::PathWords | Self::PathEnds | Self::Trigger | Self::TriggerWords
        )
    }

    /// Whether a pair can have several of this kind.
    pub fn is_bag(self) -> bool {
        matches!(self, Self::PathWords | Self::TriggerWords | Self::WordsBetween | Self::ContentWords)
    }
}

/// Each pair's features, as the ids that `number` gives their names.
pub(super) fn describe(
    kinds: &[Feature],
    reads_paths: bool,
    corpus: &Corpus,
    pairs: &[Pair],
    number: impl FnMut(&str) -> Option<u32>,
) -> Ragged<u32> {
    let mut speller = Speller { name: String::new(), stem: 0, number, rows: Ragged::default() };
    let reads_words =
        kinds.iter().any(|kind| !matches!(kind, Feature::TypePair | Feature::HeadType | Feature::TailType));
    for pairs in pairs.chunks(Lexicon::WARMED_AT_ONCE) {
        if reads_words {
            warm(corpus, pairs);
        }
        for pair in pairs {
            for &kind in kinds {
                speller.begin(kind);
                spell(kind, reads_paths && pair.path != 0, corpus, pair, &mut speller);
            }
            speller.rows.end_row();
        }
    }
    speller.rows
}

fn warm(corpus: &Corpus, pairs: &[Pair]) {
    let mut ids = Vec::new();
    for pair in pairs {
        let [first, second] = pair.in_order().map(|mention| mention.span());
        ids.extend([pair.head.name, pair.tail.name, pair.path, pair.trigger]);
        ids.extend_from_slice(&corpus.tokens(pair.sentence)[first.start..second.end]);
    }
    corpus.lexicon().warm(&ids);
}

fn spell(
    kind: Feature,
    has_path: bool,
    corpus: &Corpus,
    pair: &Pair,
    out: &mut Speller<impl FnMut(&str) -> Option<u32>>,
) {
    let text = |id| corpus.text(id);
    let words = |span: Range<usize>| corpus.tokens(pair.sentence)[span].iter().map(|&token| text(token).trim());
    let between = || words(pair.between()).filter(|word| !word.is_empty());
    let (path, any) = (text(pair.path), |_: &str| true);
    // Without a parse, the words between stand for the path, and the mentions' order for its arcs' direction.
    let direction = if pair.head.span().start <= pair.tail.span().start { "->" } else { "<-" };
    match kind {
        Feature::TypePair => out.joined([text(pair.head.kind), text(pair.tail.kind)], any),
        Feature::HeadType => out.joined([text(pair.head.kind)], any),
        Feature::TailType => out.joined([text(pair.tail.kind)], any),
        Feature::Head => out.joined([text(pair.head.name)], any),
        Feature::Tail => out.joined([text(pair.tail.name)], any),
        Feature::Path if has_path => out.joined([path], any),
        Feature::Path => out.joined([direction].into_iter().chain(between()), any),
        Feature::PathPattern if has_path => out.joined(path::words(path), any),
        Feature::PathPattern | Feature::WordPattern => out.joined(between(), any),
        Feature::PathWords if has_path => out.each(path::words(path), any),
        Feature::PathWords | Feature::WordsBetween => out.each(between(), any),
        Feature::PathEnds if has_path => out.joined(path::arcs(path).take(1).chain(path::arcs(path).last()), any),
        Feature::PathEnds => {
            out.joined([direction].into_iter().chain(between().next()).chain(between().next_back()), any)
        }
        Feature::Trigger if has_path => out.joined(text(pair.trigger).split('|'), any),
        Feature::Trigger => out.joined(between(), is_trigger_word),
        Feature::TriggerWords if has_path => out.each(text(pair.trigger).split('|'), |word| !word.is_empty()),
        Feature::TriggerWords => out.each(between(), is_trigger_word),
        Feature::PosPattern => {
            if let Some(tags) = corpus.tags(pair.sentence).get(pair.between()) {
                out.joined(tags.iter().map(|&tag| corpus.tag(tag)), any);
            }
        }
        Feature::ContentWords => {
            let [first, second] = pair.in_order().map(|mention| mention.span());
            out.each(words(first.start..first.end.max(second.end)), is_content_word);
        }
    }
}

/// No path passes through punctuation, so a stand-in for its trigger has none.
fn is_trigger_word(word: &str) -> bool {
    word.chars().any(char::is_alphanumeric) && !is_stop_word(word)
}

/// Spells lower-cased names in one buffer.
struct Speller<N> {
    name: String,
    /// The length of `kind=`.
    stem: usize,
    number: N,
    rows: Ragged<u32>,
}

impl<N: FnMut(&str) -> Option<u32>> Speller<N> {
    fn begin(&mut self, kind: Feature) {
        self.name.clear();
        self.name.extend([kind.name(), "="]);
        self.stem = self.name.len();
    }

    /// One feature of all the parts to `keep`.
    fn joined<'a>(&mut self, parts: impl IntoIterator<Item = &'a str>, keep: impl Fn(&str) -> bool) {
        for part in parts {
            let before = self.name.len();
            if before > self.stem {
                self.name.push(' ');
            }
            if !keep(push_lowercase(&mut self.name, part)) {
                self.name.truncate(before);
            }
        }
        self.emit();
    }

    /// One feature for each part to `keep`.
    fn each<'a>(&mut self, parts: impl IntoIterator<Item = &'a str>, keep: impl Fn(&str) -> bool) {
        for part in parts {
            self.name.truncate(self.stem);
            if keep(push_lowercase(&mut self.name, part)) {
                self.emit();
            }
        }
    }

    fn emit(&mut self) {
        if let Some(id) = (self.number)(&self.name) {
            self.rows.push(id);
        }
    }
}

/// Returns what it added.
fn push_lowercase<'a>(text: &'a mut String, part: &str) -> &'a str {
    let start = text.len();
    if part.is_ascii() {
        text.push_str(part);
        text[start..].make_ascii_lowercase();
    } else {
        text.push_str(&part.to_lowercase());
    }
    &text[start..]
}
