//! Rounds of drawing paths from a decode's graphs and fitting on them.
//!
//! They are made when the decode arrives, and the paths are stored with its list. So no graph
//! outlives its step, and a resumed run needs none.

use crate::data::nbest::NbestList;
use crate::metric::Scorer;
use crate::search::{self, Session};
use crate::system::moses::Graphs;
use crate::util::error::Result;

/// The fits that a decode's graphs answer, after the draw under its own weights.
const FITS: usize = 2;

/// The session must have the decode as its latest. The paths that join the pool also go to `added`.
pub fn draw_and_fit(
    session: &mut Session,
    scorer: &mut Scorer,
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
        let paths = graphs.draw(
            decoded,
            &search::aim_for_round(session, aimed_at, &scorer.corpus.references, round),
        )?;
        let new = session.pool_mut().add_paths(&paths, scorer)?;
        added
            .sentences
            .iter_mut()
            .zip(new.sentences)
            .for_each(|(stored, new)| stored.append(new));
        weights = if round < FITS {
            search::look_ahead(session)
        } else {
            None
        };
    }
    Ok(())
}
