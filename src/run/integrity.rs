//! The checksums of a run's files: finding damage, saying how far back the run is whole, and going
//! on from there.

use super::manifest::{FORMAT, Manifest, Slot};
use super::{Inputs, Recovery, Run, state_folder};
use crate::data::features::Weights;
use crate::format::stored_list;
use crate::store::fingerprint::{checksum, checksum_of};
use crate::store::sealed;
use crate::text::corpus::Corpus;
use crate::util::error::{Error, Result};
use crate::util::files;
use std::path::{Path, PathBuf};

pub const CORPUS: &str = "corpus.json";
pub const MODEL: &str = "model.json";

/// The files that are made from a run's inputs.
pub fn input_files(inputs: &Inputs) -> Result<[(&'static str, Vec<u8>); 2]> {
    Ok([
        (CORPUS, serde_json::to_vec(&inputs.corpus)?),
        (MODEL, format!("{:#}\n", inputs.system.to_store()).into()),
    ])
}

/// Format 1 has no checksums, so all that can be asked of a file is that it reads.
fn is_readable(path: &Path, name: &str) -> bool {
    match name {
        CORPUS => files::read_json::<Corpus>(path).is_ok(),
        _ if name.ends_with(".bin.gz") => {
            stored_list::read(path).is_ok_and(|list| !list.sentences.is_empty())
        }
        _ if name.ends_with(".weights.json") => files::read_json::<Weights>(path).is_ok(),
        _ => files::read_json::<serde_json::Value>(path).is_ok(),
    }
}

impl Manifest {
    /// An error means that the file could not be looked at, which is no reason to give up its
    /// decode.
    pub(super) fn is_whole(&self, folder: &Path, name: &str) -> Result<bool> {
        let path = state_folder(folder).join(name);
        Ok(
            checksum_of(&path)?.is_some_and(|found| match self.checksums.get(name) {
                Some(known) => known.contains(&found),
                None => self.format == 1 && is_readable(&path, name),
            }),
        )
    }

    /// The path of a stored file that is as it was written. Every read goes through here.
    pub(super) fn checked(&self, folder: &Path, name: &str) -> Result<PathBuf> {
        if self.is_whole(folder, name)? {
            Ok(state_folder(folder).join(name))
        } else {
            Err(self.damage(folder, name)?)
        }
    }

    /// The first step that has a damaged file, by its place among the steps, with that file.
    fn first_damage(&self, folder: &Path) -> Result<Option<(usize, String)>> {
        for (step, slot) in self.slots().into_iter().enumerate() {
            for name in slot.files() {
                if !self.is_whole(folder, &name)? {
                    return Ok(Some((step, name)));
                }
            }
        }
        Ok(None)
    }

    fn describe_whole_part(&self, steps: usize) -> String {
        let slots = self.slots();
        let last = match steps.checked_sub(1).map(|last| slots[last]) {
            _ if steps == slots.len() => return "every decode of the run is whole".to_owned(),
            None => {
                return "no decode of the run is whole, since each rests on the first".to_owned();
            }
            Some(Slot::Point(iteration)) => format!("iteration {iteration}"),
            Some(Slot::Batch(at)) => format!("batch {}", at + 1),
        };
        format!(
            "the run is whole up to {last}, which is step {steps} of {}",
            slots.len()
        )
    }

    fn damage(&self, folder: &Path, name: &str) -> Result<Error> {
        let steps = self
            .first_damage(folder)?
            .map_or(self.slots().len(), |(step, _)| step);
        Ok(sealed::damaged(&state_folder(folder).join(name))
            .detail(self.describe_whole_part(steps))
            .remedy(
                "restore it from a copy, or repeat the command that made the run with --continue \
                 --repair, which keeps the whole decodes and makes the rest again",
            ))
    }

    /// Refuses a run that could not be resumed.
    pub(super) fn check_whole(&self, folder: &Path) -> Result<()> {
        [CORPUS, MODEL]
            .iter()
            .try_for_each(|name| self.checked(folder, name).map(drop))?;
        match self.first_damage(folder)? {
            Some((_, name)) => Err(self.damage(folder, &name)?),
            None => Ok(()),
        }
    }

    /// Records a file that has just been written. It counts once the manifest is saved.
    pub(super) fn record(&mut self, folder: &Path, name: &str) -> Result<()> {
        let found = checksum_of(&state_folder(folder).join(name))?;
        self.checksums
            .extend(found.map(|found| (name.to_owned(), found)));
        Ok(())
    }

    /// The migration from format 1, for a run that is whole.
    pub(super) fn add_checksums(&mut self, folder: &Path) -> Result<()> {
        if std::mem::replace(&mut self.format, FORMAT) == 1 {
            let names = [CORPUS, MODEL].map(String::from).into_iter();
            let mut names = names.chain(self.slots().into_iter().flat_map(Slot::files));
            names.try_for_each(|name| self.record(folder, &name))?;
        }
        Ok(())
    }

    /// Forgets all but the first steps.
    fn keep_steps(&mut self, steps: usize) {
        let dropped = self.slots().split_off(steps);
        let batches = dropped
            .iter()
            .filter(|slot| matches!(slot, Slot::Batch(_)))
            .count();
        self.batches.truncate(self.batches.len() - batches);
        self.decodes
            .truncate(self.decodes.len() + batches - dropped.len());
        let is_dropped = |name: &str| dropped.iter().any(|slot| name.starts_with(&slot.file("")));
        self.checksums.retain(|name, _| !is_dropped(name));
        self.stopped = None;
        self.forecast = None;
    }
}

impl Run {
    /// Writes a file that the saved manifest may know in another version. Both count until the next
    /// save.
    pub(super) fn store(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        let path = state_folder(&self.folder).join(name);
        let new = checksum(bytes);
        if let Some(known) = self
            .manifest
            .checksums
            .get_mut(name)
            .filter(|known| !known.contains(&new))
        {
            *known += &format!(" {new}");
            self.save()?;
        }
        if checksum_of(&path)?.as_ref() != Some(&new) {
            files::write(&path, bytes)?;
        }
        self.manifest.checksums.insert(name.to_owned(), new);
        Ok(())
    }
}

/// `--repair`: makes the stored run whole, by dropping the steps from the first damaged one on. The
/// folder is locked.
pub fn repair(folder: &Path, inputs: &Inputs, recovery: Recovery) -> Result<()> {
    let Some(mut manifest) = Manifest::stored(folder, true)? else {
        return Ok(());
    };
    for (name, bytes) in input_files(inputs)? {
        let path = state_folder(folder).join(name);
        if manifest.is_whole(folder, name)? {
            continue;
        }
        let is_same = manifest
            .checksums
            .get(name)
            .is_some_and(|known| known.contains(&checksum(&bytes)));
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
        files::write(&path, bytes)?;
        manifest.record(folder, name)?;
    }
    if let Some((steps, name)) = manifest.first_damage(folder)? {
        let path = state_folder(folder).join(name);
        log::warn!(
            "{} is damaged: {}; the rest is made again",
            path.display(),
            manifest.describe_whole_part(steps)
        );
        manifest.keep_steps(steps);
    }
    files::create_folder(&state_folder(folder).join("decodes"))?;
    manifest.add_checksums(folder)?;
    manifest.save(folder)
}
