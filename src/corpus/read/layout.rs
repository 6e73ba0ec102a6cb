//! Tells a file's layout from its first lines.

use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{conllu, is_blank, markup, table, tsv};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Layout {
    /// Nine or eleven tab-separated columns, as NYT-FB
    Tsv,
    /// JSON with token, subj_start, subj_end, obj_start and obj_end
    Tacred,
    /// JSON with sents, vertexSet and labels
    Docred,
    /// JSON Lines with token or text, h and t
    Opennre,
    /// JSON that maps each relation to instances with tokens, h and t
    Fewrel,
    /// JSON Lines with sentText, entityMentions and relationMentions
    Cotype,
    /// JSON with tokens, entities and relations
    Spert,
    /// CoNLL-U with entity tags
    Conllu,
    /// CSV or TSV with a header that names sentence, head and tail
    Table,
    /// Sentences with <e1>…</e1> and <e2>…</e2>, as SemEval
    Markup,
}

/// What only one JSON layout holds. A quote inside a string is escaped, so text cannot match.
static JSON_KEYS: LazyLock<Regex> = LazyLock::new(|| {
    let keys =
        r#"[{,]\s*"(?:(subj_start)"|(vertexSet)"|(sentText)"|[ht]"\s*:\s*(?:(\{)|(\[))|entities"\s*:\s*\[\s*(\{))"#;
    Regex::new(keys).expect("a valid pattern")
});

fn is_json(start: &str) -> bool {
    let mut signs = start.chars().filter(|letter| !letter.is_whitespace());
    matches!((signs.next(), signs.next()), (Some('{'), Some('"' | '}')) | (Some('['), Some('{' | '[' | ']')))
}

impl Layout {
    pub(super) fn of(start: &str) -> Option<Self> {
        if is_json(start) {
            let found = JSON_KEYS.captures(start)?;
            let layouts = [Self::Tacred, Self::Docred, Self::Cotype, Self::Opennre, Self::Fewrel, Self::Spert];
            let layout = (1..).zip(layouts).find(|&(group, _)| found.get(group).is_some())?.1;
            return (layout != Self::Spert || start.contains(r#""tokens""#)).then_some(layout);
        }
        let first_lines = || start.lines().filter(|line| !is_blank(line)).take(crate::sheet::SAMPLE_ROWS);
        let is_row = |test: fn(&str) -> bool| first_lines().any(test);
        // A header above the nine columns does not make a table, which would lose the types and the paths.
        if is_row(tsv::has_trigger) {
            Some(Self::Tsv)
        } else if table::has_header(start) {
            Some(Self::Table)
        } else if is_row(conllu::is_word) {
            Some(Self::Conllu)
        } else if is_row(markup::is_example) {
            Some(Self::Markup)
        } else {
            is_row(tsv::is_row).then_some(Self::Tsv)
        }
    }

    /// Why the start of a file fits no layout.
    pub(super) fn explain_unknown(start: &str) -> String {
        let (number, line) = (1..).zip(start.lines()).find(|(_, line)| !is_blank(line)).unwrap_or((1, ""));
        if is_json(start) {
            return format!(
                "line {number}: this JSON has no marked pairs that relmine knows; expected the keys subj_start \
                 (TACRED), vertexSet (DocRED), h and t (OpenNRE, FewRel), sentText (CoType) or tokens and entities \
                 (SpERT). For raw text, use `relmine discover`"
            );
        }
        if let Some(lack) = table::explain_header(start) {
            return lack;
        }
        if matches!(line.split('\t').count(), 9 | 11) {
            return format!(
                "line {number}: expected HEADTYPE-TAILTYPE in column 4, after the path, the head and the tail, or a \
                 header that names sentence, head and tail. For raw text, use `relmine discover`"
            );
        }
        format!(
            "line {number}: expected 9 or 11 tab-separated columns but found {}, and the file is not JSON, CoNLL-U, \
             <e1>…</e1> markup, or a table whose header names sentence, head and tail. For raw text, use `relmine \
             discover`",
            line.split('\t').count()
        )
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Tsv => "TSV",
            Self::Tacred => "TACRED",
            Self::Docred => "DocRED",
            Self::Opennre => "OpenNRE",
            Self::Fewrel => "FewRel",
            Self::Cotype => "CoType",
            Self::Spert => "SpERT",
            Self::Conllu => "CoNLL-U",
            Self::Table => "table",
            Self::Markup => "markup",
        }
    }
}
