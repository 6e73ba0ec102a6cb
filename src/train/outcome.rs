//! Summarises a finished run's epochs and clusters.

use super::selection::{EpochSelector, count_cluster_sizes};
use crate::models::{Assignment, Schedule};
use crate::run::{Outcome, Position};

/// The fields of `Outcome` that follow from the training pairs' assignments and the history.
pub fn summarize_training(assignments: &[Assignment], position: &Position, schedule: Schedule) -> Outcome {
    let cluster_sizes = count_cluster_sizes(assignments);
    let epochs = position.history.len();
    Outcome {
        training_pairs: assignments.len(),
        clusters_used: cluster_sizes.len(),
        largest_cluster_pairs: cluster_sizes.into_iter().max(),
        epochs,
        kept_epoch: EpochSelector::from_history(&position.history).get_kept_epoch().unwrap_or(epochs),
        schedule,
        training_seconds: position.seconds,
        ..Outcome::default()
    }
}
