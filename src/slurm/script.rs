//! Batch scripts that a person can read, in which every path and value stays text.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::experiment::data_folder;
use crate::nn::device::Choice;
use crate::store;
use crate::suite::{Resources, spelled};
use crate::yaml::Override;

pub(super) const ARRAY_LOG: &str = "%A_%a.log";
pub(super) const GATHER_LOG: &str = "%j-gather.log";

/// Runs `relmine`, given the argument that names its task.
const ARRAY_BODY: &str = r#"
# relmine saves its state and exits on Slurm's warning or on a cancellation.
"${relmine[@]}" TASK &
worker=$!
trap 'out_of_time=1; kill -USR1 "$worker"' USR1
trap 'kill -TERM "$worker"' TERM
wait "$worker"; status=$?
while kill -0 "$worker" 2>/dev/null; do wait "$worker"; status=$?; done

# A task that ran out of time goes back in the queue, and resumes where it stopped.
if [ -n "${out_of_time:-}" ] && [ "$status" -ne 0 ] && [ "${SLURM_RESTART_COUNT:-0}" -lt 50 ]; then
  scontrol requeue "${SLURM_ARRAY_JOB_ID}_${SLURM_ARRAY_TASK_ID}"
fi
exit "$status"
"#;

/// What says where models and libraries lie. Some sites pass no variable on to a job.
const KEPT_VARIABLES: [&str; 4] = ["HF_HOME", "HF_HUB_CACHE", "XDG_CACHE_HOME", "LD_LIBRARY_PATH"];

/// One relmine command, to be run by Slurm.
pub(super) struct Script<'a> {
    pub name: &'a str,
    pub resources: &'a Resources,
    /// The value of `--gres`.
    pub gres: Option<String>,
    /// Lines of words that are already quoted, from the subcommand on.
    pub arguments: Vec<String>,
}

/// A word that the shell takes as text.
pub(super) fn quote(word: impl AsRef<Path>) -> Result<String> {
    let word = word.as_ref();
    let text = word.to_str().with_context(|| format!("{} is not UTF-8; rename it", word.display()))?;
    Ok(shlex::try_quote(text)?.into_owned())
}

pub(super) fn quote_absolute(path: &Path) -> Result<String> {
    quote(path.canonicalize().or_else(|_| std::path::absolute(path))?)
}

pub(super) fn set_arguments(overrides: &[Override]) -> Result<Vec<String>> {
    let line =
        |set: &Override| Ok(format!("--set {}", quote(format!("{}={}", set.key, serde_json::to_string(&set.value)?))?));
    overrides.iter().map(line).collect()
}

/// `#SBATCH` lines. sbatch has its own rules for quotes there, so a value must need none.
fn directives(options: &[(&str, Option<String>)]) -> Result<String> {
    let line = |(option, value): (&str, &String)| {
        let is_plain = value.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-.,:+%@/=".contains(letter));
        ensure!(is_plain, "Slurm's --{option} cannot be {value:?}; check the suite's `slurm` section");
        Ok(format!("#SBATCH --{option}{}{value}\n", if value.is_empty() { "" } else { "=" }))
    };
    options.iter().filter_map(|(option, value)| Some((*option, value.as_ref()?))).map(line).collect()
}

/// Numbers in rising order, as ranges: 0-2,5.
fn ranges(numbers: &[usize]) -> String {
    let range =
        |run: &[usize]| if run.len() == 1 { run[0].to_string() } else { format!("{}-{}", run[0], run[run.len() - 1]) };
    Vec::from_iter(numbers.chunk_by(|a, b| a + 1 == *b).map(range)).join(",")
}

impl Script<'_> {
    /// An array that runs the command for each of `tasks`, with `task_argument` added as the shell expands it.
    ///
    /// `preamble` holds shell lines that `task_argument` needs.
    pub fn array(&self, tasks: &[usize], preamble: &str, task_argument: &str, device: Choice) -> Result<String> {
        let limit = self.resources.at_once.map(|at_once| format!("%{at_once}")).unwrap_or_default();
        // A job that was given a GPU must not go on quietly without it.
        let device = match device {
            Choice::Auto => r#""$([ -n "$SLURM_JOB_GPUS" ] && echo cuda || echo auto)""#.to_owned(),
            asked => asked.to_string(),
        };
        let own = [
            ("array", Some(ranges(tasks) + &limit)),
            ("output", Some(ARRAY_LOG.to_owned())),
            ("signal", Some("B:USR1@60".to_owned())),
            ("requeue", Some(String::new())),
        ];
        Ok(self.opening("", &own, &device)? + preamble + &ARRAY_BODY.replace("TASK &", &format!("{task_argument} &")))
    }

    /// A job on the CPU that runs the command once, with `--gather`.
    pub fn gather(&self) -> Result<String> {
        let opening = self.opening("-gather", &[("output", Some(GATHER_LOG.to_owned()))], "cpu")?;
        Ok(opening + "\nexec \"${relmine[@]}\" --gather\n")
    }

    /// The directives, the environment, and the command as the shell array `relmine`.
    fn opening(&self, suffix: &str, own: &[(&str, Option<String>)], device: &str) -> Result<String> {
        let Resources { partition, account, cpus, time, memory, setup, .. } = self.resources;
        let name = self.name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
        let asked =
            [("partition", partition), ("account", account), ("cpus-per-task", cpus), ("time", time), ("mem", memory)]
                .map(|(option, value)| (option, value.as_ref().map(spelled)));
        let fixed = [("job-name", format!("relmine-{name}{suffix}")), ("open-mode", "append".to_owned())]
            .map(|(option, value)| (option, Some(value)));

        let setup: String = setup.iter().map(|line| format!("{line}\n")).collect();
        let mut exports = format!(
            "export RELMINE_DATA={}\nexport RELMINE_CACHE={}\n",
            quote_absolute(&data_folder())?,
            quote_absolute(&store::cache_folder()?)?
        );
        for (name, value) in KEPT_VARIABLES.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))) {
            exports += &format!("export {name}=${{{name}:-{}}}\n", quote(PathBuf::from(value))?);
        }
        Ok(format!(
            "#!/bin/bash\n{}\ncd {} || exit 1\n{setup}{exports}export HF_HUB_OFFLINE=1\nrelmine=(\n  {}\n  {}\n  \
             --threads \"$SLURM_CPUS_ON_NODE\" --device {device}\n)\n",
            directives(&[&fixed, own, &asked, &[("gres", self.gres.clone())]].concat())?,
            quote(std::env::current_dir()?)?,
            quote(std::env::current_exe()?)?,
            self.arguments.join("\n  ")
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn task_numbers_become_ranges() {
        assert_eq!(ranges(&[0, 1, 2, 5, 7, 8]), "0-2,5,7-8");
    }

    #[test]
    fn a_value_cannot_add_a_line() {
        assert!(directives(&[("partition", Some("gpu\necho".into()))]).is_err());
    }
}
