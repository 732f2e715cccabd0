//! This file finds the upper envelope of a sentence's hypotheses. Along a line of weights each
//! score is `intercept + t * slope`, and the envelope says which hypothesis wins at each t.

use crate::data::matrix::{argmax, vectorised};

/// From `start` up to the next piece, the hypothesis in `row` has the highest score.
#[derive(Clone, Copy)]
pub struct EnvelopePiece {
    pub start: f64,
    pub row: u32,
}

/// An envelope keeps its buffers from one sentence to the next.
#[derive(Default)]
pub struct Envelope {
    intercepts_by_slope: Vec<f32>,
    candidates: Vec<u32>,
    pieces: Vec<EnvelopePiece>,
}

impl Envelope {
    /// Returns the pieces from left to right. The first of equal lines wins. `order` has the rows
    /// by rising slope.
    pub fn of(&mut self, intercepts: &[f32], slopes: &[f32], order: &[u32]) -> &[EnvelopePiece] {
        let count = self.find_candidates(intercepts, order);
        let line = |row: u32| {
            (
                f64::from(slopes[row as usize]),
                f64::from(intercepts[row as usize]),
            )
        };
        self.pieces.clear();
        'rows: for &row in &self.candidates[..count] {
            let (slope, intercept) = line(row);
            let mut start = f64::NEG_INFINITY;
            while let Some(&last) = self.pieces.last() {
                let (last_slope, last_intercept) = line(last.row);
                let slope_gap = slope - last_slope;
                let intercept_gap = last_intercept - intercept;
                if slope_gap == 0.0 && intercept_gap >= 0.0 {
                    continue 'rows;
                }
                if slope_gap > 0.0 && intercept_gap / slope_gap > last.start {
                    start = intercept_gap / slope_gap;
                    break;
                }
                self.pieces.pop();
            }
            self.pieces.push(EnvelopePiece { start, row });
        }
        &self.pieces
    }

    /// Puts the lines that can win first in `candidates`, by rising slope, and counts them. A line
    /// can win left of t = 0 only if its intercept is above those of all flatter lines, and right
    /// of 0 only if it is above those of all steeper ones.
    fn find_candidates(&mut self, intercepts: &[f32], order: &[u32]) -> usize {
        let Self {
            intercepts_by_slope,
            candidates,
            ..
        } = self;
        intercepts_by_slope.clear();
        intercepts_by_slope.extend(order.iter().map(|&row| intercepts[row as usize]));
        candidates.resize(order.len(), 0);
        let top = vectorised(
            #[inline(always)]
            || argmax(intercepts_by_slope),
        );
        // Every row is written, but only a candidate is counted, which spares a branch that cannot
        // be predicted.
        let mut count = 0;
        let mut best = f32::NEG_INFINITY;
        for (&row, &intercept) in order[..top].iter().zip(&*intercepts_by_slope) {
            candidates[count] = row;
            count += usize::from(intercept > best);
            best = if best > intercept { best } else { intercept };
        }
        let flatter = count;
        let mut best = f32::NEG_INFINITY;
        for (&row, &intercept) in order[top..].iter().zip(&intercepts_by_slope[top..]).rev() {
            candidates[count] = row;
            count += usize::from(intercept >= best || intercept.is_nan());
            best = if best > intercept { best } else { intercept };
        }
        candidates[flatter..count].reverse();
        count
    }
}
