//! This file repeats a fit without each fold of the sentences, and translates that fold with it.

use super::feature_set::FeatureSet;
use crate::metric::{Preference, SentenceStatistics};
use crate::objective::Objective;
use crate::optimizer::{Optimizer, Options, Problem, SparsePenalty};
use crate::pool::Sentence;
use crate::search::context::{FitContext, SMOOTHING};
use crate::search::folds::{Fold, split_into_folds};
use crate::search::forecast::DEFAULT_FOLDS;
use crate::search::session::Session;

/// One fit reads at most about this many numbers, which are the features and statistics of its
/// hypotheses. That takes a few seconds. A larger pool gives it only some of its sentences.
const MAX_NUMBERS_IN_FIT: usize = 40_000_000;

/// A portion is one of `parts` interleaved parts of a fold's training sentences.
#[derive(Clone, Copy)]
pub struct Portion {
    pub parts: usize,
    pub part: usize,
}

impl Portion {
    pub const WHOLE: Self = Self { parts: 1, part: 0 };
}

/// This holds one fit for each fold, which was made without that fold's sentences.
pub struct FoldFits {
    /// The weights have the scale at which scores are smoothed.
    pub weights: Vec<Vec<f64>>,
    /// On average, a fit saw this many sentences that count in the run's main objective.
    pub trained_on: usize,
}

pub struct CrossValidator<'a> {
    session: &'a Session<'a>,
    folds: Vec<Fold>,
    sparse_penalty: SparsePenalty,
    /// A fit sees at most one in this many of the training sentences.
    stride: usize,
    /// This many numbers are read by one fit, at most.
    pub numbers_in_fit: usize,
}

/// Counts the features and statistics of all hypotheses.
fn numbers_in_pool(session: &Session) -> usize {
    let mut numbers = 0;
    for sentence in session.decoded_pool() {
        let width = sentence.features.dense.width() + sentence.statistics.width();
        numbers += sentence.rows() * width + sentence.features.sparse.entries().len();
    }
    numbers
}

impl<'a> CrossValidator<'a> {
    /// Gives none if there are not two distinct sentences.
    pub fn new(session: &'a Session<'a>, sparse_penalty: SparsePenalty) -> Option<Self> {
        let distinct = session.groups().count();
        if distinct < 2 {
            return None;
        }
        let numbers = numbers_in_pool(session);
        // The stride must leave every fold some sentences to learn from.
        let longest_stride = (distinct / (2 * DEFAULT_FOLDS)).max(1);
        let stride = numbers
            .div_ceil(MAX_NUMBERS_IN_FIT)
            .clamp(1, longest_stride);
        Some(Self {
            session,
            folds: split_into_folds(session, DEFAULT_FOLDS.min(distinct)),
            sparse_penalty,
            stride,
            numbers_in_fit: numbers / stride,
        })
    }

    pub fn folds(&self) -> usize {
        self.folds.len()
    }

    /// Tells whether every fit holds all of the set's weights at 0.
    pub fn holds_at_zero(&self, set: &FeatureSet) -> bool {
        if set.is_sparse {
            return self.sparse_penalty == SparsePenalty::LeftOut;
        }
        let mut columns = set.columns.iter();
        columns.all(|&column| self.session.is_frozen_at_zero(column))
    }

    /// `fit` gets the number of a fold, and the context of that fold's portion.
    pub fn fit_folds(
        &self,
        portion: Portion,
        fit: impl Fn(usize, &FitContext) -> Vec<f64>,
    ) -> FoldFits {
        let mut weights = Vec::new();
        let mut trained_on = 0;
        for fold in 0..self.folds.len() {
            let training = self.training_sentences(fold, portion);
            weights.push(self.session.with_context_on(&training, &[], |context| {
                let shares = context.main_objective().sentence_weights(context.sentences);
                trained_on += shares.iter().filter(|&&share| share > 0.0).count();
                let fitted = fit(fold, context);
                context.covariance.rescale(&fitted, 1.0 / SMOOTHING)
            }));
        }
        FoldFits {
            weights,
            trained_on: trained_on / self.folds.len(),
        }
    }

    /// Lists each decoded sentence with its number, and with the weights that never saw it.
    fn held_out<'b>(&'b self, fits: &'b FoldFits) -> Vec<(usize, &'b Sentence, &'b [f64])> {
        let sentences = &self.session.pool().sentences;
        let mut held_out = Vec::new();
        for (fold, weights) in self.folds.iter().zip(&fits.weights) {
            for &at in fold.held_out.iter().filter(|&&at| sentences[at].rows() > 0) {
                held_out.push((at, &sentences[at], &weights[..]));
            }
        }
        held_out
    }

    /// Gives the row that each sentence gets when it is held out.
    pub fn choices(&self, fits: &FoldFits) -> Vec<usize> {
        let mut choices = vec![0; self.session.pool().sentences.len()];
        let mut scores = Vec::new();
        for (at, sentence, weights) in self.held_out(fits) {
            choices[at] = sentence.features.best(weights, &mut scores);
        }
        choices
    }

    /// Gives the held-out statistics of each sentence, which hold for the metrics of `preference`.
    /// They are smoothed as the forecast's are, so that near ties add little noise. A costly metric
    /// chooses among the hypotheses that it has scored, so that it need score no more.
    pub fn translate(&self, fits: &FoldFits, preference: &Preference) -> SentenceStatistics {
        let metrics = &self.session.plan.metrics;
        let is_costly = Objective::linear(metrics, preference).is_costly();
        let mut rows = vec![vec![0.0; metrics.width()]; self.session.pool().sentences.len()];
        let mut shares = Vec::new();
        for (at, sentence, weights) in self.held_out(fits) {
            let sentence = if is_costly {
                sentence.scored()
            } else {
                sentence
            };
            rows[at] = sentence.expected_statistics(weights, &mut shares);
        }
        SentenceStatistics { rows, words: 0.0 }
    }

    /// Each fold begins at another part, so that the luck of one part does not decide a result.
    fn training_sentences(&self, fold: usize, portion: Portion) -> Vec<usize> {
        let parts = portion.parts * self.stride;
        let wanted = (portion.part * self.stride + fold) % parts;
        let mut training = self.folds[fold].training.clone();
        training.retain(|&at| self.session.groups().group_of(at) % parts == wanted);
        training
    }

    /// Fits a weighted sum of the metrics from the run's start, as the ends of a curve are fitted.
    /// The `left_out` columns keep a weight of 0.
    pub fn fit(
        &self,
        context: &FitContext,
        preference: &Preference,
        left_out: &[usize],
    ) -> Vec<f64> {
        let mut start = self.session.pool().flatten(self.session.start());
        for &column in left_out {
            start[column] = 0.0;
        }
        let mut constraints = context.constraints.clone();
        // A frozen weight is held to no range.
        constraints.frozen.extend(left_out);
        let options = Options {
            sparse_penalty: self.sparse_penalty,
            ..context.options.clone()
        };
        let objective = Objective::linear(context.metrics, preference);
        Optimizer::Ensemble.fit(&Problem {
            constraints: &constraints,
            options: &options,
            ..context.problem(&objective, &start)
        })
    }
}
