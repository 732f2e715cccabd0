//! A strategy decides which weights to decode next. It is a pure function of the pool, the
//! evaluations so far and the seed, so a resumed run goes exactly as an unbroken one.

pub mod online;
pub mod paper;

use super::method::Strategy;
use super::session::{Next, Session};
use crate::data::features::Weights;

pub fn propose(session: &Session) -> Next {
    match session.plan.method.strategy {
        Strategy::Online => online::propose(session),
        Strategy::Paper => paper::propose(session),
    }
}

/// Returns the weights that the strategy would try next, whatever the budget and the clock say.
/// There are none if it has converged.
pub fn look_ahead(session: &Session) -> Option<Weights> {
    match session.plan.method.strategy {
        Strategy::Online => Some(online::next_step(session).weights),
        Strategy::Paper => Some(paper::next_fit(session)?.weights),
    }
}
