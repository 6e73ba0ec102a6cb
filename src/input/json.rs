//! JSON as Python writes it, split into records that know their location.

use std::borrow::Cow;

use anyhow::{Result, anyhow};
use serde_json::value::RawValue;

use super::{RowLocation, count_lines};

/// Rewrites what Python's `json` module writes beyond the standard: `NaN` and `Infinity` become `null`, and a lone
/// surrogate becomes U+FFFD. Line numbers and character offsets within strings do not change.
pub fn standardize(text: &str) -> Cow<'_, str> {
    let bytes = text.as_bytes();
    let contains = |needle: &&str| memchr::memmem::find(bytes, needle.as_bytes()).is_some();
    if !["NaN", "Infinity", "\\ud", "\\uD"].iter().any(contains) {
        return text.into();
    }
    let mut output = String::new();
    let mut copied_offset = 0;
    let mut offset = 0;
    let mut is_in_string = false;
    while offset < bytes.len() {
        let rest = &bytes[offset..];
        let (length, replacement) = match rest[0] {
            b'"' => {
                is_in_string = !is_in_string;
                (1, None)
            }
            b'\\' if is_in_string => match (parse_code_unit(rest), rest.get(6..).and_then(parse_code_unit)) {
                (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => (12, None),
                (Some(0xd800..0xe000), _) => (6, Some("\\ufffd")),
                _ => (2, None),
            },
            b'N' | b'I' | b'-' if !is_in_string => {
                let constant = ["NaN", "Infinity", "-Infinity"].iter().find(|name| rest.starts_with(name.as_bytes()));
                constant.map_or((1, None), |name| (name.len(), Some("null")))
            }
            _ => (1, None),
        };
        if let Some(replacement) = replacement {
            output.push_str(&text[copied_offset..offset]);
            output.push_str(replacement);
            copied_offset = offset + length;
        }
        offset += length;
    }
    if copied_offset == 0 { text.into() } else { (output + &text[copied_offset..]).into() }
}

/// Parses a leading `\uXXXX` escape.
fn parse_code_unit(bytes: &[u8]) -> Option<u16> {
    let digits = bytes.strip_prefix(b"\\u")?.get(..4)?;
    u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}

/// Whether the first line of `text` is a whole JSON object.
pub fn starts_with_object_line(text: &str) -> bool {
    let first_line = text.trim_start().lines().next().unwrap_or_default();
    first_line.starts_with('{') && serde_json::from_str::<&RawValue>(&standardize(first_line)).is_ok()
}

/// Splits standard JSON into its top-level values, and each top-level array into its items.
pub fn split_records(text: &str) -> Result<Vec<&RawValue>> {
    let mut records = Vec::new();
    for value in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
        let value = value.map_err(describe_syntax_error)?;
        if value.get().starts_with('[') {
            records.extend(serde_json::from_str::<Vec<&RawValue>>(value.get())?);
        } else {
            records.push(value);
        }
    }
    Ok(records)
}

/// Returns the location of each of `records`, which are slices of `text` in ascending order.
pub fn locate_records<'a>(text: &str, records: impl IntoIterator<Item = &'a RawValue>) -> Vec<RowLocation> {
    let mut locations = Vec::new();
    let mut line = 1;
    let mut counted_offset = 0;
    for record in records {
        let offset = record.get().as_ptr().addr() - text.as_ptr().addr();
        line += count_lines(&text.as_bytes()[counted_offset..offset]);
        counted_offset = offset;
        locations.push(RowLocation { line, record_number: Some(locations.len() + 1) });
    }
    locations
}

pub fn describe_syntax_error(error: serde_json::Error) -> anyhow::Error {
    let hint = if error.is_eof() { "; the file is cut short" } else { "" };
    anyhow!("line {}, column {}: malformed JSON: {}{hint}", error.line(), error.column(), format_cause(&error))
}

/// Formats `error` without its line and column.
pub fn format_cause(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause).chars().take(300).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn python_extensions_become_standard_json() {
        let python =
            r#"{"a": NaN, "b": [-Infinity, Infinity, -1], "NaN": "\" NaN \ud83d \ud83d\ude00 \ude00 \\ud83d"}"#;
        let text = "\" NaN \u{fffd} 😀 \u{fffd} \\ud83d";
        let expected = serde_json::json!({"a": null, "b": [null, null, -1], "NaN": text});
        assert_eq!(serde_json::from_str::<serde_json::Value>(&standardize(python)).unwrap(), expected);
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(256))]

        #[test]
        fn standard_json_is_unchanged(strings in prop::collection::vec(r#"(NaN|-Infinity|\\ud83d|["\\é\n]){0,6}"#, 0..4)) {
            let json = serde_json::to_string(&strings).unwrap();
            prop_assert_eq!(standardize(&json), json.as_str());
        }

        #[test]
        fn utf16_code_units_decode_lossily(units in prop::collection::vec(prop_oneof![0xd7fe..0xd802_u16, 0xdbfe..0xdc02_u16, 0xdffe..0xe002_u16], 0..6)) {
            let escapes: String = units.iter().map(|unit| format!("\\u{unit:04x}")).collect();
            let decoded: String = serde_json::from_str(&standardize(&format!("\"{escapes}\""))).unwrap();
            prop_assert_eq!(decoded, String::from_utf16_lossy(&units));
        }
    }
}
