//! Fills the embedding cache as a job array, with one share of the pairs for each task.

use std::path::Path;

use anyhow::Result;
use clap::ValueEnum;

use super::commands;
use super::script::{ARRAY_LOG, Script, quote, quote_absolute, set_arguments};
use crate::corpus::read::Layout;
use crate::models::Settings;
use crate::nn::device::Choice;
use crate::suite::Resources;
use crate::yaml::Override;

/// The arguments of `relmine embed`.
pub struct Embedding<'a> {
    pub corpus: &'a Path,
    pub layout: Option<Layout>,
    pub experiment: &'a Path,
    pub overrides: &'a [Override],
    pub tasks: usize,
    pub device: Choice,
}

impl Embedding<'_> {
    /// Holds the script and the logs.
    pub const FOLDER: &'static str = "results/embed";

    pub fn script(&self) -> Result<String> {
        let mut arguments = vec![
            format!("embed {}", quote_absolute(self.corpus)?),
            // A shipped experiment's name is no path, and the script begins in this folder.
            format!("--experiment={}", quote(self.experiment)?),
        ];
        let layout = self.layout.and_then(|layout| layout.to_possible_value());
        arguments.extend(layout.map(|layout| format!("--layout {}", layout.get_name())));
        arguments.extend(set_arguments(self.overrides)?);
        let shard = format!("--shard \"$SLURM_ARRAY_TASK_ID/{}\"", self.tasks);
        let script = Script { name: "embed", resources: &Resources::default(), gres: None, arguments };
        script.array(&Vec::from_iter(1..=self.tasks), "", &shard, self.device)
    }

    /// Fetches the model's encoder, and returns the array's id.
    pub fn submit(&self, model: &Settings, options: &[String]) -> Result<String> {
        commands::check_installed()?;
        model.fetch()?;
        commands::sbatch(Path::new(Self::FOLDER), "embed", &self.script()?, ARRAY_LOG, options)
    }
}
