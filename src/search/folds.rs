//! This file cross-validates on the pool, to measure how much better a fit scores on its own
//! sentences than on others.

use super::session::Session;
use crate::check::statistics::SentenceGroups;
use crate::data::features::Weights;
use crate::data::vector::{add, subtract};
use crate::metric::{Gains, SentenceStatistics};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// The optimism says how far a fit's gains on its own sentences lie above its gains on others.
pub struct Optimism {
    pub of_scores: Gains,
    /// This is the optimism if the gains on the fit's own sentences come from
    /// `FitContext::smoothed_statistics`.
    pub of_smoothed_scores: Gains,
}

pub struct Fold {
    pub training: Vec<usize>,
    pub held_out: Vec<usize>,
}

/// Returns the number of folds, or `None` if the plan or the distinct sentences of some set allow
/// fewer than two.
pub fn number_of_folds(session: &Session) -> Option<usize> {
    let mut folds = session.plan.folds;
    for set in session.sets() {
        let groups = set.clone().map(|at| session.groups().group_of(at));
        folds = folds.min(BTreeSet::from_iter(groups).len());
    }
    (folds >= 2).then_some(folds)
}

/// Gives the fold of each group of repeated sentences. Every set is cut into contiguous parts, one
/// for each fold, since neighbouring sentences often share a document. A repeated sentence goes
/// where it first occurs, since a fit that had seen one copy would know the others.
fn folds_of_groups(groups: &SentenceGroups, sets: &[Range<usize>], folds: usize) -> Vec<usize> {
    let mut fold_of = Vec::new();
    for set in sets {
        // Groups are numbered in the order of their first sentences.
        let groups_so_far = set.clone().map(|at| groups.group_of(at) + 1).max();
        let first = fold_of.len();
        let new_groups = groups_so_far.unwrap_or(0).saturating_sub(first);
        for fold in 0..folds {
            fold_of.resize(first + (fold + 1) * new_groups / folds, fold);
        }
    }
    fold_of
}

pub fn split_into_folds(session: &Session, folds: usize) -> Vec<Fold> {
    let groups = session.groups();
    let fold_of = folds_of_groups(groups, session.sets(), folds);
    let split = |fold: usize| {
        let is_held_out = |sentence: &&usize| fold_of[groups.group_of(**sentence)] == fold;
        let (held_out, training) = session.sentences().iter().partition(is_held_out);
        Fold { training, held_out }
    };
    (0..folds).map(split).collect()
}

/// Returns the statistics of what each sentence's best hypothesis is under weights that were fitted
/// without its fold. `fit` gets a session of each fold's training sentences.
pub fn held_out_choices(
    session: &Session,
    folds: usize,
    fit: impl Fn(&Session) -> Weights,
) -> SentenceStatistics {
    let mut rows = BTreeMap::new();
    let mut words = 0.0;
    for fold in split_into_folds(session, folds) {
        let weights = fit(&session.on_subset(fold.training));
        let choices = session.pool().rerank(&weights, &fold.held_out);
        words += choices.words;
        rows.extend(fold.held_out.into_iter().zip(choices.rows));
    }
    SentenceStatistics {
        rows: rows.into_values().collect(),
        words,
    }
}

/// Measures the optimism of each weight vector that `fit` gives. `fit` gets a session of each
/// fold's training sentences.
pub fn optimism(
    session: &Session,
    folds: usize,
    fit: impl Fn(&Session) -> Vec<Weights>,
) -> Vec<Optimism> {
    let metrics = &session.plan.metrics;
    let pool = session.pool();
    let zeros = vec![0.0; metrics.width()];
    let mut smoothed_sums = Vec::new();
    let mut training_sums = Vec::new();
    let mut held_out_sums = Vec::new();
    for fold in split_into_folds(session, folds) {
        let learner = session.on_subset(fold.training.clone());
        let fits = fit(&learner);
        for sums in [&mut smoothed_sums, &mut training_sums, &mut held_out_sums] {
            sums.resize(fits.len(), zeros.clone());
        }
        for (at, weights) in fits.iter().enumerate() {
            let smoothed =
                learner.with_context(|context| context.smoothed_statistics(&pool.flatten(weights)));
            smoothed_sums[at] = add(&smoothed_sums[at], &smoothed);
            training_sums[at] = add(
                &training_sums[at],
                &pool.rerank(weights, &fold.training).sums(),
            );
            held_out_sums[at] = add(
                &held_out_sums[at],
                &pool.rerank(weights, &fold.held_out).sums(),
            );
        }
    }
    let start = session.gains_on_pool(session.start());
    let of_fit = |at: usize| {
        let training = metrics.corpus_gains(&training_sums[at]);
        let held_out = metrics.corpus_gains(&held_out_sums[at]);
        let of_metric = |metric: usize| {
            // The gap between training and held-out gains overstates the run's optimism, since the
            // run learns from one more fold of sentences than each fit here does. So one fold's
            // share of the gap is taken off, but no more than the held-out gain over the start for
            // each fold of training sentences.
            let gap = training[metric] - held_out[metric];
            let learned = (held_out[metric] - start[metric]).max(0.0);
            gap - (gap / folds as f64).min(learned / (folds - 1) as f64)
        };
        let gap: Gains = (0..metrics.len()).map(of_metric).collect();
        let smoothing: Gains = subtract(&metrics.corpus_gains(&smoothed_sums[at]), &training);
        Optimism {
            of_smoothed_scores: add(&gap, &smoothing),
            of_scores: gap,
        }
    };
    (0..training_sums.len()).map(of_fit).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_fold_has_a_contiguous_part_of_every_set() {
        let groups = SentenceGroups::all_distinct(10);
        assert_eq!(
            folds_of_groups(&groups, &[0..7, 7..10], 3),
            [0, 0, 1, 1, 2, 2, 2, 0, 1, 2]
        );
    }
}
