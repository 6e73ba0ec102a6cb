//! A suite on one choice of data: its jobs, and where their results go.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::Result;

use super::facts::{self, Facts};
use super::file::{Setting, Shows, Subject, Suite, own_corpus};
use crate::experiment::shipped::{self, Kind};
use crate::experiment::{Corpora, Data, Experiment, Inputs, is_yaml};
use crate::run::{self, State};
use crate::yaml::Override;
use crate::{progress, store};

#[derive(Clone, Default)]
pub struct Request {
    /// A YAML file, or a shipped suite's name.
    pub suite: PathBuf,
    /// A shipped corpus's name, a corpus's YAML file, or a file of pairs. By default the suite's own, else the paper's
    /// if its files are there, else the sample.
    pub data: Option<PathBuf>,
    /// Whether to parse the files that have no parse.
    pub parse: bool,
    pub overrides: Vec<Override>,
    /// By default `results/DATA`.
    pub out: Option<PathBuf>,
}

/// One experiment with one seed.
pub struct Job {
    pub experiment: Experiment,
    /// Its row's, which may differ from its experiment's.
    name: String,
    identity: String,
    inputs: Inputs,
    pub folder: PathBuf,
}

impl Job {
    pub fn state(&self) -> Result<State> {
        run::state(&self.folder, &self.experiment, &self.identity, &self.inputs)
    }

    pub fn title(&self) -> String {
        let clusters = self.experiment.model.clusters().map(|clusters| format!(", c = {clusters}")).unwrap_or_default();
        format!("{}{clusters}, seed {}", self.name, self.experiment.seed)
    }
}

pub struct Plan {
    pub suite: Suite,
    /// The suite's file, and what `Request::data` came to.
    pub suite_path: PathBuf,
    pub data_path: PathBuf,
    pub corpora: Corpora,
    pub inputs: Inputs,
    pub out: PathBuf,
    data: OnceLock<Data>,
}

/// Names the results' folder. Files of pairs often share a name, such as test.json, so theirs tells their place too.
fn data_name(path: &Path) -> Result<String> {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let place = store::hash_bytes(path.canonicalize()?.as_os_str().as_encoded_bytes());
    Ok(if is_yaml(path) { stem.into_owned() } else { format!("{stem}-{}", &place[..6]) })
}

impl Plan {
    pub fn new(request: &Request) -> Result<Self> {
        let suite_path = shipped::find(Kind::Suite, &request.suite)?;
        // A suite beside a directory of corpora, as `init` writes them, uses the user's copies.
        let choose = |name: &Path| Corpora::find_data_file(name, &suite_path.with_file_name("../corpora"));
        let data_path = match request.data.clone().or(own_corpus(&suite_path)?) {
            Some(named) => choose(&named)?,
            None => {
                let paper = choose(Path::new("paper"))?;
                let corpora = Corpora::read(&paper)?;
                if let Some(file) =
                    corpora.missing_file().filter(|_| corpora.train.files.iter().all(|file| file.exists()))
                {
                    progress::note(format!("Using the sample, since the paper's data lacks {}", file.display()));
                }
                if corpora.missing_file().is_none() { paper } else { choose(Path::new("sample"))? }
            }
        };
        let mut corpora = Corpora::read_data_file(&data_path, None)?;
        corpora.sources_mut().for_each(|(_, source)| source.parse |= request.parse);
        let data_name = data_name(&data_path)?;
        let suite = Suite::read(
            &suite_path,
            Setting { data_name: &data_name, corpora: &corpora, overrides: &request.overrides },
        )?;
        let usual = Path::new("results").join(format!("{data_name}{}", if request.parse { "-parsed" } else { "" }));
        let out = request.out.clone().unwrap_or(usual);
        Ok(Self { inputs: corpora.inputs()?, suite, suite_path, data_path, corpora, out, data: OnceLock::new() })
    }

    /// Names the data, for a title.
    pub fn data_title(&self) -> String {
        let title = if self.corpora.title.is_empty() { self.corpora.train.title() } else { self.corpora.title.clone() };
        title + if self.corpora.train.parse { ", parsed" } else { "" }
    }

    /// One job for each seed. Suites that share an experiment share its runs.
    pub fn jobs_of(&self, experiment: &Experiment, seeds: &[u64]) -> Result<Vec<Job>> {
        let identity = experiment.identity(&self.inputs)?;
        let job = |&seed: &u64| {
            let experiment = Experiment { seed, ..experiment.clone() };
            Job {
                folder: self.out.join("runs").join(experiment.folder_name(&identity)),
                name: experiment.name.clone(),
                identity: identity.clone(),
                inputs: self.inputs.clone(),
                experiment,
            }
        };
        Ok(seeds.iter().map(job).collect())
    }

    /// Every job once, in an order that depends only on the suite.
    pub fn jobs(&self) -> Result<Vec<Job>> {
        let (mut jobs, mut folders) = (Vec::new(), hashbrown::HashSet::new());
        for suite in [&self.suite].into_iter().chain(&self.suite.parts).filter(|suite| suite.shows == Shows::Scores) {
            for row in &suite.rows {
                if let Subject::Experiment(experiment) = &row.subject {
                    jobs.extend(
                        self.jobs_of(experiment, &suite.seeds)?
                            .into_iter()
                            .filter(|job| folders.insert(job.folder.clone()))
                            .map(|job| Job { name: row.name.clone(), ..job }),
                    );
                }
            }
        }
        Ok(jobs)
    }

    fn cache(&self, kind: &str) -> PathBuf {
        self.out.join("cache").join(format!("{kind}-{}", &self.inputs.identity[..16]))
    }

    pub fn facts(&self) -> Result<Facts> {
        store::cached(&self.cache("facts"), || {
            let (data, facts) = facts::read(&self.corpora)?;
            self.data.get_or_init(|| data);
            Ok(facts)
        })
    }

    /// The corpora, read at most once by this process.
    pub fn data(&self) -> Result<Data> {
        let data = self.data.get().cloned().map_or_else(|| Data::read(&self.corpora, |_, _| {}), Ok)?;
        Ok(self.data.get_or_init(|| data).clone())
    }

    /// The corpora, read at most once by all the processes that share the results folder.
    pub fn shared_data(&self) -> Result<Data> {
        store::cached(&self.cache("corpus"), || self.data())
    }
}

/// Refuses an experiment that the corpora cannot supply, or says how it makes do.
pub fn check(experiment: &Experiment, facts: &Facts) -> Result<Vec<String>> {
    experiment.check(facts.iter().map(|(&split, facts)| (split, facts.supplies)))
}
