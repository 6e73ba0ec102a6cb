//! B³, V-measure and the adjusted Rand index, all from one contingency table, in time linear in the pairs.

use hashbrown::HashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// In per cent.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scores {
    pub pairs: usize,
    pub b3_f1: f64,
    pub b3_precision: f64,
    pub b3_recall: f64,
    pub v_measure: f64,
    pub homogeneity: f64,
    pub completeness: f64,
    pub ari: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    B3F1,
    B3Precision,
    B3Recall,
    VMeasure,
    Homogeneity,
    Completeness,
    Ari,
}

impl Metric {
    pub const ALL: [Self; 7] = [
        Self::B3F1,
        Self::B3Precision,
        Self::B3Recall,
        Self::VMeasure,
        Self::Homogeneity,
        Self::Completeness,
        Self::Ari,
    ];

    /// Its key in JSON and CSV, and its heading in a table.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::B3F1 => ("b3_f1", "B³ F1"),
            Self::B3Precision => ("b3_precision", "B³ P"),
            Self::B3Recall => ("b3_recall", "B³ R"),
            Self::VMeasure => ("v_measure", "V"),
            Self::Homogeneity => ("homogeneity", "Hom."),
            Self::Completeness => ("completeness", "Comp."),
            Self::Ari => ("ari", "ARI"),
        }
    }

    pub fn key(self) -> &'static str {
        self.names().0
    }

    pub fn title(self) -> &'static str {
        self.names().1
    }

    pub fn of(self, scores: &Scores) -> f64 {
        match self {
            Self::B3F1 => scores.b3_f1,
            Self::B3Precision => scores.b3_precision,
            Self::B3Recall => scores.b3_recall,
            Self::VMeasure => scores.v_measure,
            Self::Homogeneity => scores.homogeneity,
            Self::Completeness => scores.completeness,
            Self::Ari => scores.ari,
        }
    }
}

/// How many pairs each gold relation shares with each cluster. Both are renumbered in order of first sight, which
/// also fixes the order of every sum.
#[derive(Clone)]
pub struct Contingency {
    /// The gold relation, the cluster and their count, for the counts above zero.
    cells: Vec<(usize, usize, f64)>,
    /// Each pair's cell.
    cell_of_pair: Vec<u32>,
    relations: usize,
    clusters: usize,
}

impl Contingency {
    /// From each pair's gold relation and cluster.
    pub fn new(pairs: impl IntoIterator<Item = (u32, u32)>) -> Self {
        fn number<K: Eq + std::hash::Hash>(seen: &mut HashMap<K, u32>, key: K) -> u32 {
            let next = seen.len() as u32;
            *seen.entry(key).or_insert(next)
        }
        let (mut relations, mut clusters, mut both) = (HashMap::new(), HashMap::new(), HashMap::new());
        let (mut cells, mut cell_of_pair) = (Vec::new(), Vec::new());
        for (gold, found) in pairs {
            let cell = number(&mut both, (gold, found));
            if cell as usize == cells.len() {
                cells.push((number(&mut relations, gold) as usize, number(&mut clusters, found) as usize, 0.0));
            }
            cells[cell as usize].2 += 1.0;
            cell_of_pair.push(cell);
        }
        Self { cells, cell_of_pair, relations: relations.len(), clusters: clusters.len() }
    }

    /// The scores, or `None` for no pairs.
    pub fn scores(&self) -> Option<Scores> {
        (!self.cells.is_empty()).then(|| self.scores_of(&self.cells))
    }

    /// The scores of a sample of the pairs, which may repeat some.
    pub fn scores_of_sample(&self, sample: &[usize]) -> Scores {
        let mut cells: Vec<_> = self.cells.iter().map(|&(gold, found, _)| (gold, found, 0.0)).collect();
        sample.iter().for_each(|&pair| cells[self.cell_of_pair[pair] as usize].2 += 1.0);
        cells.retain(|cell| cell.2 > 0.0);
        self.scores_of(&cells)
    }

    fn scores_of(&self, cells: &[(usize, usize, f64)]) -> Scores {
        let (mut by_gold, mut by_found) = (vec![0.0; self.relations], vec![0.0; self.clusters]);
        for &(gold, found, count) in cells {
            by_gold[gold] += count;
            by_found[found] += count;
        }
        let total: f64 = by_gold.iter().sum();
        let mean = |of: &dyn Fn(f64, f64, f64) -> f64| {
            cells.iter().map(|&(gold, found, count)| count * of(count, by_gold[gold], by_found[found])).sum::<f64>()
                / total
        };
        let harmonic = |a: f64, b: f64| if a + b > 0.0 { 2.0 * a * b / (a + b) } else { 0.0 };

        let precision = mean(&|both, _, found| both / found);
        let recall = mean(&|both, gold, _| both / gold);

        let information = mean(&|both, gold, found| (both * total / (gold * found)).ln()).max(0.0);
        let share_of = |entropy: f64| if entropy > 0.0 { (information / entropy).min(1.0) } else { 1.0 };
        let homogeneity = share_of(mean(&|_, gold, _| (total / gold).ln()));
        let completeness = share_of(mean(&|_, _, found| (total / found).ln()));

        // Ordered couples of distinct pairs, counted exactly: the products pass what a float holds.
        let couples = |count: f64| count as i128 * (count as i128 - 1);
        let together: i128 = cells.iter().map(|cell| couples(cell.2)).sum();
        let [gold, found] =
            [&by_gold, &by_found].map(|counts| counts.iter().map(|&count| couples(count)).sum::<i128>());
        let ari = if gold == together && found == together {
            1.0
        } else {
            let all = couples(total);
            2.0 * (together * all - gold * found) as f64 / ((gold + found) * all - 2 * gold * found) as f64
        };

        Scores {
            pairs: total as usize,
            b3_f1: 100.0 * harmonic(precision, recall),
            b3_precision: 100.0 * precision,
            b3_recall: 100.0 * recall,
            v_measure: 100.0 * harmonic(homogeneity, completeness),
            homogeneity: 100.0 * homogeneity,
            completeness: 100.0 * completeness,
            ari: 100.0 * ari,
        }
    }
}

/// The mean, and the sample standard deviation, which is 0 for one value.
pub fn mean_and_deviation(values: &[f64]) -> (f64, f64) {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    (mean, (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0).max(1.0)).sqrt())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn scores(gold: &[u32], found: &[u32]) -> Scores {
        Contingency::new(gold.iter().copied().zip(found.iter().copied())).scores().unwrap()
    }

    #[test]
    fn b3_matches_a_hand_calculation() {
        // Clusters {a a b} and {b c}: precision (2/3 + 2/3 + 1/3 + 1/2 + 1/2) / 5, recall (1 + 1 + 1/2 + 1/2 + 1) / 5.
        let found = scores(&[0, 0, 1, 1, 2], &[7, 7, 7, 3, 3]);
        assert!((found.b3_precision - 100.0 * 8.0 / 15.0).abs() < 1e-9);
        assert!((found.b3_recall - 80.0).abs() < 1e-9);
        assert!((found.b3_f1 - 64.0).abs() < 1e-9);
    }

    #[test]
    fn v_and_ari_match_scikit_learn() {
        #[derive(Deserialize)]
        struct Case {
            gold: Vec<u32>,
            found: Vec<u32>,
            expected: [f64; 4],
        }
        let cases: Vec<Case> = serde_json::from_str(include_str!("../tests/fixtures/scikit_learn.json")).unwrap();
        assert!(cases.len() > 10);
        for Case { gold, found, expected } in cases {
            let Scores { homogeneity, completeness, v_measure, ari, .. } = scores(&gold, &found);
            for (ours, theirs) in [homogeneity, completeness, v_measure, ari].into_iter().zip(expected) {
                assert!((ours - 100.0 * theirs).abs() < 1e-9, "{ours} against {theirs} for {gold:?} and {found:?}");
            }
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(200))]

        #[test]
        fn b3_is_the_mean_over_items(pairs in prop::collection::vec((0..5u32, 0..6u32), 1..60)) {
            let count = |test: &dyn Fn(&(u32, u32)) -> bool| pairs.iter().filter(|pair| test(pair)).count() as f64;
            let precision: f64 = pairs.iter().map(|a| count(&|b| a == b) / count(&|b| a.1 == b.1)).sum();
            let found = Contingency::new(pairs.clone()).scores().unwrap();
            prop_assert!((found.b3_precision - 100.0 * precision / pairs.len() as f64).abs() < 1e-9);

            let swapped = Contingency::new(pairs.iter().map(|&(gold, found)| (found + 9, gold))).scores().unwrap();
            prop_assert!((swapped.b3_recall - found.b3_precision).abs() < 1e-9);
            prop_assert!((swapped.completeness - found.homogeneity).abs() < 1e-9);
            prop_assert!((swapped.ari - found.ari).abs() < 1e-9);
        }

        #[test]
        fn a_sample_scores_as_its_own_table(pairs in prop::collection::vec((0..5u32, 0..6u32), 9), sample in prop::collection::vec(0..9usize, 1..20)) {
            let direct = Contingency::new(sample.iter().map(|&pair| pairs[pair])).scores().unwrap();
            let sampled = Contingency::new(pairs).scores_of_sample(&sample);
            prop_assert!(Metric::ALL.iter().all(|metric| (metric.of(&direct) - metric.of(&sampled)).abs() < 1e-9));
        }
    }
}
