//! Named features and their weights.

use crate::util::error::{Result, refuse};
use crate::util::names::suggest;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ops::Range;

/// A dense feature: a name and one or more values.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Group {
    pub name: String,
    pub width: usize,
}

/// The tuneable dense features of a system, in the order of their columns.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    pub groups: Vec<Group>,
}

impl Layout {
    pub fn width(&self) -> usize {
        self.groups.iter().map(|group| group.width).sum()
    }

    /// Appends columns, widening the last feature if it has this name.
    pub fn push(&mut self, name: &str, width: usize) {
        match self.groups.last_mut() {
            Some(last) if last.name == name => last.width += width,
            _ => self.groups.push(Group {
                name: name.to_owned(),
                width,
            }),
        }
    }

    /// Each feature's name and columns.
    pub fn spans(&self) -> impl Iterator<Item = (&str, Range<usize>)> {
        self.groups.iter().scan(0, |start, group| {
            *start += group.width;
            Some((group.name.as_str(), *start - group.width..*start))
        })
    }

    /// A name for every column, as Moses writes them: `TranslationModel0_2`.
    pub fn column_names(&self) -> Vec<String> {
        self.groups
            .iter()
            .flat_map(|group| (0..group.width).map(|k| format!("{}_{k}", group.name)))
            .collect()
    }

    /// Like `column_names`, but with no suffix on a feature of one value.
    pub fn short_names(&self) -> Vec<String> {
        let name = |group: &Group, k| {
            if group.width == 1 {
                group.name.clone()
            } else {
                format!("{}_{k}", group.name)
            }
        };
        self.groups
            .iter()
            .flat_map(|group| (0..group.width).map(move |k| name(group, k)))
            .collect()
    }

    /// The columns that a user means by a feature's or a column's name, in any letter case.
    pub fn columns_named(&self, typed: &str) -> Result<Range<usize>> {
        let columns = self.column_names();
        let named = || {
            self.spans().chain(
                columns
                    .iter()
                    .enumerate()
                    .map(|(at, name)| (name.as_str(), at..at + 1)),
            )
        };
        match named()
            .find(|(name, _)| *name == typed)
            .or_else(|| named().find(|(name, _)| name.eq_ignore_ascii_case(typed)))
        {
            Some((_, span)) => Ok(span),
            None => refuse!(
                "there is no tuneable dense feature `{typed}`",
                format!("{}", suggest(typed, self.short_names()))
            ),
        }
    }

    pub fn describe(&self) -> String {
        let describe = |group: &Group| {
            if group.width == 1 {
                group.name.clone()
            } else {
                format!("{} x{}", group.name, group.width)
            }
        };
        self.groups
            .iter()
            .map(describe)
            .collect::<Vec<_>>()
            .join(", ")
    }
}

/// Weights for the columns of a `Layout` and for named sparse features.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Weights {
    pub dense: Vec<f64>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub sparse: BTreeMap<String, f64>,
}

impl Weights {
    pub fn zero(layout: &Layout) -> Self {
        Self {
            dense: vec![0.0; layout.width()],
            sparse: BTreeMap::new(),
        }
    }
}

pub fn l1_norm(weights: &[f64]) -> f64 {
    weights.iter().map(|weight| weight.abs()).sum()
}
