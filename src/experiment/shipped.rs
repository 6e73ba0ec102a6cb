//! The experiments, suites and sample corpus that are built into the binary.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use include_dir::{Dir, File, include_dir};

use crate::store;

static SHIPPED: Dir = include_dir!("$CARGO_MANIFEST_DIR/experiments");

/// What a name on the command line stands for.
#[derive(Clone, Copy)]
pub enum Kind {
    Experiment,
    Corpus,
    Suite,
}

fn files(folder: &'static Dir) -> Vec<&'static File<'static>> {
    folder.files().chain(folder.dirs().flat_map(files)).collect()
}

/// A YAML file, or else the shipped one of that name.
pub fn find(kind: Kind, name: &Path) -> Result<PathBuf> {
    if name.exists() && !name.is_dir() {
        return Ok(name.to_owned());
    }
    let (folder, what) = match kind {
        Kind::Experiment => ("", "experiments"),
        Kind::Corpus => ("corpora", "corpora"),
        Kind::Suite => ("suites", "suites"),
    };
    let is_of_kind =
        |path: &&Path| path.parent() == Some(Path::new(folder)) && path.extension().is_some_and(|end| end == "yaml");
    let known: Vec<_> = files(&SHIPPED).into_iter().map(File::path).filter(is_of_kind).collect();
    match known.iter().find(|path| path.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case(name))) {
        Some(path) => Ok(in_cache()?.join(path)),
        None => {
            let names: Vec<_> = known.iter().filter_map(|path| path.file_stem()?.to_str()).collect();
            bail!(
                "there is no file {}; name a YAML file, or one of the shipped {what}: {}",
                name.display(),
                names.join(", ")
            )
        }
    }
}

/// The shipped files name each other by path, so they are used from a directory in the cache. A copy that is
/// missing or differs from the built-in file is rewritten.
fn in_cache() -> Result<PathBuf> {
    let hashes: String = files(&SHIPPED).iter().map(|file| store::hash_bytes(file.contents())).collect();
    let folder = store::cache_folder()?.join(format!("experiments-{}", &store::hash_bytes(hashes)[..12]));
    store::register_public_directory(&folder);
    for file in files(&SHIPPED) {
        let path = folder.join(file.path());
        if !std::fs::read(&path).is_ok_and(|cached| cached == file.contents()) {
            store::write_bytes(&path, file.contents())?;
        }
    }
    Ok(folder)
}

/// Writes the shipped files, and returns how many were new. It overwrites none.
pub fn write_out(folder: &Path) -> Result<usize> {
    ensure!(!folder.is_file(), "{} is a file; name a folder", folder.display());
    let missing: Vec<_> = files(&SHIPPED).into_iter().filter(|file| !folder.join(file.path()).exists()).collect();
    missing.iter().try_for_each(|file| store::write_bytes(&folder.join(file.path()), file.contents()))?;
    Ok(missing.len())
}
