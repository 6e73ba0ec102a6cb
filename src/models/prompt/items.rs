//! A corpus's distinct pairs, named by their content.

use hashbrown::HashMap;
use rayon::prelude::*;
use sha2::{Digest, Sha256};

use crate::cluster::Item;
use crate::corpus::{Corpus, Pair};
use crate::models::etype::{commonest_first, type_pair};

/// Rarer type pairs than these count as untyped.
const MOST_TYPE_PAIRS: usize = 128;

/// The corpus's commonest type pairs, the first of which is number 1.
pub(super) fn common_type_pairs(corpus: &Corpus) -> Vec<[String; 2]> {
    commonest_first(corpus).into_iter().filter(|names| *names != ["", ""]).take(MOST_TYPE_PAIRS).collect()
}

/// Saved runs hold these hashes, so this must not change.
fn hash(parts: &[&str]) -> u64 {
    let digest =
        parts.iter().fold(Sha256::new(), |digest, part| digest.chain_update(part).chain_update([0xff])).finalize();
    u64::from_le_bytes(std::array::from_fn(|index| digest[index]))
}

/// One item for each pair.
pub(super) fn items(corpus: &Corpus, type_pairs: &[[String; 2]]) -> Vec<Item> {
    let numbers: HashMap<_, _> = type_pairs.iter().zip(1..).collect();
    let item = |pair: &Pair| {
        let (sentence, types) = (corpus.sentence_text(pair.sentence), type_pair(corpus, pair));
        let [head, tail] = [pair.head, pair.tail].map(|mention| corpus.text(mention.name));
        Item {
            key: hash(&[&sentence, head, tail, &types[0], &types[1]]),
            sentence: hash(&[&sentence]),
            head: hash(&[&head.to_lowercase()]),
            tail: hash(&[&tail.to_lowercase()]),
            types: numbers.get(&types).copied().unwrap_or(Item::UNTYPED),
        }
    };
    corpus.pairs().par_iter().map(item).collect()
}

/// The first pair with each key that is wanted, and its item.
pub(super) fn distinct(corpus: &Corpus, items: &[Item], is_wanted: impl Fn(u64) -> bool) -> (Vec<Pair>, Vec<Item>) {
    let mut seen = hashbrown::HashSet::new();
    corpus.pairs().iter().zip(items).filter(|(_, item)| is_wanted(item.key) && seen.insert(item.key)).unzip()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_hash_is_the_start_of_sha256() {
        // int.from_bytes(hashlib.sha256(b"a\xffb\xff").digest()[:8], "little")
        assert_eq!(super::hash(&["a", "b"]), 2577660041074733704);
    }
}
