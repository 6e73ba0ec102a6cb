use super::*;
use crate::features::Feature::{
    ContentWords, Head, HeadType, PathPattern, PosPattern, Tail, TailType, Trigger, TypePair,
};
use crate::nn::autoencoder::Rule;

fn shipped(name: &str) -> Experiment {
    Experiment::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("experiments/{name}.yaml")), &[]).unwrap()
}

fn read(text: &str, overrides: &[&str]) -> Result<Experiment> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mine.yaml");
    std::fs::write(&path, text).unwrap();
    Experiment::read(&path, &Vec::from_iter(overrides.iter().map(|set| set.parse().unwrap())))
}

const MINE: &str = "corpus:\n  train: pairs.tsv\nmodel:\n  kind: autoencoder\n  features: [type_pair]\n  clusters: 4\ntraining:\n  optimiser: adam\n";

#[test]
fn the_shipped_experiments_hold_the_values_of_table_4() {
    let annealed = 0.5_f64.powf(0.25);
    let table = [
        ("march", Rule::Adagrad, 0.1, 1.0, None, 1e-7, -0.1, 0.0),
        ("march-ls-ld", Rule::Adagrad, 0.005, 1.0, None, 1e-7, 0.01, 0.02),
        ("simon", Rule::Adam, 0.005, annealed, Some(10), 2e-11, 0.01, 0.02),
        ("etype-plus", Rule::Adam, 0.001, annealed, Some(10), 1e-5, 0.01, 0.02),
    ];
    for (name, rule, rate, anneal, patience, l2, alpha, beta) in table {
        let Experiment { model: Settings::Autoencoder(model), training, .. } = shipped(name) else { panic!("{name}") };
        assert_eq!(
            (training.optimiser, training.learning_rate, training.patience, training.l2),
            (rule, rate, patience, l2),
            "{name}"
        );
        assert!((training.anneal - anneal).abs() < 1e-12, "{name}");
        assert_eq!((training.epochs, training.batch_size, model.alpha, model.beta), (10, 100, alpha, beta), "{name}");
        assert_eq!((model.entity_dimension, model.negatives, model.noise_power), (10, 5, 0.75), "{name}");
        let features = match name {
            "simon" => vec![],
            "etype-plus" => vec![TypePair],
            _ => vec![Trigger, TypePair, HeadType, TailType, Head, Tail, PathPattern, PosPattern, ContentWords],
        };
        assert_eq!(model.features, features);
        assert_eq!(model.pcnn.map(|pcnn| (pcnn.word_dimension, pcnn.filters)), (name == "simon").then_some((50, 230)));
    }
}

#[test]
fn a_mistake_names_the_line_the_key_and_the_choices() {
    let mistakes = [
        (
            "clusters",
            "clustrs",
            "line 6: `model.clustrs`: unknown field `clustrs`, expected one of `clusters`, `features`",
        ),
        ("clusters: 4", "clusters: 0", "line 6: `model.clusters`: expected a whole number from 1 to 2000"),
        ("type_pair", "types", "line 5: `model.features`: unknown variant `types`, expected one of `type_pair`"),
        ("type_pair", "", "line 5: `model.features`: the encoder needs"),
        ("autoencoder", "lda", "line 4: `model.kind`: unknown variant `lda`, expected one of `etype`, `autoencoder`"),
        (
            "adam",
            "adamw",
            "line 8: `training.optimiser`: unknown variant `adamw`, expected one of `adam`, `adagrad`, `sgd`",
        ),
        (
            "training:",
            "trainer:",
            "`trainer`: unknown field `trainer`, expected one of `name`, `seed`, `corpus`, `model`, `training`",
        ),
        ("  train:", "  tran:", "line 2: `corpus.tran`: unknown field `tran`"),
        ("  clusters", "\tclusters", "indent with spaces"),
    ];
    for (right, wrong, expected) in mistakes {
        let error = read(&MINE.replace(right, wrong), &[]).unwrap_err().to_string();
        assert!(error.contains("mine.yaml: ") && error.contains(expected), "{error}");
    }
    let error = read(MINE, &["training.epoch=3"]).unwrap_err().to_string();
    assert!(
        error.contains("as overridden: `training.epoch`: unknown field `epoch`, expected one of `epochs`"),
        "{error}"
    );
}

#[test]
fn letter_case_and_hyphens_are_forgiven() {
    let typed =
        MINE.replace("model", "Model").replace("type_pair", "Type-Pair").replace("optimiser: adam", "Optimizer: Adam");
    let (typed, clean) =
        (read(&format!("\u{feff}{}", typed.replace('\n', "\r\n")), &[]).unwrap(), read(MINE, &[]).unwrap());
    assert_eq!((typed.model, typed.training), (clean.model, clean.training));
}

#[test]
fn paths_start_from_the_file_unless_overridden() {
    let experiment = read(MINE, &["corpus.dev=dev.tsv", "model.clusters=7"]).unwrap();
    assert!(
        experiment.corpus.train.files[0].parent().unwrap().file_name().unwrap().to_string_lossy().starts_with(".tmp")
    );
    assert_eq!(experiment.corpus.dev.unwrap().files, [std::env::current_dir().unwrap().join("dev.tsv")]);
    assert_eq!(experiment.model.clusters(), Some(7));
}

#[test]
fn an_override_keeps_a_prompt_as_text() {
    for prompt in ["{sentence} Q: {head} {mask} {tail} # ?", "{head} {mask}", "{mask}"] {
        assert_eq!(format!("model.prompt={prompt}").parse::<Override>().unwrap().value, prompt);
    }
}

#[test]
fn a_resolved_experiment_reads_back() {
    let experiment = shipped("simon");
    assert_eq!(read(&serde_yaml::to_string(&experiment).unwrap(), &[]).unwrap(), experiment);
}

#[test]
fn explicit_values_override_the_small_corpus_rule() {
    const RULE: &str = "  epochs: 10\n  small_corpus: { min_steps: 700, max_learning_rate_scale: 4 }\n";
    let edited = RULE.replace("10", "25");
    let edited_rate = format!("{RULE}  learning_rate: 0.05\n");
    // (keys under `training`, overrides, expected min_steps and max_learning_rate_scale)
    let cases: [(&str, &[&str], _); 13] = [
        ("", &[], Some((5000, 40))),
        ("", &["model.pcnn.filters=8"], Some((2000, 5))),
        ("  learning_rate: 0.01\n", &[], Some((5000, 1))),
        ("  epochs: 10\n", &[], None),
        ("  Epochs: 10\n", &[], None),
        ("  small_corpus: null\n", &[], None),
        ("", &["training.epochs=10"], None),
        (RULE, &["training.batch_size=50"], Some((700, 4))),
        (RULE, &["training.epochs=10"], None),
        (RULE, &["training.learning_rate=0.001"], Some((700, 1))),
        (RULE, &["training.small_corpus.min_steps=5", "training.epochs=3"], None),
        (&edited, &[], None),
        (&edited_rate, &[], Some((700, 1))),
    ];
    for (keys, overrides, expected) in cases {
        let experiment = read(&format!("{MINE}{keys}"), overrides).unwrap();
        let rule = experiment.training.small_corpus.map(|rule| (rule.min_steps, rule.max_learning_rate_scale));
        assert_eq!(rule, expected, "{keys:?} with {overrides:?}");
        assert_eq!(read(&serde_yaml::to_string(&experiment).unwrap(), &[]).unwrap(), experiment);
    }
    for (set, expected) in [("training.l2=0", 4), ("training.batch_size=100", 1)] {
        let experiment = read(&format!("{MINE}  small_corpus: {{ max_batch_divisor: 4 }}\n"), &[set]).unwrap();
        assert_eq!(experiment.training.small_corpus.unwrap().max_batch_divisor, expected, "{set}");
    }
    let overrides = ["training.learning_rate=0.1", "training.small_corpus.max_learning_rate_scale=2"];
    let rule = read(&format!("{MINE}{RULE}"), &overrides).unwrap().training.small_corpus.unwrap();
    assert_eq!(rule.max_learning_rate_scale, 2);
    for (overrides, expected) in [(&[][..], true), (&["training.l2=1e-5"], false)] {
        let experiment = read(&format!("{MINE}  small_corpus: {{ scale_l2: true }}\n"), overrides).unwrap();
        assert_eq!(experiment.training.small_corpus.unwrap().scale_l2, expected, "{overrides:?}");
    }
    let error = read(MINE, &["training.epochs=3", "training.small_corpus.min_steps=5"]).unwrap_err().to_string();
    assert!(error.contains("`training.small_corpus`: it has no effect"), "{error}");
}

#[test]
fn training_keys_that_the_model_ignores_are_refused() {
    let cases: [(&str, &str, &[&str], _); 7] = [
        ("rel_lda", "epochs: 5, patience: 2", &["training.epochs=7"], None),
        ("rel_lda", "", &["training.learning_rate=0.001"], Some("as overridden: `training.learning_rate`")),
        ("rel_lda", "", &["training.small_corpus.min_steps=9"], Some("`training.small_corpus`")),
        ("rel_lda", "Batch-Size: 5", &[], Some("line 3: `training.batch_size`")),
        ("etype", "", &["training.epochs=3"], Some("`etype` uses no `training` key")),
        ("prompt", "epochs: 3", &[], Some("`prompt` uses no `training` key")),
        ("etype", "epochs: 10", &[], None),
    ];
    for (kind, keys, overrides, expected) in cases {
        let text = format!("corpus: {{ train: a.tsv }}\nmodel: {{ kind: {kind} }}\ntraining: {{ {keys} }}\n");
        let error = read(&text, overrides).err().map(|error| error.to_string());
        assert_eq!(error.is_some(), expected.is_some(), "{text}: {error:?}");
        assert!(error.as_ref().zip(expected).is_none_or(|(error, expected)| error.contains(expected)), "{error:?}");
    }
}

#[test]
fn march_scales_l2_by_batch_size_over_corpus_size() {
    for (name, expected) in [("march", 1e-7 * 100.0 / 2000.0), ("march-ls-ld", 5e-9), ("etype-plus", 1e-5)] {
        assert!((shipped(name).training.compute_weight_decay(2000) / expected - 1.0).abs() < 1e-12, "{name}");
    }
}

#[test]
fn shipped_experiments_follow_the_paper_at_the_size_of_nyt_fb() {
    for name in ["etype-plus", "march", "march-ls-ld", "simon"] {
        let training = shipped(name).training;
        assert!(Schedule::new(&training, 611).passes_per_epoch > 1, "{name}");
        let effective = Schedule::new(&training, 1_950_557).apply_to(&training);
        assert_eq!(effective, Training { small_corpus: None, ..training }, "{name}");
    }
}
