//! A list's total is left out of the features, which loses nothing if it is their weighted sum.
//! This file warns if the total is no such sum, since it then holds information that the features
//! lack.

use super::part::ListPart;
use crate::util::logging::warn_once;

/// The test's time grows with the rows times the square of the features, so these limits bound
/// both.
const MAX_ROWS: usize = 1_000;
const MAX_FEATURES: usize = 200;
/// Lists print numbers to six digits. A remainder of up to this share of a column's size is put
/// down to that rounding; the share includes a margin.
const ROUNDING: f64 = 2e-5;
/// This share of the totals' variation may stay unexplained, since some programs print only three
/// decimals.
const TOLERANCE: f64 = 0.01;

fn norm(column: &[f64]) -> f64 {
    column.iter().map(|value| value * value).sum::<f64>().sqrt()
}

/// Subtracts from `column` its projection onto the orthonormal `basis`.
fn remove_projection(column: &mut [f64], basis: &[Vec<f64>]) {
    for unit in basis {
        let share: f64 = column.iter().zip(unit).map(|(a, b)| a * b).sum();
        for (value, along) in column.iter_mut().zip(unit) {
            *value -= share * along;
        }
    }
}

/// Subtracts each sentence's mean from its rows of a column.
fn centre(column: &mut [f64], part: &ListPart) {
    let mut start = 0;
    for (_, candidates) in &part.runs {
        let end = column.len().min(start + candidates.len());
        let sentence = &mut column[start..end];
        let mean = sentence.iter().sum::<f64>() / sentence.len().max(1) as f64;
        for value in sentence {
            *value -= mean;
        }
        start = end;
    }
}

/// Tells whether the totals are a weighted sum of the features, by a least-squares fit with the
/// Gram-Schmidt process. Each sentence may add a constant, as Moses' unknown-word penalty does.
fn is_weighted_sum(totals: &[f64], part: &ListPart) -> bool {
    let rows = totals.len().min(MAX_ROWS);
    let entries = || {
        part.runs
            .iter()
            .flat_map(|(_, candidates)| candidates.iter())
            .take(rows)
    };
    let dense = entries().next().map_or(0, |entry| entry.dense.len());
    if dense + part.sparse_names.len() > MAX_FEATURES {
        return true;
    }
    let mut columns = vec![vec![0.0; rows]; dense + part.sparse_names.len()];
    for (row, entry) in entries().enumerate() {
        let sparse = entry
            .sparse
            .iter()
            .map(|&(number, value)| (dense + number as usize, value));
        for (column, value) in entry.dense.iter().copied().enumerate().chain(sparse) {
            columns[column][row] += f64::from(value);
        }
    }

    let mut basis: Vec<Vec<f64>> = Vec::new();
    for mut column in columns {
        let noise = ROUNDING * norm(&column);
        centre(&mut column, part);
        remove_projection(&mut column, &basis);
        let size = norm(&column);
        if size > noise {
            basis.push(column.iter().map(|value| value / size).collect());
        }
    }
    let mut residual = totals[..rows].to_vec();
    let noise = ROUNDING * norm(&residual);
    centre(&mut residual, part);
    let allowed = noise + TOLERANCE * norm(&residual);
    remove_projection(&mut residual, &basis);
    norm(&residual) <= allowed
}

pub fn warn_unless_weighted_sum(totals: &[f64], part: &ListPart) {
    if !is_weighted_sum(totals, part) {
        warn_once("total", || {
            "the list's column of one number is taken for the total and is not used, but it is no \
             weighted sum of the features; if it is a score of its own, `--add-feature total` \
             weighs it"
                .to_owned()
        });
    }
}
