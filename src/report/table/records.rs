//! This file writes a table for programs, as CSV or JSON.

use super::cell::Cell;
use super::grid::Table;
use serde_json::{Map, Value, json};

impl Table {
    pub fn csv(&self) -> String {
        let mut writer = csv::Writer::from_writer(Vec::new());
        let header = self.keys().into_iter().map(Value::from).collect();
        for record in [header].into_iter().chain(self.records()) {
            let written = writer.write_record(record.iter().map(csv_field));
            written.expect("rows of one length, into memory");
        }
        String::from_utf8_lossy(&writer.into_inner().expect("into memory")).into_owned()
    }

    pub fn json(&self) -> Value {
        let keys = self.keys();
        self.records()
            .into_iter()
            .map(|record| keys.iter().cloned().zip(record).collect::<Map<_, _>>())
            .collect()
    }

    /// Tells whether a column holds means. In the records, such a column is followed by a column of
    /// their standard deviations.
    fn has_means(&self, column: usize) -> bool {
        self.rows
            .iter()
            .any(|row| matches!(row[column].unmarked(), Cell::Mean { .. }))
    }

    fn keys(&self) -> Vec<String> {
        let mut keys = Vec::new();
        for (column, name) in self.header.iter().enumerate() {
            keys.push(name.key.clone());
            if self.has_means(column) {
                keys.push(format!("{} sd", name.key));
            }
        }
        keys
    }

    /// Gives each row with a value for each key.
    fn records(&self) -> Vec<Vec<Value>> {
        let mut records = vec![Vec::new(); self.rows.len()];
        for column in 0..self.header.len() {
            let has_means = self.has_means(column);
            for (record, row) in records.iter_mut().zip(&self.rows) {
                record.push(value(&row[column]));
                if has_means {
                    record.push(deviation(&row[column]));
                }
            }
        }
        records
    }
}

fn value(cell: &Cell) -> Value {
    match cell {
        Cell::Empty => Value::Null,
        Cell::Text(text) | Cell::Figure(text) => json!(text),
        Cell::Named(name) => json!(name.key),
        Cell::Count(count) => json!(count),
        Cell::Number { value, .. } | Cell::Change { value, .. } | Cell::P(value) => json!(value),
        Cell::Mean { mean, .. } => json!(mean),
        Cell::Flag(flag) => json!(flag),
        Cell::Marked(cell, _) | Cell::Remarked(cell, _) => value(cell),
    }
}

fn deviation(cell: &Cell) -> Value {
    match cell.unmarked() {
        Cell::Mean { deviation, .. } => json!(deviation),
        _ => Value::Null,
    }
}

fn csv_field(value: &Value) -> String {
    // A spreadsheet would run a text that starts with one of these as a formula.
    const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];
    match value {
        Value::Null => String::new(),
        Value::String(text) if text.starts_with(FORMULA_STARTS) => format!("'{text}"),
        Value::String(text) => text.clone(),
        number => number.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::table::Mark;

    #[test]
    fn text_stays_text_in_every_format() {
        let row = vec!["=cmd(\"a,b\")|<i>_%".into(), Cell::percentage(-0.31254)];
        let table = Table::new(&["name", "bleu"], vec![row]);
        let csv = "name,bleu\n\"'=cmd(\"\"a,b\"\")|<i>_%\",-0.31254\n";
        let markdown = "| =cmd(\"a,b\")\\|\\<i\\>\\_% | -31.25 |\n";
        assert_eq!(table.csv(), csv);
        assert!(table.markdown().ends_with(markdown));
        assert_eq!(table.json()[0]["bleu"], -0.31254);
    }

    #[test]
    fn a_mean_is_one_column_for_people_and_two_for_programs() {
        let rows = vec![
            vec![Cell::mean(&[0.25, 0.5, 0.75], 100.0)],
            vec![Cell::mean(&[0.5], 100.0)],
        ];
        let table = Table::new(&["bleu"], rows);
        assert_eq!(table.csv(), "bleu,bleu sd\n0.5,0.25\n0.5,\n");
        assert_eq!(table.json()[0], json!({ "bleu": 0.5, "bleu sd": 0.25 }));
        assert!(table.markdown().ends_with("| 50.00 ± 25.00 |\n| 50.00 |\n"));
    }

    #[test]
    fn marks_are_explained_to_people_and_kept_from_programs() {
        let best = Cell::percentage(0.5)
            .marked(Mark::Best)
            .marked(Mark::Significant);
        let mut table = Table::new(&["bleu"], vec![vec![best], vec![Cell::percentage(0.25)]]);
        table.notes.push("A note.".to_owned());
        let markdown = "| **50.00**† |\n| 25.00 |\n\nBold: the best. † significant. A note.\n";
        assert!(table.markdown().ends_with(markdown));
        assert_eq!(table.csv(), "bleu\n0.5\n0.25\n");
    }
}
