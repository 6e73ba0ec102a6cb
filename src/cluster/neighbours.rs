//! Exact nearest neighbours within the sample, and the graph that they make.

use rayon::prelude::*;
use tch::{Kind, Tensor};

use super::{Item, unit};
use crate::nn::tensors::{Shared, to_vec};

/// Rows compared with the whole sample at once.
const BLOCK: usize = 256;

/// How many of a row's neighbours are taken to share its relation, among so many rows.
pub(super) fn closest(rows: usize) -> usize {
    (rows as f64).powf(0.25).round() as usize
}

/// For each row, other rows from the nearest on.
pub(super) struct Neighbours {
    count: usize,
    rows: Vec<i64>,
}

impl Neighbours {
    /// By cosine, less `penalty` for a row with the same sentence, head or tail. Needs two rows.
    pub fn find(points: &Tensor, items: &[Item], count: usize, penalty: f64) -> Self {
        let count = count.min(items.len() / 2).max(1);
        let points = Shared(unit(points));
        let column = |part: fn(&Item) -> u64| Tensor::from_slice(&Vec::from_iter(items.iter().map(|i| part(i) as i64)));
        let texts = Shared([column(|item| item.sentence), column(|item| item.head), column(|item| item.tail)]);
        let block = |start: usize| {
            let (start, length) = (start as i64, BLOCK.min(items.len() - start) as i64);
            let same = |text: &Tensor| text.narrow(0, start, length).unsqueeze(1).eq_tensor(text);
            let overlap = same(&texts[0]).logical_or_(&same(&texts[1])).logical_or_(&same(&texts[2]));
            let mut closeness = overlap.to_kind(Kind::Float); // [block, sample]
            closeness *= -penalty;
            let _ = closeness.addmm_(&points.narrow(0, start, length), &points.tr());
            let _ = closeness.diagonal(start, 0, 1).fill_(f64::NEG_INFINITY);
            to_vec::<i64>(&closeness.topk(count as i64, 1, true, true).1)
        };
        Self { count, rows: (0..items.len()).into_par_iter().step_by(BLOCK).flat_map_iter(block).collect() }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn of(&self, row: usize) -> impl Iterator<Item = usize> {
        self.rows[row * self.count..][..self.count].iter().map(|&other| other as usize)
    }

    /// Each row's neighbour of that rank.
    pub fn ranked(&self, rank: usize) -> Tensor {
        Tensor::from_slice(&Vec::from_iter(self.rows.iter().skip(rank).step_by(self.count).copied()))
    }

    /// Each row plus its `count` nearest.
    pub fn sums(&self, points: &Tensor, count: usize) -> Tensor {
        (0..count.min(self.count)).fold(points.copy(), |sum, rank| sum + points.index_select(0, &self.ranked(rank)))
    }

    /// The links between groups of rows, [groups, groups] and symmetric. Each row divides a weight of 1 among its neighbours,
    /// and with `to_itself` itself, by how many neighbours they share with it, to the given power.
    pub fn links(&self, group_of: &[usize], groups: usize, power: f64, to_itself: bool) -> Vec<f64> {
        let circle = |row| self.of(row).chain([row]);
        let (mut links, mut seen_by) = (vec![0.0; groups * groups], vec![usize::MAX; group_of.len()]);
        for (row, &from) in group_of.iter().enumerate() {
            circle(row).for_each(|other| seen_by[other] = row);
            let weigh = |other| (circle(other).filter(|&third| seen_by[third] == row).count() as f64).powf(power);
            let ends = || circle(row).filter(|&other| to_itself || other != row);
            let weights: Vec<_> = ends().map(weigh).collect();
            let total: f64 = weights.iter().sum();
            for (other, weight) in ends().zip(weights) {
                let to = group_of[other];
                links[from * groups + to] += weight / total / 2.0;
                links[to * groups + from] += weight / total / 2.0;
            }
        }
        links
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Points on a circle, at these angles in degrees.
    fn circle(degrees: &[f32]) -> Tensor {
        let angles = Tensor::from_slice(degrees).deg2rad();
        Tensor::stack(&[angles.cos(), angles.sin()], 1)
    }

    #[test]
    fn a_shared_head_costs_its_penalty() {
        let mut items: Vec<_> = (0..4).map(Item::numbered).collect();
        items[1].head = items[0].head;
        // From the first point, the cosines are 0.985, 0.866 and 0.
        let points = circle(&[0.0, 10.0, 30.0, 90.0]);
        let nearest = |penalty| Neighbours::find(&points, &items, 2, penalty).of(0).collect::<Vec<_>>();
        assert_eq!([nearest(0.1), nearest(0.2), nearest(1.0)], [[1, 2], [2, 1], [2, 3]]);
    }

    #[test]
    fn links_weigh_shared_neighbours() {
        // 0 and 1 are each other's nearest and share both; 2 points to 1, and 3 to 2, sharing one.
        let items: Vec<_> = (0..4).map(Item::numbered).collect();
        let neighbours = Neighbours::find(&circle(&[0.0, 10.0, 30.0, 90.0]), &items, 1, 0.0);
        let links = neighbours.links(&[0, 0, 1, 1], 2, 2.0, true);
        // Row 2 gives 1² / (1² + 2²) to the first group.
        for (found, expected) in links.iter().zip([2.0, 0.1, 0.1, 1.8]) {
            assert!((found - expected).abs() < 1e-12, "{links:?}");
        }
        assert_eq!(neighbours.links(&[0, 0, 1, 1], 2, 2.0, false), [2.0, 0.5, 0.5, 1.0]);
    }
}
