//! The head-word chain metric (Liu and Gildea 2005) as Moses has it: F1 of the mean precision and
//! the mean recall of chains in dependency trees. Statistics, for chains of 1 to 4 words: matches,
//! hypothesis chains, reference chains.

use super::{Line, Measure, Metric, Needs, Parameters, Segment, f_score};
use crate::text::tree::{Chain, head_word_chains};
use crate::util::error::{Result, refuse};
use rustc_hash::FxHashMap;

const ORDERS: usize = 4;

struct HeadWordChains;

pub fn build(_: &mut Parameters) -> Result<Box<dyn Metric>> {
    Ok(Box::new(HeadWordChains))
}

/// A file of translations may hold the trees alone.
fn tree(hypothesis: Line<'_>) -> Option<&str> {
    let column = hypothesis
        .structure_columns()
        .filter(|column| column.starts_with('['))
        .last();
    column.or(Some(hypothesis.text).filter(|text| text.is_empty() || text.starts_with('[')))
}

fn chains_of(tree: &str) -> Vec<Chain<'_>> {
    head_word_chains(tree).expect("it has been checked")
}

/// The chains of `order + 1` words.
fn of_order<'a>(chains: &'a [Chain<'a>], order: usize) -> impl Iterator<Item = &'a [&'a str]> {
    chains
        .iter()
        .filter(move |chain| !chain[order].is_empty())
        .map(move |chain| &chain[..=order])
}

impl Metric for HeadWordChains {
    fn width(&self) -> usize {
        3 * ORDERS
    }

    fn needs(&self) -> Needs {
        Needs::Trees
    }

    fn compares_words(&self) -> bool {
        false
    }

    fn reference_length_column(&self) -> Option<usize> {
        Some(2)
    }

    fn check(&self, _: &Segment<'_>, hypothesis: Line<'_>) -> Result<()> {
        match tree(hypothesis) {
            Some(tree) => head_word_chains(tree).map(drop),
            None => refuse!(
                "hwcm needs each translation's tree, and this one has none",
                "add it as a last column, `||| [root [V bark]]`, as Moses' chart decoder does \
                 under -n-best-trees"
            ),
        }
    }

    fn prepare<'a>(&'a self, segment: &Segment<'a>) -> Measure<'a> {
        let wanted = chains_of(segment.side.tree);
        Box::new(move |hypothesis, statistics| {
            let proposed = chains_of(tree(hypothesis).unwrap_or_default());
            for (order, triple) in statistics.chunks_mut(3).enumerate() {
                let mut counts: FxHashMap<&[&str], [u32; 2]> = FxHashMap::default();
                for (side, chains) in [&proposed, &wanted].into_iter().enumerate() {
                    of_order(chains, order)
                        .for_each(|chain| counts.entry(chain).or_default()[side] += 1);
                }
                triple.fill(0.0);
                for [a, b] in counts.into_values() {
                    triple
                        .iter_mut()
                        .zip([a.min(b), a, b])
                        .for_each(|(sum, count)| *sum += f64::from(count));
                }
            }
        })
    }

    fn corpus(&self, sums: &[f64]) -> f64 {
        let mean_share = |total: usize| {
            let present = sums.chunks(3).filter(|triple| triple[total] > 0.0);
            present.map(|triple| triple[0] / triple[total]).sum::<f64>() / ORDERS as f64
        };
        f_score(mean_share(1), mean_share(2), 1.0)
    }
}
