//! What to draw from a decode's graphs: the paths that the next weights would choose, and their rivals.

use super::{Session, Strategy, strategy};
use crate::data::features::Weights;
use crate::graph::Aim;
use crate::optimizer::Covariance;
use crate::pool::Pool;
use crate::util::random;

/// Aims at these weights, on the scales that the pool shows.
pub fn aim_at<'a>(weights: &'a Weights, pool: &Pool, references: Option<&'a [Vec<String>]>, seed: u64) -> Aim<'a> {
    let covariance = Covariance::of(&pool.all(), pool.features());
    let deviation = Some(covariance.score_deviation(&pool.flatten(weights))).filter(|&deviation| deviation > 0.0);
    let scales = covariance.scales[..pool.layout.width()].to_vec();
    Aim { weights, deviation: deviation.unwrap_or(1.0), scales, references, seed }
}

impl Session<'_> {
    /// The weights of a further round of drawing; `None` if the method has converged.
    pub fn look_ahead(&self) -> Option<Weights> {
        strategy::look_ahead(self)
    }

    /// The online strategy forecasts scores by reranking the pool, so there the references must not choose its paths.
    pub fn aim<'a>(&self, weights: &'a Weights, references: &'a [Vec<String>], round: usize) -> Aim<'a> {
        let method = &self.plan.method;
        // A stream apart from that of the fit at this step.
        let seed = random::derive(random::derive(!method.seed, self.history().len()), round);
        aim_at(weights, self.pool(), (method.strategy != Strategy::Online).then_some(references), seed)
    }
}
