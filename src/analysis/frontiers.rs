//! This file finds the frontiers of whole methods, their hypervolumes and their coverage of each
//! other. A frontier is always chosen on the development set, whichever set it is measured on.

use super::studied_run::{EvaluationSet, StudiedRun};
use super::study::Study;
use crate::metric::{Gains, Scores};
use crate::objective::pareto;
use crate::stats::mean;

/// This is one decode on the joint frontier of several runs.
#[derive(Clone, Copy)]
pub struct FrontierMember<'a> {
    pub studied: &'a StudiedRun<'a>,
    pub iteration: usize,
}

impl<'a> FrontierMember<'a> {
    pub fn scores(self, set: &EvaluationSet) -> &'a Scores {
        &self.studied.output(self.iteration, set).scores
    }
}

/// Gives the decodes of these runs that no other of their decodes dominates.
pub fn joint<'a>(study: &Study, runs: &[&'a StudiedRun<'a>]) -> Vec<FrontierMember<'a>> {
    let mut candidates = Vec::new();
    for &studied in runs {
        for &iteration in &studied.frontier {
            candidates.push(FrontierMember { studied, iteration });
        }
    }
    let members = pareto::frontier(&gains(study, &candidates, study.development()));
    members.into_iter().map(|at| candidates[at]).collect()
}

fn gains(study: &Study, members: &[FrontierMember], set: &EvaluationSet) -> Vec<Gains> {
    members
        .iter()
        .map(|member| study.metrics().gains(member.scores(set)))
        .collect()
}

/// Measures the joint frontier of a method's runs on one set.
fn gains_of_method(study: &Study, method: usize, set: &EvaluationSet) -> Vec<Gains> {
    gains(study, &joint(study, &study.runs_of(method)), set)
}

/// Tells whether all these metrics have scores on the set. A test set that is named as a
/// development set has none for the metrics on other sets.
pub fn has_scores(
    study: &Study,
    set: &EvaluationSet,
    metrics: impl IntoIterator<Item = usize>,
) -> bool {
    let scores = &study.untuned().output(0, set).scores;
    metrics.into_iter().all(|metric| !scores[metric].is_nan())
}

/// Gives the share of the `other` method's frontier that this method's frontier dominates. It is
/// NaN if a metric has no scores on the set.
pub fn coverage(study: &Study, method: usize, other: usize, set: &EvaluationSet) -> f64 {
    if !has_scores(study, set, 0..study.metrics().len()) {
        return f64::NAN;
    }
    let own = gains_of_method(study, method, set);
    pareto::coverage(&own, &gains_of_method(study, other, set))
}

/// Gives the hypervolume of a run's decodes up to this iteration, on the development set.
pub fn hypervolume_until(study: &Study, studied: &StudiedRun, iteration: usize) -> f64 {
    let reference = study.metrics().gains(&study.development().reference_point);
    pareto::hypervolume(&studied.run.gains()[..=iteration], &reference)
}

/// These are the hypervolumes of one method on one set.
pub struct Hypervolumes {
    /// Each distinct run has the volume of its own frontier here.
    pub of_runs: Vec<f64>,
    /// This is the volume of the joint frontier of all runs.
    pub joint: f64,
    /// On these metrics, no point of the joint frontier beats the reference point.
    pub unbeaten_metrics: Vec<usize>,
}

impl Hypervolumes {
    /// The volumes are NaN if a metric has no scores on the set.
    pub fn of(study: &Study, method: usize, set: &EvaluationSet) -> Self {
        if !has_scores(study, set, 0..study.metrics().len()) {
            return Self {
                of_runs: vec![f64::NAN],
                joint: f64::NAN,
                unbeaten_metrics: Vec::new(),
            };
        }
        let reference = study.metrics().gains(&set.reference_point);
        let mut of_runs = Vec::new();
        for studied in study.distinct_runs(method, study.frontier_sets(), |studied| {
            studied.frontier.clone()
        }) {
            let frontier = gains(study, &joint(study, &[studied]), set);
            of_runs.push(pareto::hypervolume(&frontier, &reference));
        }
        let frontier = gains_of_method(study, method, set);
        let is_unbeaten =
            |&metric: &usize| frontier.iter().all(|own| own[metric] <= reference[metric]);
        Self {
            of_runs,
            joint: pareto::hypervolume(&frontier, &reference),
            unbeaten_metrics: (0..reference.len()).filter(is_unbeaten).collect(),
        }
    }

    pub fn is_joint_below_mean(&self) -> bool {
        // The margin allows for the rounding of a mean of equal volumes.
        self.joint < (1.0 - 1e-9) * mean(&self.of_runs)
    }
}
