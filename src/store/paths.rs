//! Which file a path refers to, whatever its spelling.

use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

/// Linux's limit for one path.
const MAX_SYMLINK_COUNT: usize = 40;

/// The device and inode numbers, which all links to a file share.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct FileId(u64, u64);

impl From<&Metadata> for FileId {
    fn from(metadata: &Metadata) -> Self {
        Self(metadata.dev(), metadata.ino())
    }
}

/// `None` if `path` does not exist.
pub(super) fn get_file_id(path: &Path) -> Option<FileId> {
    fs::metadata(path).ok().as_ref().map(FileId::from)
}

/// The absolute path with no symlink, `.` or `..`, as `realpath -m` prints it. No component has to exist.
pub fn resolve_path(path: &Path) -> io::Result<PathBuf> {
    let mut resolved = PathBuf::new();
    push_components(&mut resolved, &std::path::absolute(path)?, &mut 0)?;
    Ok(resolved)
}

fn push_components(resolved: &mut PathBuf, path: &Path, symlink_count: &mut usize) -> io::Result<()> {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => {
                resolved.pop();
            }
            _ => {
                resolved.push(component);
                let Ok(target) = fs::read_link(&resolved) else { continue };
                *symlink_count += 1;
                if *symlink_count > MAX_SYMLINK_COUNT {
                    return Err(io::Error::from_raw_os_error(libc::ELOOP));
                }
                resolved.pop();
                push_components(resolved, &target, symlink_count)?;
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn symlinks_and_missing_components_are_resolved() {
        let directory = tempfile::tempdir().unwrap();
        let root = directory.path().canonicalize().unwrap();
        fs::create_dir_all(root.join("a/b")).unwrap();
        symlink("a/b", root.join("relative")).unwrap();
        symlink(root.join("relative/new"), root.join("dangling")).unwrap();
        symlink("cycle", root.join("cycle")).unwrap();
        for (path, expected) in [
            ("./a/./b", "a/b"),
            ("missing/../a", "a"),
            ("relative/../file", "a/file"),
            ("missing/../dangling", "a/b/new"),
        ] {
            assert_eq!(resolve_path(&root.join(path)).unwrap(), root.join(expected), "{path}");
        }
        assert!(resolve_path(&root.join("cycle")).is_err());
    }
}
