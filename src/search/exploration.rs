//! This file decides what to draw from a decode's search graphs: the paths that the next weights
//! would choose, and their rivals.

use super::method::Strategy;
use super::session::Session;
use crate::data::features::Weights;
use crate::graph::Aim;
use crate::optimizer::Covariance;
use crate::pool::Pool;
use crate::util::random;

/// Returns an `Aim`, which tells a graph to draw paths near these weights. The pool gives the scale
/// of each feature, and the spread of the model scores.
pub fn aim_at<'a>(
    weights: &'a Weights,
    pool: &Pool,
    references: Option<&'a [Vec<String>]>,
    seed: u64,
) -> Aim<'a> {
    let covariance = Covariance::of(&pool.all(), pool.features());
    let deviation = covariance.score_deviation(&pool.flatten(weights));
    let deviation = if deviation > 0.0 { deviation } else { 1.0 };
    let scales = covariance.scales[..pool.layout.width()].to_vec();
    Aim {
        weights,
        deviation,
        scales,
        references,
        seed,
    }
}

/// Returns the aim of one round of drawing at the session's present step.
pub fn aim_for_round<'a>(
    session: &Session,
    weights: &'a Weights,
    references: &'a [Vec<String>],
    round: usize,
) -> Aim<'a> {
    let method = &session.plan.method;
    // The seed's bits are inverted so that drawing does not use the same random numbers as the fit
    // at this step.
    let seed = random::derive(random::derive(!method.seed, session.history().len()), round);
    // The online strategy estimates scores by reranking the pool. Paths that the references had
    // chosen would flatter those estimates.
    let references = match method.strategy {
        Strategy::Online => None,
        Strategy::Paper => Some(references),
    };
    aim_at(weights, session.pool(), references, seed)
}
