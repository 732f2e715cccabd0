//! Gzip-aware reading of text and atomic writing.

use crate::util::error::{Error, InFile, Result};
use crate::util::limits;
use crate::util::logging::warn_once;
use crate::util::privacy;
use flate2::{Compression, bufread::MultiGzDecoder, write::GzEncoder};
use rayon::prelude::*;
use serde::{Serialize, de::DeserializeOwned};
use std::borrow::Cow;
use std::fs::{self, File, Permissions};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// The size of a Linux pipe. A block of this size is parsed within the processor's cache.
const BUFFER_BYTES: usize = 1 << 16;
/// That of the library's temporary files, which are always private.
const TEMPORARY_PREFIX: &[u8] = b".tmp";
const UNFINISHED_PREFIX: &str = ".pmo-unfinished-";

/// Opens a plain or gzipped file; `-` is standard input.
pub fn open(path: &Path) -> Result<Box<dyn BufRead + Send>> {
    if !path
        .file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(TEMPORARY_PREFIX))
    {
        privacy::note_input(if path == Path::new("-") {
            Path::new("/dev/stdin")
        } else {
            path
        });
    }
    open_own(path)
}

/// As `open`, for a file whose mode was not the user's choice.
fn open_own(path: &Path) -> Result<Box<dyn BufRead + Send>> {
    let source: Box<dyn Read + Send> = if path == Path::new("-") {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path).in_file(path)?)
    };
    let mut reader = BufReader::with_capacity(BUFFER_BYTES, source);
    Ok(
        if reader.fill_buf().in_file(path)?.starts_with(&[0x1f, 0x8b]) {
            Box::new(BufReader::with_capacity(
                BUFFER_BYTES,
                MultiGzDecoder::new(reader),
            ))
        } else {
            Box::new(reader)
        },
    )
}

/// Whole lines of a text file.
pub struct Block {
    pub text: String,
    pub first_line: usize,
}

impl Block {
    pub fn lines(&self) -> impl Iterator<Item = (usize, &str)> {
        let unended = (!self.text.ends_with('\n')).then_some(self.text.len());
        let lines = memchr::memchr_iter(b'\n', self.text.as_bytes())
            .chain(unended)
            .scan(0, |start, end| {
                let line = &self.text[std::mem::replace(start, end + 1)..end];
                // Files that were joined have byte-order marks inside.
                let line = line.strip_prefix('\u{feff}').unwrap_or(line);
                Some(line.strip_suffix('\r').unwrap_or(line))
            });
        (self.first_line..).zip(lines)
    }
}

/// Whether these are lines that end in a carriage return alone, as spreadsheets on a Mac save them.
/// In a file that has line feeds, a carriage return is a space. An editor may have added one last
/// line feed.
fn has_cr_line_ends(bytes: &[u8]) -> bool {
    let text = bytes.trim_ascii_end();
    let min_returns = if bytes.ends_with(b"\n") { 2 } else { 1 };
    memchr::memchr(b'\n', text).is_none() && memchr::memchr_iter(b'\r', text).count() >= min_returns
}

/// Reads UTF-8 text in blocks, so that memory stays bounded and blocks can be parsed in parallel.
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

    /// For a decoder's output, which the user cannot mend: bytes that are not UTF-8 become U+FFFD,
    /// with a warning.
    pub fn open_lossy(path: &Path) -> Result<Self> {
        Ok(Self::of_decoder_output(open_own(path)?, path))
    }

    /// As `open_lossy`, for a file that is open already.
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
            bytes
                .iter_mut()
                .filter(|byte| **byte == b'\r')
                .for_each(|byte| *byte = b'\n');
        }
        let line_after = |bytes: &[u8]| first_line + memchr::memchr_iter(b'\n', bytes).count();
        self.next_line = line_after(bytes);
        if rest == limits::LINE_BYTES {
            let problem = format!(
                "the line is longer than the limit of {} MiB",
                limits::LINE_BYTES >> 20
            );
            return Err(Error::new(problem)
                .on_line(self.next_line)
                .remedy("check that this is a text file with LF or CRLF line ends"));
        }
        let not_text = |problem: &str, at: usize| {
            Error::new(problem)
                .on_line(line_after(&bytes[..at]))
                .remedy(
                    "convert the file, for example with `iconv -f latin1 -t utf-8` or `iconv -f \
                     utf-16 -t utf-8`; unpack it if it is compressed by other than gzip",
                )
        };
        let zero_byte = memchr::memchr(0, bytes);
        let text: Cow<str> = match simdutf8::compat::from_utf8(bytes) {
            Ok(text) => text.into(),
            Err(cause) if self.is_lossy && zero_byte.is_none() => {
                let path = self.path.display();
                let line = line_after(&bytes[..cause.valid_up_to()]);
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
        let text = text
            .strip_prefix('\u{feff}')
            .filter(|_| first_line == 1)
            .unwrap_or(&text);
        Ok((!text.is_empty()).then(|| Block {
            text: text.to_owned(),
            first_line,
        }))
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

/// Makes a file in the temporary folder with `make`, and names that folder if it fails.
pub fn temporary<T>(make: impl FnOnce() -> io::Result<T>) -> Result<T> {
    make().map_err(|cause| {
        Error::new(format!(
            "cannot make a temporary file in this folder: {}",
            cause.kind()
        ))
        .in_file(std::env::temp_dir())
        .remedy("set TMPDIR to a folder that exists and can be written, or unset it")
    })
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_slice(&fs::read(path).in_file(path)?).in_file(path)
}

/// Whether this is a device or a pipe, such as /dev/stdout, which a rename would replace with a
/// file.
pub fn is_stream(path: &Path) -> bool {
    path.starts_with("/dev") && !path.starts_with("/dev/shm")
        || fs::metadata(path).is_ok_and(|found| !found.is_file())
}

/// Writes a file so that its name never shows a part of it.
pub fn write_with(path: &Path, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let fill_file = |file: &File| -> Result<()> {
        let mut writer = BufWriter::with_capacity(BUFFER_BYTES, file);
        fill(&mut writer)?;
        Ok(writer.flush()?)
    };
    let write = || -> Result<()> {
        if is_stream(path) {
            return fill_file(&File::options().append(true).open(path)?);
        }
        let folder = path
            .parent()
            .filter(|parent| !parent.as_os_str().is_empty())
            .unwrap_or(Path::new("."));
        let unfinished = tempfile::Builder::new()
            .prefix(UNFINISHED_PREFIX)
            .permissions(Permissions::from_mode(privacy::mode_for(path, folder)))
            .tempfile_in(folder)?;
        fill_file(unfinished.as_file())?;
        unfinished.as_file().sync_data()?;
        unfinished.persist(path).map_err(|failure| failure.error)?;
        Ok(())
    };
    write().in_file(path)
}

pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    write_with(path, |out| Ok(out.write_all(contents.as_ref())?))
}

pub fn write_lines<S: AsRef<str>>(path: &Path, lines: impl IntoIterator<Item = S>) -> Result<()> {
    write_with(path, |out| {
        Ok(lines
            .into_iter()
            .try_for_each(|line| writeln!(out, "{}", line.as_ref()))?)
    })
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write(path, serde_json::to_string_pretty(value)? + "\n")
}

/// Compresses on all threads: the file is a series of gzip members, which every reader takes as one
/// stream.
pub fn write_gzip(path: &Path, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    const MEMBER_BYTES: usize = 1 << 18;
    struct Members<'a>(&'a mut dyn Write);
    impl Write for Members<'_> {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            let compress = |part: &[u8]| {
                let mut member = GzEncoder::new(Vec::new(), Compression::fast());
                member.write_all(part).and_then(|()| member.finish())
            };
            let members: Vec<Vec<u8>> = bytes
                .par_chunks(MEMBER_BYTES)
                .map(compress)
                .collect::<io::Result<_>>()?;
            members
                .iter()
                .try_for_each(|member| self.0.write_all(member))
                .map(|()| bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            self.0.flush()
        }
    }
    write_with(path, |out| {
        let mut buffered = BufWriter::with_capacity(32 * MEMBER_BYTES, Members(out));
        fill(&mut buffered)?;
        buffered.flush()?;
        // Without a member, a file of no text would not be gzip.
        Ok(
            GzEncoder::new(&mut buffered.get_mut().0, Compression::fast())
                .finish()
                .map(drop)?,
        )
    })
}

/// For those who may read the file.
pub fn make_executable(path: &Path) -> Result<()> {
    let mode = fs::metadata(path).in_file(path)?.permissions().mode();
    fs::set_permissions(path, Permissions::from_mode(mode | ((mode & 0o444) >> 2))).in_file(path)
}

pub fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).in_file(path)
}

/// Removes a file or a folder, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    match if path.is_dir() {
        fs::remove_dir_all(path)
    } else {
        fs::remove_file(path)
    } {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome.in_file(path),
    }
}

/// The names in a folder, sorted; none if it cannot be read.
pub fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<String> = entries
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect();
    names.sort();
    names
}

/// Removes what a killed process had begun to write in a folder.
pub fn remove_unfinished(folder: &Path) -> Result<()> {
    names_in(folder)
        .iter()
        .filter(|name| name.starts_with(UNFINISHED_PREFIX))
        .try_for_each(|name| remove(&folder.join(name)))
}

/// An absolute path, with a leading `~/` expanded: shells leave it alone after `=`.
pub fn resolve(typed: &str) -> Result<PathBuf> {
    let path = match (typed.strip_prefix("~/"), std::env::home_dir()) {
        _ if typed == "-" => return Ok(typed.into()),
        (Some(rest), Some(home)) => home.join(rest),
        _ if typed.starts_with('~') && !Path::new(typed).exists() => {
            return Err(Error::new("the shell left this `~` unexpanded")
                .in_file(typed)
                .remedy("write the full path, or use $HOME"));
        }
        _ => typed.into(),
    };
    Ok(std::path::absolute(&path)
        .in_file(&path)?
        .components()
        .collect())
}

/// A path as text. Paths come from UTF-8 arguments, so nothing is lost.
pub fn text_of(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
