//! The one YAML parser, with limits on nesting depth and on the size after alias expansion.

use anyhow::{Result, anyhow};
use serde::de::DeserializeOwned;
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::granit_parser::ErrorKind;
use serde_saphyr::{
    DuplicateKeyPolicy, Error, ExternalMessageSource, MergeKeyPolicy, MessageFormatter, Options, UserMessageFormatter,
};

use crate::progress::count;

const MAX_DEPTH: usize = 64;
const MAX_ALIASES: usize = 50_000;
/// Counted after alias expansion, as is `MAX_SCALAR_BYTES`.
const MAX_NODES: usize = 1_000_000;
const MAX_SCALAR_BYTES: usize = 32 << 20;
/// The parser events that all aliases together may repeat: one for a scalar, and two for a list or a mapping.
const MAX_ALIASED_EVENTS: usize = 200_000;

/// Scalars are typed as in YAML 1.2, which is how `serde_yaml` writes them.
pub(super) fn make_options() -> Options {
    serde_saphyr::serde_yaml! {
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_aliases: MAX_ALIASES,
            max_merge_keys: MAX_ALIASES,
            max_nodes: MAX_NODES,
            max_events: 2 * MAX_NODES,
            max_total_scalar_bytes: MAX_SCALAR_BYTES,
            enforce_alias_anchor_ratio: false,
        },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_ALIASED_EVENTS },
        duplicate_keys: DuplicateKeyPolicy::Error,
        merge_keys: MergeKeyPolicy::Merge,
        with_snippet: false,
    }
}

/// Parses one YAML document. The error names the line, and the caller adds the file.
pub fn from_str<T: DeserializeOwned>(text: &str) -> Result<T> {
    let text = text.trim_start_matches('\u{feff}');
    serde_saphyr::from_str_with_options(text, make_options()).map_err(|error| {
        let line = get_line(&error).unwrap_or(1);
        let has_tab = text.lines().nth(line - 1).is_some_and(|line| line.trim_start_matches(' ').starts_with('\t'));
        let hint = match text.lines().position(|line| line.contains(":\u{a0}")) {
            _ if has_tab => "; indent with spaces, not tabs".to_owned(),
            Some(index) => format!("; replace the no-break space after the colon on line {}", index + 1),
            None => String::new(),
        };
        anyhow!("line {line}: {}{hint}", describe_error(&error))
    })
}

pub(super) fn get_line(error: &Error) -> Option<usize> {
    error.location().map(|location| location.line() as usize).filter(|&line| line > 0)
}

fn describe_error(error: &Error) -> String {
    let cause = error.original_error();
    let parser_error_kind = match cause {
        Error::ExternalMessage { source, .. } => match &**source {
            ExternalMessageSource::Parser(parser_error) => Some(parser_error.kind()),
            _ => None,
        },
        _ => None,
    };
    let breach = error.budget_breach();
    if matches!(breach, Some(BudgetBreach::Depth { .. }))
        || matches!(parser_error_kind, Some(ErrorKind::RecursionLimitExceeded))
    {
        return format!("the YAML nests deeper than the limit of {MAX_DEPTH}");
    }
    if matches!(cause, Error::AliasReplayLimitExceeded { .. }) {
        return format!(
            "with its aliases expanded, the YAML is over the limit of {} repeated values; use fewer aliases",
            count(MAX_ALIASED_EVENTS)
        );
    }
    if breach.is_some() {
        return format!(
            "with its aliases expanded, the YAML is over the limit of {} values, {} aliases or {} MB; use fewer aliases",
            count(MAX_NODES),
            count(MAX_ALIASES),
            MAX_SCALAR_BYTES >> 20
        );
    }
    let prefix = if parser_error_kind.is_some() { "malformed YAML: " } else { "" };
    format!("{prefix}{}", UserMessageFormatter.format_message(cause))
}

#[cfg(test)]
mod tests {
    use serde_yaml::Value;

    use super::*;

    fn get_error(text: &str) -> String {
        from_str::<Value>(text).unwrap_err().to_string()
    }

    #[test]
    fn values_match_libyaml() {
        let text = "a: [no, y, on, 007, 1_000, 1e-5, 0x1F, -3, 2.0, ~, '', true, 2020-01-02, 1:30, .inf]\n\
            base: &base {x: 1, 2: z}\nmerged: {<<: *base, x: 3}\nblock: |\n  one\n  two\nempty:\nflow: [\n  1,\n]\n";
        let mut expected: Value = serde_yaml::from_str(text).unwrap();
        expected.apply_merge().unwrap();
        assert_eq!(from_str::<Value>(text).unwrap(), expected);
    }

    #[test]
    fn nesting_is_limited_in_flow_and_block_style() {
        for text in ["[".repeat(200_000), "- ".repeat(200_000), format!("a: {}", "{b: ".repeat(200_000))] {
            assert!(get_error(&text).contains("limit of 64"), "{}", get_error(&text));
        }
        let brackets = "[".repeat(100);
        assert_eq!(from_str::<Value>(&format!("'{brackets}' # {brackets}")).unwrap(), brackets.as_str());
    }

    #[test]
    fn alias_expansion_is_limited_in_bytes() {
        let text = format!("a: &a {}\nb: [{}]", "x".repeat(400_000), "*a, ".repeat(20_000));
        assert!(get_error(&text).contains("aliases expanded"), "{}", get_error(&text));
    }

    #[test]
    fn alias_expansion_is_limited_in_values() {
        let make_text = |alias_count| format!("a: &a [{}]\nb: [{}]", "x, ".repeat(998), "*a, ".repeat(alias_count));
        assert!(from_str::<Value>(&make_text(200)).is_ok());
        assert!(get_error(&make_text(201)).contains("200,000 repeated values"), "{}", get_error(&make_text(201)));
    }

    #[test]
    fn no_break_space_is_named() {
        assert!(get_error("a:\u{a0}1\nb: 2").ends_with("no-break space after the colon on line 1"));
    }

    #[test]
    fn duplicate_key_is_refused_with_its_line() {
        assert!(get_error("a: 1\nb: 2\na: 3").starts_with("line 3: duplicate"), "{}", get_error("a: 1\nb: 2\na: 3"));
    }
}
