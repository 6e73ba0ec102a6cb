//! Which files, and which of their columns, `discover` reads.

use serde_json::json;

use crate::common::{Folder, project};

const DOCUMENT: &str = "Bo Lind was born in Rome. Acme bought Globex.";
const PAIRS: &str = "sentence,head,tail\nCy Ott was born in Oslo.,Cy Ott,Oslo\n";

fn make_command(folder: &Folder, arguments: &str) -> String {
    let [screen, verifier, masked] = ["bert-entailment", "roberta-entailment", "roberta-masked"]
        .map(|name| project(&format!("tests/fixtures/encoders/{name}")));
    let settings =
        json!({"entities": null, "screen": screen, "verifier": verifier, "screen_threshold": 0, "threshold": 0});
    folder.write("settings.yaml", settings.to_string());
    folder.write("names.csv", "name,type\nBo Lind,PER\nRome,LOC\nAcme,ORG\nGlobex,ORG\n");
    format!("discover {arguments} --names names.csv --settings settings.yaml --set 'model.encoder={masked}' --out run")
}

/// Returns standard error of a `discover` that must succeed.
fn run_discover(folder: &Folder, arguments: &str) -> String {
    let output = folder.command(&make_command(folder, arguments)).output().unwrap();
    let messages = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{messages}");
    messages
}

#[test]
fn exports_in_the_input_directory_are_not_read() {
    let folder = Folder::new();
    folder.write("texts/a.txt", DOCUMENT);
    run_discover(&folder, "texts --log-calls calls.jsonl");
    let expected = folder.run("export run --format jsonl");
    assert_eq!(expected.lines().count(), 2);
    folder.write("texts/predictions.jsonl", folder.run("predict run texts"));
    folder.write("texts/calls.jsonl", folder.read("calls.jsonl"));
    let tables = ["triples.csv", "triples.tsv.gz", "triples.json", "triples.jsonl"];
    for output in tables.into_iter().chain(["pairs.jsonl --format opennre", "graph --format neo4j"]) {
        folder.run(&format!("export run --out texts/{output}"));
    }
    let messages = run_discover(&folder, "texts --log-calls texts/calls.jsonl");
    assert!(messages.contains("Skipped files that relmine wrote: 10"), "{messages}");
    folder.run("export run --out texts/triples.csv");
    assert_eq!(folder.run("export run --format jsonl"), expected);
}

#[test]
fn documents_with_subject_and_object_columns_are_read_as_documents() {
    let folder = Folder::new();
    folder.write("letters.csv", format!("subject,object,text\nBusiness,Letter,{DOCUMENT}\n"));
    let messages = run_discover(&folder, "letters.csv");
    assert!(messages.contains("Reading the text from the column \"text\" of letters.csv"), "{messages}");
    assert_eq!(folder.run("export run --format jsonl").lines().count(), 2);

    folder.write("letters.csv", format!("subject,object,text\nAcme,Globex,{DOCUMENT} It rained.\n"));
    folder.refuses(&make_command(&folder, "letters.csv"), &["letters.csv", "--text-column", "--layout table"]);
}

#[test]
fn directory_with_documents_and_pairs_is_refused() {
    let folder = Folder::new();
    folder.write("data/pairs.csv", PAIRS);
    folder.write("data/README.md", DOCUMENT);
    assert!(run_discover(&folder, "data").contains("Skipped data/README.md"));
    folder.write("data/a.txt", DOCUMENT);
    folder.refuses(&make_command(&folder, "data"), &["pairs.csv has marked pairs", "a.txt has none", "--layout"]);
    assert!(run_discover(&folder, "data --layout table").contains("Skipped data/a.txt"));
}

#[test]
fn review_file_has_the_limits_of_every_yaml_file() {
    let folder = Folder::new();
    folder.write("a.txt", DOCUMENT);
    run_discover(&folder, "a.txt");
    folder.write("run/relations.yaml", format!("relations: {}", "[".repeat(500_000)));
    folder.refuses("relations run", &["relations.yaml", "limit of 64"]);
    let aliases: String = (0..20_000).map(|index| format!("  name{index}: *names\n")).collect();
    folder.write("run/relations.yaml", format!("entities:\n  a: &names [{}]\n{aliases}", "x".repeat(400_000)));
    folder.refuses("relations run", &["relations.yaml", "aliases expanded"]);
}

#[test]
fn predictions_name_their_rows_after_a_skipped_row() {
    let folder = Folder::new();
    let rows = "Al met Bo,Al,Bo,A,A\nCy met Di,,Di,A,A\nEd saw Fay,Ed,Fay,A,B\n";
    folder.write("pairs.csv", format!("sentence,head,tail,head_type,tail_type\n{rows}"));
    folder.run("train etype --train pairs.csv --out run");
    let get_values = |arguments: &str, key: &str| -> Vec<serde_json::Value> {
        let output = folder.run(&format!("predict run {arguments}"));
        output.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()[key].clone()).collect()
    };
    assert_eq!(get_values("pairs.csv", "line"), [2, 4]);
    assert_eq!(get_values("pairs.csv --limit 1", "line"), [2]);

    let make_record = |end: usize| json!({"token": ["Al", "met", "Bo"], "h": {"pos": [0, 1], "type": "A"}, "t": {"pos": [2, end], "type": "A"}});
    folder.write("pairs.json", json!([make_record(3), make_record(9), make_record(3)]).to_string());
    assert_eq!(get_values("pairs.json", "record"), [1, 3]);
}
