//! This file fits the curve, which is a family of weights along the trade-off, and estimates what
//! each of them will score.

use super::ends::{Design, end_preferences, fit_end, fit_ends, mix};
use super::preferences::{along_curve, between_two, spread};
use super::schedule::explored_sentences;
use super::sparse::penalty_of_curve;
use crate::data::features::Weights;
use crate::data::vector::{add, subtract};
use crate::metric::{Gains, Preference};
use crate::search::context::FitContext;
use crate::search::folds::{number_of_folds, optimism};
use crate::search::length_model::LengthModel;
use crate::search::origin::Origin;
use crate::search::selection::Selection;
use crate::search::session::{Coverage, Proposal, Session};
use crate::search::trust::Trust;

/// A selection chooses among this many steps from one end to the other.
const FINE_STEPS: usize = 20;

/// Measures how much better the batches score when the pool is reranked under their weights than
/// they did when decoded. The pool joins several searches, so it has hypotheses that one search
/// misses.
fn bias_of_pool(session: &Session) -> Gains {
    let metrics = &session.plan.metrics;
    let mut reranked_sums = vec![0.0; metrics.width()];
    let mut decoded_sums = reranked_sums.clone();
    for batch in session.history().iter().filter(|step| step.is_batch()) {
        let sentences = session.covered(&batch.proposal.coverage);
        let reranked = session.pool().rerank(&batch.proposal.weights, sentences);
        reranked_sums = add(&reranked_sums, &reranked.sums());
        decoded_sums = add(&decoded_sums, &batch.translations.sums());
    }
    subtract(
        &metrics.corpus_gains(&reranked_sums),
        &metrics.corpus_gains(&decoded_sums),
    )
}

fn optimism_of_ends(session: &Session) -> Vec<Gains> {
    let Some(folds) = number_of_folds(session) else {
        let none = Gains(vec![0.0; session.plan.metrics.len()]);
        return vec![none; end_preferences(&session.plan).len()];
    };
    // The folds take over the penalty that was chosen on all sentences, since choosing one in each
    // would be slow.
    let penalty = penalty_of_curve(session);
    let optimism = optimism(session, folds, |learner| {
        learner.with_context(|context| {
            let ends = fit_ends(learner, context, &Trust::of(learner), penalty);
            let name = |end: &Design| {
                learner
                    .pool()
                    .name(&context.with_length_ratio(&end.weights, end.length_ratio))
            };
            ends.iter().map(name).collect()
        })
    });
    optimism
        .into_iter()
        .map(|of_end| of_end.of_smoothed_scores)
        .collect()
}

/// An estimator predicts from the pool what a decode would give.
pub struct Estimator<'a> {
    session: &'a Session<'a>,
    context: &'a FitContext<'a>,
    trust: &'a Trust<'a>,
    lengths: LengthModel<'a>,
    bias: Gains,
}

/// Gives `work` an estimator that uses the sentences on which fitted weights have been decoded.
pub fn with_estimator<R>(session: &Session, work: impl FnOnce(&Estimator) -> R) -> R {
    let trust = Trust::of(session);
    let sentences = explored_sentences(session).unwrap_or_else(|| session.sentences().to_vec());
    session.with_context_on(&sentences, &[], |context| {
        let lengths = LengthModel::measure(session, context, &trust.decodes);
        work(&Estimator {
            session,
            context,
            trust: &trust,
            lengths,
            bias: bias_of_pool(session),
        })
    })
}

impl Estimator<'_> {
    /// Returns how much better the pool's choices score than a decoder's.
    pub fn bias(&self) -> &Gains {
        &self.bias
    }

    /// Returns weights under which the pool gives the length that a decode under these weights is
    /// expected to give.
    pub fn stand_in(&self, weights: &Weights) -> Weights {
        let pool = self.session.pool();
        pool.name(&self.lengths.stand_in(&pool.flatten(weights)))
    }

    /// Returns the expected gains on new text of weights that were fitted for this place on the
    /// curve. The optimism of a place is that of the ends, mixed by the place's shares.
    pub fn expected_gains(&self, weights: &Weights, place: &Preference) -> Gains {
        let session = self.session;
        let stand_in = session.pool().flatten(&self.stand_in(weights));
        let all = FitContext {
            sentences: &session.decoded_pool(),
            ..*self.context
        };
        let smoothed = session
            .plan
            .metrics
            .corpus_gains(&all.smoothed_statistics(&stand_in));
        let mut gains: Gains = subtract(&smoothed, &self.bias);
        let optimism = session
            .fitted()
            .optimism_of_ends
            .get_or_init(|| optimism_of_ends(session));
        let shares = if optimism.len() == 1 {
            &[1.0]
        } else {
            &place[..]
        };
        let total: f64 = shares.iter().sum();
        for (of_end, share) in optimism.iter().zip(shares) {
            gains = gains
                .iter()
                .zip(of_end)
                .map(|(gain, optimism)| gain - share / total * optimism)
                .collect();
        }
        gains
    }

    fn ends(&self) -> Vec<Design> {
        let penalty = penalty_of_curve(self.session);
        fit_ends(self.session, self.context, self.trust, penalty)
    }

    fn weights_of(&self, design: &Design) -> Weights {
        self.session.pool().name(
            &self
                .lengths
                .with_decoded_length(&design.weights, design.length_ratio),
        )
    }

    fn weights_at(&self, ends: &[Design], place: &Preference) -> Weights {
        if let [only] = ends {
            return self.weights_of(only);
        }
        self.weights_of(&mix(self.context, ends, place))
    }

    /// Proposes a point whose scores come from the pool. On a fixed list those are the real scores.
    fn point(&self, weights: Weights, origin: Origin) -> Proposal {
        let coverage = if self.session.is_fixed_list() {
            Coverage::Whole
        } else {
            Coverage::Pool
        };
        let stand_in = self.stand_in(&weights);
        let estimate = self.session.gains_on_pool(&stand_in);
        Proposal {
            weights,
            origin,
            coverage,
            estimate: Some(estimate),
            stand_in: Some(stand_in),
        }
    }

    /// Finds the place on the curve that best meets a selection, by the forecast. There is none if
    /// the start meets it better than any place.
    fn best_place(
        &self,
        ends: &[Design],
        known: &[Preference],
        selection: &Selection,
    ) -> Option<Preference> {
        let mut places = known.to_vec();
        if ends.len() == 2 {
            places
                .extend((0..=FINE_STEPS).map(|step| between_two(step as f64 / FINE_STEPS as f64)));
        } else {
            places.extend(selection.goal().cloned());
            places.extend(selection.trade_offs());
        }
        let mut gains = vec![self.expected_gains_of_start()];
        gains.extend(
            places
                .iter()
                .map(|place| self.expected_gains(&self.weights_at(ends, place), place)),
        );
        let chosen = selection.choose(&gains).ok()?;
        Some(places.swap_remove(chosen.checked_sub(1)?))
    }

    /// Returns the start's expected gains. It was fitted to nothing, so its development scores need
    /// no correction for optimism.
    pub fn expected_gains_of_start(&self) -> Gains {
        let session = self.session;
        let start = &session.history()[0];
        if start.proposal.coverage == Coverage::Whole {
            return session.gains_of(&start.translations);
        }
        subtract(
            &session.gains_on_pool(&self.stand_in(session.start())),
            &self.bias,
        )
    }

    /// Lists the places of the curve's points, and then any that the run's selection calls for.
    fn places(&self, ends: &[Design]) -> Vec<Preference> {
        let plan = &self.session.plan;
        let mut places = match ends.len() {
            1 => return end_preferences(plan),
            2 => along_curve(&plan.metrics, |place| {
                self.expected_gains(&self.weights_at(ends, place), place)
            }),
            _ => spread(&plan.metrics),
        };
        if plan.user_has_selected && plan.selection.goal().is_some() {
            places.extend(self.best_place(ends, &places, &plan.selection));
        }
        places
    }
}

/// Fits the curve's points, from the first metric's end on. A point is left out if it scores on the
/// pool exactly as the start or an earlier point does.
pub fn fit_curve(session: &Session) -> Vec<Proposal> {
    with_estimator(session, |estimator| {
        let ends = estimator.ends();
        let mut known = vec![session.gains_on_pool(session.start())];
        let mut points = Vec::new();
        for place in estimator.places(&ends) {
            let weights = estimator.weights_at(&ends, &place);
            let gains = session.gains_on_pool(&weights);
            if !known.contains(&gains) {
                known.push(gains);
                points.push(estimator.point(weights, Origin::Preference(place)));
            }
        }
        points
    })
}

/// Fits a point to a selection that the user names after the run. There is none if the selection
/// has constraints, and the start is expected to meet it better than any tuned weights.
pub fn fit_selection(session: &Session, selection: &Selection) -> Option<Proposal> {
    let goal = selection.goal()?;
    with_estimator(session, |estimator| {
        if !selection.has_constraints() {
            let penalty = penalty_of_curve(session);
            let design = fit_end(session, estimator.context, estimator.trust, goal, penalty);
            return Some(estimator.point(
                estimator.weights_of(&design),
                Origin::Requested(goal.clone()),
            ));
        }
        let ends = estimator.ends();
        let place = estimator.best_place(&ends, &estimator.places(&ends), selection)?;
        Some(estimator.point(
            estimator.weights_at(&ends, &place),
            Origin::Requested(place),
        ))
    })
}
