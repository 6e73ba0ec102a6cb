//! A corpus as a file gives it: with its gold labels, and an account of what was left out.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

use super::{Builder, Corpus, Lexicon};
use crate::input::{InvalidRows, RowLocation};
use crate::progress::count;

const NO_RELATION_LABELS: [&str; 6] = ["norelation", "none", "other", "na", "nan", "null"];

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Dataset {
    pub corpus: Corpus,
    pub labels: Labels,
    /// Rows that gave no pair.
    pub skipped: Remarks,
    /// Rows that gave a pair by a stated rule, where the file allowed more than one reading.
    pub doubts: Remarks,
    /// While a file is being read, its invalid rows. They then move to `skipped`.
    #[serde(skip)]
    pub invalid_rows: InvalidRows,
    /// For each pair, the row that gave it. Empty in a dataset that was loaded from a cache.
    #[serde(skip)]
    pub locations: Vec<PairLocation>,
}

/// A `RowLocation` in 8 bytes, since there is one for each pair.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct PairLocation {
    pub line: u32,
    #[serde(rename = "record", skip_serializing_if = "Option::is_none")]
    pub record_number: Option<NonZeroU32>,
}

impl From<RowLocation> for PairLocation {
    fn from(row: RowLocation) -> Self {
        Self {
            line: row.line as u32,
            record_number: row.record_number.and_then(|number| NonZeroU32::new(number as u32)),
        }
    }
}

/// Each pair's gold relation.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Labels {
    pub names: Lexicon,
    /// 0 for a pair with no label.
    pub ids: Vec<u32>,
}

impl Labels {
    /// Adds a pair's label. The usual names for "no relation" count as no label.
    pub fn push(&mut self, label: &str) {
        let label = label.trim();
        self.ids.push(if Self::is_no_relation(label) { 0 } else { self.names.intern(label) });
    }

    /// Whether `label` is a usual name for "no relation" or for a missing value, ignoring case and punctuation.
    pub fn is_no_relation(label: &str) -> bool {
        let letters =
            || label.chars().filter(|letter| letter.is_alphanumeric()).map(|letter| letter.to_ascii_lowercase());
        !label.is_empty() && NO_RELATION_LABELS.iter().any(|name| letters().eq(name.chars()))
    }

    pub fn name(&self, pair: usize) -> &str {
        &self.names[self.ids[pair]]
    }

    /// The pairs that have a label.
    pub fn labelled(&self) -> impl Iterator<Item = usize> {
        (0..self.ids.len()).filter(|&pair| self.ids[pair] != 0)
    }

    /// Each label with its number of pairs, commonest first.
    pub fn by_frequency(&self) -> Vec<(u32, usize)> {
        let mut counts: Vec<_> = (0..self.names.size() as u32).map(|id| (id, 0)).collect();
        self.labelled().for_each(|pair| counts[self.ids[pair] as usize].1 += 1);
        counts.retain(|&(_, count)| count > 0);
        counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        counts
    }
}

/// Rows counted by what was wrong with them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Remarks(pub BTreeMap<String, Remark>);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Remark {
    pub count: usize,
    pub first_line: usize,
}

impl Remarks {
    pub(super) fn add(&mut self, reason: &str, remark: Remark) {
        match self.0.get_mut(reason) {
            Some(earlier) => earlier.count += remark.count,
            None => drop(self.0.insert(reason.to_owned(), remark)),
        }
    }

    pub fn add_invalid_rows(&mut self, invalid_rows: InvalidRows) {
        for (reason, count, first_line) in invalid_rows.into_reasons() {
            self.add(&reason, Remark { count, first_line });
        }
    }

    pub fn total(&self) -> usize {
        self.0.values().map(|remark| remark.count).sum()
    }

    /// One line for each reason.
    pub fn lines(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(reason, remark)| {
            let rows = if remark.count == 1 { "row" } else { "rows" };
            format!("{} {rows}, from line {}: {reason}", count(remark.count), remark.first_line)
        })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stats {
    pub pairs: usize,
    pub labelled: usize,
    pub relations: usize,
    pub sentences: usize,
    pub skipped: usize,
    pub skipped_by_reason: Remarks,
    pub doubts: Remarks,
    pub entities: usize,
    pub types: Vec<String>,
    pub has_pos_tags: bool,
    pub has_paths: bool,
}

impl Dataset {
    pub fn stats(&self) -> Stats {
        let mentions = || self.corpus.pairs().iter().flat_map(|pair| [pair.head, pair.tail]);
        Stats {
            pairs: self.corpus.pairs().len(),
            labelled: self.labels.labelled().count(),
            relations: self.labels.by_frequency().len(),
            sentences: self.corpus.sentence_count(),
            skipped: self.skipped.total(),
            skipped_by_reason: self.skipped.clone(),
            doubts: self.doubts.clone(),
            entities: mentions().map(|mention| mention.name).collect::<hashbrown::HashSet<_>>().len(),
            types: self.corpus.types(),
            has_pos_tags: self.corpus.has_tags(),
            has_paths: self.corpus.has_paths(),
        }
    }

    /// Only the pairs that can be scored.
    pub fn labelled_part(&self) -> anyhow::Result<Self> {
        self.part(self.labels.labelled())
    }

    /// The chosen pairs, with only their sentences.
    pub fn part(&self, pairs: impl Iterator<Item = usize>) -> anyhow::Result<Self> {
        let mut builder = Builder::default();
        let mut locations = Vec::new();
        for pair in pairs {
            locations.extend(self.locations.get(pair));
            builder.copy_pair(&self.corpus, &self.corpus.pairs()[pair], self.labels.name(pair))?;
        }
        Ok(Self { locations, ..builder.finish() })
    }
}
