//! This file minimises a smooth loss over sentences, with a quadratic penalty, by preconditioned
//! L-BFGS.

use super::covariance::Covariance;
use super::space::Space;
use crate::data::matrix::FeatureRows;
use crate::data::vector::add;
use argmin::core::{CostFunction, Executor, Gradient, State, TerminationReason};
use argmin::solver::linesearch::MoreThuenteLineSearch;
use argmin::solver::quasinewton::LBFGS;
use rayon::prelude::*;
use std::cell::RefCell;
use std::sync::OnceLock;

/// L-BFGS keeps this many past steps. From 3 to 20 is usual, and with a preconditioner a few are
/// enough.
const HISTORY: usize = 8;
/// Each diagonal entry of the Hessian is raised by this share of itself, so that identical features
/// do not make the matrix singular.
const RIDGE: f64 = 1e-4;
/// A pivot is at least this share of its diagonal entry, so that rounding cannot make it zero or
/// negative.
const MIN_PIVOT: f64 = 1e-6;

/// A line search can fail harmlessly near the minimum, where rounding hides the last gains. A
/// failure is reported only if the loss can still be expected to fall by this many tolerances.
const FAR_FROM_MINIMUM: f64 = 100.0;

/// Sums a loss and its gradient with respect to the weights, in sentence order so that threads
/// change nothing. `loss` gets a sentence's index and fills in the gradient with respect to its
/// rows' model scores.
pub fn sum_losses<S>(
    sentences: &[&FeatureRows],
    features: usize,
    scratch: impl Fn() -> S + Sync,
    loss: impl Fn(&mut S, usize, &mut Vec<f32>) -> f64 + Sync,
) -> (f64, Vec<f64>) {
    let part = |(scratch, score_gradient): &mut (S, Vec<f32>),
                (index, rows): (usize, &&FeatureRows)| {
        let loss = loss(scratch, index, score_gradient);
        let dense_gradient = rows.dense.project(score_gradient);
        // The gradient for sparse features is summed below, from that for the scores.
        let for_sparse = if rows.sparse.entries().is_empty() {
            Vec::new()
        } else {
            score_gradient.clone()
        };
        (loss, dense_gradient, for_sparse)
    };
    let parts: Vec<_> = sentences
        .par_iter()
        .enumerate()
        .map_init(|| (scratch(), Vec::new()), part)
        .collect();
    let mut total = 0.0;
    let mut gradient = vec![0.0; features];
    for ((loss, dense, score_gradient), rows) in parts.into_iter().zip(sentences) {
        total += loss;
        for (sum, part) in gradient.iter_mut().zip(&dense) {
            *sum += part;
        }
        for (row, derivative) in score_gradient.into_iter().enumerate() {
            if derivative == 0.0 {
                continue;
            }
            for &(number, value) in rows.sparse.row(row) {
                gradient[dense.len() + number as usize] += f64::from(derivative * value);
            }
        }
    }
    (total, gradient)
}

/// Sums the products of two vectors, as far as the shorter one goes.
fn inner_product(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Whitening is a change of variables under which the loss curves about equally in all directions.
/// It is the Cholesky factor of the loss' expected Hessian.
pub struct Whitening {
    /// These rows make a lower triangle, for the features whose correlations are known.
    rows: Vec<Vec<f64>>,
    /// The other features have only the square root of their diagonal entry.
    rest: Vec<f64>,
}

impl Whitening {
    /// Factors a Hessian of `curvature` times the features' covariance, plus `penalty`.
    pub fn new(covariance: &Covariance, space: &Space, curvature: f64, penalty: f64) -> Self {
        let entry = |a: usize, b: usize| {
            curvature * space.units[a] * space.units[b] * covariance.between(a, b)
        };
        let damped = |diagonal: f64| {
            if diagonal > 0.0 {
                diagonal * (1.0 + RIDGE) + penalty
            } else {
                1.0
            }
        };
        let mut rows: Vec<Vec<f64>> = Vec::new();
        for a in 0..covariance.correlated() {
            let mut row: Vec<f64> = Vec::new();
            for (b, earlier) in rows.iter().enumerate() {
                row.push((entry(a, b) - inner_product(&row, earlier)) / earlier[b]);
            }
            let pivot = damped(entry(a, a)) - inner_product(&row, &row);
            row.push(pivot.max(MIN_PIVOT * entry(a, a)).sqrt());
            rows.push(row);
        }
        let diagonal = space
            .units
            .iter()
            .zip(&covariance.variances)
            .skip(rows.len())
            .map(|(unit, variance)| curvature * unit * unit * variance);
        Self {
            rest: diagonal
                .chain([curvature])
                .map(|entry| damped(entry).sqrt())
                .collect(),
            rows,
        }
    }

    /// Converts a gradient from the parameters to the whitened variables, by forward substitution.
    pub fn pull_back(&self, mut gradient: Vec<f64>) -> Vec<f64> {
        for (a, row) in self.rows.iter().enumerate() {
            gradient[a] = (gradient[a] - inner_product(&row[..a], &gradient)) / row[a];
        }
        for (derivative, size) in gradient[self.rows.len()..].iter_mut().zip(&self.rest) {
            *derivative /= size;
        }
        gradient
    }

    /// Converts a step from the whitened variables to the parameters, by back substitution.
    pub fn push_forward(&self, mut step: Vec<f64>) -> Vec<f64> {
        for (a, row) in self.rows.iter().enumerate().rev() {
            let (earlier, own) = step.split_at_mut(a);
            own[0] /= row[a];
            for (value, factor) in earlier.iter_mut().zip(row) {
                *value -= factor * own[0];
            }
        }
        for (value, size) in step[self.rows.len()..].iter_mut().zip(&self.rest) {
            *value /= size;
        }
        step
    }
}

pub struct Descent<'a> {
    pub space: &'a Space,
    pub covariance: &'a Covariance,
    /// The loss' Hessian is roughly this multiple of the features' covariance.
    pub curvature: f64,
    /// This is the strength of L2 regularisation: the loss gains `penalty / 2` times the squared
    /// parameters.
    pub penalty: f64,
    /// The search stops when the loss can be expected to fall by less than this.
    pub tolerance: f64,
    pub max_evaluations: usize,
    /// The cause is put here if the search neither converges nor uses up its evaluations.
    pub failure: &'a OnceLock<String>,
}

struct LossAtPoint {
    point: Vec<f64>,
    loss: f64,
    gradient: Vec<f64>,
}

/// This wrapper caches the last evaluation and keeps the best point, because the solver asks for
/// loss and gradient separately, and forgets its best point if a line search fails.
struct TrackedLoss<'a> {
    evaluate: &'a dyn Fn(&[f64]) -> LossAtPoint,
    state: RefCell<DescentState>,
}

struct DescentState {
    last: Option<LossAtPoint>,
    best_loss: f64,
    best_point: Vec<f64>,
    /// The loss can be expected to fall this far from the best point.
    left_to_gain: f64,
    evaluations_left: usize,
}

impl TrackedLoss<'_> {
    fn at<T>(
        &self,
        point: &[f64],
        part: impl Fn(&LossAtPoint) -> T,
    ) -> Result<T, argmin::core::Error> {
        let mut state = self.state.borrow_mut();
        if let Some(last) = &state.last
            && last.point == point
        {
            return Ok(part(last));
        }
        if state.evaluations_left == 0 {
            return Err(argmin::core::Error::msg("no evaluations are left"));
        }
        state.evaluations_left -= 1;
        let evaluation = (self.evaluate)(point);
        if evaluation.loss < state.best_loss {
            state.best_loss = evaluation.loss;
            state.best_point = point.to_vec();
            state.left_to_gain = inner_product(&evaluation.gradient, &evaluation.gradient) / 2.0;
        }
        Ok(part(state.last.insert(evaluation)))
    }
}

impl CostFunction for &TrackedLoss<'_> {
    type Param = Vec<f64>;
    type Output = f64;

    fn cost(&self, point: &Vec<f64>) -> Result<f64, argmin::core::Error> {
        self.at(point, |evaluation| evaluation.loss)
    }
}

impl Gradient for &TrackedLoss<'_> {
    type Param = Vec<f64>;
    type Gradient = Vec<f64>;

    fn gradient(&self, point: &Vec<f64>) -> Result<Vec<f64>, argmin::core::Error> {
        self.at(point, |evaluation| evaluation.gradient.clone())
    }
}

impl Descent<'_> {
    /// Returns the best weights found from `start`. `loss` maps weights to a loss and its gradient.
    pub fn minimise(&self, start: &[f64], loss: impl Fn(&[f64]) -> (f64, Vec<f64>)) -> Vec<f64> {
        let whitening = Whitening::new(self.covariance, self.space, self.curvature, self.penalty);
        let origin = self.space.parameters(start);
        let parameters_at =
            |point: &[f64]| -> Vec<f64> { add(&origin, &whitening.push_forward(point.to_vec())) };
        let evaluate = |point: &[f64]| {
            let parameters = parameters_at(point);
            let (value, gradient) = loss(&self.space.weights(&parameters));
            let mut gradient = self.space.pull_back(&gradient);
            for (derivative, parameter) in gradient.iter_mut().zip(&parameters) {
                *derivative += self.penalty * parameter;
            }
            let squared_norm = inner_product(&parameters, &parameters);
            LossAtPoint {
                point: point.to_vec(),
                loss: value + self.penalty / 2.0 * squared_norm,
                gradient: whitening.pull_back(gradient),
            }
        };
        let zero = vec![0.0; origin.len()];
        let progress = DescentState {
            last: None,
            best_loss: f64::INFINITY,
            best_point: zero.clone(),
            left_to_gain: f64::NAN,
            evaluations_left: self.max_evaluations,
        };
        let tracked = TrackedLoss {
            evaluate: &evaluate,
            state: RefCell::new(progress),
        };
        // With a Hessian near the identity, the loss can still fall by half the gradient's squared
        // norm.
        let solver = LBFGS::new(MoreThuenteLineSearch::new(), HISTORY)
            .with_tolerance_grad((2.0 * self.tolerance).sqrt())
            .expect("not negative");
        let outcome = Executor::new(&tracked, solver)
            .configure(|state| state.param(zero).max_iters(self.max_evaluations as u64))
            .ctrlc(false)
            .run();
        let error = match outcome.map(|result| result.state.get_termination_reason().cloned()) {
            Ok(Some(TerminationReason::SolverExit(reason))) => Some(reason),
            Ok(_) => None,
            Err(error) => Some(error.to_string()),
        };
        let state = tracked.state.into_inner();
        if let Some(cause) = self.cause_of_failure(&state, error) {
            // Only the first failure is kept.
            self.failure.get_or_init(|| cause);
        }
        self.space.weights(&parameters_at(&state.best_point))
    }

    /// Says why a search failed, given where it ended and the solver's error, if it did fail.
    fn cause_of_failure(&self, state: &DescentState, error: Option<String>) -> Option<String> {
        let last_is_finite = state.last.as_ref().is_none_or(|last| last.loss.is_finite());
        if !state.left_to_gain.is_finite() || !last_is_finite {
            return Some("the loss or its gradient is not a finite number".to_owned());
        }
        let is_far = state.left_to_gain > FAR_FROM_MINIMUM * self.tolerance;
        if state.evaluations_left > 0 && is_far {
            error
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::matrix::Columns;
    use crate::optimizer::Constraints;

    #[test]
    fn a_failed_search_is_told_from_one_that_converged_or_ran_out() {
        let rows = FeatureRows {
            dense: Columns::from_fn(2, 1, |row, _| 2.0 * row as f32),
            ..FeatureRows::default()
        };
        let covariance = Covariance::of_rows(&[(&rows, &[1.0, 1.0])], 1);
        let space = Space::new(&covariance, &[0.0], &Constraints::default(), true);
        let search = |max_evaluations, loss: &dyn Fn(f64) -> (f64, f64)| {
            let failure = OnceLock::new();
            let descent = Descent {
                failure: &failure,
                space: &space,
                covariance: &covariance,
                curvature: 1.0,
                penalty: 0.0,
                tolerance: 1e-9,
                max_evaluations,
            };
            (
                descent.minimise(&[0.0], |weights| {
                    (loss(weights[0]).0, vec![loss(weights[0]).1])
                }),
                failure.get().cloned(),
            )
        };
        let bowl = |weight: f64| ((weight - 3.0).powi(2), 2.0 * (weight - 3.0));
        let (weights, failure) = search(50, &bowl);
        assert!((weights[0] - 3.0).abs() < 1e-4, "{weights:?} {failure:?}");
        assert!(failure.is_none(), "{weights:?} {failure:?}");
        assert_eq!(search(1, &bowl).1, None);
        assert!(search(50, &|_| (f64::NAN, 1.0)).1.is_some());
        assert!(
            search(50, &|weight| if weight == 0.0 {
                bowl(weight)
            } else {
                (f64::NAN, f64::NAN)
            })
            .1
            .is_some()
        );
    }
}
