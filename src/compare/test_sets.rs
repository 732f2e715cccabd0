//! This file decides which system translates a comparison's test sets for each run, and hands the
//! runs to the driver in `testset`.

use super::comparison::Comparison;
use crate::check::trust;
use crate::data::features::Weights;
use crate::run::{Recovery, Run, Settings};
use crate::search::Init;
use crate::system::recheck::Recheck;
use crate::system::{System, SystemSettings};
use crate::testset::{Output, RunToTest, StoreOwner, TestSet, TestStore, TestSystems};
use crate::text::corpus::Corpus;
use crate::util::error::{Result, refuse};
use std::collections::BTreeSet;
use std::sync::Arc;

type Adjustment<'a> = Box<dyn Fn(&mut SystemSettings) -> Result<()> + 'a>;

/// This holds what the command line says about the systems that translate the test sets.
pub struct PresentSystem<'a> {
    /// This function applies the typed options, such as `--decoder`, to a run's stored settings.
    pub adjust: Adjustment<'a>,
    /// The user has named a config, which stands in for that of each run made elsewhere.
    pub has_config: bool,
    pub recovery: Recovery,
}

/// These systems translate the test sets for one run.
struct StandIns {
    /// These are the run's settings of its system, as the command line has changed them.
    settings: SystemSettings,
    by_set: Vec<Arc<dyn System>>,
}

impl PresentSystem<'_> {
    /// Refuses, before any decode, a finished run that could not be tested. The comparison has
    /// these `settings`, and takes the place of the `earlier` one.
    pub(super) fn check_can_test(
        &self,
        run: &Run,
        tests: &mut TestSystems,
        settings: &Settings,
        earlier: Option<&Comparison>,
    ) -> Result<()> {
        run.rely_on_features(&with_programs_of(run, settings))?;
        let stand_ins = self.stand_ins(run, false, tests, settings)?;
        // The run's decoder is sure to be called for a set that it has never translated, so its
        // commands are checked for trust now. For any other set, the driver in `testset` makes that
        // check if it does need the decoder.
        for (set, system) in tests.sets.iter().zip(&stand_ins.by_set) {
            let is_translated = match earlier {
                Some(earlier) => {
                    earlier.has_translated(run, set, &**system, &stand_ins.settings)?
                }
                None => false,
            };
            if !is_translated {
                trust::check_may_run(&stand_ins.settings.commands())?;
            }
        }
        Ok(())
    }

    /// Prepares the system that translates each test set for a run. `settings` are the
    /// comparison's, and `is_own` says whether the comparison has made the run itself.
    fn stand_ins(
        &self,
        run: &Run,
        is_own: bool,
        tests: &mut TestSystems,
        settings: &Settings,
    ) -> Result<StandIns> {
        let mut system_settings = run.settings().system.clone();
        (self.adjust)(&mut system_settings)?;
        let system = if self.has_config && !is_own {
            load_named_config(run, &mut system_settings)?
        } else {
            self.restore(run, &system_settings)?
        };
        let development = run.corpus()?;
        for set in &tests.sets {
            set.check_held_out(&development)?;
        }
        run.check_line_numbers(&*system)?;
        let settings = with_programs_of(run, settings);
        Ok(StandIns {
            settings: system_settings,
            by_set: tests.of(&*system, &settings.feature_scorers())?,
        })
    }

    /// Restores the system that the run has stored, and refuses it if its models have changed.
    fn restore(&self, run: &Run, settings: &SystemSettings) -> Result<Arc<dyn System>> {
        let system = settings.restore(run.system.to_store())?;
        if let Some(change) = system.changed_models()
            && !self.recovery.assume_unchanged
        {
            refuse!(
                format!("{change} since {} was tuned", run.folder.display()),
                "undo the change; or add --assume-unchanged to translate the test set with the \
                 present models"
            );
        }
        Ok(system)
    }
}

/// Loads Moses with the config that the user has named in the place of the run's.
fn load_named_config(run: &Run, settings: &mut SystemSettings) -> Result<Arc<dyn System>> {
    // Loading asks the decoder for its features.
    trust::check_may_run(&settings.commands())?;
    settings.moses_mut()?.drop_in.filtered_config = None;
    let system = settings.load(&Corpus::default(), &mut run.settings().feature_scorers())?;
    if system.layout() != run.system.layout() {
        refuse!(
            format!(
                "{} has the features {}, and the weights of {} are for {}",
                system.describe(),
                system.layout().describe(),
                run.folder.display(),
                run.system.layout().describe()
            ),
            "give --config a config with the same features, or leave it out"
        );
    }
    Ok(system)
}

/// Gives the comparison's `settings` with the run's programs. A run's features are computed by its
/// own programs, which the comparison may lack or declare otherwise.
fn with_programs_of(run: &Run, settings: &Settings) -> Settings {
    let own = run.settings();
    let mut settings = settings.clone();
    settings.programs = own.programs.clone();
    settings.folder = own.folder.clone();
    let scoring = &mut settings.scoring;
    for metric in &own.scoring.supplied {
        if metric.command.is_some() {
            scoring.supplied.retain(|other| other.name != metric.name);
            scoring.supplied.push(metric.clone());
        }
    }
    scoring.tokenizers.extend(own.scoring.tokenizers.clone());
    scoring.formulas.extend(own.scoring.formulas.clone());
    if own.scoring.meteor_jar.is_some() {
        scoring.meteor_jar = own.scoring.meteor_jar.clone();
    }
    settings
}

impl StoreOwner for Comparison {
    fn test_store(&mut self) -> &mut TestStore {
        &mut self.held_out
    }

    fn commit(&mut self) -> Result<()> {
        self.save()
    }
}

impl Comparison {
    /// Gives the iterations of a run that translate the test sets.
    pub fn tested_points(&self, run: &Run, with_start: bool) -> Result<BTreeSet<usize>> {
        if self.tests_frontiers {
            return run.reported_points(with_start);
        }
        let mut points = BTreeSet::from([run.selected()?]);
        if with_start {
            points.insert(0);
        }
        Ok(points)
    }

    /// Gives a run's output on a test set under these weights, if it has been made.
    pub fn test_output(
        &self,
        run: &Run,
        set: &TestSet,
        weights: &Weights,
    ) -> Result<Option<Output>> {
        if let Some(output) = self.loose_output(run, set, weights)? {
            return Ok(Some(output));
        }
        run.tested_in(&self.held_out, &self.folder, &set.name)
            .output(weights)
    }

    /// Tells whether the folder holds a translation of the set by any of the run's points, made by
    /// this `system` with these `settings`.
    fn has_translated(
        &self,
        run: &Run,
        set: &TestSet,
        system: &dyn System,
        settings: &SystemSettings,
    ) -> Result<bool> {
        for iteration in 0..run.decodes().len() {
            let weights = run.weights(iteration)?;
            if self
                .held_out
                .has_translation(&self.folder, set, system, &weights)?
            {
                return Ok(true);
            }
            if let Ok(Some(_)) = self.loose_translations(run, settings, set, &weights) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Translates the test sets with the weights that the development set chose: each run's
    /// result, its frontier if that was asked for, and the untuned start. `recheck` checks that the
    /// decoder still gives the translations that the comparison's own runs have stored.
    pub(super) fn translate_test_sets(
        &mut self,
        runs: &[(String, Run)],
        tests: &mut TestSystems,
        present: &PresentSystem,
        recheck: &Recheck,
    ) -> Result<()> {
        if tests.sets.is_empty() {
            return Ok(());
        }
        let mut runs_by_set: Vec<Vec<RunToTest>> = tests.sets.iter().map(|_| Vec::new()).collect();
        // One start stands for the untuned system, however the runs' decoders were called. It is
        // the first that has the system's own weights, or else the first of all.
        let starts_from_config = |(_, run): &(String, Run)| run.plan.method.init == Init::Config;
        let untuned = runs.iter().position(starts_from_config).unwrap_or(0);
        for (position, (_, run)) in runs.iter().enumerate() {
            let is_own = self.holds(run);
            let stand_ins = present.stand_ins(run, is_own, tests, &self.settings)?;
            let with_start = position == untuned;
            let tested = self.tested_points(run, with_start)?;
            for (set_position, set) in tests.sets.iter().enumerate() {
                let system = stand_ins.by_set[set_position].clone();
                let mut to_test = run.to_test(system, with_start, Recheck::default())?;
                to_test.points.retain(|point, _| tested.contains(point));
                to_test.commands = stand_ins.settings.commands();
                if is_own {
                    to_test.recheck = recheck.clone();
                }
                // The translations that a comparison of format 1 left in `test/` were made with the
                // run's own config, so they are not reused if the user's config replaces that one.
                if is_own || !present.has_config {
                    self.give_loose_translations(&mut to_test, run, &stand_ins.settings, set);
                }
                runs_by_set[set_position].push(to_test);
            }
        }

        let folder = self.folder.clone();
        let settings = self.settings.clone();
        let driver = settings.test_driver(&folder, present.recovery.repair)?;
        for (set, runs) in tests.sets.iter().zip(&runs_by_set) {
            driver.translate(set, runs, self)?;
        }
        self.has_loose_translations = false;
        self.save()
    }

    fn give_loose_translations(
        &self,
        to_test: &mut RunToTest,
        run: &Run,
        settings: &SystemSettings,
        set: &TestSet,
    ) {
        for (&iteration, weights) in &to_test.points {
            // A translation that cannot be read is made again.
            if let Ok(Some(texts)) = self.loose_translations(run, settings, set, weights) {
                to_test.given_translations.insert(iteration, texts);
            }
        }
    }
}
