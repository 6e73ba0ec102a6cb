//! To 8 bits and back, each in one pass over its rows.

use std::arch::x86_64::*;

use crate::lanes::{load, unload};
use crate::{LANES, Scales, Then};

#[target_feature(enable = "avx512f")]
pub fn quantise(rows: &[f32], shift: &[f32], gain: &[f32], rounded: &mut [i8], steps: &mut [f32]) {
    match gain.len() / LANES {
        vectors if vectors.is_multiple_of(16) => in_groups::<16>(rows, shift, gain, rounded, steps),
        vectors if vectors.is_multiple_of(4) => in_groups::<4>(rows, shift, gain, rounded, steps),
        _ => in_groups::<1>(rows, shift, gain, rounded, steps),
    }
}

/// Rotates `N` vectors at a time, in registers.
#[target_feature(enable = "avx512f")]
fn in_groups<const N: usize>(rows: &[f32], shift: &[f32], gain: &[f32], rounded: &mut [i8], steps: &mut [f32]) {
    fn groups<const N: usize>(values: &[f32]) -> &[[[f32; LANES]; N]] {
        values.as_chunks().0.as_chunks().0
    }
    let (width, growth) = (gain.len(), 2.0 * (N as f32).sqrt());
    let mut turned = vec![[_mm512_setzero_ps(); N]; width / LANES / N];
    for ((row, rounded), step) in rows.chunks_exact(width).zip(rounded.chunks_exact_mut(width)).zip(steps) {
        let mut largest = [_mm512_set1_ps(1e-20); 4];
        for (((out, x), shift), gain) in
            turned.iter_mut().zip(groups::<N>(row)).zip(groups::<N>(shift)).zip(groups::<N>(gain))
        {
            let mut group = [_mm512_setzero_ps(); N];
            for at in 0..N {
                group[at] = mix_lanes(_mm512_mul_ps(_mm512_sub_ps(load(&x[at]), load(&shift[at])), load(&gain[at])));
            }
            mix_vectors::<1>(&mut group);
            mix_vectors::<4>(&mut group);
            for at in 0..N {
                largest[at % 4] = _mm512_max_ps(largest[at % 4], _mm512_abs_ps(group[at]));
            }
            *out = group;
        }
        let largest = _mm512_max_ps(_mm512_max_ps(largest[0], largest[1]), _mm512_max_ps(largest[2], largest[3]));
        let factor = 127.0 / _mm512_reduce_max_ps(largest);
        for (out, &x) in rounded.as_chunks_mut().0.iter_mut().zip(turned.as_flattened()) {
            let bytes = _mm512_cvtsepi32_epi8(_mm512_cvtps_epi32(_mm512_mul_ps(x, _mm512_set1_ps(factor))));
            // SAFETY: both are 16 bytes, and any bits are valid for either.
            *out = unsafe { std::mem::transmute::<__m128i, [i8; 16]>(bytes) };
        }
        *step = 1.0 / (factor * growth);
    }
}

/// Two stages of a Hadamard transform, within each four lanes. It doubles the row's length.
#[target_feature(enable = "avx512f")]
#[inline]
fn mix_lanes(x: __m512) -> __m512 {
    let x = _mm512_fmadd_ps(x, _mm512_setr4_ps(1.0, -1.0, 1.0, -1.0), _mm512_permute_ps::<0b10_11_00_01>(x));
    _mm512_fmadd_ps(x, _mm512_setr4_ps(1.0, 1.0, -1.0, -1.0), _mm512_permute_ps::<0b01_00_11_10>(x))
}

/// Two more, between vectors `GAP` apart, if there are enough.
#[target_feature(enable = "avx512f")]
#[inline]
fn mix_vectors<const GAP: usize>(row: &mut [__m512]) {
    let butterfly = |a, b| (_mm512_add_ps(a, b), _mm512_sub_ps(a, b));
    for block in row.chunks_exact_mut(4 * GAP) {
        for at in 0..GAP {
            let (a, b) = butterfly(block[at], block[at + GAP]);
            let (c, d) = butterfly(block[at + 2 * GAP], block[at + 3 * GAP]);
            (block[at], block[at + 2 * GAP]) = butterfly(a, c);
            (block[at + GAP], block[at + 3 * GAP]) = butterfly(b, d);
        }
    }
}

#[target_feature(enable = "avx512f")]
pub fn dequantise(sums: &mut [i32], scales: Scales, then: Then) {
    let width = scales.columns.len() / LANES;
    for (row, (sums, &step)) in sums.as_chunks_mut().0.chunks_exact_mut(width).zip(scales.rows).enumerate() {
        for (column, cell) in sums.iter_mut().enumerate() {
            *cell = restored(cell, step, scales, column, then, row * width + column).map(|x| x.to_bits() as i32);
        }
    }
}

/// What 16 sums stand for. `column` in the row and `at` in the matrix count in sixteens.
#[target_feature(enable = "avx512f")]
#[inline]
pub fn restored(sums: &[i32; LANES], step: f32, scales: Scales, column: usize, then: Then, at: usize) -> [f32; LANES] {
    let lanes = |values: &[f32], at: usize| load(&values.as_chunks().0[at]);
    // SAFETY: both are 64 bytes, and any bits are valid for either.
    let sums = _mm512_cvtepi32_ps(unsafe { std::mem::transmute::<[i32; LANES], __m512i>(*sums) });
    let scaled = _mm512_mul_ps(sums, _mm512_set1_ps(step));
    let x = _mm512_fmadd_ps(scaled, lanes(scales.columns, column), lanes(scales.bias, column));
    unload(match then {
        Then::Nothing => x,
        Then::Gelu => gelu(x),
        Then::Add(other) => _mm512_add_ps(x, lanes(other, at)),
    })
}

/// `x Φ(x)` to within 0.0003, far below an 8-bit step: Φ is a least-squares polynomial that reaches 0 and 1 at ±4.
#[target_feature(enable = "avx512f")]
#[inline]
fn gelu(x: __m512) -> __m512 {
    const TERMS: [f32; 8] = [
        -1.3369731e-09,
        1.0686294e-07,
        -3.7364441e-06,
        7.6067954e-05,
        -0.0010167096,
        0.0095521845,
        -0.065993294,
        0.39876056,
    ];
    let near = _mm512_max_ps(_mm512_min_ps(x, _mm512_set1_ps(4.0)), _mm512_set1_ps(-4.0));
    let (square, mut sum) = (_mm512_mul_ps(near, near), _mm512_set1_ps(TERMS[0]));
    for &term in &TERMS[1..] {
        sum = _mm512_fmadd_ps(sum, square, _mm512_set1_ps(term));
    }
    _mm512_mul_ps(x, _mm512_fmadd_ps(sum, near, _mm512_set1_ps(0.5)))
}
