//! This file prunes a graph to the edges that lie on its best paths.

use super::hypergraph::{BestEdges, Edge, Graph, Symbol};
use crate::text::word_count;

/// Pruning leaves this many edges for each word of the best path, as in Moses' `kbmira`.
pub const DEFAULT_EDGES_PER_WORD: usize = 50;

/// This collects the edges to keep, which always make whole paths.
struct KeptEdges<'a> {
    graph: &'a Graph,
    inside: &'a BestEdges,
    /// For each vertex but the root, this holds its outside score, which is the best score of a
    /// path through it without the part below the vertex. With it comes the edge above the vertex
    /// on that path.
    outside: &'a BestEdges,
    /// Each edge has here the vertex that it leads into.
    heads: &'a [usize],
    edges: Vec<bool>,
    count: usize,
    has_best_below: Vec<bool>,
    has_best_above: Vec<bool>,
}

impl KeptEdges<'_> {
    /// Keeps an edge with the best derivation of each tail but `except`.
    fn keep_with_tails(&mut self, edge: usize, except: Option<usize>) {
        let mut pending = vec![(edge, except)];
        while let Some((edge, except)) = pending.pop() {
            if !self.edges[edge] {
                self.edges[edge] = true;
                self.count += 1;
            }
            for tail in self.graph.edge(edge).tails() {
                if Some(tail) == except || self.has_best_below[tail] {
                    continue;
                }
                self.has_best_below[tail] = true;
                if let Some((_, below)) = self.inside[tail] {
                    pending.push((below, None));
                }
            }
        }
    }

    fn keep_best_path_through(&mut self, edge: usize) {
        self.keep_with_tails(edge, None);
        let mut vertex = self.heads[edge];
        while vertex + 1 < self.graph.vertices() && !self.has_best_above[vertex] {
            self.has_best_above[vertex] = true;
            let (_, above) = self.outside[vertex].expect("the edge is on a path");
            self.keep_with_tails(above, Some(vertex));
            vertex = self.heads[above];
        }
    }
}

impl Graph {
    /// Keeps about `edges_per_word * (words + 1)` edges, where `words` is the length of the best
    /// path. Returns `None` if the graph has no path.
    pub fn pruned(&self, scores: &[f64], edges_per_word: usize) -> Option<Self> {
        let words = word_count(&self.best_path(scores)?.text);
        Some(self.pruned_to(scores, edges_per_word.saturating_mul(words + 1)))
    }

    /// Ranks the edges by the best path through each, and keeps those paths in that order until
    /// `limit` edges are kept. The graph must have at least one path.
    pub(super) fn pruned_to(&self, scores: &[f64], limit: usize) -> Self {
        let heads: Vec<usize> = (0..self.vertices())
            .flat_map(|vertex| self.edges_into(vertex).map(move |_| vertex))
            .collect();
        let inside = self.best_edges(scores);
        let mut outside = vec![None; self.vertices()];
        outside[self.vertices() - 1] = Some((0.0, 0));
        // This lists each edge that is on a path, with the best score of such a path.
        let mut ranked = Vec::new();
        for edge in (0..self.edges()).rev() {
            let Some((above, _)) = outside[heads[edge]] else {
                continue;
            };
            let Some(below) = self.inside(edge, scores, &inside) else {
                continue;
            };
            ranked.push((above + below, edge));
            for tail in self.edge(edge).tails() {
                let rest = above + below - inside[tail].map_or(0.0, |(score, _)| score);
                if outside[tail].is_none_or(|(known, _)| rest >= known) {
                    outside[tail] = Some((rest, edge));
                }
            }
        }
        ranked.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        let mut kept = KeptEdges {
            graph: self,
            inside: &inside,
            outside: &outside,
            heads: &heads,
            edges: vec![false; self.edges()],
            count: 0,
            has_best_below: vec![false; self.vertices()],
            has_best_above: vec![false; self.vertices()],
        };
        for (_, edge) in ranked {
            kept.keep_best_path_through(edge);
            if kept.count >= limit {
                break;
            }
        }
        self.with_edges(&kept.edges)
    }

    /// Copies the kept edges, and only the vertices, words and names that they use.
    fn with_edges(&self, is_kept: &[bool]) -> Self {
        let mut copy = Self::new(self.width);
        copy.rounding = self.rounding;
        let mut new_numbers = Vec::with_capacity(self.vertices());
        for vertex in 0..self.vertices() {
            new_numbers.push(copy.vertices() as u32);
            let before = copy.edges();
            for edge in self.edges_into(vertex).filter(|&edge| is_kept[edge]) {
                let edge = self.edge(edge);
                let symbol = |symbol: &Symbol| match *symbol {
                    Symbol::Word(word) => copy.word(&self.words[word as usize]),
                    Symbol::Tail(tail) => Symbol::Tail(new_numbers[tail as usize]),
                };
                let symbols: Vec<Symbol> = edge.symbols.iter().map(symbol).collect();
                let value = |&(number, value): &(u32, f32)| {
                    let name = &self.sparse_names[number as usize];
                    (copy.sparse_number(name), value)
                };
                let sparse: Vec<(u32, f32)> = edge.sparse.iter().map(value).collect();
                copy.push_edge(Edge {
                    symbols: &symbols,
                    sparse: &sparse,
                    ..edge
                });
            }
            if copy.edges() > before {
                copy.end_vertex();
            }
        }
        // The graph is cloned to save memory, since a clone has no spare capacity.
        copy.clone()
    }
}
