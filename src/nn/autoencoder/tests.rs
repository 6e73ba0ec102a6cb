//! PyTorch's numbers, from tests/fixtures/pytorch_steps.py.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::*;
use crate::nn::{device, threads};

#[derive(Deserialize)]
struct Case {
    features: bool,
    pcnn: bool,
    attention: bool,
    alpha: f64,
    beta: f64,
    rule: Rule,
    updates: Updates,
    rate: f64,
    l2: f64,
    #[serde(default)]
    l2_exempts_entities_and_biases: bool,
    batches: Vec<Vec<Pair>>,
    before: BTreeMap<String, Vec<f32>>,
    losses: Vec<f64>,
    after: BTreeMap<String, Vec<f32>>,
}

#[derive(Deserialize)]
struct Pair {
    features: Vec<u32>,
    pieces: [Vec<u32>; 3],
    head_is_first: bool,
    candidates: Vec<[u32; 2]>,
}

fn network(case: &Case, device: Device) -> Network {
    let attention = case.attention.then_some(AttentionSize { position_dimension: 2, units: 3 });
    let pcnn = case.pcnn.then_some(PcnnSize { words: 8, word_dimension: 3, filters: 4, attention });
    let encoder = EncoderSize { clusters: 3, features: case.features.then_some(9), pcnn };
    let &Case { alpha, beta, rule, updates, l2, l2_exempts_entities_and_biases, .. } = case;
    let plan = Plan {
        encoder,
        entities: 12,
        entity_dimension: 3,
        negatives: 2,
        alpha,
        beta,
        rule,
        updates,
        l2,
        l2_exempts_entities_and_biases,
    };
    let network = Network::new(plan, device);
    assert_eq!(network.named().len(), case.before.len());
    for Named { name, mut view, .. } in network.named() {
        view.copy_(&Tensor::from_slice(&case.before[&name]).view_as(&view));
    }
    network
}

fn get_examples(pairs: &[Pair], is_masked: bool) -> Vec<Example<'_>> {
    Vec::from_iter(pairs.iter().map(|pair| {
        let pieces = pair.pieces.each_ref().map(Vec::as_slice);
        Example {
            features: &pair.features,
            sentence: Sentence { pieces, is_masked, head_is_first: pair.head_is_first },
        }
    }))
}

fn get_candidates(pairs: &[Pair]) -> Vec<u32> {
    Vec::from_iter((0..6).flat_map(|index| pairs.iter().map(move |pair| pair.candidates[index / 2][index % 2])))
}

/// Returns each step's summed loss.
fn train_fused(network: &mut Network, case: &Case) -> Vec<f64> {
    let mut losses = Vec::new();
    for (step, pairs) in (1..).zip(&case.batches) {
        let examples = get_examples(pairs, case.attention);
        let batch = Uploader::send(network.device, |uploader| Batch {
            pairs: pairs.len(),
            relations: Relations::Encoded(network.encoder.batcher().batch(&examples, uploader)),
            link: LinkBatch::new(&get_candidates(pairs), uploader),
        });
        network.step(&batch, step, case.rate);
        losses.push(network.take_losses().total);
    }
    losses
}

/// Trains the network as the middle one of three replicas. The other two have other settings, batches and step counts.
fn train_stacked(network: &mut Network, case: &Case) -> Vec<f64> {
    let state = ReplicaState::new(network);
    let other = Network::new(Plan { alpha: 1.0, beta: 2.0, l2: 0.5, ..network.plan }, network.device);
    for parameter in other.named() {
        parameter.draw(&mut crate::random::stream(1, crate::random::Purpose::StartingValues, [0, 0]));
    }
    let mut stack = StackedNetwork::new(&state, 3);
    for (replica, state) in [&ReplicaState::new(&other), &state, &ReplicaState::new(&other)].into_iter().enumerate() {
        stack.load_replica(replica, state);
    }
    let mut losses = Vec::new();
    for (first_step, pairs) in (1..).zip(&case.batches) {
        let create_steps = |pairs: &[Pair], first_step, learning_rate| {
            let batch =
                ReplicaBatch::encode(&network.plan, &get_examples(pairs, case.attention), &get_candidates(pairs));
            ReplicaSteps { batches: vec![batch], first_step, learning_rate }
        };
        let other_steps = create_steps(&case.batches[first_step % 2][..pairs.len()], first_step + 7, 0.3);
        losses.push(stack.train(&[&other_steps, &create_steps(pairs, first_step, case.rate), &other_steps])[1].total);
    }
    stack.store_replica(1, &state);
    losses
}

fn assert_matches_pytorch(train: fn(&mut Network, &Case) -> Vec<f64>, device: Device, tolerance: f32) {
    let cases: Vec<Case> = serde_json::from_str(include_str!("../../../tests/fixtures/pytorch_steps.json")).unwrap();
    assert_eq!(cases.len(), 10);
    for (index, case) in cases.iter().enumerate() {
        let mut network = network(case, device);
        let losses = train(&mut network, case);
        for (step, expected) in case.losses.iter().enumerate() {
            let loss = losses[step] / case.batches[step].len() as f64;
            assert!((loss - expected).abs() < tolerance.into(), "case {index}, step {step}: {loss}, not {expected}");
        }
        for Named { name, view, .. } in network.named() {
            let furthest =
                |from: &[f32]| from.iter().zip(&case.after[&name]).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
            let (error, change) = (furthest(&to_vec(&view)), furthest(&case.before[&name]));
            assert!(
                error < tolerance && error < 0.05 * change,
                "case {index}: {name} moved {change} and is off by {error}"
            );
        }
    }
}

#[test]
fn fused_losses_gradients_and_optimisers_match_pytorch() {
    threads::use_threads(None);
    assert_matches_pytorch(train_fused, Device::Cpu, 3e-6);
}

#[test]
fn stacked_losses_gradients_and_optimisers_match_pytorch() {
    threads::use_threads(None);
    assert_matches_pytorch(train_stacked, Device::Cpu, 3e-6);
}

#[test]
#[ignore = "needs a GPU"]
fn cuda_losses_gradients_and_optimisers_match_pytorch() {
    assert_matches_pytorch(train_stacked, device::select(device::Choice::Cuda(0)).unwrap().0, 1e-4);
}
