//! This file makes rounds of drawing paths from a decode's graphs and fitting weights on them.
//!
//! They are made when the decode arrives, and the paths are stored with its list. So no graph
//! outlives its step, and a resumed run needs none.

use crate::data::nbest::NbestList;
use crate::metric::SharedScorer;
use crate::search::{self, Session};
use crate::system::moses::Graphs;
use crate::util::error::Result;

/// Paths are drawn under the decode's own weights, and then under so many further fits.
const FITS: usize = 2;

/// Draws paths into the pool, and appends them to `added` too. The decode must be the latest that
/// the session has observed.
pub fn draw_and_fit(
    session: &mut Session,
    scorer: &SharedScorer,
    graphs: &Graphs,
    decoded: &NbestList,
    added: &mut NbestList,
) -> Result<()> {
    let mut weights = session
        .history()
        .last()
        .map(|evaluation| evaluation.proposal.weights.clone());
    for round in 0..=FITS {
        let Some(aimed_at) = &weights else { break };
        let paths = {
            let references = &scorer.borrow().corpus.references;
            let aim = search::aim_for_round(session, aimed_at, references, round);
            graphs.draw(decoded, &aim)?
        };
        let new = session.pool_mut().add_paths(&paths, &mut scorer.borrow())?;
        let plan = session.plan.clone();
        session.pool_mut().draw_sample(&plan.metrics);
        for (stored, new) in added.sentences.iter_mut().zip(new.sentences) {
            stored.append(new);
        }
        weights = if round < FITS {
            search::look_ahead(session)
        } else {
            None
        };
    }
    scorer.check()
}
