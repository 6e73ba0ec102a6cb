//! Files that survive a crash: atomic writes, transactions, locks, content hashes and the user's cache directory.
//! No write replaces an input, or is more readable than the inputs: see `guard`.

mod audience;
mod guard;
mod lock;
mod paths;
mod run_files;
mod transaction;
mod write;

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
pub use guard::{InputScope, check_output, is_public_output, protect_file, register_input, register_public_directory};
pub use lock::{Lock, is_unused};
pub use paths::resolve_path;
pub use run_files::{is_run_directory, is_run_file, list_run_files};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
pub use transaction::{Transaction, finish_commit};
pub use write::{create_log_file, write_atomically};

const UNFINISHED_PREFIX: &str = ".unfinished-";
/// Starts the name of uncommitted work in a run's directory.
const PENDING_PREFIX: &str = ".pending-";
const LOCK_FILE: &str = ".lock";

pub fn write_bytes(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    write_atomically(path, |out| Ok(out.write_all(bytes.as_ref())?))
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write_atomically(path, |out| {
        serde_json::to_writer_pretty(&mut *out, value)?;
        Ok(writeln!(out)?)
    })
}

/// Writes one row for each item, under a header of its field names.
pub fn write_csv<T: Serialize>(path: &Path, rows: impl IntoIterator<Item = T>) -> Result<()> {
    write_atomically(path, |out| {
        let mut table = csv::Writer::from_writer(out);
        rows.into_iter().try_for_each(|row| table.serialize(row))?;
        Ok(table.flush()?)
    })
}

pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("could not read {}", path.display()))
}

/// Reads a JSON file that relmine wrote.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_slice(&read_bytes(path)?).with_context(|| format!("{} is damaged", path.display()))
}

/// Reads a CSV file that relmine wrote.
pub fn read_csv<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>> {
    let rows: csv::Result<_> = csv::Reader::from_reader(&read_bytes(path)?[..]).deserialize().collect();
    rows.with_context(|| format!("{} is damaged", path.display()))
}

/// What `make` gives, kept at `path` in a compact form. A file that is damaged or from another version is made again.
pub fn cached<T: Serialize + DeserializeOwned>(path: &Path, make: impl FnOnce() -> Result<T>) -> Result<T> {
    let seal = |body: &[u8]| Sha256::new_with_prefix(env!("CARGO_PKG_VERSION")).chain_update(body).finalize();
    let kept = || {
        let bytes = fs::read(path).ok()?;
        let (sealed, body) = bytes.split_at_checked(32)?;
        (sealed == &seal(body)[..]).then(|| postcard::from_bytes(body).ok())?
    };
    if let Some(value) = kept() {
        return Ok(value);
    }
    let value = make()?;
    let body = postcard::to_stdvec(&value)?;
    write_atomically(path, |out| Ok(out.write_all(&seal(&body)).and_then(|()| out.write_all(&body))?))?;
    Ok(value)
}

/// SHA-256, in hexadecimal.
pub fn hash_bytes(bytes: impl AsRef<[u8]>) -> String {
    hexadecimal(&Sha256::digest(bytes))
}

/// SHA-256 of a file's bytes, as `sha256sum` prints it. The file is registered as an input.
pub fn hash_file(path: &Path) -> Result<String> {
    register_input(path);
    hash_model_file(path)
}

/// The same for a pretrained model's file, whose mode does not limit the modes of the outputs.
pub fn hash_model_file(path: &Path) -> Result<String> {
    protect_file(path);
    let attempt = || -> Result<String> {
        ensure!(fs::metadata(path)?.is_file(), "it is a folder or a pipe; name a file");
        let mut reader = BufReader::with_capacity(1 << 18, File::open(path)?);
        let mut hasher = Sha256::new();
        while let block @ [_, ..] = reader.fill_buf()? {
            hasher.update(block);
            let length = block.len();
            reader.consume(length);
        }
        Ok(hexadecimal(&hasher.finalize()))
    };
    attempt().with_context(|| format!("could not read {}", path.display()))
}

/// CRC-32, which detects damage to a cache at the speed of reading it.
pub fn compute_checksum(bytes: &[u8]) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum()
}

/// Keeps apart the private files of users who share a cache.
pub fn get_user_id() -> u32 {
    // SAFETY: it takes no argument and cannot fail.
    unsafe { libc::geteuid() }
}

fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// `RELMINE_CACHE`, or else `relmine` in the user's cache folder.
pub fn cache_folder() -> Result<PathBuf> {
    let chosen = std::env::var_os("RELMINE_CACHE").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    chosen
        .or_else(|| Some(dirs::cache_dir()?.join("relmine")))
        .context("there is no home folder for the cache; set RELMINE_CACHE to a folder that you can write")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_leaves_the_earlier_contents_and_no_litter() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("state");
        write_bytes(&path, "good").unwrap();
        let error = write_atomically(&path, |out| {
            out.write_all(&[0; 100_000])?;
            Err(std::io::Error::from_raw_os_error(libc::ENOSPC).into())
        });
        assert!(error.unwrap_err().to_string().contains("free some disk space"));
        assert_eq!(fs::read_to_string(&path).unwrap(), "good");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn hashes_are_those_of_sha256sum() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("abc");
        write_bytes(&path, "abc").unwrap();
        assert_eq!(hash_file(&path).unwrap(), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    }

    #[test]
    fn a_folder_has_one_writer_at_a_time() {
        let folder = tempfile::tempdir().unwrap();
        let first = Lock::acquire(folder.path()).unwrap();
        assert!(Lock::acquire(folder.path()).is_err());
        drop(first);
        assert!(Lock::acquire(folder.path()).is_ok());
    }
}
