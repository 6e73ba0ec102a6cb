//! The inputs of the operation in progress. No output may replace one, or be more readable than any of them.
//!
//! `input::open` registers each file that it reads, and `write_atomically` consults the registry, so a new command
//! needs no code of its own. Registration is per process, because readers and writers run on many threads.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, bail};
use hashbrown::HashMap;

use super::audience::Audience;
use super::lock::is_locked;
use super::paths::{FileId, get_file_id, resolve_path};
use super::run_files::{find_owning_run, list_reserving_directories};

/// `None` outside an `InputScope`.
static REGISTRY: Mutex<Option<Registry>> = Mutex::new(None);

#[derive(Default)]
struct Registry {
    scope_count: usize,
    /// The resolved path of each input.
    inputs: HashMap<FileId, PathBuf>,
    /// The intersection over the input files' own modes.
    file_audience: Audience,
    /// The ancestors of inputs that not everyone can search.
    private_directories: HashMap<PathBuf, Audience>,
    public_directories: Vec<PathBuf>,
}

fn lock_registry() -> MutexGuard<'static, Option<Registry>> {
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Inputs are registered while any scope exists, and forgotten when the last one is dropped.
#[must_use]
pub struct InputScope(());

impl InputScope {
    pub fn enter() -> Self {
        lock_registry().get_or_insert_default().scope_count += 1;
        Self(())
    }
}

impl Drop for InputScope {
    fn drop(&mut self) {
        lock_registry().take_if(|registry| {
            registry.scope_count -= 1;
            registry.scope_count == 0
        });
    }
}

impl Registry {
    fn is_public(&self, resolved: &Path) -> bool {
        self.public_directories.iter().any(|directory| resolved.starts_with(directory))
    }

    /// Returns the resolved path, or `None` if `path` is not a regular file.
    fn protect(&mut self, path: &Path) -> Option<PathBuf> {
        let metadata = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
        let resolved = path.canonicalize().ok()?;
        self.inputs.insert(FileId::from(&metadata), resolved.clone());
        Some(resolved)
    }

    fn restrict_audience(&mut self, resolved: &Path) {
        for path in resolved.ancestors() {
            let Ok(metadata) = fs::metadata(path) else { continue };
            let audience = Audience::from(&metadata);
            if metadata.is_file() {
                self.file_audience = self.file_audience.intersect(audience);
            } else if audience != Audience::Everyone {
                self.private_directories.insert(path.to_owned(), audience);
            }
        }
    }
}

/// Registers a file, or `-` for standard input, whose content may reach the outputs. A stream counts as private.
pub fn register_input(path: &Path) {
    let Some(registry) = &mut *lock_registry() else { return };
    let is_stdin = path == Path::new("-");
    let resolved = registry.protect(if is_stdin { Path::new("/dev/stdin") } else { path });
    if is_stdin || (resolved.is_none() && path.exists() && !path.is_dir()) {
        registry.file_audience = Audience::Owner;
    }
    if let Some(resolved) = resolved.filter(|resolved| !registry.is_public(resolved)) {
        registry.restrict_audience(&resolved);
    }
}

/// Registers a file that must not be replaced, but whose mode does not limit the outputs, such as a model's weights.
pub fn protect_file(path: &Path) {
    if let Some(registry) = &mut *lock_registry() {
        registry.protect(path);
    }
}

/// Declares that `directory` holds only published files: they limit no output's mode, and no input limits theirs.
pub fn register_public_directory(directory: &Path) {
    if let Some(registry) = &mut *lock_registry() {
        registry.public_directories.extend(resolve_path(directory));
    }
}

/// Who may read an output at the resolved path. A private directory that also contains the output already protects it.
pub(super) fn get_audience(resolved: &Path) -> Audience {
    let registry = lock_registry();
    let Some(registry) = registry.as_ref().filter(|registry| !registry.is_public(resolved)) else {
        return Audience::Everyone;
    };
    let directories = registry.private_directories.iter().filter(|(directory, _)| !resolved.starts_with(directory));
    directories.map(|(_, &audience)| audience).fold(registry.file_audience, Audience::intersect)
}

/// Whether the registered inputs allow everyone to read an output at `path`.
pub fn is_public_output(path: &Path) -> bool {
    resolve_path(path).is_ok_and(|resolved| get_audience(&resolved) == Audience::Everyone)
}

/// Fails if the file at the resolved path is a registered input.
fn check_not_input(resolved: &Path) -> Result<()> {
    let Some(file_id) = get_file_id(resolved) else { return Ok(()) };
    let input = lock_registry().as_ref().and_then(|registry| registry.inputs.get(&file_id).cloned());
    // The inode of a deleted input may have been reused.
    match input.filter(|input| get_file_id(input) == Some(file_id)) {
        Some(input) => bail!("it would replace the input {}; choose another output path", input.display()),
        None => Ok(()),
    }
}

/// Fails if `path` is a registered input, or a file of a run that this process has not locked.
pub(super) fn check_write(path: &Path) -> Result<()> {
    // A run reads its own files and then updates them.
    let is_own_file = list_reserving_directories(path).iter().any(|directory| is_locked(directory));
    if is_own_file || lock_registry().is_none() { Ok(()) } else { check_unreserved(path) }
}

fn check_unreserved(path: &Path) -> Result<()> {
    if let Some(run_directory) = find_owning_run(path) {
        bail!("it is a file of the run {}; choose another output path", run_directory.display());
    }
    check_not_input(&resolve_path(path)?)
}

/// Fails if `path`, an output that the user chose, is a registered input or a file of any run.
pub fn check_output(path: &Path) -> Result<()> {
    check_unreserved(path).with_context(|| format!("refusing to write {}", path.display()))
}
