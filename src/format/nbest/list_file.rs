//! A whole list remembers the order of its file, and can pair its sentences with those of a corpus.

use super::sentences::Conventions;
use crate::check::lists::ids;
use crate::data::nbest::{Candidates, NbestList};
use crate::text::corpus::Corpus;
use crate::util::error::Result;

/// A run is a number of consecutive entries of one sentence in a file.
pub(super) struct EntryRun {
    pub id: usize,
    pub entries: usize,
}

/// This holds a list, and remembers the order of the entries in its file.
pub struct ListFile {
    pub list: NbestList,
    pub(super) string_ids: Vec<String>,
    pub(super) conventions: Conventions,
    pub(super) runs: Vec<EntryRun>,
}

impl ListFile {
    /// Prints each sentence's text, a line for each hypothesis, in the order of the file's own
    /// lines.
    pub fn print_in_order(&self, texts: &[String], out: &mut dyn std::io::Write) -> Result<()> {
        let mut lines: Vec<_> = texts
            .iter()
            .map(|text| text.split_inclusive('\n'))
            .collect();
        for run in &self.runs {
            for line in lines[run.id].by_ref().take(run.entries) {
                out.write_all(line.as_bytes())?;
            }
        }
        Ok(())
    }

    /// The references may end in blank lines. Such a line becomes a sentence of the corpus here if
    /// the list reaches that far.
    pub(super) fn extend(&self, corpus: &mut Corpus) -> Result<()> {
        let sentences = &self.list.sentences;
        // A list whose ids count from 1 has no sentence 0, and seems one sentence too long. A stray
        // blank line after the references would hide that mistake, so it is caught here.
        if sentences.len() > corpus.len() && sentences[0].is_empty() {
            ids::refuse_ids_from_one()?;
        }
        corpus.reach(sentences.len());
        Ok(())
    }

    /// Orders the sentences with string ids as the corpus does. They stay in the order of their
    /// first lines, unless the references show otherwise.
    pub(super) fn order_like(&mut self, corpus: &Corpus) -> Result<()> {
        let has_nothing_to_pair =
            corpus.sources.is_empty() && corpus.references.iter().all(Vec::is_empty);
        if self.string_ids.len() != corpus.len() || has_nothing_to_pair {
            return Ok(());
        }
        let hypotheses: Vec<&str> = self.list.sentences.iter().map(first_text).collect();
        let references: Vec<&str> = corpus
            .references
            .iter()
            .map(|texts| texts.first().map_or("", String::as_str))
            .collect();
        let Some(order) = ids::order_by_references(&self.string_ids, &hypotheses, &references)?
        else {
            return Ok(());
        };
        self.string_ids = order
            .iter()
            .map(|&old| std::mem::take(&mut self.string_ids[old]))
            .collect();
        self.list.sentences = order
            .iter()
            .map(|&old| std::mem::take(&mut self.list.sentences[old]))
            .collect();
        let mut new_ids = vec![0; order.len()];
        for (new, &old) in order.iter().enumerate() {
            new_ids[old] = new;
        }
        for run in &mut self.runs {
            run.id = new_ids[run.id];
        }
        Ok(())
    }
}

fn first_text(candidates: &Candidates) -> &str {
    candidates
        .iter()
        .map(|entry| entry.text)
        .find(|text| !text.is_empty())
        .unwrap_or("")
}
