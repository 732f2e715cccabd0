//! This file finds the best scores that a fixed list could give, by choosing its hypotheses with
//! the references in hand.

use super::session::Session;
use crate::data::matrix::argmax;
use crate::metric::{Gains, Preference, Scores};
use crate::objective::{Objective, pareto};
use crate::pool::{Pick, Pool};

/// With two metrics, this many steps from one to the other make the frontier look like a curve.
const STEPS: usize = 10;

/// Lists all the ways to share `parts` equal parts among the metrics. The way that gives them all
/// to the first metric comes first.
fn ways_to_share(metrics: usize, parts: usize) -> Vec<Vec<usize>> {
    if metrics == 1 {
        return vec![vec![parts]];
    }
    let mut ways = Vec::new();
    for first in (0..=parts).rev() {
        for rest in ways_to_share(metrics - 1, parts - first) {
            ways.push([vec![first], rest].concat());
        }
    }
    ways
}

/// Returns preferences that are spread evenly, and include each metric alone.
fn preference_grid(metrics: usize, steps: usize) -> Vec<Preference> {
    // The number of ways grows fast with the metrics, so more metrics get a coarser grid.
    let steps = steps.div_ceil((metrics - 1).max(1));
    let mut grid = Vec::new();
    for parts in ways_to_share(metrics, steps) {
        grid.push(
            parts
                .into_iter()
                .map(|part| part as f64 / steps as f64)
                .collect(),
        );
    }
    let has_only_ends = steps == 1 && metrics > 1;
    if has_only_ends {
        grid.push(Preference(vec![1.0 / metrics as f64; metrics]));
    }
    grid
}

/// Sums the statistics of each sentence's best hypothesis. A costly objective chooses among those
/// that it has scored.
fn sum_of_best(pool: &Pool, objective: &Objective) -> Vec<f64> {
    if objective.is_costly() {
        let sentences = objective.scored(&pool.all());
        let best_rows: Vec<usize> = sentences
            .iter()
            .map(|sentence| argmax(&objective.labels(sentence)))
            .collect();
        return objective.over(&sentences).sum_rows(&best_rows);
    }
    let mut picks = Vec::new();
    for (number, sentence) in pool.sentences.iter().enumerate() {
        if sentence.rows() > 0 {
            picks.push(Pick {
                sentence: number,
                row: argmax(&objective.labels(sentence)),
            });
        }
    }
    pool.statistics_of(&picks).sums()
}

/// Chooses each sentence's best hypothesis for several preferences, and gives the Pareto-optimal
/// corpus scores among those choices.
pub fn oracle_frontier(session: &Session) -> Vec<Scores> {
    let metrics = &session.plan.metrics;
    let mut points = Vec::new();
    for preference in preference_grid(metrics.len(), STEPS) {
        let objective = Objective::linear(metrics, &preference);
        points.push(metrics.corpus_scores(&sum_of_best(session.pool(), &objective)));
    }
    points.dedup();
    let gains: Vec<Gains> = points.iter().map(|scores| metrics.gains(scores)).collect();
    pareto::frontier(&gains)
        .into_iter()
        .map(|member| points[member].clone())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_grid_reaches_every_end_and_stays_small() {
        let shares = |metrics, steps| {
            Vec::from_iter(
                preference_grid(metrics, steps)
                    .into_iter()
                    .map(|shares| shares.0),
            )
        };
        assert_eq!(shares(1, 3), [[1.0]]);
        assert_eq!(shares(2, 2), [[1.0, 0.0], [0.5, 0.5], [0.0, 1.0]]);
        assert_eq!(shares(3, 3).len(), 6);
        assert_eq!(shares(16, 3).len(), 17);
    }
}
