//! This file measures whether lines are more like their own references than like those of other
//! sentences.

use crate::text::first_bytes;
use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

/// This many lines are enough to find a shift of a few percent of a file, in a few milliseconds.
const PROBES: usize = 200;
/// Only this many bytes of a line are compared, since its start is enough to know it by.
const BYTES: usize = 600;
/// A line with fewer n-grams than this is not compared, since it is like many others.
const MIN_NGRAMS: usize = 6;
/// Lost or added lines are looked for as a shift of up to this many lines. A larger shift is left
/// to `Likeness::is_disordered`.
const LONGEST_SHIFT: isize = 20;
/// A line that is out of order is looked for this far away.
const FARTHEST: isize = 3000;
/// Lines that are this alike are surely a pair. Unrelated sentences of one domain reach about 0.1.
const ALIKE: f64 = 0.3;
/// Fewer lines than this may fit another place by chance.
const MIN_MOVED: usize = 3;

/// These are the distinct character n-grams of a line, sorted. Case, spaces and punctuation play no
/// part.
struct CharacterNgrams(Vec<u64>);

impl CharacterNgrams {
    fn of(text: &str) -> Self {
        let letters = first_bytes(text, BYTES)
            .chars()
            .filter(|letter| letter.is_alphanumeric());
        let letters: Vec<char> = letters.flat_map(char::to_lowercase).collect();
        // Two characters of Chinese, Japanese or Korean say as much as four letters.
        let is_dense = 2 * letters
            .iter()
            .filter(|&&letter| letter > '\u{3000}')
            .count()
            > letters.len();
        let pack = |ngram: &[char]| {
            ngram
                .iter()
                .fold(0, |packed: u64, &letter| packed << 16 ^ u64::from(letter))
        };
        let mut ngrams: Vec<u64> = letters
            .windows(if is_dense { 2 } else { 4 })
            .map(pack)
            .collect();
        ngrams.sort_unstable();
        ngrams.dedup();
        Self(ngrams)
    }

    /// Computes Dice's coefficient of the two sets of n-grams.
    fn likeness(&self, other: &Self) -> f64 {
        let shared = self
            .0
            .iter()
            .filter(|ngram| other.0.binary_search(ngram).is_ok())
            .count();
        2.0 * shared as f64 / (self.0.len() + other.0.len()).max(1) as f64
    }
}

/// A probe is one of the lines that are sampled for comparison.
struct Probe {
    line: usize,
    ngrams: CharacterNgrams,
    /// This is how like its own reference the line is.
    likeness: f64,
}

/// A shift is a stretch of lines that all fit the references `offset` lines from their own.
pub struct LineShift {
    pub first_line: usize,
    pub offset: isize,
}

pub struct Likeness<'a> {
    references: &'a [&'a str],
    ngrams: Vec<OnceCell<CharacterNgrams>>,
    /// The probes are sorted by the lengths of their references.
    probes: Vec<Probe>,
}

impl<'a> Likeness<'a> {
    pub fn new(lines: &[&str], references: &'a [&'a str]) -> Self {
        let ngrams = references.iter().map(|_| OnceCell::new()).collect();
        let mut own = Self {
            references,
            ngrams,
            probes: Vec::new(),
        };
        let is_filled = |&line: &usize| !lines[line].is_empty() && !references[line].is_empty();
        let filled: Vec<usize> = (0..lines.len().min(references.len()))
            .filter(is_filled)
            .collect();
        for &line in filled.iter().step_by(filled.len() / PROBES + 1) {
            let ngrams = CharacterNgrams::of(lines[line]);
            if ngrams.0.len() >= MIN_NGRAMS {
                let likeness = ngrams.likeness(own.reference(line));
                own.probes.push(Probe {
                    line,
                    ngrams,
                    likeness,
                });
            }
        }
        own.probes.sort_by_key(|probe| references[probe.line].len());
        own
    }

    fn reference(&self, line: usize) -> &CharacterNgrams {
        self.ngrams[line].get_or_init(|| CharacterNgrams::of(self.references[line]))
    }

    pub fn probes(&self) -> usize {
        self.probes.len()
    }

    /// Measures how often a line is more like its own reference than like another of about that
    /// length. Chance gives a half, and usable systems over 0.9.
    pub fn share_of_wins(&self) -> f64 {
        let mut wins = Vec::new();
        for (at, probe) in self.probes.iter().enumerate() {
            let rivals = &self.probes[at.saturating_sub(2)..self.probes.len().min(at + 3)];
            for rival in rivals
                .iter()
                .filter(|rival| self.references[rival.line] != self.references[probe.line])
            {
                let margin = probe.likeness - probe.ngrams.likeness(self.reference(rival.line));
                wins.push(if margin == 0.0 {
                    0.5
                } else {
                    f64::from(margin > 0.0)
                });
            }
        }
        if wins.is_empty() {
            1.0
        } else {
            wins.iter().sum::<f64>() / wins.len() as f64
        }
    }

    /// Finds a line within `reach` whose reference fits the probe with a likeness of at least
    /// `least`, and far better than the probe's own reference does.
    fn better_place(&self, probe: &Probe, reach: isize, least: f64) -> Option<usize> {
        if probe.likeness >= ALIKE {
            return None;
        }
        let lines = (-reach..=reach).filter_map(|offset| probe.line.checked_add_signed(offset));
        let fits = lines.filter(|&line| line < self.references.len());
        let fits = fits.map(|line| (line, probe.ngrams.likeness(self.reference(line))));
        let (line, likeness) = fits.max_by(|a, b| a.1.total_cmp(&b.1))?;
        let is_far_better = likeness >= least.max(2.0 * probe.likeness + 0.1);
        if is_far_better { Some(line) } else { None }
    }

    /// Looks for a stretch of lines that all fit the references at one distance from their own. A
    /// weak system's lines may fit other references by chance, but not in that pattern.
    pub fn shift(&self) -> Option<LineShift> {
        let mut by_offset: BTreeMap<isize, BTreeSet<usize>> = BTreeMap::new();
        for probe in &self.probes {
            if let Some(line) = self.better_place(probe, LONGEST_SHIFT, ALIKE / 2.0) {
                by_offset
                    .entry(line as isize - probe.line as isize)
                    .or_default()
                    .insert(probe.line);
            }
        }
        let (offset, lines) = by_offset.into_iter().max_by_key(|(_, lines)| lines.len())?;
        let lines = Vec::from_iter(lines);
        let needed = MIN_MOVED.max(self.probes.len() / 30);
        let probes_in = |stretch: &[usize]| {
            self.probes
                .iter()
                .filter(|probe| (stretch[0]..=stretch[needed - 1]).contains(&probe.line))
                .count()
        };
        let stretch = lines
            .windows(needed)
            .find(|stretch| probes_in(stretch) <= 2 * needed)?;
        Some(LineShift {
            first_line: stretch[0],
            offset,
        })
    }

    /// Tells whether most lines fit some other reference well, and each a different one.
    pub fn is_disordered(&self) -> bool {
        if self.share_of_wins() >= 0.7 {
            return false;
        }
        // The search is wide, so it is made for few lines.
        let probes: Vec<&Probe> = self
            .probes
            .iter()
            .step_by(self.probes.len() / 40 + 1)
            .collect();
        let places: BTreeSet<usize> = probes
            .iter()
            .filter_map(|probe| self.better_place(probe, FARTHEST, ALIKE))
            .collect();
        places.len() >= MIN_MOVED && 2 * places.len() >= probes.len()
    }
}
