//! This file fits fresh weights for a trade-off that the user names after a run.

use super::directory::Run;
use super::execute::execute;
use super::manifest::Decode;
use super::mode::{RunMode, Verification};
use super::plan::{Plan, Recovery, Start};
use super::preference_fit::PreferenceFit;
use super::{restore, results};
use crate::data::features::Weights;
use crate::metric::{Gains, Preference, Scores, SharedScorer};
use crate::search::{
    Coverage, Evaluation, Selection, Strategy, check_preference, fit_selection, measure_forecast,
};
use crate::store::lock::Lock;
use crate::util::error::Result;
use std::time::Instant;

/// The user gets these weights for a trade-off.
pub enum Chosen {
    /// The run holds the weights as this iteration.
    Iteration(usize),
    /// These weights have not been decoded, so their scores come from reranking the pool.
    Estimate { weights: Weights, scores: Scores },
}

/// Fits on the stored pool, and leaves the run as it is.
pub fn fit_preference(run: &mut Run, preference: &Preference) -> Result<Chosen> {
    check_preference(preference, run.metrics())?;
    let scorer = SharedScorer::new(Run::scorer(&run.folder, run.settings(), run.corpus()?)?);
    let session = restore::session(run, &scorer)?;
    let fit = PreferenceFit::of(&session, preference);
    scorer.finish()?;
    Ok(match fit {
        PreferenceFit::Known(iteration) => Chosen::Iteration(iteration),
        PreferenceFit::New(proposal) => Chosen::Estimate {
            weights: proposal.weights,
            scores: run
                .metrics()
                .scores_of_gains(&proposal.estimate.unwrap_or_default()),
        },
    })
}

/// Decodes a point unless it has been decoded, and returns its iteration.
pub fn verify(run: &mut Run, wanted: Verification, recovery: Recovery) -> Result<usize> {
    match wanted {
        Verification::Point(iteration) if !run.decodes()[iteration].estimated => {
            return Ok(iteration);
        }
        Verification::Point(_) => {}
        Verification::Preference(preference) => check_preference(preference, run.metrics())?,
    }
    let plan = Plan::with_corpus(run.settings().clone(), run.corpus()?, &run.folder)?
        .starting(Start::Resume, recovery);
    let mut iteration = 0;
    let mode = RunMode::Verify {
        wanted,
        iteration: &mut iteration,
    };
    *run = execute(plan, mode)?.run;
    Ok(iteration)
}

/// On a finished online run, fits weights to a selection's constraints. If they meet it better than
/// any point of the run, they are added as an estimate. The run's result stays as it is.
pub fn fit_constraints(run: &mut Run, selection: &Selection) -> Result<()> {
    if !can_fit_constraints(run) || !selection.has_constraints() {
        return Ok(());
    }
    let _lock = Lock::acquire(&run.folder)?;
    // The run is read again, since another command may have changed it before the lock was taken.
    // The fresh copy is the one to save, because `run` holds the present command's options, which
    // must not be stored.
    let mut stored = Run::open(&run.folder)?;
    if can_fit_constraints(&stored) && add_fitted_point(&mut stored, selection)? {
        stored.manifest.settings = run.settings().clone();
        *run = stored;
    }
    Ok(())
}

fn can_fit_constraints(run: &Run) -> bool {
    run.plan.method.strategy == Strategy::Online
        && run.manifest.stopped.is_some()
        && run.manifest.forecast.is_some()
}

/// Fits a point to the selection, and may add it to the run and save the run. Returns whether a
/// point was added.
fn add_fitted_point(run: &mut Run, selection: &Selection) -> Result<bool> {
    run.settings().guard_folder(&run.folder)?;
    run.keep_result()?;
    let scorer = SharedScorer::new(Run::scorer(&run.folder, run.settings(), run.corpus()?)?);
    let mut session = restore::session(run, &scorer)?;
    let began = Instant::now();
    let fitted = fit_selection(&session, selection);
    scorer.check()?;
    let Some(mut proposal) = fitted else {
        return Ok(false);
    };
    if session.point_with(&proposal.weights).is_some() {
        return Ok(false);
    }
    // The point is an estimate even on a fixed list, since only --verify translates the test sets.
    proposal.coverage = Coverage::Pool;
    let stand_in = proposal.stand_in.as_ref().unwrap_or(&proposal.weights);
    let first_best = restore::rerank_stored(run, stand_in)?;
    let translations = scorer
        .borrow()
        .measure_first_best(&first_best, session.sentences())?;
    let mut decode = Decode::of(&session, &proposal, &translations);
    decode.seconds.pmo = began.elapsed().as_secs_f64();
    session.observe(Evaluation {
        proposal: proposal.clone(),
        translations: translations.clone(),
        seconds: decode.seconds.total(),
    });

    let iteration = run.decodes().len();
    let forecast = measure_forecast(&session);
    scorer.finish()?;
    let mut gains: Vec<Gains> = run.gains();
    gains.push(run.metrics().gains(&decode.scores));
    if run.plan.choose_by(selection, &gains, forecast.as_ref())? != iteration {
        return Ok(false);
    }
    let nothing_pooled = first_best.with_sentences(Vec::new());
    run.store_next(&proposal, &first_best, &nothing_pooled, &translations)?;
    run.manifest.decodes.push(decode);
    run.manifest.forecast = forecast;
    run.save()?;
    results::write_point(run, iteration)?;
    Ok(true)
}
