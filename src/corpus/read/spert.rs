//! SpERT's JSON: one sentence a record, with relations that point into its list of entities.

use anyhow::{Context, Result};
use serde::Deserialize;

use super::json::{self, Name, Offset, Text, strs};
use super::{Record, mentions};
use crate::corpus::{Builder, NewMention, NewPair, NewSentence};

#[derive(Deserialize)]
struct Sentence<'a> {
    #[serde(borrow)]
    tokens: Vec<Text<'a>>,
    entities: Vec<Entity>,
    relations: Option<Vec<Fact>>,
}

#[derive(Deserialize)]
struct Entity {
    start: Offset,
    end: Offset,
    #[serde(default, rename = "type")]
    kind: Name,
}

#[derive(Default, Deserialize)]
struct Fact {
    head: Offset,
    tail: Offset,
    #[serde(default, rename = "type")]
    label: Name,
}

pub fn record(record: &Record, builder: &mut Builder) -> Result<()> {
    let Sentence { tokens, entities, relations } = json::parse(record)?;
    let facts = match relations {
        Some(facts) => facts,
        None => mentions::all_pairs(entities.len())?
            .map(|(head, tail)| Fact { head: Offset(head), tail: Offset(tail), ..Fact::default() })
            .collect(),
    };
    let mention = |index: usize| {
        let missing = || format!("a relation names entity {index}, but there are {}, counted from 0", entities.len());
        let Entity { start, end, kind } = entities.get(index).with_context(missing)?;
        anyhow::Ok(NewMention { span: start.0..end.0, kind })
    };
    let words = strs(&tokens);
    for Fact { head, tail, label } in &facts {
        builder.add_or_skip(|builder| {
            let sentence = builder.sentence(NewSentence { words: &words, ..NewSentence::default() })?;
            builder
                .pair(sentence, NewPair { head: mention(head.0)?, tail: mention(tail.0)?, label, ..Default::default() })
        })?;
    }
    Ok(())
}
