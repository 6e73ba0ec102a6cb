//! The policy for invalid rows in every reader: skip and count a few, and refuse a file that has many.

use std::fmt;

use anyhow::{Result, bail};

use crate::progress::count;

const MAX_INVALID_PERCENT: usize = 25;
const MAX_EXAMPLES: usize = 5;

/// An error after which the file's other rows cannot be trusted, such as truncated JSON. It is never skipped.
#[derive(Debug)]
pub struct SyntaxError(pub String);

impl fmt::Display for SyntaxError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for SyntaxError {}

/// Where a row starts in its file.
#[derive(Clone, Copy, Debug, Default)]
pub struct RowLocation {
    pub line: usize,
    /// The index in a JSON array, counted from 1, since a whole array is often one line.
    pub record_number: Option<usize>,
}

impl RowLocation {
    pub fn from_line(line: usize) -> Self {
        Self { line, record_number: None }
    }
}

impl fmt::Display for RowLocation {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "line {}", self.line)?;
        self.record_number.map_or(Ok(()), |number| write!(formatter, ", record {number}"))
    }
}

#[derive(Clone, Debug, Default)]
pub struct InvalidRows {
    row_count: usize,
    /// The first rows with their errors. The last example also stands for the rows after it.
    examples: Vec<(RowLocation, String)>,
}

impl InvalidRows {
    /// Counts a row that failed with `error`. A `SyntaxError` is returned instead, with its location.
    pub fn add(&mut self, location: RowLocation, error: anyhow::Error) -> Result<()> {
        if error.is::<SyntaxError>() {
            return Err(error.context(location));
        }
        self.row_count += 1;
        if self.examples.len() < MAX_EXAMPLES {
            self.examples.push((location, format!("{error:#}")));
        }
        Ok(())
    }

    /// Adds the invalid rows of a later part of the same file.
    pub fn append(&mut self, other: Self) {
        self.row_count += other.row_count;
        self.examples.extend(other.examples);
        self.examples.truncate(MAX_EXAMPLES);
    }

    /// Fails if no row is valid, or if more than one row and over `MAX_INVALID_PERCENT` of all rows are invalid.
    pub fn check_ratio(&self, valid_count: usize) -> Result<()> {
        let Some((location, message)) = self.examples.first() else { return Ok(()) };
        let total_count = self.row_count + valid_count;
        if total_count == 1 {
            bail!("{location}: {message}");
        }
        if self.row_count > 1 && 100 * self.row_count > MAX_INVALID_PERCENT * total_count {
            bail!(
                "{location}: {message}. {} of {} rows are invalid, over the limit of {MAX_INVALID_PERCENT}%",
                count(self.row_count),
                count(total_count)
            );
        }
        Ok(())
    }

    /// Returns each reason with its row count and its first line. The counts add up to the number of invalid rows.
    pub fn into_reasons(self) -> impl Iterator<Item = (String, usize, usize)> {
        let unlisted_count = self.row_count - self.examples.len();
        self.examples.into_iter().enumerate().map(move |(index, (location, message))| {
            let message = match location.record_number {
                Some(number) => format!("record {number}: {message}"),
                None => message,
            };
            if index + 1 == MAX_EXAMPLES && unlisted_count > 0 {
                (format!("other invalid rows, such as: {message}"), unlisted_count + 1, location.line)
            } else {
                (message, 1, location.line)
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn make_invalid_rows(row_count: usize) -> InvalidRows {
        let mut rows = InvalidRows::default();
        for line in 1..=row_count {
            rows.add(RowLocation::from_line(line), anyhow::anyhow!("error {line}")).unwrap();
        }
        rows
    }

    #[test]
    fn file_is_refused_only_above_the_invalid_ratio() {
        let cases = [(0, 0, true), (1, 0, false), (1, 1, true), (2, 5, false), (2, 6, true), (26, 74, false)];
        for (invalid_count, valid_count, expected) in cases {
            let is_accepted = make_invalid_rows(invalid_count).check_ratio(valid_count).is_ok();
            assert_eq!(is_accepted, expected, "{invalid_count} invalid, {valid_count} valid");
        }
    }

    #[test]
    fn reasons_count_every_row() {
        let mut rows = make_invalid_rows(3);
        rows.append(make_invalid_rows(20));
        let row_counts: Vec<_> = rows.into_reasons().map(|(_, row_count, _)| row_count).collect();
        assert_eq!(row_counts, [1, 1, 1, 1, 19]);
    }
}
