//! From a folder's pairs and clusters to its findings, under the user's edits.

use anyhow::{Context, Result};

use super::calls::CallLog;
use super::folder::{Folder, REVIEW_FILE, Record};
use crate::experiment::Split;
use crate::pretrained::Compute;
use crate::progress;
use crate::relations::{self, Findings, Membership, Pairs, Proposal, Rule, review};
use crate::run::Run;
use crate::store::{self, InputScope, Transaction};
use crate::text::Extraction;

/// What the findings are computed from.
pub(super) struct ClusteredPairs {
    pub text: Extraction,
    pub guesses: Vec<Vec<String>>,
    /// The clustering model's run, which may still be staged.
    pub run: Run,
}

impl ClusteredPairs {
    pub fn load(folder: &Folder, run: Run) -> Result<Self> {
        Ok(Self { text: folder.text()?, guesses: folder.guesses()?, run })
    }
}

/// The findings, first brought up to date if the review file has changed.
pub fn findings(folder: &Folder, compute: impl FnOnce() -> Result<Compute>) -> Result<Findings> {
    let _scope = InputScope::enter();
    if let Some(findings) = folder.current_findings()? {
        return Ok(findings);
    }
    let compute = compute()?;
    let transaction = Transaction::begin(&folder.0)?;
    progress::note(format!("Applying {}", folder.0.join(REVIEW_FILE).display()));
    let record = folder.finished_record()?;
    let pairs = ClusteredPairs::load(folder, Run::open(&folder.0)?)?;
    commit_findings(transaction, folder, record, &pairs, compute, &CallLog::default())
}

pub(super) fn memberships(run: &Run) -> Result<Vec<Membership>> {
    let rows = run.assignments(Split::Train)?.into_iter();
    Ok(rows.map(|row| Membership { cluster: row.cluster as usize, confidence: row.confidence }).collect())
}

/// Verifies the reviewed relations, and commits the findings together with whatever `transaction` has staged.
/// Proposals come first, unless they have been made.
pub(super) fn commit_findings(
    mut transaction: Transaction,
    folder: &Folder,
    record: Record,
    clustered: &ClusteredPairs,
    compute: Compute,
    log: &CallLog,
) -> Result<Findings> {
    // An error in the review is reported before any long work.
    folder.review_text()?.map(|text| folder.review(&text, &record.rules)).transpose()?;
    let pairs = Pairs::new(&clustered.text, &clustered.guesses).marked(record.marked);
    let clusters = memberships(&clustered.run)?;
    anyhow::ensure!(clusters.len() == pairs.count(), "{} is damaged; run `discover` again", folder.0.display());
    let judge = record.settings.judge(compute, log)?;
    let staging = Folder(transaction.get_staging_directory());

    // It repeats, from cached scores, if the user saves the review in the meantime.
    loop {
        transaction.preserve_later_edits(REVIEW_FILE);
        let saved_review = folder.review_text()?;
        let mut rules = if saved_review.is_some() { record.rules.clone() } else { Vec::new() };
        let review_text = match &saved_review {
            Some(text) if record.proposed => text.clone(),
            _ => {
                let proposals = relations::propose(&pairs, &clusters, &judge, record.settings.least_support)?;
                let extended = review::extended(saved_review.as_deref(), &rules, &proposals)
                    .with_context(|| folder.0.join(REVIEW_FILE).display().to_string())?;
                rules = merge_rules(proposals, rules);
                extended
            }
        };
        let review = folder.review(&review_text, &rules)?;
        let facts = relations::verify(&pairs, &review.rules, &judge)?;
        let findings = relations::gather(&pairs, &clusters, &review, &facts);
        staging.save_findings(&findings, &record.title)?;
        if folder.review_text()? != saved_review {
            continue;
        }

        for statement in review.unmet(&facts) {
            progress::note(format!("No sentence states \"{statement}\". Check its head and tail types, or reword it."));
        }
        if saved_review.as_ref() != Some(&review_text) {
            store::write_bytes(&staging.0.join(REVIEW_FILE), &review_text)?;
        }
        staging.save_record(Record {
            rules,
            proposed: true,
            applied: Some(store::hash_bytes(review_text)),
            ..record
        })?;
        transaction.commit()?;
        return Ok(findings);
    }
}

/// Proposals go first, in the order in which they are tried. Earlier rules stay for the entries that name them.
fn merge_rules(proposals: Vec<Proposal>, mut earlier: Vec<Rule>) -> Vec<Rule> {
    earlier.retain(|rule| proposals.iter().all(|proposal| proposal.rule.statement != rule.statement));
    proposals.into_iter().map(|proposal| proposal.rule).chain(earlier).collect()
}
