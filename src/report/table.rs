//! A table, for people in each metric's own scale and for programs at full precision.

use crate::metric::MetricSet;
use crate::stats::paired::{Paired, mean_and_deviation};
use serde_json::{Map, Value, json};
use std::fmt;

/// What a column or a cell is called: `key` in CSV and JSON, which never changes, and `label` for
/// people.
#[derive(Clone)]
pub struct Name {
    key: String,
    /// Neighbouring columns of one group share a heading.
    pub group: String,
    /// Without one, only programs get the column.
    label: Option<String>,
}

impl Name {
    pub fn new(key: impl Into<String>, label: impl Into<String>) -> Self {
        Self {
            key: key.into(),
            group: String::new(),
            label: Some(label.into()),
        }
    }

    /// A column of CSV and JSON alone.
    pub fn for_programs(key: impl Into<String>) -> Self {
        Self {
            key: key.into(),
            group: String::new(),
            label: None,
        }
    }

    /// `bleu` for programs, and `BLEU` for people.
    pub fn of_metric(metrics: &MetricSet, position: usize) -> Self {
        Self::new(&metrics.typed_names()[position], metrics.title(position))
    }

    pub fn of_metrics(metrics: &MetricSet) -> impl Iterator<Item = Self> {
        (0..metrics.len()).map(|position| Self::of_metric(metrics, position))
    }

    /// With `group` before it, as in `dev bleu`.
    pub fn under(self, group: &str) -> Self {
        Self {
            key: format!("{group} {}", self.key),
            group: group.to_owned(),
            ..self
        }
    }

    /// Without the group.
    pub fn label(&self) -> &str {
        self.label.as_deref().unwrap_or_default()
    }
}

impl<T: AsRef<str>> From<T> for Name {
    fn from(text: T) -> Self {
        Self::new(text.as_ref(), text.as_ref())
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}{}{}",
            self.group,
            if self.group.is_empty() { "" } else { " " },
            self.label()
        )
    }
}

/// How a cell stands out for people. Programs get its value alone.
#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    Best,
    /// With the best.
    Level,
    Significant,
}

impl Mark {
    pub const ALL: [Self; 3] = [Self::Best, Self::Level, Self::Significant];

    fn default_meaning(self) -> &'static str {
        match self {
            Self::Best => "the best",
            Self::Level => "not significantly worse than the best",
            Self::Significant => "significant",
        }
    }

    /// How the page and LaTeX show it.
    pub fn in_print(self) -> &'static str {
        match self {
            Self::Best => "Bold:",
            Self::Level => "Underlined:",
            Self::Significant => "†",
        }
    }

    /// Where there is no bold type.
    fn sign(self) -> &'static str {
        match self {
            Self::Best => "*",
            Self::Level => "=",
            Self::Significant => "†",
        }
    }
}

#[derive(Clone)]
pub enum Cell {
    Empty,
    Text(String),
    Named(Name),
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
    /// Scaled like a number, and always with its sign.
    Change {
        value: f64,
        scale: f64,
    },
    /// A p-value, which people never see rounded to zero.
    P(f64),
    Marked(Box<Cell>, Mark),
}

impl Cell {
    pub fn score(value: f64) -> Self {
        Self::Number {
            value,
            scale: 100.0,
            decimals: 2,
        }
    }

    /// A score of the metric at `position`, which is a percentage only if the metric's scores are
    /// fractions.
    pub fn of_metric(metrics: &MetricSet, position: usize, value: f64) -> Self {
        Self::Number {
            value,
            scale: metrics.display_scale(position),
            decimals: 2,
        }
    }

    pub fn of_metrics(metrics: &MetricSet, scores: &[f64]) -> Vec<Self> {
        scores
            .iter()
            .enumerate()
            .map(|(position, &score)| Self::of_metric(metrics, position, score))
            .collect()
    }

    pub fn plain(value: f64, decimals: usize) -> Self {
        Self::Number {
            value,
            scale: 1.0,
            decimals,
        }
    }

    pub fn mean(values: &[f64], scale: f64) -> Self {
        let (mean, deviation) = mean_and_deviation(values);
        Self::Mean {
            mean,
            deviation,
            scale,
        }
    }

    /// A difference of two scores of the metric at `position`.
    pub fn change(metrics: &MetricSet, position: usize, value: f64) -> Self {
        Self::Change {
            value,
            scale: metrics.display_scale(position),
        }
    }

    /// With `mark` if `holds`. A cell can have several.
    pub fn marked_if(self, holds: bool, mark: Mark) -> Self {
        if holds {
            Self::Marked(Box::new(self), mark)
        } else {
            self
        }
    }

    pub fn has(&self, mark: Mark) -> bool {
        matches!(self, Self::Marked(cell, own) if *own == mark || cell.has(mark))
    }

    fn unmarked(&self) -> &Self {
        if let Self::Marked(cell, _) = self {
            cell.unmarked()
        } else {
            self
        }
    }

    /// Its text with a real minus sign, and apart from that the deviation of a mean.
    pub fn typeset(&self) -> (String, Option<String>) {
        match *self.unmarked() {
            Self::Mean {
                mean,
                deviation: Some(deviation),
                scale,
            } => {
                let [mean, deviation] = [mean, deviation].map(|value| Self::Number {
                    value,
                    scale,
                    decimals: 2,
                });
                (mean.typeset().0, Some(deviation.to_string()))
            }
            _ if self.is_text() => (self.to_string(), None),
            _ => (self.to_string().replace('-', "−"), None),
        }
    }

    fn is_text(&self) -> bool {
        matches!(self.unmarked(), Self::Text(_) | Self::Named(_))
    }

    fn values(&self) -> Vec<Value> {
        match self {
            Self::Empty => vec![Value::Null],
            Self::Text(text) => vec![json!(text)],
            Self::Count(count) => vec![json!(count)],
            Self::Named(name) => vec![json!(name.key)],
            Self::Number { value, .. } | Self::Change { value, .. } | Self::P(value) => {
                vec![json!(value)]
            }
            Self::Marked(cell, _) => cell.values(),
            Self::Mean {
                mean, deviation, ..
            } => vec![json!(mean), json!(deviation)],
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
            Self::Named(name) => Self::Text(name.to_string()).fmt(f),
            Self::Marked(cell, _) => cell.fmt(f),
            Self::Change { value, scale } => write!(f, "{:+.2}", value * scale),
            Self::P(value) if *value < 0.001 => f.write_str("<0.001"),
            Self::P(value) => write!(f, "{value:.3}"),
            Self::Count(count) => write!(f, "{count}"),
            Self::Number {
                value,
                scale,
                decimals,
            } => write!(f, "{:.*}", decimals, value * scale),
            Self::Mean {
                mean,
                deviation: None,
                scale,
            } => write!(f, "{:.2}", mean * scale),
            Self::Mean {
                mean,
                deviation: Some(deviation),
                scale,
            } => {
                write!(f, "{:.2} ± {:.2}", mean * scale, deviation * scale)
            }
        }
    }
}

pub const PAIRED_HEADER: [&str; 7] = [
    "score",
    "baseline",
    "difference",
    "95% from",
    "95% to",
    "p bootstrap",
    "p randomisation",
];

pub fn paired_cells(metrics: &MetricSet, position: usize, verdict: &Paired) -> Vec<Cell> {
    let scores = [
        verdict.score,
        verdict.baseline,
        verdict.difference,
        verdict.interval[0],
        verdict.interval[1],
    ]
    .map(|score| Cell::of_metric(metrics, position, score));
    scores
        .into_iter()
        .chain([verdict.p_bootstrap, verdict.p_randomisation].map(|p| Cell::plain(p, 4)))
        .collect()
}

pub struct Table {
    pub header: Vec<Name>,
    pub rows: Vec<Vec<Cell>>,
    /// Sentences under the table, for people.
    pub notes: Vec<String>,
    meanings: [String; 3],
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
            meanings: Mark::ALL.map(|mark| mark.default_meaning().to_owned()),
        }
    }

    /// Adds a whole sentence under the table.
    pub fn note(mut self, sentence: impl Into<String>) -> Self {
        self.notes.push(sentence.into());
        self
    }

    /// Says what `mark` means here, as in `significantly better than untuned`.
    pub fn meaning(mut self, mark: Mark, meaning: impl Into<String>) -> Self {
        self.meanings[mark as usize] = meaning.into();
        self
    }

    /// The meaning of each mark in use, with `look` to name it, and then the notes.
    pub fn remarks(&self, look: impl Fn(Mark) -> &'static str) -> Vec<String> {
        let used = Mark::ALL
            .into_iter()
            .filter(|&mark| self.rows.iter().flatten().any(|cell| cell.has(mark)));
        used.map(|mark| format!("{} {}.", look(mark), self.meanings[mark as usize]))
            .chain(self.notes.clone())
            .collect()
    }

    /// The columns that people see.
    pub fn shown(&self) -> impl Iterator<Item = usize> {
        (0..self.header.len()).filter(|&column| self.header[column].label.is_some())
    }

    /// For each column shown, whether it holds numbers and so aligns right.
    pub fn numeric(&self) -> Vec<bool> {
        self.shown()
            .map(|column| !self.rows.iter().any(|row| row[column].is_text()))
            .collect()
    }

    /// What a cell with this deviation lacks of the column's longest, as text for which room is
    /// left so that the digits line up: a few zeros, or a whole deviation with its sign.
    pub fn deviation_filler(&self, column: usize) -> impl Fn(Option<&str>) -> String + use<> {
        let longest = self
            .rows
            .iter()
            .filter_map(|row| row[column].typeset().1)
            .max_by_key(String::len);
        move |own| match (&longest, own) {
            (None, _) => String::new(),
            (Some(longest), None) => format!("±{longest}"),
            (Some(longest), Some(own)) => "0".repeat(longest.len() - own.len()),
        }
    }

    /// The header and the rows as people see them.
    fn texts(
        &self,
        plain: impl Fn(&str) -> String,
        of_cell: impl Fn(&Cell) -> String,
    ) -> Vec<Vec<String>> {
        let header = self
            .shown()
            .map(|at| plain(&self.header[at].to_string()))
            .collect();
        let rows = self
            .rows
            .iter()
            .map(|row| self.shown().map(|at| of_cell(&row[at])).collect());
        [header].into_iter().chain(rows).collect()
    }

    pub fn markdown(&self) -> String {
        let escaped = |text: &str| -> String {
            let escape = |letter| {
                "\\`*_[]<>|&$~"
                    .contains(letter)
                    .then_some('\\')
                    .into_iter()
                    .chain([letter])
            };
            text.chars().flat_map(escape).collect()
        };
        let of_cell = |cell: &Cell| {
            let [bold, italic, dagger] = Mark::ALL.map(|mark| usize::from(cell.has(mark)));
            let stars = "*".repeat(2 * bold + italic);
            format!(
                "{stars}{}{stars}{}",
                escaped(&cell.to_string()),
                "†".repeat(dagger)
            )
        };
        let mut rows = self.texts(escaped, of_cell);
        rows.insert(
            1,
            self.numeric()
                .into_iter()
                .map(|right| if right { "--:" } else { "---" }.to_owned())
                .collect(),
        );
        let remarks = self
            .remarks(|mark| ["Bold:", "Italic:", "†"][mark as usize])
            .join(" ");
        let below = (!remarks.is_empty()).then(|| format!("\n{}\n", escaped(&remarks)));
        rows.iter()
            .map(|row| format!("| {} |\n", row.join(" | ")))
            .chain(below)
            .collect()
    }

    /// The header for programs.
    fn keys(&self) -> Vec<String> {
        let keys = |(column, name): (usize, &Name)| {
            let deviation = self
                .has_deviation(column)
                .then(|| format!("{} sd", name.key.trim_end_matches(" mean")));
            [name.key.clone()].into_iter().chain(deviation)
        };
        self.header.iter().enumerate().flat_map(keys).collect()
    }

    fn has_deviation(&self, column: usize) -> bool {
        self.rows
            .iter()
            .any(|row| matches!(row[column].unmarked(), Cell::Mean { .. }))
    }

    /// The rows for programs, with a value for each key.
    fn records(&self) -> impl Iterator<Item = Vec<Value>> {
        let widths: Vec<usize> = (0..self.header.len())
            .map(|at| 1 + usize::from(self.has_deviation(at)))
            .collect();
        let padded = |(cell, &width): (&Cell, &usize)| {
            cell.values().into_iter().chain([Value::Null]).take(width)
        };
        self.rows
            .iter()
            .map(move |row| row.iter().zip(&widths).flat_map(padded).collect())
    }

    pub fn csv(&self) -> String {
        // A spreadsheet would run text that starts like a formula.
        let inert = |text: &str| {
            format!(
                "{}{text}",
                if text.starts_with(['=', '+', '-', '@', '\t', '\r']) {
                    "'"
                } else {
                    ""
                }
            )
        };
        let field = |value: Value| match value {
            Value::Null => String::new(),
            Value::String(text) => inert(&text),
            number => number.to_string(),
        };
        let mut writer = csv::Writer::from_writer(Vec::new());
        let records = [self.keys().iter().map(|name| inert(name)).collect()]
            .into_iter()
            .chain(
                self.records()
                    .map(|record| record.into_iter().map(field).collect()),
            );
        records.for_each(|record: Vec<String>| {
            writer
                .write_record(record)
                .expect("rows of one length, into memory")
        });
        String::from_utf8_lossy(&writer.into_inner().expect("into memory")).into_owned()
    }

    pub fn json(&self) -> Value {
        let keys = self.keys();
        self.records()
            .map(|record| keys.iter().cloned().zip(record).collect::<Map<_, _>>())
            .collect()
    }
}

/// Aligned for a terminal.
impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let signed = |cell: &Cell| {
            let signs: String = Mark::ALL
                .into_iter()
                .filter(|&mark| cell.has(mark))
                .map(Mark::sign)
                .collect();
            format!("{cell}{signs}")
        };
        let rows = self.texts(str::to_owned, signed);
        let numeric = self.numeric();
        let widths: Vec<usize> = (0..numeric.len())
            .map(|column| {
                rows.iter()
                    .map(|row| row[column].chars().count())
                    .max()
                    .unwrap_or(0)
            })
            .collect();
        let pad = |((text, &width), &right): ((&String, &usize), &bool)| {
            if right {
                format!("{text:>width$}")
            } else {
                format!("{text:width$}")
            }
        };
        rows.iter().try_for_each(|row| {
            writeln!(
                f,
                "{}",
                row.iter()
                    .zip(&widths)
                    .zip(&numeric)
                    .map(pad)
                    .collect::<Vec<_>>()
                    .join("  ")
                    .trim_end()
            )
        })?;
        self.remarks(Mark::sign)
            .iter()
            .try_for_each(|remark| writeln!(f, "{remark}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text_in_every_format() {
        let table = Table::new(
            &["name", "bleu"],
            vec![vec!["=cmd(\"a,b\")|<i>_%".into(), Cell::score(-0.31254)]],
        );
        assert_eq!(
            table.csv(),
            "name,bleu\n\"'=cmd(\"\"a,b\"\")|<i>_%\",-0.31254\n"
        );
        assert!(
            table
                .markdown()
                .ends_with("| =cmd(\"a,b\")\\|\\<i\\>\\_% | -31.25 |\n")
        );
        assert_eq!(table.json()[0]["bleu"], -0.31254);
    }

    #[test]
    fn a_mean_is_one_column_for_people_and_two_for_programs() {
        let table = Table::new(
            &["bleu"],
            vec![
                vec![Cell::mean(&[0.25, 0.5, 0.75], 100.0)],
                vec![Cell::mean(&[0.5], 100.0)],
            ],
        );
        assert_eq!(table.csv(), "bleu,bleu sd\n0.5,0.25\n0.5,\n");
        assert_eq!(table.json()[0], json!({ "bleu": 0.5, "bleu sd": 0.25 }));
        assert!(table.markdown().ends_with("| 50.00 ± 25.00 |\n| 50.00 |\n"));
    }

    #[test]
    fn marks_are_explained_to_people_and_kept_from_programs() {
        let best = Cell::score(0.5)
            .marked_if(true, Mark::Best)
            .marked_if(true, Mark::Significant);
        let table =
            Table::new(&["bleu"], vec![vec![best], vec![Cell::score(0.25)]]).note("A note.");
        assert!(
            table
                .markdown()
                .ends_with("| **50.00**† |\n| 25.00 |\n\nBold: the best. † significant. A note.\n")
        );
        assert_eq!(table.csv(), "bleu\n0.5\n0.25\n");
    }
}
