//! Checks pairs against rules. Training text and new text go through the same function.

use std::cmp::Reverse;

use anyhow::Result;
use hashbrown::HashMap;
use rayon::prelude::*;

use super::link::Link;
use super::rule::Signature;
use super::wording::wordings;
use super::{Judge, Origin, Pairs, Rule, Statement, english, kinds};
use crate::progress;

/// Pairs checked together: enough to fill the models' batches, few enough for the bar to move.
const BLOCK: usize = 512;
/// Found statements tried on one pair.
const MOST_TRIALS: usize = 4;
const MOST_GUESSES: usize = 2;
/// The share of the usual doubt that a guess is allowed.
const DOUBT_IF_MARKED: f32 = 0.6;
const DOUBT_IF_RAW: f32 = 0.25;
/// The same for a user's statement, which is tried on pairs that no wording vouches for.
const DOUBT_IF_WRITTEN: f32 = 0.4;
/// Letters that two forms of a word share.
const STEM: usize = 5;

/// A pair whose sentence states a rule's statement.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fact {
    pub pair: usize,
    pub rule: usize,
    /// Whether the statement's head is the earlier mention.
    pub head_first: bool,
    pub confidence: f32,
}

#[derive(Clone, Copy)]
struct Trial {
    rule: usize,
    head_first: bool,
    /// Prompted only by the masked model's words.
    guessed: bool,
}

impl Trial {
    fn new(rule: usize, head_first: bool) -> Self {
        Self { rule, head_first, guessed: false }
    }
}

/// For each pair in order: a fact for each of the user's statements that holds, then one for the most exact found one.
pub fn verify(pairs: &Pairs, rules: &[Rule], judge: &Judge) -> Result<Vec<Fact>> {
    verify_some(pairs, &(0..pairs.count()).collect::<Vec<_>>(), rules, judge)
}

pub(super) fn verify_some(pairs: &Pairs, chosen: &[usize], rules: &[Rule], judge: &Judge) -> Result<Vec<Fact>> {
    let index = Index::new(rules);
    let bar = progress::bar("Verifying", chosen.len() as u64);
    let mut facts = Vec::new();
    for block in chosen.chunks(BLOCK) {
        // Each queue ends at its first trial that passes.
        let mut queues: Vec<(usize, Vec<Trial>)> = block
            .par_iter()
            .flat_map_iter(|&pair| index.queues(pairs, pair).into_iter().map(move |queue| (pair, queue)))
            .collect();
        for turn in 0.. {
            queues.retain(|(_, queue)| turn < queue.len());
            if queues.is_empty() {
                break;
            }
            let question = |(pair, queue): &(usize, Vec<Trial>)| {
                let Trial { rule, head_first, .. } = queue[turn];
                (pairs.premise(*pair), pairs.claim(*pair, &rules[rule].statement, head_first))
            };
            let answers = judge.passes(&queues.iter().map(question).collect::<Vec<_>>())?;
            for ((pair, queue), answer) in queues.iter_mut().zip(answers) {
                let Trial { rule, head_first, guessed } = queue[turn];
                let least = match rules[rule].origin {
                    _ if guessed => least_for_a_guess(pairs, *pair, &rules[rule], judge),
                    Origin::User => judge.threshold.powf(DOUBT_IF_WRITTEN),
                    _ => 0.0,
                };
                if let Some(confidence) = answer.filter(|&confidence| confidence >= least) {
                    facts.push(Fact { pair: *pair, rule, head_first, confidence });
                    queue.clear();
                }
            }
        }
        bar.inc(block.len() as u64);
    }
    facts.sort_by_key(|fact| (fact.pair, rules[fact.rule].origin != Origin::User, fact.rule));
    Ok(facts)
}

struct Index<'a> {
    rules: &'a [Rule],
    by_statement: HashMap<&'a Statement, usize>,
    signatures: Vec<(usize, &'a Signature)>,
    cued: Vec<usize>,
    /// The user's rules, and whether each is itself about a plan, a denial or the like.
    written: Vec<(usize, bool)>,
}

impl<'a> Index<'a> {
    fn new(rules: &'a [Rule]) -> Self {
        let (written, found): (Vec<usize>, Vec<usize>) =
            (0..rules.len()).partition(|&n| rules[n].origin == Origin::User);
        let hedges = |rule: &Rule| rule.statement.as_str().to_lowercase().split(' ').any(english::is_hedge);
        Self {
            rules,
            by_statement: found.iter().map(|&n| (&rules[n].statement, n)).collect(),
            signatures: found.iter().flat_map(|&n| rules[n].signatures.iter().map(move |own| (n, own))).collect(),
            cued: found.into_iter().filter(|&n| !rules[n].cues.is_empty()).collect(),
            written: written.into_iter().map(|n| (n, hedges(&rules[n]))).collect(),
        }
    }

    fn queues(&self, pairs: &Pairs, pair: usize) -> Vec<Vec<Trial>> {
        let Some(link) = pairs.link(pair) else { return Vec::new() };
        let fits = |&Trial { rule, head_first, .. }: &Trial| {
            let (rule, [head, tail]) = (&self.rules[rule], pairs.kinds(pair, head_first));
            let heads = head != "NATIONALITY" || rule.origin == Origin::User;
            heads && rule.head.allow(head) && rule.tail.allow(tail) && !(rule.current && link.is_former())
        };
        let hedged = link.is_hedged();
        let mut queues: Vec<Vec<Trial>> = (self.written.iter().filter(|(_, hedges)| *hedges || !hedged))
            .map(|&(rule, _)| [Trial::new(rule, true), Trial::new(rule, false)].into_iter().filter(fits).collect())
            .collect();
        let is_cut = !pairs.are_marked() && (link.is_fragment(link.first) || link.is_fragment(link.second));
        if !hedged && !is_cut {
            queues.push(self.trials(&link, pairs, pair, fits));
        }
        queues
    }

    /// The found statements worth trying, the most exact first.
    fn trials(&self, link: &Link, pairs: &Pairs, pair: usize, fits: impl Fn(&Trial) -> bool) -> Vec<Trial> {
        let is_outsider = link.between().iter().any(|token| english::is_outsider(&token.word));
        let cued = |general: bool| {
            let rules = self.cued.iter().filter(move |&&rule| self.rules[rule].general == general);
            let rules = rules.filter(move |_| !(general && is_outsider));
            let cues = rules.flat_map(|&rule| {
                self.rules[rule].cues.iter().map(move |cue| (cue, Trial::new(rule, cue.head_first())))
            });
            cues.filter(|(cue, trial)| fits(trial) && cue.matches(link)).map(|(_, trial)| trial)
        };
        let worded = wordings(link)
            .into_iter()
            .filter_map(|w| Some(Trial::new(*self.by_statement.get(&w.statement)?, w.head_first)));
        let guesses = if suits_a_guess(pairs, link) { pairs.guesses(pair) } else { &[] };
        let shared = |signature: &Signature| guesses.iter().filter(|word| signature.words.contains(word)).count();
        let mut alike: Vec<_> = self.signatures.iter().filter(|(_, own)| 2 * shared(own) > guesses.len()).collect();
        alike.sort_by_key(|(_, signature)| Reverse(shared(signature)));
        let guessed = (alike.into_iter())
            .map(|&(rule, own)| Trial { rule, head_first: pairs.head_first(pair, own.reversed), guessed: true })
            .filter(|trial| self.rules[trial.rule].may_be_guessed(pairs.kinds(pair, trial.head_first)))
            .take(MOST_GUESSES);

        let mut trials: Vec<Trial> = Vec::new();
        for trial in cued(false).chain(worded).chain(cued(true)).filter(&fits).chain(guessed) {
            if trials.iter().all(|t| (t.rule, t.head_first) != (trial.rule, trial.head_first))
                && trials.len() < MOST_TRIALS
            {
                trials.push(trial);
            }
        }
        trials
    }
}

/// A guess needs a tie that is neither doubted nor over, and in raw text two whole names.
pub(super) fn suits_a_guess(pairs: &Pairs, link: &Link) -> bool {
    let whole = |place: usize| link.ends_phrase(place) && !kinds::is_value(link.kind(place));
    !link.is_hedged() && !link.is_former() && (pairs.are_marked() || (whole(link.first) && whole(link.second)))
}

/// The models pass vague claims too easily, so a guess must be surer when nothing vouches for it: neither a word of
/// the sentence, as "published" does for "publisher", nor the user's marking of the pair.
pub(super) fn least_for_a_guess(pairs: &Pairs, pair: usize, rule: &Rule, judge: &Judge) -> f32 {
    let sentence = pairs.sentence(pair).to_lowercase();
    let mut words = rule.name.split(' ').filter(|word| !english::is_function_word(word));
    let has_word = words.any(|word| sentence.contains(word.get(..STEM).unwrap_or(word)));
    let doubt = if has_word {
        1.0
    } else if pairs.are_marked() {
        DOUBT_IF_MARKED
    } else {
        DOUBT_IF_RAW
    };
    1.0 - (1.0 - judge.threshold) * doubt
}
