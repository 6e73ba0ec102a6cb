//! The whole of naming, with a stand-in for the entailment models.

use super::judge::Question;
use super::link::tests::unmarked;
use super::*;
use crate::text::{Candidate, Document, Extraction, Mention, Sentence};

/// Entails exactly what is listed: a claim alone, or "premise => claim".
struct Listed(Vec<&'static str>);

impl Entailer for Listed {
    fn entails(&self, questions: &[Question]) -> anyhow::Result<Vec<f32>> {
        let holds = |(premise, claim): &Question| {
            let in_context = !premise.contains("Altrex") && self.0.contains(&claim.as_str());
            in_context || self.0.contains(&format!("{premise} => {claim}").as_str())
        };
        Ok(questions.iter().map(|question| f32::from(holds(question))).collect())
    }
}

const SENTENCES: [&str; 11] = [
    "Née Roe, [Ann|PER] was born in [Oslo|LOC].",
    "[Ann|PER], a native of [Oslo|LOC], left.",
    "[Bo|PER] was born in [Rome|LOC].",
    "[Cy|PER] was not born in [Lima|LOC].",
    "[Acme|ORG] chief executive [Ann|PER] left.",
    "[Acme|ORG] funds [Globex|ORG].",
    "[Globex|ORG] funds [Initech|ORG].",
    "[Initech|ORG] finances [Hooli|ORG].",
    "[Hooli|ORG] finances [Acme|ORG].",
    "[Acme|ORG] dwarfed [Hooli|ORG].",
    "[Bo|PER] cleans the floors that [Acme|ORG] rents.",
];

const TRUE: [&str; 16] = [
    "Ann was born in Oslo.",
    "Bo was born in Rome.",
    // The models can be fooled, so a denial must not reach them.
    "Cy was born in Lima.",
    "Ann is the chief executive of Acme.",
    "Ann is affiliated with Acme.",
    "Acme funds Globex.",
    "Globex funds Initech.",
    "Acme finances Globex.",
    "Globex finances Initech.",
    "Initech finances Hooli.",
    "Hooli finances Acme.",
    "Acme dwarfed Hooli.",
    "Bo cleans for Acme.",
    "Oslo is the birthplace of Ann.",
    "Altrex funds Borvia. => Altrex finances Borvia.",
    "Altrex finances Borvia. => Altrex funds Borvia.",
];

/// One document for each sentence, whose first and last mentions are its pair.
fn extraction(sentences: &[&str]) -> Extraction {
    let mut text = Extraction::default();
    for (number, marked) in sentences.iter().enumerate() {
        let (sentence, mentions) = unmarked(marked);
        text.pairs.push(Candidate { first: text.mentions.len(), second: text.mentions.len() + mentions.len() - 1 });
        for (bytes, kind) in mentions {
            let chars = sentence[..bytes.start].chars().count()..sentence[..bytes.end].chars().count();
            text.mentions.push(Mention {
                sentence: number,
                name: sentence[bytes.clone()].to_owned(),
                bytes,
                chars,
                kind,
            });
        }
        text.sentences.push(Sentence { document: number, bytes: 0..sentence.len() });
        text.documents.push(Document { source: format!("{number}.txt"), columns: Vec::new(), text: sentence });
    }
    text
}

fn judge(claims: &[&'static str]) -> Judge {
    let model = || Box::new(Listed(claims.to_vec()));
    Judge { screen: model(), verifier: model(), screen_threshold: 0.5, threshold: 0.5 }
}

fn one_cluster(pairs: usize) -> Vec<Membership> {
    vec![Membership { cluster: 0, confidence: 1.0 }; pairs]
}

fn proposals(sentences: &[&str]) -> Vec<Proposal> {
    propose(&Pairs::new(&extraction(sentences), &[]), &one_cluster(sentences.len()), &judge(&TRUE), 2).unwrap()
}

fn rules(proposals: &[Proposal]) -> Vec<Rule> {
    proposals.iter().map(|proposal| proposal.rule.clone()).collect()
}

/// The findings after `edit` has changed the review file.
fn found(edit: impl Fn(String) -> String) -> Findings {
    let (text, proposals) = (extraction(&SENTENCES), proposals(&SENTENCES));
    let review = Review::new(&edit(review::extended(None, &[], &proposals).unwrap()), &rules(&proposals)).unwrap();
    let pairs = Pairs::new(&text, &[]);
    gather(&pairs, &one_cluster(pairs.count()), &review, &verify(&pairs, &review.rules, &judge(&TRUE)).unwrap())
}

fn triples(findings: &Findings, relation: &str) -> Vec<String> {
    let own = findings.triples.iter().filter(|triple| triple.relation == relation);
    own.map(|triple| format!("{} {}", triple.head, triple.tail)).collect()
}

#[test]
fn a_customer_is_not_affiliated() {
    let rules = rules(&proposals(&["[Acme|ORG] clerk [Ann|PER] left."]));
    let facts = |sentence| verify(&Pairs::new(&extraction(&[sentence]), &[]), &rules, &judge(&TRUE)).unwrap().len();
    assert_eq!(["[Acme|ORG] clerk [Ann|PER] left.", "[Acme|ORG] customer [Ann|PER] left."].map(facts), [1, 0]);
}

#[test]
fn recurring_and_common_statements_become_relations() {
    let findings = found(|file| file);
    let sizes: Vec<_> = findings.relations.iter().map(|relation| (relation.name.as_str(), relation.size)).collect();
    assert_eq!(sizes, [("finances", 4), ("born in", 2), ("chief executive of", 1)]);
    assert_eq!(findings.relations[0].aliases, ["{head} funds {tail}"]);
    assert_eq!(triples(&findings, "born in"), ["Ann Oslo", "Bo Rome"]);
    let evidence = &findings.triples[4].evidence;
    assert_eq!((evidence.len(), evidence[0].quote.head_span, evidence[0].quote.tail_span), (2, [9, 12], [25, 29]));
}

#[test]
fn a_verb_is_not_folded_into_a_statement_that_fits_anything() {
    let text =
        extraction(&["[A|DRUG] causes [B|ILL].", "[C|DRUG] activates [D|GENE].", "[E|DRUG] activates [F|GENE]."]);
    let judge = judge(&[
        "A causes B.",
        "C activates D.",
        "C causes D.",
        "E activates F.",
        "E causes F.",
        "Altrex activates Borvia. => Altrex causes Borvia.",
        "Altrex causes Borvia. => Altrex activates Borvia.",
    ]);
    let proposals = propose(&Pairs::new(&text, &[]), &one_cluster(3), &judge, 2).unwrap();
    let folded: Vec<_> = proposals.iter().map(|own| (own.rule.name.as_str(), own.same_as.is_some())).collect();
    assert_eq!(folded, [("causes", false), ("activates", false)]);
}

#[test]
fn a_relation_can_be_renamed_merged_flipped_and_dropped() {
    let merged =
        found(|file| file.replace("name: born in", "name: tie").replace("name: chief executive of", "name: tie"));
    assert_eq!(triples(&merged, "tie"), ["Ann Oslo", "Bo Rome", "Ann Acme"]);

    let by_flag = found(|file| file.replace("name: born in", "name: cradle\n    flip: true"));
    let by_slots = found(|file| {
        file.replace("born in\n", "cradle\n").replace("{head} was born in {tail}", "{tail} was born in {head}")
    });
    assert_eq!(triples(&by_flag, "cradle"), ["Oslo Ann", "Rome Bo"]);
    assert_eq!(by_flag.triples[4].evidence[0].quote.head_text, "Oslo");
    assert_eq!(by_flag, by_slots);

    let dropped = found(|file| file.replace("name: chief executive of", "name: x\n    drop: true"));
    assert_eq!(dropped.triples, found(|file| file).triples[..6]);
}

#[test]
fn a_written_statement_is_verified_against_every_pair_that_fits() {
    let added = found(|file| file + "  - statement: \"{head} cleans for {tail}\"\n    head: person\n");
    assert_eq!(triples(&added, "cleans for"), ["Bo Acme"]);
    let reworded = found(|file| file.replace("{head} was born in {tail}", "{tail} is the birthplace of {head}"));
    assert_eq!(triples(&reworded, "born in"), ["Ann Oslo"]);
    let narrowed = found(|file| file.replace("tail: [LOC]", "tail: [ORG]"));
    assert!(triples(&narrowed, "born in").is_empty());
}

#[test]
fn entity_aliases_join_triples() {
    let findings = found(|file| file.replace("\nentities:", "\nentities: {Ann Roe: [ann, Bo], Europe: [Oslo, Rome]}"));
    assert_eq!(triples(&findings, "born in"), ["Ann Roe Europe"]);
    assert_eq!(findings.triples.iter().find(|triple| triple.tail == "Europe").unwrap().evidence.len(), 3);
}

#[test]
fn a_rerun_only_adds_to_the_file() {
    let (few, all) = (proposals(&SENTENCES[..7]), proposals(&SENTENCES));
    let edited = "relations:\n# mine\n- name: pays\n  statement: '{tail} funds {head}'\n";
    assert_eq!(review::extended(Some(edited), &rules(&few), &few).unwrap(), edited);
    let longer = review::extended(Some(edited), &rules(&few), &all).unwrap();
    assert!(longer.starts_with(edited) && longer.contains("finances") && !longer.contains("born"), "{longer}");
}

#[test]
fn new_entries_are_inserted_in_one_piece_whatever_the_layout() {
    let offered = rules(&proposals(&SENTENCES[..7]));
    let all = proposals(&SENTENCES);
    let entry = "{name: pays, statement: '{tail} funds {head}', head: [ORG]}";
    for (before, after) in [
        (format!("relations:\n  - {entry} # mine\n  # checked\n"), "\n# people\nentities:\n  A: [B] # same\n"),
        (format!("# relations: mine\r\nrelations:\r\n# first\r\n-   {entry}\r\n"), "entities: {A: [B]}\r\n"),
        (format!("---\n  'relations' :\n      - {entry}\n"), "  entities:\n...\n"),
        (format!("entities:\n  public relations: [PR]\nrelations:\n- {entry}\n\n# end"), ""),
        (format!("relations: [{entry}"), "] # mine [1]\nentities: {A: [B]}"),
        (format!("relations: # mine\n  [\n    {entry}, # first\n  "), "]\n"),
        (format!("{{\"relations\": [{entry}"), "], \"entities\": {A: [B]}}"),
        ("relations: # none\n".to_owned(), "entities:\n"),
        ("entities:\n  A: [B] # same".to_owned(), ""),
    ] {
        let extended = review::extended(Some(&format!("{before}{after}")), &offered, &all).unwrap();
        let inserted = extended.strip_prefix(&before).and_then(|rest| rest.strip_suffix(after));
        let inserted = inserted.unwrap_or_else(|| panic!("expected {before:?} and {after:?} around:\n{extended}"));
        assert!(inserted.contains("finances"), "{extended}");
        assert_eq!(inserted.contains('\r'), before.contains('\r'), "{extended}");
    }
    let extended = review::extended(Some("relations: [] # none\nentities:\n"), &offered, &all).unwrap();
    assert!(extended.starts_with("relations: # none\n") && extended.ends_with("\nentities:\n"), "{extended}");
}

#[test]
fn mistakes_in_the_file_name_their_place() {
    let error = |text: &str| format!("{:#}", Review::new(text, &[]).err().unwrap());
    assert!(error("relations:\n- statement: '{head} x {tail}'\n  flipp: true").contains("line 3"));
    assert!(error("relations:\n- statement: '{head} works'").contains("once each"));
    assert!(error("relations:\n- statement: {head} x {tail}").contains("put quotes"));
    assert!(error("relations:\n\t- statement: '{head} x {tail}'").contains("not tabs"));
    assert!(error("").contains("delete it"));
}

#[test]
fn a_cluster_is_named_by_the_masked_models_word_or_stays_unnamed() {
    let sentences = ["[A|X] to [B|X].", "[C|X] to [D|X].", "[E|X] to [F|X].", "[G|X] dislikes [H|X]."];
    let (text, guesses) =
        (extraction(&sentences), ["mouth", "mouth", "mouth", "enemy"].map(|word| vec![word.to_owned()]));
    let pairs = Pairs::new(&text, &guesses);
    let clusters = [0, 0, 0, 1].map(|cluster| Membership { cluster, confidence: 1.0 });
    let judge = judge(&["B is the mouth of A.", "D is the mouth of C.", "F is the mouth of E."]);
    let proposals = propose(&pairs, &clusters, &judge, 2).unwrap();
    let review = Review::new(&review::extended(None, &[], &proposals).unwrap(), &rules(&proposals)).unwrap();
    let findings = gather(&pairs, &clusters, &review, &verify(&pairs, &review.rules, &judge).unwrap());
    assert_eq!(triples(&findings, "mouth of"), ["B A", "D C", "F E"]);
    assert_eq!(findings.relations[0].clusters, [0]);
    assert_eq!(
        (findings.unnamed.len(), &findings.unnamed[0].words[..]),
        (1, &["enemy".to_owned(), "dislikes".into()][..])
    );
}

#[test]
fn common_relations_have_distinct_names_and_statements() {
    let rules = Rule::common();
    for (number, rule) in rules.iter().enumerate() {
        assert!(rules[..number].iter().all(|other| other.name != rule.name && other.statement != rule.statement));
    }
}
