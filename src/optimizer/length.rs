//! Rankers, which are PRO and the ranking SVM, learn from sentence scores and so favour short
//! output. This file corrects their weights, by searching for the length of output that scores best
//! under the corpus objective.

use super::descent::Whitening;
use super::line_search::{self, Direction, Intercepts, Interval, around, mean_value};
use super::problem::Problem;
use super::space::Space;
use crate::pool::Sentence;

/// The objective is averaged over this many intervals of the line search to either side, so that a
/// narrow spike that is high by chance does not win.
const SMOOTHING: usize = 10;
/// A search near the start moves in steps of this size, in standard deviations of the model score.
const GRID: f64 = 0.01;
/// The trust region reaches this many steps to either side, which is about twice the correction
/// that a ranker needs on a full pool.
const RADIUS: i32 = 60;
/// The smoothing kernel is this many steps wide, which changes the output's length by about 1%.
const BANDWIDTH: i32 = 5;

/// Returns the weights that best predict the length of a hypothesis. Where the decoder has a word
/// penalty this is that feature alone, whatever its name and scale.
pub fn direction(problem: &Problem, space: &Space) -> Vec<f64> {
    let whitening = Whitening::new(problem.covariance, space, 1.0, 0.0);
    let mut covariances = problem.covariance.with_length.clone();
    covariances.resize(problem.start.len(), 0.0);
    let mut gradient = space.pull_back(&covariances);
    // The last parameter scales the frozen features, which must stay as they are.
    gradient[problem.start.len()] = 0.0;
    let parameters = whitening.push_forward(whitening.pull_back(gradient));
    problem.covariance.rescale(&space.weights(&parameters), 1.0)
}

/// This is the line of weights along which the output's length changes, with the objective on it.
/// It passes through the start, scaled so that model scores have a standard deviation of 1.
struct LengthLine {
    weights: Vec<f64>,
    direction: Direction,
    intervals: Vec<Interval>,
}

impl LengthLine {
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
        let index = self
            .intervals
            .partition_point(|interval| interval.to <= step);
        self.intervals[index].value
    }
}

/// Returns the weights with the best length anywhere on the line.
pub fn search(problem: &Problem, space: &Space) -> Vec<f64> {
    let LengthLine {
        weights,
        direction,
        intervals,
    } = LengthLine::new(problem, space);
    let reach = SMOOTHING.min(intervals.len() / 100);
    let best = line_search::best(&intervals, |index| {
        mean_value(around(&intervals, index, reach))
    });
    direction.advance(weights, best.map_or(0.0, |interval| interval.step()))
}

/// Returns the weights with the best length within a trust region, on the objective smoothed by a
/// Gaussian kernel. Where the pool lacks hypotheses of the right length, the best on the whole line
/// lies far out, and the decoder would overshoot.
pub fn search_nearby(problem: &Problem, space: &Space) -> Vec<f64> {
    let line = LengthLine::new(problem, space);
    let smoothed = |centre: i32| -> f64 {
        let kernel =
            |offset: i32| (-0.5 * (f64::from(offset) / f64::from(BANDWIDTH)).powi(2)).exp();
        let offsets = -3 * BANDWIDTH..=3 * BANDWIDTH;
        offsets
            .map(|offset| kernel(offset) * line.value_at(f64::from(centre + offset) * GRID))
            .sum()
    };
    let merits = (-RADIUS..=RADIUS).map(|centre| (smoothed(centre), centre));
    // Of equally good points, the one nearest the start wins.
    let best = merits.max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.abs().cmp(&a.1.abs())));
    line.direction.advance(
        line.weights,
        best.map_or(0.0, |(_, centre)| f64::from(centre) * GRID),
    )
}

/// Sums the lengths of each sentence's best hypothesis.
pub fn words(sentences: &[&Sentence], weights: &[f64]) -> f64 {
    let mut scores = Vec::new();
    sentences
        .iter()
        .map(|sentence| f64::from(sentence.lengths[sentence.features.best(weights, &mut scores)]))
        .sum()
}

/// Moves the start along the direction that changes the output's length, to the first step in the
/// trust region at which the output has at least `wanted` words. If no step gives that many, the
/// output is made as long as the region allows.
pub fn reach(problem: &Problem, space: &Space, wanted: f64) -> Vec<f64> {
    let weights = problem.covariance.rescale(problem.start, 1.0);
    let direction = direction(problem, space);
    let moved = |steps: i32| line_search::advance(&weights, &direction, f64::from(steps) * GRID);
    let words_at = |steps: i32| words(problem.sentences, &moved(steps));
    let first_with = |range: std::ops::Range<i32>, enough: &dyn Fn(f64) -> bool| {
        let grid = Vec::from_iter(range.clone());
        range.start + grid.partition_point(|&steps| !enough(words_at(steps))) as i32
    };
    let mut steps = first_with(-RADIUS..RADIUS, &|words| words >= wanted);
    // Where several steps give the same length, the one nearest the start is taken.
    let reached = words_at(steps);
    if steps == RADIUS {
        steps = first_with(0..RADIUS, &|words| words >= reached);
    } else if steps < 0 && words_at(steps + 1) == reached {
        steps = first_with(steps..1, &|words| words > reached) - 1;
    }
    moved(steps)
}
