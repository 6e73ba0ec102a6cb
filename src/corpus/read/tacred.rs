//! TACRED's JSON: one pair a record, with inclusive ends and an optional parse.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::json::{self, Name, Offset, Text, strs};
use super::{Record, mentions};
use crate::corpus::{Builder, NewLink, NewMention, NewPair, NewSentence};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Instance<'a> {
    #[serde(borrow, alias = "tokens")]
    token: Vec<Text<'a>>,
    subj_start: Option<Offset>,
    subj_end: Option<Offset>,
    obj_start: Option<Offset>,
    obj_end: Option<Offset>,
    subj_type: Name,
    obj_type: Name,
    relation: Name,
    docid: Name,
    #[serde(deserialize_with = "json::deserialize_list")]
    stanford_pos: Vec<Text<'a>>,
    #[serde(deserialize_with = "json::deserialize_list")]
    stanford_head: Vec<Name>,
    #[serde(deserialize_with = "json::deserialize_list")]
    stanford_deprel: Vec<Text<'a>>,
    // What `data convert` and `data parse` add to the layout.
    #[serde(deserialize_with = "json::deserialize_list")]
    lemma: Vec<Text<'a>>,
    #[serde(deserialize_with = "json::deserialize_indices")]
    glued: Vec<u16>,
    path: Name,
    trigger: Name,
}

pub fn record(record: &Record, builder: &mut Builder) -> Result<()> {
    let given: Instance = json::parse(record)?;
    ensure!(!given.token.is_empty(), "expected the sentence's words in `token`");
    let (heads, arcs) = (&given.stanford_head, &given.stanford_deprel);
    ensure!(heads.len() == arcs.len(), "expected as many `stanford_deprel` as `stanford_head`");
    let link = |at: usize| {
        let head = mentions::parse_offset(&heads[at])
            .with_context(|| format!("expected numbers in `stanford_head`, not {:?}", &*heads[at]))?;
        Ok(NewLink { head, arc: &arcs[at], lemma: given.lemma.get(at).map_or("", |lemma| lemma) })
    };
    let tree = (0..heads.len()).map(link).collect::<Result<Vec<_>>>()?;
    let (words, tags) = (strs(&given.token), strs(&given.stanford_pos));
    let sentence = NewSentence { document: &given.docid, words: &words, glued: &given.glued, tags: &tags, tree: &tree };
    let sentence = builder.sentence(sentence)?;
    let span = |start: Option<Offset>, last: Option<Offset>, side: &str| {
        let (start, last) = start.zip(last).with_context(|| format!("expected `{side}_start` and `{side}_end`"))?;
        anyhow::Ok(start.0..last.0 + 1)
    };
    let head = NewMention { span: span(given.subj_start, given.subj_end, "subj")?, kind: &given.subj_type };
    let tail = NewMention { span: span(given.obj_start, given.obj_end, "obj")?, kind: &given.obj_type };
    builder.pair(sentence, NewPair { head, tail, label: &given.relation, path: &given.path, trigger: &given.trigger })
}
