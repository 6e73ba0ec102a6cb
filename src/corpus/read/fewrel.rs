//! FewRel's JSON: each relation maps to its instances, and an entity lists the tokens of each of its mentions.

use std::fmt;

use anyhow::{Context, Result};
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::Record;
use super::json::{self, Offset, Text, strs};
use crate::corpus::{Builder, NewMention, NewPair, NewSentence};
use crate::input::json::{describe_syntax_error, starts_with_object_line};

#[derive(Deserialize)]
struct Instance<'a> {
    #[serde(borrow)]
    tokens: Vec<Text<'a>>,
    h: Entity,
    t: Entity,
}

/// A name, an id and the mentions.
#[derive(Deserialize)]
struct Entity(IgnoredAny, IgnoredAny, Vec<Vec<Offset>>);

/// Keeps the file's order and a relation that is listed twice, as a map would not.
struct ByRelation;

impl<'de> Visitor<'de> for ByRelation {
    type Value = Vec<(&'de RawValue, &'de str)>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object that maps each relation to a list of instances")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut instances = Vec::new();
        while let Some((quoted, listed)) = map.next_entry::<&RawValue, Vec<&RawValue>>()? {
            instances.extend(listed.into_iter().map(|instance| (instance, quoted.get())));
        }
        Ok(instances)
    }
}

/// Each instance, labelled with its relation as a JSON string.
pub fn instances(text: &str) -> Result<Vec<Record<'_>>> {
    if text.trim_start().starts_with('[') || starts_with_object_line(text) && text.trim().contains('\n') {
        return json::records(text);
    }
    let mut parser = serde_json::Deserializer::from_str(text);
    let instances = parser.deserialize_map(ByRelation).and_then(|found| parser.end().map(|()| found));
    Ok(json::locate(text, &instances.map_err(describe_syntax_error)?))
}

pub fn instance(record: &Record, builder: &mut Builder) -> Result<()> {
    let Instance { tokens, h, t } = json::parse(record)?;
    let first_mention = |Entity(_, _, mentions): &Entity| {
        let span = mentions.first().and_then(|tokens| Some(tokens.first()?.0..tokens.last()?.0 + 1));
        anyhow::Ok(NewMention { span: span.context("expected `h` and `t` to list a mention's tokens")?, kind: "" })
    };
    let label: String = if record.label.is_empty() { String::new() } else { serde_json::from_str(record.label)? };
    let sentence = builder.sentence(NewSentence { words: &strs(&tokens), ..NewSentence::default() })?;
    builder.pair(
        sentence,
        NewPair { head: first_mention(&h)?, tail: first_mention(&t)?, label: &label, ..Default::default() },
    )
}
