//! CoNLL-U with entity tags in the last column. Each two entities of a sentence make a pair, the earlier as its head.

use anyhow::{Context, Result, bail, ensure};

use super::{Record, mentions};
use crate::corpus::{Builder, NewLink, NewMention, NewPair, NewSentence};
use crate::input::RowLocation;

pub fn is_word(line: &str) -> bool {
    line.starts_with("1\t") && line.split('\t').count() == 10
}

/// Each paragraph, with the name of its document for a label.
pub fn sentences(text: &str) -> Vec<Record<'_>> {
    let mut records = Vec::new();
    let (mut document, mut offset, mut start) = ("", 0, None);
    for (line, row) in (1..).zip(text.split_inclusive('\n').chain([""])) {
        if let Some(name) = row.strip_prefix("# newdoc id") {
            document = name.trim().trim_start_matches('=').trim();
        }
        if !row.trim().is_empty() {
            start.get_or_insert((offset, line));
        } else if let Some((from, line)) = start.take() {
            records.push(Record { text: &text[from..offset], location: RowLocation::from_line(line), label: document });
        }
        offset += row.len();
    }
    records
}

/// A range line such as `2-3 Smith's`. Stanza writes the entity tag and `SpaceAfter` there, and not on its words.
#[derive(Clone, Copy)]
struct MultiWordToken<'a> {
    /// The indices of its first and last words, counted from 0.
    first_index: usize,
    last_index: usize,
    form: &'a str,
    misc: &'a str,
}

impl<'a> MultiWordToken<'a> {
    fn parse(id: &str, form: &'a str, misc: &'a str) -> Option<Self> {
        let (first_id, last_id) = id.split_once('-')?;
        let parse_index = |id: &str| id.parse::<usize>().ok()?.checked_sub(1);
        Some(Self { first_index: parse_index(first_id)?, last_index: parse_index(last_id)?, form, misc })
    }

    /// The entity tag of the word at `index`, such that the token's words form one span.
    fn get_word_tag(&self, index: usize) -> Option<(&'a str, &'a str)> {
        let (prefix, entity_type) = entity_tag(self.misc)?;
        let begins = index == self.first_index && matches!(prefix, "B" | "S" | "U");
        let ends = index == self.last_index && matches!(prefix, "E" | "L" | "S" | "U");
        let prefix = match (begins, ends) {
            (true, true) => "S",
            (true, false) => "B",
            (false, true) => "E",
            (false, false) => "I",
        };
        Some((prefix, entity_type))
    }
}

fn has_no_space_after(misc: &str) -> bool {
    misc.split('|').any(|item| item == "SpaceAfter=No")
}

pub fn sentence(record: &Record, builder: &mut Builder) -> Result<()> {
    let (mut words, mut glued, mut tags, mut tree) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let mut entities: Vec<NewMention> = Vec::new();
    let mut is_open = false;
    let mut last_multi_word_token = None;
    for (line, row) in (record.location.line..).zip(record.text.lines()).filter(|(_, row)| !row.starts_with('#')) {
        let cells: Vec<_> = row.split('\t').map(|cell| if cell.trim() == "_" { "" } else { cell.trim() }).collect();
        let [id, form, lemma, universal, tag, _, head, arc, _, misc] = cells[..] else {
            bail!("expected 10 tab-separated columns on line {line} but found {}", cells.len())
        };
        // Ranges and empty nodes are not words of the tree.
        if id.contains(['-', '.']) {
            last_multi_word_token = MultiWordToken::parse(id, form, misc).or(last_multi_word_token);
            continue;
        }
        let at = words.len();
        ensure!(
            id.parse() == Ok(at + 1),
            "expected word {} on line {line}; leave a blank line between sentences",
            at + 1
        );
        words.push(if form.is_empty() { "_" } else { form });
        tags.extend([tag, universal].into_iter().find(|tag| !tag.is_empty()));
        if !head.is_empty() {
            let head = head.parse().with_context(|| format!("expected a number in column 7 of line {line}"))?;
            tree.push(NewLink { head, arc, lemma });
        }
        let token = last_multi_word_token.filter(|token| (token.first_index..=token.last_index).contains(&at));
        let completed_token = token.filter(|token| token.last_index == at);
        // "Smith's" is spelled by its words, and the French "du", of "de" and "le", is not.
        if let Some(token) = completed_token.filter(|token| words[token.first_index..].concat() == token.form) {
            glued.retain(|&index| usize::from(index) <= token.first_index);
            glued.extend((token.first_index + 1..=at).map(|index| index as u16));
        }
        if has_no_space_after(misc) || completed_token.is_some_and(|token| has_no_space_after(token.misc)) {
            glued.push((at + 1) as u16);
        }
        let tag = entity_tag(misc).or_else(|| token?.get_word_tag(at));
        match (tag, entities.last_mut()) {
            (Some(("I" | "E" | "L", kind)), Some(last)) if is_open && last.kind == kind => last.span.end = at + 1,
            (Some((_, kind)), _) => entities.push(NewMention { span: at..at + 1, kind }),
            (None, _) => {}
        }
        is_open = matches!(tag, Some(("B" | "I", _)));
    }
    if entities.len() < 2 && !words.is_empty() {
        builder.skip("the sentence has fewer than two entities, tagged like NER=B-PER in the last column");
    }
    let new = || NewSentence { document: record.label, words: &words, glued: &glued, tags: &tags, tree: &tree };
    for (head, tail) in mentions::all_pairs(entities.len())?.filter(|(head, tail)| head < tail) {
        let sentence = builder.sentence(new())?;
        builder.pair(
            sentence,
            NewPair { head: entities[head].clone(), tail: entities[tail].clone(), ..Default::default() },
        )?;
    }
    Ok(())
}

/// The prefix and the type of a tag such as `NER=B-PER`, as Stanza, spaCy and the treebanks write it.
fn entity_tag(misc: &str) -> Option<(&str, &str)> {
    misc.split('|').find_map(|item| {
        let (key, tag) = item.split_once('=').unwrap_or(("ner", item));
        let is_entity = ["ner", "ne", "name", "entity"].iter().any(|known| key.eq_ignore_ascii_case(known));
        tag.split_once('-').filter(|(prefix, _)| is_entity && matches!(*prefix, "B" | "I" | "E" | "S" | "L" | "U"))
    })
}
