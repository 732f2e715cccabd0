//! Which weights to decode next. A strategy is a pure function of the pool, the decodes so far and
//! the seed, so a resumed run goes exactly as an unbroken one.

mod forecast;
mod paper;
pub mod sweep;

use super::{Init, Method, Strategy};
use crate::data::features::{Layout, Weights, l1_norm};
use crate::decoder::Model;
use crate::metric::MetricSet;
use crate::objective::Objective;
use crate::optimizer::{Constraints, Covariance, Options, Problem};
use crate::pool::{Sentence, best_statistics};
use crate::util::error::Result;
use crate::util::random;
use rand::Rng;
use serde::{Deserialize, Serialize};
use std::fmt;

/// How a weight vector came about.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    Start,
    Fit,
    FitWithLength,
    /// Fitted by the sweep for a preference.
    Sweep(Vec<f64>),
    /// Halfway between one of the sweep's fits and a neighbour.
    Mixture,
    /// Asked for after the run.
    Requested(Vec<f64>),
    /// Decoded by another tuner.
    Imported,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shares =
            |preference: &[f64]| preference.iter().map(|share| format!("{share:.2}")).collect::<Vec<_>>().join(",");
        match self {
            Self::Start => f.write_str("start"),
            Self::Fit => f.write_str("fit"),
            Self::FitWithLength => f.write_str("fit, then length search"),
            Self::Sweep(preference) => write!(f, "sweep {}", shares(preference)),
            Self::Mixture => f.write_str("sweep mixture"),
            Self::Requested(preference) => write!(f, "requested {}", shares(preference)),
            Self::Imported => f.write_str("imported"),
        }
    }
}

/// A decode so far.
pub struct Visit {
    pub weights: Vec<f64>,
    pub gains: Vec<f64>,
    pub origin: Origin,
}

pub struct Proposal {
    pub weights: Vec<f64>,
    pub origin: Origin,
    /// The gains that are expected of it.
    pub estimate: Vec<f64>,
}

pub struct Context<'a> {
    pub sentences: &'a [&'a Sentence],
    pub metrics: &'a MetricSet,
    pub method: &'a Method,
    /// Not empty.
    pub history: &'a [Visit],
    covariance: Covariance,
    constraints: Constraints,
    options: Options,
}

impl<'a> Context<'a> {
    pub fn new(
        sentences: &'a [&'a Sentence],
        metrics: &'a MetricSet,
        method: &'a Method,
        layout: &Layout,
        history: &'a [Visit],
    ) -> Result<Self> {
        let mut options = method.options.clone();
        options.mert.start_ranges = method.bounded_ranges(layout)?;
        if method.historic_starts {
            options.mert.further_starts =
                history[..history.len() - 1].iter().map(|visit| visit.weights.clone()).collect();
        }
        let covariance = Covariance::of(sentences, history[0].weights.len());
        Ok(Self { sentences, metrics, method, history, covariance, constraints: method.constraints(layout)?, options })
    }

    /// The same, on other rows of the same sentences.
    fn on<'b>(&'b self, sentences: &'b [&'b Sentence]) -> Context<'b> {
        Context {
            sentences,
            covariance: self.covariance.clone(),
            constraints: self.constraints.clone(),
            options: self.options.clone(),
            ..*self
        }
    }

    fn gains(&self) -> Vec<Vec<f64>> {
        self.history.iter().map(|visit| visit.gains.clone()).collect()
    }

    fn last(&self) -> &Visit {
        &self.history[self.history.len() - 1]
    }

    fn problem<'b>(&'b self, objective: &'b Objective, start: &'b [f64]) -> Problem<'b> {
        let seed = random::derive(self.method.seed, self.history.len());
        Problem {
            sentences: self.sentences,
            covariance: &self.covariance,
            objective,
            start,
            constraints: &self.constraints,
            options: &self.options,
            seed,
        }
    }

    pub fn pool_gains(&self, weights: &[f64]) -> Vec<f64> {
        self.metrics.gains(&self.metrics.corpus_scores(&best_statistics(self.sentences, weights)))
    }

    fn proposal(&self, weights: Vec<f64>, origin: Origin) -> Proposal {
        Proposal { estimate: self.pool_gains(&weights), weights, origin }
    }

    /// How differently two weight vectors rank, from 0 to 2, whatever their scales.
    fn distance(&self, a: &[f64], b: &[f64]) -> f64 {
        let difference: Vec<f64> =
            self.covariance.rescale(a, 1.0).iter().zip(self.covariance.rescale(b, 1.0)).map(|(a, b)| a - b).collect();
        self.covariance.score_deviation(&difference)
    }

    fn is_new(&self, weights: &[f64]) -> bool {
        self.history.iter().all(|visit| self.distance(&visit.weights, weights) > 1e-5)
    }
}

pub fn propose(context: &Context) -> Option<Proposal> {
    match context.method.strategy {
        Strategy::Paper => paper::propose(context),
        Strategy::Sweep => sweep::propose(context),
    }
}

/// Random weights are drawn from their range, or else up to twice the mean size on the side of the config's sign,
/// so that the first decode is poor but not absurd.
pub fn starting_weights(model: &Model, method: &Method) -> Result<Weights> {
    let (mut weights, mut constraints) = (model.start.clone(), method.constraints(&model.layout)?);
    if method.init == Init::Random {
        let (mut stream, bounded) = (random::stream(method.seed, 0), method.bounded_ranges(&model.layout)?);
        let size = Some(l1_norm(&weights.dense) / weights.dense.len() as f64).filter(|&size| size > 0.0).unwrap_or(0.5);
        for (column, weight) in
            weights.dense.iter_mut().enumerate().filter(|(column, _)| !constraints.frozen.contains(column))
        {
            let drawn: f64 = stream.random();
            *weight = match constraints.ranges.iter().find(|range| range.0 == column && bounded.contains(range)) {
                Some(&(_, low, high)) => low + drawn * (high - low),
                None => (2.0 * size * drawn).copysign(*weight),
            };
        }
    }
    constraints.clamp_and_freeze(&mut weights.dense);
    Ok(weights)
}
