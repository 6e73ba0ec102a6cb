//! Statements read off a pair's own words: a title ("Acme's spokesman Lee") or a verb ("Acme sued Globex").

use super::link::{Link, Token};
use super::{Statement, english, kinds};

const LONGEST_TITLE: usize = 4;

#[derive(Clone, Debug, PartialEq)]
pub struct Wording {
    pub statement: Statement,
    /// Whether the head is the earlier mention.
    pub head_first: bool,
    /// A well-known title, which need not recur to be believed.
    pub familiar: bool,
}

/// The statements that the pair's words suggest, the most exact first.
pub fn wordings(link: &Link) -> Vec<Wording> {
    let mut found = Vec::new();
    let holder_first = || Some((title_after(link).or_else(|| title_around(link))?, true));
    if let Some((title, holder_first)) = title_before(link).map(|title| (title, false)).or_else(holder_first) {
        found.extend(title_wording(link, title, holder_first));
    }
    found.extend(link.predicates(link.first, false).into_iter().find_map(|start| verb_wording(link, start)));
    found
}

/// A title without the end of "attorney general" or "secretary of state", and that end.
fn without_suffix(title: &[Token]) -> (&[Token], &[Token]) {
    let length = match title {
        [.., _, last] if last.is(&["general"]) => 1,
        [.., noun, of, last] if noun.is(&["minister", "secretary"]) && of.is(&["of"]) => {
            2 * usize::from(english::is_portfolio(&last.word))
        }
        _ => 0,
    };
    title.split_at(title.len() - length)
}

/// The longest title that ends just before `end`.
fn title_ending(link: &Link, end: usize) -> Option<&[Token]> {
    let start = link.phrase_start(end);
    // At the start of a sentence, the capital of "First Minister" says nothing.
    let words = &link.tokens[if start == 1 && link.has(0, &["first"]) { 0 } else { start }..end];
    let fits = |token: &Token| token.is(&["first"]) || is_title(std::slice::from_ref(token));
    Some(&words[words.iter().rposition(|token| !fits(token)).map_or(0, |n| n + 1)..]).filter(|title| is_title(title))
}

fn is_title(words: &[Token]) -> bool {
    let words = without_suffix(words).0;
    let Some(last) = words.last() else { return false };
    let noun = !english::is_plural_or_present(&last.word) && !last.word.ends_with("ing") && last.word.len() > 1;
    let fits = |token: &Token| token.is_nominal() || token.is(&["first"]) || english::is_former(&token.word);
    words.len() <= LONGEST_TITLE
        && noun
        && last.is_nominal()
        && last.word.starts_with(char::is_alphabetic)
        && words.iter().all(fits)
}

/// "Acme's spokesman Lee", "Acme's spokesman is Lee", "Acme chief Lee", "the mayor of Leeds, Lee".
fn title_before(link: &Link) -> Option<&[Token]> {
    let (owner, holder) = (link.kind(link.first), link.kind(link.second));
    let mut words = link.between();
    if words.last().is_some_and(|last| last.is(&[",", "is"])) {
        words = &words[..words.len() - 1];
    }
    let is_person = holder == "PER";
    match words {
        [] if is_person => {
            let of = link.first.checked_sub(1 + usize::from(link.has(link.first.wrapping_sub(1), &["the"])))?;
            title_ending(link, of).filter(|_| link.has(of, &["of", "for"]))
        }
        [possessive, title @ ..] if possessive.is(&["'s"]) && (is_person || link.ends_phrase(link.second)) => {
            let apposed = is_person || words.len() < link.between().len();
            Some(title).filter(|title| apposed && is_title(title))
        }
        title => Some(title).filter(|title| holder == "PER" && owner != "MISC" && is_title(title)),
    }
}

/// "President Lee of Peru", "Senator Lee, Republican of Maine".
fn title_around(link: &Link) -> Option<&[Token]> {
    let is_tied = match link.between() {
        [of] => of.is(&["of"]),
        [of, the] => of.is(&["of"]) && the.is(&["the"]),
        [comma, party, of] => comma.is(&[","]) && party.is_kind("MISC") && of.is(&["of"]),
        _ => false,
    };
    let title = title_ending(link, link.first)?;
    let noun = english::usual_title(&without_suffix(title).0.last()?.word).rsplit(' ').next()?;
    let is_held = english::is_office(noun) && !english::is_rank(noun);
    (is_tied && is_held && link.kind(link.first) == "PER" && link.ends_phrase(link.second)).then_some(title)
}

/// "Lee, the director of Acme", "Lee is a professor at Acme", "Lee, Acme's lawyer", "Lee served as mayor of Leeds".
fn title_after(link: &Link) -> Option<&[Token]> {
    if !link.ends_phrase(link.first) {
        return None;
    }
    link.predicates(link.first, false).into_iter().find_map(|start| {
        let linked = link.has(start - 1, &[",", "is", "was", "been", "("]);
        let holds = link.has(start, &["serves", "served", "became"])
            || (linked && link.has(start, &["appointed", "elected", "named"]));
        let (linked, start) = (linked || holds, start + usize::from(holds));
        let start = start + usize::from(holds && link.has(start, &["as"]));
        let start = start + usize::from(link.has(start, &["a", "an", "the"]));
        let mut words = link.tokens.get(start..link.second).filter(|_| linked)?;
        if words.iter().all(|token| english::is_former(&token.word)) {
            let from = link.second + 1 + usize::from(link.has(link.second + 1, &["'s"]));
            let length = link.tokens[from..].iter().take_while(|token| token.is_nominal()).count();
            let ends = link.tokens.get(from + length).is_none_or(|next| next.is(&[",", ".", ")", "and", "since"]));
            return Some(&link.tokens[from..from + length])
                .filter(|title| link.kind(link.first) == "PER" && ends && is_title(title));
        }
        if words.last()?.is(&["the"]) {
            words = &words[..words.len() - 1];
        }
        let (preposition, titles) = words.split_last()?;
        // Of "a designer and president of Acme", only the last title is surely Acme's.
        let title = match titles.iter().position(|token| token.is(&["and"])) {
            Some(and) if is_title(&titles[..and]) => &titles[and + 1..],
            _ => titles,
        };
        let employs =
            link.kind(link.first) == "PER" && link.kind(link.second) == "ORG" && preposition.is(&["at", "with"]);
        Some(title).filter(|title| {
            (employs || preposition.is(&["of", "for"])) && is_title(title) && link.ends_phrase(link.second)
        })
    })
}

fn title_wording(link: &Link, title: &[Token], holder_first: bool) -> Option<Wording> {
    let [holder, owner] = if holder_first { [link.first, link.second] } else { [link.second, link.first] };
    let title = match title {
        [title @ .., officer] if officer.is(&["officer"]) && title.last().is_some_and(|t| t.is(&["executive"])) => {
            title
        }
        _ => title,
    };
    let (main, suffix) = without_suffix(title);
    let (last, modifiers) = main.split_last()?;
    let usual = english::usual_title(last.word.trim_start_matches("ex-").trim_start_matches("then-"));
    let noun = usual.rsplit(' ').next()?;
    let office = english::is_office(noun) || !suffix.is_empty();
    let of_place = matches!(link.kind(owner), "LOC" | "NATIONALITY");
    // "The US opposition leader" leads no country, and "the Ohio Senate president" presides over no state.
    let is_portfolio =
        |word: &str| matches!(noun, "minister" | "secretary") && english::is_portfolio(word) && word != "state";
    let is_kept = |token: &&Token| english::is_title_prefix(&token.word) || is_portfolio(&token.word);
    let kept = modifiers.iter().rev().take_while(is_kept).count();
    let (dropped, kept) = modifiers.split_at(modifiers.len() - kept);
    let plain = |token: &Token| {
        english::is_former(&token.word) || token.is(&["new", "current", "acting", "interim", "incumbent"])
    };
    let narrowed = !dropped.iter().all(plain);
    let ranked =
        english::is_rank(noun) && !holder_first && link.between().len() == title.len() && (last.capital || of_place);
    let covered = english::is_common_title(usual) && !link.is_former();
    if ranked || covered || english::is_vague(noun) {
        return None;
    }
    if kinds::is_value(link.kind(owner)) || (of_place && (!office || (narrowed && english::is_sole_title(noun)))) {
        return None;
    }

    let mut words: Vec<&str> = kept.iter().map(|token| token.word.as_str()).chain([usual]).collect();
    words.extend(suffix.iter().map(|token| token.word.as_str()));
    words.dedup();
    let is_sole = english::is_sole_title(noun)
        || !suffix.is_empty()
        || (!kept.is_empty() && matches!(noun, "minister" | "secretary"));
    let title = words.join(" ");
    let title = if title == "executive" { "senior executive".to_owned() } else { title };
    let says = |words: &[&str]| link.between().iter().any(|token| token.is(words));
    let was = says(&["was", "served"]) && !says(&["appointed", "elected", "named"]) && link.kind(holder) == "PER";
    let article = match () {
        () if link.is_former() || was => "a former",
        () if !narrowed && (is_sole || title == "prime minister") => "the",
        () if english::is_sole_title(noun) && !matches!(noun, "director" | "manager" | "coach") => return None,
        () if title.starts_with(['a', 'e', 'i', 'o', 'u']) => "an",
        () => "a",
    };
    // One statement a title, whichever article a sentence would call for.
    let article = if noun == "director" || noun == "manager" || noun == "coach" {
        article.replace("the", "a")
    } else {
        article.into()
    };
    Some(Wording {
        statement: Statement::between(&format!("is {article} {title} of")),
        head_first: holder_first,
        familiar: link.kind(holder) == "PER" && (office || english::is_job(noun)),
    })
}

/// A verb at `start`, with at most a short object and a preposition before the later mention's phrase.
fn verb_wording(link: &Link, start: usize) -> Option<Wording> {
    let words = link.tokens.get(start..link.second)?;
    let verb =
        words.first().filter(|verb| verb.is_word() && !verb.capital && !english::is_function_word(&verb.word))?;
    let before = || link.tokens[link.first + 1..start].iter().rev().find(|token| !english::is_adverb(&token.word));
    let passive = before().is_some_and(|token| english::is_copula(&token.word) || token.is(&[",", "("]));
    let present = english::is_plural_or_present(&verb.word) && !passive;
    let (head, tail) = (link.kind(link.first), link.kind(link.second));
    let acts = !kinds::is_value(head) && head != "NATIONALITY" && !english::is_speech(&verb.word);
    // "Called Lee a hero" and "gave Lee $5" do not say "called Lee" and "gave Lee".
    let is_incomplete = link.tokens.get(link.second + 1).is_some_and(|next| {
        next.is(&["as", "a", "an", "the", "his", "her", "its", "their", "\"", "“"]) || next.is_kind("MONEY")
    });
    if !(english::is_past(&verb.word) || present) || !acts || !link.is_object(link.second) || is_incomplete {
        return None;
    }

    let length = match words {
        [used, to, _] if passive && used.is(&["used"]) && to.is(&["to"]) => words.len(),
        _ => words.iter().take(4).rposition(|token| english::is_preposition(&token.word)).map_or(1, |last| last + 1),
    };
    let (phrase, modifiers) = words.split_at(length);
    let plain = |token: &Token| {
        !token.capital
            && (token.is_nominal() || english::is_article(&token.word) || english::is_preposition(&token.word))
    };
    // Without a determiner or a title, "fed cats Whiskas" would be read as "fed Whiskas".
    let titled = tail == "PER" || modifiers.first().is_none_or(|token| !token.is_nominal());
    if !phrase[1..].iter().all(plain) || !titled || !link.phrase_ends(start + length).contains(&link.second) {
        return None;
    }
    let mut phrase: Vec<&str> = phrase.iter().map(|token| token.word.as_str()).collect();
    if let ("DATE", Some(last @ &mut "in")) = (tail, phrase.last_mut()) {
        *last = "on";
    }
    let (words, head_first) = match phrase[..] {
        [verb, "by"] if verb.ends_with("ed") && !kinds::is_value(tail) => (verb.to_owned(), false),
        // "Lee was appointed Acme's chief" has no object, and "Lee, met Bo" no voice.
        [_] if passive && before().is_some_and(|token| token.is_word()) => return None,
        [_, _, ..] if passive && (start == link.first + 2 || before().is_some_and(Token::is_word)) => {
            (format!("was {}", phrase.join(" ")), true)
        }
        _ => (phrase.join(" "), true),
    };
    Some(Wording { statement: Statement::between(&words), head_first, familiar: false })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::relations::link::tests::link;

    /// The first statement, about A (the first mention) and B (the last).
    fn claim(sentence: &str) -> Option<String> {
        let wording = wordings(&link(sentence)).into_iter().next()?;
        Some(if wording.head_first { wording.statement.about("A", "B") } else { wording.statement.about("B", "A") })
    }

    #[test]
    fn titles_and_verbs_become_statements() {
        for (sentence, expected) in [
            ("[Acme|ORG]'s spokesman, [Lee|PER], left.", "B is a spokesperson of A"),
            ("[Peruvian|NATIONALITY] President [Lee|PER] left.", "B is the president of A"),
            ("Former [Peru|LOC] Vice President [Lee|PER] left.", "B is a former vice president of A"),
            ("[Peru|LOC]'s Health Minister [Lee|PER] left.", "B is the health minister of A"),
            ("[US|LOC] Secretary of State [Lee|PER] left.", "B is the secretary of state of A"),
            ("First Minister of [Scotland|LOC] [Lee|PER] left.", "B is the first minister of A"),
            ("He met President [Lee|PER] of [Peru|LOC].", "A is the president of B"),
            ("He met former Gov. [Lee|PER] of [Ohio|LOC].", "A is a former governor of B"),
            ("Senator [Lee|PER], [Democrat|MISC] of [Ohio|LOC], left.", "A is a senator of B"),
            ("[Lee|PER] was elected mayor of [Leeds|LOC].", "A is the mayor of B"),
            ("[Lee|PER] is the chief executive officer of [Acme|ORG].", "A is the chief executive of B"),
            ("[Lee|PER] served as mayor of [Leeds|LOC].", "A is a former mayor of B"),
            ("[Lee|PER], a designer and president of [Acme|ORG], left.", "A is the president of B"),
            ("The mayor of [Leeds|LOC], [Lee|PER], left.", "B is the mayor of A"),
            ("[Lee|PER], a law professor at the [Acme Institute|ORG], left.", "A is a professor of B"),
            ("[Lee|PER], [Acme|ORG]'s CEO, left.", "A is the chief executive of B"),
            ("[Acme|ORG] has also sued [Globex|ORG].", "A sued B"),
            ("[Acme|ORG] was sued by [Globex|ORG].", "B sued A"),
            ("[Acme|ORG], a brewer, signed a deal with [Globex|ORG].", "A signed a deal with B"),
            ("[Aspirin|DRUG] irreversibly inhibits [COX-1|PROTEIN] in platelets.", "A inhibits B"),
            ("[Aspirin|DRUG] is used to treat [fever|DISEASE].", "A was used to treat B"),
            ("[Aspirin|DRUG] is absorbed in the [stomach|ORGAN].", "A was absorbed in B"),
        ] {
            assert_eq!(claim(sentence).as_deref(), Some(expected), "{sentence}");
        }
    }

    #[test]
    fn words_in_order_are_not_enough() {
        for sentence in [
            "Protesters in [Paris|LOC] attacked [Lee|PER].",
            "[Lee|PER] met [Peruvian|NATIONALITY] officials.",
            "[Lee|PER] sued [Acme|ORG]'s owner.",
            "[French|NATIONALITY] inventor [Lee|PER] left.",
            "[Peru|LOC]'s opposition leader [Lee|PER] left.",
            "[Lee|PER] called [Bo|PER] a hero.",
            "[Lee|PER] called [Bo|PER] \"humble\".",
            "[Lee|PER] said [Bo|PER] left.",
        ] {
            assert_eq!(claim(sentence), None, "{sentence}");
        }
    }
}
