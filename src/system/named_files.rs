//! Some files decide what a decoder prints. They are stamped when its system is loaded, so that a
//! change shows.

use crate::exec::process;
use crate::store::stamps::{self, Stamps};
use crate::util::files::text_of;
use serde::{Deserialize, Serialize};
use std::path::Path;

#[derive(Clone, Serialize, Deserialize)]
pub struct NamedFiles {
    /// A config names these files.
    pub models: Stamps,
    /// The decoder's command names these files after its program.
    pub arguments: Stamps,
    /// This is the decoder itself, which may be mended or built again and still give the same
    /// output.
    pub programs: Stamps,
}

/// Stamps the files among the first words of a command, and the program that the PATH has for them.
pub fn stamp_program(words: &[String], folder: &Path) -> Stamps {
    let on_path = words
        .first()
        .filter(|name| !name.contains('/'))
        .and_then(|name| process::find_on_path(name));
    stamps::of_command(
        &Vec::from_iter(words.iter().cloned().chain(on_path.as_deref().map(text_of))),
        folder,
    )
}

impl NamedFiles {
    /// Names the models whose stamps differ `now`. One that is absent, as on another machine, is
    /// not known to have changed.
    pub fn describe_changes(&self, mut now: Stamps) -> Option<String> {
        now.retain(|path, stamp| {
            self.arguments
                .get(path)
                .or(self.models.get(path))
                .is_some_and(|earlier| stamps::input_has_changed(earlier, stamp))
        });
        let changes: Vec<String> = now
            .keys()
            .map(|path| format!("the model {path} has changed"))
            .collect();
        (!changes.is_empty()).then(|| changes.join(" and "))
    }
}
