//! This file counts clipped n-gram matches with about one table look-up for each hypothesis symbol.

use rustc_hash::FxHashMap;

const ROOT: u32 = 0;

#[derive(Clone, Copy, Default)]
struct NgramNode {
    /// This is the node of the same n-gram without its first symbol.
    shorter: u32,
    order: u32,
}

/// The index holds the n-grams of some references, each allowed as often as it occurs in any one of
/// them.
pub struct NgramIndex {
    max_order: u32,
    longer: FxHashMap<u64, u32>,
    nodes: Vec<NgramNode>,
    allowed: Vec<i32>,
    left: Vec<i32>,
}

fn edge(node: u32, symbol: u32) -> u64 {
    u64::from(node) << 32 | u64::from(symbol)
}

impl NgramIndex {
    pub fn new<'a>(references: impl Iterator<Item = &'a [u32]>, max_order: usize) -> Self {
        let mut index = Self {
            max_order: max_order as u32,
            longer: FxHashMap::default(),
            nodes: vec![NgramNode::default()],
            allowed: Vec::new(),
            left: Vec::new(),
        };
        for reference in references {
            index.add(reference);
        }
        index
    }

    fn add(&mut self, reference: &[u32]) {
        let most = reference.len() * self.max_order as usize;
        self.longer.reserve(most);
        let mut counts = vec![0; self.nodes.len() + most];
        // For each order, this holds the n-gram that ends at the previous symbol.
        let mut ending = vec![ROOT; self.max_order as usize + 1];
        for (position, &symbol) in reference.iter().enumerate() {
            let mut prefix = ROOT;
            let mut shorter = ROOT;
            for (order, slot) in ending.iter_mut().enumerate().skip(1).take(position + 1) {
                shorter = *self.longer.entry(edge(prefix, symbol)).or_insert_with(|| {
                    self.nodes.push(NgramNode {
                        shorter,
                        order: order as u32,
                    });
                    self.nodes.len() as u32 - 1
                });
                counts[shorter as usize] += 1;
                prefix = std::mem::replace(slot, shorter);
            }
        }
        self.allowed.resize(self.nodes.len(), 0);
        for (allowed, count) in self.allowed.iter_mut().zip(counts) {
            *allowed = count.max(*allowed);
        }
    }

    /// Fills `matches[n - 1]` for each order n.
    pub fn count_matches(&mut self, hypothesis: &[u32], matches: &mut [u32]) {
        matches.fill(0);
        self.left.clone_from(&self.allowed);
        let mut longest = ROOT;
        for &symbol in hypothesis {
            if self.nodes[longest as usize].order == self.max_order {
                longest = self.nodes[longest as usize].shorter;
            }
            longest = loop {
                match self.longer.get(&edge(longest, symbol)) {
                    Some(&longer) => break longer,
                    None if longest == ROOT => break ROOT,
                    None => longest = self.nodes[longest as usize].shorter,
                }
            };
            let mut node = longest as usize;
            for found in matches[..self.nodes[node].order as usize].iter_mut().rev() {
                *found += u32::from(self.left[node] > 0);
                self.left[node] -= 1;
                node = self.nodes[node].shorter as usize;
            }
        }
    }
}

/// Counts the n-grams in a sentence of this length. `order` is 0 for unigrams.
pub fn ngram_count(length: usize, order: usize) -> f64 {
    length.saturating_sub(order) as f64
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::util::testing::seeded())]

        #[test]
        fn matches_equal_clipped_counts(
            sentences in prop::collection::vec(prop::collection::vec(0..3u32, 0..15), 2..5),
        ) {
            let (hypothesis, references) = sentences.split_first().unwrap();
            let mut matches = [0; 4];
            let mut index = NgramIndex::new(references.iter().map(Vec::as_slice), 4);
            index.count_matches(hypothesis, &mut matches);
            for n in 1..=4 {
                let count = |text: &[u32], ngram: &[u32]| {
                    text.windows(n).filter(|window| *window == ngram).count()
                };
                let distinct: std::collections::BTreeSet<&[u32]> = hypothesis.windows(n).collect();
                let mut expected = 0;
                for ngram in distinct {
                    let allowed = references.iter().map(|text| count(text, ngram)).max().unwrap();
                    expected += count(hypothesis, ngram).min(allowed);
                }
                prop_assert_eq!(matches[n - 1] as usize, expected);
            }
        }
    }
}
