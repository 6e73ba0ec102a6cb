//! Finds the statements that a corpus bears out.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use rayon::prelude::*;

use super::fold::fold;
use super::groups::Membership;
use super::shortlist::name_clusters;
use super::verify::verify_some;
use super::wording::wordings;
use super::{Fact, Judge, Origin, Pairs, Rule, Statement, verify};

/// Facts kept with a proposal, to check that another statement says the same.
const FACTS_KEPT: usize = 3;

/// A rule that the corpus bears out.
#[derive(Clone, Debug)]
pub struct Proposal {
    pub rule: Rule,
    /// Distinct triples.
    pub support: usize,
    /// A claim that it verified.
    pub example: String,
    /// A few of its facts, from different sentences.
    pub(super) facts: Vec<Fact>,
    /// Not a known wording, so it must recur, and may be another rule in other words.
    pub(super) novel: bool,
    /// The statement of the rule that says the same, and whether it says so the other way round.
    pub same_as: Option<(Statement, bool)>,
}

/// Common relations and the pairs' own wordings come first; clusters then name what those leave unexplained.
/// A wording that is not well known needs `least_support` distinct triples. The order is that in which rules are tried.
pub fn propose(pairs: &Pairs, clusters: &[Membership], judge: &Judge, least_support: usize) -> Result<Vec<Proposal>> {
    let (mut rules, mut novel) = candidates(pairs, least_support);
    let mut facts = verify(pairs, &rules, judge)?;

    let mut explained = vec![false; pairs.count()];
    facts.iter().for_each(|fact| explained[fact.pair] = true);
    let unexplained: Vec<usize> = (0..pairs.count()).filter(|&pair| !explained[pair]).collect();
    name_clusters(pairs, clusters, &unexplained, &mut rules, judge)?;
    novel.resize(rules.len(), true);
    facts.extend(verify_some(pairs, &unexplained, &rules, judge)?);

    let mut by_rule: Vec<Vec<Fact>> = vec![Vec::new(); rules.len()];
    facts.into_iter().for_each(|fact| by_rule[fact.rule].push(fact));
    let proposal = |((rule, novel), mut facts): ((Rule, bool), Vec<Fact>)| {
        let best = facts.iter().max_by(|a, b| a.confidence.total_cmp(&b.confidence))?;
        let support = facts.iter().map(|fact| names(pairs, fact.pair, fact.head_first)).collect::<BTreeSet<_>>().len();
        let example = pairs.claim(best.pair, &rule.statement, best.head_first);
        facts.dedup_by_key(|fact| pairs.sentence(fact.pair));
        facts.truncate(FACTS_KEPT);
        (!novel || support >= least_support).then_some(Proposal { rule, support, example, facts, novel, same_as: None })
    };
    let mut proposals: Vec<_> = rules.into_iter().zip(novel).zip(by_rule).filter_map(proposal).collect();
    fold(&mut proposals, pairs, judge)?;
    Ok(proposals)
}

fn names<'a>(pairs: &Pairs<'a>, pair: usize, head_first: bool) -> [&'a str; 2] {
    pairs.ends(pair, head_first).map(|mention| mention.name.as_str())
}

/// The common relations, and each wording that enough pairs share; and whether each is novel.
fn candidates(pairs: &Pairs, least_support: usize) -> (Vec<Rule>, Vec<bool>) {
    let mut seen: BTreeMap<Statement, (Vec<(usize, bool)>, bool)> = BTreeMap::new();
    let worded =
        |pair: usize| pairs.link(pair).filter(|link| !link.is_hedged()).as_ref().map(wordings).unwrap_or_default();
    for (pair, own) in (0..pairs.count()).into_par_iter().map(worded).collect::<Vec<_>>().into_iter().enumerate() {
        for wording in own {
            let (uses, familiar) = seen.entry(wording.statement).or_default();
            uses.push((pair, wording.head_first));
            *familiar |= wording.familiar;
        }
    }

    let mut rules = Rule::common();
    let common = rules.len();
    let mut novel = vec![false; common];
    for (statement, (uses, familiar)) in seen {
        let distinct: BTreeSet<_> = uses.iter().map(|&(pair, head_first)| names(pairs, pair, head_first)).collect();
        if !familiar && distinct.len() < least_support {
            continue;
        }
        let known = rules[..common].iter().position(|rule| rule.statement == statement);
        let number = known.unwrap_or_else(|| {
            rules.push(Rule::new(statement, Origin::Wording));
            novel.push(!familiar);
            rules.len() - 1
        });
        for (pair, head_first) in uses {
            let [head, tail] = pairs.kinds(pair, head_first);
            rules[number].widen(head, tail);
        }
    }
    (rules, novel)
}
