//! Reads one document from each row of a table or each record of a JSON file.

use anyhow::{Context, Result, bail, ensure};
use hashbrown::HashSet;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::text_column::{ColumnProfile, MIN_PROSE_WORDS, is_text_column_name, select_text_column};
use super::{Document, Found};
use crate::corpus::Remarks;
use crate::input::{InvalidRows, RowLocation, json};
use crate::progress;
use crate::sheet::{Row, Sheet};

/// The rows from which the column of text is chosen.
const PROFILED_ROWS: usize = 1000;

impl Found<'_> {
    pub(super) fn add_table(&mut self, source: &str, text: &str) -> Result<()> {
        let requested_name = self.options.text_column.as_deref();
        let (sheet, header) = find_header(text, requested_name).context("the table has no header")?;
        let names: Vec<_> = header.cells.iter().take(header.width()).map(str::trim).collect();
        let sample: Vec<_> = sheet.read_rows(Some(&header)).take(PROFILED_ROWS).map_while(Result::ok).collect();
        let profile = |(index, name)| ColumnProfile::new(name, sample.iter().map(move |row| row.cell(index)));
        let profiles: Vec<_> = names.iter().copied().enumerate().map(profile).collect();
        let text_index = select_text_column(&profiles, requested_name)?;
        ensure!(
            names[text_index].split_whitespace().count() < MIN_PROSE_WORDS || requested_name.is_some(),
            "line {}: expected a header; add a first row that names the columns, with \"text\" over the text",
            header.line
        );
        let parse_row = |row: &Row| {
            row.check_width(&header)?;
            let others = names.iter().enumerate().filter(|&(index, name)| index != text_index && !name.is_empty());
            let columns = others.map(|(index, &name)| (name.to_owned(), row.cell(index).trim().to_owned())).collect();
            Ok(Document { source: format!("{source}:{}", row.line), columns, text: row.cell(text_index).to_owned() })
        };
        let rows = sheet.read_rows(Some(&header));
        let documents = rows.map(|row| row.map(|row| (RowLocation::from_line(row.line), parse_row(&row))));
        self.add_rows(source, names[text_index], documents)
    }

    pub(super) fn add_json(&mut self, source: &str, text: &str) -> Result<()> {
        let text = json::standardize(text);
        let records = json::split_records(&text)?;
        let locations = json::locate_records(&text, records.iter().copied());
        let Some(first_record) = records.first() else { return Ok(()) };
        let sample: Vec<_> =
            records.iter().take(PROFILED_ROWS).filter_map(|record| parse_object(record).ok()).collect();
        if sample.is_empty() {
            parse_object(first_record).with_context(|| format!("line {}", locations[0].line))?;
        }
        let mut seen_names = HashSet::new();
        let names: Vec<_> = sample.iter().flat_map(Map::keys).filter(|name| seen_names.insert(*name)).collect();
        let profiles: Vec<_> = (names.iter())
            .map(|&name| ColumnProfile::new(name, sample.iter().filter_map(|object| object.get(name)?.as_str())))
            .collect();
        let text_key = names[select_text_column(&profiles, self.options.text_column.as_deref())?];
        if let ([object], None) = (&sample[..], &self.options.text_column)
            && let Some(list_key) = find_nested_documents(object, text_key)
        {
            bail!(
                "line {}: {list_key:?} holds a list with more text than {text_key:?}. Save that list as a file of its \
                 own, or give --text-column {text_key} to read only {text_key:?}",
                locations[0].line
            );
        }
        let shares_lines = locations.windows(2).any(|pair| pair[0].line == pair[1].line);
        let documents = records.iter().zip(locations).map(|(record, location)| {
            let (location, source) = match location.record_number.filter(|_| shares_lines) {
                Some(number) => (location, format!("{source}#{number}")),
                None => (RowLocation::from_line(location.line), format!("{source}:{}", location.line)),
            };
            Ok((location, parse_record(record, text_key, source)))
        });
        self.add_rows(source, text_key, documents)
    }

    /// An outer error in `rows` refuses the file, and an inner one skips its row.
    fn add_rows(
        &mut self,
        source: &str,
        column_name: &str,
        rows: impl Iterator<Item = Result<(RowLocation, Result<Document>)>>,
    ) -> Result<()> {
        let mut invalid_rows = InvalidRows::default();
        let mut valid_count = 0;
        for row in rows {
            let (location, document) = row?;
            match document.and_then(|document| self.add(document)) {
                Ok(()) => valid_count += 1,
                Err(error) => invalid_rows.add(location, error)?,
            }
            if self.room == 0 {
                break;
            }
        }
        invalid_rows.check_ratio(valid_count)?;
        let mut skipped = Remarks::default();
        skipped.add_invalid_rows(invalid_rows);
        for line in skipped.lines() {
            progress::note(format!("{source}: skipped {line}"));
        }
        self.sources_by_column.entry(column_name.to_owned()).or_default().push(source.to_owned());
        Ok(())
    }
}

/// Returns the table under its separator, and its header. Rows above the header are titles.
fn find_header<'a>(text: &'a str, requested_name: Option<&str>) -> Option<(Sheet<'a>, Row)> {
    let sheets = Sheet::readings(text);
    let names_text = |row: &Row| row.cells.iter().any(|name| is_text_column_name(name.trim(), requested_name));
    // A cell such as "article" or "Description" also occurs in a row of data, beside prose, and in a short title row.
    let find_named_header = |sheet: &Sheet| {
        let mut widths: Vec<_> = sheet.sample().map(|row| row.width()).collect();
        widths.sort_unstable();
        let min_width = (*widths.get(widths.len().saturating_sub(1) / 2)?).max(2);
        let is_prose = |cell: &str| cell.split_whitespace().count() >= MIN_PROSE_WORDS;
        let is_header = |row: &Row| names_text(row) && (requested_name.is_some() || !row.cells.iter().any(is_prose));
        let is_name_above_prose = |row: &Row| {
            let names = row.cells.iter().enumerate();
            let mut text_names = names.filter(|(_, name)| is_text_column_name(name.trim(), requested_name));
            let next_row = sheet.sample_below(row).next();
            text_names.any(|(index, _)| next_row.as_ref().is_some_and(|next_row| is_prose(next_row.cell(index))))
        };
        // The first row with prose ends the titles. It is the header itself if it has a long name, as a survey does.
        let wide_rows: Vec<_> = sheet.sample().filter(|row| row.width() >= min_width).collect();
        let prose_index = wide_rows.iter().position(|row| row.cells.iter().any(is_prose)).unwrap_or(0);
        let header = wide_rows.iter().take(prose_index + 1).find(|row| is_name_above_prose(row));
        header.or_else(|| wide_rows.iter().find(|row| is_header(row))).cloned()
    };
    if let Some(table) = sheets.iter().find_map(|sheet| Some((*sheet, find_named_header(sheet)?))) {
        return Some(table);
    }
    let sheet = sheets[0];
    let max_width = sheet.sample().map(|row| row.width()).max()?;
    let first_wide_row = sheet.sample().find(|row| row.width() >= max_width.min(2))?;
    let is_lone_name = |row: &Row| row.cells.len() == 1 && names_text(row);
    match sheet.sample().find(|row| row.line <= first_wide_row.line && is_lone_name(row)) {
        Some(header) => Some((Sheet::of_one_column(text), header)),
        None => Some((sheet, first_wide_row)),
    }
}

/// The key of a list of objects that has more prose than `text_key`, as in a feed with a description and its articles.
fn find_nested_documents<'a>(object: &'a Map<String, Value>, text_key: &str) -> Option<&'a str> {
    let count_prose_words = |value: &Value| {
        value.as_str().map(|text| text.split_whitespace().count()).filter(|&word_count| word_count >= MIN_PROSE_WORDS)
    };
    let text_word_count = count_prose_words(&object[text_key]).unwrap_or(0);
    object.iter().find_map(|(key, value)| {
        let cells = value.as_array()?.iter().filter_map(Value::as_object).flat_map(Map::values);
        (cells.filter_map(count_prose_words).sum::<usize>() > text_word_count).then_some(key.as_str())
    })
}

fn parse_object(record: &RawValue) -> Result<Map<String, Value>> {
    serde_json::from_str(record.get()).ok().context("expected an object such as {\"text\": \"...\"}")
}

fn parse_record(record: &RawValue, text_key: &str, source: String) -> Result<Document> {
    let mut object = parse_object(record)?;
    let text = match object.shift_remove(text_key) {
        Some(Value::String(text)) => text,
        None | Some(Value::Null) => String::new(),
        Some(_) => bail!("expected {text_key:?} to be a string; --text-column chooses another"),
    };
    let columns = object.into_iter().map(|(name, value)| match value {
        Value::String(text) => (name, text),
        Value::Null => (name, String::new()),
        other => (name, other.to_string()),
    });
    Ok(Document { source, columns: columns.collect(), text })
}
