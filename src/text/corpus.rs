//! This file reads source sentences and their references, and checks them against each other.

pub use super::file_kinds::is_nbest_list;
pub use super::lines::{filled, read_lines};

use super::edits::{self, AnnotatedSentence};
use super::file_kinds::{check_is_plain, is_declared_plain};
use super::lines::{fit, mismatch, read_with, sentence};
use super::named_set::NamedSet;
use super::side_data::SideData;
use super::suitability::{ColumnarFile, SeparatorCount};
use super::{check_length, squeeze};
use crate::util::error::{Error, Result, refuse};
use crate::util::limits;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Corpus {
    /// This is empty if no source was given. A confusion network or a forest has several lines.
    pub sources: Vec<String>,
    /// External metrics read these in place of `sources`. This is empty where the two are the same.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub raw_sources: Vec<String>,
    /// Each sentence keeps only those of its references that are not blank.
    pub references: Vec<Vec<String>>,
    /// This is empty unless the reference is an M2 file.
    pub annotations: Vec<AnnotatedSentence>,
    #[serde(skip_serializing_if = "SideData::is_empty")]
    pub side: SideData,
    /// If the sentences were given as named sets, these cover them all, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sets: Vec<NamedSet>,
    /// This many blank lines end every reference file. They count as sentences only if another file
    /// has text there.
    #[serde(skip)]
    pub blank_tail: usize,
    /// These files were read for the corpus, and seem to have columns.
    #[serde(skip)]
    pub columns: Vec<ColumnarFile>,
}

/// Reads a line of Moses' input type 5. Its tabs stay, since only the text before the first is
/// translated.
fn tabbed_sentence(line: &str) -> Result<String> {
    let columns: Vec<_> = line.split('\t').map(squeeze).collect();
    check_length(&columns[0])?;
    Ok(if line.trim_ascii().is_empty() {
        String::new()
    } else {
        columns.join("\t")
    })
}

/// Reads a file that is to be scored. It also returns the separator of columns that most of the
/// lines have, if there is one.
fn read_scored(path: &Path) -> Result<(Vec<String>, Option<&'static str>)> {
    let mut separators = SeparatorCount::default();
    let lines = read_with(path, |line| {
        separators.add(line);
        sentence(line)
    })?;
    if is_declared_plain(path) {
        return Ok((lines, None));
    }
    Ok((lines, separators.common()))
}

/// Finds the files that a name of references stands for. That is the file itself if it exists, and
/// otherwise the series `NAME0`, `NAME1`, ... or `NAME.ref0`, `NAME.ref1`, ... The series ends at a
/// gap, which `judge_gap` may refuse.
pub fn reference_series(name: &Path, judge_gap: fn(Error) -> Result<()>) -> Result<Vec<PathBuf>> {
    if name.exists() {
        return Ok(vec![name.to_owned()]);
    }
    let member = |infix: &str, k: usize| PathBuf::from(format!("{}{infix}{k}", name.display()));
    let Some(infix) = ["", ".ref"]
        .into_iter()
        .find(|infix| member(infix, 0).exists())
    else {
        return Err(Error::new(
            "no such reference file, nor a series of them ending in 0, 1, ... or .ref0, .ref1, ...",
        )
        .in_file(name)
        .remedy("check the path"));
    };
    let series: Vec<PathBuf> = (0..)
        .map(|k| member(infix, k))
        .take_while(|path| path.exists())
        .collect();
    // No test set has more than a few references, so a short look past the gap is enough.
    if let Some(later) = (1..10)
        .map(|skip| member(infix, series.len() + skip))
        .find(|path| path.exists())
    {
        let gap = member(infix, series.len());
        let problem = format!(
            "{} is left out of the references, since there is no {}",
            later.display(),
            gap.display()
        );
        judge_gap(
            Error::new(problem).remedy("close the gap, or name each file with a --refs of its own"),
        )?;
    }
    Ok(series)
}

impl Corpus {
    pub fn len(&self) -> usize {
        self.references.len()
    }

    pub fn source(&self, sentence: usize) -> &str {
        self.sources.get(sentence).map_or("", String::as_str)
    }

    /// Makes a corpus that will have as many sentences as the first source or translations that are
    /// read for it.
    pub fn without_references() -> Self {
        Self {
            blank_tail: limits::SENTENCES,
            ..Self::default()
        }
    }

    /// Reads plain references, or with `annotated` one M2 file.
    pub fn read(paths: &[PathBuf], annotated: bool) -> Result<Self> {
        let corpus = match paths {
            [path] if annotated => {
                let annotations = edits::read(path)?;
                // The uncorrected sentence serves as the reference, so that there is a text to
                // measure lengths against.
                let references = annotations
                    .iter()
                    .map(|sentence| vec![sentence.source.clone()])
                    .collect();
                Self {
                    references,
                    annotations,
                    ..Self::default()
                }
            }
            _ if annotated => {
                refuse!(
                    format!(
                        "the m2 metric reads one annotation file, not {}",
                        paths.len()
                    ),
                    "put all annotators in one M2 file"
                )
            }
            _ => read_plain(paths)?,
        };
        match paths.first() {
            None => refuse!("no reference was given", "name one with --refs"),
            Some(path) if corpus.len() == 0 => Err(Error::new("the file has no sentences")
                .in_file(path)
                .remedy("check the path")),
            Some(_) => Ok(corpus),
        }
    }

    /// Adds the source, in one of Moses' input types. Confusion networks (1) and forests (6) end at
    /// blank lines; they, lattices and trees have many tokens for each word.
    pub fn with_source(mut self, path: &Path, input_type: u8, reference: &Path) -> Result<Self> {
        let mut lines = match input_type {
            0 => read_lines(path)?,
            5 => read_with(path, tabbed_sentence)?,
            _ => read_with(path, |line| Ok(squeeze(line).into_owned()))?,
        };
        if input_type == 1 {
            lines = lines
                .split(String::is_empty)
                .map(|network| network.iter().map(|line| format!("{line}\n")).collect())
                .collect();
        } else if input_type == 6 {
            lines = super::forests::split(&lines).map_err(|error| error.in_file(path))?;
        }
        self.reach(filled(&lines));
        let blank_sources = lines.len().saturating_sub(self.len());
        self.sources =
            fit(lines, self.len()).map_err(|count| mismatch(reference, self.len(), path, count))?;
        self.blank_tail = self.blank_tail.min(blank_sources);
        Ok(self)
    }

    /// Extends the corpus to `count` sentences by counting blank lines at the end of the references
    /// as sentences. It does nothing if there are too few of them.
    pub fn reach(&mut self, count: usize) {
        if (self.len()..=self.len() + self.blank_tail).contains(&count) {
            self.blank_tail -= count - self.len();
            self.references.resize(count, Vec::new());
            if !self.sources.is_empty() {
                self.sources.resize(count, String::new());
            }
        }
    }

    /// Reads one translation for each sentence. Blank lines are empty translations.
    pub fn read_translations(&mut self, path: &Path, reference: &Path) -> Result<Vec<String>> {
        let (lines, separator) = read_scored(path)?;
        self.reach(filled(&lines));
        if !is_declared_plain(path) && is_nbest_list(&lines) {
            return Err(
                Error::new("this is an n-best list, not one translation on each line")
                    .in_file(path)
                    .remedy("give it with --nbest"),
            );
        }
        let lines =
            fit(lines, self.len()).map_err(|count| mismatch(path, count, reference, self.len()))?;
        // Columns are expected if a metric reads alignments or trees, since those follow the
        // translation after `|||`. Otherwise the file is noted as one that seems to have columns.
        if let Some(separator) = separator
            && !self.side.has_structure()
        {
            let remedy = "if they hold scores or ids, keep the translation alone, as `cut -f` does";
            self.columns.push(ColumnarFile {
                path: path.to_owned(),
                separator,
                remedy,
            });
        }
        Ok(lines)
    }

    pub fn warn_of_blank_references(&self, reference: &Path) {
        let blank = (0..self.len()).filter(|&sentence| self.references[sentence].is_empty());
        let lines: Vec<String> = blank
            .map(|sentence| format!("line {}", sentence + 1))
            .collect();
        if !lines.is_empty() {
            let more = if lines.len() > 10 {
                format!(" and {} more", lines.len() - 10)
            } else {
                String::new()
            };
            let shown = lines[..lines.len().min(10)].join(", ");
            log::warn!(
                "{}: {shown}{more}: the only reference is blank, so no translation can match it",
                reference.display()
            );
        }
    }
}

fn read_plain(paths: &[PathBuf]) -> Result<Corpus> {
    let mut columns = Vec::new();
    let read = |path: &PathBuf| {
        let (lines, separator) = read_scored(path)?;
        if !is_declared_plain(path) {
            check_is_plain(&lines).map_err(|error| error.in_file(path))?;
        }
        if let Some(separator) = separator {
            let remedy = "if they are several references, give each in a file of its own and \
                          repeat --refs, as in `--refs <(cut -f1 FILE) --refs <(cut -f2 FILE)`";
            columns.push(ColumnarFile {
                path: path.clone(),
                separator,
                remedy,
            });
        }
        Ok(lines)
    };
    let files: Vec<Vec<String>> = paths.iter().map(read).collect::<Result<_>>()?;
    let Some((longest, count)) = files
        .iter()
        .map(|lines| filled(lines))
        .enumerate()
        .max_by_key(|&(_, count)| count)
    else {
        return Ok(Corpus::default());
    };
    let blank_tail = files
        .iter()
        .map(|lines| lines.len().saturating_sub(count))
        .min()
        .unwrap_or(0);
    let mut references = vec![Vec::new(); count];
    for (path, lines) in paths.iter().zip(files) {
        let lines =
            fit(lines, count).map_err(|found| mismatch(path, found, &paths[longest], count))?;
        for (sentence, line) in references.iter_mut().zip(lines) {
            if !line.is_empty() {
                sentence.push(line);
            }
        }
    }
    Ok(Corpus {
        references,
        blank_tail,
        columns,
        ..Corpus::default()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn padding_does_not_count_against_the_limit_in_a_tabbed_line() {
        let longest = "a".repeat(limits::SENTENCE_BYTES);
        assert_eq!(
            tabbed_sentence(&format!("{longest} \tb")).unwrap(),
            format!("{longest}\tb")
        );
        assert!(tabbed_sentence(&format!("{longest}a\tb")).is_err());
    }
}
