//! A single run's test sets: taking them on, translating them, and handing over the chosen point's
//! text.

use super::held_out::{Chooser, HeldOut, Owner, Task, Tested};
use super::results::OTHER_FOLDER;
use super::{Recheck, Recovery, Run, TestSet, TestSystems};
use crate::store::outputs;
use crate::util::error::Result;

impl Run {
    pub fn test_sets(&self) -> &[TestSet] {
        &self.manifest.held_out.sets
    }

    pub fn tested(&self, set: &TestSet) -> Tested<'_> {
        self.manifest.held_out.of(&self.folder, self, set)
    }

    /// These take the place of the run's test sets. Call it before the first decode.
    pub fn use_test_sets(&mut self, sets: &[TestSet]) -> Result<()> {
        if !sets.is_empty() {
            self.check_line_numbers(&*self.system)?;
        }
        let file = |set: &TestSet| self.folder.join(set.translation_name());
        if let Some(path) = sets.iter().map(file).find(|path| !outputs::is_free(path)) {
            return Err(outputs::in_the_way(
                &path,
                "name for the test set, as in `--test-refs NAME=FILE`",
            ));
        }
        for dropped in self
            .test_sets()
            .iter()
            .filter(|old| sets.iter().all(|new| new.name != old.name))
        {
            log::warn!(
                "the run's test set `{}` is not named, so it is no longer reported",
                dropped.name
            );
        }
        self.remove_translations()?;
        self.manifest.held_out.use_sets(sets.to_vec());
        Ok(())
    }

    /// Those of an earlier result would pass for a later one's.
    pub(super) fn remove_translations(&self) -> Result<()> {
        self.test_sets()
            .iter()
            .try_for_each(|set| outputs::remove(&self.folder.join(set.translation_name())))
    }

    /// Translates each test set with the start, the frontier and the result, once these are final.
    pub fn translate_test_sets(
        &mut self,
        systems: &mut TestSystems,
        recheck: &Recheck,
        recovery: Recovery,
    ) -> Result<()> {
        let folder = self.folder.clone();
        let settings = self.settings().clone();
        let mut held_out = self.manifest.held_out.clone();
        for (position, system) in systems
            .of(&*self.system, &settings)?
            .into_iter()
            .enumerate()
        {
            let tasks = [Task::new(self, &folder, system, true, recheck.clone())?];
            let mut save = |held_out: &HeldOut| {
                self.manifest.held_out.clone_from(held_out);
                self.save()
            };
            let mut owner = Owner {
                folder: &folder,
                settings: &settings,
                repair: recovery.repair,
                save: &mut save,
            };
            held_out.evaluate(position, &tasks, &mut owner)?;
            self.write_translation(&held_out.sets[position])?;
        }
        Ok(())
    }

    fn write_translation(&self, set: &TestSet) -> Result<()> {
        let output = self
            .tested(set)
            .output(Chooser::Weights(&self.weights(self.selected()?)?))?;
        let preparation = &self.settings().scoring.preparation;
        let texts = output.expect("it has just been made").texts;
        let text: String = texts
            .iter()
            .map(|text| format!("{}\n", preparation.join_subwords(text)))
            .collect();
        outputs::write(
            &[(self.folder.join(set.translation_name()), text)],
            OTHER_FOLDER,
        )
    }
}
