//! This folder reads n-best lists: those of Moses, Marian, Nematus, Joshua, cdec, Phrasal,
//! Travatar, fairseq and Sockeye, JSON Lines, and plain text.
//!
//! `parser` tells a list's dialect from its first lines, and turns each block of lines into a
//! `ListPart`. `whole` joins the parts into one list, and `stream` hands them out a sentence at a
//! time. A reranker uses either through `reader`.

mod columns;
mod coverage;
mod dense_columns;
mod expected;
mod fairseq;
mod features;
mod further;
mod head;
mod json;
mod jsonl;
mod list_file;
mod markers;
mod number_files;
mod parser;
mod part;
mod plain;
mod preview;
mod reader;
mod sentences;
mod sockeye;
mod stream;
#[cfg(test)]
mod tests;
mod texts;
mod total;
mod whole;

pub use coverage::{check_complete, warn_of_missing};
pub use expected::{ExpectedList, Totals};
pub use features::value as feature_value;
pub use list_file::ListFile;
pub use markers::without_segment_markers;
pub use number_files::NumberFiles;
pub use parser::ListParser;
pub use part::ListPart;
pub use preview::{check_json_head, listed_metrics};
pub use reader::{BatchReader, LinesPerSentence, OpenList};
pub use sentences::{EntryOrigin, SCORE, Sentences, UNLABELLED};
pub use texts::{read_firsts, read_texts, read_translations};
pub use whole::read;
