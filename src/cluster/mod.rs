//! Vectors to a tree of groups. `docs/prompt-model.md` gives the steps and what each adds.
//!
//! Fitting sees a sample of bounded size, and placing streams the rest, so time and memory grow linearly. It all runs on
//! the CPU in blocks of fixed size, so the answer does not depend on the number of threads.

mod leaves;
mod neighbours;
mod recipe;
mod space;
#[cfg(test)]
mod tests;
mod tree;

use anyhow::{Result, ensure};
use hashbrown::HashMap;
use leaves::{Leaves, group_sums, indices, renumbered};
pub use leaves::{NEAR, Placement};
use neighbours::Neighbours;
use rand::Rng;
use rayon::prelude::*;
pub use recipe::Recipe;
use space::Space;
use tch::{Kind, Tensor};
use tree::Groups;
pub use tree::{Cut, Tree};

use crate::nn::tensors::{Shared, Tensors, to_vec};
use crate::progress;
use crate::random::{self, Purpose};

/// Rows read and placed at once.
const BLOCK: usize = 512;

/// What is known of a row beside its vector. The texts are hashes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Item {
    /// Different for each row. It orders the sample, so the order of the rows does not matter.
    pub key: u64,
    pub sentence: u64,
    pub head: u64,
    pub tail: u64,
    /// The number of its type pair, counted from 1.
    pub types: usize,
}

impl Item {
    pub const UNTYPED: usize = 0;

    /// An untyped row that shares no text with one of another number.
    pub fn numbered(number: u64) -> Self {
        Self { key: number, sentence: number, head: number, tail: number, types: Self::UNTYPED }
    }
}

/// Gives the states of some rows, as float32 [rows, parts, width], in a tensor that the caller may overwrite.
pub trait States: Fn(&[usize]) -> Result<Tensor> + Sync {}

impl<F: Fn(&[usize]) -> Result<Tensor> + Sync> States for F {}

pub struct Grouping {
    space: Shared<Space>,
    leaves: Shared<Leaves>,
    tree: Tree,
}

impl Grouping {
    /// Fits, and places every row. The tree can be cut into `clusters`, if that many rows differ.
    ///
    /// The seed picks the sample, and so changes nothing when every row is in it.
    pub fn fit(
        items: &[Item],
        states: &impl States,
        recipe: &Recipe,
        clusters: Option<usize>,
        seed: u64,
    ) -> Result<(Self, Vec<Placement>)> {
        ensure!(!items.is_empty(), "there are no pairs to cluster");
        let wanted = 2 * clusters.unwrap_or(0);
        let rows = sample(items, recipe.sample.max(wanted), seed);
        let sampled: Vec<_> = rows.iter().map(|&row| items[row]).collect();
        let mut grouping = Self::fit_sample(&sampled, finite(states(&rows)?)?, recipe, wanted);
        let placements = grouping.place(items, states)?;
        grouping.tree.sizes.fill(0);
        placements.iter().for_each(|placement| grouping.tree.sizes[usize::from(placement.leaves[0])] += 1);
        Ok((grouping, placements))
    }

    fn fit_sample(items: &[Item], states: Tensor, recipe: &Recipe, least_leaves: usize) -> Self {
        let rows = items.len() as f64;
        let (space, points) = Space::fit(states, items, recipe);
        let trust = leaves::trust(&points, items, recipe);
        let type_of = indices(items.iter().map(|item| item.types)).one_hot(trust.len() as i64).to_kind(Kind::Float);
        let trust = Tensor::from_slice(&trust).to_kind(Kind::Float);
        let types = &type_of * &trust * recipe.type_weight; // [rows, type pairs]

        let typed = unit(&Tensor::cat(&[&points, &types], 1));
        let neighbours = Neighbours::find(&typed, items, (0.7 * rows.sqrt()).round() as usize, recipe.overlap_penalty);
        let count = least_leaves.max((3.0 * rows.sqrt()) as usize).min(items.len());
        let leaves = Leaves::new(&points, &types, &leaves::ward(&typed, &neighbours, count));
        // The tree is grown on the leaves that `place` gives, so that the sample is treated like any other row.
        let placed: Vec<_> = leaves.place(&points, items).iter().map(|placed| usize::from(placed.leaves[0])).collect();
        let (kept, leaf_of) = renumbered(&placed);

        let (sums, type_counts) = (group_sums(&points, &leaf_of), group_sums(&type_of, &leaf_of));
        let spread = trust / type_counts.sum_dim_intlist(0, false, None).clamp_min(1.0);
        let same_type = to_vec::<f64>(&(&type_counts * spread).matmul(&type_counts.tr()));
        let with_types = |links: Vec<f64>, each: f64| {
            Vec::from_iter(links.iter().zip(&same_type).map(|(near, same_type)| near + each * same_type))
        };
        let type_links = recipe.type_links / rows;
        let mut links = with_types(neighbours.links(&leaf_of, kept.len(), recipe.shared_power, true), type_links);
        for (row, mirror) in mirrors(items) {
            links[leaf_of[row] * kept.len() + leaf_of[mirror]] -= recipe.mirror_penalty / 2.0;
            links[leaf_of[mirror] * kept.len() + leaf_of[row]] -= recipe.mirror_penalty / 2.0;
        }
        // Links that favour dense cores order the merges best, but they would never show a diffuse relation to be one.
        // Types count for less here, or every type pair of a small corpus would be one relation.
        let support = with_types(neighbours.links(&leaf_of, kept.len(), 1.0, false), 0.35 + 0.05 * type_links);
        let groups = Groups {
            sizes: to_vec(&type_counts.sum_dim_intlist(1, false, None)),
            links,
            support,
            products: to_vec(&sums.matmul(&sums.tr())),
        };
        Self { space: Shared(space), leaves: Shared(leaves.only(kept)), tree: Tree::grow(groups, recipe) }
    }

    pub fn place(&self, items: &[Item], states: &impl States) -> Result<Vec<Placement>> {
        let bar = progress::bar("Placing pairs", items.len() as u64);
        let mut placements = vec![Placement::default(); items.len()];
        placements.par_chunks_mut(BLOCK).enumerate().try_for_each(|(block, placements)| {
            let rows = block * BLOCK..block * BLOCK + placements.len();
            let states = finite(states(&Vec::from_iter(rows.clone()))?)?;
            ensure!(
                self.space.takes(&states),
                "the encoder's vectors do not have the shape that the model was fitted on"
            );
            placements.copy_from_slice(&self.leaves.place(&self.space.project(states), &items[rows]));
            bar.inc(placements.len() as u64);
            Ok(())
        })?;
        Ok(placements)
    }

    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    /// All but the tree.
    pub fn tensors(&self) -> Tensors {
        let mut tensors = Tensors::default();
        self.space.save(&mut tensors);
        self.leaves.save(&mut tensors);
        tensors
    }

    pub fn from_parts(tensors: &Tensors, tree: Tree) -> Result<Self> {
        let leaves = Leaves::load(tensors)?;
        ensure!(tree.is_whole() && tree.leaves() == leaves.count(), "the tree does not join the saved leaves");
        Ok(Self { space: Shared(Space::load(tensors)?), leaves: Shared(leaves), tree })
    }
}

/// Each row with the one that has its sentence, and its head and tail swapped. A relation and its inverse read alike.
fn mirrors(items: &[Item]) -> impl Iterator<Item = (usize, usize)> {
    let rows: HashMap<_, _> = items.iter().map(|item| [item.sentence, item.head, item.tail]).zip(0..).collect();
    let mirror = move |(row, item): (usize, &Item)| Some((row, *rows.get(&[item.sentence, item.tail, item.head])?));
    items.iter().enumerate().filter_map(mirror)
}

/// At most `limit` rows. Each draws a number from its texts, the same as its mirror image's, so adding rows to a corpus
/// changes its sample little.
fn sample(items: &[Item], limit: usize, seed: u64) -> Vec<usize> {
    let mut rows: Vec<_> = (0..items.len()).collect();
    if rows.len() > limit {
        rows.sort_by_cached_key(|&row| {
            let Item { key, sentence, head, tail, .. } = items[row];
            let texts = sentence.wrapping_add(head).wrapping_add(tail);
            (random::stream(seed, Purpose::Sampling, [texts as usize, 0]).next_u64(), key)
        });
        rows.truncate(limit);
    }
    rows.sort_by_key(|&row| items[row].key);
    // A row needs a neighbour, so one alone stands in for its own.
    if let [only] = rows[..] {
        rows.push(only);
    }
    rows
}

fn finite(states: Tensor) -> Result<Tensor> {
    let is_finite = states.sum(None).double_value(&[]).is_finite();
    ensure!(is_finite, "the encoder gave vectors that are not finite; try `--set model.precision=float32`");
    Ok(states)
}

/// Rows scaled to length 1. A row of zeros stays as it is.
fn unit(rows: &Tensor) -> Tensor {
    rows / rows.norm_scalaropt_dim(2, [1], true).clamp_min(1e-12)
}
