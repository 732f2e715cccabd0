//! This file carries out a comparison. It takes in the finished runs, makes the planned ones, and
//! translates the test sets. Whatever is finished is kept, so the same command resumes it.

use super::comparison::{Comparison, ListedRun};
use super::finished::{check_has_decodes, runs_of_pmo};
use super::plan::ComparisonPlan;
use super::tuning;
use crate::check::trust;
use crate::metric::ProgramHold;
use crate::run::{self, Inputs, Recovery, Run, RunMode, Settings, Start};
use crate::store::lock::Lock;
use crate::system::recheck::Recheck;
use crate::testset::TestSystems;
use crate::util::error::{Result, refuse};
use crate::util::logging;
use std::io::Write;
use std::path::{Path, PathBuf};

/// Copies a working directory of Moses' driver into the comparison's folder `home`, as a run of
/// pmo, and gives the copy's path from there. The caller supplies it, since `compat` is a layer up.
pub type ImportMosesRun = fn(
    folder: &Path,
    settings: Settings,
    home: &Path,
    decode_result: bool,
    recovery: Recovery,
) -> Result<PathBuf>;

/// This holds a comparison whose work is done.
pub struct Compared {
    pub comparison: Comparison,
    /// Each run stands here with the name of its method, as `Comparison::runs` gives them.
    pub runs: Vec<(String, Run)>,
    /// The folder stays locked for as long as this lives, so that the caller can write a report.
    _lock: Lock,
}

pub fn execute(mut plan: ComparisonPlan, import: ImportMosesRun) -> Result<Compared> {
    if Run::exists(&plan.folder) {
        refuse!(
            format!("{} holds a single run", plan.folder.display()),
            "choose another --working-dir for the comparison"
        );
    }
    let lock = Lock::acquire(&plan.folder)?;
    // The folder must be as private as the finished runs, before anything of theirs is copied.
    for run in runs_of_pmo(&plan.finished) {
        trust::note_secrets(&run.settings().all_commands());
    }
    plan.settings.guard_folder(&plan.folder)?;

    // One process of each external metric serves all the runs.
    let mut programs = ProgramHold::take();
    let mut tests = TestSystems::new(plan.test_sets.clone());
    let inputs = load_and_check(&mut plan, &mut tests)?;
    let (mut entries, finished_runs) = take_in_finished_runs(&mut plan, import)?;
    entries.extend(plan.planned.iter().map(|planned| planned.entry()));

    let folder = &plan.folder;
    let mut comparison = Comparison::new(folder, entries, plan.reference_point, plan.settings);
    comparison.baseline = plan.baseline;
    comparison.tests_frontiers = plan.tests_frontiers;
    let sentences = match &inputs {
        Some(inputs) => Some(&inputs.corpus),
        None => plan.named_sentences.as_ref(),
    };
    comparison.check_comparable(&finished_runs, sentences, !tests.sets.is_empty())?;
    if let Some(earlier) = plan.earlier {
        comparison.succeed(earlier, &tests.sets)?;
    }
    comparison.held_out.use_sets(&tests.sets);
    comparison.settings.guard_folder(folder)?;
    comparison.save()?;

    let recheck = match &inputs {
        Some(inputs) => tuning::run_all(folder, &plan.planned, inputs, plan.recovery)?,
        None => Recheck::default(),
    };
    comparison.inherit_text_settings();
    comparison.save()?;

    logging::copy_to(&folder.join("pmo.log"))?;
    let runs = comparison.runs_reusing(finished_runs)?;
    comparison.translate_test_sets(&runs, &mut tests, &plan.present_system, &recheck)?;
    programs.end()?;
    Ok(Compared {
        comparison,
        runs,
        _lock: lock,
    })
}

/// Does what `--check` asks: it tries what `execute` would need, and changes nothing.
pub fn dry_run(plan: ComparisonPlan, out: &mut dyn Write) -> Result<()> {
    let mut tests = TestSystems::new(plan.test_sets.clone());
    check_finished_runs_can_be_tested(&plan, &mut tests)?;
    for run in runs_of_pmo(&plan.finished) {
        check_has_decodes(run)?;
        writeln!(out, "ok  {} holds a run", run.folder.display())?;
    }
    let Some(first_run) = plan.first_run else {
        return tests.describe(out);
    };
    let first_run = first_run
        .starting(Start::Resume, Recovery::default())
        .with_test_sets(plan.test_sets);
    run::dry_run(first_run, RunMode::Tune, out)
}

/// Loads the system that the planned runs share, if any are planned. It refuses, before any decode,
/// a finished run that could not be tested and a planned run that could not be resumed.
fn load_and_check(plan: &mut ComparisonPlan, tests: &mut TestSystems) -> Result<Option<Inputs>> {
    let mut decided = plan.settings.scoring.clone();
    let mut inputs = None;
    if let Some(first_run) = plan.first_run.take() {
        inputs = Some(run::load_shared_inputs(first_run, tests, &mut decided)?);
    }
    check_finished_runs_can_be_tested(plan, tests)?;
    plan.settings.scoring.inherit(&decided);
    for planned in &mut plan.planned {
        planned.settings.scoring.inherit(&decided);
    }
    if let Some(inputs) = &inputs {
        tuning::check_resumable(&plan.folder, &plan.planned, inputs, plan.recovery)?;
    }
    Ok(inputs)
}

fn check_finished_runs_can_be_tested(plan: &ComparisonPlan, tests: &mut TestSystems) -> Result<()> {
    if tests.sets.is_empty() {
        return Ok(());
    }
    for run in runs_of_pmo(&plan.finished) {
        plan.present_system
            .check_can_test(run, tests, &plan.settings, plan.earlier.as_ref())?;
    }
    Ok(())
}

/// Moves the finished runs out of the plan, and gives their entries and the runs themselves. A run
/// of pmo is read in its place, and one of Moses' driver in a converted copy.
fn take_in_finished_runs(
    plan: &mut ComparisonPlan,
    import: ImportMosesRun,
) -> Result<(Vec<ListedRun>, Vec<Run>)> {
    let mut entries = Vec::new();
    let mut runs = Vec::new();
    for finished in std::mem::take(&mut plan.finished) {
        let mut folder = finished.folder;
        if let Some(run) = finished.run {
            run.rely_on_scores(&plan.settings)?;
            check_has_decodes(&run)?;
            runs.push(run);
        } else {
            let settings = plan.settings.clone();
            let decode_result = !plan.test_sets.is_empty();
            folder = import(
                &folder,
                settings,
                &plan.folder,
                decode_result,
                plan.recovery,
            )?;
            runs.push(Run::open(&plan.folder.join(&folder))?);
        }
        entries.push(ListedRun {
            method: finished.method,
            folder,
        });
    }
    Ok((entries, runs))
}
