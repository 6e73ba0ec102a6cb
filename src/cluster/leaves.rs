//! Many small groups, each meant to hold one relation, and the rule that places a point in one.

use anyhow::Result;
use tch::{Device, Kind, Tensor};

use super::neighbours::{Neighbours, closest};
use super::{Item, Recipe, unit};
use crate::nn::tensors::{Tensors, to_vec};

/// The neighbours that judge a type pair.
const JUDGES: usize = 5;
/// The gap in closeness that makes one leaf e times as likely as another.
const TEMPERATURE: f64 = 0.05;
pub const NEAR: usize = 8;

/// A pair's nearest leaves, from its own on, with their chances. It holds for every cut of the tree.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Placement {
    pub leaves: [u16; NEAR],
    pub chances: [f32; NEAR],
}

/// How far each type pair is to be believed, from 0 to 1, without labels: by how much more often than by chance its
/// members' neighbours share it (Cohen's kappa), times the same for all type pairs together.
pub(super) fn trust(points: &Tensor, items: &[Item], recipe: &Recipe) -> Vec<f64> {
    let mut counts = vec![[0.0; 2]; items.iter().map(|item| item.types + 1).max().unwrap_or(1)];
    if items.iter().all(|item| item.types == items[0].types) {
        return vec![0.0; counts.len()];
    }
    let neighbours = Neighbours::find(points, items, JUDGES, recipe.overlap_penalty);
    let each = 1.0 / items.len() as f64;
    for (row, item) in items.iter().enumerate() {
        let agreeing = neighbours.of(row).filter(|&other| items[other].types == item.types).count();
        counts[item.types][0] += each;
        counts[item.types][1] += each * agreeing as f64 / neighbours.count() as f64;
    }
    let kappa = |observed: f64, chance: f64| ((observed - chance) / (1.0 - chance)).max(0.0);
    let overall =
        kappa(counts.iter().map(|[_, agreed]| agreed).sum(), counts.iter().map(|[share, _]| share * share).sum());
    let of_one = |(types, &[share, agreed]): (usize, &[f64; 2])| {
        if types == Item::UNTYPED || share == 0.0 { 0.0 } else { overall * kappa(agreed / share, share) }
    };
    counts.iter().enumerate().map(of_one).collect()
}

/// Ward's method on each point's mean with its neighbours, stopped at `count` groups, numbered from 0.
pub(super) fn ward(points: &Tensor, neighbours: &Neighbours, count: usize) -> Vec<usize> {
    let rows = points.size()[0] as usize;
    let points = unit(&neighbours.sums(points, closest(rows)));
    let mut distances = Vec::with_capacity(rows * (rows - 1) / 2);
    for (block, start) in points.split(256, 0).iter().zip((0..).step_by(256)) {
        let later = points.narrow(0, start, rows as i64 - start);
        let table = to_vec::<f32>(&(block.matmul(&later.tr()) * -2.0 + 2.0).clamp_min(0.0).sqrt());
        for (row, line) in table.chunks(rows - start as usize).enumerate() {
            distances.extend_from_slice(&line[row + 1..]);
        }
    }
    let dendrogram = kodama::linkage(&mut distances, rows, kodama::Method::Ward);
    // Step `i` makes the group `rows + i`. Going back from the cut, each group hands its root to its two parts.
    let steps = &dendrogram.steps()[..rows - count];
    let mut root: Vec<_> = (0..rows + steps.len()).collect();
    for (made, step) in steps.iter().enumerate().rev() {
        (root[step.cluster1], root[step.cluster2]) = (root[rows + made], root[rows + made]);
    }
    renumbered(&root[..rows]).1
}

/// The distinct groups in order, and each row's place among them.
pub(super) fn renumbered(groups: &[usize]) -> (Vec<usize>, Vec<usize>) {
    let mut distinct = groups.to_vec();
    distinct.sort_unstable();
    distinct.dedup();
    let places = groups.iter().map(|group| distinct.partition_point(|other| other < group)).collect();
    (distinct, places)
}

pub(super) fn indices(values: impl IntoIterator<Item = usize>) -> Tensor {
    Tensor::from_slice(&Vec::from_iter(values.into_iter().map(|value| value as i64)))
}

/// The sum of each group's rows.
pub(super) fn group_sums(rows: &Tensor, group_of: &[usize]) -> Tensor {
    let groups = group_of.iter().max().map_or(0, |&last| last as i64 + 1);
    Tensor::zeros([groups, rows.size()[1]], (Kind::Float, Device::Cpu)).index_add(0, &indices(group_of.to_vec()), rows)
}

pub(super) struct Leaves {
    /// Unit vectors, [leaves, kept].
    centres: Tensor,
    /// What a type pair adds to the cosine with each leaf, [type pairs, leaves].
    bonus: Tensor,
}

impl Leaves {
    /// `types` is [rows, type pairs], with each row's weight in its own column.
    pub fn new(points: &Tensor, types: &Tensor, group_of: &[usize]) -> Self {
        let sizes = group_sums(&points.narrow(1, 0, 1).ones_like(), group_of);
        Self {
            centres: unit(&group_sums(points, group_of)),
            bonus: (group_sums(&types.square(), group_of) / sizes).tr(),
        }
    }

    pub fn only(&self, kept: Vec<usize>) -> Self {
        let kept = indices(kept);
        Self { centres: self.centres.index_select(0, &kept), bonus: self.bonus.index_select(1, &kept) }
    }

    pub fn count(&self) -> usize {
        self.centres.size()[0] as usize
    }

    pub fn place(&self, points: &Tensor, items: &[Item]) -> Vec<Placement> {
        let known = |item: &Item| if (item.types as i64) < self.bonus.size()[0] { item.types } else { Item::UNTYPED };
        let closeness =
            points.matmul(&self.centres.tr()) + self.bonus.index_select(0, &indices(items.iter().map(known)));
        let near = NEAR.min(self.count());
        let (chances, leaves) = (closeness / TEMPERATURE).softmax(1, None).topk(near as i64, 1, true, true);
        let placement = |(leaves, chances): (&[i64], &[f32])| {
            let mut placement = Placement::default();
            placement.leaves.iter_mut().zip(leaves).for_each(|(slot, &leaf)| *slot = leaf as u16);
            placement.chances[..near].copy_from_slice(chances);
            placement
        };
        to_vec(&leaves).chunks(near).zip(to_vec(&chances).chunks(near)).map(placement).collect()
    }

    pub fn save(&self, tensors: &mut Tensors) {
        tensors.insert("leaves.centres", &self.centres);
        tensors.insert("leaves.bonus", &self.bonus);
    }

    pub fn load(tensors: &Tensors) -> Result<Self> {
        let get = |name| tensors.get(name).map(Tensor::shallow_clone);
        Ok(Self { centres: get("leaves.centres")?, bonus: get("leaves.bonus")? })
    }
}
