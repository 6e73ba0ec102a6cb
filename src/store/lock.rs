//! One writer at a time for a directory.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, bail, ensure};

use super::guard::check_write;
use super::transaction::apply_commit;
use super::write::restrict_access;
use super::{LOCK_FILE, UNFINISHED_PREFIX};

/// The resolved path of each directory that this process has locked.
fn get_locked_directories() -> MutexGuard<'static, Vec<PathBuf>> {
    static DIRECTORIES: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
    DIRECTORIES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether this process has locked the resolved directory, or one that contains it.
pub(super) fn is_locked(resolved: &Path) -> bool {
    get_locked_directories().iter().any(|directory| resolved.starts_with(directory))
}

/// The sole right to write a directory. The system releases it when the process ends, however it ends.
pub struct Lock {
    file: File,
    directory: PathBuf,
}

impl Drop for Lock {
    fn drop(&mut self) {
        get_locked_directories().retain(|directory| *directory != self.directory);
        // Closing would not release it while a child that another thread is starting has a copy.
        self.file.unlock().ok();
    }
}

impl Lock {
    /// Creates `directory` and locks it, or fails at once if another process holds it.
    pub fn acquire(directory: &Path) -> Result<Self> {
        Self::acquire_with(directory, File::try_lock)
    }

    /// Blocks until no other process holds the lock.
    pub(super) fn wait_for(directory: &Path) -> Result<Self> {
        Self::acquire_with(directory, |file| file.lock().map_err(TryLockError::Error))
    }

    fn acquire_with(directory: &Path, lock_file: impl FnOnce(&File) -> Result<(), TryLockError>) -> Result<Self> {
        let shown = directory.display();
        let file = open_lock_file(directory).with_context(|| format!("could not write in {shown}"))?;
        match lock_file(&file) {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                bail!("another process is writing {shown}; wait for it, or choose another --out")
            }
            Err(TryLockError::Error(error)) => {
                bail!("could not lock {shown}: {error}; choose an --out on a file system that supports flock")
            }
        }
        let lock = Self { file, directory: directory.canonicalize()? };
        get_locked_directories().push(lock.directory.clone());
        apply_commit(directory).with_context(|| format!("could not finish the interrupted update of {shown}"))?;
        remove_unfinished_files(directory);
        Ok(lock)
    }
}

fn open_lock_file(directory: &Path) -> Result<File> {
    check_write(directory)?;
    ensure!(directory.is_dir() || !directory.exists(), "it is a file; expected the path of a directory");
    fs::create_dir_all(directory)?;
    let path = directory.join(LOCK_FILE);
    let file = File::options().create(true).append(true).open(&path)?;
    if is_unused(directory) {
        restrict_access(directory)?;
        restrict_access(&path)?;
    }
    Ok(file)
}

/// Whether a directory holds nothing but what locking it, or a write cut short, leaves there.
pub fn is_unused(directory: &Path) -> bool {
    let is_ours = |name: &str| name == LOCK_FILE || name.starts_with(UNFINISHED_PREFIX);
    fs::read_dir(directory).into_iter().flatten().flatten().all(|entry| is_ours(&entry.file_name().to_string_lossy()))
}

fn remove_unfinished_files(directory: &Path) {
    for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(UNFINISHED_PREFIX) {
            // Nothing reads these, so one that stays does no harm.
            fs::remove_file(entry.path()).ok();
        } else if entry.file_type().is_ok_and(|file_type| file_type.is_dir()) {
            remove_unfinished_files(&entry.path());
        }
    }
}
