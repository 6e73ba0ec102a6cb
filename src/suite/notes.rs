//! What a reader must know to read a table fairly.

use std::collections::BTreeMap;

use super::facts::Facts;
use super::file::Suite;
use super::plan::Plan;
use super::scores::Measured;
use super::spelled;
use crate::experiment::{Source, Split};
use crate::progress::count;

pub(super) fn title(plan: &Plan, split: Split) -> String {
    plan.corpora.source(split).map(Source::title).unwrap_or_default()
}

/// The suite's and the corpus's own notes, and a warning if the files are not the ones that the paper counts.
pub(super) fn of_the_data(suite: &Suite, plan: &Plan, facts: &Facts) -> Vec<String> {
    let unlike_paper = plan.corpora.sources().filter_map(|(split, source)| {
        let (stats, expected) = (&facts[&split].stats, source.paper?.pairs);
        let rows = stats.pairs + stats.skipped;
        (rows.abs_diff(expected) > expected / 50)
            .then(|| format!("{} has {} rows for its {}", source.title(), count(rows), count(expected)))
    });
    let unlike_paper = Vec::from_iter(unlike_paper).join("; ");
    let warning = format!("These are NOT the paper's files, so differences from it mean nothing: {unlike_paper}.");
    let notes = [if unlike_paper.is_empty() { "" } else { &warning }, &suite.note, &plan.corpora.note];
    notes.into_iter().filter(|note| !note.is_empty()).map(str::to_owned).collect()
}

pub(super) fn under_scores(
    suite: &Suite,
    plan: &Plan,
    facts: &Facts,
    splits: &[Split],
    rows: &[Measured],
) -> Vec<String> {
    let train = &facts[&Split::Train].stats;
    let seeds = Vec::from_iter(suite.seeds.iter().map(u64::to_string)).join(", ");
    let epoch = match facts.contains_key(&Split::Dev) {
        true => format!("B³ on {} picks among the epochs that are not collapsed", title(plan, Split::Dev)),
        false => "the last epoch that is not collapsed is kept".to_owned(),
    };
    let mut notes = vec![format!(
        "In per cent, as mean ± standard deviation over seeds {seeds}; c is the number of clusters, and Used is how \
         many of them hold a training pair. Trained without labels on {} ({} pairs); {epoch}.",
        title(plan, Split::Train),
        count(train.pairs)
    )];
    if plan.corpora.train.paper.is_some() {
        notes.push("In brackets: the paper's figure, and ours less the paper's.".to_owned());
    }
    if suite.rows.iter().any(|row| row.is_swept) {
        notes.push("Ranked by dev B³ F1.".to_owned());
    }
    if !suite.adjustments.is_empty() {
        let last = BTreeMap::from_iter(suite.adjustments.iter().map(|set| (&set.key, spelled(&set.value))));
        let changes = Vec::from_iter(last.iter().map(|(key, value)| format!("{key}={value}")));
        notes.push(format!("Changed from the experiments' files: {}.", changes.join(", ")));
    }
    notes.extend(splits.iter().map(|&split| of_a_split(plan, facts, split)));

    let mut by_note: Vec<(&str, Vec<&str>)> = Vec::new();
    for (note, name) in rows.iter().flat_map(|row| row.notes.iter().map(|note| (&**note, &*row.row.name))) {
        match by_note.iter_mut().find(|(known, _)| *known == note) {
            Some((_, names)) if names.contains(&name) => {}
            Some((_, names)) => names.push(name),
            None => by_note.push((note, vec![name])),
        }
    }
    notes.extend(by_note.iter().map(|(note, names)| format!("{}: {note}.", names.join(", "))));
    notes.extend(of_the_data(suite, plan, facts));
    notes
}

fn of_a_split(plan: &Plan, facts: &Facts, split: Split) -> String {
    let facts = &facts[&split];
    let share = |part: usize| format!("{:.1}%", 100.0 * part as f64 / facts.stats.labelled as f64);
    let mut parts =
        vec![format!("{} labelled pairs in {} relations", count(facts.stats.labelled), facts.stats.relations)];
    parts.push(match facts.among_training_pairs {
        0 => "none was among the training rows".to_owned(),
        all if all == facts.stats.labelled => "all were among the training rows".to_owned(),
        some => format!("{} were among the training rows", share(some)),
    });
    if facts.further_labels > 0 {
        parts.push(format!(
            "a pair with several labels counts once for each, and {} of rows are such repeats",
            share(facts.further_labels)
        ));
    }
    if facts.supplies.types {
        parts.push(format!("{} have a type pair never seen in training", share(facts.of_unseen_types)));
    }
    if facts.stats.skipped > 0 {
        let reasons = Vec::from_iter(facts.stats.skipped_by_reason.0.keys().map(String::as_str)).join(", or ");
        parts.push(format!("{} rows were skipped because {reasons}", count(facts.stats.skipped)));
    }
    format!("{}: {}.", title(plan, split), parts.join("; "))
}
