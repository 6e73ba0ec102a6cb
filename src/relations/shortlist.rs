//! A second round: a statement for each cluster of the pairs that no cue or wording explained.

use std::collections::BTreeSet;

use anyhow::Result;

use super::groups::{Membership, commonest, members};
use super::judge::Question;
use super::rule::Signature;
use super::verify::{least_for_a_guess, suits_a_guess};
use super::{Judge, Origin, Pairs, Rule, Statement, english};
use crate::progress;

/// The masked model's words that stand for a cluster, and those of them tried as "{head} is the WORD of {tail}".
const SIGNATURE_WORDS: usize = 6;
const WORDS_TRIED: usize = 3;
/// The screening model sees this many central pairs, and then only this many candidates are kept.
const HEATS: [(usize, usize); 3] = [(2, 20), (4, 8), (SAMPLE, 4)];
/// Central pairs put to the verifier. At least `LEAST_PASSES` must pass, and in raw text half.
const SAMPLE: usize = 8;
const LEAST_PASSES: usize = 3;
/// Pairs from other clusters. A statement that fits those too says nothing about this one.
const STRANGERS: usize = 6;
const LEAST_MARGIN: f32 = 0.3;

struct Candidate {
    rule: Rule,
    /// Whether the statement's head is the pair's given tail.
    reversed: bool,
    score: f32,
}

/// Gives each cluster's statement, if it earns one, that cluster's signature. New rules are added at the end.
pub fn name_clusters(
    pairs: &Pairs,
    clusters: &[Membership],
    unexplained: &[usize],
    rules: &mut Vec<Rule>,
    judge: &Judge,
) -> Result<()> {
    let suitable = |&pair: &usize| pairs.link(pair).is_some_and(|link| suits_a_guess(pairs, &link));
    let members = members(clusters, unexplained.iter().copied().filter(suitable));
    // Marked pairs are known to be related, so every common relation is worth a try. Most pairs in raw text are not.
    let common: Vec<Rule> =
        rules.iter().filter(|rule| pairs.are_marked() && rule.origin == Origin::Common).cloned().collect();
    let bar = progress::bar("Naming clusters", members.len() as u64);
    for (&cluster, central) in bar.wrap_iter(members.iter()) {
        let mut words = commonest(central.iter().flat_map(|&pair| pairs.guesses(pair).iter().cloned()));
        words.truncate(SIGNATURE_WORDS);
        let mut distinct = BTreeSet::new();
        let is_new = |&pair: &usize| distinct.insert(pairs.ends(pair, true).map(|mention| &mention.name));
        let sample: Vec<usize> = central.iter().copied().filter(is_new).take(SAMPLE).collect();
        if sample.len() < LEAST_PASSES || words.is_empty() {
            continue;
        }

        let own = words.iter().filter(|word| english::is_relational(word)).take(WORDS_TRIED);
        // The prompt reads "{tail} is the WORD of {head}".
        let own = own.map(|word| (Rule::new(Statement::between(&format!("is the {word} of")), Origin::Cluster), true));
        let common = common.iter().flat_map(|rule| [(rule.clone(), false), (rule.clone(), true)]);
        let fits = |(rule, reversed): &(Rule, bool)| {
            let fitting = sample
                .iter()
                .filter(|&&pair| rule.may_be_guessed(pairs.kinds(pair, pairs.head_first(pair, *reversed))));
            2 * fitting.count() >= sample.len() && !(rule.symmetric && *reversed)
        };
        let candidates =
            own.chain(common).filter(fits).map(|(rule, reversed)| Candidate { rule, reversed, score: 0.0 });
        let others = members.iter().filter(|&(&other, _)| other != cluster);
        let strangers: Vec<usize> = others.map(|(_, own)| own[0]).take(STRANGERS).collect();
        let Some(Candidate { rule, reversed, .. }) = winner(candidates.collect(), &sample, &strangers, pairs, judge)?
        else {
            continue;
        };

        let number = rules.iter().position(|known| known.name == rule.name).unwrap_or_else(|| {
            rules.push(rule);
            rules.len() - 1
        });
        let rule = &mut rules[number];
        rule.signatures.push(Signature { words, reversed });
        // A common relation's cues are safe only for its own types.
        let is_learned = rule.origin != Origin::Common;
        for &pair in sample.iter().filter(|_| is_learned) {
            let [head, tail] = pairs.kinds(pair, pairs.head_first(pair, reversed));
            rule.widen(head, tail);
        }
    }
    Ok(())
}

fn winner(
    mut candidates: Vec<Candidate>,
    sample: &[usize],
    strangers: &[usize],
    pairs: &Pairs,
    judge: &Judge,
) -> Result<Option<Candidate>> {
    let questions = |candidate: &Candidate, chosen: &[usize]| -> Vec<Question> {
        let claim = |pair| pairs.claim(pair, &candidate.rule.statement, pairs.head_first(pair, candidate.reversed));
        chosen.iter().map(|&pair| (pairs.premise(pair), claim(pair))).collect()
    };
    let means = |candidates: &[Candidate], chosen: &[usize]| -> Result<Vec<f32>> {
        let answers =
            judge.screen.entails(&Vec::from_iter(candidates.iter().flat_map(|own| questions(own, chosen))))?;
        let mean =
            |n: usize| answers[n * chosen.len()..][..chosen.len()].iter().sum::<f32>() / chosen.len().max(1) as f32;
        Ok((0..candidates.len()).map(mean).collect())
    };
    for (heat, (seen, kept)) in HEATS.into_iter().enumerate() {
        let own = means(&candidates, &sample[..seen.min(sample.len())])?;
        let others = means(&candidates, if heat == 0 { &[] } else { strangers })?;
        for (candidate, (own, others)) in candidates.iter_mut().zip(own.into_iter().zip(others)) {
            candidate.score = own - others;
        }
        candidates.sort_by(|a, b| b.score.total_cmp(&a.score));
        candidates.truncate(kept);
    }

    let needed = if pairs.are_marked() { LEAST_PASSES } else { LEAST_PASSES.max(sample.len().div_ceil(2)) };
    let mut best: Option<Candidate> = None;
    for mut candidate in candidates.into_iter().filter(|candidate| candidate.score >= LEAST_MARGIN) {
        let answers = judge.passes(&questions(&candidate, sample))?.into_iter().zip(sample);
        let passed = answers.filter_map(|(answer, &pair)| {
            answer.filter(|&p| p >= least_for_a_guess(pairs, pair, &candidate.rule, judge))
        });
        let passed: Vec<f32> = passed.collect();
        candidate.score += passed.iter().sum::<f32>() / sample.len() as f32;
        if passed.len() >= needed && best.as_ref().is_none_or(|best| candidate.score > best.score) {
            best = Some(candidate);
        }
    }
    Ok(best)
}
