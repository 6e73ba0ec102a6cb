//! A suite: many runs, and the table or figure that they make. A new table needs only YAML.

mod counts;
mod facts;
mod file;
pub mod jobs;
mod link_loss;
mod notes;
mod overrides;
mod page;
mod plan;
mod scores;
pub mod stacks;

use std::path::PathBuf;

use anyhow::{Result, bail};
use facts::Facts;
pub use file::{Resources, spelled};
use file::{Shows, Suite};
pub use plan::{Job, Plan, Request};
use tch::Device;

use crate::run::Run;
use crate::store;
use crate::table::Table;

/// One table or figure.
#[derive(Default)]
pub struct Section {
    pub title: String,
    pub table: Option<Table>,
    /// SVG
    figure: Option<String>,
    pub captions: Vec<String>,
    csv: String,
    /// Each row's name and runs.
    runs: Vec<(String, Vec<Run>)>,
    /// The files that hold it.
    pub files: Vec<PathBuf>,
}

impl Section {
    fn new(suite: &Suite, csv: String) -> Self {
        Self { title: suite.title.clone(), csv, ..Self::default() }
    }
}

fn grid_as_csv(
    headings: impl IntoIterator<Item = String>,
    rows: impl IntoIterator<Item = Vec<String>>,
) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(headings)?;
    rows.into_iter().try_for_each(|row| writer.write_record(row))?;
    Ok(String::from_utf8(writer.into_inner()?)?)
}

/// Reads the corpora if need be, and refuses a suite that they could not fill.
pub fn check(plan: &Plan) -> Result<()> {
    let facts = plan.facts()?;
    let mut tables = [&plan.suite].into_iter().chain(&plan.suite.parts).filter(|suite| suite.shows == Shows::Scores);
    tables.try_for_each(|suite| scores::check_can_fill(suite, &facts))
}

fn list_curve_suites(plan: &Plan) -> impl Iterator<Item = &Suite> {
    [&plan.suite].into_iter().chain(&plan.suite.parts).filter(|suite| suite.shows == Shows::LinkLoss)
}

/// Whether the suite has a figure whose curves are still to be trained.
pub fn has_untrained_curves(plan: &Plan) -> Result<bool> {
    let cache_paths = list_curve_suites(plan).map(|suite| link_loss::get_cache_path(suite, plan));
    Ok(cache_paths.collect::<Result<Vec<_>>>()?.iter().any(|path| !path.exists()))
}

/// Trains those curves, which `gather` would otherwise do.
pub fn train_curves(plan: &Plan, device: Device) -> Result<()> {
    for suite in list_curve_suites(plan) {
        link_loss::losses(suite, plan, device)?;
    }
    Ok(())
}

/// Makes the suite's tables and figures from its finished runs, and writes their files.
pub fn gather(plan: &Plan, device: Device) -> Result<Vec<Section>> {
    if let left @ [(_, first), ..] = &jobs::unfinished(plan)?[..] {
        bail!("{} jobs are unfinished, the first being {}; run or submit the suite again", left.len(), first.title());
    }
    let facts = plan.facts()?;
    if plan.suite.shows != Shows::Page {
        return Ok(vec![section(&plan.suite, plan, &facts, device)?]);
    }
    let mut sections =
        plan.suite.parts.iter().map(|part| section(part, plan, &facts, device)).collect::<Result<Vec<_>>>()?;
    let path = plan.out.join(format!("{}.html", plan.suite.name));
    store::write_bytes(&path, page::html(plan, &sections)?)?;
    sections.push(Section { files: vec![path], ..Section::new(&plan.suite, String::new()) });
    Ok(sections)
}

fn section(suite: &Suite, plan: &Plan, facts: &Facts, device: Device) -> Result<Section> {
    let mut section = match suite.shows {
        Shows::Scores => scores::section(suite, plan, facts)?,
        Shows::Counts => counts::sizes(suite, plan, facts)?,
        Shows::Shares => counts::shares(suite, plan, facts)?,
        Shows::LinkLoss => link_loss::section(suite, plan, facts, device)?,
        Shows::Page => bail!("{} is a page, so it cannot be a part of one", suite.name),
    };
    let table = section.table.as_ref();
    let forms = [
        ("md", table.map(Table::markdown)),
        ("tex", table.map(Table::latex)),
        ("svg", section.figure.clone()),
        ("csv", Some(section.csv.clone())),
    ];
    for (ending, text) in forms.into_iter().filter_map(|(ending, text)| Some((ending, text?))) {
        let path = plan.out.join(format!("{}.{ending}", suite.name));
        store::write_bytes(&path, text)?;
        section.files.push(path);
    }
    Ok(section)
}
