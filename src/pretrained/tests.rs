//! The heads against Hugging Face's answers, which `tests/fixtures/encoders/make.py` records.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use tch::{Device, Tensor};

use super::*;
use crate::nn::device;

const TEMPLATE: &str = "{sentence} {head} {mask} {tail}. {tail} is the {mask} of {head}.";
const MASKED: [&str; 3] = ["roberta-masked", "xlm-roberta-masked", "bert-masked"];

fn fixture(name: &str) -> PathBuf {
    std::path::absolute("tests/fixtures/encoders").unwrap().join(name)
}

fn tiny(name: &str) -> Checkpoint {
    Checkpoint::find(fixture(name).to_str().unwrap()).unwrap()
}

fn on_cpu(precision: Precision) -> Compute {
    Compute { device: Device::Cpu, precision }
}

fn masked(name: &str, precision: Precision) -> MaskedModel {
    MaskedModel::open(&tiny(name), on_cpu(precision)).unwrap()
}

fn prompt() -> Prompt {
    Prompt::new(TEMPLATE).unwrap()
}

fn marked(sentence: &str, head: &str, tail: &str) -> MarkedText {
    let span = |name: &str| sentence.find(name).map(|start| start..start + name.len()).unwrap();
    MarkedText { sentence: sentence.into(), head: span(head), tail: span(tail) }
}

/// Distinct sentences, of several lengths.
fn numbered(number: usize) -> MarkedText {
    marked(&format!("Ada {}was born in London in {number}.", "of the ".repeat(number % 7)), "Ada", "London")
}

fn embed(model: &MaskedModel, pairs: &[MarkedText]) -> Tensor {
    model.embed(&prompt(), pairs).unwrap()
}

fn message<T>(result: anyhow::Result<T>) -> String {
    format!("{:#}", result.err().expect("an error"))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Answers {
    model: String,
    masked: Vec<MaskedAnswer>,
    entities: Vec<EntitiesAnswer>,
    entailment: Vec<EntailmentAnswer>,
}

#[derive(Deserialize)]
struct MaskedAnswer {
    sentence: String,
    head: String,
    tail: String,
    states: Vec<f32>,
    guesses: Vec<(String, f32)>,
}

#[derive(Deserialize)]
struct EntitiesAnswer {
    text: String,
    entities: Vec<(String, String, f32)>,
}

#[derive(Deserialize)]
struct EntailmentAnswer {
    premise: String,
    hypothesis: String,
    entailment: f32,
    contradiction: f32,
}

impl Answers {
    fn all(file: &str) -> Vec<Self> {
        let all: Vec<_> =
            fs::read_to_string(fixture(file)).unwrap().lines().map(|l| serde_json::from_str(l).unwrap()).collect();
        assert_eq!(all.len(), 6);
        all
    }

    /// `slack` bounds the states' relative error, and a probability's absolute one.
    fn check(&self, checkpoint: &Checkpoint, compute: Compute, slack: f32) {
        let case = format!("{} in {:?}", self.model, compute.precision);
        let close =
            |found: f32, expected: f32| assert!((found - expected).abs() < slack, "{case}: {found}, not {expected}");
        let exact = compute.precision == Precision::Float32;
        if !self.masked.is_empty() {
            let model = MaskedModel::open(checkpoint, compute).unwrap();
            let pairs: Vec<_> = self.masked.iter().map(|row| marked(&row.sentence, &row.head, &row.tail)).collect();
            let states = model.embed(&prompt(), &pairs).unwrap();
            let expected = Tensor::from_slice2(&self.masked.iter().map(|row| &row.states).collect::<Vec<_>>());
            close(
                ((states.narrow(3, 0, 8).flatten(1, 3) - &expected).norm() / expected.norm()).try_into().unwrap(),
                0.0,
            );
            let words = model.top_words(&states.select(1, 1).select(1, 1), 2).unwrap();
            for (row, words) in self.masked.iter().zip(words).filter(|_| exact) {
                let whole = |piece: &'_ String| match checkpoint.config.model_type.as_str() {
                    "bert" => (!piece.starts_with("##") && !piece.ends_with(']')).then(|| piece.clone()),
                    _ => piece.strip_prefix(['Ġ', '▁']).filter(|word| !word.is_empty()).map(str::to_owned),
                };
                let expected = row.guesses.iter().filter_map(|(piece, chance)| Some((whole(piece)?, *chance)));
                assert_eq!(words.len(), 2);
                for (found, expected) in words.iter().zip(expected) {
                    assert_eq!(found.0, expected.0, "{case}");
                    close(found.1, expected.1);
                }
            }
        } else if !self.entailment.is_empty() {
            let pairs: Vec<_> = self.entailment.iter().map(|row| (&row.premise, &row.hypothesis)).collect();
            let verdicts = EntailmentModel::open(checkpoint, compute).unwrap().judge(&pairs).unwrap();
            for (at, row) in self.entailment.iter().enumerate() {
                close(verdicts[at].entailment, row.entailment);
                close(verdicts[at].contradiction, row.contradiction);
            }
        } else if exact || self.model.contains('/') {
            // Random weights leave tags so nearly tied that any rounding changes some.
            let texts: Vec<_> = self.entities.iter().map(|row| &row.text).collect();
            let found = EntityModel::open(checkpoint, compute).unwrap().find(&texts).unwrap();
            for (at, row) in self.entities.iter().enumerate() {
                let names: Vec<_> = found[at].iter().map(|e| (&row.text[e.span.clone()], &e.kind)).collect();
                assert_eq!(names, row.entities.iter().map(|e| (e.0.as_str(), &e.1)).collect::<Vec<_>>(), "{case}");
                found[at].iter().zip(&row.entities).for_each(|(found, expected)| close(found.score, expected.2));
            }
        }
    }
}

fn assert_tiny_models_match_hugging_face(device: Device) {
    let slacks =
        [(Precision::Float32, 1e-4), (Precision::Float16, 5e-3), (Precision::Bfloat16, 0.03), (Precision::Auto, 0.03)];
    for answers in Answers::all("tiny.jsonl") {
        for (precision, slack) in slacks {
            answers.check(&tiny(&answers.model), Compute { device, precision }, slack);
        }
    }
}

#[test]
fn tiny_models_answer_as_in_hugging_face() {
    assert_tiny_models_match_hugging_face(Device::Cpu);
}

#[test]
#[ignore = "needs a GPU"]
fn cuda_tiny_models_answer_as_in_hugging_face() {
    assert_tiny_models_match_hugging_face(device::select(device::Choice::Cuda(0)).unwrap().0);
}

#[test]
#[ignore = "downloads 4 GB of models"]
fn real_models_answer_as_in_hugging_face() {
    for answers in Answers::all("real.jsonl") {
        let checkpoint = Checkpoint::find(&answers.model).unwrap();
        assert_eq!(Checkpoint::find(&checkpoint.pinned()).unwrap().revision(), checkpoint.revision());
        answers.check(&checkpoint, on_cpu(Precision::Float32), 1e-4);
        answers.check(&checkpoint, on_cpu(Precision::Auto), 0.06);
    }
}

#[test]
fn a_vector_owes_nothing_to_its_batch_or_the_threads() {
    let pairs: Vec<_> = (0..40).map(numbered).collect();
    for precision in [Precision::Auto, Precision::Float32] {
        // Integer sums are exact, and must be: the least difference could tip a later rounding.
        let slack = if masked("bert-masked", precision).precision() == Precision::Int8 { 0.0 } else { 1e-5 };
        let with_threads = |threads: usize, pairs: &[MarkedText]| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| embed(&masked("roberta-masked", precision), pairs))
        };
        let together = with_threads(1, &pairs);
        assert!(together.equal(&with_threads(3, &pairs)));
        assert!(together.narrow(0, 5, 1).allclose(&with_threads(2, &pairs[5..6]), 0.0, slack, false));
    }
}

#[test]
fn special_tokens_typed_in_the_text_stay_text() {
    let typed = marked("<s> Ada <mask> [MASK] said </s> [SEP] in London <pad>.", "Ada <mask>", "[MASK]");
    for name in MASKED {
        let model = masked(name, Precision::Float32);
        let tokenizer = &model.encoder.tokenizer;
        let mask = tokenizer.mask().unwrap();
        let ids = prompt().fill(&typed, tokenizer, mask).unwrap().ids;
        let count = |id: u32| ids.iter().filter(|&&other| other == id).count();
        assert_eq!([count(ids[0]), count(mask), count(ids[ids.len() - 1])], [1, 2, 1], "{name}");
    }
}

#[test]
fn spacing_does_not_change_a_vector() {
    let model = masked("roberta-masked", Precision::Float32);
    let vector = |pair| model.embed(&prompt(), &[pair]).unwrap();
    let ragged = marked(" Ada\u{a0}Lovelace  was born\r\nin (London). ", " Ada\u{a0}Lovelace ", "London");
    assert!(vector(ragged).equal(&vector(marked("Ada Lovelace was born in (London).", "Ada Lovelace", "London"))));
    let verifier = EntailmentModel::open(&tiny("roberta-entailment"), Compute::cpu()).unwrap();
    assert_eq!(
        verifier.entails(&[("Ada\r\nis  in", " Rome")]).unwrap(),
        verifier.entails(&[("Ada is in", "Rome")]).unwrap()
    );
}

#[test]
fn a_long_sentence_is_trimmed_around_its_mentions() {
    let filler = "and the ".repeat(300);
    let sentence = format!("Paris {filler}director Ada said {filler}born in London closed {filler}Rome.");
    for name in MASKED {
        let model = masked(name, Precision::Float32);
        let tokenizer = &model.encoder.tokenizer;
        let filled = |pair| prompt().fill(&pair, tokenizer, tokenizer.mask().unwrap()).unwrap().ids;
        let (ids, short) = (filled(marked(&sentence, "Ada", "London")), filled(marked("Ada London.", "Ada", "London")));
        let holds = |text: &str| tokenizer.ids(text).is_ok_and(|part| ids.windows(part.len()).any(|run| run == part));
        assert!((124..=130).contains(&ids.len()), "{name}");
        assert!(holds(" director Ada said") && holds(" born in London closed") && !holds("Paris") && !holds(" Rome"));
        assert!(ids.ends_with(&short[short.len() - 12..]));
        assert_eq!(embed(&model, &[marked(&sentence, &sentence, "London")]).size(), [1, 2, 2, 32]);
    }
}

#[test]
fn a_long_premise_loses_its_end_and_the_hypothesis_nothing() {
    let model = EntailmentModel::open(&tiny("roberta-entailment"), on_cpu(Precision::Float32)).unwrap();
    let [long, longer] = [300, 400].map(|count| "and the ".repeat(count));
    let claims =
        [(&long, "Ada is in Rome."), (&longer, "Ada is in Rome."), (&long, "Ada is in Paris."), (&long, &long)];
    let chances = model.entails(&claims).unwrap();
    assert!((chances[0] - chances[1]).abs() < 1e-6 && (chances[0] - chances[2]).abs() > 1e-5);
}

#[test]
fn entities_are_found_to_the_end_of_a_long_text() {
    let model = EntityModel::open(&tiny("bert-entities"), Compute::cpu()).unwrap();
    let long = "Lovelace was born in Müller 東京. ".repeat(100);
    let found = model.find(&["", &long, " \n"]).unwrap();
    assert!(found[0].is_empty() && found[2].is_empty());
    assert!(found[1].is_sorted_by(|a, b| a.span.end <= b.span.start));
    assert!(found[1].last().unwrap().span.end > long.len() - 40);
    let letter = |c: char| c.is_ascii_alphabetic();
    assert!(
        found[1].iter().all(|e| !long[..e.span.start].ends_with(letter) && !long[e.span.end..].starts_with(letter))
    );
}

#[test]
fn mistakes_in_a_prompt_or_a_span_are_explained() {
    assert!(message(Prompt::new("{sentence} {head} [MASK] {tail}")).contains("has no {mask}"));
    assert!(message(Prompt::new("{sentense} {mask}")).contains("has {sentense}; its fields are"));
    assert!(message(Prompt::new("It is {mask}.")).contains("same for every pair"));
    let model = masked("roberta-masked", Precision::Float32);
    let wordy = Prompt::new(&format!("{{sentence}} {} {{mask}}", "the ".repeat(200))).unwrap();
    assert!(message(model.embed(&wordy, &[numbered(1)])).contains("shorten it"));
    let cut = MarkedText { sentence: "Zoë".into(), head: 0..3, tail: 0..1 };
    assert!(message(model.embed(&prompt(), &[cut])).contains("not within the sentence"));
}

#[test]
fn a_wrong_or_damaged_model_is_explained() {
    let changed = |file: &str, change: &dyn Fn(Vec<u8>) -> Option<Vec<u8>>| {
        let folder = tempfile::tempdir().unwrap();
        for entry in fs::read_dir(fixture("roberta-masked")).unwrap().flatten() {
            let bytes = fs::read(entry.path()).unwrap();
            if let Some(bytes) = if entry.file_name() == file { change(bytes) } else { Some(bytes) } {
                fs::write(folder.path().join(entry.file_name()), bytes).unwrap();
            }
        }
        let checkpoint = Checkpoint::find(folder.path().to_str().unwrap())?;
        _ = MaskedModel::open(&checkpoint, Compute::cpu())?.embed(&prompt(), &[numbered(1)])?;
        anyhow::Ok(checkpoint.revision().to_owned())
    };
    let configured =
        |old: &str, new: &str| changed("config.json", &|b| Some(String::from_utf8(b).ok()?.replace(old, new).into()));
    assert_eq!(changed("", &Some).unwrap(), tiny("roberta-masked").revision());
    assert_ne!(configured("1e-12", "1e-11").unwrap(), tiny("roberta-masked").revision());
    assert!(message(configured("\"roberta\"", "\"gpt2\"")).contains("type gpt2; use one of bert, roberta"));
    assert!(message(configured("\"gelu\"", "\"relu\"")).contains("only gelu"));
    assert!(message(configured(": 64", ": 65")).contains("config.json calls for [65, 32]"));
    assert!(message(changed("config.json", &|_| None)).contains("has no config.json"));
    assert!(message(changed("tokenizer.json", &|_| None)).contains("no tokenizer.json or vocab.txt"));
    assert!(message(changed("model.safetensors", &|_| None)).contains("no model.safetensors"));
    assert!(
        message(changed("model.safetensors", &|b| Some(b[..b.len() - 9].into()))).contains("not a whole safetensors")
    );
    assert!(message(Checkpoint::find("./no/such/folder")).contains("there is no folder"));
    assert!(message(EntityModel::open(&tiny("bert-masked"), Compute::cpu())).contains("does not tag entities"));
    assert!(message(EntailmentModel::open(&tiny("bert-entities"), Compute::cpu())).contains("no label \"entailment\""));
    let headless = masked("bert-entities", Precision::Float32);
    let state = embed(&headless, &[numbered(1)]).get(0).get(0);
    assert!(message(headless.top_words(&state, 1)).contains("without the head"));
}

#[test]
fn the_cache_embeds_only_what_is_new() {
    let (folder, model) = (tempfile::tempdir().unwrap(), masked("roberta-masked", Precision::Auto));
    let embedder = Embedder { model: &model, prompt: &prompt(), cache: folder.path() };
    assert_eq!(embedder.fill(30, |index| numbered(index % 10), Shard::ALL).unwrap(), 10);
    assert_eq!(embedder.missing(25, numbered).unwrap(), 15);
    let vectors = embedder.embed(25, numbered).unwrap();
    let rows = [24, 3, 11, 3];
    assert!(vectors.read(rows).unwrap().allclose(&embed(&model, &rows.map(numbered)), 1e-3, 1e-6, false));
    assert_eq!(embed(&model, &[]).size(), [0, 2, 2, 32]);
    assert_eq!(vectors.read([]).unwrap().size(), [0, 2, 2, 32]);
    assert_eq!(embedder.missing(25, numbered).unwrap(), 0);

    let swapped = |index| MarkedText { head: numbered(index).tail, tail: numbered(index).head, ..numbered(index) };
    assert_eq!(embedder.missing(25, swapped).unwrap(), 25);
    for other in [
        Embedder { prompt: &Prompt::new("{sentence} {mask} {mask}").unwrap(), ..embedder },
        Embedder { model: &masked("roberta-masked", Precision::Bfloat16), ..embedder },
        Embedder { model: &masked("bert-masked", Precision::Auto), ..embedder },
    ] {
        assert_eq!(other.missing(25, numbered).unwrap(), 25);
    }
}

#[test]
fn shards_fill_one_cache_at_once_and_a_cut_file_is_made_again() {
    let (folder, model) = (tempfile::tempdir().unwrap(), masked("roberta-masked", Precision::Auto));
    let embedder = Embedder { model: &model, prompt: &prompt(), cache: folder.path() };
    let shares = std::thread::scope(|scope| {
        let jobs = ["1/3", "2/3", "3/3"].map(|shard| scope.spawn(|| embedder.fill(60, numbered, shard.parse()?)));
        jobs.map(|job| job.join().unwrap().unwrap())
    });
    assert!(shares.iter().sum::<usize>() == 60 && !shares.contains(&0));
    assert_eq!(embedder.missing(60, numbered).unwrap(), 0);
    let before = embedder.embed(60, numbered).unwrap().read(0..60).unwrap();

    let first_in = |folder: &Path| fs::read_dir(folder).unwrap().next().unwrap().unwrap().path();
    fs::File::options().write(true).open(first_in(&first_in(folder.path()))).unwrap().set_len(1000).unwrap();
    assert!(shares.contains(&embedder.missing(60, numbered).unwrap()));
    assert!(embedder.embed(60, numbered).unwrap().read(0..60).unwrap().equal(&before));
    assert!(["0/3", "4/3", "3", "1/0"].iter().all(|shard| shard.parse::<Shard>().is_err()));
}
