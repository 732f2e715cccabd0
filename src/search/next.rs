//! This file decides what a session does next: what its strategy proposes, and last of all a decode
//! of the result.

use super::cross_validation::measure_forecast;
use super::method::Strategy;
use super::session::{Next, Proposal, Session};
use super::strategy::{self, online};

/// Proposes to decode the result, if it is still an estimate and there is room to decode it.
fn result_to_verify(session: &Session) -> Option<Proposal> {
    if session.plan.method.strategy != Strategy::Online || !online::may_verify(session) {
        return None;
    }
    let result = session
        .plan
        .choose(&session.gains(), measure_forecast(session).as_ref())
        .ok()?;
    session.verification_of(result)
}

pub fn propose(session: &Session) -> Next {
    match strategy::propose(session) {
        Next::Stop(reason) => result_to_verify(session).map_or(Next::Stop(reason), Next::Evaluate),
        next => next,
    }
}
