//! `score` on label files as pandas, spreadsheets and relmine write them.

use crate::common::Folder;

/// Each cluster has one pair of each label, so B³ precision and recall are both 1/2.
const GOLD: [&str; 4] = ["a", "a", "b", "b"];
const FOUND: [&str; 4] = ["1", "2", "1", "2"];

/// Formats each value by `row_template`, with `#` for its index and `@` for the value.
fn format_rows(header: &str, row_template: &str, values: [&str; 4]) -> String {
    let rows =
        (0..).zip(values).map(|(index, value)| row_template.replace('#', &index.to_string()).replace('@', value));
    format!("{header}{}\n", Vec::from_iter(rows).join("\n"))
}

#[test]
fn tables_give_the_same_scores_as_lines() {
    let folder = Folder::new();
    let cases = [
        ("txt", "", "", "@"),
        ("csv", "", "", "@"),
        ("txt", "", "", "@, in part"),
        ("txt", "label\n", "cluster\n", "@"),
        ("csv", "0\n", "topic\n", "@"),
        ("csv", ",label\n", ",cluster\n", "#,@"),
        ("csv", ",0\n", ",0\n", "#,@"),
        ("csv", "id;text;Label\n", "id;text;Prediction\n", "#;Ada, Bo #;@"),
        ("csv", "Our labels,\n\nExported,2020\n,label\n", "sep=,\n,cluster\n", "#,@"),
        ("tsv", "", "", "800#\t@"),
    ];
    for (extension, gold_header, found_header, row_template) in cases {
        folder.write(&format!("gold.{extension}"), format_rows(gold_header, row_template, GOLD));
        folder.write(&format!("found.{extension}"), format_rows(found_header, row_template, FOUND));
        let scores = folder.json(&format!("score gold.{extension} found.{extension} --json"));
        assert_eq!((&scores["pairs"], &scores["b3_f1"]), (&4.into(), &50.0.into()), "{gold_header}{row_template}");
    }
}

#[test]
fn assignments_file_gives_the_score_of_its_run() {
    let folder = Folder::new();
    folder.write("pairs.csv", "sentence,head,tail,head_type,tail_type,label\nAl met Bo,Al,Bo,A,A,a\nCy met Di,Cy,Di,A,B,a\nEd saw Fay,Ed,Fay,A,A,b\nGus saw Hal,Gus,Hal,A,B,b\n");
    folder.run("train etype --train pairs.csv --out run");
    assert_eq!(folder.json("score run/assignments-train.csv run/assignments-train.csv --json")["b3_f1"], 50.0);
    let scores = folder.json("score run/assignments-train.csv run/assignments-train.csv --gold-column cluster --json");
    assert_eq!(scores["b3_f1"], 100.0);
}

#[test]
fn ambiguous_label_files_are_refused() {
    let folder = Folder::new();
    folder.write("found.csv", format_rows(",cluster\n", "#,@", FOUND));
    let cases = [
        ("gold.txt", format_rows("", "#,@", GOLD), "several columns"),
        ("gold.txt", format_rows("", "# @", GOLD), "several columns"),
        ("gold.txt", format_rows("", "s# @", GOLD), "several columns"),
        ("gold.txt", format_rows("", "@\t0.9", GOLD), "several columns"),
        ("gold.txt", format_rows("", "@,0.9", FOUND), "several columns"),
        ("gold.csv", format_rows("truth,cluster\n", "@,1", GOLD), "--gold-column"),
        ("gold.txt", "\n".repeat(10_000_001), "limit of 10,000,000 lines"),
        ("gold.jsonl", format_rows("", r##"{"id": #, "label": "@"}"##, GOLD), "JSON"),
        ("gold.csv", format_rows("x,y\n", "@,z", GOLD), "--gold-column"),
        ("gold.csv", ",label\n3,b\n2,b\n1,a\n0,a\n".to_owned(), "sort both files by id"),
    ];
    for (name, contents, expected) in cases {
        folder.write(name, contents);
        folder.refuses(&format!("score {name} found.csv"), &[name, expected]);
    }
}

#[test]
fn gold_labels_are_not_taken_for_the_clusters() {
    let folder = Folder::new();
    folder.write("both.csv", "label,kmeans\na,1\na,2\nb,1\nb,2\n");
    folder.refuses("score both.csv both.csv", &["both.csv", "--found-column", "kmeans"]);
    assert_eq!(folder.json("score both.csv both.csv --found-column kmeans --json")["b3_f1"], 50.0);
}

#[test]
fn tables_in_different_orders_are_refused() {
    let folder = Folder::new();
    for key in ["id", "pair_id", "Sentence"] {
        folder.write("gold.csv", format!(",label,{key}\n0,a,w\n1,a,x\n2,b,y\n3,b,z\n"));
        folder.write("found.csv", format!(",{key},cluster\n0,w,1\n1,y,1\n2,x,2\n3,z,2\n"));
        folder.refuses("score gold.csv found.csv", &["different orders", key]);
    }
}

#[test]
fn first_line_that_may_be_a_header_needs_an_option() {
    let folder = Folder::new();
    for [gold_name, found_name] in [["0", "0"], ["rel_name", "0"]] {
        folder.write("gold.csv", format!("{gold_name}\nx\nx\n\"\"\n0\n0\n"));
        folder.write("found.csv", format!("{found_name}\n0\n1\n1\n0\n1\n"));
        folder.refuses("score gold.csv found.csv", &["line 1 could be a header"]);
        let options = format!("--gold-column {gold_name} --found-column {found_name}");
        let scores = folder.json(&format!("score gold.csv found.csv {options} --json"));
        assert_eq!((&scores["pairs"], &scores["b3_f1"]), (&4.into(), &50.0.into()));
    }
}

#[test]
fn unknown_header_does_not_shift_labels_that_end_with_a_blank() {
    let folder = Folder::new();
    folder.write("gold.csv", "rel_name\na\na\nb\nb\n\"\"\n");
    folder.write("found.csv", "cluster\n1\n2\n1\n2\n2\n");
    folder.refuses("score gold.csv found.csv", &["gold.csv", "--gold-column \"rel_name\""]);
    assert_eq!(folder.json("score gold.csv found.csv --gold-column rel_name --json")["b3_f1"], 50.0);
}
