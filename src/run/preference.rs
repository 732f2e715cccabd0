//! Fresh weights for a trade-off that the user names after a run.

use super::{Recovery, Run, Setup, Start, TestSystems, restore, results};
use crate::data::features::Weights;
use crate::metric::{Gains, Preference, Scores};
use crate::search::{Selection, check_preference, propose_for};
use crate::util::error::Result;

pub enum Chosen {
    Iteration(usize),
    /// Not decoded.
    Estimate {
        weights: Weights,
        scores: Scores,
    },
}

/// The fresh point may turn out worse than one that the run had decoded already.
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
    let setup = Setup::with_corpus(run.settings().clone(), run.corpus()?, &run.folder)
        .with_recovery(recovery);
    let mut tuner = setup.open(Start::Resume, &mut ())?;
    let proposal = propose_for(&tuner.session, preference);
    if tuner.session.iteration_of(&proposal.weights).is_none() {
        tuner.evaluate(proposal)?;
        results::write_all(&tuner.run)?;
        tuner.run.translate_test_sets(
            &mut TestSystems::new(run.test_sets().to_vec()),
            &tuner.recheck,
            recovery,
        )?;
        if tuner.run.selected()? + 1 == tuner.run.decodes().len() {
            log::info!(
                "the new decode is now the run's result, {}",
                tuner.run.result_file().display()
            );
        }
    }
    *run = tuner.run;
    best_for(run, preference)
}
