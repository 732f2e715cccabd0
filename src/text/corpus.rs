//! Source sentences and their references, read and checked against each other.

use super::edits::{self, AnnotatedSentence};
use super::{check_length, squeeze};
use crate::util::error::{Error, Result, refuse};
use crate::util::{files, limits};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Corpus {
    /// Empty if no source was given. A confusion network is several lines.
    pub sources: Vec<String>,
    /// Each sentence's references that are not blank.
    pub references: Vec<Vec<String>>,
    /// Empty unless the reference is an M2 file.
    pub annotations: Vec<AnnotatedSentence>,
    /// The blank lines that end every reference file. They are sentences only if another file has text there.
    #[serde(skip)]
    pub blank_tail: usize,
}

/// The lines of a file, with white space squeezed.
pub fn read_lines(path: &Path) -> Result<Vec<String>> {
    read_checked(path, check_length)
}

fn read_checked(path: &Path, check: impl Fn(&str) -> Result<()>) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    files::for_each_line(path, |number, line| {
        if number > limits::SENTENCES {
            refuse!("the file has more lines than the limit of {}", limits::SENTENCES; "use a smaller set of sentences");
        }
        check(line)?;
        lines.push(squeeze(line).into_owned());
        Ok(())
    })?;
    Ok(lines)
}

/// The number of lines up to the last that is not blank.
pub fn filled(lines: &[String]) -> usize {
    lines.iter().rposition(|line| !line.is_empty()).map_or(0, |last| last + 1)
}

/// The files that a reference name stands for: itself, else `NAME0`, `NAME1`, ... or `NAME.ref0`, ...
pub fn reference_series(name: &Path) -> Result<Vec<PathBuf>> {
    if name.exists() {
        return Ok(vec![name.to_owned()]);
    }
    let series = |infix: &str| -> Vec<PathBuf> {
        (0..).map(|k| PathBuf::from(format!("{}{infix}{k}", name.display()))).take_while(|path| path.exists()).collect()
    };
    ["", ".ref"].into_iter().map(series).find(|found| !found.is_empty()).ok_or_else(|| {
        Error::new("no such reference file, nor a series of them ending in 0, 1, ... or .ref0, .ref1, ...")
            .in_file(name)
            .remedy("check the path")
    })
}

impl Corpus {
    pub fn len(&self) -> usize {
        self.references.len()
    }

    pub fn source(&self, sentence: usize) -> &str {
        self.sources.get(sentence).map_or("", String::as_str)
    }

    /// Reads plain references, or with `annotated` one M2 file.
    pub fn read(paths: &[PathBuf], annotated: bool) -> Result<Self> {
        let corpus = match paths {
            [path] if annotated => {
                let annotations = edits::read(path)?;
                // Lengths are measured against the uncorrected sentence.
                let references = annotations.iter().map(|sentence| vec![sentence.source.clone()]).collect();
                Self { references, annotations, ..Self::default() }
            }
            _ if annotated => {
                refuse!("the m2 metric reads one annotation file, not {}", paths.len(); "put all annotators in one M2 file")
            }
            _ => read_plain(paths)?,
        };
        match paths.first() {
            None => refuse!("no reference was given"; "name one with --refs"),
            Some(path) if corpus.len() == 0 => {
                Err(Error::new("the file has no sentences").in_file(path).remedy("check the path"))
            }
            Some(_) => Ok(corpus),
        }
    }

    /// Adds the source. Confusion networks (input type 1) end at blank lines; lattices and trees
    /// (2 and 3) have many tokens for each word.
    pub fn with_source(mut self, path: &Path, input_type: u8, reference: &Path) -> Result<Self> {
        let mut lines = if input_type == 0 { read_lines(path)? } else { read_checked(path, |_| Ok(()))? };
        if input_type == 1 {
            lines = lines
                .split(String::is_empty)
                .map(|network| network.iter().map(|line| format!("{line}\n")).collect())
                .collect();
        }
        self.reach(filled(&lines));
        self.sources = fit(lines, self.len()).map_err(|count| mismatch(reference, self.len(), path, count))?;
        self.blank_tail = 0;
        Ok(self)
    }

    /// Makes sentences of the references' last blank lines, if that gives `count` sentences.
    pub fn reach(&mut self, count: usize) {
        if (self.len()..=self.len() + self.blank_tail).contains(&count) {
            self.blank_tail -= count - self.len();
            self.references.resize(count, Vec::new());
        }
    }

    /// Reads one translation for each sentence. Blank lines are empty translations.
    pub fn read_translations(&mut self, path: &Path, reference: &Path) -> Result<Vec<String>> {
        let lines = read_lines(path)?;
        self.reach(filled(&lines));
        let is_entry = |line: &String| line.split_once("|||").is_some_and(|(id, _)| id.trim().parse::<usize>().is_ok());
        if lines.first().is_some_and(is_entry) {
            return Err(Error::new("this is an n-best list, not one translation on each line")
                .in_file(path)
                .remedy("give it with --nbest"));
        }
        fit(lines, self.len()).map_err(|count| mismatch(path, count, reference, self.len()))
    }

    /// Text is compared byte for byte, so characters that look like others would lower scores unnoticed.
    pub fn warn_of_lookalikes(&self, reference: &Path) {
        let warn = |is_one: fn(char) -> bool, what: &str| {
            let has_one = |text: &String| !text.is_ascii() && text.contains(is_one);
            if let Some(at) = self.references.iter().position(|texts| texts.iter().any(has_one)) {
                log::warn!("{}: line {}: {what}", reference.display(), at + 1);
            }
        };
        warn(
            |letter| letter.is_whitespace() && !letter.is_ascii(),
            "a no-break or other Unicode space counts as part of a token; write a plain space where it separates two",
        );
        warn(
            |letter| matches!(letter, '\u{300}'..='\u{36f}' | '\u{3099}' | '\u{309a}'),
            "a letter with a separate accent (NFD) matches only translations that are written the same way",
        );
    }

    pub fn warn_of_blank_references(&self, reference: &Path) {
        let blank = (0..self.len()).filter(|&sentence| self.references[sentence].is_empty());
        let lines: Vec<String> = blank.map(|sentence| format!("line {}", sentence + 1)).collect();
        if !lines.is_empty() {
            let more = if lines.len() > 10 { format!(" and {} more", lines.len() - 10) } else { String::new() };
            let shown = lines[..lines.len().min(10)].join(", ");
            log::warn!(
                "{}: {shown}{more}: the only reference is blank, so no translation can match it",
                reference.display()
            );
        }
    }
}

/// Drops blank lines past `count`, or gives the number of lines that does not fit.
fn fit(mut lines: Vec<String>, count: usize) -> std::result::Result<Vec<String>, usize> {
    lines.truncate(filled(&lines).max(count));
    if lines.len() == count { Ok(lines) } else { Err(lines.len()) }
}

fn mismatch(file: &Path, count: usize, other: &Path, expected: usize) -> Error {
    Error::new(format!("{} has {count} lines but {} has {expected}", file.display(), other.display()))
        .remedy("both need one line for each sentence, in the same order; look for a lost, split or added line, or CR-only line ends")
}

fn read_plain(paths: &[PathBuf]) -> Result<Corpus> {
    let files: Vec<Vec<String>> = paths.iter().map(|path| read_lines(path)).collect::<Result<_>>()?;
    let Some((longest, count)) = files.iter().map(|lines| filled(lines)).enumerate().max_by_key(|&(_, count)| count)
    else {
        return Ok(Corpus::default());
    };
    let blank_tail = files.iter().map(|lines| lines.len().saturating_sub(count)).min().unwrap_or(0);
    let mut references = vec![Vec::new(); count];
    for (path, lines) in paths.iter().zip(files) {
        check_is_plain(&lines).map_err(|error| error.in_file(path))?;
        let lines = fit(lines, count).map_err(|found| mismatch(path, found, &paths[longest], count))?;
        for (sentence, line) in references.iter_mut().zip(lines) {
            sentence.extend((!line.is_empty()).then_some(line));
        }
    }
    Ok(Corpus { references, blank_tail, ..Corpus::default() })
}

fn check_is_plain(lines: &[String]) -> Result<()> {
    let first = lines.iter().find(|line| !line.is_empty()).map_or(String::new(), |line| line.to_lowercase());
    if ["<refset", "<?xml", "<mteval", "<doc ", "<seg ", "<seg>", "<srcset", "<tstset"]
        .iter()
        .any(|tag| first.starts_with(tag))
    {
        refuse!("this is an SGML or XML file, but the metrics read plain text"; "extract the segments, one on each line");
    }
    if first.starts_with("s ") && lines.iter().any(|line| line.starts_with("A ") && line.contains("|||")) {
        refuse!("this is an M2 annotation file, but the metrics read plain text"; "use the m2 metric (--sctype M2SCORER), or give corrected sentences");
    }
    Ok(())
}
