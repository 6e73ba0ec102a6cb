//! Runs that an earlier relmine saved must keep opening, with the same answers. Never make these fixtures again: add a
//! folder for each new format with tests/fixtures/runs/make.sh.

use std::collections::BTreeSet;
use std::process::Command;

use relmine::discover::DISCOVERY_FORMAT;
use relmine::experiment::Split;
use relmine::run::{FORMAT, Run};

use crate::common::{Folder, project};

#[test]
fn stored_runs_give_the_answers_that_they_saved() {
    let (folder, pairs) = (Folder::new(), project("tests/fixtures/runs/pairs.json"));
    for format in 1..=FORMAT {
        for model in ["etype", "etype-plus", "march", "march-ls-ld", "simon", "rel-lda", "rel-lda1"] {
            let path = project(&format!("tests/fixtures/runs/format-{format}/{model}"));
            let run = Run::open(path.as_ref()).unwrap();
            let (saved, predicted) =
                (run.assignments(Split::Train).unwrap(), folder.run(&format!("predict '{path}' '{pairs}'")));
            assert_eq!((run.record.format, predicted.lines().count()), (format, saved.len()), "{model}");
            assert!(run.outcome.clusters_used > 1 && run.history().unwrap().len() == run.outcome.epochs, "{model}");
            for (line, saved) in predicted.lines().zip(saved) {
                let line: serde_json::Value = serde_json::from_str(line).unwrap();
                let gap = line["confidence"].as_f64().unwrap() - f64::from(saved.confidence);
                assert!(line["cluster"] == saved.cluster && gap.abs() < 1e-4, "{model}: {line}, not {saved:?}");
            }
        }
    }
}

#[test]
fn a_stored_discovery_can_be_exported_reviewed_and_applied() {
    let claims = |lines: String| {
        let rows = lines.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
        let claim = |row: serde_json::Value| {
            Some(format!("{} {} {}", row["head"].as_str()?, row["relation"].as_str()?, row["tail"].as_str()?))
        };
        BTreeSet::from_iter(rows.filter_map(claim))
    };
    let found = |bought: &str| {
        let others =
            ["Acme funds Initech", "Globex funds Acme", "Bo Lind spokesperson of Acme", "Zoë Roe born in Oslo"];
        BTreeSet::from_iter(others.map(str::to_owned).into_iter().chain([format!("Acme {bought} Globex")]))
    };
    for format in 1..=DISCOVERY_FORMAT {
        let folder = Folder::new();
        let stored = project(&format!("tests/fixtures/runs/format-{format}/discover"));
        assert!(Command::new("cp").args(["-r", &stored]).arg(folder.path("run")).status().unwrap().success());
        std::os::unix::fs::symlink(project("tests/fixtures/encoders"), folder.path("encoders")).unwrap();
        assert_eq!(claims(folder.run("export run --format jsonl")), found("acquired"));
        for name in ["news.txt", "names.csv"] {
            folder.write(name, std::fs::read(project(&format!("tests/fixtures/runs/{name}"))).unwrap());
            folder.refuses(&format!("export run --out {name}"), &["would replace the input"]);
        }

        folder.write("run/relations.yaml", folder.read("run/relations.yaml").replace("name: acquired", "name: took"));
        assert_eq!(claims(folder.run("export run --format jsonl")), found("took"));
        assert_eq!(folder.json("relations run --clusters 1 --json")["clusters"], 1);
        assert!(folder.read("run/report.html").contains("took"));

        folder.write("new.txt", "Initech funds Globex.");
        assert_eq!(claims(folder.run("predict run new.txt")), ["Initech funds Globex".to_owned()].into());

        folder.run("discover news.txt new.txt --out run");
        let mut expected = found("took");
        expected.insert("Initech funds Globex".to_owned());
        assert_eq!(claims(folder.run("export run --format jsonl")), expected);
        assert!(folder.read("run/experiment.yaml").contains("clusters: 1\n"));
    }
}

#[test]
fn columns_that_format_1_copied_into_each_piece_of_evidence_are_exported() {
    let folder = Folder::new();
    let stored = std::fs::read_to_string(project("tests/fixtures/runs/format-1/discover/findings.json")).unwrap();
    let columns = serde_json::json!({"id": "a1", "notes": "long ".repeat(200)});
    folder.write("run/findings.json", stored.replace(r#""columns":{}"#, &format!(r#""columns":{columns}"#)));
    let exported = folder.run("export run --format jsonl");
    assert_eq!(exported.matches(r#""id":"a1""#).count(), exported.matches(r#""claim":"#).count());
    assert_eq!(exported.matches("long ").count(), 200);
}
