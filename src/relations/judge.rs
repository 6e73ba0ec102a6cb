//! Whether a sentence states a claim: a small entailment model screens, and a large one decides.

use std::cell::RefCell;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use hashbrown::{HashMap, HashSet};
use sha2::{Digest, Sha256};

use crate::pretrained::EntailmentModel;
use crate::store;

/// A premise and a hypothesis.
pub type Question = (String, String);

pub trait Entailer {
    /// The probability of entailment for each question.
    fn entails(&self, questions: &[Question]) -> Result<Vec<f32>>;
}

impl Entailer for EntailmentModel {
    fn entails(&self, questions: &[Question]) -> Result<Vec<f32>> {
        EntailmentModel::entails(self, questions)
    }
}

pub struct Judge {
    pub screen: Box<dyn Entailer>,
    pub verifier: Box<dyn Entailer>,
    pub screen_threshold: f32,
    pub threshold: f32,
}

impl Judge {
    /// The verifier's probability for each question that both models pass.
    pub fn passes(&self, questions: &[Question]) -> Result<Vec<Option<f32>>> {
        let screened = self.screen.entails(questions)?;
        let kept: Vec<usize> = (0..questions.len()).filter(|&n| screened[n] >= self.screen_threshold).collect();
        let verified = self.verifier.entails(&kept.iter().map(|&n| questions[n].clone()).collect::<Vec<_>>())?;
        let mut passed = vec![None; questions.len()];
        for (question, probability) in kept.into_iter().zip(verified) {
            passed[question] = Some(probability).filter(|&probability| probability >= self.threshold);
        }
        Ok(passed)
    }
}

type Key = [u8; 16];
/// A key, the probability, and the CRC-32 of both. Numbers are little-endian.
const RECORD: usize = size_of::<Key>() + size_of::<f32>() + size_of::<u32>();
/// Answers computed between writes, which is the most that a kill loses.
const BLOCK: usize = 512;

/// An entailer whose answers are kept in a file, so that edits and reruns ask only what is new. The file holds no text.
pub struct Remembering<E> {
    model: E,
    path: PathBuf,
    /// The mode of the file at `path` if it is new.
    mode: u32,
    known: RefCell<HashMap<Key, f32>>,
}

impl<E> Remembering<E> {
    /// Each model and number format needs a `directory` of its own. Several processes may share one.
    ///
    /// A key confirms a guess at its sentence, so answers about private inputs go to a file that only this user can read.
    pub fn open(model: E, directory: &Path) -> Result<Self> {
        let public_path = directory.join("public");
        let private_path = directory.join(format!("user-{}", store::get_user_id()));
        let (path, mode, other_path) = match store::is_public_output(&public_path) {
            true => (public_path, 0o666, private_path),
            false => (private_path, 0o600, public_path),
        };
        let mut known: HashMap<_, _> = decode_records(&fs::read(other_path).unwrap_or_default()).collect();
        with_file(&path, mode, |file| {
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            let answers: Vec<_> = decode_records(&bytes).collect();
            if answers.len() * RECORD < bytes.len() {
                file.set_len(0)?;
                file.write_all(&Vec::from_iter(answers.iter().flat_map(|&(key, answer)| encode_record(key, answer))))?;
            }
            known.extend(answers);
            Ok(())
        })?;
        Ok(Self { model, path, mode, known: RefCell::new(known) })
    }
}

fn encode_record(key: Key, probability: f32) -> Vec<u8> {
    let mut record = [&key[..], &probability.to_le_bytes()].concat();
    record.extend(store::compute_checksum(&record).to_le_bytes());
    record
}

/// Skips each record whose checksum does not match.
fn decode_records(bytes: &[u8]) -> impl Iterator<Item = (Key, f32)> {
    bytes.as_chunks::<RECORD>().0.iter().filter_map(|record| {
        let (content, checksum) = record.split_last_chunk()?;
        let answer = (*content.first_chunk()?, f32::from_le_bytes(*content.last_chunk()?));
        (store::compute_checksum(content) == u32::from_le_bytes(*checksum)).then_some(answer)
    })
}

impl<E: Entailer> Entailer for Remembering<E> {
    fn entails(&self, questions: &[Question]) -> Result<Vec<f32>> {
        let mut known = self.known.borrow_mut();
        let keys: Vec<Key> = questions.iter().map(key).collect();
        let mut seen = HashSet::new();
        let new: Vec<usize> =
            (0..keys.len()).filter(|&n| !known.contains_key(&keys[n]) && seen.insert(keys[n])).collect();
        for block in new.chunks(BLOCK) {
            let answers = self.model.entails(&block.iter().map(|&n| questions[n].clone()).collect::<Vec<_>>())?;
            let mut records = Vec::with_capacity(block.len() * RECORD);
            for (&question, answer) in block.iter().zip(answers) {
                known.insert(keys[question], answer);
                records.extend(encode_record(keys[question], answer));
            }
            with_file(&self.path, self.mode, |file| file.write_all(&records))?;
        }
        Ok(keys.iter().map(|key| known[key]).collect())
    }
}

fn key((premise, hypothesis): &Question) -> Key {
    let hash = Sha256::new().chain_update(premise).chain_update([0xff]).chain_update(hypothesis).finalize();
    std::array::from_fn(|n| hash[n])
}

/// Lends the locked file, less any half record that a kill left at its end.
fn with_file(path: &Path, mode: u32, act: impl FnOnce(&mut File) -> std::io::Result<()>) -> Result<()> {
    let attempt = || {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut file = File::options().read(true).append(true).create(true).mode(mode).open(path)?;
        file.lock()?;
        let length = file.metadata()?.len();
        file.set_len(length - length % RECORD as u64)?;
        act(&mut file)
    };
    attempt().with_context(|| {
        format!("could not use the cache {}; set RELMINE_CACHE to a folder that you can write", path.display())
    })
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    /// Answers with the premise's length.
    #[derive(Default)]
    struct Counting(Cell<usize>);

    impl Entailer for Counting {
        fn entails(&self, questions: &[Question]) -> Result<Vec<f32>> {
            self.0.set(self.0.get() + questions.len());
            Ok(questions.iter().map(|(premise, _)| premise.len() as f32).collect())
        }
    }

    #[test]
    fn only_new_questions_and_damaged_answers_are_computed() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("public");
        let questions = [("ab", "c"), ("a", "bc"), ("ab", "c"), ("abc", "")].map(|(p, h)| (p.to_owned(), h.to_owned()));
        let ask = |count: usize| {
            let model = Remembering::open(Counting::default(), folder.path()).unwrap();
            (model.entails(&questions[..count]).unwrap(), model.model.0.get())
        };
        assert_eq!(ask(3), (vec![2.0, 1.0, 2.0], 2));
        File::options().append(true).open(&path).unwrap().write_all(b"torn").unwrap();
        assert_eq!(ask(4), (vec![2.0, 1.0, 2.0, 3.0], 1));
        assert_eq!(ask(4), (vec![2.0, 1.0, 2.0, 3.0], 0));

        let mut bytes = fs::read(&path).unwrap();
        bytes[size_of::<Key>()..][..size_of::<f32>()].fill(0);
        bytes[2 * RECORD..].fill(0);
        fs::write(&path, bytes).unwrap();
        assert_eq!(ask(4), (vec![2.0, 1.0, 2.0, 3.0], 2));
        assert_eq!(ask(4), (vec![2.0, 1.0, 2.0, 3.0], 0));
        assert_eq!(fs::read(&path).unwrap().len(), 3 * RECORD);
    }
}
