//! This file gathers the stored outputs of a run or a comparison into a study.

use super::joined_sets::join_namesakes;
use super::point_names::PointNames;
use super::studied_run::{EvaluationSet, OutputsByIteration, StudiedRun};
use super::study::{ESTIMATED_METHOD, Study, find_untuned};
use crate::check::statistics::{self, SentenceGroups};
use crate::check::trust;
use crate::compare::{Comparison, Rescorer};
use crate::metric::Scores;
use crate::run::{Run, Settings};
use crate::testset::{Output, TestSet, TestStore};
use crate::text::corpus::Corpus;
use crate::util::error::{Result, refuse};
use crate::util::names::Choice;
use indexmap::IndexSet;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// Up to this many decodes in all, the translations of every decode are read for the page.
const MAX_DECODES_READ: usize = 100;

pub fn run(run: &Run) -> Result<Study<'_>> {
    let source = StudySource {
        folder: &run.folder,
        settings: run.settings(),
        held_out: &run.manifest.held_out,
        comparison: None,
    };
    let began_with = run.manifest.began_with.as_deref();
    let method = began_with.unwrap_or(run.plan.method.strategy.name());
    source.gather(&[(method, run)])
}

pub fn comparison<'a>(comparison: &Comparison, runs: &'a [(String, Run)]) -> Result<Study<'a>> {
    let source = StudySource {
        folder: &comparison.folder,
        settings: &comparison.settings,
        held_out: &comparison.held_out,
        comparison: Some(comparison),
    };
    let runs: Vec<(&str, &Run)> = runs.iter().map(|(name, run)| (&name[..], run)).collect();
    source.gather(&runs)
}

/// A study is gathered from the run or the comparison that owns the working directory and the test
/// sets.
struct StudySource<'a> {
    folder: &'a Path,
    settings: &'a Settings,
    held_out: &'a TestStore,
    comparison: Option<&'a Comparison>,
}

impl StudySource<'_> {
    /// Each run comes with the name of its method.
    fn gather<'a>(&self, named_runs: &[(&str, &'a Run)]) -> Result<Study<'a>> {
        let Some((_, first)) = named_runs.iter().find(|(_, run)| !run.decodes().is_empty()) else {
            refuse!(
                format!("{} has no finished decode to report", self.folder.display()),
                "wait for one, or resume the run"
            )
        };
        let decodes: usize = named_runs.iter().map(|(_, run)| run.decodes().len()).sum();
        let mut reader = DevelopmentReader {
            rescorer: Rescorer::new(self.folder, self.settings, first.corpus()?),
            reads_every_decode: decodes <= MAX_DECODES_READ,
            has_sentence_scores: true,
        };
        let mut methods = IndexSet::new();
        let mut runs: Vec<StudiedRun> = Vec::new();
        for &(name, run) in named_runs {
            let (method, _) = methods.insert_full(method_name(name, run));
            let earlier = runs.iter().filter(|other| other.method == method).count();
            let mut studied = reader.read_run(run, method, earlier + 1)?;
            if self.comparison.is_some() {
                let best = (0..run.metrics().len()).map(|metric| studied.best_on(metric));
                studied.names = PointNames::in_comparison(run, best.collect());
            }
            runs.push(studied);
        }
        let has_sentence_scores = reader.has_sentence_scores;
        if has_sentence_scores {
            reader.rescorer.finish()?;
        }
        let corpus = reader.rescorer.corpus;

        let mut sets = vec![self.development_set(&runs, &corpus, has_sentence_scores)];
        let mut unscored_sets = Vec::new();
        let mut awaits_test_sets = false;
        let test_sets = self.held_out.sets(self.folder)?;
        for test_set in &test_sets {
            match trust::unless_program_is_needed(self.read_test_set(test_set, &mut runs))? {
                Some(Some(set)) => sets.push(set),
                Some(None) => awaits_test_sets = true,
                None => unscored_sets.push(test_set.name.clone()),
            }
        }
        join_namesakes(
            &mut sets,
            &mut runs,
            &test_sets,
            self.given_reference_point(),
        );

        let planned = self.comparison.map_or(1, |own| own.entries.len());
        let ended = runs.iter().filter(|own| own.run.manifest.stopped.is_some());
        let mut study = Study {
            folder: self.folder.to_owned(),
            methods: methods.into_iter().collect(),
            signatures: self
                .held_out
                .signatures(&sets[0].signatures, first.metrics()),
            is_comparison: self.comparison.is_some(),
            is_finished: ended.count() == planned && !awaits_test_sets,
            reference_is_given: self.given_reference_point().is_some(),
            baseline: self.comparison.and_then(|own| own.baseline.clone()),
            tests_frontiers: self.comparison.is_none_or(|own| own.tests_frontiers),
            seed: self.settings.method.seed,
            awaits_test_sets,
            runs,
            corpus,
            sets,
            unscored_sets,
        };
        drop_copied_runs(&mut study);
        Ok(study)
    }

    fn given_reference_point(&self) -> Option<&Scores> {
        self.comparison?.reference_point.as_ref()
    }

    /// Hypervolumes are measured from the untuned system's output, unless the user gave a point.
    fn reference_point(&self, untuned: &Output) -> Scores {
        let given = self.given_reference_point();
        given.unwrap_or(&untuned.scores).clone()
    }

    fn development_set(
        &self,
        runs: &[StudiedRun],
        corpus: &Corpus,
        has_sentence_scores: bool,
    ) -> EvaluationSet {
        let untuned = find_untuned(runs);
        EvaluationSet {
            name: "dev".to_owned(),
            is_test: false,
            sentences: corpus.len(),
            groups: SentenceGroups::find(corpus, "the set `dev`"),
            // The stored signatures may name an earlier release, and the test sets' never do.
            signatures: untuned.run.metrics().signatures_on(corpus),
            reference_point: self.reference_point(&untuned.development[&0]),
            baselines: Vec::new(),
            has_sentence_scores,
        }
    }

    /// Gives each run its outputs on this set. Returns the set only if it is wholly translated.
    fn read_test_set(
        &self,
        set: &TestSet,
        runs: &mut [StudiedRun],
    ) -> Result<Option<EvaluationSet>> {
        for studied in runs.iter_mut() {
            let outputs = self.test_outputs(set, studied)?;
            let needed = self.tested_points(studied.run, false)?;
            if !needed
                .iter()
                .all(|iteration| outputs.contains_key(iteration))
            {
                return Ok(None);
            }
            studied.tests.insert(set.name.clone(), outputs);
        }
        let untuned = find_untuned(runs);
        let Some(start) = untuned.tests[&set.name].get(&0) else {
            return Ok(None);
        };
        let tested = untuned.run.tested_in(self.held_out, self.folder, &set.name);
        let Some(baselines) = tested.baselines()? else {
            return Ok(None);
        };
        Ok(Some(EvaluationSet {
            name: set.name.clone(),
            is_test: true,
            sentences: start.rows.len(),
            groups: SentenceGroups::find(&set.corpus, &format!("the set `{}`", set.name)),
            signatures: set.signatures(untuned.run.metrics()),
            reference_point: self.reference_point(start),
            baselines,
            has_sentence_scores: true,
        }))
    }

    fn tested_points(&self, run: &Run, with_start: bool) -> Result<BTreeSet<usize>> {
        match self.comparison {
            Some(comparison) => comparison.tested_points(run, with_start),
            None => run.reported_points(with_start),
        }
    }

    /// Reads the outputs of those tested points that have translated this set.
    fn test_outputs(&self, set: &TestSet, studied: &StudiedRun) -> Result<OutputsByIteration> {
        let run = studied.run;
        let mut outputs = BTreeMap::new();
        for iteration in self.tested_points(run, true)? {
            let weights = &studied.weights[iteration];
            let output = match self.comparison {
                Some(comparison) => comparison.test_output(run, set, weights)?,
                None => run.tested(&set.name).output(weights)?,
            };
            if let Some(output) = output {
                outputs.insert(iteration, output);
            }
        }
        Ok(outputs)
    }
}

/// Gives the name of the method that a run is listed under. Runs whose start or result has only
/// estimated development scores form a method of their own, so that no mean of the selected points
/// mixes estimated scores with measured ones.
fn method_name(name: &str, run: &Run) -> String {
    let is_estimated = |iteration: usize| run.decodes()[iteration].estimated;
    if run
        .selected()
        .is_ok_and(|result| is_estimated(0) || is_estimated(result))
    {
        format!("{name}{ESTIMATED_METHOD}")
    } else {
        name.to_owned()
    }
}

/// Reads the runs' outputs on the development set, and scores those that have no stored statistics.
struct DevelopmentReader<'a> {
    rescorer: Rescorer<'a>,
    reads_every_decode: bool,
    /// This turns false at the first output whose statistics by sentence are not stored and would
    /// take an external program to compute, which a report may not start.
    has_sentence_scores: bool,
}

impl DevelopmentReader<'_> {
    fn read_run<'a>(
        &mut self,
        run: &'a Run,
        method: usize,
        number: usize,
    ) -> Result<StudiedRun<'a>> {
        let reported = run.reported_points(true)?;
        let mut weights = Vec::new();
        let mut development = BTreeMap::new();
        for iteration in 0..run.decodes().len() {
            weights.push(run.weights(iteration)?);
            if self.reads_every_decode || reported.contains(&iteration) {
                development.insert(iteration, self.read_output(run, iteration)?);
            }
        }
        Ok(StudiedRun {
            run,
            method,
            number,
            selected: run.selected()?,
            frontier: run.frontier(),
            names: PointNames::of(run),
            weights,
            development,
            tests: BTreeMap::new(),
        })
    }

    fn read_output(&mut self, run: &Run, iteration: usize) -> Result<Output> {
        let mut statistics = run.statistics(iteration)?;
        if statistics.is_none() && self.has_sentence_scores {
            statistics = trust::unless_program_is_needed(self.rescorer.measure(run, iteration))?;
        }
        let list = run.first_best(iteration)?;
        let texts = list.first_best().map(|best| best.text.to_owned()).collect();
        if let Some(statistics) = statistics {
            return Ok(Output::new(texts, statistics, run.metrics()));
        }
        self.has_sentence_scores = false;
        Ok(Output {
            texts,
            rows: Vec::new(),
            scores: run.decodes()[iteration].scores.clone(),
            judged: run.decodes()[iteration].judged.clone(),
        })
    }
}

/// A run that was named twice or copied is not shown again, and its decodes are not counted again.
fn drop_copied_runs(study: &mut Study) {
    for (method, name) in study.methods.iter().enumerate() {
        let distinct = study.distinct_results(method).len();
        statistics::note_copied_runs(name, study.runs_of(method).len(), distinct);
    }
    let kept = statistics::distinct_runs(0..study.runs.len(), |&position| {
        let own = &study.runs[position];
        let frontier = own.translations(&own.frontier, study.frontier_sets());
        let result = own.translations(&[own.selected], &study.sets);
        (own.method, &own.weights, own.selected, frontier, result)
    });
    for (position, studied) in std::mem::take(&mut study.runs).into_iter().enumerate() {
        if kept.contains(&position) {
            study.runs.push(studied);
        }
    }
}
