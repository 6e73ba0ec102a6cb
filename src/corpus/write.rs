//! Writes a dataset in another layout, such that reading it back gives the same pairs.

use std::io::Write;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{Corpus, Dataset, Mention, Pair};
use crate::sheet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// TACRED's JSON, which keeps the whole parse
    Tacred,
    /// OpenNRE's JSON Lines, which keeps no parse
    Opennre,
    /// Eleven tab-separated columns, which keep POS tags and paths
    Tsv,
}

pub fn write(dataset: &Dataset, format: Format, out: &mut dyn Write) -> Result<()> {
    let Dataset { corpus, labels, .. } = dataset;
    for (index, pair) in corpus.pairs().iter().enumerate() {
        let label = labels.name(index);
        match format {
            Format::Tacred => write!(out, "{}\n{}", if index == 0 { '[' } else { ',' }, tacred(corpus, index, label))?,
            Format::Opennre => writeln!(out, "{}", opennre(corpus, pair, label))?,
            Format::Tsv => writeln!(out, "{}", tsv(corpus, pair, label)?)?,
        }
    }
    if format == Format::Tacred {
        writeln!(out, "\n]")?;
    }
    Ok(())
}

/// An object without its empty strings and lists.
fn without_blanks(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| value != "" && value.as_array().is_none_or(|list| !list.is_empty()));
    }
    object
}

fn tags(corpus: &Corpus, sentence: u32) -> Vec<&str> {
    corpus.tags(sentence).iter().map(|&tag| corpus.tag(tag)).collect()
}

fn tacred(corpus: &Corpus, index: usize, label: &str) -> Value {
    let Pair { sentence, head, tail, path, trigger } = corpus.pairs()[index];
    let tree = corpus.tree(sentence);
    let has_lemmas = tree.iter().any(|link| link.lemma != 0);
    let unless_in_tree = |id| if tree.is_empty() { corpus.text(id) } else { "" };
    without_blanks(json!({
        "id": index.to_string(),
        "docid": corpus.text(corpus.document(sentence)),
        "relation": if label.is_empty() { "no_relation" } else { label },
        "token": Vec::from_iter(corpus.words(sentence)),
        "subj_start": head.span().start,
        "subj_end": head.span().end - 1,
        "obj_start": tail.span().start,
        "obj_end": tail.span().end - 1,
        "subj_type": corpus.text(head.kind),
        "obj_type": corpus.text(tail.kind),
        "stanford_pos": tags(corpus, sentence),
        "stanford_head": Vec::from_iter(tree.iter().map(|link| link.head)),
        "stanford_deprel": Vec::from_iter(tree.iter().map(|link| corpus.tag(link.arc))),
        "lemma": Vec::from_iter(tree.iter().filter(|_| has_lemmas).map(|link| corpus.text(link.lemma))),
        "glued": corpus.glued(sentence),
        "path": unless_in_tree(path),
        "trigger": unless_in_tree(trigger),
    }))
}

fn opennre(corpus: &Corpus, pair: &Pair, label: &str) -> Value {
    let entity = |at: Mention| {
        let span = [at.span().start, at.span().end];
        without_blanks(json!({"name": corpus.text(at.name), "pos": span, "type": corpus.text(at.kind)}))
    };
    without_blanks(json!({
        "token": Vec::from_iter(corpus.words(pair.sentence)),
        "h": entity(pair.head),
        "t": entity(pair.tail),
        "relation": if label.is_empty() { "NA" } else { label },
        "docid": corpus.text(corpus.document(pair.sentence)),
        "glued": corpus.glued(pair.sentence),
    }))
}

fn tsv(corpus: &Corpus, pair: &Pair, label: &str) -> Result<String> {
    let [head_kind, tail_kind] = [pair.head, pair.tail].map(|at| corpus.text(at.kind));
    ensure!(!head_kind.contains('-'), "the TSV cannot hold the type {head_kind:?}, which has a hyphen; choose JSON");
    // Spaces divide the TSV's tokens, so one that is empty or holds a space is spelled with no-break spaces.
    let token = |word: &str| {
        if word.is_empty() {
            "\u{a0}".into()
        } else {
            word.replace(|letter: char| letter.is_ascii_whitespace(), "\u{a0}")
        }
    };
    let span = |at: Mention| format!("{}-{}", at.span().start, at.span().end);
    let cells = [
        corpus.text(pair.path),
        corpus.text(pair.head.name),
        corpus.text(pair.tail.name),
        &format!("{head_kind}-{tail_kind}"),
        &format!("TRIGGER:{}", corpus.text(pair.trigger)),
        corpus.text(corpus.document(pair.sentence)),
        &Vec::from_iter(corpus.words(pair.sentence).map(token)).join(" "),
        &Vec::from_iter(tags(corpus, pair.sentence).into_iter().map(token)).join(" "),
        label,
        &span(pair.head),
        &span(pair.tail),
    ];
    let cells = cells.map(|cell| cell.replace(['\t', '\n', '\r'], " "));
    Ok(cells.map(|cell| if sheet::unquoted(&cell).is_some() { sheet::quoted(&cell) } else { cell }).join("\t"))
}
