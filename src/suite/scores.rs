//! The table of a suite's rows: each metric as a mean and a deviation over seeds.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

use super::facts::{Facts, SplitFacts};
use super::file::{Fixed, Row, Subject, Suite};
use super::plan::{Plan, check};
use super::{Section, grid_as_csv, notes};
use crate::experiment::Split;
use crate::metrics::{Metric, Scores, mean_and_deviation};
use crate::run::{COLLAPSED_PERCENT, Run};
use crate::table::Table;

/// A row with its results.
pub(super) struct Measured<'a> {
    pub row: &'a Row,
    pub runs: Vec<Run>,
    clusters: Option<usize>,
    /// For each seed.
    scores: Vec<BTreeMap<Split, Scores>>,
    pub notes: Vec<String>,
}

impl<'a> Measured<'a> {
    fn new(row: &'a Row, suite: &Suite, plan: &Plan, facts: &Facts) -> Result<Self> {
        let mut measured = Self { row, runs: Vec::new(), clusters: None, scores: Vec::new(), notes: Vec::new() };
        match &row.subject {
            Subject::Fixed(fixed) => {
                let of = |facts: &SplitFacts| {
                    if *fixed == Fixed::OneCluster { facts.one_cluster } else { facts.one_per_pair }
                };
                measured.scores.push(facts.iter().filter_map(|(&split, facts)| Some((split, of(facts)?))).collect());
                measured.clusters = (*fixed == Fixed::OneCluster).then_some(1);
            }
            Subject::Experiment(experiment) => {
                match check(experiment, facts) {
                    Ok(notes) => {
                        let jobs = plan.jobs_of(experiment, &suite.seeds)?;
                        measured.runs = jobs.iter().map(|job| Run::open(&job.folder)).collect::<Result<_>>()?;
                        measured.notes = notes;
                    }
                    Err(lack) => measured.notes.push(format!("not run on {lack:#}")),
                }
                measured.scores = measured.runs.iter().map(|run| run.scores.clone()).collect();
                measured.notes.extend(measured.runs.first().and_then(|run| run.outcome.schedule.format_note()));
                measured.notes.extend(format_collapse_note(&measured.runs));
                measured.clusters =
                    experiment.model.clusters().or(measured.runs.first().map(|run| run.outcome.clusters_used));
            }
        }
        Ok(measured)
    }

    /// For each seed, the number of clusters that hold a training pair.
    fn list_clusters_used(&self) -> Vec<usize> {
        match self.row.subject {
            Subject::Fixed(_) => Vec::from_iter(self.clusters),
            Subject::Experiment(_) => self.runs.iter().map(|run| run.outcome.clusters_used).collect(),
        }
    }

    fn format_clusters_used(&self) -> String {
        let counts = self.list_clusters_used();
        match counts.iter().min().zip(counts.iter().max()) {
            None => "–".to_owned(),
            Some((min, max)) if min == max => min.to_string(),
            Some((min, max)) => format!("{min}–{max}"),
        }
    }

    fn spread(&self, split: Split, metric: Metric) -> Option<(f64, f64)> {
        let values = Vec::from_iter(self.scores.iter().filter_map(|scores| Some(metric.of(scores.get(&split)?))));
        (!values.is_empty()).then(|| mean_and_deviation(&values))
    }

    fn paper(&self, split: Split, metric: Metric) -> Option<f64> {
        self.row.paper.get(&split)?.get(&metric).copied()
    }

    fn cell(&self, split: Split, metric: Metric, with_paper: bool) -> String {
        let Some((mean, deviation)) = self.spread(split, metric) else { return "–".to_owned() };
        // Rounded first, so that nothing prints as -0.0.
        let rounded = |value: f64| (value * 10.0).round() / 10.0 + 0.0;
        let spread = if self.scores.len() > 1 { format!(" ± {deviation:.1}") } else { String::new() };
        let paper = self.paper(split, metric).filter(|_| with_paper);
        let beside = paper.map(|paper| format!(" ({paper:.1}, {:+.1})", rounded(mean - paper))).unwrap_or_default();
        format!("{:.1}{spread}{beside}", rounded(mean))
    }
}

fn format_collapse_note(runs: &[Run]) -> Option<String> {
    let count = runs.iter().filter(|run| run.outcome.is_collapsed(run.experiment.model.clusters())).count();
    let note = format!(
        "collapsed in {count} of {} seeds, with at least {COLLAPSED_PERCENT}% of the training pairs in one cluster",
        runs.len()
    );
    (count > 0).then_some(note)
}

/// The suite's splits that have labels; failing those, the dev set or the training corpus.
fn shown_splits(suite: &Suite, facts: &Facts, is_sweep: bool) -> Result<Vec<Split>> {
    let is_labelled = |split: &Split| facts.get(split).is_some_and(|facts| facts.stats.labelled > 0);
    let ranking = (is_sweep && !suite.splits.contains(&Split::Dev)).then_some(Split::Dev);
    let mut splits: Vec<_> = ranking.iter().chain(&suite.splits).copied().filter(is_labelled).collect();
    if splits.is_empty() {
        splits.extend([Split::Dev, Split::Test, Split::Train].into_iter().find(is_labelled));
    }
    if splits.is_empty() {
        bail!("no split has a labelled pair, so there is nothing to score; use `relmine train` or `relmine discover`");
    }
    Ok(splits)
}

/// Refuses, before any job runs, a table that could hold nothing.
pub(super) fn check_can_fill(suite: &Suite, facts: &Facts) -> Result<()> {
    let is_sweep = suite.rows.iter().any(|row| row.is_swept);
    if is_sweep && !facts.contains_key(&Split::Dev) {
        bail!("a sweep ranks its rows by dev score, but the corpus has no `dev` split; add one to its YAML file");
    }
    let models = suite.rows.iter().filter(|row| !row.is_baseline).filter_map(|row| match &row.subject {
        Subject::Experiment(experiment) => Some(check(experiment, facts).map(drop)),
        Subject::Fixed(_) => None,
    });
    models.reduce(|earlier, next| next.or(earlier)).transpose()?;
    shown_splits(suite, facts, is_sweep).map(drop)
}

pub(super) fn section(suite: &Suite, plan: &Plan, facts: &Facts) -> Result<Section> {
    let mut rows = suite.rows.iter().map(|row| Measured::new(row, suite, plan, facts)).collect::<Result<Vec<_>>>()?;
    let is_sweep = suite.rows.iter().any(|row| row.is_swept);
    if is_sweep {
        let dev = |row: &Measured| row.spread(Split::Dev, Metric::B3F1).map_or(f64::NEG_INFINITY, |(mean, _)| mean);
        rows.sort_by(|a, b| a.row.is_baseline.cmp(&b.row.is_baseline).then(dev(b).total_cmp(&dev(a))));
    }
    let splits = shown_splits(suite, facts, is_sweep)?;
    let columns =
        Vec::from_iter(splits.iter().flat_map(|&split| suite.metrics.iter().map(move |&metric| (split, metric))));
    let with_paper = plan.corpora.train.paper.is_some();

    let line = |row: &Measured| {
        let clusters = row.clusters.map_or("–".to_owned(), |clusters| clusters.to_string());
        let cells = columns.iter().map(|&(split, metric)| row.cell(split, metric, with_paper));
        [row.row.name.clone(), clusters, row.format_clusters_used()].into_iter().chain(cells).collect()
    };
    let headings = ["Model", "c", "Used"].into_iter().chain(columns.iter().map(|(_, metric)| metric.title()));
    let group = |row: &Measured| if is_sweep { usize::from(row.row.is_baseline) } else { row.row.group };
    let table = Table {
        title: format!("{}, on {}", suite.title, plan.data_title()),
        groups: splits.iter().map(|&split| (notes::title(plan, split), suite.metrics.len())).collect(),
        rules: (1..rows.len()).filter(|&at| group(&rows[at]) != group(&rows[at - 1])).collect(),
        notes: notes::under_scores(suite, plan, facts, &splits, &rows),
        ..Table::new(headings, rows.iter().map(line))
    };
    let csv = csv(&rows, &columns, with_paper)?;
    let runs = rows.into_iter().filter(|row| !row.row.is_baseline && !row.runs.is_empty()).map(|row| {
        (
            format!("{}{}", row.row.name, row.clusters.map(|clusters| format!(", c = {clusters}")).unwrap_or_default()),
            row.runs,
        )
    });
    Ok(Section { table: Some(table), runs: runs.collect(), ..Section::new(suite, csv) })
}

fn csv(rows: &[Measured], columns: &[(Split, Metric)], with_paper: bool) -> Result<String> {
    let endings = &["", "_sd", "_paper", "_difference"][..if with_paper { 4 } else { 2 }];
    let headings = columns.iter().flat_map(|(split, metric)| {
        endings.iter().map(move |ending| format!("{}_{}{ending}", split.name(), metric.key()))
    });
    let line = |row: &Measured| {
        let figures = columns.iter().flat_map(|&(split, metric)| {
            let ((mean, deviation), paper) = (row.spread(split, metric).unzip(), row.paper(split, metric));
            let figures = [mean, deviation, paper, mean.zip(paper).map(|(mean, paper)| mean - paper)];
            figures
                .into_iter()
                .take(endings.len())
                .map(|figure| figure.map(|figure| format!("{figure:.4}")).unwrap_or_default())
        });
        let clusters = row.clusters.map(|clusters| clusters.to_string()).unwrap_or_default();
        let used = Vec::from_iter(row.list_clusters_used().into_iter().map(|count| count as f64));
        let mean_used = if used.is_empty() { String::new() } else { format!("{:.4}", mean_and_deviation(&used).0) };
        [crate::sheet::as_text(&row.row.name).into_owned(), clusters, row.runs.len().to_string()]
            .into_iter()
            .chain(figures)
            .chain([mean_used])
            .collect()
    };
    grid_as_csv(
        ["model", "clusters", "seeds"]
            .map(String::from)
            .into_iter()
            .chain(headings)
            .chain(["clusters_used".to_owned()]),
        rows.iter().map(line),
    )
}
