//! EType: a pair's cluster is its ordered pair of entity types.

use std::path::Path;

use anyhow::{Result, ensure};
use hashbrown::HashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Assignment, MAX_CLUSTERS, Model, VOCABULARY_FILE};
use crate::corpus::{Corpus, Pair};
use crate::features::{NO_TYPES, Supplies};
use crate::{store, yaml};

/// Type pairs that training never saw are numbered from here, by their names, so that any two files agree.
const FIRST_UNSEEN: u32 = 1_000_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Etype")]
pub struct Settings {
    /// With more type pairs than this, the rarest share the last cluster. The paper sets no limit.
    #[serde(deserialize_with = "yaml::none_or_between::<1, MAX_CLUSTERS, _>")]
    pub clusters: Option<usize>,
}

pub(super) fn check(supplies: Supplies) -> Result<Vec<String>> {
    ensure!(supplies.types, "EType needs types, but {NO_TYPES}");
    Ok(Vec::new())
}

#[derive(Serialize, Deserialize)]
pub struct Etype {
    /// Commonest first; a type pair's place is its cluster.
    type_pairs: Vec<[String; 2]>,
    clusters: Option<usize>,
}

fn kinds(pair: &Pair) -> [u32; 2] {
    [pair.head.kind, pair.tail.kind]
}

fn names(corpus: &Corpus, kinds: [u32; 2]) -> [String; 2] {
    kinds.map(|kind| corpus.text(kind).to_uppercase())
}

pub(super) fn type_pair(corpus: &Corpus, pair: &Pair) -> [String; 2] {
    names(corpus, kinds(pair))
}

/// How many pairs have each type pair, whose letter case does not count.
pub fn count_type_pairs(corpus: &Corpus) -> HashMap<[String; 2], usize> {
    let (mut by_id, mut by_name) = (HashMap::<_, usize>::new(), HashMap::new());
    corpus.pairs().iter().for_each(|pair| *by_id.entry(kinds(pair)).or_default() += 1);
    by_id.into_iter().for_each(|(kinds, count)| *by_name.entry(names(corpus, kinds)).or_default() += count);
    by_name
}

pub(super) fn commonest_first(corpus: &Corpus) -> Vec<[String; 2]> {
    let mut counts: Vec<_> = count_type_pairs(corpus).into_iter().collect();
    counts.sort_by(|a, b| (b.1, &a.0).cmp(&(a.1, &b.0)));
    counts.into_iter().map(|(names, _)| names).collect()
}

impl Etype {
    pub fn fit(settings: &Settings, corpus: &Corpus) -> Self {
        Self { type_pairs: commonest_first(corpus), clusters: settings.clusters }
    }

    pub(super) fn load(folder: &Path) -> Result<Self> {
        store::read_json(&folder.join(VOCABULARY_FILE))
    }
}

impl Model for Etype {
    fn assign(&self, corpus: &Corpus) -> Result<Vec<Assignment>> {
        check(Supplies::of(corpus))?;
        let known: HashMap<_, u32> = self.type_pairs.iter().zip(0..).collect();
        let last = self.clusters.map_or(u32::MAX, |clusters| clusters as u32 - 1);
        let place = |kinds| {
            let names = names(corpus, kinds);
            let unseen =
                || FIRST_UNSEEN + u32::from_str_radix(&store::hash_bytes(names.join("\t"))[..7], 16).unwrap_or(0);
            let (cluster, confidence) = known.get(&names).map_or_else(|| (unseen(), 0.0), |&cluster| (cluster, 1.0));
            Assignment { cluster: cluster.min(last), confidence }
        };
        let mut placed = HashMap::new();
        Ok(corpus.pairs().iter().map(|pair| *placed.entry(kinds(pair)).or_insert_with(|| place(kinds(pair)))).collect())
    }

    fn save(&self, folder: &Path) -> Result<()> {
        store::write_json(&folder.join(VOCABULARY_FILE), self)
    }
}
