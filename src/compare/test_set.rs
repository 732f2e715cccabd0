//! The test sets of a comparison: which system translates them for each run.

use super::{Comparison, format_1};
use crate::check::trust;
use crate::data::features::Weights;
use crate::run::held_out::{Chooser, HeldOut, Output, Owner, Task};
use crate::run::{Recheck, Recovery, Run, Settings, TestSet, TestSystems};
use crate::search::Init;
use crate::system::{System, SystemSettings};
use crate::text::corpus::Corpus;
use crate::util::error::{Result, refuse};
use std::sync::Arc;

/// What the command line says about the systems that translate the test sets.
pub struct PresentSystem<'a> {
    pub adjust: &'a dyn Fn(&mut SystemSettings) -> Result<()>,
    /// A config is named, which stands in for that of each run made elsewhere.
    pub has_config: bool,
    pub recovery: Recovery,
}

/// A run's features are computed by its own programs, which the comparison may lack or declare
/// otherwise.
fn with_programs_of(run: &Run, settings: &Settings) -> Settings {
    let own = run.settings();
    let mut settings = settings.clone();
    for program in own
        .scoring
        .supplied
        .iter()
        .filter(|supplied| supplied.command.is_some())
    {
        settings
            .scoring
            .supplied
            .retain(|other| other.name != program.name);
        settings.scoring.supplied.push(program.clone());
    }
    settings
        .scoring
        .tokenizers
        .extend(own.scoring.tokenizers.clone());
    settings
        .scoring
        .formulas
        .extend(own.scoring.formulas.clone());
    settings.scoring.meteor_jar = own
        .scoring
        .meteor_jar
        .clone()
        .or(settings.scoring.meteor_jar);
    Settings {
        programs: own.programs.clone(),
        folder: own.folder.clone(),
        ..settings
    }
}

impl PresentSystem<'_> {
    /// The run's system as it is now, and its settings.
    fn of(&self, run: &Run, is_planned: bool) -> Result<(Arc<dyn System>, SystemSettings)> {
        let mut settings = run.settings().system.clone();
        (self.adjust)(&mut settings)?;
        trust::check_may_run(&settings.commands())?;
        if self.has_config && !is_planned {
            settings.moses_mut()?.drop_in.filtered_config = None;
            let system =
                settings.load(&Corpus::default(), &mut run.settings().feature_scorers())?;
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
            return Ok((system, settings));
        }
        let system = settings.restore(run.system.to_store())?;
        if let Some(change) = system
            .changed_models()
            .filter(|_| !self.recovery.assume_unchanged)
        {
            refuse!(
                format!("{change} since {} was tuned", run.folder.display()),
                "undo the change; or add --assume-unchanged to translate the test set with the \
                 present models"
            );
        }
        Ok((system, settings))
    }

    /// Refuses a finished run that could not be tested.
    pub fn check(&self, run: &Run, systems: &mut TestSystems, settings: &Settings) -> Result<()> {
        if systems.sets.is_empty() {
            return Ok(());
        }
        let settings = with_programs_of(run, settings);
        run.rely_on_features(&settings)?;
        let (system, _) = self.of(run, false)?;
        check_suits_test_sets(run, &*system, &systems.sets)?;
        systems.of(&*system, &settings).map(drop)
    }
}

fn check_suits_test_sets(run: &Run, present: &dyn System, sets: &[TestSet]) -> Result<()> {
    let development = run.corpus()?;
    sets.iter()
        .try_for_each(|set| set.check_held_out(&development))?;
    run.check_line_numbers(present)
}

impl Comparison {
    /// `None` until it has been made.
    pub fn test_output(
        &self,
        run: &Run,
        set: &TestSet,
        weights: &Weights,
    ) -> Result<Option<Output>> {
        match self.format {
            1 => format_1::output(self, run, set, weights),
            _ => self
                .held_out
                .of(&self.folder, run, set)
                .output(Chooser::Weights(weights)),
        }
    }

    /// Translates the test sets with the weights that the development set chose: each run's
    /// frontier and selected decode, and the untuned start. `recheck` holds the decoder to the
    /// decodes of the comparison's own runs.
    pub fn translate_test_sets(
        &mut self,
        systems: &mut TestSystems,
        present: &PresentSystem,
        recheck: &Recheck,
    ) -> Result<()> {
        if self.held_out.sets.is_empty() {
            return Ok(());
        }
        let mut tasks: Vec<Vec<Task>> = self.held_out.sets.iter().map(|_| Vec::new()).collect();
        for (position, (_, run)) in self.runs()?.into_iter().enumerate() {
            let is_planned = run.folder.starts_with(self.folder.join("runs"));
            let (tuned, settings) = present.of(&run, is_planned)?;
            check_suits_test_sets(&run, &*tuned, &systems.sets)?;
            let recheck = if is_planned {
                recheck.clone()
            } else {
                Recheck::default()
            };
            let with_start = run.plan.method.init == Init::Config || position == 0;
            let may_take_over = self.has_format_1 && (is_planned || !present.has_config);
            let ready = systems.of(&*tuned, &with_programs_of(&run, &self.settings))?;
            for ((set, system), tasks) in self.held_out.sets.iter().zip(ready).zip(&mut tasks) {
                let mut task = Task::new(&run, &self.folder, system, with_start, recheck.clone())?;
                for point in task.points.iter_mut().filter(|_| may_take_over) {
                    let earlier =
                        format_1::translations(&self.folder, &run, &settings, set, &point.weights);
                    point.earlier = earlier.ok().flatten();
                }
                tasks.push(task);
            }
        }
        let folder = self.folder.clone();
        let settings = self.settings.clone();
        let mut held_out = self.held_out.clone();
        let mut save = |held_out: &HeldOut| {
            self.held_out.clone_from(held_out);
            self.save()
        };
        let mut owner = Owner {
            folder: &folder,
            settings: &settings,
            repair: present.recovery.repair,
            save: &mut save,
        };
        tasks
            .iter()
            .enumerate()
            .try_for_each(|(position, tasks)| held_out.evaluate(position, tasks, &mut owner))?;
        self.has_format_1 = false;
        self.save()
    }
}
