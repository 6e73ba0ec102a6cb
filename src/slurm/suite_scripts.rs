//! The batch scripts of a suite: one array for each number of GPUs that a task needs, and the gather job.

use std::collections::BTreeMap;

use anyhow::Result;

use super::options::{SbatchOptions, TaskRequest};
use super::script::{Script, quote_absolute, set_arguments};
use super::tasks::pack_jobs;
use crate::nn::device::Choice;
use crate::suite::{Job, Plan, Request};

pub struct BatchScript {
    pub(super) name: String,
    pub text: String,
    /// For `sbatch`'s command line.
    pub options: Vec<String>,
    /// The ledger key of each job in an array, with the index of its task.
    pub(super) task_indices: Vec<(String, usize)>,
}

pub struct SuiteScripts {
    pub arrays: Vec<BatchScript>,
    pub gather: BatchScript,
}

pub(super) fn get_run_key(job: &Job) -> String {
    job.folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

pub(super) fn get_curves_key(plan: &Plan) -> String {
    format!("{}-curves", plan.suite.name)
}

impl SuiteScripts {
    /// `has_curves` adds an array of one task, which trains Figure 1's curves.
    pub(super) fn new(
        plan: &Plan,
        request: &Request,
        jobs: &[(usize, Job)],
        has_curves: bool,
        device: Choice,
        options: &[String],
    ) -> Result<Self> {
        let mut arguments = vec![
            format!("reproduce {}", quote_absolute(&plan.suite_path)?),
            format!("--data {}{}", quote_absolute(&plan.data_path)?, if request.parse { " --parse" } else { "" }),
            format!("--out {}", quote_absolute(&plan.out)?),
        ];
        arguments.extend(set_arguments(&request.overrides)?);
        let mut options = SbatchOptions::parse(&plan.suite.resources, options)?;
        options.gpus.take_if(|_| device == Choice::Cpu);
        let cpu_task_device = if options.gpus.is_some() { Choice::Cpu } else { device };
        let create_script = |name, gpu_count, task_indices, render: &dyn Fn(Script) -> Result<String>| {
            let TaskRequest { resources, gres, options } = options.get_request(gpu_count);
            let text =
                render(Script { name: &plan.suite.name, resources: &resources, gres, arguments: arguments.clone() })?;
            anyhow::Ok(BatchScript { name, text, options, task_indices })
        };

        let jobs_by_number = BTreeMap::from_iter(jobs.iter().map(|(number, job)| (*number, job)));
        let mut arrays = Vec::new();
        for (gpu_count, tasks) in pack_jobs(jobs, &options) {
            // A task's index is the number of its first job.
            let indices = Vec::from_iter(tasks.iter().map(|numbers| numbers[0]));
            let mut task_indices = Vec::new();
            let mut preamble = String::new();
            for numbers in &tasks {
                for number in numbers {
                    let job = jobs_by_number[number];
                    task_indices.push((get_run_key(job), numbers[0]));
                    preamble += &format!("# {number:>3}  {}\n", job.title().replace(char::is_control, " "));
                }
                preamble += &format!(
                    "jobs[{}]={}\n",
                    numbers[0],
                    Vec::from_iter(numbers.iter().map(usize::to_string)).join(",")
                );
            }
            // A task that was given a GPU must not go on without it.
            let device = if gpu_count > 0 { Choice::AllGpus } else { cpu_task_device };
            let render =
                |script: Script| script.array(&indices, &preamble, r#"--job "${jobs[SLURM_ARRAY_TASK_ID]}""#, device);
            let suffix = if gpu_count > 0 { format!("-{gpu_count}-gpu") } else { String::new() };
            arrays.push(create_script(format!("{}{suffix}", plan.suite.name), gpu_count, task_indices, &render)?);
        }
        if has_curves {
            let render = |script: Script| script.array(&[0], "", "--curves", cpu_task_device);
            arrays.push(create_script(get_curves_key(plan), 0, vec![(get_curves_key(plan), 0)], &render)?);
        }
        let gather = create_script(format!("{}-gather", plan.suite.name), 0, Vec::new(), &|script| script.gather())?;
        Ok(Self { arrays, gather })
    }
}
