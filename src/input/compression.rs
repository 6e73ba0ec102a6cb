//! Decompresses gzip and zstd streams, up to a maximum compression ratio.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::Input;

/// Text compresses by a factor of 3 to 10, and indented JSON by up to about 50.
const MAX_COMPRESSION_RATIO: u64 = 200;
/// Output up to this size is accepted at any ratio.
const UNCHECKED_BYTES: u64 = 64 << 20;
const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];
const ZSTD_MAGIC: &[u8] = &[0x28, 0xb5, 0x2f, 0xfd];

/// Whether a file is over `max_bytes` once decompressed. It is streamed, so a refusal takes no memory. A pipe can be
/// read only once, and gives `false`.
pub fn is_file_over_limit(path: &Path, max_bytes: u64) -> io::Result<bool> {
    let stored_bytes = path.metadata().ok().filter(|metadata| metadata.is_file()).map_or(0, |metadata| metadata.len());
    if stored_bytes > max_bytes || stored_bytes.saturating_mul(MAX_COMPRESSION_RATIO) <= max_bytes {
        return Ok(stored_bytes > max_bytes);
    }
    let mut source = BufReader::new(File::open(path)?);
    if ![GZIP_MAGIC, ZSTD_MAGIC].iter().any(|magic| source.fill_buf().is_ok_and(|start| start.starts_with(magic))) {
        return Ok(false);
    }
    Ok(io::copy(&mut decompress(Box::new(source))?.take(max_bytes + 1), &mut io::sink())? > max_bytes)
}

/// Returns the decompressed bytes if `source` starts with the magic number of gzip or zstd, and `source` otherwise.
pub fn decompress(source: Input) -> io::Result<Input> {
    let compressed_bytes = Arc::new(AtomicU64::new(0));
    let mut source = BufReader::new(CountingReader { source, byte_count: compressed_bytes.clone() });
    let decoder: Input = match source.fill_buf()? {
        start if start.starts_with(GZIP_MAGIC) => Box::new(flate2::bufread::MultiGzDecoder::new(source)),
        start if start.starts_with(ZSTD_MAGIC) => Box::new(zstd::Decoder::with_buffer(source)?),
        _ => return Ok(Box::new(source)),
    };
    Ok(Box::new(RatioLimitedReader { decoder, compressed_bytes, decompressed_bytes: 0 }))
}

struct CountingReader {
    source: Input,
    byte_count: Arc<AtomicU64>,
}

impl Read for CountingReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.source.read(buffer)?;
        self.byte_count.fetch_add(length as u64, Ordering::Relaxed);
        Ok(length)
    }
}

struct RatioLimitedReader {
    decoder: Input,
    compressed_bytes: Arc<AtomicU64>,
    decompressed_bytes: u64,
}

impl Read for RatioLimitedReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.decoder.read(buffer)?;
        self.decompressed_bytes += length as u64;
        let max_bytes = UNCHECKED_BYTES.max(MAX_COMPRESSION_RATIO * self.compressed_bytes.load(Ordering::Relaxed));
        if self.decompressed_bytes > max_bytes {
            return Err(io::Error::other(format!(
                "the compression ratio is over the limit of {MAX_COMPRESSION_RATIO}; if you trust the file, decompress \
                 it first"
            )));
        }
        Ok(length)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn size_limit_applies_to_the_decompressed_bytes() {
        let text: String = (0..10_000).map(|number| format!("{number}\n")).collect();
        let byte_count = text.len() as u64;
        let file = tempfile::NamedTempFile::new().unwrap();
        for contents in [zstd::encode_all(text.as_bytes(), 3).unwrap(), text.into_bytes()] {
            std::fs::write(&file, contents).unwrap();
            assert!(is_file_over_limit(file.path(), byte_count - 1).unwrap());
            assert!(!is_file_over_limit(file.path(), byte_count).unwrap());
        }
    }
}
