//! Joins the steps from documents to pairs.

use std::ops::Range;

use anyhow::Result;
use rayon::prelude::*;

use super::{Candidate, Document, Extraction, Mention, NameList, PairRules, Sentence};
use super::{is_among, mentions, resolve, sentences, values};
use crate::pretrained::{Entity, EntityModel};
use crate::progress;

/// Enough to fill the entity model's batches, and few enough for the bar to move.
const SENTENCES_A_THREAD: usize = 256;

/// The ways of finding mentions. Where they overlap, the longest mention wins, and then the user's own.
pub struct Recogniser {
    pub model: Option<EntityModel>,
    pub names: Option<NameList>,
    /// Whether to mark dates and amounts.
    pub values: bool,
}

impl Recogniser {
    fn find(&self, sentences: &[&str]) -> Result<Vec<Vec<Mention>>> {
        let entities = match &self.model {
            Some(model) => model.find(sentences)?,
            None => vec![Vec::new(); sentences.len()],
        };
        let unnamed = |entity: Entity| Mention { bytes: entity.span, kind: entity.kind, ..Mention::default() };
        let found = sentences.par_iter().zip(entities).map(|(sentence, entities)| {
            let mut found = self.names.as_ref().map(|names| names.find(sentence)).unwrap_or_default();
            found.extend(self.values.then(|| values::find(sentence)).into_iter().flatten().map(unnamed));
            found.extend(mentions::mended(sentence, entities).into_iter().map(unnamed));
            mentions::without_overlaps(found)
        });
        Ok(found.collect())
    }
}

/// Finds the documents' mentions and pairs. The result's `counts` say what was passed over.
pub fn extract(documents: Vec<Document>, recogniser: &Recogniser, rules: &PairRules) -> Result<Extraction> {
    let mut all = Extraction::default();
    let split: Vec<Result<Vec<Range<usize>>, &str>> = (documents.par_iter())
        .map(|Document { text, .. }| match rules.english_only.then(|| foreign_language(text)).flatten() {
            Some(language) => Err(language),
            None => Ok(sentences(text)),
        })
        .collect();
    let mut unread = Vec::new();
    for (document, split) in split.into_iter().enumerate() {
        match split {
            Ok(sentences) => unread.extend(sentences.into_iter().map(|bytes| Sentence { document, bytes })),
            Err(language) => all.counts.foreign.push((documents[document].source.clone(), language.to_owned())),
        }
    }
    all.counts.sentences = unread.len();

    let text = |sentence: &Sentence| &documents[sentence.document].text[sentence.bytes.clone()];
    let bar = progress::bar("Finding names", unread.len() as u64);
    for chunk in unread.chunks(SENTENCES_A_THREAD * rayon::current_num_threads()) {
        let found = recogniser.find(&chunk.iter().map(text).collect::<Vec<_>>())?;
        for (sentence, found) in chunk.iter().zip(found).filter(|(_, found)| !found.is_empty()) {
            all.mentions.extend(found.into_iter().map(|mention| Mention { sentence: all.sentences.len(), ..mention }));
            all.sentences.push(sentence.clone());
        }
        bar.inc(chunk.len() as u64);
    }

    let sentence = |mention: &Mention| &all.sentences[mention.sentence];
    all.mentions.par_chunk_by_mut(|a, b| sentence(a).document == sentence(b).document).for_each(|mentions| {
        resolve::name_all(mentions, |mention| text(sentence(mention)));
        let whole = &documents[sentence(&mentions[0]).document].text;
        let (mut bytes, mut characters) = (0, 0);
        for mention in mentions {
            let [start, end] = [mention.bytes.start, mention.bytes.end].map(|within| {
                let at = sentence(mention).bytes.start + within;
                characters += whole[bytes..at].chars().count();
                bytes = at;
                characters
            });
            mention.chars = start..end;
        }
    });

    let mut before = 0;
    for mentions in all.mentions.chunk_by(|a, b| a.sentence == b.sentence) {
        let sentence = sentence(&mentions[0]);
        let placed = |pair: Candidate| Candidate { first: before + pair.first, second: before + pair.second };
        match rules.pairs(text(sentence), mentions) {
            Some(pairs) => all.pairs.extend(pairs.into_iter().map(placed)),
            None => all.counts.crowded.push(documents[sentence.document].source.clone()),
        }
        before += mentions.len();
    }
    all.documents = documents;
    all.mark_nationalities();
    Ok(all)
}

/// The language of a text that is surely not English. Terse English, or a list of names, gets the benefit of the doubt.
fn foreign_language(text: &str) -> Option<&'static str> {
    let words: Vec<_> = text.split_whitespace().take(2000).collect();
    let english =
        words.iter().filter(|word| is_among(word, "the and of to with that from by has have were which")).count();
    if 12 * english >= words.len() {
        return None;
    }
    // Names say little about the language around them.
    let plain = words.iter().filter(|word| !word.starts_with(char::is_uppercase));
    let sample: String = plain.flat_map(|word| word.chars().chain([' '])).take(2000).collect();
    let found = whatlang::detect(&sample)?;
    let against_english =
        whatlang::Detector::with_allowlist(vec![found.lang(), whatlang::Lang::Eng]).detect(&sample)?;
    let varied = sample.split(' ').collect::<hashbrown::HashSet<_>>().len() > 8;
    let is_sure = found.script() != whatlang::Script::Latin || (varied && against_english.is_reliable());
    (found.lang() != whatlang::Lang::Eng && is_sure).then(|| found.lang().eng_name())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pretrained::{Checkpoint, Compute};

    fn extracted(texts: &[&str], model: Option<&str>) -> Extraction {
        let names = NameList::parse("Zoë Müller,PER\nLyon,LOC\nAcme,ORG,Acme Ltd").ok().filter(|_| model.is_none());
        let model = model.map(|name| EntityModel::open(&Checkpoint::find(name).unwrap(), Compute::cpu()).unwrap());
        let document = |(at, text): (usize, &&str)| Document {
            source: format!("{at}.txt"),
            columns: vec![],
            text: (*text).into(),
        };
        let documents = texts.iter().enumerate().map(document).collect();
        extract(documents, &Recogniser { model, names, values: true }, &PairRules::default()).unwrap()
    }

    fn named_pairs(found: &Extraction) -> Vec<String> {
        found
            .pairs
            .iter()
            .map(|p| format!("{} / {}", found.mentions[p.first].name, found.mentions[p.second].name))
            .collect()
    }

    #[test]
    fn pairs_come_with_exact_offsets_and_make_a_corpus() {
        let found =
            extracted(&["Nothing here.", "🙂 Hi.\r\nZoë Müller left Lyon's Acme. It shut. Acme shut in 1999."], None);
        assert_eq!(
            named_pairs(&found),
            ["Zoë Müller / Lyon", "Zoë Müller / Acme Ltd", "Lyon / Acme Ltd", "Acme Ltd / 1999"]
        );
        assert_eq!(
            found.mentions.iter().map(|m| m.chars.clone()).collect::<Vec<_>>(),
            [7..17, 23..27, 30..34, 45..49, 58..62]
        );
        assert_eq!((found.counts.sentences, found.sentences.len()), (5, 2));
        let pairs = [(1, 0), (0, 1), (3, 4)];
        let corpus = found.corpus(&pairs).unwrap();
        for (at, (head, tail)) in pairs.into_iter().enumerate() {
            let (spelled, marked) = (corpus.spell(&corpus.pairs()[at]), found.marked(head, tail));
            assert_eq!((spelled.sentence, spelled.head, spelled.tail), (marked.sentence, marked.head, marked.tail));
        }
    }

    #[test]
    fn any_spans_that_a_model_gives_point_at_their_text() {
        let text = "The café — O'Brien's, U.S.-led (東京) and “Jean-Luc” of the 🙂 e\u{301}cole. A.B. - al-X’s to the\u{a0}end. ".repeat(3);
        let found =
            extracted(&[&text], Some(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/encoders/bert-entities")));
        assert!(!found.mentions.is_empty());
        for (at, mention) in found.mentions.iter().enumerate() {
            let quoted: String = text.chars().skip(mention.chars.start).take(mention.chars.len()).collect();
            assert_eq!(quoted, found.mention_text(at));
        }
    }

    #[test]
    fn text_with_no_pairs_says_why() {
        let why = |text: &str| extracted(&[text], None).require_pairs().unwrap_err().to_string();
        assert!(why("It rained all day.").contains("found no names"));
        assert!(why("Lyon is big.").contains("no sentence has two names"));
        assert!(why(&"Lyon, Acme, ".repeat(100)).contains("skipped as lists"));
        assert!(why("Zoë Müller wurde in Lyon geboren und arbeitet seit vielen Jahren bei Acme, wo sie für die Entwicklung neuer Geräte zuständig ist.").contains("0.txt (German)"));
        assert!(why("La société Acme a été fondée à Lyon par une ingénieure qui travaillait depuis longtemps dans le secteur.").contains("(French)"));
        assert!(why("Компания была основана в Лионе.").contains("not being in English"));
        assert!(why("東京は日本の首都です。").contains("not being in English"));
    }

    #[test]
    fn terse_english_is_not_taken_for_another_language() {
        for text in [
            "Zoë Müller founded Acme. Jo joined Acme.",
            "Aspirin inhibits cyclooxygenase. Imatinib targets kinases.",
            "12 34",
            "Acme",
        ] {
            assert_eq!(foreign_language(text), None, "{text}");
        }
    }

    #[test]
    #[ignore = "downloads the entity model"]
    fn the_default_model_finds_whole_names() {
        let found = extracted(
            &["Dr. Jane Smith met Kim Jong-un. Smith lives in the U.S. and is happy."],
            Some("dslim/bert-base-NER"),
        );
        assert_eq!(named_pairs(&found), ["Jane Smith / Kim Jong-un", "Jane Smith / United States"]);
    }
}
