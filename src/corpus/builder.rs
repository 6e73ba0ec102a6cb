//! Builds a dataset row by row, checking each, and joins datasets that were built side by side.

use std::hash::BuildHasher;
use std::ops::Range;

use anyhow::{Result, ensure};
use hashbrown::{DefaultHashBuilder, HashTable};

use super::{Corpus, Dataset, Labels, Lexicon, Link, Mention, Pair, Remark, path};
use crate::input::RowLocation;

const MAX_SENTENCE_TOKENS: usize = 10_000;

#[derive(Default)]
pub struct NewSentence<'a> {
    pub document: &'a str,
    pub words: &'a [&'a str],
    /// In rising order, the words that follow the one before with no space.
    pub glued: &'a [u16],
    /// One for each word, or none.
    pub tags: &'a [&'a str],
    /// One for each word, or none.
    pub tree: &'a [NewLink<'a>],
}

pub struct NewLink<'a> {
    /// Counted from 1; 0 for the root.
    pub head: usize,
    pub arc: &'a str,
    /// Empty where the file gives none.
    pub lemma: &'a str,
}

#[derive(Clone, Default)]
pub struct NewMention<'a> {
    /// In tokens.
    pub span: Range<usize>,
    pub kind: &'a str,
}

#[derive(Default)]
pub struct NewPair<'a> {
    pub head: NewMention<'a>,
    pub tail: NewMention<'a>,
    pub label: &'a str,
    /// Left empty, the path and the trigger come from the sentence's tree.
    pub path: &'a str,
    pub trigger: &'a str,
}

#[derive(Default)]
pub struct Builder {
    dataset: Dataset,
    /// Each sentence's hash and number, to store a repeated sentence once.
    sentences: HashTable<(u32, u32)>,
    hasher: DefaultHashBuilder,
    name: String,
    /// The row being read, for `skip`, `doubt` and `add_or_skip`.
    pub location: RowLocation,
}

impl Builder {
    /// Adds a sentence, unless its document already has the same one, and returns its number.
    pub fn sentence(&mut self, new: NewSentence) -> Result<u32> {
        let length = new.words.len();
        check_length(length)?;
        for (given, what) in [(new.tags.len(), "POS tags"), (new.tree.len(), "dependency heads")] {
            ensure!(given == 0 || given == length, "expected {length} {what}, one for each token, but found {given}");
        }
        path::check_tree(new.tree)?;
        let Corpus { lexicon, tagset, tokens, glued, tags, trees, documents, .. } = &mut self.dataset.corpus;
        tokens.push_row(new.words.iter().map(|word| lexicon.intern(word)));
        glued.push_row(new.glued.iter().copied());
        tags.push_row(new.tags.iter().map(|tag| tagset.intern(tag) as u16));
        trees.push_row(new.tree.iter().map(|link| Link {
            head: link.head as u16,
            arc: tagset.intern(link.arc) as u16,
            lemma: lexicon.intern(link.lemma),
        }));
        documents.push(lexicon.intern(new.document));
        check_tagset(tagset)?;
        Ok(self.keep_last_sentence_once())
    }

    pub fn pair(&mut self, sentence: u32, new: NewPair) -> Result<()> {
        let head = self.mention(sentence, &new.head, "head")?;
        let tail = self.mention(sentence, &new.tail, "tail")?;
        let corpus = &mut self.dataset.corpus;
        let (path, trigger) = if new.path.is_empty() && !corpus.tree(sentence).is_empty() {
            let path = path::shortest(corpus, sentence, head.span(), tail.span());
            (corpus.lexicon.intern(&path), corpus.lexicon.intern(&path::trigger(&path)))
        } else {
            (corpus.lexicon.intern(new.path), corpus.lexicon.intern(new.trigger))
        };
        corpus.pairs.push(Pair { sentence, head, tail, path, trigger });
        self.dataset.labels.push(new.label);
        self.dataset.locations.push(self.location.into());
        Ok(())
    }

    fn mention(&mut self, sentence: u32, new: &NewMention, role: &str) -> Result<Mention> {
        let corpus = &mut self.dataset.corpus;
        let (Range { start, end }, length) = (new.span.clone(), corpus.tokens(sentence).len());
        ensure!(start != end, "the {role} is empty; expected one or more tokens");
        ensure!(
            start < end && end <= length,
            "expected the {role} to be one or more of the sentence's {length} tokens, but it starts at {start} and \
             stops before {end}; offsets count tokens from 0, not characters"
        );
        self.name.clear();
        corpus.spell_into(&mut self.name, sentence, start..end);
        let (name, kind) = (corpus.lexicon.intern(&self.name), corpus.lexicon.intern(new.kind.trim()));
        Ok(Mention { start: start as u16, end: end as u16, name, kind })
    }

    /// Adds another corpus's labelled pairs.
    pub fn copy_labelled(&mut self, from: &Corpus, labels: &Labels) -> Result<()> {
        labels.labelled().try_for_each(|pair| self.copy_pair(from, &from.pairs()[pair], labels.name(pair)))
    }

    /// Adds a pair of another corpus, with its sentence.
    pub fn copy_pair(&mut self, from: &Corpus, pair: &Pair, label: &str) -> Result<()> {
        let tags: Vec<_> = from.tags(pair.sentence).iter().map(|&tag| from.tag(tag)).collect();
        let link =
            |link: &Link| NewLink { head: link.head.into(), arc: from.tag(link.arc), lemma: from.text(link.lemma) };
        let tree: Vec<_> = from.tree(pair.sentence).iter().map(link).collect();
        let sentence = self.copy_sentence(from, pair.sentence, &tags, &tree)?;
        let (path, trigger) = (from.text(pair.path), from.text(pair.trigger));
        self.pair(sentence, NewPair { path, trigger, ..NewPair::like(from, pair, label) })
    }

    /// Adds a sentence of another corpus, with the given parse.
    pub fn copy_sentence(&mut self, from: &Corpus, sentence: u32, tags: &[&str], tree: &[NewLink]) -> Result<u32> {
        let (document, glued) = (from.text(from.document(sentence)), &from.glued[sentence as usize]);
        self.sentence(NewSentence { document, words: &from.words(sentence).collect::<Vec<_>>(), glued, tags, tree })
    }

    /// Calls `add_row`. If it fails, counts the row as invalid and removes the sentence that it left without a pair.
    pub fn add_or_skip(&mut self, add_row: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let sentence_count = self.dataset.corpus.sentence_count();
        let pair_count = self.dataset.corpus.pairs.len();
        let Err(error) = add_row(self) else { return Ok(()) };
        while self.dataset.corpus.pairs.len() == pair_count && self.dataset.corpus.sentence_count() > sentence_count {
            let last_index = self.dataset.corpus.sentence_count() as u32 - 1;
            let hash = widen_hash(self.hash_last_sentence());
            if let Ok(entry) = self.sentences.find_entry(hash, |&(_, index)| index == last_index) {
                entry.remove();
            }
            self.pop_sentence();
        }
        self.dataset.invalid_rows.add(self.location, error)
    }

    /// Counts a row that gives no pair.
    pub fn skip(&mut self, reason: &str) {
        self.dataset.skipped.add(reason, Remark { count: 1, first_line: self.location.line });
    }

    /// Counts a row that could be read in more than one way.
    pub fn doubt(&mut self, rule: &str) {
        self.dataset.doubts.add(rule, Remark { count: 1, first_line: self.location.line });
    }

    /// Adds all of `part`, as if its rows had been added here.
    pub fn append(&mut self, part: Dataset) -> Result<()> {
        let from = &part.corpus;
        let words = self.dataset.corpus.lexicon.absorb(&from.lexicon);
        let tags = self.dataset.corpus.tagset.absorb(&from.tagset);
        check_tagset(&self.dataset.corpus.tagset)?;
        let (word, tag) = (|id: u32| words[id as usize], |id: u16| tags[usize::from(id)] as u16);

        let mut sentences = Vec::with_capacity(from.sentence_count());
        for row in 0..from.sentence_count() {
            let corpus = &mut self.dataset.corpus;
            corpus.tokens.push_row(from.tokens[row].iter().map(|&id| word(id)));
            corpus.glued.push_row(from.glued[row].iter().copied());
            corpus.tags.push_row(from.tags[row].iter().map(|&id| tag(id)));
            let link = |link: &Link| Link { head: link.head, arc: tag(link.arc), lemma: word(link.lemma) };
            corpus.trees.push_row(from.trees[row].iter().map(link));
            corpus.documents.push(word(from.documents[row]));
            sentences.push(self.keep_last_sentence_once());
        }

        let Dataset { corpus, labels, skipped, doubts, invalid_rows, locations } = &mut self.dataset;
        let mention = |mention: Mention| Mention { name: word(mention.name), kind: word(mention.kind), ..mention };
        corpus.pairs.extend(from.pairs.iter().map(|pair| Pair {
            sentence: sentences[pair.sentence as usize],
            head: mention(pair.head),
            tail: mention(pair.tail),
            path: word(pair.path),
            trigger: word(pair.trigger),
        }));
        let names = labels.names.absorb(&part.labels.names);
        labels.ids.extend(part.labels.ids.iter().map(|&id| names[id as usize]));
        part.skipped.0.into_iter().for_each(|(reason, remark)| skipped.add(&reason, remark));
        part.doubts.0.into_iter().for_each(|(rule, remark)| doubts.add(&rule, remark));
        invalid_rows.append(part.invalid_rows);
        locations.extend(part.locations);
        Ok(())
    }

    fn keep_last_sentence_once(&mut self) -> u32 {
        let hash = self.hash_last_sentence();
        let corpus = &self.dataset.corpus;
        let last = corpus.sentence_count() - 1;
        let key = |row: usize| (corpus.documents[row], &corpus.tokens[row]);
        let detail = |row: usize| (&corpus.glued[row], &corpus.tags[row], &corpus.trees[row]);
        let is_same = |&(other, row): &(u32, u32)| {
            other == hash && key(row as usize) == key(last) && detail(row as usize) == detail(last)
        };
        if let Some(&(_, earlier)) = self.sentences.find(widen_hash(hash), is_same) {
            self.pop_sentence();
            return earlier;
        }
        self.sentences.insert_unique(widen_hash(hash), (hash, last as u32), |&(hash, _)| widen_hash(hash));
        last as u32
    }

    fn hash_last_sentence(&self) -> u32 {
        let corpus = &self.dataset.corpus;
        let last_index = corpus.sentence_count() - 1;
        self.hasher.hash_one((corpus.documents[last_index], &corpus.tokens[last_index])) as u32
    }

    fn pop_sentence(&mut self) {
        let corpus = &mut self.dataset.corpus;
        corpus.tokens.pop_row();
        corpus.glued.pop_row();
        corpus.tags.pop_row();
        corpus.trees.pop_row();
        corpus.documents.pop();
    }

    pub fn finish(self) -> Dataset {
        self.dataset
    }
}

impl<'a> NewPair<'a> {
    /// The mentions of another corpus's pair.
    pub fn like(from: &'a Corpus, pair: &Pair, label: &'a str) -> Self {
        let [head, tail] = [pair.head, pair.tail].map(|at| NewMention { span: at.span(), kind: from.text(at.kind) });
        Self { head, tail, label, ..Self::default() }
    }
}

/// The hash table uses both the high and the low bits of a hash.
fn widen_hash(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

/// A reader calls this itself before it searches a sentence, which can take the square of its length.
pub(super) fn check_length(tokens: usize) -> Result<()> {
    ensure!(
        tokens <= MAX_SENTENCE_TOKENS,
        "the sentence has {tokens} tokens, over the limit of {MAX_SENTENCE_TOKENS}; split it"
    );
    Ok(())
}

fn check_tagset(tagset: &Lexicon) -> Result<()> {
    ensure!(tagset.size() <= 1 << 16, "there are over 65,536 different POS tags; check that the column holds tags");
    Ok(())
}
