//! Reads every layout into one `Dataset`, in parallel, with the same result for any number of threads.

mod blocks;
mod conllu;
mod cotype;
mod docred;
mod fewrel;
mod json;
mod labels;
mod layout;
mod markup;
mod mentions;
mod opennre;
mod spert;
mod table;
mod tacred;
mod tsv;

use std::borrow::Cow;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use blocks::{Block, Blocks};
pub use labels::{LabelFile, read_label_files};
pub use layout::Layout;
use rayon::prelude::*;

use super::{Builder, Dataset};
use crate::input::json::{standardize, starts_with_object_line};
use crate::input::{self, RowLocation};
use crate::progress;
use crate::sheet::SAMPLE_ROWS;

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// Read from the content when not given.
    pub layout: Option<Layout>,
    /// For a file that is not valid Unicode.
    pub encoding: Option<&'a str>,
}

/// Reads a file, or standard input for `-`, and reports on standard error each row that it skips.
pub fn read(path: &Path, options: Options) -> Result<Dataset> {
    let blocks = Blocks::new(input::open(path, options.encoding)?).with_path(path);
    let dataset = read_blocks(blocks, options.layout).with_context(|| path.display().to_string())?;
    dataset.skipped.lines().for_each(|line| progress::note_once(format!("{}: skipped {line}", path.display())));
    dataset.doubts.lines().for_each(|line| progress::note_once(format!("{}: {line}", path.display())));
    Ok(dataset)
}

/// Reads text that is already in memory.
pub fn read_str(text: &str, layout: Option<Layout>) -> Result<Dataset> {
    read_blocks(Blocks::new(text.as_bytes()), layout)
}

/// Whether a file that could also hold documents has marked pairs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detection {
    Pairs,
    NoPairs,
    /// A table that can be read either way.
    Ambiguous,
}

pub fn detect(path: &Path, encoding: Option<&str>) -> Result<Detection> {
    let first = Blocks::new(input::open(path, encoding)?).first().with_context(|| path.display().to_string())?;
    Ok(detect_pairs(first.text().with_context(|| path.display().to_string())?))
}

fn detect_pairs(start: &str) -> Detection {
    let has_pairs = match Layout::of(start) {
        Some(Layout::Table) => return table::detect_pairs(start),
        Some(Layout::Tsv) => start.lines().take(SAMPLE_ROWS).any(tsv::has_pair),
        Some(Layout::Markup) => markup::has_mostly_examples(start),
        layout => layout.is_some(),
    };
    if has_pairs { Detection::Pairs } else { Detection::NoPairs }
}

fn read_blocks(mut blocks: Blocks<impl std::io::Read + Send>, layout: Option<Layout>) -> Result<Dataset> {
    let first = blocks.first()?;
    let start = first.text()?;
    ensure!(!start.trim().is_empty(), "the file is empty; expected sentences with marked pairs");
    let Some(layout) = layout.or_else(|| Layout::of(start)) else { bail!(Layout::explain_unknown(start)) };

    let mut dataset = match layout {
        Layout::Tsv => {
            let title_line_count = tsv::count_title_lines(start);
            read_lines(first, blocks, tsv::row, LineFormat::Tsv { title_line_count })?
        }
        Layout::Conllu => read_records(&conllu::sentences(&blocks.join(first)?), conllu::sentence)?,
        Layout::Markup => read_records(&markup::examples(&blocks.join(first)?), markup::example)?,
        Layout::Table => table::read(&blocks.join(first)?)?,
        Layout::Fewrel => read_records(&fewrel::instances(&standardize(&blocks.join(first)?))?, fewrel::instance)?,
        Layout::Tacred => read_json(first, blocks, tacred::record)?,
        Layout::Docred => read_json(first, blocks, docred::document)?,
        Layout::Opennre => read_json(first, blocks, opennre::record)?,
        Layout::Cotype => read_json(first, blocks, cotype::record)?,
        Layout::Spert => read_json(first, blocks, spert::record)?,
    };
    let invalid_rows = std::mem::take(&mut dataset.invalid_rows);
    invalid_rows.check_ratio(dataset.corpus.pairs().len() + dataset.skipped.total())?;
    dataset.skipped.add_invalid_rows(invalid_rows);
    if dataset.corpus.pairs().is_empty() {
        let reasons: String = dataset.skipped.lines().map(|line| format!("; skipped {line}")).collect();
        bail!("found no pair of mentions in this {} file{reasons}", layout.title());
    }
    Ok(dataset)
}

/// One line, JSON value or paragraph of a file.
#[derive(Clone, Copy, Default)]
struct Record<'a> {
    text: &'a str,
    location: RowLocation,
    /// A label that the file gives outside the record.
    label: &'a str,
}

type Parse = fn(&Record, &mut Builder) -> Result<()>;

#[derive(Clone, Copy)]
enum LineFormat {
    Json,
    Tsv { title_line_count: usize },
}

fn read_json(first: Block, blocks: Blocks<impl std::io::Read + Send>, parse: Parse) -> Result<Dataset> {
    if starts_with_object_line(first.text()?) {
        read_lines(first, blocks, parse, LineFormat::Json)
    } else {
        read_records(&json::records(&standardize(&blocks.join(first)?))?, parse)
    }
}

fn parse_part<'a>(records: impl IntoIterator<Item = Record<'a>>, parse: Parse) -> Result<Dataset> {
    let mut builder = Builder::default();
    for record in records {
        builder.location = record.location;
        builder.add_or_skip(|builder| parse(&record, builder))?;
    }
    Ok(builder.finish())
}

fn read_records(records: &[Record], parse: Parse) -> Result<Dataset> {
    let parts: Vec<_> = records.par_chunks(1024).map(|part| parse_part(part.iter().copied(), parse)).collect();
    let mut whole = Builder::default();
    parts.into_iter().try_for_each(|part| whole.append(part?))?;
    Ok(whole.finish())
}

/// Streams the file: while some blocks are parsed, the ones before are joined and the ones after are read.
fn read_lines(
    first: Block,
    mut blocks: Blocks<impl std::io::Read + Send>,
    parse: Parse,
    format: LineFormat,
) -> Result<Dataset> {
    let parse_block = |block: &Block| {
        let (text, title_line_count) = match format {
            LineFormat::Json => (standardize(block.text()?), 0),
            LineFormat::Tsv { title_line_count } => (Cow::from(block.text()?), title_line_count),
        };
        let lines = text.lines().zip(block.first_line..);
        let rows = lines.filter(|&(text, line)| line > title_line_count && !is_blank(text));
        parse_part(rows.map(|(text, line)| Record { text, location: RowLocation::from_line(line), label: "" }), parse)
    };
    let at_once = (2 * rayon::current_num_threads()).min(32);
    let mut whole = Builder::default();
    let (mut unparsed, mut unjoined) = (vec![first], Vec::<Result<Dataset>>::new());
    while !unparsed.is_empty() || !unjoined.is_empty() {
        let join_and_read = || -> Result<Vec<Block>> {
            unjoined.into_iter().try_for_each(|part| whole.append(part?))?;
            (0..at_once).map_while(|_| blocks.next_lines().transpose()).collect()
        };
        let (read, parsed) = rayon::join(join_and_read, || unparsed.par_iter().map(parse_block).collect());
        (unparsed, unjoined) = (read?, parsed);
    }
    Ok(whole.finish())
}

/// An empty row, as an editor or a spreadsheet saves it.
fn is_blank(line: &str) -> bool {
    line.chars().all(|letter| letter.is_whitespace() || matches!(letter, ',' | ';'))
}

#[cfg(test)]
mod tests;
