//! This file finds hope and fear paths (Chiang 2012). They are the best paths by the model score
//! plus, or minus, a gain for matching the references.
//!
//! The gain is BLEU to first order (Tromble et al. 2008), so it adds up over edges. It only finds
//! paths; the pool scores them with the run's own metrics.

use super::hypergraph::{BOUNDS, BestEdges, Graph, Path, Symbol};
use rustc_hash::FxHashSet;

const ORDER: usize = 4;
/// A matching n-gram of each order gains this much, starting with unigrams. Each gain is 1 / (4p),
/// where p is a typical n-gram precision of that order.
pub(super) const MATCH_GAINS: [f64; ORDER] = [0.38, 0.62, 0.93, 1.39];
/// Each word of a path lowers its gain by this much. The value is a compromise: to first order a
/// word costs 1 where BLEU's brevity penalty does not apply, and 0 where it does.
pub(super) const WORD_COST: f64 = 0.75;
/// This number stands before the start of a text, and for a word that the graph lacks.
const NO_WORD: u32 = u32::MAX;

/// A window holds the latest words of a text, with the last word at the end.
type Window = [u32; ORDER];

fn push(window: &mut Window, word: u32) {
    window.rotate_left(1);
    window[ORDER - 1] = word;
}

/// Returns the window with all but its last `order` words blanked out.
fn ngram(window: &Window, order: usize) -> Window {
    std::array::from_fn(|at| {
        if at + order < ORDER {
            NO_WORD
        } else {
            window[at]
        }
    })
}

/// This set holds the n-grams of a sentence's references, spelt in a graph's word numbers.
pub struct ReferenceNgrams(FxHashSet<Window>);

impl ReferenceNgrams {
    /// Sums the gains of the matching n-grams that end the window and have more than `known` words.
    fn gain(&self, window: &Window, known: usize) -> f64 {
        let matches = |&order: &usize| {
            window[ORDER - order] != NO_WORD && self.0.contains(&ngram(window, order))
        };
        (known + 1..=ORDER)
            .take_while(matches)
            .map(|order| MATCH_GAINS[order - 1])
            .sum()
    }
}

/// The first and last words of a text are all that is needed to match n-grams that cross from one
/// tail of an edge to the next.
#[derive(Clone, Copy)]
struct TextEnds {
    words: usize,
    first: [u32; ORDER - 1],
    last: Window,
}

impl TextEnds {
    const EMPTY: Self = Self {
        words: 0,
        first: [NO_WORD; ORDER - 1],
        last: [NO_WORD; ORDER],
    };

    fn push(&mut self, word: u32) {
        if let Some(slot) = self.first.get_mut(self.words) {
            *slot = word;
        }
        push(&mut self.last, word);
        self.words += 1;
    }
}

impl Graph {
    pub(super) fn ngrams_of(&self, references: &[String]) -> ReferenceNgrams {
        let mut ngrams = FxHashSet::default();
        for reference in references {
            let mut window = [NO_WORD; ORDER];
            let words = reference.split_ascii_whitespace();
            for word in [BOUNDS[0]].into_iter().chain(words).chain([BOUNDS[1]]) {
                let number = self.words.get_index_of(word);
                push(&mut window, number.map_or(NO_WORD, |number| number as u32));
                let orders = (1..=ORDER).take_while(|order| window[ORDER - order] != NO_WORD);
                ngrams.extend(orders.map(|order| ngram(&window, order)));
            }
        }
        ReferenceNgrams(ngrams)
    }

    /// Returns the gain that an edge adds to those of its tails, and the ends of the text that
    /// results.
    fn join(&self, edge: usize, ends: &[TextEnds], ngrams: &ReferenceNgrams) -> (f64, TextEnds) {
        let mut gain = 0.0;
        let mut joined = TextEnds::EMPTY;
        for &symbol in self.edge(edge).symbols {
            match symbol {
                Symbol::Word(word) => {
                    joined.push(word);
                    gain += ngrams.gain(&joined.last, 0) - WORD_COST;
                }
                Symbol::Tail(tail) => {
                    let tail = &ends[tail as usize];
                    for (at, &word) in tail.first.iter().enumerate().take(tail.words) {
                        joined.push(word);
                        gain += ngrams.gain(&joined.last, at + 1);
                    }
                    if tail.words >= ORDER {
                        joined.words = joined.words + tail.words - (ORDER - 1);
                        joined.last = tail.last;
                    }
                }
            }
        }
        (gain, joined)
    }

    /// Returns the path with the highest model score plus `factor` times the gain, and that sum. As
    /// in Moses, each vertex keeps one derivation, so the search is not exact where an n-gram
    /// crosses a vertex.
    pub(super) fn guided_path(
        &self,
        scores: &[f64],
        ngrams: &ReferenceNgrams,
        factor: f64,
    ) -> Option<(Path<'_>, f64)> {
        let mut best = BestEdges::new();
        let mut ends = Vec::new();
        for vertex in 0..self.vertices() {
            let judge = |edge: usize| {
                let inside = self.inside(edge, scores, &best)?;
                let (gain, joined) = self.join(edge, &ends, ngrams);
                Some((inside + factor * gain, edge, joined))
            };
            let top = self
                .edges_into(vertex)
                .filter_map(judge)
                .reduce(|top, other| if other.0 > top.0 { other } else { top });
            best.push(top.map(|(sum, edge, _)| (sum, edge)));
            ends.push(top.map_or(TextEnds::EMPTY, |(_, _, joined)| joined));
        }
        let (sum, _) = (*best.last()?)?;
        Some((self.follow(&best, scores)?, sum))
    }
}
