//! The answer is the few facts that every form of a report opens with. Its paths are relative to
//! the working directory, and its scores are those of `Study::metrics_and_judges`.

use super::joined_sets::JOINT;
use super::standings::{Lead, Standing, Standings};
use super::study::Study;
use crate::data::vector::subtract;
use crate::metric::Scores;
use crate::optimizer::SparsePenalty;
use crate::run::{Grounds, MbrDifference};
use crate::search::Expected;
use crate::testset::TestSet;
use crate::util::error::Result;
use std::collections::BTreeSet;
use std::path::PathBuf;

pub enum Answer {
    Run(Box<RunAnswer>),
    /// A comparison's answer is the leads on each set that was judged.
    Comparison(Vec<SetLeads>),
}

pub struct RunAnswer {
    pub selected: SelectedPoint,
    pub test_sets: Vec<TestSetResult>,
}

/// This describes the point that a run hands over, as measured on the development set.
pub struct SelectedPoint {
    pub iteration: usize,
    pub scores: Scores,
    /// These are the differences from the start's scores.
    pub changes: Vec<f64>,
    pub is_estimated: bool,
    /// This is true if no tuned point is expected to beat the start on new text.
    pub expects_harm: bool,
    /// Cross-validation chose this penalty, if the run has sparse features.
    pub sparse_penalty: Option<SparsePenalty>,
    pub expected: Option<Expected>,
    pub against_mbr: Vec<MbrDifference>,
    pub grounds: Grounds,
    /// The weights are in this file. A run that has not ended has no such file yet, or only that of
    /// an earlier end.
    pub file: Option<PathBuf>,
}

/// This says how a run's selected point does on one test set.
pub struct TestSetResult {
    /// This is a position in `Study::sets`.
    pub set: usize,
    pub scores: Scores,
    /// Each translation that was written has its set's name and its file here. Joined sets have one
    /// for each part.
    pub files: Vec<(String, PathBuf)>,
    pub rivals: Vec<Rival>,
}

/// A rival is the untuned system or a baseline. It comes with the selected point's tests against it
/// on each metric.
pub struct Rival {
    pub name: String,
    pub scores: Scores,
    /// These metrics helped to choose the rival's output.
    pub choosers: BTreeSet<usize>,
    /// These are the selected point's scores minus the rival's.
    pub changes: Vec<f64>,
    pub p: Vec<f64>,
}

/// This holds what a comparison has found on one set.
pub struct SetLeads {
    /// This is a position in `Study::sets`.
    pub set: usize,
    /// Each metric has its lead here, unless the user has named a baseline.
    pub leads: Vec<Lead>,
    /// If the user has named a baseline, each other system has its tests against it here.
    pub challengers: Vec<Challenger>,
}

/// A challenger is a system of a comparison, with its tests against the baseline on each metric.
pub struct Challenger {
    pub name: String,
    /// These are its scores minus the baseline's.
    pub changes: Vec<f64>,
    pub p: Vec<f64>,
}

impl Answer {
    pub(super) fn of(study: &Study, standings: &Standings) -> Result<Self> {
        let by_set = standings.by_set.iter();
        let Some(result) = standings.result else {
            let sets = by_set.map(|standing| leads(study, standings, standing));
            return Ok(Self::Comparison(sets.collect()));
        };
        let on_test_set = |standing| test_set_result(study, standings, standing, result);
        Ok(Self::Run(Box::new(RunAnswer {
            selected: selected_point(study)?,
            test_sets: by_set.map(on_test_set).collect(),
        })))
    }
}

fn leads(study: &Study, standings: &Standings, standing: &Standing) -> SetLeads {
    let metrics = || 0..study.metrics_and_judges().len();
    let mut found = SetLeads {
        set: standing.set,
        leads: Vec::new(),
        challengers: Vec::new(),
    };
    let Some(baseline) = standings.baseline else {
        found.leads = metrics().map(|metric| standing.lead(metric)).collect();
        return found;
    };
    for (position, system) in standings.systems.iter().enumerate() {
        if position != baseline {
            found.challengers.push(Challenger {
                name: system.name.clone(),
                changes: subtract(standing.scores(position), standing.scores(baseline)),
                p: metrics()
                    .map(|metric| standing.test(position, baseline, metric).p)
                    .collect(),
            });
        }
    }
    found
}

fn selected_point(study: &Study) -> Result<SelectedPoint> {
    let run = study.runs[0].run;
    let iteration = study.runs[0].selected;
    let decode = &run.decodes()[iteration];
    let forecast = run.manifest.forecast.as_ref();
    let scores = decode.scores_with_judges();
    let has_ended = run.manifest.stopped.is_some();
    Ok(SelectedPoint {
        iteration,
        changes: subtract(&scores, &run.decodes()[0].scores_with_judges()),
        scores,
        is_estimated: decode.estimated,
        expects_harm: forecast.is_some_and(|forecast| forecast.expects_harm),
        sparse_penalty: forecast.and_then(|forecast| forecast.sparse_penalty),
        expected: run.expected(iteration).cloned(),
        against_mbr: run.against_mbr(iteration, &study.runs[0].development)?,
        grounds: run.grounds(&run.plan.selection, iteration, &study.runs[0].development)?,
        file: has_ended.then(|| run.system.result_name().into()),
    })
}

/// `result` is the selected point's position among the systems.
fn test_set_result(
    study: &Study,
    standings: &Standings,
    standing: &Standing,
    result: usize,
) -> TestSetResult {
    let scores = standing.scores(result);
    let metrics = || 0..study.metrics_and_judges().len();
    let mut rivals = Vec::new();
    for (rival, system) in standings.systems.iter().enumerate() {
        if rival == result || system.is_tuned() {
            continue;
        }
        rivals.push(Rival {
            name: system.name.clone(),
            scores: standing.scores(rival).clone(),
            choosers: system.choosers(study),
            changes: subtract(scores, standing.scores(rival)),
            p: metrics()
                .map(|metric| standing.test(result, rival, metric).p)
                .collect(),
        });
    }
    TestSetResult {
        set: standing.set,
        scores: scores.clone(),
        files: translation_files(study, &study.sets[standing.set].name),
        rivals,
    }
}

fn translation_files(study: &Study, set_name: &str) -> Vec<(String, PathBuf)> {
    let mut files = Vec::new();
    for part in set_name.split(JOINT) {
        let file = PathBuf::from(TestSet::translation_name(part));
        if study.folder.join(&file).exists() {
            files.push((part.to_owned(), file));
        }
    }
    files
}
