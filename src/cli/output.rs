//! An output's extension names its format, and a final `.gz` or `.zst` its compression.

use std::io::Write;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::input::get_extension;

/// Extensions by which other programs choose a parser.
const FORMAT_EXTENSIONS: &str = "csv tsv json jsonl ndjson ttl turtle graphml html htm xml yaml yml md \
    rdf owl nt nq n3 trig jsonld gexf gml dot cypher sql conll conllu \
    xlsx xlsm xlsb xls ods numbers parquet feather arrow avro orc h5 pkl rds dta sav sqlite db duckdb \
    pdf doc docx odt rtf pptx png jpg svg zip tar tgz bz2 xz 7z rar lz4 br";

/// Whether `path` is one of the usual names of standard output.
pub fn is_stdout(path: &Path) -> bool {
    ["-", "/dev/stdout", "/dev/fd/1"].iter().any(|name| path.as_os_str() == *name)
}

/// Fails if the extension of `path` names a known format and is not in `accepted`, whose first item is suggested.
pub fn check_extension(path: &Path, accepted: &[&str]) -> Result<()> {
    let extension = get_extension(path);
    ensure!(
        accepted.contains(&&*extension) || !FORMAT_EXTENSIONS.split_whitespace().any(|known| known == extension),
        "refusing to write {}: the content would not be .{extension}; use the extension .{}",
        path.display(),
        accepted[0]
    );
    Ok(())
}

#[derive(Clone, Copy)]
pub enum Compression {
    Gzip,
    Zstd,
}

impl Compression {
    pub fn from_path(path: &Path) -> Option<Self> {
        match &*path.extension()?.to_str()?.to_lowercase() {
            "gz" => Some(Self::Gzip),
            "zst" => Some(Self::Zstd),
            _ => None,
        }
    }

    /// Compresses into `out` all that `write` writes.
    pub fn encode(self, out: &mut dyn Write, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        match self {
            Self::Gzip => {
                let mut encoder = flate2::write::GzEncoder::new(out, flate2::Compression::default());
                write(&mut encoder)?;
                encoder.finish()?;
            }
            Self::Zstd => {
                let mut encoder = zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                write(&mut encoder)?;
                encoder.finish()?;
            }
        }
        Ok(())
    }
}
