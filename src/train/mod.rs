//! From an experiment to a finished run.

mod device_choice;
mod epochs;
mod outcome;
mod selection;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Instant;

use anyhow::Result;
pub use device_choice::{MAX_STACKS_PER_GPU, estimate_pair_count, find_reason_for_cpu};
use tch::Device;

use crate::experiment::{Data, Experiment, Inputs, Split, score};
use crate::features::Supplies;
use crate::models::autoencoder::Replica;
use crate::models::{Model, Schedule, Start};
use crate::progress;
use crate::run::{self, Checkpoint, Draft, Outcome, Position, Run, State};
use crate::store::InputScope;

/// How to train. Nothing here changes a CPU run's answers.
#[derive(Clone, Copy)]
pub struct Options {
    pub device: Device,
    /// By default, as often as takes a thirtieth of the time, and at most every two seconds.
    pub checkpoint_seconds: Option<f64>,
    /// Whether to print the model's notes and a line for each epoch.
    pub is_verbose: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { device: Device::Cpu, checkpoint_seconds: None, is_verbose: false }
    }
}

/// Trains into `folder`. If the same run was begun there it goes on, and if it is finished it is returned as it is.
pub fn train(experiment: &Experiment, folder: &Path, options: Options) -> Result<Run> {
    let _scope = InputScope::enter();
    train_on(experiment, &experiment.corpus.inputs()?, || Data::read(&experiment.corpus, |_, _| {}), folder, options)
}

/// The same, for a caller that has hashed the corpus and has its own way to load it.
pub fn train_on(
    experiment: &Experiment,
    inputs: &Inputs,
    load: impl FnOnce() -> Result<Data>,
    folder: &Path,
    options: Options,
) -> Result<Run> {
    train_replica(experiment, inputs, load, folder, options, None)
}

/// The same, as one replica of a stack. Every replica of the stack needs a thread of its own.
pub fn train_replica(
    experiment: &Experiment,
    inputs: &Inputs,
    load: impl FnOnce() -> Result<Data>,
    folder: &Path,
    options: Options,
    replica: Option<Replica>,
) -> Result<Run> {
    let began = Instant::now();
    let identity = experiment.identity(inputs)?;
    if run::state(folder, experiment, &identity, inputs)? == State::Finished {
        let run = Run::open(folder)?;
        if options.is_verbose {
            progress::note(format!("{} already holds this run", folder.display()));
            for note in &run.outcome.notes {
                progress::note(format!("Note: {note}"));
            }
        }
        // A kill just after the last write leaves them.
        Checkpoint::remove(folder);
        return Ok(run);
    }
    let data = load()?;
    let notes = experiment.check_data(&data)?;
    notes.iter().filter(|_| options.is_verbose).for_each(|note| progress::note(format!("Note: {note}")));
    let Some(draft) = Draft::begin(folder, experiment, identity, inputs)? else { return Run::open(folder) };
    draft.write_document_indices(&data)?;

    let Data { train, train_labels, scored } = data;
    let types = train.types();
    let schedule = Schedule::new(&experiment.training, train.pairs().len());
    let training = schedule.apply_to(&experiment.training);
    let start = experiment.model.start(train, &training, experiment.seed, options.device, replica)?;
    let loading_seconds = began.elapsed().as_secs_f64();
    let (model, assignments, position): (Box<dyn Model>, _, _) = match start {
        Start::Fitted(model, assignments) => (model, assignments, Position::default()),
        Start::Learning(mut learner) => {
            let dev = scored.get(&Split::Dev);
            let position =
                epochs::Loop { experiment, schedule, draft: &draft, dev, pairs: train_labels.ids.len(), options }
                    .run(&mut *learner)?;
            let assignments = learner.assign_training(1)?;
            (learner, assignments, position)
        }
    };

    let mut scores = BTreeMap::from_iter(score(&train_labels, &assignments).map(|scores| (Split::Train, scores)));
    draft.write_assignments(Split::Train, 0.., &assignments, &train_labels)?;
    for (&split, pairs) in
        scored.iter().filter(|(_, pairs)| experiment.model.check(Supplies::of(&pairs.corpus)).is_ok())
    {
        let assignments = model.assign(&pairs.corpus)?;
        scores.extend(score(&pairs.labels, &assignments).map(|scores| (split, scores)));
        draft.write_assignments(split, pairs.places.iter().copied(), &assignments, &pairs.labels)?;
    }
    let outcome = Outcome {
        device: format!("{:?}", options.device).to_lowercase().replace('(', ":").replace(')', ""),
        loading_seconds,
        notes,
        types,
        ..outcome::summarize_training(&assignments, &position, schedule)
    };
    draft.finish(&*model, &position.history, &scores, outcome)
}

#[cfg(test)]
mod replica_tests;
