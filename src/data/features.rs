//! This file defines a system's named features, and weights for them.

use crate::util::error::{Result, refuse};
use crate::util::names::suggest;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ops::Range;

/// A group is one dense feature, which has a name and one or more values.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Group {
    pub name: String,
    pub width: usize,
}

/// A layout lists the tuneable dense features of a system, in the order of their columns.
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

    /// Returns each feature's name and the columns that it occupies.
    pub fn spans(&self) -> impl Iterator<Item = (&str, Range<usize>)> {
        self.groups.iter().scan(0, |start, group| {
            *start += group.width;
            Some((group.name.as_str(), *start - group.width..*start))
        })
    }

    /// Names every column as Moses does, for example `TranslationModel0_2`.
    pub fn column_names(&self) -> Vec<String> {
        self.groups
            .iter()
            .flat_map(|group| (0..group.width).map(|k| format!("{}_{k}", group.name)))
            .collect()
    }

    /// Names every column as `column_names` does, but puts no suffix on a feature of one value.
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

    /// Finds the columns that a user means by a feature's or a column's name, in any letter case.
    pub fn columns_named(&self, typed: &str) -> Result<Range<usize>> {
        let column_names = self.column_names();
        let mut named: Vec<(&str, Range<usize>)> = self.spans().collect();
        for (column, name) in column_names.iter().enumerate() {
            named.push((name, column..column + 1));
        }
        let exact = named.iter().find(|(name, _)| *name == typed);
        let in_any_case = || {
            named
                .iter()
                .find(|(name, _)| name.eq_ignore_ascii_case(typed))
        };
        let Some((_, columns)) = exact.or_else(in_any_case) else {
            refuse!(
                format!("there is no tuneable dense feature `{typed}`"),
                suggest(typed, self.short_names())
            );
        };
        Ok(columns.clone())
    }

    /// Lists the features for a message, for example `LM0, TranslationModel0 x4`.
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

/// These weights apply to the columns of a `Layout` and to named sparse features.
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
