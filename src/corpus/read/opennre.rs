//! OpenNRE's JSON Lines: one pair a line, with spans that count tokens beside `token` and characters beside `text`.

use std::ops::Range;

use anyhow::{Result, bail};
use serde::Deserialize;
use unicode_segmentation::UnicodeSegmentation;

use super::json::{self, Name, Offset, Text, strs};
use super::{Record, mentions};
use crate::corpus::{Builder, NewMention, NewPair, NewSentence};

#[derive(Deserialize)]
struct Instance<'a> {
    #[serde(borrow, alias = "tokens")]
    token: Option<Vec<Text<'a>>>,
    text: Option<Text<'a>>,
    h: Entity,
    t: Entity,
    #[serde(default)]
    relation: Name,
    #[serde(default)]
    docid: Name,
    /// What `data convert` adds to the layout.
    #[serde(default, deserialize_with = "json::deserialize_indices")]
    glued: Vec<u16>,
}

#[derive(Deserialize)]
struct Entity {
    pos: [Offset; 2],
    #[serde(default)]
    name: Name,
    #[serde(default, rename = "type")]
    kind: Name,
}

pub fn record(record: &Record, builder: &mut Builder) -> Result<()> {
    let Instance { token, text, h, t, relation, docid, glued } = json::parse(record)?;
    let pair = |head, tail| NewPair {
        head: NewMention { span: head, kind: &h.kind },
        tail: NewMention { span: tail, kind: &t.kind },
        label: &relation,
        ..NewPair::default()
    };
    match (token, text) {
        (Some(token), _) => {
            let words = strs(&token);
            let span = |at: &Entity, role| mentions::checked_span(&words, at.pos[0].0..at.pos[1].0, &at.name, role);
            let sentence = builder.sentence(NewSentence {
                document: &docid,
                words: &words,
                glued: &glued,
                ..Default::default()
            })?;
            builder.pair(sentence, pair(span(&h, "head")?, span(&t, "tail")?))
        }
        (None, Some(text)) => {
            let head_bytes = locate_in_text(&text, &h, "head")?;
            let tail_bytes = locate_in_text(&text, &t, "tail")?;
            mentions::add_untokenised(builder, &docid, &text, pair(head_bytes, tail_bytes))
        }
        (None, None) => bail!("expected the sentence, as a list in `token` or a string in `text`"),
    }
}

/// Returns the bytes of `text` at the entity's `pos`, which counts characters unless `name` proves that it counts tokens.
fn locate_in_text(text: &str, entity: &Entity, role: &str) -> Result<Range<usize>> {
    let [Offset(start), Offset(end)] = entity.pos;
    let name = &*entity.name;
    let by_characters = mentions::bytes_of(text, &(start..end));
    if name.is_empty() {
        return match by_characters {
            Some(bytes) if !splits_word(text, bytes.start) && !splits_word(text, bytes.end) => Ok(bytes),
            _ => bail!(
                "the {role} at {start}-{end} is not one or more whole words; beside `text`, `pos` counts characters. \
                 If it counts tokens, give the sentence as a list in `token`, or give each mention's `name`"
            ),
        };
    }
    let spells_name = |bytes: &Range<usize>| mentions::spells(&[&text[bytes.clone()]], name);
    let by_tokens = || {
        let get_offset = |token: &str| token.as_ptr().addr() - text.as_ptr().addr();
        let first_token = text.split_whitespace().nth(start)?;
        let last_token = text.split_whitespace().nth(end.checked_sub(1).filter(|&last| last >= start)?)?;
        Some(get_offset(first_token)..get_offset(last_token) + last_token.len())
    };
    match by_characters.filter(spells_name).or_else(|| by_tokens().filter(spells_name)) {
        Some(bytes) => Ok(bytes),
        None => bail!("expected the {role} {name:?} at {start}-{end}; beside `text`, `pos` counts characters"),
    }
}

/// Whether `offset` lies between two letters or digits of one word. Each Chinese character is a word of its own.
fn splits_word(text: &str, offset: usize) -> bool {
    let Some((before, after)) = text[..offset].chars().next_back().zip(text[offset..].chars().next()) else {
        return false;
    };
    let neighbours = &text[offset - before.len_utf8()..offset + after.len_utf8()];
    before.is_alphanumeric() && after.is_alphanumeric() && neighbours.split_word_bounds().count() == 1
}
