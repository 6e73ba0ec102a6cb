//! What the tables say of the corpora themselves. It is small, so that a table can be redrawn without reading them.

use std::collections::BTreeMap;

use anyhow::Result;
use hashbrown::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use crate::corpus::{Corpus, Labels, Pair, Stats};
use crate::experiment::{Corpora, Data, Split};
use crate::features::Supplies;
use crate::metrics::{Contingency, Scores};
use crate::models::etype::count_type_pairs;

pub type Facts = BTreeMap<Split, SplitFacts>;

#[derive(Clone, Serialize, Deserialize)]
pub struct SplitFacts {
    pub stats: Stats,
    pub supplies: Supplies,
    /// Each relation with its number of pairs, commonest first.
    pub relations: Vec<(String, usize)>,
    pub one_cluster: Option<Scores>,
    pub one_per_pair: Option<Scores>,
    // Of the labelled pairs, how many:
    pub among_training_pairs: usize,
    /// Those beyond the first for the same two mentions.
    pub further_labels: usize,
    pub of_unseen_types: usize,
}

pub fn read(corpora: &Corpora) -> Result<(Data, Facts)> {
    let mut stats = BTreeMap::new();
    let data = Data::read(corpora, |split, whole| drop(stats.insert(split, whole.stats())))?;
    let seen_types = count_type_pairs(&data.train);
    let describe = |(split, corpus, labels): (Split, &Corpus, &Labels)| {
        let baseline = |cluster: fn(usize) -> u32| {
            Contingency::new(labels.labelled().map(|pair| (labels.ids[pair], cluster(pair)))).scores()
        };
        let labelled = Vec::from_iter(labels.labelled().map(|pair| &corpus.pairs()[pair]));
        let distinct: HashSet<_> =
            labelled.iter().map(|pair| (pair.sentence, pair.head.span(), pair.tail.span())).collect();
        let unseen = count_type_pairs(corpus).into_iter().filter(|(types, _)| !seen_types.contains_key(types));
        let facts = SplitFacts {
            stats: stats[&split].clone(),
            supplies: Supplies::of(corpus),
            relations: labels
                .by_frequency()
                .into_iter()
                .map(|(id, count)| (labels.names[id].to_owned(), count))
                .collect(),
            one_cluster: baseline(|_| 0),
            one_per_pair: baseline(|pair| pair as u32),
            among_training_pairs: count_among(&data.train, corpus, &labelled),
            further_labels: labelled.len() - distinct.len(),
            of_unseen_types: unseen.map(|(_, count)| count).sum(),
        };
        (split, facts)
    };
    let facts = data.splits().map(describe).collect();
    Ok((data, facts))
}

/// How many of a corpus's `pairs` the training corpus has too, with the same sentence and spans.
fn count_among(train: &Corpus, corpus: &Corpus, pairs: &[&Pair]) -> usize {
    let in_training = |id| train.lexicon().find(corpus.text(id));
    let mut waiting: HashMap<_, usize> = HashMap::new();
    for pair in pairs {
        let tokens: Option<Vec<u32>> = corpus.tokens(pair.sentence).iter().map(|&token| in_training(token)).collect();
        *waiting.entry((tokens, pair.head.span(), pair.tail.span())).or_default() += 1;
    }
    // Most training pairs are ruled out by their names alone.
    let names: HashSet<_> =
        pairs.iter().map(|pair| (in_training(pair.head.name), in_training(pair.tail.name))).collect();
    let candidates = train.pairs().iter().filter(|pair| names.contains(&(Some(pair.head.name), Some(pair.tail.name))));
    candidates
        .filter_map(|pair| {
            waiting.remove(&(Some(train.tokens(pair.sentence).to_vec()), pair.head.span(), pair.tail.span()))
        })
        .sum()
}
