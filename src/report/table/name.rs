//! A column or a cell has a name, which may differ between programs and people.

use crate::metric::MetricSet;
use std::fmt;

#[derive(Clone)]
pub struct Name {
    /// CSV and JSON use this name.
    pub(super) key: String,
    /// People see this name. A column that has none is for programs alone.
    pub(super) label: Option<String>,
    /// Neighbouring columns of one group share a heading.
    pub group: String,
}

impl Name {
    pub fn new(key: impl Into<String>, label: impl Into<String>) -> Self {
        Self {
            label: Some(label.into()),
            ..Self::for_programs(key)
        }
    }

    /// Names a column that only CSV and JSON have.
    pub fn for_programs(key: impl Into<String>) -> Self {
        Self {
            key: key.into(),
            label: None,
            group: String::new(),
        }
    }

    /// Names a metric as it was typed for programs, and as papers name it for people.
    pub fn of_metric(metrics: &MetricSet, metric: usize) -> Self {
        let mut title = metrics.title(metric);
        if metrics.is_judge(metric) {
            title += " (judge)";
        }
        Self::new(&metrics.typed_names()[metric], title)
    }

    pub fn of_metrics(metrics: &MetricSet) -> impl Iterator<Item = Self> {
        (0..metrics.len()).map(|metric| Self::of_metric(metrics, metric))
    }

    /// Puts the column in a group, so that `bleu` becomes `dev bleu`.
    pub fn under(self, group: &str) -> Self {
        Self {
            key: format!("{group} {}", self.key),
            group: group.to_owned(),
            ..self
        }
    }

    /// Leaves the column to programs, so that people do not see it.
    pub fn hide(&mut self) {
        self.label = None;
    }

    /// Gives the name for people, without its group.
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
        if !self.group.is_empty() {
            write!(f, "{} ", self.group)?;
        }
        f.write_str(self.label())
    }
}
