//! This file stores a search graph in flat arrays, scores its edges and finds its best path.

use crate::data::features::Weights;
use crate::data::matrix::SparseRows;
use crate::data::nbest::Entry;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use std::collections::BTreeMap;
use std::ops::Range;

/// A decoder's paths begin and end with these words, which its translations leave out.
pub(super) const BOUNDS: [&str; 2] = ["<s>", "</s>"];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Symbol {
    Word(u32),
    /// A tail names an earlier vertex, whose words go here.
    Tail(u32),
}

#[derive(Clone, Copy)]
pub struct Edge<'a> {
    pub symbols: &'a [Symbol],
    pub dense: &'a [f32],
    pub sparse: &'a [(u32, f32)],
    /// This is the weighted sum of the features that are not tuned.
    pub fixed: f64,
}

impl<'a> Edge<'a> {
    pub fn tails(self) -> impl Iterator<Item = usize> + 'a {
        self.symbols.iter().filter_map(|symbol| match *symbol {
            Symbol::Tail(tail) => Some(tail as usize),
            Symbol::Word(_) => None,
        })
    }
}

/// A path is a whole derivation, as an n-best list would show it.
#[derive(Debug)]
pub struct Path<'a> {
    pub text: String,
    pub dense: Vec<f32>,
    pub sparse: BTreeMap<&'a str, f32>,
    /// The model score includes the features that are not tuned.
    pub score: f64,
    /// The rounding of the edges' values may have moved a feature by this much.
    pub rounding: f32,
}

impl Path<'_> {
    /// Tells whether a value of this path equals, but for rounding, one that a list gives to six
    /// digits.
    pub(super) fn agrees(&self, own: f32, listed: f32) -> bool {
        (own - listed).abs() <= self.rounding + 1e-4 * own.abs().max(listed.abs())
    }

    /// Tells whether an entry of a list with these sparse names has this path's features.
    pub fn has_features_of(&self, entry: Entry, sparse_names: &[String]) -> bool {
        let mut dense = self.dense.iter().zip(entry.dense);
        if !dense.all(|(&own, &listed)| self.agrees(own, listed)) {
            return false;
        }
        let mut unmatched = self.sparse.clone();
        for &(number, listed) in entry.sparse {
            let name = sparse_names[number as usize].as_str();
            let own = unmatched.remove(name).unwrap_or(0.0);
            if !self.agrees(own, listed) {
                return false;
            }
        }
        unmatched.values().all(|&own| self.agrees(own, 0.0))
    }
}

/// Vertices are in bottom-up order, and the last is the root. Edges are in the order of their
/// vertices.
#[derive(Debug, Clone, Default)]
pub struct Graph {
    pub(super) width: usize,
    /// A value of an edge was rounded by at most this much when it was written.
    pub rounding: f32,
    pub(super) words: IndexSet<Box<str>, FxBuildHasher>,
    pub(super) sparse_names: IndexSet<Box<str>, FxBuildHasher>,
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
    let start = if at == 0 { 0 } else { ends[at - 1] };
    start..ends[at]
}

/// Each vertex has the score and the top edge of its best derivation here, or `None` if it has no
/// derivation.
pub(super) type BestEdges = Vec<Option<(f64, usize)>>;

impl Graph {
    /// Makes an empty graph whose edges will have `width` dense features.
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

    /// Tells whether some edge joins several vertices, as only those of a chart decoder do.
    pub fn branches(&self) -> bool {
        (0..self.edges()).any(|edge| self.edge(edge).tails().count() > 1)
    }

    pub(super) fn edge(&self, edge: usize) -> Edge<'_> {
        Edge {
            symbols: &self.symbols[span(&self.symbol_ends, edge)],
            dense: &self.dense[edge * self.width..][..self.width],
            sparse: self.sparse.row(edge),
            fixed: self.fixed[edge],
        }
    }

    pub(super) fn edges_into(&self, vertex: usize) -> Range<usize> {
        span(&self.vertex_ends, vertex)
    }

    /// Returns the model score of each edge.
    pub fn scores(&self, weights: &Weights) -> Vec<f64> {
        self.scores_with(&weights.dense, &self.sparse_weights(weights))
    }

    pub(super) fn sparse_weights(&self, weights: &Weights) -> Vec<f64> {
        self.sparse_names
            .iter()
            .map(|name| weights.sparse.get(&**name).copied().unwrap_or(0.0))
            .collect()
    }

    pub(super) fn scores_with(&self, dense: &[f64], sparse: &[f64]) -> Vec<f64> {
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

    /// Returns the score of the best derivation that has this edge on top.
    pub(super) fn inside(&self, edge: usize, scores: &[f64], best: &BestEdges) -> Option<f64> {
        self.edge(edge)
            .tails()
            .try_fold(scores[edge], |sum, tail| Some(sum + best[tail]?.0))
    }

    /// Finds each vertex's best derivation by Viterbi's algorithm. The first edge wins a tie.
    pub(super) fn best_edges(&self, scores: &[f64]) -> BestEdges {
        let mut best = BestEdges::with_capacity(self.vertices());
        for vertex in 0..self.vertices() {
            let scored = self
                .edges_into(vertex)
                .filter_map(|edge| Some((self.inside(edge, scores, &best)?, edge)));
            best.push(scored.reduce(|best, other| if other.0 > best.0 { other } else { best }));
        }
        best
    }

    /// Returns the best path, or `None` if the decoder's search found nothing.
    pub fn best_path(&self, scores: &[f64]) -> Option<Path<'_>> {
        self.follow(&self.best_edges(scores), scores)
    }

    /// Follows the best edges down from the root, if the root has a derivation.
    pub(super) fn follow(&self, best: &BestEdges, scores: &[f64]) -> Option<Path<'_>> {
        if !matches!(best.last(), Some(Some(_))) {
            return None;
        }
        Some(self.path(scores, 0, |vertex, _| {
            let (_, edge) = best[vertex].expect("a tail of a best edge");
            (edge, &[])
        }))
    }

    /// Builds the root's derivation of this rank. `choose(vertex, rank)` gives the top edge of a
    /// derivation, and the ranks at its tails, which count as 0 if it gives none.
    pub(super) fn path<'a>(
        &self,
        scores: &[f64],
        rank: u32,
        choose: impl Fn(usize, u32) -> (usize, &'a [u32]),
    ) -> Path<'_> {
        let mut words = Vec::<&str>::new();
        let mut dense = vec![0.0_f64; self.width];
        let mut sparse = BTreeMap::new();
        let mut score = 0.0;
        let mut rounding = 0.0;
        // A long sentence's lattice is too deep for recursion, so the symbols wait on a stack.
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
            for (sum, &value) in dense.iter_mut().zip(edge.dense) {
                *sum += f64::from(value);
            }
            for &(number, value) in edge.sparse {
                *sparse
                    .entry(&*self.sparse_names[number as usize])
                    .or_insert(0.0) += value;
            }
            score += scores[at];
            rounding += self.rounding;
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
