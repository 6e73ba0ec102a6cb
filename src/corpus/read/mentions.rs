//! Finds mentions in a sentence, and checks given offsets against the mention's text.

use std::ops::Range;

use anyhow::{Result, bail, ensure};

use crate::corpus::words::Tokens;
use crate::corpus::{Builder, NewMention, NewPair, NewSentence};

pub const NOT_FOUND: &str = "a mention is not in the sentence as whole tokens, apart from the other";
/// Every ordered pair of a sentence's entities is a candidate, so their number must stay small.
const MAX_ENTITIES_TO_PAIR: usize = 200;

/// Each place where a mention's words stand as whole tokens.
pub fn places(words: &[&str], mention: &[&str]) -> Vec<Range<usize>> {
    if mention.is_empty() {
        return Vec::new();
    }
    let starts = words.windows(mention.len()).enumerate().filter(|(_, run)| run == &mention);
    starts.map(|(start, _)| start..start + mention.len()).collect()
}

/// Every way to place the head and the tail so that they do not overlap, in the order of the sentence.
pub fn apart<'a>(heads: &'a [Range<usize>], tails: &'a [Range<usize>]) -> impl Iterator<Item = [Range<usize>; 2]> + 'a {
    let all = heads.iter().flat_map(move |head| tails.iter().map(move |tail| [head.clone(), tail.clone()]));
    all.filter(|[head, tail]| head.end <= tail.start || tail.end <= head.start)
}

/// Every ordered pair of `count` entities, for a file that marks entities but no relations.
pub fn all_pairs(count: usize) -> Result<impl Iterator<Item = (usize, usize)>> {
    ensure!(
        count <= MAX_ENTITIES_TO_PAIR,
        "there are {count} entities to pair, over the limit of {MAX_ENTITIES_TO_PAIR}; split the text or mark the pairs"
    );
    Ok((0..count).flat_map(move |head| (0..count).filter(move |&tail| tail != head).map(move |tail| (head, tail))))
}

/// Whether some words spell a name, letting case, spacing and accents differ.
pub fn spells(words: &[&str], name: &str) -> bool {
    let fold = |text: &str| deunicode::deunicode(text).to_lowercase().split_whitespace().collect::<String>();
    words.join(" ") == name || fold(&words.concat()) == fold(name)
}

/// Parses a whole number, which a spreadsheet or pandas may have written as `3.0` or `3E+00`.
pub fn parse_offset(text: &str) -> Option<usize> {
    let text = text.trim();
    let number: f64 = text.parse().ok()?;
    let is_whole = number.fract() == 0.0 && (0.0..=u32::MAX.into()).contains(&number);
    // `1.000` could be a thousand.
    (is_whole && !text.ends_with(".000")).then_some(number as usize)
}

/// The bytes of a span that is counted in characters.
pub fn bytes_of(text: &str, characters: &Range<usize>) -> Option<Range<usize>> {
    let offset = |count| text.char_indices().map(|(offset, _)| offset).chain([text.len()]).nth(count);
    Some(offset(characters.start)?..offset(characters.end)?).filter(|bytes| !bytes.is_empty())
}

/// The tokens that a span names. A span that misses `name` as tokens but spells it as characters is taken as that.
pub fn checked_span(words: &[&str], span: Range<usize>, name: &str, role: &str) -> Result<Range<usize>> {
    let at_span = words.get(span.clone());
    if name.is_empty() || at_span.is_some_and(|words| spells(words, name)) {
        return Ok(span);
    }
    let mut starts = vec![0];
    words.iter().for_each(|word| starts.push(starts[starts.len() - 1] + word.chars().count() + 1));
    if let (Ok(start), Ok(end)) = (starts.binary_search(&span.start), starts.binary_search(&span.end.saturating_add(1)))
        && words.get(start..end).is_some_and(|words| spells(words, name))
    {
        return Ok(start..end);
    }
    let found = at_span.map_or("lie outside the sentence".to_owned(), |words| format!("are {:?}", words.join(" ")));
    bail!(
        "expected the {role} {name:?} at {}-{}, but those tokens {found}; offsets count tokens from 0 and stop before \
         the end",
        span.start,
        span.end
    )
}

/// Adds a pair whose sentence is untokenised. The mentions' spans are bytes of `text`.
pub fn add_untokenised(builder: &mut Builder, document: &str, text: &str, pair: NewPair) -> Result<()> {
    let tokens = Tokens::new(text, &[pair.head.span.clone(), pair.tail.span.clone()]);
    let sentence = NewSentence { document, words: &tokens.words, glued: &tokens.glued, ..NewSentence::default() };
    let sentence = builder.sentence(sentence)?;
    let [head, tail] = [&pair.head, &pair.tail].map(|at| NewMention { span: tokens.span(&at.span), kind: at.kind });
    builder.pair(sentence, NewPair { head, tail, ..pair })
}
