//! Entity types, whatever a corpus calls them.

use serde::{Deserialize, Serialize};

pub const THING: &str = "THING";

/// A type's usual name here. Unknown types keep their own, and a mention with none is a THING.
pub fn usual(kind: &str) -> String {
    let kind = kind.to_uppercase();
    let usual = match kind.as_str() {
        "PERSON" | "PEOP" | "PEOPLE" => "PER",
        "ORGANIZATION" | "ORGANISATION" | "COMPANY" => "ORG",
        "LOCATION" | "PLACE" | "GPE" | "FAC" | "CITY" | "COUNTRY" | "STATE_OR_PROVINCE" => "LOC",
        "MISCELLANEOUS" | "OTHER" | "EVENT" | "PRODUCT" | "WORK_OF_ART" | "LAW" => "MISC",
        "NORP" => "NATIONALITY",
        "TIME" => "DATE",
        "NUM" | "NUMBER" | "CARDINAL" => "QUANTITY",
        "UNK" | "UNKNOWN" | "NONE" | "O" | "" => THING,
        _ => return kind,
    };
    usual.to_owned()
}

/// Dates and amounts, which can only be a tail.
pub fn is_value(kind: &str) -> bool {
    matches!(kind, "DATE" | "MONEY" | "PERCENT" | "QUANTITY")
}

/// The types that one end of a relation may have. Empty allows all, and `NAME` all that are not dates or amounts.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Kinds(pub Vec<String>);

impl Kinds {
    /// `kind` is a usual name.
    pub fn allow(&self, kind: &str) -> bool {
        // "French" stands for France.
        let fits =
            |own: &String| own == kind || (own == "NAME" && !is_value(kind)) || (own == "LOC" && kind == "NATIONALITY");
        self.0.is_empty() || self.0.iter().any(fits)
    }

    /// Adds a usual type that is not yet allowed. An empty list becomes that one type.
    pub fn add(&mut self, kind: &str) {
        let kind = if kind == "NATIONALITY" { "LOC" } else { kind };
        if self.0.is_empty() || !self.allow(kind) {
            self.0.push(kind.to_owned());
        }
    }

    pub fn is_any_name(&self) -> bool {
        self.0.iter().any(|kind| kind == "NAME")
    }

    pub fn overlap(&self, other: &Self) -> bool {
        self.0.is_empty() || self.0.iter().any(|k| other.allow(k)) || other.0.iter().any(|k| self.allow(k))
    }
}

impl<'de> Deserialize<'de> for Kinds {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected a type or a list of types, such as [PER, ORG]")]
        enum Typed {
            One(String),
            Many(Vec<String>),
        }
        let kinds = match Option::deserialize(deserializer)? {
            Some(Typed::One(kinds)) => kinds.split(',').map(str::to_owned).collect(),
            Some(Typed::Many(kinds)) => kinds,
            None => Vec::new(),
        };
        Ok(Self(kinds.iter().map(|kind| kind.trim()).filter(|kind| !kind.is_empty()).map(usual).collect()))
    }
}
