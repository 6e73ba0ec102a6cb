//! Random streams named by a seed and a purpose. No generator outlives its piece of work, so a checkpoint's position is
//! all the state that resuming needs, and threads can draw in any order.

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

#[derive(Clone, Copy)]
pub enum Purpose {
    StartingValues,
    Order,
    Sampling,
    FixedRelations,
    Bootstrap,
}

/// `position` tells apart the streams of one purpose, such as by epoch and part.
pub fn stream(seed: u64, purpose: Purpose, position: [usize; 2]) -> Pcg64Mcg {
    let names = [purpose as usize, position[0], position[1]];
    names
        .into_iter()
        .fold(Pcg64Mcg::seed_from_u64(seed), |mut rng, name| Pcg64Mcg::seed_from_u64(rng.next_u64() ^ name as u64))
}
