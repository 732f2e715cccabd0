//! A table, for people in percentages and for programs at full precision.

use crate::compare::significance::{Paired, mean_and_deviation};
use crate::metric::MetricSet;
use serde_json::{Map, Value, json};
use std::fmt;

#[derive(Clone)]
pub enum Cell {
    Empty,
    Text(String),
    Count(usize),
    /// People see it multiplied by `scale`, and rounded.
    Number {
        value: f64,
        scale: f64,
        decimals: usize,
    },
    /// Scaled like a number. People see `mean ± deviation`, and programs get a column for each.
    Mean {
        mean: f64,
        deviation: Option<f64>,
        scale: f64,
    },
}

impl Cell {
    pub fn score(value: f64) -> Self {
        Self::Number { value, scale: 100.0, decimals: 2 }
    }

    /// A score of the metric at `position`, which is a percentage only if the metric's scores are fractions.
    pub fn of_metric(metrics: &MetricSet, position: usize, value: f64) -> Self {
        Self::Number { value, scale: metrics.display_scale(position), decimals: 2 }
    }

    pub fn of_metrics(metrics: &MetricSet, scores: &[f64]) -> Vec<Self> {
        scores.iter().enumerate().map(|(position, &score)| Self::of_metric(metrics, position, score)).collect()
    }

    pub fn plain(value: f64, decimals: usize) -> Self {
        Self::Number { value, scale: 1.0, decimals }
    }

    pub fn mean(values: &[f64], scale: f64) -> Self {
        let (mean, deviation) = mean_and_deviation(values);
        Self::Mean { mean, deviation, scale }
    }

    fn is_text(&self) -> bool {
        matches!(self, Self::Text(_))
    }

    fn values(&self) -> Vec<Value> {
        match self {
            Self::Empty => vec![Value::Null],
            Self::Text(text) => vec![json!(text)],
            Self::Count(count) => vec![json!(count)],
            Self::Number { value, .. } => vec![json!(value)],
            Self::Mean { mean, deviation, .. } => vec![json!(mean), json!(deviation)],
        }
    }
}

impl<T: Into<String>> From<T> for Cell {
    fn from(text: T) -> Self {
        Self::Text(text.into())
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Empty => Ok(()),
            Self::Text(text) => f.write_str(&text.replace(['\n', '\r'], " ")),
            Self::Count(count) => write!(f, "{count}"),
            Self::Number { value, scale, decimals } => write!(f, "{:.*}", decimals, value * scale),
            Self::Mean { mean, deviation: None, scale } => write!(f, "{:.2}", mean * scale),
            Self::Mean { mean, deviation: Some(deviation), scale } => {
                write!(f, "{:.2} ± {:.2}", mean * scale, deviation * scale)
            }
        }
    }
}

pub const PAIRED_HEADER: [&str; 7] =
    ["score", "baseline", "difference", "95% from", "95% to", "p bootstrap", "p randomisation"];

pub fn paired_cells(metrics: &MetricSet, position: usize, verdict: &Paired) -> Vec<Cell> {
    let scores = [verdict.score, verdict.baseline, verdict.difference, verdict.interval[0], verdict.interval[1]]
        .map(|score| Cell::of_metric(metrics, position, score));
    scores.into_iter().chain([verdict.p_bootstrap, verdict.p_randomisation].map(|p| Cell::plain(p, 4))).collect()
}

pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
}

impl Table {
    pub fn new<S: AsRef<str>>(header: &[S], rows: Vec<Vec<Cell>>) -> Self {
        Self { header: header.iter().map(|name| name.as_ref().to_owned()).collect(), rows }
    }

    /// For each column, whether it holds numbers and so aligns right.
    pub fn numeric(&self) -> Vec<bool> {
        (0..self.header.len()).map(|column| !self.rows.iter().any(|row| row[column].is_text())).collect()
    }

    /// The header and the rows as people see them, with `escape` applied to all but numbers.
    pub fn texts(&self, escape: impl Fn(char) -> Option<String>) -> Vec<Vec<String>> {
        let escaped =
            |text: &str| text.chars().map(|letter| escape(letter).unwrap_or_else(|| letter.into())).collect::<String>();
        let text = |cell: &Cell| if cell.is_text() { escaped(&cell.to_string()) } else { cell.to_string() };
        [self.header.iter().map(|name| escaped(name)).collect()]
            .into_iter()
            .chain(self.rows.iter().map(|row| row.iter().map(text).collect()))
            .collect()
    }

    pub fn markdown(&self) -> String {
        let mut rows = self.texts(|letter| "\\`*_[]<>|&$~".contains(letter).then(|| format!("\\{letter}")));
        rows.insert(1, self.numeric().into_iter().map(|right| if right { "--:" } else { "---" }.to_owned()).collect());
        rows.iter().map(|row| format!("| {} |\n", row.join(" | "))).collect()
    }

    /// For the booktabs package.
    pub fn latex(&self) -> String {
        let rows = self.texts(|letter| match letter {
            '#' | '$' | '%' | '&' | '_' | '{' | '}' => Some(format!("\\{letter}")),
            '\\' | '~' | '^' | '<' | '>' | '|' => Some(format!("{{\\ttfamily\\char{}}}", letter as u32)),
            '[' | '*' => Some(format!("{{{letter}}}")),
            _ => None,
        });
        let lines: Vec<String> =
            rows.iter().map(|row| format!("{} \\\\\n", row.join(" & ").replace('±', "$\\pm$"))).collect();
        let columns: String = self.numeric().into_iter().map(|right| if right { 'r' } else { 'l' }).collect();
        format!(
            "\\begin{{tabular}}{{{columns}}}\n\\toprule\n{}\\midrule\n{}\\bottomrule\n\\end{{tabular}}\n",
            lines[0],
            lines[1..].concat()
        )
    }

    /// The header for programs.
    fn keys(&self) -> Vec<String> {
        let keys = |(column, name): (usize, &String)| {
            let has_deviation = self.rows.iter().any(|row| matches!(row[column], Cell::Mean { .. }));
            [name.clone()].into_iter().chain(has_deviation.then(|| format!("{} sd", name.trim_end_matches(" mean"))))
        };
        self.header.iter().enumerate().flat_map(keys).collect()
    }

    pub fn csv(&self) -> String {
        // A spreadsheet would run text that starts like a formula.
        let inert =
            |text: &str| format!("{}{text}", if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { "'" } else { "" });
        let field = |value: Value| match value {
            Value::Null => String::new(),
            Value::String(text) => inert(&text),
            number => number.to_string(),
        };
        let mut writer = csv::Writer::from_writer(Vec::new());
        let records = [self.keys().iter().map(|name| inert(name)).collect()]
            .into_iter()
            .chain(self.rows.iter().map(|row| row.iter().flat_map(Cell::values).map(field).collect()));
        records.for_each(|record: Vec<String>| writer.write_record(record).expect("rows of one length, into memory"));
        String::from_utf8_lossy(&writer.into_inner().expect("into memory")).into_owned()
    }

    pub fn json(&self) -> Value {
        let keys = self.keys();
        self.rows
            .iter()
            .map(|row| keys.iter().cloned().zip(row.iter().flat_map(Cell::values)).collect::<Map<_, _>>())
            .collect()
    }
}

/// Aligned for a terminal.
impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (rows, numeric) = (self.texts(|_| None), self.numeric());
        let widths: Vec<usize> = (0..numeric.len())
            .map(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0))
            .collect();
        let pad = |((text, &width), &right): ((&String, &usize), &bool)| {
            if right { format!("{text:>width$}") } else { format!("{text:width$}") }
        };
        rows.iter().try_for_each(|row| {
            writeln!(f, "{}", row.iter().zip(&widths).zip(&numeric).map(pad).collect::<Vec<_>>().join("  ").trim_end())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text_in_every_format() {
        let table = Table::new(&["name", "bleu"], vec![vec!["=cmd(\"a,b\")|<i>_%".into(), Cell::score(-0.31254)]]);
        assert_eq!(table.csv(), "name,bleu\n\"'=cmd(\"\"a,b\"\")|<i>_%\",-0.31254\n");
        assert!(table.markdown().ends_with("| =cmd(\"a,b\")\\|\\<i\\>\\_% | -31.25 |\n"));
        assert!(table.latex().contains("\\_\\% & -31.25 \\\\"));
        assert_eq!(table.json()[0]["bleu"], -0.31254);
    }

    #[test]
    fn a_mean_is_one_column_for_people_and_two_for_programs() {
        let table =
            Table::new(&["bleu"], vec![vec![Cell::mean(&[0.25, 0.5, 0.75], 100.0)], vec![Cell::mean(&[0.5], 100.0)]]);
        assert_eq!(table.csv(), "bleu,bleu sd\n0.5,0.25\n0.5,\n");
        assert_eq!(table.json()[0], json!({ "bleu": 0.5, "bleu sd": 0.25 }));
        assert!(table.markdown().ends_with("| 50.00 ± 25.00 |\n| 50.00 |\n"));
        assert!(table.latex().contains("50.00 $\\pm$ 25.00"));
    }
}
