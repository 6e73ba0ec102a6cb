//! Merges the leaves along the neighbour graph into one tree, which can be cut at any number of clusters.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Placement, Recipe};

/// Added to the share of links, so that groups with none between them still merge in order of distance.
const LEAST_SHARE: f64 = 0.01;
/// Two groups are one relation when their share of links passes this floor plus this much of the share that chance gives.
const SAME_FLOOR: f64 = 0.12;
const SAME_OF_CHANCE: f64 = 0.3;
/// So many links prove nothing, unless they are a large share of a tiny group's.
const STRAY_LINKS: f64 = 0.6;
const MOST_STRAY_SHARE: f64 = 0.3;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tree {
    /// How many distinct pairs each leaf holds.
    pub(super) sizes: Vec<usize>,
    /// In order. The second group joins the first, and a group goes by its lowest leaf.
    merges: Vec<[usize; 2]>,
    /// The number of clusters that the links support best.
    natural_clusters: usize,
}

/// The groups while they merge. The tables are [leaves, leaves].
pub(super) struct Groups {
    pub sizes: Vec<f64>,
    /// The links that order the merges, and those that choose the cut.
    pub links: Vec<f64>,
    pub support: Vec<f64>,
    /// Dot products of the sums of the groups' points.
    pub products: Vec<f64>,
}

impl Groups {
    fn urge(&self, a: usize, b: usize, recipe: &Recipe) -> f64 {
        let at = |row: usize, column: usize| row * self.sizes.len() + column;
        let smallness = 1.0 / self.sizes[a] + 1.0 / self.sizes[b];
        let lengths = (self.products[at(a, a)] * self.products[at(b, b)]).sqrt();
        let distance = (1.0 - self.products[at(a, b)] / lengths.max(1e-12)).max(1e-6);
        (self.links[at(a, b)].max(0.0) * smallness + LEAST_SHARE) * smallness.powf(recipe.size_power)
            / distance.powf(recipe.distance_power)
    }

    /// How far the two groups' share of links is above that of two relations.
    fn evidence(&self, a: usize, b: usize, rows: f64) -> f64 {
        let smallness = 1.0 / self.sizes[a] + 1.0 / self.sizes[b];
        let (stray, chance) = ((STRAY_LINKS * smallness).min(MOST_STRAY_SHARE), 4.0 / smallness / rows);
        self.support[a * self.sizes.len() + b] * smallness - stray - SAME_FLOOR - SAME_OF_CHANCE * chance
    }

    fn merge(&mut self, kept: usize, gone: usize) {
        let count = self.sizes.len();
        self.sizes[kept] += std::mem::take(&mut self.sizes[gone]);
        for table in [&mut self.links, &mut self.support, &mut self.products] {
            (0..count)
                .for_each(|other| table[kept * count + other] += std::mem::take(&mut table[gone * count + other]));
            (0..count)
                .for_each(|other| table[other * count + kept] += std::mem::take(&mut table[other * count + gone]));
        }
    }
}

impl Tree {
    pub(super) fn grow(mut groups: Groups, recipe: &Recipe) -> Self {
        let (sizes, rows): (Vec<_>, f64) =
            (groups.sizes.iter().map(|&size| size as usize).collect(), groups.sizes.iter().sum());
        let mut left: Vec<usize> = (0..sizes.len()).collect();
        let favourite = |groups: &Groups, left: &[usize], group: usize| {
            let others = left.iter().filter(|&&other| other != group);
            others.map(|&other| (groups.urge(group, other, recipe), other)).max_by(|a, b| a.0.total_cmp(&b.0))
        };
        // A group's favourite may miss a newer group, but then that one's favourite is as strong.
        let mut favourites: Vec<_> = left.iter().map(|&group| favourite(&groups, &left, group)).collect();
        let (mut merges, mut evidence, mut best) = (Vec::new(), 0.0, (0.0, left.len()));
        while let Some((_, a, b)) = left
            .iter()
            .filter_map(|&group| favourites[group].map(|(urge, other)| (urge, group, other)))
            .max_by(|a, b| a.0.total_cmp(&b.0))
        {
            let (kept, gone) = (a.min(b), a.max(b));
            evidence += groups.evidence(kept, gone, rows);
            groups.merge(kept, gone);
            merges.push([kept, gone]);
            left.retain(|&group| group != gone);
            if evidence > best.0 {
                best = (evidence, left.len());
            }
            for &group in &left {
                if group == kept || favourites[group].is_some_and(|(_, other)| other == kept || other == gone) {
                    favourites[group] = favourite(&groups, &left, group);
                }
            }
        }
        Self { sizes, merges, natural_clusters: best.1 }
    }

    /// The most clusters that a cut can give.
    pub fn leaves(&self) -> usize {
        self.sizes.len()
    }

    pub fn natural_clusters(&self) -> usize {
        self.natural_clusters
    }

    /// Whether every leaf but the first joins a lower one exactly once, as in a tree that `grow` made.
    pub(super) fn is_whole(&self) -> bool {
        let mut gone = vec![false; self.leaves()];
        let mut joins = |&[kept, joining]: &[usize; 2]| {
            kept < joining && joining < gone.len() && !gone[kept] && !std::mem::replace(&mut gone[joining], true)
        };
        self.merges.len() + 1 == self.leaves() && self.merges.iter().all(&mut joins)
    }

    /// Clusters are numbered from the largest. Each cluster of a cut lies within one of any coarser cut.
    pub fn cut(&self, clusters: usize) -> Result<Cut> {
        let leaves = self.leaves();
        ensure!((1..=leaves).contains(&clusters), "cannot make {clusters} clusters: ask for 1 to {leaves}");
        let mut root: Vec<_> = (0..leaves).collect();
        self.merges[..leaves - clusters].iter().rev().for_each(|&[kept, gone]| root[gone] = root[kept]);
        let mut sizes = vec![0; leaves];
        root.iter().zip(&self.sizes).for_each(|(&root, size)| sizes[root] += size);
        let mut roots: Vec<_> = (0..leaves).filter(|&leaf| root[leaf] == leaf).collect();
        roots.sort_by_key(|&root| std::cmp::Reverse(sizes[root]));
        let mut numbers = vec![0; leaves];
        roots.iter().zip(0..).for_each(|(&root, number)| numbers[root] = number);
        Ok(Cut { cluster_of: root.iter().map(|&root| numbers[root]).collect() })
    }
}

pub struct Cut {
    cluster_of: Vec<u32>,
}

impl Cut {
    /// The cluster of the pair's own leaf, and the chance of its leaves in that cluster.
    pub fn assign(&self, placement: &Placement) -> (u32, f32) {
        let clusters = placement.leaves.map(|leaf| self.cluster_of[usize::from(leaf)]);
        let inside = clusters.iter().zip(placement.chances).filter(|&(&cluster, _)| cluster == clusters[0]);
        (clusters[0], inside.map(|(_, chance)| chance).sum::<f32>().min(1.0))
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::random::{self, Purpose};

    /// Leaves at right angles, so that only links and sizes decide.
    fn groups(sizes: &[f64], between: &[(usize, usize, f64)]) -> Groups {
        let count = sizes.len();
        let (mut links, mut products) = (vec![0.0; count * count], vec![0.0; count * count]);
        for (leaf, size) in sizes.iter().enumerate() {
            (links[leaf * count + leaf], products[leaf * count + leaf]) = (*size, size * size);
        }
        for &(a, b, weight) in between {
            for (from, to) in [(a, b), (b, a)] {
                links[from * count + to] += weight;
                links[from * count + from] -= weight;
            }
        }
        Groups { sizes: sizes.to_vec(), support: links.clone(), links, products }
    }

    #[test]
    fn two_linked_pairs_of_leaves_are_two_clusters() {
        let tree =
            Tree::grow(groups(&[10.0, 30.0, 10.0, 30.0], &[(0, 2, 4.0), (1, 3, 9.0), (2, 3, 0.5)]), &Recipe::default());
        // The shares are 0.8 and 0.6, and then 0.03.
        assert_eq!((&tree.merges[..], tree.natural_clusters), (&[[0, 2], [1, 3], [0, 1]][..], 2));
        let cut = tree.cut(2).unwrap();
        assert_eq!(cut.cluster_of, [1, 0, 1, 0]);
        let placement =
            Placement { leaves: [2, 3, 0, 1, 0, 0, 0, 0], chances: [0.5, 0.25, 0.125, 0.125, 0.0, 0.0, 0.0, 0.0] };
        assert_eq!(cut.assign(&placement), (1, 0.625));
        assert!(tree.cut(5).err().unwrap().to_string().contains("1 to 4"));
    }

    #[test]
    fn remembered_favourites_give_the_order_of_a_full_search() {
        let (mut rng, recipe) = (random::stream(1, Purpose::Sampling, [0, 0]), Recipe::default());
        let sizes: Vec<f64> = (0..30).map(|_| rng.random_range(20.0..90.0)).collect();
        let pairs = (0..30).flat_map(|a| (a + 1..30).map(move |b| (a, b)));
        let between: Vec<_> = pairs.clone().map(|(a, b)| (a, b, rng.random::<f64>().powi(6))).collect();
        let tree = Tree::grow(groups(&sizes, &between), &recipe);
        assert!(tree.is_whole());

        let mut groups = groups(&sizes, &between);
        for &merge in &tree.merges {
            let left = pairs.clone().filter(|&(a, b)| groups.sizes[a] > 0.0 && groups.sizes[b] > 0.0);
            let urge = |&(a, b): &(usize, usize)| groups.urge(a, b, &recipe);
            let (a, b) = left.max_by(|x, y| urge(x).total_cmp(&urge(y))).unwrap();
            assert_eq!(merge, [a, b]);
            groups.merge(a, b);
        }
    }
}
