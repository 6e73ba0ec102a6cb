//! Ordinary files are read, and an invalid row is skipped and counted.

use super::*;

#[test]
fn one_invalid_row_is_skipped_in_every_layout() {
    let corrupt = |text: &str, old: &str, new: &str| format!("{}\n{text}\n", text.replacen(old, new, 1));
    let files = [
        corrupt(TSV, "PER-ORG", "PER"),
        corrupt(TACRED, r#""Ana""#, r#""Ana", "Bo""#),
        corrupt(OPENNRE, "[3, 4]", "[3, 4, 5]"),
        corrupt(SPERT, r#""end": 4"#, r#""end": 3"#),
        corrupt(MARKUP, "<e1>Ana Ruiz</e1>", "<e1>  </e1>"),
        corrupt(MARKUP, "<e1>Ana Ruiz</e1>", "<e1></e1>"),
        corrupt(CONLLU, "2\tnn", "x\tnn"),
        format!("{TABLE}Bo met Al and Bo left,Bo,Al,PER,PER,met\n"),
        format!("{TABLE}Bo met Al,,Al,PER,PER,met\n"),
        format!("{TABLE}Bo, of Oslo, met Al,Bo,Al,PER,PER,met\n"),
    ];
    for text in files {
        let dataset = read_str(&text, None).expect(&text);
        let stats = dataset.stats();
        assert_eq!((stats.pairs, stats.sentences, stats.skipped), (1, 1, 1), "{text}");
        assert_eq!(dataset.labels.ids.len(), 1);
        assert!(pairs_of(&dataset)[0].starts_with("Ana Ruiz|"), "{text}");
    }
}

#[test]
fn invalid_fact_does_not_drop_its_document() {
    let dataset = read_str(&DOCRED.replace(r#""labels": ["#, r#""labels": [{"h": 9, "t": 1}, "#), None).unwrap();
    assert_eq!(pairs_of(&dataset), [ANA]);
    assert!(dataset.skipped.lines().any(|line| line.contains("record 1: a label names entity 9")));
}

#[test]
fn file_with_many_invalid_rows_is_refused() {
    let message = error(&format!("{TABLE}{}", "Bo met Al and Bo left,Bo,Al,,,\n".repeat(2)));
    assert!(message.starts_with("line 3: a mention occurs more than once"), "{message}");
    assert!(message.ends_with("2 of 3 rows are invalid, over the limit of 25%"), "{message}");
}

#[test]
fn python_json_gives_the_same_pair() {
    let integer = regex::Regex::new(r"([ \[])(\d+)([,\]}])").unwrap();
    for text in [TACRED, OPENNRE, COTYPE, SPERT, DOCRED, FEWREL] {
        let with_floats = integer.replace_all(text, "$1$2.0$3");
        let first_key = ["\"token", "\"sent"].into_iter().find(|key| text.contains(key)).unwrap();
        let extended = with_floats.replacen(first_key, &format!(r#""a": NaN, "b": "\ud83d", {first_key}"#), 1);
        assert_eq!(pairs(&extended), pairs(text), "{extended}");
    }
    let dataset = read_str(&OPENNRE.replace(r#""runs"}"#, "NaN}").replace("runs", r"\udc80"), None).unwrap();
    assert_eq!(dataset.corpus.sentence_text(0), "Ana Ruiz \u{fffd} Lumen .");
    assert_eq!(dataset.stats().labelled, 0);
    assert!(error(&OPENNRE.replace("[3, 4]", "[3.5, 4]")).contains("expected a whole number"));
}

#[test]
fn optional_values_may_be_floats_or_missing() {
    let glued = OPENNRE.replace(r#""relation""#, r#""glued": [4.0], "relation""#);
    assert_eq!(read_str(&glued, None).unwrap().corpus.sentence_text(0), "Ana Ruiz runs Lumen.");
    assert_eq!(pairs(&TACRED.replace(r#"["NNP", "NNP", "VBZ", "NNP", "."]"#, "NaN")), [ANA]);
    let untyped =
        r#"{"sentText": "Bo met Al", "entityMentions": NaN, "relationMentions": [{"em1Text": "Bo", "em2Text": "Al"}]}"#;
    assert_eq!(pairs(untyped), ["Bo||0..1 Al||2..3 "]);
    for start in ["7", "7.0", "7E+00", "NA", "#N/A", "NaN"] {
        assert_eq!(pairs(&format!("sentence,head,tail,tail_start\nBo met Al,Bo,Al,{start}")), ["Bo||0..1 Al||2..3 "]);
    }
}

#[test]
fn title_rows_above_the_tsv_are_ignored() {
    let header = "Our pairs\npath\thead\ttail\ttypes\ttrigger\tdocument\tsentence\tpos\tlabel\n";
    for title in ["Our pairs\n", "Our pairs\t\t\t\t\t\t\t\t\n\nExported\t2020\n", header] {
        let dataset = read_str(&format!("{title}{TSV}"), None).unwrap();
        assert_eq!((pairs_of(&dataset), dataset.skipped.total()), (vec![ANA.to_owned()], 0));
    }
}
