//! The corpora themselves: the paper's Table 3 and Figure 2.

use anyhow::{Result, ensure};

use super::facts::Facts;
use super::file::Suite;
use super::plan::Plan;
use super::{Section, grid_as_csv, notes};
use crate::corpus::Stats;
use crate::experiment::{Source, Split};
use crate::progress::count;
use crate::report::plots::{self, Bars};
use crate::sheet::as_text;
use crate::table::Table;

const RELATIONS_SHOWN: usize = 15;

pub(super) fn sizes(suite: &Suite, plan: &Plan, facts: &Facts) -> Result<Section> {
    let mut counted: Vec<(&str, &Source, Stats)> = Vec::new();
    counted.extend(plan.corpora.sources().map(|(split, source)| (split.name(), source, facts[&split].stats.clone())));
    for source in plan.corpora.also_counted.iter().filter(|source| source.files.iter().all(|file| file.exists())) {
        counted.push(("–", source, Source { parse: false, ..source.clone() }.read()?.stats()));
    }
    let figures = |source: &Source, stats: &Stats| {
        let paper = source.paper.map_or([None; 3], |paper| [Some(paper.pairs), Some(paper.labelled), paper.relations]);
        let ours = [stats.pairs, stats.labelled, stats.relations, stats.sentences, stats.entities, stats.skipped];
        Vec::from_iter(ours.into_iter().zip(paper.into_iter().chain([None; 3])))
    };
    let line = |(role, source, stats): &(&str, &Source, Stats)| {
        let cell = |(ours, paper): (usize, Option<usize>)| {
            count(ours) + &paper.map(|paper| format!(" ({})", count(paper))).unwrap_or_default()
        };
        [source.title(), role.to_string()].into_iter().chain(figures(source, stats).into_iter().map(cell)).collect()
    };
    let csv_line = |(role, source, stats): &(&str, &Source, Stats)| {
        let cells = figures(source, stats).into_iter().map(|(ours, _)| ours.to_string());
        [as_text(&source.title()).into_owned(), role.to_string()].into_iter().chain(cells).collect()
    };
    let headings = ["Corpus", "Split", "Pairs", "Labelled", "Relations", "Sentences", "Entities", "Skipped"];
    let brackets = plan.corpora.train.paper.map(|_| "In brackets: the paper's count.".to_owned());
    let table = Table {
        title: format!("{}, on {}", suite.title, plan.data_title()),
        notes: brackets.into_iter().chain(notes::of_the_data(suite, plan, facts)).collect(),
        ..Table::new(headings, counted.iter().map(line))
    };
    let csv = grid_as_csv(headings.map(str::to_lowercase), counted.iter().map(csv_line))?;
    Ok(Section { table: Some(table), ..Section::new(suite, csv) })
}

pub(super) fn shares(suite: &Suite, plan: &Plan, facts: &Facts) -> Result<Section> {
    let is_labelled = |split: &Split| facts.get(split).is_some_and(|facts| facts.stats.labelled > 0);
    let first = [Split::Train, Split::Test, Split::Dev].into_iter().find(is_labelled);
    let (mut panels, mut rows, mut captions) = (Vec::new(), Vec::new(), Vec::new());
    for split in first.into_iter().chain(Some(Split::Transfer).filter(is_labelled)) {
        let (title, facts) = (notes::title(plan, split), &facts[&split]);
        let share = |pairs: usize| 100.0 * pairs as f64 / facts.stats.labelled as f64;
        rows.extend((1..).zip(&facts.relations).map(|(rank, (name, pairs)): (usize, _)| {
            vec![
                as_text(&title).into_owned(),
                rank.to_string(),
                as_text(name).into_owned(),
                pairs.to_string(),
                format!("{:.4}", share(*pairs)),
            ]
        }));
        let (top, rest) = facts.relations.split_at(RELATIONS_SHOWN.min(facts.relations.len()));
        let bars =
            Vec::from_iter(top.iter().map(|(name, pairs)| (plan.corpora.label_name(name).to_owned(), share(*pairs))));
        let held: f64 = bars.iter().map(|bar| bar.1).sum();
        captions.push(format!(
            "{title}: the top {} of {} relations hold {held:.2}% of the labelled pairs.",
            top.len(),
            facts.relations.len()
        ));
        panels.push(Bars {
            title,
            bars,
            rest: (!rest.is_empty()).then(|| (format!("{} others", rest.len()), 100.0 - held)),
        });
    }
    ensure!(!panels.is_empty(), "no split has a labelled pair, so there are no relations to draw");
    let csv = grid_as_csv(["corpus", "rank", "relation", "pairs", "share"].map(String::from), rows)?;
    let figure = plots::bars(&panels, "Share of labelled pairs (%)")?;
    captions.extend(notes::of_the_data(suite, plan, facts));
    Ok(Section { figure: Some(figure), captions, ..Section::new(suite, csv) })
}
