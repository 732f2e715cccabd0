//! Which of a sentence's hypotheses wins where, when each one's score is `height + t * slope`.

use crate::data::matrix::{argmax, vectorised};

/// Keeps its buffers from one sentence to the next.
#[derive(Default)]
pub struct Envelope {
    ordered: Vec<f32>,
    records: Vec<u32>,
    pieces: Vec<(f64, u32)>,
}

impl Envelope {
    /// The t at which each piece starts, and its row: the first of equal lines. `order` has the rows by rising slope.
    pub fn of(&mut self, intercepts: &[f32], slopes: &[f32], order: &[u32]) -> &[(f64, u32)] {
        let count = self.find_records(intercepts, order);
        let line = |row: u32| (f64::from(slopes[row as usize]), f64::from(intercepts[row as usize]));
        self.pieces.clear();
        'rows: for &row in &self.records[..count] {
            let ((slope, intercept), mut start) = (line(row), f64::NEG_INFINITY);
            while let Some(&(earlier, other)) = self.pieces.last() {
                let (rise, lag) = (slope - line(other).0, line(other).1 - intercept);
                if rise == 0.0 && lag >= 0.0 {
                    continue 'rows;
                }
                if rise > 0.0 && lag / rise > earlier {
                    start = lag / rise;
                    break;
                }
                self.pieces.pop();
            }
            self.pieces.push((start, row));
        }
        &self.pieces
    }

    /// A line can only win left of 0 if it lies above all flatter ones there, and right of 0 above all steeper ones.
    /// Puts those few first in `records`, by rising slope, and counts them.
    fn find_records(&mut self, intercepts: &[f32], order: &[u32]) -> usize {
        let Self { ordered, records, .. } = self;
        ordered.clear();
        ordered.extend(order.iter().map(|&row| intercepts[row as usize]));
        records.resize(order.len(), 0);
        let top = vectorised(
            #[inline(always)]
            || argmax(ordered),
        );
        // Every row is written, and only a record is kept, which spares a branch that cannot be predicted.
        let (mut count, mut best) = (0, f32::NEG_INFINITY);
        for (&row, &intercept) in order[..top].iter().zip(&*ordered) {
            records[count] = row;
            count += usize::from(intercept > best);
            best = if best > intercept { best } else { intercept };
        }
        let (flatter, mut best) = (count, f32::NEG_INFINITY);
        for (&row, &intercept) in order[top..].iter().zip(&ordered[top..]).rev() {
            records[count] = row;
            count += usize::from(intercept >= best || intercept.is_nan());
            best = if best > intercept { best } else { intercept };
        }
        records[flatter..count].reverse();
        count
    }
}
