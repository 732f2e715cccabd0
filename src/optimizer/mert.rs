//! This file implements minimum error rate training (Och 2003), which runs line searches along axes
//! and random directions, from many starts. Sparse features are scaled together, as one more axis.

use super::line_search::{
    self, Direction, Intercepts, Interval, advance, around, mean_value, value_at,
};
use super::options::{IntervalSmoothing, MertOptions, MertSearch};
use super::problem::Problem;
use super::space::Space;
use crate::data::features::l1_norm;
use crate::objective::CorpusObjective;
use crate::pool::Sentence;
use crate::util::random::{self, Stream};
use rand::Rng;
use rayon::prelude::*;

/// A search ends when a round improves the objective by no more than this, as in Moses' `mert`.
const MIN_IMPROVEMENT: f64 = 1e-4;
/// A smaller improvement is rounding error in the summed statistics.
const ROUNDING_ERROR: f64 = 1e-9;
/// This only guards against an endless loop; searches end after a few rounds.
const MAX_ROUNDS: usize = 1000;

/// An optimum is the point at which one search ended.
struct Optimum {
    value: f64,
    weights: Vec<f64>,
}

/// This runs coordinate ascent on the corpus objective of some sentences.
struct Ascent<'a> {
    problem: &'a Problem<'a>,
    space: &'a Space,
    sentences: &'a [&'a Sentence],
    objective: CorpusObjective<'a>,
    axes: Vec<Direction>,
}

impl<'a> Ascent<'a> {
    fn new(problem: &'a Problem, space: &'a Space, sentences: &'a [&'a Sentence]) -> Self {
        let dense = problem.covariance.dense;
        let count = problem.start.len();
        let axis = |column: usize| Direction::axis(sentences, column, space.units[column]);
        let mut axes: Vec<Direction> = (0..dense)
            .filter(|&column| space.units[column] > 0.0)
            .map(axis)
            .collect();
        let sparse: Vec<f64> = (0..count)
            .map(|at| {
                if at < dense || space.units[at] == 0.0 {
                    0.0
                } else {
                    problem.start[at]
                }
            })
            .collect();
        if sparse.iter().any(|&weight| weight != 0.0) {
            let scaled = if problem.options.textbook {
                sparse
            } else {
                problem.covariance.rescale(&sparse, 1.0)
            };
            axes.push(Direction::new(sentences, scaled));
        }
        Self {
            problem,
            space,
            sentences,
            objective: problem.objective.over(sentences),
            axes,
        }
    }

    /// Scales the weights so that model scores have a standard deviation of 1, which keeps the
    /// features' own scales from affecting the search. Under `--textbook` the weights stay as they
    /// are.
    fn normalise(&self, weights: &[f64]) -> Vec<f64> {
        if self.problem.options.textbook {
            weights.to_vec()
        } else {
            self.problem.covariance.rescale(weights, 1.0)
        }
    }

    fn random_vector(&self, stream: &mut Stream) -> Vec<f64> {
        let lowest = if self.problem.options.textbook {
            0.0
        } else {
            -1.0
        };
        let mut vector = vec![0.0; self.problem.start.len()];
        for axis in &self.axes {
            vector = axis.advance(vector, stream.random_range(lowest..1.0));
        }
        for &(column, low, high) in &self.problem.options.mert.start_ranges {
            if self.space.units[column] > 0.0 {
                vector[column] = low + (high - low) * stream.random::<f64>();
            }
        }
        vector
    }

    fn random_point(&self, stream: &mut Stream) -> Vec<f64> {
        let mut point = self.random_vector(stream);
        let start = self.normalise(self.problem.start);
        for &(column, _) in &self.space.block {
            point[column] = start[column];
        }
        self.normalise(&point)
    }

    fn search(&self, intercepts: &Intercepts, direction: &Direction) -> Option<Interval> {
        let intervals =
            line_search::intervals(self.sentences, &self.objective, intercepts, direction);
        line_search::best(&intervals, |index| {
            match self.problem.options.mert.smoothing {
                None => intervals[index].value,
                Some(IntervalSmoothing::Average(reach)) => {
                    mean_value(around(&intervals, index, reach))
                }
                Some(IntervalSmoothing::Minimum(reach)) => around(&intervals, index, reach)
                    .iter()
                    .map(|interval| interval.value)
                    .fold(f64::INFINITY, f64::min),
            }
        })
    }

    /// Climbs from these weights until a round of line searches gains nothing. The textbook form
    /// takes only the best move of a round, as Moses does. Otherwise every improvement is taken at
    /// once, which needs fewer searches.
    fn ascend(&self, mut weights: Vec<f64>, stream: &mut Stream) -> Optimum {
        let options = &self.problem.options.mert;
        let best_move_only = self.problem.options.textbook && options.search == MertSearch::Axes;
        let mut value = value_at(self.sentences, &self.objective, &weights);
        let rounds = if options.search == MertSearch::RandomPoints {
            0
        } else {
            MAX_ROUNDS
        };
        for _ in 0..rounds {
            let before = value;
            let origin = weights.clone();
            let mut intercepts = Intercepts::at(self.sentences, &weights);
            let mut search = |direction: &Direction| {
                if let Some(best) = self.search(&intercepts, direction)
                    && best.value > value + ROUNDING_ERROR
                {
                    let from = if best_move_only { &origin } else { &weights };
                    let moved = direction.advance(from.clone(), best.step());
                    weights = self.normalise(&moved);
                    value = best.value;
                    if !best_move_only {
                        let scale = l1_norm(&weights) / l1_norm(&moved).max(f64::MIN_POSITIVE);
                        intercepts.advance(self.sentences, direction, best.step(), scale);
                    }
                }
            };
            if options.search == MertSearch::Axes {
                for axis in &self.axes {
                    search(axis);
                }
            }
            for _ in 0..options.random_directions {
                search(&Direction::new(self.sentences, self.random_vector(stream)));
            }
            if value - before <= MIN_IMPROVEMENT {
                break;
            }
        }
        Optimum {
            value: value_at(self.sentences, &self.objective, &weights),
            weights,
        }
    }

    fn best_of_all_starts(&self, seed: u64) -> Vec<f64> {
        let options = &self.problem.options.mert;
        let given: Vec<&[f64]> = [self.problem.start]
            .into_iter()
            .chain(options.further_starts.iter().map(Vec::as_slice))
            .collect();
        let ascend = |index: usize| {
            let mut stream = random::stream(seed, index);
            let start = match given.get(index) {
                Some(start) => self.normalise(start),
                None => self.random_point(&mut stream),
            };
            self.ascend(start, &mut stream)
        };
        let earlier_on_ties = |best: Optimum, other: Optimum| {
            if other.value > best.value {
                other
            } else {
                best
            }
        };
        (0..given.len() + options.restarts)
            .into_par_iter()
            .with_max_len(1)
            .map(ascend)
            .reduce_with(earlier_on_ties)
            .expect("there is a start")
            .weights
    }
}

pub fn fit(problem: &Problem, space: &Space) -> Vec<f64> {
    let MertOptions {
        shards,
        shard_share,
        ..
    } = problem.options.mert;
    let all = problem.sentences;
    let shards = shards.min(all.len());
    if shards == 0 {
        return Ascent::new(problem, space, all).best_of_all_starts(problem.seed);
    }
    let sample_size = (all.len() as f64 * shard_share).ceil() as usize;
    let mut mean = vec![0.0; problem.start.len()];
    for shard in 0..shards {
        let seed = random::derive(problem.seed, shard);
        let mut stream = random::stream(seed, usize::MAX);
        let part: Vec<&Sentence> = if sample_size == 0 {
            all[shard * all.len() / shards..(shard + 1) * all.len() / shards].to_vec()
        } else {
            (0..sample_size)
                .map(|_| all[stream.random_range(0..all.len())])
                .collect()
        };
        let best = Ascent::new(problem, space, &part).best_of_all_starts(seed);
        mean = advance(&mean, &space.finish(&best), 1.0 / shards as f64);
    }
    mean
}
