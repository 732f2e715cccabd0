//! This file implements batch MIRA (Cherry and Foster 2012). It learns from hope and fear
//! hypotheses, which it scores against a decaying background corpus, and it averages the weights.

use super::line_search::{value_at, values_at};
use super::problem::Problem;
use super::space::Space;
use crate::data::matrix::{argmax, argmax_of, vectorised};
use crate::objective::CorpusObjective;
use crate::util::random;
use rand::seq::SliceRandom;

/// The averaged weights of this many epochs are evaluated in one pass over the pool, which saves
/// reading it for each.
const EPOCHS_EVALUATED_TOGETHER: usize = 6;
/// With `safe_hope`, the hope's model score counts for at most this multiple of its metric score,
/// as in Moses.
const SAFE_HOPE_RATIO: f32 = 5.0;

pub struct Epoch {
    pub updates: usize,
    pub mean_loss: f64,
    /// This is the objective under the averaged weights.
    pub value: f64,
}

struct MiraLearner<'a> {
    problem: &'a Problem<'a>,
    space: &'a Space,
    objective: &'a CorpusObjective<'a>,
    weights: Vec<f64>,
    /// This is the sum of the updates, each multiplied by its place in the sequence of updates.
    /// `average` derives the mean weights from it, so an update need not touch every weight.
    weighted_updates: Vec<f64>,
    updates: usize,
    background: Vec<f64>,
    background_length: f64,
    /// This is the mean of the sentences' weights.
    mean_weight: f64,
    scores: Vec<f32>,
    /// Each row has here the objective of the background corpus with that row added, scaled by the
    /// corpus' length.
    metric_scores: Vec<f32>,
}

impl MiraLearner<'_> {
    /// Learns from one sentence, and gives its loss.
    fn learn_from(&mut self, index: usize) -> f64 {
        let sentence = self.problem.sentences[index];
        let options = &self.problem.options.mira;
        let length = self.background_length + f64::from(sentence.reference_length);
        sentence.features.scores(&self.weights, &mut self.scores);
        // A metric on a small set has a small share of the background, so that one sentence moves
        // it far. That is undone here, so that all sentences have margins of the usual size. A
        // sentence's weight limits its step instead.
        let scale = length * (self.mean_weight / self.objective.sentence_weights[index]);
        self.objective
            .values_in_context(index, &self.background, scale, &mut self.metric_scores);
        let scores = &self.scores;
        let metric_scores = &self.metric_scores;
        let [mut hope, fear, model_best] = vectorised(
            #[inline(always)]
            || {
                [
                    argmax_of(scores, metric_scores, |score, metric| score + metric),
                    argmax_of(scores, metric_scores, |score, metric| score - metric),
                    argmax(scores),
                ]
            },
        );
        if options.safe_hope {
            let corpus_score =
                metric_scores[hope] + (length * self.objective.value(&self.background)) as f32;
            let damping = (SAFE_HOPE_RATIO * corpus_score.abs() / scores[hope].abs()).min(1.0);
            hope = argmax_of(scores, metric_scores, |score, metric| {
                damping * score + metric
            });
        }
        if metric_scores[hope] <= metric_scores[fear] {
            return 0.0;
        }
        let metric_gap = metric_scores[hope] - metric_scores[fear];
        let model_gap = scores[hope] - scores[fear];
        let loss = f64::from(metric_gap - model_gap).max(0.0);
        if loss > 0.0 {
            self.update(index, hope, fear, loss);
        }
        // By default the background is built from the model's best hypotheses. Those are what the
        // decoder will output, so their length decides the brevity penalty, and the hope hypotheses
        // may have another length.
        let for_background = if options.model_background || !self.problem.options.textbook {
            model_best
        } else {
            hope
        };
        for sum in &mut self.background {
            *sum *= options.decay;
        }
        self.objective.statistics[index].add_row(for_background, 1.0, &mut self.background);
        self.background_length =
            options.decay * self.background_length + f64::from(sentence.reference_length);
        loss
    }

    fn update(&mut self, index: usize, hope: usize, fear: usize, loss: f64) {
        let features = &self.problem.sentences[index].features;
        let dense = features
            .dense
            .row(hope)
            .zip(features.dense.row(fear))
            .map(|(a, b)| a - b)
            .enumerate();
        let sparse = features
            .sparse_difference(hope, fear)
            .into_iter()
            .map(|(number, value)| (features.dense.width() + number as usize, value));
        let difference: Vec<(usize, f64)> = dense
            .chain(sparse)
            .map(|(at, value)| (at, f64::from(value) * self.space.units[at]))
            .collect();
        let squared: f64 = difference.iter().map(|(_, value)| value * value).sum();
        if squared > 0.0 {
            let longest_step = self.problem.options.mira.step / self.problem.options.penalty(1.0);
            let weight = self.objective.sentence_weights[index];
            self.updates += 1;
            for (at, value) in difference {
                let change =
                    weight * longest_step.min(loss / squared) * value * self.space.units[at];
                self.weights[at] += change;
                self.weighted_updates[at] += self.updates as f64 * change;
            }
        }
    }

    /// Returns the mean of the start and the weights after each update.
    fn average(&self) -> Vec<f64> {
        self.weights
            .iter()
            .zip(&self.weighted_updates)
            .map(|(weight, weighted)| weight - weighted / (self.updates + 1) as f64)
            .collect()
    }
}

/// This describes an epoch whose averaged weights are still to be evaluated.
struct PendingEpoch {
    updates: usize,
    mean_loss: f64,
}

/// Returns the averaged weights of the best epoch, or the start if none beats it.
pub fn train(
    problem: &Problem,
    space: &Space,
    mut after_sentence: impl FnMut(&[f64]) + Send,
    mut after_epoch: impl FnMut(Epoch),
) -> Vec<f64> {
    let objective = problem.objective.over(problem.sentences);
    let start = if problem.options.textbook {
        problem.start.to_vec()
    } else {
        problem.covariance.rescale(problem.start, 1.0)
    };
    let mut best_value = value_at(problem.sentences, &objective, &start);
    let mut best_weights = start.clone();
    let mut learner = MiraLearner {
        problem,
        space,
        objective: &objective,
        weighted_updates: vec![0.0; start.len()],
        weights: start,
        updates: 0,
        // Counts of 1 smooth the first sentences' scores, as in Moses.
        background: vec![1.0; objective.width()],
        background_length: 1.0,
        mean_weight: objective.total_weight() / problem.sentences.len() as f64,
        scores: Vec::new(),
        metric_scores: Vec::new(),
    };
    let mut order: Vec<usize> = (0..problem.sentences.len()).collect();
    let mut learn = |epoch: usize| {
        if problem.options.mira.shuffle {
            order.shuffle(&mut random::stream(problem.seed, epoch));
        }
        let updates_before = learner.updates;
        let learn_from = |&index: &usize| {
            let loss = learner.learn_from(index);
            after_sentence(&learner.weights);
            loss
        };
        let mean_loss = order.iter().map(learn_from).sum::<f64>() / order.len() as f64;
        let updates = learner.updates - updates_before;
        (learner.average(), PendingEpoch { updates, mean_loss })
    };
    // Each sentence waits for the last one's update, so only the evaluation of earlier epochs can
    // run beside it.
    let mut epochs = 0..problem.options.mira.epochs;
    let mut averages: Vec<Vec<f64>> = Vec::new();
    let mut progress: Vec<PendingEpoch> = Vec::new();
    while !epochs.is_empty() || !averages.is_empty() {
        let (next, values) = rayon::join(
            || {
                epochs
                    .by_ref()
                    .take(EPOCHS_EVALUATED_TOGETHER)
                    .map(&mut learn)
                    .unzip()
            },
            || values_at(problem.sentences, &objective, &averages),
        );
        for ((average, PendingEpoch { updates, mean_loss }), value) in
            averages.into_iter().zip(progress).zip(values)
        {
            after_epoch(Epoch {
                updates,
                mean_loss,
                value,
            });
            if value > best_value {
                best_value = value;
                best_weights = average;
            }
        }
        (averages, progress) = next;
    }
    best_weights
}

pub fn fit(problem: &Problem, space: &Space) -> Vec<f64> {
    train(problem, space, |_| {}, |_| {})
}
