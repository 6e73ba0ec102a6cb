//! What the JSON layouts share: finding each record and its line, and errors that name the key.

use std::borrow::Cow;
use std::ops::Deref;

use anyhow::{Result, anyhow};
use serde::Deserialize;
use serde::de::{self, Unexpected, Visitor};
use serde_json::value::RawValue;

use super::{Record, mentions};
use crate::input::SyntaxError;
use crate::input::json::{format_cause, locate_records, split_records};

/// A JSON string, copied only if it holds an escape.
#[derive(Default, Deserialize)]
pub struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

pub fn strs<'a>(texts: &'a [Text]) -> Vec<&'a str> {
    texts.iter().map(Deref::deref).collect()
}

/// A label or a name, which files give as a string, as a number or as null.
#[derive(Default)]
pub struct Name(String);

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::String(text) => Ok(Self(text)),
            serde_json::Value::Number(number) => Ok(Self(number.to_string())),
            serde_json::Value::Null => Ok(Self::default()),
            _ => Err(serde::de::Error::custom("expected a string or a number")),
        }
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// An index or an offset. pandas writes one as `3.0` when its column has a missing value.
#[derive(Clone, Copy, Default)]
pub struct Offset(pub usize);

impl<'de> Deserialize<'de> for Offset {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(OffsetVisitor)
    }
}

struct OffsetVisitor;

impl Visitor<'_> for OffsetVisitor {
    type Value = Offset;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a whole number from 0")
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Offset, E> {
        let offset = u32::try_from(number).map_err(|_| E::invalid_value(Unexpected::Unsigned(number), &self))?;
        Ok(Offset(offset as usize))
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Offset, E> {
        if number < 0.0 || number.fract() != 0.0 {
            return Err(E::invalid_value(Unexpected::Float(number), &self));
        }
        self.visit_u64(number as u64)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Offset, E> {
        mentions::parse_offset(text).map(Offset).ok_or_else(|| E::invalid_value(Unexpected::Str(text), &self))
    }
}

/// For `#[serde(deserialize_with)]`: a list of token indices.
pub fn deserialize_indices<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<u16>, D::Error> {
    let offsets = deserialize_list(deserializer)?;
    offsets.into_iter().map(|Offset(index)| u16::try_from(index).map_err(de::Error::custom)).collect()
}

/// For `#[serde(deserialize_with)]`: an optional list, which pandas writes as `null` or `NaN` where it is missing.
pub fn deserialize_list<'de, D, T>(deserializer: D) -> Result<Vec<T>, D::Error>
where
    D: serde::Deserializer<'de>,
    T: Deserialize<'de>,
{
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

/// The records of a file that holds arrays of them, or one after another.
pub fn records(text: &str) -> Result<Vec<Record<'_>>> {
    Ok(locate(text, &Vec::from_iter(split_records(text)?.into_iter().map(|value| (value, "")))))
}

/// Records from labelled values that lie in `text`, in order.
pub fn locate<'a>(text: &'a str, values: &[(&'a RawValue, &'a str)]) -> Vec<Record<'a>> {
    let locations = locate_records(text, values.iter().map(|&(value, _)| value));
    values
        .iter()
        .zip(locations)
        .map(|(&(value, label), location)| Record { text: value.get(), location, label })
        .collect()
}

pub fn parse<'a, T: Deserialize<'a>>(record: &Record<'a>) -> Result<T> {
    serde_json::from_str(record.text).map_err(|error| {
        if let Err(error) = serde_json::from_str::<&RawValue>(record.text) {
            let column = error.column();
            let cause = format_cause(&error);
            return SyntaxError(format!("malformed JSON at column {column}: {cause}; expected one whole record"))
                .into();
        }
        // Tracking the key is slow, so it waits for a failure.
        let again = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(record.text));
        match again.err().map(|failure| failure.path().to_string()).filter(|key| key != ".") {
            Some(key) => anyhow!("`{key}`: {}", format_cause(&error)),
            None => anyhow!(format_cause(&error)),
        }
    })
}
