//! This module defines the data that goes round the tuning loop: features and weights, n-best
//! lists, and matrices.

pub mod features;
pub mod matrix;
pub mod nbest;
pub mod vector;
