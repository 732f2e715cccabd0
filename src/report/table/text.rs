//! This file writes a table as text for people, in Markdown or aligned for a terminal.

use super::cell::{Cell, Mark};
use super::grid::Table;
use std::fmt;
use unicode_width::UnicodeWidthStr;

impl Table {
    pub fn markdown(&self) -> String {
        let mut header = Vec::new();
        let mut alignments = Vec::new();
        let columns = self.shown_columns();
        for &column in &columns {
            header.push(escape_markdown(&self.header[column].to_string()));
            let alignment = if self.is_numeric(column) {
                "--:"
            } else {
                "---"
            };
            alignments.push(alignment.to_owned());
        }
        let mut rows = vec![header, alignments];
        for row in &self.rows {
            rows.push(columns.iter().map(|&at| markdown_cell(&row[at])).collect());
        }
        let mut text = String::new();
        for row in rows {
            text += &format!("| {} |\n", row.join(" | "));
        }
        let remarks = self.remarks(|mark| match mark {
            Mark::Best => "Bold:",
            Mark::Level => "Italic:",
            Mark::Significant => "†",
        });
        if !remarks.is_empty() {
            text += &format!("\n{}\n", escape_markdown(&remarks.join(" ")));
        }
        text
    }

    /// Gives a column's heading and cells, padded to take equal room in a terminal.
    fn padded_column(&self, column: usize) -> Vec<String> {
        let mut texts = vec![self.header[column].to_string()];
        texts.extend(self.rows.iter().map(|row| terminal_cell(&row[column])));
        let width = texts.iter().map(|text| text.width()).max().unwrap_or(0);
        let is_numeric = self.is_numeric(column);
        for text in &mut texts {
            let padding = " ".repeat(width - text.width());
            if is_numeric {
                text.insert_str(0, &padding);
            } else {
                text.push_str(&padding);
            }
        }
        texts
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = self.shown_columns().into_iter();
        let columns: Vec<Vec<String>> = shown.map(|at| self.padded_column(at)).collect();
        for line in 0..=self.rows.len() {
            let texts: Vec<&str> = columns.iter().map(|column| &column[line][..]).collect();
            writeln!(f, "{}", texts.join("  ").trim_end())?;
        }
        for remark in self.remarks(terminal_sign) {
            writeln!(f, "{remark}")?;
        }
        Ok(())
    }
}

fn escape_markdown(text: &str) -> String {
    let mut escaped = String::new();
    for letter in text.chars() {
        if "\\`*_[]<>|&$~".contains(letter) {
            escaped.push('\\');
        }
        escaped.push(letter);
    }
    escaped
}

fn markdown_cell(cell: &Cell) -> String {
    let mut text = escape_markdown(&cell.to_string());
    if cell.has(Mark::Best) {
        text = format!("**{text}**");
    }
    if cell.has(Mark::Level) {
        text = format!("*{text}*");
    }
    if cell.has(Mark::Significant) {
        text.push('†');
    }
    text
}

fn terminal_sign(mark: Mark) -> &'static str {
    match mark {
        Mark::Best => "*",
        Mark::Level => "=",
        Mark::Significant => "†",
    }
}

fn terminal_cell(cell: &Cell) -> String {
    let mut text = cell.to_string();
    for mark in Mark::ALL {
        if cell.has(mark) {
            text += terminal_sign(mark);
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_letters_and_combining_accents_keep_columns_in_line() {
        let rows = ["翻訳", "e\u{301}"].map(|name| vec![name.into(), Cell::Count(1)]);
        let table = Table::new(&["file", "n"], rows.to_vec());
        assert_eq!(table.to_string(), "file  n\n翻訳  1\ne\u{301}     1\n");
    }
}
