//! The upper envelope of a sentence's hypotheses: which wins at each t, when a score is `intercept
//! + t * slope`.

use crate::data::matrix::{argmax, vectorised};

/// From `start` up to the next piece, the hypothesis in `row` has the highest score.
#[derive(Clone, Copy)]
pub struct Piece {
    pub start: f64,
    pub row: u32,
}

/// Keeps its buffers from one sentence to the next.
#[derive(Default)]
pub struct Envelope {
    intercepts_by_slope: Vec<f32>,
    candidates: Vec<u32>,
    pieces: Vec<Piece>,
}

impl Envelope {
    /// The pieces from left to right; the first of equal lines wins. `order` has the rows by rising
    /// slope.
    pub fn of(&mut self, intercepts: &[f32], slopes: &[f32], order: &[u32]) -> &[Piece] {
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
            while let Some(&Piece {
                start: earlier,
                row: other,
            }) = self.pieces.last()
            {
                let slope_gap = slope - line(other).0;
                let intercept_gap = line(other).1 - intercept;
                if slope_gap == 0.0 && intercept_gap >= 0.0 {
                    continue 'rows;
                }
                if slope_gap > 0.0 && intercept_gap / slope_gap > earlier {
                    start = intercept_gap / slope_gap;
                    break;
                }
                self.pieces.pop();
            }
            self.pieces.push(Piece { start, row });
        }
        &self.pieces
    }

    /// A line can only win left of 0 if it lies above all flatter ones there, and right of 0 above
    /// all steeper ones. Puts those few first in `candidates`, by rising slope, and counts them.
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
