//! This file holds a table's header, rows and notes, apart from any format.

use super::cell::{Cell, Mark};
use super::name::Name;

pub struct Table {
    pub header: Vec<Name>,
    pub rows: Vec<Vec<Cell>>,
    /// People see these sentences under the table.
    pub notes: Vec<String>,
    /// This says what `Mark::Significant` means here, as in `significantly better than untuned`.
    pub meaning_of_significant: String,
}

impl Table {
    pub fn new<S: AsRef<str>>(header: &[S], rows: Vec<Vec<Cell>>) -> Self {
        Self::named(header.iter().map(Name::from).collect(), rows)
    }

    pub fn named(header: Vec<Name>, rows: Vec<Vec<Cell>>) -> Self {
        Self {
            header,
            rows,
            notes: Vec::new(),
            meaning_of_significant: "significant".to_owned(),
        }
    }

    /// Explains each mark that is in use, and then gives the notes. `look` says how the format at
    /// hand shows a mark.
    pub fn remarks(&self, look: impl Fn(Mark) -> &'static str) -> Vec<String> {
        let mut remarks = Vec::new();
        for mark in Mark::ALL {
            let meaning = match mark {
                Mark::Best => "the best",
                Mark::Level => "not significantly worse than the best",
                Mark::Significant => &self.meaning_of_significant,
                Mark::Estimated => "estimated, not decoded",
                Mark::Chose => "this metric also chose the output",
            };
            if self.rows.iter().flatten().any(|cell| cell.has(mark)) {
                remarks.push(format!("{} {meaning}.", look(mark)));
            }
        }
        remarks.extend_from_slice(&self.notes);
        remarks
    }

    /// Adds the column `estimated` for programs, which do not see marks. It says whether a row has
    /// a number that is marked as estimated.
    pub fn with_column_of_estimates(mut self) -> Self {
        self.header.push(Name::for_programs("estimated"));
        for row in &mut self.rows {
            let is_estimated = row.iter().any(|cell| cell.has(Mark::Estimated));
            row.push(Cell::Flag(is_estimated));
        }
        self
    }

    /// Gives the positions of the columns that people see.
    pub fn shown_columns(&self) -> Vec<usize> {
        (0..self.header.len())
            .filter(|&column| self.header[column].label.is_some())
            .collect()
    }

    /// Splits columns into runs of neighbours that share a group's heading, or that have none.
    pub fn groups<'a>(&self, columns: &'a [usize]) -> Vec<&'a [usize]> {
        columns
            .chunk_by(|&a, &b| self.header[a].group == self.header[b].group)
            .collect()
    }

    /// A column that holds no text is aligned to the right.
    pub fn is_numeric(&self, column: usize) -> bool {
        !self.rows.iter().any(|row| row[column].is_text())
    }

    /// Gives each row of a column the invisible text that makes its deviation as long as the
    /// longest, so that the means line up. That is a few zeros, or a whole deviation with its sign.
    pub fn deviation_fillers(&self, column: usize) -> Vec<String> {
        let deviations: Vec<_> = self
            .rows
            .iter()
            .map(|row| row[column].deviation())
            .collect();
        let longest = deviations.iter().flatten().max_by_key(|own| own.len());
        let filler = |own: &Option<String>| match (longest, own) {
            (None, _) => String::new(),
            (Some(longest), None) => format!("±{longest}"),
            (Some(longest), Some(own)) => "0".repeat(longest.len() - own.len()),
        };
        deviations.iter().map(filler).collect()
    }
}
