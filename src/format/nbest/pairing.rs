//! Pairs the sentences of a whole list with those of a corpus.

use super::ListFile;
use crate::check::lists::ids;
use crate::data::nbest::Candidates;
use crate::text::corpus::Corpus;
use crate::util::error::Result;

fn first_text(candidates: &Candidates) -> &str {
    candidates
        .iter()
        .map(|entry| entry.text)
        .find(|text| !text.is_empty())
        .unwrap_or("")
}

impl ListFile {
    /// Makes sentences of the blank last references that the list translates.
    pub(super) fn extend(&self, corpus: &mut Corpus) -> Result<()> {
        let sentences = &self.list.sentences;
        // A stray blank line after the references must not make room for ids that count from 1.
        if sentences.len() > corpus.len() && sentences[0].is_empty() {
            ids::refuse_ids_from_one()?;
        }
        corpus.reach(sentences.len());
        Ok(())
    }

    /// Sentences with string ids come in the order of their first lines, unless the references show
    /// otherwise.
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
