//! The other columns of a document's row. They are stored once a document, and a long cell is exported once.

use hashbrown::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Findings, Quote};
use crate::text::Document;

/// A cell with more characters than this is not repeated. Titles and URLs are shorter.
const MAX_REPEATED_CELL_LENGTH: usize = 500;

/// Cells by column name, in the order of the input.
pub type Cells = Map<String, Value>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Columns {
    /// A key of `Findings::columns`.
    Document(usize),
    /// As in exports, and in the findings of format 1.
    Inline(Cells),
}

fn collect_cells(document: &Document) -> Cells {
    document.columns.iter().map(|(name, cell)| (name.clone(), Value::from(cell.as_str()))).collect()
}

/// Copies cells into the records of one output, with `null` for a long cell that an earlier record holds.
#[derive(Default)]
pub struct CellCopier {
    copied_documents: HashSet<usize>,
}

impl CellCopier {
    pub fn copy_cells<'a>(&mut self, document_index: usize, cells: impl Iterator<Item = (&'a str, &'a str)>) -> Cells {
        let is_repeat = !self.copied_documents.insert(document_index);
        let copy_cell = |(name, cell): (&str, &str)| {
            let is_omitted = is_repeat && cell.chars().nth(MAX_REPEATED_CELL_LENGTH).is_some();
            (name.to_owned(), if is_omitted { Value::Null } else { cell.into() })
        };
        cells.map(copy_cell).collect()
    }
}

impl Findings {
    /// The name and text of each cell in the row that `quote` comes from. Omitted cells are left out.
    pub fn get_cells<'a>(&'a self, quote: &'a Quote) -> impl Iterator<Item = (&'a str, &'a str)> {
        let cells = match &quote.columns {
            Columns::Document(document_index) => self.columns.get(document_index),
            Columns::Inline(cells) => Some(cells),
        };
        iterate_cells(cells)
    }

    /// The names of the columns in the triples' evidence, in order of first use.
    pub fn list_column_names(&self) -> Vec<&str> {
        let evidence = self.triples.iter().flat_map(|triple| &triple.evidence);
        let names = evidence.flat_map(|evidence| self.get_cells(&evidence.quote)).map(|(name, _)| name);
        let mut seen = HashSet::new();
        names.filter(|name| seen.insert(*name)).collect()
    }

    /// Moves the cells of each quote to `columns`, where the quotes of one document share them.
    pub fn share_columns(&mut self) {
        let mut shared = std::mem::take(&mut self.columns);
        let mut index_by_source = HashMap::new();
        self.visit_quotes(|quote| {
            let Columns::Inline(cells) = &mut quote.columns else { return };
            if cells.is_empty() {
                return;
            }
            let known_index = index_by_source.get(&quote.source).copied().filter(|index| shared[index] == *cells);
            let document_index = known_index.unwrap_or_else(|| shared.last_key_value().map_or(0, |(last, _)| last + 1));
            shared.entry(document_index).or_insert_with(|| std::mem::take(cells));
            index_by_source.insert(quote.source.clone(), document_index);
            quote.columns = Columns::Document(document_index);
        });
        self.columns = shared;
    }

    /// Gives each quote its own copy of the selected columns, as exports show them.
    pub fn inline_columns(&mut self, is_selected: impl Fn(&str) -> bool) {
        let shared = std::mem::take(&mut self.columns);
        let mut copier = CellCopier::default();
        self.visit_quotes(|quote| {
            if let Columns::Document(document_index) = quote.columns {
                let cells = iterate_cells(shared.get(&document_index)).filter(|(name, _)| is_selected(name));
                quote.columns = Columns::Inline(copier.copy_cells(document_index, cells));
            }
        });
    }

    /// Each triple's best evidence comes first, since a table has columns only for that.
    fn visit_quotes(&mut self, mut visit: impl FnMut(&mut Quote)) {
        for evidence in self.triples.iter_mut().filter_map(|triple| triple.evidence.first_mut()) {
            visit(&mut evidence.quote);
        }
        for evidence in self.triples.iter_mut().flat_map(|triple| triple.evidence.iter_mut().skip(1)) {
            visit(&mut evidence.quote);
        }
        for quote in self.unnamed.iter_mut().flat_map(|group| &mut group.examples) {
            visit(quote);
        }
    }

    /// Stores the cells of each of `documents` that a quote refers to.
    pub fn store_columns(&mut self, documents: &[Document]) {
        let mut shared = std::mem::take(&mut self.columns);
        self.visit_quotes(|quote| {
            if let Columns::Document(document_index) = quote.columns {
                shared.entry(document_index).or_insert_with(|| collect_cells(&documents[document_index]));
            }
        });
        self.columns = shared;
    }
}

fn iterate_cells(cells: Option<&Cells>) -> impl Iterator<Item = (&str, &str)> {
    cells.into_iter().flatten().filter_map(|(name, cell)| Some((name.as_str(), cell.as_str()?)))
}
