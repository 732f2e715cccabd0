//! A list as a reranker takes it: in a dialect or as plain text, with files of numbers beside it,
//! whole or in batches.

use super::plain::{self, PlainText};
use super::sentences::Conventions;
use super::stream::Stream;
use super::{Expected, NumberFiles, Sentences, collect, empty_list, head};
use crate::check::lists::plain::lines_per_sentence;
use crate::data::nbest::{Candidates, NbestList};
use crate::format::lines::{BlockStream, Lines};
use crate::text::corpus::Corpus;
use crate::util::error::{InFile, Result, refuse};
use crate::util::files::{Block, Blocks};
use std::path::{Path, PathBuf};

/// How a file in no format of lists is read.
#[derive(Clone, Copy)]
pub enum LinesPerSentence {
    /// It is plain text if the user has given this number.
    Typed(Option<usize>),
    /// It is plain text, and its length tells the number.
    OfTestList {
        sentences: usize,
        of_development: Option<usize>,
    },
}

pub struct OpenList<'a> {
    path: PathBuf,
    blocks: BlockStream,
    /// Set only if the file is plain text.
    pub lines_per_sentence: Option<usize>,
    has_scores_before_text: bool,
    expected: Expected<'a>,
    numbers: NumberFiles,
}

enum Form<'a> {
    Plain(PlainText<'a>),
    Dialect(Box<Stream<'a>>),
}

pub struct BatchReader<'a> {
    path: PathBuf,
    form: Form<'a>,
    numbers: NumberFiles,
    batch: Vec<Candidates>,
    string_ids: Vec<String>,
    next_id: usize,
}

/// The number of lines up to the last that is not blank, and the number of all.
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
        expected: Expected<'a>,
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

    /// Makes sentences of the corpus' blank last references that this list translates. A faulty
    /// line is passed over here, since the list is still to be read whole.
    pub fn extend(mut self, corpus: &mut Corpus) -> Result<()> {
        let Some(count) = self.lines_per_sentence else {
            let file = collect(&self.path, self.blocks, self.expected, &mut self.numbers);
            return file.map_or(Ok(()), |file| file.extend(corpus));
        };
        let (filled, _) = count_lines(&self.blocks.collect::<Result<Vec<_>>>()?);
        corpus.reach(filled.div_ceil(count));
        Ok(())
    }

    /// The list of the corpus' sentences, whose ids may come in any order. A dialect may give
    /// fewer.
    pub fn read_all(mut self, corpus: &Corpus) -> Result<Sentences> {
        if self.lines_per_sentence.is_none() {
            let mut file = collect(&self.path, self.blocks, self.expected, &mut self.numbers)?;
            self.numbers.finish().in_file(&self.path)?;
            file.order_like(corpus).in_file(&self.path)?;
            return Ok(Sentences::new(file.list, file.string_ids, file.conventions));
        }
        let count = corpus.len();
        let mut reader = self.into_batches()?;
        (0..count).try_for_each(|_| reader.advance().map(drop))?;
        if let (true, Form::Plain(text)) = (reader.has_more()?, &reader.form) {
            let how = format!(
                "more than the {} lines of {count} sentences",
                text.lines.taken
            );
            return Err(text.miscounted(&how).in_file(&reader.path));
        }
        reader.finish().map(|()| reader.take())
    }

    pub fn into_batches(self) -> Result<BatchReader<'a>> {
        let Self {
            path,
            blocks,
            expected,
            numbers,
            ..
        } = self;
        let form = match self.lines_per_sentence {
            Some(count) => {
                let text = PlainText::new(
                    Lines::of(&path, blocks),
                    count,
                    self.has_scores_before_text,
                    expected,
                );
                Form::Plain(text.in_file(&path)?)
            }
            None => Form::Dialect(Box::new(Stream::new(blocks, expected))),
        };
        Ok(BatchReader {
            path,
            form,
            numbers,
            batch: Vec::new(),
            string_ids: Vec::new(),
            next_id: 0,
        })
    }
}

impl BatchReader<'_> {
    /// Blank lines at the end of plain text are sentences only if `advance` asks for them.
    pub fn has_more(&mut self) -> Result<bool> {
        match &mut self.form {
            Form::Plain(text) => text.lines.has_text(),
            Form::Dialect(stream) => stream.has_more(&mut self.numbers).in_file(&self.path),
        }
    }

    /// Whether the blank lines that `has_more` has looked past would make a sentence.
    pub fn has_blank_sentence(&self) -> bool {
        matches!(&self.form, Form::Plain(text) if text.lines.blank_ahead >= text.per_sentence)
    }

    /// Adds the next sentence to the batch, and gives about the memory that this takes.
    pub fn advance(&mut self) -> Result<usize> {
        let has_more = self.has_more()?;
        let (candidates, string_id) = match &mut self.form {
            Form::Plain(text) => text
                .next_sentence()
                .and_then(|own| Ok((self.numbers.attach(own)?, None))),
            Form::Dialect(_) if !has_more => {
                refuse!(
                    format!(
                        "{} stops after {} sentences, before the source or another list does",
                        self.path.display(),
                        self.next_id
                    ),
                    "check that the list is whole"
                )
            }
            Form::Dialect(stream) => stream.sentence(self.next_id, &mut self.numbers),
        }
        .in_file(&self.path)?;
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

    /// The sentence that `advance` has just added.
    pub fn latest(&self) -> &Candidates {
        self.batch.last().expect("the caller has advanced")
    }

    pub fn take(&mut self) -> Sentences {
        let (layout, sparse_names, conventions) = match &mut self.form {
            Form::Plain(text) => (text.layout(), Vec::new(), Conventions::default()),
            Form::Dialect(stream) => (stream.layout(), stream.take_names(), stream.conventions()),
        };
        let mut list = NbestList {
            layout,
            sparse_names,
            sentences: std::mem::take(&mut self.batch),
        };
        list.sort_sparse_names();
        Sentences::new(list, std::mem::take(&mut self.string_ids), conventions)
    }

    pub fn finish(&mut self) -> Result<()> {
        self.numbers.finish().in_file(&self.path)
    }
}
