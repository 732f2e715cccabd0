//! This file finds damage to a run's files, says how many steps are still whole, and lets the run
//! go on from there.

use super::directory::Inputs;
use super::manifest::{CORPUS, MODEL, Manifest, Slot};
use super::plan::Recovery;
use crate::search::Origin;
use crate::store::folders::state_folder;
use crate::store::sealed;
use crate::util::error::{Error, Result};
use crate::util::files;
use std::path::{Path, PathBuf};

/// Gives the names and the contents of the files that are made from a run's inputs.
pub fn input_files(inputs: &Inputs) -> Result<[(&'static str, Vec<u8>); 2]> {
    Ok([
        (CORPUS, serde_json::to_vec(&inputs.corpus)?),
        (MODEL, format!("{:#}\n", inputs.system.to_store()).into()),
    ])
}

/// This describes the first damaged file among those of a run's steps.
struct Damage {
    /// This many of the first steps do not rest on the file.
    whole_steps: usize,
    file: String,
}

impl Manifest {
    /// Gives the path of a stored file, and refuses one that is not as it was written.
    pub(super) fn checked(&self, folder: &Path, name: &str) -> Result<PathBuf> {
        if self.checksums.is_whole(folder, name)? {
            Ok(state_folder(folder).join(name))
        } else {
            Err(self.refusal_of_damaged(folder, name)?)
        }
    }

    /// Refuses a run that could not be resumed.
    pub(super) fn check_whole(&self, folder: &Path) -> Result<()> {
        self.checked(folder, CORPUS)?;
        self.checked(folder, MODEL)?;
        match self.first_damage(folder)? {
            Some(damage) => Err(self.refusal_of_damaged(folder, &damage.file)?),
            None => Ok(()),
        }
    }

    fn first_damage(&self, folder: &Path) -> Result<Option<Damage>> {
        for (step, slot) in self.slots().into_iter().enumerate() {
            for file in slot.files() {
                if !self.checksums.is_whole(folder, &file)? {
                    let whole_steps = self.first_step_resting_on(step);
                    return Ok(Some(Damage { whole_steps, file }));
                }
            }
        }
        Ok(None)
    }

    /// Finds the first step that must be made again if this one is. A point of a curve is decoded
    /// only once the whole curve has been estimated, so its decode rests on the later points too.
    fn first_step_resting_on(&self, step: usize) -> usize {
        // On a fixed list no point is an estimate, and each is decoded in its turn.
        if self.decodes.iter().all(|decode| !decode.estimated) {
            return step;
        }
        let slots = self.slots();
        let mut first = step;
        for earlier in (0..=step).rev() {
            let Slot::Point(iteration) = slots[earlier] else {
                break;
            };
            let point = &self.decodes[iteration];
            if !matches!(point.origin, Origin::Preference(_)) {
                break;
            }
            if !point.estimated {
                first = earlier;
            }
        }
        first
    }

    fn describe_whole_part(&self, whole_steps: usize) -> String {
        let slots = self.slots();
        if whole_steps == slots.len() {
            return "every decode of the run is whole".to_owned();
        }
        if whole_steps == 0 {
            return "no decode of the run is whole, since each rests on the first".to_owned();
        }
        let last = match slots[whole_steps - 1] {
            Slot::Point(iteration) => format!("iteration {iteration}"),
            Slot::Batch(position) => format!("batch {}", position + 1),
        };
        format!(
            "the run is whole up to {last}, which is step {whole_steps} of {}",
            slots.len()
        )
    }

    fn refusal_of_damaged(&self, folder: &Path, name: &str) -> Result<Error> {
        let whole_steps = match self.first_damage(folder)? {
            Some(damage) => damage.whole_steps,
            None => self.slots().len(),
        };
        Ok(sealed::damaged(&state_folder(folder).join(name))
            .detail(self.describe_whole_part(whole_steps))
            .remedy(
                "restore it from a copy, or repeat the command that made the run with --continue \
                 --repair, which keeps the whole decodes and makes the rest again",
            ))
    }

    /// Forgets all but this many of the first steps.
    fn keep_steps(&mut self, steps: usize) {
        for dropped in self.slots().split_off(steps) {
            match dropped {
                Slot::Point(iteration) => self.decodes.truncate(iteration),
                Slot::Batch(position) => self.batches.truncate(position),
            }
            self.checksums.forget(&dropped.file(""));
        }
        self.stopped = None;
        self.forecast = None;
        self.kept_result = None;
    }

    /// Writes a stored file, which may replace one whose checksum is in the saved manifest. The old
    /// and the new checksum are then both accepted until the next save, so that a crash in between
    /// does not look like damage.
    pub(super) fn store(&mut self, folder: &Path, name: &str, bytes: &[u8]) -> Result<()> {
        if self.checksums.announce(name, bytes) {
            self.save(folder)?;
        }
        self.checksums.write(folder, name, bytes)
    }
}

/// Makes the stored run whole, as `--repair` asks, by dropping its steps from the first damaged one
/// on. The caller has locked the folder.
pub fn repair(folder: &Path, inputs: &Inputs, recovery: Recovery) -> Result<()> {
    let Some(mut manifest) = Manifest::stored(folder, true)? else {
        return Ok(());
    };
    for (name, bytes) in input_files(inputs)? {
        if manifest.checksums.is_whole(folder, name)? {
            continue;
        }
        let path = state_folder(folder).join(name);
        let is_same = manifest.checksums.accepts(name, &bytes);
        if !is_same && !recovery.assume_unchanged && manifest.has_begun() {
            return Err(sealed::damaged(&path)
                .detail(
                    "nothing shows that the present sentences, config and models are those that \
                     it was made from",
                )
                .remedy(
                    "if they are, add --assume-unchanged; otherwise start again in another \
                     --working-dir",
                ));
        }
        log::warn!(
            "{} was damaged, and is written again from the run's inputs",
            path.display()
        );
        manifest.checksums.write(folder, name, &bytes)?;
    }
    if let Some(damage) = manifest.first_damage(folder)? {
        log::warn!(
            "{} is damaged: {}; the rest is made again",
            state_folder(folder).join(&damage.file).display(),
            manifest.describe_whole_part(damage.whole_steps)
        );
        manifest.keep_steps(damage.whole_steps);
    }
    files::create_folder(&state_folder(folder).join("decodes"))?;
    manifest.save(folder)
}
