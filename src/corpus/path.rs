//! Dependency paths in the notation of the TSV layout, where arcs alternate with words:
//! `<-poss<-production->prep->for->pobj->` climbs from the head to "production" and descends to the tail.

use std::ops::Range;

use anyhow::{Result, ensure};

use super::{Corpus, NewLink, words};

/// Refuses heads that point outside the sentence or round in a circle.
pub(super) fn check_tree(tree: &[NewLink]) -> Result<()> {
    if tree.is_empty() {
        return Ok(());
    }
    // For each token, counted from 1, the token whose climb first passed through it.
    let mut reached_from = vec![0; tree.len() + 1];
    for start in 1..=tree.len() {
        let mut token = start;
        while token != 0 && reached_from[token] == 0 {
            reached_from[token] = start;
            token = tree[token - 1].head;
            ensure!(token <= tree.len(), "expected dependency heads from 0 to {}, but found {token}", tree.len());
        }
        ensure!(
            reached_from[token] != start,
            "the dependency heads form a circle at token {token}; heads count from 1, and the root's is 0"
        );
    }
    Ok(())
}

/// The shortest path from the head mention to the tail, through lower-cased lemmas. The sentence must have a tree.
pub(super) fn shortest(corpus: &Corpus, sentence: u32, head: Range<usize>, tail: Range<usize>) -> String {
    let (tree, tokens) = (corpus.tree(sentence), corpus.tokens(sentence));
    let parent = |token: usize| usize::from(tree[token].head).checked_sub(1);
    let climb = |span: Range<usize>| -> Vec<usize> {
        let leaves_span = |&token: &usize| parent(token).is_none_or(|parent| !span.contains(&parent));
        std::iter::successors(span.clone().rfind(leaves_span), |&token| parent(token)).collect()
    };
    let (mut up, mut down) = (climb(head), climb(tail));
    let mut top = None;
    while !up.is_empty() && up.last() == down.last() {
        top = up.pop();
        down.pop();
    }
    let word = |token: usize| {
        let lemma = tree[token].lemma;
        corpus.text(if lemma == 0 { tokens[token] } else { lemma }).trim().to_lowercase()
    };
    // Each step is an arc and the word that it leads to. Two trees of one sentence meet at an unspoken root.
    let rising = up.iter().enumerate().map(|(step, &token)| ("<-", token, up.get(step + 1).copied().or(top)));
    let steps: Vec<_> = rising.chain(down.iter().rev().map(|&token| ("->", token, Some(token)))).collect();
    let mut path = String::new();
    for (step, &(arrow, token, reached)) in steps.iter().enumerate() {
        path.extend([arrow, corpus.tag(tree[token].arc), arrow]);
        if step + 1 < steps.len() {
            path.push_str(&reached.map(word).unwrap_or_default());
        }
    }
    path
}

/// Each arc with its arrows, and the word after it, which is empty for the last.
fn steps(path: &str) -> impl Iterator<Item = (&str, &str)> {
    let next_arrow = |text: &str| text.as_bytes().windows(2).position(|pair| pair == b"<-" || pair == b"->");
    let mut rest = path;
    std::iter::from_fn(move || {
        let (arc, after) = rest.split_at(next_arrow(rest.get(2..)?)? + 4);
        let word;
        (word, rest) = after.split_at(next_arrow(after).unwrap_or(after.len()));
        Some((arc, word))
    })
}

pub fn words(path: &str) -> impl Iterator<Item = &str> {
    steps(path).map(|(_, word)| word).filter(|word| !word.is_empty())
}

pub fn arcs(path: &str) -> impl Iterator<Item = &str> {
    steps(path).map(|(arc, _)| arc)
}

/// The path's words without stop words, joined by `|`.
pub fn trigger(path: &str) -> String {
    words(path).filter(|word| !words::is_stop_word(word)).collect::<Vec<_>>().join("|")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::corpus::{Builder, NewMention, NewPair, NewSentence};

    fn path_and_trigger(heads: &[usize], head: Range<usize>, tail: Range<usize>) -> Result<(String, String)> {
        let words = ["Ana", "Ruiz", "'s", "productions", "for", "Teatro", "Real"];
        let arcs = ["nn", "poss", "case", "ROOT", "prep", "nn", "pobj"];
        let lemma = |token| if token == 3 { "production" } else { "" };
        let tree: Vec<_> = (0..7).map(|at| NewLink { head: heads[at], arc: arcs[at], lemma: lemma(at) }).collect();
        let mut builder = Builder::default();
        let sentence = builder.sentence(NewSentence { words: &words, tree: &tree, ..Default::default() })?;
        let [head, tail] = [head, tail].map(|span| NewMention { span, kind: "" });
        builder.pair(sentence, NewPair { head, tail, ..Default::default() })?;
        let corpus = builder.finish().corpus;
        let pair = corpus.pairs()[0];
        Ok((corpus.text(pair.path).into(), corpus.text(pair.trigger).into()))
    }

    const HEADS: [usize; 7] = [2, 4, 2, 0, 4, 7, 5];

    #[test]
    fn paths_run_from_head_to_tail() {
        let path = |head, tail| path_and_trigger(&HEADS, head, tail).unwrap();
        assert_eq!(path(0..2, 5..7), ("<-poss<-production->prep->for->pobj->".into(), "production".into()));
        assert_eq!(path(5..7, 0..2).0, "<-pobj<-for<-prep<-production->poss->");
        assert_eq!(path(3..4, 5..7), ("->prep->for->pobj->".into(), String::new()));
        assert_eq!(path(0..2, 3..4).0, "<-poss<-");
        assert_eq!(path(0..2, 1..2).0, "");
    }

    #[test]
    fn two_trees_meet_at_an_unspoken_root() {
        let (path, _) = path_and_trigger(&[2, 0, 2, 0, 4, 7, 5], 0..2, 5..7).unwrap();
        assert_eq!(path, "<-poss<-->ROOT->production->prep->for->pobj->");
        assert_eq!(words(&path).collect::<Vec<_>>(), ["production", "for"]);
    }

    #[test]
    fn broken_trees_are_refused() {
        let error = |heads: [usize; 7]| path_and_trigger(&heads, 0..1, 3..4).unwrap_err().to_string();
        assert!(error([2, 1, 2, 0, 4, 7, 5]).contains("circle"));
        assert!(error([2, 4, 2, 0, 4, 8, 5]).contains("from 0 to 7"));
    }

    #[test]
    fn paths_split_into_arcs_and_words() {
        let path = "<-nsubj<-co-write->prep->in->pobj->";
        assert_eq!(words(path).collect::<Vec<_>>(), ["co-write", "in"]);
        assert_eq!(arcs(path).collect::<Vec<_>>(), ["<-nsubj<-", "->prep->", "->pobj->"]);
    }
}
