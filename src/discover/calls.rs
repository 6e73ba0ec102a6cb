//! A record of what was put to each model, to explain a missing triple or to replay the work elsewhere.

use std::cell::RefCell;
use std::fs::File;
use std::io::{LineWriter, Write};
use std::path::Path;
use std::rc::Rc;

use anyhow::Result;
use serde_json::{Value, json};

use crate::relations::Entailer;
use crate::store;
use crate::text::{self, Extraction};

/// JSON Lines. The default writes nothing.
#[derive(Clone, Default)]
pub struct CallLog(Option<Rc<RefCell<LineWriter<File>>>>);

impl CallLog {
    pub fn create(path: &Path) -> Result<Self> {
        let file = store::create_log_file(path)?;
        Ok(Self(Some(Rc::new(RefCell::new(LineWriter::new(file))))))
    }

    fn write(&self, mut calls: impl Iterator<Item = Value>) -> Result<()> {
        let Some(file) = &self.0 else { return Ok(()) };
        Ok(calls.try_for_each(|call| writeln!(file.borrow_mut(), "{call}"))?)
    }

    /// The sentences searched for entities, and the pairs embedded.
    pub(super) fn extraction(&self, found: &Extraction) -> Result<()> {
        let sentences = found.documents.iter().flat_map(|document| {
            text::sentences(&document.text)
                .into_iter()
                .map(|bytes| json!({"task": "entities", "sentence": document.text[bytes]}))
        });
        let pairs = found.pairs.iter().map(|pair| {
            let (head, tail) = (found.mention_text(pair.first), found.mention_text(pair.second));
            let sentence = found.sentence_text(found.mentions[pair.first].sentence);
            json!({"task": "embed", "sentence": sentence, "head": head, "tail": tail})
        });
        self.write(sentences.chain(pairs))
    }
}

pub struct Logged<E> {
    pub model: E,
    pub task: &'static str,
    pub log: CallLog,
}

impl<E: Entailer> Entailer for Logged<E> {
    fn entails(&self, questions: &[(String, String)]) -> Result<Vec<f32>> {
        let answers = self.model.entails(questions)?;
        self.log.write(questions.iter().zip(&answers).map(|((sentence, claim), probability)| {
            json!({"task": self.task, "sentence": sentence, "claim": claim, "probability": probability})
        }))?;
        Ok(answers)
    }
}
