//! A part holds the entries of one block of lines. Every dialect's parser builds it in the same
//! way.

use super::{EntryOrigin, ExpectedList, Totals};
use crate::check::lists::runaway;
use crate::data::nbest::{Candidates, Entry};
use crate::text::{check_length, first_bytes};
use crate::util::error::{Result, refuse};
use crate::util::limits;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

/// A part has runs of entries that share a sentence id, and the names that their sparse features'
/// numbers refer to.
pub struct ListPart {
    pub runs: Vec<(usize, Candidates)>,
    pub sparse_names: Vec<String>,
    /// If the list's ids are strings, each id in `runs` is an index into these.
    pub string_ids: Vec<String>,
}

/// These are the values of the entry that is being parsed.
#[derive(Default)]
pub struct EntryValues {
    pub dense: Vec<f32>,
    pub listed: Vec<f64>,
    pub total: Option<f64>,
    pub structure: String,
    /// This counts the values that each dense feature has had so far.
    pub filled: Vec<usize>,
    sparse: Vec<(u32, f32)>,
    /// These are the sparse names of this entry and of all before it.
    names: IndexSet<String, FxBuildHasher>,
}

impl EntryValues {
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
    pub expected: ExpectedList<'a>,
    pub row: EntryValues,
    /// This is the number of the line that is being parsed.
    pub line: usize,
    /// In some dialects, the column that is read as the total may really be a score of its own. Its
    /// values are then kept here, to test whether they are a weighted sum of the features.
    pub totals: Vec<f64>,
    pub string_ids: IndexSet<String, FxBuildHasher>,
    runs: Vec<(usize, Candidates)>,
}

impl<'a> PartBuilder<'a> {
    pub fn new(expected: ExpectedList<'a>) -> Self {
        Self {
            expected,
            row: EntryValues::default(),
            line: 0,
            totals: Vec::new(),
            string_ids: IndexSet::default(),
            runs: Vec::new(),
        }
    }

    /// Holds a text to the limit on its length. A decoder's output, which the user cannot mend, and
    /// a hypothesis that loops are cut short. Any other text that is too long is refused.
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

    /// Refuses a numbered id that is too large. String ids are counted when the parts are joined.
    fn check_id(&self, id: usize) -> Result<()> {
        if !self.string_ids.is_empty() {
            return Ok(());
        }
        if let Some(count) = self.expected.sentences
            && id >= count
        {
            refuse!(
                "the sentence id {id} is beyond the {count} sentences of the references",
                "ids count from 0; check that the list and the references belong together; blank \
                 lines that end the references do not count if the list is a pipe"
            );
        }
        if id >= limits::SENTENCES {
            refuse!(
                format!(
                    "the sentence id {id} is past the limit of {}",
                    limits::SENTENCES
                ),
                "number the sentences from 0"
            );
        }
        Ok(())
    }

    /// Makes an entry of the values in `row`.
    pub fn push(&mut self, id: usize, text: &str) -> Result<()> {
        let text = self.within_limit(text)?;
        self.check_id(id)?;

        if self.runs.last().is_none_or(|(last, _)| *last != id) {
            self.runs.push((id, Candidates::default()));
        }
        let (_, candidates) = self.runs.last_mut().expect("just ensured");
        let row = &mut self.row;
        // Some formats cannot hold precomputed metrics. Every entry still needs a value for each
        // expected metric, so NaN fills the places that are left.
        row.listed.resize(self.expected.listed.len(), f64::NAN);
        let total = row
            .total
            .take()
            .filter(|total| total.abs() <= limits::FEATURE_MAGNITUDE.into());
        if self.expected.totals == Totals::Required && total.is_none() {
            refuse!(
                "the hypothesis has no total, or one that is not a finite number",
                "write it as the last column of `0 ||| a dog ||| lm=-3.2 ||| -1.6`, or under \
                 \"total\" in JSON Lines"
            );
        }
        if self.expected.totals != Totals::Skipped {
            let origin = EntryOrigin {
                line: self.line,
                total,
            };
            row.listed.splice(..0, origin.values());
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

    pub fn finish(self) -> ListPart {
        ListPart {
            runs: self.runs,
            sparse_names: self.row.names.into_iter().collect(),
            string_ids: self.string_ids.into_iter().collect(),
        }
    }
}
