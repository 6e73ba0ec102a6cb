//! The small-corpus rule. Table 4's ten epochs are 195,000 steps on NYT-FB, but 800 on a corpus of 8,000 pairs.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Training;
use crate::{progress, yaml};

/// The number of training pairs in NYT-FB.
const PAPER_PAIR_COUNT: usize = 1_950_557;
/// The only value of `training.epochs` that the rule extends.
pub const PAPER_EPOCH_COUNT: usize = 10;
/// Bounds the training time of a corpus of a few batches.
const MAX_PASSES_PER_EPOCH: usize = 100;

/// Adapts the paper's ten epochs to a corpus of at most half NYT-FB's size. It does not apply if `epochs` is overridden
/// or is not 10.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SmallCorpus {
    /// Each epoch makes as many passes over the corpus, up to 100, as the run needs to reach this number of steps.
    #[serde(deserialize_with = "yaml::between::<1, 1_000_000, _>")]
    pub min_steps: usize,
    /// Before passes are added, `batch_size` is divided by up to this to reach `min_steps`. Fewer passes let the encoder
    /// memorise fewer rare features. A `batch_size` that is overridden, or is not 100, is not divided.
    #[serde(deserialize_with = "yaml::between::<1, 1000, _>")]
    pub max_batch_divisor: usize,
    /// `learning_rate` is multiplied by NYT-FB's pairs over the pairs in an epoch, rounded down, and at most by this.
    /// A `learning_rate` that is overridden, or is not 0.001, is not multiplied.
    #[serde(deserialize_with = "yaml::between::<1, 1000, _>")]
    pub max_learning_rate_scale: usize,
    /// Divides `l2` by NYT-FB's pairs over the corpus's, rounded down, unless `l2` is overridden. Otherwise the decay
    /// merges the clusters of a small corpus, the more so the more clusters there are.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub scale_l2: bool,
}

impl Default for SmallCorpus {
    fn default() -> Self {
        Self { min_steps: 5000, max_batch_divisor: 1, max_learning_rate_scale: 1, scale_l2: false }
    }
}

/// What the small-corpus rule resolves to on one corpus.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Schedule {
    pub passes_per_epoch: usize,
    pub batch_divisor: usize,
    pub learning_rate_scale: usize,
    pub l2_divisor: usize,
}

impl Default for Schedule {
    /// The paper's protocol.
    fn default() -> Self {
        Self { passes_per_epoch: 1, batch_divisor: 1, learning_rate_scale: 1, l2_divisor: 1 }
    }
}

impl Schedule {
    pub fn new(training: &Training, pair_count: usize) -> Self {
        let is_applicable = training.epochs == PAPER_EPOCH_COUNT && (1..=PAPER_PAIR_COUNT / 2).contains(&pair_count);
        let Some(rule) = training.small_corpus.filter(|_| is_applicable) else { return Self::default() };
        let compute_step_ratio =
            |batch_size| rule.min_steps.div_ceil(training.epochs * pair_count.div_ceil(batch_size));
        let batch_divisor =
            compute_step_ratio(training.batch_size).min(rule.max_batch_divisor).min(training.batch_size);
        let passes_per_epoch = compute_step_ratio(training.batch_size / batch_divisor).min(MAX_PASSES_PER_EPOCH);
        let size_ratio = PAPER_PAIR_COUNT / (passes_per_epoch * pair_count);
        let learning_rate_scale = size_ratio.clamp(1, rule.max_learning_rate_scale);
        let l2_divisor = if rule.scale_l2 { PAPER_PAIR_COUNT / pair_count } else { 1 };
        Self { passes_per_epoch, batch_divisor, learning_rate_scale, l2_divisor }
    }

    /// The settings for a `Learner`, whose epoch is always one pass.
    pub fn apply_to(self, training: &Training) -> Training {
        Training {
            epochs: training.epochs * self.passes_per_epoch,
            patience: training.patience.map(|epoch_count| epoch_count * self.passes_per_epoch),
            batch_size: training.batch_size / self.batch_divisor,
            learning_rate: training.learning_rate * self.learning_rate_scale as f64,
            anneal: training.anneal.powf(1.0 / self.passes_per_epoch as f64),
            l2: training.l2 / self.l2_divisor as f64,
            small_corpus: None,
            ..training.clone()
        }
    }

    /// A note for the user, or `None` for the paper's protocol.
    pub fn format_note(self) -> Option<String> {
        let mut changes = Vec::new();
        if self.passes_per_epoch > 1 {
            changes.push(format!("each epoch is {} passes", progress::count(self.passes_per_epoch)));
        }
        if self.batch_divisor > 1 {
            changes.push(format!("the batch size is divided by {}", self.batch_divisor));
        }
        if self.learning_rate_scale > 1 {
            changes.push(format!("the learning rate is multiplied by {}", self.learning_rate_scale));
        }
        if self.l2_divisor > 1 {
            changes.push(format!("L2 is divided by {}", progress::count(self.l2_divisor)));
        }
        (!changes.is_empty()).then(|| format!("by the small-corpus rule, {}", changes.join(", and ")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_training(epochs: usize, batch_size: usize) -> Training {
        let small_corpus =
            Some(SmallCorpus { min_steps: 5000, max_batch_divisor: 1, max_learning_rate_scale: 20, scale_l2: false });
        Training { epochs, batch_size, small_corpus, patience: Some(10), anneal: 0.5, ..Training::default() }
    }

    #[test]
    fn schedule_follows_corpus_size() {
        // (pair_count, epochs, batch_size, expected passes_per_epoch, expected learning_rate_scale)
        let cases = [
            (1, 10, 100, 100, 20),
            (611, 10, 100, 72, 20),
            (7982, 10, 100, 7, 20),
            (7982, 10, 1000, 63, 3),
            (50_000, 10, 100, 1, 20),
            (200_000, 10, 100, 1, 9),
            (975_278, 10, 100, 1, 2),
            (975_279, 10, 100, 1, 1),
            (1_950_557, 10, 100, 1, 1),
            (1_950_557, 10, 100_000, 1, 1),
            (611, 9, 100, 1, 1),
            (611, 0, 100, 1, 1),
        ];
        for (pair_count, epochs, batch_size, passes_per_epoch, learning_rate_scale) in cases {
            let schedule = Schedule::new(&build_training(epochs, batch_size), pair_count);
            assert_eq!(
                schedule,
                Schedule { passes_per_epoch, batch_divisor: 1, learning_rate_scale, l2_divisor: 1 },
                "{pair_count} pairs"
            );
        }
    }

    #[test]
    fn batch_is_divided_before_passes_are_added() {
        let small_corpus =
            Some(SmallCorpus { min_steps: 60_000, max_batch_divisor: 4, max_learning_rate_scale: 1, scale_l2: false });
        // (pair_count, batch_size, expected batch_size, expected passes)
        let cases = [
            (8000, 100, 25, 190),
            (150_000, 100, 25, 10),
            (300_000, 100, 50, 10),
            (600_000, 100, 100, 10),
            (600, 2, 1, 100),
        ];
        for (pair_count, batch_size, expected_batch_size, expected_passes) in cases {
            let training = Training { batch_size, small_corpus, ..Training::default() };
            let effective = Schedule::new(&training, pair_count).apply_to(&training);
            assert_eq!(
                (effective.batch_size, effective.epochs),
                (expected_batch_size, expected_passes),
                "{pair_count} pairs"
            );
        }
    }

    #[test]
    fn l2_shrinks_with_the_corpus() {
        let small_corpus = Some(SmallCorpus { scale_l2: true, ..SmallCorpus::default() });
        let training = Training { l2: 1.0, small_corpus, ..Training::default() };
        for (pair_count, expected_l2) in [(19_505, 0.01), (975_278, 0.5), (1_950_557, 1.0)] {
            assert_eq!(Schedule::new(&training, pair_count).apply_to(&training).l2, expected_l2);
        }
    }

    #[test]
    fn settings_are_unchanged_at_the_size_of_nyt_fb() {
        let training = Training { anneal: 0.8408964152537145, ..build_training(10, 100) };
        let schedule = Schedule::new(&training, 1_950_557);
        assert_eq!(schedule.apply_to(&training), Training { small_corpus: None, ..training });
        assert_eq!(schedule.format_note(), None);
    }

    #[test]
    fn annealing_spans_the_passes_of_an_epoch() {
        let effective = Schedule { passes_per_epoch: 7, batch_divisor: 1, learning_rate_scale: 20, l2_divisor: 1 }
            .apply_to(&build_training(10, 100));
        assert_eq!((effective.epochs, effective.learning_rate), (70, 0.02));
        assert!((effective.anneal.powi(7) - 0.5).abs() < 1e-12);
    }
}
