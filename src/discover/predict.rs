//! The reviewed relations, applied to new text.

use anyhow::{Context, Result};
use serde::Serialize;

use super::input::{self, Input, Sources};
use super::{CallLog, Folder, REVIEW_FILE, clusters};
use crate::models::Assignment;
use crate::pretrained::Compute;
use crate::relations::{self, CellCopier, Cells, Pairs};
use crate::run::Run;
use crate::{progress, text};

/// One pair. Raw text's pairs are turned to fit their relation; marked pairs keep the head and tail that they came with.
#[derive(Serialize)]
pub struct Prediction<'a> {
    pub head: &'a str,
    pub tail: &'a str,
    pub sentence: &'a str,
    pub cluster: u32,
    /// Of the cluster.
    pub confidence: f32,
    /// None where no relation was verified from head to tail.
    pub relation: Option<&'a str>,
    /// A relation verified from a marked pair's tail to its head.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inverse_relation: Option<&'a str>,
    pub relation_confidence: Option<f32>,
    pub head_text: &'a str,
    pub tail_text: &'a str,
    pub head_span: [usize; 2],
    pub tail_span: [usize; 2],
    pub source: &'a str,
    /// A long cell is given only with its document's first pair.
    pub columns: Cells,
}

/// Hands each pair's prediction to `emit`, in the order of the input.
pub fn predict(
    folder: &Folder,
    sources: &Sources,
    compute: Compute,
    mut emit: impl FnMut(Prediction) -> Result<()>,
) -> Result<()> {
    let (record, run) = (folder.finished_record()?, Run::open(&folder.0)?);
    let missing = || format!("{} has no {REVIEW_FILE}; `relmine relations` writes it again", folder.0.display());
    let review = folder.review(&folder.review_text()?.with_context(missing)?, &record.rules)?;
    let settings = &record.settings;
    let (text, corpus, is_marked) = match sources.read()? {
        Input::Raw(documents) => {
            let text =
                text::extract(documents, &settings.recogniser(record.names.as_deref(), compute)?, &settings.pairs)?;
            if let Err(reason) = text.require_pairs() {
                progress::note(format!("Nothing to predict: {reason}"));
                return Ok(());
            }
            text.counts.notes().into_iter().for_each(progress::note);
            let corpus = super::unlabelled(&text)?.corpus;
            (text, corpus, false)
        }
        Input::Marked(dataset) => {
            let mut text = input::as_extraction(&dataset.corpus, &sources.title());
            input::add_types(&mut text, || settings.entity_model(compute))?;
            (text, dataset.corpus, true)
        }
    };
    let assignments = run.assign(&corpus, compute.device)?;
    let needs_guesses = review.rules.iter().any(|rule| !rule.signatures.is_empty());
    let guesses = if needs_guesses { clusters::guesses(&run, &corpus, compute)? } else { Vec::new() };
    let pairs = Pairs::new(&text, &guesses).marked(is_marked);

    let mut verified = vec![None; pairs.count()];
    for fact in relations::verify(&pairs, &review.rules, &settings.judge(compute, &CallLog::default())?)?.iter().rev() {
        verified[fact.pair] = review.reading(fact).map(|reading| (reading, fact.confidence)).or(verified[fact.pair]);
    }
    let mut copier = CellCopier::default();
    for (pair, (verified, Assignment { cluster, confidence })) in verified.into_iter().zip(assignments).enumerate() {
        let given = pairs.head_first(pair, false);
        let (relation, head_first) =
            verified.map_or((None, given), |((n, first), _)| (Some(&review.relations[n]), first));
        let is_inverse = is_marked && head_first != given && relation.is_some_and(|relation| !relation.symmetric);
        let (name, head_first) =
            (relation.map(|relation| relation.name.as_str()), if is_marked { given } else { head_first });
        let quote = pairs.quote(pair, head_first);
        let [head, tail] =
            pairs.ends(pair, head_first).map(|end| if is_marked { &end.name } else { review.entity(&end.name) });
        let document_index = pairs.get_document_index(pair);
        let cells = text.documents[document_index].columns.iter().map(|(name, cell)| (name.as_str(), cell.as_str()));
        emit(Prediction {
            head,
            tail,
            sentence: &quote.sentence,
            cluster,
            confidence,
            relation: name.filter(|_| !is_inverse),
            inverse_relation: name.filter(|_| is_inverse),
            relation_confidence: verified.map(|(_, confidence)| confidence),
            head_text: &quote.head_text,
            tail_text: &quote.tail_text,
            head_span: quote.head_span,
            tail_span: quote.tail_span,
            source: &quote.source,
            columns: copier.copy_cells(document_index, cells),
        })?;
    }
    Ok(())
}
