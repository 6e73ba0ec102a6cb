//! The loops between the 8-bit matrix products of an encoder, for CPUs with AVX-512, and the product itself for AMX.
//!
//! As separate tensor operations they would cost more than the products, and the compiler does not vectorise them well
//! by itself. This is a crate of its own so that it is optimised in every profile.

#[cfg(target_arch = "x86_64")]
mod attention;
#[cfg(target_arch = "x86_64")]
mod int8;
#[cfg(target_arch = "x86_64")]
mod lanes;
#[cfg(target_arch = "x86_64")]
mod tiles;

#[cfg(target_arch = "x86_64")]
pub use tiles::Tiles;

/// Other CPUs have none.
#[cfg(not(target_arch = "x86_64"))]
pub enum Tiles {}

#[cfg(not(target_arch = "x86_64"))]
impl Tiles {
    pub fn new(_: &[i8], _: usize) -> Option<Self> {
        None
    }

    pub fn multiply(&self, _: &[i8], _: Scales, _: Then, _: &mut [f32]) {}
}

/// Every row's width, and every attention head's, must be a multiple of this.
pub const LANES: usize = 16;
/// The rows and the columns that `Tiles` multiplies at once: two tiles by two.
pub const BLOCK: usize = 2 * LANES;

/// Whether the CPU has AVX-512 with VNNI, which these functions and libtorch's fast 8-bit product need.
pub fn has_int8_instructions() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx512vnni") && is_x86_feature_detected!("avx512f");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// What follows a linear layer.
#[derive(Clone, Copy)]
pub enum Then<'a> {
    Nothing,
    Gelu,
    /// Adds a matrix of the same shape.
    Add(&'a [f32]),
}

/// What turns a sum of 8-bit products into a number: the step of its row and of its column, and its column's bias.
#[derive(Clone, Copy)]
pub struct Scales<'a> {
    pub rows: &'a [f32],
    pub columns: &'a [f32],
    pub bias: &'a [f32],
}

macro_rules! if_supported {
    ($module:ident::$name:ident($($argument:ident),*)) => {{
        #[cfg(target_arch = "x86_64")]
        if has_int8_instructions() {
            // SAFETY: the CPU has the feature that the function is compiled for.
            return unsafe { $module::$name($($argument),*) };
        }
        _ = ($($argument),*);
        panic!("this CPU has no 8-bit instructions")
    }};
}

/// Rounds each row of `(rows - shift) * gain`, once rotated, to 8 bits. `steps` gets the size of each row's step.
///
/// The rotation is orthogonal, so it leaves the product of two rows as it was, but it spreads a few large values over
/// many columns, and the step can be smaller.
pub fn quantise(rows: &[f32], shift: &[f32], gain: &[f32], rounded: &mut [i8], steps: &mut [f32]) {
    assert!(gain.len().is_multiple_of(LANES) && shift.len() == gain.len());
    assert!(rows.len() == steps.len() * gain.len() && rounded.len() >= rows.len());
    if_supported!(int8::quantise(rows, shift, gain, rounded, steps))
}

/// Replaces each sum of 8-bit products, in place, with the bits of the `f32` that it stands for.
pub fn dequantise(sums: &mut [i32], scales: Scales, then: Then) {
    assert!(scales.columns.len().is_multiple_of(LANES) && sums.len() == scales.rows.len() * scales.columns.len());
    if_supported!(int8::dequantise(sums, scales, then))
}

/// Self-attention within sequences that lie end to end. A row of `projected` is a token's query, key and value.
pub fn attend(projected: &[f32], lengths: &[usize], heads: usize, context: &mut [f32]) {
    assert!(projected.len() == 3 * context.len());
    assert!(context.len().is_multiple_of(lengths.iter().sum::<usize>() * heads * LANES));
    if_supported!(attention::attend(projected, lengths, heads, context))
}
