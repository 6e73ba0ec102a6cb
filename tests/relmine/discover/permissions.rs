//! Nothing that is derived from an input is more readable than it.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;

use super::*;

fn get_mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

/// The distinct modes of the files at or under `name`.
fn collect_modes(folder: &Folder, name: &str) -> Vec<u32> {
    let path = folder.path(name);
    let files = if path.is_dir() { list_files(&path) } else { vec![path] };
    BTreeSet::from_iter(files.iter().map(|file| get_mode(file))).into_iter().collect()
}

/// Runs under the usual umask, 022, whatever the test's own.
fn run_with_umask(folder: &Folder, arguments: &str) {
    let mut command = folder.command(arguments);
    // SAFETY: `umask` is safe between fork and exec.
    unsafe {
        command.pre_exec(|| {
            libc::umask(0o022);
            Ok(())
        })
    };
    let output = command.output().unwrap();
    assert!(output.status.success(), "relmine {arguments}: {}", String::from_utf8_lossy(&output.stderr));
}

fn make_public_inputs() -> Folder {
    let folder = folder();
    for file in list_files(&folder.path("")) {
        set_mode(&file, 0o644);
    }
    folder
}

#[test]
fn all_that_discover_derives_has_the_mode_of_its_input() {
    for mode in [0o600, 0o640, 0o644] {
        let folder = make_public_inputs();
        set_mode(&folder.path("news.csv"), mode);
        for arguments in [
            &discover("news.csv --log-calls calls.jsonl"),
            "export run --out triples.csv",
            "report run --out page.html",
        ] {
            run_with_umask(&folder, arguments);
        }
        for name in ["run", "calls.jsonl", "triples.csv", "page.html", ".cache/embeddings"] {
            assert_eq!(collect_modes(&folder, name), [mode], "{name}");
        }
        assert_eq!(get_mode(&folder.path("run")) & 0o666, mode);
        assert_eq!(collect_modes(&folder, ".cache/entailment-scores"), [if mode == 0o644 { mode } else { 0o600 }]);
    }
}

#[test]
fn a_rerun_keeps_each_mode_until_a_private_directory_is_added() {
    let folder = make_public_inputs();
    run_with_umask(&folder, &discover("news.csv --limit 2"));
    folder.write("triples.csv", "old");
    for name in ["run/report.html", "run/model/tree.json", "triples.csv"] {
        set_mode(&folder.path(name), 0o664);
    }
    run_with_umask(&folder, &discover("news.csv"));
    run_with_umask(&folder, "export run --out triples.csv");
    for name in ["run/report.html", "run/model/tree.json", "triples.csv"] {
        assert_eq!(collect_modes(&folder, name), [0o664], "{name}");
    }

    folder.write("private/note.txt", "Cy Ott was born in Rome.");
    set_mode(&folder.path("private/note.txt"), 0o644);
    set_mode(&folder.path("private"), 0o700);
    run_with_umask(&folder, &discover("news.csv private"));
    run_with_umask(&folder, "export run --out triples.csv");
    assert_eq!([collect_modes(&folder, "run"), collect_modes(&folder, "triples.csv")], [[0o600]; 2]);
}

#[test]
fn all_that_is_derived_from_a_private_corpus_is_private() {
    let folder = Folder::new();
    folder.write("pairs.json", fs::read(project("tests/fixtures/runs/pairs.json")).unwrap());
    set_mode(&folder.path("pairs.json"), 0o600);
    folder.write("suite.yaml", "title: One\nseeds: [1]\nrows:\n  - {name: EType, experiment: etype}\n");
    set_mode(&folder.path("suite.yaml"), 0o644);
    run_with_umask(&folder, "train march --train pairs.json --set training.epochs=1 --out run");
    run_with_umask(&folder, "data convert pairs.json --out copy.tsv");
    run_with_umask(&folder, &format!("embed pairs.json --set 'model.encoder={}'", encoder("roberta-masked")));
    run_with_umask(&folder, "reproduce suite.yaml --data pairs.json --job 0 --out results");
    // This job reads the suite's cached corpus, and not the file.
    fs::remove_dir_all(folder.path("results/runs")).unwrap();
    run_with_umask(&folder, "reproduce suite.yaml --data pairs.json --job 0 --out results");
    run_with_umask(&folder, "reproduce suite.yaml --data pairs.json --gather --out results");
    for name in ["run", "copy.tsv", ".cache/embeddings", "results"] {
        assert_eq!(collect_modes(&folder, name), [0o600], "{name}");
    }
}
