//! The head-word chain metric (Liu and Gildea 2005), as Moses has it, is the F1 of the mean
//! precision and the mean recall of chains in dependency trees. Each length of chain from 1 to 4
//! words has three statistics: matches, hypothesis chains and reference chains.

use super::{Measure, Metric, Needs, Parameters, PreparedText, Segment, f_score};
use crate::text::tree::{Chain, head_word_chains};
use crate::util::error::{Result, refuse};
use rustc_hash::FxHashMap;

const ORDERS: usize = 4;

struct HeadWordChains;

pub fn build(_: &mut Parameters) -> Result<Box<dyn Metric>> {
    Ok(Box::new(HeadWordChains))
}

/// Finds a hypothesis' tree. It is in a column after the text, or is the text itself if a file of
/// translations holds the trees alone.
fn tree(hypothesis: PreparedText<'_>) -> Option<&str> {
    let column = hypothesis
        .structure_columns()
        .filter(|column| column.starts_with('['))
        .last();
    let text_is_tree = hypothesis.text.is_empty() || hypothesis.text.starts_with('[');
    if column.is_none() && text_is_tree {
        Some(hypothesis.text)
    } else {
        column
    }
}

fn chains_of(tree: &str) -> Vec<Chain<'_>> {
    head_word_chains(tree).expect("it has been checked")
}

/// Lists the chains of `order + 1` words.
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

    fn check(&self, _: &Segment<'_>, hypothesis: PreparedText<'_>) -> Result<()> {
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
                    for chain in of_order(chains, order) {
                        counts.entry(chain).or_default()[side] += 1;
                    }
                }
                triple.fill(0.0);
                for [in_hypothesis, in_reference] in counts.into_values() {
                    triple[0] += f64::from(in_hypothesis.min(in_reference));
                    triple[1] += f64::from(in_hypothesis);
                    triple[2] += f64::from(in_reference);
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
