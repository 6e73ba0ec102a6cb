//! Whether one run beats another: a paired bootstrap over the documents that both scored.
//!
//! Pairs of one document share entities and sentences, so resampling pairs would give intervals that are too narrow.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use rand::RngExt;
use rayon::prelude::*;
use serde::Serialize;

use super::documents::DocumentIndex;
use super::{Assigned, Run};
use crate::corpus::Lexicon;
use crate::experiment::Split;
use crate::metrics::{Contingency, Metric};
use crate::random::{self, Purpose};

#[derive(Debug, Serialize)]
pub struct Difference {
    pub metric: Metric,
    pub first: f64,
    pub second: f64,
    /// The second less the first, and its 95% interval.
    pub difference: f64,
    pub low: f64,
    pub high: f64,
}

/// What the bootstrap draws with replacement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ResamplingUnit {
    Documents,
    Sentences,
    /// Documents, and the sentences that belong to none.
    DocumentsAndSentences,
    /// Only if neither run stores its documents or can read its corpus.
    Pairs,
}

pub struct Comparison {
    pub differences: Vec<Difference>,
    pub unit: ResamplingUnit,
    pub unit_count: usize,
    /// Why the unit is `Pairs`, if it is.
    pub document_error: Option<anyhow::Error>,
}

/// The split to compare on when none is named: the test set, else the dev set, else the training corpus.
pub fn usual_split(runs: [&Run; 2]) -> Result<Split> {
    let is_scored = |split: &Split| runs.iter().all(|run| run.scores.contains_key(split));
    [Split::Test, Split::Dev, Split::Train]
        .into_iter()
        .find(is_scored)
        .context("the runs share no split with labels; train both with --test")
}

pub fn compare(runs: [&Run; 2], split: Split, samples: usize, seed: u64) -> Result<Comparison> {
    let [first, second] = runs.map(|run| {
        ensure!(run.scores.contains_key(&split), "{} has no labelled {} split", run.folder.display(), split.name());
        Ok(Vec::from_iter(run.assignments(split)?.into_iter().filter(|row| !row.label.is_empty())))
    });
    let (first, second) = (first?, second?);
    ensure!(
        first.iter().map(|row| (row.pair, &row.label)).eq(second.iter().map(|row| (row.pair, &row.label))),
        "the runs were scored on different {} pairs, so they cannot be compared pair by pair; train both on one corpus",
        split.name()
    );
    let index = DocumentIndex::load(runs[0], split, &first).or_else(|_| DocumentIndex::load(runs[1], split, &first));
    let unit = match &index {
        Ok(DocumentIndex { sentence_count: 0, .. }) => ResamplingUnit::Documents,
        Ok(DocumentIndex { document_count: 0, .. }) => ResamplingUnit::Sentences,
        Ok(_) => ResamplingUnit::DocumentsAndSentences,
        Err(_) => ResamplingUnit::Pairs,
    };
    let groups = match &index {
        Ok(index) => group_rows(index.group_ids.iter().copied()),
        Err(_) => group_rows(0..first.len()),
    };
    let differences = bootstrap([&first, &second], &groups, samples, seed)?;
    Ok(Comparison { differences, unit, unit_count: groups.len(), document_error: index.err() })
}

/// The row indices of each group, given each row's group id.
fn group_rows(group_ids: impl Iterator<Item = usize>) -> Vec<Vec<usize>> {
    let mut groups: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for (row_index, group_id) in group_ids.enumerate() {
        groups.entry(group_id).or_default().push(row_index);
    }
    groups.into_values().collect()
}

fn bootstrap(rows: [&[Assigned]; 2], groups: &[Vec<usize>], samples: usize, seed: u64) -> Result<Vec<Difference>> {
    let mut labels = Lexicon::default();
    let tables = rows.map(|rows| Contingency::new(rows.iter().map(|row| (labels.intern(&row.label), row.cluster))));
    let whole = tables[0].scores().zip(tables[1].scores()).context("there are no labelled pairs")?;
    let resample = |sample| {
        let mut rng = random::stream(seed, Purpose::Bootstrap, [sample, 0]);
        let drawn: Vec<_> = groups.iter().flat_map(|_| &groups[rng.random_range(0..groups.len())]).copied().collect();
        tables.each_ref().map(|table| table.scores_of_sample(&drawn))
    };
    let resampled: Vec<_> = (0..samples).into_par_iter().map(resample).collect();
    let difference = |metric: Metric| {
        let mut gaps: Vec<_> = resampled.iter().map(|[first, second]| metric.of(second) - metric.of(first)).collect();
        gaps.sort_by(f64::total_cmp);
        let (first, second, tail) = (metric.of(&whole.0), metric.of(&whole.1), samples / 40);
        // A resample repeats pairs, which flatters the run with more clusters. Centring removes that bias.
        let bias = gaps.iter().sum::<f64>() / samples as f64 - (second - first);
        Difference {
            metric,
            first,
            second,
            difference: second - first,
            low: gaps[tail] - bias,
            high: gaps[samples - 1 - tail] - bias,
        }
    };
    Ok(Metric::ALL.map(difference).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(cluster: impl Fn(usize) -> usize) -> Vec<Assigned> {
        let row =
            |pair| Assigned { pair, cluster: cluster(pair) as u32, confidence: 1.0, label: (pair % 2).to_string() };
        (0..1000).map(row).collect()
    }

    #[test]
    fn the_interval_matches_the_delta_method() {
        // With a share e of two even classes swapped, ARI is (1 - 2e)^2, and e has the error sqrt(e (1 - e) / n).
        let (perfect, flawed) = (rows(|pair| pair % 2), rows(|pair| (pair + usize::from(pair < 200)) % 2));
        let ari = bootstrap([&perfect, &flawed], &group_rows(0..1000), 2000, 1).unwrap().remove(6);
        let half_width = 100.0 * 1.96 * 4.0 * (1.0 - 2.0 * 0.2) * (0.2 * 0.8 / 1000.0_f64).sqrt();
        assert!((ari.difference + 64.0).abs() < 0.1);
        assert!(((ari.high - ari.low) / 2.0 - half_width).abs() < 0.4, "{ari:?} against {half_width}");
    }

    #[test]
    fn interval_depends_on_the_document_count_not_the_row_count() {
        // 100 documents of 10 rows, of which 20 are wholly swapped: the delta method applies with n = 100.
        let perfect = rows(|pair| pair % 2);
        let flawed = rows(|pair| (pair + usize::from(pair < 200)) % 2);
        let documents = group_rows((0..1000).map(|pair| pair / 10));
        let ari = bootstrap([&perfect, &flawed], &documents, 2000, 1).unwrap().remove(6);
        let expected = 100.0 * 1.96 * 4.0 * (1.0 - 2.0 * 0.2) * (0.2 * 0.8 / 100.0_f64).sqrt();
        assert!(((ari.high - ari.low) / 2.0 - expected).abs() < 1.5, "{ari:?}, expected a half-width of {expected}");
    }

    #[test]
    fn pairing_leaves_no_doubt_between_equal_runs() {
        let (first, renamed) = (rows(|pair| pair % 3), rows(|pair| 9 - pair % 3));
        assert!(
            bootstrap([&first, &renamed], &group_rows(0..1000), 100, 1)
                .unwrap()
                .iter()
                .all(|gap| gap.low == 0.0 && gap.high == 0.0)
        );
    }
}
