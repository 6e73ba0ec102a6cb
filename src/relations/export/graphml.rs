//! GraphML, for Gephi, Cytoscape and NetworkX.

use std::io::Write;

use anyhow::Result;

use crate::relations::Findings;

const OPENING: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
  <key id="label" for="node" attr.name="label" attr.type="string"/>
  <key id="type" for="node" attr.name="type" attr.type="string"/>
  <key id="relation" for="edge" attr.name="relation" attr.type="string"/>
  <key id="confidence" for="edge" attr.name="confidence" attr.type="double"/>
  <key id="sentence" for="edge" attr.name="sentence" attr.type="string"/>
  <key id="evidence" for="edge" attr.name="evidence" attr.type="string"/>
  <graph edgedefault="directed">"#;

/// An edge has its best sentence, and all its evidence as JSON.
pub fn graphml(findings: &Findings, out: &mut dyn Write) -> Result<()> {
    let entities = findings.entities();
    writeln!(out, "{OPENING}")?;
    for (number, (name, kind)) in entities.list.iter().enumerate() {
        writeln!(out, r#"    <node id="n{number}">{}{}</node>"#, data("label", name), data("type", kind))?;
    }
    for (number, triple) in findings.triples.iter().enumerate() {
        let [head, tail] = entities.ends(triple);
        let fields = [
            data("relation", &triple.relation),
            data("confidence", &triple.confidence.to_string()),
            data("sentence", &triple.evidence[0].quote.sentence),
            data("evidence", &serde_json::to_string(&triple.evidence)?),
        ];
        writeln!(out, r#"    <edge id="e{number}" source="n{head}" target="n{tail}">{}</edge>"#, fields.concat())?;
    }
    Ok(writeln!(out, "  </graph>\n</graphml>")?)
}

fn data(key: &str, text: &str) -> String {
    let mut element = format!(r#"<data key="{key}">"#);
    for character in text.chars() {
        match character {
            '&' => element.push_str("&amp;"),
            '<' => element.push_str("&lt;"),
            '>' => element.push_str("&gt;"),
            '\r' => element.push_str("&#13;"),
            '\t' | '\n' => element.push(character),
            // XML 1.0 has no way to write these.
            '\0'..='\x1f' | '\u{fffe}' | '\u{ffff}' => element.push(char::REPLACEMENT_CHARACTER),
            _ => element.push(character),
        }
    }
    element + "</data>"
}
