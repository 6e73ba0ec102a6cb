//! DocRED's JSON: one document a record. A fact gives a pair where its two entities first share a sentence.

use anyhow::{Context, Result};
use serde::Deserialize;

use super::json::{self, Name, Offset, Text, strs};
use super::{Record, mentions};
use crate::corpus::{Builder, NewMention, NewPair, NewSentence};

#[derive(Deserialize)]
struct Document<'a> {
    #[serde(default)]
    title: Name,
    #[serde(borrow)]
    sents: Vec<Vec<Text<'a>>>,
    #[serde(rename = "vertexSet")]
    entities: Vec<Vec<Mention>>,
    labels: Option<Vec<Fact>>,
}

#[derive(Deserialize)]
struct Mention {
    sent_id: Offset,
    pos: [Offset; 2],
    #[serde(default, rename = "type")]
    kind: Name,
}

#[derive(Default, Deserialize)]
struct Fact {
    h: Offset,
    t: Offset,
    #[serde(default)]
    r: Name,
}

pub fn document(record: &Record, builder: &mut Builder) -> Result<()> {
    let Document { title, sents, entities, labels } = json::parse(record)?;
    let has_facts = labels.is_some();
    let facts = match labels {
        Some(facts) => facts,
        None => mentions::all_pairs(entities.len())?
            .map(|(h, t)| Fact { h: Offset(h), t: Offset(t), ..Fact::default() })
            .collect(),
    };
    let entity = |index: usize| {
        let missing =
            || format!("a label names entity {index}, but `vertexSet` has {}, counted from 0", entities.len());
        entities.get(index).with_context(missing)
    };
    let add_fact = |Fact { h, t, r }: &Fact, builder: &mut Builder| {
        let (heads, tails) = (entity(h.0)?, entity(t.0)?);
        let beside = |head: &Mention| tails.iter().find(|tail| tail.sent_id.0 == head.sent_id.0);
        let Some((head, tail)) = heads.iter().find_map(|head| Some((head, beside(head)?))) else {
            if has_facts {
                builder.skip("the two entities share no sentence");
            }
            return Ok(());
        };
        let missing = || format!("a mention has `sent_id` {}, but `sents` has {}", head.sent_id.0, sents.len());
        let words = strs(sents.get(head.sent_id.0).with_context(missing)?);
        let sentence = builder.sentence(NewSentence { document: &title, words: &words, ..NewSentence::default() })?;
        let [head, tail] = [head, tail].map(|at| NewMention { span: at.pos[0].0..at.pos[1].0, kind: &at.kind });
        builder.pair(sentence, NewPair { head, tail, label: r, ..NewPair::default() })
    };
    facts.iter().try_for_each(|fact| builder.add_or_skip(|builder| add_fact(fact, builder)))
}
