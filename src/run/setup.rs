//! This file opens the run in a working directory for more work, or creates it there.

use super::FeaturePrograms;
use super::directory::{Inputs, Run, moving_note};
use super::feature_scorers::feature_caches;
use super::mode::RunMode;
use super::plan::{Plan, Start};
use super::starting_copy::StartingCopy;
use super::tuner::Tuner;
use super::{checks, integrity, load, results, resume};
use crate::check;
use crate::exec::own_job::{own_job, was_requeued};
use crate::store::folders::{state_folder, tables_beside};
use crate::system::recheck::Recheck;
use crate::testset::TestSystems;
use crate::util::error::{Error, Result, refuse};
use crate::util::{files, logging};
use std::path::Path;

/// Returns a tuner that stands where the stored run stopped. The caller has locked the folder.
pub(super) fn open(mut plan: Plan, mode: &mut RunMode, tests: &mut TestSystems) -> Result<Tuner> {
    let folder = plan.folder.clone();
    // The stored waivers of checks are put into effect here, since a command that takes its
    // settings from the run has not read them from its own options.
    check::waive(&plan.settings.waived);
    if plan.start == Start::Fresh && is_own_requeued_run(&folder) {
        plan.start = Start::Resume;
    }
    if state_folder(&folder).join("comparison.json").exists() {
        refuse!(
            format!("{} holds a comparison", folder.display()),
            "choose another --working-dir for a single run"
        );
    }
    let copy = StartingCopy::plan(&mut plan.settings, &folder, plan.start)?;
    // A fresh run must not use features that an earlier attempt has cached. They are removed ahead
    // of that attempt's other files, since loading the system would read them.
    if plan.start == Start::Fresh && !Run::exists(&folder) && !was_requeued() {
        files::remove(&feature_caches(&folder))?;
    }
    plan.settings.feature_programs = FeaturePrograms::Cached(feature_caches(&folder));
    let inputs = load::load(&mut plan, mode, tests)?;
    if let RunMode::TuneAsDropIn(driver) = mode {
        driver.prepare_folder()?;
    }

    let stored = stored_run(&plan, &inputs)?;
    checks::disk_space(&plan.search, &inputs, &folder)?;
    check_room_for_results(&folder, &inputs, mode, copy.as_ref())?;
    if let Some(copy) = copy {
        copy.make(&mut plan.settings)?;
    }
    let stored_settings = stored.as_ref().map(Run::settings);
    plan.settings
        .stamp_programs(stored_settings, plan.recovery.assume_unchanged);

    logging::copy_to(&folder.join("pmo.log"))?;
    remove_unfinished_files(&folder)?;
    // Making the decoder cancels any job that a killed run has left, before its files go.
    let own_decoder = inputs
        .system
        .decoder(&inputs.corpus, &Run::scratch(&folder))?;
    let decoder_looks_changed = stored.as_ref().is_some_and(|run| {
        let present = inputs.system.fingerprint();
        !present
            .changes_since(&run.system.fingerprint())
            .commands
            .is_empty()
    });
    let run = take_on_or_create(stored, plan, &inputs)?;
    if let RunMode::TuneInComparison(member) = mode
        && let Some(shared_decoder) = member.decoder.take()
    {
        return Tuner::new(run, inputs, shared_decoder, Recheck::default());
    }
    let recheck = Recheck::of_run(&run, &inputs)?;
    // The run may end without a new decode, and would then report the old decoder's scores. A copy
    // of another program's run is exempt, since its decoder may be gone.
    if decoder_looks_changed && !matches!(mode, RunMode::Import(_)) {
        recheck.run()?;
    }
    Tuner::new(run, inputs, own_decoder, recheck)
}

/// Refuses a folder in which the results would replace files of the user's.
pub(super) fn check_room_for_results(
    folder: &Path,
    inputs: &Inputs,
    mode: &RunMode,
    copy: Option<&StartingCopy>,
) -> Result<()> {
    let result_name = inputs.system.result_name();
    // A starting config in the result's place is copied aside, and the drop-in makes room itself.
    if copy.is_none() && !matches!(mode, RunMode::TuneAsDropIn(_)) {
        results::check_result_is_free(folder, result_name)?;
    }
    results::check_frontier_is_free(folder, result_name)
}

/// Returns the run that the folder holds, if it has begun. Refuses one that may not go on.
fn stored_run(plan: &Plan, inputs: &Inputs) -> Result<Option<Run>> {
    let folder = &plan.folder;
    if moving_note(folder).exists() {
        refuse!(
            format!(
                "mert-moses was stopped while it moved an earlier run out of {}",
                folder.display()
            ),
            "run it there again, which finishes the move, or choose another --working-dir"
        );
    }
    if plan.recovery.repair {
        // The repair may drop steps. Their result files are recorded as pmo's own first, since
        // afterwards they could not be told from the user's files.
        if let Ok(run) = Run::open(folder) {
            results::adopt_unrecorded(&run)?;
        }
        integrity::repair(folder, inputs, plan.recovery)?;
    }
    let Some(run) = Run::stored(folder)? else {
        return Ok(None);
    };
    check_may_go_on(&run, plan, inputs)?;
    run.manifest.check_whole(folder)?;
    results::adopt_unrecorded(&run)?;
    Ok(Some(run))
}

fn check_may_go_on(run: &Run, plan: &Plan, inputs: &Inputs) -> Result<()> {
    match plan.start {
        Start::Fresh | Start::Replace => {
            let problem = format!(
                "the working directory already holds a run of {} decodes",
                run.manifest.describe_passes()
            );
            Err(Error::new(problem)
                .in_file(&plan.folder)
                .remedy("add --continue to resume it, or choose another --working-dir"))
        }
        Start::Resume => resume::check_unchanged(run, &plan.settings, inputs, plan.recovery),
        Start::Extend => {
            let earlier = resume::without_added_metrics(&plan.settings, run)?;
            resume::check_unchanged(run, &earlier, inputs, plan.recovery)
        }
    }
}

/// Gives the stored run the present settings and system, or else creates an empty run.
fn take_on_or_create(stored: Option<Run>, plan: Plan, inputs: &Inputs) -> Result<Run> {
    let mut run = match stored {
        Some(mut run) => {
            if plan.settings.select != run.settings().select {
                run.manifest.kept_result = None;
            }
            run.plan = plan.search;
            run.system = inputs.system.clone();
            run.manifest.settings = plan.settings;
            run
        }
        None => {
            if matches!(plan.start, Start::Fresh | Start::Replace) {
                remove_leftovers(&plan.folder)?;
            }
            Run::create(&plan.folder, plan.settings, plan.search, inputs)?
        }
    };
    run.manifest.sentences = inputs.corpus.len();
    run.manifest.job = own_job();
    Ok(run)
}

/// Tells whether the run in the folder belongs to this cluster job, and the job has been requeued.
/// Such a run is resumed, since a scheduler repeats the job's command without `--continue`.
pub fn is_own_requeued_run(folder: &Path) -> bool {
    was_requeued()
        && own_job().is_some()
        && Run::open(folder).is_ok_and(|run| run.manifest.job == own_job())
}

/// Removes the temporary files of writes that a killed command did not finish.
fn remove_unfinished_files(folder: &Path) -> Result<()> {
    let state = state_folder(folder);
    files::remove_unfinished(folder)?;
    files::remove_unfinished(&state)?;
    files::remove_unfinished(&state.join("decodes"))?;
    files::remove_unfinished(&folder.join("frontier"))?;
    files::remove_unfinished(&folder.join("report"))
}

/// Removes the caches, shards and filtered tables of a run that finished no decode, since the
/// models and metrics may have changed since then. A requeued job keeps its shards and tables.
fn remove_leftovers(folder: &Path) -> Result<()> {
    let state = state_folder(folder);
    for name in files::names_in(&state) {
        if name.starts_with("metric-") {
            files::remove(&state.join(name))?;
        }
    }
    if !was_requeued() {
        files::remove(&Run::scratch(folder))?;
        files::remove(&tables_beside(&Run::scratch(folder)))?;
    }
    Ok(())
}
