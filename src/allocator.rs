//! The program's allocator. mimalloc serves libtorch's many small tensors faster than the system does, and puts large
//! tables on huge pages. A corpus's own arrays are mapped apart, so that they grow in place and are returned at once.

use std::alloc::{GlobalAlloc, Layout};
use std::ffi::c_void;

use mimalloc::MiMalloc;

const LEAST_MAPPED: usize = 16 << 20;
const PAGE: usize = 4096;

struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

fn is_mapped(size: usize, align: usize) -> bool {
    size >= LEAST_MAPPED && align <= PAGE
}

fn or_null(mapped: *mut c_void) -> *mut u8 {
    if mapped == libc::MAP_FAILED { std::ptr::null_mut() } else { mapped.cast() }
}

// SAFETY: a block's layout alone says who holds it, so each goes back to where it came from.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if is_mapped(layout.size(), layout.align()) {
            unsafe { self.alloc_zeroed(layout) }
        } else {
            unsafe { MiMalloc.alloc(layout) }
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        if !is_mapped(layout.size(), layout.align()) {
            return unsafe { MiMalloc.alloc_zeroed(layout) };
        }
        let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        let block = unsafe { libc::mmap(std::ptr::null_mut(), layout.size(), access, kind, -1, 0) };
        unsafe { libc::madvise(block, layout.size(), libc::MADV_HUGEPAGE) };
        or_null(block)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if is_mapped(layout.size(), layout.align()) {
            unsafe { libc::munmap(block.cast(), layout.size()) };
        } else {
            unsafe { MiMalloc.dealloc(block, layout) }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        match [layout.size(), size].map(|size| is_mapped(size, layout.align())) {
            [false, false] => unsafe { MiMalloc.realloc(block, layout, size) },
            [true, true] => or_null(unsafe { libc::mremap(block.cast(), layout.size(), size, libc::MREMAP_MAYMOVE) }),
            _ => unsafe {
                let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                if !moved.is_null() {
                    moved.copy_from_nonoverlapping(block, layout.size().min(size));
                    self.dealloc(block, layout);
                }
                moved
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::LEAST_MAPPED;

    #[test]
    fn a_vector_keeps_its_bytes_as_it_changes_hands() {
        let mut bytes = vec![7_u8; 100];
        for size in [LEAST_MAPPED, 3 * LEAST_MAPPED + 1, LEAST_MAPPED + 1, 100] {
            bytes.resize(size, 7);
            bytes.shrink_to_fit();
            assert!(bytes == vec![7; size]);
        }
    }
}
