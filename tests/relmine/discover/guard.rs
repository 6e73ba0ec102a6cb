//! No output replaces an input of the command, an input of the run, or a file of a run.

use std::os::unix::fs::symlink;

use super::*;

const PAIRS: &str = "sentence,head,tail,label\nZoë runs Lumen.,Zoë,Lumen,runs\nBo left Oslo.,Bo,Oslo,left\n";

#[test]
fn no_command_replaces_an_input_or_a_file_of_the_run() {
    let folder = discovered();
    folder.write("pairs.csv", PAIRS);
    symlink("news.csv", folder.path("symlink")).unwrap();
    symlink("run", folder.path("alias")).unwrap();
    symlink("run/relations.yaml", folder.path("review")).unwrap();
    fs::hard_link(folder.path("news.csv"), folder.path("hard-link")).unwrap();
    let before = hash_files(&folder.path(""));

    for path in list_files(&folder.path("run")) {
        assert!(relmine::store::check_output(&path).is_err(), "{}", path.display());
    }
    for arguments in [
        "export run --out run/relations.yaml",
        "export run --format csv --out run/report.html",
        "export run --out run/model/new",
        "report run --out alias/findings.json",
        "data convert pairs.csv --out review",
        "data convert pairs.csv --out missing/../run/run.json",
        "discover news.csv --out run --log-calls run/guesses.json",
        "discover run/extraction.json --out run",
        "train etype --out run/model/nested",
    ] {
        folder.refuses(arguments, &["a file of the run"]);
    }
    for arguments in [
        "export run --out news.csv",
        "export run --out missing/../news.csv",
        "export run --out hard-link",
        "export run --out settings.yaml",
        "report run --out symlink",
        "report run --out ./run/../names.csv",
        "discover news.csv --out run --log-calls hard-link",
    ] {
        folder.refuses(arguments, &["would replace the input"]);
    }
    for command in ["data convert", "data parse"] {
        folder.refuses(&format!("{command} pairs.csv --out missing/../pairs.csv"), &["would replace the input"]);
    }
    let from_stdin =
        folder.command("data convert - --out pairs.csv").stdin(File::open(folder.path("pairs.csv")).unwrap()).output();
    assert!(String::from_utf8_lossy(&from_stdin.unwrap().stderr).contains("would replace the input"));
    folder.refuses("train etype --train pairs.csv --out run", &["--out"]);
    assert_eq!(hash_files(&folder.path("")), before);
}

#[test]
fn the_call_log_of_a_new_run_replaces_nothing() {
    let folder = folder();
    folder.write("texts/a.txt", TEXTS[0]);
    folder.write("texts/b.txt", TEXTS[1]);
    let before = hash_files(&folder.path(""));
    folder.refuses(&discover("texts/a.txt --log-calls texts/a.txt"), &["would replace the input"]);
    folder.refuses(&discover("texts --limit 1 --log-calls texts/b.txt"), &["would replace the input"]);
    folder.refuses(&discover("texts --log-calls run/findings.json"), &["a file of the run"]);
    assert_eq!(hash_files(&folder.path("")), before);

    folder.run(&discover("texts --log-calls run/calls.jsonl"));
    assert!(lines(&folder.read("run/calls.jsonl")).iter().any(|call| call["task"] == "verify"));
    folder.refuses("export run --out texts/b.txt", &["would replace the input"]);
}

#[test]
fn outputs_that_lie_in_an_input_directory_can_be_written_again() {
    let folder = folder();
    folder.write("texts/a.txt", TEXTS[0]);
    for _ in 0..2 {
        folder.run(&discover("texts --log-calls texts/calls.txt"));
        for arguments in ["texts/triples.csv", "texts/triples", "texts/train.txt --format opennre"] {
            folder.run(&format!("export run --out {arguments}"));
        }
    }
    assert_eq!(read_json(&folder, "run/findings.json")["documents"], 1);
}

#[test]
fn a_run_in_an_input_directory_is_skipped_even_without_its_hidden_files() {
    let folder = discovered();
    folder.write("texts/a.txt", TEXTS[0]);
    fs::remove_file(folder.path("run/.lock")).unwrap();
    fs::rename(folder.path("run"), folder.path("texts/run")).unwrap();
    folder.run(&discover("texts"));
    assert_eq!(read_json(&folder, "run/findings.json")["documents"], 1);
}

#[test]
fn a_file_that_was_redirected_to_standard_input_stays_protected() {
    let folder = folder();
    let output = folder.command(&discover("-")).stdin(File::open(folder.path("news.csv")).unwrap()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    folder.refuses("export run --out news.csv", &["would replace the input"]);
}

#[test]
fn a_second_file_of_an_export_is_checked_before_the_first_is_written() {
    let folder = folder();
    folder.write("import/relationships.csv", folder.read("news.csv"));
    folder.write("train_rel2id.json", json!([{"text": TEXTS[0]}]).to_string());
    folder.run(&discover("import/relationships.csv train_rel2id.json"));
    let before = hash_files(&folder.path(""));
    folder.refuses("export run --format neo4j --out import", &["would replace the input"]);
    folder.refuses("export run --format opennre --out train.txt", &["would replace the input"]);
    assert_eq!(hash_files(&folder.path("")), before);
}

#[test]
fn inputs_stay_protected_after_the_project_moves() {
    let folder = folder();
    folder.run(&discover("news.csv"));
    fs::create_dir(folder.path("moved")).unwrap();
    for name in ["run", "news.csv"] {
        fs::rename(folder.path(name), folder.path("moved").join(name)).unwrap();
    }
    folder.refuses("export moved/run --out moved/news.csv", &["would replace the input"]);
}

#[test]
fn a_suite_does_not_write_its_table_over_its_corpus_or_a_run() {
    let folder = Folder::new();
    folder.write("counts.csv", PAIRS);
    folder.write("counts.yaml", "title: Counts\nshows: counts\n");
    folder.refuses("reproduce counts.yaml --data counts.csv --out .", &["would replace the input"]);
    assert_eq!(folder.read("counts.csv"), PAIRS);

    folder.run("train etype --out run");
    folder.write("history.yaml", folder.read("counts.yaml"));
    folder.refuses("reproduce history.yaml --data counts.csv --out run", &["history.csv", "a file of the run"]);
}

#[test]
fn earlier_outputs_are_replaced_through_their_symlinks() {
    let folder = discovered();
    folder.write("published/triples.csv", "old");
    symlink("published/triples.csv", folder.path("triples.csv")).unwrap();
    folder.write("run/triples.csv", "old");
    for arguments in
        ["export run --out triples.csv", "export run --out run/triples.csv", "report run --out ./run/report.html"]
    {
        folder.run(arguments);
    }
    assert!(folder.path("triples.csv").is_symlink() && folder.read("triples.csv").contains("born in"));
    assert_eq!(folder.read("published/triples.csv"), folder.read("run/triples.csv"));

    folder.write("log", "first line\n");
    let log = File::options().append(true).open(folder.path("log")).unwrap();
    assert!(folder.command("export run --format jsonl --out /dev/fd/1").stdout(log).output().unwrap().status.success());
    assert_eq!(folder.read("log"), format!("first line\n{}", folder.run("export run --format jsonl")));
}
