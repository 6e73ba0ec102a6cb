//! Tables, figures and sweeps.

use std::collections::HashMap;

use crate::common::{Folder, project};

fn rows(folder: &Folder, name: &str) -> Vec<HashMap<String, String>> {
    csv::Reader::from_path(folder.path(name)).unwrap().deserialize().map(Result::unwrap).collect()
}

fn number(row: &HashMap<String, String>, column: &str) -> f64 {
    row[column].parse().unwrap()
}

#[test]
fn one_command_makes_every_table_and_figure() {
    let folder = Folder::new();
    let printed = folder.run("reproduce all --set training.epochs=1");
    assert!(printed.contains("on the sample corpus") && printed.contains("model-labelled"));
    assert!(!printed.contains("the paper's figure"), "only the paper's data is compared with the paper");
    let names = |table: &str| {
        Vec::from_iter(rows(&folder, &format!("results/sample/{table}.csv")).iter().map(|row| row["model"].clone()))
    };
    let baselines = ["Untrained EType+", "One cluster", "One cluster per pair"];
    assert_eq!(names("table1")[10..], baselines);
    // The quote keeps a spreadsheet from taking the name for a formula.
    assert_eq!(names("table2")[1..7], ["'+Entity", "'+BOW", "'+DepPath", "'+POS", "'+Trigger", "'+PCNN"]);

    // From the counts in the sample's README: one cluster has the precision sum(n²) / N², and full recall.
    let counts = [106.0, 50.0, 41.0, 36.0, 32.0, 21.0, 24.0, 11.0, 17.0, 14.0, 10.0, 5.0_f64];
    let precision = counts.iter().map(|count| (count / 367.0).powi(2)).sum::<f64>();
    let one_cluster = &rows(&folder, "results/sample/table1.csv")[11];
    assert!((number(one_cluster, "test_b3_f1") - 200.0 * precision / (precision + 1.0)).abs() < 1e-3);
    assert_eq!(number(&rows(&folder, "results/sample/figure2.csv")[0], "pairs"), 36.0 + 106.0);
    assert_eq!(rows(&folder, "results/sample/figure1.csv").len(), 6);

    let page = folder.read("results/sample/all.html");
    assert!(page.matches("<svg").count() > 20 && !page.contains("src="));
    let again = folder.command("reproduce table1 --set training.epochs=1").output().unwrap();
    assert!(again.status.success() && !String::from_utf8_lossy(&again.stderr).contains("Running"));
}

#[test]
fn a_cell_is_the_mean_of_single_runs_and_a_sweep_is_ranked() {
    let folder = Folder::new();
    folder.write(
        "mine.yaml",
        "seeds: [1, 2]\nrows:\n  - experiment: rel-lda1\n    sweep: { model.clusters: [1, 8, 3] }\n",
    );
    folder.run("reproduce mine.yaml");
    let table = rows(&folder, "results/sample/mine.csv");
    assert!(table.len() == 3 && table.is_sorted_by_key(|row| -number(row, "dev_b3_f1")));
    let [first, second] = [1, 2].map(|seed| {
        let run = folder.json(&format!("train rel-lda1 --set model.clusters=8 --seed {seed} --out run{seed} --json"));
        run["scores"]["test"]["ari"].as_f64().unwrap()
    });
    let row = table.iter().find(|row| row["clusters"] == "8").unwrap();
    assert!((number(row, "test_ari") - (first + second) / 2.0).abs() < 1e-3);
    assert!((number(row, "test_ari_sd") - (first - second).abs() / 2.0_f64.sqrt()).abs() < 1e-3);

    let ari = &folder.json("compare run1 run2 --json")[6];
    assert!((ari["difference"].as_f64().unwrap() - (second - first)).abs() < 1e-9);
    assert!(ari["low"].as_f64() < ari["difference"].as_f64() && ari["difference"].as_f64() < ari["high"].as_f64());
}

#[test]
fn the_papers_files_are_the_default_and_stand_beside_its_figures() {
    let folder = Folder::new();
    folder.refuses("reproduce table1 --data paper", &["data/nyt-fb", "LDC"]);
    let rows_of =
        |name| folder.run(&format!("data convert '{}' --to tsv", project(&format!("experiments/sample/{name}"))));
    let (dev, test) = (rows_of("news-dev.json"), rows_of("news-test.json"));
    for (name, text) in [("train", &format!("{dev}{test}")), ("dev", &dev), ("test", &test)] {
        folder.write(&format!("data/nyt-fb/{name}.txt"), text);
    }
    // Licensed files are often links to a shared copy.
    std::fs::create_dir(folder.path("data/tacred")).unwrap();
    std::os::unix::fs::symlink(project("experiments/sample/reference.json"), folder.path("data/tacred/test.json"))
        .unwrap();
    assert!(folder.run("reproduce table1 --set training.epochs=0").contains("NOT the paper's files"));
    let etype = &rows(&folder, "results/paper/table1.csv")[6];
    assert_eq!((&*etype["model"], number(etype, "test_b3_f1_paper")), ("EType", 41.7));
    assert!((number(etype, "test_b3_f1") - 41.7 - number(etype, "test_b3_f1_difference")).abs() < 1e-3);
}

#[test]
fn another_suites_rows_take_overrides_and_seeds_are_not_swept() {
    let folder = Folder::new();
    folder.write("one.yaml", "seeds: [1]\nrows: [{ experiment: march }]");
    folder.write("two.yaml", "seeds: [1]\nrows: [{ rows_of: one.yaml, sweep: { model.clusters: [3, 4] } }]");
    let jobs = folder.run("reproduce two.yaml --list");
    assert!(jobs.lines().count() == 2 && jobs.contains("c = 3") && jobs.contains("c = 4"), "{jobs}");
    folder.refuses("reproduce one.yaml --set seed=4", &["`seeds`"]);
    folder.refuses("reproduce one.yaml --set corpus.train=one.yaml", &["--data"]);
}

#[test]
fn a_second_corpus_is_scored_as_the_run_read_it_or_left_out() {
    let (folder, reference) = (Folder::new(), project("experiments/sample/reference.json"));
    let trained = folder.json("train etype --out run --json");
    assert_eq!(folder.json(&format!("evaluate run '{reference}' --json")), trained["scores"]["transfer"]);
    folder.write("other.csv", "sentence,head,tail,head_type,tail_type\nAl met Bo,Al,Bo,PER,person");
    let note = String::from_utf8(folder.command("predict run other.csv").output().unwrap().stderr).unwrap();
    assert!(note.contains("never saw the types PER. "), "{note}");

    folder.write("untyped.csv", "sentence,head,tail,label\nAl met Bo,Al,Bo,met");
    let scores = &folder.json("train etype --set corpus.transfer=untyped.csv --json")["scores"];
    assert!(scores["transfer"].is_null() && scores["test"] == trained["scores"]["test"]);
    folder.refuses("reproduce table2 --data untyped.csv", &["no entity types"]);
}

#[test]
fn a_row_that_the_corpus_cannot_supply_names_the_command_that_would() {
    let folder = Folder::new();
    folder.run(&format!("data convert '{}' --out bare.jsonl", project("experiments/sample/news-dev.json")));
    let printed = folder.run("reproduce table2 --data bare.jsonl --set training.epochs=0").replace("\n  ", " ");
    assert!(printed.contains("+POS: not run") && printed.contains("relmine data parse"), "{printed}");
}
