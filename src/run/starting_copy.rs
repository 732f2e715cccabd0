//! A starting config that lies where the result will go is copied aside, and the run reads the copy
//! from then on.

use super::results::OTHER_FOLDER;
use super::{Run, Settings, Start};
use crate::store::outputs;
use crate::system::moses::sparse_file;
use crate::util::error::{InFile, Result};
use crate::util::files::{self, text_of};
use std::path::{Path, PathBuf};

pub const STARTING_COPY: &str = "start.ini.copy";

/// The copy is planned first, and is made only once the run has been accepted.
pub struct StartingCopy {
    folder: PathBuf,
    originals: Vec<PathBuf>,
    copies: Vec<(PathBuf, String)>,
}

impl StartingCopy {
    /// Plans the copy, if one is needed. If the stored run has made it already, the settings are
    /// changed to name it, and there is nothing to plan.
    pub fn plan(settings: &mut Settings, folder: &Path, start: Start) -> Result<Option<Self>> {
        let Some((path, result_name)) = settings.system.starting_file_mut() else {
            return Ok(None);
        };
        let result = folder.join(result_name);
        let copy = folder.join(STARTING_COPY);
        let is_same_file = match (result.canonicalize(), path.canonicalize()) {
            (Ok(result), Ok(path)) => result == path,
            _ => false,
        };
        if !is_same_file {
            return Ok(None);
        }
        let mut text = files::read_text(&result)?;
        // The file is the stored run's result by now, so its start is the copy.
        let is_result = text.contains("# pmo: ") || outputs::is_own(&result);
        if start != Start::Replace && copy.exists() && Run::exists(folder) && is_result {
            *path = copy;
            return Ok(None);
        }
        let sparse = sparse_file(&result);
        let mut originals = vec![result];
        let mut copies = Vec::new();
        if text.lines().any(|line| Path::new(line.trim()) == sparse) {
            text = text.replace(&text_of(&sparse), &text_of(&sparse_file(&copy)));
            copies.push((sparse_file(&copy), files::read_text(&sparse)?));
            originals.push(sparse);
        }
        copies.push((copy, text));
        Ok(Some(Self {
            folder: folder.to_owned(),
            originals,
            copies,
        }))
    }

    pub fn make(self, settings: &mut Settings) -> Result<()> {
        // An earlier run's copy may be all that is left of the user's config, so one that differs
        // is renamed and not overwritten.
        for (path, text) in &self.copies {
            if outputs::is_own(path) && files::read_text(path)? != *text {
                let stem = format!(
                    "{}.previous",
                    path.file_name().unwrap_or_default().display()
                );
                std::fs::rename(path, outputs::unused_path(&self.folder, &stem)).in_file(path)?;
            }
        }
        outputs::write(&self.copies, OTHER_FOLDER)?;
        if let Some((path, _)) = settings.system.starting_file_mut() {
            *path = self.folder.join(STARTING_COPY);
        }
        // The originals have been copied, so they are recorded as files that the result may
        // replace.
        for path in &self.originals {
            outputs::adopt(path)?;
        }
        Ok(())
    }
}
