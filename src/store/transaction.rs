//! Replaces several files of a directory as one change.
//!
//! New files are written in a staging directory. Renaming that directory is the commit point, after which its entries
//! are moved into place. A crash before the rename changes nothing. After a crash that follows it, the next process to
//! open the directory finishes the moves.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::guard::get_audience;
use super::write::{restrict_access, set_access};
use super::{Lock, hash_bytes, list_run_files, read_json, resolve_path, write_atomically, write_json};

const STAGING_DIRECTORY: &str = ".pending-staging";
const COMMIT_DIRECTORY: &str = ".pending-commit";
const PRECONDITIONS_FILE: &str = ".preconditions.json";

/// For each file that the user may edit, the hash of the version that the staged one replaces. `None` if it is new.
type Preconditions = BTreeMap<String, Option<String>>;

/// Holds the directory's lock. Dropping it without `commit` discards the staged files.
pub struct Transaction {
    directory: PathBuf,
    preconditions: Preconditions,
    _lock: Lock,
}

impl Transaction {
    pub fn begin(directory: &Path) -> Result<Self> {
        let lock = Lock::acquire(directory)?;
        let transaction = Self { directory: directory.to_owned(), preconditions: Preconditions::new(), _lock: lock };
        let staging_directory = transaction.get_staging_directory();
        remove_directory(&staging_directory)
            .with_context(|| format!("could not clear {}", staging_directory.display()))?;
        Ok(transaction)
    }

    /// Each entry written here replaces the directory's entry of the same name. Hidden entries are discarded.
    pub fn get_staging_directory(&self) -> PathBuf {
        self.directory.join(STAGING_DIRECTORY)
    }

    /// Keeps the file `name` in preference to its staged version if it is edited from now on, as after a crash.
    pub fn preserve_later_edits(&mut self, name: &str) {
        self.preconditions.insert(name.to_owned(), hash_if_present(&self.directory.join(name)));
    }

    pub fn commit(self) -> Result<()> {
        let staging_directory = self.get_staging_directory();
        let commit = || -> Result<()> {
            write_json(&staging_directory.join(PRECONDITIONS_FILE), &self.preconditions)?;
            prepare_moves(&staging_directory, &self.directory)?;
            restrict_access(&self.directory)?;
            list_run_files(&self.directory)
                .iter()
                .filter(|path| path.exists())
                .try_for_each(|path| restrict_access(path))?;
            sync_directory(&staging_directory);
            fs::rename(&staging_directory, self.directory.join(COMMIT_DIRECTORY))?;
            sync_directory(&self.directory);
            apply_commit(&self.directory)
        };
        commit().with_context(|| format!("could not write in {}", self.directory.display()))
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        // The next transaction removes whatever remains.
        remove_directory(&self.get_staging_directory()).ok();
    }
}

/// Finishes a commit that a crash interrupted, or waits for one in progress. Call it before reading `directory`.
pub fn finish_commit(directory: &Path) -> Result<()> {
    if directory.join(COMMIT_DIRECTORY).exists() {
        Lock::wait_for(directory)?;
    }
    Ok(())
}

/// Moves the committed entries into place. It can be repeated after a crash at any step. The caller holds the lock.
pub(super) fn apply_commit(directory: &Path) -> Result<()> {
    let commit_directory = directory.join(COMMIT_DIRECTORY);
    if !commit_directory.exists() {
        return Ok(());
    }
    for name in list_visible_names(&commit_directory)? {
        let preconditions: Preconditions = read_json(&commit_directory.join(PRECONDITIONS_FILE))?;
        let staged = commit_directory.join(&name);
        let target = directory.join(&name);
        if preconditions.get(&name).is_some_and(|expected| *expected != hash_if_present(&target)) {
            fs::remove_file(staged)?;
        } else if staged.is_dir() {
            remove_directory(&target)?;
            fs::rename(staged, target)?;
        } else {
            move_file(&staged, &target)?;
        }
    }
    sync_directory(directory);
    Ok(remove_directory(&commit_directory)?)
}

/// Follows a symlink at `target`, which may lead to another file system.
fn move_file(source: &Path, target: &Path) -> Result<()> {
    match fs::rename(source, resolve_path(target)?) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {
            write_atomically(target, |out| Ok(io::copy(&mut File::open(source)?, out).map(drop)?))?;
            Ok(fs::remove_file(source)?)
        }
        result => Ok(result?),
    }
}

/// Gives each staged entry the access of the one that it replaces, as `write_atomically` would. It fails if an entry
/// could not be moved, since a failure after the commit point would leave the directory partly updated.
fn prepare_moves(staging_directory: &Path, directory: &Path) -> Result<()> {
    for name in list_visible_names(staging_directory)? {
        let staged = staging_directory.join(&name);
        let target = resolve_path(&directory.join(&name))?;
        if staged.is_dir() {
            prepare_moves(&staged, &target)?;
        }
        if let Some(parent) = target.parent().filter(|parent| parent.is_dir()) {
            tempfile::tempfile_in(parent).with_context(|| format!("expected {} to be writable", parent.display()))?;
        }
        let replaced = fs::metadata(&target).ok();
        if replaced.as_ref().is_some_and(|replaced| replaced.is_dir() != staged.is_dir()) {
            let expected = if staged.is_dir() { "directory" } else { "file" };
            bail!("expected {} to be a {expected}; move it away", target.display());
        }
        set_access(&staged, replaced.as_ref(), get_audience(&target))?;
    }
    Ok(())
}

fn list_visible_names(directory: &Path) -> io::Result<Vec<String>> {
    let names = fs::read_dir(directory)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<io::Result<Vec<_>>>()?;
    names.retain(|name| !name.starts_with('.'));
    names.sort();
    Ok(names)
}

fn hash_if_present(path: &Path) -> Option<String> {
    fs::read(path).ok().map(hash_bytes)
}

fn remove_directory(path: &Path) -> io::Result<()> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => result,
    }
}

/// Orders the renames before it ahead of those after it. Some file systems cannot sync a directory.
fn sync_directory(path: &Path) {
    File::open(path).and_then(|directory| directory.sync_all()).ok();
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::write_bytes;

    const NAMES: [&str; 3] = ["a.json", "model/weights", "relations.yaml"];

    fn write_all(directory: &Path, contents: &str) {
        for name in NAMES {
            write_bytes(&directory.join(name), contents).unwrap();
        }
    }

    fn read_all(directory: &Path) -> [String; 3] {
        NAMES.map(|name| fs::read_to_string(directory.join(name)).unwrap())
    }

    fn stage_update(directory: &Path) -> Transaction {
        write_all(directory, "old");
        let mut transaction = Transaction::begin(directory).unwrap();
        write_all(&transaction.get_staging_directory(), "new");
        transaction.preserve_later_edits("relations.yaml");
        transaction
    }

    /// The state after a crash that follows the commit point and `move_count` moves.
    fn interrupt_commit(directory: &Path, move_count: usize) {
        let transaction = stage_update(directory);
        let commit_directory = directory.join(COMMIT_DIRECTORY);
        fs::rename(transaction.get_staging_directory(), &commit_directory).unwrap();
        write_json(&commit_directory.join(PRECONDITIONS_FILE), &transaction.preconditions).unwrap();
        remove_directory(&directory.join("model")).unwrap();
        for name in &list_visible_names(&commit_directory).unwrap()[..move_count] {
            fs::rename(commit_directory.join(name), directory.join(name)).unwrap();
        }
    }

    #[test]
    fn only_a_commit_changes_the_directory() {
        let directory = tempfile::tempdir().unwrap();
        drop(stage_update(directory.path()));
        assert_eq!(read_all(directory.path()), ["old"; 3]);
        stage_update(directory.path()).commit().unwrap();
        assert_eq!(read_all(directory.path()), ["new"; 3]);
        assert_eq!(fs::read_dir(directory.path()).unwrap().count(), NAMES.len() + 1);
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_read_only_subdirectory_fails_the_commit_before_any_move() {
        use std::os::unix::fs::PermissionsExt;
        const UNPRIVILEGED_USER_ID: u32 = 65534;

        let directory = tempfile::tempdir().unwrap();
        let model_directory = directory.path().join("model");
        fs::set_permissions(directory.path(), fs::Permissions::from_mode(0o777)).unwrap();
        // Modes do not restrict root. SAFETY: it changes only this thread's user id, and only if that is root.
        let earlier_user_id = unsafe { libc::setfsuid(UNPRIVILEGED_USER_ID) };
        let transaction = stage_update(directory.path());
        fs::set_permissions(&model_directory, fs::Permissions::from_mode(0o555)).unwrap();
        let result = transaction.commit();
        fs::set_permissions(&model_directory, fs::Permissions::from_mode(0o755)).unwrap();
        // SAFETY: as above.
        unsafe { libc::setfsuid(earlier_user_id as u32) };

        finish_commit(directory.path()).unwrap();
        assert_eq!(read_all(directory.path()), ["old"; 3]);
        assert!(format!("{:#}", result.unwrap_err()).contains("model to be writable"));
    }

    #[test]
    fn an_interrupted_commit_is_finished_by_the_next_reader() {
        for move_count in 0..=NAMES.len() {
            let directory = tempfile::tempdir().unwrap();
            interrupt_commit(directory.path(), move_count);
            finish_commit(directory.path()).unwrap();
            assert_eq!(read_all(directory.path()), ["new"; 3], "{move_count} moves");
        }
    }

    #[test]
    fn an_edit_after_an_interrupted_commit_is_kept() {
        let directory = tempfile::tempdir().unwrap();
        interrupt_commit(directory.path(), 1);
        fs::write(directory.path().join("relations.yaml"), "edited").unwrap();
        finish_commit(directory.path()).unwrap();
        assert_eq!(read_all(directory.path()), ["new", "new", "edited"]);
    }
}
