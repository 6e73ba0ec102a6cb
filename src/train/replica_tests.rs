//! Each replica of a stack against the same job alone on the fused backend.

use std::path::Path;

use tch::{Device, Tensor};

use super::*;
use crate::nn::{device, threads};

/// 22 steps an epoch, so that graphs of eight steps, a shorter one and a smaller last batch all occur.
const COMMON_SETTINGS: &str = "training.batch_size=28 training.epochs=3";
/// The second job runs longer than the first, and the third can stop early.
const JOB_SETTINGS: [&str; 3] = [
    "seed=1",
    "seed=2 training.epochs=4 training.learning_rate=0.003 model.alpha=0.05 training.l2=0.001",
    "seed=3 training.patience=1 training.anneal=0.5 model.beta=0.1",
];
const SMALL_PCNN: &str = "model.pcnn.filters=8 model.pcnn.word_dimension=6";

fn read_experiment(name: &str, settings: &[&str]) -> Experiment {
    let overrides = settings.iter().flat_map(|line| line.split_whitespace()).map(|set| set.parse().unwrap());
    Experiment::read(&Path::new("experiments").join(name).with_extension("yaml"), &Vec::from_iter(overrides)).unwrap()
}

fn train_stack(experiments: &[Experiment], directory: &Path, device: Device) -> Vec<Result<Run>> {
    let inputs = &experiments[0].corpus.inputs().unwrap();
    let data = &Data::read(&experiments[0].corpus, |_, _| {}).unwrap();
    let options = Options { device, checkpoint_seconds: Some(0.1), is_verbose: false };
    std::thread::scope(|scope| {
        let threads = Vec::from_iter(experiments.iter().zip(Replica::create_stack(experiments.len())).map(
            |(experiment, replica)| {
                let run_directory = directory.join(experiment.seed.to_string());
                scope.spawn(move || {
                    threads::single_threaded();
                    train_replica(experiment, inputs, || Ok(data.clone()), &run_directory, options, Some(replica))
                })
            },
        ));
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

fn assert_matches_lone_run(experiment: &Experiment, replica: &Run) {
    let directory = tempfile::tempdir().unwrap();
    let lone = train(experiment, directory.path(), Options::default()).unwrap();
    let case = format!("{}, seed {}", experiment.name, experiment.seed);
    assert_eq!(replica.outcome.epochs, lone.outcome.epochs, "{case}");
    assert_eq!(replica.outcome.kept_epoch, lone.outcome.kept_epoch, "{case}");
    for (actual, expected) in replica.history().unwrap().iter().zip(lone.history().unwrap()) {
        assert!(
            (actual.loss - expected.loss).abs() < 1e-4 * expected.loss.abs(),
            "{case}: {actual:?}, not {expected:?}"
        );
    }
    let [actual, expected] = [replica, &lone].map(|run| {
        let weights = Tensor::read_safetensors(run.model_folder().join("weights.safetensors")).unwrap();
        BTreeMap::from_iter(weights)
    });
    for (name, expected) in &expected {
        let error = ((&actual[name] - expected).norm() / expected.norm()).double_value(&[]);
        assert!(error < 0.02, "{case}: {name} has a relative error of {error}");
    }
}

fn assert_replicas_match_lone_runs(device: Device) {
    threads::use_threads(None);
    let attention = "model.pcnn.mask_entities=true model.pcnn.attention.units=5";
    let models = [
        ("etype-plus", vec![]),
        ("march-ls-ld", vec![]),
        ("march-ls-ld", vec!["training.updates=dense"]),
        ("simon", vec![SMALL_PCNN]),
        ("etype-plus", vec![SMALL_PCNN, attention]),
    ];
    for (name, model_settings) in models {
        let model_settings = model_settings.join(" ");
        let experiments = JOB_SETTINGS.map(|job| read_experiment(name, &[COMMON_SETTINGS, &model_settings, job]));
        let keys = experiments.each_ref().map(|experiment| experiment.model.get_stack_key(&experiment.training));
        assert!(keys.iter().all(|key| key.is_some() && *key == keys[0]));
        let directory = tempfile::tempdir().unwrap();
        for (experiment, run) in experiments.iter().zip(train_stack(&experiments, directory.path(), device)) {
            assert_matches_lone_run(experiment, &run.unwrap());
        }
    }
}

#[test]
fn each_replica_matches_its_lone_run() {
    assert_replicas_match_lone_runs(Device::Cpu);
}

#[test]
#[ignore = "needs a GPU"]
fn cuda_each_replica_matches_its_lone_run() {
    assert_replicas_match_lone_runs(device::select(device::Choice::Cuda(0)).unwrap().0);
}

#[test]
fn diverging_replica_fails_alone() {
    threads::use_threads(None);
    let experiments = ["seed=1 training.learning_rate=1e30", "seed=2"]
        .map(|job| read_experiment("etype-plus", &[COMMON_SETTINGS, "training.optimiser=sgd", job]));
    let directory = tempfile::tempdir().unwrap();
    let runs = train_stack(&experiments, directory.path(), Device::Cpu);
    assert!(runs[0].as_ref().unwrap_err().to_string().contains("NaN"));
    assert_matches_lone_run(&experiments[1], runs[1].as_ref().unwrap());
}

#[test]
fn replicas_resume_from_different_checkpoints() {
    threads::use_threads(None);
    let experiments = JOB_SETTINGS.map(|job| read_experiment("march-ls-ld", &[COMMON_SETTINGS, job]));
    let directory = tempfile::tempdir().unwrap();
    // The second job has a checkpoint after its first epoch, and the others have none.
    let experiment = &experiments[1];
    let inputs = experiment.corpus.inputs().unwrap();
    let identity = experiment.identity(&inputs).unwrap();
    let draft = Draft::begin(&directory.path().join("2"), experiment, identity, &inputs).unwrap().unwrap();
    let corpus = Data::read(&experiment.corpus, |_, _| {}).unwrap().train;
    let start = experiment.model.start(corpus, &experiment.training, experiment.seed, Device::Cpu, None).unwrap();
    let Start::Learning(mut learner) = start else { panic!("an autoencoder has epochs") };
    for part in 0..learner.parts() {
        learner.learn(0, part).unwrap();
    }
    let lone = train(experiment, &directory.path().join("lone"), Options::default()).unwrap();
    let history = lone.history().unwrap()[..1].to_vec();
    let position = Position { history, seconds: 1000.0, ..Position::default() };
    Checkpoint::save(&draft, &position, &learner.state(), Some(&learner.weights())).unwrap();
    drop(draft);

    let runs = Vec::from_iter(train_stack(&experiments, directory.path(), Device::Cpu).into_iter().map(Result::unwrap));
    assert!(runs[1].outcome.training_seconds > 1000.0, "the second job did not resume");
    for (experiment, run) in experiments.iter().zip(&runs) {
        assert_matches_lone_run(experiment, run);
    }
}
