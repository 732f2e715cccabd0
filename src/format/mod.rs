//! File formats, one to a module.

pub mod config;
pub mod data;

pub mod feature_list;
pub mod nbest;
pub mod number;
pub mod weights;
