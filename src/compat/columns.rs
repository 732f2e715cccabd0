//! The columns that Moses gives each metric's statistics in `scores.dat`.

use crate::metric::{Member, MetricSet};

/// Converts rows of statistics for the first `members` metrics of a set. Only TER's differ: Moses
/// keeps whole hundredths of edits and length, and their ratio too.
pub struct Columns<'a> {
    pub metrics: &'a MetricSet,
    pub members: usize,
}

/// Stands in for the reference length where no metric's statistics hold one.
const TYPICAL_LENGTH: f32 = 20.0;

fn is_ter(name: &str) -> bool {
    name == "ter" || name == "nter"
}

impl Columns<'_> {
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
                // The small addend keeps a whole number of hundredths from rounding down to the one
                // below.
                row.extend(
                    [
                        edits,
                        length,
                        if length > 0.0 { edits / length } else { 0.0 },
                    ]
                    .map(|value| (100.0 * value + 1e-3).floor()),
                );
            } else {
                row.extend(member.columns.clone().map(&value));
            }
        }
    }

    pub fn to_pmo(&self, mut moses_row: &[f32], row: &mut Vec<f32>) {
        for member in &self.metrics.members()[..self.members] {
            let scale = if is_ter(&member.name) { 100.0 } else { 1.0 };
            row.extend(
                moses_row[..member.columns.len()]
                    .iter()
                    .map(|value| value / scale),
            );
            moses_row = &moses_row[member.columns.len() + usize::from(is_ter(&member.name))..];
        }
    }

    /// The reference length in a row of pmo's statistics, by which MIRA scales its metric.
    pub fn reference_length(&self, row: &[f32]) -> f32 {
        let of = |member: &Member| {
            Some(row[member.columns.start + member.metric.reference_length_column()?])
        };
        self.metrics
            .members()
            .iter()
            .find_map(of)
            .unwrap_or(TYPICAL_LENGTH)
    }
}
