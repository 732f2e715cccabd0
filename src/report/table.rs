//! A table of text cells.

use std::fmt;

#[derive(Default)]
pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

/// A score as people read it.
pub fn percent(score: f64) -> String {
    format!("{:.2}", 100.0 * score)
}

/// Aligned for a terminal: columns of numbers to the right, others to the left.
impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let all = || [&self.header].into_iter().chain(&self.rows);
        let width = |column: usize| all().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let is_numeric =
            |column: usize| self.rows.iter().all(|row| row[column].is_empty() || row[column].parse::<f64>().is_ok());
        let shapes: Vec<(usize, bool)> =
            (0..self.header.len()).map(|column| (width(column), is_numeric(column))).collect();
        all().try_for_each(|row| {
            let cell = |(text, &(width, numeric)): (&String, &(usize, bool))| {
                if numeric { format!("{text:>width$}") } else { format!("{text:width$}") }
            };
            writeln!(f, "{}", row.iter().zip(&shapes).map(cell).collect::<Vec<_>>().join("  ").trim_end())
        })
    }
}
