//! Times the clustering of 100,000 and of a million vectors of the default encoder's size. Fails if a target is missed.
//!
//! The vectors are planted groups, made as they are read, as the real ones are read from the cache.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use relmine::cluster::{Grouping, Item, Recipe};
use relmine::metrics::Contingency;
use relmine::nn::tensors::Shared;
use relmine::nn::threads;
use tch::Tensor;
use tch::kind::FLOAT_CPU;

const SIZES: [usize; 2] = [100_000, 1_000_000];
const MOST_TIME_RATIO: f64 = 15.0;
const MOST_GIGABYTES: f64 = 4.0;
const GROUPS: i64 = 40;
/// A row's noise is the sum of one row from each of two pools. Their sizes are prime, so no two rows are the same.
const POOLS: [i64; 2] = [4099, 4111];

/// The groups' sizes fall from 16% of the rows to 1%.
fn group(row: usize) -> i64 {
    ((row as f64 * std::f64::consts::SQRT_2).fract().powi(2) * GROUPS as f64) as i64
}

fn peak_gigabytes() -> Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("Linux gave no peak memory")?;
    Ok(peak.trim_end_matches("kB").trim().parse::<f64>()? * 1024.0 / 1e9)
}

fn main() -> Result<()> {
    // `cargo test --all-targets` runs this too, without the flag.
    if !std::env::args().any(|argument| argument == "--bench") {
        return Ok(());
    }
    threads::use_threads(None);
    tch::manual_seed(1);
    let tables = Shared([GROUPS, POOLS[0], POOLS[1]].map(|rows| Tensor::randn([rows, 4, 768], FLOAT_CPU)));
    let states = |rows: &[usize]| {
        let pick = |table: usize, index: &dyn Fn(usize) -> i64| {
            tables[table].index_select(0, &Tensor::from_slice(&Vec::from_iter(rows.iter().map(|&row| index(row)))))
        };
        let mut states = pick(0, &group);
        for (pool, size) in POOLS.into_iter().enumerate() {
            states += pick(1 + pool, &|row| row as i64 % size);
        }
        Ok(states)
    };

    println!("{GROUPS} planted groups, whose number is not given; threads: {}", rayon::current_num_threads());
    println!("{:>9} {:>8} {:>8} {:>8} {:>6}", "vectors", "seconds", "peak GB", "clusters", "ARI");
    let mut seconds = Vec::new();
    for size in SIZES {
        let items = Vec::from_iter((0..size as u64).map(Item::numbered));
        let began = Instant::now();
        let (grouping, placements) = Grouping::fit(&items, &states, &Recipe::default(), None, 1)?;
        let clusters = grouping.tree().natural_clusters();
        let cut = grouping.tree().cut(clusters)?;
        let found = Vec::from_iter(placements.iter().map(|placement| cut.assign(placement).0));
        let taken = began.elapsed().as_secs_f64();
        let scores = Contingency::new((0..size).map(|row| (group(row) as u32, found[row]))).scores();
        let ari = scores.context("no row was placed")?.ari;
        println!("{size:9} {taken:8.1} {:8.2} {clusters:8} {ari:6.1}", peak_gigabytes()?);
        seconds.push(taken);
    }
    let ratio = seconds[1] / seconds[0];
    println!("Ten times the vectors took {ratio:.1} times as long.");
    ensure!(ratio < MOST_TIME_RATIO, "the target is under {MOST_TIME_RATIO} times");
    ensure!(peak_gigabytes()? < MOST_GIGABYTES, "the target is under {MOST_GIGABYTES} GB");
    Ok(())
}
