//! This file reads dependency trees in the brackets that Moses prints:
//! `[root [subj [N dogs]] [V bark]]`.

use crate::util::error::{Error, Result, excerpt};
use crate::util::limits;

/// A chain is a word followed by the heads above it, nearest first. Where the tree has no more
/// heads, the rest are empty.
pub type Chain<'a> = [&'a str; 4];

#[derive(Default)]
struct Constituent<'a> {
    parent: Option<usize>,
    has_label: bool,
    children: usize,
    last_word: Option<&'a str>,
    /// The head is the word of the first child that holds one word and nothing else.
    head: Option<&'a str>,
}

fn pieces(text: &str) -> impl Iterator<Item = &str> {
    let parts = text
        .split_ascii_whitespace()
        .flat_map(|word| word.split_inclusive(['[', ']']));
    let detached =
        parts.map(|part| part.split_at(part.len() - usize::from(part.ends_with(['[', ']']))));
    detached
        .flat_map(<[&str; 2]>::from)
        .filter(|piece| !piece.is_empty())
}

/// Parses the constituents, with parents before their children. The result is `None` unless the
/// text is one tree, or is blank.
fn nodes(text: &str) -> Option<Vec<Constituent<'_>>> {
    let mut nodes: Vec<Constituent> = Vec::new();
    let mut open: Option<usize> = None;
    for piece in pieces(text) {
        match (piece, open) {
            ("[", _) if open.map_or(nodes.is_empty(), |at| nodes[at].has_label) => {
                if let Some(at) = open {
                    nodes[at].children += 1;
                }
                nodes.push(Constituent {
                    parent: open,
                    ..Constituent::default()
                });
                open = Some(nodes.len() - 1);
            }
            ("[", _) | (_, None) => return None,
            ("]", Some(at)) => {
                open = nodes[at].parent;
                if let Some(parent) = open
                    && nodes[at].children == 1
                {
                    nodes[parent].head = nodes[parent].head.or(nodes[at].last_word);
                }
            }
            (word, Some(at)) if nodes[at].has_label => {
                nodes[at].children += 1;
                nodes[at].last_word = Some(word);
            }
            (_, Some(at)) => nodes[at].has_label = true,
        }
    }
    if open.is_none() { Some(nodes) } else { None }
}

/// Returns a chain for each constituent that has a head word.
pub fn head_word_chains(text: &str) -> Result<Vec<Chain<'_>>> {
    if text.len() > limits::TREE_BYTES {
        let problem = format!(
            "the tree is longer than the limit of {} bytes",
            limits::TREE_BYTES
        );
        return Err(Error::new(problem).remedy("give one sentence's tree on each line"));
    }
    let nodes = nodes(text).ok_or_else(|| {
        Error::new(format!(
            "`{}` is not one tree in square brackets",
            excerpt(text.trim_ascii())
        ))
        .remedy("write it as `[root [subj [N dogs]] [V bark]]`, with the brackets in words escaped")
    })?;
    let mut chains: Vec<Chain> = Vec::with_capacity(nodes.len());
    for node in &nodes {
        let above = node
            .parent
            .map_or(Chain::default(), |parent| chains[parent]);
        chains.push(
            node.head
                .map_or(above, |head| [head, above[0], above[1], above[2]]),
        );
    }
    Ok(chains
        .into_iter()
        .zip(nodes)
        .filter_map(|(chain, node)| node.head.and(Some(chain)))
        .collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chain_passes_over_constituents_without_a_head() {
        let chains =
            head_word_chains("[root [X [subj [det [D the]][N dogs]]] [V bark] [P .]]").unwrap();
        assert_eq!(
            chains,
            [
                ["bark", "", "", ""],
                ["dogs", "bark", "", ""],
                ["the", "dogs", "bark", ""]
            ]
        );
        assert!(head_word_chains(" ").unwrap().is_empty());
        for wrong in ["dogs bark", "[a [b c]", "[a b]]", "[a b] [c d]", "[[a b]]"] {
            assert!(head_word_chains(wrong).is_err(), "{wrong}");
        }
    }
}
