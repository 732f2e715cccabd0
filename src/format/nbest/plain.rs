//! Plain text with the same number of lines for each sentence. A blank line is an empty hypothesis.

use super::part::PartBuilder;
use super::{Expected, fairseq, json};
use crate::data::nbest::Candidates;
use crate::format::lines::Lines;
use crate::text::corpus::is_nbest_list;
use crate::text::squeeze;
use crate::text::suitability::{SeparatorCount, warn_of_columns};
use crate::util::error::{Error, Result, refuse};
use crate::util::files::Block;
use std::path::Path;

/// Whether a file that starts so is in none of the formats of lists.
pub fn is_plain(first: &Block) -> bool {
    let lines: Vec<String> = first.lines().map(|(_, line)| squeeze(line).into_owned()).collect();
    !is_nbest_list(&lines) && !lines.first().is_some_and(|line| fairseq::is_log(line))
}

/// Such lines are more likely a list in a form of its own than hypotheses.
pub fn warn_of_structure(path: &Path, first: &Block) {
    let mut separators = SeparatorCount::default();
    first.lines().for_each(|(_, line)| separators.add(line));
    let remedy = "if they hold scores or ids, write the list as JSON Lines, or keep the text alone";
    separators.common().inspect(|separator| warn_of_columns(path, separator, remedy));
    if first.lines().next().is_some_and(|(_, line)| json::object(line).is_ok()) {
        log::warn!("{}: its JSON objects are taken for plain text, since they lack `id` or `text`", path.display());
    }
}

pub struct PlainText<'a> {
    pub lines: Lines,
    pub per_sentence: usize,
    expected: Expected<'a>,
}

impl<'a> PlainText<'a> {
    pub fn new(lines: Lines, per_sentence: usize, expected: Expected<'a>) -> Result<Self> {
        if let Some(name) = expected.listed.first() {
            refuse!("plain text cannot hold precomputed values of `{name}`"; "compute it with --external");
        }
        Ok(Self { lines, per_sentence, expected })
    }

    /// `how` compares its lines with those that it should have.
    pub fn miscounted(&self, how: &str) -> Error {
        Error::new(format!("the file has {how}, at {} for each sentence", self.per_sentence)).remedy(
            "check --lines-per-sentence, and look for a lost line or a line break in a hypothesis; JSON Lines can hold lists of unequal length",
        )
    }

    pub fn next_sentence(&mut self) -> Result<Candidates> {
        let (id, mut entries) = (self.lines.taken / self.per_sentence, PartBuilder::new(self.expected));
        for _ in 0..self.per_sentence {
            let Some(line) = self.lines.next_line()? else {
                return Err(self.miscounted(&format!("{} lines, too few for sentence {id}", self.lines.taken)));
            };
            let text = if self.expected.verbatim { line.as_str().into() } else { squeeze(&line) };
            entries.push(id, &text).map_err(|error| self.lines.locate(error))?;
        }
        Ok(entries.finish().runs.pop().unwrap_or_default().1)
    }
}
