//! This file predicts how long a decode's output would be under given weights.
//!
//! Reranking the pool understates a change of length, since the pool lacks most of the longer and
//! shorter translations that a new search would find. Every decode shows by how much: it gives the
//! real length under weights whose length on the pool is known. `docs/methods.md` has the formulas.

use super::context::FitContext;
use super::origin::Origin;
use super::session::{Coverage, Evaluation, Session};

/// Before any decode has shown otherwise, the real length is taken to change twice as much as that
/// on the pool. That is about what a single 100-best list gives.
const PRIOR_RESPONSE: f64 = 2.0;
/// The prior counts as much as a decode whose length ratio on the pool is this far from the
/// others'.
const PRIOR_SPREAD: f64 = 0.015;
const MAX_RESPONSE: f64 = 3.0;
/// A decode informs the length of weights within about this distance of its own.
const BANDWIDTH: f64 = 0.3;

/// An anchor records the length that one decode showed. Both lengths are ratios to the references'
/// length.
struct Anchor {
    weights: Vec<f64>,
    on_pool: f64,
    decoded: f64,
}

pub struct LengthModel<'a> {
    context: &'a FitContext<'a>,
    /// A fixed list has no anchors, since there the pool is all that a decode could give.
    anchors: Vec<Anchor>,
    /// The real length changes by this much for each unit of change on the pool.
    response: f64,
}

/// Estimates the length ratio that the weights of a decode would have on the whole set.
fn decoded_ratio(session: &Session, decode: &Evaluation) -> f64 {
    let sentences = session.covered(&decode.proposal.coverage);
    let ratio = decode.translations.words / session.reference_words(sentences);
    let start = &session.history()[0];
    if start.proposal.coverage != Coverage::Whole || decode.proposal.origin == Origin::Start {
        return ratio;
    }
    // A batch's sentences may come out longer than the others under any weights. The start, which
    // was decoded on all of them, shows by how much.
    let ratio_of_start = |sentences: &[usize]| {
        session
            .pool()
            .rerank(&start.proposal.weights, sentences)
            .words
            / session.reference_words(sentences)
    };
    ratio + ratio_of_start(session.sentences()) - ratio_of_start(sentences)
}

/// Returns the slope of the real length against the length on the pool, drawn towards the prior.
fn measure_response(anchors: &[Anchor]) -> f64 {
    let mean =
        |value: fn(&Anchor) -> f64| anchors.iter().map(value).sum::<f64>() / anchors.len() as f64;
    let mean_on_pool = mean(|anchor| anchor.on_pool);
    let mean_decoded = mean(|anchor| anchor.decoded);
    let mut variance = PRIOR_SPREAD.powi(2);
    let mut covariance = PRIOR_RESPONSE * variance;
    for anchor in anchors {
        variance += (anchor.on_pool - mean_on_pool).powi(2);
        covariance += (anchor.on_pool - mean_on_pool) * (anchor.decoded - mean_decoded);
    }
    (covariance / variance).clamp(1.0, MAX_RESPONSE)
}

impl<'a> LengthModel<'a> {
    /// Fits the model to `decodes`, which are those decodes of the session that can be trusted.
    pub fn measure(
        session: &Session,
        context: &'a FitContext<'a>,
        decodes: &[&Evaluation],
    ) -> Self {
        let mut anchors = Vec::new();
        for decode in decodes.iter().filter(|_| !session.is_fixed_list()) {
            let weights = session.pool().flatten(&decode.proposal.weights);
            let anchor = Anchor {
                on_pool: context.length_ratio(&weights),
                decoded: decoded_ratio(session, decode),
                weights,
            };
            anchors.push(anchor);
        }
        Self {
            context,
            response: measure_response(&anchors),
            anchors,
        }
    }

    /// Returns the intercept near these weights, where the real length is `intercept + response *
    /// length on the pool`. Nearer decodes count more.
    fn intercept(&self, weights: &[f64]) -> f64 {
        let mut sum = 0.0;
        let mut total_share = 0.0;
        for anchor in &self.anchors {
            let distance = self.context.distance(&anchor.weights, weights);
            let share = (-0.5 * (distance / BANDWIDTH).powi(2)).exp();
            sum += share * (anchor.decoded - self.response * anchor.on_pool);
            total_share += share;
        }
        sum / total_share
    }

    /// Returns the length ratio that a decode under these weights is expected to give.
    pub fn predict(&self, weights: &[f64]) -> f64 {
        let on_pool = self.context.length_ratio(weights);
        if self.anchors.is_empty() {
            return on_pool;
        }
        self.intercept(weights) + self.response * on_pool
    }

    /// Changes the length alone, so that a decode is expected to give this length ratio.
    pub fn with_decoded_length(&self, weights: &[f64], ratio: f64) -> Vec<f64> {
        if self.anchors.is_empty() {
            return self.context.with_length_ratio(weights, ratio);
        }
        let adjust = |near: &[f64]| {
            self.context
                .with_length_ratio(weights, (ratio - self.intercept(near)) / self.response)
        };
        // The change may bring the weights nearer to other decodes, so it is made once more.
        adjust(&adjust(weights))
    }

    /// Returns the stand-in for `weights`. It differs from them in length alone, so that reranking
    /// the pool under it gives the length that a decode under `weights` is expected to give.
    pub fn stand_in(&self, weights: &[f64]) -> Vec<f64> {
        if self.anchors.is_empty() {
            return weights.to_vec();
        }
        self.context
            .with_length_ratio(weights, self.predict(weights))
    }
}
