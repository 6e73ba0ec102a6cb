//! Stopping on a signal: at once, unless some training has first to save its state.

use std::sync::atomic::{AtomicI32, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM, SIGUSR1};
use signal_hook::iterator::Signals;

use crate::progress;

static SIGNAL: AtomicI32 = AtomicI32::new(0);
static UNSAVED: AtomicUsize = AtomicUsize::new(0);

/// From now on SIGINT, SIGTERM and SIGUSR1, which Slurm sends as a warning, end the process once no `Unsaved` is left.
/// A second SIGINT ends it at once.
pub fn listen() -> std::io::Result<()> {
    // SAFETY: it installs no handler. A write past `ulimit -f` then fails with an error instead of killing the process.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGUSR1])?;
    std::thread::spawn(move || {
        let Some(signal) = signals.forever().next() else { return };
        SIGNAL.store(signal, SeqCst);
        // Slurm signals each process of a job, and so may deliver one twice.
        while UNSAVED.load(SeqCst) > 0 && !signals.pending().any(|again| again == SIGINT) {
            std::thread::sleep(Duration::from_millis(10));
        }
        progress::note("Stopped. Run the same command again to go on.");
        // SAFETY: it takes no pointer. Unlike `exit`, it does not destroy libtorch under the threads that still use it.
        unsafe { libc::_exit(128 + signal) }
    });
    Ok(())
}

pub fn is_requested() -> bool {
    SIGNAL.load(SeqCst) != 0
}

/// Waits for the process to stop, once that is requested.
pub fn wait() -> ! {
    loop {
        std::thread::park();
    }
}

/// Held by work that should be saved before the process stops.
pub struct Unsaved(());

impl Unsaved {
    pub fn hold() -> Self {
        UNSAVED.fetch_add(1, SeqCst);
        Self(())
    }
}

impl Drop for Unsaved {
    fn drop(&mut self) {
        UNSAVED.fetch_sub(1, SeqCst);
    }
}
