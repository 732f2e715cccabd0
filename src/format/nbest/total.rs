//! Whether a column that is taken for the total is one. Leaving a total out loses nothing; leaving
//! a score out does.

use super::part::Part;
use crate::util::logging::warn_once;

/// The test takes rows times features squared, so it looks at no more than these.
const MAX_ROWS: usize = 1_000;
const MAX_FEATURES: usize = 200;
/// The share of a column's size that printing to six digits can explain, with a margin.
const ROUNDING: f64 = 2e-5;
/// The share of the totals' variation that may stay unexplained, since some programs print only
/// three decimals.
const TOLERANCE: f64 = 0.01;

fn norm(column: &[f64]) -> f64 {
    column.iter().map(|value| value * value).sum::<f64>().sqrt()
}

/// Takes from `column` what the orthonormal `basis` explains.
fn remove_projection(column: &mut [f64], basis: &[Vec<f64>]) {
    for unit in basis {
        let share: f64 = column.iter().zip(unit).map(|(a, b)| a * b).sum();
        column
            .iter_mut()
            .zip(unit)
            .for_each(|(value, along)| *value -= share * along);
    }
}

/// A least-squares fit, by Gram-Schmidt. Each sentence may add a constant, as Moses' unknown-word
/// penalty does.
fn is_weighted_sum(totals: &[f64], part: &Part) -> bool {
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
    let centre = |mut rest: &mut [f64]| {
        for (_, candidates) in &part.runs {
            let count = candidates.len().min(rest.len());
            let (sentence, later) = std::mem::take(&mut rest).split_at_mut(count);
            let mean = sentence.iter().sum::<f64>() / count.max(1) as f64;
            sentence.iter_mut().for_each(|value| *value -= mean);
            rest = later;
        }
    };
    let mut basis: Vec<Vec<f64>> = Vec::new();
    for mut column in columns {
        let noise = ROUNDING * norm(&column);
        centre(&mut column);
        remove_projection(&mut column, &basis);
        let size = norm(&column);
        basis.extend((size > noise).then(|| column.iter().map(|value| value / size).collect()));
    }
    let mut residual = totals[..rows].to_vec();
    let noise = ROUNDING * norm(&residual);
    centre(&mut residual);
    let allowed = noise + TOLERANCE * norm(&residual);
    remove_projection(&mut residual, &basis);
    norm(&residual) <= allowed
}

pub fn warn_unless_weighted_sum(totals: &[f64], part: &Part) {
    if !is_weighted_sum(totals, part) {
        warn_once("total", || {
            "the list's column of one number is taken for the total and is not used, but it is no \
             weighted sum of the features; if it is a score of its own, `--add-feature total` \
             weighs it"
                .to_owned()
        });
    }
}
