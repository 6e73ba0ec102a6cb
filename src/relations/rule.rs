//! A statement, and the pairs that are worth checking against it.

use serde::{Deserialize, Serialize};

use super::Statement;
use super::cue::Cue;
use super::kinds::{Kinds, THING};

/// Where a statement came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    /// The list of common relations.
    #[default]
    Common,
    /// The words around pairs.
    Wording,
    /// The masked model's words for a cluster.
    Cluster,
    /// The review file. Such a statement is put to every pair whose types fit.
    User,
}

/// A pair is tried if its types fit, and a cue matches, its own words give the statement, or it has a signature's words.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub name: String,
    pub statement: Statement,
    pub head: Kinds,
    pub tail: Kinds,
    #[serde(default)]
    pub origin: Origin,
    #[serde(default)]
    pub symmetric: bool,
    /// Tried only after every more exact statement.
    #[serde(default)]
    pub general: bool,
    /// Untrue of a "former" tie.
    #[serde(default)]
    pub current: bool,
    #[serde(default)]
    pub cues: Vec<Cue>,
    #[serde(default)]
    pub signatures: Vec<Signature>,
}

/// The masked model's commonest words for a cluster that a statement fits. Unlike its number, they outlive the cluster.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Signature {
    pub words: Vec<String>,
    /// Whether the statement's head is the pair's given tail.
    pub reversed: bool,
}

impl Rule {
    pub fn new(statement: Statement, origin: Origin) -> Self {
        Self {
            name: statement.short_name(),
            statement,
            head: Kinds::default(),
            tail: Kinds::default(),
            origin,
            symmetric: false,
            general: false,
            current: false,
            cues: Vec::new(),
            signatures: Vec::new(),
        }
    }

    pub(super) fn common() -> Vec<Self> {
        crate::yaml::from_str(include_str!("common.yaml")).expect("a test reads this file")
    }

    /// Whether a head and a tail of these usual types may be tried on a cluster's word. A THING may be anything.
    pub(super) fn may_be_guessed(&self, [head, tail]: [&str; 2]) -> bool {
        let fits = |kinds: &Kinds, kind: &str| {
            kinds.allow(kind) || (kind == THING && kinds.0 != ["DATE"] && kinds.0 != ["PER"])
        };
        fits(&self.head, head) && fits(&self.tail, tail)
    }

    /// Lets the rule take a head and a tail of these usual types too.
    pub(super) fn widen(&mut self, head: &str, tail: &str) {
        self.head.add(head);
        self.tail.add(tail);
    }
}
