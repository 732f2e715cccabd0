//! This file checks that the runs of a comparison can be compared, and scores them alike.

use super::comparison::{Comparison, OWN_RUNS};
use super::rescorer::Rescorer;
use crate::check::statistics;
use crate::metric::MetricSet;
use crate::run::{Run, Settings};
use crate::search::{Coverage, SearchPlan, Selection};
use crate::text::corpus::Corpus;
use crate::util::error::{Result, refuse};
use std::sync::Arc;

impl Comparison {
    /// Opens the runs that have finished a decode, and scores them alike. Each comes with the name
    /// of its method.
    pub fn runs(&self) -> Result<Vec<(String, Run)>> {
        self.runs_reusing(Vec::new())
    }

    /// Does the same as `runs`, but takes a run from those that are `opened` already where it can.
    pub(super) fn runs_reusing(&self, mut opened: Vec<Run>) -> Result<Vec<(String, Run)>> {
        // A run in the comparison's own folder may have gone on since it was opened.
        opened.retain(|run| !self.holds(run));
        let mut runs = Vec::new();
        for entry in &self.entries {
            let folder = self.folder.join(&entry.folder);
            let lies_elsewhere = entry.folder.is_absolute();
            let mut run = match opened.iter().position(|run| run.folder == folder) {
                Some(position) => opened.swap_remove(position),
                None if lies_elsewhere || Run::exists(&folder) => Run::open(&folder)?,
                None => continue,
            };
            if run.decodes().is_empty() {
                continue;
            }
            self.rescore(&mut run)?;
            // The other runs have the comparison's selection among their own settings.
            if lies_elsewhere {
                self.apply_selection(&mut run)?;
            }
            runs.push((entry.method.clone(), run));
        }
        Ok(runs)
    }

    /// Tells whether the run lies where the comparison makes its own.
    pub(super) fn holds(&self, run: &Run) -> bool {
        run.folder.starts_with(self.folder.join(OWN_RUNS))
    }

    /// Makes a run choose its result, in memory, as the comparison's `--select` says.
    fn apply_selection(&self, run: &mut Run) -> Result<()> {
        if let Some(selection) = Selection::parse(&self.settings.select, run.metrics())? {
            run.manifest.kept_result = None;
            run.plan = Arc::new(SearchPlan {
                metrics: MetricSet::new(&self.settings.scoring)?,
                method: run.plan.method.clone(),
                stop: run.plan.stop.clone(),
                selection,
                user_has_selected: true,
                ..*run.plan
            });
        }
        Ok(())
    }

    /// Gives a run that was tuned on other metrics the comparison's, in memory. It keeps its own
    /// choice of decode.
    fn rescore(&self, run: &mut Run) -> Result<()> {
        let wanted = MetricSet::new(&self.settings.scoring)?;
        let own_scoring = run.settings().scoring_fingerprint(run.metrics()).name();
        if own_scoring == self.settings.scoring_fingerprint(&wanted).name() {
            return Ok(());
        }
        let mut rescorer = Rescorer::new(&self.folder, &self.settings, run.corpus()?);
        let selection = Selection::Iteration(run.selected()?);
        for iteration in 0..run.decodes().len() {
            let statistics = rescorer.measure(run, iteration)?;
            run.manifest.decodes[iteration].set_scores(&wanted, &Coverage::Whole, &statistics);
        }
        rescorer.finish()?;
        run.manifest.signatures = wanted.signatures_on(&rescorer.corpus);
        run.plan = Arc::new(SearchPlan {
            metrics: wanted,
            selection,
            user_has_selected: true,
            ..run.settings().search_plan()?
        });
        run.manifest.forecast = None;
        run.manifest.settings.programs = self.settings.programs.clone();
        run.manifest.settings.scoring = self.settings.scoring.clone();
        Ok(())
    }

    /// Refuses finished runs whose scores would only seem comparable. They must have been tuned on
    /// the `named` sentences, or else all on the same ones. Planned runs are held to the sentences
    /// when they resume.
    pub(super) fn check_comparable(
        &self,
        finished: &[Run],
        named: Option<&Corpus>,
        has_test_sets: bool,
    ) -> Result<()> {
        let has_set_metrics = MetricSet::new(&self.settings.scoring)?.has_set_metrics();
        let mut expected = named.cloned();
        for run in finished {
            self.check_same_precomputed_metrics(run)?;
            self.check_not_tuned_on_judges(run)?;
            let corpus = run.corpus()?;
            let expected = expected.get_or_insert_with(|| corpus.clone());
            if !have_same_references(&corpus, expected) {
                refuse!(
                    format!(
                        "{} was tuned on other references than the rest",
                        run.folder.display()
                    ),
                    "compare runs on one development set"
                );
            }
            if has_set_metrics && corpus.sets != expected.sets {
                refuse!(
                    format!(
                        "{} was tuned on {}, and the metrics are for {}",
                        run.folder.display(),
                        corpus.describe_sets(),
                        expected.describe_sets()
                    ),
                    "give every run the same named sets, or compare on metrics without `@`"
                );
            }
            if expected.sources.is_empty() {
                expected.sources.clone_from(&corpus.sources);
            }
            let has_other_source = !corpus.sources.is_empty() && corpus.sources != expected.sources;
            if has_test_sets && !run.system.is_fixed_list() {
                statistics::check_same_source(&run.folder, &corpus.sources, &expected.sources)?;
            } else if named.is_some() && has_other_source {
                // A warning is enough here. The run's stored translations were made from its own
                // source, so their scores are right whatever --source says.
                log::warn!(
                    "{} was tuned on another source than the comparison's --source",
                    run.folder.display()
                );
            }
        }
        Ok(())
    }

    /// Refuses a judge that a finished run was tuned on, since it would pass for an impartial one.
    fn check_not_tuned_on_judges(&self, run: &Run) -> Result<()> {
        let wanted = MetricSet::new(&self.settings.scoring)?;
        for judge in wanted.members().iter().filter(|member| member.is_judge) {
            let mut own = run.metrics().members().iter();
            if own.any(|member| !member.is_judge && member.name == judge.name) {
                refuse!(
                    format!(
                        "{} was tuned on `{}`, which therefore cannot be a judge",
                        run.folder.display(),
                        judge.name
                    ),
                    "name it in --metrics, and leave it out of --judge"
                );
            }
        }
        Ok(())
    }

    /// Stored hypotheses hold the values of precomputed metrics by position, so all lists must have
    /// the same ones if the comparison uses any.
    fn check_same_precomputed_metrics(&self, run: &Run) -> Result<()> {
        let precomputed = |settings: &Settings| {
            let mut supplied = settings.scoring.supplied.clone();
            supplied.retain(|metric| metric.command.is_none());
            supplied
        };
        let wanted = MetricSet::new(&self.settings.scoring)?;
        let uses_any = wanted.supplied().iter().any(|used| used.command.is_none());
        if uses_any && precomputed(run.settings()) != precomputed(&self.settings) {
            refuse!(
                format!(
                    "the list of {} has other precomputed metrics than that of the first run",
                    run.folder.display()
                ),
                "give all lists the same ones, in the same order"
            );
        }
        Ok(())
    }
}

/// Tells whether two corpora have the same references and annotations. Side data, such as
/// alignments, must not conflict, but one corpus may have some that the other lacks.
fn have_same_references(one: &Corpus, other: &Corpus) -> bool {
    let sides_differ = one.side.contradicts(&other.side) && other.side.contradicts(&one.side);
    one.references == other.references && one.annotations == other.annotations && !sides_differ
}
