//! Pairs' vectors on disk, found by content.
//!
//! Each encoder, prompt and precision has a directory of files named `HASH.ROWS.CRC32.f16`: the rows' 16-byte keys, then
//! their vectors in little-endian float16. A file is renamed into place whole and never changed, so that any number of
//! processes can share the directory without a lock, and a kill loses only the chunk in hand. A file is checked against
//! its CRC-32 before any of its rows is used, and a damaged one is deleted.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use hashbrown::HashMap;
use rayon::prelude::*;
use sha2::{Digest, Sha256};
use tch::{Kind, Tensor};

use super::{MarkedText, MaskedModel, Prompt};
use crate::{progress, store};

/// Raise this whenever the same input would get another vector, or a file another layout.
const RECIPE: u32 = 3;

type Key = [u8; 16];

pub fn embedding_cache() -> Result<PathBuf> {
    Ok(store::cache_folder()?.join("embeddings"))
}

/// One of `count` equal shares of the pairs. `index` counts from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

impl Shard {
    pub const ALL: Self = Self { index: 1, count: 1 };

    /// By content, so that a repeated pair falls to one job.
    fn holds(self, key: &Key) -> bool {
        u128::from_le_bytes(*key) % self.count as u128 + 1 == self.index as u128
    }

    fn checked(self) -> Result<Self> {
        let Self { index, count } = self;
        ensure!(
            (1..=count).contains(&index),
            "there is no shard {index}/{count}: they run from 1/{count} to {count}/{count}"
        );
        Ok(self)
    }
}

impl FromStr for Shard {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbers = text.split_once('/').and_then(|(a, b)| Some((a.trim().parse().ok()?, b.trim().parse().ok()?)));
        let (index, count) = numbers.context("write a shard as 3/16, for the third of sixteen")?;
        Self { index, count }.checked()
    }
}

/// Embeds pairs through the cache. Each method takes their number and a way to make the `i`th.
#[derive(Clone, Copy)]
pub struct Embedder<'a> {
    pub model: &'a MaskedModel,
    pub prompt: &'a Prompt,
    pub cache: &'a Path,
}

impl Embedder<'_> {
    /// Embeds the pairs that the cache lacks, and returns a reader of them all.
    pub fn embed(&self, count: usize, pair: impl Fn(usize) -> MarkedText + Sync) -> Result<Vectors> {
        let mut survey = self.survey(count, &pair)?;
        self.add(&mut survey, Shard::ALL, &pair)?;
        let places = survey.keys.iter().map(|key| survey.places[key].expect("every missing pair was added")).collect();
        Ok(Vectors { shape: self.shape(), files: survey.files, places })
    }

    /// Embeds one shard's missing pairs, and returns how many there were.
    pub fn fill(&self, count: usize, pair: impl Fn(usize) -> MarkedText + Sync, shard: Shard) -> Result<usize> {
        self.add(&mut self.survey(count, &pair)?, shard.checked()?, &pair)
    }

    /// How many distinct pairs the cache lacks.
    pub fn missing(&self, count: usize, pair: impl Fn(usize) -> MarkedText + Sync) -> Result<usize> {
        Ok(self.survey(count, &pair)?.missing.len())
    }

    fn shape(&self) -> [i64; 3] {
        self.model.shape(self.prompt)
    }

    fn folder(&self) -> PathBuf {
        let checkpoint = &self.model.encoder.checkpoint;
        let (template, precision) = (self.prompt.template(), self.model.precision());
        let identity = serde_json::json!([RECIPE, checkpoint.revision(), template, precision]);
        self.cache.join(&store::hash_bytes(identity.to_string())[..32])
    }

    fn survey(&self, count: usize, pair: &(impl Fn(usize) -> MarkedText + Sync)) -> Result<Survey> {
        let keys: Vec<Key> = (0..count).into_par_iter().map(|index| key(&pair(index))).collect();
        let (mut places, mut missing) = (HashMap::with_capacity(count), Vec::new());
        for (index, key) in keys.iter().enumerate() {
            missing.extend(places.insert(*key, None).is_none().then_some(index));
        }
        let mut files = Vec::new();
        for file in stored_files(&self.folder(), row_bytes(self.shape()))? {
            // Another user's private file cannot be read.
            let Ok(file_keys) = file.keys() else { continue };
            let is_needed = file_keys.iter().any(|key| places.get(key) == Some(&None));
            if !is_needed || !file.verify_checksum() {
                continue;
            }
            for (row, key) in file_keys.iter().enumerate() {
                if let Some(place @ None) = places.get_mut(key) {
                    *place = Some(Place { file: files.len() as u32, row: row as u32 });
                }
            }
            files.push(file);
        }
        missing.retain(|&index| places[&keys[index]].is_none());
        Ok(Survey { keys, places, missing, files })
    }

    fn add(&self, survey: &mut Survey, shard: Shard, pair: &(impl Fn(usize) -> MarkedText + Sync)) -> Result<usize> {
        let ours: Vec<_> = survey.missing.iter().copied().filter(|&index| shard.holds(&survey.keys[index])).collect();
        let (folder, bar) = (self.folder(), progress::bar("Embedding pairs", ours.len() as u64));
        for chunk in ours.chunks(self.model.encoder.chunk()) {
            let pairs: Vec<_> = chunk.iter().map(|&index| pair(index)).collect();
            let vectors = self.model.embed_counting(self.prompt, &pairs, || bar.inc(1))?;
            let keys: Vec<Key> = chunk.iter().map(|&index| survey.keys[index]).collect();
            let mut bytes = keys.as_flattened().to_vec();
            let vectors_offset = bytes.len();
            bytes.resize(vectors_offset + chunk.len() * row_bytes(self.shape()), 0);
            vectors.to_kind(Kind::Half).f_copy_data_u8(&mut bytes[vectors_offset..], vectors.numel())?;

            // With the user in the name, nobody replaces a file that another user is reading with a private one.
            let name_hash = store::hash_bytes([keys.as_flattened(), &store::get_user_id().to_le_bytes()].concat());
            let checksum = store::compute_checksum(&bytes);
            let path = folder.join(format!("{}.{}.{checksum:08x}.f16", &name_hash[..32], keys.len()));
            store::write_bytes(&path, &bytes)
                .context("cannot keep the embeddings; RELMINE_CACHE chooses another folder for them")?;
            let file = survey.files.len() as u32;
            survey.places.extend(keys.iter().zip(0..).map(|(key, row)| (*key, Some(Place { file, row }))));
            survey.files.push(StoredFile { path, rows: keys.len(), checksum });
        }
        Ok(ours.len())
    }
}

fn key(pair: &MarkedText) -> Key {
    let ends = [pair.head.start, pair.head.end, pair.tail.start, pair.tail.end].map(|at| (at as u64).to_le_bytes());
    let hash = Sha256::new().chain_update(ends.as_flattened()).chain_update(&pair.sentence).finalize();
    std::array::from_fn(|at| hash[at])
}

fn row_bytes(shape: [i64; 3]) -> usize {
    2 * shape.iter().product::<i64>() as usize
}

/// What the cache holds of some pairs.
struct Survey {
    keys: Vec<Key>,
    places: HashMap<Key, Option<Place>>,
    /// The first pair with each key that has no place.
    missing: Vec<usize>,
    files: Vec<StoredFile>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    file: u32,
    row: u32,
}

struct StoredFile {
    path: PathBuf,
    rows: usize,
    checksum: u32,
}

impl StoredFile {
    /// Deletes the file if its content does not match.
    fn verify_checksum(&self) -> bool {
        let Ok(bytes) = fs::read(&self.path) else { return false };
        let is_intact = store::compute_checksum(&bytes) == self.checksum;
        if !is_intact {
            // In a read-only cache it stays, and is skipped each time.
            fs::remove_file(&self.path).ok();
        }
        is_intact
    }

    fn keys(&self) -> Result<Vec<Key>> {
        let mut keys = vec![Key::default(); self.rows];
        let read = File::open(&self.path).and_then(|file| file.read_exact_at(keys.as_flattened_mut(), 0));
        read.with_context(|| self.gone())?;
        Ok(keys)
    }

    fn gone(&self) -> String {
        format!(
            "cannot read the cached embeddings in {}; if the cache was cleared, run the command again",
            self.path.display()
        )
    }
}

/// In order of name, so that every reader prefers the same copy of a row. A file of the wrong size is passed over.
fn stored_files(folder: &Path, row_bytes: usize) -> Result<Vec<StoredFile>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries
            .with_context(|| format!("cannot read the cache {}; RELMINE_CACHE chooses another", folder.display()))?,
    };
    let whole = |entry: fs::DirEntry| {
        let name = entry.file_name();
        let [_, rows, checksum, "f16"] = Vec::from_iter(name.to_str()?.split('.'))[..] else { return None };
        let rows: usize = rows.parse().ok()?;
        let checksum = u32::from_str_radix(checksum, 16).ok()?;
        let size = rows.checked_mul(size_of::<Key>() + row_bytes)?;
        (entry.metadata().ok()?.len() == size as u64).then(|| StoredFile { path: entry.path(), rows, checksum })
    };
    let mut files: Vec<_> = entries.flatten().filter_map(whole).collect();
    files.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(files)
}

/// Some pairs' vectors, which stay on disk until they are read.
pub struct Vectors {
    shape: [i64; 3],
    files: Vec<StoredFile>,
    places: Vec<Place>,
}

impl Vectors {
    pub fn len(&self) -> usize {
        self.places.len()
    }

    pub fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    /// One pair's masks, layers and width.
    pub fn shape(&self) -> [i64; 3] {
        self.shape
    }

    /// Float32 [rows, masks, layers, width].
    pub fn read(&self, rows: impl IntoIterator<Item = usize>) -> Result<Tensor> {
        let mut wanted: Vec<_> = rows.into_iter().enumerate().map(|(slot, row)| (self.places[row], slot)).collect();
        wanted.sort_unstable();
        let size = row_bytes(self.shape);
        let mut data = vec![0; wanted.len() * size];
        for in_one_file in wanted.chunk_by(|a, b| a.0.file == b.0.file) {
            let stored = &self.files[in_one_file[0].0.file as usize];
            let file = File::open(&stored.path).with_context(|| stored.gone())?;
            for (place, slot) in in_one_file {
                let start = stored.rows * size_of::<Key>() + place.row as usize * size;
                file.read_exact_at(&mut data[slot * size..][..size], start as u64).with_context(|| stored.gone())?;
            }
        }
        let [masks, layers, width] = self.shape;
        Ok(Tensor::f_from_data_size(&data, &[wanted.len() as i64, masks, layers, width], Kind::Half)?
            .to_kind(Kind::Float))
    }
}
