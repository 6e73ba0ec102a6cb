//! The gold labels and any tool's clusters, from two files of one value a line or from two tables.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use hashbrown::HashSet;

use crate::corpus::{Labels, Lexicon};
use crate::sheet::{Row, SAMPLE_ROWS, Sheet, folded, unquoted};
use crate::{input, progress};

const MAX_BYTES: usize = 2 << 30;
const MAX_LINES: usize = 10_000_000;
const LABEL_NAMES: &[&str] =
    &["gold", "goldlabel", "truelabel", "ytrue", "label", "labels", "relation", "class", "target"];
const CLUSTER_NAMES: &[&str] =
    &["cluster", "clusters", "clusterid", "found", "pred", "prediction", "predicted", "predictedlabel", "ypred"];
/// pandas leaves its index unnamed, and calls it "Unnamed: 0" after a round trip.
const ID_NAMES: &[&str] = &["", "unnamed0", "id", "index", "idx", "pair", "row"];
/// The names that identify a row in any column, besides those that end in `id`.
const KEY_NAMES: &[&str] = &["index", "idx", "pair", "row", "sentence", "text"];

#[derive(Clone, Copy)]
pub struct LabelFile<'a> {
    pub path: &'a Path,
    /// The column to read. Giving one makes the file a table whatever its extension.
    pub column: Option<&'a str>,
}

/// How the column is chosen in one of the two files.
struct Role {
    option: &'static str,
    /// In order of preference. The other role's names are not tried, since a table of clusters often keeps the labels.
    column_names: &'static [&'static str],
}

const GOLD: Role = Role { option: "--gold-column", column_names: LABEL_NAMES };
const FOUND: Role = Role { option: "--found-column", column_names: CLUSTER_NAMES };

struct Entry {
    line: usize,
    id: Option<String>,
    value: String,
}

#[derive(Default)]
struct LabelColumn {
    entries: Vec<Entry>,
    /// The name and the cells of each other column that identifies the rows.
    key_columns: Vec<(String, Vec<String>)>,
    /// Whether the first entry of a one-column table could also be its header.
    may_start_with_header: bool,
}

/// Fails if the first line of `column` may be a header, unless the length of `other` shows that it is a value.
fn check_first_line(path: &Path, column: &LabelColumn, other: &LabelColumn, role: &Role) -> Result<()> {
    let is_one_longer = column.entries.len() == other.entries.len() + 1;
    ensure!(
        !column.may_start_with_header || !other.may_start_with_header && !is_one_longer,
        "{}: line 1 could be a header or a value; give {} {:?} if it is a header, or name the file .txt if it is a value",
        path.display(),
        role.option,
        column.entries[0].value
    );
    Ok(())
}

/// Returns the name of a key column that has the same cells in both files, but in another order.
fn find_reordered_column<'a>(gold: &'a LabelColumn, found: &LabelColumn) -> Option<&'a str> {
    fn sort_cells(cells: &[String]) -> Vec<&String> {
        let mut sorted_cells = Vec::from_iter(cells);
        sorted_cells.sort_unstable();
        sorted_cells
    }
    gold.key_columns.iter().find_map(|(name, gold_cells)| {
        let (_, found_cells) = found.key_columns.iter().find(|(other_name, _)| folded(other_name) == folded(name))?;
        (gold_cells != found_cells && sort_cells(gold_cells) == sort_cells(found_cells)).then_some(name.as_str())
    })
}

/// Returns the label id and the cluster id of each row that has a gold label.
pub fn read_label_files(gold: LabelFile, found: LabelFile) -> Result<Vec<(u32, u32)>> {
    let gold_column = read_column(gold, &GOLD)?;
    let found_column = read_column(found, &FOUND)?;
    let gold_entries = &gold_column.entries;
    let found_entries = &found_column.entries;
    let gold_name = gold.path.display();
    let found_name = found.path.display();
    check_first_line(gold.path, &gold_column, &found_column, &GOLD)?;
    check_first_line(found.path, &found_column, &gold_column, &FOUND)?;
    // A blank gold line is a pair without a label, so the files may differ in length only by final blank lines.
    let count_entries =
        |entries: &[Entry]| entries.iter().rposition(|entry| !entry.value.is_empty()).map_or(0, |last| last + 1);
    let gold_count = count_entries(gold_entries);
    let found_count = count_entries(found_entries);
    ensure!(
        gold_count <= found_count && found_count <= gold_entries.len(),
        "{gold_name} has {gold_count} lines and {found_name} has {found_count}, not counting a header; give each one \
         line for each pair"
    );
    let mut labels = Labels::default();
    let mut clusters = Lexicon::default();
    let mut pairs = Vec::new();
    let mut unlabelled_count = 0;
    for (label, cluster) in gold_entries.iter().zip(found_entries) {
        if let (Some(gold_id), Some(found_id)) = (&label.id, &cluster.id) {
            ensure!(
                gold_id == found_id,
                "{found_name}: line {}: the id is {found_id:?}, but that row of {gold_name} has {gold_id:?}; sort both \
                 files by id, or remove the id column if their rows already correspond",
                cluster.line
            );
        }
        labels.push(&label.value);
        match (labels.ids.pop(), &*cluster.value) {
            (Some(0) | None, value) => unlabelled_count += usize::from(!value.is_empty()),
            (_, "") => {
                bail!(
                    "{found_name}: line {}: expected a cluster, since that row of {gold_name} has a label",
                    cluster.line
                )
            }
            (Some(label_id), value) => pairs.push((label_id, clusters.intern(value))),
        }
    }
    if let Some(name) = find_reordered_column(&gold_column, &found_column) {
        bail!("{gold_name} and {found_name} have their rows in different orders; sort both files by {name:?}");
    }
    if unlabelled_count > 0 {
        let unlabelled_count = progress::count(unlabelled_count);
        progress::note(format!("{gold_name}: {unlabelled_count} lines have no label, and are not scored"));
    }
    Ok(pairs)
}

fn read_column(file: LabelFile, role: &Role) -> Result<LabelColumn> {
    let mut text = input::read_text(file.path, MAX_BYTES)?;
    if !text.contains('\n') {
        text = text.replace('\r', "\n");
    }
    ensure!(
        input::count_lines(text.as_bytes()) <= MAX_LINES,
        "{} is over the limit of {} lines; score a sample of the pairs",
        file.path.display(),
        progress::count(MAX_LINES)
    );
    let is_table = file.column.is_some() || matches!(&*input::get_extension(file.path), "csv" | "tsv");
    let sheet = is_table.then(|| Sheet::readings(&text)[0]);
    let has_columns =
        |sheet: &Sheet| 2 * sheet.sample().filter(|row| row.cells.len() > 1).count() > sheet.sample().count();
    // Read as lines, a table of one column keeps its blank labels.
    let is_lone_name = |name| folded(text.lines().next().unwrap_or_default()) == folded(name);
    let column = match sheet {
        Some(sheet) if has_columns(&sheet) || file.column.is_some_and(|name| !is_lone_name(name)) => {
            read_table(sheet, file, role)
        }
        _ => read_lines(&text, is_table, file.column.is_some(), role),
    };
    column.with_context(|| file.path.display().to_string())
}

fn is_value_name(cell: &str) -> bool {
    let name = folded(cell);
    LABEL_NAMES.contains(&&*name) || CLUSTER_NAMES.contains(&&*name)
}

fn is_number(cell: &str) -> bool {
    cell.parse::<f64>().is_ok()
}

fn count_distinct<'a>(values: impl Iterator<Item = &'a str>) -> usize {
    values.collect::<HashSet<_>>().len()
}

/// Whether the first of a column's values is its name: one that does not recur, and is either a usual name or, in a
/// table, differs from all other values in being a number. pandas names an unnamed column `0`.
fn starts_with_name(entries: &[Entry], is_table: bool) -> bool {
    let [first, rest @ ..] = entries else { return false };
    let values = || rest.iter().map(|entry| &*entry.value).filter(|value| !value.is_empty());
    let differs_in_type = || match &*first.value {
        "0" => values().all(|value| !is_number(value) || Labels::is_no_relation(value)),
        name => !name.is_empty() && !is_number(name) && !Labels::is_no_relation(name) && values().all(is_number),
    };
    values().next().is_some()
        && values().all(|value| value != first.value)
        && (is_value_name(&first.value) || is_table && differs_in_type())
}

/// Whether a line has a separator, or an id before a space. `Cause-Effect(e1,e2)` and `born in, city` are one cell.
fn has_several_cells(row: &str) -> bool {
    let prefix = row.split('(').next().unwrap_or_default();
    prefix.contains([';', '\t', '|'])
        || prefix.split(',').skip(1).any(|cell| !cell.starts_with(' '))
        || row
            .split_once(' ')
            .is_some_and(|(first_word, _)| first_word.contains(|letter: char| letter.is_ascii_digit()))
}

fn read_lines(text: &str, is_table: bool, has_header: bool, role: &Role) -> Result<LabelColumn> {
    let parse_line = |(line, row): (usize, &str)| {
        let value = unquoted(row.trim()).unwrap_or_else(|| row.trim().to_owned());
        Entry { line, id: None, value }
    };
    let mut entries: Vec<_> = (1..).zip(text.lines()).map(parse_line).collect();
    let rows = || text.lines().map(str::trim).filter(|row| !row.is_empty());
    // An id or a score beside each label would split its class. Labels that merely hold a separator recur.
    let multi_cell_count = rows().filter(|row| has_several_cells(row)).count();
    let is_numeric = |row: &str| row.split([',', ';', '|', ' ']).all(|cell| cell.is_empty() || is_number(cell));
    let are_labels =
        || 2 * count_distinct(rows()) <= rows().count() && !rows().all(|row| row.contains('\t') || is_numeric(row));
    let is_json =
        rows().next().is_some_and(|row| row.starts_with(['{', '[']) && row.contains(['"', ',']) || row == "[");
    ensure!(!is_json, "expected one value a line, but found JSON; save the values as lines or as a .csv file");
    ensure!(
        multi_cell_count < 2 || 2 * multi_cell_count < rows().count() || are_labels(),
        "expected one value a line, but the lines have several columns; name the file .csv or .tsv, with its header in \
         the first row, or give {}",
        role.option
    );
    let has_header = has_header || starts_with_name(&entries, is_table);
    if has_header && !entries.is_empty() {
        entries.remove(0);
    }
    let may_start_with_header = is_table && !has_header && may_start_with_name(&entries);
    Ok(LabelColumn { entries, may_start_with_header, ..LabelColumn::default() })
}

/// Whether the first value is pandas's `0`, or a word that does not recur.
fn may_start_with_name(entries: &[Entry]) -> bool {
    let [Entry { value: first, .. }, rest @ ..] = entries else { return false };
    first == "0" || !first.is_empty() && !is_number(first) && rest.iter().all(|entry| entry.value != *first)
}

fn read_table(sheet: Sheet, file: LabelFile, role: &Role) -> Result<LabelColumn> {
    let rows = sheet.read_rows(None).collect::<Result<Vec<_>>>()?;
    let Some(first_row) = rows.first() else { return Ok(LabelColumn::default()) };
    // With no header, as in SemEval's answer keys: a number, then the value.
    let ids = || rows.iter().map(|row| row.cell(0).trim());
    let is_id_and_value =
        first_row.cells.len() == 2 && ids().all(|id| id.parse::<u64>().is_ok()) && count_distinct(ids()) == rows.len();
    if is_id_and_value && file.column.is_none() {
        let entries = rows.iter().map(|row| make_entry(row, first_row, Some(0), 1)).collect::<Result<_>>()?;
        return Ok(LabelColumn { entries, ..LabelColumn::default() });
    }
    // Rows above the header are titles.
    let mut candidates = rows.iter().enumerate().take(SAMPLE_ROWS);
    let found = candidates.find_map(|(index, row)| Some((index, find_value_column(row, file, role)?)));
    let Some((header_index, value_column)) = found else {
        bail!(
            "line {}: cannot tell which column to score; give {} one of {:?}, or name the file .txt if each whole line \
             is a value",
            first_row.line,
            role.option,
            Vec::from_iter(first_row.cells.iter().take(20))
        );
    };
    let header = &rows[header_index];
    let id_column = is_id_name(header.cell(0)).then_some(0);
    progress::note(format!("Reading the column {:?} of {}", header.cell(value_column), file.path.display()));
    let body = &rows[header_index + 1..];
    let entries = body.iter().map(|row| make_entry(row, header, id_column, value_column)).collect::<Result<_>>()?;
    let get_cells = |column| body.iter().map(|row| row.cell(column).trim().to_owned()).collect();
    let key_indices = (0..header.width()).filter(|&index| index != value_column && is_key_name(header.cell(index)));
    let key_columns = key_indices.map(|index| (header.cell(index).to_owned(), get_cells(index))).collect();
    Ok(LabelColumn { entries, key_columns, may_start_with_header: false })
}

fn is_key_name(cell: &str) -> bool {
    let name = folded(cell);
    KEY_NAMES.contains(&&*name) || name.ends_with("id") && !is_value_name(cell)
}

fn is_id_name(cell: &str) -> bool {
    ID_NAMES.contains(&&*folded(cell))
}

/// Returns the requested column, the only one beside the id, or the first with a usual name.
fn find_value_column(header: &Row, file: LabelFile, role: &Role) -> Option<usize> {
    let find_column = |name: &str| header.cells.iter().position(|cell| folded(cell) == name);
    let other_columns: Vec<_> = (0..header.width()).filter(|&index| !is_id_name(header.cell(index))).collect();
    match (file.column, &other_columns[..]) {
        (Some(name), _) => find_column(&folded(name)),
        (None, &[only]) if is_id_name(header.cell(0)) => Some(only),
        (None, _) if header.width() < 2 => None,
        (None, _) => role.column_names.iter().find_map(|name| find_column(name)),
    }
}

fn make_entry(row: &Row, header: &Row, id_column: Option<usize>, value_column: usize) -> Result<Entry> {
    row.check_width(header).with_context(|| format!("line {}", row.line))?;
    let id = id_column.map(|column| row.cell(column).trim().to_owned());
    Ok(Entry { line: row.line, id, value: row.cell(value_column).trim().to_owned() })
}
