//! Finds the documents that a rerun would remove from a run. One that was only moved or edited is not removed.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};

use crate::text::Document;

/// Bounds the work for a frequent bigram, which says little about which document was edited.
const MAX_DOCUMENTS_PER_BIGRAM: usize = 8;

type Bigram<'a> = (&'a str, &'a str);

/// The documents of `stored` that have no counterpart in `current`. Each current document stands for at most one.
///
/// `is_same_file` tells whether a source is a whole file that the run has read, which stays the same document however
/// it is edited.
pub(super) fn find_dropped_documents<'a>(
    stored: &'a [Document],
    current: &'a [Document],
    is_same_file: impl Fn(&str) -> bool,
) -> Vec<&'a Document> {
    let mut missing = Vec::from_iter(stored);
    let mut added = Vec::from_iter(current);
    remove_matches(&mut missing, &mut added, |document| Some((&document.source, &document.text)));
    remove_matches(&mut missing, &mut added, |document| Some(&document.text));
    remove_matches(&mut missing, &mut added, |document| Some(&document.source).filter(|source| is_same_file(source)));
    remove_corrected(&mut missing, &mut added);
    remove_edited(&mut missing, &added);
    missing
}

/// Pairs off the documents that have the same key, and removes them from both lists.
fn remove_matches<'a, K: Eq + std::hash::Hash>(
    missing: &mut Vec<&'a Document>,
    added: &mut Vec<&'a Document>,
    get_key: impl Fn(&'a Document) -> Option<K>,
) {
    let mut indices_by_key: HashMap<K, Vec<usize>> = HashMap::new();
    for (index, &document) in missing.iter().enumerate().rev() {
        if let Some(key) = get_key(document) {
            indices_by_key.entry(key).or_default().push(index);
        }
    }
    if indices_by_key.is_empty() {
        return;
    }
    let mut matched = HashSet::new();
    added.retain(|&document| {
        let index = get_key(document).and_then(|key| indices_by_key.get_mut(&key)?.pop());
        matched.extend(index);
        index.is_none()
    });
    remove_indices(missing, &matched);
}

/// Pairs off the documents of the same source that differ in one word, which breaks most bigrams of a short text.
fn remove_corrected<'a>(missing: &mut Vec<&'a Document>, added: &mut Vec<&'a Document>) {
    let stored_texts: HashMap<_, _> = missing.iter().map(|&document| (&document.source, &document.text)).collect();
    let is_corrected = |document: &Document| {
        stored_texts.get(&document.source).is_some_and(|stored| is_one_word_edit(stored, &document.text))
    };
    let corrected_sources: HashSet<_> =
        added.iter().filter(|document| is_corrected(document)).map(|&document| &document.source).collect();
    remove_matches(missing, added, |document| {
        Some(&document.source).filter(|source| corrected_sources.contains(source))
    });
}

/// Whether at most one word of `stored` is outside the words that start and end both texts, and some are inside.
fn is_one_word_edit(stored: &str, current: &str) -> bool {
    let [stored_words, current_words] = [stored, current].map(str::split_whitespace);
    let prefix_length = stored_words.clone().zip(current_words.clone()).take_while(|(a, b)| a == b).count();
    let suffix_length = stored_words.clone().rev().zip(current_words.rev()).take_while(|(a, b)| a == b).count();
    let shared_count = prefix_length + suffix_length;
    shared_count > 0 && shared_count + 1 >= stored_words.count()
}

/// Removes each missing document of which an added one contains more than half of the word bigrams.
fn remove_edited(missing: &mut Vec<&Document>, added: &[&Document]) {
    if missing.is_empty() || added.is_empty() {
        return;
    }
    let missing_bigrams: Vec<_> = missing.iter().map(|document| collect_bigrams(&document.text)).collect();
    let mut indices_by_bigram: HashMap<Bigram, Vec<usize>> = HashMap::new();
    for (index, bigrams) in missing_bigrams.iter().enumerate() {
        for &bigram in bigrams {
            indices_by_bigram.entry(bigram).or_default().push(index);
        }
    }
    let mut matched = HashSet::new();
    for document in added {
        let bigrams = collect_bigrams(&document.text);
        let mut votes: BTreeMap<usize, usize> = BTreeMap::new();
        for indices in bigrams.iter().filter_map(|bigram| indices_by_bigram.get(bigram)) {
            for &index in indices.iter().take(MAX_DOCUMENTS_PER_BIGRAM).filter(|index| !matched.contains(*index)) {
                *votes.entry(index).or_default() +=
                    MAX_DOCUMENTS_PER_BIGRAM / indices.len().min(MAX_DOCUMENTS_PER_BIGRAM);
            }
        }
        let best_index = votes.into_iter().max_by_key(|&(_, vote_count)| vote_count).map(|(index, _)| index);
        let is_edited =
            |&index: &usize| 2 * missing_bigrams[index].intersection(&bigrams).count() > missing_bigrams[index].len();
        matched.extend(best_index.filter(is_edited));
    }
    remove_indices(missing, &matched);
}

fn collect_bigrams(text: &str) -> HashSet<Bigram<'_>> {
    let words = text.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty());
    words.clone().zip(words.skip(1)).collect()
}

fn remove_indices(documents: &mut Vec<&Document>, indices: &HashSet<usize>) {
    let remaining = documents.iter().enumerate().filter(|(index, _)| !indices.contains(index));
    *documents = remaining.map(|(_, &document)| document).collect();
}

#[cfg(test)]
mod tests {
    use super::*;

    const BIRTH: &str = "Bo Lind was born in Rome, where his parents kept a small hotel.";
    const SALE: &str = "Acme bought Globex for two billion dollars last spring.";
    const OTHER: &str = "Cy Ott was born in Oslo.";

    fn make_rows(texts: &[&str]) -> Vec<Document> {
        let make_row = |(index, text): (usize, &&str)| Document {
            source: format!("news.csv:{}", index + 2),
            text: (*text).to_owned(),
            ..Document::default()
        };
        texts.iter().enumerate().map(make_row).collect()
    }

    #[test]
    fn only_a_document_with_no_counterpart_is_dropped() {
        let corrected = BIRTH.replace("Rome", "Milan");
        let extended = format!("{SALE} The regulator has yet to approve the deal, which its rivals oppose.");
        for (stored, current, expected) in [
            (&[BIRTH, SALE][..], &[OTHER, SALE, BIRTH][..], &[][..]),
            (&[BIRTH, SALE], &[OTHER, &extended, &corrected], &[]),
            (&[BIRTH, "Acme bougt Globex."], &[BIRTH, "Acme bought Globex."], &[]),
            (&[BIRTH, "Acme bought Globex."], &[BIRTH, "Acme sued Initech."], &["news.csv:3"]),
            (&[BIRTH, "Acme"], &[BIRTH, "Globex"], &["news.csv:3"]),
            (&[BIRTH, SALE], &[BIRTH], &["news.csv:3"]),
            (&[BIRTH, SALE], &[OTHER, SALE], &["news.csv:2"]),
            (&[BIRTH, BIRTH, BIRTH], &[BIRTH, &corrected], &["news.csv:4"]),
        ] {
            let stored_rows = make_rows(stored);
            let current_rows = make_rows(current);
            let dropped = find_dropped_documents(&stored_rows, &current_rows, |_| false);
            assert_eq!(Vec::from_iter(dropped.iter().map(|document| &document.source)), expected, "{current:?}");
        }
    }

    #[test]
    fn rows_of_one_template_are_each_matched_after_an_edit_to_all() {
        let make_version = |suffix: &str| {
            let texts: Vec<_> = (0..200).map(|id| format!("Order {id} was shipped to the customer {suffix}")).collect();
            make_rows(&Vec::from_iter(texts.iter().map(String::as_str)))
        };
        assert!(find_dropped_documents(&make_version("today"), &make_version("on Monday"), |_| false).is_empty());
    }
}
