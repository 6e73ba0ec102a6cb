//! The index tensors of a batch, worked out on the host ahead of the steps that use them.

use hashbrown::HashMap;
use tch::{Device, Kind, Tensor};

/// Sends many small index tensors to the device in a few large copies, since each copy waits for a GPU.
pub struct Uploader {
    device: Device,
    page: Tensor,
    pending: Vec<i64>,
    room: usize,
}

impl Uploader {
    const PAGE: usize = 1 << 18;

    /// Runs `build`. The tensors that it makes hold their values once this returns.
    pub fn send<T>(device: Device, build: impl FnOnce(&mut Self) -> T) -> T {
        let page = Tensor::empty([0], (Kind::Int64, device));
        let mut uploader = Self { device, page, pending: Vec::new(), room: 0 };
        let built = build(&mut uploader);
        uploader.flush();
        built
    }

    pub fn tensor(&mut self, values: impl ExactSizeIterator<Item = usize>) -> Tensor {
        let length = values.len();
        if self.pending.len() + length > self.room {
            self.flush();
            self.room = length.max(Self::PAGE);
            self.page = Tensor::empty([self.room as i64], (Kind::Int64, self.device));
        }
        let start = self.pending.len();
        self.pending.extend(values.map(|value| value as i64));
        self.page.narrow(0, start as i64, length as i64)
    }

    fn flush(&mut self) {
        self.page.narrow(0, 0, self.pending.len() as i64).copy_(&Tensor::from_slice(&self.pending));
        self.pending.clear();
    }
}

/// Bags of row numbers. Summing by bag is the fastest scatter or gather that libtorch has, and keeps one order.
pub struct Bags {
    pub members: Tensor,
    bounds: Tensor,
}

impl Bags {
    /// From `(bag, member)` entries in any order. Each bag keeps its members in that order.
    pub fn new(entries: impl Iterator<Item = (usize, usize)> + Clone, bags: usize, uploader: &mut Uploader) -> Self {
        let mut bounds = vec![0; bags + 2];
        entries.clone().for_each(|(bag, _)| bounds[bag + 2] += 1);
        (2..bounds.len()).for_each(|at| bounds[at] += bounds[at - 1]);
        let mut members = vec![0; bounds[bags + 1]];
        entries.for_each(|(bag, member)| {
            members[bounds[bag + 1]] = member;
            bounds[bag + 1] += 1;
        });
        bounds.pop();
        Self { members: uploader.tensor(members.into_iter()), bounds: uploader.tensor(bounds.into_iter()) }
    }

    /// [rows, width] to [bags, width].
    pub fn sum(&self, rows: &Tensor) -> Tensor {
        weighted_sums(rows, &self.members, &self.bounds, None)
    }

    /// The same with a weight for each member.
    pub fn weighted_sum(&self, rows: &Tensor, weights: &Tensor) -> Tensor {
        weighted_sums(rows, &self.members, &self.bounds, Some(weights))
    }

    /// The gradient of `weighted_sum` for its weights: each member's row times its bag's gradient.
    pub fn weights_gradient(&self, rows: &Tensor, d_sums: &Tensor, bag_of_member: &Tensor) -> Tensor {
        let Self { members, bounds } = self;
        Tensor::internal_embedding_bag_per_sample_weights_backward(d_sums, rows, members, bounds, bag_of_member, 0, -1)
    }
}

pub fn weighted_sums(rows: &Tensor, members: &Tensor, bounds: &Tensor, weights: Option<&Tensor>) -> Tensor {
    Tensor::internal_embedding_bag_forward_only(rows, members, bounds, false, 0, false, weights, true, -1).0
}

/// Numbers the distinct rows of a table that a batch touches.
#[derive(Default)]
pub struct Distinct {
    places: HashMap<u32, u32>,
    pub rows: Vec<u32>,
}

impl Distinct {
    pub fn with_capacity(rows: usize) -> Self {
        Self { places: HashMap::with_capacity(2 * rows), rows: Vec::with_capacity(rows) }
    }

    pub fn upload(&self, uploader: &mut Uploader) -> Tensor {
        uploader.tensor(self.rows.iter().map(|&row| row as usize))
    }

    /// Where `row` stands among the distinct ones.
    pub fn place(&mut self, row: u32) -> usize {
        let place = self.places.entry(row).or_insert_with(|| {
            self.rows.push(row);
            self.rows.len() as u32 - 1
        });
        *place as usize
    }
}
