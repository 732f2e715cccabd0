//! This file fits fresh weights for a trade-off that the user names after a run.

use super::directory::Run;
use super::execute::execute;
use super::mode::RunMode;
use super::plan::{Plan, Recovery, Start};
use super::restore;
use crate::data::features::Weights;
use crate::metric::{Gains, Preference, Scores};
use crate::search::{Selection, check_preference, propose_for};
use crate::util::error::Result;

/// The user gets these weights for a trade-off.
pub enum Chosen {
    /// The run holds the weights as this iteration.
    Iteration(usize),
    /// These weights have not been decoded, so their scores come from reranking the pool.
    Estimate { weights: Weights, scores: Scores },
}

/// Chooses among all decoded points, since a fresh one may turn out worse than an earlier one.
fn best_for(run: &Run, preference: &Preference) -> Result<Chosen> {
    let decoded: Vec<usize> = (0..run.decodes().len())
        .filter(|&at| !run.decodes()[at].estimated)
        .collect();
    let gains: Vec<Gains> = decoded
        .iter()
        .map(|&at| run.metrics().gains(&run.decodes()[at].scores))
        .collect();
    Ok(Chosen::Iteration(
        decoded[Selection::best(preference.clone()).choose(&gains)?],
    ))
}

/// Fits on the stored pool, and leaves the run as it is.
pub fn fit_preference(run: &mut Run, preference: &Preference) -> Result<Chosen> {
    check_preference(preference, run.metrics())?;
    let mut scorer = Run::scorer(&run.folder, run.settings(), run.corpus()?)?;
    let session = restore::session(run, &mut scorer)?;
    let proposal = propose_for(&session, preference);
    if session.iteration_of(&proposal.weights).is_some() {
        return best_for(run, preference);
    }
    let scores = run
        .metrics()
        .scores_of_gains(&proposal.estimate.unwrap_or_default());
    Ok(Chosen::Estimate {
        weights: proposal.weights,
        scores,
    })
}

/// Fits, decodes, and adds the point to the run.
pub fn verify_preference(
    run: &mut Run,
    preference: &Preference,
    recovery: Recovery,
) -> Result<Chosen> {
    check_preference(preference, run.metrics())?;
    let plan = Plan::with_corpus(run.settings().clone(), run.corpus()?, &run.folder)?
        .starting(Start::Resume, recovery);
    *run = execute(plan, RunMode::Verify(preference))?.run;
    best_for(run, preference)
}
