//! How the budget is shared between batches and points, and which sentences a batch has.

use super::points;
use crate::search::{Evaluation, Session, Stop};
use crate::util::random;
use rand::seq::SliceRandom;
use std::collections::BTreeSet;

/// Enough steps in one pass to come from far away, and few loadings of the models.
pub const USUAL_BATCHES: usize = 5;

/// As many batches as keep a pass's loading below its decoding, but two at least and the usual number at most.
pub fn advise_batches(seconds_to_load: f64, seconds_for_a_pass: f64) -> usize {
    ((seconds_for_a_pass / seconds_to_load) as usize).clamp(2, USUAL_BATCHES)
}

pub fn batches_in_a_pass(session: &Session) -> usize {
    session.plan.method.batches.unwrap_or(USUAL_BATCHES).min(session.sentences().len())
}

/// The batches that were decoded under fitted weights.
pub fn fitted_steps<'a>(session: &'a Session) -> impl Iterator<Item = &'a Evaluation> {
    session.history().iter().skip(1).filter(|step| step.is_batch())
}

/// The sentences of those batches, once there are two. The start's lists lack what later weights will find, longer
/// output above all, so a fit to them overshoots.
pub fn explored_sentences(session: &Session) -> Option<Vec<usize>> {
    let sentences: BTreeSet<usize> =
        fitted_steps(session).flat_map(|step| session.covered(&step.proposal.coverage)).copied().collect();
    (fitted_steps(session).count() >= 2).then(|| sentences.into_iter().collect())
}

pub struct Schedule<'a> {
    session: &'a Session<'a>,
    /// The sentences in the order of the seed. Every pass cuts it into the same batches.
    order: Vec<usize>,
    pub batches: usize,
    /// The steps so far. A decode of the start on the whole set serves as the first.
    pub steps: usize,
    pub verifies: bool,
    /// The sentences that may still be decoded, by the budget and by the clock.
    left_in_budget: usize,
    left_in_time: usize,
}

impl<'a> Schedule<'a> {
    pub fn of(session: &'a Session<'a>) -> Self {
        let (plan, history) = (&session.plan, session.history());
        let mut order = session.sentences().to_vec();
        // Stream 0 belongs to random starting weights.
        order.shuffle(&mut random::stream(plan.method.seed, usize::MAX));
        let (decoded, seconds) = (session.decoded_sentences(), history.iter().map(|step| step.seconds).sum::<f64>());
        let sentences_a_second = decoded.max(1) as f64 / seconds.max(f64::MIN_POSITIVE);
        // A point on a fixed list costs no decoding, so only a budget that the user has set limits them.
        let budget = if session.is_exhaustive { plan.stop.decodes.unwrap_or(usize::MAX) } else { plan.budget };
        Self {
            batches: batches_in_a_pass(session),
            steps: history.iter().enumerate().filter(|(at, step)| *at == 0 || step.is_batch()).count(),
            verifies: !plan.method.no_verify || session.is_exhaustive,
            left_in_budget: budget.saturating_mul(order.len()).saturating_sub(decoded),
            left_in_time: (plan.stop.seconds_left(seconds) * sentences_a_second) as usize,
            order,
            session,
        }
    }

    fn end_of(&self, batches: usize) -> usize {
        batches.min(self.batches) * self.order.len() / self.batches
    }

    fn sorted(&self, range: std::ops::Range<usize>) -> Vec<usize> {
        let mut sentences = self.order[range].to_vec();
        sentences.sort();
        sentences
    }

    pub fn batch(&self, step: usize) -> Vec<usize> {
        let part = step % self.batches;
        self.sorted(self.end_of(part)..self.end_of(part + 1))
    }

    /// What the next step is fitted on. It never sees beyond the steps so far, so each batch of the first pass is held-out data.
    pub fn seen(&self) -> Vec<usize> {
        explored_sentences(self.session).unwrap_or_else(|| self.sorted(0..self.end_of(self.steps)))
    }

    /// Points get at most half of the passes that the budget and the clock allow.
    fn reserved_points(&self) -> usize {
        let passes = self.session.decoded_sentences().saturating_add(self.left()) / self.order.len();
        if self.verifies { points::preferences(&self.session.plan).len().min(passes / 2).max(1) } else { 0 }
    }

    /// The budget limits verified points. Estimates cost no decode, so they stop after the ends and the centre.
    pub fn most_points(&self) -> usize {
        if self.verifies { usize::MAX } else { self.session.plan.metrics.len() + 1 }
    }

    fn left(&self) -> usize {
        self.left_in_budget.min(self.left_in_time)
    }

    pub fn has_room_to_learn(&self) -> bool {
        // An estimate needs a list of every sentence, so the first pass is finished whatever the clock says.
        let owes_first_pass = !self.verifies && self.steps < self.batches;
        let needed = self.batch(self.steps).len() + self.reserved_points() * self.order.len();
        !self.session.is_exhaustive && (owes_first_pass || needed <= self.left())
    }

    /// Why not, if there is none.
    pub fn no_room_for_a_point(&self) -> Option<String> {
        let (plan, needed) = (&self.session.plan, if self.verifies { self.order.len() } else { 0 });
        if self.left_in_budget < needed {
            return Some(Stop::out_of_decodes(plan.budget));
        }
        (self.left_in_time < needed).then(|| plan.stop.out_of_time())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slow_loading_calls_for_fewer_batches() {
        let advice = [0.0, 10.0, 30.0, 600.0].map(|loading| advise_batches(loading, 100.0));
        assert_eq!(advice, [5, 5, 3, 2]);
    }
}
