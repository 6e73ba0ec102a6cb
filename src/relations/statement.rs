//! A directed sentence with a slot for each end of a relation.

use std::fmt;

use anyhow::{Error, Result, ensure};
use serde::{Deserialize, Serialize};

const HEAD: &str = "{head}";
const TAIL: &str = "{tail}";
const LONGEST: usize = 300;

/// Such as "{head} is the director of {tail}".
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Statement(String);

impl Statement {
    pub fn new(text: &str) -> Result<Self> {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        // A word processor's quotes mean nothing to YAML, which leaves them on.
        let text = text.strip_prefix(['“', '‘']).and_then(|text| text.strip_suffix(['”', '’'])).unwrap_or(&text);
        let text = text.trim_end_matches('.').trim_end();
        ensure!(text.len() <= LONGEST, "a statement may have at most {LONGEST} characters");
        ensure!(
            text.matches(HEAD).count() == 1 && text.matches(TAIL).count() == 1,
            "the statement {text:?} needs {HEAD} and {TAIL} once each, as in \"{HEAD} works for {TAIL}\""
        );
        Ok(Self(text.to_owned()))
    }

    /// "{head} WORDS {tail}", for words that hold no braces.
    pub(super) fn between(words: &str) -> Self {
        Self(format!("{HEAD} {words} {TAIL}"))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The claim about two entities. A name that itself holds a slot stays text.
    pub fn about(&self, head: &str, tail: &str) -> String {
        self.0.split(HEAD).map(|part| part.replace(TAIL, tail)).collect::<Vec<_>>().join(head)
    }

    /// The same claim, for the relation that runs the other way.
    pub fn flipped(&self) -> Self {
        Self(self.about(TAIL, HEAD))
    }

    /// A short name: "{head} is the director of {tail}" gives "director of".
    pub fn short_name(&self) -> String {
        let words = self.about("", "");
        let words: Vec<_> = words.split_whitespace().collect();
        let skipped = words.iter().take_while(|word| ["is", "was", "a", "an", "the"].contains(word)).count();
        words[skipped.min(words.len().saturating_sub(1))..].join(" ")
    }
}

impl TryFrom<String> for Statement {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        Self::new(&text)
    }
}

impl From<Statement> for String {
    fn from(statement: Statement) -> Self {
        statement.0
    }
}

impl fmt::Display for Statement {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_holds_a_slot_stays_text() {
        let statement = Statement::new("“{tail}  employs {head}.”").unwrap();
        assert_eq!(statement.about("{tail}", "{head}"), "{head} employs {tail}");
        assert_eq!(statement.about("Ada", "Acme"), "Acme employs Ada");
        assert_eq!(statement.flipped().flipped(), statement);
    }

    #[test]
    fn both_slots_are_needed_once() {
        for text in ["{head} works", "works for", "{head} and {head} like {tail}"] {
            assert!(Statement::new(text).unwrap_err().to_string().contains("once each"));
        }
    }

    #[test]
    fn names_drop_the_copula() {
        assert_eq!(Statement::between("is the director of").short_name(), "director of");
        assert_eq!(Statement::between("sued").short_name(), "sued");
        assert_eq!(Statement::between("is a").short_name(), "a");
    }
}
