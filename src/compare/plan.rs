//! A plan says what one command is to do with a comparison, once its options are checked.

use super::comparison::Comparison;
use super::finished::{FinishedRun, TAKEN_NAMES};
use super::methods::PlannedRun;
use super::test_sets::PresentSystem;
use crate::metric::Scores;
use crate::run::{Plan, Recovery, Settings};
use crate::testset::TestSet;
use crate::text::corpus::Corpus;
use crate::util::error::{Result, refuse};
use indexmap::IndexSet;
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
    pub baseline: Option<String>,
    pub tests_frontiers: bool,
    pub recovery: Recovery,
}

/// Gives the name of the method that the user has typed as the baseline, or that of the untuned
/// system. Letter case counts only if two methods differ in nothing else.
pub fn find_baseline(
    typed: &str,
    finished: &[FinishedRun],
    planned: &[PlannedRun],
) -> Result<String> {
    let mut methods: IndexSet<&str> = finished.iter().map(|run| &run.method[..]).collect();
    methods.extend(planned.iter().map(|run| &run.method[..]));
    if methods.contains(typed) {
        return Ok(typed.to_owned());
    }
    let wanted = typed.trim().trim_end_matches('/').to_lowercase();
    for name in methods.iter().chain(&TAKEN_NAMES) {
        if name.to_lowercase() == wanted {
            return Ok((*name).to_owned());
        }
    }
    refuse!(
        "--baseline names `{typed}`, which is not among the methods that are compared",
        format!(
            "name one of {}, or `untuned`",
            Vec::from_iter(methods).join(", ")
        )
    )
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
