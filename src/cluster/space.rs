//! From an encoder's states to short unit vectors in which pairs of one relation lie close.

use anyhow::Result;
use rand::RngExt;
use tch::{Device, Kind, Tensor};

use super::neighbours::{Neighbours, closest};
use super::{Item, Recipe, unit};
use crate::nn::tensors::Tensors;
use crate::random::{self, Purpose};

/// The principal components that are whitened, and those kept after it.
const WIDE: i64 = 256;
const NARROW: i64 = 96;
/// A small sample supports fewer components.
const ROWS_A_COMPONENT: i64 = 4;
const TINY: f64 = 1e-6;

pub(super) struct Space {
    /// [parts, width]
    mean: Tensor,
    deviation: Tensor,
    /// [parts × width, kept]
    axes: Tensor,
    /// [kept]
    origin: Tensor,
}

impl Space {
    /// Takes states of [rows, parts, width], at least two rows, and also returns their points.
    pub fn fit(states: Tensor, items: &[Item], recipe: &Recipe) -> (Self, Tensor) {
        let (mean, deviation) = (states.mean_dim(0, false, None), states.std_dim(0, false, false) + TINY);
        let mut wide = standardised(states, &mean, &deviation);
        let centre = wide.mean_dim(0, false, None);
        wide -= &centre;

        let mut axes = principal_axes(&wide, WIDE.min((items.len() as i64 / ROWS_A_COMPONENT).max(8)));
        let points = wide.matmul(&axes);
        if recipe.whiten {
            let neighbours = Neighbours::find(&points, items, closest(items.len()), recipe.overlap_penalty);
            let whitening = whitening(&points, &neighbours);
            axes = axes.matmul(&whitening.matmul(&principal_axes(&points.matmul(&whitening), NARROW)));
        }
        let points = unit(&wide.matmul(&axes));
        (Self { mean, deviation, origin: centre.matmul(&axes), axes }, points)
    }

    pub fn takes(&self, states: &Tensor) -> bool {
        states.size()[1..] == self.mean.size()
    }

    pub fn project(&self, states: Tensor) -> Tensor {
        unit(&(standardised(states, &self.mean, &self.deviation).matmul(&self.axes) - &self.origin))
    }

    pub fn save(&self, tensors: &mut Tensors) {
        let Self { mean, deviation, axes, origin } = self;
        for (name, tensor) in [("mean", mean), ("deviation", deviation), ("axes", axes), ("origin", origin)] {
            tensors.insert(format!("space.{name}"), tensor);
        }
    }

    pub fn load(tensors: &Tensors) -> Result<Self> {
        let get = |name| tensors.get(&format!("space.{name}")).map(Tensor::shallow_clone);
        Ok(Self { mean: get("mean")?, deviation: get("deviation")?, axes: get("axes")?, origin: get("origin")? })
    }
}

/// Gives every dimension, and then every part, the same weight: a few of RoBERTa's dimensions dwarf the rest.
fn standardised(mut states: Tensor, mean: &Tensor, deviation: &Tensor) -> Tensor {
    states -= mean;
    states /= deviation;
    states /= states.norm_scalaropt_dim(2, [2], true) + TINY;
    states.flatten(1, 2)
}

/// The `count` directions in which centred points vary most, as columns, by subspace iteration (Halko et al. 2011).
fn principal_axes(points: &Tensor, count: i64) -> Tensor {
    let (rows, width) = points.size2().expect("points are a matrix");
    let tried = (count + 64).min(width).min(rows);
    // The start is the same for every seed, since it is no choice of the user's.
    let mut rng = random::stream(0, Purpose::StartingValues, [0, 0]);
    let start: Vec<f32> = (0..rows * tried).map(|_| rng.random_range(-1.0..1.0)).collect();
    let span = |weights: &Tensor| Tensor::linalg_qr(&points.tr().matmul(weights), "reduced").0; // [width, tried]
    let basis =
        (0..3).fold(span(&Tensor::from_slice(&start).view([rows, tried])), |basis, _| span(&points.matmul(&basis)));
    let within = points.matmul(&basis).to_kind(Kind::Double);
    let (_, rising) = within.tr().matmul(&within).linalg_eigh("L");
    basis.matmul(&rising.flip(1).narrow(1, 0, count.min(tried)).to_kind(Kind::Float))
}

/// Discriminant analysis with neighbours for labels: the map that makes their differences equal in all directions.
fn whitening(points: &Tensor, neighbours: &Neighbours) -> Tensor {
    let identity = Tensor::eye(points.size()[1], (Kind::Double, Device::Cpu));
    let scatter = (0..neighbours.count()).fold(identity.zeros_like(), |scatter, rank| {
        let gaps = points - points.index_select(0, &neighbours.ranked(rank));
        scatter + gaps.tr().matmul(&gaps)
    });
    let scatter = &scatter / (scatter.diag(0).mean(None) + TINY);
    // Part of the scatter is replaced by its mean variance, and more of it where few rows estimate it.
    let shrinkage = (0.1 + 60.0 / points.size()[0] as f64).min(0.5);
    let (variances, axes) = (scatter * (1.0 - shrinkage) + identity * shrinkage).linalg_eigh("L");
    (axes / variances.sqrt()).to_kind(Kind::Float)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::tests::noise;

    #[test]
    fn principal_axes_are_those_of_the_exact_decomposition() {
        let spread = Tensor::arange(200, (Kind::Float, Device::Cpu)) + 1.0;
        let points = noise(&[400, 200], 1) / spread;
        let exact = points.svd(true, true).2.narrow(1, 0, 5);
        let agreement = (principal_axes(&points, 5) * exact).sum_dim_intlist(0, false, None).abs();
        assert!(agreement.min().double_value(&[]) > 0.9999, "{agreement}");
    }

    #[test]
    fn projecting_the_sample_gives_its_points() {
        let states = noise(&[60, 2, 16], 2) * 3.0 + 5.0;
        let items: Vec<_> = (0..60).map(Item::numbered).collect();
        let (space, points) = Space::fit(states.copy(), &items, &Recipe::default());
        assert!(space.project(states).allclose(&points, 0.0, 1e-4, false));
    }
}
