//! Which two mentions of a sentence are worth asking about.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Candidate, Mention, is_among, is_value};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PairRules {
    /// The most words between two mentions.
    pub most_words_apart: usize,
    /// The most other mentions between them.
    pub most_mentions_apart: usize,
    /// A sentence with more names than this is a list, and gives no pair.
    pub most_names: usize,
    /// Whether to skip documents in other languages, as the default models need.
    pub english_only: bool,
}

impl Default for PairRules {
    fn default() -> Self {
        Self { most_words_apart: 12, most_mentions_apart: 2, most_names: 12, english_only: true }
    }
}

impl PairRules {
    /// The pairs among one sentence's mentions, or `None` if it has too many. Two names pair once, where they are closest.
    pub(super) fn pairs(&self, sentence: &str, mentions: &[Mention]) -> Option<Vec<Candidate>> {
        if mentions.iter().filter(|mention| !is_value(&mention.kind)).count() > self.most_names {
            return None;
        }
        let lists = lists(sentence, mentions);
        let mut found = Vec::new();
        for (first, a) in mentions.iter().enumerate() {
            for (second, b) in
                mentions.iter().enumerate().skip(first + 1).take(self.most_mentions_apart.saturating_add(1))
            {
                let between = sentence[a.bytes.end..b.bytes.start].split_whitespace();
                let apart = between.filter(|word| word.contains(char::is_alphanumeric)).count();
                let unrelated =
                    lists[first] == lists[second] || a.name == b.name || (is_value(&a.kind) && is_value(&b.kind));
                if apart <= self.most_words_apart && !unrelated {
                    found.push(([(&a.name).min(&b.name), (&a.name).max(&b.name)], apart, Candidate { first, second }));
                }
            }
        }
        found.sort_by_key(|&(names, apart, _)| (names, apart));
        found.dedup_by_key(|(names, ..)| *names);
        let mut pairs: Vec<_> = found.into_iter().map(|(.., pair)| pair).collect();
        pairs.sort_by_key(|pair| (pair.first, pair.second));
        Some(pairs)
    }
}

/// A number for each mention, which the items of one "A, B and C" share. "Chicago, Illinois" is no list.
fn lists(sentence: &str, mentions: &[Mention]) -> Vec<usize> {
    let mut lists: Vec<_> = (0..mentions.len()).collect();
    for (at, two) in mentions.windows(2).enumerate().rev() {
        let gap = &sentence[two[0].bytes.end..two[1].bytes.start];
        let words: Vec<_> = gap.split([' ', '\n', '\r', ',', ';']).filter(|word| !is_among(word, "the ")).collect();
        let joined = match words[..] {
            [word] => is_among(word, "and or nor &"),
            [] => gap.contains([',', ';']) && two[0].kind == two[1].kind && lists[at + 1] != at + 1,
            _ => false,
        };
        if joined {
            lists[at] = lists[at + 1];
        }
    }
    lists
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// Reads "[PER Ada] lives" as a sentence and its mentions.
    pub fn marked(marked: &str) -> (String, Vec<Mention>) {
        let (mut text, mut mentions) = (String::new(), Vec::new());
        for (at, mut part) in marked.split(['[', ']']).enumerate() {
            if let Some((kind, name)) = part.split_once(' ').filter(|_| at % 2 == 1) {
                let bytes = text.len()..text.len() + name.len();
                mentions.push(Mention { bytes, kind: kind.into(), name: name.into(), ..Mention::default() });
                part = name;
            }
            text.push_str(part);
        }
        (text, mentions)
    }

    fn pairs(text: &str) -> Option<String> {
        let (text, mentions) = marked(text);
        let pairs = PairRules::default().pairs(&text, &mentions)?;
        Some(
            pairs
                .iter()
                .map(|p| format!("{}{}", mentions[p.first].name, mentions[p.second].name))
                .collect::<Vec<_>>()
                .join(" "),
        )
    }

    #[test]
    fn items_of_a_list_do_not_pair_with_each_other() {
        assert_eq!(pairs("[PER A] saw [LOC B], [LOC C], and the [LOC D]").unwrap(), "AB AC AD");
        assert_eq!(pairs("In [LOC A], [LOC B], [PER C] or [PER D] won").unwrap(), "AB AC AD BC BD");
    }

    #[test]
    fn far_repeated_and_valueless_pairs_are_left_out() {
        assert_eq!(pairs(&format!("[PER A] {}[PER B] {}[PER C]", "so ".repeat(12), "so ".repeat(13))).unwrap(), "AB");
        assert_eq!(pairs("[PER A] told the [PER B] of [PER A]").unwrap(), "BA");
        assert_eq!(pairs("[PER A] paid [MONEY 1] in [DATE 2]").unwrap(), "A1 A2");
        assert_eq!(pairs(&"[PER A] met ".repeat(200)), None);
    }
}
