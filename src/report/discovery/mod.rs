//! The findings as one offline page. Users' text reaches it only as JSON, and the script shows it only as text.
//! The page gets shared, so it holds nothing that it does not show.

use std::hash::Hash;

use anyhow::Result;
use hashbrown::HashMap;
use serde::Serialize;
use serde_json::json;

use crate::relations::{Findings, Quote};

const MAX_COLUMN_COUNT: usize = 4;
const MAX_CELL_LENGTH: usize = 90;
const MAX_URL_LENGTH: usize = 2048;

/// Items stored once and known by number, which keeps a large page small.
#[derive(Serialize)]
#[serde(transparent)]
struct Table<K, V> {
    rows: Vec<V>,
    #[serde(skip)]
    numbers: HashMap<K, usize>,
}

impl<K: Eq + Hash, V> Table<K, V> {
    fn new() -> Self {
        Self { rows: Vec::new(), numbers: HashMap::new() }
    }

    fn number(&mut self, key: K, row: impl FnOnce() -> V) -> usize {
        *self.numbers.entry(key).or_insert_with(|| {
            self.rows.push(row());
            self.rows.len() - 1
        })
    }
}

/// The column name, the text, and whether it is a link. An empty cell does not bring a later column into view.
fn select_shown_cells<'a>(findings: &'a Findings, quote: &'a Quote) -> Vec<(&'a str, String, bool)> {
    let format_cell = |(name, cell): (&'a str, &str)| {
        let is_url = (cell.starts_with("http://") || cell.starts_with("https://"))
            && cell.len() <= MAX_URL_LENGTH
            && !cell.contains(char::is_whitespace);
        let is_truncated = !is_url && cell.chars().nth(MAX_CELL_LENGTH).is_some();
        let text =
            if is_truncated { cell.chars().take(MAX_CELL_LENGTH - 1).chain(['…']).collect() } else { cell.into() };
        (name, text, is_url)
    };
    findings.get_cells(quote).take(MAX_COLUMN_COUNT).filter(|(_, cell)| !cell.is_empty()).map(format_cell).collect()
}

pub fn page(findings: &Findings, title: &str) -> Result<String> {
    let (mut sources, mut sentences) = (Table::new(), Table::new());
    // [sentence, head start, head end, tail start, tail end]
    let mut quoted = |quote: &Quote| {
        let source =
            sources.number(quote.source.clone(), || json!([quote.source, select_shown_cells(findings, quote)]));
        let sentence = sentences.number((source, quote.sentence_span), || (quote.sentence.clone(), source));
        let [head, tail] = quote.places();
        [sentence, head.start, head.end, tail.start, tail.end]
    };

    let entities = findings.entities();
    let mut triples = Vec::with_capacity(findings.triples.len());
    for (relation, (_, own)) in findings.by_relation().enumerate() {
        for triple in own {
            let [head, tail] = entities.ends(triple);
            let quotes: Vec<_> = triple.evidence.iter().map(|evidence| quoted(&evidence.quote)).collect();
            triples.push((head, relation, tail, (triple.confidence * 1000.0).round() as u32, quotes));
        }
    }
    let unnamed: Vec<_> = (findings.unnamed.iter())
        .map(|group| {
            let quotes: Vec<_> = group.examples.iter().map(&mut quoted).collect();
            json!({"cluster": group.cluster, "pairs": group.pairs, "types": group.types, "words": group.words, "quotes": quotes})
        })
        .collect();
    let summary = json!({
        "title": title, "documents": findings.documents, "pairs": findings.pairs,
        "relations": findings.relations, "unnamed": unnamed,
    });
    // With no `<` left, no text can close the script element or open a comment.
    let data = serde_json::to_string(&(summary, &entities.list, triples, sentences, sources))?.replace('<', "\\u003c");
    Ok(format!(
        include_str!("page.html"),
        style = include_str!("page.css"),
        script = include_str!("page.js"),
        data = data
    ))
}
