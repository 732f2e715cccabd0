//! This file recovers the weights by which a list was ranked, from its totals or else from its
//! order.

use super::merge::Place;
use crate::data::features::Weights;
use crate::data::nbest::{Candidates, Entry, NbestList};
use rayon::prelude::*;

/// The top of each list decides the first-best, so the fit sees no more of it.
const TOP_ROWS: usize = 20;
/// Sentences are taken until the fit has this many values, which bounds its time.
const MAX_VALUES: usize = 2_000_000;
const MAX_ITERATIONS: usize = 200;
/// The rounding of printed numbers may leave this share of the variance unexplained.
const ROUNDING_VARIANCE: f64 = 1e-3;
/// A list is taken to be sorted by a feature if that feature falls at least this many times from
/// one hypothesis to the next, and never rises. Chance would not do that.
const MIN_FALLS: usize = 20;
const MAX_CORRECTIONS: usize = 20;

pub struct RecoveredWeights {
    pub weights: Weights,
    /// Exact weights choose every first hypothesis, and can be trusted to do so on other lists.
    pub is_exact: bool,
}

/// This is one equation of the fit. It has the differences between two hypotheses' features, by
/// column, and the difference between their totals or ranks.
struct RowDifference {
    values: Vec<(usize, f64)>,
    target: f64,
}

/// Subtracts the features of `b` from those of `a`. Only the first `own` dense columns count, and
/// sparse features are numbered after all the dense ones.
fn feature_difference(a: Entry, b: Entry, own: usize) -> Vec<(usize, f64)> {
    let width = a.dense.len();
    let dense = (0..own).map(|column| {
        (
            column,
            f64::from(a.dense[column]) - f64::from(b.dense[column]),
        )
    });
    let mut sparse = std::collections::BTreeMap::new();
    for (entry, sign) in [(a, 1.0), (b, -1.0)] {
        for &(number, value) in entry.sparse {
            *sparse.entry(width + number as usize).or_insert(0.0) += sign * f64::from(value);
        }
    }
    dense
        .chain(sparse)
        .filter(|&(_, value)| value != 0.0)
        .collect()
}

fn product(values: &[(usize, f64)], weights: &[f64]) -> f64 {
    values
        .iter()
        .map(|&(column, value)| value * weights[column])
        .sum()
}

fn squares(values: &[f64]) -> f64 {
    values.iter().map(|value| value * value).sum()
}

struct Fit {
    weights: Vec<f64>,
    /// A column's precision is one over its sum of squares, or 0 if it never varies.
    precisions: Vec<f64>,
    /// This is true if the targets are a weighted sum of the features, and there are enough
    /// equations to rule out chance.
    is_determined: bool,
}

/// Fits the targets by conjugate gradients on the normal equations, which need no matrix however
/// many sparse features there are.
fn least_squares(rows: &[RowDifference], columns: usize) -> Fit {
    let mut precisions = vec![0.0; columns];
    for &(column, value) in rows.iter().flat_map(|row| &row.values) {
        precisions[column] += value * value;
    }
    for sum in &mut precisions {
        if *sum > 0.0 {
            *sum = f64::recip(*sum);
        }
    }
    let mut residuals: Vec<f64> = rows.iter().map(|row| row.target).collect();
    let mut weights = vec![0.0; columns];
    let mut direction = vec![0.0; columns];
    let variance = squares(&residuals);
    let mut previous = f64::INFINITY;
    for _ in 0..MAX_ITERATIONS {
        let mut gradient = vec![0.0; columns];
        for (row, residual) in rows.iter().zip(&residuals) {
            for &(column, value) in &row.values {
                gradient[column] += value * residual;
            }
        }
        let size: f64 = gradient
            .iter()
            .zip(&precisions)
            .map(|(slope, precision)| slope * slope * precision)
            .sum();
        if size <= 1e-20 * variance {
            break;
        }
        for (column, part) in direction.iter_mut().enumerate() {
            *part = gradient[column] * precisions[column] + size / previous * *part;
        }
        let changes: Vec<f64> = rows
            .iter()
            .map(|row| product(&row.values, &direction))
            .collect();
        let step = size / squares(&changes);
        for (weight, part) in weights.iter_mut().zip(&direction) {
            *weight += step * part;
        }
        for (residual, change) in residuals.iter_mut().zip(changes) {
            *residual -= step * change;
        }
        previous = size;
    }
    let varying = precisions
        .iter()
        .filter(|&&precision| precision > 0.0)
        .count();
    let is_determined = rows.len() >= MIN_FALLS.max(2 * varying)
        && squares(&residuals) < ROUNDING_VARIANCE * variance;
    Fit {
        weights,
        precisions,
        is_determined,
    }
}

struct RankedList<'a> {
    list: &'a NbestList,
    places: &'a [Vec<Place>],
    /// This many dense columns came with the list, and were not added by pmo.
    own: usize,
}

impl RankedList<'_> {
    fn columns(&self) -> usize {
        self.list.layout.width() + self.list.sparse_names.len()
    }

    /// Fits weights to differences between hypotheses. For a hypothesis' row, `target` gives the
    /// row to compare it with, and by how much the first of the two is better.
    fn fit(&self, target: impl Fn(&[Place], usize) -> Option<(usize, f64)>) -> Fit {
        let mut rows = Vec::new();
        let mut values = 0;
        for (candidates, places) in self.list.sentences.iter().zip(self.places) {
            for row in (0..candidates.len()).filter(|&row| places[row].rank < TOP_ROWS) {
                let Some((other, target)) = target(places, row).filter(|&(other, _)| other != row)
                else {
                    continue;
                };
                let difference =
                    feature_difference(candidates.get(row), candidates.get(other), self.own);
                values += self.own + difference.len();
                rows.push(RowDifference {
                    values: difference,
                    target,
                });
            }
            if values > MAX_VALUES {
                break;
            }
        }
        least_squares(&rows, self.columns())
    }

    /// Fits the totals. Each hypothesis is compared with the first of the list that it came from,
    /// since the totals of different merged lists cannot be compared.
    fn fit_totals(&self) -> Fit {
        self.fit(|places, row| {
            let first = row - places[row].rank;
            Some((first, places[row].total? - places[first].total?))
        })
    }

    fn fit_order(&self) -> Fit {
        self.fit(|_, row| Some((0, -(row as f64))))
    }

    /// Gives a weight of 1 or -1 to the feature by which the list is sorted, if there is one.
    fn sorting_feature(&self) -> Option<Vec<f64>> {
        let falls = |(column, sign): (usize, f32)| {
            let mut falls = 0;
            for candidates in &self.list.sentences {
                for (earlier, later) in candidates.iter().zip(candidates.iter().skip(1)) {
                    let fall = sign * (earlier.dense[column] - later.dense[column]);
                    falls += usize::from(fall > 0.0);
                    if fall < 0.0 {
                        return None;
                    }
                }
            }
            (falls >= MIN_FALLS).then_some((falls, column, sign))
        };
        let signed = (0..self.list.layout.width())
            .rev()
            .flat_map(|column| [(column, 1.0), (column, -1.0)]);
        let (_, column, sign) = signed.filter_map(falls).max_by_key(|&(falls, ..)| falls)?;
        Some(
            (0..self.columns())
                .map(|other| {
                    if other == column {
                        f64::from(sign)
                    } else {
                        0.0
                    }
                })
                .collect(),
        )
    }

    /// For each sentence in which the weights choose another hypothesis than the first, gives the
    /// first's features less the chosen one's.
    fn mistakes(&self, weights: &[f64]) -> Vec<Vec<(usize, f64)>> {
        let (dense, sparse) = weights.split_at(self.list.layout.width());
        let mistake = |candidates: &Candidates| {
            let (row, _) = candidates.best(dense, sparse).filter(|&(row, _)| row > 0)?;
            Some(feature_difference(
                candidates.get(0),
                candidates.get(row),
                self.own,
            ))
        };
        self.list.sentences.par_iter().filter_map(mistake).collect()
    }

    /// Rounded numbers can turn a near tie the wrong way. This makes the least change that rights
    /// each such tie, until none is left, and gives up if there are too many.
    fn corrected(&self, fit: &Fit) -> Option<Vec<f64>> {
        let mut weights = fit.weights.clone();
        for _ in 0..MAX_CORRECTIONS {
            let mistakes = self.mistakes(&weights);
            if mistakes.is_empty() {
                return Some(weights);
            } else if mistakes.len() > 1 + self.list.sentences.len() / 20 {
                return None;
            }
            for difference in mistakes {
                let size: f64 = difference
                    .iter()
                    .map(|&(column, value)| value * value * fit.precisions[column])
                    .sum();
                let terms: f64 = difference
                    .iter()
                    .map(|&(column, value)| (value * weights[column]).abs())
                    .sum();
                let shortfall = 1e-6 * terms - product(&difference, &weights);
                if size > 0.0 && shortfall > 0.0 {
                    for (column, value) in difference {
                        weights[column] += shortfall / size * value * fit.precisions[column];
                    }
                }
            }
        }
        None
    }

    fn named(&self, flat: &[f64], is_exact: bool) -> RecoveredWeights {
        let (dense, sparse) = flat.split_at(self.list.layout.width());
        let sparse = self
            .list
            .sparse_names
            .iter()
            .zip(sparse)
            .filter(|(_, weight)| **weight != 0.0);
        let sparse = sparse
            .map(|(name, &weight)| (name.clone(), weight))
            .collect();
        RecoveredWeights {
            weights: Weights {
                dense: dense.to_vec(),
                sparse,
            },
            is_exact,
        }
    }
}

/// Recovers the weights that ranked the list, if any can be found. The last `added` dense columns
/// are left out, since pmo added them after the list was ranked.
pub fn recover(list: &NbestList, places: &[Vec<Place>], added: usize) -> Option<RecoveredWeights> {
    let ranked = RankedList {
        list,
        places,
        own: list.layout.width() - added,
    };
    let exact = |fit: &Fit| {
        if fit.is_determined {
            ranked.corrected(fit)
        } else {
            None
        }
    };
    let of_totals = ranked.fit_totals();
    if let Some(weights) = exact(&of_totals).or_else(|| ranked.sorting_feature()) {
        return Some(ranked.named(&weights, true));
    }
    let of_order = ranked.fit_order();
    if let Some(weights) = exact(&of_order) {
        return Some(ranked.named(&weights, true));
    }
    let says_something = |fit: &Fit| squares(&fit.weights).is_normal();
    [of_totals, of_order]
        .into_iter()
        .find(says_something)
        .map(|fit| ranked.named(&fit.weights, false))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::random;
    use rand::Rng;

    const TRUTH: [f64; 4] = [0.5, -0.2, 0.003, 1.5];

    /// Makes a random ranked list. Its last feature is sparse, and its values have few digits, as
    /// in a printed list.
    fn ranked(seed: u64, has_totals: bool) -> (NbestList, Vec<Vec<Place>>) {
        let mut stream = random::stream(seed, 0);
        let mut list = NbestList::default();
        let mut places = Vec::new();
        list.layout.push("f", 3);
        list.sparse_names.push("rare_word".to_owned());
        let printed = |value: f64| (value * 1e3).round() / 1e3;
        for _ in 0..200 {
            let mut draw = |_| [1.0, 3.0, 100.0].map(|size| size * stream.random::<f64>());
            let mut rows: Vec<(f64, [f64; 3], bool)> = Vec::new();
            for (at, values) in (0..30).map(&mut draw).enumerate() {
                let total: f64 = values
                    .iter()
                    .zip(TRUTH)
                    .map(|(value, weight)| value * weight)
                    .sum();
                rows.push((
                    total + if at % 15 == 0 { TRUTH[3] } else { 0.0 },
                    values,
                    at % 15 == 0,
                ));
            }
            rows.sort_by(|a, b| b.0.total_cmp(&a.0));
            let mut candidates = Candidates::default();
            for (_, values, is_rare) in &rows {
                let dense = values.map(|value| printed(value) as f32);
                let sparse = [(0, 1.0)];
                candidates.push(Entry {
                    text: "",
                    dense: &dense,
                    sparse: &sparse[..usize::from(*is_rare)],
                    listed: &[],
                    structure: "",
                });
            }
            list.sentences.push(candidates);
            let place = |rank: usize| Place {
                rank,
                total: has_totals.then(|| printed(rows[rank].0)),
                ..Place::default()
            };
            places.push((0..rows.len()).map(place).collect());
        }
        (list, places)
    }

    #[test]
    fn totals_give_back_the_weights_that_made_them() {
        for seed in 0..10 {
            let (list, places) = ranked(seed, true);
            let RecoveredWeights { weights, is_exact } = recover(&list, &places, 0).unwrap();
            let sparse = list.sparse_weights(&weights);
            assert!(is_exact, "seed {seed}");
            assert!(
                list.sentences.iter().all(|candidates| candidates
                    .best(&weights.dense, &sparse)
                    .unwrap()
                    .0
                    == 0)
            );
            for (found, truth) in weights.dense.iter().chain(&sparse).zip(TRUTH) {
                assert!(
                    (found / truth - 1.0).abs() < 0.02,
                    "seed {seed}: {found} for {truth}"
                );
            }
        }
    }

    #[test]
    fn an_order_alone_gives_weights_that_are_near_but_not_exact() {
        let (list, places) = ranked(1, false);
        let RecoveredWeights { weights, is_exact } = recover(&list, &places, 0).unwrap();
        assert!(!is_exact);
        for (found, truth) in weights.dense.iter().zip(TRUTH) {
            assert!(
                (found / weights.dense[0] / (truth / TRUTH[0]) - 1.0).abs() < 0.2,
                "{weights:?}"
            );
        }
    }
}
