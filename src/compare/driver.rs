//! Carrying out a comparison. Whatever is finished is kept, so running it again resumes it.

use super::cache::Cached;
use super::{Entry, Planned};
use crate::run::{
    self, ComparisonMember, Inputs, Manifest, Plan, Recheck, Recovery, Run, RunMode, Start,
    check_unchanged, state_folder,
};
use crate::system::Decoder;
use crate::util::error::{Result, refuse};
use crate::util::files;
use std::path::Path;

impl Planned {
    pub fn entry(&self) -> Entry {
        Entry {
            method: self.method.clone(),
            folder: Path::new("runs").join(format!(
                "{}-{}",
                self.method.replace(':', "_"),
                self.number
            )),
        }
    }
}

/// Refuses, before anything is written, to go on with runs that would not be like the planned ones.
pub fn check_resumable(
    folder: &Path,
    planned: &[Planned],
    inputs: &Inputs,
    recovery: Recovery,
) -> Result<()> {
    for plan in planned {
        let folder = folder.join(plan.entry().folder);
        let Some(manifest) =
            Manifest::stored(&folder, recovery.repair)?.filter(Manifest::has_begun)
        else {
            continue;
        };
        let budget = plan.settings.plan()?.budget;
        let spent = manifest.passes().ceil() as usize;
        if spent > budget {
            refuse!(
                format!(
                    "{} has {spent} decodes already, more than its budget of {budget}",
                    folder.display()
                ),
                "add --decodes {spent}, or choose another --working-dir"
            );
        }
        match Run::open(&folder).and_then(|run| run.corpus().map(|_| run)) {
            // It is checked once it has been repaired.
            Err(_) if recovery.repair => {}
            run => check_unchanged(&run?, &plan.settings, inputs, recovery)?,
        }
    }
    Ok(())
}

/// All runs were made by one decoder, so any stored decode can speak for the rest.
fn recheck_of_runs(folder: &Path, planned: &[Planned], inputs: &Inputs) -> Recheck {
    // A damaged run is refused or repaired when its turn comes.
    let of_run = |plan: &Planned| {
        Recheck::of_run(
            &Run::stored(&folder.join(plan.entry().folder)).ok()??,
            inputs,
        )
        .ok()
    };
    planned
        .iter()
        .filter_map(of_run)
        .find(|recheck| !recheck.is_idle())
        .unwrap_or_default()
}

/// Returns a decoder that keeps its lists in the folder `lists`, for all the runs to share.
fn shared_decoder(
    folder: &Path,
    inputs: &Inputs,
    lists: &Path,
    recheck: &Recheck,
) -> Result<Option<Box<dyn Decoder>>> {
    // A fixed list is not cached, since reranking it is faster than reading the result.
    if inputs.system.is_exhaustive() {
        return Ok(None);
    }
    let decoder = inputs
        .system
        .decoder(&inputs.corpus, &Run::scratch(folder))?;
    let cached = Cached::new(decoder, inputs, lists, recheck.clone())?;
    Ok(Some(Box::new(cached)))
}

/// Gives the recheck that the runs shared, which is still to be made if they decoded nothing new.
pub fn run_all(
    folder: &Path,
    planned: &[Planned],
    inputs: &Inputs,
    recovery: Recovery,
) -> Result<Recheck> {
    let lists = state_folder(folder).join("lists");
    let recheck = recheck_of_runs(folder, planned, inputs);
    if recheck.is_idle() {
        // Nothing could show that the decoder still gives these.
        files::remove(&lists)?;
    }
    let mut decided = None;
    for (plan, position) in planned.iter().zip(1..) {
        let mut settings = plan.settings.clone();
        decided
            .iter()
            .for_each(|decided| settings.scoring.inherit(decided));
        let run_folder = folder.join(plan.entry().folder);
        let run_plan = Plan::with_corpus(settings, inputs.corpus.clone(), &run_folder)?
            .starting(Start::Resume, recovery);
        let member = ComparisonMember {
            system: inputs.system.clone(),
            decoder: shared_decoder(folder, inputs, &lists, &recheck)?,
            heading: format!(
                "run {position} of {}: {} {}",
                planned.len(),
                plan.method,
                plan.number
            ),
        };
        let executed = run::execute(run_plan, RunMode::TuneInComparison(member))?;
        decided = Some(executed.run.settings().scoring.clone());
    }
    Ok(recheck)
}
