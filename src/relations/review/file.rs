//! Adds to the review file without touching what the user has written in it.

use std::cmp::Reverse;

use anyhow::Result;
use serde_json::json;

use super::insert::{Insertion, insert_entries};
use super::{Entry, File};
use crate::relations::{Proposal, Rule, Statement};

const OPENING: &str = r#"# This file is yours. Edit it, then run `relmine relations` on this folder; reruns only add entries.
#
#   rename   change `name`
#   merge    give two entries the same name
#   flip     add `flip: true` to swap head and tail
#   drop     add `drop: true`, or delete the entry
#   reword   change `statement`; it is then verified against every pair whose types fit
#   alias    list other statements, or other names, under `aliases`
#   add      write an entry with a `name`, a `statement` and, to save time, `head` and `tail` types

# Names that mean the same entity, as in
#   entities:
#     Acme Corporation: [Acme, Acme Corp]
entities:

relations:
"#;

/// The file with an entry for each proposal that it has not been offered before. `None` starts a new file.
pub fn extended(text: Option<&str>, offered: &[Rule], proposals: &[Proposal]) -> Result<String> {
    let text = text.unwrap_or(OPENING);
    let mut file = File::parse(text)?;
    let is_listed = |statement: &Statement| holder(file.entries(), statement).is_some();
    let is_new =
        |statement: &Statement| !offered.iter().any(|rule| rule.statement == *statement) && !is_listed(statement);
    let mut new: Vec<&Proposal> = proposals.iter().filter(|proposal| is_new(&proposal.rule.statement)).collect();
    new.sort_by_key(|proposal| (proposal.same_as.is_some(), Reverse(proposal.support)));

    let mut entries = file.entries().to_vec();
    let old = entries.len();
    let mut notes = Vec::new();
    for Proposal { rule, support, example, same_as, .. } in new {
        let (statement, head, tail) = (rule.statement.clone(), rule.head.clone(), rule.tail.clone());
        let mut entry = Entry { name: None, statement, head, tail, aliases: None, flip: false, drop: false };
        match same_as.as_ref().map(|(other, inverse)| (holder(&entries, other), *inverse)) {
            Some((Some((number, swapped)), inverse)) if number >= old => {
                let alias = if inverse == swapped { rule.statement.clone() } else { rule.statement.flipped() };
                entries[number].aliases.get_or_insert_default().push(alias.into());
                continue;
            }
            // A new wording of a relation that the user has seen follows the user's edits to it.
            Some((Some((number, swapped)), inverse)) => {
                let other = &entries[number];
                (entry.name, entry.flip, entry.drop) = (Some(other.name()), inverse ^ swapped ^ other.flip, other.drop);
            }
            Some((None, _)) => (entry.name, entry.drop) = (Some(free_name(&entries, &rule.name)), true),
            None => entry.name = Some(free_name(&entries, &rule.name)),
        }
        entries.push(entry);
        notes.push(format!("{support} found, such as: {}", example.replace(|c: char| !is_printable(c), " ")));
    }
    if notes.is_empty() {
        return Ok(text.to_owned());
    }

    let block = entries[old..].iter().zip(&notes).map(|(entry, note)| written(entry, note)).collect();
    let flow = entries[old..].iter().map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?.join(", ");
    file.relations = Some(entries);
    insert_entries(text, &Insertion { block, flow }, &file)
}

/// The entry that lists a statement, and whether it has the slots swapped.
fn holder(entries: &[Entry], statement: &Statement) -> Option<(usize, bool)> {
    [(statement.clone(), false), (statement.flipped(), true)].into_iter().find_map(|(wanted, swapped)| {
        Some((entries.iter().position(|entry| entry.statements().is_ok_and(|own| own.contains(&wanted)))?, swapped))
    })
}

/// Taking a name in use would merge two relations.
fn free_name(entries: &[Entry], wanted: &str) -> String {
    let mut name = wanted.to_owned();
    for number in 2.. {
        if entries.iter().all(|entry| entry.name() != name) {
            break;
        }
        name = format!("{wanted} {number}");
    }
    name
}

fn is_printable(character: char) -> bool {
    !character.is_control() && !matches!(character, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// JSON strings are valid YAML, so quoting is left to `json!`.
fn written(entry: &Entry, note: &str) -> String {
    let plain = |text: &String| {
        let is_plain = text.chars().all(|c| c.is_alphabetic() || c == ' ')
            && crate::yaml::from_str::<serde_yaml::Value>(text).is_ok_and(|v| v.is_string());
        if is_plain { text.clone() } else { json!(text).to_string() }
    };
    let list = |items: &[String]| items.iter().map(plain).collect::<Vec<_>>().join(", ");
    let mut lines = vec![format!("\n# {note}\n- name: {}", plain(&entry.name()))];
    lines.push(format!("  statement: {}", json!(entry.statement)));
    lines.push(format!("  head: [{}]\n  tail: [{}]", list(&entry.head.0), list(&entry.tail.0)));
    lines.extend(entry.aliases.iter().map(|aliases| format!("  aliases: [{}]", list(aliases))));
    lines.extend(entry.flip.then(|| "  flip: true".to_owned()));
    lines.extend(entry.drop.then(|| "  drop: true".to_owned()));
    lines.join("\n") + "\n"
}
