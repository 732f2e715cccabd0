//! This folder checks that the text suits the metrics. It gathers the evidence for each text
//! setting, and finds the faults that no setting mends.

mod checks;
pub mod evidence;
mod faults;
mod reading;
mod references;
mod residue;
mod search;

pub use checks::{ALL, LANGUAGE, NORMAL_FORM, ONE_SIDE_TOKENISED, RAW_TEXT, SUBWORDS, UNSEGMENTED};
pub use faults::{check_translations, warn_as_it_stands};
pub use reading::{TextReader, TextReading};
pub use references::check_references;
pub use search::check_cut_search;
