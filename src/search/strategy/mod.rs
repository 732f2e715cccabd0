//! Which weights to decode next. A strategy is a pure function of the pool, the evaluations so far and
//! the seed, so a resumed run goes exactly as an unbroken one.

mod acquisition;
pub mod online;
mod paper;
pub mod sweep;

use super::context::{Candidate, Context};
use super::{Next, Origin, Proposal, Session, Strategy};
use crate::data::features::Weights;

const CONVERGED: &str = "converged: the method has no weights left to try that were not decoded already";

/// For the strategies that decode the whole set at every step.
fn iterate(session: &Session, propose: fn(&Context) -> Option<Candidate>) -> Next {
    let seconds: Vec<f64> = session.history().iter().map(|evaluation| evaluation.seconds).collect();
    if let Some(reason) = session.plan.stop.reason(session.plan.budget, &session.gains(), &seconds) {
        return Next::Stop(reason);
    }
    if session.history().is_empty() {
        return Next::Evaluate(Proposal::of_whole_set(session.start().clone(), Origin::Start));
    }
    match session.with_context(propose) {
        Some(candidate) => Next::Evaluate(session.proposal(candidate)),
        None => Next::Stop(CONVERGED.to_owned()),
    }
}

pub fn propose(session: &Session) -> Next {
    match session.plan.method.strategy {
        Strategy::Online => online::propose(session),
        Strategy::Sweep => iterate(session, sweep::propose),
        Strategy::Paper => iterate(session, paper::propose),
    }
}

/// The weights that the strategy would try next if nothing stopped it, and so whatever the budget and the clock say.
pub fn look_ahead(session: &Session) -> Option<Weights> {
    let candidate = match session.plan.method.strategy {
        Strategy::Online => return Some(online::next_step(session).weights),
        Strategy::Sweep => session.with_context(sweep::propose),
        Strategy::Paper => session.with_context(paper::propose),
    };
    candidate.map(|candidate| session.pool().name(&candidate.weights))
}

pub fn fit_preference(session: &Session, preference: &[f64]) -> Candidate {
    match session.plan.method.strategy {
        Strategy::Online => online::fit_preference(session, preference),
        Strategy::Sweep | Strategy::Paper => session.with_context(|context| sweep::fit_preference(context, preference)),
    }
}
