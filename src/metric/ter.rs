//! This file computes TER (Snover et al. 2006), and NTER, which is 1 - TER. The statistics are the
//! fewest edits to any one reference, and the references' mean length.

use super::levenshtein::Levenshtein;
use super::occurrences::Occurrences;
use super::{Measure, Metric, Parameters, Segment, rate, runaway_length};
use crate::data::matrix::vectorised;
use crate::text::Token;
use crate::util::error::Result;
use crate::util::limits;
use std::cmp::Reverse;

/// These two limits are tercom's, and sacreBLEU shares them.
const LONGEST_BLOCK: usize = 10;
const FARTHEST_SHIFT: usize = 50;
/// This bounds the time on very long, repetitive sentences. Ordinary ones try a few hundred shifts.
const MAX_SHIFTS_TRIED: usize = 50_000;
/// Past this many reference words, it pays to keep distances from the sentence's end too.
const LONG: usize = 256;
/// This bounds the time on a long sentence to a few seconds, since a step takes a few nanoseconds.
/// Only sentences of thousands of words reach it before they reach the limit on shifts.
const MAX_STEPS: usize = 1_500_000_000;

struct Ter {
    negated: bool,
}

pub fn build(_: &mut Parameters) -> Result<Box<dyn Metric>> {
    Ok(Box::new(Ter { negated: false }))
}

pub fn build_negated(_: &mut Parameters) -> Result<Box<dyn Metric>> {
    Ok(Box::new(Ter { negated: true }))
}

/// A shift moves `length` words from `start` to before `target`. The order of the fields breaks
/// ties as tercom does.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct BlockShift {
    length: usize,
    start: Reverse<usize>,
    target: Reverse<usize>,
}

impl BlockShift {
    /// Expresses the shift as a rotation: it returns the range of words that change, and the number
    /// of places by which they rotate left.
    #[inline(always)]
    fn rotation(self, words: usize) -> (std::ops::Range<usize>, usize) {
        let Self {
            length,
            start: Reverse(start),
            target: Reverse(target),
        } = self;
        if target < start {
            (target..start + length, start - target)
        } else if target > start + length {
            (start..target, length)
        } else {
            (start..words.min(target + length), length)
        }
    }
}

struct Editor<'a> {
    reference: &'a [Token],
    in_reference: Occurrences,
    levenshtein: Levenshtein,
    /// A long reference also has a table of the distances between the ends of the sentences.
    reversed: Option<Levenshtein>,
    words: Vec<Token>,
    shifted: Vec<Token>,
    word_is_wrong: Vec<bool>,
    reference_is_missed: Vec<bool>,
    /// For each prefix of the reference, this holds the length of the hypothesis prefix that is
    /// aligned with it.
    aligned_prefix: Vec<usize>,
    tries_left: usize,
    steps: usize,
    /// This is set when a limit has kept a shift from being tried.
    was_cut_short: bool,
}

fn backwards(words: &[Token]) -> Vec<Token> {
    words.iter().rev().copied().collect()
}

impl<'a> Editor<'a> {
    fn new(reference: &'a [Token], vocabulary_size: usize) -> Self {
        let mut in_reference = Occurrences::default();
        in_reference.index(reference, vocabulary_size);
        Self {
            reference,
            in_reference,
            levenshtein: Levenshtein::new(reference, vocabulary_size),
            reversed: (reference.len() > LONG)
                .then(|| Levenshtein::new(&backwards(reference), vocabulary_size)),
            words: Vec::new(),
            shifted: Vec::new(),
            word_is_wrong: Vec::new(),
            reference_is_missed: vec![false; reference.len()],
            aligned_prefix: vec![0; reference.len() + 1],
            tries_left: 0,
            steps: 0,
            was_cut_short: false,
        }
    }

    /// Greedily applies the shift that lowers the edit distance most, until none does.
    #[inline(always)]
    fn edits(&mut self, hypothesis: &[Token]) -> usize {
        // Shifts would save few of a runaway hypothesis' thousands of edits.
        if hypothesis.len() > runaway_length(self.reference.len()) {
            return self.levenshtein.sharing_prefix(hypothesis, 0);
        }
        hypothesis.clone_into(&mut self.words);
        self.tries_left = MAX_SHIFTS_TRIED;
        self.steps = 0;
        let mut shifts = 0;
        loop {
            let distance = self.levenshtein.fill(&self.words);
            self.trace_alignment(distance);
            if let Some(reversed) = &mut self.reversed {
                reversed.fill(&backwards(&self.words));
                // This estimates the work of one pass, which counts towards `MAX_STEPS`. Two tables
                // of distances are filled and one is traced back, and each word is looked for up to
                // `FARTHEST_SHIFT` places to either side.
                self.steps +=
                    self.words.len() * (3 * self.reference.len() / 64 + 2 * FARTHEST_SHIFT);
            }
            let Some(shift) = self.best_shift(distance) else {
                return shifts + distance;
            };
            let (changed, places) = shift.rotation(self.words.len());
            self.words[changed].rotate_left(places);
            shifts += 1;
        }
    }

    /// Traces the alignment back through the table, and marks the words that are wrong or missed.
    /// Among equal paths it prefers a match or a substitution, and then to drop a hypothesis word.
    #[inline(always)]
    fn trace_alignment(&mut self, mut distance: usize) {
        let mut i = self.words.len();
        let mut j = self.reference.len();
        self.word_is_wrong.clear();
        self.word_is_wrong.resize(i, true);
        while j > 0 {
            self.aligned_prefix[j] = i;
            let equal = i > 0 && self.words[i - 1] == self.reference[j - 1];
            self.reference_is_missed[j - 1] = !equal;
            if equal || i > 0 && self.levenshtein.between(i - 1, j - 1) < distance {
                self.word_is_wrong[i - 1] = !equal;
                i -= 1;
                j -= 1;
            } else if i > 0 && self.levenshtein.between(i - 1, j) < distance {
                i -= 1;
            } else {
                j -= 1;
            }
            distance -= usize::from(!equal);
        }
    }

    /// Finds the shift that lowers the edit distance most. A block may move only to where the
    /// reference has the same words, and only if both places have an error.
    #[inline(always)]
    fn best_shift(&mut self, distance: usize) -> Option<BlockShift> {
        let mut best: Option<(usize, BlockShift)> = None;
        self.shifted.clone_from(&self.words);
        for start in 0..self.words.len() {
            let near = start.saturating_sub(FARTHEST_SHIFT)
                ..self.reference.len().min(start + FARTHEST_SHIFT + 1);
            let first = match self.reversed {
                Some(_) => near
                    .clone()
                    .find(|&place| self.reference[place] == self.words[start]),
                None => self.in_reference.first(self.words[start]),
            };
            for place in self
                .in_reference
                .from(first)
                .take_while(|&place| place < near.end)
                .filter(|&place| place >= near.start)
            {
                let block = self.words[start..]
                    .iter()
                    .zip(&self.reference[place..])
                    .take(LONGEST_BLOCK);
                let mut moves_an_error = false;
                let mut fills_a_gap = false;
                for length in 1..=block.take_while(|(word, wanted)| word == wanted).count() {
                    if (start + 1..=start + length).contains(&self.aligned_prefix[place + 1]) {
                        break;
                    }
                    moves_an_error |= self.word_is_wrong[start + length - 1];
                    fills_a_gap |= self.reference_is_missed[place + length - 1];
                    if !(moves_an_error && fills_a_gap) {
                        continue;
                    }
                    for same in self.aligned_prefix[place..=place + length].chunk_by(|a, b| a == b)
                    {
                        let shift = BlockShift {
                            length,
                            start: Reverse(start),
                            target: Reverse(same[0]),
                        };
                        let (changed, places) = shift.rotation(self.words.len());
                        // Swapping two blocks saves at most two edits for each word of the shorter.
                        let bound = 2 * places.min(changed.len() - places);
                        if Some((bound, shift)) < best {
                            continue;
                        }
                        if self.tries_left == 0 || self.steps > MAX_STEPS {
                            self.was_cut_short = true;
                            return best.map(|(_, shift)| shift);
                        }
                        self.tries_left -= 1;
                        // The shift is tried on a copy of the words, which is restored afterwards.
                        let (front, back) = self.words[changed.clone()].split_at(places);
                        self.shifted[changed.start..][..back.len()].copy_from_slice(back);
                        self.shifted[changed.start + back.len()..changed.end]
                            .copy_from_slice(front);
                        let distance_after = match &self.reversed {
                            Some(reversed) => {
                                self.steps += self.reference.len() * (changed.len() + 64) / 64;
                                self.levenshtein.sharing_ends(
                                    &self.shifted,
                                    changed.clone(),
                                    reversed,
                                )
                            }
                            None => self
                                .levenshtein
                                .sharing_prefix(&self.shifted, changed.start),
                        };
                        self.shifted[changed.clone()].copy_from_slice(&self.words[changed]);
                        let saved = distance.saturating_sub(distance_after);
                        if saved > 0 {
                            best = best.max(Some((saved, shift)));
                        }
                    }
                }
            }
        }
        best.map(|(_, shift)| shift)
    }
}

impl Metric for Ter {
    fn width(&self) -> usize {
        2
    }

    fn reference_length_column(&self) -> Option<usize> {
        Some(1)
    }

    fn token_limit(&self) -> Option<usize> {
        Some(limits::SEARCHED_TOKENS)
    }

    fn prepare<'a>(&'a self, segment: &Segment<'a>) -> Measure<'a> {
        let references = || segment.references.iter().map(|reference| reference.tokens);
        let mut editors: Vec<Editor> = references()
            .map(|tokens| Editor::new(tokens, segment.vocabulary_size))
            .collect();
        let mean_length =
            references().map(<[Token]>::len).sum::<usize>() as f64 / editors.len() as f64;
        let search_was_cut_short = segment.search_was_cut_short;
        Box::new(move |hypothesis, statistics| {
            let edits = |editor: &mut Editor| {
                vectorised(
                    #[inline(always)]
                    || editor.edits(hypothesis.tokens),
                )
            };
            statistics[0] = editors.iter_mut().map(edits).min().unwrap_or(0) as f64;
            statistics[1] = mean_length;
            for editor in &mut editors {
                if std::mem::take(&mut editor.was_cut_short) {
                    search_was_cut_short.set(true);
                }
            }
        })
    }

    fn corpus(&self, sums: &[f64]) -> f64 {
        let ter = rate(sums[0], sums[1]);
        if self.negated {
            (1.0 - ter).max(0.0)
        } else {
            ter
        }
    }

    fn smooth(&self, sums: &[f64]) -> f64 {
        let ter = rate(sums[0], sums[1]);
        if self.negated { 1.0 - ter } else { ter }
    }

    fn gain(&self, score: f64) -> f64 {
        if self.negated { score } else { 1.0 - score }
    }
}
