//! The ensemble is the mean of four optimisers' weights (after Cettolo et al. 2011). Each fits the
//! development set's noise in its own way, so their mean holds better on new text than any one of
//! them.

use super::options::Options;
use super::problem::Problem;
use super::shortlist::shortlist;
use super::space::Space;
use super::{expected, length, mira, pro, ranksvm};

/// The optimiser of the expected metric sees only this many hypotheses of each sentence, which is
/// about one n-best list. The rest score too low to get any real probability in its softmax.
const SHORTLIST: usize = 128;
/// This multiplies the expected metric's usual penalty on large weights. Scores on held-out text
/// are about the same for factors from 10 to 100, and lower outside that range.
const EXPECTED_REGULARIZATION: f64 = 30.0;
/// MIRA starts from PRO's weights, so a third of its usual epochs is enough.
const MIRA_EPOCHS: usize = 20;
/// These are the shares of PRO, the ranking SVM, MIRA and the expected metric. MIRA is the best
/// member by itself, and counts more.
const SHARES: [f64; 4] = [0.2, 0.2, 0.4, 0.2];

pub fn fit(problem: &Problem, space: &Space) -> Vec<f64> {
    let corrected = |weights: &[f64]| {
        if problem.objective.penalises_brevity() {
            let from_weights = Problem {
                start: weights,
                ..*problem
            };
            length::search_nearby(&from_weights, space)
        } else {
            weights.to_vec()
        }
    };
    let (sampled, ranked) = rayon::join(
        || pro::fit(problem, space),
        || corrected(&ranksvm::fit(problem, space)),
    );
    let start = if problem.covariance.score_deviation(&sampled) > 0.0 {
        &sampled
    } else {
        problem.start
    };
    let by_mira = || {
        let mut options = problem.options.clone();
        options.mira.epochs = MIRA_EPOCHS;
        let from_pro = Problem {
            start,
            options: &options,
            ..*problem
        };
        mira::fit(&from_pro, space)
    };
    let by_expectation = || {
        let sentences = shortlist(problem.sentences, problem.covariance, &[start], SHORTLIST);
        let sentences: Vec<_> = sentences.iter().collect();
        let regularization = Some(problem.options.penalty(EXPECTED_REGULARIZATION));
        let options = Options {
            regularization,
            ..problem.options.clone()
        };
        let shortlisted = Problem {
            sentences: &sentences,
            start,
            options: &options,
            ..*problem
        };
        expected::fit(&shortlisted, space)
    };
    let (by_mira, by_expectation) = rayon::join(by_mira, by_expectation);
    let mut mean = vec![0.0; problem.start.len()];
    let members = [corrected(&sampled), ranked, by_mira, by_expectation];
    for (member, share) in members.iter().zip(SHARES) {
        // The scale of an optimiser's weights is arbitrary, since it does not change their ranking.
        // So all are scaled to the same standard deviation of model scores before they are
        // averaged.
        for (sum, weight) in mean
            .iter_mut()
            .zip(problem.covariance.rescale(member, share))
        {
            *sum += weight;
        }
    }
    mean
}
