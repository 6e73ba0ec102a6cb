//! All that an unfinished run needs to go on, in one atomic file. The one before is kept in case it is damaged.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};

use super::{Draft, Epoch, FORMAT, Version, check_format};
use crate::nn::tensors::Tensors;

const NEWEST: &str = "checkpoint.safetensors";
const EARLIER: &str = "checkpoint-earlier.safetensors";

/// How far training has come. Random streams are named by epoch and part, so this is the generator's state too.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Position {
    /// The finished epochs.
    pub history: Vec<Epoch>,
    /// The finished parts of the next, and the sum of their losses.
    pub part: usize,
    pub loss: f64,
    pub seconds: f64,
}

pub struct Checkpoint {
    pub position: Position,
    /// The parameters and the optimiser's sums.
    pub state: Tensors,
    /// The weights of the best epoch so far.
    pub best: Option<Tensors>,
}

#[derive(Serialize, Deserialize)]
struct Note {
    format: u32,
    identity: String,
    seed: u64,
    position: Position,
}

impl Checkpoint {
    pub(super) fn exists(folder: &Path) -> bool {
        [NEWEST, EARLIER].iter().any(|name| folder.join(name).exists())
    }

    pub(crate) fn remove(folder: &Path) {
        // A finished run ignores any that stays.
        [NEWEST, EARLIER].iter().for_each(|name| drop(std::fs::remove_file(folder.join(name))));
    }

    pub fn save(draft: &Draft, position: &Position, state: &Tensors, best: Option<&Tensors>) -> Result<()> {
        let (identity, seed) = (draft.record.identity.clone(), draft.record.seed);
        let mut file = Tensors::default();
        file.note = serde_json::to_string(&Note { format: FORMAT, identity, seed, position: position.clone() })?;
        file.nest("state.", state);
        best.into_iter().for_each(|best| file.nest("best.", best));
        let newest = draft.folder.join(NEWEST);
        if newest.exists() {
            std::fs::rename(&newest, draft.folder.join(EARLIER))
                .with_context(|| format!("could not move {}", newest.display()))?;
        }
        file.save(&newest)
    }

    pub fn load(draft: &Draft) -> Result<Option<Self>> {
        let mut paths = [NEWEST, EARLIER].into_iter().map(|name| draft.folder.join(name)).filter(|path| path.exists());
        let Some(path) = paths.next() else { return Ok(None) };
        let cure = if paths.next().is_some() { "go on from the checkpoint before it" } else { "start the run again" };
        // A file that cannot be read just now may well be whole.
        let explain = |error: anyhow::Error| match error.is::<std::io::Error>() {
            true => error,
            false => anyhow!("{error:#}. Delete that file to {cure}"),
        };
        let file = Tensors::load(&path).map_err(explain)?;
        let damaged = || format!("{} is damaged. Delete that file to {cure}", path.display());
        check_format(serde_json::from_str::<Version>(&file.note).with_context(damaged)?.format, &path)?;
        let note: Note = serde_json::from_str(&file.note).with_context(damaged)?;
        let is_ours = note.identity == draft.record.identity && note.seed == draft.record.seed;
        ensure!(is_ours, "{} belongs to a different run. Delete that file to {cure}", path.display());
        let state = file.nested("state.").unwrap_or_default();
        Ok(Some(Self { position: note.position, state, best: file.nested("best.") }))
    }
}
