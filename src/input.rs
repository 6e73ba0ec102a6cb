//! Opens users' files as text: decompressed, and decoded by their byte-order mark.

mod compression;
mod invalid_rows;
pub mod json;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
pub use compression::is_file_over_limit;
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
pub use invalid_rows::{InvalidRows, RowLocation, SyntaxError};

use crate::{progress, store};

/// Bytes that should be UTF-8; `decode` checks them.
pub type Input = Box<dyn Read + Send>;

/// Opens a file, or standard input for `-`. `encoding` is a label such as `latin1`, for a file that is not Unicode.
pub fn open(path: &Path, encoding: Option<&str>) -> Result<Input> {
    store::register_input(path);
    let attempt = || -> Result<Input> {
        let raw: Input = if path == Path::new("-") {
            Box::new(std::io::stdin())
        } else {
            let file = File::open(path)?;
            let found = file.metadata()?;
            ensure!(!found.is_dir(), "it is a folder; name a file");
            if found.len() < 1 << 24 {
                Box::new(file)
            } else {
                let name = path.file_name().unwrap_or_default().display();
                Box::new(progress::byte_bar(format!("Reading {name}"), found.len()).wrap_read(file))
            }
        };
        let plain = compression::decompress(raw)?;
        let known = |label: &str| {
            Encoding::for_label(label.as_bytes())
                .with_context(|| format!("`{label}` is not an encoding; try utf-8, latin1 or windows-1252"))
        };
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(encoding.map(known).transpose()?).bom_override(true).utf8_passthru(true).strip_bom(true);
        Ok(Box::new(decoder.build(plain)))
    };
    attempt().with_context(|| format!("could not read {}", path.display()))
}

/// Checks that bytes which begin on `first_line` of a file are text.
pub fn decode(bytes: &[u8], first_line: usize) -> Result<&str> {
    let line = |offset: usize| first_line + count_lines(&bytes[..offset]);
    if let Some(offset) = memchr::memchr(0, bytes) {
        return Err(anyhow!("line {}: this is binary data, not text; save it as UTF-8 text", line(offset)));
    }
    str::from_utf8(bytes).map_err(|error| {
        anyhow!(
            "line {}: the text is not UTF-8; save it as UTF-8, or convert it with `iconv -f WINDOWS-1252 -t UTF-8`",
            line(error.valid_up_to())
        )
    })
}

pub fn count_lines(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}

/// A whole file as text, refused past `limit` bytes.
pub fn read_text(path: &Path, limit: usize) -> Result<String> {
    read_encoded(path, None, limit)
}

pub fn read_encoded(path: &Path, encoding: Option<&str>, limit: usize) -> Result<String> {
    let describe_limit = || format!("{} is over the limit of {} MB for such a file", path.display(), limit >> 20);
    let describe_failure = || format!("could not read {}", path.display());
    ensure!(!is_file_over_limit(path, limit as u64).with_context(describe_failure)?, describe_limit());
    let mut bytes = Vec::new();
    let read = open(path, encoding)?.take(limit as u64 + 1).read_to_end(&mut bytes);
    read.with_context(describe_failure)?;
    ensure!(bytes.len() <= limit, describe_limit());
    decode(&bytes, 1).with_context(|| path.display().to_string())?;
    Ok(String::from_utf8(bytes)?)
}

/// Returns up to `byte_count` decompressed bytes, to identify a file without registering it as an input.
pub fn read_prefix(path: &Path, byte_count: u64) -> std::io::Result<Vec<u8>> {
    let mut prefix = Vec::new();
    compression::decompress(Box::new(File::open(path)?))?.take(byte_count).read_to_end(&mut prefix)?;
    Ok(prefix)
}

/// Returns the extension in lower case, ignoring a final `.gz` or `.zst`.
pub fn get_extension(path: &Path) -> String {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    if matches!(&*extension, "gz" | "zst") { get_extension(&path.with_extension("")) } else { extension }
}
