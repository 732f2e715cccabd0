//! These matrices hold the numbers of one sentence's hypotheses. They are stored by column, so that
//! loops over them vectorise. Sums use a fixed number of lanes, so results do not depend on the
//! processor's vector width.

use std::alloc::System;

/// This many partial sums fill two AVX2 registers, so that one addition need not wait for the last.
const LANES: usize = 16;

/// Runs `work` compiled for AVX2 if this processor has it, so that one binary is fast on new
/// machines and runs on old. The closure and what it calls must be inlined for that to take effect.
#[inline(always)]
pub fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2,bmi1,bmi2,fma,lzcnt,popcnt")]
        fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        use std::arch::is_x86_feature_detected as has;
        if has!("avx2")
            && has!("bmi1")
            && has!("bmi2")
            && has!("fma")
            && has!("lzcnt")
            && has!("popcnt")
        {
            // SAFETY: the processor has every feature that the function enables.
            return unsafe { with_avx2(work) };
        }
    }
    work()
}

/// Combines `term(a[i], b[i])` over all i, lane by lane.
#[inline(always)]
fn fold_lanes(
    a: &[f32],
    b: &[f32],
    start: f32,
    term: impl Fn(f32, f32) -> f32,
    join: impl Fn(f32, f32) -> f32,
) -> f32 {
    let (a_blocks, a_rest) = a.as_chunks::<LANES>();
    let (b_blocks, b_rest) = b.as_chunks::<LANES>();
    let mut lanes = [start; LANES];
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        for lane in 0..LANES {
            lanes[lane] = join(lanes[lane], term(a[lane], b[lane]));
        }
    }
    let rest = a_rest
        .iter()
        .zip(b_rest)
        .fold(start, |total, (&a, &b)| join(total, term(a, b)));
    lanes.into_iter().fold(rest, &join)
}

#[inline(always)]
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    fold_lanes(a, b, 0.0, |a, b| a * b, |a, b| a + b)
}

#[inline(always)]
pub fn sum(values: &[f32]) -> f32 {
    fold_lanes(values, values, 0.0, |a, _| a, |a, b| a + b)
}

/// Returns the largest `term(a[i], b[i])`.
#[inline(always)]
pub fn max_of(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    fold_lanes(
        a,
        b,
        f32::NEG_INFINITY,
        term,
        |a, b| if b > a { b } else { a },
    )
}

/// Returns the first index at which `term(a[i], b[i])` is largest.
#[inline(always)]
pub fn argmax_of(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32 + Copy) -> usize {
    let top = max_of(a, b, term);
    // A whole block is compared without a branch, so that the comparison vectorises.
    let holds_top = |a: &[f32; LANES], b: &[f32; LANES]| {
        a.iter()
            .zip(b)
            .fold(false, |found, (&a, &b)| found | (term(a, b) == top))
    };
    let (a_blocks, _) = a.as_chunks::<LANES>();
    let (b_blocks, _) = b.as_chunks::<LANES>();
    let blocks = a_blocks.iter().zip(b_blocks);
    let blocks_before = blocks.take_while(|(a, b)| !holds_top(a, b)).count();
    (LANES * blocks_before..a.len())
        .find(|&index| term(a[index], b[index]) == top)
        .unwrap_or(0)
}

#[inline(always)]
pub fn argmax(values: &[f32]) -> usize {
    argmax_of(values, values, |a, _| a)
}

/// Fills `order` with one key for each row, in ascending order of the rows' values. The high half
/// of a key sorts as the value does, and the low half is the number of the row.
pub fn sort_rows(values: &[f32], order: &mut Vec<u64>) {
    // The bits of a float sort as integers once those of a negative number are all flipped, and
    // the sign bit of a positive one is set. Adding 0 below turns -0 into 0.
    let sortable = |value: f32| {
        let bits = value.to_bits();
        let ones_if_negative = (bits as i32 >> 31) as u32;
        bits ^ (ones_if_negative | 1 << 31)
    };
    order.clear();
    order.extend(
        values
            .iter()
            .zip(0..)
            .map(|(&value, row)| u64::from(sortable(value + 0.0)) << 32 | row),
    );
    order.sort_unstable();
}

/// This matrix has a row for each hypothesis, and is stored column by column.
#[derive(Debug, Clone)]
pub struct Columns {
    rows: usize,
    width: usize,
    values: MatrixStorage,
}

/// A matrix takes its memory from the C library's allocator. Each new n-best list replaces every
/// matrix of the pool by a larger one, and that allocator joins the freed blocks and uses them
/// again. mimalloc, the global allocator, sorts blocks by size and would hold a quarter more
/// memory.
type MatrixStorage = allocator_api2::vec::Vec<f32, System>;

impl Default for Columns {
    fn default() -> Self {
        Self::new(0)
    }
}

impl Columns {
    pub fn new(width: usize) -> Self {
        Self {
            rows: 0,
            width,
            values: MatrixStorage::new_in(System),
        }
    }

    pub fn from_fn(rows: usize, width: usize, value: impl Fn(usize, usize) -> f32) -> Self {
        let mut columns = Self::new(width);
        columns.append(rows, value);
        columns
    }

    /// Adds rows from `value(new row, column)`, leaving no spare capacity.
    pub fn append(&mut self, rows: usize, value: impl Fn(usize, usize) -> f32) {
        if rows == 0 {
            return;
        }
        let mut values = allocator_api2::vec![in System; 0.0; (self.rows + rows) * self.width];
        for (column, longer) in values.chunks_exact_mut(self.rows + rows).enumerate() {
            let (old, new) = longer.split_at_mut(self.rows);
            old.copy_from_slice(self.column(column));
            for (row, cell) in new.iter_mut().enumerate() {
                *cell = value(row, column);
            }
        }
        self.values = values;
        self.rows += rows;
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        Self::from_fn(rows.len(), self.width, |row, column| {
            self.get(rows[row], column)
        })
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn width(&self) -> usize {
        self.width
    }

    #[inline(always)]
    pub fn column(&self, column: usize) -> &[f32] {
        &self.values[column * self.rows..][..self.rows]
    }

    #[inline(always)]
    pub fn get(&self, row: usize, column: usize) -> f32 {
        self.values[column * self.rows + row]
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> impl Iterator<Item = f32> {
        (0..self.width).map(move |column| self.get(row, column))
    }

    /// Adds `factor` times a row to `sums`.
    #[inline(always)]
    pub fn add_row(&self, row: usize, factor: f64, sums: &mut [f64]) {
        for (sum, value) in sums.iter_mut().zip(self.row(row)) {
            *sum += factor * f64::from(value);
        }
    }

    /// Fills `sums` with each row's weighted sum. Weights past the last column are ignored.
    pub fn combine(&self, weights: &[f64], sums: &mut Vec<f32>) {
        sums.clear();
        sums.resize(self.rows, 0.0);
        vectorised(
            #[inline(always)]
            || {
                for (block, weights) in weights[..self.width].chunks(4).enumerate() {
                    let column = |at: usize| &self.column(4 * block + at)[..self.rows];
                    match *weights {
                        // Taking four columns in one pass saves loads and stores. They are added in
                        // the same order as they would be one by one.
                        [a, b, c, d] if !weights.contains(&0.0) => {
                            let weights = [a, b, c, d].map(|w| w as f32);
                            let columns = [0, 1, 2, 3].map(column);
                            for (row, sum) in sums[..self.rows].iter_mut().enumerate() {
                                *sum = (0..4)
                                    .fold(*sum, |sum, at| sum + weights[at] * columns[at][row]);
                            }
                        }
                        _ => {
                            for (at, &weight) in weights.iter().enumerate() {
                                if weight == 0.0 {
                                    continue;
                                }
                                for (sum, value) in sums.iter_mut().zip(column(at)) {
                                    *sum += weight as f32 * value;
                                }
                            }
                        }
                    }
                }
            },
        );
    }

    /// Returns each column's sum, with a weight for each row.
    pub fn project(&self, row_weights: &[f32]) -> Vec<f64> {
        let mut sums = vec![0.0; self.width];
        vectorised(
            #[inline(always)]
            || {
                for (column, sum) in sums.iter_mut().enumerate() {
                    *sum = f64::from(dot(self.column(column), row_weights));
                }
            },
        );
        sums
    }
}

/// Each row is a list of (feature number, value). Empty rows at the end take no memory.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct SparseRows {
    ends: Vec<u32>,
    entries: Vec<(u32, f32)>,
}

impl SparseRows {
    /// Fills a row that lies after all filled so far.
    pub fn set(&mut self, row: usize, entries: impl IntoIterator<Item = (u32, f32)>) {
        let start = self.entries.len();
        self.entries.extend(entries);
        if self.entries.len() > start {
            self.ends.resize(row, start as u32);
            self.ends.push(self.entries.len() as u32);
        }
    }

    pub fn row(&self, row: usize) -> &[(u32, f32)] {
        let Some(&end) = self.ends.get(row) else {
            return &[];
        };
        let start = if row == 0 { 0 } else { self.ends[row - 1] };
        &self.entries[start as usize..end as usize]
    }

    pub fn entries(&self) -> &[(u32, f32)] {
        &self.entries
    }

    /// Renumbers the features and sorts each row by the new numbers.
    pub fn renumber(&mut self, new_numbers: &[u32]) {
        for (number, _) in &mut self.entries {
            *number = new_numbers[*number as usize];
        }
        let mut start = 0;
        for &end in &self.ends {
            self.entries[start..end as usize].sort_by_key(|&(number, _)| number);
            start = end as usize;
        }
    }

    pub fn shrink_to_fit(&mut self) {
        self.ends.shrink_to_fit();
        self.entries.shrink_to_fit();
    }
}

/// These rows hold both dense and sparse feature values. In a weight vector the sparse features
/// follow the dense ones.
#[derive(Debug, Clone, Default)]
pub struct FeatureRows {
    pub dense: Columns,
    pub sparse: SparseRows,
}

impl FeatureRows {
    pub fn rows(&self) -> usize {
        self.dense.rows()
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        let mut sparse = SparseRows::default();
        for (place, &row) in rows.iter().enumerate() {
            sparse.set(place, self.sparse.row(row).iter().copied());
        }
        Self {
            dense: self.dense.select(rows),
            sparse,
        }
    }

    /// Fills `scores` with the model score of every row.
    pub fn scores(&self, weights: &[f64], scores: &mut Vec<f32>) {
        self.dense.combine(weights, scores);
        let sparse_weights = &weights[self.dense.width()..];
        for (row, score) in scores.iter_mut().enumerate().take(self.sparse.ends.len()) {
            let terms = self
                .sparse
                .row(row)
                .iter()
                .map(|&(number, value)| sparse_weights[number as usize] * f64::from(value));
            *score += terms.sum::<f64>() as f32;
        }
    }

    /// Returns the row with the highest model score. The first row wins a tie.
    pub fn best(&self, weights: &[f64], scores: &mut Vec<f32>) -> usize {
        self.scores(weights, scores);
        vectorised(
            #[inline(always)]
            || argmax(scores),
        )
    }

    /// Returns the sparse features of row `a` minus those of row `b`, sorted by feature number.
    pub fn sparse_difference(&self, a: usize, b: usize) -> Vec<(u32, f32)> {
        let negated = self
            .sparse
            .row(b)
            .iter()
            .map(|&(number, value)| (number, -value));
        let mut entries: Vec<(u32, f32)> =
            self.sparse.row(a).iter().copied().chain(negated).collect();
        entries.sort_by_key(|&(number, _)| number);
        let merged = entries
            .chunk_by(|a, b| a.0 == b.0)
            .map(|same| (same[0].0, same.iter().map(|entry| entry.1).sum()));
        merged.filter(|&(_, value)| value != 0.0).collect()
    }
}

/// Computes `exp(min(x, 0))` to about seven digits. Unlike the C library's `exp`, it vectorises.
#[inline(always)]
pub fn exp_negative(x: f32) -> f32 {
    // Adding 1.5 * 2^23 rounds to a whole number and leaves it in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    // The floor keeps products of the result clear of slow subnormal numbers.
    let x = x.clamp(-50.0, 0.0);
    let shifted = x * std::f32::consts::LOG2_E + ROUNDER;
    let rest = x - (shifted - ROUNDER) * std::f32::consts::LN_2;
    let series = [120.0, 24.0, 6.0, 2.0, 1.0, 1.0]
        .into_iter()
        .fold(1.0 / 720.0, |sum, factorial| sum * rest + 1.0 / factorial);
    series * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_negative_agrees_with_the_library() {
        for x in (0..5000).map(|step| -0.01 * step as f32) {
            assert!((exp_negative(x) / x.exp() - 1.0).abs() < 1e-5, "{x}");
        }
        assert_eq!(exp_negative(3.0), 1.0);
    }

    #[test]
    fn argmax_takes_the_first_of_equals_in_any_lane() {
        for first in 0..40 {
            let values: Vec<f32> = (0..40).map(|index| f32::from(index >= first)).collect();
            assert_eq!(argmax(&values), first);
        }
    }
}
