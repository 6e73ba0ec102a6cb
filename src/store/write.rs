//! Atomic replacement of one file. Every file that relmine writes is created here.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::UNFINISHED_PREFIX;
use super::audience::Audience;
use super::guard::{check_write, get_audience};
use super::paths::{get_file_id, resolve_path};

/// Writes `path` whole or not at all, creating its directory. A crash leaves the earlier contents.
///
/// It follows symlinks, keeps the mode and owner of the file that it replaces, and gives no access that a registered
/// input denies. It refuses to replace a registered input, or a file of a run that this process has not locked.
pub fn write_atomically(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    replace_file(path, write).map_err(|error| {
        // By its text, since the CSV and JSON writers do not give the system's error as their source.
        let is = |code| format!("{error:#}").contains(&io::Error::from_raw_os_error(code).to_string());
        let is_full = [libc::ENOSPC, libc::EDQUOT, libc::EFBIG].into_iter().any(is);
        let hint = if is_full { " (free some disk space or quota, and run the same command again)" } else { "" };
        error.context(format!("could not write {}{hint}", path.display()))
    })
}

fn replace_file(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    check_write(path)?;
    let target = resolve_path(path)?;
    if is_stream(path) {
        return write_buffered(&File::options().append(true).open(path)?, write);
    }
    let is_directory = target.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/");
    ensure!(!is_directory, "it is a directory; expected the path of a file");
    let directory = target.parent().context("it has no parent directory")?;
    fs::create_dir_all(directory)?;

    let audience = get_audience(&target);
    let replaced = fs::metadata(&target).ok();
    // Whoever opens the temporary file keeps that access, so it starts no wider than it ends.
    let initial_mode = match replaced {
        Some(_) => 0o600,
        None => audience.restrict_mode(0o666, predict_group_id(directory)?),
    };
    let file = tempfile::Builder::new()
        .prefix(UNFINISHED_PREFIX)
        .permissions(Permissions::from_mode(initial_mode))
        .tempfile_in(directory)?;
    set_access(file.path(), replaced.as_ref(), audience)?;
    write_buffered(file.as_file(), write)?;
    file.as_file().sync_all()?;
    file.persist(target)?;
    Ok(())
}

/// Whether `path` is a device, a pipe, or a name such as /dev/stdout for a redirected stream. A rename would detach it.
fn is_stream(path: &Path) -> bool {
    let Ok(metadata) = fs::metadata(path) else { return false };
    let is_redirected =
        ["/dev/stdout", "/dev/stderr"].iter().any(|name| get_file_id(name.as_ref()) == get_file_id(path));
    !metadata.is_dir() && (!metadata.is_file() || is_redirected)
}

fn write_buffered(file: &File, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let mut writer = BufWriter::with_capacity(1 << 16, file);
    write(&mut writer)?;
    Ok(writer.flush()?)
}

/// The group of a new file in `directory`.
fn predict_group_id(directory: &Path) -> io::Result<u32> {
    let metadata = fs::metadata(directory)?;
    let is_setgid = metadata.mode() & 0o2000 != 0;
    // SAFETY: it takes no argument and cannot fail.
    Ok(if is_setgid { metadata.gid() } else { unsafe { libc::getegid() } })
}

/// Gives `path` the owner, group and mode of the file that it will replace, less the access that `audience` denies.
pub(super) fn set_access(path: &Path, replaced: Option<&Metadata>, audience: Audience) -> io::Result<()> {
    if let Some(replaced) = replaced {
        // Only root may change the owner, and only a member may change the group.
        chown(path, None, Some(replaced.gid())).ok();
        chown(path, Some(replaced.uid()), None).ok();
    }
    let current = fs::metadata(path)?;
    let template = replaced.unwrap_or(&current);
    let has_other_group = template.gid() != current.gid();
    let audience = if has_other_group { audience.intersect(template.into()) } else { audience };
    let mode = audience.restrict_mode(template.mode(), current.gid());
    if mode == current.mode() & 0o7777 {
        return Ok(());
    }
    match fs::set_permissions(path, Permissions::from_mode(mode)) {
        // The file system has no modes (FAT, some network mounts), or the file is another user's.
        Err(error) if matches!(error.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::Unsupported) => Ok(()),
        result => result,
    }
}

/// Removes from an existing file or directory the access that a registered input denies.
pub(super) fn restrict_access(path: &Path) -> io::Result<()> {
    set_access(path, None, get_audience(&resolve_path(path)?))
}

/// Replaces `path` with an empty file as `write_atomically` does, and opens it for a log that grows line by line.
pub fn create_log_file(path: &Path) -> Result<File> {
    if !is_stream(path) {
        write_atomically(path, |_| Ok(()))?;
    }
    File::options().append(true).open(path).with_context(|| format!("could not write {}", path.display()))
}
