//! The `prompt` model: clusters what a masked language model makes of each pair, with its entity types where they help.

mod items;
mod seen;
mod settings;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use hashbrown::HashMap;
use items::{common_type_pairs, distinct, items};
use seen::Seen;
use serde::{Deserialize, Serialize};
pub use settings::{Reader, Settings};
use tch::Device;

use super::{Assignment, Model, WEIGHTS_FILE};
use crate::cluster::{Cut, Grouping, Placement, States, Tree};
use crate::corpus::Corpus;
use crate::nn::tensors::Tensors;
use crate::pretrained::{Checkpoint, Vectors};
use crate::{progress, store};

const RECORD_FILE: &str = "prompt.json";
const TREE_FILE: &str = "tree.json";
const PAIRS_FILE: &str = "pairs.safetensors";

#[derive(Serialize, Deserialize)]
struct Record {
    /// `NAME@COMMIT`, or a folder's full path.
    encoder: String,
    /// The commit, or a hash of the folder's files.
    revision: String,
    /// Where the tree is cut.
    clusters: usize,
    type_pairs: Vec<[String; 2]>,
}

pub struct PromptModel {
    settings: Settings,
    device: Device,
    record: Record,
    grouping: Grouping,
    cut: Cut,
    seen: Seen,
}

/// What `Settings::hash_local_encoder` returned when the model in `model_directory` was fitted.
pub fn read_local_encoder_hash(model_directory: &Path) -> Result<Option<String>> {
    let record: Record = store::read_json(&model_directory.join(RECORD_FILE))?;
    Ok(Path::new(&record.encoder).is_absolute().then_some(record.revision))
}

fn states(vectors: &Vectors) -> impl States {
    |rows: &[usize]| Ok(vectors.read(rows.iter().copied())?.flatten(1, 2))
}

impl PromptModel {
    pub fn fit(settings: &Settings, corpus: &Corpus, seed: u64, device: Device) -> Result<Self> {
        let type_pairs = common_type_pairs(corpus);
        let all = items(corpus, &type_pairs);
        let (pairs, items) = distinct(corpus, &all, |_| true);
        ensure!(!pairs.is_empty(), "the corpus has no pairs to cluster");
        let (count, wanted) = (pairs.len(), settings.clusters.unwrap_or(1));
        ensure!(
            wanted <= count,
            "cannot make {wanted} clusters of {count} distinct pairs; ask for fewer, or let the model choose the number"
        );
        let reader = settings.reader(device)?;
        let vectors = reader.vectors(corpus, &pairs)?;
        let (grouping, placements) =
            Grouping::fit(&items, &states(&vectors), &settings.clustering, settings.clusters, seed)?;

        let (tree, checkpoint) = (grouping.tree(), &reader.checkpoint);
        let clusters = settings.clusters.unwrap_or(tree.natural_clusters()).min(tree.leaves());
        if clusters < wanted {
            progress::note(format!("Note: the encoder tells only {clusters} groups of pairs apart, not {wanted}"));
        }
        let record =
            Record { encoder: checkpoint.pinned(), revision: checkpoint.revision().to_owned(), clusters, type_pairs };
        let (cut, seen) = (tree.cut(clusters)?, Seen::new(&all, &items, placements));
        Ok(Self { settings: settings.clone(), device, record, grouping, cut, seen })
    }

    pub fn load(settings: &Settings, folder: &Path, device: Device) -> Result<Self> {
        let record: Record = store::read_json(&folder.join(RECORD_FILE))?;
        let (weights, tree) = (Tensors::load(&folder.join(WEIGHTS_FILE))?, store::read_json(&folder.join(TREE_FILE))?);
        let damaged = || format!("the model in {} is damaged", folder.display());
        let grouping = Grouping::from_parts(&weights, tree).with_context(damaged)?;
        let cut = grouping.tree().cut(record.clusters).with_context(damaged)?;
        let seen =
            Seen::from_tensors(&Tensors::load(&folder.join(PAIRS_FILE))?, grouping.tree()).with_context(damaged)?;
        Ok(Self { settings: settings.clone(), device, record, grouping, cut, seen })
    }

    /// With `clusters` as last asked for.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn clusters(&self) -> usize {
        self.record.clusters
    }

    pub fn tree(&self) -> &Tree {
        self.grouping.tree()
    }

    /// Cuts the tree at another number of clusters, or at the one that it would choose. Nothing is embedded.
    pub fn recut(&mut self, clusters: Option<usize>) -> Result<()> {
        let (count, most) = (clusters.unwrap_or(self.tree().natural_clusters()), self.tree().leaves());
        ensure!(
            count <= most,
            "this run can be cut into at most {most} clusters; for {count}, make a new run with that number, which reuses \
             the embeddings"
        );
        self.cut = self.tree().cut(count)?;
        (self.record.clusters, self.settings.clusters) = (count, clusters);
        Ok(())
    }

    /// What `assign` would give the training corpus.
    pub fn training_assignments(&self) -> Vec<Assignment> {
        self.seen.in_order().map(|placement| self.assignment(placement)).collect()
    }

    /// The very encoder that the model was fitted with.
    pub fn reader(&self) -> Result<Reader> {
        let Record { encoder, revision, .. } = &self.record;
        let cure = format!("if it has moved, give its new place as `encoder` in the run's model/{RECORD_FILE}");
        let checkpoint =
            Checkpoint::find(encoder).with_context(|| format!("cannot open this run's encoder ({cure})"))?;
        ensure!(
            checkpoint.revision() == revision,
            "the encoder {encoder} has changed since this run was made; restore it, or train again"
        );
        Reader::open(checkpoint, &self.settings, self.device)
    }

    fn assignment(&self, placement: &Placement) -> Assignment {
        let (cluster, confidence) = self.cut.assign(placement);
        Assignment { cluster, confidence }
    }
}

impl Model for PromptModel {
    /// A pair that was in training keeps its place, whatever the device, and needs no encoder.
    fn assign(&self, corpus: &Corpus) -> Result<Vec<Assignment>> {
        let all = items(corpus, &self.record.type_pairs);
        let (pairs, items) = distinct(corpus, &all, |key| self.seen.get(key).is_none());
        let mut new = HashMap::new();
        if !pairs.is_empty() {
            let vectors = self.reader()?.vectors(corpus, &pairs)?;
            new.extend(items.iter().map(|item| item.key).zip(self.grouping.place(&items, &states(&vectors))?));
        }
        Ok(all.iter().map(|item| self.assignment(self.seen.get(item.key).unwrap_or_else(|| &new[&item.key]))).collect())
    }

    fn save(&self, folder: &Path) -> Result<()> {
        self.grouping.tensors().save(&folder.join(WEIGHTS_FILE))?;
        self.seen.tensors().save(&folder.join(PAIRS_FILE))?;
        store::write_json(&folder.join(TREE_FILE), self.tree())?;
        store::write_json(&folder.join(RECORD_FILE), &self.record)
    }
}
