//! This file adds test sets to a run, hands the run's points to the driver in `testset`, and writes
//! out the result's translations.

use super::directory::Run;
use super::plan::Recovery;
use super::settings::Settings;
use crate::metric::MetricSet;
use crate::store::outputs;
use crate::system::System;
use crate::system::recheck::Recheck;
use crate::testset::{
    self, RunToTest, StoreOwner, TestDriver, TestOutputs, TestSet, TestStore, TestSystems,
};
use crate::util::error::Result;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

impl Settings {
    /// Makes the driver of test sets for the run or comparison in `folder`.
    pub fn test_driver<'a>(&'a self, folder: &'a Path, repair: bool) -> Result<TestDriver<'a>> {
        let metrics = MetricSet::new(&self.scoring)?;
        Ok(TestDriver {
            folder,
            scoring: &self.scoring,
            scoring_name: self.scoring_fingerprint(&metrics).name(),
            metrics,
            make_scorer: Box::new(move |corpus| Run::scorer(folder, self, corpus)),
            waived: &self.waived,
            repair,
        })
    }
}

impl StoreOwner for Run {
    fn test_store(&mut self) -> &mut TestStore {
        &mut self.manifest.held_out
    }

    fn commit(&mut self) -> Result<()> {
        self.save()
    }
}

impl Run {
    pub fn has_test_sets(&self) -> bool {
        self.manifest.held_out.has_sets()
    }

    /// Reads the run's test sets, with their sentences.
    pub fn test_sets(&self) -> Result<Vec<TestSet>> {
        self.manifest.held_out.sets(&self.folder)
    }

    /// Gives the metrics' signatures on the development set, and on each test set if they differ.
    pub fn signatures_on_all_sets(&self) -> Vec<String> {
        let store = &self.manifest.held_out;
        store.signatures(&self.manifest.signatures, self.metrics())
    }

    /// Gives access to what the run itself has stored for the test set of this name.
    pub fn tested(&self, set: &str) -> TestOutputs<'_> {
        self.tested_in(&self.manifest.held_out, &self.folder, set)
    }

    /// Gives access to what the store of the working directory `folder` has for this run.
    pub fn tested_in<'a>(
        &'a self,
        store: &'a TestStore,
        folder: &'a Path,
        set: &str,
    ) -> TestOutputs<'a> {
        let scoring = self.settings().scoring_fingerprint(self.metrics()).name();
        store.outputs(folder, set, &self.folder, self.metrics(), scoring)
    }

    /// Gives the iterations that the development set chose, which are those that translate a test
    /// set: the result and the frontier, and the start if it is wanted.
    pub fn reported_points(&self, with_start: bool) -> Result<BTreeSet<usize>> {
        let mut points = BTreeSet::from([self.selected()?]);
        points.extend(self.frontier());
        if with_start {
            points.insert(0);
        }
        Ok(points)
    }

    /// Refuses a test set if `present`, which is to translate it for this run, would use data that
    /// belongs to the lines of the development set.
    pub fn check_line_numbers(&self, present: &dyn System) -> Result<()> {
        testset::check_line_numbers(&*self.system, self.counts_lines(), present)
    }

    /// Puts these sets in the place of the run's test sets. Call it before the first decode.
    pub fn use_test_sets(&mut self, sets: &[TestSet]) -> Result<()> {
        if !sets.is_empty() {
            self.check_line_numbers(&*self.system)?;
        }
        for set in sets {
            let path = self.translation_file(&set.name);
            if !outputs::is_free(&path) {
                let way_round = "name for the test set, as in `--test-refs NAME=FILE`";
                return Err(outputs::in_the_way(&path, way_round));
            }
        }
        for name in self.manifest.held_out.set_names() {
            if sets.iter().all(|set| set.name != name) {
                log::warn!("the run's test set `{name}` is not named, so it is no longer reported");
            }
        }
        self.remove_translations()?;
        self.manifest.held_out.use_sets(sets);
        Ok(())
    }

    fn translation_file(&self, set: &str) -> PathBuf {
        self.folder.join(TestSet::translation_name(set))
    }

    /// Removes the translations that were handed over, which would pass for a later result's.
    pub(super) fn remove_translations(&self) -> Result<()> {
        for name in self.manifest.held_out.set_names() {
            outputs::remove(&self.translation_file(name))?;
        }
        Ok(())
    }

    /// Describes the run to the driver of test sets. `system` stands in for its own on the set.
    pub fn to_test(
        &self,
        system: Arc<dyn System>,
        with_start: bool,
        recheck: Recheck,
    ) -> Result<RunToTest> {
        let mut points = BTreeMap::new();
        for iteration in self.reported_points(with_start)? {
            points.insert(iteration, self.weights(iteration)?);
        }
        Ok(RunToTest {
            folder: self.folder.clone(),
            system,
            commands: self.settings().system.commands(),
            points,
            with_baselines: with_start,
            given_translations: BTreeMap::new(),
            development: self.corpus()?.sources,
            recheck,
        })
    }

    /// Translates each test set with the start, the frontier and the result, once these are final.
    pub fn translate_test_sets(
        &mut self,
        tests: &mut TestSystems,
        recheck: &Recheck,
        recovery: Recovery,
    ) -> Result<()> {
        let folder = self.folder.clone();
        let settings = self.settings().clone();
        let driver = settings.test_driver(&folder, recovery.repair)?;
        let systems = tests.of(&*self.system, &settings.feature_scorers())?;
        for (set, system) in tests.sets.iter().zip(systems) {
            let run = self.to_test(system, true, recheck.clone())?;
            driver.translate(set, &[run], self)?;
            self.write_translation(&set.name)?;
        }
        Ok(())
    }

    fn write_translation(&self, set: &str) -> Result<()> {
        let weights = self.weights(self.selected()?)?;
        let output = self.tested(set).output(&weights)?;
        let preparation = &self.settings().scoring.preparation;
        let mut text = String::new();
        for translation in output.expect("it has just been made").texts {
            text.push_str(&preparation.join_subwords(&translation));
            text.push('\n');
        }
        outputs::write(&[(self.translation_file(set), text)], "--working-dir")
    }
}
