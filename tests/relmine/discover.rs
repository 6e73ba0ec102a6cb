//! `discover` and the commands that follow it. The tiny encoders know nothing, so names come from a list, and a
//! threshold of 0 passes every claim that the sentence's words suggest.

mod caches;
mod exports;
mod guard;
mod permissions;
mod reruns;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::common::{Folder, project};

const NAMES: &str = "name,type\nZoë Roe,PER\nBo Lind,PER\nCy Ott,PER\nOslo,LOC\nRome,LOC\nAcme,ORG\nGlobex,ORG\n";
const TEXTS: [&str; 3] = [
    "😀 Zoë Roe was born in Oslo. Acme bought Globex.",
    "Bo Lind was born in Rome. Cy Ott was not born in Oslo. Globex hopes to buy Acme.",
    "Zoë Roe, a native of Oslo, left. Cy Ott cleans the floors that Acme rents.",
];
const FOUND: [&str; 3] = ["Acme | acquired | Globex", "Bo Lind | born in | Rome", "Zoë Roe | born in | Oslo"];

fn folder() -> Folder {
    let folder = Folder::new();
    let rows: String = TEXTS.iter().zip(1..).map(|(text, id)| format!("a{id},\"{text}\"\n")).collect();
    folder.write("news.csv", format!("id,text\n{rows}"));
    folder.write("names.csv", NAMES);
    let [screen, verifier] = ["bert-entailment", "roberta-entailment"].map(encoder);
    let settings =
        json!({"entities": null, "screen": screen, "verifier": verifier, "screen_threshold": 0, "threshold": 0});
    folder.write("settings.yaml", settings.to_string());
    folder
}

fn encoder(name: &str) -> String {
    project(&format!("tests/fixtures/encoders/{name}"))
}

fn discover(arguments: &str) -> String {
    let masked = encoder("roberta-masked");
    format!("discover {arguments} --names names.csv --settings settings.yaml --set 'model.encoder={masked}' --out run")
}

fn discovered() -> Folder {
    let folder = folder();
    folder.run(&discover("news.csv"));
    folder
}

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn claim(row: &Value) -> String {
    ["head", "relation", "tail"].map(|key| row[key].as_str().unwrap_or("-")).join(" | ")
}

fn triples(folder: &Folder) -> Vec<String> {
    let rows = lines(&folder.run("export run --format jsonl"));
    rows.iter().map(claim).collect::<BTreeSet<_>>().into_iter().collect()
}

/// The files under `directory`, at any depth.
fn list_files(directory: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { list_files(&path) } else { vec![path] }).collect()
}

/// A hash of each file under `directory`, except for the cache and uncommitted work.
fn hash_files(directory: &Path) -> BTreeMap<PathBuf, String> {
    let mut files = list_files(directory);
    files.retain(|path| ["/.cache/", "/.pending-"].iter().all(|part| !path.to_str().unwrap().contains(part)));
    files.into_iter().map(|path| (path.clone(), relmine::store::hash_file(&path).unwrap())).collect()
}

fn read_json(folder: &Folder, name: &str) -> Value {
    serde_json::from_str(&folder.read(name)).unwrap()
}

/// Standard error of a call that must succeed.
fn run_for_notes(folder: &Folder, arguments: &str) -> String {
    let output = folder.command(arguments).output().unwrap();
    let notes = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "relmine {arguments}: {notes}");
    notes
}

#[test]
fn stated_triples_come_with_evidence_at_exact_offsets() {
    let folder = folder();
    let summary = folder.run(&discover("news.csv"));
    assert!(summary.contains("was born in") && summary.contains("relmine export run"), "{summary}");
    assert!(folder.read("run/report.html").contains("Bo Lind"));
    assert_eq!(triples(&folder), FOUND);

    let rows = lines(&folder.run("export run --format jsonl"));
    let evidence: Vec<&Value> = rows.iter().flat_map(|row| row["evidence"].as_array().unwrap()).collect();
    assert_eq!(evidence.len(), 4);
    for quote in evidence {
        let row: usize = quote["columns"]["id"].as_str().unwrap()[1..].parse().unwrap();
        assert_eq!(quote["source"], format!("news.csv:{}", row + 1));
        for end in ["head", "tail"] {
            let [from, to] = [0, 1].map(|side| quote[format!("{end}_span")][side].as_u64().unwrap() as usize);
            assert_eq!(quote[format!("{end}_text")], String::from_iter(TEXTS[row - 1].chars().take(to).skip(from)));
        }
    }
}

#[test]
fn a_claim_that_the_verifier_doubts_is_not_exported() {
    let folder = folder();
    assert!(folder.run(&discover("news.csv --set threshold=1")).contains("No statement was verified"));
    assert!(triples(&folder).is_empty());
}

#[test]
fn every_kind_of_input_gives_the_same_triples() {
    for input in ["texts", "news.jsonl", "-", "excel.csv --encoding latin1"] {
        let folder = folder();
        TEXTS.iter().enumerate().for_each(|(n, text)| folder.write(&format!("texts/{n}.txt"), text));
        folder.write("news.jsonl", TEXTS.map(|text| json!({"body": text}).to_string()).join("\n"));
        let excel = folder.read("news.csv").replace('😀', "");
        folder.write("excel.csv", Vec::from_iter(excel.chars().map(|letter| letter as u8)));
        let table = File::open(folder.path("news.csv")).unwrap();
        assert!(folder.command(&discover(input)).stdin(table).output().unwrap().status.success());
        assert_eq!(triples(&folder), FOUND, "{input}");
    }
}

#[test]
fn edits_need_no_embedding_and_outlive_a_recut_and_a_rerun() {
    let folder = folder();
    folder.run(&discover("news.csv --limit 2"));
    let edited = (folder.read("run/relations.yaml"))
        .replace("name: born in", "name: cradle of # mine\n    flip: true")
        .replace("name: acquired", "name: acquired\n    drop: true")
        .replace("\nentities:", "\nentities: {Roma: [Rome]}");
    folder.write("run/relations.yaml", &edited);
    let expected = ["Oslo | cradle of | Zoë Roe", "Roma | cradle of | Bo Lind"];

    std::fs::remove_dir_all(folder.path(".cache/embeddings")).unwrap();
    assert_eq!(triples(&folder), expected);
    assert_eq!(folder.json("relations run --clusters 2 --json")["clusters"], 2);
    assert_eq!(triples(&folder), expected);
    assert!(!folder.path(".cache/embeddings").exists());
    assert!(folder.read("run/report.html").contains("cradle of"));

    folder.run(&discover("news.csv"));
    assert_eq!(triples(&folder), expected);
    assert!(folder.read("run/relations.yaml").starts_with(edited.trim_end()));

    folder.refuses(&discover("news.csv --limit 1"), &["lacks 2 of the 3 documents"]);
    assert_eq!(triples(&folder), expected);
}

#[test]
fn a_written_statement_is_tried_on_the_pairs_of_its_types() {
    let folder = discovered();
    folder.write("run/relations.yaml", "relations:\n- {statement: '{head} cleans for {tail}', head: PER, tail: ORG}");
    assert_eq!(triples(&folder), ["Cy Ott | cleans for | Acme"]);
    folder.write("run/relations.yaml", "relations:\n- {statement: '{head} was born in {tail}', tail: LCO}");
    let notes = folder.command("relations run").output().unwrap().stderr;
    assert!(String::from_utf8_lossy(&notes).contains("Check its head and tail types"));
    folder.write("run/relations.yaml", "relations:\n- statement: '{head} cleans'");
    folder.refuses("relations run", &["relations.yaml", "line 2", "once each"]);
}

#[test]
fn predict_applies_the_reviewed_relations_and_abstains() {
    let folder = discovered();
    folder.write("run/relations.yaml", folder.read("run/relations.yaml").replace("name: acquired", "name: took"));
    folder.write("new.txt", "Acme was bought by Globex. Cy Ott dislikes Rome. Cy Ott was never born in Oslo.");
    let rows = lines(&folder.run("predict run new.txt"));
    assert_eq!(
        Vec::from_iter(rows.iter().map(claim)),
        ["Globex | took | Acme", "Cy Ott | - | Rome", "Cy Ott | - | Oslo"]
    );
    assert!(rows.iter().all(|row| row["cluster"].is_u64()));
}

#[test]
fn marked_pairs_get_names_and_keep_their_order() {
    let folder = folder();
    let pair = |words: &str, head: (usize, &str), tail: (usize, &str)| {
        let token: Vec<_> = words.split(' ').collect();
        let end = |(at, kind): (usize, &str)| json!({"name": token[at], "pos": [at, at + 1], "type": kind});
        json!({"token": token, "h": end(head), "t": end(tail)}).to_string() + "\n"
    };
    let rows = [
        pair("Ann was born in Lima .", (0, "PER"), (4, "LOC")),
        pair("Dee was born in Kiev .", (4, "LOC"), (0, "PER")),
        pair("Eve dislikes Bonn .", (0, "PER"), (2, "LOC")),
    ];
    folder.write("pairs.jsonl", rows.concat());
    folder.run(&discover("pairs.jsonl"));
    assert_eq!(triples(&folder), ["Ann | born in | Lima", "Dee | born in | Kiev"]);
    let rows = lines(&folder.run("predict run pairs.jsonl"));
    assert_eq!(Vec::from_iter(rows.iter().map(claim)), ["Ann | born in | Lima", "Kiev | - | Dee", "Eve | - | Bonn"]);
    assert_eq!(rows[1]["inverse_relation"], "born in");
}

#[test]
fn input_with_nothing_to_find_is_refused_and_leaves_no_folder() {
    let folder = folder();
    let german =
        "Zoë Roe wurde in Oslo geboren und arbeitet seit vielen Jahren bei Acme, wo sie für neue Geräte sorgt.";
    for (contents, reason) in [
        (Vec::new(), "empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\xff".to_vec(), "odd.txt"),
        ("It rained all day.".into(), "no names"),
        (german.into(), "German"),
        ("Acme, Oslo, ".repeat(100).into(), "lists"),
        ("a".repeat(9 << 20).into(), "8 MB"),
    ] {
        folder.write("odd.txt", contents);
        folder.refuses(&discover("odd.txt"), &[reason]);
        assert!(!folder.path("run").exists());
    }
}

#[test]
fn another_runs_folder_is_left_alone() {
    let folder = discovered();
    folder.write("other.txt", "Cy Ott was born in Rome.");
    folder.refuses(&discover("other.txt"), &["lacks 3 of the 3 documents", "--out"]);
    assert_eq!(triples(&folder), FOUND);
}
