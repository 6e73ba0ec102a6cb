//! Finds a libtorch with CUDA on this machine, and restarts the process on it.
//!
//! libtorch's two halves must come from one build, so the CPU half that relmine installs cannot borrow another's.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use tch::{Kind, Tensor};

use super::device::{self, CUDA_LIBRARY, Choice, LIBTORCH_VERSION};
use crate::store;

/// The number of CUDA builds that have been tried.
const RESTARTED: &str = "RELMINE_RESTARTED_FOR_CUDA";

/// A folder of libtorch's libraries.
pub struct Build {
    pub libraries: PathBuf,
    pub version: Option<String>,
}

impl Build {
    pub fn at(libraries: PathBuf) -> Self {
        let read = |name| std::fs::read_to_string(libraries.join("..").join(name)).ok();
        let from_python =
            || Some(read("version.py")?.split("__version__ = ").nth(1)?.split(['\'', '"']).nth(1)?.to_owned());
        Self { version: read("build-version").map(|version| version.trim().to_owned()).or_else(from_python), libraries }
    }

    pub fn has_cuda(&self) -> bool {
        self.libraries.join(CUDA_LIBRARY).exists()
    }

    pub fn is_right_version(&self) -> bool {
        self.version.as_ref().is_some_and(|version| version.split('+').next() == Some(LIBTORCH_VERSION))
    }
}

/// Where a Python keeps a package. Nothing is imported, and the working folder is not searched.
pub fn python_package(python: &Path, name: &str) -> Option<PathBuf> {
    let script = "import sys; sys.path = [folder for folder in sys.path if folder]; import importlib.util; \
                  print(importlib.util.find_spec(sys.argv[1]).submodule_search_locations[0])";
    let found = Command::new(python).args(["-c", script, name]).output().ok().filter(|found| found.status.success())?;
    Some(PathBuf::from(String::from_utf8(found.stdout).ok()?.trim()))
}

/// The PyTorch of `python3`, and then the one that `make cuda` installs.
pub fn other_builds() -> impl Iterator<Item = Build> {
    let installed =
        store::cache_folder().ok().map(|cache| cache.join(format!("libtorch-{LIBTORCH_VERSION}-cuda/torch")));
    let directories = python_package(Path::new("python3"), "torch").into_iter().chain(installed);
    directories.map(|torch| torch.join("lib")).filter(|lib| lib.exists()).map(Build::at)
}

/// Where a GPU could be used but the libtorch in use cannot, replaces this process with one on the next CUDA libtorch.
pub fn restart_for_cuda(choice: Choice) -> Result<()> {
    let tried_count: usize = std::env::var(RESTARTED).ok().and_then(|count| count.parse().ok()).unwrap_or(0);
    let has_cuda = || device::libtorch_folder().is_some_and(|libraries| Build::at(libraries).has_cuda());
    // A CUDA libtorch that the user chose is never replaced.
    if choice == Choice::Cpu || device::driver().is_err() || (tried_count == 0 && has_cuda()) {
        return Ok(());
    }
    match other_builds().filter(|build| build.has_cuda() && build.is_right_version()).nth(tried_count) {
        Some(build) if tried_count == 0 || !can_run_kernel(choice) => restart_on(&build.libraries, tried_count + 1),
        _ => Ok(()),
    }
}

/// False if the driver is too old for the libtorch in use, or that libtorch has no code for the GPU.
fn can_run_kernel(choice: Choice) -> bool {
    device::select(choice)
        .is_ok_and(|(device, _)| device.is_cuda() && Tensor::f_ones([1], (Kind::Float, device)).is_ok())
}

fn restart_on(libraries: &Path, tried_count: usize) -> Result<()> {
    let before = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let before = std::env::split_paths(&before).filter(|folder| !folder.as_os_str().is_empty());
    let path = std::env::join_paths([libraries.to_owned()].into_iter().chain(before))?;
    let mut again = Command::new(std::env::current_exe()?);
    Err(again
        .args(std::env::args_os().skip(1))
        .env("LD_LIBRARY_PATH", path)
        .env(RESTARTED, tried_count.to_string())
        .exec())
    .with_context(|| format!("could not restart on the CUDA libtorch in {}", libraries.display()))
}
