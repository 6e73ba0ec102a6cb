//! `relations.yaml`, which is the user's to edit. Edits attach to statements, so they outlive any cut of the clusters.

mod file;
mod insert;

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use hashbrown::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

pub use file::extended;

use super::kinds::Kinds;
use super::{Fact, Origin, Rule, Statement};
use crate::pretrained::single_spaced;

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    /// An entity's name, and the other names that stand for it.
    #[serde(default)]
    entities: Option<BTreeMap<String, Vec<String>>>,
    relations: Option<Vec<Entry>>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    name: Option<String>,
    statement: Statement,
    #[serde(default)]
    head: Kinds,
    #[serde(default)]
    tail: Kinds,
    #[serde(default)]
    aliases: Option<Vec<String>>,
    #[serde(default)]
    flip: bool,
    #[serde(default)]
    drop: bool,
}

impl Entry {
    fn name(&self) -> String {
        self.name.as_deref().map_or_else(|| self.statement.short_name(), single_spaced)
    }

    /// The statement, then each alias that is one.
    fn statements(&self) -> Result<Vec<Statement>> {
        let aliases =
            self.aliases.iter().flatten().filter(|alias| alias.contains('{')).map(|alias| Statement::new(alias));
        let statements: Result<_> = [Ok(self.statement.clone())].into_iter().chain(aliases).collect();
        statements.with_context(|| format!("in the aliases of {:?}", self.name()))
    }
}

impl File {
    fn parse(text: &str) -> Result<Self> {
        let file: Option<Self> = crate::yaml::from_str(text).map_err(|error| {
            let cure = if text.contains(": {head}") || text.contains(": {tail}") {
                "; put quotes around a statement that starts with a brace"
            } else {
                ""
            };
            anyhow::anyhow!("{error}{cure}")
        })?;
        file.context("it is empty; delete it to start again, or write `relations: []` to keep none")
    }

    fn entries(&self) -> &[Entry] {
        self.relations.as_deref().unwrap_or_default()
    }
}

/// A relation as the user wants it.
pub struct Reviewed {
    pub name: String,
    pub statement: Statement,
    pub aliases: Vec<String>,
    pub origin: Origin,
    pub symmetric: bool,
}

/// The found rules under the user's edits.
pub struct Review {
    /// A dropped rule stays here, so that its pairs do not pass to a vaguer one.
    pub rules: Vec<Rule>,
    pub relations: Vec<Reviewed>,
    /// For each rule, its relation and whether that runs the other way.
    readings: Vec<Option<(usize, bool)>>,
    entities: HashMap<String, String>,
}

impl Review {
    /// `found` holds every rule that the file has ever been offered.
    pub fn new(text: &str, found: &[Rule]) -> Result<Self> {
        let file = File::parse(text)?;
        let mut review = Self {
            rules: found.to_vec(),
            relations: Vec::new(),
            readings: vec![None; found.len()],
            entities: HashMap::new(),
        };
        for (name, others) in file.entities.iter().flatten() {
            for other in others.iter().chain([name]) {
                let earlier = review.entities.insert(other.trim().to_lowercase(), name.clone());
                ensure!(earlier.is_none_or(|earlier| earlier == *name), "{other:?} stands for two entities; keep one");
            }
        }
        let numbers: HashMap<&Statement, usize> = found.iter().map(|rule| &rule.statement).zip(0..).collect();
        let mut used = HashSet::new();
        for entry in file.entries().iter().filter(|entry| !entry.drop) {
            ensure!(!entry.name().is_empty(), "the relation \"{}\" needs a name", entry.statement);
            let lookup = |statement: &Statement| {
                let forwards = numbers.get(statement).map(|&rule| (rule, false));
                forwards.or_else(|| Some((*numbers.get(&statement.flipped())?, true)))
            };
            let main = lookup(&entry.statement).map(|(rule, inverse)| (&found[rule], inverse));
            let relation = review.relation(entry, main.map(|(rule, _)| rule));
            // Someone who swaps the slots of a statement seldom swaps its types too.
            let stale =
                main.is_some_and(|(rule, inverse)| inverse && rule.head == entry.head && rule.tail == entry.tail);
            for statement in entry.statements()? {
                let known = lookup(&statement).filter(|&(rule, _)| used.insert(rule));
                let (rule, inverse) = known.unwrap_or_else(|| {
                    review.rules.push(Rule::new(statement, Origin::User));
                    review.readings.push(None);
                    (review.rules.len() - 1, false)
                });
                let (head, tail) =
                    if inverse == stale { (&entry.head, &entry.tail) } else { (&entry.tail, &entry.head) };
                (review.rules[rule].head, review.rules[rule].tail) = (head.clone(), tail.clone());
                review.readings[rule] = Some((relation, inverse != entry.flip));
            }
        }
        Ok(review)
    }

    /// The number of the relation that an entry belongs to. Entries of one name share one, under the first's statement.
    fn relation(&mut self, entry: &Entry, rule: Option<&Rule>) -> usize {
        let oriented = |statement: Statement| if entry.flip { statement.flipped() } else { statement };
        let (name, statement) = (entry.name(), oriented(entry.statement.clone()));
        let symmetric = rule.is_some_and(|rule| rule.symmetric);
        let number = self.relations.iter().position(|relation| relation.name == name).unwrap_or_else(|| {
            let origin = rule.map_or(Origin::User, |rule| rule.origin);
            self.relations.push(Reviewed {
                name,
                statement: statement.clone(),
                aliases: Vec::new(),
                origin,
                symmetric,
            });
            self.relations.len() - 1
        });
        let relation = &mut self.relations[number];
        relation.symmetric &= symmetric;
        relation.aliases.extend((statement != relation.statement).then(|| statement.to_string()));
        let alias =
            |alias: &String| Statement::new(alias).map_or_else(|_| alias.clone(), |own| oriented(own).to_string());
        relation.aliases.extend(entry.aliases.iter().flatten().map(alias));
        number
    }

    /// A fact's relation, and whether that relation's head is the earlier mention. None if it was dropped.
    pub fn reading(&self, fact: &Fact) -> Option<(usize, bool)> {
        self.readings[fact.rule].map(|(relation, flipped)| (relation, fact.head_first != flipped))
    }

    /// The name that the user prefers for an entity.
    pub fn entity<'a>(&'a self, name: &'a str) -> &'a str {
        self.entities.get(&name.to_lowercase()).map_or(name, String::as_str)
    }

    /// The user's own statements that verified nothing, and those of relations left empty, as by a mistyped type.
    pub fn unmet(&self, facts: &[Fact]) -> Vec<&Statement> {
        let met: HashSet<usize> = facts.iter().map(|fact| fact.rule).collect();
        let filled: HashSet<usize> = met.iter().filter_map(|&rule| Some(self.readings[rule]?.0)).collect();
        let is_empty = |rule: usize| self.readings[rule].is_some_and(|(relation, _)| !filled.contains(&relation));
        let is_unmet = |&n: &usize| is_empty(n) || (self.rules[n].origin == Origin::User && !met.contains(&n));
        (0..self.rules.len()).filter(is_unmet).map(|n| &self.rules[n].statement).collect()
    }
}
