//! The document of each labelled pair, which `compare` resamples.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use hashbrown::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::{Assigned, Run};
use crate::corpus::{Corpus, Dataset, Labels};
use crate::experiment::{Data, Source, Split};
use crate::store;

const INDEX_FILE: &str = "document-ids.json";

/// Groups a split's labelled pairs by document, or by sentence where a pair has no document.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct DocumentIndex {
    pub document_count: usize,
    /// The number of distinct sentences that are grouped by themselves.
    pub sentence_count: usize,
    /// Each labelled pair's group, in the order of the assignments. Groups are numbered from 0.
    pub group_ids: Vec<usize>,
}

#[derive(PartialEq, Eq, Hash)]
enum GroupKey<'a> {
    Document(u32),
    /// Compared by tokens, since most layouts repeat the sentence for each of its pairs.
    Sentence(&'a [u32]),
}

impl DocumentIndex {
    fn new(corpus: &Corpus, labels: &Labels) -> Self {
        let sentences = Vec::from_iter(labels.labelled().map(|pair_index| corpus.pairs()[pair_index].sentence));
        // Every resample of a single document is the same, so it counts as no document.
        let has_documents = HashSet::<u32>::from_iter(sentences.iter().map(|&id| corpus.document(id))).len() > 1;
        let mut groups = HashMap::new();
        let mut group_ids = Vec::new();
        for sentence in sentences {
            let key = match corpus.document(sentence) {
                document if has_documents && document != 0 => GroupKey::Document(document),
                _ => GroupKey::Sentence(corpus.tokens(sentence)),
            };
            let next_id = groups.len();
            group_ids.push(*groups.entry(key).or_insert(next_id));
        }
        let document_count = groups.keys().filter(|key| matches!(key, GroupKey::Document(_))).count();
        Self { document_count, sentence_count: groups.len() - document_count, group_ids }
    }

    /// The run's stored index, or else one built from its corpus files. `rows` are the split's labelled assignments.
    pub fn load(run: &Run, split: Split, rows: &[Assigned]) -> Result<Self> {
        let path = get_index_path(&run.folder);
        if !path.exists() {
            return Self::rebuild(run, split, rows);
        }
        let index = store::read_json::<BTreeMap<Split, Self>>(&path)?.remove(&split);
        let is_valid =
            |index: &Self| index.group_ids.len() == rows.len() && index.group_ids.iter().all(|&id| id < rows.len());
        index.filter(is_valid).with_context(|| format!("{} does not match the run's assignments", path.display()))
    }

    fn rebuild(run: &Run, split: Split, rows: &[Assigned]) -> Result<Self> {
        let files = run.record.inputs.files.get(&split).context("the run records no corpus file")?;
        for file in files {
            ensure!(store::hash_file(&file.path)? == file.sha256, "{} has changed", file.path.display());
        }
        let source = run.experiment.corpus.source(split).context("the run records no corpus file")?;
        let Dataset { corpus, labels, .. } = Source { parse: false, ..source.clone() }.read()?;
        ensure!(labels.labelled().eq(rows.iter().map(|row| row.pair)), "{} now gives other pairs", source.title());
        Ok(Self::new(&corpus, &labels))
    }
}

pub(super) fn get_index_path(run_directory: &Path) -> PathBuf {
    run_directory.join(INDEX_FILE)
}

/// Writes the index of every split that has labels, and no file if none has.
pub(super) fn write_indices(run_directory: &Path, data: &Data) -> Result<()> {
    let indices = data.splits().map(|(split, corpus, labels)| (split, DocumentIndex::new(corpus, labels)));
    let indices = BTreeMap::from_iter(indices.filter(|(_, index)| !index.group_ids.is_empty()));
    if indices.is_empty() { Ok(()) } else { store::write_json(&get_index_path(run_directory), &indices) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::corpus::read::read_str;

    #[test]
    fn pairs_are_grouped_by_document_or_else_by_sentence() {
        // The four rows have the sentences 0, 0, 1 and 2. (documents, expected counts, expected group_ids)
        let cases = [
            (["a", "a", "b", "a"], (2, 0), [0, 0, 1, 0]),
            (["", "", "", ""], (0, 3), [0, 0, 1, 2]),
            (["a", "a", "a", "a"], (0, 3), [0, 0, 1, 2]),
            (["", "", "b", "b"], (1, 1), [0, 0, 1, 1]),
        ];
        for (documents, (document_count, sentence_count), group_ids) in cases {
            let format_row = |(document, word)| format!("\tAl\tBo\tA-B\t\t{document}\tAl {word} Bo\t\tr\n");
            let rows = String::from_iter(documents.into_iter().zip(["met", "met", "saw", "paid"]).map(format_row));
            let Dataset { corpus, labels, .. } = read_str(&rows, None).unwrap();
            let expected = DocumentIndex { document_count, sentence_count, group_ids: group_ids.into() };
            assert_eq!(DocumentIndex::new(&corpus, &labels), expected, "{documents:?}");
        }
    }
}
