//! This file keeps the count and the sum of the values whose rank lies below a given one, as values
//! arrive.
//!
//! It uses a tree of radix 16 whose nodes hold prefix sums. Adding is one masked vector addition
//! for each level, and asking is one load for each level, with no branch to mispredict.

/// Sixteen lanes fill two AVX2 registers, and keep the tree at three levels for up to 4,096 ranks.
const RADIX_BITS: usize = 4;
const RADIX: usize = 1 << RADIX_BITS;

/// A node holds the counts, and then the sums.
type PrefixNode = [[f32; RADIX]; 2];

/// Row d of this table is a mask, which is 1 in the lanes above d and 0 in the others.
static ABOVE: [[f32; RADIX]; RADIX] = {
    let mut masks = [[0.0; RADIX]; RADIX];
    let mut cell = 0;
    while cell < RADIX * RADIX {
        masks[cell / RADIX][cell % RADIX] = if cell % RADIX > cell / RADIX {
            1.0
        } else {
            0.0
        };
        cell += 1;
    }
    masks
};

#[derive(Default)]
pub struct PrefixSums {
    nodes: Vec<PrefixNode>,
    /// Each level has the index of its first node here, from the leaves up.
    levels: Vec<usize>,
}

impl PrefixSums {
    /// Empties the tree, and sizes it for ranks up to `highest`.
    #[inline(always)]
    pub fn reset(&mut self, mut highest: usize) {
        self.nodes.clear();
        self.levels.clear();
        while highest > 0 {
            highest >>= RADIX_BITS;
            self.levels.push(self.nodes.len());
            self.nodes
                .resize(self.nodes.len() + highest + 1, PrefixNode::default());
        }
    }

    #[inline(always)]
    pub fn add(&mut self, mut rank: usize, value: f32) {
        for &first in &self.levels {
            let mask = &ABOVE[rank % RADIX];
            let [counts, sums] = &mut self.nodes[first + rank / RADIX];
            *counts = std::array::from_fn(|lane| counts[lane] + mask[lane]);
            *sums = std::array::from_fn(|lane| sums[lane] + mask[lane] * value);
            rank /= RADIX;
        }
    }

    /// Returns the count and the sum of the values that were added with a lower rank.
    #[inline(always)]
    pub fn below(&self, mut rank: usize) -> (f32, f32) {
        let mut count = 0.0;
        let mut sum = 0.0;
        for &first in &self.levels {
            let [counts, sums] = &self.nodes[first + rank / RADIX];
            count += counts[rank % RADIX];
            sum += sums[rank % RADIX];
            rank /= RADIX;
        }
        (count, sum)
    }
}
