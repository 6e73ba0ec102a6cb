//! Dates and amounts, which entity models trained on news do not mark.

use std::sync::LazyLock;

use regex::Regex;

use super::is_among;
use crate::pretrained::Entity;

const KINDS: [&str; 4] = ["MONEY", "PERCENT", "QUANTITY", "DATE"];

const MONTH: &str = r"(?:January|February|March|April|May|June|July|August|September|October|November|December|(?:Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)\b\.?)";
const DAY: &str = r"(?:3[01]|[12][0-9]|0?[1-9])(?:st|nd|rd|th)?\b";
const YEAR: &str = r"(?:1[0-9]|20)[0-9]{2}";
const SCALE: &str = r"(?:\s(?:hundred|thousand|million|billion|trillion|lakh|crore))*";
const DIGITS: &str = r"[0-9]+(?:[.,][0-9]+)*";
const SPELT: &str = "(?i:one|two|three|four|five|six|seven|eight|nine|ten|twelve|fifteen|twenty|thirty|forty|fifty)";
const CURRENCY: &str =
    "(?:dollars?|euros?|pounds sterling|yen|yuan|rupees?|roubles?|rubles?|pesos?|francs?|USD|EUR|GBP)";
const UNIT: &str = r"(?:(?:square\s)?(?:kilomet(?:re|er)s?|met(?:re|er)s?|miles?|feet|km)|kilograms?|tonnes?|tons?|acres?|hectares?|lit(?:re|er)s?|gallons?|barrels?|megawatts?|mph|km/h|kg|mg|ml|cm|mm|MW|°[CF])";

/// Whether a mention of this kind is a date or an amount rather than a name.
pub fn is_value(kind: &str) -> bool {
    KINDS.contains(&kind)
}

pub fn find(sentence: &str) -> Vec<Entity> {
    static VALUE: LazyLock<Regex> = LazyLock::new(|| {
        // A range is one value: "$5 to $7 billion" says nothing of five dollars.
        let digits = format!(r"{DIGITS}(?:(?:[-–]|\sto\s)[$€£¥₹]?{DIGITS}|\sand\s[$€£¥₹]{DIGITS}\s[mb]illion)?");
        let number = format!(r"\b(?:{DIGITS}(?:[-–]{DIGITS})?|(?:{SPELT}-)?{SPELT}){SCALE}");
        let patterns = [
            format!(
                r"(?:(?:\b[A-Z]{{1,3}})?[$€£¥₹]|\b(?:USD|EUR|GBP))\s?{digits}(?:bn|[mkMB])?{SCALE}\b|{number}\s(?:US\s)?{CURRENCY}\b"
            ),
            format!(r"{number}\s?(?:%|per\s?cent\b)"),
            format!(r"{number}\s?{UNIT}\b(?:\s(?:per|an)\s(?:hour|second|day|year)\b)?"),
            format!(
                r"\b(?:{DAY}\s(?:of\s)?{MONTH}(?:\s?,?\s{YEAR}\b|\b|\B)|{MONTH}\s{DAY}(?:\s?,?\s{YEAR}\b)?|{MONTH},?\s(?:of\s)?{YEAR}\b|{YEAR}-[01][0-9]-[0-3][0-9]\b|[0-3]?[0-9][/.][0-3]?[0-9][/.]{YEAR}\b|{YEAR}s?\b)"
            ),
        ];
        // Unicode word boundaries would put the search on a far slower engine.
        let pattern = format!("({})", patterns.join(")|(")).replace(r"\b", r"(?-u:\b)").replace(r"\B", r"(?-u:\B)");
        Regex::new(&pattern).expect("the patterns are valid")
    });
    let found = VALUE.captures_iter(sentence).filter_map(|groups| {
        let (kind, value) =
            KINDS.into_iter().zip(groups.iter().skip(1)).find_map(|(kind, group)| Some((kind, group?)))?;
        let (before, after) = (&sentence[..value.start()], &sentence[value.end()..]);
        let is_bare = value.as_str().bytes().all(|byte| byte.is_ascii_digit());
        let stands = !after.starts_with(char::is_alphanumeric) && (!is_bare || is_year(before, after));
        stands.then(|| Entity { span: value.range(), kind: kind.to_owned(), score: 1.0 })
    });
    found.collect()
}

/// Whether four digits between these are a year, and not a count such as "1500 people" or part of a longer number.
fn is_year(before: &str, after: &str) -> bool {
    let is_joint = |c: char| ".,:/".contains(c);
    let is_part = before.strip_suffix(is_joint).is_some_and(|rest| rest.ends_with(char::is_numeric))
        || after.strip_prefix(is_joint).is_some_and(|rest| rest.starts_with(char::is_numeric));
    let last = before.split_whitespace().next_back().unwrap_or_default();
    let next =
        after.strip_prefix(' ').unwrap_or_default().split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
    let is_plural =
        next.starts_with(char::is_lowercase) && next.ends_with('s') && !is_among(next, "as was is has its his");
    let counts =
        is_plural || is_among(next, "people men women children staff") || is_among(last, "than nearly Flight number");
    !is_part && !is_among(next, "UTC GMT hours") && (!counts || is_among(last, "in since until the its"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(text: &str) -> String {
        find(text)
            .iter()
            .map(|value| format!("{}={}", value.kind, &text[value.span.clone()]))
            .collect::<Vec<_>>()
            .join("; ")
    }

    #[test]
    fn dates_and_amounts_are_found_whole() {
        assert_eq!(
            found(
                "On January 4, 2019, 3rd of May, Sept. 11, 4 July 1776, March 2020, 2019-01-04 and in the 1990s (1815–1852)."
            ),
            "DATE=January 4, 2019; DATE=3rd of May; DATE=Sept. 11; DATE=4 July 1776; DATE=March 2020; DATE=2019-01-04; \
             DATE=1990s; DATE=1815; DATE=1852"
        );
        assert_eq!(
            found("It cost US$1.5 billion, £30m or one million rubles, up 4.5% or 12 per cent, for 2000 km."),
            "MONEY=US$1.5 billion; MONEY=£30m; MONEY=one million rubles; PERCENT=4.5%; PERCENT=12 per cent; QUANTITY=2000 km"
        );
    }

    #[test]
    fn ranges_and_rates_are_one_value() {
        assert_eq!(
            found("between $5 and $7 billion, 10–15%, 30 miles per hour, in May, 2018"),
            "MONEY=$5 and $7 billion; PERCENT=10–15%; QUANTITY=30 miles per hour; DATE=May, 2018"
        );
    }

    #[test]
    fn counts_and_names_are_not_dates() {
        assert_eq!(found("Theresa May met 1500 people and 2000 soldiers on Monday, at 3.1415, with 12 Mayors."), "");
        assert_eq!(found("It began at 1137 UTC."), "");
        assert_eq!(found("In 2016 voters chose."), "DATE=2016");
    }
}
