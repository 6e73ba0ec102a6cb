//! NYT-FB's layout: path, head, tail, types, trigger, document, sentence, POS tags, relation, and optionally two spans.

use std::ops::Range;

use anyhow::{Context, Result, bail};

use super::{Record, mentions, table};
use crate::corpus::builder::check_length;
use crate::corpus::{Builder, NewMention, NewPair, NewSentence};
use crate::sheet::{SAMPLE_ROWS, unquoted};

pub fn is_row(line: &str) -> bool {
    let cells: Vec<_> = line.split('\t').collect();
    cells.len() >= 8 && (cells[3].contains('-') || has_trigger(line))
}

pub fn has_trigger(line: &str) -> bool {
    line.split('\t').nth(4).is_some_and(|cell| cell.trim_start_matches('"').starts_with("TRIGGER:"))
}

/// A stricter test than `is_row`, which a table of documents with a date in its fourth column also passes.
pub fn has_pair(line: &str) -> bool {
    let mut builder = Builder::default();
    let is_valid = row(&Record { text: line, ..Record::default() }, &mut builder).is_ok();
    has_trigger(line) || is_valid && !builder.finish().corpus.pairs().is_empty()
}

/// Counts the leading lines that are a header, or have too few cells for a head, a tail and a sentence.
pub fn count_title_lines(start: &str) -> usize {
    let is_title = |line: &str| {
        line.split('\t').filter(|cell| !cell.trim().is_empty()).count() < 3
            || !has_pair(line) && table::has_header(line)
    };
    start.lines().take(SAMPLE_ROWS).position(|line| !is_title(line)).unwrap_or(0)
}

fn split(text: &str, separator: u8) -> Vec<&str> {
    let mut parts = Vec::with_capacity(64);
    let mut start = 0;
    for end in memchr::memchr_iter(separator, text.as_bytes()).chain([text.len()]) {
        parts.push(&text[start..end]);
        start = end + 1;
    }
    parts
}

fn words(text: &str) -> Vec<&str> {
    // Every byte writes its place, and only a space keeps it, so that there is no branch to mispredict.
    let (mut ends, mut count) = (vec![0; text.len() + 1], 0);
    for (at, byte) in text.bytes().enumerate() {
        ends[count] = at;
        count += usize::from(byte == b' ');
    }
    ends[count] = text.len();
    let (mut words, mut start) = (Vec::with_capacity(count + 1), 0);
    for &end in &ends[..=count] {
        words.extend(Some(&text[start..end]).filter(|word| !word.is_empty()));
        start = end + 1;
    }
    words
}

pub fn row(record: &Record, builder: &mut Builder) -> Result<()> {
    let mut cells = split(record.text, b'\t');
    let found = cells.len();
    let unquoted: Vec<_> = (0..found).filter_map(|at| Some((at, unquoted(cells[at])?))).collect();
    unquoted.iter().for_each(|(at, text)| cells[*at] = text);
    // Editors trim the tab before an empty label, and spreadsheets add empty cells.
    while cells.len() > 8 && cells.last().is_some_and(|cell| cell.trim().is_empty()) {
        cells.pop();
    }
    if cells.len() == 8 {
        cells.push("");
    }
    let [path, head, tail, types, trigger, document, sentence, tags, label, ref spans @ ..] = cells[..] else {
        bail!(wrong_columns(found))
    };
    let (head_kind, tail_kind) = match types.split_once('-') {
        Some(kinds) => kinds,
        None if types.trim().is_empty() => ("", ""),
        None => bail!("expected HEADTYPE-TAILTYPE in column 4 but found {types:?}; this layout has no header"),
    };
    let tokens = words(sentence);
    check_length(tokens.len())?;
    let names = [head, tail];
    let [head, tail] = match spans {
        [] => {
            let [heads, tails] = [head, tail].map(|name| mentions::places(&tokens, &words(name)));
            let gap = |[head, tail]: &[Range<usize>; 2]| head.start.max(tail.start) - head.end.min(tail.end);
            let Some(nearest) = mentions::apart(&heads, &tails).min_by_key(gap) else {
                builder.skip(mentions::NOT_FOUND);
                return Ok(());
            };
            if mentions::apart(&heads, &tails).nth(1).is_some() {
                builder.doubt("a mention occurs more than once, so the two nearest were taken");
            }
            nearest
        }
        [head_span, tail_span] => [
            mentions::checked_span(&tokens, span(head_span)?, head, "head")?,
            mentions::checked_span(&tokens, span(tail_span)?, tail, "tail")?,
        ],
        _ => bail!(wrong_columns(found)),
    };
    let mut glued = Vec::new();
    if !spans.is_empty() {
        glued = [glued_in(names[0], &tokens, &head), glued_in(names[1], &tokens, &tail)].concat();
        glued.sort_unstable();
    }
    let mut tags = words(tags);
    if !tags.is_empty() && tags.len() != tokens.len() {
        builder.doubt("the POS tags are not one for each token, so they were left out");
        tags.clear();
    }
    let sentence = NewSentence { document: document.trim(), words: &tokens, glued: &glued, tags: &tags, tree: &[] };
    let sentence = builder.sentence(sentence)?;
    let (head, tail) = (NewMention { span: head, kind: head_kind }, NewMention { span: tail, kind: tail_kind });
    let trigger = trigger.trim().trim_start_matches("TRIGGER:");
    builder.pair(sentence, NewPair { head, tail, label, path: path.trim(), trigger })
}

/// The tokens of a mention that its name joins with no space, as in AT&T.
fn glued_in(name: &str, tokens: &[&str], span: &Range<usize>) -> Vec<u16> {
    let (mut rest, mut glued) = (name, Vec::new());
    for (at, token) in span.clone().zip(tokens.get(span.clone()).unwrap_or_default()) {
        let Some(after) = rest.trim_start().strip_prefix(token) else { return Vec::new() };
        glued.extend((at > span.start && rest.starts_with(token)).then_some(at as u16));
        rest = after;
    }
    glued
}

fn span(cell: &str) -> Result<Range<usize>> {
    let numbers = || {
        let (start, end) = cell.trim().split_once('-')?;
        Some(start.parse().ok()?..end.parse().ok()?)
    };
    numbers().with_context(|| format!("expected a span such as 3-5 in columns 10 and 11 but found {cell:?}"))
}

fn wrong_columns(found: usize) -> String {
    format!(
        "expected 9 or 11 tab-separated columns (path, head, tail, types, trigger, document, sentence, POS tags, \
         relation, and optionally two spans) but found {found}; mend or remove the line"
    )
}
