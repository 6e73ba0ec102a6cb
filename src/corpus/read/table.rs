//! CSV or TSV with a header, as people type it: sentence, head and tail, and optional types, offsets and label.

use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use unicode_segmentation::UnicodeSegmentation;

use super::{Detection, markup, mentions};
use crate::corpus::builder::check_length;
use crate::corpus::words::Tokens;
use crate::corpus::{Builder, Dataset, NewMention, NewPair};
use crate::input::RowLocation;
use crate::progress;
use crate::sheet::{Row, Sheet, folded};

/// In words.
const LONGEST_RESPELLED: usize = 20;

/// A text with more sentence boundaries than this is a passage. An abbreviation such as "Mr." also makes one.
const MAX_SENTENCE_SEGMENTS: usize = 2;

const SENTENCE: &[&str] = &["sentence", "text", "sent", "context", "sentencetext"];
const LABEL: &[&str] =
    &["label", "relation", "rel", "relationtype", "relationlabel", "relationname", "predicate", "gold", "class"];
const DOCUMENT: &[&str] = &["document", "doc", "docid", "documentid", "article", "articleid"];
const HEAD: &[&str] = &["head", "h", "subject", "subj", "e1", "entity1", "arg1", "headentity", "ent1"];
const TAIL: &[&str] = &["tail", "t", "object", "obj", "e2", "entity2", "arg2", "tailentity", "ent2"];

struct Header<'a> {
    sheet: Sheet<'a>,
    row: Row,
    sentence: usize,
    label: Option<usize>,
    document: Option<usize>,
    /// None where the sentence carries markup.
    sides: Option<[Side; 2]>,
    kinds: [Option<usize>; 2],
}

struct Side {
    name: usize,
    /// The mention's text gives its end, so a column for that is not needed.
    start: Option<usize>,
}

pub fn has_header(start: &str) -> bool {
    Header::find(start).is_some()
}

/// Tables of documents also have columns named `subject` and `object`, so under those names the cells decide: marked
/// pairs are single sentences that contain both mentions.
pub fn detect_pairs(start: &str) -> Detection {
    let Some(header) = Header::find(start) else { return Detection::NoPairs };
    let Some(sides) = &header.sides else { return Detection::Pairs };
    let is_generic =
        |side: &Side| side.start.is_none() && ["subject", "object"].contains(&&*folded(header.row.cell(side.name)));
    if !sides.iter().all(is_generic) {
        return Detection::Pairs;
    }
    let rows: Vec<_> = header.sheet.sample_below(&header.row).collect();
    let is_majority =
        |predicate: &dyn Fn(&Row) -> bool| 2 * rows.iter().filter(|row| predicate(row)).count() > rows.len();
    let has_mentions = |row: &Row| {
        let text = row.cell(header.sentence);
        markup::is_example(text) || sides.iter().all(|side| candidates(text, row.cell(side.name).trim(), "").is_ok())
    };
    let is_passage = |row: &Row| row.cell(header.sentence).unicode_sentences().count() > MAX_SENTENCE_SEGMENTS;
    match (is_majority(&has_mentions), is_majority(&is_passage)) {
        (false, _) => Detection::NoPairs,
        (true, false) => Detection::Pairs,
        (true, true) => Detection::Ambiguous,
    }
}

/// What a header lacks, if it names the sentence.
pub fn explain_header(start: &str) -> Option<String> {
    let names_sentence = |row: &Row| row.width() > 2 && row.cells.iter().any(|name| SENTENCE.contains(&&*folded(name)));
    let row = Sheet::readings(start).iter().find_map(|sheet| sheet.sample().find(names_sentence))?;
    Some(format!(
        "line {}: the header has a column for the sentence, but not one for each mention's text; name those `head` and \
         `tail`. For raw text, use `relmine discover`",
        row.line
    ))
}

impl<'a> Header<'a> {
    fn find(text: &'a str) -> Option<Self> {
        Sheet::readings(text).into_iter().find_map(|sheet| sheet.sample().find_map(|row| Self::at(sheet, row)))
    }

    fn at(sheet: Sheet<'a>, row: Row) -> Option<Self> {
        let names: Vec<_> = row.cells.iter().map(folded).collect();
        let column = |stems: &[&str], endings: &[&str]| {
            let mut known = stems.iter().flat_map(|stem| endings.iter().map(move |ending| format!("{stem}{ending}")));
            known.find_map(|known| names.iter().position(|name| *name == known))
        };
        let side = |stems| {
            let start = column(stems, &["start", "begin", "offset"]);
            Some(Side { name: column(stems, &["", "text", "name", "mention"])?, start })
        };
        let sentence = column(SENTENCE, &[""])?;
        let sides = side(HEAD).zip(side(TAIL)).map(<[Side; 2]>::from);
        let is_marked = || sheet.sample_below(&row).any(|below| below.cells.iter().any(markup::is_example));
        (sides.is_some() || is_marked()).then(|| Self {
            sheet,
            row,
            sentence,
            label: column(LABEL, &[""]),
            document: column(DOCUMENT, &[""]),
            sides,
            kinds: [(HEAD, "type1"), (TAIL, "type2")]
                .map(|(stems, other)| column(stems, &["type", "kind", "ner"]).or(column(&[other], &[""]))),
        })
    }

    /// The names of the columns that are not read. A mention's end follows from its text.
    fn unread(&self) -> Vec<&str> {
        let of_sides = self.sides.iter().flatten().flat_map(|side| [Some(side.name), side.start]);
        let read = [Some(self.sentence), self.label, self.document].into_iter().chain(self.kinds).chain(of_sides);
        let read = Vec::from_iter(read.flatten());
        let unread = (0..self.row.width()).filter(|column| !read.contains(column)).map(|column| self.row.cell(column));
        unread.filter(|name| !name.trim().is_empty() && !folded(name).ends_with("end")).collect()
    }

    fn add(&self, row: &Row, builder: &mut Builder) -> Result<()> {
        row.check_width(&self.row)?;
        let cell = |column: Option<usize>| column.map_or("", |column| row.cell(column));
        let sentence = cell(Some(self.sentence));
        let get_start = |side: &Side| Some(cell(side.start).trim()).filter(|start| !is_missing(start)).unwrap_or("");
        let (text, [head, tail]) = match &self.sides {
            Some(sides) if !markup::is_example(sentence) => {
                let [head, tail] =
                    sides.each_ref().map(|side| candidates(sentence, cell(Some(side.name)).trim(), get_start(side)));
                let (heads, tails) = (head?, tail?);
                let has_offsets = sides.iter().all(|side| !get_start(side).is_empty());
                let spans = match (&heads[..], &tails[..]) {
                    ([head], [tail]) if has_offsets => [head.clone(), tail.clone()],
                    _ => match mentions::apart(&heads, &tails).take(2).collect::<Vec<_>>()[..] {
                        [ref only] => only.clone(),
                        [] => bail!("the head and the tail are the same words of the sentence; give their offsets"),
                        _ => bail!(
                            "a mention occurs more than once in the sentence; say which with head_start and \
                             tail_start columns, or with <e1>…</e1> and <e2>…</e2> in the sentence"
                        ),
                    },
                };
                (sentence.to_owned(), spans)
            }
            _ => markup::strip(sentence)?,
        };
        let head = NewMention { span: head, kind: cell(self.kinds[0]) };
        let tail = NewMention { span: tail, kind: cell(self.kinds[1]) };
        let pair = NewPair { head, tail, label: markup::undirected(cell(self.label)), ..NewPair::default() };
        mentions::add_untokenised(builder, cell(self.document).trim(), &text, pair)
    }
}

/// Whether a cell is a missing value as R, pandas or a spreadsheet writes it.
fn is_missing(cell: &str) -> bool {
    ["na", "nan", "null", "none"].contains(&&*folded(cell))
}

/// The bytes where a mention may stand. Offsets may count characters or words, as long as they lead to its text.
fn candidates(sentence: &str, name: &str, start: &str) -> Result<Vec<Range<usize>>> {
    ensure!(!name.is_empty(), "expected a sentence, a head and a tail, but a cell is empty");
    let (tokens, wanted) = (Tokens::new(sentence, &[]), Tokens::new(name, &[]).words);
    check_length(tokens.words.len())?;
    let mut found: Vec<_> = mentions::places(&tokens.words, &wanted).iter().map(|span| tokens.bytes(span)).collect();
    // A possessive or a compound can hold a mention that is not a word of its own.
    let is_edge = |side: Option<char>| !side.is_some_and(char::is_alphanumeric);
    let within = |text: &str, name: &str| -> Vec<Range<usize>> {
        let all = text.match_indices(name).map(|(start, _)| start..start + name.len());
        all.filter(|at| is_edge(text[..at.start].chars().next_back()) && is_edge(text[at.end..].chars().next()))
            .collect()
    };
    found.extend(within(sentence, name));
    if found.is_empty() {
        found = within(&sentence.to_ascii_lowercase(), &name.to_ascii_lowercase());
    }
    // A curly apostrophe, or an accent that is encoded another way.
    if found.is_empty() && (1..=LONGEST_RESPELLED).contains(&wanted.len()) {
        let runs = tokens.words.windows(wanted.len()).enumerate().filter(|(_, run)| mentions::spells(run, name));
        found.extend(runs.map(|(start, _)| tokens.bytes(&(start..start + wanted.len()))));
    }
    found.sort_by_key(|bytes| bytes.start);
    found.dedup();
    if start.is_empty() {
        ensure!(!found.is_empty(), "{name:?} is not in the sentence; spell it as the sentence does");
        return Ok(found);
    }
    let start = mentions::parse_offset(start).with_context(|| format!("expected an offset, not {start:?}"))?;
    let in_characters = mentions::bytes_of(sentence, &(start..start.saturating_add(name.chars().count())));
    let by_characters = in_characters.filter(|bytes| mentions::spells(&[&sentence[bytes.clone()]], name));
    let is_word_number = |bytes: &Range<usize>| {
        sentence[..bytes.start].split_whitespace().count() == start || tokens.span(bytes).start == start
    };
    found.retain(is_word_number);
    found.extend(by_characters);
    found.dedup();
    match found.len() {
        1 => Ok(found),
        0 => bail!("{name:?} does not start at {start}, counting either characters or words from 0"),
        _ => bail!("offset {start} could count characters or words; mark the pair with <e1>…</e1> and <e2>…</e2>"),
    }
}

pub fn read(text: &str) -> Result<Dataset> {
    let header = Header::find(text).context("line 1: expected a header that names sentence, head and tail")?;
    if let unread @ [_, ..] = &header.unread()[..] {
        progress::note_once(format!(
            "These columns are not read: {unread:?}. Types go under head_type and tail_type, and labels under label"
        ));
    }
    let mut builder = Builder::default();
    for row in header.sheet.read_rows(Some(&header.row)) {
        let row = row?;
        builder.location = RowLocation::from_line(row.line);
        builder.add_or_skip(|builder| header.add(&row, builder))?;
    }
    Ok(builder.finish())
}
