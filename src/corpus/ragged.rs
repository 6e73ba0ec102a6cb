//! Rows of unequal length in one allocation.

use std::ops::{Index, Range};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ragged<T> {
    values: Vec<T>,
    bounds: Vec<usize>,
}

impl<T> Default for Ragged<T> {
    fn default() -> Self {
        Self { values: Vec::new(), bounds: vec![0] }
    }
}

impl<T> Ragged<T> {
    pub fn push_row(&mut self, row: impl IntoIterator<Item = T>) {
        self.values.extend(row);
        self.end_row();
    }

    /// Adds to the row that `end_row` will close.
    pub fn push(&mut self, value: T) {
        self.values.push(value);
    }

    pub fn end_row(&mut self) {
        self.bounds.push(self.values.len());
    }

    pub fn pop_row(&mut self) {
        self.bounds.pop();
        self.values.truncate(self.bounds[self.rows()]);
    }

    pub fn rows(&self) -> usize {
        self.bounds.len() - 1
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[T]> {
        (0..self.rows()).map(|row| &self[row])
    }

    /// Every row's values, end to end.
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// Where a row lies in `values`.
    pub fn range(&self, row: usize) -> Range<usize> {
        self.bounds[row]..self.bounds[row + 1]
    }
}

impl<T> Index<usize> for Ragged<T> {
    type Output = [T];

    fn index(&self, row: usize) -> &[T] {
        &self.values[self.range(row)]
    }
}
