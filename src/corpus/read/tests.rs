use proptest::prelude::*;

mod invalid_rows;
mod misreads;

use super::*;
use crate::corpus::write::{Format, write};

/// Each pair as `head|TYPE|span tail|TYPE|span label`.
fn pairs_of(dataset: &Dataset) -> Vec<String> {
    let corpus = &dataset.corpus;
    let side =
        |at: crate::corpus::Mention| format!("{}|{}|{:?}", corpus.text(at.name), corpus.text(at.kind), at.span());
    let pairs = corpus.pairs().iter().enumerate();
    pairs
        .map(|(index, pair)| format!("{} {} {}", side(pair.head), side(pair.tail), dataset.labels.name(index)))
        .collect()
}

fn pairs(text: &str) -> Vec<String> {
    pairs_of(&read_str(text, None).unwrap())
}

fn error(text: &str) -> String {
    format!("{:#}", read_str(text, None).err().unwrap())
}

const ANA: &str = "Ana Ruiz|PER|0..2 Lumen|ORG|3..4 runs";
const TSV: &str =
    "<-nsubj<-run->dobj->\tAna Ruiz\tLumen\tPER-ORG\tTRIGGER:run\td1\tAna Ruiz runs Lumen .\tNNP NNP VBZ NNP .\truns";
const TACRED: &str = r#"[{"token": ["Ana", "Ruiz", "runs", "Lumen", "."], "subj_start": 0, "subj_end": 1, "obj_start": 3,
    "obj_end": 3, "subj_type": "PER", "obj_type": "ORG", "relation": "runs", "stanford_head": ["2", "3", "0", "3", "3"],
    "stanford_deprel": ["nn", "nsubj", "ROOT", "dobj", "punct"], "stanford_pos": ["NNP", "NNP", "VBZ", "NNP", "."]}]"#;
const OPENNRE: &str = r#"{"token": ["Ana", "Ruiz", "runs", "Lumen", "."], "h": {"name": "ana ruiz", "pos": [0, 2], "type": "PER"}, "t": {"name": "lumen", "pos": [3, 4], "type": "ORG"}, "relation": "runs"}"#;
const COTYPE: &str = r#"{"sentText": "Ana Ruiz runs Lumen .", "relationMentions": [{"em1Text": "Ana Ruiz", "em2Text": "Lumen", "label": "runs"}, {"em1Text": "Ana Ruíz", "em2Text": "Lumen", "label": "owns"}], "entityMentions": [{"start": 0, "label": "PER", "text": "Ana Ruiz"}, {"start": 1, "label": "ORG", "text": "Lumen"}]}"#;
const SPERT: &str = r#"[{"tokens": ["Ana", "Ruiz", "runs", "Lumen", "."], "entities": [{"type": "PER", "start": 0, "end": 2},
    {"type": "ORG", "start": 3, "end": 4}], "relations": [{"type": "runs", "head": 0, "tail": 1}]}]"#;
const DOCRED: &str = r#"[{"title": "Lumen", "sents": [["Oslo", "."], ["Ana", "Ruiz", "runs", "Lumen", "."]],
    "vertexSet": [[{"sent_id": 1, "pos": [0, 2], "type": "PER"}], [{"sent_id": 1, "pos": [3, 4], "type": "ORG"}],
    [{"sent_id": 0, "pos": [0, 1], "type": "LOC"}]], "labels": [{"h": 0, "t": 1, "r": "runs"}, {"h": 1, "t": 2, "r": "in"}]}]"#;
const FEWREL: &str = r#"{"runs": [{"tokens": ["Ana", "Ruiz", "runs", "Lumen", "."], "h": ["ana ruiz", "Q1", [[0, 1]]], "t": ["lumen", "Q2", [[3], [4]]]}]}"#;
const TABLE: &str = "sentence,head,tail,head_type,tail_type,label\nAna Ruiz runs Lumen.,Ana Ruiz,Lumen,PER,ORG,runs\n";
const MARKUP: &str = "1\t\"<e1>Ana Ruiz</e1> runs <e2>Lumen</e2>.\"\r\nruns(e1,e2)\r\nComment: none\r\n\r\n";
const CONLLU: &str = "# newdoc id = d1\n1\tAna\tAna\tPROPN\tNNP\t_\t2\tnn\t_\tNER=B-PER\n2\tRuiz\tRuiz\tPROPN\tNNP\t_\t3\tnsubj\t_\tNER=I-PER\n\
    3\truns\trun\tVERB\tVBZ\t_\t0\troot\t_\tNER=O\n4\tLumen\tLumen\tPROPN\tNNP\t_\t3\tdobj\t_\tSpaceAfter=No|NER=B-ORG\n\
    5\t.\t.\tPUNCT\t.\t_\t3\tpunct\t_\t_\n";
const EVERY_LAYOUT: [&str; 10] = [TSV, TACRED, OPENNRE, COTYPE, SPERT, DOCRED, TABLE, FEWREL, MARKUP, CONLLU];

#[test]
fn every_layout_gives_the_same_pair() {
    for text in &EVERY_LAYOUT[..7] {
        assert_eq!(pairs(text), [ANA], "{text}");
    }
    assert_eq!(pairs(FEWREL), ["Ana Ruiz||0..2 Lumen||3..4 runs"]);
    assert_eq!(pairs(MARKUP), pairs(FEWREL));
    assert_eq!(pairs(CONLLU), ["Ana Ruiz|PER|0..2 Lumen|ORG|3..4 "]);
}

#[test]
fn parses_give_the_path_of_the_tsv() {
    let path = |text| {
        let corpus = read_str(text, None).unwrap().corpus;
        (corpus.text(corpus.pairs()[0].path).to_owned(), corpus.text(corpus.pairs()[0].trigger).to_owned())
    };
    assert_eq!(path(CONLLU), path(TSV));
    assert_eq!(path(TACRED).0, "<-nsubj<-runs->dobj->");
}

#[test]
fn skipped_rows_are_counted_with_their_reason() {
    for (text, reason) in [(COTYPE, "not in the sentence"), (DOCRED, "share no sentence")] {
        let skipped: Vec<_> = read_str(text, None).unwrap().skipped.lines().collect();
        assert!(skipped.len() == 1 && skipped[0].starts_with("1 row, from line 1") && skipped[0].contains(reason));
    }
}

#[test]
fn labels_are_optional() {
    for none in ["", "no_relation", "None", "other", "NA", "N/A", "#N/A", "no relation", "No-Relation", "nan", "NULL"] {
        assert_eq!(read_str(&TSV.replace("\truns", &format!("\t{none}")), None).unwrap().stats().labelled, 0);
    }
    for label in ["nationality", "other_name", "ná", "0"] {
        assert_eq!(read_str(&TSV.replace("\truns", &format!("\t{label}")), None).unwrap().stats().labelled, 1);
    }
    assert_eq!(pairs(TSV.trim_end_matches("\truns")), [ANA.replace("runs", "")]);
    assert_eq!(pairs(&SPERT.replace("relations", "other")).len(), 2);
    assert_eq!(pairs(&DOCRED.replace("labels", "other")).len(), 2);
}

#[test]
fn nine_columns_match_whole_tokens_and_keep_the_spans_apart() {
    let row = |head, tail, sentence| pairs(&format!("\t{head}\t{tail}\tA-B\t\t\t{sentence}\t\t")).remove(0);
    assert_eq!(row("York", "New York", "New York is not York"), "York|A|4..5 New York|B|0..2 ");
    assert_eq!(row("Ann", "Bo", "Annex met Bo and Ann"), "Ann|A|4..5 Bo|B|2..3 ");
    assert_eq!(row("Jets", "Al", "Jets won as Al of the Jets ran"), "Jets|A|0..1 Al|B|3..4 ");
    assert_eq!(row("Jets", "Al", "Jets won , and Al of Jets ran"), "Jets|A|6..7 Al|B|4..5 ");
}

#[test]
fn given_spans_may_overlap_and_must_spell_their_mention() {
    let row = |spans| format!("\tNew York\tYork\tA-B\t\t\tin New York\t\t\t{spans}");
    assert_eq!(pairs(&row("1-3\t2-3")), ["New York|A|1..3 York|B|2..3 "]);
    assert_eq!(pairs(&row("3-11\t7-11")), pairs(&row("1-3\t2-3")), "characters are told from tokens");
    assert!(error(&row("1-2\t2-3")).contains(r#"expected the head "New York" at 1-2, but those tokens are "New""#));
}

#[test]
fn untokenised_sentences_keep_their_spacing() {
    let text = r#"{"text": "Zoë's U.S. firm.", "h": {"name": "Zoë", "pos": [0, 3]}, "t": {"pos": [6, 10]}}"#;
    let corpus = read_str(text, None).unwrap().corpus;
    let spelled = corpus.spell(&corpus.pairs()[0]);
    let at = |bytes| &spelled.sentence[bytes];
    assert_eq!(
        (at(0..spelled.sentence.len()), at(spelled.head.clone()), at(spelled.tail.clone())),
        ("Zoë's U.S. firm.", "Zoë", "U.S.")
    );
}

#[test]
fn tables_are_read_as_people_save_them() {
    let saved = "Our pairs;;\r\n\r\nSubject Type;TEXT;Subject;Object;Object Type;Relation\r\n;;;;;\r\nPER;\"Ana Ruiz runs Lumen.\";ana ruiz ;Lumen;ORG;runs;\r\n";
    assert_eq!(pairs(saved), [ANA]);
    assert_eq!(pairs("sentence\thead\ttail\n\"Go,\" Ana told Bo's aide\tAna\tBo\n"), ["Ana||4..5 Bo||6..7 "]);
    assert_eq!(pairs("text,label\n<e1>Ana Ruiz</e1> runs <e2>Lumen</e2>.,runs\n"), pairs(MARKUP));
}

#[test]
fn lines_may_end_with_a_carriage_return_alone() {
    for text in [TSV, OPENNRE, MARKUP, CONLLU] {
        let twice = format!("{text}\n{text}").replace('\r', "");
        assert_eq!(pairs(&twice.replace('\n', "\r")), [pairs(text), pairs(text)].concat());
    }
}

#[test]
fn a_spreadsheets_quotes_are_not_part_of_the_tsv() {
    let sentence = |cell| read_str(&format!("\tAl\tBo\tA-B\t\t\t{cell}\t\t"), None).unwrap().corpus.sentence_text(0);
    assert_eq!(sentence(r#""Al , "" Bo""#), r#"Al , " Bo"#);
    assert_eq!(sentence(r#"" Al , "" Bo ""#), r#"Al , " Bo"#);
    assert_eq!(sentence(r#"" Al , Bo ""#), r#"" Al , Bo ""#);
}

#[test]
fn a_mention_keeps_its_spelling_through_every_layout() {
    let dataset = read_str("sentence,head,tail\nAT&T left St. Louis.,AT&T,St. Louis", None).unwrap();
    for format in [Format::Tacred, Format::Opennre, Format::Tsv] {
        let mut text = Vec::new();
        write(&dataset, format, &mut text).unwrap();
        assert_eq!(pairs(str::from_utf8(&text).unwrap()), ["AT&T||0..3 St. Louis||4..7 "], "{format:?}");
    }
}

#[test]
fn quotation_marks_stay_in_a_tab_separated_sentence() {
    let sentence = |cell| read_str(&format!("text\thead\ttail\n{cell}\tCy\tDi"), None).unwrap().corpus.sentence_text(0);
    assert_eq!(sentence(r#""We win," Cy told Di, "now""#), r#""We win," Cy told Di, "now""#);
    assert_eq!(sentence("\"Cy left.\n\"\"Go,\"\" said\nDi\""), r#"Cy left. "Go," said Di"#);
}

#[test]
fn a_table_forgives_spelling_and_explains_its_header() {
    let table = "sentence,e1,e2,type1,type2,class\nO’Neil met Jose\u{301},O'Neil,José,A,B,met";
    assert_eq!(pairs(table), ["O’Neil|A|0..1 Jose\u{301}|B|2..3 met"]);
    assert!(error("sentence,source,target\nAl met Bo,Al,Bo").contains("name those `head` and `tail`"));
}

#[test]
fn an_open_quote_swallows_no_row() {
    let table = |rows| format!("sentence,head,tail,label\r\n\r\n{rows}");
    let to_the_next_quote = "\"Al met Bo,Al,Bo\r\nCy met Di,Cy,Di\r\n\"Go\" said Ed to Fay,Ed,Fay";
    for rows in [to_the_next_quote, "Al met Bo,Al,Bo,\"met\r\nCy met Di,Cy,Di,met\r\n"] {
        assert!(error(&table(rows)).starts_with("line 3: a quoted cell is never closed"));
    }
    assert_eq!(pairs(&table("\"\"\"Al\"\" met\r\nBo\",Al,Bo")), ["Al||1..2 Bo||4..5 "]);
}

#[test]
fn a_huge_sentence_is_refused_before_it_is_searched() {
    let words = "a ".repeat(200_000);
    let cotype = format!(r#"{{"sentText": "{words}", "relationMentions": [{{"em1Text": "a", "em2Text": "a"}}]}}"#);
    for text in [format!("\ta\ta\tA-B\t\t\t{words}\t\t"), format!("sentence,head,tail\n{words},a,a"), cotype] {
        assert!(error(&text).contains("200000 tokens, over the limit"));
    }
}

#[test]
fn a_repeated_mention_in_a_table_needs_an_offset() {
    let table = |start| format!("sentence,head,tail,head_start\nBo met Al and Bo left,Bo,Al,{start}\n");
    assert!(error(&table("")).contains("line 2: a mention occurs more than once"));
    assert_eq!(pairs(&table("14")), ["Bo||4..5 Al||2..3 "]);
    assert_eq!(pairs(&table("4")), pairs(&table("14")));
    assert!(error(&table("7")).contains("does not start at 7"));
}

#[test]
fn errors_name_the_line_and_what_was_expected() {
    let late = format!("{}\n{}", format!("{TSV}\n").repeat(300), "a\tb\n".repeat(200));
    assert!(error(&late).starts_with("line 302: expected 9 or 11 tab-separated columns"));
    assert!(error(&format!("{OPENNRE}\n{}", &OPENNRE[..50])).starts_with("line 2: malformed JSON"));
    assert!(error(&format!("\n\n{}", OPENNRE.replace("[3, 4]", "\"3\""))).starts_with("line 3: `t.pos`: invalid type"));
    assert!(
        error(&format!("\n{}", TACRED.replace("\"obj_end\": 3", "\"obj_end\": 9")))
            .starts_with("line 2, record 1: expected the tail")
    );
    assert!(error(&TACRED[..150]).contains("cut short"));
    assert!(error("Plain prose.").contains("relmine discover"));
    assert!(error(" \n").contains("empty"));
    assert!(error("a\0b").contains("binary"));
    assert!(error(&format!("{TSV}\n{}", "x".repeat(17 << 20))).contains("line 2"));
}

#[test]
fn a_sentence_is_stored_once_across_blocks() {
    let rows: String = (0..400).map(|row| TSV.replace("d1", &format!("d{}", row % 7)) + "\n").collect();
    let stats = read_str(&rows, None).unwrap().stats();
    assert_eq!((stats.pairs, stats.sentences), (400, 7));
}

prop_compose! {
    fn any_record()(tokens in prop::collection::vec("[a-zé\"\\\\ \t\n]{0,3}", 1..9))
        (spans in [(0..tokens.len(), 1..4usize), (0..tokens.len(), 1..4usize)], tokens in Just(tokens), label in "[a-c ]{0,3}") -> String {
        let [h, t] = spans.map(|(start, length)| serde_json::json!({"pos": [start, tokens.len().min(start + length)], "type": "T"}));
        serde_json::json!({"token": tokens, "h": h, "t": t, "relation": label}).to_string()
    }
}

proptest! {
    #![proptest_config(crate::seeded_cases(300))]

    #[test]
    fn what_is_written_reads_back(records in prop::collection::vec(any_record(), 1..6)) {
        let dataset = read_str(&records.join("\n"), None).unwrap();
        for format in [Format::Tacred, Format::Opennre, Format::Tsv] {
            let mut text = Vec::new();
            write(&dataset, format, &mut text).unwrap();
            let again = read_str(str::from_utf8(&text).unwrap(), None).unwrap();
            prop_assert_eq!(pairs_of(&again), pairs_of(&dataset));
            prop_assert_eq!(again.corpus.sentence_text(0), dataset.corpus.sentence_text(0));
        }
    }
}

proptest! {
    #![proptest_config(crate::seeded_cases(3000))]

    #[test]
    fn a_damaged_file_is_refused_or_gives_sound_pairs(
        layout in 0..EVERY_LAYOUT.len(),
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..3usize, "[0-9é\t\n\", ;<>\\[\\]-]{0,2}|18446744073709551615"), 1..4),
    ) {
        let mut letters: Vec<char> = EVERY_LAYOUT[layout].chars().collect();
        for (at, removed, added) in edits {
            let at = at.index(letters.len());
            letters.splice(at..letters.len().min(at + removed), added.chars());
        }
        if let Ok(Dataset { corpus, .. }) = read_str(&String::from_iter(letters), None) {
            for pair in corpus.pairs() {
                let spelled = corpus.spell(pair);
                prop_assert_eq!(&spelled.sentence[spelled.head], corpus.text(pair.head.name));
            }
        }
    }
}
