//! This file finds the k best paths of a graph, by merging each vertex's edges bottom-up (Huang and
//! Chiang 2005, Algorithm 2).

use super::hypergraph::{Graph, Path, Symbol};
use rustc_hash::FxHashSet;
use std::cmp::Ordering;
use std::collections::BinaryHeap;

/// The search for distinct texts at a vertex is limited to this many tries for each edge and wanted
/// path. The limit is reached only if nearly all derivations have the same text.
const MAX_TRIES: usize = 8;

/// This hash of a text can be computed from the hashes of the text's parts.
#[derive(Clone, Copy)]
struct TextHash {
    hash: u64,
    shift: u64,
}

impl TextHash {
    const EMPTY: Self = Self { hash: 0, shift: 1 };

    fn of_word(word: u32) -> Self {
        Self {
            hash: xxhash_rust::xxh3::xxh3_64(&word.to_le_bytes()),
            shift: 0x9e37_79b9_7f4a_7c15,
        }
    }

    fn then(self, next: Self) -> Self {
        Self {
            hash: self.hash.wrapping_mul(next.shift).wrapping_add(next.hash),
            shift: self.shift.wrapping_mul(next.shift),
        }
    }
}

/// A derivation of a vertex is one of its edges, with a derivation of some rank at each tail.
#[derive(Clone, Copy)]
struct Derivation {
    score: f64,
    edge: usize,
    /// The ranks of the derivations at its tails begin at this index of `Chart::ranks`.
    ranks: usize,
    tails: usize,
    /// A successor of a derivation takes the next best derivation at one tail. It may do so only at
    /// the tail with this index or a later one, so that no derivation is reached twice.
    raised: usize,
}

impl Ord for Derivation {
    /// The earlier edge wins a tie.
    fn cmp(&self, other: &Self) -> Ordering {
        self.score
            .total_cmp(&other.score)
            .then((other.edge, other.ranks).cmp(&(self.edge, self.ranks)))
    }
}

impl PartialOrd for Derivation {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Derivation {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Derivation {}

struct Chart<'a> {
    graph: &'a Graph,
    scores: &'a [f64],
    /// Each vertex that is done has its derivations here, best first.
    found: Vec<Vec<(Derivation, TextHash)>>,
    ranks: Vec<u32>,
}

impl Chart<'_> {
    fn ranks_of(&self, derivation: &Derivation) -> &[u32] {
        &self.ranks[derivation.ranks..][..derivation.tails]
    }

    /// Makes the derivation whose ranks lie in `self.ranks` from `start` on. Returns `None`, and
    /// takes the ranks back, if a tail has too few derivations for its rank.
    fn complete(&mut self, edge: usize, start: usize, raised: usize) -> Option<Derivation> {
        let mut parts = self.graph.edge(edge).tails().zip(&self.ranks[start..]);
        let add = |sum, (tail, &rank): (usize, &u32)| {
            Some(sum + self.found[tail].get(rank as usize)?.0.score)
        };
        let Some(score) = parts.try_fold(self.scores[edge], add) else {
            self.ranks.truncate(start);
            return None;
        };
        Some(Derivation {
            score,
            edge,
            ranks: start,
            tails: self.ranks.len() - start,
            raised,
        })
    }

    fn first(&mut self, edge: usize) -> Option<Derivation> {
        let start = self.ranks.len();
        self.ranks.extend(self.graph.edge(edge).tails().map(|_| 0));
        self.complete(edge, start, 0)
    }

    fn successor(&mut self, derivation: &Derivation, tail: usize) -> Option<Derivation> {
        let start = self.ranks.len();
        self.ranks
            .extend_from_within(derivation.ranks..derivation.ranks + derivation.tails);
        self.ranks[start + tail] += 1;
        self.complete(derivation.edge, start, tail)
    }

    fn text_of(&self, derivation: &Derivation) -> TextHash {
        let mut ranks = self.ranks_of(derivation).iter();
        let part = |symbol: &Symbol| match *symbol {
            Symbol::Word(word) => TextHash::of_word(word),
            Symbol::Tail(tail) => {
                let rank = *ranks.next().expect("one for each tail");
                self.found[tail as usize][rank as usize].1
            }
        };
        self.graph
            .edge(derivation.edge)
            .symbols
            .iter()
            .map(part)
            .fold(TextHash::EMPTY, TextHash::then)
    }

    fn add_vertex(&mut self, count: usize, distinct: bool, seen: &mut FxHashSet<u64>) {
        let edges = self.graph.edges_into(self.found.len());
        let mut tries = MAX_TRIES * count * edges.len();
        let mut heap: BinaryHeap<Derivation> = edges.filter_map(|edge| self.first(edge)).collect();
        let mut found = Vec::new();
        seen.clear();
        while let Some(derivation) = heap.pop() {
            let text = self.text_of(&derivation);
            if !distinct || seen.insert(text.hash) {
                found.push((derivation, text));
            }
            tries -= 1;
            if found.len() == count || tries == 0 {
                break;
            }
            for tail in derivation.raised..derivation.tails {
                if let Some(successor) = self.successor(&derivation, tail) {
                    heap.push(successor);
                }
            }
        }
        self.found.push(found);
    }
}

impl Graph {
    /// Returns up to `count` paths, best first; `count` must be at least 1. With `distinct`, only
    /// the best of the paths that have the same text is returned.
    pub fn best_paths(&self, scores: &[f64], count: usize, distinct: bool) -> Vec<Path<'_>> {
        let mut chart = Chart {
            graph: self,
            scores,
            found: Vec::new(),
            ranks: Vec::new(),
        };
        let mut seen = FxHashSet::default();
        for _ in 0..self.vertices() {
            chart.add_vertex(count, distinct, &mut seen);
        }
        let choose = |vertex: usize, rank: u32| {
            let (derivation, _) = &chart.found[vertex][rank as usize];
            (derivation.edge, chart.ranks_of(derivation))
        };
        (0..chart.found.last().map_or(0, Vec::len))
            .map(|rank| self.path(scores, rank as u32, choose))
            .collect()
    }
}
