//! The words before, between and after a pair's mentions.

use crate::corpus::{Corpus, Lexicon, Ragged};

/// A longer piece keeps the words nearest its mentions.
const MAX_PIECE_WORDS: usize = 100;

#[derive(Clone, Copy)]
pub struct Wording {
    pub lowercase: bool,
    /// Ends the first two pieces with `SUBJ-type` or `OBJ-type`, in place of the mention that follows.
    pub mask_entities: bool,
}

#[derive(Default)]
pub struct Pieces {
    /// Three rows for each pair.
    words: Ragged<u32>,
    head_is_first: Vec<bool>,
}

impl Pieces {
    /// Numbers a corpus's words in order of first sight.
    pub fn learn(wording: Wording, corpus: &Corpus) -> (Lexicon, Self) {
        let mut words = Lexicon::default();
        let pieces = Self::cut(wording, corpus, |word| words.intern(word));
        (words, pieces)
    }

    /// An unknown word is 0.
    pub fn of(wording: Wording, corpus: &Corpus, words: &Lexicon) -> Self {
        Self::cut(wording, corpus, |word| words.find(word).unwrap_or(0))
    }

    fn cut(wording: Wording, corpus: &Corpus, mut number: impl FnMut(&str) -> u32) -> Self {
        let mut pieces = Self::default();
        let mut numbers = vec![None; corpus.lexicon().size()];
        let mut masks = hashbrown::HashMap::new();
        for pair in corpus.pairs() {
            let (tokens, [first, second]) = (corpus.tokens(pair.sentence), pair.in_order());
            let head_is_first = std::ptr::eq(first, &pair.head);
            let (before, between) = (&tokens[..first.span().start], &tokens[pair.between()]);
            let after = &tokens[first.span().end.max(second.span().end)..];
            let (start, end) = between.split_at(between.len().min(MAX_PIECE_WORDS / 2));
            let kept = [
                [last(before, MAX_PIECE_WORDS), &[]],
                [start, last(end, MAX_PIECE_WORDS / 2)],
                [&after[..after.len().min(MAX_PIECE_WORDS)], &[]],
            ];
            let mentions = [Some((first, head_is_first)), Some((second, !head_is_first)), None];
            for ([start, end], mention) in kept.into_iter().zip(mentions) {
                for &token in start.iter().chain(end) {
                    pieces.words.push(*numbers[token as usize].get_or_insert_with(|| match corpus.text(token) {
                        word if wording.lowercase => number(&word.to_lowercase()),
                        word => number(word),
                    }));
                }
                if let Some((mention, is_head)) = mention.filter(|_| wording.mask_entities) {
                    let role = if is_head { "SUBJ" } else { "OBJ" };
                    let mask = || number(&format!("{role}-{}", corpus.text(mention.kind).to_uppercase()));
                    pieces.words.push(*masks.entry((mention.kind, is_head)).or_insert_with(mask));
                }
                pieces.words.end_row();
            }
            pieces.head_is_first.push(head_is_first);
        }
        pieces
    }

    pub fn words(&self, pair: usize) -> [&[u32]; 3] {
        [0, 1, 2].map(|piece| &self.words[3 * pair + piece])
    }

    pub fn head_is_first(&self, pair: usize) -> bool {
        self.head_is_first[pair]
    }
}

fn last(tokens: &[u32], count: usize) -> &[u32] {
    &tokens[tokens.len().saturating_sub(count)..]
}
