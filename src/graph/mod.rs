//! This module holds a decoder's search graph of one sentence, and finds paths through it. A
//! lattice is a graph whose edges have at most one tail.

mod best;
mod draw;
mod hope;
mod hypergraph;
mod prune;
#[cfg(test)]
mod tests;

pub use draw::{Aim, draw, share_sparse_names};
pub use hypergraph::{Edge, Graph, Path, Symbol};
pub use prune::DEFAULT_EDGES_PER_WORD;
