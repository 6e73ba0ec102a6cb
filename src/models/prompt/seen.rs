//! Where the training pairs were placed, kept so that a re-cut or a second look needs no vectors.

use anyhow::{Result, ensure};
use hashbrown::HashMap;
use tch::Tensor;

use crate::cluster::{Item, NEAR, Placement, Tree};
use crate::nn::tensors::{Tensors, to_vec};

pub(super) struct Seen {
    /// One for each training pair, in order.
    keys: Vec<u64>,
    placements: HashMap<u64, Placement>,
}

impl Seen {
    pub fn new(all: &[Item], distinct: &[Item], placements: Vec<Placement>) -> Self {
        let keys = all.iter().map(|item| item.key).collect();
        Self { keys, placements: distinct.iter().map(|item| item.key).zip(placements).collect() }
    }

    pub fn get(&self, key: u64) -> Option<&Placement> {
        self.placements.get(&key)
    }

    pub fn in_order(&self) -> impl Iterator<Item = &Placement> {
        self.keys.iter().map(|key| &self.placements[key])
    }

    pub fn tensors(&self) -> Tensors {
        let leaves: Vec<_> = self.in_order().flat_map(|placement| placement.leaves.map(i32::from)).collect();
        let chances: Vec<_> = self.in_order().flat_map(|placement| placement.chances).collect();
        let mut tensors = Tensors::default();
        tensors.insert("keys", &Tensor::from_slice::<i64>(bytemuck::cast_slice(&self.keys)));
        tensors.insert("leaves", &Tensor::from_slice(&leaves).view([-1, NEAR as i64]));
        tensors.insert("chances", &Tensor::from_slice(&chances).view([-1, NEAR as i64]));
        tensors
    }

    pub fn from_tensors(tensors: &Tensors, tree: &Tree) -> Result<Self> {
        let keys: Vec<_> = to_vec::<i64>(tensors.get("keys")?).into_iter().map(i64::cast_unsigned).collect();
        let (leaves, chances) = (to_vec::<i32>(tensors.get("leaves")?), to_vec::<f32>(tensors.get("chances")?));
        ensure!(leaves.iter().all(|&leaf| (leaf as usize) < tree.leaves()), "its pairs belong to another tree");
        ensure!([leaves.len(), chances.len()] == [keys.len() * NEAR; 2], "its lists of pairs differ in length");
        let rows = leaves.as_chunks::<NEAR>().0.iter().zip(chances.as_chunks().0);
        let placements = rows.map(|(leaves, &chances)| Placement { leaves: leaves.map(|leaf| leaf as u16), chances });
        Ok(Self { placements: keys.iter().copied().zip(placements).collect(), keys })
    }
}
