//! The paper's tables and figures, and a closer look at each model, as one HTML file that needs no other.

use std::cmp::Reverse;
use std::hash::Hash;

use anyhow::Result;
use hashbrown::HashMap;
use serde::Serialize;

use crate::table::Table;

const MOST_RELATIONS: usize = 15;
const MOST_CLUSTERS: usize = 16;

#[derive(Serialize)]
pub struct Page<'a> {
    pub title: &'a str,
    pub data: &'a str,
    pub parts: Vec<Part<'a>>,
    pub models: Vec<ModelView>,
}

#[derive(Serialize)]
pub struct Part<'a> {
    pub title: &'a str,
    pub table: Option<&'a Table>,
    /// SVG
    pub figure: Option<&'a str>,
    pub captions: &'a [String],
}

#[derive(Serialize)]
pub struct ModelView {
    pub name: String,
    /// SVG
    pub curves: Vec<String>,
    pub caption: String,
    pub grid: Grid,
}

/// How many pairs of each of the commonest relations fall in each of the largest clusters.
#[derive(Debug, PartialEq, Serialize)]
pub struct Grid {
    clusters: Vec<String>,
    /// Each relation's name, size and counts.
    rows: Vec<(String, usize, Vec<usize>)>,
}

/// The commonest values in order, with one more name for the rest if there are any, and each value's place.
fn commonest<T: Copy + Ord + Hash + ToString>(
    values: impl Iterator<Item = T>,
    most: usize,
) -> (Vec<String>, HashMap<T, usize>) {
    let mut counts: HashMap<T, usize> = HashMap::new();
    values.for_each(|value| *counts.entry(value).or_default() += 1);
    let mut ranked = Vec::from_iter(counts);
    ranked.sort_by_key(|&(value, count)| (Reverse(count), value));
    let rest = (ranked.len() > most).then(|| format!("{} more", ranked.len() - most));
    let names = ranked.iter().take(most).map(|(value, _)| value.to_string()).chain(rest).collect();
    (names, ranked.iter().enumerate().map(|(place, &(value, _))| (value, place.min(most))).collect())
}

impl Grid {
    /// From each pair's relation and cluster.
    pub fn new<'a>(pairs: impl Iterator<Item = (&'a str, u32)> + Clone) -> Self {
        let (relations, row_of) = commonest(pairs.clone().map(|pair| pair.0), MOST_RELATIONS);
        let (clusters, column_of) = commonest(pairs.clone().map(|pair| pair.1), MOST_CLUSTERS);
        let mut rows = Vec::from_iter(relations.into_iter().map(|name| (name, 0, vec![0; clusters.len()])));
        for (relation, cluster) in pairs {
            let (_, size, counts) = &mut rows[row_of[relation]];
            *size += 1;
            counts[column_of[&cluster]] += 1;
        }
        Self { clusters, rows }
    }
}

pub fn html(page: &Page) -> Result<String> {
    // A name that ends in .html turns on escaping.
    Ok(minijinja::Environment::new().render_named_str(
        "page.html",
        include_str!("page.html"),
        minijinja::value::Serde(page),
    )?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_grid_counts_pairs_and_its_names_stay_text() {
        let grid = Grid::new([("<b>", 7), ("in", 2), ("in", 7), ("in", 7)].into_iter());
        let rows = vec![("in".to_owned(), 3, vec![2, 1]), ("<b>".to_owned(), 1, vec![1, 0])];
        assert_eq!(grid, Grid { clusters: vec!["7".into(), "2".into()], rows });
        let models = vec![ModelView { name: "<b>".into(), curves: Vec::new(), caption: String::new(), grid }];
        let page = html(&Page { title: "<b>", data: "<b>", parts: Vec::new(), models }).unwrap();
        assert!(page.contains("&lt;b&gt;") && !page.contains("<b>"));
    }
}
