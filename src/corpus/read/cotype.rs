//! CoType's JSON Lines: one sentence a line. Mentions are given as text; `start` is an ordinal, not an offset.

use anyhow::Result;
use serde::Deserialize;

use super::json::{self, Name};
use super::{Record, mentions};
use crate::corpus::builder::check_length;
use crate::corpus::{Builder, NewMention, NewPair, NewSentence};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Sentence {
    sent_text: String,
    #[serde(default)]
    article_id: Name,
    #[serde(default, deserialize_with = "json::deserialize_list")]
    entity_mentions: Vec<Entity>,
    relation_mentions: Option<Vec<Fact>>,
}

#[derive(Deserialize)]
struct Entity {
    text: String,
    #[serde(default)]
    label: Name,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Fact {
    em1_text: String,
    em2_text: String,
    #[serde(default)]
    label: Name,
}

pub fn record(record: &Record, builder: &mut Builder) -> Result<()> {
    let Sentence { sent_text, article_id, entity_mentions: entities, relation_mentions } = json::parse(record)?;
    let facts: Vec<(&str, &str, &str)> = match &relation_mentions {
        Some(facts) => facts.iter().map(|fact| (&*fact.em1_text, &*fact.em2_text, &*fact.label)).collect(),
        None => {
            mentions::all_pairs(entities.len())?.map(|(h, t)| (&*entities[h].text, &*entities[t].text, "")).collect()
        }
    };
    let words: Vec<_> = sent_text.split_whitespace().collect();
    check_length(words.len())?;
    let kind = |name: &str| {
        let exact = entities.iter().rfind(|entity| entity.text == name);
        let entity = exact.or_else(|| entities.iter().rfind(|entity| mentions::spells(&[&entity.text], name)));
        entity.map_or("", |entity| &entity.label)
    };
    for (head, tail, label) in facts {
        let [heads, tails] =
            [head, tail].map(|name| mentions::places(&words, &Vec::from_iter(name.split_whitespace())));
        let mut placings = mentions::apart(&heads, &tails);
        let Some([head_span, tail_span]) = placings.next() else {
            builder.skip(mentions::NOT_FOUND);
            continue;
        };
        if placings.next().is_some() {
            builder.doubt("a mention occurs more than once, so the first was taken");
        }
        let sentence = builder.sentence(NewSentence { document: &article_id, words: &words, ..Default::default() })?;
        let head = NewMention { span: head_span, kind: kind(head) };
        let tail = NewMention { span: tail_span, kind: kind(tail) };
        builder.pair(sentence, NewPair { head, tail, label, ..NewPair::default() })?;
    }
    Ok(())
}
