//! Who runs on which thread.
//!
//! libtorch's own threads would change the order of its sums with their number. relmine divides the work itself, in
//! ways that do not depend on it.

/// Sizes rayon's pool, and keeps libtorch to one thread on this one and on each worker.
pub fn use_threads(threads: Option<usize>) {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0)).start_handler(|_| single_threaded());
    // A program that uses the library may have made its own pool.
    pool.build_global().ok();
    single_threaded();
}

/// Keeps libtorch's work for this thread on this thread.
pub fn single_threaded() {
    // libtorch sets up a thread on first use, which would undo the setting.
    tch::get_num_threads();
    tch::set_num_threads(1);
}
