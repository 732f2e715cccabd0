//! A metric set holds the metrics of a run, and lays their statistics side by side in one row.

mod parse;

pub(super) use parse::terms;

use super::set_name::split_off_set;
use super::vectors::{Gains, Preference, Scores};
use super::{Member, Metric, Supplied, WeightedSum};
use crate::util::error::{Result, refuse};
use crate::util::names::suggest;
use std::collections::BTreeSet;

/// This is one term of a sum such as `0.75*bleu+0.25*ribes`.
pub(super) struct WeightedMember {
    /// This is an index into `MetricSet::members`.
    pub member: usize,
    pub factor: f64,
}

/// A criterion is one entry of `--metrics`: a metric, or a weighted sum of metrics' gains.
pub(super) enum Criterion {
    Plain(usize),
    Derived(Vec<WeightedMember>),
}

pub struct MetricSet {
    pub(super) members: Vec<Member>,
    pub(super) criteria: Vec<Criterion>,
    names: Vec<String>,
    typed_names: Vec<String>,
    /// These are the names of the development sets.
    pub(super) sets: Vec<String>,
    pub(super) supplied: Vec<Supplied>,
    /// If there are judges, this set has the same entries, and then those of `--judge`.
    pub(super) with_judges: Option<Box<MetricSet>>,
    /// So many of the last entries are judges.
    pub(super) judges: usize,
}

impl MetricSet {
    /// Returns the number of entries in `--metrics`.
    pub fn len(&self) -> usize {
        self.criteria.len()
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Returns the names under which JSON output lists the scores. A supplied metric keeps the
    /// letter case that was typed, and pmo's own are in lower case.
    pub fn typed_names(&self) -> &[String] {
        &self.typed_names
    }

    pub fn has_sums(&self) -> bool {
        self.criteria
            .iter()
            .any(|criterion| matches!(criterion, Criterion::Derived(_)))
    }

    pub fn members(&self) -> &[Member] {
        &self.members
    }

    /// Lists the metrics in use whose values a program or the list supplies.
    pub fn supplied(&self) -> &[Supplied] {
        &self.supplied
    }

    fn has_supplied_member(&self, criterion: &Criterion) -> bool {
        let is_supplied = |member: usize| self.members[member].metric.declaration().is_some();
        match criterion {
            Criterion::Plain(member) => is_supplied(*member),
            Criterion::Derived(terms) => terms.iter().any(|term| is_supplied(term.member)),
        }
    }

    /// Tells whether the entry at `position` is a metric that a list or a program supplies.
    pub fn is_supplied(&self, position: usize) -> bool {
        let criterion = &self.criteria[position];
        matches!(criterion, Criterion::Plain(_)) && self.has_supplied_member(criterion)
    }

    /// Tells whether an external metric takes part, in the fits or as a judge.
    pub fn runs_a_program(&self) -> bool {
        let mut supplied = self.with_judges().supplied.iter();
        supplied.any(|metric| metric.command.is_some())
    }

    pub fn has_costly(&self) -> bool {
        self.members.iter().any(|member| member.is_costly)
    }

    /// Returns the length of a row of statistics.
    pub fn width(&self) -> usize {
        let Some(last) = self.members.last() else {
            return 0;
        };
        last.columns.end + usize::from(last.count_column().is_some())
    }

    pub fn reads_annotations(&self) -> bool {
        self.members
            .iter()
            .any(|member| member.metric.reads_annotations())
    }

    /// Tells whether the metrics do without annotations, alignments, trees and word classes.
    pub fn reads_plain_text(&self) -> bool {
        !self.reads_annotations() && !self.members.iter().any(Member::reads_side_data)
    }

    /// Lists the members that compare the text of a translation with that of its references.
    pub fn readers_of_text(&self) -> impl Iterator<Item = &Member> {
        let is_listed = |member: &Member| {
            member
                .supplied
                .is_some_and(|slot| self.supplied[slot].command.is_none())
        };
        self.members
            .iter()
            .filter(move |member| !is_listed(member) && !member.reads_alignments())
    }

    /// Lists the names of the external tokenisers in use.
    pub fn external_tokenizers(&self) -> BTreeSet<&str> {
        self.members
            .iter()
            .filter_map(|member| member.preparation.external_tokenizer.as_deref())
            .collect()
    }

    /// Returns the factor by which the score at `position` is multiplied when it is shown. It is
    /// 100 for a score that is a fraction, and otherwise 1.
    pub fn display_scale(&self, position: usize) -> f64 {
        match self.criteria[position] {
            Criterion::Plain(member) => self.members[member].metric.display_scale(),
            Criterion::Derived(_) => 100.0,
        }
    }

    /// Finds the position of a metric that a user has named, with or without its settings.
    pub fn position(&self, typed: &str) -> Result<usize> {
        let typed = typed.to_lowercase();
        let exact = self.names.iter().position(|name| *name == typed);
        let (typed_metric, typed_set) = split_off_set(&typed);
        let without_settings = |name: &String| {
            let (metric, set) = split_off_set(name);
            let is_same_metric =
                metric == typed_metric || metric.split(':').next() == Some(&typed_metric);
            is_same_metric && set == typed_set
        };
        match exact.or_else(|| self.names.iter().position(without_settings)) {
            Some(position) => Ok(position),
            None => refuse!(
                "`{typed}` is not one of this run's metrics",
                format!("{}", suggest(&typed, &self.names))
            ),
        }
    }

    /// Returns the preference that puts all weight on the metric at `position`.
    pub fn only(&self, position: usize) -> Preference {
        (0..self.len())
            .map(|other| f64::from(other == position))
            .collect()
    }

    /// Gives a signature for each metric, and then for each judge.
    pub fn signatures(&self, references: usize) -> Vec<String> {
        let describe = |criterion: &Criterion| match criterion {
            Criterion::Plain(member) => self.members[*member].signature.clone(),
            Criterion::Derived(terms) => terms
                .iter()
                .map(|&WeightedMember { member, factor }| {
                    format!("{factor}*({})", self.members[member].signature)
                })
                .collect::<Vec<_>>()
                .join("+"),
        };
        let version = env!("CARGO_PKG_VERSION");
        self.with_judges()
            .criteria
            .iter()
            .map(|criterion| format!("{}|nrefs:{references}|pmo:{version}", describe(criterion)))
            .collect()
    }

    fn value(
        &self,
        criterion: &Criterion,
        row: &[f64],
        level: impl Fn(&dyn Metric, &[f64]) -> f64,
    ) -> f64 {
        let score = |member: usize| {
            level(
                &*self.members[member].metric,
                &row[self.members[member].columns.clone()],
            )
        };
        // A metric whose set has none of these sentences counts as 0, so that it decides nothing.
        let is_in_row = |member: usize| self.members[member].is_in(row);
        match criterion {
            Criterion::Plain(member) if !is_in_row(*member) => 0.0,
            Criterion::Plain(member) => score(*member),
            Criterion::Derived(terms) => terms
                .iter()
                .filter(|term| is_in_row(term.member))
                .map(|&WeightedMember { member, factor }| {
                    factor * self.members[member].metric.gain(score(member))
                })
                .sum(),
        }
    }

    /// Computes the corpus scores as they are printed, so that an error rate is better when lower.
    pub fn corpus_scores(&self, sums: &[f64]) -> Scores {
        self.criteria
            .iter()
            .map(|criterion| self.value(criterion, sums, |metric, sums| metric.corpus(sums)))
            .collect()
    }

    pub fn sentence_scores(&self, row: &[f64]) -> impl Iterator<Item = f64> {
        self.criteria
            .iter()
            .map(move |criterion| self.value(criterion, row, |metric, row| metric.sentence(row)))
    }

    /// Turns a printed score of the metric at `position` so that higher is better.
    pub fn gain(&self, position: usize, score: f64) -> f64 {
        match self.criteria[position] {
            Criterion::Plain(member) => self.members[member].metric.gain(score),
            Criterion::Derived(_) => score,
        }
    }

    /// Gives the gain of improving the metric at `position` by this many printed points.
    pub fn gain_of_points(&self, position: usize, points: f64) -> f64 {
        let score = points / self.display_scale(position);
        (self.gain(position, score) - self.gain(position, 0.0)).abs()
    }

    /// Turns a gain of the metric at `position` back into its printed score.
    pub fn score_of_gain(&self, position: usize, gain: f64) -> f64 {
        let at_zero = self.gain(position, 0.0);
        (gain - at_zero) / (self.gain(position, 1.0) - at_zero)
    }

    pub fn lower_is_better(&self, position: usize) -> bool {
        self.gain(position, 1.0) < self.gain(position, 0.0)
    }

    /// Turns gains back into printed scores.
    pub fn scores_of_gains(&self, gains: &Gains) -> Scores {
        gains
            .iter()
            .enumerate()
            .map(|(position, &gain)| self.score_of_gain(position, gain))
            .collect()
    }

    pub fn share_with_brevity_penalty(&self, preference: &Preference) -> f64 {
        let terms = self.weighted_sum(preference).terms;
        terms
            .iter()
            .filter(|(member, _)| member.metric.has_brevity_penalty())
            .map(|(_, share)| share)
            .sum()
    }

    pub fn gains(&self, scores: &Scores) -> Gains {
        scores
            .iter()
            .enumerate()
            .map(|(position, &score)| self.gain(position, score))
            .collect()
    }

    pub fn corpus_gains(&self, sums: &[f64]) -> Gains {
        self.gains(&self.corpus_scores(sums))
    }

    /// Builds the weighted sum that a preference stands for. The preference has one share for each
    /// entry of `--metrics`.
    pub fn weighted_sum(&self, preference: &Preference) -> WeightedSum<'_> {
        let mut weights = vec![0.0; self.members.len()];
        for (criterion, share) in self.criteria.iter().zip(preference.iter()) {
            match criterion {
                Criterion::Plain(member) => weights[*member] += share,
                Criterion::Derived(terms) => {
                    for term in terms {
                        weights[term.member] += share * term.factor;
                    }
                }
            }
        }
        WeightedSum {
            terms: self
                .members
                .iter()
                .zip(weights)
                .filter(|&(_, weight)| weight != 0.0)
                .collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::matrix::Columns;
    use crate::metric::Scoring;

    #[test]
    fn derived_metrics_share_statistics_and_use_gains() {
        let set = MetricSet::new(&Scoring::of("WER, 0.75*wer + 0.25*ribes")).unwrap();
        assert_eq!(set.width(), 4);
        assert_eq!(
            set.corpus_scores(&[1.0, 4.0, 1.0, 2.0]).0,
            [0.25, 0.75 * 0.75 + 0.25 * 0.5]
        );
        assert_eq!(set.gains(&Scores(vec![0.25, 0.5])).0, [0.75, 0.5]);
    }

    #[test]
    fn titles_are_short_and_tell_variants_apart() {
        let titles = |typed: &str| {
            let supplied = vec![Supplied {
                name: "mqm".to_owned(),
                command: None,
            }];
            let set = MetricSet::new(&Scoring {
                supplied,
                ..Scoring::of(typed)
            })
            .unwrap();
            (0..set.len())
                .map(|position| set.title(position))
                .collect::<Vec<_>>()
                .join("; ")
        };
        assert_eq!(
            titles("bleu,chrf++,ribes:alpha=0.3,mqm:better=lower:max=25"),
            "BLEU; chrF++; RIBES; mqm"
        );
        assert_eq!(
            titles("chrf:case=lc,chrf:case=lc:beta=1"),
            "chrF; chrF (beta=1)"
        );
        assert_eq!(
            titles("chrf:case=lc:beta=1,chrf:beta=1:case=lc"),
            "chrF (1); chrF (2)"
        );
        assert_eq!(titles("0.75*bleu+0.25*ter"), "0.75 BLEU + 0.25 (1−TER)");
    }

    #[test]
    fn bleu_in_context_equals_corpus_bleu() {
        let set = MetricSet::new(&Scoring::of("bleu")).unwrap();
        let background = [70.0, 100.0, 45.0, 90.0, 30.0, 80.0, 20.0, 70.0, 101.0];
        let rows = [
            [6.0, 7.0, 4.0, 6.0, 2.0, 5.0, 1.0, 4.0, 9.0],
            [8.0, 14.0, 4.0, 13.0, 1.0, 12.0, 0.0, 11.0, 9.0],
        ];
        let weighted_sum = set.weighted_sum(&set.only(0));
        let mut gains = [0.0; 2];
        weighted_sum.add_gains_in_context(
            &background,
            &Columns::from_fn(2, 9, |row, k| rows[row][k] as f32),
            1.0,
            &mut gains,
        );
        for (row, gain) in rows.iter().zip(gains) {
            let sums: Vec<f64> = background.iter().zip(row).map(|(a, b)| a + b).collect();
            assert!(
                (weighted_sum.gain(&sums) - weighted_sum.gain(&background) - f64::from(gain)).abs()
                    < 1e-6
            );
        }
    }
}
