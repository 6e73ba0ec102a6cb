//! Strings stored once and known by number.

use std::hash::BuildHasher;
use std::ops::Index;

use hashbrown::{DefaultHashBuilder, HashTable};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Numbers strings in order of first sight. Number 0 is the empty string, which stands for "none" or "unknown".
#[derive(Clone)]
pub struct Lexicon {
    text: String,
    bounds: Vec<usize>,
    ids: HashTable<Entry>,
    hasher: DefaultHashBuilder,
}

impl Default for Lexicon {
    fn default() -> Self {
        let mut lexicon =
            Self { text: String::new(), bounds: vec![0], ids: HashTable::new(), hasher: DefaultHashBuilder::default() };
        lexicon.intern("");
        lexicon
    }
}

/// Most strings are told apart, and the table grows, by the key alone, without a trip to the text.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
struct Entry {
    key: u64,
    id: u32,
}

const LONGEST_IN_KEY: usize = 7;

impl Lexicon {
    pub const WARMED_AT_ONCE: usize = 256;

    pub fn intern(&mut self, word: &str) -> u32 {
        self.intern_by_key(word, self.key(word.as_bytes()))
    }

    #[inline]
    fn intern_by_key(&mut self, word: &str, key: u64) -> u32 {
        self.find_by_key(word, key).unwrap_or_else(|| {
            let id = self.size() as u32;
            self.text.push_str(word);
            self.bounds.push(self.text.len());
            self.ids
                .insert_unique(self.hasher.hash_one(key), Entry { key, id }, |entry| self.hasher.hash_one(entry.key));
            id
        })
    }

    pub fn find(&self, word: &str) -> Option<u32> {
        self.find_by_key(word, self.key(word.as_bytes()))
    }

    /// A short string itself, under its length; or a hash with the top bit set.
    #[inline]
    fn key(&self, word: &[u8]) -> u64 {
        let length = word.len();
        let placed = |at: usize| u64::from(word[at]) << (8 * at);
        let bytes = match (word.first_chunk(), word.last_chunk()) {
            _ if length > LONGEST_IN_KEY => return self.hasher.hash_one(word) | 1 << 63,
            (Some(&first), Some(&last)) => {
                u64::from(u32::from_le_bytes(first)) | u64::from(u32::from_le_bytes(last)) << (8 * (length - 4))
            }
            _ if length > 0 => placed(0) | placed(length / 2) | placed(length - 1),
            _ => 0,
        };
        bytes | (length as u64) << 56
    }

    #[inline]
    fn find_by_key(&self, word: &str, key: u64) -> Option<u32> {
        let is_same = |entry: &Entry| { entry.key } == key && (word.len() <= LONGEST_IN_KEY || &self[entry.id] == word);
        self.ids.find(self.hasher.hash_one(key), is_same).map(|entry| entry.id)
    }

    /// One more than the highest number.
    pub fn size(&self) -> usize {
        self.bounds.len() - 1
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.size() as u32).map(|id| &self[id])
    }

    /// Adds another lexicon's strings, and returns their numbers here.
    pub fn absorb(&mut self, other: &Self) -> Vec<u32> {
        let mut ids = Vec::with_capacity(other.size());
        for words in Vec::from_iter(other.iter()).chunks(Self::WARMED_AT_ONCE) {
            let keys = Vec::from_iter(words.iter().map(|word| self.key(word.as_bytes())));
            let known = |&key: &u64| self.ids.find(self.hasher.hash_one(key), |entry| { entry.key } == key);
            let hashed = keys.iter().filter_map(known).filter(|entry| entry.key >> 63 == 1);
            self.warm(&Vec::from_iter(hashed.map(|entry| entry.id)));
            ids.extend(words.iter().zip(keys).map(|(word, key)| self.intern_by_key(word, key)));
        }
        ids
    }

    /// Brings strings into the cache. In so short a loop the processor waits for many at once, not each in turn.
    pub fn warm(&self, ids: &[u32]) {
        let first_byte = |&id: &u32| self.text.as_bytes().get(self.bounds[id as usize]).copied().unwrap_or(0);
        std::hint::black_box(ids.iter().map(first_byte).fold(0, u8::wrapping_add));
    }
}

impl Index<u32> for Lexicon {
    type Output = str;

    #[inline]
    fn index(&self, id: u32) -> &str {
        &self.text[self.bounds[id as usize]..self.bounds[id as usize + 1]]
    }
}

impl Serialize for Lexicon {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl<'de> Deserialize<'de> for Lexicon {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut lexicon = Self::default();
        for word in Vec::<String>::deserialize(deserializer)? {
            lexicon.intern(&word);
        }
        Ok(lexicon)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_cases(200))]

        #[test]
        fn numbers_follow_first_sight(words in prop::collection::vec("[a\0é]{0,9}", 0..200)) {
            let (mut lexicon, mut seen) = (Lexicon::default(), vec![""]);
            for word in &words {
                let known = seen.iter().position(|other| other == word);
                prop_assert_eq!(lexicon.find(word), known.map(|id| id as u32));
                prop_assert_eq!(lexicon.intern(word) as usize, known.unwrap_or(seen.len()));
                seen.extend(known.is_none().then_some(word.as_str()));
            }
            prop_assert_eq!(Vec::from_iter(lexicon.iter()), seen);
        }
    }
}
