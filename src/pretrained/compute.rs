//! Where an encoder runs, and in which number format.

use anyhow::{Result, bail};
use relmine_kernels::has_int8_instructions;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tch::{Device, Kind};

/// The number format of an encoder's arithmetic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    /// Float16 on a GPU, int8 on a CPU with AVX-512 VNNI, and otherwise float32.
    #[default]
    Auto,
    Int8,
    Bfloat16,
    Float16,
    Float32,
}

impl Precision {
    /// The format of whatever is not in 8 bits.
    pub(super) fn kind(self) -> Kind {
        match self {
            Self::Bfloat16 => Kind::BFloat16,
            Self::Float16 => Kind::Half,
            Self::Auto | Self::Int8 | Self::Float32 => Kind::Float,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Compute {
    pub device: Device,
    pub precision: Precision,
}

impl Compute {
    pub fn cpu() -> Self {
        Self { device: Device::Cpu, precision: Precision::Auto }
    }

    /// The same, with `Auto` decided.
    pub(super) fn resolved(self) -> Result<Self> {
        let precision = match (self.precision, self.device == Device::Cpu) {
            (Precision::Auto, true) if has_int8_instructions() => Precision::Int8,
            (Precision::Auto, true) => Precision::Float32,
            // As fast as bfloat16, three bits more exact, and native to older cards too.
            (Precision::Auto, false) => Precision::Float16,
            (Precision::Int8, on_cpu) if !(on_cpu && has_int8_instructions()) => {
                bail!("the precision int8 runs only on a CPU with AVX-512 VNNI; set the precision to auto")
            }
            (chosen, _) => chosen,
        };
        Ok(Self { precision, ..self })
    }
}
