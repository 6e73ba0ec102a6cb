//! The words of a sentence as one pair of mentions sees them, and the little grammar that can be had without a parser.
//!
//! An entailment model accepts almost any claim whose words occur in order: "protesters in Paris attacked police"
//! entails, to it, that Paris attacked police. These checks keep such claims from being asked.

use std::iter::successors;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::{english, kinds};

/// Tokens that a noun phrase may have before its name.
const LONGEST_PHRASE: usize = 7;
/// Tokens in an aside between a subject and its verb.
const LONGEST_ASIDE: usize = 14;

#[derive(Clone, Debug, Default)]
pub struct Token {
    /// In lower case. Empty for a mention.
    pub word: String,
    /// The usual type of a mention.
    pub kind: Option<String>,
    /// Capitalised, other than by opening the sentence.
    pub capital: bool,
}

impl Token {
    pub fn is(&self, words: &[&str]) -> bool {
        words.contains(&self.word.as_str())
    }

    pub fn is_kind(&self, kind: &str) -> bool {
        self.kind.as_deref() == Some(kind)
    }

    pub fn is_name(&self) -> bool {
        self.kind.as_deref().is_some_and(|kind| !kinds::is_value(kind))
    }

    pub fn is_word(&self) -> bool {
        self.word.starts_with(char::is_alphanumeric)
    }

    pub fn is_verb(&self) -> bool {
        !self.capital && english::is_verb(&self.word)
    }

    /// Such as 2-1.
    fn is_score(&self) -> bool {
        self.word.split_once('-').is_some_and(|sides| [sides.0, sides.1].iter().all(|side| side.parse::<u8>().is_ok()))
    }

    /// A noun or an adjective, as far as can be told.
    pub fn is_nominal(&self) -> bool {
        self.is_word() && !self.is_verb() && !english::is_function_word(&self.word)
    }

    /// Whether it can stand before the name in a noun phrase: "the", "young", "Acme", "'s".
    fn is_modifier(&self) -> bool {
        let word = &self.word;
        self.is_name()
            || self.is_nominal()
            || (self.capital && word == "first")
            || [english::is_article, english::is_possessive, english::is_former].iter().any(|is| is(word))
    }
}

pub struct Link {
    pub tokens: Vec<Token>,
    /// The places in `tokens` of the earlier and the later mention.
    pub first: usize,
    pub second: usize,
}

impl Link {
    /// `mentions` are byte ranges with usual types, and `pair` two of them in text order. None if the two overlap.
    pub fn new(sentence: &str, mentions: &[(Range<usize>, String)], pair: [usize; 2]) -> Option<Self> {
        let [first, second] = pair.map(|mention| &mentions[mention].0);
        let apart = |a: &Range<usize>, b: &Range<usize>| a.end <= b.start || b.end <= a.start;
        let mut order: Vec<usize> = (0..mentions.len())
            .filter(|m| pair.contains(m) || (apart(&mentions[*m].0, first) && apart(&mentions[*m].0, second)))
            .collect();
        order.sort_by_key(|&mention| mentions[mention].0.start);

        let (mut tokens, mut places, mut done) = (Vec::new(), [None; 2], 0);
        for mention in order {
            let (bytes, kind) = &mentions[mention];
            let Some(before) = sentence.get(done..bytes.start) else { continue };
            // Quotes that hug a name belong to it.
            let quoted =
                before.ends_with(QUOTES) && sentence[bytes.end..].trim_start_matches([',', '.']).starts_with(QUOTES);
            push_words(if quoted { before.trim_end_matches(QUOTES) } else { before }, &mut tokens);
            if let Some(end) = pair.iter().position(|&own| own == mention) {
                places[end] = Some(tokens.len());
            }
            tokens.push(Token { kind: Some(kind.clone()), ..Token::default() });
            let closing = sentence[bytes.end..].chars().next().filter(|c| quoted && QUOTES.contains(c));
            done = bytes.end + closing.map_or(0, char::len_utf8);
        }
        push_words(&sentence[done..], &mut tokens);
        Some(Self { tokens, first: places[0]?, second: places[1]? }).filter(|link| link.first < link.second)
    }

    pub fn between(&self) -> &[Token] {
        &self.tokens[self.first + 1..self.second]
    }

    pub fn kind(&self, place: usize) -> &str {
        self.tokens[place].kind.as_deref().unwrap_or("")
    }

    /// Whether the token at `place` is one of `words`.
    pub fn has(&self, place: usize, words: &[&str]) -> bool {
        self.tokens.get(place).is_some_and(|token| token.is(words))
    }

    /// Whether a mention looks like a piece of a longer name, as in "[Agence France]-[Presse]".
    pub fn is_fragment(&self, place: usize) -> bool {
        let name_at = |place: Option<usize>| place.and_then(|p| self.tokens.get(p)).is_some_and(Token::is_name);
        let hyphened = (self.has(place + 1, &["-"]) && name_at(Some(place + 2)))
            || (self.has(place.wrapping_sub(1), &["-"]) && name_at(place.checked_sub(2)));
        let (kind, before, after) =
            (self.kind(place), self.tokens.get(place.wrapping_sub(1)), self.tokens.get(place + 1));
        let goes_on = |next: &Token| match kind {
            "PER" => next.is_kind(kind),
            "ORG" | "LOC" | "MISC" => next.is(&["&"]) || (next.word.starts_with(char::is_numeric) && !next.is_score()),
            _ => false,
        };
        let began = |last: &Token| match kind {
            "PER" => last.is_kind(kind),
            "ORG" | "LOC" => last.is(&["&"]) || (last.capital && last.is_nominal()),
            _ => false,
        };
        hyphened || after.is_some_and(goes_on) || before.is_some_and(began)
    }

    /// Whether the noun phrase ends with this mention: not so for "US" in "US officials" or "Ada" in "Ada's dog".
    pub fn ends_phrase(&self, place: usize) -> bool {
        let Some(next) = self.tokens.get(place + 1) else { return true };
        let participle =
            !next.capital && next.word.len() > 5 && next.word.ends_with("ing") && self.kind(place) == "PER";
        self.kind(place) != "NATIONALITY"
            && (participle || next.is_score() || !(next.is_name() || next.is_nominal() || next.is(&["'s", "-"])))
    }

    /// Whether the mention ends a phrase that is not the subject of a new clause.
    pub fn is_object(&self, place: usize) -> bool {
        self.ends_phrase(place) && !self.tokens.get(place + 1).is_some_and(Token::is_verb)
    }

    /// Where the noun phrase that holds this mention starts.
    pub fn phrase_start(&self, place: usize) -> usize {
        let mut start = place;
        while start > 0 && place - start < LONGEST_PHRASE && self.tokens[start - 1].is_modifier() {
            start -= 1;
            if english::is_article(&self.tokens[start].word) {
                break;
            }
        }
        start
    }

    /// Whether no preposition governs the mention. "The mayor of Leeds Ann Lee said" has Ann Lee for its subject.
    pub fn may_be_subject(&self, place: usize) -> bool {
        let start = self.phrase_start(place);
        let after_title = self.kind(place) == "PER" && self.has(start.wrapping_sub(1), &["of"]) && start < place;
        let governed = start > 0 && english::is_preposition(&self.tokens[start - 1].word);
        after_title || !governed
    }

    /// In "Leeds, England, which", England only says where Leeds is.
    fn qualifies_a_place(&self, place: usize) -> bool {
        place > 1 && self.kind(place) == "LOC" && self.has(place - 1, &[","]) && self.kind(place - 2) == "LOC"
    }

    /// The places that the name of a noun phrase starting at `from` could have.
    pub fn phrase_ends(&self, from: usize) -> Range<usize> {
        let rest = self.tokens.get(from..).unwrap_or_default().iter().take(LONGEST_PHRASE).enumerate();
        // A second article starts another phrase, and a date belongs only in the likes of "a 1936 film".
        let is_dated = |n: usize| n == 1 && self.kind(from + 1) == "DATE" && self.has(from, &["a", "an", "the"]);
        let modifiers = rest.take_while(|(n, token)| {
            is_dated(*n) || (token.is_modifier() && (*n == 0 || !english::is_article(&token.word)))
        });
        from..from + modifiers.count() + 1
    }

    /// The place after an "also", a "yesterday" or an "on Monday" that starts at `place`.
    fn past_adverbial(&self, place: usize) -> Option<usize> {
        let word = &self.tokens.get(place)?.word;
        let is_time =
            |next: &Token| english::is_time(&next.word) || next.is_kind("DATE") || next.is(&["week", "month", "year"]);
        if self.has(place, &["on", "in", "this", "last"]) && self.tokens.get(place + 1).is_some_and(is_time) {
            return Some(place + 2);
        }
        (english::is_adverb(word) || english::is_time(word)).then_some(place + 1)
    }

    fn past_adverbials(&self, place: usize) -> usize {
        successors(Some(place), |&place| self.past_adverbial(place)).last().unwrap_or(place)
    }

    /// The places where something said of the mention at `subject` could start: past an aside, a relative pronoun,
    /// auxiliaries and adverbs. With `coordinated`, also past an earlier predicate and its "and".
    pub fn predicates(&self, subject: usize, coordinated: bool) -> Vec<usize> {
        let next = subject + 1;
        let mut starts = Vec::new();
        if self.qualifies_a_place(subject) || self.kind(subject) == "NATIONALITY" {
            return starts;
        }
        // A finite verb after the comma belongs to an earlier subject: "Lee, a friend of Bo, told".
        let is_participle = |place: usize| {
            english::is_past(&self.tokens[place].word)
                && self
                    .tokens
                    .get(place + 1)
                    .is_some_and(|next| english::is_preposition(&next.word) || next.is(&["as"]) || next.is_kind("DATE"))
        };
        let opener = self.past_adverbials(next + 1);
        if self.has(next, &[",", "("])
            && self.tokens.get(opener).is_some_and(|t| !t.is_verb() || t.is(&["born"]) || is_participle(opener))
        {
            starts.push(next + 1);
        }
        starts.extend(
            [next, next + 1]
                .into_iter()
                .filter(|&place| {
                    self.has(place, &["who", "which", "that"]) && (place == next || self.has(next, &[",", "("]))
                })
                .map(|place| place + 1),
        );
        if self.may_be_subject(subject) {
            starts.push(next);
            let aside = next + 1..self.tokens.len().min(next + LONGEST_ASIDE);
            for (opening, closing) in [(",", ","), ("(", ")"), ("—", "—")] {
                if self.has(next, &[opening]) {
                    starts.extend(aside.clone().filter(|&place| self.has(place, &[closing])).take(2).map(|p| p + 1));
                }
            }
            if self.has(next, &["of", "from", "at"]) {
                starts.extend(self.phrase_ends(next + 1).skip(1));
            }
            if coordinated && starts.iter().any(|&start| self.tokens.get(start).is_some_and(Token::is_verb)) {
                starts.extend(aside.filter(|&place| self.has(place, &["and", "but"])).map(|place| place + 1));
            }
        }
        let step = |&place: &usize| {
            let word = &self.tokens.get(place)?.word;
            if english::is_copula(word) || english::is_perfect(word) {
                Some(place + 1)
            } else {
                self.past_adverbial(place)
            }
        };
        let mut places: Vec<usize> = starts.into_iter().flat_map(|start| successors(Some(start), step)).collect();
        // "Has" is no auxiliary in "Lee has a house in Leeds".
        let follows = |place: usize| {
            self.tokens.get(place).is_some_and(|token| token.is_verb() || english::is_adverb(&token.word))
        };
        places.retain(|&place| !english::is_perfect(&self.tokens[place - 1].word) || follows(place));
        places.sort_unstable();
        places.dedup();
        places
    }

    /// Whether what the sentence says of the pair is denied, hoped for, planned or only alleged.
    pub fn is_hedged(&self) -> bool {
        let any = |tokens: &[Token], is: fn(&str) -> bool| tokens.iter().any(|token| !token.capital && is(&token.word));
        let start = self.phrase_start(self.first).saturating_sub(1);
        if any(self.between(), english::is_hedge) || any(&self.tokens[start..self.first], english::is_dispute) {
            return true;
        }
        // "Acme's chief Ann Lee" holds whatever the sentence goes on to doubt; "Ann Lee leads Acme" does not.
        let asserts = self.between().iter().any(|token| token.is_verb() || english::is_plural_or_present(&token.word));
        let (before, after) = (&self.tokens[..self.first], &self.tokens[self.second + 1..]);
        if !asserts {
            return any(&before[start..], english::is_negation);
        }
        [english::is_dispute, english::is_wish, english::is_condition].into_iter().any(|is| any(before, is))
            || any(after, english::is_dispute)
            || [before, after].into_iter().any(cites_an_accuser)
            || (any(before, |word| matches!(word, "when" | "once")) && any(after, |word| word == "will"))
            || after.windows(2).any(|words| words[0].is(&["not", "n't"]) && words[1].is(&["true", "so", "correct"]))
    }

    /// Whether the pair's tie is marked as over: "former", "ex-", "then".
    pub fn is_former(&self) -> bool {
        // A person's own title counts only in "former President Lee of Peru".
        let is_untitled = self.kind(self.first) == "PER" && !self.has(self.first + 1, &["of"]);
        let start = if is_untitled { self.first } else { self.phrase_start(self.first) };
        // Also the title in "former mayor of Leeds Ann Lee".
        let titled = self.has(start.wrapping_sub(1), &["of"]) && self.between().iter().all(|token| token.is(&[","]));
        let start = if titled { self.phrase_start(start - 1) } else { start };
        // The "ex" of "ex-Leeds captain Ann Lee".
        let start = if self.has(start.wrapping_sub(1), &["-"]) { start.saturating_sub(2) } else { start };
        self.tokens[start..self.second]
            .iter()
            .any(|token| english::is_former(token.word.split('-').next().unwrap_or("")))
    }
}

/// "Prosecutors say", "the suit charges", "according to the indictment".
fn cites_an_accuser(tokens: &[Token]) -> bool {
    let says = |token: &Token| {
        english::is_speech(&token.word) || token.is(&["charges", "charged", "contends", "argues", "read", "reads"])
    };
    (0..tokens.len()).filter(|&at| english::is_accuser(&tokens[at].word)).any(|at| {
        tokens[at..].iter().take(4).any(says) || tokens[..at].iter().rev().take(4).any(|token| token.is(&["according"]))
    })
}

const QUOTES: [char; 6] = ['"', '\'', '“', '”', '‘', '’'];

fn push_words(text: &str, tokens: &mut Vec<Token>) {
    static TOKEN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"-[LR]RB-|['’] ?s\b|['’]t\b|\w+(?:[-&]\w+)*|--|\S").expect("a valid pattern"));
    for found in TOKEN.find_iter(text) {
        let (written, after_name) = (found.as_str(), found.start() <= 1 && tokens.last().is_some_and(Token::is_name));
        let word = match written {
            "-LRB-" => "(",
            "-RRB-" => ")",
            "--" | "–" => "—",
            "'t" | "’t" => "n't",
            "’s" | "' s" | "’ s" => "'s",
            "'" | "’" if after_name && text[found.end()..].starts_with(' ') => "'s",
            // The full stop of "Gov." or "Inc." ends nothing.
            "." if text[found.end()..].starts_with([' ', ',']) => continue,
            // Markdown's emphasis, and what web pages put between a name and its "'s".
            "*" | "_" | "__" | "`" | "\u{200b}" | "\u{200d}" => continue,
            _ => written,
        };
        let capital =
            tokens.iter().any(|token| token.is_word() || token.kind.is_some()) && word.starts_with(char::is_uppercase);
        tokens.push(Token { word: word.to_lowercase(), kind: None, capital });
    }
}

#[cfg(test)]
pub(super) mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Splits "[Ada|PER] met [Bo|PER]" into its text and mentions.
    pub fn unmarked(marked: &str) -> (String, Vec<(Range<usize>, String)>) {
        let (mut text, mut mentions) = (String::new(), Vec::new());
        for piece in marked.split(['[', ']']) {
            let (words, kind) = piece.split_once('|').map_or((piece, None), |(name, kind)| (name, Some(kind)));
            mentions.extend(kind.map(|kind| (text.len()..text.len() + words.len(), kind.to_owned())));
            text += words;
        }
        (text, mentions)
    }

    /// The link from the first mention to the last.
    pub fn link(marked: &str) -> Link {
        let (text, mentions) = unmarked(marked);
        Link::new(&text, &mentions, [0, mentions.len() - 1]).unwrap()
    }

    #[test]
    fn doubted_claims_are_hedged() {
        for sentence in [
            "[Acme|ORG] didn't buy [Globex|ORG].",
            "[Acme|ORG] hopes to buy [Globex|ORG].",
            "[Acme|ORG] will buy [Globex|ORG].",
            "[Acme|ORG] allegedly bought [Globex|ORG].",
            "The board denied that [Acme|ORG] bought [Globex|ORG].",
            "It is not true that [Acme|ORG] owns [Globex|ORG].",
            "If [Acme|ORG] buys [Globex|ORG], prices rise.",
            "[Acme|ORG] bought [Globex|ORG], a rival claimed.",
            "Reports that [Acme|ORG] bought [Globex|ORG] are not true.",
            "Prosecutors say [Acme|ORG] bought [Globex|ORG].",
            "[Acme|ORG] bought [Globex|ORG], according to the indictment.",
            "When [Acme|ORG] buys [Globex|ORG], prices will rise.",
            "It seems that [Acme|ORG] owns [Globex|ORG].",
            "According to unnamed sources, [Acme|ORG] bought [Globex|ORG].",
            "[Ann Lee|PER], the incoming president of [Acme|ORG], spoke.",
            "[Acme|ORG] bought [Globex|ORG], the blog asserted.",
            "[Acme|ORG] bought [Globex|ORG], one anonymous post read.",
            "Has [Acme|ORG] bought [Globex|ORG]?",
            "Police held alleged [Acme|ORG] agent [Ann Lee|PER].",
        ] {
            assert!(link(sentence).is_hedged(), "{sentence}");
        }
        for sentence in [
            "[Acme|ORG] bought [Globex|ORG] and will sell it.",
            "Nobody believes what [Acme|ORG] chief [Ann Lee|PER] claims.",
            "[Acme|ORG] in May bought [Globex|ORG].",
        ] {
            assert!(!link(sentence).is_hedged(), "{sentence}");
        }
    }

    #[test]
    fn a_score_is_no_part_of_a_name_and_a_prefix_ends_a_tie() {
        let (won, route) = (link("[Leeds|ORG] beat [Hull|ORG] 2-1."), link("[Al|PER] took [Route|LOC] 66."));
        assert!(won.ends_phrase(won.second) && !won.is_fragment(won.second) && route.is_fragment(route.second));
        assert!(link("Ex-[Leeds|ORG] captain [Al|PER] left.").is_former());
        assert!(link("He met then-[Ohio|LOC] Governor [Al|PER].").is_former());
        assert!(!link("He met pro-[Leeds|ORG] captain [Al|PER].").is_former());
    }

    #[test]
    fn overlapping_mentions_have_no_link() {
        let mentions = [(0..8, "ORG".to_owned()), (0..4, "LOC".to_owned())];
        assert!(Link::new("York Inc grew", &mentions, [0, 1]).is_none());
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(256))]
        #[test]
        fn any_text_gives_a_link_whose_checks_answer(parts in prop::array::uniform3("[a-z ,.'\"’()é-]{0,12}")) {
            let link = link(&format!("{}[A|PER]{}[B|ORG]{}", parts[0], parts[1], parts[2]));
            prop_assert_eq!((link.kind(link.first), link.kind(link.second)), ("PER", "ORG"));
            prop_assert!(link.predicates(link.first, true).iter().all(|&place| place > link.first));
            let _ = (link.is_hedged(), link.is_former(), link.is_fragment(link.first), link.is_object(link.second));
        }
    }
}
