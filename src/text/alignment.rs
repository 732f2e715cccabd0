//! This file reads an alignment of a source sentence with a translation as the order in which the
//! source's words are translated.

use crate::util::error::{Result, excerpt, refuse};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reordering {
    /// This gives each source word's place once the words stand in the translation's order.
    pub ranks: Vec<u32>,
    pub target_length: usize,
}

/// Parses `3` or `3-5` as a first and a last position.
fn span(text: &str) -> Option<(usize, usize)> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    Some((first.parse().ok()?, last.parse().ok()?)).filter(|(first, last)| first <= last)
}

/// Parses a link as the span of its source words, and its first target word.
fn link(text: &str) -> Option<((usize, usize), usize)> {
    match text.split_once('=') {
        Some((source, target)) => Some((span(source)?, span(target)?.0)),
        None => {
            let (source, target) = text.split_once('-')?;
            Some((span(source)?, target.parse().ok()?))
        }
    }
}

impl Reordering {
    /// Reads links of words, `0-1`, or of phrases, `0-2=1-2`, source first. A source word goes with
    /// its first target word, and one that has none follows the word before it.
    pub fn parse(alignment: &str, source_length: usize, target_length: usize) -> Result<Self> {
        let mut targets: Vec<Option<usize>> = vec![None; source_length];
        for word in alignment.split_ascii_whitespace() {
            let Some(((first, last), target)) = link(word) else {
                refuse!(
                    format!("`{}` is not a link of an alignment", excerpt(word)),
                    "write each as SOURCE-TARGET, counted from 0, as in `0-0 1-2 2-1`"
                )
            };
            let Some(linked) = targets.get_mut(first..=last) else {
                refuse!(
                    format!(
                        "the link `{}` is beyond the {source_length} words of the source sentence",
                        excerpt(word)
                    ),
                    "positions count from 0 and the source's comes first; check that this is the \
                     source that was aligned"
                )
            };
            for known in linked {
                *known = Some(known.map_or(target, |known| known.min(target)));
            }
        }
        let mut order = Vec::with_capacity(source_length);
        let mut last_target = 0;
        for (source, target) in targets.into_iter().enumerate() {
            last_target = target.unwrap_or(last_target);
            order.push((last_target, source));
        }
        order.sort_unstable();
        let mut ranks = vec![0; source_length];
        for ((_, source), rank) in order.into_iter().zip(0..) {
            ranks[source] = rank;
        }
        Ok(Self {
            ranks,
            target_length,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_and_phrases_give_the_order_of_the_translation() {
        let ranks =
            |alignment| Reordering::parse(alignment, 4, 4).map(|reordering| reordering.ranks);
        assert_eq!(ranks("0-3 0-2 2-0 3-1").unwrap(), [2, 3, 0, 1]);
        assert_eq!(ranks("2-3=0-1 0=2 1=3").unwrap(), [2, 3, 0, 1]);
        assert_eq!(ranks("").unwrap(), [0, 1, 2, 3]);
        for wrong in [
            "4-0",
            "1",
            "a-b",
            "3-1=0",
            "0-1-2",
            "0-18446744073709551615=0",
        ] {
            assert!(ranks(wrong).is_err(), "{wrong}");
        }
    }
}
