//! Gives a short mention the one full name that it can stand for in its document.

use hashbrown::{HashMap, HashSet};

use super::{Mention, is_among, single_spaced};

/// Short forms that need no introduction, written without their full stops.
const WELL_KNOWN: [(&str, &str); 6] = [
    ("US", "United States"),
    ("USA", "United States"),
    ("United States of America", "United States"),
    ("UK", "United Kingdom"),
    ("EU", "European Union"),
    ("UN", "United Nations"),
];

/// How newspapers shorten the names of American states.
const STATES: &str = "Ala=Alabama,Ariz=Arizona,Ark=Arkansas,Calif=California,Colo=Colorado,Conn=Connecticut,\
    Del=Delaware,Fla=Florida,Ga=Georgia,Ill=Illinois,Ind=Indiana,Kan=Kansas,Ky=Kentucky,La=Louisiana,Md=Maryland,\
    Mass=Massachusetts,Mich=Michigan,Minn=Minnesota,Miss=Mississippi,Mo=Missouri,Mont=Montana,Neb=Nebraska,Nev=Nevada,\
    NH=New Hampshire,NJ=New Jersey,NM=New Mexico,NY=New York,NC=North Carolina,ND=North Dakota,Okla=Oklahoma,\
    Ore=Oregon,Pa=Pennsylvania,RI=Rhode Island,SC=South Carolina,SD=South Dakota,Tenn=Tennessee,Tex=Texas,Vt=Vermont,\
    Va=Virginia,Wash=Washington,WVa=West Virginia,Wis=Wisconsin,Wyo=Wyoming";

/// For each short form, its full name, or `None` once it has two.
#[derive(Default)]
struct Meanings(HashMap<String, Option<String>>);

impl Meanings {
    fn add(&mut self, short: &str, full: &str) {
        let known = self.0.entry_ref(short).or_insert_with(|| Some(full.to_owned()));
        if known.as_deref() != Some(full) {
            *known = None;
        }
    }
}

/// Names each of a document's mentions that has no name yet. `sentence` gives a mention's sentence.
pub fn name_all<'a>(mentions: &mut [Mention], sentence: impl Fn(&Mention) -> &'a str) {
    let written: Vec<_> = mentions.iter().map(|m| single_spaced(&sentence(m)[m.bytes.clone()])).collect();
    drop_middle_names(mentions, &written);
    let (mut people, mut defined, mut initialled) = (Meanings::default(), Meanings::default(), Meanings::default());
    let mut titles = Meanings::default();
    for (at, (mention, text)) in mentions.iter().zip(&written).enumerate() {
        let full = if mention.name.is_empty() { text } else { &mention.name };
        let words: Vec<_> =
            text.split(' ').filter(|word| !is_among(word.trim_end_matches('.'), "Jr Sr II III")).collect();
        if is_person(mention) {
            // "Smith", "van Gogh", and for names that put the family first, "Xi".
            (1..words.len()).for_each(|from| people.add(&words[from..].join(" "), full));
            match words[..] {
                [first, _, ..] => people.add(first, full),
                _ => titles.extend_with_title(text, &sentence(mention)[..mention.bytes.start]),
            }
        } else if words.len() > 1 {
            let initials: String =
                words.iter().filter_map(|word| word.chars().next().filter(|c| c.is_uppercase())).collect();
            initialled.add(&initials, full);
            let bracketed = written.get(at + 1).filter(|short| {
                let after = sentence(mention)[mention.bytes.end..].trim_start().strip_prefix('(');
                after
                    .and_then(|after| after.trim_start().strip_prefix(*short))
                    .is_some_and(|rest| rest.trim_start().starts_with(')'))
            });
            // Half its letters are enough, since it may come from another language: "Federal Security Service (FSB)".
            let fits = |short: &&String| 2 * short.chars().filter(|&c| initials.contains(c)).count() > short.len();
            if let Some(short) = bracketed.filter(|short| is_acronym(short)).filter(fits) {
                defined.add(&short.replace('.', ""), full);
            }
        }
    }
    for (mention, text) in mentions.iter_mut().zip(written).filter(|(mention, _)| mention.name.is_empty()) {
        let plain = text.replace('.', "");
        let full = if is_person(mention) {
            // "Mrs Smith" is as likely to be the wife of the document's Smith.
            let before = sentence(mention)[..mention.bytes.start].split_whitespace().next_back().unwrap_or_default();
            let is_shared = titles.0.get(&text).is_some_and(Option::is_none)
                || is_among(before.trim_matches(['.', '"', '“']), "Mrs Lady");
            people.0.get(&text).filter(|_| !is_shared).and_then(Option::as_deref)
        } else {
            let well_known = WELL_KNOWN.iter().find(|(short, _)| *short == plain).map(|(_, full)| *full);
            let well_known = well_known.or_else(|| state(mention, sentence(mention), &plain));
            let [defined, initialled] = [&defined, &initialled].map(|meanings| meanings.0.get(&plain)?.as_deref());
            defined.or(well_known).or(initialled.filter(|_| is_acronym(&plain) && plain.len() > 2))
        };
        mention.name = full.map_or(text.clone(), str::to_owned);
    }
}

/// "Robert Gabriel Mugabe" is the document's "Robert Mugabe", unless it has another Robert Mugabe with a middle name.
fn drop_middle_names(mentions: &mut [Mention], written: &[String]) {
    let short = |full: &str| {
        let (first, (_, last)) =
            full.split_once(' ').and_then(|(first, rest)| Some((first, rest.rsplit_once(' ')?)))?;
        Some(format!("{first} {last}"))
    };
    let people = || mentions.iter().zip(written).filter(|(mention, _)| is_person(mention)).map(|(_, text)| text);
    let all: HashSet<String> = people().cloned().collect();
    let mut longer = Meanings::default();
    people().for_each(|text| short(text).into_iter().for_each(|short| longer.add(&short, text)));
    for (mention, text) in mentions.iter_mut().zip(written).filter(|(m, _)| is_person(m) && m.name.is_empty()) {
        mention.name = short(text).filter(|short| all.contains(short) && longer.0[short].is_some()).unwrap_or_default();
    }
}

/// The state in "Dayton, Tex.". Anywhere else, "Ore" and "S.C." may be something else.
fn state(mention: &Mention, sentence: &str, plain: &str) -> Option<&'static str> {
    let is_dotted = sentence[mention.bytes.start..].chars().take(plain.len() + 1).any(|c| c == '.');
    let (_, full) = STATES.split(',').filter_map(|entry| entry.split_once('=')).find(|(short, _)| *short == plain)?;
    (mention.kind == "LOC" && is_dotted && sentence[..mention.bytes.start].ends_with(", ")).then_some(full)
}

impl Meanings {
    /// A "Mr Smith" and a "Mrs Smith" are two people, though only one may have a full name.
    fn extend_with_title(&mut self, name: &str, before: &str) {
        match before.split_whitespace().next_back().unwrap_or_default().trim_end_matches('.') {
            "Mr" | "Lord" => self.add(name, "Mr"),
            "Mrs" | "Ms" | "Miss" | "Lady" => self.add(name, "Ms"),
            _ => {}
        }
    }
}

fn is_person(mention: &Mention) -> bool {
    is_among(&mention.kind, "PER PERSON")
}

fn is_acronym(text: &str) -> bool {
    !text.contains(' ') && text.chars().filter(|c| c.is_uppercase()).count() >= 2
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::pairs::tests::marked;

    fn names(text: &str) -> String {
        let (text, mut mentions) = marked(text);
        mentions.iter_mut().for_each(|mention| mention.name.clear());
        name_all(&mut mentions, |_| &text);
        mentions.into_iter().map(|mention| mention.name).collect::<Vec<_>>().join("; ")
    }

    #[test]
    fn a_short_name_takes_the_one_full_name_that_fits() {
        assert_eq!(
            names("[PER Smith] met [PER Jane\nSmith] and [PER Xi Jinping]; [PER Xi] left [LOC Smith]"),
            "Jane Smith; Jane Smith; Xi Jinping; Xi Jinping; Smith"
        );
        assert_eq!(names("[PER Jo Ng], [PER Al Ng], [PER Ng]"), "Jo Ng; Al Ng; Ng");
        assert_eq!(names("[PER Al Ng], Mr [PER Ng], Mrs. [PER Ng]"), "Al Ng; Ng; Ng");
        assert_eq!(names("[PER Al Ng] died. Mrs [PER Ng] spoke."), "Al Ng; Ng");
    }

    #[test]
    fn a_middle_name_or_a_short_state_makes_no_second_entity() {
        assert_eq!(names("[PER Jo Ann Ng], [PER Jo Ng], [PER Ng]"), "Jo Ng; Jo Ng; Jo Ng");
        assert_eq!(names("[PER Al W. Ng], [PER Al H. Ng], [PER Al Ng]"), "Al W. Ng; Al H. Ng; Al Ng");
        assert_eq!(
            names("[LOC Waco], [LOC Tex]., [LOC Troy], [LOC N.Y.] and [LOC Ore]"),
            "Waco; Texas; Troy; New York; Ore"
        );
    }

    #[test]
    fn acronyms_take_their_full_names() {
        let service = "Federal Security Service";
        assert_eq!(names(&format!("[ORG {service}] ([ORG FSB]), [ORG FSB]")), [service; 3].join("; "));
        assert_eq!(
            names("[ORG Bank of New York], [ORG BNY], [LOC U.S.]"),
            "Bank of New York; Bank of New York; United States"
        );
        assert_eq!(names("[ORG Boston Dynamics] ([ORG MIT]), [ORG BD]"), "Boston Dynamics; MIT; BD");
    }
}
