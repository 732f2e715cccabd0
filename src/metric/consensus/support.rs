//! A support holds the texts of one sentence that take part in a consensus. A *candidate* is a
//! text that gets a score, and a *pseudo-reference* is one that candidates are scored against.

use crate::text::squeeze;
use crate::util::limits;
use crate::util::random::Stream;
use indexmap::IndexSet;
use rand::Rng;
use rand::seq::SliceRandom;
use rustc_hash::FxBuildHasher;
use std::borrow::Cow;

pub struct Support<'a> {
    pub(super) source: &'a str,
    /// These are the distinct texts. The pseudo-references come first.
    pub(super) texts: Vec<Cow<'a, str>>,
    /// Each pseudo-reference has a share of the total weight, which includes the weights of its
    /// repeats.
    pub(super) shares: Vec<f64>,
    /// The pseudo-references are this many with their repeats.
    pub(super) samples: usize,
    /// This holds the index in `texts` of each candidate, repeats included.
    pub(super) places: Vec<usize>,
}

impl<'a> Support<'a> {
    /// Makes every hypothesis both a candidate and a pseudo-reference of the given weight.
    pub fn weighted(source: &'a str, hypotheses: impl Iterator<Item = (&'a str, f64)>) -> Self {
        let mut texts = IndexSet::<_, FxBuildHasher>::default();
        let mut shares = Vec::new();
        let mut places = Vec::new();
        for (text, weight) in hypotheses {
            let (place, _) = texts.insert_full(squeeze(text));
            shares.resize(texts.len(), 0.0);
            shares[place] += weight;
            places.push(place);
        }
        let total: f64 = shares.iter().sum();
        for share in &mut shares {
            *share /= total;
        }
        Self {
            source,
            texts: texts.into_iter().collect(),
            shares,
            samples: places.len(),
            places,
        }
    }

    pub fn uniform(source: &'a str, hypotheses: impl Iterator<Item = &'a str>) -> Self {
        Self::weighted(source, hypotheses.map(|text| (text, 1.0)))
    }

    /// Keeps the pseudo-references, and replaces the candidates.
    pub fn with_candidates(mut self, candidates: impl Iterator<Item = &'a str>) -> Self {
        self.texts.truncate(self.shares.len());
        let mut texts: IndexSet<_, FxBuildHasher> = self.texts.into_iter().collect();
        self.places = candidates
            .map(|text| texts.insert_full(squeeze(text)).0)
            .collect();
        self.texts = texts.into_iter().collect();
        self
    }

    /// Replaces the pseudo-references by so many draws from them, unless they are no more than
    /// that. The candidates stay.
    pub fn with_drawn_references(self, count: usize, stream: &mut Stream) -> Self {
        if self.shares.len() <= count {
            return self;
        }
        let mut texts = IndexSet::<_, FxBuildHasher>::default();
        let mut shares = Vec::new();
        for drawn in self.draw(count, stream) {
            let (place, _) = texts.insert_full(self.texts[drawn].clone());
            shares.resize(texts.len(), 0.0);
            shares[place] += 1.0 / count as f64;
        }
        let mut places = Vec::new();
        for &place in &self.places {
            places.push(texts.insert_full(self.texts[place].clone()).0);
        }
        Self {
            source: self.source,
            texts: texts.into_iter().collect(),
            shares,
            samples: count,
            places,
        }
    }

    /// Draws pseudo-references in proportion to their shares, and gives them in random order. The
    /// shares are laid end to end, and the draws fall at equal distances along them. So each text
    /// is drawn as often as its share calls for, but for rounding.
    pub(super) fn draw(&self, count: usize, stream: &mut Stream) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.shares.len()).collect();
        order.shuffle(stream);
        let offset: f64 = stream.random();
        let mut drawn = Vec::new();
        let mut covered = 0.0;
        for place in order {
            covered += self.shares[place] * count as f64;
            while drawn.len() < count && drawn.len() as f64 + offset < covered {
                drawn.push(place);
            }
        }
        drawn.shuffle(stream);
        drawn
    }

    /// Lists the distinct candidates by their indices in `texts`, in ascending order.
    pub(super) fn candidates(&self) -> Vec<usize> {
        let mut candidates = self.places.clone();
        candidates.sort_unstable();
        candidates.dedup();
        candidates
    }

    /// Turns a value for each text into one for each candidate, repeats included.
    pub(super) fn of_each_candidate<T: Copy>(&self, values: &[T]) -> Vec<T> {
        self.places.iter().map(|&place| values[place]).collect()
    }

    /// Returns the length in bytes past which a text has run away from the others. A token takes at
    /// least a byte, so a text that is cut there is within every metric's limit, unless the others
    /// are long too.
    pub(super) fn runaway_bytes(&self) -> usize {
        let mut lengths: Vec<usize> = self.texts.iter().map(|text| text.len()).collect();
        lengths.sort_unstable();
        let lower_quartile = lengths.get(lengths.len() / 4).copied().unwrap_or(0);
        limits::SEARCHED_TOKENS.max(4 * lower_quartile)
    }
}
