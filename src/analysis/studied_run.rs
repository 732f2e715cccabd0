//! This file holds one run's outputs, and the sets of sentences that they translate.

use super::point_names::PointNames;
use crate::check::statistics::SentenceGroups;
use crate::data::features::Weights;
use crate::metric::{Gains, Scores};
use crate::run::Run;
use crate::search::Selection;
use crate::testset::Output;
use std::collections::{BTreeMap, BTreeSet};

/// An evaluation set is the development set or a test set.
pub struct EvaluationSet {
    /// The development set is named `dev`.
    pub name: String,
    pub is_test: bool,
    pub sentences: usize,
    pub groups: SentenceGroups,
    pub signatures: Vec<String>,
    /// Hypervolumes are measured from these scores.
    pub reference_point: Scores,
    /// These are the names and outputs of ways to choose with no tuning, such as MBR. Every test
    /// set has the same ones, and the development set has none.
    pub baselines: Vec<(String, Output)>,
    /// This is false if the statistics by sentence are not stored, and only a program could give
    /// them. The outputs on this set may then have no rows.
    pub has_sentence_scores: bool,
}

/// This map holds the outputs of a run on one set, by iteration.
pub type OutputsByIteration = BTreeMap<usize, Output>;

/// A studied run is a run with the outputs that its analysis needs. Its *reported points* are the
/// start, the frontier and the selected decode.
pub struct StudiedRun<'a> {
    pub run: &'a Run,
    /// This is a position in `Study::methods`.
    pub method: usize,
    /// The runs of a method are numbered from 1.
    pub number: usize,
    pub selected: usize,
    pub frontier: Vec<usize>,
    pub names: PointNames<'a>,
    /// Every iteration has its weights here.
    pub weights: Vec<Weights>,
    /// The reported points have their outputs on the development set here. In a study with few
    /// decodes, every decode has its output here.
    pub development: OutputsByIteration,
    /// Under the name of each test set are the reported points that have translated it.
    pub(super) tests: BTreeMap<String, OutputsByIteration>,
}

impl StudiedRun<'_> {
    /// Gives the output of a reported point.
    pub fn output(&self, iteration: usize, set: &EvaluationSet) -> &Output {
        if set.is_test {
            &self.tests[&set.name][&iteration]
        } else {
            &self.development[&iteration]
        }
    }

    /// Gives the scores of any decode, unless the set is a test set that it has not translated.
    pub fn scores(&self, iteration: usize, set: &EvaluationSet) -> Option<&Scores> {
        if set.is_test {
            Some(&self.tests[&set.name].get(&iteration)?.scores)
        } else {
            Some(&self.run.decodes()[iteration].scores)
        }
    }

    /// Does the same as `scores`, and appends the judges' scores.
    pub fn scores_with_judges(&self, iteration: usize, set: &EvaluationSet) -> Option<Scores> {
        if set.is_test {
            Some(self.tests[&set.name].get(&iteration)?.scores_with_judges())
        } else {
            Some(self.run.decodes()[iteration].scores_with_judges())
        }
    }

    /// Gives the point of the frontier that is best on one metric, on the development set.
    pub fn best_on(&self, metric: usize) -> usize {
        let selection = Selection::best(self.run.metrics().only(metric));
        let all = self.run.gains();
        let gains: Vec<Gains> = self.frontier.iter().map(|&at| all[at].clone()).collect();
        selection
            .choose(&gains)
            .map_or(self.selected, |best| self.frontier[best])
    }

    /// Tells whether a point's scores on this set are estimates. Those on a test set never are.
    pub fn is_estimated(&self, iteration: usize, set: &EvaluationSet) -> bool {
        !set.is_test && self.run.decodes()[iteration].estimated
    }

    /// Tells whether a point of the frontier has only estimates of its development scores.
    pub fn has_estimated_frontier(&self) -> bool {
        self.frontier
            .iter()
            .any(|&at| self.run.decodes()[at].estimated)
    }

    /// Gives the run's cost, in whole decodes of the development set.
    pub fn decodes_spent(&self) -> usize {
        self.run.manifest.passes().round() as usize
    }

    /// Gives the texts of each of these points on each evaluation set. The result ignores the order
    /// of the points, since two runs that found the same points in another order are still alike.
    pub(super) fn translations(
        &self,
        points: &[usize],
        sets: &[EvaluationSet],
    ) -> BTreeSet<Vec<&[String]>> {
        let texts_of_point = |&point: &usize| {
            sets.iter()
                .map(|set| &self.output(point, set).texts[..])
                .collect()
        };
        points.iter().map(texts_of_point).collect()
    }
}
