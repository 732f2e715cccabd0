//! This file holds a system's output, which is plain lines, or the first entries of a list with
//! their precomputed metrics.

use crate::data::nbest::{Hypothesis, NbestList};
use crate::metric::with_structure_apart;
use crate::text::corpus::Corpus;

pub enum OutputFile {
    Lines(Vec<String>),
    Firsts(NbestList),
}

impl OutputFile {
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
