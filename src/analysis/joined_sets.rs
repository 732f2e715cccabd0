//! Test sets that are named as development sets each answer for the metrics on their own set. This
//! file joins them into one evaluation set, as the development sets are joined, so that the
//! frontier between sets shows on held-out text too.

use super::studied_run::{EvaluationSet, OutputsByIteration, StudiedRun};
use super::study::find_untuned;
use crate::check::statistics::SentenceGroups;
use crate::metric::{MetricSet, Scores, SentenceStatistics};
use crate::testset::{Output, TestSet};
use crate::text::corpus::Corpus;

/// The joined set's name has this between the names of its parts, none of which can hold it.
pub(super) const JOINT: &str = "+";

fn join_outputs(parts: &[&Output], metrics: &MetricSet) -> Output {
    let texts = parts.iter().flat_map(|part| part.texts.clone());
    let statistics = SentenceStatistics {
        rows: parts.iter().flat_map(|part| part.rows.clone()).collect(),
        words: 0.0,
    };
    Output::new(texts.collect(), statistics, metrics)
}

/// Joins the outputs of those points that have translated all the parts.
fn join_points(studied: &StudiedRun, names: &[&str]) -> OutputsByIteration {
    let mut joined = OutputsByIteration::new();
    for iteration in studied.tests[names[0]].keys() {
        let parts = names.iter().map(|&name| studied.tests[name].get(iteration));
        if let Some(parts) = parts.collect::<Option<Vec<_>>>() {
            joined.insert(*iteration, join_outputs(&parts, studied.run.metrics()));
        }
    }
    joined
}

fn join_baselines(parts: &[EvaluationSet], metrics: &MetricSet) -> Vec<(String, Output)> {
    let mut baselines = Vec::new();
    for (name, _) in &parts[0].baselines {
        let mut outputs = Vec::new();
        for part in parts {
            let own = part.baselines.iter().find(|(own, _)| own == name);
            outputs.extend(own.map(|(_, output)| output));
        }
        if outputs.len() == parts.len() {
            baselines.push((name.clone(), join_outputs(&outputs, metrics)));
        }
    }
    baselines
}

/// Puts one set in the place of those among `sets` that are named as development sets, if there are
/// several and a metric is on one set alone. It follows the development set. `reference_point` is
/// the user's, if there is one.
pub(super) fn join_namesakes(
    sets: &mut Vec<EvaluationSet>,
    runs: &mut [StudiedRun],
    test_sets: &[TestSet],
    reference_point: Option<&Scores>,
) {
    let metrics = runs[0].run.metrics();
    let mut names = Vec::new();
    let mut corpus = Corpus::default();
    for test_set in test_sets {
        if !test_set.corpus.sets.is_empty() && sets.iter().any(|set| set.name == test_set.name) {
            names.push(test_set.name.as_str());
            corpus.append(test_set.corpus.clone());
        }
    }
    if names.len() < 2 || !metrics.has_set_metrics() {
        return;
    }
    let name = names.join(JOINT);
    for studied in runs.iter_mut() {
        let outputs = join_points(studied, &names);
        studied.tests.insert(name.clone(), outputs);
    }
    let parts = Vec::from_iter(sets.extract_if(.., |set| names.contains(&set.name.as_str())));
    let untuned = &find_untuned(runs).tests[&name][&0];
    let joined = EvaluationSet {
        is_test: true,
        sentences: corpus.len(),
        groups: SentenceGroups::of(&corpus),
        signatures: metrics.signatures_on(&corpus),
        reference_point: reference_point.unwrap_or(&untuned.scores).clone(),
        baselines: join_baselines(&parts, metrics),
        has_sentence_scores: true,
        name,
    };
    sets.insert(1, joined);
}
