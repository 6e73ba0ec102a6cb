use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, CommandFactory};

use super::{Cli, print};
use crate::experiment::{Experiment, shipped};

/// Write the shipped experiments, suites and sample corpus, to edit. No file is overwritten
#[derive(Args)]
#[command(after_help = "Example:\n  relmine init\n  relmine train experiments/etype-plus.yaml")]
pub struct Init {
    /// Where to write them
    #[arg(default_value = "experiments")]
    folder: PathBuf,
}

impl Init {
    pub fn run(self) -> Result<()> {
        let written = shipped::write_out(&self.folder)?;
        let example = print::quoted(&self.folder.join("etype-plus.yaml"));
        say!("Wrote {written} new files in {}. Try: relmine train {example}", self.folder.display());
        Ok(())
    }
}

/// Print the JSON Schema of experiment files, which gives an editor completion
#[derive(Args)]
#[command(after_help = "\
Example:
  relmine schema > experiment.schema.json
Then begin an experiment with the line:
  # yaml-language-server: $schema=experiment.schema.json")]
pub struct Schema {}

impl Schema {
    pub fn run(self) -> Result<()> {
        print::json(
            &schemars::generate::SchemaSettings::draft07().into_generator().into_root_schema_for::<Experiment>(),
        )
    }
}

/// Print a shell's completion script
#[derive(Args)]
#[command(after_help = "Example:\n  relmine completions bash > ~/.local/share/bash-completion/completions/relmine")]
pub struct Completions {
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self) -> Result<()> {
        // Through a buffer, since `generate` panics when it cannot write.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "relmine", &mut script);
        print::to(None, |out| Ok(out.write_all(&script)?))
    }
}
