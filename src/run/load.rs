//! This file loads the system that a plan describes, and completes the plan with what loading
//! shows.

use super::checks;
use super::directory::Inputs;
use super::manifest::Manifest;
use super::mode::RunMode;
use super::plan::Plan;
use super::settings::Settings;
use crate::check::trust;
use crate::exec::shutdown;
use crate::metric::{Scoring, suitability};
use crate::system::System;
use crate::testset::TestSystems;
use crate::util::error::{InFile, Result, refuse};
use crate::util::files;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Loads one system for all the runs of a comparison, and makes it ready for the test sets.
/// `shared` receives the text settings that loading has decided.
pub fn load_shared_inputs(
    mut plan: Plan,
    tests: &mut TestSystems,
    shared: &mut Scoring,
) -> Result<Inputs> {
    let inputs = load(&mut plan, &mut RunMode::Tune, tests)?;
    shared.inherit(&plan.settings.scoring);
    Ok(inputs)
}

/// Loads the system, and moves the plan's sentences into the inputs. The test sets are checked now
/// as well, so that a bad one costs no decode.
pub(super) fn load(plan: &mut Plan, mode: &mut RunMode, tests: &mut TestSystems) -> Result<Inputs> {
    if plan.settings.scoring.is_open() {
        inherit_text_settings(plan);
    }
    if plan.settings.scoring.is_open() {
        try_tokenizer(plan)?;
    }
    find_features(plan, mode, false)?;
    for set in &tests.sets {
        set.check_held_out(&plan.corpus)?;
    }
    let system = load_system(plan, mode)?;
    tests.prepare(&*system, &plan.settings.feature_scorers())?;
    plan.settings.guard_folder(&plan.folder)?;
    plan.settings
        .system
        .keep_findings(system.layout(), system.habits());
    if mode.loaded_system().is_none() {
        system.check_covers(&plan.corpus.sources, None)?;
    }

    // Loading can decide the text settings and freeze weights, which the search must follow.
    plan.search = Arc::new(plan.settings.search_plan()?);
    let method = &plan.search.method;
    if system.is_fixed_list() && (method.batches.is_some() || method.no_verify) {
        refuse!(
            "--batches and --no-verify save decoding, and a fixed list needs none",
            "leave them out"
        );
    }
    checks::warn_if_all_frozen(&plan.search, system.layout())?;
    Ok(Inputs {
        corpus: std::mem::take(&mut plan.corpus),
        system,
    })
}

fn load_system(plan: &mut Plan, mode: &mut RunMode) -> Result<Arc<dyn System>> {
    if let Some(system) = mode.loaded_system() {
        return Ok(system);
    }
    let settings = &mut plan.settings;
    if let RunMode::TuneAsDropIn(driver) = mode {
        return driver.load_system(settings, &plan.corpus);
    }
    let mut scorers = settings.feature_scorers();
    let system = settings.system.load(&plan.corpus, &mut scorers)?;
    settings.scoring = scorers.scoring;
    Ok(system)
}

/// Runs the decoder on a few sentences, if nothing else tells which features it has. With
/// `is_local`, it runs on this machine even if the decodes will run on a cluster.
pub(super) fn find_features(plan: &mut Plan, mode: &RunMode, is_local: bool) -> Result<()> {
    // This is the first step that may run a program or write a sentence.
    trust::check_may_run(&plan.settings.system.commands())?;
    plan.settings.guard_folder(&plan.folder)?;
    if mode.loaded_system().is_some() || !plan.settings.system.needs_trial() {
        return Ok(());
    }
    let (scratch, _removal) = trial_folder(&plan.folder)?;
    plan.settings
        .system
        .find_features(&plan.corpus, &scratch, is_local)
}

/// A run that has begun keeps its text settings, also when its command line is given again.
fn inherit_text_settings(plan: &mut Plan) {
    // An error is passed over here, since a damaged run is refused or repaired later.
    if let Ok(Some(stored)) = Manifest::stored(&plan.folder, plan.recovery.repair)
        && stored.has_begun()
    {
        plan.settings.scoring.inherit(&stored.settings.scoring);
    }
}

/// The first decode settles the text settings, and must not be spent on references that no
/// tokeniser here can split.
fn try_tokenizer(plan: &Plan) -> Result<()> {
    let present = &plan.settings.scoring;
    let foreseen = suitability::foresee(present, &plan.corpus)?;
    if foreseen.preparation.external_tokenizer != present.preparation.external_tokenizer {
        let settings = Settings {
            scoring: foreseen,
            ..plan.settings.clone()
        };
        settings.scorer(plan.corpus.clone(), None)?;
    }
    Ok(())
}

/// Makes a folder that lasts as long as its `Cleanup`. It lies in the working directory or in its
/// nearest ancestor that exists, which also shows that the working directory can be made.
pub(super) fn trial_folder(working_dir: &Path) -> Result<(PathBuf, shutdown::Cleanup)> {
    let home = working_dir
        .ancestors()
        .find(|ancestor| ancestor.exists())
        .unwrap_or(Path::new("."));
    let scratch = home.join(format!(".pmo-check-{:08x}", rand::random::<u32>()));
    let leftover = scratch.clone();
    let create = || {
        std::fs::create_dir(&scratch).in_file(home)?;
        Ok(scratch.clone())
    };
    shutdown::start(create, move || _ = files::remove(&leftover))
}
