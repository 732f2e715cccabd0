//! Rebuilding a session from a run directory.

use super::Run;
use crate::check::statistics::SentenceGroups;
use crate::data::features::Weights;
use crate::data::nbest::{Candidates, Entry, NbestList};
use crate::metric::Scorer;
use crate::pool::{Placement, Pool};
use crate::search::{Coverage, Evaluation, Session};
use crate::util::error::Result;

fn empty_pool(run: &Run, scorer: &Scorer) -> Pool {
    Pool::new(
        run.system.layout().clone(),
        run.metrics(),
        scorer.reference_lengths(),
    )
}

pub fn add_list(
    pool: &mut Pool,
    list: &NbestList,
    sentences: &[usize],
    scorer: &mut Scorer,
) -> Result<Vec<Placement>> {
    let scored = pool.score(list, sentences, |hypotheses| scorer.measure(hypotheses))?;
    Ok(pool.add(scored, &scorer.metrics))
}

/// Pools the stored lists that the window holds once `coming` more have joined them.
pub fn refill_pool(
    run: &Run,
    session: &mut Session,
    scorer: &mut Scorer,
    coming: usize,
) -> Result<()> {
    let stored = session.history().len();
    let window = run.plan.method.drop_in.window;
    let first = window.map_or(0, |earlier| {
        (stored + coming).saturating_sub(earlier.saturating_add(1))
    });
    // The old pool goes first, so that two are never in memory.
    let mut pool = empty_pool(run, scorer);
    *session.pool_mut() = pool.clone();
    for (step, (Evaluation { proposal, .. }, slot)) in session
        .history()
        .iter()
        .zip(run.manifest.slots())
        .enumerate()
    {
        // The same order of sparse names as in an unbroken run, so that sums round alike.
        pool.number_sparse(proposal.weights.sparse.keys());
        if step >= first && proposal.coverage != Coverage::Pool {
            add_list(
                &mut pool,
                &run.added(slot)?,
                session.covered(&proposal.coverage),
                scorer,
            )?;
        }
    }
    *session.pool_mut() = pool;
    Ok(())
}

/// Scores the stored hypotheses again, since the metrics may have grown, and updates the run in
/// memory to match.
pub fn session(run: &mut Run, scorer: &mut Scorer) -> Result<Session<'static>> {
    if std::mem::replace(&mut run.manifest.signatures, scorer.signatures()).len()
        != run.metrics().len()
    {
        run.manifest.forecast = None;
        run.manifest.oracle.clear();
    }
    let mut session = Session::new(
        run.plan.clone(),
        empty_pool(run, scorer),
        run.system.starting_weights(),
    )?
    .exhaustive(run.system.is_exhaustive())
    .with_groups(SentenceGroups::find(&scorer.corpus, "the set `dev`"))
    .near_start(run.system.near_start());
    for slot in run.manifest.slots() {
        let proposal = run.proposal(slot)?;
        let translations = scorer.measure_first_best(
            &run.first_best_of(slot)?,
            session.covered(&proposal.coverage),
        )?;
        let decode = run.manifest.decode_mut(slot);
        decode.scores = scorer.metrics.corpus_scores(&translations.sums());
        session.observe(Evaluation {
            proposal,
            translations,
            seconds: decode.seconds.total(),
        });
    }
    refill_pool(run, &mut session, scorer, 0)?;
    Ok(session)
}

/// Each sentence's best stored hypothesis under these weights, without its sparse features. The
/// pool has no texts.
pub fn rerank_stored(run: &Run, weights: &Weights) -> Result<NbestList> {
    let mut best = vec![(f64::NEG_INFINITY, Candidates::default()); run.manifest.sentences];
    for slot in run.manifest.slots() {
        let list = run.added(slot)?;
        let sparse = list.sparse_weights(weights);
        for (candidates, best) in list.sentences.iter().zip(&mut best) {
            if let Some((row, score)) = candidates
                .best(&weights.dense, &sparse)
                .filter(|&(_, score)| score > best.0)
            {
                *best = (score, Candidates::default());
                best.1.push(Entry {
                    sparse: &[],
                    ..candidates.get(row)
                });
            }
        }
    }
    let sentences = best.into_iter().map(|(_, candidates)| candidates).collect();
    Ok(NbestList {
        layout: run.system.layout().clone(),
        sparse_names: Vec::new(),
        sentences,
    })
}
