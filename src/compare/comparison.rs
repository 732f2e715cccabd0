//! The manifest `comparison.json` lists a comparison's runs and what it stores of its test sets.

use crate::metric::Scores;
use crate::run::Settings;
use crate::testset::TestStore;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// Raise this, and add a migration to `migrate.rs`, whenever a stored file changes its meaning.
pub(super) const FORMAT: u32 = 3;

/// The runs that the comparison makes itself lie in this folder of its working directory.
pub(super) const OWN_RUNS: &str = "runs";

/// The comparison's manifest has one such entry for each run.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ListedRun {
    pub method: String,
    /// The path starts at the comparison's folder, unless the run lies elsewhere.
    pub folder: PathBuf,
}

impl ListedRun {
    /// Lists the run that the comparison itself makes for a method. Runs are numbered from 1.
    pub(super) fn own(method: &str, number: usize) -> Self {
        let name = format!("{}-{number}", method.replace(':', "_"));
        Self {
            method: method.to_owned(),
            folder: Path::new(OWN_RUNS).join(name),
        }
    }

    pub(super) fn is_own(&self) -> bool {
        self.folder.starts_with(OWN_RUNS)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Comparison {
    /// The comparison was stored in this format.
    pub(super) format: u32,
    #[serde(skip)]
    pub folder: PathBuf,
    /// The runs of each method stand here in their order.
    pub entries: Vec<ListedRun>,
    #[serde(default)]
    pub held_out: TestStore,
    /// Hypervolumes are measured from these scores, or else from the untuned ones.
    pub reference_point: Option<Scores>,
    /// Every other system is tested against the one of this name alone. Without it, all pairs are
    /// tested.
    #[serde(default)]
    pub baseline: Option<String>,
    /// Each run translates the test sets with its whole frontier, and not only with its result.
    #[serde(default)]
    pub tests_frontiers: bool,
    /// The comparison itself uses only the scoring, the seed and the selection of these settings.
    pub settings: Settings,
    /// The folder may hold translations of a test set that have not joined `held_out` yet.
    /// `migrate.rs` knows where they are.
    #[serde(default)]
    pub(super) has_loose_translations: bool,
}
