//! This folder gives the findings of a run or a comparison as plain data, which `report` renders.

mod answer;
mod explanation;
mod findings;
pub mod frontiers;
mod gather;
mod joined_sets;
mod point_names;
mod standings;
mod studied_run;
mod study;

pub use answer::{Answer, Rival, RunAnswer, SelectedPoint, SetLeads, TestSetResult};
pub use explanation::{Explanation, FrontierStretch};
pub use findings::Analysis;
pub use point_names::{PointNames, list_in_words};
pub use standings::{ComparedSystem, Lead, Significance, Standing, SystemRole};
pub use studied_run::{EvaluationSet, StudiedRun};
pub use study::Study;
