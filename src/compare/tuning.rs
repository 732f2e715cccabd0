//! This file makes the runs that a comparison has planned, on the one system that they share.

use super::methods::PlannedRun;
use super::shared_decoder::{SharedDecoder, remove_shared_lists};
use crate::metric::Scoring;
use crate::run::{
    self, ComparisonMember, Inputs, Manifest, Plan, Recovery, Run, RunMode, Start, check_unchanged,
};
use crate::system::Decoder;
use crate::system::recheck::Recheck;
use crate::util::error::{Result, refuse};
use std::path::Path;

/// Refuses, before anything is written, to go on with runs that would not be like the planned ones.
pub(super) fn check_resumable(
    folder: &Path,
    planned: &[PlannedRun],
    inputs: &Inputs,
    recovery: Recovery,
) -> Result<()> {
    for planned in planned {
        let run_folder = folder.join(planned.entry().folder);
        let manifest = match Manifest::stored(&run_folder, recovery.repair)? {
            Some(manifest) if manifest.has_begun() => manifest,
            _ => continue,
        };
        let budget = planned.settings.search_plan()?.budget;
        let spent = manifest.passes().ceil() as usize;
        if spent > budget {
            refuse!(
                format!(
                    "{} has {spent} decodes already, more than its budget of {budget}",
                    run_folder.display()
                ),
                "add --decodes {spent}, or choose another --working-dir"
            );
        }
        match open_with_whole_corpus(&run_folder) {
            Ok(run) => check_unchanged(&run, &planned.settings, inputs, recovery)?,
            // A damaged run is checked once it has been repaired.
            Err(_) if recovery.repair => {}
            Err(damage) => return Err(damage),
        }
    }
    Ok(())
}

fn open_with_whole_corpus(folder: &Path) -> Result<Run> {
    let run = Run::open(folder)?;
    run.corpus()?;
    Ok(run)
}

/// Prepares the recheck, which tests that the decoder still gives its stored translations. All runs
/// were made by one decoder, so the first run that has a decode to recheck serves for all.
fn recheck_of_runs(folder: &Path, planned: &[PlannedRun], inputs: &Inputs) -> Recheck {
    for planned in planned {
        // An error is passed over here, since a damaged run is refused or repaired later.
        if let Ok(Some(run)) = Run::stored(&folder.join(planned.entry().folder))
            && let Ok(recheck) = Recheck::of_run(&run, inputs)
            && !recheck.is_idle()
        {
            return recheck;
        }
    }
    Recheck::default()
}

/// Makes or resumes each run. It gives the recheck that the runs shared, which is still to be made
/// if they decoded nothing new.
pub(super) fn run_all(
    folder: &Path,
    planned_runs: &[PlannedRun],
    inputs: &Inputs,
    recovery: Recovery,
) -> Result<Recheck> {
    let recheck = recheck_of_runs(folder, planned_runs, inputs);
    if recheck.is_idle() {
        // With no stored decode to recheck, nothing could show that the decoder still gives the
        // shared lists, so they are removed.
        remove_shared_lists(folder)?;
    }
    // The first decode of the first run decides the text settings for all.
    let mut decided: Option<Scoring> = None;
    for (planned, position) in planned_runs.iter().zip(1..) {
        let mut settings = planned.settings.clone();
        if let Some(decided) = &decided {
            settings.scoring.inherit(decided);
        }
        let run_folder = folder.join(planned.entry().folder);
        let plan = Plan::with_corpus(settings, inputs.corpus.clone(), &run_folder)?
            .starting(Start::Resume, recovery);
        // A fixed list is not cached, since reranking it is faster than reading the result.
        let mut decoder: Option<Box<dyn Decoder>> = None;
        if !inputs.system.is_fixed_list() {
            let shared = SharedDecoder::new(folder, inputs, recheck.clone())?;
            decoder = Some(Box::new(shared));
        }
        let member = ComparisonMember {
            system: inputs.system.clone(),
            decoder,
            heading: format!(
                "run {position} of {}: {} {}",
                planned_runs.len(),
                planned.method,
                planned.number
            ),
        };
        let executed = run::execute(plan, RunMode::TuneInComparison(member))?;
        decided = Some(executed.run.settings().scoring.clone());
    }
    Ok(recheck)
}
