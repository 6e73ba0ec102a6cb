//! A suite's YAML file, and its rows as experiments.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_yaml::{Mapping, Value};

use super::overrides::{check_each_is_used, check_sweep_is_not_overridden, check_sweep_varies, filter_applicable};
use crate::experiment::shipped::{self, Kind};
use crate::experiment::{Corpora, Experiment, Split, get_training_key};
use crate::metrics::Metric;
use crate::yaml::{Document, Override};

const MAX_ROWS: usize = 10_000;
const MAX_NESTING: usize = 8;

/// What a suite makes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shows {
    /// A table of each row's scores.
    #[default]
    Scores,
    /// A table of each split's size.
    Counts,
    /// A figure of each relation's share of a corpus.
    Shares,
    /// A figure of the first row's link predictor, trained alone under fixed relations.
    LinkLoss,
    /// One HTML page of other suites.
    Page,
}

/// A clustering that needs no model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fixed {
    OneCluster,
    OnePerPair,
}

pub type Figures = BTreeMap<Split, BTreeMap<Metric, f64>>;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Fields {
    title: Option<String>,
    shows: Shows,
    note: String,
    corpus: Option<PathBuf>,
    seeds: Vec<u64>,
    splits: Vec<Split>,
    metrics: Vec<Metric>,
    set: Mapping,
    set_for: BTreeMap<String, Mapping>,
    sweep: Mapping,
    rows: Vec<RowFields>,
    baselines: Option<PathBuf>,
    parts: Vec<PathBuf>,
    slurm: Resources,
}

impl Default for Fields {
    fn default() -> Self {
        Self {
            title: None,
            shows: Shows::Scores,
            note: String::new(),
            corpus: None,
            seeds: vec![1, 2, 3],
            splits: vec![Split::Test, Split::Transfer],
            metrics: vec![Metric::B3F1, Metric::VMeasure, Metric::Ari],
            set: Mapping::new(),
            set_for: BTreeMap::new(),
            sweep: Mapping::new(),
            rows: Vec::new(),
            baselines: None,
            parts: Vec::new(),
            slurm: Resources::default(),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RowFields {
    name: Option<String>,
    experiment: Option<PathBuf>,
    fixed: Option<Fixed>,
    rows_of: Option<PathBuf>,
    set: Mapping,
    sweep: Mapping,
    paper: Figures,
}

/// What to ask Slurm for, for each job.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Resources {
    pub partition: Option<Value>,
    /// For the tasks that have no GPU. By default `partition`.
    pub cpu_partition: Option<Value>,
    pub account: Option<Value>,
    /// The most GPUs for one task.
    pub gpus: Option<Value>,
    pub cpus: Option<Value>,
    pub time: Option<Value>,
    pub memory: Option<Value>,
    /// The most jobs to run at once.
    pub at_once: Option<usize>,
    /// Shell lines that each task runs first, such as `module load`.
    pub setup: Vec<String>,
}

#[derive(Clone)]
pub enum Subject {
    Experiment(Box<Experiment>),
    Fixed(Fixed),
}

#[derive(Clone)]
pub struct Row {
    pub name: String,
    pub subject: Subject,
    /// The paper's figures for its own corpora.
    pub paper: Figures,
    /// Rows of one group stand together.
    pub group: usize,
    pub is_swept: bool,
    pub is_baseline: bool,
}

impl Row {
    pub fn get_experiment(&self) -> Option<&Experiment> {
        match &self.subject {
            Subject::Experiment(experiment) => Some(experiment),
            Subject::Fixed(_) => None,
        }
    }
}

pub struct Suite {
    /// Its file's stem, which also names its results.
    pub name: String,
    pub title: String,
    pub shows: Shows,
    pub note: String,
    pub seeds: Vec<u64>,
    pub splits: Vec<Split>,
    pub metrics: Vec<Metric>,
    pub rows: Vec<Row>,
    /// What was set for this data or on the command line, and so differs from the experiments' files.
    pub adjustments: Vec<Override>,
    pub parts: Vec<Suite>,
    pub resources: Resources,
}

/// What a suite is read for.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    /// The key in `set_for`.
    pub data_name: &'a str,
    pub corpora: &'a Corpora,
    pub overrides: &'a [Override],
}

/// A file beside the suite, or else the name of a shipped one.
fn beside(document: &Document, path: &Path) -> PathBuf {
    Some(document.resolve("", path)).filter(|beside| beside.is_file()).unwrap_or(path.to_owned())
}

/// The corpus that a suite names for itself.
pub fn own_corpus(path: &Path) -> Result<Option<PathBuf>> {
    let document = Document::read(path)?;
    Ok(document.get::<Fields>()?.corpus.map(|corpus| beside(&document, &corpus)))
}

/// Each leaf of nested keys, with dots between them, so that `model: {clusters: 4}` leaves the rest of `model` alone.
fn flatten(keys: &Mapping) -> Vec<Override> {
    let leaves = |(key, value): (&Value, &Value)| {
        let key = spelled(key);
        match value.as_mapping().filter(|inner| !inner.is_empty()) {
            Some(inner) => {
                flatten(inner).into_iter().map(|leaf| Override { key: format!("{key}.{}", leaf.key), ..leaf }).collect()
            }
            None => vec![Override { key, value: value.clone() }],
        }
    };
    keys.iter().flat_map(leaves).collect()
}

/// A value on one line.
pub fn spelled(value: &Value) -> String {
    value.as_str().map_or_else(|| serde_json::to_string(value).unwrap_or_default().replace('"', ""), str::to_owned)
}

/// Every combination of one value for each key.
fn combinations(sweep: Vec<Override>) -> Result<Vec<Vec<Override>>> {
    sweep.into_iter().try_fold(vec![Vec::new()], |earlier, Override { key, value }| {
        let values = value
            .as_sequence()
            .filter(|values| !values.is_empty())
            .with_context(|| format!("expected a list of values for `{key}`"))?;
        anyhow::ensure!(
            earlier.len() * values.len() <= MAX_ROWS,
            "it makes over {MAX_ROWS} rows, the limit; list fewer values"
        );
        let with = |before: &Vec<Override>, value: &Value| {
            [&before[..], &[Override { key: key.clone(), value: value.clone() }]].concat()
        };
        Ok(earlier.iter().flat_map(|before| values.iter().map(move |value| with(before, value))).collect())
    })
}

/// Applies `suite_overrides`, `row_overrides` and those of `setting`, in that order. The first and last are shared with
/// other rows, so a key among them that the model ignores is left out, not refused.
fn read_experiment(
    path: &Path,
    suite_overrides: &[Override],
    row_overrides: &[Override],
    setting: Setting,
) -> Result<Experiment> {
    let read = |overrides: &[Override]| Experiment::read_with(path, overrides, Some(setting.corpora));
    let mut model_overrides = [suite_overrides, row_overrides, setting.overrides].concat();
    model_overrides.retain(|set| get_training_key(set).is_none());
    let model = read(&model_overrides)?.model;
    read(
        &[&filter_applicable(suite_overrides, &model), row_overrides, &filter_applicable(setting.overrides, &model)]
            .concat(),
    )
}

impl Suite {
    pub fn read(path: &Path, setting: Setting) -> Result<Self> {
        let suite = Self::read_nested(path, setting, 0)?;
        let rows = suite.rows.iter().chain(suite.parts.iter().flat_map(|part| &part.rows));
        check_each_is_used(setting.overrides, rows).with_context(|| path.display().to_string())?;
        Ok(suite)
    }

    fn read_nested(path: &Path, setting: Setting, depth: usize) -> Result<Self> {
        anyhow::ensure!(depth <= MAX_NESTING, "{}: suites include each other over {MAX_NESTING} deep", path.display());
        let document = Document::read(path)?;
        let fields: Fields = document.get()?;
        let include = |other: &Path, overrides: &[Override]| {
            let found = shipped::find(Kind::Suite, &beside(&document, other));
            Self::read_nested(
                &found.map_err(|error| document.error("", error))?,
                Setting { overrides, ..setting },
                depth + 1,
            )
        };
        let for_data = fields.set_for.get(setting.data_name).map(flatten).unwrap_or_default();
        let suite_overrides = [&flatten(&fields.set)[..], &for_data].concat();
        let mut adjustments = [&for_data, setting.overrides].concat();
        let (mut rows, mut group) = (Vec::new(), 0);
        for (number, row) in fields.rows.iter().enumerate() {
            let at = |key: &str| format!("rows[{number}]{key}");
            let named = |name: &str, subject, is_swept| Row {
                name: name.to_owned(),
                subject,
                paper: row.paper.clone(),
                group,
                is_swept,
                is_baseline: false,
            };
            let sweep = combinations([flatten(&fields.sweep), flatten(&row.sweep)].concat());
            let sweep = sweep.map_err(|error| document.error(&at(".sweep"), error))?;
            check_sweep_is_not_overridden(&sweep[0], setting.overrides)
                .map_err(|error| document.error(&at(".sweep"), error))?;
            let row_overrides = flatten(&row.set);
            for set in suite_overrides.iter().chain(&row_overrides).chain(&sweep[0]).chain(setting.overrides) {
                let fault = match set.key.split('.').next() {
                    Some("seed") => "a suite sets `seed` itself; list them under `seeds`",
                    Some("corpus") => "all rows share one corpus; choose it with `corpus` or --data",
                    _ => continue,
                };
                return Err(document.error(&at(""), fault));
            }
            let variants = sweep.iter().map(|swept| {
                let value = |set: &Override| {
                    format!(" {}={}", set.key.rsplit('.').next().unwrap_or_default(), spelled(&set.value))
                };
                ([&row_overrides[..], swept].concat(), String::from_iter(swept.iter().map(value)))
            });
            let first_row_index = rows.len();
            match (&row.experiment, row.fixed, &row.rows_of) {
                (Some(experiment), None, None) => {
                    for (overrides, values) in variants {
                        let read =
                            read_experiment(&beside(&document, experiment), &suite_overrides, &overrides, setting);
                        let experiment = read.map_err(|error| document.error(&at(""), format!("{error:#}")))?;
                        let name = row.name.as_ref().unwrap_or(&experiment.name).clone() + &values;
                        rows.push(named(&name, Subject::Experiment(Box::new(experiment)), !values.is_empty()));
                    }
                }
                (None, Some(fixed), None) => {
                    rows.push(named(row.name.as_deref().unwrap_or("Baseline"), Subject::Fixed(fixed), false))
                }
                (None, None, Some(other)) => {
                    for (overrides, values) in variants {
                        let other = include(other, &[&suite_overrides, &overrides, setting.overrides].concat())?;
                        rows.extend(other.rows.into_iter().filter(|row| !row.is_baseline).map(|row| Row {
                            name: row.name + &values,
                            group: group + 1,
                            is_swept: row.is_swept || !values.is_empty(),
                            ..row
                        }));
                        let is_swept = |set: &Override| sweep[0].iter().any(|swept| swept.key == set.key);
                        adjustments.extend(other.adjustments.into_iter().filter(|set| !is_swept(set)));
                    }
                    group += 2;
                }
                _ => return Err(document.error(&at(""), "expected exactly one of `experiment`, `fixed` and `rows_of`")),
            }
            let new_rows = &rows[first_row_index..];
            check_each_is_used(&row_overrides, new_rows).map_err(|error| document.error(&at(".set"), error))?;
            check_sweep_varies(new_rows, sweep.len()).map_err(|error| document.error(&at(".sweep"), error))?;
        }
        check_each_is_used(&flatten(&fields.set), &rows).map_err(|error| document.error("set", error))?;
        check_each_is_used(&for_data, &rows).map_err(|error| document.error("set_for", error))?;
        if let Some(baselines) = &fields.baselines {
            let baselines = include(baselines, &[])?.rows;
            rows.extend(baselines.into_iter().map(|row| Row { group: usize::MAX, is_baseline: true, ..row }));
        }
        if (1..fields.seeds.len()).any(|at| fields.seeds[..at].contains(&fields.seeds[at])) {
            return Err(document.error("seeds", "a seed is listed twice"));
        }

        let needs_rows = matches!(fields.shows, Shows::Scores | Shows::LinkLoss);
        let lists = [
            ("rows", needs_rows && rows.is_empty()),
            ("seeds", fields.seeds.is_empty()),
            ("metrics", fields.metrics.is_empty()),
        ];
        if let Some((key, _)) = lists.iter().find(|(_, is_empty)| *is_empty) {
            return Err(document.error(key, "expected a list of at least one"));
        }
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let parts = fields.parts.iter().map(|part| include(part, setting.overrides)).collect::<Result<_>>()?;
        let Fields { title, shows, note, seeds, splits, metrics, slurm: resources, .. } = fields;
        Ok(Self {
            title: title.unwrap_or(name.clone()),
            name,
            shows,
            note,
            seeds,
            splits,
            metrics,
            rows,
            adjustments,
            parts,
            resources,
        })
    }
}
