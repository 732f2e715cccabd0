//! This file chooses the penalty on sparse features by cross-validation. Thousands of them can fit
//! the noise of a small development set, and then do harm on new text.

use super::fit::{fit_main_objective, optimizer_of_curve};
use crate::metric::SentenceStatistics;
use crate::optimizer::SparsePenalty;
use crate::search::folds::{held_out_choices, number_of_folds};
use crate::search::paired::PairedChange;
use crate::search::session::Session;

/// These penalties are tried, from the strongest to the weakest.
const PENALTIES: [SparsePenalty; 4] = [
    SparsePenalty::LeftOut,
    SparsePenalty::Times(100.0),
    SparsePenalty::Times(10.0),
    SparsePenalty::Times(1.0),
];
/// This penalty holds where none is chosen: in the steps, which would be slow if each one
/// cross-validated, and in a run without folds.
pub const CAUTIOUS_PENALTY: SparsePenalty = SparsePenalty::Times(100.0);

/// A trial holds what fits under one penalty chose on the sentences that they had not seen.
struct Trial {
    penalty: SparsePenalty,
    choices: SentenceStatistics,
    value: f64,
}

impl Trial {
    fn run(session: &Session, folds: usize, penalty: SparsePenalty) -> Self {
        let plan = &session.plan;
        let choices = held_out_choices(session, folds, |learner| {
            fit_main_objective(learner, optimizer_of_curve(plan), penalty)
        });
        let main = plan.method.main_preference(&plan.metrics);
        Self {
            penalty,
            value: main.value_of(&session.gains_of(&choices)),
            choices,
        }
    }

    /// Tells whether this trial is more than a standard error below the other.
    fn is_clearly_below(&self, other: &Self, session: &Session) -> bool {
        let plan = &session.plan;
        let main = plan.method.main_preference(&plan.metrics);
        PairedChange::on_whole_set(session, &other.choices, &self.choices, &main)
            .is_loss_beyond(1.0)
    }
}

/// Takes the strongest penalty that is within a standard error of the best, since a decoder can
/// follow a wrong weight much further than the pool shows.
fn cross_validate(session: &Session, folds: usize) -> SparsePenalty {
    let mut trials: Vec<Trial> = Vec::new();
    let mut best = 0;
    for penalty in PENALTIES {
        trials.push(Trial::run(session, folds, penalty));
        let latest = trials.len() - 1;
        if trials[latest].value > trials[best].value {
            best = latest;
        } else if latest > 1 && trials[latest].is_clearly_below(&trials[best], session) {
            // The fits have begun to overfit, and a weaker penalty would do so more. The first two
            // trials are so alike that a loss between them may be chance.
            break;
        }
    }
    let is_as_good = |trial: &&Trial| !trial.is_clearly_below(&trials[best], session);
    let chosen = trials.iter().find(is_as_good).unwrap_or(&trials[best]);
    chosen.penalty
}

/// Returns the penalty that cross-validation chooses for the curve. There is none if the pool has
/// no sparse features, or the run has no folds.
pub fn chosen_penalty(session: &Session) -> Option<SparsePenalty> {
    let pool = session.pool();
    let has_sparse_features = pool.features() > pool.layout.width();
    if !has_sparse_features {
        return None;
    }
    let folds = number_of_folds(session)?;
    let chosen = &session.fitted().sparse_penalty;
    Some(*chosen.get_or_init(|| cross_validate(session, folds)))
}

/// Returns the penalty under which the ends of the curve are fitted.
pub fn penalty_of_curve(session: &Session) -> SparsePenalty {
    chosen_penalty(session).unwrap_or(CAUTIOUS_PENALTY)
}
