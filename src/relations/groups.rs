//! Clusters described by their words, whether or not a statement fits them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Pairs, Unnamed};

const WORDS: usize = 3;
const EXAMPLES: usize = 5;

/// A pair's cluster, and how central to it the pair is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Membership {
    pub cluster: usize,
    pub confidence: f32,
}

/// The chosen pairs by cluster, the most central first.
pub(super) fn members(clusters: &[Membership], chosen: impl Iterator<Item = usize>) -> BTreeMap<usize, Vec<usize>> {
    let mut members: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    chosen.for_each(|pair| members.entry(clusters[pair].cluster).or_default().push(pair));
    for pairs in members.values_mut() {
        pairs.sort_by(|&a, &b| clusters[b].confidence.total_cmp(&clusters[a].confidence));
    }
    members
}

fn counts<T: Ord>(items: impl IntoIterator<Item = T>) -> BTreeMap<T, usize> {
    let mut counts = BTreeMap::new();
    items.into_iter().for_each(|item| *counts.entry(item).or_default() += 1);
    counts
}

/// The distinct items, the commonest first.
pub(super) fn commonest<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut counts: Vec<_> = counts(items).into_iter().collect();
    counts.sort_by_key(|&(_, count)| Reverse(count));
    counts.into_iter().map(|(item, _)| item).collect()
}

/// Each cluster's chosen pairs, largest first: the masked model's words for them, then their own by class-based TF-IDF.
pub fn groups(pairs: &Pairs, clusters: &[Membership], chosen: impl Iterator<Item = usize>) -> Vec<Unnamed> {
    let members = members(clusters, chosen);
    let words_between = |&pair: &usize| {
        let link = pairs.link(pair);
        let tokens = link.iter().flat_map(|link| link.between());
        tokens
            .filter(|t| t.word.starts_with(char::is_alphabetic) && (t.is_nominal() || super::english::is_past(&t.word)))
            .map(|t| t.word.clone())
            .collect::<Vec<_>>()
    };
    let own_counts: Vec<_> = members.values().map(|own| counts(own.iter().flat_map(words_between))).collect();
    let mut totals: BTreeMap<&str, usize> = BTreeMap::new();
    own_counts.iter().flatten().for_each(|(word, count)| *totals.entry(word).or_default() += count);
    let mean_size = totals.values().sum::<usize>() as f64 / members.len() as f64;

    let describe = |((&cluster, own), counts): ((&usize, &Vec<usize>), &BTreeMap<String, usize>)| {
        let weight = |word: &String| counts[word] as f64 * (mean_size / totals[word.as_str()] as f64).ln_1p();
        let mut telling: Vec<&String> = counts.keys().collect();
        telling.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
        let mut words = commonest(own.iter().flat_map(|&pair| pairs.guesses(pair)));
        words.truncate(WORDS);
        telling.retain(|word| !words.contains(word));
        Unnamed {
            cluster,
            pairs: own.len(),
            types: commonest(own.iter().map(|&pair| pairs.kinds(pair, true)))[0].map(str::to_owned),
            words: words.into_iter().chain(telling.into_iter().take(WORDS)).cloned().collect(),
            examples: own.iter().take(EXAMPLES).map(|&pair| pairs.quote(pair, true)).collect(),
        }
    };
    let mut groups: Vec<_> = members.iter().zip(&own_counts).map(describe).collect();
    groups.sort_by_key(|group| Reverse(group.pairs));
    groups
}
