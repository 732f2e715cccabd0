//! This file reads lists and their source in step, and merges them in batches of whole sentences.

use super::batch::ListBatch;
use super::batch_progress::BatchProgress;
use super::files::ListFiles;
use super::line_up::LineUp;
use super::merge::{Runaways, merge};
use super::reranker::Reranker;
use crate::format::lines::Lines;
use crate::format::nbest::{BatchReader, ExpectedList, LinesPerSentence, OpenList};
use crate::metric::Consensus;
use crate::text::{check_length, squeeze};
use crate::util::error::{InFile, Result, excerpt, refuse};
use std::path::Path;

/// Each thread gets a sentence, or as many short ones as fit in about this much memory.
const BYTES_PER_THREAD: usize = 64 << 10;

pub struct BatchStream<'a> {
    files: &'a ListFiles,
    origins: &'a [String],
    readers: Vec<BatchReader<'static>>,
    source: Option<Lines>,
    progress: BatchProgress,
    sentences: usize,
    line_up: LineUp<'a>,
    runaways: Runaways,
}

/// Refuses pseudo-references that have other ids than the candidates, or that a sentence lacks.
fn check_paired(references: &ListBatch, candidates: &ListBatch) -> Result<()> {
    let own_ids = references.merged.string_ids.iter();
    for (own, wanted) in own_ids.zip(&candidates.merged.string_ids) {
        if own != wanted {
            refuse!(
                format!(
                    "the pseudo-references have the id `{}` where the candidates have `{}`",
                    excerpt(own),
                    excerpt(wanted)
                ),
                "give both the same ids in the same order"
            );
        }
    }
    for (at, places) in candidates.merged.places.iter().enumerate() {
        if !places.is_empty() && references.merged.places[at].is_empty() {
            refuse!(
                format!("sentence {} has no pseudo-reference", candidates.first + at),
                "give at least one for every sentence that has candidates"
            );
        }
    }
    Ok(())
}

impl<'a> BatchStream<'a> {
    /// Opens the lists and the source for reading in batches. The hypotheses keep their white space
    /// as written. `expected` must ask the reader for each hypothesis' total score.
    pub fn open(
        files: &'a ListFiles,
        origins: &'a [String],
        source: Option<&Path>,
        prints_ids: bool,
        expected: ExpectedList<'static>,
    ) -> Result<Self> {
        let lists = files.open(
            LinesPerSentence::Typed(files.lines_per_sentence),
            ExpectedList {
                verbatim: true,
                ..expected
            },
        )?;
        let readers = lists
            .into_iter()
            .map(OpenList::into_batches)
            .collect::<Result<_>>()?;
        let line_up = LineUp::new(files, source.is_some(), prints_ids);
        let source = source.map(Lines::open).transpose()?;
        Ok(Self {
            files,
            origins,
            readers,
            source,
            progress: BatchProgress::default(),
            sentences: 0,
            line_up,
            runaways: Runaways::default(),
        })
    }

    fn has_more(&mut self) -> Result<bool> {
        let mut has_more = self.source.as_mut().map_or(Ok(false), Lines::has_text)?;
        for reader in &mut self.readers {
            has_more |= reader.has_more()?;
        }
        Ok(has_more)
    }

    fn next_source(&mut self) -> Result<Option<String>> {
        let Some(lines) = &mut self.source else {
            return Ok(None);
        };
        let Some(line) = lines.next_line()? else {
            self.line_up.check_first_id_alone()?;
            refuse!(
                format!("the source has no line for sentence {}", self.sentences),
                "give the source that the list was made from"
            )
        };
        check_length(&line).map_err(|error| lines.locate(error))?;
        Ok(Some(squeeze(&line).into_owned()))
    }

    /// Reads and merges the next batch, or gives `None` at the end of the lists. A reranker, if
    /// given, first checks that the lists have the features that its weights were learned on.
    pub fn next_batch(&mut self, reranker: Option<&mut Reranker>) -> Result<Option<ListBatch>> {
        let threads = rayon::current_num_threads();
        // The first batch decides the text settings, which must not depend on the number of
        // threads.
        let least_end = (self.sentences + threads).max(Consensus::DECIDING_SENTENCES);
        let batch = self.read(least_end, threads * BYTES_PER_THREAD, reranker)?;
        if let Some(batch) = &batch {
            self.progress.begin_batch(self.files, batch.first);
        }
        Ok(batch)
    }

    /// Reads the pseudo-references for a batch of candidates from these lists, which must have the
    /// same sentences.
    pub fn pseudo_references_for(&mut self, candidates: &ListBatch) -> Result<ListBatch> {
        let end = candidates.first + candidates.merged.places.len();
        let batch = self.read(end, 0, None)?;
        let has_surplus = candidates.is_last && self.has_more()?;
        let Some(batch) = batch.filter(|_| self.sentences == end && !has_surplus) else {
            let amount = if has_surplus { "more" } else { "fewer" };
            refuse!(
                format!(
                    "{} has pseudo-references for {amount} sentences than the candidates have",
                    self.files.describe()
                ),
                "give both for the same sentences; for plain text, --pseudo-ref-lines says how \
                 many lines each sentence has"
            );
        };
        check_paired(&batch, candidates).in_file(self.files.describe())?;
        if candidates.is_last {
            self.finish()?;
        }
        Ok(batch)
    }

    /// Reads a batch that reaches sentence `least_end` and holds `least_bytes`, if the lists do.
    fn read(
        &mut self,
        least_end: usize,
        least_bytes: usize,
        reranker: Option<&mut Reranker>,
    ) -> Result<Option<ListBatch>> {
        let first = self.sentences;
        let mut bytes = 0;
        let mut sources = Vec::new();
        while (bytes < least_bytes || self.sentences < least_end) && self.has_more()? {
            for reader in &mut self.readers {
                bytes += reader.advance()?;
            }
            let source = self.next_source()?;
            self.line_up.add_sentence(
                self.readers.iter().map(BatchReader::latest),
                source.as_deref(),
            );
            sources.extend(source);
            self.sentences += 1;
        }
        if self.sentences == first {
            self.finish()?;
            return Ok(None);
        }
        let is_last = !self.has_more()?;
        let mut lists: Vec<_> = self.readers.iter_mut().map(BatchReader::take).collect();
        self.line_up.check(&lists, is_last)?;
        if let Some(reranker) = reranker {
            reranker.conform(&mut lists, self.files, is_last)?;
        }
        let mut merged = merge(lists, self.files, self.origins)?;
        merged.mark_runaways(&sources);
        self.runaways.add(&merged);
        Ok(Some(ListBatch {
            first,
            is_last,
            merged,
            sources,
        }))
    }

    fn finish(&mut self) -> Result<()> {
        if self.sentences == 0 {
            refuse!(
                format!("{} holds no hypothesis", self.files.describe()),
                "check the program that wrote it"
            );
        }
        if self.source.is_none() && self.readers.iter().all(BatchReader::has_blank_sentence) {
            log::warn!(
                "the blank lines after the first {} sentences are not taken for sentences; with \
                 --source, that decides how many there are",
                self.sentences
            );
        }
        self.runaways.note(self.files);
        for reader in &mut self.readers {
            reader.finish()?;
        }
        Ok(())
    }
}
