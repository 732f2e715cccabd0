//! Och's exact line search: along a line of weights each sentence's best hypothesis changes at a
//! few points, so the corpus objective is a step function that can be walked in full.

use super::envelope::Envelope;
use crate::data::matrix::sort_rows;
use crate::objective::CorpusObjective;
use crate::pool::Sentence;
use rayon::prelude::*;

/// The least width of an interval, relative to its distance from 0. The decoder's rounding would
/// miss a narrower one.
const NARROWEST: f64 = 1e-5;
/// How far a step goes into an unbounded interval, relative to its end. Every distance scores alike
/// on the pool, and a short one keeps the weights near those that the pool was decoded with.
const UNBOUNDED_STEP: f64 = 0.1;

/// A stretch of the line on which no sentence's best hypothesis changes.
#[derive(Clone, Copy, Debug)]
pub struct Interval {
    pub from: f64,
    pub to: f64,
    pub value: f64,
}

impl Interval {
    /// The middle, or a little way into an interval that has no end; 0 if that lies inside.
    pub fn step(self) -> f64 {
        match (self.from.is_finite(), self.to.is_finite()) {
            _ if self.from < 0.0 && self.to > 0.0 => 0.0,
            (true, true) => (self.from + self.to) / 2.0,
            (true, false) => self.from + UNBOUNDED_STEP * (1.0 + self.from.abs()),
            (false, _) => self.to - UNBOUNDED_STEP * (1.0 + self.to.abs()),
        }
    }

    pub fn is_usable(&self) -> bool {
        self.to - self.from > NARROWEST * (1.0 + self.from.abs().min(self.to.abs())).min(1e9)
    }
}

/// Every row's model score at one point, which all searches from there share.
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

    /// Moves the point by `step * direction`, and then scales it. Along an axis this reads one
    /// column, not all.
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
                let moved = intercepts.iter_mut().zip(&*slopes);
                moved.for_each(|(intercept, &slope)| {
                    *intercept = ((f64::from(*intercept) + step * f64::from(slope)) * scale) as f32
                });
            },
        );
    }
}

/// An axis is not written out, or time and memory would grow with the square of the number of
/// features.
enum Vector {
    Axis { column: usize, length: f64 },
    Full(Vec<f64>),
}

impl Vector {
    fn slopes(&self, sentence: &Sentence, slopes: &mut Vec<f32>) {
        match self {
            Self::Full(weights) => sentence.features.scores(weights, slopes),
            &Self::Axis { column, length } => {
                slopes.clear();
                // Adding 0 turns -0 into 0, which would sort apart.
                slopes.extend(
                    sentence
                        .features
                        .dense
                        .column(column)
                        .iter()
                        .map(|value| length as f32 * value + 0.0),
                );
            }
        }
    }
}

/// A direction, with each sentence's rows in the order of their slopes along it, which all searches
/// along it share.
pub struct Direction {
    vector: Vector,
    orders: Vec<Vec<u32>>,
}

impl Direction {
    pub fn new(sentences: &[&Sentence], weights: Vec<f64>) -> Self {
        Self::along(sentences, Vector::Full(weights))
    }

    /// The direction in which only the weight of one dense column changes.
    pub fn axis(sentences: &[&Sentence], column: usize, length: f64) -> Self {
        Self::along(sentences, Vector::Axis { column, length })
    }

    fn along(sentences: &[&Sentence], vector: Vector) -> Self {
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

    /// The point `step` along this direction from `weights`.
    pub fn advance(&self, mut weights: Vec<f64>, step: f64) -> Vec<f64> {
        match &self.vector {
            Vector::Full(direction) => weights = advance(&weights, direction, step),
            Vector::Axis { column, length } => weights[*column] += step * length,
        }
        weights
    }
}

/// The points along a line at which the best hypotheses of some sentences change.
#[derive(Default)]
struct Changes {
    /// Each sentence's best row before its first breakpoint.
    first_rows: Vec<usize>,
    breakpoints: Vec<f64>,
    /// For each breakpoint, the statistics of the best row before it, and then those of the best
    /// row after it.
    statistics: Vec<f32>,
}

/// The objective along `direction` from the point of `intercepts`, from left to right.
pub fn intervals(
    sentences: &[&Sentence],
    objective: &CorpusObjective,
    intercepts: &Intercepts,
    direction: &Direction,
) -> Vec<Interval> {
    // One sentence is too little work to pay for a task and its buffers.
    const SENTENCES_PER_TASK: usize = 64;
    let changes_of = |(task, chunk): (usize, &[&Sentence])| {
        let mut envelope = Envelope::default();
        let mut slopes = Vec::new();
        let mut changes = Changes::default();
        for (index, sentence) in (task * SENTENCES_PER_TASK..).zip(chunk) {
            direction.vector.slopes(sentence, &mut slopes);
            let pieces = envelope.of(&intercepts.0[index], &slopes, &direction.orders[index]);
            changes.first_rows.push(pieces[0].row as usize);
            for pair in pieces.windows(2) {
                changes.breakpoints.push(pair[1].start);
                pair.iter().for_each(|piece| {
                    changes
                        .statistics
                        .extend(objective.statistics[index].row(piece.row as usize))
                });
            }
        }
        changes
    };
    let parts: Vec<Changes> = sentences
        .par_chunks(SENTENCES_PER_TASK)
        .enumerate()
        .map(changes_of)
        .collect();
    let mut sums = objective.sum_rows(
        &parts
            .iter()
            .flat_map(|part| part.first_rows.iter().copied())
            .collect::<Vec<_>>(),
    );
    let width = sums.len();
    let mut changes: Vec<(f64, &[f32])> = parts
        .iter()
        .flat_map(|part| {
            part.breakpoints
                .iter()
                .copied()
                .zip(part.statistics.chunks(2 * width))
        })
        .collect();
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
        for (before, after) in coinciding
            .iter()
            .map(|(_, statistics)| statistics.split_at(width))
        {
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

/// The usable interval that `score` rates highest, given its index; of equals, the one nearest the
/// start.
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

/// The intervals up to `reach` places to either side of one.
pub fn around(intervals: &[Interval], index: usize, reach: usize) -> &[Interval] {
    &intervals[index.saturating_sub(reach)
        ..intervals
            .len()
            .min(index.saturating_add(reach).saturating_add(1))]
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

/// The objective of each sentence's best hypothesis.
pub fn value_at(sentences: &[&Sentence], objective: &CorpusObjective, weights: &[f64]) -> f64 {
    let rows: Vec<usize> = sentences
        .par_iter()
        .map_init(Vec::new, |scores, sentence| {
            sentence.features.best(weights, scores)
        })
        .collect();
    objective.value_of(&rows)
}

/// `value_at` for many weight vectors, with one pass over the pool.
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
