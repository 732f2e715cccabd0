//! This file reads where each rule of a chart puts its non-terminals.
//!
//! Moses' chart decoder writes an edge's tails in the order of the source, so its hypergraph alone
//! gives wrong texts wherever a rule reorders. Its other graph, that of `-output-search-graph`, has
//! a line for each edge in the same order, with the rule's alignment: `0 8 X -> X of X :0-2 2-0 :
//! term=1-1 : nonterm=0-2 2-0 : c=...`.

use crate::util::error::{Result, excerpt, refuse};
use crate::util::files::Blocks;
use crate::util::limits;
use indexmap::IndexSet;
use std::path::Path;

pub struct RuleOrders {
    /// Each distinct order is stored once. An order lists the non-terminals of a rule's target
    /// side, and gives for each its position among the non-terminals of the source side.
    distinct: IndexSet<Vec<u8>>,
    /// Each edge of each sentence has the index of its order in `distinct`.
    sentences: Vec<Vec<u32>>,
}

/// Returns the sentence that a rule's line belongs to, and the order of the rule's non-terminals.
fn parse_line(line: &str) -> Option<(usize, Vec<u8>)> {
    let sentence = line.split_ascii_whitespace().next()?.parse().ok()?;
    let (links, _) = line.split_once(": nonterm=")?.1.split_once(": c=")?;
    let link = |word: &str| {
        let (source, target) = word.split_once('-')?;
        Some((source.parse().ok()?, target.parse().ok()?))
    };
    let mut links: Vec<(usize, usize)> = links
        .split_ascii_whitespace()
        .map(link)
        .collect::<Option<_>>()?;
    links.sort();
    let mut order: Vec<u8> = (0..=limits::GRAPH_TAILS as u8).take(links.len()).collect();
    order.sort_by_key(|&place| links[usize::from(place)].1);
    Some((sentence, order))
}

impl RuleOrders {
    pub fn read(path: &Path, sentences: usize) -> Result<Self> {
        let mut orders = Self {
            distinct: IndexSet::new(),
            sentences: vec![Vec::new(); sentences],
        };
        Blocks::open_lossy(path)?.for_each_line(|_, line| {
            match parse_line(line) {
                Some((sentence, order)) if sentence < sentences => {
                    let (index, _) = orders.distinct.insert_full(order);
                    orders.sentences[sentence].push(index as u32);
                }
                _ if line.trim_ascii().is_empty() => {}
                _ => refuse!(
                    format!(
                        "expected a rule with `nonterm=` for one of {sentences} sentences, found \
                         `{}`",
                        excerpt(line)
                    ),
                    "a chart's hypergraph is read with the -output-search-graph of Moses 3 or \
                     later; use that, or tune without graphs"
                ),
            }
            Ok(())
        })?;
        Ok(orders)
    }

    /// Returns the order of the tails for each edge of a sentence.
    pub fn of(&self, sentence: usize) -> Vec<&[u8]> {
        self.sentences[sentence]
            .iter()
            .map(|&order| &self.distinct[order as usize][..])
            .collect()
    }
}
