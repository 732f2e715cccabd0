//! A decoder's search graph of one sentence, and the paths through it. A lattice is the case of one
//! tail an edge.

mod best;
mod draw;
mod hope;
mod prune;
#[cfg(test)]
mod tests;

pub use draw::{Aim, draw, share_sparse_names};

use crate::data::features::Weights;
use crate::data::matrix::SparseRows;
use crate::data::nbest::Entry;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use std::collections::BTreeMap;
use std::ops::Range;

/// What pruning leaves of a graph for each word of its best path, as in Moses' `kbmira`.
pub const DEFAULT_EDGES_PER_WORD: usize = 50;
/// A decoder's paths begin and end with these; its translations do not.
const BOUNDS: [&str; 2] = ["<s>", "</s>"];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Symbol {
    Word(u32),
    /// An earlier vertex, whose words go here.
    Tail(u32),
}

#[derive(Clone, Copy)]
pub struct Edge<'a> {
    pub symbols: &'a [Symbol],
    pub dense: &'a [f32],
    pub sparse: &'a [(u32, f32)],
    /// The weighted sum of the features that are not tuned.
    pub fixed: f64,
}

impl<'a> Edge<'a> {
    pub fn tails(self) -> impl Iterator<Item = usize> + 'a {
        self.symbols.iter().filter_map(|symbol| {
            if let Symbol::Tail(tail) = symbol {
                Some(*tail as usize)
            } else {
                None
            }
        })
    }
}

/// A derivation, as an n-best list would show it.
#[derive(Debug)]
pub struct Path<'a> {
    pub text: String,
    pub dense: Vec<f32>,
    pub sparse: BTreeMap<&'a str, f32>,
    /// The model score, fixed features included.
    pub score: f64,
    /// How far the rounding of the edges' values may have moved a feature.
    pub rounding: f32,
}

impl Path<'_> {
    /// Whether a value of this path is one that a list gives to six digits.
    fn agrees(&self, own: f32, listed: f32) -> bool {
        (own - listed).abs() <= self.rounding + 1e-4 * own.abs().max(listed.abs())
    }

    /// Whether the entry of a list with these sparse names has this path's features.
    pub fn has_features_of(&self, entry: Entry, sparse_names: &[String]) -> bool {
        let mut unmatched = self.sparse.clone();
        let mut is_matched = |&(number, listed): &(u32, f32)| {
            self.agrees(
                unmatched
                    .remove(sparse_names[number as usize].as_str())
                    .unwrap_or(0.0),
                listed,
            )
        };
        self.dense
            .iter()
            .zip(entry.dense)
            .all(|(&own, &listed)| self.agrees(own, listed))
            && entry.sparse.iter().all(&mut is_matched)
            && unmatched.values().all(|&own| self.agrees(own, 0.0))
    }
}

/// Vertices are in bottom-up order, and the last is the root. Edges are in the order of their
/// vertices.
#[derive(Debug, Clone, Default)]
pub struct Graph {
    width: usize,
    /// The most by which a value of an edge was rounded when it was written.
    pub rounding: f32,
    words: IndexSet<Box<str>, FxBuildHasher>,
    sparse_names: IndexSet<Box<str>, FxBuildHasher>,
    vertex_ends: Vec<usize>,
    symbol_ends: Vec<usize>,
    symbols: Vec<Symbol>,
    dense: Vec<f32>,
    sparse: SparseRows,
    fixed: Vec<f64>,
}

fn number_in(known: &mut IndexSet<Box<str>, FxBuildHasher>, name: &str) -> u32 {
    known
        .get_index_of(name)
        .unwrap_or_else(|| known.insert_full(name.into()).0) as u32
}

fn span(ends: &[usize], at: usize) -> Range<usize> {
    at.checked_sub(1).map_or(0, |before| ends[before])..ends[at]
}

/// Of each vertex: its best derivation's score and top edge. `None` if it has no derivation.
type Best = Vec<Option<(f64, usize)>>;

impl Graph {
    /// With no vertices yet, for this many dense features.
    pub fn new(width: usize) -> Self {
        Self {
            width,
            ..Self::default()
        }
    }

    pub fn word(&mut self, word: &str) -> Symbol {
        Symbol::Word(number_in(&mut self.words, word))
    }

    pub fn sparse_number(&mut self, name: &str) -> u32 {
        number_in(&mut self.sparse_names, name)
    }

    /// Adds an edge to the vertex that `end_vertex` will complete. Its tails must be complete.
    pub fn push_edge(&mut self, edge: Edge) {
        self.sparse.set(self.edges(), edge.sparse.iter().copied());
        self.symbols.extend_from_slice(edge.symbols);
        self.symbol_ends.push(self.symbols.len());
        self.dense.extend_from_slice(edge.dense);
        self.fixed.push(edge.fixed);
    }

    pub fn end_vertex(&mut self) {
        self.vertex_ends.push(self.edges());
    }

    pub fn vertices(&self) -> usize {
        self.vertex_ends.len()
    }

    pub fn edges(&self) -> usize {
        self.fixed.len()
    }

    /// Whether an edge joins several vertices, as only those of a chart decoder do.
    pub fn branches(&self) -> bool {
        (0..self.edges()).any(|edge| self.edge(edge).tails().count() > 1)
    }

    fn edge(&self, edge: usize) -> Edge<'_> {
        Edge {
            symbols: &self.symbols[span(&self.symbol_ends, edge)],
            dense: &self.dense[edge * self.width..][..self.width],
            sparse: self.sparse.row(edge),
            fixed: self.fixed[edge],
        }
    }

    fn edges_into(&self, vertex: usize) -> Range<usize> {
        span(&self.vertex_ends, vertex)
    }

    /// The model score of each edge.
    pub fn scores(&self, weights: &Weights) -> Vec<f64> {
        self.scores_with(&weights.dense, &self.sparse_weights(weights))
    }

    fn sparse_weights(&self, weights: &Weights) -> Vec<f64> {
        self.sparse_names
            .iter()
            .map(|name| weights.sparse.get(&**name).copied().unwrap_or(0.0))
            .collect()
    }

    fn scores_with(&self, dense: &[f64], sparse: &[f64]) -> Vec<f64> {
        let score = |edge: Edge| {
            let features = Entry {
                dense: edge.dense,
                sparse: edge.sparse,
                ..Entry::default()
            };
            edge.fixed + features.terms(dense, sparse).sum::<f64>()
        };
        (0..self.edges())
            .map(|edge| score(self.edge(edge)))
            .collect()
    }

    /// The score of the best derivation that has this edge on top.
    fn inside(&self, edge: usize, scores: &[f64], best: &Best) -> Option<f64> {
        self.edge(edge)
            .tails()
            .try_fold(scores[edge], |sum, tail| Some(sum + best[tail]?.0))
    }

    /// Viterbi's pass. The first edge wins a tie.
    fn best_edges(&self, scores: &[f64]) -> Best {
        let mut best = Best::with_capacity(self.vertices());
        for vertex in 0..self.vertices() {
            let scored = self
                .edges_into(vertex)
                .filter_map(|edge| Some((self.inside(edge, scores, &best)?, edge)));
            best.push(scored.reduce(|best, other| if other.0 > best.0 { other } else { best }));
        }
        best
    }

    /// `None` if the search found nothing.
    pub fn best_path(&self, scores: &[f64]) -> Option<Path<'_>> {
        self.follow(&self.best_edges(scores), scores)
    }

    fn follow(&self, best: &Best, scores: &[f64]) -> Option<Path<'_>> {
        (*best.last()?)?;
        Some(self.path(scores, 0, |vertex, _| {
            (best[vertex].expect("a tail of a best edge").1, &[])
        }))
    }

    /// The root's derivation of this rank. `choose(vertex, rank)` gives the top edge of a
    /// derivation, and the ranks at its tails, which are 0 if it gives none.
    fn path<'a>(
        &self,
        scores: &[f64],
        rank: u32,
        choose: impl Fn(usize, u32) -> (usize, &'a [u32]),
    ) -> Path<'_> {
        let mut words = Vec::<&str>::new();
        let mut dense = vec![0.0; self.width];
        let mut sparse = BTreeMap::new();
        let mut score = 0.0;
        let mut rounding = 0.0;
        // A stack, since a long sentence's lattice is too deep for recursion.
        let mut pending = vec![(Symbol::Tail(self.vertices() as u32 - 1), rank)];
        while let Some((symbol, rank)) = pending.pop() {
            let (at, ranks) = match symbol {
                Symbol::Tail(vertex) => choose(vertex as usize, rank),
                Symbol::Word(word) => {
                    words.push(&self.words[word as usize]);
                    continue;
                }
            };
            let edge = self.edge(at);
            let mut ranks = ranks.iter().rev();
            dense
                .iter_mut()
                .zip(edge.dense)
                .for_each(|(sum, &value): (&mut f64, _)| *sum += f64::from(value));
            for &(number, value) in edge.sparse {
                *sparse
                    .entry(&*self.sparse_names[number as usize])
                    .or_insert(0.0) += value;
            }
            score = score + scores[at];
            rounding = rounding + self.rounding;
            pending.extend(edge.symbols.iter().rev().map(|&symbol| match symbol {
                Symbol::Tail(_) => (symbol, ranks.next().copied().unwrap_or(0)),
                Symbol::Word(_) => (symbol, 0),
            }));
        }
        let words = words.strip_prefix(&BOUNDS[..1]).unwrap_or(&words);
        let text = words.strip_suffix(&BOUNDS[1..]).unwrap_or(words).join(" ");
        sparse.retain(|_, value| *value != 0.0);
        // Adding 0 turns -0 into 0.
        Path {
            text,
            dense: dense.iter().map(|&sum| sum as f32 + 0.0).collect(),
            sparse,
            score,
            rounding,
        }
    }
}
