//! A list as a reranker takes it: in a dialect or as plain text, with files of numbers beside it, whole or in batches.

use super::plain::{PlainText, is_plain, warn_of_structure};
use super::stream::Stream;
use super::{Expected, ListFile, NumberFiles, collect, empty_list};
use crate::data::nbest::NbestList;
use crate::format::lines::{BlockStream, Lines};
use crate::util::error::{InFile, Result, refuse};
use crate::util::files::Blocks;
use std::path::{Path, PathBuf};

/// Consecutive sentences of a list.
#[derive(Default)]
pub struct Sentences {
    pub list: NbestList,
    /// Empty unless the ids are strings.
    pub string_ids: Vec<String>,
    /// Whether a feature may be left off a line, and then counts as 0.
    pub names_every_value: bool,
}

pub struct OpenList<'a> {
    path: PathBuf,
    blocks: BlockStream,
    /// Set only if the file is plain text.
    pub lines_per_sentence: Option<usize>,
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
    batch: Sentences,
    next_id: usize,
}

impl<'a> OpenList<'a> {
    /// With `lines_per_sentence`, a file in no format of lists is plain text.
    pub fn new(
        path: &Path,
        lines_per_sentence: Option<usize>,
        numbers: NumberFiles,
        expected: Expected<'a>,
    ) -> Result<Self> {
        let mut blocks = Blocks::open(path)?;
        let first = blocks.next().transpose()?.ok_or_else(empty_list).in_file(path)?;
        let lines_per_sentence = lines_per_sentence.filter(|_| is_plain(&first));
        lines_per_sentence.inspect(|_| warn_of_structure(path, &first));
        let blocks = Box::new([Ok(first)].into_iter().chain(blocks).fuse());
        Ok(Self { path: path.to_owned(), blocks, lines_per_sentence, expected, numbers })
    }

    /// The list of `count` sentences, whose ids may come in any order. A dialect may give fewer.
    pub fn read_all(mut self, count: usize) -> Result<Sentences> {
        if self.lines_per_sentence.is_none() {
            let ListFile { list, string_ids, names_every_value, .. } =
                collect(&self.path, self.blocks, self.expected, &mut self.numbers)?;
            self.numbers.finish().in_file(&self.path)?;
            return Ok(Sentences { list, string_ids, names_every_value });
        }
        let mut reader = self.into_batches()?;
        (0..count).try_for_each(|_| reader.advance().map(drop))?;
        if let (true, Form::Plain(text)) = (reader.has_more()?, &reader.form) {
            let how = format!("more than the {} lines of {count} sentences", text.lines.taken);
            return Err(text.miscounted(&how).in_file(&reader.path));
        }
        reader.finish().map(|()| reader.take())
    }

    pub fn into_batches(self) -> Result<BatchReader<'a>> {
        let Self { path, blocks, expected, numbers, .. } = self;
        let form = match self.lines_per_sentence {
            Some(count) => Form::Plain(PlainText::new(Lines::of(&path, blocks), count, expected).in_file(&path)?),
            None => Form::Dialect(Box::new(Stream::new(blocks, expected))),
        };
        Ok(BatchReader { path, form, numbers, batch: Sentences::default(), next_id: 0 })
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
            Form::Plain(text) => text.next_sentence().and_then(|own| Ok((self.numbers.attach(own)?, None))),
            Form::Dialect(_) if !has_more => {
                refuse!("{} stops after {} sentences, before the source or another list does", self.path.display(), self.next_id;
                    "check that the list is whole")
            }
            Form::Dialect(stream) => stream.sentence(self.next_id, &mut self.numbers),
        }
        .in_file(&self.path)?;
        let sizes = candidates.iter().map(|entry| {
            entry.text.len() + size_of_val(entry.dense) + size_of_val(entry.sparse) + size_of_val(entry.listed)
        });
        let bytes = size_of_val(&candidates) + sizes.sum::<usize>();
        self.batch.list.sentences.push(candidates);
        self.batch.string_ids.extend(string_id);
        self.next_id += 1;
        Ok(bytes)
    }

    pub fn take(&mut self) -> Sentences {
        let mut batch = std::mem::take(&mut self.batch);
        if let Form::Dialect(stream) = &mut self.form {
            (batch.list.layout, batch.list.sparse_names) = (stream.layout(), stream.take_names());
            batch.list.sort_sparse_names();
            batch.names_every_value = stream.names_every_value();
        }
        batch
    }

    pub fn finish(&mut self) -> Result<()> {
        self.numbers.finish().in_file(&self.path)
    }
}
