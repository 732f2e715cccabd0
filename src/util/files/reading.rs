//! This module reads text from plain or gzipped files in blocks of whole lines, as users really
//! save it.

use crate::util::error::{Error, InFile, Result};
use crate::util::logging::warn_once;
use crate::util::{limits, privacy};
use flate2::bufread::MultiGzDecoder;
use serde::de::DeserializeOwned;
use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

/// This is the size of a Linux pipe. A block of this size is parsed within the processor's cache.
const BUFFER_BYTES: usize = 1 << 16;
/// The `tempfile` crate gives its files this prefix. Such files are always private, so their mode
/// does not show what the user wants kept private.
const TEMPORARY_PREFIX: &[u8] = b".tmp";
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// Opens a plain or gzipped file; `-` is standard input.
pub fn open(path: &Path) -> Result<Box<dyn BufRead + Send>> {
    let is_temporary = path
        .file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(TEMPORARY_PREFIX));
    if path == Path::new("-") {
        privacy::note_input(Path::new("/dev/stdin"));
    } else if !is_temporary {
        privacy::note_input(path);
    }
    open_own(path)
}

/// Opens a file whose mode was not the user's choice, and so has no bearing on the modes of the
/// outputs.
fn open_own(path: &Path) -> Result<Box<dyn BufRead + Send>> {
    let source: Box<dyn Read + Send> = if path == Path::new("-") {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path).in_file(path)?)
    };
    let mut reader = BufReader::with_capacity(BUFFER_BYTES, source);
    if reader.fill_buf().in_file(path)?.starts_with(&GZIP_MAGIC) {
        let unpacked = MultiGzDecoder::new(reader);
        return Ok(Box::new(BufReader::with_capacity(BUFFER_BYTES, unpacked)));
    }
    Ok(Box::new(reader))
}

/// A block holds consecutive whole lines of a text file.
pub struct Block {
    pub text: String,
    pub first_line: usize,
}

impl Block {
    /// Yields each line with its number in the file, and without its line end.
    pub fn lines(&self) -> impl Iterator<Item = (usize, &str)> {
        let end_of_unended_line = if self.text.ends_with('\n') {
            None
        } else {
            Some(self.text.len())
        };
        let ends = memchr::memchr_iter(b'\n', self.text.as_bytes()).chain(end_of_unended_line);
        let mut start = 0;
        let lines = ends.map(move |end| {
            let line = &self.text[start..end];
            start = end + 1;
            // Files that were joined have byte-order marks inside.
            let line = line.strip_prefix('\u{feff}').unwrap_or(line);
            line.strip_suffix('\r').unwrap_or(line)
        });
        (self.first_line..).zip(lines)
    }
}

/// Tells whether these are lines that end in a carriage return alone, as spreadsheets on a Mac save
/// them. In a file that has line feeds, a carriage return is a space. An editor may have added one
/// last line feed.
fn has_cr_line_ends(bytes: &[u8]) -> bool {
    let text = bytes.trim_ascii_end();
    let min_returns = if bytes.ends_with(b"\n") { 2 } else { 1 };
    memchr::memchr(b'\n', text).is_none() && memchr::memchr_iter(b'\r', text).count() >= min_returns
}

fn count_line_feeds(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}

/// This reads UTF-8 text in blocks, so that memory stays bounded and blocks can be parsed in
/// parallel.
pub struct Blocks {
    reader: Box<dyn BufRead + Send>,
    path: PathBuf,
    next_line: usize,
    bytes: Vec<u8>,
    is_lossy: bool,
}

impl Blocks {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self {
            reader: open(path)?,
            path: path.to_owned(),
            next_line: 1,
            bytes: Vec::new(),
            is_lossy: false,
        })
    }

    /// Opens a decoder's output. The user cannot mend that, so bytes that are not UTF-8 become
    /// U+FFFD, with a warning.
    pub fn open_lossy(path: &Path) -> Result<Self> {
        Ok(Self::of_decoder_output(open_own(path)?, path))
    }

    /// Reads a decoder's output as `open_lossy` does, from a reader that is open already.
    pub fn of_decoder_output(reader: Box<dyn BufRead + Send>, path: &Path) -> Self {
        Self {
            reader,
            path: path.to_owned(),
            next_line: 1,
            bytes: Vec::new(),
            is_lossy: true,
        }
    }

    /// Visits each line with its number; errors get the file and the line.
    pub fn for_each_line(self, mut visit: impl FnMut(usize, &str) -> Result<()>) -> Result<()> {
        let path = self.path.clone();
        for block in self {
            for (number, line) in block?.lines() {
                visit(number, line).map_err(|error| error.in_file(&path).on_line(number))?;
            }
        }
        Ok(())
    }

    pub fn into_text(self) -> Result<String> {
        self.map(|block| Ok(block?.text)).collect()
    }

    fn read(&mut self) -> Result<Option<Block>> {
        let bytes = &mut self.bytes;
        bytes.clear();
        self.reader
            .by_ref()
            .take(BUFFER_BYTES as u64)
            .read_to_end(bytes)?;
        let rest = self
            .reader
            .by_ref()
            .take(limits::LINE_BYTES as u64)
            .read_until(b'\n', bytes)?;
        let first_line = self.next_line;
        if first_line == 1 && has_cr_line_ends(bytes) {
            for byte in bytes.iter_mut() {
                if *byte == b'\r' {
                    *byte = b'\n';
                }
            }
        }
        self.next_line = first_line + count_line_feeds(bytes);
        if rest == limits::LINE_BYTES {
            let problem = format!(
                "the line is longer than the limit of {} MiB",
                limits::LINE_BYTES >> 20
            );
            return Err(Error::new(problem)
                .on_line(self.next_line)
                .remedy("check that this is a text file with LF or CRLF line ends"));
        }
        let decoded = self.decode(first_line)?;
        let mut text: &str = &decoded;
        if first_line == 1 {
            text = text.strip_prefix('\u{feff}').unwrap_or(text);
        }
        if text.is_empty() {
            return Ok(None);
        }
        Ok(Some(Block {
            text: text.to_owned(),
            first_line,
        }))
    }

    /// Turns the bytes that were just read into text, or refuses them if they are not UTF-8.
    fn decode(&self, first_line: usize) -> Result<Cow<'_, str>> {
        let bytes = &self.bytes;
        let line_at = |offset: usize| first_line + count_line_feeds(&bytes[..offset]);
        let not_text = |problem: &str, offset: usize| {
            Error::new(problem).on_line(line_at(offset)).remedy(
                "convert the file, for example with `iconv -f latin1 -t utf-8` or `iconv -f \
                 utf-16 -t utf-8`; unpack it if it is compressed by other than gzip",
            )
        };
        let zero_byte = memchr::memchr(0, bytes);
        let text: Cow<str> = match simdutf8::compat::from_utf8(bytes) {
            Ok(text) => text.into(),
            Err(cause) if self.is_lossy && zero_byte.is_none() => {
                let path = self.path.display();
                let line = line_at(cause.valid_up_to());
                warn_once("invalid UTF-8", || {
                    format!(
                        "{path}: line {line}: the decoder wrote bytes that are not UTF-8; here \
                         and elsewhere they are read as U+FFFD"
                    )
                });
                String::from_utf8_lossy(bytes)
            }
            Err(cause) => return Err(not_text("the text is not valid UTF-8", cause.valid_up_to())),
        };
        if let Some(at) = zero_byte {
            return Err(not_text(
                "the file holds a zero byte, as no UTF-8 text does",
                at,
            ));
        }
        Ok(text)
    }
}

impl Iterator for Blocks {
    type Item = Result<Block>;

    fn next(&mut self) -> Option<Result<Block>> {
        self.read().in_file(&self.path).transpose()
    }
}

pub fn for_each_line(path: &Path, visit: impl FnMut(usize, &str) -> Result<()>) -> Result<()> {
    Blocks::open(path)?.for_each_line(visit)
}

pub fn read_text(path: &Path) -> Result<String> {
    Blocks::open(path)?.into_text()
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_slice(&fs::read(path).in_file(path)?).in_file(path)
}
