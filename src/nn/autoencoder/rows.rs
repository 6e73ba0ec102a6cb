//! Copies chosen rows out of a table, and back. A table is [planes, rows, width], and a copy [planes, chosen, width].
//!
//! This moves memory and computes nothing. In the host's memory it is done here, since libtorch waits for each row in
//! turn and writes back one number at a time, which took a third of a step.

use tch::{Device, Kind, Tensor};

/// A table's width is a multiple of this, so that a row is whole vector registers.
pub const FLOATS_IN_CHUNK: usize = 4;
type Chunk = u128;
/// How many rows ahead to ask the memory for.
const LOOK_AHEAD: usize = 16;

pub fn take(table: &Tensor, rows: &Tensor) -> Tensor {
    if table.device() != Device::Cpu {
        return table.index_select(1, rows).contiguous();
    }
    let size = table.size();
    let copy = Tensor::empty([size[0], rows.numel() as i64, size[2]], (Kind::Float, Device::Cpu));
    // SAFETY: `each_chunk` gives aligned places inside the two tensors. Volatile keeps the loop from becoming a call.
    each_chunk(table, rows, &copy, |stored, copied| unsafe { copied.write_volatile(*stored) });
    copy
}

/// The rows must be distinct.
pub fn put(table: &mut Tensor, rows: &Tensor, copy: &Tensor) {
    if table.device() != Device::Cpu {
        return drop(table.index_copy_(1, rows, copy));
    }
    // SAFETY: as in `take`.
    each_chunk(table, rows, copy, |stored, copied| unsafe { stored.write_volatile(*copied) });
}

fn each_chunk(table: &Tensor, rows: &Tensor, copy: &Tensor, visit: impl Fn(*mut Chunk, *mut Chunk)) {
    let (size, stride) = (table.size(), table.stride());
    let [planes, stored_rows, width] = [0, 1, 2].map(|axis| size[axis] as usize);
    assert!(rows.kind() == Kind::Int64 && rows.is_contiguous() && rows.device() == Device::Cpu);
    assert!(copy.is_contiguous() && copy.numel() == planes * rows.numel() * width && stride[2] == 1);
    if rows.numel() == 0 {
        return;
    }
    let in_chunks = |floats: i64| floats as usize / FLOATS_IN_CHUNK;
    let [plane_stride, row_stride, chunks] = [stride[0], stride[1], size[2]].map(in_chunks);
    let [table, copy] = [table, copy].map(|tensor| tensor.data_ptr().cast::<Chunk>());
    // SAFETY: checked above to be that many integers in the host's memory.
    let rows = unsafe { std::slice::from_raw_parts(rows.data_ptr().cast::<usize>(), rows.numel()) };
    assert!(table.is_aligned() && copy.is_aligned() && rows.iter().all(|&row| row < stored_rows));
    for (place, &row) in rows.iter().enumerate() {
        let coming = rows.get(place + LOOK_AHEAD).unwrap_or(&row);
        for plane in 0..planes {
            let start = |row: usize| table.wrapping_add(plane * plane_stride + row * row_stride);
            let copied = copy.wrapping_add((plane * rows.len() + place) * chunks);
            for chunk in 0..chunks {
                prefetch(start(*coming).wrapping_add(chunk));
                visit(start(row).wrapping_add(chunk), copied.wrapping_add(chunk));
            }
        }
    }
}

fn prefetch(_place: *const Chunk) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a hint, which reads nothing.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_place.cast());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_host_moves_what_libtorch_would() {
        let numbers = || Tensor::arange(3 * 40 * 8, (Kind::Float, Device::Cpu));
        let rows = Tensor::from_slice(&Vec::from_iter((0..25_i64).map(|row| row * 7 % 40)));
        for mut table in [numbers().view([3, 40, 8]), numbers().view([40, 3, 8]).transpose(0, 1)] {
            let copy = take(&table, &rows);
            assert!(copy.equal(&table.index_select(1, &rows)));
            let expected = table.index_copy(1, &rows, &-&copy);
            put(&mut table, &rows, &-copy);
            assert!(table.equal(&expected));
        }
    }
}
