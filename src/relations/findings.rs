//! What a run found: relations, their triples, and the evidence for each.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Cells, Columns, Origin, Statement};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    pub documents: usize,
    pub pairs: usize,
    pub clusters: usize,
    /// Largest first.
    pub relations: Vec<Relation>,
    /// Largest first.
    pub unnamed: Vec<Unnamed>,
    /// In the order of `relations`, and each relation's best first.
    pub triples: Vec<Triple>,
    /// The other columns of each quoted document, by its index.
    #[serde(default)]
    pub columns: BTreeMap<usize, Cells>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Relation {
    pub name: String,
    pub statement: Statement,
    /// Other wordings and names.
    pub aliases: Vec<String>,
    /// The types seen, commonest first.
    pub head_types: Vec<String>,
    pub tail_types: Vec<String>,
    pub origin: Origin,
    /// The clusters that this relation names.
    pub clusters: Vec<usize>,
    /// The number of distinct triples.
    pub size: usize,
}

/// A cluster that earned no statement. It counts and shows only pairs that were not verified.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unnamed {
    pub cluster: usize,
    pub pairs: usize,
    /// The commonest pair of types.
    pub types: [String; 2],
    pub words: Vec<String>,
    pub examples: Vec<Quote>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Triple {
    pub head: String,
    pub relation: String,
    pub tail: String,
    pub confidence: f32,
    pub head_type: String,
    pub tail_type: String,
    /// Best first, and never empty.
    pub evidence: Vec<Evidence>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    #[serde(flatten)]
    pub quote: Quote,
    /// What the sentence was found to entail.
    pub claim: String,
    pub confidence: f32,
}

/// Two mentions in their sentence. Spans count characters from the start of the document, end exclusive.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quote {
    pub source: String,
    pub sentence: String,
    pub head_text: String,
    pub tail_text: String,
    pub head_span: [usize; 2],
    pub tail_span: [usize; 2],
    pub sentence_span: [usize; 2],
    /// The other columns of the document's row.
    pub columns: Columns,
}

impl Quote {
    /// The head's and the tail's characters within the sentence.
    pub fn places(&self) -> [Range<usize>; 2] {
        let start = self.sentence_span[0];
        [self.head_span, self.tail_span].map(|[from, to]| from.saturating_sub(start)..to.saturating_sub(start))
    }
}

impl Findings {
    /// Each relation with its triples.
    pub fn by_relation(&self) -> impl Iterator<Item = (&Relation, &[Triple])> {
        let mut rest = self.triples.as_slice();
        self.relations.iter().map(move |relation| {
            let (own, others) = rest.split_at(relation.size.min(rest.len()));
            rest = others;
            (relation, own)
        })
    }

    /// Keeps the triples that pass, and the relations that still have one.
    pub fn retain(&mut self, keep: impl Fn(&Triple) -> bool) {
        let sizes: Vec<_> = self.by_relation().map(|(_, own)| own.iter().filter(|t| keep(t)).count()).collect();
        self.relations.iter_mut().zip(sizes).for_each(|(relation, size)| relation.size = size);
        self.relations.retain(|relation| relation.size > 0);
        self.triples.retain(keep);
    }

    /// The entities in order of first use.
    pub fn entities(&self) -> Entities<'_> {
        let mut entities = Entities::default();
        for triple in &self.triples {
            for (name, kind) in [(&triple.head, &triple.head_type), (&triple.tail, &triple.tail_type)] {
                entities.numbers.entry(name).or_insert_with(|| {
                    entities.list.push((name, kind));
                    entities.list.len() - 1
                });
            }
        }
        entities
    }
}

#[derive(Default)]
pub struct Entities<'a> {
    /// Name and type.
    pub list: Vec<(&'a str, &'a str)>,
    numbers: hashbrown::HashMap<&'a str, usize>,
}

impl Entities<'_> {
    /// The places in `list` of a triple's head and tail.
    pub fn ends(&self, triple: &Triple) -> [usize; 2] {
        [self.numbers[triple.head.as_str()], self.numbers[triple.tail.as_str()]]
    }
}
