//! This optimiser climbs the expected metric (Smith and Eisner 2006), which is the corpus objective
//! of the statistics expected under a softmax of model scores. A penalty on the weights keeps the
//! softmax smooth, and is relaxed in steps.

use super::descent::{Descent, sum_losses};
use super::problem::Problem;
use super::space::Space;
use crate::data::matrix::{Columns, FeatureRows, dot, exp_negative, max_of, sum, vectorised};
use crate::objective::CorpusObjective;
use crate::pool::Sentence;
use rayon::prelude::*;
use std::borrow::Cow;

/// The fit runs under each of these penalties in turn, which are relative to the gain of one
/// sentence. The first keeps the objective smooth, and the second brings it near the 1-best score.
const PENALTIES: [f64; 2] = [0.05, 0.005];
/// The objective hardly moves after this many evaluations under one penalty.
const MAX_EVALUATIONS: usize = 40;
/// A fit starts with this standard deviation of model scores, at which a few hypotheses share the
/// probability.
const FIRST_SHARPNESS: f64 = 6.0;

fn softmax(scores: &mut [f32]) {
    vectorised(
        #[inline(always)]
        || {
            let top = max_of(scores, scores, |score, _| score);
            for score in scores.iter_mut() {
                *score = exp_negative(*score - top);
            }
            let scale = 1.0 / sum(scores);
            for score in scores.iter_mut() {
                *score *= scale;
            }
        },
    );
}

/// Returns each sentence's distribution over its hypotheses, and the statistics expected under
/// them.
fn expectation(
    sentences: &[&Sentence],
    objective: &CorpusObjective,
    weights: &[f64],
) -> (Vec<Vec<f32>>, Vec<f64>) {
    let expect = |(sentence, statistics): (&&Sentence, &Cow<Columns>)| {
        let mut probabilities = Vec::new();
        sentence.features.scores(weights, &mut probabilities);
        softmax(&mut probabilities);
        let expected = statistics.project(&probabilities);
        (probabilities, expected)
    };
    let (probabilities, parts): (Vec<Vec<f32>>, Vec<Vec<f64>>) = sentences
        .par_iter()
        .zip(&objective.statistics)
        .map(expect)
        .unzip();
    let column_sum = |column: usize| parts.iter().map(|part| part[column]).sum();
    let sums = (0..objective.width()).map(column_sum).collect();
    (probabilities, sums)
}

/// Returns the objective's gradient with respect to the statistics. Finite differences serve any
/// metric, and cost nothing beside a pass over the pool.
fn gradient_by_statistic(objective: &CorpusObjective, sums: &[f64]) -> Vec<f64> {
    let slope = |column: usize| {
        let step = 1e-6 * sums[column].abs().max(1e-3);
        let moved = |by: f64| {
            let mut moved = sums.to_vec();
            moved[column] += by;
            objective.smooth_value(&moved)
        };
        (moved(step) - moved(-step)) / (2.0 * step)
    };
    (0..sums.len()).map(slope).collect()
}

/// Returns the loss and its gradient. The loss is minus the expected objective, times the number of
/// sentences.
pub fn loss(
    sentences: &[&Sentence],
    objective: &CorpusObjective,
    weights: &[f64],
) -> (f64, Vec<f64>) {
    let scale = -objective.total_weight();
    let (probabilities, sums) = expectation(sentences, objective, weights);
    let by_statistic: Vec<f64> = gradient_by_statistic(objective, &sums)
        .iter()
        .map(|slope| scale * slope)
        .collect();
    let rows: Vec<&FeatureRows> = sentences
        .iter()
        .map(|sentence| &sentence.features)
        .collect();
    let (_, gradient) = sum_losses(
        &rows,
        weights.len(),
        || (),
        |(), index, slopes| {
            objective.statistics[index].combine(&by_statistic, slopes);
            vectorised(
                #[inline(always)]
                || {
                    let mean = dot(slopes, &probabilities[index]);
                    for (slope, probability) in slopes.iter_mut().zip(&probabilities[index]) {
                        *slope = probability * (*slope - mean);
                    }
                },
            );
            0.0
        },
    );
    (scale * objective.smooth_value(&sums), gradient)
}

/// Climbs from `start` under one penalty.
fn climb(problem: &Problem, space: &Space, start: &[f64], penalty: f64) -> Vec<f64> {
    let objective = problem.objective.over(problem.sentences);
    let count = objective.total_weight();
    let descent = Descent {
        // The units of sparse features shrink with the penalty, so that in effect they stay under
        // the first penalty. Under a lower one they would overfit single sentences.
        space: &space.with_sparse_units((penalty / PENALTIES[0]).sqrt()),
        covariance: problem.covariance,
        curvature: 0.003 * count,
        penalty: problem.options.penalty(penalty),
        tolerance: 2e-6 * count,
        max_evaluations: MAX_EVALUATIONS,
        failure: &problem.options.failure,
    };
    descent.minimise(start, |weights| {
        loss(problem.sentences, &objective, weights)
    })
}

pub fn fit(problem: &Problem, space: &Space) -> Vec<f64> {
    let mut weights = problem.covariance.rescale(problem.start, FIRST_SHARPNESS);
    for penalty in PENALTIES {
        weights = climb(problem, space, &weights, penalty);
    }
    weights
}
