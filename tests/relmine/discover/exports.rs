//! Exports are what their name says, and neither they nor the report carry more of a document than they should.

use std::io::Read;

use super::*;

fn parse_table(text: &str, delimiter: u8) -> Vec<BTreeMap<String, String>> {
    let mut reader = csv::ReaderBuilder::new().delimiter(delimiter).from_reader(text.as_bytes());
    reader.deserialize().map(Result::unwrap).collect()
}

/// One row with five other columns, of which the second is empty and the third is `notes`.
fn discover_wide_row(text: &str, notes: &str) -> Folder {
    let folder = folder();
    folder.write(
        "news.csv",
        format!("id,date,notes,url,ssn,text\na1,,{notes},https://example.org/a,078-05-1120,{text}\n"),
    );
    folder.run(&discover("news.csv --text-column text"));
    folder
}

#[test]
fn the_extension_chooses_the_format_and_the_compression() {
    let folder = discovered();
    for name in ["t.csv", "t.TSV", "t.json", "t.ndjson", "t.csv.gz", "t.jsonl.zst"] {
        folder.run(&format!("export run --out {name}"));
    }
    let csv = folder.run("export run");
    assert!(csv.starts_with("head,"));
    assert_eq!(folder.read("t.csv"), format!("\u{feff}{csv}"));
    assert_eq!(parse_table(&folder.read("t.TSV"), b'\t'), parse_table(&csv, b','));
    let jsonl = folder.run("export run --format jsonl");
    assert_eq!(folder.read("t.ndjson"), jsonl);
    assert_eq!(read_json(&folder, "t.json"), json!(lines(&jsonl)));
    let mut decompressed = String::new();
    flate2::read::GzDecoder::new(File::open(folder.path("t.csv.gz")).unwrap())
        .read_to_string(&mut decompressed)
        .unwrap();
    assert_eq!(decompressed, folder.read("t.csv"));
    assert_eq!(zstd::decode_all(File::open(folder.path("t.jsonl.zst")).unwrap()).unwrap(), jsonl.as_bytes());

    let before = hash_files(&folder.path(""));
    folder.refuses("export run --out t.xlsx", &["cannot export as .xlsx", ".csv"]);
    folder.refuses("export run --format csv --out t.xlsx", &["would not be .xlsx", ".csv"]);
    folder.refuses("export run --format turtle --out t.csv.gz", &["would not be .csv", ".ttl"]);
    folder.refuses("export run --format neo4j --out t.zip", &["directory"]);
    folder.refuses("report run --out t.pdf", &["would not be .pdf", ".html"]);
    folder.refuses(
        &format!("data convert '{}' --out t.csv", project("tests/fixtures/runs/pairs.json")),
        &["would not be .csv"],
    );
    assert_eq!(hash_files(&folder.path("")), before);
}

#[test]
fn every_name_of_standard_output_gives_the_content_alone() {
    let folder = discovered();
    let convert = format!("data convert '{}'", project("tests/fixtures/runs/pairs.json"));
    for (command, expected) in [
        ("export run", folder.run("export run")),
        ("export run --format opennre", folder.run("export run --format opennre")),
        ("report run", folder.read("run/report.html")),
        (&convert, folder.run(&convert)),
    ] {
        for name in ["-", "/dev/stdout"] {
            assert_eq!(folder.run(&format!("{command} --out {name}")), expected, "{command} --out {name}");
        }
    }
    assert!(!folder.path("-").exists() && !folder.path("-_rel2id.json").exists());
}

#[test]
fn an_output_directory_may_have_an_extension_but_may_not_be_a_file() {
    let folder = discovered();
    folder.run("export run --format neo4j --out graph.db/");
    assert!(folder.read("graph.db/nodes.csv").contains("Acme"));
    for command in ["export run --format neo4j", "discover news.csv", "train etype"] {
        folder.refuses(&format!("{command} --out /dev/null"), &["a directory"]);
    }
}

#[test]
fn only_spreadsheets_get_escaped_formulas() {
    let folder = discovered();
    let review = folder.read("run/relations.yaml").replace("\nentities:", "\nentities: {'@Home Network': [Acme]}");
    folder.write("run/relations.yaml", review);
    assert!(folder.run("export run").contains("\n'@Home Network,acquired"));
    folder.run("export run --format neo4j --out import");
    let nodes = folder.read("import/nodes.csv");
    assert!(nodes.starts_with("id:ID,") && nodes.contains(",@Home Network,"), "{nodes}");
}

#[test]
fn the_report_holds_only_the_cells_that_it_shows() {
    let folder = discover_wide_row(TEXTS[0], &format!("{}diagnosis", "x".repeat(100)));
    let report = folder.read("run/report.html");
    assert!(report.contains("https://example.org/a") && report.contains(&format!("{}…", "x".repeat(89))));
    assert!(["078-05-1120", "ssn", "diagnosis"].iter().all(|hidden| !report.contains(hidden)));

    assert!(run_for_notes(&folder, "export run --out t.csv").contains(r#"["id", "date", "notes", "url", "ssn"]"#));
    assert!(run_for_notes(&folder, "export run --columns url,id").contains(r#"["id", "url"]"#));
    for format in ["csv", "jsonl", "turtle", "graphml"] {
        let narrowed = folder.run(&format!("export run --format {format} --columns url,id"));
        assert!(narrowed.contains("example.org/a") && !narrowed.contains("078-05-1120"), "{format}");
    }
    assert!(!folder.run("export run --columns ''").contains("example.org/a"));
    folder.refuses("export run --columns name", &["no column \"name\"", "ssn"]);
}

#[test]
fn a_long_cell_is_written_once_and_no_cell_exceeds_the_limit_of_excel() {
    let notes = format!("unique {}", "😀".repeat(20_000));
    let folder =
        discover_wide_row(&format!("Acme bought Globex. {}", "Zoë Roe was born in Oslo. ".repeat(150)), &notes);
    let mut outputs = Vec::from(
        ["csv", "jsonl", "turtle", "graphml"].map(|format| folder.run(&format!("export run --format {format}"))),
    );
    outputs.extend([folder.read("run/findings.json"), folder.run("predict run news.csv --text-column text")]);
    for output in &outputs {
        assert_eq!(output.matches("unique").count(), 1, "{}", String::from_iter(output.chars().take(80)));
    }

    let rows = parse_table(&outputs[0], b',');
    assert!(rows.iter().flat_map(BTreeMap::values).all(|cell| cell.encode_utf16().count() <= 32_767));
    assert!(rows.iter().all(|row| row["id"] == "a1"));
    assert_eq!(format!("{}{}", rows[0]["notes"], rows[0]["notes_2"]), notes);
    let birth = rows.iter().find(|row| row["relation"] == "born in").unwrap();
    let arrays =
        ["more_evidence", "more_evidence_2"].map(|name| serde_json::from_str::<Vec<Value>>(&birth[name]).unwrap());
    assert_eq!(arrays.concat().len(), 149);
}
