//! Triples in the formats that other tools read. Call `Findings::inline_columns` first.

mod graphml;
mod tables;
mod turtle;

use std::io::Write;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Map, json};

pub use graphml::graphml;
pub use tables::{TableOptions, neo4j_nodes, neo4j_relationships, write_table};
pub use turtle::{DEFAULT_BASE, turtle};

use super::Findings;

/// One triple a line, with all its evidence.
pub fn jsonl(findings: &Findings, out: &mut dyn Write) -> Result<()> {
    findings.triples.iter().try_for_each(|triple| json_line(triple, out))
}

/// The same triples as one array.
pub fn write_json_array(findings: &Findings, out: &mut dyn Write) -> Result<()> {
    serde_json::to_writer_pretty(&mut *out, &findings.triples)?;
    Ok(writeln!(out)?)
}

/// OpenNRE's training layout: one line for each piece of evidence, with character positions in `text`.
pub fn opennre(findings: &Findings, out: &mut dyn Write) -> Result<()> {
    for triple in &findings.triples {
        for quote in triple.evidence.iter().map(|evidence| &evidence.quote) {
            let [head, tail] = quote.places().map(|place| [place.start, place.end]);
            let row = json!({
                "text": quote.sentence,
                "h": {"name": quote.head_text, "id": triple.head, "type": triple.head_type, "pos": head},
                "t": {"name": quote.tail_text, "id": triple.tail, "type": triple.tail_type, "pos": tail},
                "relation": triple.relation,
            });
            json_line(&row, out)?;
        }
    }
    Ok(())
}

/// The numbering of relations that OpenNRE needs beside its data.
pub fn opennre_relations(findings: &Findings, out: &mut dyn Write) -> Result<()> {
    let numbers: Map<_, _> = findings.relations.iter().zip(0..).map(|(r, n)| (r.name.clone(), json!(n))).collect();
    json_line(&numbers, out)
}

fn json_line(value: &impl Serialize, out: &mut dyn Write) -> Result<()> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    Ok(out.write_all(&line)?)
}
