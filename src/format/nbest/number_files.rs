//! A number file has one number for each hypothesis of a list, in the order of the list's own file.

use super::features::value;
use crate::data::nbest::{Candidates, Entry};
use crate::format::lines::Lines;
use crate::util::error::{Result, refuse};
use std::path::Path;

const REMEDY: &str = "give one number on each line for each hypothesis, in the order of the list";

/// Each file is kept with the name of the feature that it gives.
#[derive(Default)]
pub struct NumberFiles(Vec<(String, Lines)>);

impl NumberFiles {
    pub fn open<'a>(files: impl Iterator<Item = (&'a str, &'a Path)>) -> Result<Self> {
        let mut opened = Vec::new();
        for (name, path) in files {
            opened.push((name.to_owned(), Lines::open(path)?));
        }
        Ok(Self(opened))
    }

    /// Appends each file's next numbers to the `listed` values of these hypotheses.
    pub(super) fn attach(&mut self, candidates: Candidates) -> Result<Candidates> {
        if self.0.is_empty() {
            return Ok(candidates);
        }
        let mut extended = Candidates::default();
        for entry in candidates.iter() {
            let mut listed = entry.listed.to_vec();
            for (name, lines) in &mut self.0 {
                let Some(line) = lines.next_line()? else {
                    refuse!(
                        format!(
                            "{} has {} numbers, and this list has more hypotheses",
                            lines.path.display(),
                            lines.taken
                        ),
                        "{REMEDY}"
                    )
                };
                let number = value(line.trim_ascii(), name)
                    .map_err(|error| lines.locate(error.remedy(REMEDY)))?;
                listed.push(number.into());
            }
            extended.push(Entry {
                listed: &listed,
                ..entry
            });
        }
        Ok(extended)
    }

    /// Checks, once the list has ended, that no file has numbers left.
    pub(super) fn finish(&mut self) -> Result<()> {
        for (_, lines) in &mut self.0 {
            if lines.has_text()? {
                refuse!(
                    format!(
                        "{} has more numbers than this list's {} hypotheses",
                        lines.path.display(),
                        lines.taken
                    ),
                    "{REMEDY}"
                );
            }
        }
        Ok(())
    }
}
