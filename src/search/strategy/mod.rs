//! A strategy decides which weights to decode next. It is a pure function of the pool, the
//! evaluations so far and the seed, so a resumed run goes exactly as an unbroken one.

pub mod online;
mod paper;

use super::method::Strategy;
use super::origin::Origin;
use super::plan::SearchPlan;
use super::session::{Next, Proposal, Session};
use crate::data::features::Weights;
use crate::metric::Preference;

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

/// Proposes fresh weights for a preference that the user names after a run of either strategy.
pub fn propose_for(session: &Session, preference: &Preference) -> Proposal {
    let fitted = online::fit_preference(session, preference);
    Proposal {
        origin: Origin::Requested(preference.clone()),
        ..session.proposal(fitted)
    }
}

/// This is a way of fitting that can be repeated on other sentences, as the forecast needs.
#[derive(Clone, PartialEq)]
pub enum FitKind {
    ForPreference(Preference),
    Classic { corrects_length: bool },
}

impl FitKind {
    /// Tells how a point was fitted. The start, and weights from another tuner, have no such fit.
    pub fn of(plan: &SearchPlan, origin: &Origin) -> Option<Self> {
        let is_classic = plan.method.strategy == Strategy::Paper;
        match origin {
            Origin::Fit if is_classic => Some(Self::Classic {
                corrects_length: false,
            }),
            Origin::FitWithLength if is_classic => Some(Self::Classic {
                corrects_length: true,
            }),
            _ => online::preference_of(plan, origin).map(Self::ForPreference),
        }
    }
}

/// Fits in this way on the session's sentences, setting out from the run's start.
pub fn repeat_fit(session: &Session, fit: &FitKind) -> Proposal {
    match fit {
        FitKind::ForPreference(preference) => {
            session.proposal(online::point_for(session, preference))
        }
        FitKind::Classic { corrects_length } => paper::fit_from_start(session, *corrects_length),
    }
}
