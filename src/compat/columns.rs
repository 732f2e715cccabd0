//! This file lays out each metric's statistics in the columns that Moses gives them in
//! `scores.dat`.

use crate::metric::MetricSet;

/// This converts rows of statistics for the first `members` metrics of a set. Only TER's columns
/// differ from pmo's: Moses keeps whole hundredths of edits and length, and their ratio too.
pub struct MosesColumns<'a> {
    pub metrics: &'a MetricSet,
    pub members: usize,
}

/// This stands in for the reference length where no metric's statistics hold one.
const TYPICAL_LENGTH: f32 = 20.0;

fn is_ter(name: &str) -> bool {
    name == "ter" || name == "nter"
}

impl MosesColumns<'_> {
    pub fn width(&self) -> usize {
        self.metrics.members()[..self.members]
            .iter()
            .map(|member| member.columns.len() + usize::from(is_ter(&member.name)))
            .sum()
    }

    pub fn to_moses(&self, value: impl Fn(usize) -> f32, row: &mut Vec<f32>) {
        for member in &self.metrics.members()[..self.members] {
            if is_ter(&member.name) {
                let edits = value(member.columns.start);
                let length = value(member.columns.start + 1);
                let ratio = if length > 0.0 { edits / length } else { 0.0 };
                // The small addend keeps a whole number of hundredths from rounding down to the one
                // below.
                row.extend([edits, length, ratio].map(|value| (100.0 * value + 1e-3).floor()));
            } else {
                row.extend(member.columns.clone().map(&value));
            }
        }
    }

    pub fn to_pmo(&self, mut moses_row: &[f32], row: &mut Vec<f32>) {
        for member in &self.metrics.members()[..self.members] {
            let scale = if is_ter(&member.name) { 100.0 } else { 1.0 };
            let width = member.columns.len();
            row.extend(moses_row[..width].iter().map(|value| value / scale));
            moses_row = &moses_row[width + usize::from(is_ter(&member.name))..];
        }
    }

    /// Returns the reference length in a row of pmo's statistics, by which MIRA scales its metric.
    pub fn reference_length(&self, row: &[f32]) -> f32 {
        for member in self.metrics.members() {
            if let Some(column) = member.metric.reference_length_column() {
                return row[member.columns.start + column];
            }
        }
        TYPICAL_LENGTH
    }
}
