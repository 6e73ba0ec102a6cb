use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, ValueEnum};

use super::output::{Compression, check_extension, is_stdout};
use super::{Machine, print};
use crate::discover::{self, Folder};
use crate::input::get_extension;
use crate::progress;
use crate::relations::Findings;
use crate::relations::export::{self, TableOptions};

/// Write a run's verified triples, with their evidence
#[derive(Args)]
#[command(after_help = "\
Examples:
  relmine export runs/articles --out triples.csv --columns id,date
  relmine export runs/articles --format jsonl --relation 'born in' | jq .head
  relmine export runs/articles --format neo4j --out import/")]
pub struct Export {
    run: PathBuf,
    /// [default: by the extension of --out, or else csv]
    #[arg(long, ignore_case = true)]
    format: Option<Format>,
    /// A file, compressed if it ends in .gz or .zst, or for neo4j a directory [default: standard output]
    #[arg(long, value_name = "PATH")]
    out: Option<PathBuf>,
    /// Only this relation; give it again for more
    #[arg(long, value_name = "NAME")]
    relation: Vec<String>,
    /// Only triples with at least this confidence
    #[arg(long, value_name = "P", default_value_t = 0.0)]
    min_confidence: f32,
    /// Only these of the documents' other columns, separated by commas; '' for none [default: all]
    #[arg(long, value_name = "NAMES")]
    columns: Option<Vec<String>>,
    /// What Turtle's addresses start with
    #[arg(long, value_name = "IRI", default_value = export::DEFAULT_BASE)]
    base: String,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// A row for each triple
    Csv,
    /// The same, separated by tabs
    Tsv,
    /// An array of triples
    Json,
    /// A line for each triple
    Jsonl,
    /// RDF
    #[value(alias = "ttl")]
    Turtle,
    /// For Gephi, Cytoscape and NetworkX
    Graphml,
    /// nodes.csv and relationships.csv, for neo4j-admin
    Neo4j,
    /// Training data; with --out, NAME_rel2id.json goes beside it
    Opennre,
}

impl Format {
    /// The extensions that suit the format, the usual one first.
    fn get_extensions(self) -> &'static [&'static str] {
        match self {
            Self::Csv => &["csv", "txt", ""],
            Self::Tsv => &["tsv", "tab"],
            Self::Json => &["json"],
            Self::Jsonl | Self::Opennre => &["jsonl", "ndjson", "json"],
            Self::Turtle => &["ttl", "turtle", "n3"],
            Self::Graphml => &["graphml", "xml"],
            Self::Neo4j => &["neo4j"],
        }
    }

    fn from_path(path: &Path) -> Result<Self> {
        let extension = get_extension(path);
        let by_name = Self::from_str(&extension, true).ok();
        let by_extension = Self::value_variants().iter().find(|format| format.get_extensions().contains(&&*extension));
        by_name.or(by_extension.copied()).with_context(|| {
            format!(
                "cannot export as .{extension}; end --out in .csv, which spreadsheets open, or in .tsv, .json, .jsonl, \
                 .ttl or .graphml, or give --format"
            )
        })
    }
}

impl Export {
    pub fn run(mut self, machine: Machine) -> Result<()> {
        ensure!((0.0..=1.0).contains(&self.min_confidence), "--min-confidence is a probability, from 0 to 1");
        let folder = Folder::open(self.run.clone())?;
        // First, since it matters more than the format that a path would destroy something.
        self.out.iter().try_for_each(|path| folder.check_output(path))?;
        self.out.take_if(|path| is_stdout(path));
        let format = match (self.format, &self.out) {
            (Some(format), _) => format,
            (None, Some(path)) => Format::from_path(path)?,
            (None, None) => Format::Csv,
        };
        let [main_path, second_path] = self.list_output_paths(format)?;
        for path in main_path.iter().chain(&second_path).filter(|&path| Some(path) != self.out.as_ref()) {
            folder.check_output(path)?;
        }

        let mut findings = discover::findings(&folder, || machine.compute())?;
        let selected_columns = self.select_columns(&findings)?;
        self.filter_triples(&mut findings)?;
        findings.inline_columns(|name| selected_columns.iter().any(|selected| selected == name));

        print::to(main_path.as_deref(), |out| self.write_main_file(format, &findings, out))?;
        if let Some(path) = &second_path {
            let write = if format == Format::Neo4j { export::neo4j_relationships } else { export::opennre_relations };
            print::to(Some(path), |out| write(&findings, out))?;
        }
        if let Some(path) = &self.out {
            let triple_count = progress::count(findings.triples.len());
            progress::note(format!("Triples written to {}: {triple_count}", path.display()));
        }
        let column_names = findings.list_column_names();
        if format != Format::Opennre && !column_names.is_empty() {
            progress::note(format!("Columns copied from the documents: {column_names:?}. --columns narrows them."));
        }
        Ok(())
    }

    /// The main file, which is `None` for standard output, and the second file of the formats that have one.
    fn list_output_paths(&self, format: Format) -> Result<[Option<PathBuf>; 2]> {
        let Some(out) = &self.out else {
            ensure!(format != Format::Neo4j, "Neo4j imports two files; give a directory for them with --out");
            return Ok([None, None]);
        };
        if format == Format::Neo4j {
            let has_file_extension = check_extension(out, &[""]).is_err() || Compression::from_path(out).is_some();
            let has_trailing_slash = out.as_os_str().as_encoded_bytes().ends_with(b"/");
            let is_directory = if out.exists() { out.is_dir() } else { has_trailing_slash || !has_file_extension };
            ensure!(is_directory, "Neo4j imports two files; expected a directory for --out, such as import/");
            return Ok(["nodes.csv", "relationships.csv"].map(|name| Some(out.join(name))));
        }
        check_extension(out, format.get_extensions())?;
        let is_device = out.starts_with("/dev/fd") || out.parent() == Some("/dev".as_ref());
        let has_second_file = format == Format::Opennre && !is_device && (out.is_file() || !out.exists());
        let uncompressed = if Compression::from_path(out).is_some() { out.with_extension("") } else { out.clone() };
        let second_name = format!("{}_rel2id.json", uncompressed.file_stem().unwrap_or_default().display());
        Ok([Some(out.clone()), has_second_file.then(|| out.with_file_name(second_name))])
    }

    fn select_columns(&self, findings: &Findings) -> Result<Vec<String>> {
        let available = findings.list_column_names();
        let Some(arguments) = &self.columns else { return Ok(available.into_iter().map(str::to_owned).collect()) };
        let mut selected = Vec::new();
        for argument in arguments {
            // A column's name may itself contain a comma.
            let names =
                if available.contains(&&**argument) { vec![&**argument] } else { argument.split(',').collect() };
            for name in names.into_iter().map(str::trim).filter(|name| !name.is_empty()) {
                if !available.contains(&name) && !findings.triples.is_empty() {
                    bail!("--columns: the documents have no column {name:?}; they have {available:?}");
                }
                selected.push(name.to_owned());
            }
        }
        Ok(selected)
    }

    fn filter_triples(&self, findings: &mut Findings) -> Result<()> {
        for name in &self.relation {
            let is_known = findings.relations.iter().any(|relation| relation.name == *name);
            ensure!(
                is_known,
                "there is no relation {name:?}; `relmine relations {}` lists them",
                print::quoted(&self.run)
            );
        }
        findings.retain(|triple| {
            triple.confidence >= self.min_confidence
                && (self.relation.is_empty() || self.relation.contains(&triple.relation))
        });
        Ok(())
    }

    fn write_main_file(&self, format: Format, findings: &Findings, out: &mut dyn Write) -> Result<()> {
        match format {
            Format::Csv | Format::Tsv => {
                let delimiter = if format == Format::Csv { b',' } else { b'\t' };
                let options = TableOptions { delimiter, has_byte_order_mark: self.out.is_some() };
                let added_columns = export::write_table(findings, options, out)?;
                if !added_columns.is_empty() {
                    progress::note(format!("Cells too long for a spreadsheet continue in {added_columns:?}."));
                }
                Ok(())
            }
            Format::Json => export::write_json_array(findings, out),
            Format::Jsonl => export::jsonl(findings, out),
            Format::Turtle => export::turtle(findings, &self.base, out),
            Format::Graphml => export::graphml(findings, out),
            Format::Neo4j => export::neo4j_nodes(findings, out),
            Format::Opennre => export::opennre(findings, out),
        }
    }
}
