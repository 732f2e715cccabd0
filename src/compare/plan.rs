//! A plan says what one command is to do with a comparison, once its options are checked.

use super::comparison::Comparison;
use super::finished::FinishedRun;
use super::methods::PlannedRun;
use super::test_sets::PresentSystem;
use crate::metric::Scores;
use crate::run::{Plan, Recovery, Settings};
use crate::testset::TestSet;
use crate::text::corpus::Corpus;
use std::path::PathBuf;

/// A plan holds all that `execute` needs to know of a comparison.
pub struct ComparisonPlan<'a> {
    pub folder: PathBuf,
    pub settings: Settings,
    /// The folder holds this comparison already.
    pub earlier: Option<Comparison>,
    pub finished: Vec<FinishedRun>,
    pub planned: Vec<PlannedRun>,
    /// The plan of the first planned run has the development set, and loads the system for all.
    pub first_run: Option<Plan>,
    /// If no run is planned, the finished runs must have been tuned on these sentences.
    pub named_sentences: Option<Corpus>,
    pub test_sets: Vec<TestSet>,
    pub present_system: PresentSystem<'a>,
    pub reference_point: Option<Scores>,
    pub recovery: Recovery,
}

/// Completes the typed settings with what the `earlier` comparison in the folder has settled: its
/// budget, its share of scored hypotheses, the versions of its programs, and its text settings.
pub fn inherit_from_earlier(
    settings: &mut Settings,
    earlier: Option<&Comparison>,
    recovery: Recovery,
) {
    let earlier_settings = earlier.map(|earlier| &earlier.settings);
    settings.stamp_programs(earlier_settings, recovery.assume_unchanged);
    let Some(earlier) = earlier else {
        return;
    };
    if settings.stop.decodes.is_none() {
        settings.stop.decodes = earlier.settings.stop.decodes;
    }
    settings
        .method
        .inherit_score_share(&earlier.settings.method);
    if let Some(decided) = earlier.scoring_of_own_runs() {
        settings.scoring.inherit(&decided);
    }
}
