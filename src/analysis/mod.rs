//! What a run or a comparison has found, as plain data.

pub mod standings;
pub mod study;
