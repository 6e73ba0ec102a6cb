//! What the docs promise about commands, links and the source's layers.

use std::path::{Path, PathBuf};
use std::process::Command;

use regex::Regex;

use crate::common::{Folder, program};

fn files(folder: &Path, ending: &str) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let found = paths.flat_map(|path| if path.is_dir() { files(&path, ending) } else { vec![path] });
    found.filter(|path| path.extension().is_some_and(|found| found == ending)).collect()
}

fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    let paths = files(Path::new("docs"), "md").into_iter().chain(["README.md".into()]);
    paths.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap()))
}

#[test]
fn the_quick_commands_in_the_docs_run() {
    let (quick, mut blocks) = (Regex::new("(?s)```sh quick\n(.*?)```").unwrap(), 0);
    for (path, text) in pages() {
        let folder = Folder::new();
        for block in quick.captures_iter(&text) {
            let mut shell = Command::new("bash");
            shell.args(["-euc", &format!("relmine() {{ \"$0\" \"$@\"; }}\n{}", &block[1])]).arg(program());
            let output = folder.inside(shell).output().unwrap();
            assert!(output.status.success(), "{}: {}", path.display(), String::from_utf8_lossy(&output.stderr));
            blocks += 1;
        }
    }
    assert!(blocks >= 4);
}

#[test]
fn the_docs_name_only_files_that_exist() {
    let named = Regex::new(r"\]\(([\w./-]+)[#)]|`((?:src|tests|benches|third_party)/[\w./-]+)`").unwrap();
    for (path, text) in pages() {
        for found in named.captures_iter(&text) {
            let file = found.get(1).map_or_else(|| found[2].into(), |link| path.with_file_name(link.as_str()));
            assert!(file.exists(), "{} names {}", path.display(), file.display());
        }
    }
}

#[test]
fn a_module_imports_only_from_the_layers_above_it() {
    let (library, import) =
        (std::fs::read_to_string("src/lib.rs").unwrap(), Regex::new(r"crate::(\{[^;]*|\w+)").unwrap());
    let layer = |module: &str| library.split("\n\n").position(|layer| layer.contains(&format!("pub mod {module};")));
    for path in files(Path::new("src"), "rs") {
        let own = Path::new(path.iter().nth(1).unwrap()).file_stem().unwrap().to_str().unwrap();
        for found in import.captures_iter(&std::fs::read_to_string(&path).unwrap()) {
            for other in found[1].split(['{', '}', ',', ' ', '\n', ':']).filter(|&other| other != own) {
                assert!(layer(other).is_none() || layer(other) < layer(own), "{} imports {other}", path.display());
            }
        }
    }
}
