//! The online strategy is PMO-PRO in batches, after the online tuners of Green et al. (2013) and
//! Simianer et al. (2012).
//!
//! Each step fits on the pool, moves part of the way to that fit, and decodes one batch. Then a
//! curve of weights is fitted on the pool, and its points are scored there, with no decode.
//! `docs/methods.md` defines the method.

mod curve;
mod ends;
mod fit;
mod preferences;
mod schedule;
mod sparse;
mod steps;

pub use curve::{Estimator, fit_selection, with_estimator};
pub use fit::fit_main_objective;
pub use preferences::preference_of;
pub use schedule::{DEFAULT_BATCHES, advise_batches};
pub use sparse::{CAUTIOUS_PENALTY, chosen_penalty};

use crate::search::origin::Origin;
use crate::search::session::{Coverage, Next, Proposal, Session};
use crate::search::stop::Stop;
use crate::search::trust::Trust;
use schedule::Schedule;

/// Proposes the next step of learning, whether or not the budget has room for it.
pub fn next_step(session: &Session) -> Proposal {
    steps::next(session, &Schedule::of(session), &Trust::of(session))
}

/// Tells whether the run decodes its result, and the budget and the clock leave room for that.
pub fn may_verify(session: &Session) -> bool {
    let schedule = Schedule::of(session);
    schedule.verifies && schedule.has_room_for_a_pass()
}

fn start(session: &Session, coverage: Coverage) -> Proposal {
    Proposal {
        coverage,
        ..Proposal::of_whole_set(session.start().clone(), Origin::Start)
    }
}

/// Returns the first point that the session lacks: of the curve, or else of plain MBR.
fn next_point(session: &Session) -> Option<Proposal> {
    let curve = session
        .fitted()
        .curve
        .get_or_init(|| curve::fit_curve(session));
    let is_new = |point: &&Proposal| {
        session
            .points()
            .all(|known| known.proposal.weights != point.weights)
    };
    curve
        .iter()
        .chain(session.mbr_points())
        .find(is_new)
        .cloned()
}

pub fn propose(session: &Session) -> Next {
    let plan = &session.plan;
    let schedule = Schedule::of(session);
    if session.history().is_empty() {
        let coverage = if schedule.verifies {
            Coverage::Whole
        } else {
            Coverage::Batch(schedule.batch(0))
        };
        return Next::Evaluate(start(session, coverage));
    }
    let trust = Trust::of(session);
    let is_out_of_patience =
        plan.stop.patience > 0 && trust.batches_without_gain >= plan.stop.patience;
    if schedule.owes_first_pass() || schedule.has_room_to_learn() && !is_out_of_patience {
        return Next::Evaluate(steps::next(session, &schedule, &trust));
    }
    // Under --no-verify the start has only been decoded on a batch, and is not yet a point.
    if session.points().next().is_none() {
        let stand_in = with_estimator(session, |estimator| estimator.stand_in(session.start()));
        return Next::Evaluate(Proposal {
            stand_in: Some(stand_in),
            ..start(session, Coverage::Pool)
        });
    }
    if schedule.has_room_for_a_point()
        && let Some(point) = next_point(session)
    {
        return Next::Evaluate(point);
    }
    Next::Stop(
        if session.is_fixed_list() && schedule.has_room_for_a_point() {
            "converged: every distinct point of the curve has been scored".to_owned()
        } else if is_out_of_patience {
            format!(
                "the last {} batches gained nothing",
                trust.batches_without_gain
            )
        } else if schedule.is_short_of_time() {
            plan.stop.out_of_time()
        } else if let Some(enough) = schedule.budget_to_learn_more() {
            format!(
                "the budget of {} decodes leaves one pass, and a further batch needs another to \
                 decode its result; --decodes {enough} lets the run learn more",
                plan.budget
            )
        } else {
            Stop::out_of_decodes(plan.budget)
        },
    )
}
