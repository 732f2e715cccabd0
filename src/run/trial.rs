//! This file makes the short decodes with which `--check` tries a system.

use super::directory::Inputs;
use crate::check::decoder::{positions, ranking};
use crate::search::{DEFAULT_BATCHES, advise_batches};
use crate::system::Decoded;
use crate::text::corpus::Corpus;
use crate::util::error::Result;
use std::path::Path;

/// A trial of this many sentences is long enough to separate the time for a sentence from the time
/// to load the models.
const TIMED_SENTENCES: usize = 30;

/// A trial is a decode of a few sentences.
pub struct Trial {
    pub sentences: Vec<usize>,
    pub decoded: Decoded,
}

/// Two trials stand for a run's first two calls of the decoder.
pub struct Trials {
    /// This trial has the starting weights, and two sentences unless the decoder counts lines.
    pub short: Trial,
    /// This trial has other weights, and more sentences.
    pub longer: Trial,
    /// This is set if a sentence's hypotheses depend on the line of the input that it stands on.
    pub counts_lines: bool,
}

impl Trials {
    pub fn decode(inputs: &Inputs, scratch: &Path) -> Result<Self> {
        let Inputs { system, corpus } = inputs;
        let mut decoder = system.decoder(corpus, scratch)?;
        let mut decode = |weights, sentences: Vec<usize>| -> Result<Trial> {
            let decoded = decoder.decode(weights, &sentences)?;
            Ok(Trial { sentences, decoded })
        };
        let start = system.starting_weights();
        let other = ranking::other_weights(start);
        // A decoder that depends on line numbers is tried on the first sentences of the set, since
        // those stand on the same lines in a trial as in a whole decode.
        let first_sentences = Vec::from_iter(0..corpus.len().min(TIMED_SENTENCES));
        if system.habits().counts_lines {
            return Ok(Self {
                short: decode(start, first_sentences.clone())?,
                longer: decode(&other, first_sentences)?,
                counts_lines: true,
            });
        }
        let mut short = decode(start, typical_sentences(corpus, 2))?;
        let longer = decode(&other, typical_sentences(corpus, TIMED_SENTENCES))?;
        let moved = moved(&short, &longer);
        let counts_lines = !system.is_fixed_list()
            && positions::differ_when_moved(&longer.decoded.list, &short.decoded.list, &moved);
        if counts_lines {
            short = decode(start, first_sentences)?;
        }
        Ok(Self {
            short,
            longer,
            counts_lines,
        })
    }
}

/// Returns the sentences of `short` that `longer` has too, but on another line.
fn moved(short: &Trial, longer: &Trial) -> Vec<usize> {
    let has_moved = |&(line, sentence): &(usize, &usize)| {
        longer
            .sentences
            .binary_search(sentence)
            .is_ok_and(|other| other != line)
    };
    short
        .sentences
        .iter()
        .enumerate()
        .filter(has_moved)
        .map(|(_, &sentence)| sentence)
        .collect()
}

/// Chooses sentences of middling length. The first lines are often titles, in which no word need
/// match.
fn typical_sentences(corpus: &Corpus, count: usize) -> Vec<usize> {
    let has_text = |at: usize| corpus.sources.is_empty() || !corpus.sources[at].is_empty();
    let mut usable: Vec<usize> = (0..corpus.len())
        .filter(|&at| has_text(at) && !corpus.references[at].is_empty())
        .collect();
    usable.sort_by_key(|&at| corpus.source(at).len());
    let mut chosen: Vec<usize> = usable
        .iter()
        .copied()
        .skip((usable.len() + 1).saturating_sub(count) / 2)
        .take(count)
        .collect();
    chosen.sort();
    chosen
}

/// Advises a number of batches, each of which loads the models again. `loading` is the time of the
/// short trial, which is nearly all loading, and the longer trial shows the time for a sentence.
pub fn advise_on_batches(loading: f64, longer: &Trial, sentences_in_a_shard: usize) -> String {
    let seconds = longer.decoded.seconds.unwrap_or(0.0);
    // The models may have come from the disk the first time, and from its cache now.
    let loading = loading.min(seconds);
    let pass =
        (seconds - loading) / longer.sentences.len().max(1) as f64 * sentences_in_a_shard as f64;
    format!(
        "loading takes about {loading:.1} s and a pass {pass:.1} s, so --batches {} is advised \
         (the default is {DEFAULT_BATCHES})",
        advise_batches(loading, pass)
    )
}
