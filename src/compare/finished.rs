//! Runs that were made elsewhere and join a comparison.

use crate::check::statistics;
use crate::run::{Run, Settings};
use crate::util::error::{Result, refuse};
use crate::util::files;
use std::path::{Path, PathBuf};

pub struct Finished {
    pub method: String,
    /// A working directory of pmo, or of Moses' driver.
    pub folder: PathBuf,
}

impl Finished {
    /// A run that is named twice for one method is taken once.
    pub fn parse_all(typed: &[String]) -> Result<Vec<Self>> {
        let named: Vec<Self> = typed
            .iter()
            .map(|typed| Self::parse(typed))
            .collect::<Result<_>>()?;
        let methods: Vec<String> = named.iter().map(|run| run.method.clone()).collect();
        let distinct = statistics::distinct_runs(named.into_iter(), |run| {
            (run.method.clone(), run.folder.clone())
        });
        for method in &methods {
            let count = methods.iter().filter(|other| *other == method).count();
            statistics::note_copied_runs(
                method,
                count,
                distinct.iter().filter(|run| run.method == *method).count(),
            );
        }
        Ok(distinct)
    }

    /// Parses `[NAME=]FOLDER`. Without a name the whole path serves as one, so that `a/work` and
    /// `b/work` stay two methods.
    fn parse(typed: &str) -> Result<Self> {
        let named = typed.split_once('=').filter(|_| !Path::new(typed).exists());
        let (name, folder) = named.unwrap_or((typed.trim_end_matches('/'), typed));
        // The report has rows of these names.
        let name = if ["untuned", "first-best"].contains(&name) {
            format!("{name} (run)")
        } else {
            name.to_owned()
        };
        Ok(Self {
            method: name,
            folder: files::resolve(folder)?,
        })
    }

    /// For a run of pmo.
    pub fn check_has_decodes(&self) -> Result<()> {
        let run = Run::open(&self.folder)?;
        let folder = self.folder.display();
        if run.decodes().is_empty() {
            refuse!(
                "{folder} has no finished decode to compare",
                "resume it with --continue"
            );
        }
        if run.manifest.stopped.is_none() {
            log::warn!(
                "{folder} is not finished; its {} decodes so far are compared",
                run.decodes().len()
            );
        }
        Ok(())
    }
}

/// The settings that a comparison's options apply to. The first run of pmo lends its system and
/// metrics.
pub fn base_settings(finished: &[Finished], defaults: Settings) -> Result<Settings> {
    let mut settings = defaults;
    if let Some(first) = finished.iter().find(|run| Run::exists(&run.folder)) {
        let Settings {
            method,
            stop,
            select,
            ..
        } = settings;
        settings = Settings {
            method,
            stop,
            select,
            ..Run::open(&first.folder)?.manifest.settings
        };
    }
    // Equal budgets: no method is stopped for standing still.
    settings.stop.patience = 0;
    Ok(settings)
}
