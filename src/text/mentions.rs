//! Mends the entity model's spans, and settles overlaps between what the model, the user's list and the patterns found.

use std::cmp::Reverse;

use super::{Mention, is_among};
use crate::pretrained::Entity;

/// Below this, the model's own tags are likelier wrong than right.
const LEAST_SCORE: f32 = 0.5;
/// These stand before a name with a hyphen, and are no part of it.
const PREFIXES: &str = "anti pro ex non then mid pre";
/// These stand before a person's name, and are no part of it.
const TITLES: &str = "Mr Mrs Ms Dr Sir Justice Judge Mayor President Senator Governor Professor Ayatollah";
/// Words that end a name of each type, which the model often leaves out or tags alone.
const LAST_WORDS: [(&str, &str); 3] = [
    (
        "LOC",
        "States Kingdom County Province Region Zone River Island Islands Airport Station Cathedral Stadium Avenue Street Streets",
    ),
    ("ORG", "University College Institute Hospital Embassy Studios Museum"),
    ("MISC", "Award Prize"),
];
/// A span that begins or ends with one of these was cut from a longer name.
const JOINTS: [&str; 4] = ["of", "and", "the", "for"];

/// The model's entities as whole names: not cut at a hyphen, an apostrophe or an initial, and with no stray punctuation.
pub fn mended(sentence: &str, entities: Vec<Entity>) -> Vec<Entity> {
    let mut whole = Vec::<Entity>::new();
    for entity in entities {
        match whole.last_mut() {
            Some(last) if is_cut_at_a_joint(sentence, last, &entity) => last.span.end = entity.span.end,
            Some(last) if last.kind == entity.kind && is_one_name(sentence, last, &entity) => {
                (last.span.end, last.score) = (entity.span.end, last.score.max(entity.score));
            }
            _ => whole.push(entity),
        }
    }
    whole.iter_mut().for_each(|entity| add_last_word(sentence, entity));
    whole.dedup_by(|next, last| {
        let is_taken = next.span.start < last.span.end;
        last.span.end = last.span.end.max(if is_taken { next.span.end } else { 0 });
        is_taken
    });
    whole.retain_mut(|entity| entity.score >= LEAST_SCORE && trim(sentence, entity));
    for at in 0..whole.len() {
        let from = at.checked_sub(1).map_or(0, |last| whole[last].span.end);
        let to = whole.get(at + 1).map_or(sentence.len(), |next| next.span.start);
        let Entity { span, kind, .. } = &mut whole[at];
        let (before, after) = (&sentence[from..span.start], &sentence[span.end..to]);
        let prefix = before.strip_suffix('-').and_then(|text| text.rsplit(|c: char| !c.is_alphabetic()).next());
        if let Some(prefix) = prefix.filter(|prefix| is_name_prefix(prefix, kind)) {
            span.start -= prefix.len() + 1;
        }
        let suffix = after.strip_prefix('-').and_then(|text| text.split(|c: char| !c.is_alphanumeric()).next());
        if let Some(suffix) = suffix.filter(|suffix| is_name_suffix(suffix, kind)) {
            span.end += suffix.len() + 1;
        }
    }
    whole
}

fn is_cut_at_a_joint(sentence: &str, first: &Entity, second: &Entity) -> bool {
    let edges = [sentence[first.span.clone()].rsplit(' ').next(), sentence[second.span.clone()].split(' ').next()];
    &sentence[first.span.end..second.span.start] == " " && edges.iter().flatten().any(|word| JOINTS.contains(word))
}

fn kind_ending_in(word: &str) -> Option<&'static str> {
    LAST_WORDS.iter().find(|(_, words)| words.split(' ').any(|last| last == word)).map(|&(kind, _)| kind)
}

/// "[Coös] County" is one name. In "the [Ohio] Institute of Art", the word begins another.
fn add_last_word(sentence: &str, entity: &mut Entity) {
    let Some(after) = sentence[entity.span.end..].strip_prefix(' ') else { return };
    let (word, rest) = after.split_at(after.find(|c: char| !c.is_alphabetic()).unwrap_or(after.len()));
    let Some(kind) = kind_ending_in(word).filter(|_| is_among(&entity.kind, "PER ORG LOC MISC")) else { return };
    if kind == "LOC" || !(rest.starts_with(" of ") || rest.starts_with(" for ")) {
        entity.span.end += 1 + word.len();
        entity.kind = kind.to_owned();
    }
}

fn is_one_name(sentence: &str, first: &Entity, second: &Entity) -> bool {
    let name = sentence[first.span.clone()].trim_end_matches('.');
    let ends_in_initial = name.rsplit([' ', '.']).next().is_some_and(|word| word.chars().count() == 1);
    match &sentence[first.span.end..second.span.start] {
        "" | "'" | "’" | "&" => true,
        "." => ends_in_initial,
        // "Rolls-Royce" is one name, and "Israel-Gaza" two.
        "-" => is_among(&first.kind, "PER ORG"),
        " " | ". " => ends_in_initial && first.kind == "PER",
        _ => false,
    }
}

/// Returns whether a name is left.
fn trim(sentence: &str, entity: &mut Entity) -> bool {
    let text = sentence[entity.span.clone()].trim_start_matches(|c: char| !c.is_alphanumeric());
    let titled = text.split_once(' ').filter(|(title, _)| is_among(title.trim_end_matches('.'), TITLES));
    let text = titled.filter(|_| entity.kind == "PER").map_or(text, |(_, name)| name);
    let start = entity.span.end - text.len();
    let closes = text.contains('(');
    let mut name = text.trim_end_matches(|c: char| !(c.is_alphanumeric() || c == '+' || (c == ')' && closes)));
    if entity.kind != "ORG" {
        name = name.strip_suffix("'s").or(name.strip_suffix("’s")).unwrap_or(name).trim_end();
    }
    let is_dotted = name.rsplit_once('.').is_some_and(|(_, last)| last.len() == 1);
    let stop = usize::from(is_dotted && sentence[start + name.len()..].starts_with('.'));
    entity.span = start..start + name.len() + stop;
    let is_piece = JOINTS.iter().any(|joint| name.ends_with(&format!(" {joint}")))
        || ["of ", "and ", "for "].iter().any(|joint| name.starts_with(joint))
        || kind_ending_in(name).is_some()
        || (entity.kind == "PER" && is_among(name, TITLES));
    // "US" and "WHO" are names, and "Will" and "May" can be.
    let is_small_word = name.contains(char::is_lowercase) && is_among(name, "the an my me or of and it");
    name.contains(char::is_alphabetic) && name.len() > 1 && !is_among(name, PREFIXES) && !is_piece && !is_small_word
}

fn is_name_prefix(word: &str, kind: &str) -> bool {
    let is_capital = word.starts_with(char::is_uppercase) && !is_among(word, PREFIXES);
    is_among(word, "al el") || (is_capital && is_among(kind, "PER ORG"))
}

/// "Kim Jong-un" and "COVID-19" go on, but not "Paris-based" or "Obama-era".
fn is_name_suffix(word: &str, kind: &str) -> bool {
    let is_syllable =
        (2..=5).contains(&word.len()) && !word.ends_with("ed") && !is_among(word, "era like style type run");
    word.starts_with(|c: char| c.is_uppercase() || c.is_numeric()) || (kind == "PER" && is_syllable)
}

/// Of mentions that overlap, the longest stays, or the earliest given among equals. The result is in text order.
pub fn without_overlaps(mut found: Vec<Mention>) -> Vec<Mention> {
    found.sort_by_key(|mention| Reverse(mention.bytes.len()));
    let mut kept = Vec::<Mention>::new();
    for mention in found {
        let at = kept.partition_point(|other| other.bytes.end <= mention.bytes.start);
        if kept.get(at).is_none_or(|next| mention.bytes.end <= next.bytes.start) {
            kept.insert(at, mention);
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Brackets mark what the model found.
    fn names(marked: &str, kind: &str) -> Vec<String> {
        let (mut text, mut entities) = (String::new(), Vec::new());
        for (at, part) in marked.split(['[', ']']).enumerate() {
            let span = text.len()..text.len() + part.len();
            entities.extend((at % 2 == 1).then(|| Entity { span, kind: kind.into(), score: 0.9 }));
            text.push_str(part);
        }
        mended(&text, entities).into_iter().map(|entity| text[entity.span].to_owned()).collect()
    }

    #[test]
    fn names_are_made_whole() {
        assert_eq!(
            names(
                "[Kim Jong]-un, Jean-[Luc], [J]. [K]. [Rowling], [O]'[Brien's], Anti-[Obama]-era [Day]-[Lewis,] [-]",
                "PER"
            ),
            ["Kim Jong-un", "Jean-Luc", "J. K. Rowling", "O'Brien", "Obama", "Day-Lewis"]
        );
        assert_eq!(
            names("the [U.S].-led, [Paris]-based [Israel]-[Gaza] al-[Hasakah] [S] [anti]-war", "LOC"),
            ["U.S.", "Paris", "Israel", "Gaza", "al-Hasakah"]
        );
    }

    #[test]
    fn pieces_of_names_are_joined_or_dropped() {
        assert_eq!(
            names(
                "[The] [United] [States] Army, [Coös] County, the [Western District of] [Texas], [US] Embassy",
                "LOC"
            ),
            ["United States", "Coös County", "Western District of Texas", "US Embassy"]
        );
        assert_eq!(names("Mess [of Blues], a [Zone], the [Ohio] Institute of Art", "MISC"), ["Ohio"]);
        assert_eq!(names("[Mr]. [Coleman] and [Justice Stevens]", "PER"), ["Coleman", "Stevens"]);
    }

    #[test]
    fn the_longest_mention_wins_and_then_the_first() {
        let found = [(4..8, "listed"), (20..24, "listed"), (0..14, "model"), (20..24, "model"), (14..16, "value")];
        let found = found.map(|(bytes, kind)| Mention { bytes, kind: kind.into(), ..Mention::default() });
        let kept: Vec<_> = without_overlaps(found.into()).into_iter().map(|mention| mention.kind).collect();
        assert_eq!(kept, ["model", "value", "listed"]);
    }
}
