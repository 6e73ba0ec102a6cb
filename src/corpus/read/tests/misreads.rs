//! Files that have a plausible wrong reading.

use super::*;

#[test]
fn token_offsets_beside_text_need_a_name() {
    let make_record = |head: &str, tail: &str| {
        format!(r#"{{"text": "Marta Kessel works at Brightwell Systems .", "h": {{{head}}}, "t": {{{tail}}}}}"#)
    };
    let expected = ["Marta Kessel||0..2 Brightwell Systems||4..6 "];
    assert!(error(&make_record(r#""pos": [0, 2]"#, r#""pos": [4, 6]"#)).contains("`pos` counts characters"));
    assert_eq!(pairs(&make_record(r#""pos": [0, 12]"#, r#""pos": [22, 40]"#)), expected);
    let named =
        make_record(r#""pos": [0, 2], "name": "Marta Kessel""#, r#""pos": [4, 6], "name": "brightwell systems""#);
    assert_eq!(pairs(&named), expected);
    assert_eq!(
        pairs(r#"{"text": "李明在北京", "h": {"pos": [0, 2]}, "t": {"pos": [3, 5]}}"#),
        ["李明||0..2 北京||3..5 "]
    );
}

#[test]
fn cotype_type_survives_a_difference_in_case_or_spacing() {
    for entity_text in ["ana ruiz", "Ana  Ruiz ", "ANA RUIZ"] {
        assert_eq!(pairs(&COTYPE.replace(r#""text": "Ana Ruiz""#, &format!(r#""text": "{entity_text}""#))), [ANA]);
    }
}

#[test]
fn multi_word_token_passes_its_entity_tag_to_its_words() {
    let make_conllu = |rows: &[(&str, &str, &str)]| -> String {
        rows.iter().map(|(id, form, misc)| format!("{id}\t{form}\t_\t_\t_\t_\t_\t_\t_\t{misc}\n")).collect()
    };
    let english = make_conllu(&[
        ("1", "John", "ner=B-PERSON"),
        ("2-3", "Smith's", "start_char=5|end_char=12|ner=E-PERSON"),
        ("2", "Smith", "_"),
        ("3", "'s", "_"),
        ("4-5", "Macy's", "SpaceAfter=No|ner=S-ORG"),
        ("4", "Macy", "_"),
        ("5", "'s", "_"),
        ("6", ".", "ner=O"),
    ]);
    assert_eq!(pairs(&english), ["John Smith's|PERSON|0..3 Macy's|ORG|3..5 "]);
    assert_eq!(read_str(&english, None).unwrap().corpus.sentence_text(0), "John Smith's Macy's.");
    let french = make_conllu(&[
        ("1", "Ana", "ner=S-PER"),
        ("2", "Musée", "ner=B-LOC"),
        ("3-4", "du", "ner=I-LOC"),
        ("3", "de", "_"),
        ("4", "le", "_"),
        ("5", "Louvre", "ner=E-LOC"),
    ]);
    assert_eq!(pairs(&french), ["Ana|PER|0..1 Musée de le Louvre|LOC|1..5 "]);
}

#[test]
fn subject_and_object_columns_are_pairs_only_by_their_cells() {
    let cases = [
        ("subject,object,text\nAna,Lumen,Ana runs Lumen.", Detection::Pairs),
        ("subject,object,text\nShips,Painting,Ana painted it in Oslo.", Detection::NoPairs),
        ("subject,object,text\nAna,Oslo,Ana paints. She lives in Oslo. It rains there.", Detection::Ambiguous),
        ("head,tail,text\nShips,Painting,Ana painted it in Oslo.", Detection::Pairs),
    ];
    for (text, expected) in cases {
        assert_eq!(detect_pairs(text), expected, "{text}");
    }
}

#[test]
fn documents_that_resemble_a_layout_are_not_pairs() {
    let wide_table =
        "id\tauthor\tcity\tdate\turl\tsection\ttext\tlanguage\n1\tAl\tRome\t2020-01-02\tu\ts\tAna runs Lumen.\ten";
    let prose =
        "We mark each pair in its sentence.\nAn example is <e1>Ana</e1> runs <e2>Lumen</e2>.\nThe model sees the tags.";
    for text in [wide_table, prose] {
        assert_eq!(detect_pairs(text), Detection::NoPairs, "{text}");
    }
    for text in EVERY_LAYOUT.into_iter().chain(["\tAl\tBo\tA-B\t\t\tAl met Bo\t\t"]) {
        assert_eq!(detect_pairs(text), Detection::Pairs, "{text}");
    }
}
