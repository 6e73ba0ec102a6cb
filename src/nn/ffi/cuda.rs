//! CUDA streams and graphs.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tch::TchError;

use super::Status;
use crate::nn::failure;

unsafe extern "C" {
    fn relmine_create_stream(device_index: c_int, stream_id: &mut i64) -> Status;
    safe fn relmine_synchronize_current_stream(device_index: c_int) -> Status;
    fn relmine_enter_stream(device_index: c_int, stream_id: i64, guard: &mut *mut c_void) -> Status;
    fn relmine_exit_stream(guard: *mut c_void);
    fn relmine_create_graph(created: &mut *mut c_void) -> Status;
    fn relmine_begin_capture(graph: *mut c_void) -> Status;
    fn relmine_end_capture(graph: *mut c_void) -> Status;
    fn relmine_replay_graph(graph: *mut c_void) -> Status;
    fn relmine_destroy_graph(graph: *mut c_void) -> Status;
}

/// libtorch has 32 streams for each GPU and hands them out in rotation, so a 33rd would alias the first.
const MAX_STREAMS_PER_GPU: usize = 32;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A stream other than the default one. One thread uses it at a time, so a capture records no other thread's kernels.
pub struct Stream {
    device_index: c_int,
    id: Mutex<i64>,
}

impl Stream {
    /// Returns a stream that has no other user, or the least used one if all have.
    pub fn acquire(device_index: usize) -> Arc<Self> {
        static STREAMS: Mutex<BTreeMap<usize, Vec<Arc<Stream>>>> = Mutex::new(BTreeMap::new());
        let mut streams_by_device = lock(&STREAMS);
        let streams = streams_by_device.entry(device_index).or_default();
        let least_used = streams.iter().min_by_key(|stream| Arc::strong_count(stream));
        if let Some(stream) = least_used
            && (Arc::strong_count(stream) == 1 || streams.len() == MAX_STREAMS_PER_GPU)
        {
            return stream.clone();
        }
        let device_index = device_index as c_int;
        let mut id = 0;
        // SAFETY: it only writes `id`.
        unsafe { relmine_create_stream(device_index, &mut id) }.unwrap();
        let stream = Arc::new(Self { device_index, id: Mutex::new(id) });
        streams.push(stream.clone());
        stream
    }

    /// Runs `work` on this stream. It starts after the current stream's kernels end, and returns after its own do.
    pub fn run<T>(&self, work: impl FnOnce() -> T) -> T {
        let id = lock(&self.id);
        relmine_synchronize_current_stream(self.device_index).unwrap();
        let mut guard = StreamGuard(std::ptr::null_mut());
        // SAFETY: `id` names a stream of this device, and `guard` frees what is written to it.
        unsafe { relmine_enter_stream(self.device_index, *id, &mut guard.0) }.unwrap();
        let result = work();
        relmine_synchronize_current_stream(self.device_index).unwrap();
        result
    }
}

struct StreamGuard(*mut c_void);

impl Drop for StreamGuard {
    fn drop(&mut self) {
        // SAFETY: the pointer is null or from `relmine_enter_stream` on this thread, and is freed once.
        unsafe { relmine_exit_stream(self.0) }
    }
}

/// A capture and a graph's destructor both modify the GPU's random generator, which has no lock of its own.
static GENERATOR_LOCK: Mutex<()> = Mutex::new(());
/// If a capture cannot be ended, libtorch's allocators stay in their capture state, and no other capture is safe.
static HAS_UNENDED_CAPTURE: AtomicBool = AtomicBool::new(false);

/// Recorded kernels. A replay runs them on the same memory, with one launch.
pub struct Graph(*mut c_void);

impl Graph {
    /// Records the kernels that `work` launches, without running them. Call it inside `Stream::run`.
    ///
    /// # Safety
    /// Every tensor that `work` uses but does not create must outlive the graph's last replay.
    pub unsafe fn capture(work: impl FnOnce()) -> Result<Self, TchError> {
        let mut pointer = std::ptr::null_mut();
        // SAFETY: it only writes `pointer`.
        unsafe { relmine_create_graph(&mut pointer) }.into_result()?;
        let graph = Self(pointer);
        let generator = lock(&GENERATOR_LOCK);
        if HAS_UNENDED_CAPTURE.load(Relaxed) {
            return Err(TchError::Torch("an earlier capture failed".to_owned()));
        }
        // SAFETY: `graph` is live.
        unsafe { relmine_begin_capture(graph.0) }.into_result()?;
        let recorded = catch_unwind(AssertUnwindSafe(work));
        // SAFETY: `graph` is live, and capturing.
        if let Err(error) = unsafe { relmine_end_capture(graph.0) }.into_result() {
            HAS_UNENDED_CAPTURE.store(true, Relaxed);
            // The allocators keep a pointer to it.
            std::mem::forget(graph);
            return Err(error);
        }
        drop(generator);
        recorded.map_err(|panic| TchError::Torch(failure::get_panic_message(&*panic).to_owned()))?;
        Ok(graph)
    }

    pub fn replay(&self) {
        // SAFETY: the graph is live, and the caller of `capture` keeps its tensors live.
        unsafe { relmine_replay_graph(self.0) }.unwrap();
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        let _generator = lock(&GENERATOR_LOCK);
        // SAFETY: the graph is freed once.
        unsafe { relmine_destroy_graph(self.0) }.into_result().ok();
    }
}
