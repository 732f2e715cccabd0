//! This folder holds tables, which people see in each metric's own scale and programs get at full
//! precision.

mod cell;
mod grid;
mod name;
mod records;
mod text;
mod titled;

pub use cell::{Cell, Mark};
pub use grid::Table;
pub use name::Name;
pub use titled::TitledTable;
