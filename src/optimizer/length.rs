//! Length correction for rankers' short output: a search for the best length under the corpus objective.

use super::descent::Whitening;
use super::line_search::{self, Direction, Intercepts, around, mean_value};
use super::{Problem, Space};

/// Averaging over this many intervals to either side steers clear of lucky spikes.
const SMOOTHING: usize = 10;

/// The weights that best predict a hypothesis' length. Where the decoder has a word penalty
/// this is that feature alone, whatever its name and scale.
pub fn direction(problem: &Problem, space: &Space) -> Vec<f64> {
    let whitening = Whitening::new(problem.covariance, space, 1.0, 0.0);
    let mut covariances = problem.covariance.with_length.clone();
    covariances.resize(problem.start.len(), 0.0);
    let mut gradient = space.pull_back(&covariances);
    // Frozen features stay as they are.
    gradient[problem.start.len()] = 0.0;
    problem.covariance.rescale(&space.weights(&whitening.push_forward(whitening.pull_back(gradient))), 1.0)
}

pub fn search(problem: &Problem, space: &Space) -> Vec<f64> {
    let (weights, direction) =
        (problem.covariance.rescale(problem.start, 1.0), Direction::new(problem.sentences, direction(problem, space)));
    let (objective, intercepts) =
        (problem.objective.over(problem.sentences), Intercepts::at(problem.sentences, &weights));
    let intervals = line_search::intervals(problem.sentences, &objective, &intercepts, &direction);
    let reach = SMOOTHING.min(intervals.len() / 100);
    let best = line_search::best(&intervals, |index| mean_value(around(&intervals, index, reach)));
    direction.advance(weights, best.map_or(0.0, |interval| interval.step()))
}
