//! Finds the relations in a body of text without any labels.
//!
//! A module imports only from those listed above it.

pub mod http;
pub mod progress;
pub mod random;
pub mod store;
pub mod table;

pub mod input;
pub mod stop;

pub mod sheet;
pub mod yaml;

pub mod corpus;
pub mod metrics;
pub mod nn;

pub mod pretrained;

pub mod cluster;
pub mod features;
pub mod text;

pub mod models;

pub mod experiment;

pub mod run;

pub mod relations;
pub mod train;

pub mod report;

pub mod discover;
pub mod suite;

pub mod slurm;

pub mod cli;

/// Property tests that try the same cases on every run.
#[cfg(test)]
fn seeded_cases(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(2020);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
