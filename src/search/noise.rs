//! This file tells when the classic loop's gains have sunk into the noise of the development set.

use super::paired::PairedChange;
use super::selection::Selection;
use super::session::{Evaluation, Session};
use crate::metric::Preference;

/// So many of the latest decodes are judged. A Pareto run makes two kinds of fit in turn, so this
/// is two of each.
const RECENT_DECODES: usize = 4;
/// A decode has gained if it beats the earlier best by more than this many standard errors.
const GAIN: f64 = 1.0;
/// A decode has fallen if it is more than this many standard errors below the earlier best.
const FALL: f64 = 2.0;

/// Compares each recent decode with the best of the earlier ones, on this weighted sum.
fn changes(
    session: &Session,
    earlier: &[&Evaluation],
    recent: &[&Evaluation],
    preference: &Preference,
) -> Vec<PairedChange> {
    let value = |point: &Evaluation| preference.value_of(&session.gains_of(&point.translations));
    let best = earlier.iter().max_by(|a, b| value(a).total_cmp(&value(b)));
    let best = best.expect("there are earlier decodes");
    let against_best = |point: &&Evaluation| {
        PairedChange::on_whole_set(session, &best.translations, &point.translations, preference)
    };
    recent.iter().map(against_best).collect()
}

/// Gives the reason to stop, if the run stops within noise and its latest decodes have gained
/// nothing beyond it.
pub fn reason_to_stop(session: &Session) -> Option<String> {
    let plan = &session.plan;
    let points = Vec::from_iter(session.points());
    // The earlier decodes must include a fit beside the start.
    let is_early = points.len() < RECENT_DECODES + 2;
    let awaits_selected =
        matches!(plan.selection, Selection::Iteration(wanted) if wanted >= points.len());
    if !plan.stop.within_noise || is_early || awaits_selected {
        return None;
    }
    let (earlier, recent) = points.split_at(points.len() - RECENT_DECODES);
    let main = plan.method.main_preference(&plan.metrics);
    let mut of_every_goal = changes(session, earlier, recent, &main);
    // An optimiser's first fits often fall far below the start and then climb past it. Such a run
    // has not settled, though it has gained nothing yet.
    let has_fallen = |paired: &&PairedChange| paired.is_loss_beyond(FALL);
    if of_every_goal.iter().filter(has_fallen).count() > RECENT_DECODES / 2 {
        return None;
    }
    if plan.method.is_pareto(&plan.metrics) {
        for metric in 1..plan.metrics.len() {
            let goal = plan.metrics.only(metric);
            of_every_goal.extend(changes(session, earlier, recent, &goal));
        }
    }
    let has_gained = |paired: &PairedChange| paired.is_gain_beyond(GAIN);
    if of_every_goal.iter().any(has_gained) {
        return None;
    }
    Some(format!(
        "the gains of the last {RECENT_DECODES} decodes are within noise; --patience 0 goes on \
         regardless"
    ))
}
