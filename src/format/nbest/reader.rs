//! A reranker reads its lists through this file. A list may be in a dialect or plain text, may have
//! files of numbers beside it, and is read whole or in batches.

use super::plain::{self, PlainText};
use super::sentences::Conventions;
use super::stream::DialectStream;
use super::whole::{collect, empty_list};
use super::{ExpectedList, NumberFiles, Sentences, head};
use crate::check::lists::plain::lines_per_sentence;
use crate::data::nbest::{Candidates, NbestList};
use crate::format::lines::{BlockStream, Lines};
use crate::text::corpus::Corpus;
use crate::util::error::{InFile, Result, refuse};
use crate::util::files::{Block, Blocks};
use std::path::{Path, PathBuf};

/// This says how to read a file that is in none of the dialects.
#[derive(Clone, Copy)]
pub enum LinesPerSentence {
    /// If the user has given a number of lines for each sentence, the file is read as plain text.
    Typed(Option<usize>),
    /// The file is plain text, and its length tells how many lines each sentence has.
    OfTestList {
        sentences: usize,
        of_development: Option<usize>,
    },
}

/// An open list has had its first lines looked at, and can now be read whole or in batches.
pub struct OpenList<'a> {
    path: PathBuf,
    blocks: BlockStream,
    /// This is set only if the file is plain text.
    pub lines_per_sentence: Option<usize>,
    has_scores_before_text: bool,
    expected: ExpectedList<'a>,
    numbers: NumberFiles,
}

enum SentenceSource<'a> {
    Plain(PlainText<'a>),
    Dialect(Box<DialectStream<'a>>),
}

/// This reader gathers a list's sentences one at a time, and hands them out in batches.
pub struct BatchReader<'a> {
    path: PathBuf,
    source: SentenceSource<'a>,
    numbers: NumberFiles,
    batch: Vec<Candidates>,
    string_ids: Vec<String>,
    next_id: usize,
}

/// Counts the lines up to the last that is not blank, and then all the lines.
fn count_lines(blocks: &[Block]) -> (usize, usize) {
    let filled = blocks
        .iter()
        .flat_map(head::filled_lines)
        .last()
        .map_or(0, |(number, _)| number);
    (filled, blocks.iter().flat_map(Block::lines).count())
}

impl<'a> OpenList<'a> {
    pub fn new(
        path: &Path,
        plain: LinesPerSentence,
        numbers: NumberFiles,
        expected: ExpectedList<'a>,
    ) -> Result<Self> {
        let mut blocks: BlockStream = Box::new(Blocks::open(path)?);
        let head = head::take(&mut blocks)?
            .ok_or_else(empty_list)
            .in_file(path)?;
        let is_plain = !matches!(plain, LinesPerSentence::Typed(None)) && plain::is_plain(&head);
        let has_scores_before_text =
            is_plain && plain::has_scores_before_text(&head).in_file(path)?;
        let mut blocks = head::put_back(head, blocks);
        let lines_per_sentence = match plain {
            _ if !is_plain => None,
            LinesPerSentence::Typed(count) => count,
            LinesPerSentence::OfTestList {
                sentences,
                of_development,
            } => {
                let all: Vec<Block> = blocks.collect::<Result<_>>()?;
                let (filled, lines) = count_lines(&all);
                blocks = Box::new(all.into_iter().map(Ok));
                Some(lines_per_sentence(
                    &path.display().to_string(),
                    filled,
                    lines,
                    sentences,
                    of_development,
                ))
            }
        };
        Ok(Self {
            path: path.to_owned(),
            blocks,
            lines_per_sentence,
            has_scores_before_text,
            expected,
            numbers,
        })
    }

    /// The references may end in blank lines. Such a line becomes a sentence of the corpus here if
    /// the list reaches that far. A faulty line is passed over here, since the list is still to be
    /// read whole.
    pub fn extend(mut self, corpus: &mut Corpus) -> Result<()> {
        let Some(count) = self.lines_per_sentence else {
            return match collect(&self.path, self.blocks, self.expected, &mut self.numbers) {
                Ok(file) => file.extend(corpus),
                Err(_) => Ok(()),
            };
        };
        let (filled, _) = count_lines(&self.blocks.collect::<Result<Vec<_>>>()?);
        corpus.reach(filled.div_ceil(count));
        Ok(())
    }

    /// Reads the hypotheses of all the corpus' sentences, whose ids may come in any order. A list
    /// in a dialect may have fewer sentences than the corpus.
    pub fn read_all(mut self, corpus: &Corpus) -> Result<Sentences> {
        if self.lines_per_sentence.is_none() {
            let mut file = collect(&self.path, self.blocks, self.expected, &mut self.numbers)?;
            self.numbers.finish().in_file(&self.path)?;
            file.order_like(corpus).in_file(&self.path)?;
            return Ok(Sentences::new(file.list, file.string_ids, file.conventions));
        }
        let count = corpus.len();
        let mut reader = self.into_batches()?;
        for _ in 0..count {
            reader.advance()?;
        }
        if reader.has_more()?
            && let SentenceSource::Plain(text) = &reader.source
        {
            let how = format!(
                "more than the {} lines of {count} sentences",
                text.lines.taken
            );
            return Err(text.miscounted(&how).in_file(&reader.path));
        }
        reader.finish()?;
        Ok(reader.take())
    }

    pub fn into_batches(self) -> Result<BatchReader<'a>> {
        let Self {
            path,
            blocks,
            expected,
            numbers,
            ..
        } = self;
        let source = match self.lines_per_sentence {
            Some(count) => {
                let text = PlainText::new(
                    Lines::of(&path, blocks),
                    count,
                    self.has_scores_before_text,
                    expected,
                );
                SentenceSource::Plain(text.in_file(&path)?)
            }
            None => SentenceSource::Dialect(Box::new(DialectStream::new(blocks, expected))),
        };
        Ok(BatchReader {
            path,
            source,
            numbers,
            batch: Vec::new(),
            string_ids: Vec::new(),
            next_id: 0,
        })
    }
}

impl BatchReader<'_> {
    /// Tells whether a sentence is left. Blank lines at the end of plain text are sentences only if
    /// `advance` asks for them.
    pub fn has_more(&mut self) -> Result<bool> {
        match &mut self.source {
            SentenceSource::Plain(text) => text.lines.has_text(),
            SentenceSource::Dialect(stream) => {
                stream.has_more(&mut self.numbers).in_file(&self.path)
            }
        }
    }

    /// Tells whether the blank lines that `has_more` has looked past would make a sentence.
    pub fn has_blank_sentence(&self) -> bool {
        match &self.source {
            SentenceSource::Plain(text) => text.lines.blank_ahead >= text.per_sentence,
            SentenceSource::Dialect(_) => false,
        }
    }

    /// Adds the next sentence to the batch, and returns roughly how many bytes of memory it takes.
    pub fn advance(&mut self) -> Result<usize> {
        let has_more = self.has_more()?;
        let (candidates, string_id) = match &mut self.source {
            SentenceSource::Plain(text) => {
                let candidates = text.next_sentence().in_file(&self.path)?;
                (self.numbers.attach(candidates).in_file(&self.path)?, None)
            }
            SentenceSource::Dialect(_) if !has_more => {
                refuse!(
                    format!(
                        "{} stops after {} sentences, before the source or another list does",
                        self.path.display(),
                        self.next_id
                    ),
                    "check that the list is whole"
                )
            }
            SentenceSource::Dialect(stream) => stream
                .sentence(self.next_id, &mut self.numbers)
                .in_file(&self.path)?,
        };
        let sizes = candidates.iter().map(|entry| {
            entry.text.len()
                + size_of_val(entry.dense)
                + size_of_val(entry.sparse)
                + size_of_val(entry.listed)
        });
        let bytes = size_of_val(&candidates) + sizes.sum::<usize>();
        self.batch.push(candidates);
        self.string_ids.extend(string_id);
        self.next_id += 1;
        Ok(bytes)
    }

    /// Returns the sentence that `advance` has just added.
    pub fn latest(&self) -> &Candidates {
        self.batch.last().expect("the caller has advanced")
    }

    /// Hands out the batch, and begins an empty one.
    pub fn take(&mut self) -> Sentences {
        let mut list = NbestList {
            layout: Default::default(),
            sparse_names: Vec::new(),
            sentences: std::mem::take(&mut self.batch),
        };
        let mut conventions = Conventions::default();
        match &mut self.source {
            SentenceSource::Plain(text) => list.layout = text.layout(),
            SentenceSource::Dialect(stream) => {
                list.layout = stream.layout();
                list.sparse_names = stream.take_names();
                conventions = stream.conventions();
            }
        }
        list.sort_sparse_names();
        Sentences::new(list, std::mem::take(&mut self.string_ids), conventions)
    }

    pub fn finish(&mut self) -> Result<()> {
        self.numbers.finish().in_file(&self.path)
    }
}
