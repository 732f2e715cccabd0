//! This folder renders an analysis as text, JSON, tables, figures and a page.

mod answer;
mod answer_table;
mod chart;
pub mod choice;
mod closing;
mod describe;
pub mod explanation;
mod figures;
mod folder;
mod json;
mod latex;
mod migrate;
mod page;
pub mod points;
pub mod screen;
mod summary;
pub mod table;
mod templates;
mod terminal;
mod whole;

pub use closing::{write_and_summarise, write_beside};
pub use folder::check_free;
pub use whole::RenderedReport;
