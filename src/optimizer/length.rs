//! Length correction for rankers' short output: a search for the best length under the corpus
//! objective.

use super::descent::Whitening;
use super::line_search::{self, Direction, Intercepts, Interval, around, mean_value};
use super::{Problem, Space};
use crate::pool::Sentence;

/// Averaging over this many intervals to either side steers clear of lucky spikes.
const SMOOTHING: usize = 10;
/// The step of `search_nearby`, in standard deviations of the model score. The next two count these
/// steps.
const GRID: f64 = 0.01;
/// About twice the correction that a ranker needs on a full pool.
const RADIUS: i32 = 60;
/// About 1% of the output's length.
const BANDWIDTH: i32 = 5;

/// The weights that best predict a hypothesis' length. Where the decoder has a word penalty
/// this is that feature alone, whatever its name and scale.
pub fn direction(problem: &Problem, space: &Space) -> Vec<f64> {
    let whitening = Whitening::new(problem.covariance, space, 1.0, 0.0);
    let mut covariances = problem.covariance.with_length.clone();
    covariances.resize(problem.start.len(), 0.0);
    let mut gradient = space.pull_back(&covariances);
    // Frozen features stay as they are.
    gradient[problem.start.len()] = 0.0;
    problem.covariance.rescale(
        &space.weights(&whitening.push_forward(whitening.pull_back(gradient))),
        1.0,
    )
}

/// The start at unit deviation, the length direction, and the objective along it.
struct Line {
    weights: Vec<f64>,
    direction: Direction,
    intervals: Vec<Interval>,
}

impl Line {
    fn new(problem: &Problem, space: &Space) -> Self {
        let weights = problem.covariance.rescale(problem.start, 1.0);
        let direction = Direction::new(problem.sentences, direction(problem, space));
        let objective = problem.objective.over(problem.sentences);
        let intercepts = Intercepts::at(problem.sentences, &weights);
        let intervals =
            line_search::intervals(problem.sentences, &objective, &intercepts, &direction);
        Self {
            weights,
            direction,
            intervals,
        }
    }

    fn value_at(&self, step: f64) -> f64 {
        self.intervals[self
            .intervals
            .partition_point(|interval| interval.to <= step)]
        .value
    }
}

/// The best length anywhere on the line.
pub fn search(problem: &Problem, space: &Space) -> Vec<f64> {
    let Line {
        weights,
        direction,
        intervals,
    } = Line::new(problem, space);
    let reach = SMOOTHING.min(intervals.len() / 100);
    let best = line_search::best(&intervals, |index| {
        mean_value(around(&intervals, index, reach))
    });
    direction.advance(weights, best.map_or(0.0, |interval| interval.step()))
}

/// The best length within a trust region, on the objective smoothed by a Gaussian kernel. Where the
/// pool lacks hypotheses of the right length, the best on the whole line lies far out, and the
/// decoder would overshoot.
pub fn search_nearby(problem: &Problem, space: &Space) -> Vec<f64> {
    let line = Line::new(problem, space);
    let smoothed = |centre: i32| -> f64 {
        let kernel =
            |offset: i32| (-0.5 * (f64::from(offset) / f64::from(BANDWIDTH)).powi(2)).exp();
        let offsets = -3 * BANDWIDTH..=3 * BANDWIDTH;
        offsets
            .map(|offset| kernel(offset) * line.value_at(f64::from(centre + offset) * GRID))
            .sum()
    };
    let merits = (-RADIUS..=RADIUS).map(|centre| (smoothed(centre), centre));
    let best = merits.max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.abs().cmp(&a.1.abs())));
    line.direction.advance(
        line.weights,
        best.map_or(0.0, |(_, centre)| f64::from(centre) * GRID),
    )
}

/// The length of each sentence's best hypothesis, summed.
pub fn words(sentences: &[&Sentence], weights: &[f64]) -> f64 {
    let mut scores = Vec::new();
    sentences
        .iter()
        .map(|sentence| f64::from(sentence.lengths[sentence.features.best(weights, &mut scores)]))
        .sum()
}

/// The weights in the trust region whose output first has `wanted` words.
pub fn reach(problem: &Problem, space: &Space, wanted: f64) -> Vec<f64> {
    let weights = problem.covariance.rescale(problem.start, 1.0);
    let direction = direction(problem, space);
    let moved = |steps: i32| line_search::advance(&weights, &direction, f64::from(steps) * GRID);
    let grid: Vec<i32> = (-RADIUS..RADIUS).collect();
    moved(
        grid.partition_point(|&steps| words(problem.sentences, &moved(steps)) < wanted) as i32
            - RADIUS,
    )
}
