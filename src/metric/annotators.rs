//! This file chooses an annotator for each sentence of a published M2 score. Like the official
//! scorer, it takes the one who is best for the total so far.
//!
//! Tuning needs statistics that do not depend on other sentences, so there each sentence takes the
//! annotator who is best for it alone.

use super::{Member, Scorer, SentenceStatistics};
use crate::data::nbest::Hypothesis;
use crate::data::vector;
use crate::text::edits::AnnotatedSentence;
use crate::util::error::Result;

/// Copies the sentence with only the annotator at this position, or with its last annotator if it
/// has too few.
fn with_one_annotator(sentence: &AnnotatedSentence, position: usize) -> AnnotatedSentence {
    let chosen = sentence
        .edits_by_annotator
        .iter()
        .take(position + 1)
        .next_back();
    let edits_by_annotator = chosen
        .map(|(&id, edits)| (id, edits.clone()))
        .into_iter()
        .collect();
    AnnotatedSentence {
        source: sentence.source.clone(),
        edits_by_annotator,
    }
}

/// Returns the key by which annotators are ranked, given the statistics `row` that a sentence has
/// under one of them. The row is added to the `total` so far, and the sum is judged first by its
/// F-score, then by its correct edits, and then by having few other edits. The last is measured as
/// the F-score with one more correct edit, which is higher if the other edits are fewer.
fn merit(member: &Member, total: &[f64], row: &[f64]) -> [f64; 3] {
    let sums: Vec<f64> = vector::add(total, row);
    let with_one_more: Vec<f64> = sums.iter().map(|sum| sum + 1.0).collect();
    [
        member.metric.corpus(&sums),
        sums[0],
        member.metric.corpus(&with_one_more),
    ]
}

impl Scorer {
    /// Measures one translation of each sentence, for a corpus score that is to be published. It
    /// differs from `measure_translations` only where an M2 file has several annotators.
    pub fn measure_corpus(&mut self, translations: &[Hypothesis]) -> Result<SentenceStatistics> {
        let annotators = self
            .corpus
            .annotations
            .iter()
            .map(|own| own.edits_by_annotator.len())
            .max()
            .unwrap_or(0);
        if annotators < 2 {
            return self.measure_translations(translations.iter().copied());
        }
        let annotations = std::mem::take(&mut self.corpus.annotations);
        let mut by_annotator = Vec::new();
        for position in 0..annotators {
            self.corpus.annotations = annotations
                .iter()
                .map(|own| with_one_annotator(own, position))
                .collect();
            by_annotator.push(self.measure_translations(translations.iter().copied())?);
        }
        self.corpus.annotations = annotations;
        let mut chosen = by_annotator[0].clone();
        for member in self.metrics.members() {
            let mut total = vec![0.0; member.columns.len()];
            for (sentence, row) in chosen.rows.iter_mut().enumerate() {
                let best = &mut row[member.columns.clone()];
                for rival in by_annotator
                    .iter()
                    .map(|own| &own.rows[sentence][member.columns.clone()])
                {
                    if merit(member, &total, rival) > merit(member, &total, best) {
                        best.copy_from_slice(rival);
                    }
                }
                for (sum, count) in total.iter_mut().zip(best) {
                    *sum += *count;
                }
            }
        }
        Ok(chosen)
    }
}
