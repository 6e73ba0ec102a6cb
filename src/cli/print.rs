//! What several commands print.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;
use std::process;

use anyhow::Result;
use serde::Serialize;

use super::output::{Compression, is_stdout};
use crate::metrics::{Metric, Scores};
use crate::table::Table;
use crate::{progress, store};

/// Standard output. A failed write ends the process, quietly if a reader such as `head` has had enough.
struct Stdout;

fn or_exit<T>(written: io::Result<T>) -> io::Result<T> {
    match written {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => process::exit(0),
        Err(error) if error.kind() != ErrorKind::Interrupted => {
            progress::note(format!("error: could not write to standard output: {error}"));
            process::exit(1)
        }
        other => other,
    }
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        or_exit(io::stdout().write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        or_exit(io::stdout().flush())
    }
}

pub fn text(text: impl Display) {
    write!(Stdout, "{text}").ok();
}

pub fn json(value: &impl Serialize) -> Result<()> {
    say!("{}", serde_json::to_string_pretty(value)?);
    Ok(())
}

/// One row of scores for each name.
pub fn scores<'a>(rows: impl IntoIterator<Item = (&'a str, &'a Scores)>) {
    let row = |(name, scores): (&str, &Scores)| {
        let figures = Metric::ALL.map(|metric| format!("{:.1}", metric.of(scores)));
        [name.to_owned(), progress::count(scores.pairs)].into_iter().chain(figures).collect()
    };
    let headings = ["", "Pairs"].into_iter().chain(Metric::ALL.map(Metric::title));
    text(Table::new(headings, rows.into_iter().map(row)).text());
}

/// Writes to a file that the user named, whole or not at all, or else to standard output.
pub fn to(path: Option<&Path>, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    path.map(store::check_output).transpose()?;
    match path.filter(|path| !is_stdout(path)) {
        Some(path) => store::write_atomically(path, |out| match Compression::from_path(path) {
            Some(compression) => compression.encode(out, write),
            None => write(out),
        }),
        None => {
            let mut out = BufWriter::with_capacity(1 << 16, Stdout);
            write(&mut out)?;
            Ok(out.flush()?)
        }
    }
}

/// A path as a shell command needs it.
pub fn quoted(path: &Path) -> String {
    let path = path.to_string_lossy();
    shlex::try_quote(&path).map_or_else(|_| path.to_string(), String::from)
}
