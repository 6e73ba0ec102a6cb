//! Adam, AdaGrad and plain descent, as PyTorch defines them, over any block of parameters.
//!
//! tch's own optimisers lack AdaGrad and hide their state, which checkpoints and row-wise updates both need.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tch::{Device, Tensor};

use super::constant;
use crate::nn::ffi::operators::fused_update;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Rule {
    Adam,
    Adagrad,
    Sgd,
}

impl Rule {
    /// How many numbers each parameter takes: itself, then the optimiser's running sums.
    pub fn planes(self) -> i64 {
        match self {
            Self::Adam => 3,
            Self::Adagrad => 2,
            Self::Sgd => 1,
        }
    }
}

pub struct Optimiser {
    l2: f64,
    rate: f64,
    step: Tensor,
}

impl Optimiser {
    pub fn new(l2: f64, device: Device) -> Self {
        Self { l2, rate: 0.0, step: constant(0.0, device) }
    }

    /// The optimiser of the current step, with no L2 penalty.
    pub fn without_l2(&self) -> Self {
        Self { l2: 0.0, rate: self.rate, step: self.step.shallow_clone() }
    }

    /// Prepares for the updates of one step, counted from 1.
    pub fn begin(&mut self, step: usize, rate: f64) {
        let _ = self.step.fill_(step as f64);
        self.rate = rate;
    }

    /// Moves `planes[0]`, and keeps the rule's sums in the other planes.
    pub fn update(&self, planes: &mut [Tensor], gradient: &Tensor) {
        match planes {
            [values] => *values -= (gradient + &*values * self.l2) * self.rate,
            _ => fused_update(planes, gradient, &self.step, self.rate, self.l2),
        }
    }
}
