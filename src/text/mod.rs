//! This module reads sentences, prepares them for scoring, and numbers their words.

pub mod alignment;
pub mod corpus;
mod corpus_sets;
pub mod edits;
pub mod external_tokenizer;
mod file_kinds;
mod forests;
mod lines;
pub mod named_set;
pub mod preparation;
mod raw_source;
mod side_data;
pub mod side_files;
mod subwords;
pub mod suitability;
mod tokenizer;
pub mod tree;
mod vocabulary;
mod words;

pub use tokenizer::{Tokenizer, is_space};
pub use vocabulary::{Numberer, Token, UNKNOWN, Vocabulary};
pub use words::{check_length, first_bytes, squeeze, starts_segment_marker, word_count};
