//! Progress on standard error: bars on a terminal, and plain notes everywhere.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::Write;
use std::sync::{LazyLock, Mutex};

pub use indicatif::ProgressBar;
use indicatif::{MultiProgress, ProgressFinish, ProgressStyle};

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// A bar with the time left, which clears itself when dropped. `set_message` adds text after it.
pub fn bar(label: impl Into<String>, length: u64) -> ProgressBar {
    styled(label.into(), length, "{prefix:32!} {bar:24} {percent:>3}%  {eta} left  {wide_msg}")
}

/// The same for a count of bytes.
pub fn byte_bar(label: impl Into<String>, length: u64) -> ProgressBar {
    styled(label.into(), length, "{prefix:32!} {bar:24} {bytes} of {total_bytes}  {eta} left")
}

fn styled(label: String, length: u64, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the templates above are valid");
    BARS.add(ProgressBar::new(length).with_style(style).with_prefix(label).with_finish(ProgressFinish::AndClear))
}

/// Prints a line above the bars.
pub fn note(line: impl Display) {
    // Work goes on when nobody reads its progress.
    BARS.suspend(|| writeln!(std::io::stderr(), "{line}").ok());
}

/// The same, unless it has been printed, as when one file serves two splits.
pub fn note_once(line: String) {
    static PRINTED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if PRINTED.lock().is_ok_and(|mut printed| printed.insert(line.clone())) {
        note(line);
    }
}

/// A count as people read it: 1,950,557.
pub fn count(number: usize) -> String {
    indicatif::HumanCount(number as u64).to_string()
}
