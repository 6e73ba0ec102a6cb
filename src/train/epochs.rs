//! The one loop for every model that has epochs: dev scores, early stopping, checkpoints and progress.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::Options;
use super::selection::{EpochSelector, count_effective_clusters};
use crate::experiment::{Experiment, Scored, score};
use crate::models::{Learner, Schedule};
use crate::nn::tensors::Tensors;
use crate::progress;
use crate::run::{Checkpoint, Draft, Epoch, Position};
use crate::stop::{self, Unsaved};

/// Without a dev split, a run is checked for collapse at most this many times, on about this many training pairs.
const MAX_COLLAPSE_CHECKS: usize = 10;
const COLLAPSE_SAMPLE_SIZE: usize = 2000;

pub struct Loop<'a> {
    pub experiment: &'a Experiment,
    pub schedule: Schedule,
    pub draft: &'a Draft,
    pub dev: Option<&'a Scored>,
    pub pairs: usize,
    pub options: Options,
}

impl Loop<'_> {
    /// Leaves the learner at the epoch that `EpochSelector` keeps.
    pub fn run(&self, learner: &mut dyn Learner) -> Result<Position> {
        let (mut position, mut best) = self.resume(learner)?;
        let mut selector = EpochSelector::from_history(&position.history);
        let epochs = self.experiment.training.epochs;
        let parts_per_pass = learner.parts();
        let parts = parts_per_pass * self.schedule.passes_per_epoch;
        let done = |position: &Position| (position.history.len() * parts + position.part) as u64;
        let bar =
            progress::bar(format!("{}, seed {}", self.experiment.name, self.experiment.seed), (epochs * parts) as u64);
        bar.set_position(done(&position));
        bar.reset_eta();

        let unsaved = Unsaved::hold();
        let (began, seconds_before) = (Instant::now(), position.seconds);
        let mut next_checkpoint = self.after(Duration::ZERO);
        while position.history.len() < epochs && !selector.should_stop_early(self.experiment.training.patience) {
            if stop::is_requested() || learner.should_save_checkpoint(Instant::now() >= next_checkpoint) {
                let saving = Instant::now();
                let state = learner.state();
                self.check_finite(state.is_finite(), &position)?;
                Checkpoint::save(self.draft, &position, &state, best.as_ref())?;
                next_checkpoint = self.after(saving.elapsed());
                if stop::is_requested() {
                    drop(unsaved);
                    stop::wait();
                }
            }
            let pass = position.history.len() * self.schedule.passes_per_epoch + position.part / parts_per_pass;
            position.loss += learner.learn(pass, position.part % parts_per_pass)?;
            self.check_finite(position.loss.is_finite(), &position)?;
            position.part += 1;
            if position.part == parts {
                let epoch = self.evaluate_epoch(learner, &position)?;
                bar.set_message(self.report_epoch(&epoch));
                if selector.add_epoch(&epoch) {
                    drop(best.take());
                    // After the last epoch, the learner already holds the weights to keep.
                    best = (epoch.epoch < epochs).then(|| learner.weights());
                }
                position.history.push(epoch);
                position.part = 0;
                position.loss = 0.0;
            }
            position.seconds = seconds_before + began.elapsed().as_secs_f64();
            bar.set_position(done(&position));
        }
        learner.end_training();
        self.check_finite(learner.state().is_finite(), &position)?;
        // Saving the model takes a while on a large corpus, and a stop then should not cost the last epochs.
        if stop::is_requested() || began.elapsed() > Duration::from_secs(60) {
            Checkpoint::save(self.draft, &position, &learner.state(), best.as_ref())?;
        }
        if let Some(best) = best {
            learner.set_weights(&best)?;
        }
        Ok(position)
    }

    fn resume(&self, learner: &mut dyn Learner) -> Result<(Position, Option<Tensors>)> {
        let Some(Checkpoint { position, state, best }) = Checkpoint::load(self.draft)? else {
            return Ok((Position::default(), None));
        };
        learner.set_state(&state)?;
        progress::note(format!("Resuming {} in epoch {}", self.draft.folder.display(), position.history.len() + 1));
        Ok((position, best))
    }

    /// When the next checkpoint is due, given how long the last took.
    fn after(&self, saving: Duration) -> Instant {
        let usual = (30 * saving).max(Duration::from_secs(2));
        Instant::now() + self.options.checkpoint_seconds.map_or(usual, Duration::from_secs_f64)
    }

    /// The history row of the epoch that has just ended.
    fn evaluate_epoch(&self, learner: &dyn Learner, position: &Position) -> Result<Epoch> {
        let epoch = position.history.len() + 1;
        let epoch_count = self.experiment.training.epochs;
        let is_check_due = (epoch_count - epoch).is_multiple_of(epoch_count.div_ceil(MAX_COLLAPSE_CHECKS));
        let assignments = match self.dev {
            Some(dev) => Some(learner.assign(&dev.corpus)?),
            None if is_check_due => Some(learner.assign_training(self.pairs.div_ceil(COLLAPSE_SAMPLE_SIZE))?),
            None => None,
        };
        let scores = self.dev.zip(assignments.as_ref()).and_then(|(dev, assignments)| score(&dev.labels, assignments));
        Ok(Epoch {
            epoch,
            loss: position.loss / (self.pairs * self.schedule.passes_per_epoch) as f64,
            dev_b3_f1: scores.map(|scores| scores.b3_f1),
            dev_v_measure: scores.map(|scores| scores.v_measure),
            dev_ari: scores.map(|scores| scores.ari),
            effective_clusters: assignments.as_deref().map(count_effective_clusters),
        })
    }

    /// Returns a progress line, and prints at most 20 of them in a verbose run.
    fn report_epoch(&self, &Epoch { epoch, loss, dev_b3_f1, .. }: &Epoch) -> String {
        let dev = dev_b3_f1.map(|b3| format!(", dev B³ {b3:.1}")).unwrap_or_default();
        let line = format!("epoch {epoch} of {}: loss {loss:.4}{dev}", self.experiment.training.epochs);
        if self.options.is_verbose && epoch.is_multiple_of(self.experiment.training.epochs.div_ceil(20)) {
            progress::note(&line);
        }
        line
    }

    fn check_finite(&self, is_finite: bool, position: &Position) -> Result<()> {
        ensure!(
            is_finite,
            "the loss turned NaN or infinite in epoch {}; lower `training.learning_rate`. Any checkpoint in {} is from \
             before that",
            position.history.len() + 1,
            self.draft.folder.display()
        );
        Ok(())
    }
}
