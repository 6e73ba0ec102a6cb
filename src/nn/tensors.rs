//! Named tensors in safetensors files. Files hold no device, so what one device saves opens on any other.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use safetensors::tensor::{Metadata, TensorInfo, TensorView};
use safetensors::{Dtype, SafeTensors};
use tch::{Device, Kind, Tensor};

use crate::store;

const KINDS: [(Kind, Dtype); 8] = [
    (Kind::Float, Dtype::F32),
    (Kind::Double, Dtype::F64),
    (Kind::Half, Dtype::F16),
    (Kind::BFloat16, Dtype::BF16),
    (Kind::Int64, Dtype::I64),
    (Kind::Int, Dtype::I32),
    (Kind::Int8, Dtype::I8),
    (Kind::Uint8, Dtype::U8),
];
const NOTE: &str = "relmine";
const CHECKSUM: &str = "sha256";

/// Tensors on the CPU, and a note that travels with them.
#[derive(Default)]
pub struct Tensors {
    by_name: BTreeMap<String, Tensor>,
    pub note: String,
}

impl Tensors {
    /// Adds a tensor without copying it, if it is on the CPU.
    pub fn insert(&mut self, name: impl Into<String>, tensor: &Tensor) {
        self.by_name.insert(name.into(), tensor.detach().to(Device::Cpu));
    }

    pub fn get(&self, name: &str) -> Result<&Tensor> {
        self.by_name.get(name).with_context(|| format!("the saved weights lack `{name}`"))
    }

    /// Overwrites `target` with the saved tensor of the same shape.
    pub fn copy_to(&self, name: &str, target: &Tensor) -> Result<()> {
        let saved = self.get(name)?;
        ensure!(saved.size() == target.size(), "the saved `{name}` is {:?}, not {:?}", saved.size(), target.size());
        target.shallow_clone().copy_(saved);
        Ok(())
    }

    /// Adds another set under a prefix.
    pub fn nest(&mut self, prefix: &str, inner: &Self) {
        inner.by_name.iter().for_each(|(name, tensor)| self.insert(format!("{prefix}{name}"), tensor));
    }

    /// What `nest` added, if anything.
    pub fn nested(&self, prefix: &str) -> Option<Self> {
        let inner = self
            .by_name
            .iter()
            .filter_map(|(name, tensor)| Some((name.strip_prefix(prefix)?.to_owned(), tensor.shallow_clone())));
        Some(Self { by_name: inner.collect(), note: String::new() }).filter(|inner| !inner.by_name.is_empty())
    }

    pub fn is_finite(&self) -> bool {
        self.by_name.values().all(|tensor| tensor.sum(None).double_value(&[]).is_finite())
    }

    /// Writes the file atomically, with a checksum that `load` tests.
    pub fn save(&self, path: &Path) -> Result<()> {
        let packed: Vec<_> = self.by_name.iter().map(|(name, tensor)| (name, tensor.contiguous())).collect();
        let mut views = Vec::new();
        for (name, tensor) in &packed {
            let Some(&(_, dtype)) = KINDS.iter().find(|known| known.0 == tensor.kind()) else {
                bail!("cannot save `{name}`, a tensor of {:?}", tensor.kind())
            };
            let shape = tensor.size().iter().map(|&length| length as usize).collect();
            views.push((name.to_string(), TensorView::new(dtype, shape, bytes(tensor))?));
        }
        let header = [(CHECKSUM, checksum(&mut views, &self.note)), (NOTE, self.note.clone())];
        let header = HashMap::from(header.map(|(key, value)| (key.to_owned(), value)));
        // The crate's own writers would copy every tensor, or not wait for the disk.
        let mut end = 0;
        let place = |(name, view): &(String, TensorView)| {
            let data_offsets = (end, end + view.data().len());
            end = data_offsets.1;
            (name.clone(), TensorInfo { dtype: view.dtype(), shape: view.shape().to_vec(), data_offsets })
        };
        let mut header = serde_json::to_vec(&Metadata::new(Some(header), views.iter().map(place).collect())?)?;
        header.resize(header.len().next_multiple_of(8), b' ');
        store::write_atomically(path, |out| {
            out.write_all(&(header.len() as u64).to_le_bytes())?;
            out.write_all(&header)?;
            Ok(views.iter().try_for_each(|(_, view)| out.write_all(view.data()))?)
        })
    }

    pub fn load(path: &Path) -> Result<Self> {
        let file = store::read_bytes(path)?;
        let attempt = || -> Result<Self> {
            let header = SafeTensors::read_metadata(&file)?.1.metadata().clone().unwrap_or_default();
            let mut views = SafeTensors::deserialize(&file)?.tensors();
            let note = header.get(NOTE).cloned().unwrap_or_default();
            ensure!(header.get(CHECKSUM) == Some(&checksum(&mut views, &note)), "its checksum does not match");
            let tensor = |(name, view): (String, TensorView)| {
                let kind = KINDS.iter().find(|known| known.1 == view.dtype()).context("it has an unknown type")?.0;
                let shape: Vec<_> = view.shape().iter().map(|&length| length as i64).collect();
                Ok((name, Tensor::f_from_data_size(view.data(), &shape, kind)?))
            };
            Ok(Self { by_name: views.into_iter().map(tensor).collect::<Result<_>>()?, note })
        };
        attempt().with_context(|| format!("{} is damaged", path.display()))
    }
}

fn bytes(tensor: &Tensor) -> &[u8] {
    assert!(tensor.device() == Device::Cpu && tensor.is_contiguous());
    match tensor.numel() * tensor.kind().elt_size_in_bytes() {
        0 => &[],
        // SAFETY: a contiguous CPU tensor owns this many bytes, and the slice borrows the tensor.
        length => unsafe { std::slice::from_raw_parts(tensor.data_ptr().cast(), length) },
    }
}

fn checksum(views: &mut [(String, TensorView)], note: &str) -> String {
    // Widest first, which also keeps each tensor aligned in the file.
    views.sort_by_key(|(name, view)| (std::cmp::Reverse(view.dtype().bitsize()), name.clone()));
    let parts =
        views.iter().map(|(name, view)| format!("{name} {:?} {}\n", view.shape(), store::hash_bytes(view.data())));
    store::hash_bytes(parts.collect::<String>() + note)
}

/// Tensors that several threads read at once.
pub struct Shared<T>(pub T);

// SAFETY: libtorch lets many threads read one tensor, and it wraps only tensors that no thread writes while another reads.
unsafe impl<T> Sync for Shared<T> {}

impl<T> std::ops::Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// A tensor's values on the host, in order.
pub fn to_vec<T: tch::kind::Element + Copy>(tensor: &Tensor) -> Vec<T> {
    Vec::try_from(tensor.to_kind(T::KIND).reshape(-1)).expect("a flat tensor of the right kind")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_changed_byte_is_noticed() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("weights.safetensors");
        let mut tensors = Tensors { note: "epoch 3".into(), ..Tensors::default() };
        tensors.insert("w", &Tensor::from_slice(&[1.0f32, 2.0, 3.0, 4.0]).view([2, 2]).tr());
        tensors.save(&path).unwrap();
        let loaded = Tensors::load(&path).unwrap();
        assert_eq!(
            (to_vec::<f32>(loaded.get("w").unwrap()), loaded.note.as_str()),
            (vec![1.0, 3.0, 2.0, 4.0], "epoch 3")
        );

        let mut bytes = std::fs::read(&path).unwrap();
        *bytes.last_mut().unwrap() ^= 1;
        std::fs::write(&path, bytes).unwrap();
        assert!(Tensors::load(&path).err().unwrap().to_string().contains("damaged"));
    }
}
