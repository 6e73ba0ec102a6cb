use anyhow::Result;
use clap::Args;

use crate::corpus::parse;
use crate::experiment::data_folder;
use crate::nn::device::{self, Choice, LIBTORCH_VERSION, NoCuda};
use crate::nn::libtorch::{self, Build};
use crate::{slurm, store};

/// Show the libtorch in use, the devices seen, and what to do about each thing that is missing
#[derive(Args)]
#[command(after_help = "Example, to see what a GPU node has:\n  srun --gpus 1 relmine doctor")]
pub struct Doctor {}

fn describe(build: &Build) -> String {
    let (version, kind) =
        (build.version.as_deref().unwrap_or("of unknown version"), if build.has_cuda() { "CUDA" } else { "CPU" });
    let cure = format!(". This is the wrong version: run `pip install torch=={LIBTORCH_VERSION}` or `make cuda`");
    format!(
        "{version}, for {kind}, in {}{}",
        build.libraries.display(),
        if build.is_right_version() || build.version.is_none() { "" } else { &cure }
    )
}

impl Doctor {
    pub fn run(self) -> Result<()> {
        libtorch::restart_for_cuda(Choice::Auto)?;
        let line = |name: &str, text: String| say!("{name:15} {text}");
        line("relmine", env!("CARGO_PKG_VERSION").to_owned());
        let in_use = device::libtorch_folder();
        line(
            "libtorch",
            in_use.clone().map_or("could not be located".to_owned(), |folder| describe(&Build::at(folder))),
        );
        for other in libtorch::other_builds().filter(|other| other.libraries.canonicalize().ok() != in_use) {
            line("other libtorch", describe(&other));
        }
        line("CPU", format!("{} threads", rayon::current_num_threads()));
        match device::gpu_count() {
            Ok(count) => {
                line("CUDA", format!("{count} {}", if count == 1 { "GPU, cuda:0" } else { "GPUs, from cuda:0" }))
            }
            Err(NoCuda { cause, cure }) => line("CUDA", format!("not available: {cause}. {cure}")),
        }
        let has_spacy = libtorch::python_package(&parse::python(), "spacy").is_some();
        let no_spacy = format!("not installed. Only `data parse` needs it: {}", parse::HOW_TO_INSTALL);
        line("spaCy", if has_spacy { parse::python().display().to_string() } else { no_spacy });
        let has_slurm = slurm::is_installed();
        line("Slurm", if has_slurm { "found" } else { "no sbatch on PATH. Only `relmine slurm` needs it" }.to_owned());
        line(
            "cache",
            store::cache_folder().map_or_else(|error| error.to_string(), |folder| folder.display().to_string()),
        );
        line("data", data_folder().display().to_string());
        Ok(())
    }
}
