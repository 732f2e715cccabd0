//! Minimising a smooth loss over sentences, with a quadratic penalty, by preconditioned L-BFGS.

use super::{Covariance, Space};
use crate::data::matrix::FeatureRows;
use argmin::core::{CostFunction, Executor, Gradient, State, TerminationReason};
use argmin::solver::linesearch::MoreThuenteLineSearch;
use argmin::solver::quasinewton::LBFGS;
use rayon::prelude::*;
use std::cell::RefCell;
use std::sync::OnceLock;

/// The number of past steps that L-BFGS keeps. From 3 to 20 is usual, and with a preconditioner a
/// few are enough.
const HISTORY: usize = 8;
/// The share that is added to the Hessian's diagonal, so that identical features do not make it
/// singular.
const RIDGE: f64 = 1e-4;
/// A pivot is at least this share of its diagonal entry, so that rounding cannot make it zero or
/// negative.
const SMALLEST_PIVOT: f64 = 1e-6;

/// A line search also fails where rounding hides the last gains. It has not come that far if the
/// loss can still be expected to fall by this many tolerances.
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
        (
            loss,
            rows.dense.project(score_gradient),
            if rows.sparse.entries().is_empty() {
                Vec::new()
            } else {
                score_gradient.clone()
            },
        )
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
        gradient
            .iter_mut()
            .zip(&dense)
            .for_each(|(sum, part)| *sum += part);
        for (row, derivative) in score_gradient
            .into_iter()
            .enumerate()
            .filter(|&(_, derivative)| derivative != 0.0)
        {
            rows.sparse.row(row).iter().for_each(|&(number, value)| {
                gradient[dense.len() + number as usize] += f64::from(derivative * value)
            });
        }
    }
    (total, gradient)
}

/// A change of variables under which the loss curves about equally in all directions:
/// the Cholesky factor of its expected Hessian.
pub struct Whitening {
    /// Lower triangular, for the features whose correlations are known.
    rows: Vec<Vec<f64>>,
    /// The square roots of the other diagonal entries.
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
                row.push(
                    (entry(a, b) - row.iter().zip(earlier).map(|(x, y)| x * y).sum::<f64>())
                        / earlier[b],
                );
            }
            row.push(
                (damped(entry(a, a)) - row.iter().map(|x| x * x).sum::<f64>())
                    .max(SMALLEST_PIVOT * entry(a, a))
                    .sqrt(),
            );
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
            gradient[a] = (gradient[a]
                - row[..a]
                    .iter()
                    .zip(&gradient)
                    .map(|(x, y)| x * y)
                    .sum::<f64>())
                / row[a];
        }
        gradient[self.rows.len()..]
            .iter_mut()
            .zip(&self.rest)
            .for_each(|(derivative, size)| *derivative /= size);
        gradient
    }

    /// Converts a step from the whitened variables to the parameters, by back substitution.
    pub fn push_forward(&self, mut step: Vec<f64>) -> Vec<f64> {
        for (a, row) in self.rows.iter().enumerate().rev() {
            let (earlier, own) = step.split_at_mut(a);
            own[0] /= row[a];
            earlier
                .iter_mut()
                .zip(row)
                .for_each(|(value, factor)| *value -= factor * own[0]);
        }
        step[self.rows.len()..]
            .iter_mut()
            .zip(&self.rest)
            .for_each(|(value, size)| *value /= size);
        step
    }
}

pub struct Descent<'a> {
    pub space: &'a Space,
    pub covariance: &'a Covariance,
    /// The loss' Hessian is roughly this multiple of the features' covariance.
    pub curvature: f64,
    /// The strength of L2 regularisation: the loss gains `penalty / 2` times the squared
    /// parameters.
    pub penalty: f64,
    /// The search stops when the loss can be expected to fall by less than this.
    pub tolerance: f64,
    pub most_evaluations: usize,
    /// Gets the cause if the search neither converges nor uses up its evaluations.
    pub failure: &'a OnceLock<String>,
}

struct Evaluation {
    point: Vec<f64>,
    loss: f64,
    gradient: Vec<f64>,
}

/// Caches the last evaluation and keeps the best point, because the solver asks for loss and
/// gradient separately, and forgets its best point if a line search fails.
struct Tracked<'a> {
    evaluate: &'a dyn Fn(&[f64]) -> Evaluation,
    state: RefCell<Progress>,
}

struct Progress {
    last: Option<Evaluation>,
    best_loss: f64,
    best_point: Vec<f64>,
    /// How far the loss can be expected to fall from the best point.
    left_to_gain: f64,
    evaluations_left: usize,
}

impl Tracked<'_> {
    fn at<T>(
        &self,
        point: &[f64],
        part: impl Fn(&Evaluation) -> T,
    ) -> Result<T, argmin::core::Error> {
        let mut state = self.state.borrow_mut();
        if let Some(evaluation) = state.last.as_ref().filter(|last| last.point == point) {
            return Ok(part(evaluation));
        }
        state.evaluations_left = state
            .evaluations_left
            .checked_sub(1)
            .ok_or_else(|| argmin::core::Error::msg("no evaluations are left"))?;
        let evaluation = (self.evaluate)(point);
        if evaluation.loss < state.best_loss {
            state.best_loss = evaluation.loss;
            state.best_point = point.to_vec();
            state.left_to_gain = evaluation
                .gradient
                .iter()
                .map(|derivative| derivative * derivative)
                .sum::<f64>()
                / 2.0;
        }
        Ok(part(state.last.insert(evaluation)))
    }
}

impl CostFunction for &Tracked<'_> {
    type Param = Vec<f64>;
    type Output = f64;

    fn cost(&self, point: &Vec<f64>) -> Result<f64, argmin::core::Error> {
        self.at(point, |evaluation| evaluation.loss)
    }
}

impl Gradient for &Tracked<'_> {
    type Param = Vec<f64>;
    type Gradient = Vec<f64>;

    fn gradient(&self, point: &Vec<f64>) -> Result<Vec<f64>, argmin::core::Error> {
        self.at(point, |evaluation| evaluation.gradient.clone())
    }
}

impl Descent<'_> {
    /// `loss` maps weights to a loss and its gradient. Gives the best weights found from `start`.
    pub fn minimise(&self, start: &[f64], loss: impl Fn(&[f64]) -> (f64, Vec<f64>)) -> Vec<f64> {
        let whitening = Whitening::new(self.covariance, self.space, self.curvature, self.penalty);
        let origin = self.space.parameters(start);
        let parameters_at = |point: &[f64]| -> Vec<f64> {
            whitening
                .push_forward(point.to_vec())
                .iter()
                .zip(&origin)
                .map(|(step, base)| base + step)
                .collect()
        };
        let evaluate = |point: &[f64]| {
            let parameters = parameters_at(point);
            let (value, gradient) = loss(&self.space.weights(&parameters));
            let mut gradient = self.space.pull_back(&gradient);
            gradient
                .iter_mut()
                .zip(&parameters)
                .for_each(|(derivative, parameter)| *derivative += self.penalty * parameter);
            let squared_norm: f64 = parameters
                .iter()
                .map(|parameter| parameter * parameter)
                .sum();
            Evaluation {
                point: point.to_vec(),
                loss: value + self.penalty / 2.0 * squared_norm,
                gradient: whitening.pull_back(gradient),
            }
        };
        let zero = vec![0.0; origin.len()];
        let progress = Progress {
            last: None,
            best_loss: f64::INFINITY,
            best_point: zero.clone(),
            left_to_gain: f64::NAN,
            evaluations_left: self.most_evaluations,
        };
        let tracked = Tracked {
            evaluate: &evaluate,
            state: RefCell::new(progress),
        };
        // With a Hessian near the identity, the loss can still fall by half the gradient's squared
        // norm.
        let solver = LBFGS::new(MoreThuenteLineSearch::new(), HISTORY)
            .with_tolerance_grad((2.0 * self.tolerance).sqrt())
            .expect("not negative");
        let outcome = Executor::new(&tracked, solver)
            .configure(|state| state.param(zero).max_iters(self.most_evaluations as u64))
            .ctrlc(false)
            .run();
        let error = match outcome.map(|result| result.state.get_termination_reason().cloned()) {
            Ok(Some(TerminationReason::SolverExit(reason))) => Some(reason),
            Ok(_) => None,
            Err(error) => Some(error.to_string()),
        };
        let Progress {
            last,
            best_point,
            left_to_gain,
            evaluations_left,
            ..
        } = tracked.state.into_inner();
        let failure = match error {
            _ if !left_to_gain.is_finite() || last.is_some_and(|last| !last.loss.is_finite()) => {
                Some("the loss or its gradient is not a finite number".to_owned())
            }
            error => error.filter(|_| {
                evaluations_left > 0 && left_to_gain > FAR_FROM_MINIMUM * self.tolerance
            }),
        };
        failure
            .into_iter()
            .for_each(|cause| _ = self.failure.set(cause));
        self.space.weights(&parameters_at(&best_point))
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
        let search = |most_evaluations, loss: &dyn Fn(f64) -> (f64, f64)| {
            let failure = OnceLock::new();
            let descent = Descent {
                failure: &failure,
                space: &space,
                covariance: &covariance,
                curvature: 1.0,
                penalty: 0.0,
                tolerance: 1e-9,
                most_evaluations,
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
