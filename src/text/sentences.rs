//! Splits a document into sentences, minding abbreviations, headings and wrapped lines.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::is_among;
use crate::corpus::words::is_stop_word;

/// A longer run of text with no full stop is cut at a space, so that nothing later is slow on it.
const MAX_SENTENCE_BYTES: usize = 2000;

/// Abbreviations that never end a sentence.
const LEADING: &str = "Mr Mrs Ms Mx Messrs Dr Prof Rev Fr Hon Gov Sen Rep Pres Gen Col Lt Maj Capt Cmdr Adm Sgt Cpl Pvt \
    Det Insp Supt Mt Ft vs v cf e.g i.e viz approx ca";
/// Abbreviations that end a sentence only if a word such as "The" or "He" follows.
const EITHER_WAY: &str =
    "St Jr Sr Inc Corp Co Ltd Bros Dept Univ Ave Blvd Rd Ph.D etc al Calif Fla Mich Conn Ariz Colo";
/// Abbreviations that go on when a number follows.
const BEFORE_NUMBERS: &str =
    "Jan Feb Mar Apr Jun Jul Aug Sep Sept Oct Nov Dec No Nos Vol Fig Figs Eq Art Sec Ch pp Rs est";

/// Each sentence's bytes, without the white space around it.
pub fn sentences(text: &str) -> Vec<Range<usize>> {
    // A stop, any closing marks or footnote numbers, and a space; Chinese and Japanese stops need none.
    static STOP: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"[.!?…।؟]+(?:["'”’»)\]]|\[[0-9]{1,3}\])*\s+|[。！？]+[」』”）]*"#).expect("the pattern is valid")
    });
    let stops = STOP.find_iter(text).filter(|stop| ends_sentence(text, stop.range())).map(|stop| stop.end());
    let mut cuts: Vec<_> = stops.chain(line_breaks(text)).chain([0, text.len()]).collect();
    cuts.sort_unstable();
    let mut found = Vec::new();
    for cut in cuts.windows(2) {
        let mut rest = text[cut[0]..cut[1]].trim_end();
        let end = cut[0] + rest.len();
        loop {
            rest = rest.trim_start();
            let sentence = if rest.len() <= MAX_SENTENCE_BYTES { rest } else { first_part(rest) };
            if sentence.is_empty() {
                break;
            }
            let start = end - rest.len();
            found.extend(sentence.contains(char::is_alphanumeric).then_some(start..start + sentence.len()));
            rest = &rest[sentence.len()..];
        }
    }
    found
}

fn first_part(long: &str) -> &str {
    let fits = long.char_indices().map(|(at, _)| at).take_while(|&at| at <= MAX_SENTENCE_BYTES).last().unwrap_or(0);
    long[..long[..fits].rfind(char::is_whitespace).unwrap_or(fits)].trim_end()
}

fn ends_sentence(text: &str, stop: Range<usize>) -> bool {
    let (before, mark, after) = (&text[..stop.start], text[stop.clone()].trim_end(), &text[stop.end..]);
    let word = before.rsplit(|c: char| !c.is_alphanumeric() && c != '.').next().unwrap_or_default();
    let after = after.trim_start_matches(['"', '\'', '“', '‘', '(', '[']);
    let next = after.split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
    let is_initials = word.split('.').all(|part| part.chars().count() == 1 && part.starts_with(char::is_alphabetic));
    // Text that is all in lower case, or a name such as "mRNA", may still start a sentence.
    let goes_on = next.starts_with(char::is_lowercase) && !next.contains(char::is_uppercase);
    // Tokenised text has a space before its stops.
    let goes_on = goes_on && !(word.is_empty() && mark == "." && before.ends_with(' '));
    if goes_on || after.starts_with([',', ';']) {
        mark == "." && word.len() > 6 && word.chars().all(char::is_lowercase)
    } else if mark != "." {
        true
    } else if is_among(word, LEADING) {
        false
    } else if is_initials || is_among(word, EITHER_WAY) {
        let opens = is_stop_word(&next.to_lowercase()) || is_among(next, "However Meanwhile Mr Mrs Ms");
        opens && !(next.len() == 1 && after[1..].starts_with('.'))
    } else {
        !(is_among(word, BEFORE_NUMBERS) && next.starts_with(char::is_numeric))
    }
}

/// The ends of lines, except where a line was only wrapped. Headings, datelines and credits have no full stop.
fn line_breaks(text: &str) -> Vec<usize> {
    let newline = if text.contains('\n') { '\n' } else { '\r' };
    let lines: Vec<_> = text.split_inclusive(newline).collect();
    let width = |line: &str| line.trim_end().chars().count();
    let widest = lines.iter().filter(|line| line.trim().contains(' ')).map(|line| width(line)).max().unwrap_or(0);
    let is_wrapped = |line: &str, next: &str| {
        let (Some(last), Some(first)) = (line.split_whitespace().next_back(), next.split_whitespace().next()) else {
            return false;
        };
        let is_item = is_among(first, "- * • – #") || first.trim_start_matches(char::is_numeric) == ".";
        let is_full = (30..=132).contains(&widest) && 10 * (width(line) + 1 + width(first)) > 9 * widest;
        !is_item && (is_full || first.starts_with(char::is_lowercase) || last.ends_with(',') || is_stop_word(last))
    };
    let mut end = 0;
    let breaks = lines.windows(2).filter_map(|two| {
        end += two[0].len();
        (!is_wrapped(two[0], two[1])).then_some(end)
    });
    breaks.collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// `|` marks where the text should divide.
    fn check(marked: &str) {
        let text = marked.replace('|', "");
        let found: Vec<_> = sentences(&text).into_iter().map(|bytes| &text[bytes]).collect();
        assert_eq!(found, marked.split('|').map(str::trim).collect::<Vec<_>>());
    }

    #[test]
    fn abbreviations_and_quotations_do_not_end_a_sentence() {
        check(
            "Dr. Ng met J. A. Smith of Acme Inc. in St. Louis on Jan. 4. |She left the U.S. |The U.S. Navy paid $1.5m.",
        );
        check("\"Why?\" she asked. |\"It is over.\" |He said no. |No. 5 won.[12] |Was it? |Yes!");
        check("Lee et al. (2020) saw it, e.g. In mice. |mRNA rose. |It fell . |then it rose .");
        check("He carried cargoes [...] where it was ... safe (in Rome). |So it was.");
        check("彼は来た。|雨だった。");
    }

    #[test]
    fn headings_stand_alone_and_wrapped_lines_join() {
        let paragraph = "The council met in the town hall and talked for a long time ".repeat(3);
        check(&format!("Friday, January 4, 2019\n|Image: Jo Bloggs\n|{paragraph}about the\nBank.\n|- Rome\n|- Paris"));
        check(
            "A title\r\n\r\n|Ada Lovelace worked for years with Charles\r\nBabbage, who lived in London with Mrs.\r\nBabbage. |He died.\r\n|The end",
        );
    }

    #[test]
    fn endless_text_is_cut_and_none_is_lost() {
        for text in ["word ".repeat(1000), "é".repeat(3000)] {
            let found = sentences(&text);
            assert!(found.len() == 3 && found.iter().all(|bytes| bytes.len() <= MAX_SENTENCE_BYTES));
            assert_eq!(
                found.into_iter().map(|bytes| &text[bytes]).collect::<String>().replace(' ', ""),
                text.replace(' ', "")
            );
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(128))]

        #[test]
        fn every_letter_is_in_one_sentence(text in "(Dr|The|[aÉ東1 .?。\"(\n\r\u{a0}]){0,40}") {
            let letters = |text: &str| text.replace(|c: char| !c.is_alphanumeric(), "");
            let joined: String = sentences(&text).into_iter().map(|bytes| &text[bytes]).collect();
            prop_assert_eq!(letters(&joined), letters(&text));
        }
    }
}
