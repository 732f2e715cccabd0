//! Och's exact line search: along a line of weights each sentence's best hypothesis changes at a few
//! points, so the corpus objective is a step function that can be walked in full.

use crate::matrix::{argmax_of, max_of, vectorised};
use crate::objective::CorpusObjective;
use crate::pool::Sentence;
use rayon::prelude::*;

/// Narrower intervals would not survive the decoder's rounding.
const NARROWEST: f64 = 1e-5;

/// From `at` on, a sentence prefers row `to` over row `from`.
#[derive(Clone, Copy)]
struct Change {
    at: f64,
    sentence: u32,
    from: u32,
    to: u32,
}

#[derive(Default)]
struct Scratch {
    slopes: Vec<f32>,
    survivors: Vec<u32>,
    hull: Vec<(f64, u32)>,
}

impl Scratch {
    /// The upper envelope of the lines `height + t * slope`: where each piece starts, and its row.
    fn envelope(&mut self, heights: &[f32]) -> &[(f64, u32)] {
        self.drop_hidden_lines(heights);
        let Self { slopes, survivors, hull } = self;
        let line = |row: u32| (slopes[row as usize] + 0.0, heights[row as usize]);
        survivors.sort_unstable_by(|&a, &b| {
            line(a).0.total_cmp(&line(b).0).then(line(b).1.total_cmp(&line(a).1)).then(a.cmp(&b))
        });
        survivors.dedup_by_key(|row| line(*row).0);
        hull.clear();
        for &row in &*survivors {
            let crossing = |other: u32| {
                (f64::from(line(other).1) - f64::from(line(row).1))
                    / (f64::from(line(row).0) - f64::from(line(other).0))
            };
            while hull.pop_if(|&mut (start, other)| crossing(other) <= start).is_some() {}
            hull.push((hull.last().map_or(f64::NEG_INFINITY, |&(_, other)| crossing(other)), row));
        }
        hull
    }

    /// Seen as points (slope, height), the lines of the envelope lie on the upper hull. Most others lie
    /// below the chords between a few extreme points, and need not be sorted.
    fn drop_hidden_lines(&mut self, heights: &[f32]) {
        let Self { slopes, survivors, .. } = self;
        let slopes = &slopes[..heights.len()];
        survivors.clear();
        vectorised(
            #[inline(always)]
            || {
                let (least, most) =
                    (-max_of(slopes, slopes, |slope, _| -slope), max_of(slopes, slopes, |slope, _| slope));
                let highest_with = |wanted: f32| {
                    argmax_of(slopes, heights, move |slope, height| if slope == wanted { height } else { f32::MIN })
                };
                let ends = [highest_with(least), highest_with(most)];
                let chord = |a: usize, b: usize| {
                    let rise =
                        if slopes[a] == slopes[b] { 0.0 } else { (heights[b] - heights[a]) / (slopes[b] - slopes[a]) };
                    (rise, heights[a] - rise * slopes[a])
                };
                let (tilt, _) = chord(ends[0], ends[1]);
                let apex = argmax_of(slopes, heights, move |slope, height| height - tilt * slope);
                let (left, right) = (chord(ends[0], apex), chord(apex, ends[1]));
                // The margin covers rounding, so that no line of the envelope is lost.
                let margin = 1e-5
                    * (left.1.abs() + right.1.abs() + (left.0.abs() + right.0.abs()) * least.abs().max(most.abs()));
                for (block, (slopes, heights)) in slopes.chunks(32).zip(heights.chunks(32)).enumerate() {
                    let mut visible = 0u32;
                    for (lane, (&slope, &height)) in slopes.iter().zip(heights).enumerate() {
                        let floor = (left.0 * slope + left.1).min(right.0 * slope + right.1);
                        visible |= u32::from(height + margin >= floor) << lane;
                    }
                    while visible != 0 {
                        survivors.push(32 * block as u32 + visible.trailing_zeros());
                        visible &= visible - 1;
                    }
                }
                survivors.extend([ends[0], apex, ends[1]].map(|row| row as u32));
            },
        );
    }
}

/// A stretch of the line on which no sentence changes its mind.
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
            (true, false) => self.from + 0.1 * (1.0 + self.from.abs()),
            (false, _) => self.to - 0.1 * (1.0 + self.to.abs()),
        }
    }

    pub fn is_usable(&self) -> bool {
        self.to - self.from > NARROWEST * (1.0 + self.from.abs().min(self.to.abs())).min(1e9)
    }
}

/// Every row's model score at one point, which all searches from there share.
pub struct Heights(Vec<Vec<f32>>);

impl Heights {
    pub fn at(sentences: &[&Sentence], weights: &[f64]) -> Self {
        let scores = |sentence: &&Sentence| {
            let mut scores = Vec::new();
            sentence.features.scores(weights, &mut scores);
            scores
        };
        Self(sentences.par_iter().map(scores).collect())
    }

    /// Moves the point by `step * direction`, and then scales it. Along an axis this reads one column, not all.
    pub fn advance(&mut self, sentences: &[&Sentence], direction: &[f64], step: f64, scale: f64) {
        (&mut self.0, sentences).into_par_iter().for_each_init(Vec::new, |slopes, (heights, sentence)| {
            sentence.features.scores(direction, slopes);
            let moved = heights.iter_mut().zip(&*slopes);
            moved.for_each(|(height, slope)| *height = (*height + step as f32 * slope) * scale as f32);
        });
    }
}

/// The objective along `direction` from the point of `heights`, from left to right.
pub fn intervals(
    sentences: &[&Sentence],
    objective: &CorpusObjective,
    heights: &Heights,
    direction: &[f64],
) -> Vec<Interval> {
    const SENTENCES_PER_TASK: usize = 64;
    let envelopes = |(task, chunk): (usize, &[&Sentence])| {
        let (mut scratch, mut firsts, mut changes) = (Scratch::default(), Vec::new(), Vec::new());
        for (sentence, pooled) in (task as u32 * SENTENCES_PER_TASK as u32..).zip(chunk) {
            pooled.features.scores(direction, &mut scratch.slopes);
            let envelope = scratch.envelope(&heights.0[sentence as usize]);
            firsts.push(envelope[0].1 as usize);
            changes.extend(envelope.windows(2).map(|pair| Change {
                at: pair[1].0,
                sentence,
                from: pair[0].1,
                to: pair[1].1,
            }));
        }
        (firsts, changes)
    };
    let (firsts, changes): (Vec<_>, Vec<_>) =
        sentences.par_chunks(SENTENCES_PER_TASK).enumerate().map(envelopes).unzip();
    let mut changes = changes.concat();
    changes.sort_by(|a, b| a.at.total_cmp(&b.at));
    let mut sums = objective.sum_rows(&firsts.concat());
    let (mut intervals, mut from) = (Vec::with_capacity(changes.len() + 1), f64::NEG_INFINITY);
    for together in changes.chunk_by(|a, b| a.at == b.at) {
        intervals.push(Interval { from, to: together[0].at, value: objective.value(&sums) });
        from = together[0].at;
        for change in together {
            let statistics = &objective.statistics[change.sentence as usize];
            statistics.add_row(change.from as usize, -1.0, &mut sums);
            statistics.add_row(change.to as usize, 1.0, &mut sums);
        }
    }
    intervals.push(Interval { from, to: f64::INFINITY, value: objective.value(&sums) });
    intervals
}

/// The usable interval of the highest merit; of equals, the one nearest the start.
pub fn best(intervals: &[Interval], merit: impl Fn(usize) -> f64) -> Option<Interval> {
    let usable = (0..intervals.len())
        .filter(|&index| intervals[index].is_usable())
        .map(|index| (merit(index), intervals[index]));
    let better = |a: &(f64, Interval), b: &(f64, Interval)| {
        a.0.total_cmp(&b.0).then_with(|| b.1.step().abs().total_cmp(&a.1.step().abs()))
    };
    usable.max_by(better).map(|(_, interval)| interval)
}

/// The intervals up to `reach` places to either side of one.
pub fn around(intervals: &[Interval], index: usize, reach: usize) -> &[Interval] {
    &intervals[index.saturating_sub(reach)..intervals.len().min(index.saturating_add(reach).saturating_add(1))]
}

pub fn mean_value(intervals: &[Interval]) -> f64 {
    intervals.iter().map(|interval| interval.value).sum::<f64>() / intervals.len() as f64
}

pub fn advance(weights: &[f64], direction: &[f64], step: f64) -> Vec<f64> {
    weights.iter().zip(direction).map(|(weight, along)| weight + step * along).collect()
}

/// The objective of each sentence's best hypothesis.
pub fn value_at(sentences: &[&Sentence], objective: &CorpusObjective, weights: &[f64]) -> f64 {
    let rows: Vec<usize> =
        sentences.par_iter().map_init(Vec::new, |scores, sentence| sentence.features.best(weights, scores)).collect();
    objective.value_of(&rows)
}
