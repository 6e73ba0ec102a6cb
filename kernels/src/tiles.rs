//! The 8-bit product on Intel's matrix unit, AMX.
//!
//! libtorch lays the weights out in tiles again for every batch, which takes longer than the product. Here that is done
//! once. Stable Rust has no names for these instructions, so they are assembly.

use std::arch::asm;
use std::arch::x86_64::*;
use std::sync::LazyLock;

use crate::int8::restored;
use crate::{BLOCK, LANES, Scales, Then};

/// The inputs that one tile spans.
const DEPTH: usize = 64;

/// Sixteen rows of 64 bytes.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Tile([[i32; LANES]; LANES]);

const EMPTY: Tile = Tile([[0; LANES]; LANES]);

/// The operand of `ldtilecfg`: palette 1, with eight whole tiles.
const SHAPES: [u8; 64] = {
    let (mut shapes, mut tile) = ([0; 64], 0);
    shapes[0] = 1;
    while tile < 8 {
        (shapes[16 + 2 * tile], shapes[48 + tile]) = (DEPTH as u8, LANES as u8);
        tile += 1;
    }
    shapes
};

/// Whether the CPU has AMX for 8 bits, and Linux lets this process use it.
fn is_usable() -> bool {
    const REQUEST_PERMISSION: libc::c_long = 0x1023;
    const TILE_DATA: libc::c_long = 18;
    static USABLE: LazyLock<bool> = LazyLock::new(|| {
        // SAFETY: a CPU with AVX-512 has this leaf, and the call takes no pointer.
        crate::has_int8_instructions()
            && unsafe {
                __cpuid_count(7, 0).edx >> 24 & 0b11 == 0b11
                    && libc::syscall(libc::SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA) == 0
            }
    });
    *USABLE
}

/// A layer's weights, in the order in which the product reads them.
pub struct Tiles {
    inputs: usize,
    /// [outputs / 32, inputs / 64, 2]. A tile's cell holds four inputs' weights for one output.
    tiles: Vec<Tile>,
}

impl Tiles {
    /// Takes [outputs, inputs]. `None` without AMX, or if they do not make whole tiles.
    pub fn new(weights: &[i8], inputs: usize) -> Option<Self> {
        if !(is_usable() && inputs.is_multiple_of(DEPTH) && weights.len().is_multiple_of(inputs * BLOCK)) {
            return None;
        }
        let mut tiles = vec![EMPTY; weights.len() / size_of::<Tile>()];
        for (output, row) in weights.chunks_exact(inputs).enumerate() {
            let first = output / BLOCK * (inputs / DEPTH) * 2 + output / LANES % 2;
            for (at, four) in row.as_chunks::<4>().0.iter().enumerate() {
                tiles[first + at / LANES * 2].0[at % LANES][output % LANES] = i32::from_le_bytes(four.map(|x| x as u8));
            }
        }
        Some(Self { inputs, tiles })
    }

    /// What `dequantise` makes of the product with `rounded`, whose rows are padded to a multiple of `BLOCK`.
    pub fn multiply(&self, rounded: &[i8], scales: Scales, then: Then, output: &mut [f32]) {
        let (rows, outputs) = (scales.rows.len(), scales.columns.len());
        assert!(rounded.len() == rows.next_multiple_of(BLOCK) * self.inputs && output.len() == rows * outputs);
        assert!(size_of_val(&self.tiles[..]) == outputs * self.inputs);
        // SAFETY: `new` found the instructions, and the sizes agree.
        unsafe {
            asm!("ldtilecfg [{}]", in(reg) &SHAPES, options(nostack, readonly));
            self.by_blocks(rounded, scales, then, output);
            asm!("tilerelease", options(nostack, nomem));
        }
    }

    /// A panel of 32 outputs' weights stays in the nearest cache while all the rows pass.
    #[target_feature(enable = "avx512f")]
    unsafe fn by_blocks(&self, rounded: &[i8], scales: Scales, then: Then, output: &mut [f32]) {
        let (output, width) = (output.as_chunks_mut::<LANES>().0, scales.columns.len() / LANES);
        let blocks = rounded.chunks_exact(BLOCK * self.inputs);
        // The cache lines of the next panel to fetch at each step, for all of it to have come when this one is done.
        let lines = BLOCK.div_ceil(blocks.len().max(1));
        let mut sums = [EMPTY; 4];
        for (column, panel) in self.tiles.chunks_exact(2 * self.inputs / DEPTH).enumerate() {
            let mut ahead = panel.as_ptr_range().end.cast::<i8>();
            for (block, (rows, steps)) in blocks.clone().zip(scales.rows.chunks(BLOCK)).enumerate() {
                let fetch = || {
                    for _ in 0..lines {
                        _mm_prefetch::<_MM_HINT_T1>(ahead);
                        ahead = ahead.wrapping_add(64);
                    }
                };
                // SAFETY: the caller has loaded the tiles' shapes.
                unsafe { product(rows, panel, &mut sums, fetch) };
                for (row, &step) in steps.iter().enumerate() {
                    for half in 0..2 {
                        let (sums, column) = (&sums[row / LANES * 2 + half].0[row % LANES], 2 * column + half);
                        let at = (block * BLOCK + row) * width + column;
                        output[at] = restored(sums, step, scales, column, then, at);
                    }
                }
            }
        }
    }
}

/// 32 rows times a panel. The rows pass through the cache without pushing the panel out.
#[inline(always)]
unsafe fn product(rows: &[i8], panel: &[Tile], sums: &mut [Tile; 4], mut each_step: impl FnMut()) {
    let (upper, lower) = rows.split_at(rows.len() / 2);
    // SAFETY: each load reads 16 rows of 64 bytes within its slice, and each store fills one of `sums`. The compiler
    // never uses the tile registers, so they keep their values from one block of assembly to the next.
    unsafe {
        asm!("tilezero tmm0", "tilezero tmm1", "tilezero tmm2", "tilezero tmm3", options(nostack, nomem));
        for (step, pair) in panel.as_chunks::<2>().0.iter().enumerate() {
            asm!(
                "tileloaddt1 tmm4, [{upper} + {inputs}]",
                "tileloadd tmm6, [{pair} + {line}]",
                "tdpbssd tmm0, tmm4, tmm6",
                "tileloadd tmm7, [{pair} + {line} + 1024]",
                "tdpbssd tmm1, tmm4, tmm7",
                "tileloaddt1 tmm5, [{lower} + {inputs}]",
                "tdpbssd tmm2, tmm5, tmm6",
                "tdpbssd tmm3, tmm5, tmm7",
                upper = in(reg) upper.as_ptr().add(step * DEPTH),
                lower = in(reg) lower.as_ptr().add(step * DEPTH),
                inputs = in(reg) upper.len() / LANES,
                pair = in(reg) pair,
                line = in(reg) DEPTH,
                options(nostack, readonly),
            );
            each_step();
        }
        asm!(
            "tilestored [{sums} + {line}], tmm0",
            "tilestored [{sums} + {line} + 1024], tmm1",
            "tilestored [{sums} + {line} + 2048], tmm2",
            "tilestored [{sums} + {line} + 3072], tmm3",
            sums = in(reg) sums,
            line = in(reg) DEPTH,
            options(nostack),
        );
    }
}
