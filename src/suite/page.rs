//! Gathers sections, and a closer look at each model, for the HTML page.

use anyhow::Result;

use super::Section;
use super::plan::Plan;
use crate::experiment::Split;
use crate::report::paper::{self, ModelView, Page, Part};
use crate::report::plots::{self, Curve};
use crate::run::{Epoch, Run};

fn view(plan: &Plan, name: &str, runs: &[Run]) -> Result<ModelView> {
    let histories = runs.iter().map(Run::history).collect::<Result<Vec<_>>>()?;
    let plot = |title: &str, of: fn(&Epoch) -> Option<f64>| {
        let curve = |(run, history): (&Run, &Vec<Epoch>)| {
            Curve::over_seeds(format!("seed {}", run.record.seed), &[history.iter().filter_map(of).collect()])
        };
        let curves = Vec::from_iter(runs.iter().zip(&histories).map(curve).filter(|curve| !curve.points.is_empty()));
        (!curves.is_empty()).then(|| plots::curves("", title, &curves, plots::SMALL)).transpose()
    };
    let curves = [plot("Loss", |epoch| Some(epoch.loss))?, plot("Dev B³ F1", |epoch| epoch.dev_b3_f1)?];

    let run = &runs[0];
    let split = [Split::Test, Split::Dev, Split::Train]
        .into_iter()
        .find(|split| run.scores.contains_key(split))
        .unwrap_or(Split::Train);
    let assigned = run.assignments(split)?;
    let grid = paper::Grid::new(
        assigned
            .iter()
            .filter(|row| !row.label.is_empty())
            .map(|row| (plan.corpora.label_name(&row.label), row.cluster)),
    );
    let scored_on = run.experiment.corpus.source(split).map(|source| source.title()).unwrap_or_default();
    let caption = format!("Clusters against gold relations on {scored_on}, seed {}", run.record.seed);
    Ok(ModelView { name: name.to_owned(), curves: curves.into_iter().flatten().collect(), caption, grid })
}

pub(super) fn html(plan: &Plan, sections: &[Section]) -> Result<String> {
    let mut seen = hashbrown::HashSet::new();
    let rows = sections.iter().flat_map(|section| &section.runs).filter(|(_, runs)| seen.insert(&runs[0].folder));
    let models = rows.map(|(name, runs)| view(plan, name, runs)).collect::<Result<_>>()?;
    let parts = sections.iter().map(|Section { title, table, figure, captions, .. }| Part {
        title,
        table: table.as_ref(),
        figure: figure.as_deref(),
        captions,
    });
    paper::html(&Page { title: &plan.suite.title, data: &plan.data_title(), parts: parts.collect(), models })
}
