//! Chooses the column of text from the columns' names and from the length of their cells.

use std::fmt;
use std::sync::LazyLock;

use anyhow::{Result, bail};
use regex::Regex;

use crate::sheet::folded;
use crate::text::is_among;

const PRIMARY_NAMES: &str = "text body content contents fulltext articletext articlebody maintext plaintext";
const SECONDARY_NAMES: &str =
    "article document abstract story sentence paragraph passage transcript message description summary";
/// A longer name with one of these parts, such as `reviewText` or `full_text_en`, is a secondary name.
const NAME_PARTS: [&str; 3] = ["text", "body", "content"];
/// A column holds prose if one of its cells has this many words.
pub const MIN_PROSE_WORDS: usize = 6;
/// The same for a column with a primary or secondary name.
const MIN_NAMED_PROSE_WORDS: usize = 3;
/// A column dominates another if it has over this many times as many words.
const DOMINANCE_FACTOR: usize = 2;

/// A list or a dictionary as JSON, Python or NumPy writes it, such as an embedding or metadata. It is not prose.
static SERIALIZED_VALUE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"^[\[{][\s\[{(]*(?:["']|-?\d[\d.e+-]*[,\s])"#).expect("the pattern is valid"));

/// The error for a table without any prose, which is skipped when it lies in an input directory.
#[derive(Debug)]
pub struct NoTextColumn(String);

impl fmt::Display for NoTextColumn {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for NoTextColumn {}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum NameRank {
    Primary,
    Secondary,
    Unknown,
}

/// A column's name, and word counts over a sample of its cells.
pub struct ColumnProfile<'a> {
    name: &'a str,
    rank: NameRank,
    total_words: usize,
    max_words: usize,
    is_html: bool,
}

impl<'a> ColumnProfile<'a> {
    pub fn new<'c>(name: &'a str, cells: impl Iterator<Item = &'c str>) -> Self {
        let folded_name = folded(name);
        let rank = if is_primary_name(name) {
            NameRank::Primary
        } else if is_among(&folded_name, SECONDARY_NAMES) || has_name_part(&folded_name) {
            NameRank::Secondary
        } else {
            NameRank::Unknown
        };
        let cells: Vec<_> = cells.map(str::trim).filter(|cell| !cell.is_empty()).collect();
        let is_serialized = |cell: &str| cell.ends_with([']', '}']) && SERIALIZED_VALUE.is_match(cell);
        let text_cells = cells.iter().filter(|cell| !is_serialized(cell));
        let word_counts: Vec<_> = text_cells.map(|cell| cell.split_whitespace().count()).collect();
        let max_words = word_counts.iter().copied().max().unwrap_or(0);
        let html_count = cells.iter().filter(|cell| cell.starts_with('<') && cell.ends_with('>')).count();
        Self { name, rank, total_words: word_counts.iter().sum(), max_words, is_html: 2 * html_count > cells.len() }
    }

    fn has_prose(&self) -> bool {
        self.max_words >= if self.rank == NameRank::Unknown { MIN_PROSE_WORDS } else { MIN_NAMED_PROSE_WORDS }
    }

    fn dominates(&self, other: &Self) -> bool {
        self.total_words > DOMINANCE_FACTOR * other.total_words
    }

    /// Whether `other` could as well be the text, given that this column has the best name among those with prose.
    fn is_contested_by(&self, other: &Self) -> bool {
        if !other.has_prose() {
            let is_empty = other.total_words == 0;
            return other.rank == NameRank::Primary
                && (self.rank == NameRank::Unknown || is_empty && self.rank != other.rank);
        }
        match self.rank {
            NameRank::Unknown => true,
            // Merged sources often fill `text` in some rows and `body` in the others.
            NameRank::Primary if other.rank == NameRank::Primary => true,
            NameRank::Primary => other.dominates(self) && !other.is_html,
            NameRank::Secondary if other.rank == NameRank::Secondary => !self.dominates(other),
            NameRank::Secondary => other.total_words > self.total_words,
        }
    }
}

fn has_name_part(folded_name: &str) -> bool {
    let name = folded_name.replace("context", "");
    NAME_PARTS.iter().any(|part| name.contains(part))
}

pub fn is_primary_name(name: &str) -> bool {
    is_among(&folded(name), PRIMARY_NAMES)
}

/// Whether `name` is `requested_name` or, without one, a usual name for a column of text.
pub fn is_text_column_name(name: &str, requested_name: Option<&str>) -> bool {
    let folded_name = folded(name);
    match requested_name {
        Some(requested_name) => !name.trim().is_empty() && folded_name == folded(requested_name),
        None => is_primary_name(name) || is_among(&folded_name, SECONDARY_NAMES),
    }
}

/// Returns the index of the column of text, or an error that lists the candidates for `--text-column`.
pub fn select_text_column(columns: &[ColumnProfile], requested_name: Option<&str>) -> Result<usize> {
    let find_indices = |predicate: &dyn Fn(&ColumnProfile) -> bool| -> Vec<usize> {
        (0..columns.len()).filter(|&index| predicate(&columns[index])).collect()
    };
    let format_names = |indices: &[usize]| {
        let truncate = |&index: &usize| format!("{:?}", columns[index].name.chars().take(40).collect::<String>());
        indices.iter().take(20).map(truncate).collect::<Vec<_>>().join(", ")
    };
    let prose_indices = find_indices(&|column| column.has_prose());
    let best_index =
        prose_indices.iter().min_by_key(|&&index| (columns[index].rank, std::cmp::Reverse(columns[index].total_words)));
    let exact_indices = find_indices(&|column| Some(column.name) == requested_name);
    let candidates = match (requested_name, best_index) {
        _ if !exact_indices.is_empty() => exact_indices,
        (None, Some(&best_index)) => {
            let best = &columns[best_index];
            find_indices(&|column| std::ptr::eq(column, best) || best.is_contested_by(column))
        }
        _ => {
            let named_indices = find_indices(&|column| is_text_column_name(column.name, requested_name));
            let best_rank = named_indices.iter().map(|&index| columns[index].rank).min();
            named_indices.into_iter().filter(|&index| Some(columns[index].rank) == best_rank).collect()
        }
    };
    match candidates[..] {
        [index] => Ok(index),
        [] => {
            let cause = match requested_name {
                Some(name) => format!("there is no column {name:?}"),
                None => "no column looks like the text".to_owned(),
            };
            let message = format!("{cause}; give --text-column one of {}", format_names(&find_indices(&|_| true)));
            if prose_indices.is_empty() { bail!(NoTextColumn(message)) } else { bail!(message) }
        }
        _ => bail!("more than one column could be the text; give --text-column one of {}", format_names(&candidates)),
    }
}
