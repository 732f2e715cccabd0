//! PMO-PRO in batches, after the online tuners of Green et al. (2013) and Simianer et al. (2012).
//!
//! Each step fits on the pool, moves part of the way to that fit, and decodes one batch. What is left of the budget
//! goes to a few points along the frontier. `docs/methods.md` defines the method.

mod points;
mod schedule;
mod steps;

pub use points::{fit_preference, point_for, preference_of};
pub use schedule::{USUAL_BATCHES, advise_batches};

use crate::search::{Coverage, Next, Origin, Proposal, Session, Stop};
use schedule::Schedule;

fn start(session: &Session, coverage: Coverage) -> Next {
    Next::Evaluate(Proposal { coverage, ..Proposal::of_whole_set(session.start().clone(), Origin::Start) })
}

pub fn next_step(session: &Session) -> Proposal {
    steps::next(session, &Schedule::of(session))
}

pub fn propose(session: &Session) -> Next {
    let schedule = Schedule::of(session);
    let coverage = if schedule.verifies { Coverage::Whole } else { Coverage::Pool };
    if session.history().is_empty() {
        return start(session, if schedule.verifies { coverage } else { Coverage::Batch(schedule.batch(0)) });
    }
    if schedule.has_room_to_learn() {
        return Next::Evaluate(steps::next(session, &schedule));
    }
    if session.points().next().is_none() {
        return start(session, coverage);
    }
    if let Some(reason) = schedule.no_room_for_a_point().or_else(|| session.plan.stop.out_of_patience(&session.gains()))
    {
        return Next::Stop(reason);
    }
    match points::next(session, schedule.most_points()) {
        Some(candidate) => Next::Evaluate(Proposal { coverage, ..session.proposal(candidate) }),
        None if !schedule.verifies => Next::Stop(Stop::out_of_decodes(session.plan.budget)),
        None => Next::Stop("converged: every distinct point of the frontier has been decoded".to_owned()),
    }
}
