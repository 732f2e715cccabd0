//! This file checks the directions and ranges of the metrics that a program or a list supplies.

use super::{Measured, Member, MetricSet};
use crate::check::lists::metrics::{Spread, check_direction};
use crate::util::error::Result;
use std::collections::BTreeMap;

impl MetricSet {
    /// Refuses a supplied metric whose direction is in doubt. A command calls this if the direction
    /// decides anything in it.
    pub fn check_directions(&self) -> Result<()> {
        for member in self.members() {
            if let Some(declaration) = member.metric.declaration() {
                check_direction(&member.name, declaration)?;
            }
        }
        Ok(())
    }
}

/// This summarises the values that a scorer's supplied metrics have had so far, so that they can be
/// checked against their ranges.
#[derive(Default)]
pub struct Ranges {
    /// This is set when a finished run is read. Its settings can no longer change, so a value out
    /// of range is only reported.
    pub are_settled: bool,
    /// Each metric's spread is kept under its first column in a row of statistics.
    spreads: BTreeMap<usize, Spread>,
}

impl Ranges {
    /// Checks one member's new values. `width` is the length of a whole row of statistics.
    pub(super) fn check(
        &mut self,
        member: &Member,
        measured: &[Measured],
        width: usize,
    ) -> Result<()> {
        let Some(declaration) = member.metric.declaration() else {
            return Ok(());
        };
        let metric = &member.metric;
        let spread = self.spreads.entry(member.columns.start).or_default();
        let mut add = |statistics: &[f64]| {
            let value = metric.corpus(statistics);
            spread.add(value, metric.gain(value));
        };
        let rows = measured
            .iter()
            .flat_map(|sentence| sentence.statistics.chunks(width))
            .filter(|row| member.is_in(row));
        let rows = rows.map(|row| &row[member.columns.clone()]);
        if member.set.is_some() && rows.clone().next().is_none() {
            return Ok(());
        }
        if metric.has_formula() {
            // A formula's range is that of a corpus, and the rate of a short sentence may lie far
            // beyond it.
            let mut sums = vec![0.0; metric.width()];
            for (column, value) in rows.flat_map(|row| row.iter().enumerate()) {
                sums[column] += value;
            }
            add(&sums);
        } else {
            for row in rows {
                add(row);
            }
        }
        if self.are_settled {
            spread.warn_of_outliers(&member.name);
            return Ok(());
        }
        spread.check(&member.name, declaration)
    }
}
