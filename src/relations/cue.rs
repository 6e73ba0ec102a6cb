//! Patterns that say when a statement is worth putting to the entailment models.
//!
//! A cue is a row of steps, matched anywhere in a sentence:
//!
//! | Step | Matches |
//! |---|---|
//! | `H`, `T` | the head or the tail; `T$` must end its noun phrase, and `T.` be an object too |
//! | `in\|at`, `found*`, `LOC`, `NOUN`, `PLAIN`, `TITLE` | one of these words, stems or types, a noun, one in lower case, or a job; with a final `?`, or nothing |
//! | `~` | the start of a noun phrase: "the", "its new French" |
//! | `>` | the way from the mention before it to something said of it |
//! | `...` | up to eight tokens |

use anyhow::{Error, Result, ensure};
use serde::{Deserialize, Serialize};

use super::english;
use super::link::{Link, Token};

const LONGEST_GAP: usize = 8;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Cue {
    text: String,
    steps: Vec<Step>,
    head_first: bool,
}

#[derive(Clone, Debug, PartialEq)]
enum Step {
    Mention { head: bool, ends_phrase: bool, object: bool },
    OneOf { choices: Vec<String>, optional: bool },
    Phrase,
    Predicate,
    Gap,
}

impl Cue {
    /// Whether the head is the earlier mention.
    pub fn head_first(&self) -> bool {
        self.head_first
    }

    pub fn matches(&self, link: &Link) -> bool {
        let lead = self.steps.iter().take_while(|step| !matches!(step, Step::Mention { .. })).count();
        (link.first.saturating_sub(lead * LONGEST_GAP)..=link.first)
            .any(|start| self.continues(&self.steps, link, start))
    }

    fn continues(&self, steps: &[Step], link: &Link, at: usize) -> bool {
        let Some((step, rest)) = steps.split_first() else { return true };
        let from = |place: usize| self.continues(rest, link, place);
        match step {
            &Step::Mention { head, ends_phrase, object } => {
                at == if head == self.head_first { link.first } else { link.second }
                    && (!ends_phrase || link.ends_phrase(at))
                    && (!object || link.is_object(at))
                    && from(at + 1)
            }
            Step::OneOf { choices, optional } => {
                let fits = link.tokens.get(at).is_some_and(|token| choices.iter().any(|choice| fits(choice, token)));
                (fits && from(at + 1)) || (*optional && from(at))
            }
            Step::Phrase => link.phrase_ends(at).any(from),
            Step::Predicate => at > 0 && link.predicates(at - 1, true).into_iter().any(from),
            Step::Gap => (at..=link.tokens.len().min(at + LONGEST_GAP)).any(from),
        }
    }
}

fn fits(choice: &str, token: &Token) -> bool {
    match (choice, choice.strip_suffix('*')) {
        ("NOUN", _) => token.is_nominal(),
        ("PLAIN", _) => token.is_nominal() && !token.capital,
        ("TITLE", _) => [english::is_job, english::is_office].iter().any(|is| is(english::usual_title(&token.word))),
        (_, Some(stem)) => token.word.starts_with(stem),
        _ => token.word == choice || token.is_kind(choice),
    }
}

impl TryFrom<String> for Cue {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        let step = |word: &str| match word {
            "H" | "T" | "H$" | "T$" | "H." | "T." => Step::Mention {
                head: word.starts_with('H'),
                ends_phrase: word.ends_with('$'),
                object: word.ends_with('.'),
            },
            "~" => Step::Phrase,
            ">" => Step::Predicate,
            "..." => Step::Gap,
            _ => Step::OneOf {
                choices: word.trim_end_matches('?').split('|').map(str::to_owned).collect(),
                optional: word.ends_with('?'),
            },
        };
        let steps: Vec<_> = text.split_whitespace().map(step).collect();
        let ends: Vec<_> =
            steps.iter().filter_map(|s| if let Step::Mention { head, .. } = s { Some(*head) } else { None }).collect();
        ensure!(ends.len() == 2 && ends[0] != ends[1], "the cue {text:?} needs H and T once each");
        Ok(Self { text, steps, head_first: ends[0] })
    }
}

impl From<Cue> for String {
    fn from(cue: Cue) -> Self {
        cue.text
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::relations::link::tests::link;

    fn matches(cue: &str, sentence: &str) -> bool {
        Cue::try_from(cue.to_owned()).unwrap().matches(&link(sentence))
    }

    #[test]
    fn a_verb_needs_its_own_subject_and_object() {
        let cue = "H > bought|acquir* ~ T.";
        assert!(matches(cue, "[Acme|ORG] bought [Globex|ORG]."));
        assert!(matches(cue, "[Acme|ORG], a maker of pumps, has recently acquired its old rival [Globex|ORG]."));
        assert!(matches(cue, "**[Acme|ORG]** bought _[Globex|ORG]_."));
        assert!(matches(cue, "She works at [Acme|ORG], which bought [Globex|ORG]."));
        assert!(matches(cue, "[Acme|ORG] grew fast and bought [Globex|ORG]."));
        assert!(matches(cue, "[Acme|ORG], a brewer, on Monday bought [Globex|ORG]."));
        assert!(matches(cue, "[Acme|ORG] in [1999|DATE] bought [Globex|ORG]."));
        assert!(!matches(cue, "Its owner, a rival of [Acme|ORG], last week bought [Globex|ORG]."));
        assert!(!matches(cue, "A rival of [Acme|ORG] bought [Globex|ORG]."));
        assert!(!matches(cue, "[Acme|ORG] bought [Globex|ORG] shares."));
        assert!(!matches(cue, "[Acme|ORG] bought [Globex|ORG]'s plant."));
    }

    #[test]
    fn words_may_come_before_the_first_mention() {
        assert!(matches("capital of T ,? H$", "In the capital of [Peru|LOC], [Lima|LOC], it rained."));
        assert!(!matches("capital of T ,? H$", "In the south of [Peru|LOC], [Lima|LOC] is unloved."));
        assert!(Cue::try_from("H and H".to_owned()).is_err());
    }
}
