//! A study holds what is analysed, which is one run or the runs of a comparison grouped by method.

use super::point_names::start_name;
use super::studied_run::{EvaluationSet, StudiedRun};
use crate::check::statistics;
use crate::metric::{MetricSet, Scores};
use crate::optimizer::Optimizer;
use crate::search::{Init, Origin, Strategy};
use crate::text::corpus::Corpus;
use std::path::PathBuf;

/// This follows the name of a method whose runs have only estimates of their development scores.
pub(super) const ESTIMATED_METHOD: &str = " (dev scores estimated)";

pub struct Study<'a> {
    /// This is the working directory of the run or the comparison.
    pub folder: PathBuf,
    pub methods: Vec<String>,
    /// There is at least one run.
    pub runs: Vec<StudiedRun<'a>>,
    /// These are the sentences of the development set.
    pub corpus: Corpus,
    /// The development set comes first. Each test set that all tested points have translated
    /// follows.
    pub sets: Vec<EvaluationSet>,
    /// These test sets are left out, since only a program could score their stored translations.
    pub unscored_sets: Vec<String>,
    /// Captions state these signatures, which cover all sets.
    pub signatures: Vec<String>,
    pub is_comparison: bool,
    /// This is true while some test set has not been translated.
    pub awaits_test_sets: bool,
    /// This is true once every run has ended, and every test set has been translated.
    pub is_finished: bool,
    /// This is true if the user gave the reference point of the hypervolumes.
    pub reference_is_given: bool,
    /// The user has named this system, against which alone the others are tested.
    pub(super) baseline: Option<String>,
    /// This is false if only the untuned system and the selected points translate the test sets.
    pub tests_frontiers: bool,
    pub seed: u64,
}

fn starts_from_config(studied: &StudiedRun) -> bool {
    studied.run.plan.method.init == Init::Config
}

/// The online strategy and the ensemble are pmo's own, so they have no textbook form to differ
/// from. A run that was imported from Moses has no fit of pmo's.
fn has_corrections(studied: &StudiedRun) -> bool {
    let method = &studied.run.plan.method;
    let is_published =
        method.strategy == Strategy::Paper && method.optimizer != Optimizer::Ensemble;
    let mut origins = studied.run.decodes().iter().map(|decode| &decode.origin);
    let has_fit = origins.any(|origin| matches!(origin, Origin::Fit | Origin::FitWithLength));
    is_published && has_fit && !method.options.textbook
}

/// Finds the run whose iteration 0 stands for the untuned system. That is the first run that starts
/// from the system's own weights, or else the first of all.
pub(super) fn find_untuned<'a>(runs: &'a [StudiedRun<'a>]) -> &'a StudiedRun<'a> {
    let found = runs.iter().find(|studied| starts_from_config(studied));
    found.unwrap_or(&runs[0])
}

impl Study<'_> {
    pub fn metrics(&self) -> &MetricSet {
        self.runs[0].run.metrics()
    }

    /// Gives the metrics, followed by the judges. Tests and tables of scores cover both.
    pub fn metrics_and_judges(&self) -> &MetricSet {
        self.metrics().with_judges()
    }

    pub fn development(&self) -> &EvaluationSet {
        &self.sets[0]
    }

    pub fn test_sets(&self) -> &[EvaluationSet] {
        &self.sets[1..]
    }

    /// Gives the sets on which every point of the frontiers has scores.
    pub fn frontier_sets(&self) -> &[EvaluationSet] {
        if self.tests_frontiers {
            &self.sets
        } else {
            &self.sets[..1]
        }
    }

    /// Lists the methods that are published ones, but were run with pmo's corrections.
    pub fn corrected_methods(&self) -> Vec<String> {
        let mut names = Vec::new();
        for (method, name) in self.methods.iter().enumerate() {
            if self.runs_of(method).into_iter().any(has_corrections) {
                names.push(name.clone());
            }
        }
        names
    }

    pub fn untuned(&self) -> &StudiedRun<'_> {
        find_untuned(&self.runs)
    }

    pub fn untuned_name(&self) -> &'static str {
        start_name(self.untuned().run)
    }

    /// Says in a word or two what the reference point of the hypervolumes is.
    pub fn reference_name(&self) -> &'static str {
        if self.reference_is_given {
            "given point"
        } else {
            self.untuned_name()
        }
    }

    /// Gives the name that a decode goes by in tables and figures.
    pub fn point_name(&self, studied: &StudiedRun, iteration: usize) -> String {
        let name = studied.names.with_iteration(iteration);
        if self.is_comparison {
            let method = &self.methods[studied.method];
            format!("{method} run {}, {name}", studied.number)
        } else {
            name
        }
    }

    /// Tells whether a measure of a method's frontiers on this set rests on estimated scores.
    pub fn has_estimated_frontier(&self, method: usize, set: &EvaluationSet) -> bool {
        let runs = self.runs_of(method);
        !set.is_test && runs.iter().any(|studied| studied.has_estimated_frontier())
    }

    /// Gives a single reranker's oracle frontier. Other runs, and comparisons, have none.
    pub fn oracle(&self) -> &[Scores] {
        if self.is_comparison {
            &[]
        } else {
            &self.runs[0].run.manifest.oracle
        }
    }

    pub fn runs_of(&self, method: usize) -> Vec<&StudiedRun<'_>> {
        self.runs
            .iter()
            .filter(|studied| studied.method == method)
            .collect()
    }

    /// Gives the runs of a method that count as evidence on the `points` of each run. A run counts
    /// if its translations at those points differ from every earlier run's, on one of the `sets`.
    pub fn distinct_runs(
        &self,
        method: usize,
        sets: &[EvaluationSet],
        points: impl Fn(&StudiedRun) -> Vec<usize>,
    ) -> Vec<&StudiedRun<'_>> {
        statistics::distinct_runs(self.runs_of(method).into_iter(), |&studied| {
            studied.translations(&points(studied), sets)
        })
    }

    /// Gives the runs of a method whose selected points differ in their translations.
    pub fn distinct_results(&self, method: usize) -> Vec<&StudiedRun<'_>> {
        self.distinct_runs(method, &self.sets, |studied| vec![studied.selected])
    }

    pub fn count_distinct_results(&self) -> usize {
        (0..self.methods.len())
            .map(|method| self.distinct_results(method).len())
            .sum()
    }

    /// Gives the number of development sentences that a run of this method decoded, on average.
    pub fn mean_sentences_decoded(&self, method: usize) -> usize {
        let runs = self.runs_of(method);
        let passes: f64 = runs.iter().map(|own| own.run.manifest.passes()).sum();
        (passes * self.corpus.len() as f64 / runs.len() as f64).round() as usize
    }

    /// Gives the points, as people see them, that a gain of 1 is worth in this metric. They are 100
    /// for BLEU, and 25 for MQM.
    pub fn points_per_gain(&self, metric: usize) -> f64 {
        let metrics = self.metrics();
        let gain_per_score = (metrics.gain(metric, 1.0) - metrics.gain(metric, 0.0)).abs();
        metrics.display_scale(metric) / gain_per_score
    }

    /// Gives the factor that turns a hypervolume into a product of each metric's points.
    pub fn volume_scale(&self) -> f64 {
        (0..self.metrics().len())
            .map(|metric| self.points_per_gain(metric))
            .product()
    }
}
