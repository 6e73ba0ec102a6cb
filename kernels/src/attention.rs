//! Self-attention, one head of one sequence at a time, so that its keys and values stay in the nearest cache.

use std::arch::x86_64::*;
use std::array::from_fn;
use std::f32::consts::{LN_2, LOG2_E};

use crate::LANES;
use crate::lanes::{load, unload};

/// Queries taken together: enough sums to keep the multipliers busy.
const ROWS: usize = 8;

type Lanes = [f32; LANES];

#[target_feature(enable = "avx512f")]
pub fn attend(projected: &[f32], lengths: &[usize], heads: usize, context: &mut [f32]) {
    let width = context.len() / lengths.iter().sum::<usize>();
    let depth = width / heads;
    let scale = LOG2_E / (depth as f32).sqrt();
    let (mut keys, mut values, mut scores) = (Vec::<Lanes>::new(), Vec::<Lanes>::new(), Vec::<Lanes>::new());
    let mut start = 0;
    for &length in lengths {
        let blocks = length.div_ceil(LANES);
        keys.resize(blocks * depth, [0.0; LANES]); // [token / 16, depth][token % 16]
        values.resize(depth / LANES * length, [0.0; LANES]); // [depth / 16, token][depth % 16]
        scores.resize(ROWS * blocks, [0.0; LANES]);
        for head in 0..heads {
            let part =
                |token: usize, part: usize| &projected[((start + token) * 3 + part) * width + head * depth..][..depth];
            for token in 0..length {
                for (lanes, &key) in keys[token / LANES * depth..].iter_mut().zip(part(token, 1)) {
                    lanes[token % LANES] = key;
                }
                for (block, lanes) in part(token, 2).as_chunks().0.iter().enumerate() {
                    values[block * length + token] = *lanes;
                }
            }
            for first in (0..length).step_by(ROWS) {
                let queries = from_fn(|row| part((first + row).min(length - 1), 0));
                for (block, keys) in keys.chunks_exact(depth).enumerate() {
                    for (row, &sums) in product(queries, keys).iter().enumerate() {
                        scores[row * blocks + block] = unload(sums);
                    }
                }
                let mut shares = [0.0; ROWS];
                for (scores, share) in scores.chunks_exact_mut(blocks).zip(&mut shares) {
                    *share = 1.0 / exponentiate(scores, length, scale);
                }
                let weights = from_fn(|row| scores[row * blocks..].as_flattened());
                for (block, values) in values.chunks_exact(length).enumerate() {
                    for (row, &sums) in product(weights, values).iter().enumerate().take(length - first) {
                        let at = (start + first + row) * width + head * depth + block * LANES;
                        context[at..][..LANES]
                            .copy_from_slice(&unload(_mm512_mul_ps(sums, _mm512_set1_ps(shares[row]))));
                    }
                }
            }
        }
        start += length;
    }
}

/// [8, n] times [n, 16].
#[target_feature(enable = "avx512f")]
#[inline]
fn product(mut rows: [&[f32]; ROWS], columns: &[Lanes]) -> [__m512; ROWS] {
    for row in &mut rows {
        *row = &row[..columns.len()];
    }
    let mut sums = [_mm512_setzero_ps(); ROWS];
    for (at, lanes) in columns.iter().enumerate() {
        for row in 0..ROWS {
            sums[row] = _mm512_fmadd_ps(_mm512_set1_ps(rows[row][at]), load(lanes), sums[row]);
        }
    }
    sums
}

/// Replaces each of `length` scores with `2 ^ (scale * (score - highest))`, and returns their sum.
#[target_feature(enable = "avx512f")]
#[inline]
fn exponentiate(scores: &mut [Lanes], length: usize, scale: f32) -> f32 {
    let (last, used) = (scores.len() - 1, u16::MAX >> (scores.len() * LANES - length));
    let mut highest = _mm512_set1_ps(f32::MIN);
    scores[last] = unload(_mm512_mask_mov_ps(highest, used, load(&scores[last])));
    for lanes in &*scores {
        highest = _mm512_max_ps(highest, load(lanes));
    }
    let (highest, mut sums) = (_mm512_set1_ps(_mm512_reduce_max_ps(highest)), _mm512_setzero_ps());
    for lanes in scores {
        let power = power_of_two(_mm512_mul_ps(_mm512_sub_ps(load(lanes), highest), _mm512_set1_ps(scale)));
        sums = _mm512_add_ps(sums, power);
        *lanes = unload(power);
    }
    _mm512_reduce_add_ps(sums)
}

/// To five figures, by Taylor's series for the fraction. It stops at 2^-60, since subnormal numbers are slow.
#[target_feature(enable = "avx512f")]
#[inline]
fn power_of_two(x: __m512) -> __m512 {
    let x = _mm512_max_ps(x, _mm512_set1_ps(-60.0));
    let whole = _mm512_roundscale_ps::<_MM_FROUND_TO_NEAREST_INT>(x);
    let rest = _mm512_mul_ps(_mm512_sub_ps(x, whole), _mm512_set1_ps(LN_2));
    let mut series = _mm512_set1_ps(1.0 / 120.0);
    for term in [1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = _mm512_fmadd_ps(series, rest, _mm512_set1_ps(term));
    }
    _mm512_scalef_ps(series, whole)
}
