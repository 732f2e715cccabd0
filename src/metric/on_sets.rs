//! A metric such as `bleu@news` counts the sentences of one named set alone. This file tells which
//! sentences and sets the metrics of a run count.
//!
//! Outside its set a metric's statistics are 0, so they add up like any others. One further column
//! of the row counts the sentences inside the set.

use super::set::Criterion;
use super::{Member, MetricSet, Scores};
use crate::text::corpus::Corpus;

impl MetricSet {
    /// Tells whether any metric that is tuned on is on one set alone.
    pub fn tunes_on_set_metrics(&self) -> bool {
        let mut members = self.members().iter();
        members.any(|member| member.set.is_some() && !member.is_judge)
    }

    /// Tells whether any metric or judge is on one set alone.
    pub fn has_set_metrics(&self) -> bool {
        self.members().iter().any(|member| member.set.is_some())
    }

    /// Tells whether any metric that is tuned on counts the sentences of the set of this name.
    pub fn counts_set(&self, name: &str) -> bool {
        let mut members = self.members().iter().filter(|member| !member.is_judge);
        members.any(|member| member.set.as_ref().is_none_or(|own| own == name))
    }

    /// Makes a row of statistics that has only the counts of this sentence filled in.
    pub(super) fn blank_row(&self, corpus: &Corpus, sentence: usize) -> Vec<f64> {
        let mut row = vec![0.0; self.width()];
        for member in self.members() {
            if let Some(column) = member.count_column() {
                row[column] = f64::from(member.counts(corpus, sentence));
            }
        }
        row
    }

    fn members_of(&self, position: usize) -> Vec<&Member> {
        match &self.criteria[position] {
            Criterion::Plain(member) => vec![&self.members()[*member]],
            Criterion::Derived(terms) => {
                let members = terms.iter().map(|term| &self.members()[term.member]);
                members.collect()
            }
        }
    }

    /// Lists the sets that the metric at `position` counts. A metric over all sets lists them all.
    pub fn sets_of(&self, position: usize) -> Vec<&str> {
        let members = self.members_of(position);
        let mut sets = Vec::new();
        for name in &self.sets {
            let counts = |member: &&Member| member.set.as_ref().is_none_or(|own| own == name);
            if members.iter().any(counts) {
                sets.push(name.as_str());
            }
        }
        sets
    }

    /// Tells whether the metric at `position` depends on the sentences that have these statistics.
    pub fn depends_on(&self, position: usize, row: &[f64]) -> bool {
        let members = self.members_of(position);
        members.iter().any(|member| member.is_in(row))
    }

    /// Tells whether the metric at `position` has a score on the test set of this name. A test set
    /// that is named as a development set has none for the metrics on the other sets.
    pub fn has_score_on(&self, position: usize, test_set: &str) -> bool {
        let name = test_set.to_lowercase();
        let members = self.members_of(position);
        let counts = |member: &&Member| member.set.as_ref().is_none_or(|own| *own == name);
        !self.sets.contains(&name) || members.iter().all(counts)
    }

    /// Sets to NaN each score that the sentences with these statistics do not have, since its
    /// metric is for another set. A table leaves such a score blank, and JSON gives it as `null`.
    pub fn blank_absent(&self, scores: &mut Scores, sums: &[f64]) {
        for (position, score) in scores.0.iter_mut().enumerate() {
            if !self.members_of(position).iter().all(|own| own.is_in(sums)) {
                *score = f64::NAN;
            }
        }
    }

    /// Computes the corpus scores for a report, with NaN as `blank_absent` puts it.
    pub fn reported_scores(&self, sums: &[f64]) -> Scores {
        let mut scores = self.corpus_scores(sums);
        self.blank_absent(&mut scores, sums);
        scores
    }

    /// Computes one sentence's scores for a report, with NaN as `blank_absent` puts it.
    pub fn reported_sentence_scores(&self, row: &[f64]) -> Scores {
        let mut scores = self.sentence_scores(row).collect();
        self.blank_absent(&mut scores, row);
        scores
    }

    /// Gives the signatures on a corpus. Each has the largest number of references among the
    /// sentences that its metric counts.
    pub fn signatures_on(&self, corpus: &Corpus) -> Vec<String> {
        let mut signatures = Vec::new();
        for position in 0..self.with_judges().len() {
            let members = self.with_judges().members_of(position);
            let mut most_references = 0;
            for (sentence, references) in corpus.references.iter().enumerate() {
                if members.iter().any(|member| member.counts(corpus, sentence)) {
                    most_references = most_references.max(references.len());
                }
            }
            signatures.push(self.signatures(most_references).swap_remove(position));
        }
        signatures
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::metric::{Scoring, Supplied};

    fn metrics(typed: &str) -> MetricSet {
        let listed = Supplied {
            name: "p@1".to_owned(),
            command: None,
        };
        let scoring = Scoring {
            sets: vec!["news".to_owned(), "talks".to_owned()],
            supplied: vec![listed],
            ..Scoring::of(typed)
        };
        MetricSet::new(&scoring).unwrap()
    }

    #[test]
    fn the_set_may_stand_before_or_after_the_settings() {
        let set = metrics("ter@news:case=lc,ter:case=lc@News");
        assert_eq!(set.members().len(), 1);
    }

    #[test]
    fn a_listed_metric_may_have_the_sign_in_its_own_name() {
        let set = metrics("p@1,p@1@talks");
        assert_eq!(set.sets_of(0), ["news", "talks"]);
        assert_eq!(set.sets_of(1), ["talks"]);
    }

    #[test]
    fn a_metric_is_found_by_its_name_and_set() {
        let set = metrics("ter:case=lc@news,ter@talks:case=lc,chrf++@news+bleu@talks");
        assert_eq!(set.position("TER@news").unwrap(), 0);
        assert_eq!(set.position("ter@talks").unwrap(), 1);
        assert!(set.position("ter").is_err());
        assert_eq!(set.title(2), "1 chrF++@news + 1 BLEU@talks");
    }
}
