//! GloVe's text format: a word, then its numbers, on each line.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::corpus::Lexicon;
use crate::input;

const MAX_LINE_BYTES: u64 = 1 << 20;

/// The vector of each word of `words` that the file has. Of two spellings that fold to one word, the first wins.
pub fn read_word_vectors(
    path: &Path,
    words: &Lexicon,
    lowercase: bool,
    dimension: usize,
) -> Result<Vec<(u32, Vec<f32>)>> {
    let mut lines = BufReader::new(input::open(path, None)?);
    let (mut found, mut is_found, mut bytes) = (Vec::new(), vec![false; words.size()], Vec::new());
    let mut read = || -> Result<()> {
        for line in 1.. {
            bytes.clear();
            if (&mut lines).take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes)? == 0 {
                break;
            }
            let cells: Vec<_> = input::decode(&bytes, line)?.split_ascii_whitespace().collect();
            // word2vec's text files begin with their size.
            if cells.is_empty() || line == 1 && cells.len() == 2 && cells[0].parse::<u64>().is_ok() {
                continue;
            }
            // A few of GloVe's words hold spaces, but no part of those after the first is a number.
            let width =
                cells[1..].iter().rev().take_while(|cell| cell.ends_with(|last: char| last.is_ascii_digit())).count();
            ensure!(
                width == dimension || width > dimension && line > 2,
                "line {line}: expected a word and {dimension} numbers but found {width}; set `model.pcnn.word_dimension` \
                 to the file's"
            );
            let (word, numbers) = cells.split_at(cells.len() - dimension);
            let word = if lowercase { word.join(" ").to_lowercase() } else { word.join(" ") };
            if let Some(id) = words.find(&word).filter(|&id| !std::mem::replace(&mut is_found[id as usize], true)) {
                let vector: Option<_> =
                    numbers.iter().map(|cell| cell.parse().ok().filter(|x: &f32| x.is_finite())).collect();
                found.push((id, vector.with_context(|| format!("line {line}: expected numbers after {word:?}"))?));
            }
        }
        ensure!(!found.is_empty(), "it has none of the corpus's words; expected a word and its numbers on each line");
        Ok(())
    };
    read().with_context(|| path.display().to_string())?;
    Ok(found)
}
