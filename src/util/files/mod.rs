//! This folder reads text, writes files atomically, and handles paths and folders.

mod paths;
mod reading;
mod writing;

pub use paths::{create_folder, names_in, remove, resolve, text_of, user_folder};
pub use reading::{Block, Blocks, for_each_line, open, read_json, read_text};
pub use writing::{
    is_stream, make_executable, remove_unfinished, temporary, write, write_gzip, write_json,
    write_lines, write_with,
};
