//! This file shares the budget between batches and points, and decides which sentences each batch
//! has.

use crate::search::session::{Evaluation, Session};
use crate::util::random;
use rand::seq::SliceRandom;
use std::collections::BTreeSet;
use std::ops::Range;

/// This many steps in a pass are enough to recover from a poor start, and load the models few
/// times.
pub const DEFAULT_BATCHES: usize = 3;

/// Advises as many batches as keep a pass's loading time below its decoding time, between two and
/// the default.
pub fn advise_batches(seconds_to_load: f64, seconds_for_a_pass: f64) -> usize {
    ((seconds_for_a_pass / seconds_to_load) as usize).clamp(2, DEFAULT_BATCHES)
}

fn batches_in_a_pass(session: &Session) -> usize {
    let batches = session.plan.method.batches.unwrap_or(DEFAULT_BATCHES);
    batches.min(session.sentences().len())
}

/// Yields the batches that were decoded under fitted weights, which leaves out a batch of the
/// start.
fn fitted_steps<'a>(session: &'a Session) -> impl Iterator<Item = &'a Evaluation> {
    session
        .history()
        .iter()
        .skip(1)
        .filter(|step| step.is_batch())
}

/// Returns the sentences that were decoded under fitted weights, once there are two such batches.
/// The start's lists lack what later weights will find, so a fit to those lists alone overshoots.
pub fn explored_sentences(session: &Session) -> Option<Vec<usize>> {
    if fitted_steps(session).count() < 2 {
        return None;
    }
    let sentences = fitted_steps(session).flat_map(|step| session.covered(&step.proposal.coverage));
    let distinct: BTreeSet<usize> = sentences.copied().collect();
    Some(distinct.into_iter().collect())
}

/// Spreads each set's sentences evenly over the order, so that any stretch of it draws on the sets
/// in proportion to their sizes. The sentences of one set keep their order.
fn interleave(order: &[usize], sets: &[Range<usize>]) -> Vec<usize> {
    let mut placed = Vec::new();
    for set in sets {
        let own = Vec::from_iter(order.iter().filter(|sentence| set.contains(sentence)));
        for (rank, &&sentence) in own.iter().enumerate() {
            placed.push(((rank as f64 + 0.5) / own.len() as f64, sentence));
        }
    }
    placed.sort_by(|a, b| a.0.total_cmp(&b.0));
    placed.into_iter().map(|(_, sentence)| sentence).collect()
}

pub struct Schedule<'a> {
    session: &'a Session<'a>,
    /// These are the sentences, shuffled by the seed. Every pass cuts this order into the same
    /// batches.
    order: Vec<usize>,
    /// A pass has this many batches.
    pub batches: usize,
    /// This many steps have been taken. A decode of the start on the whole set counts as the first.
    pub steps: usize,
    /// This is true if the start and the result are decoded on the whole set.
    pub verifies: bool,
    /// The budget still allows this many sentences to be decoded.
    left_in_budget: usize,
    /// This many sentences can be decoded in the time that is left, at the speed so far.
    left_in_time: usize,
}

impl<'a> Schedule<'a> {
    pub fn of(session: &'a Session<'a>) -> Self {
        let plan = &session.plan;
        let history = session.history();
        let mut order = session.sentences().to_vec();
        // The shuffle uses the seed's last random stream, since stream 0 draws random starting
        // weights.
        order.shuffle(&mut random::stream(plan.method.seed, usize::MAX));
        let order = interleave(&order, session.sets());
        let decoded = session.decoded_sentences();
        let seconds: f64 = history.iter().map(|step| step.seconds).sum();
        let decodes = history.iter().filter(|step| step.is_decoded());
        let decoding_seconds: f64 = decodes.map(|step| step.seconds).sum();
        let sentences_a_second = decoded.max(1) as f64 / decoding_seconds.max(f64::MIN_POSITIVE);
        // Points on a fixed list cost no decoding, so their number is limited only if the user has
        // set a budget.
        let budget = if session.is_fixed_list() {
            plan.stop.decodes.unwrap_or(usize::MAX)
        } else {
            plan.budget
        };
        Self {
            batches: batches_in_a_pass(session),
            steps: history.len().min(1) + fitted_steps(session).count(),
            verifies: !plan.method.no_verify || session.is_fixed_list(),
            left_in_budget: budget.saturating_mul(order.len()).saturating_sub(decoded),
            left_in_time: (plan.stop.seconds_left(seconds) * sentences_a_second) as usize,
            order,
            session,
        }
    }

    /// Returns the sentences of these batches of a pass, in ascending order.
    fn sentences_of(&self, batches: Range<usize>) -> Vec<usize> {
        let boundary = |batch: usize| batch.min(self.batches) * self.order.len() / self.batches;
        let mut sentences = self.order[boundary(batches.start)..boundary(batches.end)].to_vec();
        sentences.sort();
        sentences
    }

    /// Returns the sentences that this step decodes.
    pub fn batch(&self, step: usize) -> Vec<usize> {
        let batch = step % self.batches;
        self.sentences_of(batch..batch + 1)
    }

    /// Returns the sentences that the next step is fitted on. They come from earlier steps only, so
    /// each batch of the first pass is new to the weights that decode it.
    pub fn sentences_to_fit(&self) -> Vec<usize> {
        explored_sentences(self.session).unwrap_or_else(|| self.sentences_of(0..self.steps))
    }

    /// Counts the sentences that may still be decoded.
    fn left(&self) -> usize {
        self.left_in_budget.min(self.left_in_time)
    }

    /// Tells whether some sentences have no list yet. An estimate needs a list for every sentence,
    /// so the first pass is finished in any case.
    pub fn owes_first_pass(&self) -> bool {
        self.session.decoded_pool().len() < self.order.len()
    }

    /// Tells whether there is room for a further batch, beside the room that is kept to decode the
    /// result.
    pub fn has_room_to_learn(&self) -> bool {
        let for_result = if self.verifies { self.order.len() } else { 0 };
        let needed = self.batch(self.steps).len() + for_result;
        // Fitting the curve takes time too, for which half a pass is kept.
        let time_for_curve = self.order.len() / 2;
        !self.session.is_fixed_list()
            && needed <= self.left_in_budget
            && needed + time_for_curve <= self.left_in_time
    }

    /// Gives the least budget that pays for a further batch and a decode of the result, if a whole
    /// pass is left that cannot pay for both.
    pub fn budget_to_learn_more(&self) -> Option<usize> {
        if self.session.is_fixed_list() || !self.has_room_for_a_pass() {
            return None;
        }
        let pass = self.order.len();
        let needed = self.session.decoded_sentences() + self.batch(self.steps).len() + pass;
        Some(needed.div_ceil(pass))
    }

    pub fn has_room_for_a_pass(&self) -> bool {
        self.order.len() <= self.left()
    }

    /// Tells whether the run may add a point. On a fixed list a point counts as a pass. Elsewhere
    /// it is an estimate, which costs nothing, so only a budget that ends with the start forbids
    /// it.
    pub fn has_room_for_a_point(&self) -> bool {
        let plan = &self.session.plan;
        if self.session.is_fixed_list() {
            return self.has_room_for_a_pass();
        }
        // A run that has a decoded result keeps it, unless there is room to decode a better one.
        let mut since_last_batch = self
            .session
            .history()
            .iter()
            .skip(1)
            .rev()
            .take_while(|step| !step.is_batch());
        let has_decoded_result = since_last_batch.any(Evaluation::is_decoded);
        if has_decoded_result && !self.has_room_for_a_pass() {
            return false;
        }
        !self.verifies || plan.budget > 1
    }

    /// Tells whether the clock, and not the budget, limits the run.
    pub fn is_short_of_time(&self) -> bool {
        self.left_in_time < self.left_in_budget
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_third_of_the_order_has_a_third_of_each_set() {
        let order = interleave(&[7, 8, 6, 3, 0, 5, 1, 2, 4], &[0..6, 6..9]);
        assert_eq!(order, [3, 7, 0, 5, 8, 1, 2, 6, 4]);
    }

    #[test]
    fn slow_loading_calls_for_fewer_batches() {
        let advice = [0.0, 10.0, 30.0, 600.0].map(|loading| advise_batches(loading, 100.0));
        assert_eq!(advice, [3, 3, 3, 2]);
    }
}
