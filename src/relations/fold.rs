//! Synonyms and inverses are one relation: statements that entail each other are folded together.

use std::cmp::Reverse;

use anyhow::Result;

use super::kinds::Kinds;
use super::{Fact, Judge, Pairs, Proposal, Rule};

/// Out of context the models are less sure than when a sentence spells a claim out.
const SAME_MEANING: f32 = 0.9;
/// The largest relations that a wording is compared with, which keeps the work linear.
const MOST_RIVALS: usize = 60;

/// Points each novel proposal at a known or larger one that says the same.
pub fn fold(proposals: &mut [Proposal], pairs: &Pairs, judge: &Judge) -> Result<()> {
    let mut order: Vec<usize> = (0..proposals.len()).collect();
    order.sort_by_key(|&n| (proposals[n].novel, Reverse(proposals[n].support)));
    let mut kept: Vec<usize> = Vec::new();
    for own in order {
        let same =
            if proposals[own].novel { same_meaning(&proposals[own], proposals, &kept, pairs, judge)? } else { None };
        let Some((other, inverse)) = same else {
            kept.push(own);
            continue;
        };
        proposals[own].same_as = Some((proposals[other].rule.statement.clone(), inverse));
        let (head, tail) = (proposals[own].rule.head.clone(), proposals[own].rule.tail.clone());
        let (head, tail) = if inverse { (tail, head) } else { (head, tail) };
        head.0.iter().for_each(|kind| proposals[other].rule.head.add(kind));
        tail.0.iter().for_each(|kind| proposals[other].rule.tail.add(kind));
    }
    Ok(())
}

fn same_meaning(
    own: &Proposal,
    all: &[Proposal],
    kept: &[usize],
    pairs: &Pairs,
    judge: &Judge,
) -> Result<Option<(usize, bool)>> {
    let rule = &own.rule;
    let is_state =
        |rule: &Rule| rule.statement.as_str().contains(" is a") || rule.statement.as_str().contains(" is the ");
    let fits = |&(other, inverse): &(usize, bool)| {
        let other = &all[other].rule;
        let (head, tail) = if inverse { (&other.tail, &other.head) } else { (&other.head, &other.tail) };
        // The models take "is a speaker of" for "spoke to", but a state is never an event.
        let is_alike = is_state(rule) == is_state(other) && rule.head.overlap(head) && rule.tail.overlap(tail);
        // They also take "activates" for "causes": a statement for any kind of thing is too loose to compare.
        is_alike && !(head.is_any_name() && tail.is_any_name())
    };
    let mut rivals: Vec<_> = kept.iter().flat_map(|&other| [(other, false), (other, true)]).filter(fits).collect();
    rivals.sort_by_key(|&(other, inverse)| (inverse, Reverse(all[other].support)));
    rivals.truncate(MOST_RIVALS);
    if let Some(&namesake) = rivals.iter().find(|&&(other, inverse)| !inverse && all[other].rule.name == rule.name) {
        return Ok(Some(namesake));
    }

    let (head, tail) = (stand_in(&rule.head, 0), stand_in(&rule.tail, 1));
    let claim = format!("{}.", rule.statement.about(head, tail));
    for model in [&judge.screen, &judge.verifier] {
        for forwards in [true, false] {
            let question = |&(other, inverse): &(usize, bool)| {
                let statement = &all[other].rule.statement;
                let theirs =
                    format!("{}.", if inverse { statement.about(tail, head) } else { statement.about(head, tail) });
                if forwards { (claim.clone(), theirs) } else { (theirs, claim.clone()) }
            };
            let mut answers = model.entails(&rivals.iter().map(question).collect::<Vec<_>>())?.into_iter();
            rivals.retain(|_| answers.next().is_some_and(|probability| probability >= SAME_MEANING));
        }
    }
    // Bare statements fool the models now and then, so the wording's own sentences must state its rival too.
    for (other, inverse) in rivals {
        let statement = &all[other].rule.statement;
        let question = |f: &Fact| (pairs.premise(f.pair), pairs.claim(f.pair, statement, f.head_first != inverse));
        if judge.passes(&own.facts.iter().map(question).collect::<Vec<_>>())?.iter().all(Option::is_some) {
            return Ok(Some((other, inverse)));
        }
    }
    Ok(None)
}

/// A made-up name of the right type, about which a model knows nothing.
fn stand_in(kinds: &Kinds, end: usize) -> &'static str {
    match kinds.0.first().map(String::as_str) {
        Some("PER") => ["Ann Miller", "Tom Baxter"][end],
        Some("LOC") => ["Marlton", "Westvale"][end],
        Some("DATE") => "3 May 1990",
        Some("MONEY") => "$5 million",
        _ => ["Altrex", "Borvia"][end],
    }
}
