//! This file decides how far weights may move from those that have been decoded, and which batches
//! went wrong.
//!
//! A fit knows only the hypotheses in the pool. Far from the weights that found them, the decoder
//! finds others that the fit has never seen, and those are often poor.

use super::context::FitContext;
use super::method::Method;
use super::origin::Origin;
use super::paired::PairedChange;
use super::session::{Evaluation, Session};
use crate::data::features::Weights;
use crate::metric::Preference;

/// This is the radius of the trust region, as `FitContext::distance` measures it.
const RADIUS: f64 = 0.6;
/// The weight of a rare feature may pass zero only so far that a typical change of the feature
/// moves the model score by this many standard deviations.
const MAX_REVERSAL: f64 = 0.25;
/// A batch has failed if it scores this many standard errors below earlier weights on the same
/// sentences.
const FAILURE: f64 = 2.0;

/// This holds what the decodes so far say about where the search may go.
pub struct Trust<'a> {
    /// These are the decodes in the pool, without the batches that failed.
    pub decodes: Vec<&'a Evaluation>,
    /// This many of the latest batches in a row did not beat the weights that they set out from.
    pub batches_without_gain: usize,
    /// This factor scales the trust region. Each batch that failed halves it, and each other batch
    /// doubles it, up to 1.
    scale: f64,
}

/// Compares a batch with earlier weights on the same sentences. The earlier weights choose from the
/// pool, which has at least this batch's list.
fn change_from(session: &Session, batch: &Evaluation, earlier: &Weights) -> PairedChange {
    let plan = &session.plan;
    let preference = match batch.proposal.origin {
        // A step along the frontier may lose on one metric what it gains on another.
        Origin::ParetoStep => Method::preference_of_other_sets(&plan.metrics)
            .unwrap_or_else(|| Preference(vec![1.0; plan.metrics.len()])),
        _ => plan.method.main_preference(&plan.metrics),
    };
    let sentences = session.covered(&batch.proposal.coverage);
    let before = session.pool().rerank(earlier, sentences);
    let after = session.pool().rerank(&batch.proposal.weights, sentences);
    PairedChange::on_batch(session, &before, &after, &preference)
}

impl<'a> Trust<'a> {
    pub fn of(session: &'a Session) -> Self {
        let mut trust = Self {
            decodes: Vec::new(),
            batches_without_gain: 0,
            scale: 1.0,
        };
        for decode in session.pooled_decodes() {
            if decode.is_batch() && decode.proposal.origin != Origin::Start {
                let earlier = trust.latest_weights(session, &decode.proposal.origin);
                let paired = change_from(session, decode, earlier);
                trust.batches_without_gain = if paired.change > 0.0 {
                    0
                } else {
                    trust.batches_without_gain + 1
                };
                if paired.standard_error > 0.0 && paired.is_loss_beyond(FAILURE) {
                    trust.scale /= 2.0;
                    continue;
                }
                trust.scale = (2.0 * trust.scale).min(1.0);
            }
            trust.decodes.push(decode);
        }
        trust
    }

    /// Returns the weights that a track's next step sets out from: the track's own latest, or else
    /// the other track's. The first step sets out from the best decode, which is the start unless
    /// the run has taken over other decodes.
    pub fn latest_weights(&self, session: &'a Session, track: &Origin) -> &'a Weights {
        let batches = || self.decodes.iter().rev().filter(|step| step.is_batch());
        let main = session.plan.method.main_preference(&session.plan.metrics);
        let value = |decode: &Evaluation| main.value_of(&session.gains_of(&decode.translations));
        let latest = batches()
            .find(|step| step.proposal.origin == *track)
            .or_else(|| batches().next())
            .or_else(|| {
                self.decodes
                    .iter()
                    .max_by(|a, b| value(a).total_cmp(&value(b)))
            });
        latest.map_or(session.start(), |step| &step.proposal.weights)
    }

    /// Moves `share` of the way from decoded weights to a fit, as far as that can be trusted.
    pub fn move_towards(
        &self,
        context: &FitContext,
        decoded: &[f64],
        fitted: &[f64],
        share: f64,
    ) -> Vec<f64> {
        let covariance = context.covariance;
        // Weights that score all hypotheses alike give no place to set out from.
        if covariance.score_deviation(decoded) == 0.0 {
            return fitted.to_vec();
        }
        let share = share.min(self.scale * RADIUS / context.distance(decoded, fitted));
        let mut moved = covariance.interpolate(decoded, fitted, share);
        // The radius does not hold back a feature that seldom varies in the pool. Often it is rare
        // because its weight keeps the decoder away from it, as with reordering. With the other
        // sign the decoder would seek it everywhere, so its weight may only just pass zero.
        let deviation = covariance.score_deviation(&moved);
        for (column, typical_change) in context.rare_features() {
            if moved[column] * decoded[column] < 0.0 {
                let bound = self.scale * MAX_REVERSAL * deviation / typical_change;
                moved[column] = moved[column].clamp(-bound, bound);
            }
        }
        context.keep_share_of_constants(&mut moved, decoded);
        for &(column, low, high) in &context.constraints.ranges {
            moved[column] = moved[column].clamp(low, high);
        }
        moved
    }

    /// Keeps fitted weights within the trust region of the nearest weights that were decoded.
    pub fn stay_near_decodes(
        &self,
        session: &Session,
        context: &FitContext,
        fitted: Vec<f64>,
    ) -> Vec<f64> {
        // A fixed list has no hypotheses outside the pool, so any weights can be trusted.
        if session.is_fixed_list() {
            return fitted;
        }
        let decoded = self
            .decodes
            .iter()
            .map(|decode| session.pool().flatten(&decode.proposal.weights));
        let nearest = decoded.min_by(|a, b| {
            context
                .distance(a, &fitted)
                .total_cmp(&context.distance(b, &fitted))
        });
        match nearest {
            Some(nearest) => self.move_towards(context, &nearest, &fitted, 1.0),
            None => fitted,
        }
    }
}
