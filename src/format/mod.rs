//! Each module here reads or writes one file format.

pub mod config;
pub mod data;
mod dense_limits;
pub mod feature_list;
#[cfg(test)]
mod fuzz;
pub mod hypergraph;
pub mod lines;
pub mod named_weights;
pub mod nbest;
pub mod number;
pub mod stored_list;
pub mod weights;

use dense_limits::{check_dense, check_layout};
