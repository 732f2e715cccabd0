//! This file computes the reordering metrics of Birch and Osborne (2010). They compare the orders
//! in which a hypothesis and a reference translate the source's words, and apply a brevity penalty.
//! The statistics are that score in whole 100,000ths, and 1 to count the sentence.
//!
//! The arithmetic is in single precision, so that the statistics round as those of Moses do.

use super::{Measure, Metric, Needs, Parameters, PreparedText, Segment};
use crate::text::alignment::Reordering;
use crate::text::word_count;
use crate::util::error::{Result, refuse};
use crate::util::limits;
use crate::util::logging::warn_once;

const UNITS: f32 = 100_000.0;

/// This function compares two rankings of the same source words. There is at least one word.
type Similarity = fn(&[u32], &[u32]) -> f32;

struct Permutation {
    similarity: Similarity,
    averages_references: bool,
}

pub fn build(parameters: &mut Parameters, similarity: Similarity) -> Result<Box<dyn Metric>> {
    let averages_references =
        parameters.choice("refs", &[("closest", false), ("average", true)])?;
    Ok(Box::new(Permutation {
        similarity,
        averages_references,
    }))
}

/// Tells whether a column starts with a link, and not with a tree, a score or other text.
fn holds_links(column: &str) -> bool {
    let word = column.split(' ').next().unwrap_or_default();
    let is_of_links = word
        .bytes()
        .all(|byte| byte.is_ascii_digit() || b"-=".contains(&byte));
    is_of_links
        && word.starts_with(|letter: char| letter.is_ascii_digit())
        && word.contains(['-', '='])
}

/// Tells whether a hypothesis has a column for its alignment, with no link in it.
pub fn has_blank_alignment(structure: &str) -> bool {
    let hypothesis = PreparedText {
        structure,
        ..PreparedText::default()
    };
    alignment_column(hypothesis) == Some("")
}

/// Finds a hypothesis' alignment. If Moses prints both that of phrases and that of words, the
/// latter comes last and is the one that counts.
fn alignment_column(hypothesis: PreparedText<'_>) -> Option<&str> {
    let is_alignment = |column: &&str| column.is_empty() || holds_links(column);
    hypothesis.structure_columns().filter(is_alignment).last()
}

fn reordering(
    hypothesis: PreparedText<'_>,
    segment_reorderings: &[Reordering],
) -> Result<Reordering> {
    let alignment = alignment_column(hypothesis);
    if alignment.is_none() && !hypothesis.text.is_empty() {
        refuse!(
            "a metric of word order needs each translation's alignment with the source, and this \
             one has none",
            "add it as a last column, `||| 0-0 1-2 2-1`, as Moses does under \
             -print-alignment-info-in-n-best"
        );
    } else if alignment == Some("") && !hypothesis.text.is_empty() {
        warn_once("blank alignment", || {
            "a translation has a blank alignment, and counts as keeping the source's order; if the \
             phrase table has no word alignments, decode with -include-segmentation-in-n-best"
                .to_owned()
        });
    }
    let source_length = segment_reorderings
        .first()
        .map_or(0, |reference| reference.ranks.len());
    Reordering::parse(
        alignment.unwrap_or_default(),
        source_length,
        word_count(hypothesis.text),
    )
}

impl Permutation {
    fn against(&self, hypothesis: &Reordering, reference: &Reordering) -> f32 {
        if reference.ranks.is_empty() {
            return 0.0;
        }
        let shortfall = 1.0 - reference.target_length as f32 / hypothesis.target_length as f32;
        (self.similarity)(&hypothesis.ranks, &reference.ranks) * shortfall.min(0.0).exp()
    }
}

impl Metric for Permutation {
    fn width(&self) -> usize {
        2
    }

    fn needs(&self) -> Needs {
        Needs::Alignments
    }

    fn compares_words(&self) -> bool {
        false
    }

    fn check(&self, segment: &Segment<'_>, hypothesis: PreparedText<'_>) -> Result<()> {
        let source_length = segment
            .side
            .reorderings
            .first()
            .map_or(0, |reference| reference.ranks.len());
        if source_length > limits::PAIRED_TOKENS {
            refuse!(
                format!(
                    "the source has {source_length} words, past the limit of {} for a metric of \
                     word order",
                    limits::PAIRED_TOKENS
                ),
                "split it into shorter segments, the same in every file"
            );
        }
        reordering(hypothesis, segment.side.reorderings).map(drop)
    }

    fn prepare<'a>(&'a self, segment: &Segment<'a>) -> Measure<'a> {
        let references = segment.side.reorderings;
        Box::new(move |hypothesis, statistics| {
            let hypothesis = reordering(hypothesis, references).expect("it has been checked");
            let each = references
                .iter()
                .map(|reference| self.against(&hypothesis, reference));
            let similarity = if self.averages_references {
                each.fold(0.0, |sum, value| sum + value) / references.len().max(1) as f32
            } else {
                each.fold(0.0, f32::max)
            };
            statistics.copy_from_slice(&[f64::from((similarity * UNITS).round_ties_even()), 1.0]);
        })
    }

    fn corpus(&self, sums: &[f64]) -> f64 {
        if sums[1] > 0.0 {
            sums[0] / sums[1] / f64::from(UNITS)
        } else {
            0.0
        }
    }
}
