//! Pruning a graph to the edges that lie on its best paths.

use super::{Best, Edge, Graph, Symbol};
use crate::text::word_count;

/// The edges to keep, which always make whole paths.
struct Kept<'a> {
    graph: &'a Graph,
    inside: &'a Best,
    /// Of each vertex but the root: the best score of the rest of a path, and the edge above it
    /// there.
    outside: &'a Best,
    heads: &'a [usize],
    edges: Vec<bool>,
    count: usize,
    has_best_below: Vec<bool>,
    has_best_above: Vec<bool>,
}

impl Kept<'_> {
    /// Keeps an edge with the best derivation of each tail but `except`.
    fn keep_with_tails(&mut self, edge: usize, except: Option<usize>) {
        let mut pending = vec![(edge, except)];
        while let Some((edge, except)) = pending.pop() {
            self.count += usize::from(!std::mem::replace(&mut self.edges[edge], true));
            for tail in self
                .graph
                .edge(edge)
                .tails()
                .filter(|&tail| Some(tail) != except)
            {
                if !std::mem::replace(&mut self.has_best_below[tail], true) {
                    pending.extend(self.inside[tail].map(|(_, below)| (below, None)));
                }
            }
        }
    }

    fn keep_best_path_through(&mut self, edge: usize) {
        self.keep_with_tails(edge, None);
        let mut vertex = self.heads[edge];
        while vertex + 1 < self.graph.vertices()
            && !std::mem::replace(&mut self.has_best_above[vertex], true)
        {
            let (_, above) = self.outside[vertex].expect("the edge is on a path");
            self.keep_with_tails(above, Some(vertex));
            vertex = self.heads[above];
        }
    }
}

impl Graph {
    /// Keeps about this many edges for each word of the best path, and for one more. `None` if
    /// there is no path.
    pub fn pruned(&self, scores: &[f64], edges_per_word: usize) -> Option<Self> {
        let words = word_count(&self.best_path(scores)?.text);
        Some(self.pruned_to(scores, edges_per_word.saturating_mul(words + 1)))
    }

    /// Takes the best path through one edge after another, best first, until it has `limit` edges.
    /// There must be a path.
    pub(super) fn pruned_to(&self, scores: &[f64], limit: usize) -> Self {
        let heads: Vec<usize> = (0..self.vertices())
            .flat_map(|vertex| self.edges_into(vertex).map(move |_| vertex))
            .collect();
        let inside = self.best_edges(scores);
        let mut outside = vec![None; self.vertices()];
        outside[self.vertices() - 1] = Some((0.0, 0));
        // Each edge that is on a path, with the best score of such a path.
        let mut ranked = Vec::new();
        for edge in (0..self.edges()).rev() {
            let Some(((above, _), below)) =
                outside[heads[edge]].zip(self.inside(edge, scores, &inside))
            else {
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
        let mut kept = Kept {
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

    /// A copy without the other edges, nor the vertices, words and names that only they have.
    fn with_edges(&self, is_kept: &[bool]) -> Self {
        let mut copy = Self {
            rounding: self.rounding,
            ..Self::new(self.width)
        };
        let mut new_numbers = Vec::with_capacity(self.vertices());
        for vertex in 0..self.vertices() {
            new_numbers.push(copy.vertices() as u32);
            let before = copy.edges();
            for edge in self
                .edges_into(vertex)
                .filter(|&edge| is_kept[edge])
                .map(|edge| self.edge(edge))
            {
                let symbol = |symbol: &Symbol| match *symbol {
                    Symbol::Word(word) => copy.word(&self.words[word as usize]),
                    Symbol::Tail(tail) => Symbol::Tail(new_numbers[tail as usize]),
                };
                let symbols: Vec<Symbol> = edge.symbols.iter().map(symbol).collect();
                let value = |&(number, value): &(u32, f32)| {
                    (
                        copy.sparse_number(&self.sparse_names[number as usize]),
                        value,
                    )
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
        // A clone has no spare capacity.
        copy.clone()
    }
}
