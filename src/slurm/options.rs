//! Merges the options for `sbatch` with a suite's `slurm` section, and divides them between GPU and CPU tasks.

use anyhow::{Context, Result};

use crate::suite::{Resources, spelled};

const GPU_COUNT_OPTIONS: [&str; 3] = ["--gpus", "--gpus-per-node", "--gpus-per-task"];
/// Slurm refuses these for a job that has no GPU.
const GPU_ONLY_OPTIONS: [&str; 5] = ["--cpus-per-gpu", "--mem-per-gpu", "--ntasks-per-gpu", "--gpu-bind", "--gpu-freq"];
const OTHER_PARSED_OPTIONS: [&str; 4] = ["--gres", "--partition", "--mem", "--mem-per-cpu"];
/// A stack has a thread that launches kernels, and threads that build its batches.
const DEFAULT_CPUS_PER_GPU: usize = 4;

/// The most GPUs that one task may have.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct GpuRequest {
    /// Such as `a100`.
    gpu_type: Option<String>,
    pub count: usize,
}

impl GpuRequest {
    /// Parses `COUNT`, `TYPE:COUNT` or `TYPE`. Zero GPUs are `None`.
    fn parse(text: &str) -> Result<Option<Self>> {
        let (gpu_type, count) = match text.rsplit_once(':') {
            Some((gpu_type, count)) => (Some(gpu_type), count),
            None if text.starts_with(|letter: char| letter.is_ascii_digit()) => (None, text),
            None => (Some(text), "1"),
        };
        let count = count.parse().ok().with_context(|| format!("expected GPUs as 4 or a100:4, got {text:?}"))?;
        Ok((count > 0).then(|| Self { gpu_type: gpu_type.map(str::to_owned), count }))
    }
}

/// What one submission asks for.
pub(super) struct TaskRequest {
    /// For the script's directives.
    pub resources: Resources,
    pub gres: Option<String>,
    /// For `sbatch`'s command line.
    pub options: Vec<String>,
}

pub(super) struct SbatchOptions {
    resources: Resources,
    pub gpus: Option<GpuRequest>,
    /// The entries of `--gres` other than GPUs. A second `--gres` would replace the first, so each script has one.
    other_gres: Vec<String>,
    gpu_only_options: Vec<String>,
    common_options: Vec<String>,
}

impl SbatchOptions {
    /// `options` win over `resources`.
    pub fn parse(resources: &Resources, options: &[String]) -> Result<Self> {
        let mut parsed = Self {
            resources: resources.clone(),
            gpus: None,
            other_gres: Vec::new(),
            gpu_only_options: Vec::new(),
            common_options: Vec::new(),
        };
        let mut options = options.iter().map(String::as_str);
        while let Some(option) = options.next() {
            let (name, value) = match option.split_at_checked(2) {
                Some(("-G", value)) => ("--gpus", value),
                Some(("-p", value)) => ("--partition", value),
                _ => option.split_once('=').unwrap_or((option, "")),
            };
            if [&GPU_COUNT_OPTIONS[..], &GPU_ONLY_OPTIONS, &OTHER_PARSED_OPTIONS].concat().contains(&name) {
                let value = Some(value).filter(|value| !value.is_empty()).or_else(|| options.next());
                parsed.add_option(name, value.with_context(|| format!("sbatch's {name} needs a value"))?);
            } else {
                parsed.common_options.push(option.to_owned());
            }
        }
        parsed.gpus = parsed.resources.gpus.as_ref().map_or(Ok(None), |gpus| GpuRequest::parse(&spelled(gpus)))?;
        Ok(parsed)
    }

    fn add_option(&mut self, name: &str, value: &str) {
        match name {
            "--partition" => self.resources.partition = Some(value.into()),
            "--mem" => self.resources.memory = Some(value.into()),
            "--mem-per-cpu" => {
                self.resources.memory = None;
                self.common_options.push(format!("{name}={value}"));
            }
            "--gres" => {
                for entry in value.split(',') {
                    match entry.strip_prefix("gpu:").or((entry == "gpu").then_some("1")) {
                        Some(gpus) => self.resources.gpus = Some(gpus.into()),
                        None => self.other_gres.push(entry.to_owned()),
                    }
                }
            }
            _ if GPU_COUNT_OPTIONS.contains(&name) => self.resources.gpus = Some(value.into()),
            _ => self.gpu_only_options.push(format!("{name}={value}")),
        }
    }

    /// The request of a task with `gpu_count` GPUs.
    pub fn get_request(&self, gpu_count: usize) -> TaskRequest {
        let mut resources = self.resources.clone();
        let mut gres = self.other_gres.clone();
        let mut options = self.common_options.clone();
        if let Some(GpuRequest { gpu_type, .. }) = self.gpus.as_ref().filter(|_| gpu_count > 0) {
            gres.push(format!(
                "gpu:{}{gpu_count}",
                gpu_type.as_ref().map(|name| format!("{name}:")).unwrap_or_default()
            ));
            options.extend_from_slice(&self.gpu_only_options);
            // Slurm refuses two options for one resource.
            let has_option = |name| self.gpu_only_options.iter().any(|option| option.starts_with(name));
            resources.memory.take_if(|_| has_option("--mem-per-gpu"));
            resources.cpus.get_or_insert((DEFAULT_CPUS_PER_GPU * gpu_count).into());
            resources.cpus.take_if(|_| has_option("--cpus-per-gpu"));
        } else {
            resources.partition = resources.cpu_partition.take().or(resources.partition);
        }
        TaskRequest { resources, gres: (!gres.is_empty()).then(|| gres.join(",")), options }
    }

    /// The bytes of memory that a task with GPUs asks for, if that is a fixed amount.
    pub fn get_gpu_task_memory(&self) -> Option<usize> {
        let memory = spelled(&self.get_request(1).resources.memory?).to_uppercase();
        let (amount, unit) = memory.split_at(memory.find(char::is_alphabetic).unwrap_or(memory.len()));
        let exponent = 1 + "KMGT".find(unit.chars().next().unwrap_or('M'))?;
        amount.parse::<usize>().ok()?.checked_mul(1 << (10 * exponent)).filter(|&byte_count| byte_count > 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(options: &str) -> Result<SbatchOptions> {
        let resources = serde_yaml::from_str("{gpus: 2, memory: 8G, partition: gpu, cpu_partition: cpu}").unwrap();
        SbatchOptions::parse(&resources, &Vec::from_iter(options.split(' ').map(String::from)))
    }

    /// The partition, memory, CPUs, `--gres` and command-line options, with `-` for none.
    fn format_request(TaskRequest { resources, gres, options }: TaskRequest) -> String {
        let [partition, memory, cpus] =
            [resources.partition, resources.memory, resources.cpus].map(|value| value.as_ref().map(spelled));
        let directives = [partition, memory, cpus, gres].map(|value| value.unwrap_or("-".to_owned()));
        [&directives[..], &options].concat().join(" ")
    }

    #[test]
    fn options_are_divided_between_gpu_and_cpu_tasks() {
        let cases = [
            ("--time=5", "gpu 8G 8 gpu:2 --time=5", "cpu 8G - - --time=5"),
            ("-p big -G a100:3", "big 8G 12 gpu:a100:3", "cpu 8G - -"),
            ("-G1 --mem 2G", "gpu 2G 4 gpu:1", "cpu 2G - -"),
            ("--gres=gpu", "gpu 8G 4 gpu:1", "cpu 8G - -"),
            ("--gres tmpdisk:10G,gpu:v100", "gpu 8G 4 tmpdisk:10G,gpu:v100:1", "cpu 8G - tmpdisk:10G"),
            ("--mem-per-cpu=1G", "gpu - 8 gpu:2 --mem-per-cpu=1G", "cpu - - - --mem-per-cpu=1G"),
            ("--mem-per-gpu 9G --cpus-per-gpu=6", "gpu - - gpu:2 --mem-per-gpu=9G --cpus-per-gpu=6", "cpu 8G - -"),
        ];
        for (options, expected_with_gpus, expected_without) in cases {
            let parsed = parse(options).unwrap();
            assert_eq!(format_request(parsed.get_request(parsed.gpus.as_ref().unwrap().count)), expected_with_gpus);
            assert_eq!(format_request(parsed.get_request(0)), expected_without);
        }
        assert_eq!(parse("--gpus-per-node 0").unwrap().gpus, None);
        assert!(parse("--gpus=a100:many").is_err() && parse("--mem").is_err());
    }

    #[test]
    fn memory_is_read_in_slurm_units() {
        for (options, expected) in
            [("-G1", Some(8 << 30)), ("--mem=500", Some(500 << 20)), ("--mem=2gb", Some(2 << 30)), ("--mem=0", None)]
        {
            assert_eq!(parse(options).unwrap().get_gpu_task_memory(), expected, "{options}");
        }
    }
}
