//! This module answers to the command lines and program names of Moses, and translates them into
//! pmo's settings and parts.

mod catalog;
mod columns;
mod data_set;
mod driver;
mod getopt;
mod graph_folder;
mod links;
mod optimizer_options;
mod program;
mod programs;
pub mod replay;
mod scorer_type;

pub use catalog::PROGRAMS;
pub use driver::import_run;
pub use links::install_links;
