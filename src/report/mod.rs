//! Tables, figures and the page that shows a run or a comparison.

pub mod points;
pub mod table;
