//! A prompt's template, and the tokens that it makes of a marked sentence.

use std::ops::Range;

use anyhow::{Result, bail, ensure};

use super::tokenizer::{Tokenizer, single_spaced};
use crate::nn::bert::Sequence;

/// When a prompt is too long, this many tokens of each mention outlast all of the sentence around them.
const MENTION_CORE: usize = 32;

/// A sentence and two mentions, as ranges of its bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MarkedText {
    pub sentence: String,
    pub head: Range<usize>,
    pub tail: Range<usize>,
}

impl MarkedText {
    /// With single spaces, and the mentions moved to match.
    fn tidied(&self) -> Result<Self> {
        let Self { sentence, head, tail } = self;
        let inside = [head, tail].iter().all(|&span| sentence.get(span.clone()).is_some());
        ensure!(inside, "the mentions at bytes {head:?} and {tail:?} are not within the sentence {sentence:?}");
        let moved = |span: &Range<usize>| {
            let mention = sentence[span.clone()].trim_end();
            let end = single_spaced(&sentence[..span.start + mention.len()]).len();
            end - single_spaced(mention).len()..end
        };
        Ok(Self { sentence: single_spaced(sentence), head: moved(head), tail: moved(tail) })
    }
}

#[derive(Clone, Debug)]
enum Part {
    Text(String),
    Sentence,
    Head,
    Tail,
}

#[derive(Clone, Debug)]
pub struct Prompt {
    template: String,
    /// What stands before, between and after the masks.
    stretches: Vec<Vec<Part>>,
}

/// A token of a filled prompt.
struct Placed {
    id: u32,
    /// The highest are dropped first. The template's own tokens have 0, and are never dropped.
    remoteness: usize,
}

impl Prompt {
    pub fn new(template: &str) -> Result<Self> {
        let mut stretches = Vec::new();
        for mut rest in template.split("{mask}") {
            let mut parts = Vec::new();
            while let Some((text, after)) = rest.split_once('{') {
                let (name, after) = after.split_once('}').unwrap_or(("", after));
                parts.push(Part::Text(text.to_owned()));
                parts.push(match name {
                    "sentence" => Part::Sentence,
                    "head" => Part::Head,
                    "tail" => Part::Tail,
                    _ => bail!(
                        "the prompt {template:?} has {{{name}}}; its fields are {{sentence}}, {{head}}, {{tail}} and {{mask}}"
                    ),
                });
                rest = after;
            }
            parts.push(Part::Text(rest.to_owned()));
            stretches.push(parts);
        }
        ensure!(
            stretches.len() > 1,
            "the prompt {template:?} has no {{mask}}; put one where the relation would be said"
        );
        ensure!(
            stretches.iter().flatten().any(|part| !matches!(part, Part::Text(_))),
            "the prompt {template:?} is the same for every pair; put {{sentence}}, {{head}} and {{tail}} in it"
        );
        Ok(Self { template: template.to_owned(), stretches })
    }

    pub fn template(&self) -> &str {
        &self.template
    }

    pub fn masks(&self) -> usize {
        self.stretches.len() - 1
    }

    /// Wants the state at each mask.
    pub(super) fn fill(&self, pair: &MarkedText, tokenizer: &Tokenizer, mask: u32) -> Result<Sequence> {
        let pair = pair.tidied()?;
        let mut tokens = Vec::new();
        for (index, parts) in self.stretches.iter().enumerate() {
            let masked = index < self.masks();
            tokens.extend(place(parts, &pair, tokenizer, masked)?);
            tokens.extend(masked.then_some(Placed { id: mask, remoteness: 0 }));
        }
        if tokens.len() > tokenizer.room() {
            let mut ranks: Vec<_> = tokens.iter().map(|token| token.remoteness).collect();
            let too_remote = *ranks.select_nth_unstable(tokenizer.room()).1;
            ensure!(
                too_remote > 1,
                "the prompt leaves no room for a sentence in {} tokens; shorten it",
                tokenizer.room()
            );
            tokens.retain(|token| token.remoteness < too_remote);
        }
        let wanted = (0..tokens.len()).filter(|&at| tokens[at].id == mask);
        Ok(tokenizer.single(tokens.iter().map(|token| token.id), wanted))
    }
}

/// The tokens of one stretch between masks.
fn place(parts: &[Part], pair: &MarkedText, tokenizer: &Tokenizer, before_mask: bool) -> Result<Vec<Placed>> {
    let mut text = String::new();
    let mut spans = Vec::new();
    for part in parts {
        let start = text.len();
        text.push_str(match part {
            Part::Text(literal) => literal,
            Part::Sentence => &pair.sentence,
            Part::Head => &pair.sentence[pair.head.clone()],
            Part::Tail => &pair.sentence[pair.tail.clone()],
        });
        spans.push(start..text.len());
    }
    // A mask stands for a word together with the space before it.
    let tokens = tokenizer.tokens(if before_mask { text.trim_end() } else { &text })?;
    let covering = |start: usize, end: usize| {
        let first = tokens.partition_point(|token| token.bytes.end <= start);
        first..tokens.partition_point(|token| token.bytes.start < end).max(first)
    };
    let mut placed: Vec<_> = tokens.iter().map(|t| Placed { id: t.id, remoteness: 0 }).collect();
    for (part, span) in parts.iter().zip(spans) {
        let own = covering(span.start, span.end);
        match part {
            Part::Text(_) => {}
            Part::Head | Part::Tail => placed[own].iter_mut().zip(1..).for_each(|(token, n)| token.remoteness = n),
            Part::Sentence => {
                let mentions = [&pair.head, &pair.tail].map(|at| covering(span.start + at.start, span.start + at.end));
                for at in own {
                    let [from_head, from_tail] = mentions.each_ref().map(|mention| remoteness(at, mention));
                    placed[at].remoteness = from_head.min(from_tail);
                }
            }
        }
    }
    Ok(placed)
}

fn remoteness(at: usize, mention: &Range<usize>) -> usize {
    match at {
        _ if at < mention.start => MENTION_CORE + mention.start - at,
        _ if at < mention.end => 1 + at - mention.start,
        _ => MENTION_CORE + 1 + at - mention.end,
    }
}
