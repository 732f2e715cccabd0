//! A list is read from one or more files. This file opens them, and gives several lists the names
//! that tell them apart.

use super::names::file_column;
use crate::check::lists::ids;
use crate::format::nbest::{ExpectedList, LinesPerSentence, NumberFiles, OpenList};
use crate::text::corpus::Corpus;
use crate::util::error::{InFile, Result, refuse};
use crate::util::files;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ListFiles {
    pub paths: Vec<PathBuf>,
    /// A list of plain text has this many lines for each sentence.
    pub lines_per_sentence: Option<usize>,
    /// Each `--feature-file` feature has a file of numbers for each list.
    pub numbers: BTreeMap<String, Vec<PathBuf>>,
}

impl ListFiles {
    pub fn describe(&self) -> String {
        self.paths
            .iter()
            .map(|path| files::text_of(path))
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// Gives the names of the lists. A single list needs none, and lists whose paths have the same
    /// words are numbered.
    pub fn origins(&self) -> Vec<String> {
        self.telling_words().unwrap_or_else(|| {
            (1..=self.paths.len())
                .map(|number| number.to_string())
                .collect()
        })
    }

    /// Names each list by the words of its path that not all paths have. `dev.beam.txt` and
    /// `dev.llm.txt` become `beam` and `llm`, and so do the test lists that are named alike.
    fn telling_words(&self) -> Option<Vec<String>> {
        let [first, _, ..] = &self.paths[..] else {
            return Some(Vec::new());
        };
        let folder = first
            .ancestors()
            .skip(1)
            .find(|folder| self.paths.iter().all(|path| path.starts_with(folder)));
        let words = |path: &PathBuf| -> Vec<String> {
            let own = files::text_of(
                folder
                    .and_then(|folder| path.strip_prefix(folder).ok())
                    .unwrap_or(path),
            );
            own.split(|letter: char| !letter.is_alphanumeric())
                .filter(|word| !word.is_empty())
                .map(Into::into)
                .collect()
        };
        let all: Vec<Vec<String>> = self.paths.iter().map(words).collect();
        let name = |own: &Vec<String>| {
            let telling = own
                .iter()
                .filter(|word| !all.iter().all(|other| other.contains(word)));
            let name = telling.map(String::as_str).collect::<Vec<_>>().join("-");
            // A path may have no word of its own, as `gpt-4.txt` has none beside `gpt-4-turbo.txt`.
            if name.is_empty() {
                "base".to_owned()
            } else {
                name
            }
        };
        let names: Vec<String> = all.iter().map(name).collect();
        (BTreeSet::from_iter(&names).len() == names.len()).then_some(names)
    }

    pub(super) fn check(&self) -> Result<()> {
        let mut seen = BTreeSet::new();
        let count = self.paths.len();
        if let Some(path) = self.paths.iter().find(|path| !seen.insert(*path)) {
            refuse!(
                format!("the list {} is named twice", path.display()),
                "name it once"
            );
        }
        if let Some((name, files)) = self.numbers.iter().find(|(_, files)| files.len() != count) {
            refuse!(
                format!(
                    "the feature `{name}` has {} file(s) of numbers for {count} list(s)",
                    files.len()
                ),
                "give `--feature-file {name}=FILE` once for each list, in the order of the lists"
            );
        }
        Ok(())
    }

    /// Puts these files in the order of the lists that weights were learned on. `columns` holds the
    /// names of the weights.
    pub fn matched(&self, origins: &[String], columns: &[String]) -> Result<Self> {
        self.check()?;
        let mut of_files = columns
            .iter()
            .filter_map(|column| column.strip_prefix(&file_column("")));
        if let Some(name) = of_files.find(|name| !self.numbers.contains_key(*name)) {
            refuse!(
                "the weights have the feature `{name}`, which came from a file of numbers",
                "give this list's with `--feature-file {name}=FILE`, or a test list's with \
                 `--test-feature-file {name}=FILE`"
            );
        }
        let own = self.origins();
        let telling = self.telling_words().unwrap_or_default();
        let order: Vec<usize> = origins
            .iter()
            .filter_map(|origin| telling.iter().position(|name| name == origin))
            .collect();
        if own.len() != origins.len() || !order.is_empty() && order.len() != origins.len() {
            let describe = |names: &[String]| match names.len() {
                0 => "one list".to_owned(),
                count => format!("{count} lists ({})", names.join(", ")),
            };
            refuse!(
                format!(
                    "the weights were learned on {}, not on {}",
                    describe(origins),
                    describe(&own)
                ),
                "give a list from each of the same systems, in files that are named alike"
            );
        } else if order.is_empty() {
            // No list's name matches a learned one. That is right only if the lists were known by
            // their numbers in learning, and are so now.
            if own != origins {
                let names = if telling.is_empty() {
                    self.describe()
                } else {
                    own.join(", ")
                };
                ids::refuse_unknown_names(&names, &origins.join(", "))?;
            }
            return Ok(self.clone());
        }
        let ordered = |paths: &Vec<PathBuf>| order.iter().map(|&at| paths[at].clone()).collect();
        let numbers = self
            .numbers
            .iter()
            .map(|(name, files)| (name.clone(), ordered(files)))
            .collect();
        Ok(Self {
            paths: ordered(&self.paths),
            numbers,
            ..*self
        })
    }

    /// Blank lines at the end of the references may be sentences or mere padding. This adds to the
    /// corpus as many of them as these lists have translations for.
    pub fn extend(&self, corpus: &mut Corpus) -> Result<()> {
        // Only regular files are looked at, since a pipe could not be read again when the list is
        // loaded.
        for path in self.paths.iter().filter(|path| path.is_file()) {
            if corpus.blank_tail == 0 {
                break;
            }
            let sentences = corpus.len() + corpus.blank_tail;
            let plain = LinesPerSentence::Typed(self.lines_per_sentence);
            let expected = ExpectedList {
                sentences: Some(sentences),
                text_only: true,
                ..ExpectedList::default()
            };
            // A list that cannot be read is refused when it is loaded, which may read it in another
            // way.
            if let Ok(list) = OpenList::new(path, plain, NumberFiles::default(), expected) {
                list.extend(corpus).in_file(path)?;
            }
        }
        Ok(())
    }

    pub(super) fn open<'a>(
        &self,
        plain: LinesPerSentence,
        expected: ExpectedList<'a>,
    ) -> Result<Vec<OpenList<'a>>> {
        self.check()?;
        let open = |(at, path): (usize, &PathBuf)| {
            let numbers = NumberFiles::open(
                self.numbers
                    .iter()
                    .map(|(name, files)| (&**name, &*files[at])),
            )?;
            OpenList::new(path, plain, numbers, expected)
        };
        let lists: Vec<OpenList> = self
            .paths
            .iter()
            .enumerate()
            .map(open)
            .collect::<Result<_>>()?;
        let is_typed = matches!(plain, LinesPerSentence::Typed(Some(_)));
        if is_typed && lists.iter().all(|list| list.lines_per_sentence.is_none()) {
            log::warn!(
                "--lines-per-sentence has no effect on {}, which has ids of its own",
                self.describe()
            );
        }
        Ok(lists)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_are_named_by_what_tells_their_paths_apart() {
        for (paths, names) in [
            ("/a/dev.beam.txt /a/dev.llm.txt", "beam llm"),
            ("/a/a.txt /a/GPT-4.txt /a/ONLINE-B.txt", "a GPT-4 ONLINE-B"),
            ("/x/beam/dev.jsonl /x/llm/dev.jsonl", "beam llm"),
            ("/x/dev.txt /x/dev.more.txt", "base more"),
            ("/x/de-en.txt /x/en-de.txt", "1 2"),
            ("/x/dev.txt", ""),
        ] {
            let files = ListFiles {
                paths: paths.split(' ').map(Into::into).collect(),
                ..ListFiles::default()
            };
            assert_eq!(files.origins().join(" "), names);
        }
    }
}
