use super::Feature::*;
use super::*;
use crate::corpus::read::read_str;

const SENTENCE: &str = "Yesterday Ana Ruiz 's 1954 Production for the Teatro Real opened";

fn corpus(path: &str, trigger: &str, tags: &str) -> Corpus {
    let row = format!("{path}\tAna Ruiz\tTeatro Real\tPER-ORG\tTRIGGER:{trigger}\td\t{SENTENCE}\t{tags}\t");
    read_str(&row, None).unwrap().corpus
}

fn parsed() -> Corpus {
    corpus("<-poss<-production->prep->for->pobj->", "production", "NN NNP NNP POS CD NN IN DT NNP NNP VBD")
}

fn values(kind: Feature, corpus: &Corpus) -> String {
    let (vocabulary, rows) = Vocabulary::learn(&[kind], corpus);
    assert_eq!(vocabulary.rows(corpus), rows);
    assert_eq!(serde_json::to_value(kind).unwrap(), kind.name());
    let value = |&id: &u32| vocabulary.names[id].strip_prefix(&format!("{}=", kind.name())).unwrap().to_owned();
    rows[0].iter().map(value).collect::<Vec<_>>().join(", ")
}

#[test]
fn features_are_spelled_as_the_paper_defines_them() {
    let expected = [
        (TypePair, "per org"),
        (HeadType, "per"),
        (TailType, "org"),
        (Head, "ana ruiz"),
        (Tail, "teatro real"),
        (Path, "<-poss<-production->prep->for->pobj->"),
        (PathPattern, "production for"),
        (PathWords, "production, for"),
        (PathEnds, "<-poss<- ->pobj->"),
        (Trigger, "production"),
        (TriggerWords, "production"),
        (PosPattern, "pos cd nn in dt"),
        (WordPattern, "'s 1954 production for the"),
        (WordsBetween, "'s, 1954, production, for, the"),
        (ContentWords, "ana, ruiz, production, teatro, real"),
    ];
    for (kind, expected) in expected {
        assert_eq!(values(kind, &parsed()), expected, "{kind:?}");
    }
}

#[test]
fn without_a_parse_the_words_between_stand_for_the_path() {
    let plain = corpus("", "", "");
    assert_eq!(values(Path, &plain), "-> 's 1954 production for the");
    assert_eq!(values(PathEnds, &plain), "-> 's the");
    assert_eq!(values(TriggerWords, &plain), "1954, production");
    let (vocabulary, rows) = Vocabulary::learn(&[Path], &plain);
    assert_eq!(vocabulary.rows(&parsed()), rows, "a model keeps to what it was trained on");
}

#[test]
fn a_missing_feature_names_the_command_that_adds_it() {
    let supplies = Supplies::of(&corpus("", "", ""));
    let refusal = check(&[TypePair, PosPattern], IfMissing::Refuse, supplies).unwrap_err().to_string();
    assert!(refusal.contains("`pos_pattern`") && refusal.contains("relmine data parse"));
    assert_eq!(check(&[Trigger, PosPattern], IfMissing::LeaveOut, supplies).unwrap().len(), 2);
    assert!(check(&[PosPattern], IfMissing::LeaveOut, supplies).is_err());
}

#[test]
fn mentions_are_cut_out_or_masked() {
    let spelled = |mask_entities| {
        let (words, pieces) = Pieces::learn(Wording { lowercase: true, mask_entities }, &parsed());
        pieces.words(0).map(|piece| piece.iter().map(|&word| &words[word]).collect::<Vec<_>>().join(" "))
    };
    assert_eq!(spelled(false), ["yesterday", "'s 1954 production for the", "opened"]);
    assert_eq!(spelled(true), ["yesterday SUBJ-PER", "'s 1954 production for the OBJ-ORG", "opened"]);
}

#[test]
fn word_vectors_are_read_for_known_words() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "3 2\nThe 0.5 -1e-2\nzebra 1 2\n. . . 3 4\nthe 9 9\n").unwrap();
    let mut words = Lexicon::default();
    let the = words.intern("the");
    assert_eq!(read_word_vectors(file.path(), &words, true, 2).unwrap(), [(the, vec![0.5, -0.01])]);
    for wrong in [1, 3] {
        let error = format!("{:#}", read_word_vectors(file.path(), &words, true, wrong).unwrap_err());
        assert!(error.contains("line 2") && error.contains("word_dimension"), "{error}");
    }
}
