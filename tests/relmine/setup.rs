//! What a newcomer meets first: help, completions, the schema, the shipped files, and pipes.

use std::process::Stdio;

use crate::common::{Folder, project};

/// The subcommands that a help page lists.
fn subcommands(help: &str) -> Vec<&str> {
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listed.filter(|line| !line.starts_with("   ")).filter_map(|line| line.split_whitespace().next());
    names.filter(|name| *name != "help").collect()
}

#[test]
fn every_command_has_examples_and_completions() {
    let folder = Folder::new();
    let (help, completions) =
        (folder.run("--help"), ["bash", "zsh", "fish"].map(|shell| folder.run(&format!("completions {shell}"))));
    assert!(subcommands(&help).len() > 10);
    for command in subcommands(&help) {
        assert!(completions.iter().all(|script| script.contains(command)), "{command}");
        let page = folder.run(&format!("{command} --help"));
        let is_explained =
            page.split_once("Example").is_some_and(|(_, examples)| examples.contains(&format!("relmine {command}")))
                || !subcommands(&page).is_empty();
        assert!(is_explained, "`{command} --help` has no example");
    }
}

#[test]
fn init_writes_experiments_that_train_and_keeps_edits() {
    let folder = Folder::new();
    folder.run("init");
    let edited = folder.read("experiments/rel-lda.yaml").replace("clusters: 10", "clusters: 2");
    folder.write("experiments/rel-lda.yaml", edited);
    assert!(folder.run("init").starts_with("Wrote 0 new files"));
    assert_eq!(folder.json("train experiments/rel-lda.yaml --json")["outcome"]["clusters_used"], 2);
}

#[test]
fn no_other_failure_passes_for_a_closed_pipe() {
    let folder = Folder::new();
    folder.write("pairs.csv", "sentence,head,tail\nIt flooded Oslo.,Broken pipe,Oslo\n");
    folder.refuses("data stats pairs.csv", &["line 2"]);
    let full = folder.command("schema").stdout(std::fs::File::create("/dev/full").unwrap()).output().unwrap();
    assert!(full.status.code() == Some(1) && full.stderr.starts_with(b"error: could not write"), "{full:?}");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let (folder, test) = (Folder::new(), project("experiments/sample/news-test.json"));
    folder.run("train etype --out run");
    let (predict, evaluate) = (format!("predict run '{test}'"), format!("evaluate run '{test}'"));
    for arguments in [&predict, &evaluate, "completions bash", "schema", "--help", "reproduce table1 --list", "doctor"]
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = folder
            .command(&format!("--device cpu {arguments}"))
            .stdout(writer)
            .stderr(Stdio::piped())
            .output()
            .unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{arguments}: {output:?}");
    }
}
