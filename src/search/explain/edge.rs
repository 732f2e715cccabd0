//! This file finds the edge of a decoder's pool, which is the half of each sentence's hypotheses
//! that its decodes ranked lowest.
//!
//! Weights that choose from the edge would choose otherwise from a pool of half the depth. So they
//! would also choose otherwise from the decoder's whole search space, and the pool does not show
//! what they would score.

use crate::pool::Sentence;
use crate::search::session::Session;
use rayon::prelude::*;

pub struct PoolEdge {
    /// Each sentence has a flag for each of its hypotheses.
    is_at_edge: Vec<Vec<bool>>,
}

/// Flags the hypotheses whose best rank under any of these weights is worse than the median.
fn edge_of(sentence: &Sentence, decoded_under: &[&[f64]]) -> Vec<bool> {
    let mut best_ranks = vec![usize::MAX; sentence.rows()];
    let mut scores = Vec::new();
    let mut order: Vec<usize> = (0..sentence.rows()).collect();
    for weights in decoded_under {
        sentence.features.scores(weights, &mut scores);
        order.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        for (rank, &row) in order.iter().enumerate() {
            best_ranks[row] = best_ranks[row].min(rank);
        }
    }
    let mut sorted = best_ranks.clone();
    sorted.sort_unstable();
    let is_beyond_median = |&rank: &usize| rank > sorted[(sorted.len() - 1) / 2];
    best_ranks.iter().map(is_beyond_median).collect()
}

impl PoolEdge {
    pub fn of(session: &Session) -> Self {
        let pool = session.pool();
        let weights: Vec<Vec<f64>> = session
            .pooled_decodes()
            .map(|decode| pool.flatten(&decode.proposal.weights))
            .collect();
        let mut decoded_under: Vec<Vec<&[f64]>> = vec![Vec::new(); pool.sentences.len()];
        for (decode, weights) in session.pooled_decodes().zip(&weights) {
            for &sentence in session.covered(&decode.proposal.coverage) {
                decoded_under[sentence].push(weights);
            }
        }
        let is_at_edge = (&pool.sentences, &decoded_under)
            .into_par_iter()
            .map(|(sentence, weights)| edge_of(sentence, weights))
            .collect();
        Self { is_at_edge }
    }

    /// Returns the share of the sentences whose choice moves to the edge. `before` and `after` give
    /// a row for each sentence.
    pub fn share_moved_to(&self, before: &[usize], after: &[usize]) -> f64 {
        let mut moved = 0.0;
        for (sentence, is_at_edge) in self.is_at_edge.iter().enumerate() {
            if after[sentence] != before[sentence] && is_at_edge[after[sentence]] {
                moved += 1.0;
            }
        }
        moved / self.is_at_edge.len() as f64
    }
}
