//! This file holds all that pmo knows of the comparisons of earlier releases. They are brought up
//! to date in memory, whenever they are read.
//!
//! - Format 1 has no checksums. It has one test set, whose translations lie loose in `test/`.
//! - Formats 1 and 2 hold the test sets' sentences in `comparison.json`, and may have sweeps.
//! - Formats 1 and 2 always translate the test sets with each run's whole frontier.
//! - Format 2 lists its cached files in the record of written files.

use super::comparison::{Comparison, FORMAT, ListedRun};
use crate::data::features::Weights;
use crate::run::{self, Run};
use crate::store::checked::FileCondition;
use crate::store::fingerprint::content_name;
use crate::store::outputs;
use crate::store::sealed::SealedFormats;
use crate::system::SystemSettings;
use crate::system::moses::Moses;
use crate::testset::{Output, TestSet};
use crate::util::error::Result;
use crate::util::logging::note_once;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

pub(super) const READABLE_FORMATS: SealedFormats = SealedFormats {
    newest: FORMAT,
    without_checksum: &[1],
};

const SWEEP: &str = "sweep";
/// A sweep goes on under this strategy, which is also the name of a method.
const SWEEP_SUCCESSOR: &str = "online";

/// Reads the contents of a `comparison.json` of any format.
pub(super) fn comparison(mut stored: Value) -> Result<Comparison> {
    if stored["format"].as_u64() >= Some(3) {
        return Ok(serde_json::from_value(stored)?);
    }
    if stored["settings"]["method"]["strategy"] == SWEEP {
        // The comparison's settings name the sweep only because it was then the default strategy.
        // Replacing it here changes no run, since each stores its own strategy.
        stored["settings"]["method"]["strategy"] = json!(SWEEP_SUCCESSOR);
    }
    if stored["test"].is_object() {
        let set = json!({ "name": TestSet::DEFAULT_NAME, "corpus": stored["test"].take() });
        stored["held_out"] = json!({ "sets": [set] });
    }
    crate::system::migrate::settings(&mut stored["settings"]["system"]);
    run::migrate::score_everything(&mut stored["settings"]);
    let held_out = run::migrate::take_test_store(&mut stored)?;
    let has_loose_translations = stored["format"] == 1 || stored["has_format_1"] == true;
    Ok(Comparison {
        held_out,
        has_loose_translations,
        tests_frontiers: true,
        ..serde_json::from_value(stored)?
    })
}

/// Tells whether the comparison in `folder` has begun a run of this method.
fn has_run_of(folder: &Path, method: &str) -> bool {
    Run::exists(&folder.join(ListedRun::own(method, 1).folder))
}

/// Gives the methods of a command that names none. A comparison that began while the sweep was the
/// first of the `defaults` keeps it in that place.
pub(super) fn default_methods(folder: &Path, defaults: [&str; 3]) -> [String; 3] {
    let began_with_sweep = has_run_of(folder, SWEEP) && !has_run_of(folder, SWEEP_SUCCESSOR);
    defaults.map(|method| {
        if began_with_sweep && method == SWEEP_SUCCESSOR {
            SWEEP.to_owned()
        } else {
            method.to_owned()
        }
    })
}

/// Gives the method that does the work for the one that the user has typed. The two differ only
/// for a sweep that the comparison in `folder` has begun.
pub(super) fn present_method(folder: &Path, typed: &str) -> String {
    match typed.strip_prefix(SWEEP) {
        Some(shares) if has_run_of(folder, typed) => {
            note_once(
                "the runs of `sweep` keep their decodes and their name, and any new decode of \
                 theirs is made by the strategy `online`",
            );
            format!("{SWEEP_SUCCESSOR}{shares}")
        }
        _ => typed.to_owned(),
    }
}

/// Checks a cached file that the comparison's own list of checksums does not have.
pub(super) fn check_unlisted_file(path: PathBuf) -> FileCondition {
    if outputs::is_own(&path) {
        FileCondition::Whole(path)
    } else if outputs::was_ever_written(&path) {
        FileCondition::Damaged(path)
    } else {
        FileCondition::Unrecorded
    }
}

impl Comparison {
    /// Gives the translations that format 1 has left for these weights of a run, if they were made
    /// by the system that `settings` describe. Only Moses could make them.
    pub(super) fn loose_translations(
        &self,
        run: &Run,
        settings: &SystemSettings,
        set: &TestSet,
        weights: &Weights,
    ) -> Result<Option<Vec<String>>> {
        if !self.has_loose_translations {
            return Ok(None);
        }
        let SystemSettings::Moses(settings) = settings else {
            return Ok(None);
        };
        let moses = Moses::restore(settings, run.system.to_store())?;
        let command = (
            settings.decisive_words(),
            &settings.folder,
            settings.input_type,
        );
        let name = content_name(&(
            moses.config.essence(),
            (command, &settings.drop_in.transform),
            &set.corpus.sources,
            weights,
        ));
        let path = self.folder.join(format!("test/{name}.txt"));
        if !path.exists() {
            return Ok(None);
        }
        let mut corpus = set.corpus.clone();
        let texts = corpus.read_translations(&path, Path::new("the test set"))?;
        Ok(Some(texts))
    }

    /// Gives a run's output on the test set of a comparison that is still in format 1. That format
    /// has no statistics, so the text is scored now.
    pub(super) fn loose_output(
        &self,
        run: &Run,
        set: &TestSet,
        weights: &Weights,
    ) -> Result<Option<Output>> {
        if self.format != 1 {
            return Ok(None);
        }
        let Some(texts) = self.loose_translations(run, &run.settings().system, set, weights)?
        else {
            return Ok(None);
        };
        let mut scorer = Run::scorer(&self.folder, &self.settings, set.corpus.clone())?;
        let hypotheses = texts.iter().map(|text| text.as_str().into());
        let statistics = scorer.measure_translations(hypotheses)?;
        scorer.finish()?;
        Ok(Some(Output::new(texts, statistics, &scorer.metrics)))
    }
}
