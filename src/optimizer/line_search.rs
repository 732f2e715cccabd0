//! This file implements Och's exact line search. Along a line of weights each sentence's best
//! hypothesis changes at a few points, so the corpus objective is a step function that can be
//! walked in full.

use super::envelope::Envelope;
use crate::data::matrix::sort_rows;
use crate::objective::CorpusObjective;
use crate::pool::Sentence;
use rayon::prelude::*;

/// An interval must be this wide, relative to its distance from 0. The decoder's rounding would
/// miss a narrower one.
const MIN_WIDTH: f64 = 1e-5;
/// A step goes this far into an unbounded interval, relative to the interval's one end. Every
/// distance scores alike on the pool, and a short one keeps the weights near those that the pool
/// was decoded with.
const UNBOUNDED_STEP: f64 = 0.1;

/// An interval is a stretch of the line on which no sentence's best hypothesis changes.
#[derive(Clone, Copy, Debug)]
pub struct Interval {
    pub from: f64,
    pub to: f64,
    pub value: f64,
}

impl Interval {
    /// Chooses a point in the interval. That is 0 if 0 lies inside, and otherwise the middle, or a
    /// little way into an interval that has no end.
    pub fn step(self) -> f64 {
        if self.from < 0.0 && self.to > 0.0 {
            return 0.0;
        }
        match (self.from.is_finite(), self.to.is_finite()) {
            (true, true) => (self.from + self.to) / 2.0,
            (true, false) => self.from + UNBOUNDED_STEP * (1.0 + self.from.abs()),
            (false, _) => self.to - UNBOUNDED_STEP * (1.0 + self.to.abs()),
        }
    }

    pub fn is_usable(&self) -> bool {
        let distance = self.from.abs().min(self.to.abs());
        self.to - self.from > MIN_WIDTH * (1.0 + distance).min(1e9)
    }
}

/// The intercepts are every row's model score at one point. All searches from that point share
/// them.
pub struct Intercepts(Vec<Vec<f32>>);

impl Intercepts {
    pub fn at(sentences: &[&Sentence], weights: &[f64]) -> Self {
        let scores = |sentence: &&Sentence| {
            let mut scores = Vec::new();
            sentence.features.scores(weights, &mut scores);
            scores
        };
        Self(sentences.par_iter().map(scores).collect())
    }

    /// Updates the model scores for weights that have moved by `step * direction`, and have then
    /// been multiplied by `scale`. Along an axis this reads only one column of features.
    pub fn advance(
        &mut self,
        sentences: &[&Sentence],
        direction: &Direction,
        step: f64,
        scale: f64,
    ) {
        (&mut self.0, sentences).into_par_iter().for_each_init(
            Vec::new,
            |slopes, (intercepts, sentence)| {
                direction.vector.slopes(sentence, slopes);
                for (intercept, &slope) in intercepts.iter_mut().zip(&*slopes) {
                    *intercept = ((f64::from(*intercept) + step * f64::from(slope)) * scale) as f32;
                }
            },
        );
    }
}

/// A direction is either one axis or a full vector. An axis is not written out in full, or time and
/// memory would grow with the square of the number of features.
enum DirectionVector {
    Axis { column: usize, length: f64 },
    Full(Vec<f64>),
}

impl DirectionVector {
    fn slopes(&self, sentence: &Sentence, slopes: &mut Vec<f32>) {
        match self {
            Self::Full(weights) => sentence.features.scores(weights, slopes),
            &Self::Axis { column, length } => {
                slopes.clear();
                // Adding 0 turns -0 into 0. Otherwise the sort would take the two for different
                // slopes.
                let values = sentence.features.dense.column(column);
                slopes.extend(values.iter().map(|value| length as f32 * value + 0.0));
            }
        }
    }
}

/// A direction keeps each sentence's rows in the order of their slopes along it. All searches along
/// it share that order.
pub struct Direction {
    vector: DirectionVector,
    orders: Vec<Vec<u32>>,
}

impl Direction {
    pub fn new(sentences: &[&Sentence], weights: Vec<f64>) -> Self {
        Self::along(sentences, DirectionVector::Full(weights))
    }

    /// Makes the direction in which only the weight of one dense column changes.
    pub fn axis(sentences: &[&Sentence], column: usize, length: f64) -> Self {
        Self::along(sentences, DirectionVector::Axis { column, length })
    }

    fn along(sentences: &[&Sentence], vector: DirectionVector) -> Self {
        let order = |(slopes, order): &mut (Vec<f32>, Vec<u64>), sentence: &&Sentence| {
            vector.slopes(sentence, slopes);
            sort_rows(slopes, order);
            order.iter().map(|&row| row as u32).collect()
        };
        Self {
            orders: sentences
                .par_iter()
                .map_init(Default::default, order)
                .collect(),
            vector,
        }
    }

    /// Returns the point that lies `step` along this direction from `weights`.
    pub fn advance(&self, mut weights: Vec<f64>, step: f64) -> Vec<f64> {
        match &self.vector {
            DirectionVector::Full(direction) => weights = advance(&weights, direction, step),
            DirectionVector::Axis { column, length } => weights[*column] += step * length,
        }
        weights
    }
}

/// These are the points along a line at which the best hypotheses of some sentences change.
#[derive(Default)]
struct Breakpoints {
    /// Each sentence has here the row that is best before its first breakpoint.
    first_rows: Vec<usize>,
    breakpoints: Vec<f64>,
    /// Each breakpoint has here the statistics of the best row before it, and then those of the
    /// best row after it.
    statistics: Vec<f32>,
}

/// Finds the breakpoints of all sentences, in parts that each cover some consecutive sentences.
fn find_breakpoints(
    sentences: &[&Sentence],
    objective: &CorpusObjective,
    intercepts: &Intercepts,
    direction: &Direction,
) -> Vec<Breakpoints> {
    // One sentence is too little work to pay for a task and its buffers.
    const SENTENCES_PER_TASK: usize = 64;
    let changes_of = |(task, chunk): (usize, &[&Sentence])| {
        let mut envelope = Envelope::default();
        let mut slopes = Vec::new();
        let mut changes = Breakpoints::default();
        for (index, sentence) in (task * SENTENCES_PER_TASK..).zip(chunk) {
            direction.vector.slopes(sentence, &mut slopes);
            let pieces = envelope.of(&intercepts.0[index], &slopes, &direction.orders[index]);
            changes.first_rows.push(pieces[0].row as usize);
            for pair in pieces.windows(2) {
                changes.breakpoints.push(pair[1].start);
                for piece in pair {
                    let statistics = objective.statistics[index].row(piece.row as usize);
                    changes.statistics.extend(statistics);
                }
            }
        }
        changes
    };
    sentences
        .par_chunks(SENTENCES_PER_TASK)
        .enumerate()
        .map(changes_of)
        .collect()
}

/// Returns the objective along `direction` from the point of `intercepts`, from left to right.
pub fn intervals(
    sentences: &[&Sentence],
    objective: &CorpusObjective,
    intercepts: &Intercepts,
    direction: &Direction,
) -> Vec<Interval> {
    let parts = find_breakpoints(sentences, objective, intercepts, direction);
    let first_rows: Vec<usize> = parts
        .iter()
        .flat_map(|part| &part.first_rows)
        .copied()
        .collect();
    let mut sums = objective.sum_rows(&first_rows);
    let width = sums.len();
    let mut changes: Vec<(f64, &[f32])> = Vec::new();
    for part in &parts {
        let statistics = part.statistics.chunks(2 * width);
        changes.extend(part.breakpoints.iter().copied().zip(statistics));
    }
    changes.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut intervals = Vec::with_capacity(changes.len() + 1);
    let mut from = f64::NEG_INFINITY;
    for coinciding in changes.chunk_by(|a, b| a.0 == b.0) {
        intervals.push(Interval {
            from,
            to: coinciding[0].0,
            value: objective.value(&sums),
        });
        from = coinciding[0].0;
        for (_, statistics) in coinciding {
            let (before, after) = statistics.split_at(width);
            for ((sum, &before), &after) in sums.iter_mut().zip(before).zip(after) {
                *sum = *sum - f64::from(before) + f64::from(after);
            }
        }
    }
    intervals.push(Interval {
        from,
        to: f64::INFINITY,
        value: objective.value(&sums),
    });
    intervals
}

/// Returns the usable interval that `score` rates highest, given its index. Of equally good
/// intervals, the one nearest the start wins.
pub fn best(intervals: &[Interval], score: impl Fn(usize) -> f64) -> Option<Interval> {
    let usable = (0..intervals.len())
        .filter(|&index| intervals[index].is_usable())
        .map(|index| (score(index), intervals[index]));
    let better = |a: &(f64, Interval), b: &(f64, Interval)| {
        a.0.total_cmp(&b.0)
            .then_with(|| b.1.step().abs().total_cmp(&a.1.step().abs()))
    };
    usable.max_by(better).map(|(_, interval)| interval)
}

/// Returns the intervals up to `reach` places to either side of the one at `index`.
pub fn around(intervals: &[Interval], index: usize, reach: usize) -> &[Interval] {
    let start = index.saturating_sub(reach);
    let end = index.saturating_add(reach).saturating_add(1);
    &intervals[start..end.min(intervals.len())]
}

pub fn mean_value(intervals: &[Interval]) -> f64 {
    intervals.iter().map(|interval| interval.value).sum::<f64>() / intervals.len() as f64
}

pub fn advance(weights: &[f64], direction: &[f64], step: f64) -> Vec<f64> {
    weights
        .iter()
        .zip(direction)
        .map(|(weight, along)| weight + step * along)
        .collect()
}

/// Returns the objective when each sentence takes its best hypothesis under these weights.
pub fn value_at(sentences: &[&Sentence], objective: &CorpusObjective, weights: &[f64]) -> f64 {
    let rows: Vec<usize> = sentences
        .par_iter()
        .map_init(Vec::new, |scores, sentence| {
            sentence.features.best(weights, scores)
        })
        .collect();
    objective.value_of(&rows)
}

/// Computes `value_at` for many weight vectors, with one pass over the pool.
pub fn values_at(
    sentences: &[&Sentence],
    objective: &CorpusObjective,
    points: &[Vec<f64>],
) -> Vec<f64> {
    let best_rows = |scores: &mut Vec<f32>, sentence: &&Sentence| {
        points
            .iter()
            .map(|weights| sentence.features.best(weights, scores))
            .collect()
    };
    let rows: Vec<Vec<usize>> = sentences.par_iter().map_init(Vec::new, best_rows).collect();
    let value =
        |point: usize| objective.value_of(&rows.iter().map(|rows| rows[point]).collect::<Vec<_>>());
    (0..points.len()).into_par_iter().map(value).collect()
}
