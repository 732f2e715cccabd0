//! This folder makes the tables of a report. Their points are always chosen on the development set.

mod coverage;
mod oracle;
pub mod results;
mod scores;
mod volumes;

use super::table::TitledTable;
use super::{describe, points};
use crate::analysis::Analysis;

/// Gives every table that the analysis has data for. The details come last, and the table of every
/// decode comes last of all.
pub fn tables(analysis: &Analysis) -> Vec<TitledTable> {
    let study = &analysis.study;
    let mut tables = Vec::new();
    tables.extend(results::table(analysis));
    tables.extend(results::pairs(analysis));
    tables.extend(oracle::table(study));
    if study.is_comparison {
        tables.push(scores::by_method(study));
        tables.push(volumes::table(study));
    } else {
        let studied = &study.runs[0];
        let table = points::table(studied.run, Some(studied.selected), false);
        tables.push(TitledTable::new(
            "frontier",
            "The start and the frontier",
            table,
        ));
    }
    if study.methods.len() > 1 {
        tables.push(coverage::table(study));
    }
    tables.push(scores::by_decode(study));
    for titled in &mut tables {
        titled.table.notes.extend(describe::corrections(study));
    }
    tables.sort_by_key(|titled| titled.is_detail);
    tables
}
