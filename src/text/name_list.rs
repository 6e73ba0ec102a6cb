//! The user's own names and their types, for things that no entity model knows.

use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};
use hashbrown::{HashMap, HashSet};
use regex::Regex;
use unicode_normalization::UnicodeNormalization;

use super::{Mention, is_among, single_spaced};
use crate::corpus::words::is_stop_word;
use crate::sheet::{Row, Sheet, folded};

/// The names of the columns, in the order that they have without a header.
const COLUMNS: [&str; 3] =
    ["name names entity term alias text", "type kind label category class", "canonical canonicalname fullname"];
/// Types whose names are proper nouns: "Apple" is one, and "apple" is not.
const PROPER: &str = "PER PERSON ORG ORGANISATION ORGANIZATION COMPANY LOC LOCATION PLACE GPE CITY COUNTRY";

static WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[\w--[\p{Han}\p{Hiragana}\p{Katakana}]]+|\S").expect("the pattern is valid"));

#[derive(Debug)]
struct Entry {
    written: String,
    kind: String,
    canonical: String,
    line: usize,
}

impl Entry {
    /// Case is ignored, except where it is all that tells a name from a word: "WHO", "Will", "Apple".
    fn admits(&self, text: &str) -> bool {
        if !self.written.contains(char::is_lowercase) && self.written.len() <= 5 {
            self.written.contains(char::is_uppercase) != text.contains(char::is_lowercase) || text == self.written
        } else if is_among(&self.kind, PROPER) || is_stop_word(&text.to_lowercase()) {
            text.contains(char::is_uppercase) || !self.written.contains(char::is_uppercase)
        } else {
            true
        }
    }
}

#[derive(Debug, Default)]
pub struct NameList {
    entries: HashMap<String, Vec<Entry>>,
    /// The keys of every name's first word, first two words, and so on.
    beginnings: HashSet<String>,
}

impl NameList {
    /// Reads a CSV of names, their types and, if wanted, the canonical name of each. A header is optional.
    pub fn parse(text: &str) -> Result<Self> {
        let table = Sheet::readings(text).swap_remove(0);
        let columns_of =
            |row: &Row| COLUMNS.map(|known| row.cells.iter().position(|cell| is_among(&folded(cell), known)));
        let header = table.sample().find(|row| matches!(columns_of(row), [Some(_), Some(_), _]));
        let columns = header.as_ref().map_or([0, 1, 2].map(Some), columns_of);
        let mut list = Self::default();
        for row in table.body(header.as_ref()) {
            let row = row?;
            let [written, kind, canonical] = columns.map(|at| single_spaced(at.map_or("", |at| row.cell(at))));
            let line = row.line;
            ensure!(
                !written.is_empty() && !kind.is_empty(),
                "line {line}: expected a name and its type, such as: aspirin,DRUG"
            );
            let canonical = if canonical.is_empty() { written.clone() } else { canonical };
            list.add(Entry { written, kind: plain_type(&kind), canonical, line })?;
        }
        ensure!(!list.entries.is_empty(), "the list has no names; expected rows such as: aspirin,DRUG");
        Ok(list)
    }

    fn add(&mut self, entry: Entry) -> Result<()> {
        let mut key = String::new();
        for word in WORD.find_iter(&entry.written) {
            extend(&mut key, word.as_str());
            self.beginnings.insert(key.clone());
        }
        let alike = self.entries.entry(key).or_default();
        match alike.iter().find(|other| other.written == entry.written) {
            Some(other) if (&other.kind, &other.canonical) != (&entry.kind, &entry.canonical) => {
                bail!("lines {} and {} give {:?} different meanings; keep one", other.line, entry.line, entry.written)
            }
            Some(_) => {}
            None => alike.push(entry),
        }
        Ok(())
    }

    /// Every listed name in a sentence, as whole words. They may overlap.
    pub(super) fn find(&self, sentence: &str) -> Vec<Mention> {
        let words: Vec<_> = WORD.find_iter(sentence).collect();
        let mut found = Vec::new();
        for (at, first) in words.iter().enumerate() {
            let mut key = String::new();
            for last in &words[at..] {
                extend(&mut key, last.as_str());
                if !self.beginnings.contains(&key) {
                    break;
                }
                let bytes = first.start()..last.end();
                let text = &sentence[bytes.clone()];
                let admitted = self.entries.get(&key).into_iter().flatten().filter(|entry| entry.admits(text));
                if let Some(entry) = admitted.min_by_key(|entry| entry.written != text) {
                    found.push(Mention {
                        bytes,
                        kind: entry.kind.clone(),
                        name: entry.canonical.clone(),
                        ..Mention::default()
                    });
                }
            }
        }
        found
    }
}

/// "Per." and "PER" are one type.
fn plain_type(written: &str) -> String {
    written.nfkc().collect::<String>().trim_end_matches(['.', ',', ';']).to_uppercase()
}

fn extend(key: &mut String, word: &str) {
    key.push(' ');
    key.push_str(&word.nfkc().collect::<String>().to_lowercase().replace('’', "'"));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(list: &str, text: &str) -> Vec<String> {
        let found = NameList::parse(list).unwrap().find(text);
        found
            .iter()
            .map(|mention| format!("{}={}/{}", &text[mention.bytes.clone()], mention.name, mention.kind))
            .collect()
    }

    #[test]
    fn names_match_as_whole_words_and_case_matters_only_where_it_must() {
        let list = "Aspirin,ｄrug.\nASA,DRUG,Aspirin\nWHO,ORG\nApple,ORG\nCrohn's disease,DISEASE\n東京,LOC";
        assert_eq!(
            found(list, "WHO, who ate an apple, says aspirin's (ASA) no aspirins for Crohn’s\ndisease 東京に"),
            [
                "WHO=WHO/ORG",
                "aspirin=Aspirin/DRUG",
                "ASA=Aspirin/DRUG",
                "Crohn’s\ndisease=Crohn's disease/DISEASE",
                "東京=東京/LOC"
            ]
        );
    }

    #[test]
    fn an_accent_matches_however_it_is_encoded() {
        assert_eq!(found("Zoë,PER", "Zoe\u{308} and Zoe"), ["Zoe\u{308}=Zoë/PER"]);
    }

    #[test]
    fn a_header_may_come_in_any_order_under_a_title() {
        assert_eq!(found("Our list\n\nType;Notes;Name\nDRUG;a, b;aspirin\n;;\n", "aspirin"), ["aspirin=aspirin/DRUG"]);
    }

    #[test]
    fn mistakes_name_their_line() {
        let refusal = |list| NameList::parse(list).unwrap_err().to_string();
        assert!(refusal("a,X\nb\n").starts_with("line 2: expected a name and its type"));
        assert!(refusal("a,X\nb,X\na,Y").starts_with("lines 1 and 3"));
        assert!(refusal("name,type\n").contains("no names"));
    }
}
