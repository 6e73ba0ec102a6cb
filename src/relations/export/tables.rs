//! CSV and TSV for spreadsheets, and CSV for `neo4j-admin database import`.

use std::io::Write;

use anyhow::Result;
use hashbrown::HashMap;

use crate::relations::{Evidence, Findings, Triple};
use crate::sheet::as_text;

const COLUMNS: &str = "head relation tail confidence head_type tail_type evidence_count source sentence head_text \
    tail_text head_start head_end tail_start tail_end more_evidence";
/// Excel's limit of 32,767 UTF-16 code units, less one for the apostrophe that escapes a formula.
const MAX_CELL_LENGTH: usize = 32_766;

#[derive(Clone, Copy)]
pub struct TableOptions {
    pub delimiter: u8,
    /// Excel reads a file without one in the system's legacy encoding.
    pub has_byte_order_mark: bool,
}

/// One row a triple: its best evidence in columns, the rest as JSON, then the document's own columns.
///
/// A cell that is too long for a spreadsheet continues in the columns `NAME_2`, `NAME_3` and so on, at the end of the
/// row. Returns the names of those columns.
pub fn write_table(findings: &Findings, options: TableOptions, out: &mut dyn Write) -> Result<Vec<String>> {
    let document_columns = findings.list_column_names();
    let mut header: Vec<String> = COLUMNS.split_whitespace().map(str::to_owned).collect();
    for column in &document_columns {
        header.push(make_unique_name(column, &header));
    }
    let rows = findings.triples.iter().map(|triple| build_row(findings, triple, &document_columns));
    let rows = rows.collect::<Result<Vec<_>>>()?;

    // The column index and the part index of each cell that is written.
    let mut layout: Vec<_> = (0..header.len()).map(|column_index| (column_index, 0)).collect();
    let column_count = header.len();
    for column_index in 0..column_count {
        let part_count = rows.iter().map(|row| row[column_index].len()).max().unwrap_or(0);
        for part_index in 1..part_count {
            header.push(make_unique_name(&format!("{}_{}", header[column_index], part_index + 1), &header));
            layout.push((column_index, part_index));
        }
    }

    if options.has_byte_order_mark {
        write!(out, "\u{feff}")?;
    }
    let mut writer = csv::WriterBuilder::new().delimiter(options.delimiter).from_writer(out);
    writer.write_record(header.iter().map(|name| as_text(name).into_owned()))?;
    for row in &rows {
        let cells = layout.iter().map(|&(column_index, part_index)| row[column_index].get(part_index));
        writer.write_record(cells.map(|cell| as_text(cell.map_or("", String::as_str)).into_owned()))?;
    }
    writer.flush()?;
    Ok(header.split_off(column_count))
}

fn make_unique_name(name: &str, header: &[String]) -> String {
    let mut name = name.to_owned();
    while header.contains(&name) {
        name.insert_str(0, "source_");
    }
    name
}

/// The parts of each cell.
fn build_row(findings: &Findings, triple: &Triple, document_columns: &[&str]) -> Result<Vec<Vec<String>>> {
    let best = &triple.evidence[0].quote;
    let mut cells = vec![triple.head.clone(), triple.relation.clone(), triple.tail.clone()];
    cells.extend([triple.confidence.to_string(), triple.head_type.clone(), triple.tail_type.clone()]);
    cells.push(triple.evidence.len().to_string());
    cells.extend([&best.source, &best.sentence, &best.head_text, &best.tail_text].map(String::clone));
    cells.extend(best.head_span.iter().chain(&best.tail_span).map(usize::to_string));

    let mut row: Vec<_> = cells.iter().map(|cell| split_cell(cell)).collect();
    row.push(format_evidence_arrays(&triple.evidence[1..])?.iter().flat_map(|array| split_cell(array)).collect());
    let document_cells: HashMap<_, _> = findings.get_cells(best).collect();
    row.extend(document_columns.iter().map(|column| split_cell(document_cells.get(column).unwrap_or(&""))));
    Ok(row)
}

/// JSON arrays that each fit in a cell, unless one piece of evidence alone does not.
fn format_evidence_arrays(evidence: &[Evidence]) -> Result<Vec<String>> {
    let mut groups: Vec<Vec<String>> = Vec::new();
    let mut array_length = 0;
    for piece in evidence {
        let json = serde_json::to_string(piece)?;
        // With the comma or the closing bracket that follows it.
        let item_length = json.encode_utf16().count() + 1;
        array_length += item_length;
        match groups.last_mut() {
            Some(group) if array_length <= MAX_CELL_LENGTH => group.push(json),
            _ => {
                groups.push(vec![json]);
                array_length = 1 + item_length;
            }
        }
    }
    Ok(groups.iter().map(|group| format!("[{}]", group.join(","))).collect())
}

fn split_cell(cell: &str) -> Vec<String> {
    let mut parts = Vec::new();
    let mut part_start = 0;
    let mut part_length = 0;
    for (offset, character) in cell.char_indices() {
        part_length += character.len_utf16();
        if part_length > MAX_CELL_LENGTH {
            parts.push(cell[part_start..offset].to_owned());
            part_start = offset;
            part_length = character.len_utf16();
        }
    }
    parts.push(cell[part_start..].to_owned());
    parts
}

pub fn neo4j_nodes(findings: &Findings, out: &mut dyn Write) -> Result<()> {
    let rows = findings.entities().list.into_iter().enumerate().map(|(number, (name, kind))| {
        let labels = if kind.is_empty() { "Entity".to_owned() } else { format!("Entity;{}", identifier(kind)) };
        Ok(vec![number.to_string(), name.to_owned(), labels])
    });
    write_import_file(&["id:ID", "name", ":LABEL"], rows, out)
}

pub fn neo4j_relationships(findings: &Findings, out: &mut dyn Write) -> Result<()> {
    let entities = findings.entities();
    let rows = findings.triples.iter().map(|triple| {
        let [head, tail] = entities.ends(triple).map(|number| number.to_string());
        // As JSON, a sentence's line breaks stay within one line, which the importer expects.
        let evidence = serde_json::to_string(&triple.evidence)?;
        let name = &triple.relation;
        Ok(vec![head, tail, identifier(name), name.clone(), triple.confidence.to_string(), evidence])
    });
    write_import_file(&[":START_ID", ":END_ID", ":TYPE", "relation", "confidence:float", "evidence"], rows, out)
}

/// Upper case and underscores, so that Cypher needs no back-quotes.
fn identifier(name: &str) -> String {
    let words: Vec<_> = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let joined = words.join("_").to_uppercase();
    if joined.starts_with(char::is_alphabetic) { joined } else { format!("_{joined}") }
}

/// Formulas are not escaped: the importer would store the apostrophe as part of the name.
fn write_import_file(
    header: &[&str],
    rows: impl Iterator<Item = Result<Vec<String>>>,
    out: &mut dyn Write,
) -> Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(header)?;
    for row in rows {
        writer.write_record(row?)?;
    }
    Ok(writer.flush()?)
}
