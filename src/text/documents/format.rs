//! Decides how a file of documents is read: by its extension, and by its content only if that is unknown.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::text_column::{is_primary_name, is_text_column_name};
use crate::input;
use crate::sheet::{Row, Sheet};

/// Of the rows below a header, those that must have its width.
const MIN_REGULAR_PERCENT: usize = 75;
/// The bytes that `is_relmine_output` reads.
const SIGNATURE_BYTES: u64 = 1 << 16;

/// The start of each CSV and JSON file that `export`, `predict` and `--log-calls` write.
static OUTPUT_SIGNATURE: LazyLock<Regex> = LazyLock::new(|| {
    let signatures = [
        r"head.relation.tail.confidence.head_type.tail_type.evidence_count",
        r"id:ID,name,:LABEL",
        r":START_ID,:END_ID,:TYPE,relation,",
        r#"\[?\s*\{ "head": STRING, "relation": STRING, "tail": STRING, "confidence":"#,
        r#"\{"head":STRING,"tail":STRING,"sentence":STRING,"cluster":"#,
        r#"\{"text":STRING,"h":\{"name":STRING,"id":STRING,"type":"#,
        r#"\{"task":"(?:entities|embed|screen|verify)","sentence":"#,
    ];
    let pattern = signatures.join("|").replace(' ', r"\s*").replace("STRING", r#""(?:[^"\\]|\\.)*""#);
    Regex::new(&format!("^(?:{pattern})")).expect("the pattern is valid")
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DocumentFormat {
    /// One document, of which no text is interpreted.
    PlainText,
    Table,
    Json,
}

impl DocumentFormat {
    /// Returns `None` for an extension that is not listed here, or for none.
    pub fn from_path(path: &Path) -> Option<Self> {
        match &*input::get_extension(path) {
            "txt" | "text" | "md" | "markdown" | "rst" => Some(Self::PlainText),
            "csv" | "tsv" | "tab" | "psv" => Some(Self::Table),
            "json" | "jsonl" | "ndjson" => Some(Self::Json),
            _ => None,
        }
    }

    /// A plain text extension is overridden only by the `text_column` that the user requested. With an unknown
    /// extension or none, as on standard input, the content decides.
    pub(super) fn detect(path: &Path, text: &str, text_column: Option<&str>) -> Self {
        let by_extension = Self::from_path(path);
        match by_extension {
            Some(format @ (Self::Table | Self::Json)) => format,
            Some(Self::PlainText) if text_column.is_none() => Self::PlainText,
            _ if is_json(text) => Self::Json,
            _ if is_table(text, text_column, text_column.is_some() && by_extension.is_none()) => Self::Table,
            _ => Self::PlainText,
        }
    }
}

fn is_json(text: &str) -> bool {
    let mut characters = text.chars().filter(|character| !character.is_whitespace());
    matches!(
        [characters.next(), characters.next(), characters.next()],
        [Some('{'), Some('"'), _] | [Some('['), Some('{'), Some('"')]
    )
}

/// Requires a header that names the text. Unless `is_table_expected`, prose and Markdown are also excluded by their
/// irregular rows, or by a space after the separator as in "Transcript, March 3".
fn is_table(text: &str, text_column: Option<&str>, is_table_expected: bool) -> bool {
    let has_header = |sheet: &Sheet| {
        let names_text = |row: &Row| row.cells.iter().any(|name| is_text_column_name(name, text_column));
        let Some(header) = sheet.sample().find(names_text) else { return false };
        let column_count = header.cells.len();
        if is_table_expected || column_count == 1 {
            let is_first_row = sheet.sample().next().is_some_and(|first_row| first_row.line == header.line);
            return is_table_expected || text_column.is_some() && is_first_row && is_primary_name(header.cell(0));
        }
        let is_compact = header.cells.iter().all(|name| !name.starts_with(' '));
        let is_typed_header = !header.cell(0).is_empty() && header.cells.iter().any(is_primary_name);
        let rows: Vec<_> = sheet.sample_below(&header).collect();
        let regular_count = rows.iter().filter(|row| row.cells.len() == column_count).count();
        (is_compact || is_typed_header) && 100 * regular_count > MIN_REGULAR_PERCENT * rows.len()
    };
    Sheet::readings(text).iter().any(has_header)
}

/// Whether relmine wrote the file. Such a file in an input directory holds neither new documents nor new pairs.
pub(super) fn is_relmine_output(path: &Path) -> bool {
    if path.as_os_str().as_encoded_bytes().ends_with(b"_rel2id.json") {
        return true;
    }
    // The reader reports a file that cannot be read.
    let prefix = input::read_prefix(path, SIGNATURE_BYTES).unwrap_or_default();
    OUTPUT_SIGNATURE.is_match(String::from_utf8_lossy(&prefix).trim_start_matches('\u{feff}'))
}
