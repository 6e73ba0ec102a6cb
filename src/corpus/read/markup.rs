//! Sentences with `<e1>…</e1>` and `<e2>…</e2>`, one a line, as in SemEval-2010 Task 8.
//!
//! A number and a tab may come first. The label follows a tab, or stands on the next line.

use std::ops::Range;
use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};
use regex::Regex;

use super::{Record, is_blank, mentions};
use crate::corpus::{Builder, NewMention, NewPair};
use crate::input::RowLocation;

static TAG: LazyLock<Regex> = LazyLock::new(|| Regex::new("(?i)<(/?)e([12])>").expect("a valid pattern"));
/// A label with SemEval's direction, as in `Cause-Effect(e2,e1)`.
static DIRECTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)\(\s*e[12]\s*,\s*e[12]\s*\)$").expect("a valid pattern"));

pub fn is_example(line: &str) -> bool {
    TAG.is_match(line)
}

/// False for prose that only quotes an example.
pub fn has_mostly_examples(start: &str) -> bool {
    let records = examples(start);
    2 * records.iter().filter(|record| is_example(record.text)).count() >= records.len()
}

/// Each line with markup, with the label below it; and any other line, for `example` to count.
pub fn examples(text: &str) -> Vec<Record<'_>> {
    let mut records: Vec<Record> = Vec::new();
    let is_comment = |row: &str| row.get(..8).is_some_and(|start| start.eq_ignore_ascii_case("comment:"));
    for (line, row) in (1..).zip(text.lines()).filter(|(_, row)| !is_blank(row) && !is_comment(row)) {
        let is_label = !is_example(row) && row.split_whitespace().count() <= 5 && !row.trim().ends_with(['.', '"']);
        match records.last_mut() {
            Some(last) if is_label && last.label.is_empty() && is_example(last.text) => last.label = row.trim(),
            _ => records.push(Record { text: row, location: RowLocation::from_line(line), label: "" }),
        }
    }
    records
}

pub fn example(record: &Record, builder: &mut Builder) -> Result<()> {
    let cells: Vec<_> = record.text.split('\t').map(str::trim).collect();
    let Some(column) = cells.iter().position(|cell| is_example(cell)) else {
        builder.skip("the line has no <e1>…</e1> and <e2>…</e2>");
        return Ok(());
    };
    ensure!(!cells[column + 1..].iter().any(|cell| is_example(cell)), "expected one marked sentence on the line");
    let marked = cells[column];
    let (text, [head, tail]) =
        strip(marked.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(marked))?;
    let label = cells.get(column + 1).copied().filter(|label| !label.is_empty()).unwrap_or(record.label);
    let [head, tail] = [head, tail].map(|span| NewMention { span, kind: "" });
    mentions::add_untokenised(
        builder,
        "",
        &text,
        NewPair { head, tail, label: undirected(label), ..Default::default() },
    )
}

/// `e1` is always the head, so that the gold direction does not leak into a model's input.
pub fn undirected(label: &str) -> &str {
    DIRECTION.find(label).map_or(label, |direction| &label[..direction.start()])
}

/// The sentence without its tags, and the bytes that each pair of tags enclosed.
pub fn strip(marked: &str) -> Result<(String, [Range<usize>; 2])> {
    let mut text = String::new();
    let mut offsets = [[None; 2]; 2];
    let mut copied = 0;
    for tag in TAG.captures_iter(marked) {
        text.push_str(&marked[copied..tag.get_match().start()]);
        copied = tag.get_match().end();
        let offset = &mut offsets[usize::from(&tag[2] == "2")][tag[1].len()];
        ensure!(offset.replace(text.len()).is_none(), "{} occurs twice; put one pair on each line", &tag[0]);
    }
    text.push_str(&marked[copied..]);
    match offsets {
        [[Some(a), Some(b)], [Some(c), Some(d)]] if a <= b && c <= d => Ok((text, [a..b, c..d])),
        _ => bail!("expected one <e1>…</e1> and one <e2>…</e2>, each closed after it opens"),
    }
}
