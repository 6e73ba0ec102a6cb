//! What every model must do.

use rand::{RngExt, SeedableRng};

use crate::common::{Folder, project};

const TRAINED: [&str; 6] = ["etype-plus", "march", "march-ls-ld", "simon", "rel-lda", "rel-lda1"];

#[test]
fn a_saved_model_gives_its_own_answers_with_any_number_of_threads() {
    let (folder, test) = (Folder::new(), project("experiments/sample/news-test.json"));
    for model in TRAINED.into_iter().chain(["etype"]) {
        let [one, three] = [1, 3].map(|threads| {
            let run = format!("{model}-{threads}");
            let epochs = if model == "etype" { "" } else { "--set training.epochs=2" };
            folder.run(&format!("train {model} {epochs} --threads {threads} --out {run}"));
            folder.run(&format!("predict {run} '{test}' --threads {threads}"))
        });
        assert_eq!(one, three, "{model}");
        let saved: serde_json::Value = serde_json::from_str(&folder.read(&format!("{model}-1/scores.json"))).unwrap();
        assert_eq!(folder.json(&format!("evaluate {model}-1 '{test}' --json")), saved["test"], "{model}");
    }
}

#[test]
fn a_model_that_needs_types_refuses_a_corpus_with_none() {
    let folder = Folder::new();
    folder.write("plain.csv", "sentence,head,tail\nAda met Bo,Ada,Bo\n");
    for model in ["etype", "etype-plus"] {
        folder.refuses(&format!("train {model} --train plain.csv"), &["plain.csv", "types"]);
    }
}

/// Four relations, each with its own entities, type pairs and verbs. Only the entities tell which verbs belong together.
#[test]
fn training_finds_planted_relations() {
    let (folder, mut rng) = (Folder::new(), rand_pcg::Pcg64::seed_from_u64(1));
    let word =
        |number: usize| String::from_iter([number / 26, number % 26].map(|letter| (b'a' + letter as u8) as char));
    let rows = (0..6000).map(|row| {
        let relation = row % 4;
        let [head, tail, kind, verb] = [(); 4].map(|()| word(8 * relation + rng.random_range(0..8)));
        format!("H{head} v{verb} T{tail},H{head},T{tail},{kind},X,r{relation}\n")
    });
    folder.write("planted.csv", format!("sentence,head,tail,head_type,tail_type,label\n{}", String::from_iter(rows)));
    let ten_epochs_at = |rate: f64| format!("--set training.epochs=10 --set training.learning_rate={rate}");
    let cases = [
        ("etype-plus", ten_epochs_at(0.02)),
        ("march-ls-ld", ten_epochs_at(0.02)),
        ("simon", ten_epochs_at(0.005)),
        ("rel-lda1", String::new()),
    ];
    for (model, schedule) in cases {
        let score = |settings: &str| {
            let run =
                folder.json(&format!("train {model} --train planted.csv --set model.clusters=4 {settings} --json"));
            run["scores"]["train"]["ari"].as_f64().unwrap()
        };
        let (untrained, trained) = (score("--set training.epochs=0"), score(&schedule));
        // Finding the relations in two pairs scores 50, and which optimum is reached depends on the processor.
        assert!(untrained < 20.0 && trained > 45.0, "{model} went from ARI {untrained} to {trained}");
    }
}
