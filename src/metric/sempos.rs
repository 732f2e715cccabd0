//! SemPOS (Kos and Bojar 2009) is the recall of lemmas with their semantic parts of speech. A token
//! is `lemma|class`. The statistics are the matched weight and the reference's weight, in
//! thousandths, either for all classes together or for each class.

use super::{Measure, Metric, Needs, Parameters, PreparedText, Segment, best_reference};
use crate::text::corpus::Corpus;
use crate::util::error::{Result, excerpt, refuse};
use rustc_hash::FxHashMap;

/// Moses' files of score statistics have columns for this many word classes.
const CLASSES: usize = 50;
const UNITS: f32 = 1000.0;

struct Sempos {
    by_class: bool,
}

pub fn build(parameters: &mut Parameters) -> Result<Box<dyn Metric>> {
    Ok(Box::new(Sempos {
        by_class: parameters.choice("average", &[("micro", false), ("macro", true)])?,
    }))
}

fn lemma_and_class(token: &str) -> Option<(&str, &str)> {
    token
        .split_once('|')
        .filter(|(_, class)| !class.is_empty() && !class.contains('|'))
}

/// Yields each word's lemma and class, but skips the class `-`, which marks words that do not
/// count.
fn content_words(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split_ascii_whitespace()
        .filter_map(lemma_and_class)
        .filter(|&(_, class)| class != "-")
}

fn check_tokens(text: &str) -> Result<()> {
    match text
        .split_ascii_whitespace()
        .find(|token| lemma_and_class(token).is_none())
    {
        Some(token) => refuse!(
            format!(
                "sempos reads tokens of the form `lemma|class`, not `{}`",
                excerpt(token)
            ),
            "give references and translations those two factors; Moses' programs pick them with \
             --factors, or add them with --filter"
        ),
        None => Ok(()),
    }
}

/// Lists the word classes as Moses numbers them: in the order of their appearance in all first
/// references, then in all second references, and so on.
pub fn classes(references: &[Vec<String>], corpus: &Corpus) -> Result<Vec<String>> {
    let mut classes = indexmap::IndexSet::new();
    for at in 0..references.iter().map(Vec::len).max().unwrap_or(0) {
        for (sentence, texts) in references.iter().enumerate() {
            let Some(text) = texts.get(at) else { continue };
            let place = || format!("in the references, on {}", corpus.describe_line(sentence));
            check_tokens(text).map_err(|error| error.detail(place()))?;
            classes.extend(content_words(text).map(|(_, class)| class));
        }
    }
    Ok(classes.into_iter().map(str::to_owned).collect())
}

impl Metric for Sempos {
    fn width(&self) -> usize {
        if self.by_class { 2 * CLASSES } else { 2 }
    }

    fn needs(&self) -> Needs {
        Needs::Classes
    }

    /// The text is not tokenised, since that would separate a lemma from its class.
    fn compares_words(&self) -> bool {
        false
    }

    fn check(&self, segment: &Segment<'_>, hypothesis: PreparedText<'_>) -> Result<()> {
        if self.by_class && segment.side.classes.len() > CLASSES {
            refuse!(
                format!(
                    "the references have {} classes, past the limit of {CLASSES} for a mean over \
                     classes",
                    segment.side.classes.len()
                ),
                "check that the class is the second factor, or average over words"
            );
        }
        check_tokens(hypothesis.text)
    }

    fn prepare<'a>(&'a self, segment: &Segment<'a>) -> Measure<'a> {
        let classes = if self.by_class {
            segment.side.classes
        } else {
            &[]
        };
        let weight = |lemma| {
            segment
                .side
                .lemma_weights
                .and_then(|weights| weights.get(lemma))
                .copied()
                .unwrap_or(1.0)
        };
        best_reference(self, segment, |reference| {
            let wanted: Vec<_> = content_words(reference.text)
                .map(|word @ (lemma, class)| {
                    let column = 2 * classes.iter().position(|known| known == class).unwrap_or(0);
                    (word, column, f64::from(weight(lemma) * UNITS))
                })
                .collect();
            move |hypothesis: PreparedText<'_>, statistics: &mut [f64]| {
                let mut unmatched: FxHashMap<(&str, &str), usize> = FxHashMap::default();
                for word in content_words(hypothesis.text) {
                    *unmatched.entry(word).or_default() += 1;
                }
                statistics.fill(0.0);
                for &(word, column, weight) in &wanted {
                    if let Some(left) = unmatched.get_mut(&word).filter(|left| **left > 0) {
                        *left -= 1;
                        statistics[column] += weight;
                    }
                    statistics[column + 1] += weight;
                }
            }
        })
    }

    fn corpus(&self, sums: &[f64]) -> f64 {
        let recalls = sums
            .chunks(2)
            .filter(|pair| pair[1] > 0.0)
            .map(|pair| pair[0] / pair[1]);
        let mut total = 0.0;
        let mut classes = 0.0;
        for recall in recalls {
            total += recall;
            classes += 1.0;
        }
        if classes > 0.0 { total / classes } else { 1.0 }
    }
}
