//! This file answers three questions by fitting again on folds of the pool: what each feature is
//! worth, whether more sentences would help, and how much of a trade-off is length alone.

use super::difference::{Difference, Verdict};
use super::edge::PoolEdge;
use super::feature_set::FeatureSet;
use super::held_out::{CrossValidator, FoldFits, Portion};
use super::influence::FeatureInfluence;
use crate::data::features::Weights;
use crate::metric::{Preference, SentenceStatistics};
use crate::objective::Objective;
use crate::optimizer::SparsePenalty;
use crate::search::context::FitContext;
use crate::search::session::Session;
use std::ops::RangeInclusive;

/// The pool cannot tell what a feature is worth if more than this share of the choices move to the
/// pool's edge without it.
const MAX_SHARE_AT_EDGE: f64 = 0.02;
/// Even where the choices stay inside the pool, a decoder loses up to about twice what the pool
/// shows. So a loss of more points than this is only the least to expect.
const MAX_TOLD_POINTS: f64 = 0.4;
/// Features are left out until their fits have read about this many numbers in each fold.
const NUMBERS_FOR_FEATURES: usize = 120_000_000;
/// The number of features that are left out stays in this range, whatever the pool's size.
const FEATURES_LEFT_OUT: RangeInclusive<usize> = 4..=16;
/// The training sentences are divided by each of these, for the fits on fewer sentences.
const DIVISORS: [usize; 3] = [8, 4, 2];
/// No fit on fewer sentences is made with under this many.
const MIN_TRAINING_SENTENCES: usize = 10;
/// Length is measured for at most this many ends of the frontier.
const MAX_ENDS: usize = 3;

/// This says what the fit loses on held-out sentences without one feature.
pub struct FeatureLoss {
    pub loss: Difference,
    /// This share of the choices move to the pool's edge. A fixed list has no edge.
    pub share_at_edge: Option<f64>,
    /// This is false if a decoder without the feature would find what the pool lacks. The real
    /// loss is then likely to be larger.
    pub pool_can_tell: bool,
}

/// This holds what fits on one number of sentences score on held-out ones.
pub struct TrainingSize {
    pub sentences: usize,
    /// This is the score of the first metric that has a share in the fit.
    pub score: f64,
    /// This is the gain over the size before, which has half as many sentences.
    pub gain: Option<Difference>,
}

/// These weights are the frontier's best on a metric other than the first.
pub struct FrontierEnd {
    pub metric: usize,
    pub weights: Weights,
}

/// This splits what a metric gains on held-out sentences, from the first metric's fit to its own.
pub struct LengthShare {
    pub metric: usize,
    pub whole: Difference,
    /// The first metric's fit gains this much when only its length is changed.
    pub by_length: Difference,
    pub beyond_length: Difference,
}

impl LengthShare {
    /// Returns the share of the gain that length alone gives, unless the gain is within noise.
    pub fn share(&self) -> Option<f64> {
        (self.whole.verdict == Verdict::Helps).then(|| self.by_length.points / self.whole.points)
    }
}

pub struct Refits {
    pub folds: usize,
    /// This is true if a costly metric has scored only a sample of the hypotheses.
    pub is_sampled: bool,
    /// The losses and the gains by size are in this weighted sum of the metrics.
    pub preference: Preference,
    /// Each feature has an entry, which is `None` if no fit was made without it.
    pub losses: Vec<Option<FeatureLoss>>,
    /// Each feature has a flag, which is set if the run's fits hold its weights at 0. A fit without
    /// such a feature is the same fit, so it would say nothing of the feature's worth.
    pub is_unused: Vec<bool>,
    /// The sizes ascend.
    pub sizes: Vec<TrainingSize>,
    pub lengths: Vec<LengthShare>,
}

impl Refits {
    /// `features` are in the order of falling influence. `chosen_penalty` is the one that the run
    /// chose for its sparse features. There are no refits without two distinct sentences.
    pub fn measure(
        session: &Session,
        features: &[FeatureInfluence],
        ends: &[FrontierEnd],
        chosen_penalty: Option<SparsePenalty>,
    ) -> Option<Self> {
        // If the run chose no penalty, the usual one holds. A stronger one would keep the fits from
        // using sparse features, and so make even the best of them look useless.
        let sparse_penalty = chosen_penalty.unwrap_or_default();
        let validator = CrossValidator::new(session, sparse_penalty)?;
        let preference = session.plan.method.main_preference(&session.plan.metrics);
        let full = validator.fit_folds(Portion::WHOLE, |_, context| {
            validator.fit(context, &preference, &[])
        });
        let is_unused: Vec<bool> = features
            .iter()
            .map(|feature| validator.holds_at_zero(&feature.whole.set))
            .collect();
        let refitter = Refitter {
            session,
            validator,
            preference,
            full,
        };
        let ends = ends.iter().take(MAX_ENDS);
        Some(Self {
            folds: refitter.validator.folds(),
            is_sampled: session.pool().is_sampled(),
            losses: refitter.losses(features, &is_unused),
            is_unused,
            sizes: refitter.sizes(),
            lengths: ends.map(|end| refitter.length_share(end)).collect(),
            preference: refitter.preference,
        })
    }
}

struct Refitter<'a> {
    session: &'a Session<'a>,
    validator: CrossValidator<'a>,
    preference: Preference,
    /// These fits have every feature, and all the training sentences.
    full: FoldFits,
}

/// Flags each dense column that seldom or never varies in the pool.
fn seldom_varying(context: &FitContext) -> Vec<bool> {
    let scales = &context.covariance.scales[..context.covariance.dense];
    let mut is_seldom: Vec<bool> = scales.iter().map(|&scale| scale == 0.0).collect();
    for (column, _) in context.rare_features() {
        is_seldom[column] = true;
    }
    is_seldom
}

/// Gives each sentence the mean of its statistics in two translations.
fn mean_of(one: &SentenceStatistics, other: &SentenceStatistics) -> SentenceStatistics {
    let mut mean = one.clone();
    for (row, other_row) in mean.rows.iter_mut().zip(&other.rows) {
        for (value, other_value) in row.iter_mut().zip(other_row) {
            *value = (*value + other_value) / 2.0;
        }
    }
    mean
}

impl Refitter<'_> {
    /// If there are too many features, those of most and of least influence are left out in turn,
    /// since they are the ones that a user would keep or drop.
    fn losses(
        &self,
        features: &[FeatureInfluence],
        is_unused: &[bool],
    ) -> Vec<Option<FeatureLoss>> {
        let session = self.session;
        let affordable = NUMBERS_FOR_FEATURES / self.validator.numbers_in_fit.max(1);
        let at_each_end =
            affordable.clamp(*FEATURES_LEFT_OUT.start(), *FEATURES_LEFT_OUT.end()) / 2;
        let edge = (!session.is_fixed_list()).then(|| PoolEdge::of(session));
        let is_seldom = session.with_context_on(session.sentences(), &[], seldom_varying);
        let used: Vec<usize> = (0..features.len()).filter(|&at| !is_unused[at]).collect();
        let mut losses: Vec<Option<FeatureLoss>> = features.iter().map(|_| None).collect();
        for (rank, &at) in used.iter().enumerate() {
            if rank < at_each_end || rank + at_each_end >= used.len() {
                let set = &features[at].whole.set;
                losses[at] = Some(self.loss_without(set, edge.as_ref(), &is_seldom));
            }
        }
        losses
    }

    fn loss_without(
        &self,
        set: &FeatureSet,
        edge: Option<&PoolEdge>,
        is_seldom: &[bool],
    ) -> FeatureLoss {
        let without = self.validator.fit_folds(Portion::WHOLE, |_, context| {
            self.validator.fit(context, &self.preference, &set.columns)
        });
        let mut loss = self.difference(&self.translate(&self.full), &self.translate(&without));
        let share_at_edge = edge.map(|edge| {
            let before = self.validator.choices(&self.full);
            edge.share_moved_to(&before, &self.validator.choices(&without))
        });
        // A dense feature often varies little because its weight keeps the decoder away from what
        // it measures. The pool then has too few such hypotheses to show a move to the edge.
        let may_be_suppressed = !set.is_sparse && set.columns.iter().all(|&at| is_seldom[at]);
        let pool_can_tell = share_at_edge.is_none_or(|share| {
            share <= MAX_SHARE_AT_EDGE && loss.points <= MAX_TOLD_POINTS && !may_be_suppressed
        });
        // The pool understates a loss, so only a loss that it does show can be believed.
        if !pool_can_tell && loss.verdict != Verdict::Helps {
            loss.verdict = Verdict::Unclear;
        }
        FeatureLoss {
            loss,
            share_at_edge,
            pool_can_tell,
        }
    }

    fn translate(&self, fits: &FoldFits) -> SentenceStatistics {
        self.validator.translate(fits, &self.preference)
    }

    fn difference(&self, with: &SentenceStatistics, without: &SentenceStatistics) -> Difference {
        Difference::between(self.session, &self.preference, with, without)
    }

    fn sizes(&self) -> Vec<TrainingSize> {
        let mut by_size = Vec::new();
        for parts in DIVISORS {
            let distinct = self.session.groups().count().min(self.full.trained_on);
            if distinct / parts < MIN_TRAINING_SENTENCES {
                continue;
            }
            // Two parts that share no sentence are fitted, since one small fit is much a matter of
            // luck.
            let [one, other] = [0, parts / 2].map(|part| {
                self.validator
                    .fit_folds(Portion { parts, part }, |_, context| {
                        self.validator.fit(context, &self.preference, &[])
                    })
            });
            let sentences = (one.trained_on + other.trained_on) / 2;
            let mean = mean_of(&self.translate(&one), &self.translate(&other));
            by_size.push((sentences, mean));
        }
        by_size.push((self.full.trained_on, self.translate(&self.full)));
        let metrics = &self.session.plan.metrics;
        let first_fitted = self.preference.iter().position(|&share| share > 0.0);
        let mut sizes = Vec::new();
        let mut smaller = None;
        for (sentences, translations) in &by_size {
            sizes.push(TrainingSize {
                sentences: *sentences,
                score: metrics.corpus_scores(&translations.sums())[first_fitted.unwrap_or(0)],
                gain: smaller.map(|smaller| self.difference(translations, smaller)),
            });
            smaller = Some(translations);
        }
        sizes
    }

    /// Brings both the first metric's fit and a fit to the end's metric to the length that the end
    /// has on the pool. Whatever the second gains over the first is then not a matter of length.
    fn length_share(&self, end: &FrontierEnd) -> LengthShare {
        let metrics = &self.session.plan.metrics;
        let own_metric = metrics.only(end.metric);
        let end_weights = self.session.pool().flatten(&end.weights);
        let at_length_of_end = |context: &FitContext, weights: &[f64]| {
            // Lengths must agree among the hypotheses that the metric chooses from.
            let scored = FitContext {
                sentences: &Objective::linear(metrics, &own_metric).scored(context.sentences),
                ..*context
            };
            scored.with_length_ratio(weights, scored.length_ratio(&end_weights))
        };
        let resized = self.validator.fit_folds(Portion::WHOLE, |fold, context| {
            at_length_of_end(context, &self.full.weights[fold])
        });
        let refitted = self.validator.fit_folds(Portion::WHOLE, |_, context| {
            at_length_of_end(context, &self.validator.fit(context, &own_metric, &[]))
        });
        let gain = |to: &FoldFits, from: &FoldFits| {
            let to = self.validator.translate(to, &own_metric);
            let from = self.validator.translate(from, &own_metric);
            Difference::between(self.session, &own_metric, &to, &from)
        };
        LengthShare {
            metric: end.metric,
            whole: gain(&refitted, &self.full),
            by_length: gain(&resized, &self.full),
            beyond_length: gain(&refitted, &resized),
        }
    }
}
