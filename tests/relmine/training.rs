//! The small-corpus rule, and the checks that keep `train`, `reproduce` and `compare` from misleading.

use std::process::Command;

use relmine::run::Run;

use crate::common::{Folder, project};

/// 140 steps, which is two passes over the sample in each of ten epochs.
const SHORT_RULE: &str = "--set training.small_corpus.min_steps=140";

fn capture_stderr(directory: &Folder, arguments: &str) -> String {
    String::from_utf8(directory.command(arguments).output().unwrap().stderr).unwrap()
}

fn copy_stored_run(directory: &Folder, model: &str) {
    let stored = project(&format!("tests/fixtures/runs/format-1/{model}"));
    assert!(Command::new("cp").args(["-r", &stored]).arg(directory.path(model)).status().unwrap().success());
}

#[test]
fn small_corpus_rule_equals_explicit_passes_and_repeats_from_the_run() {
    let directory = Folder::new();
    // Without more dispersion, so short a run collapses.
    let train = "train etype-plus --set corpus.dev=null --set model.beta=0.5";
    let outcome =
        &directory.json(&format!("{train} {SHORT_RULE} --set training.anneal=0.25 --out rule --json"))["outcome"];
    assert_eq!(
        outcome["schedule"],
        serde_json::json!({"passes_per_epoch": 2, "batch_divisor": 1, "learning_rate_scale": 40, "l2_divisor": 3192})
    );
    assert_eq!(outcome["kept_epoch"], 10);

    let explicit = "--set training.epochs=20 --set training.learning_rate=0.04 --set training.anneal=0.5";
    let explicit = format!("{explicit} --set training.l2={:e}", 1e-5 / 3192.0);
    let outcome = &directory.json(&format!("{train} {explicit} --out explicit --json"))["outcome"];
    assert_eq!(
        outcome["schedule"],
        serde_json::json!({"passes_per_epoch": 1, "batch_divisor": 1, "learning_rate_scale": 1, "l2_divisor": 1})
    );
    assert_eq!(outcome["epochs"], 20);

    directory.run("train rule/experiment.yaml --out repeated");
    for run in ["explicit", "repeated"] {
        assert_eq!(
            directory.read(&format!("{run}/assignments-train.csv")),
            directory.read("rule/assignments-train.csv")
        );
    }
}

#[test]
fn default_training_beats_the_untrained_model() {
    let directory = Folder::new();
    let trained = directory.json("train etype-plus --json");
    let untrained = directory.json("train etype-plus --set training.epochs=0 --json");
    for metric in ["b3_f1", "v_measure", "ari"] {
        let [trained, untrained] = [&trained, &untrained].map(|run| run["scores"]["test"][metric].as_f64().unwrap());
        assert!(trained > untrained, "{metric}: {trained}, untrained {untrained}");
    }
}

#[test]
fn collapsed_epoch_is_not_kept_though_its_dev_score_is_best() {
    let directory = Folder::new();
    // With one gold relation, a single cluster has the best B³.
    let rows = (0..400).map(|index| format!("H{0} met T{0},H{0},T{0},A{1},B,r\n", index % 40, index % 8));
    directory.write("pairs.csv", format!("sentence,head,tail,head_type,tail_type,label\n{}", String::from_iter(rows)));
    directory.run("train etype-plus --train pairs.csv --dev pairs.csv --set training.small_corpus.min_steps=1000 --set training.learning_rate=0.002 --out run");
    let run = Run::open(&directory.path("run")).unwrap();
    let history = run.history().unwrap();
    let kept = &history[run.outcome.kept_epoch - 1];
    assert!(history.iter().any(|epoch| epoch.dev_b3_f1 > kept.dev_b3_f1), "{history:?}");
    assert!(kept.effective_clusters > Some(4.0), "{history:?}");
    assert_eq!(Some(run.scores[&relmine::experiment::Split::Dev].b3_f1), kept.dev_b3_f1);
}

#[test]
fn early_stopping_restores_the_kept_epoch() {
    let directory = Folder::new();
    directory.run("train rel-lda1 --set training.epochs=200 --set training.patience=2 --out run");
    let run = Run::open(&directory.path("run")).unwrap();
    assert_eq!(run.outcome.epochs, run.outcome.kept_epoch + 2);
    let kept = &run.history().unwrap()[run.outcome.kept_epoch - 1];
    assert_eq!(Some(run.scores[&relmine::experiment::Split::Dev].b3_f1), kept.dev_b3_f1);
}

#[test]
fn table_reports_used_clusters_and_collapse() {
    let directory = Folder::new();
    directory.write(
        "pairs.csv",
        "sentence,head,tail,head_type,tail_type,label\nAl met Bo,Al,Bo,A,B,r\nCy met Di,Cy,Di,A,B,s\n",
    );
    directory.write("suite.yaml", "seeds: [1, 2]\nrows: [{ experiment: etype-plus, set: { training.epochs: 2 } }]");
    let printed = directory.run("reproduce suite.yaml --data pairs.csv --out out").replace("\n  ", " ");
    assert!(printed.contains("EType+: collapsed in 2 of 2 seeds"), "{printed}");
    assert!(directory.read("out/suite.md").contains("| EType+ | 10 | 1 |"));
    assert!(directory.read("out/suite.csv").ends_with(",1.0000\n"));
    let notes = capture_stderr(&directory, "train etype-plus --train pairs.csv --set training.epochs=2");
    assert!(notes.contains("the model is collapsed"), "{notes}");
}

#[test]
fn suite_overrides_apply_only_to_the_models_that_use_them() {
    let directory = Folder::new();
    let list_jobs = |arguments: &str| directory.run(&format!("reproduce table5 --list {arguments}"));
    let default_jobs = list_jobs("");
    for job in list_jobs("--set training.learning_rate=0.5").lines() {
        let ignores_key = ["RelLDA", "EType,", "Untrained"].iter().any(|name| job.contains(name));
        assert_eq!(default_jobs.contains(job), ignores_key, "{job}");
    }
}

#[test]
fn overrides_and_sweeps_that_would_mislabel_rows_are_refused() {
    let directory = Folder::new();
    directory.write("inner.yaml", "rows: [{ experiment: rel-lda }, { experiment: march }]");
    let rates = "{ training.learning_rate: [0.1, 0.2] }";
    let cases = [
        (format!("rows: [{{ experiment: rel-lda, sweep: {rates} }}]"), "", "`rel_lda` uses only"),
        (format!("sweep: {rates}\nrows: [{{ experiment: march }}, {{ experiment: etype }}]"), "", "`etype` uses no"),
        (format!("rows: [{{ rows_of: inner.yaml, sweep: {rates} }}]"), "", "same settings"),
        (format!("rows: [{{ experiment: march, sweep: {rates} }}]"), "--set training.learning_rate=0.05", "is swept"),
        (format!("sweep: {rates}\nrows: [{{ experiment: march, sweep: {rates} }}]"), "", "is swept"),
        ("rows: [{ rows_of: sweep, set: { training.learning_rate: 0.05 } }]".to_owned(), "", "is swept"),
        ("rows: [{ experiment: etype, set: { training.epochs: 3 } }]".to_owned(), "", "`etype` uses no"),
        ("set: { training.l2: 1 }\nrows: [{ experiment: rel-lda }]".to_owned(), "", "no row uses `training.l2`"),
        ("rows: [{ experiment: rel-lda }]".to_owned(), "--set training.l2=1", "no row uses `training.l2`"),
    ];
    for (suite, arguments, expected) in cases {
        directory.write("suite.yaml", suite);
        directory.refuses(&format!("reproduce suite.yaml --list {arguments}"), &[expected]);
    }
}

#[test]
fn test_file_requires_a_chosen_training_corpus() {
    let directory = Folder::new();
    directory.write("test.csv", "sentence,head,tail,head_type,tail_type,label\nAl met Bo,Al,Bo,PER,PERSON,met\n");
    directory.run("init");
    for arguments in ["etype --test test.csv", "etype --dev test.csv", "experiments/etype.yaml --test test.csv"] {
        directory.refuses(&format!("train {arguments}"), &["invented sample", "--train", "--data"]);
    }
    // The second call finds the finished run, and repeats its notes.
    for _ in 0..2 {
        let notes = capture_stderr(&directory, "train etype --data sample --test test.csv --out run");
        assert!(notes.contains("on test.csv, the run never saw the types PER. "), "{notes}");
    }
    directory.write("corpus.yaml", "train: test.csv");
    for data in ["test.csv", "corpus.yaml"] {
        let run = directory.json(&format!("train etype --data {data} --test test.csv --json"));
        assert_eq!(run["outcome"]["training_pairs"], 1);
    }
}

#[test]
fn different_run_error_names_the_key_and_never_advises_deletion() {
    let directory = Folder::new();
    directory.write("pairs.csv", "sentence,head,tail,label\nAl met Bo,Al,Bo,met\n");
    directory.run("train rel-lda --out run");
    directory.write("run/relations.yaml", "relations: []\n");
    let cases = [
        ("rel-lda --set model.clusters=4", "`model.clusters` is 10 in that run and 4 in this command. "),
        ("rel-lda --set training.patience=4", "`training.patience` is unset in that run and 4 in this command. "),
        ("rel-lda --seed 2", "`seed` is 1 in that run and 2 in this command. "),
        ("etype", "`model.kind` is \"rel_lda\" in that run and \"etype\" in this command. "),
        ("rel-lda --data sample --test pairs.csv", "`corpus.test` has different file contents. "),
        ("rel-lda --set corpus.dev=null", "`corpus.dev` is set only in that run. "),
        ("rel-lda --set corpus.transfer.other_types=X", "`corpus.transfer.other_types` is \"MISC\" in that run"),
    ];
    for (arguments, expected) in cases {
        let error = capture_stderr(&directory, &format!("train {arguments} --out run"));
        assert!(error.contains(&format!("holds a different run: {expected}")) && !error.contains("elet"), "{error}");
    }
}

#[test]
fn changed_local_encoder_is_a_different_run() {
    let directory = Folder::new();
    let encoder = project("tests/fixtures/encoders/roberta-masked");
    assert!(Command::new("cp").args(["-r", &encoder]).arg(directory.path("encoder")).status().unwrap().success());
    let train =
        format!("train prompt --train '{}' --set model.encoder=encoder", project("tests/fixtures/runs/pairs.json"));
    let run = directory.json(&format!("{train} --json"))["run"].as_str().unwrap().to_owned();

    // The identity of an earlier run hashed the encoder's path. It is the same run while the files are unchanged.
    let record = format!("{run}/run.json");
    let identity = Run::open(&directory.path(&run)).unwrap().record.identity;
    directory.write(&record, directory.read(&record).replace(&identity, &"0".repeat(64)));
    assert!(capture_stderr(&directory, &train).contains("already holds this run"));

    directory.write("encoder/config.json", directory.read("encoder/config.json") + "\n");
    directory.refuses(&format!("{train} --out {run}"), &["`model.encoder` has different file contents"]);
    assert_ne!(directory.json(&format!("{train} --json"))["run"], run);
}

#[test]
fn stored_experiment_files_keep_their_identity_and_ignored_keys() {
    let directory = Folder::new();
    for model in ["etype", "etype-plus", "march", "march-ls-ld", "simon", "rel-lda", "rel-lda1"] {
        let run = Run::open(project(&format!("tests/fixtures/runs/format-1/{model}")).as_ref()).unwrap();
        assert_eq!(run.experiment.identity(&run.record.inputs).unwrap(), run.record.identity, "{model}");
    }
    copy_stored_run(&directory, "rel-lda");
    let path = "rel-lda/experiment.yaml";
    directory.write(path, directory.read(path).replace("anneal: 1.0", "anneal: 0.99"));
    assert_eq!(Run::open(&directory.path("rel-lda")).unwrap().experiment.training.anneal, 0.99);
}

#[test]
fn compare_resamples_documents_stored_or_read_from_the_corpus() {
    let directory = Folder::new();
    // 40 documents of 2 sentences, with 2 rows for each sentence.
    let write_corpus = |document_column: &str| {
        let rows = (0..160).map(|index| {
            format!("Al w{} Bo,Al,Bo,A{},B,r{},d{}\n", index / 2, index / 4 % 3, index / 4 % 5, index / 4)
        });
        let header = format!("sentence,head,tail,head_type,tail_type,label,{document_column}");
        directory.write("pairs.csv", format!("{header}\n{}", String::from_iter(rows)));
    };
    let train_and_compare = |prefix: &str| {
        directory.run(&format!("train etype --train pairs.csv --out {prefix}1"));
        directory.run(&format!("train etype --train pairs.csv --set model.clusters=2 --out {prefix}2"));
        directory.json(&format!("compare {prefix}1 {prefix}2 --json"))
    };
    let get_units = |result: &serde_json::Value| format!("{} {}", result[0]["resampled_count"], result[0]["resampled"]);

    write_corpus("remark");
    let by_sentence = train_and_compare("sentences");
    assert_eq!(get_units(&by_sentence), "80 \"sentences\"");
    write_corpus("document");
    let by_document = train_and_compare("run");
    assert_eq!(get_units(&by_document), "40 \"documents\"");
    assert_eq!(directory.json("compare sentences1 sentences2 --json"), by_sentence);

    for run in ["run1", "run2"] {
        std::fs::remove_file(directory.path(&format!("{run}/document-ids.json"))).unwrap();
    }
    assert_eq!(directory.json("compare run1 run2 --json"), by_document);
    assert!(directory.run("compare run1 run2").contains("resamples 40 documents"));
    write_corpus("remark");
    let printed = directory.run("compare run1 run2").replace("\n  ", " ");
    assert!(printed.contains("resamples 160 pairs") && printed.contains("pairs.csv has changed"), "{printed}");
}

/// No entity repeats, so only the L2 penalty moves the clusters. A random map of 40 type pairs fills about 25 of 40.
#[test]
fn l2_does_not_merge_the_clusters_of_a_small_corpus() {
    let directory = Folder::new();
    let format_row =
        |index| format!("\th{index}\tt{index}\tT{}-T{}\t\t\th{index} met t{index}\t\t\n", index % 8, index / 8 % 5);
    directory.write("pairs.tsv", (0..2000).map(format_row).collect::<String>());
    let outcome = &directory.json("train etype-plus --train pairs.tsv --set model.clusters=40 --json")["outcome"];
    assert!(outcome["clusters_used"].as_u64().unwrap() >= 20 && outcome["kept_epoch"] == 10, "{outcome}");
}
