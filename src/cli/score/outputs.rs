//! A system's output: plain lines, or the first entries of a list with their precomputed metrics.

use crate::data::nbest::NbestList;
use crate::format::nbest;
use crate::metric::{Scorer, Translations};
use crate::text::corpus::Corpus;
use crate::util::error::Result;
use std::path::Path;

pub enum Output {
    Lines(Vec<String>),
    Firsts(NbestList),
}

impl Output {
    /// `listed` says that the file is a list, and which of its metrics to keep.
    pub fn read(path: &Path, listed: Option<&[String]>, corpus: &mut Corpus, counted: &Path) -> Result<Self> {
        let output = match listed {
            Some(listed) => Self::Firsts(nbest::read_firsts(path, corpus, listed)?),
            None => Self::Lines(corpus.read_translations(path, counted)?),
        };
        // Later outputs must have the same sentences.
        corpus.blank_tail = 0;
        Ok(output)
    }

    pub fn measure(&self, scorer: &mut Scorer) -> Result<Translations> {
        match self {
            Self::Lines(lines) => scorer.measure_translations(lines.iter().map(|line| line.as_str().into())),
            Self::Firsts(list) => scorer.measure_translations(list.first_best()),
        }
    }
}
