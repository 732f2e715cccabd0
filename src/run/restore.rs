//! This file rebuilds a session and its pool from a run directory.

use super::Run;
use crate::check::statistics::SentenceGroups;
use crate::data::features::Weights;
use crate::data::nbest::{Candidates, Entry, NbestList};
use crate::metric::SharedScorer;
use crate::pool::{Placement, Pool, Sampler};
use crate::search::{Coverage, Evaluation, Session};
use crate::util::error::Result;

pub fn empty_pool(run: &Run, scorer: &SharedScorer) -> Pool {
    let reference_lengths = scorer.borrow().reference_lengths();
    let pool = Pool::new(
        run.system.layout().clone(),
        run.metrics(),
        reference_lengths,
    );
    let method = &run.plan.method;
    match method.sampled_share(run.metrics()) {
        Some(share) => pool.with_sampler(Sampler::new(share, method.seed, scorer)),
        None => pool,
    }
}

pub fn add_list(
    pool: &mut Pool,
    list: &NbestList,
    sentences: &[usize],
    scorer: &SharedScorer,
) -> Result<Vec<Placement>> {
    let mut scorer = scorer.borrow();
    let scope = pool.scope();
    let scored = pool.score(list, sentences, |new| scorer.measure_in(scope, new))?;
    Ok(pool.add(scored, &scorer.metrics))
}

/// Fills the pool afresh from the stored lists. If the drop-in keeps only a window of the latest
/// lists, room is left in it for `coming` more.
pub fn refill_pool(
    run: &Run,
    session: &mut Session,
    scorer: &SharedScorer,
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
    let steps = session.history().iter().zip(run.manifest.slots());
    for (step, (evaluation, slot)) in steps.enumerate() {
        let proposal = &evaluation.proposal;
        // Sparse names are numbered in the order of an unbroken run, so that sums round alike.
        pool.number_sparse(proposal.weights.sparse.keys());
        if step >= first && proposal.coverage != Coverage::Pool {
            add_list(
                &mut pool,
                &run.added(slot)?,
                session.covered(&proposal.coverage),
                scorer,
            )?;
        }
        if step >= first && pool.is_sampled() && proposal.is_pooled_as_step(step) {
            pool.note_choices(&run.first_best_of(slot)?);
        }
    }
    // A list that is still to come changes the sample, so whoever adds that list draws it.
    if coming == 0 {
        pool.draw_sample(run.metrics());
    }
    *session.pool_mut() = pool;
    scorer.check()
}

/// Scores the stored hypotheses again, since the metrics may have grown, and updates the run in
/// memory to match.
pub fn session(run: &mut Run, scorer: &SharedScorer) -> Result<Session<'static>> {
    let start = run.decodes().first();
    let has_new_metrics = start.is_some_and(|start| start.scores.len() != run.metrics().len());
    run.manifest.signatures = scorer.borrow().signatures();
    if has_new_metrics {
        run.manifest.forecast = None;
        run.manifest.kept_result = None;
        run.manifest.oracle.clear();
    }
    let groups = SentenceGroups::find(&scorer.borrow().corpus, "the set `dev`");
    let mut session = Session::new(
        run.plan.clone(),
        empty_pool(run, scorer),
        run.system.starting_weights(),
    )?
    .on_fixed_list(run.system.is_fixed_list())
    .with_groups(groups)
    .with_sets(&scorer.borrow().corpus.sets)
    .near_start(run.system.near_start());
    run.tell_of_added_features(&mut session)?;
    for slot in run.manifest.slots() {
        let proposal = run.proposal(slot)?;
        let translations = scorer.borrow().measure_first_best_in(
            proposal.scope(),
            &run.first_best_of(slot)?,
            session.covered(&proposal.coverage),
        )?;
        let decode = run.manifest.decode_mut(slot);
        decode.set_scores(&session.plan.metrics, &proposal.coverage, &translations);
        session.observe(Evaluation {
            proposal,
            translations,
            seconds: decode.seconds.total(),
        });
    }
    refill_pool(run, &mut session, scorer, 0)?;
    Ok(session)
}

/// Finds each sentence's best stored hypothesis under these weights, and leaves out its sparse
/// features. It reads the stored lists, since a pool need not keep text.
pub fn rerank_stored(run: &Run, weights: &Weights) -> Result<NbestList> {
    let mut best = vec![(f64::NEG_INFINITY, Candidates::default()); run.manifest.sentences];
    for slot in run.manifest.slots() {
        let list = run.added(slot)?;
        let sparse = list.sparse_weights(weights);
        for (candidates, best) in list.sentences.iter().zip(&mut best) {
            if let Some((row, score)) = candidates.best(&weights.dense, &sparse)
                && score > best.0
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
