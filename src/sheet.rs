//! A CSV file as people save it: with any usual separator, empty rows, or a title above the header.

use std::borrow::Cow;

use anyhow::{Context, Result, ensure};
use csv::StringRecord;

const SEPARATORS: [u8; 4] = *b"\t,;|";
/// The rows that tell the separator and the header.
pub const SAMPLE_ROWS: usize = 30;

#[derive(Clone)]
pub struct Row {
    pub line: usize,
    /// In bytes.
    start: usize,
    pub cells: StringRecord,
}

impl Row {
    /// The number of cells up to the last one that holds anything.
    pub fn width(&self) -> usize {
        self.cells.len() - self.cells.iter().rev().take_while(|cell| cell.trim().is_empty()).count()
    }

    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).unwrap_or_default()
    }

    /// Fails if the row has text beyond the last column of `header`.
    pub fn check_width(&self, header: &Row) -> Result<()> {
        ensure!(
            self.width() <= header.cells.len(),
            "the row has {} cells and the header {}; put quotes around a cell that holds the separator",
            self.width(),
            header.cells.len()
        );
        Ok(())
    }
}

#[derive(Clone, Copy)]
pub struct Sheet<'a> {
    text: &'a str,
    separator: u8,
    quoting: bool,
}

impl<'a> Sheet<'a> {
    /// The table under each separator, the one that gives the most rows of one width first.
    pub fn readings(text: &'a str) -> Vec<Self> {
        // Tab-separated files are often written with no quoting, so that a cell can begin with a quotation.
        let is_unquoted = |cell: &str| {
            let rest = cell.strip_prefix('"').filter(|rest| !rest.starts_with('"'));
            rest.is_some_and(|rest| rest.trim_end().replace("\"\"", "").trim_end_matches('"').contains('"'))
        };
        let quoting = |separator| separator != b'\t' || !text.split(['\t', '\n']).any(is_unquoted);
        let mut readings = SEPARATORS.map(|separator| Self { text, separator, quoting: quoting(separator) });
        readings.sort_by_cached_key(|sheet| {
            let widths: Vec<_> = sheet.sample().map(|row| row.cells.len()).collect();
            let rows_of = |width: &usize| widths.iter().filter(|&other| other == width).count();
            let regular = widths.iter().filter(|&&width| width > 1).map(rows_of).max().unwrap_or(0);
            std::cmp::Reverse(100 * regular / widths.len().max(1))
        });
        readings.into()
    }

    /// With no separator, so that its commas are text.
    pub fn of_one_column(text: &'a str) -> Self {
        Self { text, separator: 0, quoting: true }
    }

    pub fn sample(&self) -> impl Iterator<Item = Row> + use<'a> {
        self.rows().take(SAMPLE_ROWS)
    }

    pub fn sample_below(&self, header: &Row) -> impl Iterator<Item = Row> + use<'a> {
        let above = header.start;
        self.rows().skip_while(move |row| row.start <= above).take(SAMPLE_ROWS)
    }

    /// Those that hold anything.
    fn rows(&self) -> impl Iterator<Item = Row> + use<'a> {
        let mut reader = csv::ReaderBuilder::new();
        reader.delimiter(self.separator).quoting(self.quoting).has_headers(false).flexible(true);
        let (text, mut counted, mut line) = (self.text, 0, 1);
        // Valid UTF-8 in memory, with rows of any width, cannot fail to parse.
        let rows = reader.from_reader(text.as_bytes()).into_records().flatten().map(move |cells| {
            // The reader's own position is before any empty lines, and inside a CRLF.
            let from = cells.position().map_or(counted, |place| place.byte() as usize);
            let start = text.len() - text[from..].trim_start_matches(['\r', '\n']).len();
            line += crate::input::count_lines(&text.as_bytes()[counted..start]);
            counted = start;
            Row { line, start, cells }
        });
        rows.filter(|row| row.width() > 0)
    }

    /// The rows below the header, or all if there is none. A row that would lose text is an error.
    pub fn body(&self, header: Option<&Row>) -> impl Iterator<Item = Result<Row>> + use<'a> {
        let header = header.cloned();
        self.read_rows(header.as_ref()).map(move |row| {
            let row = row?;
            if let Some(header) = &header {
                row.check_width(header).with_context(|| format!("line {}", row.line))?;
            }
            Ok(row)
        })
    }

    /// Like `body`, but leaves `Row::check_width` to a caller that skips invalid rows.
    pub fn read_rows(&self, header: Option<&Row>) -> impl Iterator<Item = Result<Row>> + use<'a> {
        let text = self.text;
        let header_offset = header.map(|row| row.start);
        self.rows().skip_while(move |row| Some(row.start) <= header_offset).map(move |row| {
            // A quote that is not closed swallows the rows up to the next quote, or to the end, as one cell.
            let is_closed = |cell: &str| text[row.start..].contains(&quoted(cell));
            ensure!(
                row.cells.iter().filter(|cell| cell.contains(['\n', '\r'])).all(is_closed),
                "line {}: a quoted cell is never closed; add the missing \", or save the file again",
                row.line
            );
            Ok(row)
        })
    }
}

/// The text of a cell that a spreadsheet has quoted. Tokenised text has a space after an opening quotation mark,
/// and never doubles one.
pub fn unquoted(cell: &str) -> Option<String> {
    let inner =
        cell.strip_prefix('"')?.strip_suffix('"').filter(|inner| !inner.starts_with(' ') || inner.contains("\"\""))?;
    (!inner.replace("\"\"", "").contains('"')).then(|| inner.replace("\"\"", "\""))
}

pub fn quoted(cell: &str) -> String {
    format!("\"{}\"", cell.replace('"', "\"\""))
}

/// A column's name without its case, spaces or punctuation.
pub fn folded(name: &str) -> String {
    name.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "")
}

/// An apostrophe stops a spreadsheet from running a cell as a formula.
pub fn as_text(cell: &str) -> Cow<'_, str> {
    let is_formula = cell.starts_with(['\t', '\r']) || cell.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula && cell.parse::<f64>().is_err() { format!("'{cell}").into() } else { cell.into() }
}
