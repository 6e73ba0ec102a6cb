//! Runs a suite's jobs on this machine, side by side.

use std::sync::Mutex;

use anyhow::{Context, Error, Result, bail};
use sysinfo::{Pid, Process, ProcessesToUpdate, System};
use tch::Device;

use super::plan::{Job, Plan, check};
use super::stacks::{GpuLimits, count_gpu_jobs_in_memory, group_into_stacks};
use crate::experiment::{Data, Split};
use crate::models::autoencoder::Replica;
use crate::nn::failure::{self, GpuOutOfMemory};
use crate::nn::threads;
use crate::progress::{self, ProgressBar};
use crate::run::{Run, State};
use crate::stop;
use crate::train::{Options, train_replica};

/// A generous guess at a job's memory, to keep a laptop with many cores from swapping.
const CPU_JOB_BYTES_PER_PAIR: usize = 1500;

/// The jobs that the corpora can supply and that are not finished, with their numbers.
pub fn unfinished(plan: &Plan) -> Result<Vec<(usize, Job)>> {
    let facts = plan.facts()?;
    let mut left = Vec::new();
    for (number, job) in plan.jobs()?.into_iter().enumerate() {
        if check(&job.experiment, &facts).is_ok() && job.state()? != State::Finished {
            left.push((number, job));
        }
    }
    Ok(left)
}

fn train(
    plan: &Plan,
    job: &Job,
    load: impl FnOnce() -> Result<Data>,
    options: Options,
    replica: Option<Replica>,
) -> Result<Run> {
    let run = failure::catch(|| train_replica(&job.experiment, &plan.inputs, load, &job.folder, options, replica))
        .with_context(|| job.title())?;
    let dev = run.scores.get(&Split::Dev).map(|dev| format!(": dev B³ {:.1}", dev.b3_f1)).unwrap_or_default();
    progress::note(format!("Finished {}{dev}", job.title()));
    Ok(run)
}

/// Runs some jobs, counted from 0, as a task of a job array does.
pub fn run_selected(plan: &Plan, numbers: &[usize], gpus: &[Device], options: Options) -> Result<()> {
    let all_jobs = plan.jobs()?;
    if let Some(number) = numbers.iter().find(|&&number| number >= all_jobs.len()) {
        bail!("there is no job {number}: the suite has {}, counted from 0", all_jobs.len());
    }
    if let [number] = numbers {
        return run_one(plan, &all_jobs[*number], options);
    }
    let jobs = unfinished(plan)?.into_iter().filter(|(number, _)| numbers.contains(number));
    run_jobs(plan, jobs.map(|(_, job)| job).collect(), Plan::shared_data, None, gpus, options)
}

fn run_one(plan: &Plan, job: &Job, options: Options) -> Result<()> {
    match check(&job.experiment, &plan.facts()?) {
        Ok(_) => drop(train(plan, job, || plan.shared_data(), options, None)?),
        Err(lack) => progress::note(format!("Skipped {}: {lack:#}", job.title())),
    }
    Ok(())
}

/// Runs what is unfinished.
pub fn run_all(plan: &Plan, max_job_count: Option<usize>, gpus: &[Device], options: Options) -> Result<()> {
    let jobs = unfinished(plan)?.into_iter().map(|(_, job)| job).collect();
    run_jobs(plan, jobs, Plan::data, max_job_count, gpus, options)
}

/// Runs on `gpus` the jobs that can use one, and the rest on the CPU. One job's failure does not stop the others.
fn run_jobs(
    plan: &Plan,
    jobs: Vec<Job>,
    load_data: fn(&Plan) -> Result<Data>,
    max_job_count: Option<usize>,
    gpus: &[Device],
    options: Options,
) -> Result<()> {
    if jobs.is_empty() {
        return Ok(());
    }
    let data = load_data(plan)?;
    let memory_bytes = total_memory();
    let pair_count = data.train.pairs().len();
    let (gpu_jobs, cpu_jobs): (Vec<_>, Vec<_>) =
        jobs.iter().partition(|job| !gpus.is_empty() && job.experiment.model.can_use_gpu());
    let default_worker_count =
        rayon::current_num_threads().min(memory_bytes / 2 / (CPU_JOB_BYTES_PER_PAIR * pair_count));
    let cpu_worker_count = max_job_count.unwrap_or(default_worker_count).min(cpu_jobs.len()).max(1);
    let max_gpu_job_count = max_job_count.unwrap_or(count_gpu_jobs_in_memory(memory_bytes, pair_count));
    let placement = match gpus.len() {
        0 => format!("{cpu_worker_count} at a time"),
        1 => format!("{} of them on the GPU", gpu_jobs.len()),
        gpu_count => format!("{} of them on {gpu_count} GPUs", gpu_jobs.len()),
    };
    progress::note(format!(
        "Running {} of {} jobs on {}, {placement}",
        jobs.len(),
        plan.jobs()?.len(),
        plan.data_title()
    ));

    let runner = Runner { plan, data, options, bar: progress::bar("All jobs", jobs.len() as u64) };
    let run_cpu_jobs =
        || runner.run_stacks(cpu_jobs.chunks(1).map(<[_]>::to_vec).collect(), &vec![Device::Cpu; cpu_worker_count]);
    let run_gpu_jobs = || runner.run_on_gpus(gpu_jobs, gpus, max_gpu_job_count);
    let mut failures = Vec::new();
    if max_job_count.is_some() {
        failures.extend(run_gpu_jobs());
        failures.extend(run_cpu_jobs());
    } else {
        std::thread::scope(|scope| {
            let cpu_thread = scope.spawn(run_cpu_jobs);
            failures.extend(run_gpu_jobs());
            failures.extend(join_thread(cpu_thread));
        });
    }
    if stop::is_requested() {
        stop::wait();
    }
    if !failures.is_empty() {
        let messages = Vec::from_iter(failures.iter().map(|failure| format!("{:#}", failure.error)));
        bail!("{} of the jobs failed, and the rest are kept:\n  {}", failures.len(), messages.join("\n  "));
    }
    Ok(())
}

struct Failure<'a> {
    job: &'a Job,
    error: Error,
}

struct Runner<'a> {
    plan: &'a Plan,
    data: Data,
    options: Options,
    bar: ProgressBar,
}

impl<'a> Runner<'a> {
    /// Jobs that run out of GPU memory resume from their checkpoints, with half as many running at once.
    fn run_on_gpus(&self, mut jobs: Vec<&'a Job>, gpus: &[Device], max_job_count: usize) -> Vec<Failure<'a>> {
        let mut failures = Vec::new();
        let mut limits = GpuLimits::new(jobs.len(), gpus.len(), max_job_count);
        while !jobs.is_empty() {
            let get_key = |job: &&Job| job.experiment.model.get_stack_key(&job.experiment.training);
            let stacks = group_into_stacks(jobs, get_key, limits.max_stack_size);
            let devices = Vec::from_iter(gpus.iter().copied().cycle().take(limits.count_workers(&stacks)));
            let smaller_limits = limits.halve(&stacks).filter(|_| !stop::is_requested());
            let (retries, others): (Vec<_>, Vec<_>) = self
                .run_stacks(stacks, &devices)
                .into_iter()
                .partition(|failure| smaller_limits.is_some() && failure.error.is::<GpuOutOfMemory>());
            failures.extend(others);
            jobs = retries.into_iter().map(|failure| failure.job).collect();
            if let Some(smaller_limits) = smaller_limits.filter(|_| !jobs.is_empty()) {
                progress::note(format!("The GPU ran out of memory; resuming {} jobs, fewer at once", jobs.len()));
                self.bar.dec(jobs.len() as u64);
                limits = smaller_limits;
            }
        }
        failures
    }

    /// Starts one worker for each entry of `devices`. A worker runs one stack at a time.
    fn run_stacks(&self, stacks: Vec<Vec<&'a Job>>, devices: &[Device]) -> Vec<Failure<'a>> {
        let queue = Mutex::new(stacks.into_iter());
        let take_stack = || queue.lock().ok()?.next().filter(|_| !stop::is_requested());
        let work =
            |&device| Vec::from_iter(std::iter::from_fn(take_stack).flat_map(|jobs| self.run_stack(jobs, device)));
        map_on_threads(devices, work).into_iter().flatten().collect()
    }

    fn run_stack(&self, jobs: Vec<&'a Job>, device: Device) -> Vec<Failure<'a>> {
        let mut replicas = if jobs.len() > 1 { Replica::create_stack(jobs.len()) } else { Vec::new() };
        let run_job = |(job, replica)| {
            let result = train(self.plan, job, || Ok(self.data.clone()), Options { device, ..self.options }, replica);
            self.bar.inc(1);
            result.err().map(|error| Failure { job, error })
        };
        map_on_threads(jobs.into_iter().map(|job| (job, replicas.pop())), run_job).into_iter().flatten().collect()
    }
}

/// Uses plain threads, since a rayon worker that waits inside one job could take on another whole one.
fn map_on_threads<T: Send, U: Send>(items: impl IntoIterator<Item = T>, work: impl Fn(T) -> U + Sync) -> Vec<U> {
    std::thread::scope(|scope| {
        let spawn_thread = |item| {
            scope.spawn(|| {
                threads::single_threaded();
                work(item)
            })
        };
        Vec::from_iter(items.into_iter().map(spawn_thread)).into_iter().map(join_thread).collect()
    })
}

fn join_thread<T>(thread: std::thread::ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// The machine's, or this process's share under Slurm or in a container.
fn total_memory() -> usize {
    let (mut system, own) = (System::new(), Pid::from_u32(std::process::id()));
    system.refresh_memory();
    system.refresh_processes(ProcessesToUpdate::Some(&[own]), false);
    let limits = system.process(own).and_then(Process::cgroup_limits);
    limits.map_or(system.total_memory(), |limits| limits.total_memory) as usize
}
