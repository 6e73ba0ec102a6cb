//! Cuts a stream into blocks of whole lines, so that threads can parse them apart.

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::input;

const BLOCK_BYTES: usize = if cfg!(test) { 1 << 12 } else { 1 << 21 };
const MAX_LINE_BYTES: usize = 16 << 20;
/// For layouts that are one JSON value or one table, which are held in memory while they are parsed.
const MAX_WHOLE_BYTES: usize = 2 << 30;

pub struct Block {
    bytes: Vec<u8>,
    pub first_line: usize,
    /// Whether it stops inside a line of over `MAX_LINE_BYTES`.
    is_cut: bool,
}

impl Block {
    pub fn text(&self) -> Result<&str> {
        // The cut may fall inside a character.
        let whole = |byte: &u8| byte.is_ascii() || !self.is_cut;
        let end = self.bytes.iter().rposition(whole).map_or(0, |last| last + 1);
        input::decode(&self.bytes[..end], self.first_line)
    }
}

pub struct Blocks<R> {
    input: BufReader<R>,
    line: usize,
    was_cut: bool,
    path: Option<PathBuf>,
}

impl<R: Read> Blocks<R> {
    pub fn new(input: R) -> Self {
        Self { input: BufReader::new(input), line: 1, was_cut: false, path: None }
    }

    /// Lets `join` refuse a file that is too large without holding it in memory.
    pub fn with_path(self, path: &Path) -> Self {
        Self { path: Some(path.to_owned()), ..self }
    }

    /// The start of the file, to tell its layout from. One line can be a whole JSON array, so it may be cut.
    pub fn first(&mut self) -> Result<Block> {
        let mut bytes = Vec::with_capacity(BLOCK_BYTES + 1024);
        (&mut self.input).take(BLOCK_BYTES as u64).read_to_end(&mut bytes)?;
        self.was_cut = (&mut self.input).take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut bytes)? == MAX_LINE_BYTES;
        end_lines_with_newlines(&mut bytes);
        let first_line = self.line;
        self.line += input::count_lines(&bytes);
        Ok(Block { bytes, first_line, is_cut: self.was_cut })
    }

    pub fn next_lines(&mut self) -> Result<Option<Block>> {
        let block = if self.was_cut { None } else { Some(self.first()?) };
        let (line, limit) = (self.line, MAX_LINE_BYTES >> 20);
        ensure!(!self.was_cut, "line {line}: the line is over the limit of {limit} MB; put one pair on each line");
        Ok(block.filter(|block| !block.bytes.is_empty()))
    }

    /// The whole file, given its first block.
    pub fn join(self, first: Block) -> Result<String> {
        let check_size = |is_over_limit: bool| {
            ensure!(
                !is_over_limit,
                "this layout is limited to {} GB a file; split it, or save it as JSON Lines or the TSV",
                MAX_WHOLE_BYTES >> 30
            );
            Ok(())
        };
        if let Some(path) = &self.path {
            check_size(input::is_file_over_limit(path, MAX_WHOLE_BYTES as u64)?)?;
        }
        let (start, mut bytes) = (first.bytes.len(), first.bytes);
        self.input.take(MAX_WHOLE_BYTES as u64).read_to_end(&mut bytes)?;
        check_size(bytes.len() > MAX_WHOLE_BYTES)?;
        end_lines_with_newlines(&mut bytes[start..]);
        input::decode(&bytes, 1)?;
        Ok(String::from_utf8(bytes)?)
    }
}

/// Excel's Macintosh formats end each line with a carriage return alone.
fn end_lines_with_newlines(bytes: &mut [u8]) {
    if !bytes.contains(&b'\n') {
        bytes.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
    }
}
