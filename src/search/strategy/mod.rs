//! Which weights to decode next. A strategy is a pure function of the pool, the evaluations so far and
//! the seed, so a resumed run goes exactly as an unbroken one.

mod acquisition;
mod paper;
pub mod sweep;

use super::context::{Candidate, Context};
use super::{Proposal, Session, Strategy};

/// `None` if the strategy has nothing new to try. The session has evaluated its start.
pub fn propose(session: &Session) -> Option<Proposal> {
    let on_whole_set = |propose: fn(&Context) -> Option<Candidate>| {
        session.with_context(propose).map(|candidate| session.proposal(candidate))
    };
    match session.plan.method.strategy {
        Strategy::Paper => on_whole_set(paper::propose),
        Strategy::Sweep => on_whole_set(sweep::propose),
    }
}
