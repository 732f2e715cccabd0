//! A plan says what one command is to do with a run. It holds the settings, parsed and checked, and
//! the development set.

use super::directory::Run;
use super::settings::Settings;
use crate::search::SearchPlan;
use crate::testset::TestSet;
use crate::text::corpus::Corpus;
use crate::util::error::Result;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A command treats a run that is already in the working directory in one of these ways.
#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    /// The command is refused, unless the run belongs to this very cluster job.
    Fresh,
    /// The drop-in for `mert-moses.pl` moves the stored run away, and starts afresh.
    Replace,
    /// The run goes on. If there is none, a new one begins.
    Resume,
    /// The run goes on with further metrics.
    Extend,
}

/// The user can allow these things, so that a run goes on which would otherwise be refused.
#[derive(Clone, Copy, Default)]
pub struct Recovery {
    /// Damaged files are made again.
    pub repair: bool,
    /// Files that look changed are taken to be the same.
    pub assume_unchanged: bool,
}

/// A plan holds all that `execute` needs to know of a run.
pub struct Plan {
    /// The run directory stores the settings as they were typed.
    pub(super) settings: Settings,
    /// This is the parsed form of the settings that guide the search.
    pub(super) search: Arc<SearchPlan>,
    /// These sentences are the development set.
    pub(super) corpus: Corpus,
    pub(super) folder: PathBuf,
    pub(super) start: Start,
    pub(super) recovery: Recovery,
    pub(super) test_sets: Vec<TestSet>,
}

impl Plan {
    /// Parses the settings, refuses those that make no sense, and reads the development set.
    pub fn new(settings: Settings, folder: &Path) -> Result<Self> {
        let search = settings.search_plan()?;
        search.check()?;
        if !Run::exists(folder) {
            search.metrics.check_directions()?;
        }
        settings.system.check()?;
        let corpus = settings.read_development_set(&search.metrics)?;
        Ok(Self::of_parts(settings, search, corpus, folder))
    }

    /// Plans a run whose settings were checked, and whose development set was read, earlier.
    pub fn with_corpus(settings: Settings, corpus: Corpus, folder: &Path) -> Result<Self> {
        let search = settings.search_plan()?;
        Ok(Self::of_parts(settings, search, corpus, folder))
    }

    /// Plans the copy of another program's run. The method and the decoder are not checked, since
    /// no search runs and the decoder may be gone.
    pub fn for_import(settings: Settings, folder: &Path) -> Result<Self> {
        let search = settings.search_plan()?;
        let corpus = settings.read_development_set(&search.metrics)?;
        Ok(Self::of_parts(settings, search, corpus, folder))
    }

    fn of_parts(settings: Settings, search: SearchPlan, corpus: Corpus, folder: &Path) -> Self {
        Self {
            settings,
            search: Arc::new(search),
            corpus,
            folder: folder.to_owned(),
            start: Start::Fresh,
            recovery: Recovery::default(),
            test_sets: Vec::new(),
        }
    }

    /// Says how to treat a stored run. Without this call, a stored run is refused.
    pub fn starting(self, start: Start, recovery: Recovery) -> Self {
        Self {
            start,
            recovery,
            ..self
        }
    }

    /// Names the test sets that the results are to be scored on. They replace any test sets that
    /// the stored run has.
    pub fn with_test_sets(self, test_sets: Vec<TestSet>) -> Self {
        Self { test_sets, ..self }
    }
}
