//! A system's output: plain lines, or the first entries of a list with their precomputed metrics.

use crate::data::nbest::{Hypothesis, NbestList};
use crate::format::nbest;
use crate::metric::with_structure_apart;
use crate::text::corpus::Corpus;
use crate::util::error::Result;
use std::path::Path;

pub enum Output {
    Lines(Vec<String>),
    Firsts(NbestList),
}

impl Output {
    /// `listed` says that the file is a list, and which of its metrics to keep.
    pub fn read(
        path: &Path,
        listed: Option<&[String]>,
        corpus: &mut Corpus,
        counted: &Path,
    ) -> Result<Self> {
        let output = match listed {
            Some(listed) => Self::Firsts(nbest::read_firsts(path, corpus, listed)?),
            None => Self::Lines(corpus.read_translations(path, counted)?),
        };
        // Later outputs must have the same sentences.
        corpus.blank_tail = 0;
        Ok(output)
    }

    pub fn translations(&self, corpus: &Corpus) -> Vec<Hypothesis<'_>> {
        match self {
            Self::Lines(lines) if corpus.side.has_structure() => lines
                .iter()
                .map(|line| with_structure_apart(line.as_str().into()))
                .collect(),
            Self::Lines(lines) => lines.iter().map(|line| line.as_str().into()).collect(),
            Self::Firsts(list) => list.first_best().collect(),
        }
    }
}
