//! The entries of consecutive lines, as a dialect's parser collects them.

use super::{Expected, Provenance, Totals};
use crate::check::lists::runaway;
use crate::data::nbest::{Candidates, Entry};
use crate::text::{check_length, first_bytes};
use crate::util::error::{Result, refuse};
use crate::util::limits;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

/// Runs of entries with one sentence id, and the sparse names that their numbers refer to.
pub struct Part {
    pub runs: Vec<(usize, Candidates)>,
    pub sparse_names: Vec<String>,
    /// If the list's ids are strings, the ids of `runs` are places in this.
    pub string_ids: Vec<String>,
}

/// The values of the entry that is being parsed.
#[derive(Default)]
pub struct Row {
    pub dense: Vec<f32>,
    pub listed: Vec<f64>,
    pub total: Option<f64>,
    pub structure: String,
    /// How many values each dense feature has had so far.
    pub filled: Vec<usize>,
    sparse: Vec<(u32, f32)>,
    /// The sparse names of this entry and of all before it.
    names: IndexSet<String, FxBuildHasher>,
}

impl Row {
    pub fn add_structure(&mut self, column: &str) {
        self.structure
            .extend(["|||", &crate::text::squeeze(column)]);
    }

    pub fn add_sparse(&mut self, name: &str, value: f32) {
        let number = self
            .names
            .get_index_of(name)
            .unwrap_or_else(|| self.names.insert_full(name.to_owned()).0);
        self.sparse.push((number as u32, value));
    }
}

pub struct PartBuilder<'a> {
    pub expected: Expected<'a>,
    pub row: Row,
    /// The number of the line that is being parsed.
    pub line: usize,
    /// Each entry's total, where the dialect leaves open whether it is one.
    pub totals: Vec<f64>,
    pub string_ids: IndexSet<String, FxBuildHasher>,
    runs: Vec<(usize, Candidates)>,
}

impl<'a> PartBuilder<'a> {
    pub fn new(expected: Expected<'a>) -> Self {
        Self {
            expected,
            row: Row::default(),
            line: 0,
            totals: Vec::new(),
            string_ids: IndexSet::default(),
            runs: Vec::new(),
        }
    }

    /// A decoder's user cannot mend its list, and a loop is no document, so these are cut where
    /// others are refused.
    fn within_limit<'t>(&self, text: &'t str) -> Result<&'t str> {
        if text.len() > limits::SENTENCE_BYTES
            && (self.expected.is_from_decoder() || runaway::loops(text))
        {
            runaway::note_cut();
            return Ok(first_bytes(text, limits::SENTENCE_BYTES).trim_ascii_end());
        }
        check_length(text)?;
        Ok(text)
    }

    /// Makes an entry of the values in `row`.
    pub fn push(&mut self, id: usize, text: &str) -> Result<()> {
        let text = self.within_limit(text)?;
        match self.expected.sentences {
            _ if !self.string_ids.is_empty() => {}
            Some(count) if id >= count => {
                refuse!(
                    "the sentence id {id} is beyond the {count} sentences of the references",
                    "ids count from 0; check that the list and the references belong together; \
                     blank lines that end the references do not count if the list is a pipe"
                )
            }
            _ if id >= limits::SENTENCES => {
                refuse!(
                    format!(
                        "the sentence id {id} is past the limit of {}",
                        limits::SENTENCES
                    ),
                    "number the sentences from 0"
                )
            }
            _ => {}
        }
        if self.runs.last().is_none_or(|(last, _)| *last != id) {
            self.runs.push((id, Candidates::default()));
        }
        let (_, candidates) = self.runs.last_mut().expect("just ensured");
        let row = &mut self.row;
        // A format that holds no metrics has none of the unused ones.
        row.listed.resize(self.expected.listed.len(), f64::NAN);
        match (
            self.expected.totals,
            row.total
                .take()
                .filter(|total| total.abs() <= limits::FEATURE_MAGNITUDE.into()),
        ) {
            (Totals::Skipped, _) => {}
            (Totals::Required, None) => {
                refuse!(
                    "the hypothesis has no total, or one that is not a finite number",
                    r#"write it as the last column of `0 ||| a dog ||| lm=-3.2 ||| -1.6`, or under "total" in JSON Lines"#
                )
            }
            (_, total) => drop(
                row.listed.splice(
                    ..0,
                    Provenance {
                        line: self.line,
                        total,
                    }
                    .values(),
                ),
            ),
        }
        candidates.push(Entry {
            text,
            dense: &row.dense,
            sparse: &row.sparse,
            listed: &row.listed,
            structure: &row.structure,
        });
        row.listed.clear();
        row.sparse.clear();
        row.structure.clear();
        Ok(())
    }

    pub fn finish(self) -> Part {
        Part {
            runs: self.runs,
            sparse_names: self.row.names.into_iter().collect(),
            string_ids: self.string_ids.into_iter().collect(),
        }
    }
}
