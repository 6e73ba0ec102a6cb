//! Inserts entries at the end of the `relations` list, and leaves every other byte of the review file in place.
//!
//! The text is searched for likely offsets, and the YAML parser decides which one gives the expected content.

use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::Regex;

use super::File;

/// Captures the text before the key on its line, and an empty value if there is one.
static RELATIONS_KEY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)^([^#\n]*?)["']?relations["']?[ \t]*:([ \t]*(?:\[[ \t]*\]|~|null))?"#).expect("a valid pattern")
});
/// Bounds the number of parses.
const MAX_CANDIDATE_COUNT: usize = 64;

/// The new entries in each of YAML's two styles.
pub(super) struct Insertion {
    /// Unindented lines.
    pub block: String,
    /// Mappings, separated by commas.
    pub flow: String,
}

pub(super) fn insert_entries(text: &str, insertion: &Insertion, expected: &File) -> Result<String> {
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let in_existing_list = RELATIONS_KEY.captures_iter(text).flat_map(|key| {
        let key_end = key.get_match().end();
        let empty_value = key.get(2).map_or(key_end..key_end, |value| value.range());
        let without_value = format!("{}{}", &text[..empty_value.start], &text[empty_value.end..]);
        let in_block = insert_block(&without_value, empty_value.start, key[1].len(), &insertion.block, newline);
        std::iter::once(in_block).chain(insert_flow(text, empty_value.start, &insertion.flow))
    });
    let in_new_list = std::iter::once_with(|| {
        let with_key = format!("{text}{newline}relations:");
        insert_block(&with_key, with_key.len(), 0, &insertion.block, newline)
    });
    let mut candidates = in_existing_list.take(MAX_CANDIDATE_COUNT).chain(in_new_list);
    candidates.find(|candidate| File::parse(candidate).is_ok_and(|parsed| parsed == *expected)).context(
        "could not add the new relations without rewriting the file; put `relations:` on a line of its own, with a \
         `- ` item for each entry",
    )
}

/// Inserts `block` after the last line of the block list whose key, indented by `key_indent`, ends at `key_end`.
fn insert_block(text: &str, key_end: usize, key_indent: usize, block: &str, newline: &str) -> String {
    let mut lines = text[key_end..].split_inclusive('\n');
    let mut line_end = key_end + lines.next().map_or(0, str::len);
    let mut list_end = line_end;
    let mut item_indent = None;
    for line in lines {
        line_end += line.len();
        let content = line.trim();
        let indent = line.len() - line.trim_start_matches(' ').len();
        // An unindented comment belongs to the next key, unless an item follows it.
        if content.is_empty() || (content.starts_with('#') && indent <= key_indent) {
            continue;
        }
        if content == "-" || content.starts_with("- ") {
            item_indent.get_or_insert(indent);
        } else if indent <= key_indent {
            break;
        }
        list_end = line_end;
    }
    let is_last_key = text[list_end..].lines().all(|line| line.trim().is_empty() || line.starts_with('#'));
    let (before, after) = text.split_at(if is_last_key { text.len() } else { list_end });

    let indent = " ".repeat(item_indent.unwrap_or(key_indent + 2));
    let mut inserted = String::from(if before.ends_with('\n') { "" } else { newline });
    for line in block.lines() {
        inserted.extend([if line.is_empty() { "" } else { &indent }, line, newline]);
    }
    format!("{before}{inserted}{after}")
}

/// Inserts `flow` before each bracket that may close a flow list after `key_end`, with and without a leading comma.
fn insert_flow(text: &str, key_end: usize, flow: &str) -> impl Iterator<Item = String> {
    let mut depth = 0;
    let closing_brackets = text[key_end..].match_indices(['[', ']']).filter(move |&(_, bracket)| {
        depth += if bracket == "[" { 1 } else { -1 };
        depth <= 0
    });
    let first_line = text[key_end..].lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'));
    let is_flow = first_line.is_some_and(|line| line.starts_with('['));
    closing_brackets.take_while(move |_| is_flow).flat_map(move |(offset, _)| {
        let (before, after) = text.split_at(key_end + offset);
        [", ", " "].into_iter().map(move |separator| format!("{before}{separator}{flow}{after}"))
    })
}
