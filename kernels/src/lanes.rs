//! Moves 16 floats between a slice and a register.

use std::arch::x86_64::__m512;

use crate::LANES;

#[target_feature(enable = "avx512f")]
pub fn load(values: &[f32; LANES]) -> __m512 {
    // SAFETY: both are 64 bytes, and any bits are valid for either.
    unsafe { std::mem::transmute(*values) }
}

#[target_feature(enable = "avx512f")]
pub fn unload(lanes: __m512) -> [f32; LANES] {
    // SAFETY: as above.
    unsafe { std::mem::transmute(lanes) }
}
