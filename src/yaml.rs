//! Strict YAML, with errors that name the file, the line, the key and the valid choices.

mod loader;

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::LazyLock;

use anyhow::{Result, anyhow};
pub use loader::from_str;
use regex::Regex;
use serde::de::{self, DeserializeOwned, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_yaml::{Mapping, Value};

use crate::input;

const MAX_BYTES: usize = 1 << 20;

/// `KEY=VALUE`, where the key may have dots and the value is YAML.
#[derive(Clone, Debug, PartialEq)]
pub struct Override {
    pub key: String,
    pub value: Value,
}

impl FromStr for Override {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE, such as model.clusters=16")?;
        // A prompt is text, though it begins with a brace or holds a colon or a hash.
        let is_text =
            |parsed: &Value| parsed.is_string() && !value.starts_with(['"', '\'']) || value.contains("{mask}");
        let parsed = from_str(value).ok().filter(|parsed| !is_text(parsed));
        Ok(Self { key: key.trim().to_owned(), value: parsed.unwrap_or_else(|| value.into()) })
    }
}

/// A YAML file, or one section of it.
#[derive(Clone)]
pub struct Document {
    path: PathBuf,
    text: String,
    /// The section's key in the file, with a dot after it.
    prefix: String,
    pub value: Value,
    overridden: Vec<String>,
}

impl Document {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(path, input::read_text(path, MAX_BYTES)?)
    }

    pub fn parse(path: &Path, text: String) -> Result<Self> {
        let value: Value = from_str(&text).map_err(|error| anyhow!("{}: {error}", path.display()))?;
        let Value::Mapping(keys) = value else {
            anyhow::bail!("{}: line 1: expected YAML with lines of `key: value`", path.display())
        };
        let value = Value::Mapping(
            keys.into_iter().map(|(key, value)| (key.as_str().map(fold).map_or(key, Value::from), value)).collect(),
        );
        Ok(Self { path: path.to_owned(), text, prefix: String::new(), value, overridden: Vec::new() })
    }

    /// Removes a top-level key, as a document of its own.
    pub fn take(&mut self, key: &str) -> Self {
        let value = self.value.as_mapping_mut().and_then(|keys| keys.shift_remove(key)).unwrap_or_default();
        Self { prefix: format!("{}{key}.", self.prefix), value, ..self.clone() }
    }

    pub fn set(&mut self, key: &str, value: Value) {
        let mut place = &mut self.value;
        for part in key.split('.') {
            if !place.is_mapping() {
                *place = Mapping::new().into();
            }
            place = &mut place[part];
        }
        *place = value;
        self.overridden.push(format!("{}{key}", self.prefix));
    }

    fn is_overridden(&self, key: &str) -> bool {
        let key = format!("{}{key}.", self.prefix).replace('[', ".");
        self.overridden.iter().any(|set| key.starts_with(&format!("{set}.")) || set.starts_with(&key))
    }

    /// A path given under `key`: beside the file, or from the working folder if it was set from outside.
    pub fn resolve(&self, key: &str, path: &Path) -> PathBuf {
        let folder = self.path.parent().filter(|_| !self.is_overridden(key)).unwrap_or(Path::new(""));
        let path = folder.join(path);
        path.canonicalize().or_else(|_| std::path::absolute(&path)).unwrap_or(path)
    }

    pub fn error(&self, key: &str, message: impl Display) -> anyhow::Error {
        let whole = format!("{}{key}", self.prefix);
        let whole = whole.trim_matches('.');
        let steps: Vec<_> = whole.split(['.', '[', ']']).filter(|step| !step.is_empty()).collect();
        let seek = |deserializer: serde_saphyr::Deserializer| Seek(&steps).deserialize(deserializer);
        let found = serde_saphyr::with_deserializer_from_str_with_options(&self.text, loader::make_options(), seek);
        let place = match found.err().as_ref().and_then(loader::get_line) {
            _ if self.is_overridden(key) => "as overridden: ".to_owned(),
            Some(line) => format!("line {line}: "),
            None => String::new(),
        };
        let named = if whole.is_empty() { String::new() } else { format!("`{whole}`: ") };
        anyhow!("{}: {place}{named}{message}", self.path.display())
    }

    /// Reads the document strictly, but forgives letter case and hyphens in keys and choices.
    pub fn get<T: DeserializeOwned>(&self) -> Result<T> {
        static UNKNOWN: LazyLock<Regex> =
            LazyLock::new(|| Regex::new("unknown (?:field|variant) `([^`]*)`").expect("valid"));
        let mut value = if self.value.is_null() { Mapping::new().into() } else { self.value.clone() };
        loop {
            let error = match serde_path_to_error::deserialize(&value) {
                Ok(parsed) => return Ok(parsed),
                Err(error) => error,
            };
            let message = error.inner().to_string();
            if UNKNOWN.captures(&message).is_some_and(|found| respell(&mut value, &found[1])) {
                continue;
            }
            let key = match error.path().to_string() {
                key if key == "." => key_at_fault::<T>(&value, &message).unwrap_or_default(),
                key => key,
            };
            return Err(self.error(&key, message));
        }
    }
}

/// The canonical spelling of a key or a choice.
pub(crate) fn fold(word: &str) -> String {
    word.to_lowercase().replace(['-', ' '], "_")
}

/// Folds each key or string that is `word`, and says whether that changed any.
fn respell(value: &mut Value, word: &str) -> bool {
    match value {
        Value::String(text) if text == word => std::mem::replace(text, fold(word)) != *text,
        // All items at once, since `get` deserializes the document again after each call.
        Value::Sequence(items) => {
            items.iter_mut().map(|item| respell(item, word)).filter(|&is_changed| is_changed).count() > 0
        }
        Value::Mapping(keys) if keys.contains_key(word) && !keys.contains_key(fold(word)) => {
            keys.shift_remove(word).is_some_and(|moved| keys.insert(fold(word).into(), moved).is_none())
        }
        Value::Mapping(keys) => keys.values_mut().any(|item| respell(item, word)),
        _ => false,
    }
}

/// serde loses track of keys inside an enum that is tagged by `kind`, so each is tried alone.
fn key_at_fault<T: DeserializeOwned>(value: &Value, message: &str) -> Option<String> {
    let keys = value.as_mapping().filter(|keys| keys.contains_key("kind"))?;
    keys.keys().filter_map(Value::as_str).find_map(|key| {
        let alone: Mapping = keys.clone().into_iter().filter(|(other, _)| other == key || other == "kind").collect();
        T::deserialize(Value::from(alone)).err().filter(|error| error.to_string() == message).map(|_| key.to_owned())
    })
}

/// Fails on reaching a key, since only the parser's errors tell a line.
struct Seek<'a>(&'a [&'a str]);

impl<'de> DeserializeSeed<'de> for Seek<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Seek<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a key")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let (Some((step, rest)), Some(key)) = (self.0.split_first(), map.next_key::<Value>()?) {
            if key.as_str().is_some_and(|key| fold(key) == fold(step)) {
                return map.next_value_seed(Seek(rest));
            }
            map.next_value::<IgnoredAny>()?;
        }
        Err(de::Error::custom("here"))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        if let Some(index) = self.0.first().and_then(|step| step.parse::<usize>().ok()) {
            (0..index).try_for_each(|_| items.next_element::<IgnoredAny>().map(drop))?;
            items.next_element_seed(Seek(&self.0[1..]))?;
        }
        Err(de::Error::custom("here"))
    }
}

// For `#[serde(deserialize_with)]`.

pub fn between<'de, const LOW: usize, const HIGH: usize, D: Deserializer<'de>>(from: D) -> Result<usize, D::Error> {
    let number =
        Value::deserialize(from)?.as_u64().map(|number| number as usize).filter(|number| (LOW..=HIGH).contains(number));
    number.ok_or_else(|| de::Error::custom(format!("expected a whole number from {LOW} to {HIGH}")))
}

pub fn none_or_between<'de, const LOW: usize, const HIGH: usize, D: Deserializer<'de>>(
    from: D,
) -> Result<Option<usize>, D::Error> {
    Option::<Value>::deserialize(from)?.map(between::<LOW, HIGH, _>).transpose().map_err(de::Error::custom)
}

fn number<'de, D: Deserializer<'de>>(from: D, is_valid: fn(f64) -> bool, expected: &str) -> Result<f64, D::Error> {
    let number = Value::deserialize(from)?.as_f64().filter(|&number| number.is_finite() && is_valid(number));
    number.ok_or_else(|| de::Error::custom(format!("expected {expected}, written like 0.5 or 1e-5")))
}

pub fn finite<'de, D: Deserializer<'de>>(from: D) -> Result<f64, D::Error> {
    number(from, |_| true, "a number")
}

pub fn positive<'de, D: Deserializer<'de>>(from: D) -> Result<f64, D::Error> {
    number(from, |number| number > 0.0, "a number above 0")
}

pub fn non_negative<'de, D: Deserializer<'de>>(from: D) -> Result<f64, D::Error> {
    number(from, |number| number >= 0.0, "a number, 0 or above")
}
