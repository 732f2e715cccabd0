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
            other => other.in_print(),
        });
        if !remarks.is_empty() {
            text += &format!("\n{}\n", escape_markdown(&remarks.join(" ")));
        }
        text
    }

    /// Gives a column's heading and cells, padded to take equal room in a terminal.
    fn padded_column(&self, column: usize) -> Vec<String> {
        let heading = self.header[column].to_string();
        let cells = self.rows.iter().map(|row| &row[column]);
        let values: Vec<String> = cells.clone().map(terminal_value).collect();
        let tails: Vec<String> = cells.map(terminal_tail).collect();
        let widest = |texts: &[String]| texts.iter().map(|text| text.width()).max().unwrap_or(0);
        let width = heading.width().max(widest(&values) + widest(&tails));
        // Numbers are aligned on their last digit, whatever follows them.
        let value_width = if self.is_numeric(column) {
            width - widest(&tails)
        } else {
            0
        };
        let pad = |value: &str, tail: &str| {
            let before = " ".repeat(value_width.saturating_sub(value.width()));
            let text = format!("{before}{value}{tail}");
            let after = " ".repeat(width - text.width());
            text + &after
        };
        let mut texts = vec![pad(&heading, "")];
        for (value, tail) in values.iter().zip(&tails) {
            texts.push(pad(value, tail));
        }
        texts
    }

    /// Gives the header and the rows as lines for a terminal, without the notes.
    pub fn aligned_lines(&self) -> Vec<String> {
        let shown = self.shown_columns().into_iter();
        let columns: Vec<Vec<String>> = shown.map(|at| self.padded_column(at)).collect();
        let mut lines = Vec::new();
        for line in 0..=self.rows.len() {
            let texts: Vec<&str> = columns.iter().map(|column| &column[line][..]).collect();
            lines.push(texts.join("  ").trim_end().to_owned());
        }
        lines
    }

    /// Explains the marks as a terminal shows them, and then gives the notes.
    pub fn terminal_remarks(&self) -> Vec<String> {
        self.remarks(terminal_sign)
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for line in [self.aligned_lines(), self.terminal_remarks()].concat() {
            writeln!(f, "{line}")?;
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
    if cell.has(Mark::Estimated) {
        text.insert_str(0, "\\~");
    }
    if cell.has(Mark::Best) {
        text = format!("**{text}**");
    }
    if cell.has(Mark::Level) {
        text = format!("*{text}*");
    }
    if cell.has(Mark::Significant) {
        text.push('†');
    }
    if cell.has(Mark::Chose) {
        text.push('‡');
    }
    text
}

fn terminal_sign(mark: Mark) -> &'static str {
    match mark {
        Mark::Best => "*",
        Mark::Level => "=",
        other => other.in_print(),
    }
}

/// Gives a cell's text, or its number up to the last digit.
fn terminal_value(cell: &Cell) -> String {
    let mut text = match *cell.unmarked() {
        Cell::Mean { mean, scale, .. } => Cell::scaled(mean, scale).to_string(),
        _ => cell.to_string(),
    };
    if cell.has(Mark::Estimated) {
        text.insert_str(0, terminal_sign(Mark::Estimated));
    }
    text
}

/// Gives what follows a number: its deviation, its remark and its marks.
fn terminal_tail(cell: &Cell) -> String {
    let mut tail = String::new();
    if let Some(deviation) = cell.deviation() {
        tail += &format!(" ± {deviation}");
    }
    if let Some(remark) = cell.remark() {
        tail += &format!(" {remark}");
    }
    for mark in Mark::ALL {
        if cell.has(mark) && mark != Mark::Estimated {
            tail += terminal_sign(mark);
        }
    }
    tail
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_stay_in_line_whatever_stands_around_them() {
        let cells = [
            Cell::percentage(0.095).marked(Mark::Estimated),
            Cell::percentage(0.25).marked(Mark::Best),
            Cell::percentage(0.125).with_remark("± 1.00".to_owned()),
        ];
        let table = Table::new(&["BLEU"], cells.map(|cell| vec![cell]).to_vec());
        let expected = [" BLEU", "~9.50", "25.00*", "12.50 ± 1.00"];
        assert_eq!(table.aligned_lines(), expected);
    }

    #[test]
    fn wide_letters_and_combining_accents_keep_columns_in_line() {
        let rows = ["翻訳", "e\u{301}"].map(|name| vec![name.into(), Cell::Count(1)]);
        let table = Table::new(&["file", "n"], rows.to_vec());
        assert_eq!(table.to_string(), "file  n\n翻訳  1\ne\u{301}     1\n");
    }
}
