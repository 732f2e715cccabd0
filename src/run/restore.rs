//! Rebuilding a session from a run directory.

use super::Run;
use crate::data::nbest::NbestList;
use crate::metric::Scorer;
use crate::pool::{Placement, Pool};
use crate::search::{Evaluation, Proposal, Session};
use crate::util::error::Result;

fn empty_pool(run: &Run, scorer: &Scorer) -> Pool {
    Pool::new(run.system.layout().clone(), run.metrics(), scorer.reference_lengths())
}

pub fn add_list(pool: &mut Pool, list: &NbestList, sentences: &[usize], scorer: &mut Scorer) -> Result<Vec<Placement>> {
    let scored = pool.score(list, sentences, |hypotheses| scorer.measure(hypotheses))?;
    Ok(pool.add(scored, &scorer.metrics))
}

/// Pools the stored lists that the window holds once `coming` more have joined them.
pub fn refill_pool(run: &Run, session: &mut Session, scorer: &mut Scorer, coming: usize) -> Result<()> {
    let (stored, window) = (session.history().len(), run.plan.method.drop_in.window);
    let first = window.map_or(0, |earlier| (stored + coming).saturating_sub(earlier.saturating_add(1)));
    // The old pool goes first, so that two are never in memory.
    let mut pool = empty_pool(run, scorer);
    *session.pool_mut() = pool.clone();
    for (iteration, Evaluation { proposal, .. }) in session.history().iter().enumerate() {
        // The same order of sparse names as in an unbroken run, so that sums round alike.
        pool.number_sparse(proposal.weights.sparse.keys());
        if iteration >= first {
            add_list(&mut pool, &run.added(iteration)?, session.covered(&proposal.coverage), scorer)?;
        }
    }
    *session.pool_mut() = pool;
    Ok(())
}

/// Scores the stored hypotheses again, since the metrics may have grown, and updates the run in memory to match.
pub fn session(run: &mut Run, scorer: &mut Scorer) -> Result<Session<'static>> {
    run.manifest.signatures = scorer.signatures();
    let mut session = Session::new(run.plan.clone(), empty_pool(run, scorer), run.system.starting_weights())?;
    for iteration in 0..run.decodes().len() {
        let translations = scorer.measure_first_best(&run.first_best(iteration)?, session.sentences())?;
        let proposal = Proposal::of_whole_set(run.weights(iteration)?, run.decodes()[iteration].origin.clone());
        let decode = &mut run.manifest.decodes[iteration];
        decode.scores = scorer.metrics.corpus_scores(&translations.sums());
        session.observe(Evaluation { proposal, translations, seconds: decode.seconds.total() });
    }
    refill_pool(run, &mut session, scorer, 0)?;
    Ok(session)
}
