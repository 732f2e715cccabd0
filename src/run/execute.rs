//! This file is the one way to carry out a run. It opens the run, does the work, writes the results
//! and translates the test sets.

use super::directory::Run;
use super::mode::{ForeignRun, RunMode, Verification};
use super::observer::NoObserver;
use super::plan::{Plan, Recovery};
use super::preference_fit::PreferenceFit;
use super::tuner::Tuner;
use super::{results, setup};
use crate::metric::ProgramHold;
use crate::search::{Coverage, Origin, Proposal};
use crate::store::lock::Lock;
use crate::testset::TestSystems;
use crate::util::error::Result;

/// This holds a run whose work is done. Its folder stays locked for as long as this value lives, so
/// that the caller can write a report there.
pub struct Executed {
    pub run: Run,
    _lock: Lock,
}

/// Creates or resumes the run in the plan's folder, and does the work that the mode names.
pub fn execute(plan: Plan, mut mode: RunMode) -> Result<Executed> {
    let recovery = plan.recovery;
    let mut tests = TestSystems::new(plan.test_sets.clone());
    let lock = Lock::acquire(&plan.folder)?;
    // A program that serves as feature, as metric and on the test sets is started only once.
    let mut programs = ProgramHold::take_if(matches!(mode, RunMode::Tune));
    let mut tuner = setup::open(plan, &mut mode, &mut tests)?;
    if !tests.sets.is_empty() {
        tuner.run.use_test_sets(&tests.sets)?;
    }

    match mode {
        RunMode::Tune => {
            tuner.tune(&mut NoObserver)?;
            // A program's last fault shows only as it ends, which it should before any result.
            if tests.sets.is_empty() {
                programs.end()?;
            }
            results::write_all(&tuner.run)?;
            log::info!(
                "result: {} (iteration {})",
                tuner.run.result_file().display(),
                tuner.run.selected()?
            );
        }
        RunMode::TuneInComparison(member) => {
            log::info!("{}", member.heading);
            tuner.tune(&mut NoObserver)?;
            results::write_all(&tuner.run)?;
        }
        RunMode::TuneAsDropIn(driver) => {
            let work_files = driver.begin(&mut tuner)?;
            tuner.tune(work_files)?;
            results::write_frontier(&tuner.run)?;
            driver.write_result(&tuner.run)?;
        }
        RunMode::Verify { wanted, iteration } => *iteration = verify(&mut tuner, wanted, recovery)?,
        RunMode::Import(foreign) => import(&mut tuner, foreign)?,
    }

    if !tests.sets.is_empty() {
        translate_test_sets(&mut tuner, &mut tests, recovery)?;
    }
    programs.end()?;
    Ok(Executed {
        run: tuner.run,
        _lock: lock,
    })
}

fn translate_test_sets(
    tuner: &mut Tuner,
    tests: &mut TestSystems,
    recovery: Recovery,
) -> Result<()> {
    tuner
        .run
        .translate_test_sets(tests, &tuner.recheck, recovery)
}

/// Decodes the wanted weights unless the run has done so, and returns their iteration.
fn verify(tuner: &mut Tuner, wanted: Verification, recovery: Recovery) -> Result<usize> {
    let fit = match wanted {
        Verification::Point(iteration) => PreferenceFit::Known(iteration),
        Verification::Preference(preference) => PreferenceFit::of(&tuner.session, preference),
    };
    tuner.scorer.check()?;
    match fit {
        PreferenceFit::Known(iteration) => {
            if let Some(proposal) = tuner.session.verification_of(iteration) {
                decode_on_request(tuner, proposal, recovery)?;
            }
            Ok(iteration)
        }
        PreferenceFit::New(mut proposal) => {
            proposal.coverage = Coverage::Whole;
            decode_on_request(tuner, proposal, recovery)?;
            Ok(tuner.run.decodes().len() - 1)
        }
    }
}

/// Decodes a proposal, and brings the results and the stored test sets up to date. The same point
/// stays the run's result.
fn decode_on_request(tuner: &mut Tuner, proposal: Proposal, recovery: Recovery) -> Result<()> {
    tuner.run.keep_result()?;
    tuner.evaluate(proposal)?;
    results::write_all(&tuner.run)?;
    let forecast = tuner.run.manifest.forecast.as_ref();
    if forecast.is_some_and(|forecast| forecast.expects_harm) && tuner.run.selected()? > 0 {
        log::warn!(
            "with this decode, no tuned point is expected to beat the start on new text; the \
             run's result stays as it is, and --select 0 writes the starting weights"
        );
    }
    let mut tests = TestSystems::new(tuner.run.test_sets()?);
    translate_test_sets(tuner, &mut tests, recovery)
}

/// Copies the steps of another program's run, and selects the weights that it returned.
fn import(tuner: &mut Tuner, foreign: ForeignRun) -> Result<()> {
    // The returned weights are decoded last, so a copy that has them has every step.
    let decodes = tuner.run.decodes();
    let is_complete = decodes.iter().any(|decode| decode.origin == Origin::Fit);
    if !is_complete {
        (foreign.adopt_steps)(tuner)?;
    }
    if let Some(result) = &foreign.result {
        if foreign.decode_result && tuner.session.iteration_of(result).is_none() {
            tuner.evaluate(Proposal::of_whole_set(result.clone(), Origin::Fit))?;
        }
        if let Some(iteration) = tuner.session.iteration_of(result)
            && tuner.run.settings().select.is_empty()
        {
            tuner.run.manifest.settings.select = iteration.to_string();
        }
    }
    tuner.run.manifest.stopped = Some("imported from Moses".to_owned());
    tuner.run.save()
}
