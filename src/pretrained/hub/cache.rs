//! One model's files in the cache of Python's `huggingface_hub`:
//!
//! ```text
//! models--OWNER--NAME/refs/REVISION            the commit that a branch or a tag named
//!                     blobs/ETAG               a file's content, named by its hash
//!                     snapshots/COMMIT/FILE    a link to a blob
//!                     .no_exist/COMMIT/FILE    marks a file that the commit does not have
//! .locks/models--OWNER--NAME/ETAG.lock         held while the blob is downloaded
//! ```

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use sha1::{Digest, Sha1};
use tempfile::NamedTempFile;

use crate::nn::weights::Weights;
use crate::store;

/// A cached file up to this size, as any HTTP error page is, is hashed on each use.
const MAX_REHASHED_BYTES: u64 = 1 << 20;

pub enum CacheEntry {
    Intact(PathBuf),
    /// The commit has no such file.
    Absent,
    Corrupt(PathBuf),
    Unknown,
}

pub struct ModelCache {
    directory: PathBuf,
    lock_directory: PathBuf,
}

impl ModelCache {
    pub fn new(cache_directory: &Path, model_name: &str) -> Self {
        let name = format!("models--{}", model_name.replace('/', "--"));
        Self { directory: cache_directory.join(&name), lock_directory: cache_directory.join(".locks").join(name) }
    }

    pub fn get_commit(&self, revision: &str) -> Option<String> {
        if is_commit(revision) {
            return Some(revision.to_owned());
        }
        let commit = fs::read_to_string(self.directory.join("refs").join(revision)).ok()?;
        Some(commit.trim().to_owned()).filter(|commit| is_commit(commit))
    }

    pub fn set_commit(&self, revision: &str, commit: &str) -> Result<()> {
        if self.get_commit(revision).is_some_and(|cached_commit| cached_commit == commit) {
            return Ok(());
        }
        write_file(&self.directory.join("refs").join(revision), commit)
    }

    pub fn get_snapshot_path(&self, commit: &str, file: &str) -> PathBuf {
        self.directory.join("snapshots").join(commit).join(file)
    }

    pub fn get_blob_path(&self, etag: &str) -> PathBuf {
        self.directory.join("blobs").join(etag)
    }

    fn get_absence_path(&self, commit: &str, file: &str) -> PathBuf {
        self.directory.join(".no_exist").join(commit).join(file)
    }

    pub fn get_entry(&self, commit: &str, file: &str) -> CacheEntry {
        let path = self.get_snapshot_path(commit, file);
        match path.metadata() {
            Ok(metadata) if is_intact(&path, metadata.len()) => CacheEntry::Intact(path),
            Ok(_) => CacheEntry::Corrupt(path),
            Err(_) if self.get_absence_path(commit, file).exists() => CacheEntry::Absent,
            Err(_) => CacheEntry::Unknown,
        }
    }

    pub fn mark_absent(&self, commit: &str, file: &str) -> Result<()> {
        write_file(&self.get_absence_path(commit, file), "")
    }

    /// Waits until no other process, such as a job of the same array, is downloading the blob.
    pub fn lock_blob(&self, etag: &str) -> Result<File> {
        let path = self.lock_directory.join(format!("{etag}.lock"));
        let lock = || -> io::Result<File> {
            fs::create_dir_all(&self.lock_directory)?;
            let file = File::options().create(true).append(true).open(&path)?;
            file.lock()?;
            Ok(file)
        };
        lock().with_context(|| format!("could not lock {}; set HF_HOME to a writable directory", path.display()))
    }

    /// Creates the file that becomes the blob once it is verified, and removes those of killed processes.
    pub fn create_partial_blob(&self, etag: &str) -> Result<NamedTempFile> {
        let directory = self.directory.join("blobs");
        let prefix = format!("{etag}.relmine-");
        for entry in fs::read_dir(&directory).into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with(&prefix) {
                // Nothing reads such a file, so a failure to remove it is harmless.
                fs::remove_file(entry.path()).ok();
            }
        }
        create_temporary_file(&directory, &prefix)
    }

    /// Links the snapshot's `file` to the blob, replacing any earlier link atomically.
    pub fn link_blob(&self, commit: &str, file: &str, etag: &str) -> Result<PathBuf> {
        let path = self.get_snapshot_path(commit, file);
        let directory = self.directory.join("snapshots").join(commit);
        let link = || -> io::Result<()> {
            fs::create_dir_all(&directory)?;
            let target = Path::new("../../blobs").join(etag);
            let link = tempfile::Builder::new().make_in(&directory, |link_path| symlink(&target, link_path))?;
            Ok(link.persist(&path)?)
        };
        link().with_context(|| format!("could not write {}", path.display()))?;
        Ok(path)
    }
}

/// Other users may share the cache, so only the umask restricts the file's mode.
fn create_temporary_file(directory: &Path, prefix: &str) -> Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(prefix).suffix(".incomplete").permissions(Permissions::from_mode(0o666));
    let file = fs::create_dir_all(directory).and_then(|()| builder.tempfile_in(directory));
    file.with_context(|| format!("could not write in {}; set HF_HOME to a writable directory", directory.display()))
}

fn write_file(path: &Path, contents: &str) -> Result<()> {
    let mut file = create_temporary_file(path.parent().unwrap_or(path), ".")?;
    let result = file.write_all(contents.as_bytes()).and_then(|()| Ok(file.persist(path)?));
    result.map(drop).with_context(|| format!("could not write {}", path.display()))
}

pub fn is_commit(revision: &str) -> bool {
    is_hexadecimal(revision, 40)
}

fn is_hexadecimal(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Whether a file has the hash in `etag`: SHA-256 for a large file, and git's blob id for a small one. A mirror's ETag
/// of any other form cannot be checked, and passes.
pub fn matches_etag(path: &Path, etag: &str) -> Result<bool> {
    let hash = if is_hexadecimal(etag, 64) {
        store::hash_file(path)?
    } else if is_hexadecimal(etag, 40) {
        let contents = store::read_bytes(path)?;
        let digest = Sha1::new_with_prefix(format!("blob {}\0", contents.len())).chain_update(contents).finalize();
        digest.iter().map(|byte| format!("{byte:02x}")).collect()
    } else {
        return Ok(true);
    };
    Ok(hash.eq_ignore_ascii_case(etag))
}

/// Detects a saved error page or truncated weights without reading a large file whole.
fn is_intact(path: &Path, byte_count: u64) -> bool {
    let blob_path = fs::read_link(path).unwrap_or_default();
    let etag = blob_path.file_name().unwrap_or_default().to_string_lossy();
    if byte_count <= MAX_REHASHED_BYTES && !matches_etag(path, &etag).unwrap_or(false) {
        return false;
    }
    path.extension().is_none_or(|extension| extension != "safetensors")
        || Weights::open(path, tch::Kind::Float, tch::Device::Cpu).is_ok()
}
