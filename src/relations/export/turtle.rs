//! RDF as Turtle: each triple directly, and again as an `rdf:Statement` that carries its evidence.

use std::fmt::Write as _;
use std::io::Write;

use anyhow::{Result, ensure};

use crate::relations::{Evidence, Findings};

pub const DEFAULT_BASE: &str = "urn:relmine:";

const PREFIXES: &str = "@prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix relmine: <urn:relmine:terms:> .
";

/// Entities, types and relations get addresses that start with `base`.
pub fn turtle(findings: &Findings, base: &str, out: &mut dyn Write) -> Result<()> {
    ensure!(
        base.contains(':') && !base.contains(|c: char| c <= ' ' || "<>\"{}|^`\\".contains(c)),
        "{base:?} cannot start an address: give one such as https://example.org/"
    );
    let address = |group: &str, name: &str| format!("<{base}{group}/{}>", encoded(name));
    writeln!(out, "{PREFIXES}")?;
    for relation in &findings.relations {
        let (name, statement) = (literal(&relation.name), literal(relation.statement.as_str()));
        let subject = address("relation", &relation.name);
        write!(out, "{subject} a rdf:Property ; rdfs:label {name} ; rdfs:comment {statement}")?;
        relation.aliases.iter().try_for_each(|alias| write!(out, " ; skos:altLabel {}", literal(alias)))?;
        writeln!(out, " .")?;
    }
    for (name, kind) in findings.entities().list {
        let class = if kind.is_empty() { String::new() } else { format!(" ; a {}", address("type", kind)) };
        writeln!(out, "{} rdfs:label {}{class} .", address("entity", name), literal(name))?;
    }
    for triple in &findings.triples {
        let [head, tail] = [&triple.head, &triple.tail].map(|name| address("entity", name));
        let relation = address("relation", &triple.relation);
        writeln!(out, "\n{head} {relation} {tail} .")?;
        writeln!(out, "[] a rdf:Statement ; rdf:subject {head} ; rdf:predicate {relation} ; rdf:object {tail} ;")?;
        write!(out, "  relmine:confidence {:.4}", triple.confidence)?;
        triple.evidence.iter().try_for_each(|evidence| write_evidence(findings, evidence, out))?;
        writeln!(out, " .")?;
    }
    Ok(())
}

fn write_evidence(findings: &Findings, evidence: &Evidence, out: &mut dyn Write) -> std::io::Result<()> {
    let Evidence { quote, confidence, .. } = evidence;
    let (source, sentence) = (literal(&quote.source), literal(&quote.sentence));
    write!(out, " ;\n  relmine:evidence [ relmine:source {source} ; relmine:sentence {sentence}")?;
    for (end, text, [from, to]) in
        [("head", &quote.head_text, quote.head_span), ("tail", &quote.tail_text, quote.tail_span)]
    {
        write!(out, " ;\n    relmine:{end}Text {} ; relmine:{end}Start {from} ; relmine:{end}End {to}", literal(text))?;
    }
    for (name, cell) in findings.get_cells(quote) {
        write!(out, " ;\n    relmine:column [ rdfs:label {} ; rdf:value {} ]", literal(name), literal(cell))?;
    }
    write!(out, " ;\n    relmine:confidence {confidence:.4} ]")
}

/// JSON's escapes are all valid in Turtle.
fn literal(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// Percent-encoding with `_` for a space, so that different names never share an address.
fn encoded(name: &str) -> String {
    name.bytes().fold(String::new(), |mut encoded, byte| {
        let _ = match byte {
            b' ' => encoded.write_char('_'),
            _ if byte.is_ascii_alphanumeric() || byte == b'-' => encoded.write_char(char::from(byte)),
            _ => write!(encoded, "%{byte:02X}"),
        };
        encoded
    })
}
