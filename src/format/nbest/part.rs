//! The entries of consecutive lines, as a dialect's parser collects them.

use super::{Expected, Totals};
use crate::data::nbest::{Candidates, Entry};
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
        self.structure.extend(["|||", &crate::text::squeeze(column)]);
    }

    pub fn add_sparse(&mut self, name: &str, value: f32) {
        let number = self.names.get_index_of(name).unwrap_or_else(|| self.names.insert_full(name.to_owned()).0);
        self.sparse.push((number as u32, value));
    }
}

pub struct PartBuilder<'a> {
    pub expected: Expected<'a>,
    pub row: Row,
    /// Each entry's total, where the dialect leaves open whether it is one.
    pub totals: Vec<f64>,
    pub string_ids: IndexSet<String, FxBuildHasher>,
    runs: Vec<(usize, Candidates)>,
}

impl<'a> PartBuilder<'a> {
    pub fn new(expected: Expected<'a>) -> Self {
        Self { expected, row: Row::default(), totals: Vec::new(), string_ids: IndexSet::default(), runs: Vec::new() }
    }

    /// Makes an entry of the values in `row`.
    pub fn push(&mut self, id: usize, text: &str) -> Result<()> {
        crate::text::check_length(text)?;
        match self.expected.sentences {
            _ if !self.string_ids.is_empty() => {}
            Some(count) if id >= count => {
                refuse!("the sentence id {id} is beyond the {count} sentences of the references";
                "ids count from 0, and blank lines that end the references may not count; check that the list and the references belong together")
            }
            _ if id >= limits::SENTENCES => {
                refuse!("the sentence id {id} is past the limit of {}", limits::SENTENCES; "number the sentences from 0")
            }
            _ => {}
        }
        if self.runs.last().is_none_or(|(last, _)| *last != id) {
            self.runs.push((id, Candidates::default()));
        }
        let ((_, candidates), row) = (self.runs.last_mut().expect("just ensured"), &mut self.row);
        match (self.expected.totals, row.total.take().filter(|total| total.abs() <= limits::FEATURE_MAGNITUDE.into())) {
            (Totals::Skipped, _) => {}
            (Totals::Required, None) => {
                refuse!("the hypothesis has no total, or one that is not a finite number";
                    r#"write it as the last column of `0 ||| a dog ||| lm=-3.2 ||| -1.6`, or under "total" in JSON Lines"#)
            }
            (_, total) => row.listed.push(total.unwrap_or(f64::NAN)),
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
