//! From pairs to named relations and verified triples.
//!
//! `propose` finds the statements that a corpus bears out, `Review` applies the user's edits to them, `verify` checks
//! each pair against those that remain, and `gather` turns the facts into `Findings`.

mod columns;
mod cue;
mod english;
pub mod export;
mod findings;
mod fold;
mod gather;
mod groups;
mod judge;
mod kinds;
mod link;
mod pairs;
mod propose;
pub mod review;
mod rule;
mod shortlist;
mod statement;
#[cfg(test)]
mod tests;
mod verify;
mod wording;

pub use columns::{CellCopier, Cells, Columns};
pub use findings::{Evidence, Findings, Quote, Relation, Triple, Unnamed};
pub use gather::gather;
pub use groups::{Membership, groups};
pub use judge::{Entailer, Judge, Remembering};
pub use kinds::{THING, usual as usual_type};
pub use pairs::Pairs;
pub use propose::{Proposal, propose};
pub use review::Review;
pub use rule::{Origin, Rule};
pub use statement::Statement;
pub use verify::{Fact, verify};
