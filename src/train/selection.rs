//! Selects the epoch to keep, and decides when to stop early. Each epoch costs constant time.

use crate::models::Assignment;
use crate::run::Epoch;

/// An epoch is collapsed if the entropy of its cluster sizes is below this fraction of the highest so far.
const MIN_ENTROPY_FRACTION: f64 = 0.75;
/// An epoch with this effective cluster count is never collapsed. Early epochs may assign pairs almost at random, and so
/// have a far higher entropy than a good clustering.
const SUFFICIENT_EFFECTIVE_CLUSTERS: f64 = 6.0;

/// The exponential of the entropy of the cluster sizes: `n` for `n` equal clusters, and near 1 if one holds most pairs.
pub fn count_effective_clusters(assignments: &[Assignment]) -> f64 {
    let fractions = count_cluster_sizes(assignments).into_iter().map(|size| size as f64 / assignments.len() as f64);
    fractions.map(|fraction| -fraction * fraction.ln()).sum::<f64>().exp()
}

/// The size of each non-empty cluster.
pub fn count_cluster_sizes(assignments: &[Assignment]) -> Vec<usize> {
    let mut sizes = std::collections::BTreeMap::new();
    for assignment in assignments {
        *sizes.entry(assignment.cluster).or_insert(0) += 1;
    }
    sizes.into_values().collect()
}

/// Keeps the first epoch with the best dev B³, or the last without a dev split, among those that are not collapsed.
///
/// Where one relation dominates, a single cluster has a high B³, so B³ alone would select a collapsed epoch. Only the
/// kept epoch's weights are stored: if a later epoch shows it to be collapsed, that later epoch replaces it.
#[derive(Default)]
pub struct EpochSelector {
    kept: Option<Epoch>,
    max_effective_clusters: f64,
    epochs_since_kept: usize,
}

impl EpochSelector {
    pub fn from_history(history: &[Epoch]) -> Self {
        let mut selector = Self::default();
        for epoch in history {
            selector.add_epoch(epoch);
        }
        selector
    }

    /// Returns true if `epoch` is now the kept one.
    pub fn add_epoch(&mut self, epoch: &Epoch) -> bool {
        if epoch.dev_b3_f1.is_none() && epoch.effective_clusters.is_none() {
            return false;
        }
        self.max_effective_clusters = self.max_effective_clusters.max(epoch.effective_clusters.unwrap_or(0.0));
        let is_improvement = self.kept.as_ref().is_none_or(|kept| {
            self.is_collapsed(kept) || epoch.dev_b3_f1.is_none() || epoch.dev_b3_f1 > kept.dev_b3_f1
        });
        let is_kept = is_improvement && !self.is_collapsed(epoch);
        if is_kept {
            self.kept = Some(epoch.clone());
            self.epochs_since_kept = 0;
        } else if epoch.dev_b3_f1.is_some() {
            self.epochs_since_kept += 1;
        }
        is_kept
    }

    /// Counted from 1; `None` before the first evaluated epoch.
    pub fn get_kept_epoch(&self) -> Option<usize> {
        self.kept.as_ref().map(|kept| kept.epoch)
    }

    /// `patience` is `training.patience`. A run without a dev split never stops early.
    pub fn should_stop_early(&self, patience: Option<usize>) -> bool {
        patience.is_some_and(|max_epochs| self.epochs_since_kept >= max_epochs)
    }

    fn is_collapsed(&self, epoch: &Epoch) -> bool {
        let min_count = self.max_effective_clusters.powf(MIN_ENTROPY_FRACTION).min(SUFFICIENT_EFFECTIVE_CLUSTERS);
        epoch.effective_clusters.is_some_and(|count| count < min_count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each epoch is `(dev_b3_f1, effective_clusters)`, with NaN for a value that was not measured.
    fn build_history(epochs: &[(f64, f64)]) -> Vec<Epoch> {
        let to_option = |value: f64| (!value.is_nan()).then_some(value);
        let build_epoch = |(epoch, &(dev_b3_f1, effective_clusters))| Epoch {
            epoch,
            loss: 1.0,
            dev_b3_f1: to_option(dev_b3_f1),
            dev_v_measure: None,
            dev_ari: None,
            effective_clusters: to_option(effective_clusters),
        };
        (1..).zip(epochs).map(build_epoch).collect()
    }

    const NONE: f64 = f64::NAN;

    #[test]
    fn kept_epoch_is_the_best_that_is_not_collapsed() {
        let cases: [(&str, &[_], _); 13] = [
            ("no epoch", &[], None),
            ("best dev score", &[(30.0, 9.0), (35.0, 9.0), (33.0, 9.0)], Some(2)),
            ("first of a tie", &[(30.0, 9.0), (35.0, 9.0), (35.0, 9.0)], Some(2)),
            ("collapsed start", &[(41.0, 1.0), (43.0, 2.5), (36.0, 8.5), (35.0, 9.0)], Some(3)),
            ("collapsed end", &[(30.0, 9.0), (36.0, 9.0), (41.0, 1.0)], Some(2)),
            ("collapsed middle", &[(30.0, 9.0), (41.0, 1.0), (31.0, 9.0)], Some(3)),
            ("gradual recovery", &[(41.0, 2.0), (40.0, 2.4), (39.0, 4.0), (38.0, 5.0), (37.0, 9.5)], Some(5)),
            ("random start with many clusters", &[(8.0, 95.0), (13.0, 20.0), (12.0, 22.0)], Some(2)),
            ("all collapsed", &[(41.0, 1.0), (40.0, 1.4), (41.0, 1.0)], Some(2)),
            ("one cluster requested", &[(41.0, 1.0), (41.0, 1.0)], Some(1)),
            ("no dev split", &[(NONE, 9.0), (NONE, NONE), (NONE, 8.8)], Some(3)),
            ("no dev split, collapsed end", &[(NONE, 9.0), (NONE, 9.0), (NONE, NONE), (NONE, 1.2)], Some(2)),
            ("history without cluster counts", &[(30.0, NONE), (35.0, NONE), (33.0, 9.0)], Some(2)),
        ];
        for (name, epochs, expected) in cases {
            assert_eq!(EpochSelector::from_history(&build_history(epochs)).get_kept_epoch(), expected, "{name}");
        }
    }

    #[test]
    fn training_stops_after_patience_epochs_without_a_new_kept_epoch() {
        let falling = [(35.0, 9.0), (34.0, 9.0), (33.0, 9.0), (32.0, 9.0)];
        let cases: [(&str, &[_], _, _); 8] = [
            ("no patience", &falling, None, None),
            ("patience 1", &falling, Some(1), Some(2)),
            ("patience 3", &falling, Some(3), Some(4)),
            ("patience beyond the history", &falling, Some(4), None),
            ("tie", &[(35.0, 9.0), (35.0, 9.0), (35.0, 9.0)], Some(2), Some(3)),
            ("improvement", &[(35.0, 9.0), (34.0, 9.0), (36.0, 9.0), (35.0, 9.0), (35.0, 9.0)], Some(2), Some(5)),
            ("recovery from collapse", &[(41.0, 1.0), (38.0, 4.0), (35.0, 9.0), (34.0, 9.0)], Some(1), Some(4)),
            ("no dev split", &[(NONE, 9.0), (NONE, 1.0), (NONE, 1.0)], Some(1), None),
        ];
        for (name, epochs, patience, expected) in cases {
            let history = build_history(epochs);
            let stops_after =
                |&count: &usize| EpochSelector::from_history(&history[..count]).should_stop_early(patience);
            assert_eq!((0..=history.len()).find(stops_after), expected, "{name}");
        }
    }

    #[test]
    fn effective_cluster_count_is_the_perplexity_of_the_sizes() {
        let cases: [(&[u32], _); 3] = [(&[4, 4, 4], 1.0), (&[0, 7, 3, 3, 7, 0], 3.0), (&[0, 0, 1, 2], 8.0_f64.sqrt())];
        for (clusters, expected) in cases {
            let assignments = Vec::from_iter(clusters.iter().map(|&cluster| Assignment { cluster, confidence: 1.0 }));
            assert!((count_effective_clusters(&assignments) - expected).abs() < 1e-12, "{clusters:?}");
        }
    }
}
