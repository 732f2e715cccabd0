//! This file draws the paths that one round takes from the graphs of a decode, and makes an n-best
//! list of them.

use super::hypergraph::{Graph, Path};
use crate::data::features::Weights;
use crate::data::nbest::{Candidates, Entry, NbestList};
use crate::util::random::{self, Stream};
use rand::Rng;
use rayon::prelude::*;

/// This many of the best paths with distinct texts are drawn.
const BEST_PATHS: usize = 30;
/// This many more paths are drawn, each the best under weights that are moved at random.
const DIVERSE_PATHS: usize = 20;
/// A random move changes model scores by this many standard deviations.
const MOVE: f64 = 1.0;
/// Hope and fear paths are drawn with each of these factors on the gain, in standard deviations of
/// model scores. The first is about what the gain counts for in MIRA.
const GAIN_FACTORS: [f64; 2] = [0.35, 1.0];

/// The aim holds the weights and the references that guide the drawing of paths.
pub struct Aim<'a> {
    pub weights: &'a Weights,
    /// This is the standard deviation of model scores within a sentence.
    pub deviation: f64,
    /// Each dense feature has its standard deviation here, or 0 if it is not known to vary.
    pub scales: Vec<f64>,
    /// Each sentence has its references here. Without them no hope or fear path is drawn.
    pub references: Option<&'a [Vec<String>]>,
    pub seed: u64,
}

impl Aim<'_> {
    fn moved_weights(&self, stream: &mut Stream) -> Vec<f64> {
        // Each feature's move is uniform in -1..1, which has a variance of a third, and the
        // features' variances add up. The square root undoes both, so that model scores change by
        // about `MOVE` standard deviations.
        let reach = MOVE * self.deviation * (3.0 / self.scales.len() as f64).sqrt();
        let moved = |(&weight, &scale): (&f64, &f64)| {
            if scale > 0.0 {
                weight + stream.random_range(-1.0..1.0) * reach / scale
            } else {
                weight
            }
        };
        self.weights
            .dense
            .iter()
            .zip(&self.scales)
            .map(moved)
            .collect()
    }

    fn paths<'g>(&self, graph: &'g Graph, sentence: usize) -> Vec<Path<'g>> {
        let sparse = graph.sparse_weights(self.weights);
        let scores = graph.scores_with(&self.weights.dense, &sparse);
        let mut paths = graph.best_paths(&scores, BEST_PATHS, true);
        let mut stream = random::stream(self.seed, sentence);
        for _ in 0..DIVERSE_PATHS {
            let moved = self.moved_weights(&mut stream);
            paths.extend(graph.best_path(&graph.scores_with(&moved, &sparse)));
        }
        if let Some(references) = self.references {
            let ngrams = graph.ngrams_of(&references[sentence]);
            for factor in GAIN_FACTORS {
                // A positive factor finds the hope path, and a negative one the fear path.
                for signed in [factor, -factor] {
                    if let Some((path, _)) =
                        graph.guided_path(&scores, &ngrams, signed * self.deviation)
                    {
                        paths.push(path);
                    }
                }
            }
        }
        paths
    }
}

/// Gives a list the sparse names of these graphs too, so that their paths can join it, and sorts
/// them all.
pub fn share_sparse_names(list: &mut NbestList, graphs: &[Option<Graph>]) {
    let names = graphs
        .iter()
        .flatten()
        .flat_map(|graph| &graph.sparse_names);
    list.sparse_names.extend(names.map(ToString::to_string));
    list.sort_sparse_names();
}

fn candidates(paths: Vec<Path>, decoded: &Candidates, sparse_names: &[String]) -> Candidates {
    let mut drawn = Candidates::default();
    let first_decoded = decoded.iter().next().unwrap_or_default();
    for path in paths {
        let mut dense = path.dense.clone();
        // A path's values are sums of rounded numbers, so a feature that is the same throughout a
        // sentence could seem to vary. A value that equals the first decoded entry's but for
        // rounding is therefore replaced by that entry's.
        for (own, &listed) in dense.iter_mut().zip(first_decoded.dense) {
            if path.agrees(*own, listed) {
                *own = listed;
            }
        }
        let number = |name: &str| {
            sparse_names
                .binary_search_by(|known| known.as_str().cmp(name))
                .expect("shared") as u32
        };
        let sparse: Vec<(u32, f32)> = path
            .sparse
            .iter()
            .map(|(name, &value)| (number(name), value))
            .collect();
        drawn.push(Entry {
            text: &path.text,
            dense: &dense,
            sparse: &sparse,
            ..Entry::default()
        });
    }
    drawn
}

/// Draws the best, diverse, hope and fear paths of each graph, some of which may be the same.
/// `decoded` is the list that came with the graphs, after `share_sparse_names`.
pub fn draw(graphs: &[Option<Graph>], decoded: &NbestList, aim: &Aim) -> NbestList {
    let of_sentence = |(sentence, (graph, listed)): (usize, (&Option<Graph>, &Candidates))| {
        let paths = graph.as_ref().map(|graph| aim.paths(graph, sentence));
        candidates(paths.unwrap_or_default(), listed, &decoded.sparse_names)
    };
    let pairs = (graphs, &decoded.sentences).into_par_iter();
    decoded.with_sentences(pairs.enumerate().map(of_sentence).collect())
}
