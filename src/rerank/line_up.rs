//! This file gathers the evidence on whether a streamed list's sentences will be printed on the
//! lines where they belong. No references count the sentences here, so only a source or another
//! list can confirm the ids.

use super::files::ListFiles;
use crate::check::lists::ids::{self, Numbering};
use crate::data::nbest::Candidates;
use crate::format::nbest::Sentences;
use crate::util::error::{InFile, Result};

/// This records what has been seen so far of one list's sentences.
#[derive(Default)]
struct Seen {
    lacks_first: bool,
    /// This counts the sentences that have no entry, though their source is not known to be blank.
    missing: usize,
    /// A list confirms the number of sentences only if its last has text, since a file may end in a
    /// stray blank line.
    ends_in_text: bool,
    numbering: Numbering,
}

pub struct LineUp<'a> {
    files: &'a ListFiles,
    lists: Vec<Seen>,
    sentences: usize,
    has_source: bool,
    source_ends_in_text: bool,
    prints_ids: bool,
}

impl<'a> LineUp<'a> {
    pub fn new(files: &'a ListFiles, has_source: bool, prints_ids: bool) -> Self {
        let lists = files.paths.iter().map(|_| Seen::default()).collect();
        Self {
            files,
            lists,
            sentences: 0,
            has_source,
            source_ends_in_text: false,
            prints_ids,
        }
    }

    /// Takes each list's hypotheses of the next sentence.
    pub fn add_sentence<'c>(
        &mut self,
        of_lists: impl Iterator<Item = &'c Candidates>,
        source: Option<&str>,
    ) {
        for (seen, candidates) in self.lists.iter_mut().zip(of_lists) {
            let is_missing = candidates.is_empty() && source != Some("");
            seen.lacks_first |= is_missing && self.sentences == 0;
            seen.missing += usize::from(is_missing);
            seen.ends_in_text = candidates
                .iter()
                .any(|entry| !entry.text.trim_ascii().is_empty());
        }
        self.source_ends_in_text = source.is_some_and(|text| !text.is_empty());
        self.sentences += 1;
    }

    /// Refuses a list that lacks id 0. Call it when nothing confirms the number of sentences.
    pub fn check_first_id_alone(&self) -> Result<()> {
        match self.lists.iter().position(|seen| seen.lacks_first) {
            Some(origin) => ids::refuse_ids_from_one().in_file(&self.files.paths[origin]),
            None => Ok(()),
        }
    }

    /// Checks a batch whose sentences have all been added, before it is printed.
    pub fn check(&mut self, batch: &[Sentences], is_last: bool) -> Result<()> {
        let mut witnesses = self.lists.iter().filter(|seen| !seen.lacks_first);
        let has_witness = if is_last {
            self.source_ends_in_text || witnesses.any(|seen| seen.ends_in_text)
        } else {
            self.has_source || witnesses.next().is_some()
        };
        if !has_witness {
            self.check_first_id_alone()?;
        }
        let is_paired = self.has_source || batch.iter().any(|own| own.string_ids.is_empty());
        for ((seen, own), path) in self.lists.iter_mut().zip(batch).zip(&self.files.paths) {
            for id in &own.string_ids {
                seen.numbering.add(id);
            }
            // Ids that are out of order may show in the first batch already, and checking there
            // saves ranking the rest of a list that will be refused.
            let is_first = self.sentences == own.list.sentences.len();
            if (is_first || is_last) && (is_paired || !self.prints_ids) {
                seen.numbering.check_order().in_file(path)?;
            }
            if is_last && !is_paired && !self.prints_ids {
                seen.numbering.check_gaps().in_file(path)?;
            }
            if is_last {
                ids::check_few_missing(seen.missing, self.sentences).in_file(path)?;
            }
        }
        Ok(())
    }
}
