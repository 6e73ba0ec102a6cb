use proptest::prelude::*;

use super::*;

const FIRST: &str = "Ada Lovelace, a writer, met Babbage in London.";
const SECOND: &str = "He said \"no\"; she left for Paris in June.\nThen she came back.";

fn read_as(name: &str, bytes: impl AsRef<[u8]>, text_column: Option<&str>) -> Result<Vec<Document>> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join(name), bytes)?;
    let options = ReadOptions { text_column: text_column.map(str::to_owned), ..ReadOptions::default() };
    let mut documents = read(&[folder.path().join(name)], &options)?;
    documents.iter_mut().for_each(|d| d.source = d.source.rsplit('/').next().unwrap().to_owned());
    Ok(documents)
}

fn refusal(name: &str, bytes: impl AsRef<[u8]>, text_column: Option<&str>) -> String {
    format!("{:#}", read_as(name, bytes, text_column).unwrap_err())
}

fn table(separator: u8, rows: &[&[&str]]) -> String {
    let mut writer = csv::WriterBuilder::new().delimiter(separator).flexible(true).from_writer(Vec::new());
    rows.iter().for_each(|row| writer.write_record(*row).unwrap());
    String::from_utf8(writer.into_inner().unwrap()).unwrap()
}

#[test]
fn a_row_keeps_its_line_and_its_other_columns() {
    let text = format!("id,text\r\n\r\n{}", table(b',', &[&["7", SECOND], &["8", " "], &["9", FIRST]]));
    let row = |line: usize, id: &str, text: &str| Document {
        source: format!("a.csv:{line}"),
        columns: vec![("id".into(), id.into())],
        text: text.into(),
    };
    assert_eq!(read_as("a.csv", text, None).unwrap(), [row(3, "7", SECOND), row(6, "9", FIRST)]);
}

#[test]
fn every_way_of_saving_gives_the_same_texts() {
    let json = |text| serde_json::json!({"id": 1, "Body": text});
    let mut files = vec![
        ("a.jsonl", format!("{}\n\n{}\n", json(FIRST), json(SECOND))),
        ("a", format!("{}\n{}", json(FIRST), json(SECOND))),
        ("a.json", format!("{:#}", serde_json::json!([json(FIRST), json(SECOND)]))),
    ];
    for separator in *b",;\t|" {
        for name in ["text", " Full Text ", "Meldung"] {
            let rows: [&[&str]; 5] = [&["Our files"], &["", ""], &["id", name], &["1", FIRST], &["2", SECOND]];
            files.push(("a.CSV", format!("\u{feff}{}", table(separator, &rows))));
        }
        files.push(("a", table(separator, &[&["summary", "text"], &[SECOND, FIRST], &[FIRST, SECOND]])));
        files.push(("a.csv", table(separator, &[&["text"], &[FIRST], &[SECOND]])));
    }
    for (name, text) in files {
        let texts: Vec<_> = read_as(name, &text, None).expect(&text).into_iter().map(|d| d.text).collect();
        assert_eq!(texts, [FIRST, SECOND], "{text}");
    }
    assert_eq!(read_as("a.csv", format!("text\n{FIRST}\n{FIRST}"), None).unwrap()[1].text, FIRST);
    assert_eq!(read_as("a.tsv", "id\ttext\n1\t\"No,\" she said.", None).unwrap()[0].text, "\"No,\" she said.");
    for prose in ["The text, they say, is lost.\nAda met Bo.", "[1]\nAda met Bo.", "Summary\nAda met Bo."] {
        assert_eq!(read_as("a.txt", prose, None).unwrap()[0].text, prose);
    }
}

fn read_texts(name: &str, contents: &str, text_column: Option<&str>) -> Vec<String> {
    read_as(name, contents, text_column).expect(contents).into_iter().map(|document| document.text).collect()
}

#[test]
fn extension_decides_that_a_file_is_plain_text() {
    let transcript = "Transcript, March 3\nAda met Bo, in Rome\nBo left, for Oslo\n";
    let markdown = "| Name | Description |\n|---|---|\n| Ada | A writer who met Babbage in London |\n\nAda met Bo.";
    for contents in [transcript, markdown] {
        for name in ["a.txt", "a.md", "a.log", "a"] {
            assert_eq!(read_texts(name, contents, None), [contents], "{name}");
        }
    }
    let tab_separated = table(b'\t', &[&["id", "text"], &["1", FIRST]]);
    assert_eq!(read_texts("a.txt", &tab_separated, None), [tab_separated.as_str()]);
    assert_eq!(read_texts("a.txt", &tab_separated, Some("text")), [FIRST]);
    assert_eq!(read_texts("a.txt", transcript, Some("transcript")), [transcript]);
}

#[test]
fn content_decides_under_an_unknown_extension() {
    let object = serde_json::json!({"text": FIRST});
    let files = [
        ("a.jl", format!("{object}\n")),
        ("a.csv.1", table(b',', &[&["id", "text"], &["1", FIRST]])),
        ("a.tab", table(b'\t', &[&["id", "review"], &["1", FIRST]])),
    ];
    for (name, contents) in files {
        assert_eq!(read_texts(name, &contents, None), [FIRST], "{name}");
    }
}

#[test]
fn header_is_the_row_that_names_the_prose_below_it() {
    let question = "How satisfied were you with the service?";
    let tables: [&[&[&str]]; 3] = [
        &[&["Survey", "2024"], &["id", "text", question], &["1", FIRST, "3"]],
        &[&["Description", "News 2024"], &["id", "text"], &["1", FIRST]],
        &[&["type", "message"], &["text", FIRST]],
    ];
    for rows in tables {
        assert_eq!(read_texts("a.csv", &table(b',', rows), None), [FIRST], "{rows:?}");
    }
}

#[test]
fn table_without_an_extension_is_detected() {
    assert_eq!(read_texts("a", "id, text\n1,Ada met Bo.\n", None), ["Ada met Bo."]);
    assert_eq!(read_texts("a", "id, note, day\n1,Ada met Bo.\n", Some("note")), ["Ada met Bo."]);
}

#[test]
fn text_column_follows_the_length_of_the_cells() {
    let long_text = FIRST.repeat(5);
    let long_text = long_text.as_str();
    let cases = [
        (["summary", "reviewText"], [FIRST, long_text], Some(long_text)),
        (["content", "full_text_en"], ["news", long_text], Some(long_text)),
        (["title_text", "abstract"], [FIRST, long_text], Some(long_text)),
        (["title", "text"], [FIRST, long_text], Some(long_text)),
        (["title", "text"], [SECOND, FIRST], Some(FIRST)),
        (["type", "Meldung"], ["article", FIRST], Some(FIRST)),
        (["summary", "review"], [FIRST, SECOND], None),
        (["text", "original"], [FIRST, long_text], None),
        (["text_en", "text_de"], [FIRST, SECOND], None),
        (["text", "summary"], ["", FIRST], None),
        (["text", "body"], [long_text, FIRST], None),
        (["context", "notes"], ["in the news", FIRST], Some(FIRST)),
        (["text", "html"], [FIRST, &format!("<p>{long_text}</p>")], Some(FIRST)),
        (["text", "metadata"], [FIRST, &format!("{{'notes': '{long_text}'}}")], Some(FIRST)),
        (["review", "embedding"], [FIRST, &format!("[{}1e-05]", "-0.25, ".repeat(99))], Some(FIRST)),
        (["id", "lyrics"], ["1", "[00:01] Ada met Bo in Rome [Music]"], Some("[00:01] Ada met Bo in Rome [Music]")),
    ];
    for (names, cells, expected) in cases {
        let object = serde_json::json!({names[0]: cells[0], names[1]: cells[1]});
        for (name, contents) in [("a.csv", table(b',', &[&names, &cells])), ("a.jsonl", object.to_string())] {
            match expected {
                Some(text) => assert_eq!(read_texts(name, &contents, None), [text], "{contents}"),
                None => assert!(refusal(name, &contents, None).contains("more than one column"), "{contents}"),
            }
        }
    }
}

#[test]
fn title_that_is_a_column_name_is_not_the_header() {
    for title in
        [&["Summary"][..], &["Summary", "", ""], &["Description", "Our files", ""], &["Exported", "on", "Monday"]]
    {
        let rows = [title, &["id", "type", "text"], &["1", "article", FIRST], &["2", "article", SECOND]];
        assert_eq!(read_texts("a.csv", &table(b',', &rows), None), [FIRST, SECOND], "{title:?}");
    }
}

#[test]
fn python_json_is_accepted() {
    let contents = "{\"text\": \"Ada \\ud83d met Bo\", \"score\": NaN}\n{\"text\": NaN, \"score\": Infinity}\n";
    let documents = read_as("a.jsonl", contents, None).unwrap();
    let expected = Document {
        source: "a.jsonl:1".into(),
        columns: vec![("score".into(), String::new())],
        text: "Ada \u{fffd} met Bo".into(),
    };
    assert_eq!(documents, [expected]);
}

#[test]
fn json_wrapper_is_not_read_in_place_of_its_documents() {
    let feed = serde_json::json!({"description": FIRST, "articles": [{"text": FIRST}, {"text": SECOND}]}).to_string();
    let message = refusal("a.json", &feed, None);
    assert!(message.contains("\"articles\" holds a list with more text than \"description\""), "{message}");
    assert_eq!(read_texts("a.json", &feed, Some("description")), [FIRST]);
    let article = serde_json::json!({"text": SECOND, "authors": [{"name": "Ada Lovelace"}]}).to_string();
    assert_eq!(read_texts("a.json", &article, None), [SECOND]);
}

#[test]
fn invalid_row_is_skipped_unless_there_are_many() {
    assert_eq!(read_texts("a.csv", "id,text\n1,Ada\n2,Bo, Cy\n3,Di\n", None), ["Ada", "Di"]);
    assert_eq!(read_texts("a.jsonl", "{\"text\": \"Ada\"}\n{\"text\": [1]}", None), ["Ada"]);
    let message = refusal("a.csv", "id,text\n1,Ada\n2,Bo, Cy\n3,Di, Ed\n", None);
    assert!(message.contains("line 3: the row has 3 cells") && message.contains("2 of 3 rows"), "{message}");
}

#[test]
fn table_without_prose_is_skipped_in_a_directory() {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("a.txt"), FIRST).unwrap();
    fs::write(directory.path().join("names.csv"), "name,type\nAda,PER\n").unwrap();
    assert_eq!(read(&[directory.path().to_owned()], &ReadOptions::default()).unwrap().len(), 1);
}

#[test]
fn an_ambiguous_column_is_asked_for() {
    let text = table(b',', &[&["id", "Lead", "Rest"], &["1", FIRST, SECOND]]);
    assert!(refusal("a.csv", &text, None).ends_with("give --text-column one of \"Lead\", \"Rest\""));
    assert_eq!(read_as("a.csv", &text, Some("rest")).unwrap()[0].text, SECOND);
    assert!(refusal("a.csv", &text, Some("body")).contains("there is no column \"body\""));
}

#[test]
fn bad_input_is_named_with_its_cure() {
    let cases: [(&str, &[u8], &str); 11] = [
        ("a.txt", b" \n", "there is no text in"),
        ("a.csv", b"id,text\n", "there is no text in"),
        ("a.txt", b"\x7fELF\0\0", "a.txt: line 1: this is binary data"),
        ("a.txt", b"\ncaf\xe9", "line 2: the text is not UTF-8"),
        ("a.pdf", b"%PDF", "pdftotext"),
        ("a.csv", b"id,text\n1,Ada, Bo\n", "line 2: the row has 3 cells and the header 2"),
        ("a.csv", b"id,text\n1,\"Ada\n2,Bo\n", "line 2: a quoted cell is never closed"),
        ("a.csv", b"1,Ada met Bo in Rome in May.\n2,Ada met Bo in Rome in May.", "line 1: expected a header"),
        ("a.jsonl", b"{\"text\": \"Ada\"}\n{\"text\" 1}", "line 2, column 9: malformed JSON"),
        ("a.jsonl", b"\n{\"text\": [1]}", "line 2: expected \"text\" to be a string"),
        ("a.jsonl", b"\"Ada\"", "line 1: expected an object"),
    ];
    for (name, bytes, expected) in cases {
        assert!(refusal(name, bytes, None).contains(expected), "{}", refusal(name, bytes, None));
    }
    assert!(refusal("a.txt", "Ada met Bo. ".repeat(700_000), None).contains("a line over the limit of 8 MB"));
}

#[test]
fn a_folder_gives_its_text_files_once_and_in_order() {
    let folder = tempfile::tempdir().unwrap();
    let files =
        [("b.txt", "B"), ("a/c.md", "C"), ("d", "D"), ("e", "\0"), ("f.png", "F"), (".g.txt", "G"), ("h.txt", "")];
    for (name, text) in files.into_iter().chain([("run/.lock", ""), ("run/triples.csv", "x")]) {
        crate::store::write_bytes(&folder.path().join(name), text).unwrap();
    }
    let texts = |limit| -> String {
        let inputs = [folder.path().to_owned(), folder.path().join("b.txt")];
        read(&inputs, &ReadOptions { limit, ..ReadOptions::default() }).unwrap().into_iter().map(|d| d.text).collect()
    };
    assert_eq!([texts(None), texts(Some(2))], ["CBD", "CB"]);
}

proptest! {
    #![proptest_config(crate::seeded_cases(128))]

    #[test]
    fn any_cells_come_back_whole(texts in prop::collection::vec("[aé][aé ,;|\t\"\n\r]{0,20}", 1..6), separator in prop::sample::select(&b",;|"[..])) {
        let rows: Vec<_> = texts.iter().map(|text| ["1", text]).collect();
        let rows: Vec<&[&str]> = [&["id", "text"]].into_iter().chain(&rows).map(|row| &row[..]).collect();
        let found: Vec<_> = read_as("a.csv", table(separator, &rows), None).unwrap().into_iter().map(|d| d.text).collect();
        prop_assert_eq!(found, texts);
    }

    #[test]
    fn no_file_panics(text in "(text|[é ,;\t\"\n\r{}\\[\\]:1]){0,30}", name in "a\\.(csv|json|txt)") {
        _ = read_as(&name, text, None);
    }
}
