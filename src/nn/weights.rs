//! A pretrained model's safetensors file, read one tensor at a time.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use safetensors::tensor::{Dtype, Metadata};
use tch::{Device, Kind, Tensor};

use super::linear::Linear;

pub const WORDS: &str = "embeddings.word_embeddings.weight";

/// The limit that the format's own readers set.
const LONGEST_HEADER: u64 = 100_000_000;

pub struct Weights {
    path: PathBuf,
    file: File,
    header: Metadata,
    data_start: u64,
    kind: Kind,
    device: Device,
}

impl Weights {
    /// Tensors will be converted to `kind`, and put on `device`.
    pub fn open(path: &Path, kind: Kind, device: Device) -> Result<Self> {
        let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        let (header, data_start) = read_header(&file).with_context(|| {
            format!("{} is not a whole safetensors file; delete it and fetch it again", path.display())
        })?;
        Ok(Self { path: path.to_owned(), file, header, data_start, kind, device })
    }

    /// The name as this file spells it: under the model's prefix or not, and with old files' `gamma` and `beta`.
    fn spelling(&self, name: &str) -> Option<String> {
        let old = name.replace("LayerNorm.weight", "LayerNorm.gamma").replace("LayerNorm.bias", "LayerNorm.beta");
        let spellings = ["", "bert.", "roberta."].into_iter().flat_map(|at| [name, &old].map(|n| [at, n].concat()));
        // Tied tensors are stored once, under either name.
        let ties: &[_] =
            if name == WORDS { &["lm_head.decoder.weight", "cls.predictions.decoder.weight"] } else { &[] };
        spellings.chain(ties.iter().map(|&tie| tie.to_owned())).find(|name| self.header.info(name).is_some())
    }

    pub fn has(&self, name: &str) -> bool {
        self.spelling(name).is_some()
    }

    pub fn tensor(&self, name: &str, shape: &[i64]) -> Result<Tensor> {
        let path = self.path.display();
        let info = self.spelling(name).and_then(|name| self.header.info(&name));
        let info = info.with_context(|| format!("{path} has no tensor {name}, which its config.json calls for"))?;
        ensure!(
            info.shape.iter().map(|&size| size as i64).eq(shape.iter().copied()),
            "{path}: {name} has the shape {:?}, but config.json calls for {shape:?}",
            info.shape
        );
        let stored = match info.dtype {
            Dtype::F32 => Kind::Float,
            Dtype::F16 => Kind::Half,
            Dtype::BF16 => Kind::BFloat16,
            other => bail!("{path}: {name} is stored as {other:?}; use a model saved in floating point"),
        };
        let tensor = Tensor::f_empty(shape, (stored, Device::Cpu))?;
        let size = tensor.numel() * stored.elt_size_in_bytes();
        ensure!(size > 0, "{path}: {name} is empty");
        // SAFETY: the tensor is new, contiguous and of exactly this size.
        let bytes = unsafe { std::slice::from_raw_parts_mut(tensor.data_ptr().cast(), size) };
        let start = self.data_start + info.data_offsets.0 as u64;
        self.file.read_exact_at(bytes, start).with_context(|| format!("cannot read {path}"))?;
        Ok(tensor.f_to_kind(self.kind)?.f_to_device(self.device)?)
    }

    /// The named layers side by side, as one.
    pub fn linear(&self, names: &[impl AsRef<str>], inputs: i64, outputs: i64) -> Result<Linear> {
        let joined = |part: &str, shape: &[i64]| -> Result<Tensor> {
            let parts = names.iter().map(|name| self.tensor(&format!("{}.{part}", name.as_ref()), shape));
            let mut parts = parts.collect::<Result<Vec<_>>>()?;
            Ok(if parts.len() == 1 { parts.remove(0) } else { Tensor::cat(&parts, 0) })
        };
        Ok(Linear::Float { weight: joined("weight", &[outputs, inputs])?, bias: joined("bias", &[outputs])? })
    }

    pub fn norm(&self, name: &str, width: i64, epsilon: f64) -> Result<Norm> {
        let part = |part: &str| self.tensor(&format!("{name}.{part}"), &[width]);
        Ok(Norm { weight: part("weight")?, bias: part("bias")?, epsilon })
    }
}

fn read_header(file: &File) -> Result<(Metadata, u64)> {
    let mut length = [0; 8];
    file.read_exact_at(&mut length, 0)?;
    let length = u64::from_le_bytes(length);
    ensure!(length <= LONGEST_HEADER, "it has no header");
    let mut text = vec![0; length as usize];
    file.read_exact_at(&mut text, 8)?;
    let header: Metadata = serde_json::from_slice(&text)?;
    ensure!(8 + length + header.data_len() as u64 == file.metadata()?.len(), "its size is not what its header says");
    Ok((header, 8 + length))
}

/// Frozen layer normalisation.
pub struct Norm {
    weight: Tensor,
    bias: Tensor,
    epsilon: f64,
}

impl Norm {
    pub fn forward(&self, input: &Tensor) -> Tensor {
        input.layer_norm(self.weight.size(), Some(&self.weight), Some(&self.bias), self.epsilon, false)
    }
}
