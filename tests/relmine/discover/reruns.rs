//! A rerun is a transaction, only adds to the run, and remembers the earlier options.

use std::process::Stdio;
use std::time::Duration;

use super::*;

#[test]
fn a_failed_rerun_or_recut_leaves_the_run_as_it_was() {
    let folder = folder();
    folder.run(&discover("news.csv --limit 2"));
    let before = hash_files(&folder.path("run"));
    // The last one fails after the new model has been fitted.
    let not_a_verifier = format!("--set 'verifier={}'", encoder("bert-masked"));
    for options in ["--clusters 500", "--set model.encoder=./mistyped", "--set screen=./mistyped", &not_a_verifier] {
        folder.refuses(&format!("discover news.csv --out run {options}"), &[]);
        assert_eq!(hash_files(&folder.path("run")), before, "{options}");
    }
    folder.refuses("relations run --clusters 500", &["at most"]);
    assert_eq!(hash_files(&folder.path("run")), before);
    assert_eq!(triples(&folder), FOUND);
}

#[test]
fn a_failed_first_run_is_resumed_with_the_same_documents_or_others() {
    let folder = folder();
    for options in ["--limit 2 --log-calls run/calls.jsonl", "--limit 2", ""] {
        folder.refuses(&discover(&format!("news.csv --clusters 500 {options}")), &["cannot make 500 clusters"]);
    }
    folder.refuses("export run", &["unfinished"]);
    folder.run(&discover("news.csv"));
    assert_eq!(triples(&folder), FOUND);
}

#[test]
fn a_killed_rerun_leaves_the_run_as_it_was_and_can_be_resumed() {
    let folder = folder();
    folder.run(&discover("news.csv --limit 1"));
    let before = hash_files(&folder.path("run"));
    let earlier_triples = triples(&folder);
    // The verifier's cache is opened after the model is fitted, so holding its lock blocks the rerun there.
    let caches: Vec<_> =
        list_files(&folder.path(".cache/entailment-scores")).iter().map(|path| File::open(path).unwrap()).collect();
    for cache in &caches {
        cache.lock().unwrap();
    }
    let mut child =
        folder.command("discover news.csv --out run").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while !folder.path("run/.pending-staging/guesses.json").exists() {
        assert!(child.try_wait().unwrap().is_none(), "expected the rerun to block");
        std::thread::sleep(Duration::from_millis(5));
    }
    assert_eq!(triples(&folder), earlier_triples);
    child.kill().unwrap();
    child.wait().unwrap();
    for cache in &caches {
        cache.unlock().unwrap();
    }
    assert_eq!(hash_files(&folder.path("run")), before);

    folder.run("discover news.csv --out run");
    assert_eq!(triples(&folder), FOUND);
    assert_eq!(hash_files(&folder.path("run")).len(), list_files(&folder.path("run")).len());
}

#[test]
fn a_rerun_drops_documents_only_on_request() {
    let folder = discovered();
    let before = hash_files(&folder.path("run"));
    folder.refuses(&discover("news.csv --limit 2"), &["lacks 1 of the 3 documents", "news.csv:4", "--drop-missing"]);
    assert_eq!(hash_files(&folder.path("run")), before);
    folder.run(&discover("news.csv --limit 1 --drop-missing"));
    assert_eq!(triples(&folder), [FOUND[0], FOUND[2]]);
}

#[test]
fn a_text_file_may_be_rewritten_but_not_replaced_by_another_of_the_same_name() {
    let folder = folder();
    for text in &TEXTS[..2] {
        folder.write("a.txt", text);
        folder.run(&discover("a.txt"));
    }
    folder.write("other/a.txt", TEXTS[2]);
    let output = folder.command("discover a.txt --out ../run").current_dir(folder.path("other")).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("lacks 1 of the 1 documents"), "{output:?}");
}

#[test]
fn a_rerun_keeps_every_marked_pair_of_a_sentence() {
    let folder = folder();
    let sentence = "Ann was born in Lima in Peru.";
    folder.write("pairs.csv", format!("sentence,head,tail\n{sentence},Ann,Lima\n{sentence},Lima,Peru\n"));
    folder.run(&discover("pairs.csv"));
    folder.refuses(&discover("pairs.csv --limit 1"), &["1 of the 2", "--drop-missing"]);
}

#[test]
fn a_rerun_remembers_each_option_until_it_is_overridden() {
    let folder = folder();
    folder.write("news.csv", folder.read("news.csv").replace("id,text", "text,story"));
    let options = "--text-column story --clusters 2 --seed 7 --set pairs.most_names=9 --set precision=float32";
    folder.run(&discover(&format!("news.csv --limit 2 {options}")));
    let get_state = || {
        let record = read_json(&folder, "run/discovery.json");
        let experiment: Value = serde_yaml::from_str(&folder.read("run/experiment.yaml")).unwrap();
        let clusters = &read_json(&folder, "run/findings.json")["clusters"];
        let settings = &record["settings"];
        json!([
            clusters,
            experiment["seed"],
            settings["pairs"]["most_names"],
            settings["precision"],
            experiment["model"]["precision"]
        ])
    };
    for options in ["", "--experiment prompt --settings settings.yaml --set pairs.most_words_apart=11"] {
        folder.run(&format!("discover news.csv --out run {options}"));
        assert_eq!(get_state(), json!([2, 7, 9, "float32", "float32"]), "{options}");
        assert_eq!(triples(&folder), FOUND);
    }
    folder.run("relations run --clusters 3");
    folder.run("discover news.csv --out run --set Pairs.Most-Names=10 --set precision=auto");
    assert_eq!(get_state(), json!([3, 7, 10, null, "auto"]));
    folder.refuses("discover news.csv --out run --no-names", &["no names"]);
    folder.refuses("discover news.csv --out run --seed 1", &["seed 7", "--out"]);
}

#[test]
fn a_rerun_remembers_the_text_column_of_a_renamed_input() {
    let folder = folder();
    let rows = TEXTS.map(|text| format!("Cy Ott went to Rome to see the people who work at Acme.,\"{text}\"\n"));
    folder.write("news.csv", format!("text,story\n{}", rows.concat()));
    folder.run(&discover("news.csv --text-column story"));
    fs::rename(folder.path("news.csv"), folder.path("renamed.csv")).unwrap();
    folder.run("discover renamed.csv --out run");
    assert_eq!(triples(&folder), FOUND);

    folder.write("renamed.csv", format!("text,body\n{}", rows.concat()));
    folder.refuses("discover renamed.csv --out run", &["--text-column \"story\", which run remembers"]);
    folder.run("discover renamed.csv --out run --text-column body");
}

#[test]
fn a_rerun_follows_a_local_encoder_that_has_moved_or_changed() {
    let folder = folder();
    for file in list_files(encoder("roberta-masked").as_ref()) {
        folder.write(&format!("first/{}", file.file_name().unwrap().display()), fs::read(&file).unwrap());
    }
    folder.run("discover news.csv --names names.csv --settings settings.yaml --set model.encoder=first --out run");
    let first_revision = read_json(&folder, "run/model/prompt.json")["revision"].clone();
    fs::rename(folder.path("first"), folder.path("second")).unwrap();
    folder.run("discover news.csv --out run --set model.encoder=second");

    folder.write("second/config.json", folder.read("second/config.json") + "\n");
    let mut from_elsewhere = folder.command("discover ../news.csv --out .");
    assert!(from_elsewhere.current_dir(folder.path("run")).output().unwrap().status.success());
    assert_ne!(read_json(&folder, "run/model/prompt.json")["revision"], first_revision);
}

#[test]
fn one_precision_reaches_every_model() {
    let folder = folder();
    folder.run(&discover("news.csv --set precision=float32"));
    folder.run(&discover("news.csv --set precision=bfloat16"));
    // Each model has a cache directory for each precision.
    let directory_counts =
        ["embeddings", "entailment-scores"].map(|name| fs::read_dir(folder.path(".cache").join(name)).unwrap().count());
    assert_eq!(directory_counts, [2, 4]);
}

#[test]
fn the_default_directory_is_updated_or_refused_but_never_renumbered() {
    let folder = folder();
    let arguments = discover("news.csv").replace(" --out run", "");
    folder.run(&arguments);
    let edited = folder.read("news.csv").replace("born in Rome", "born in Oslo").replace("left.", "left early.");
    folder.write("news.csv", edited.replace("Acme bought", "Then Acme bought"));
    folder.run(&arguments);
    assert!(folder.run("export runs/news").contains("Bo Lind,born in,Oslo"));

    folder.write("runs/news/findings.json", "{\"documents\"");
    assert!(folder.run("export runs/news").contains("Bo Lind,born in,Oslo"));
    folder.write("runs/news/discovery.json", "{\"format\"");
    folder.refuses(&arguments, &["discovery.json is damaged", "copy runs/news/relations.yaml"]);
    assert_eq!(fs::read_dir(folder.path("runs")).unwrap().count(), 1);
}

#[test]
fn a_rerun_inserts_into_a_symlinked_review_and_keeps_its_comments_in_place() {
    let folder = folder();
    folder.write("first.txt", "Zoë Roe was born in Oslo.");
    folder.run(&discover("first.txt"));
    let relations = "relations:\n  # checked\n  - name: born in # mine\n    statement: '{head} was born in {tail}'\n";
    let entities = "\n# cities\nentities:\n  Roma: [Rome] # Italian\n";
    folder.write("review.yaml", format!("{relations}{entities}"));
    fs::remove_file(folder.path("run/relations.yaml")).unwrap();
    std::os::unix::fs::symlink("../review.yaml", folder.path("run/relations.yaml")).unwrap();
    folder.run(&discover("first.txt news.csv"));
    let review = folder.read("review.yaml");
    assert!(review.starts_with(relations) && review.ends_with(entities) && review.contains("acquired"), "{review}");
    folder.refuses("export run --out review.yaml", &["would replace the input"]);
}

#[test]
fn a_run_of_a_suite_is_not_recut() {
    let folder = Folder::new();
    let row = json!({"name": "Prompt", "experiment": "prompt", "set": {"model.encoder": encoder("roberta-masked")}});
    folder.write("suite.yaml", json!({"title": "One", "seeds": [1], "rows": [row]}).to_string());
    let reproduce = format!("reproduce suite.yaml --data '{}' --out tables", project("tests/fixtures/runs/pairs.json"));
    folder.run(&format!("{reproduce} --job 0"));
    let run = fs::read_dir(folder.path("tables/runs")).unwrap().next().unwrap().unwrap().path();
    let before = hash_files(&run);
    folder.refuses(&format!("relations '{}' --clusters 3", run.display()), &["belongs to a suite", "cut the copy"]);
    assert_eq!(hash_files(&run), before);
    fs::rename(run, folder.path("copy")).unwrap();
    assert_eq!(folder.json("relations copy --clusters 3 --json")["clusters"], 3);
}
