//! The online strategy runs PMO-PRO in batches, after the online tuners of Green et al. (2013) and
//! Simianer et al. (2012).
//!
//! Each step fits on the pool, moves part of the way to that fit, and decodes one batch. What is
//! left of the budget goes to a few points along the frontier. `docs/methods.md` defines the
//! method.

mod points;
mod preferences;
mod schedule;
mod steps;

pub use points::{fit_preference, point_for};
pub use preferences::preference_of;
pub use schedule::{DEFAULT_BATCHES, advise_batches};

use crate::search::origin::Origin;
use crate::search::session::{Coverage, Next, Proposal, Session};
use crate::search::stop::Stop;
use schedule::Schedule;

fn evaluate_start(session: &Session, coverage: Coverage) -> Next {
    let proposal = Proposal::of_whole_set(session.start().clone(), Origin::Start);
    Next::Evaluate(Proposal {
        coverage,
        ..proposal
    })
}

/// Proposes the next step of learning, whether or not the budget has room for it.
pub fn next_step(session: &Session) -> Proposal {
    steps::next(session, &Schedule::of(session))
}

pub fn propose(session: &Session) -> Next {
    let schedule = Schedule::of(session);
    let point_coverage = if schedule.verifies {
        Coverage::Whole
    } else {
        Coverage::Pool
    };
    if session.history().is_empty() {
        if schedule.verifies {
            return evaluate_start(session, Coverage::Whole);
        }
        return evaluate_start(session, Coverage::Batch(schedule.batch(0)));
    }
    if schedule.has_room_to_learn() {
        return Next::Evaluate(steps::next(session, &schedule));
    }
    // Under --no-verify the start has only been decoded on a batch, and is not yet a point.
    if session.points().next().is_none() {
        return evaluate_start(session, point_coverage);
    }
    if let Some(reason) = schedule.no_room_for_a_point() {
        return Next::Stop(reason);
    }
    if let Some(reason) = session.plan.stop.out_of_patience(&session.gains()) {
        return Next::Stop(reason);
    }
    match points::next(session, schedule.max_points()) {
        Some(fitted) => Next::Evaluate(Proposal {
            coverage: point_coverage,
            ..session.proposal(fitted)
        }),
        None if schedule.verifies => Next::Stop(
            "converged: every distinct point of the frontier has been decoded".to_owned(),
        ),
        None => Next::Stop(Stop::out_of_decodes(session.plan.budget)),
    }
}
