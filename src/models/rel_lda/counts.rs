//! How often each feature or document was drawn with each relation.

/// Most features occur once, so a row has room only for as many relations as it has occurrences.
pub struct Counts {
    /// A row's `(relation, count)` entries, those above zero first.
    entries: Vec<(u32, u32)>,
    /// Where each row starts, and how many of its entries are in use.
    rows: Vec<(u32, u32)>,
}

impl Counts {
    /// With a row for each id up to `rows`, given every occurrence of one.
    pub fn with_room_for(occurrences: impl Iterator<Item = u32>, rows: usize, relations: usize) -> Self {
        let mut room = vec![0_u32; rows];
        occurrences.for_each(|row| room[row as usize] += 1);
        let mut end = 0;
        let rows = room.into_iter().map(|room| {
            let start = end;
            end += room.min(relations as u32);
            (start, 0)
        });
        let rows = rows.collect();
        Self { entries: vec![(0, 0); end as usize], rows }
    }

    pub fn row(&self, row: u32) -> &[(u32, u32)] {
        let (start, used) = self.rows[row as usize];
        &self.entries[start as usize..(start + used) as usize]
    }

    pub fn clear(&mut self) {
        self.rows.iter_mut().for_each(|(_, used)| *used = 0);
    }

    pub fn add(&mut self, row: u32, relation: u32, count: u32) {
        let found = self.row(row).iter().position(|entry| entry.0 == relation);
        let (start, used) = &mut self.rows[row as usize];
        match found {
            Some(at) => self.entries[*start as usize + at].1 += count,
            None => {
                self.entries[(*start + *used) as usize] = (relation, count);
                *used += 1;
            }
        }
    }

    pub fn remove(&mut self, row: u32, relation: u32) {
        let Some(at) = self.row(row).iter().position(|entry| entry.0 == relation) else { return };
        let (start, used) = &mut self.rows[row as usize];
        let at = *start as usize + at;
        self.entries[at].1 -= 1;
        if self.entries[at].1 == 0 {
            *used -= 1;
            self.entries.swap(at, (*start + *used) as usize);
        }
    }

    /// Multiplies each relation's odds by `(count + prior) / prior`.
    pub fn weigh(&self, row: u32, prior: f64, odds: &mut [f64]) {
        let scale = prior.recip();
        self.row(row).iter().for_each(|&(relation, count)| odds[relation as usize] *= 1.0 + f64::from(count) * scale);
    }
}
