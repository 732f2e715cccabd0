//! This file opens the runs that were made elsewhere and join a comparison.

use crate::check::statistics;
use crate::run::{Run, Settings};
use crate::util::error::{Result, refuse};
use crate::util::files;
use std::path::{Path, PathBuf};

/// The report has rows of these names, so no method may have one.
pub(super) const TAKEN_NAMES: [&str; 2] = ["untuned", "first-best"];

pub struct FinishedRun {
    pub method: String,
    /// This is a working directory of pmo, or of Moses' driver.
    pub folder: PathBuf,
    /// A run of pmo is opened once, here. A run of Moses' driver has to be imported first.
    pub run: Option<Run>,
}

impl FinishedRun {
    /// Opens the runs that the user has named, each as `[NAME=]FOLDER`. A run that is named twice
    /// for one method is taken once.
    pub fn open_all(typed: &[String]) -> Result<Vec<Self>> {
        let mut named = Vec::new();
        for typed in typed {
            named.push(Self::parse(typed)?);
        }
        let methods: Vec<String> = named.iter().map(|run| run.method.clone()).collect();
        let mut distinct = statistics::distinct_runs(named.into_iter(), |run| {
            (run.method.clone(), run.folder.clone())
        });
        for method in &methods {
            let named_count = methods.iter().filter(|other| *other == method).count();
            let distinct_count = distinct.iter().filter(|run| run.method == *method).count();
            statistics::note_copied_runs(method, named_count, distinct_count);
        }
        for finished in &mut distinct {
            if Run::exists(&finished.folder) {
                finished.run = Some(Run::open(&finished.folder)?);
            }
        }
        Ok(distinct)
    }

    /// Without a name the whole path serves as one, so that `a/work` and `b/work` stay two methods.
    fn parse(typed: &str) -> Result<Self> {
        let (name, folder) = match typed.split_once('=') {
            Some(name_and_folder) if !Path::new(typed).exists() => name_and_folder,
            _ => (typed.trim_end_matches('/'), typed),
        };
        let method = if TAKEN_NAMES.contains(&name) {
            format!("{name} (run)")
        } else {
            name.to_owned()
        };
        Ok(Self {
            method,
            folder: files::resolve(folder)?,
            run: None,
        })
    }
}

/// Gives those of the finished runs that pmo has made.
pub(super) fn runs_of_pmo(finished: &[FinishedRun]) -> impl Iterator<Item = &Run> {
    finished.iter().filter_map(|finished| finished.run.as_ref())
}

/// Refuses a run that has nothing to compare, and warns of one that has not ended.
pub(super) fn check_has_decodes(run: &Run) -> Result<()> {
    let folder = run.folder.display();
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

/// Gives the settings that a comparison's options apply to. The first run of pmo lends its system
/// and its metrics.
pub fn base_settings(finished: &[FinishedRun], defaults: Settings) -> Settings {
    let mut settings = match runs_of_pmo(finished).next() {
        Some(first) => Settings {
            method: defaults.method,
            stop: defaults.stop,
            select: defaults.select,
            ..first.settings().clone()
        },
        None => defaults,
    };
    // No method is stopped for standing still, since each is to spend its whole budget.
    settings.stop.patience = 0;
    // Each method has its own default budget.
    settings.stop.decodes = None;
    settings
}
