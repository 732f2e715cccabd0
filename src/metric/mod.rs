//! Metrics as additive statistics: a sentence gives a row of numbers, and a corpus scores their
//! sum.

mod annotators;
mod bleu;
mod cder;
mod chrf;
mod consensus;
mod external;
mod factory;
mod formula;
mod hamming;
mod hwcm;
mod kendall;
mod levenshtein;
mod m2;
mod meteor;
mod ngrams;
mod occurrences;
mod parameters;
mod per;
mod permutation;
mod ribes;
mod scorer;
mod sempos;
mod set;
mod side;
pub mod suitability;
mod supplied;
mod ter;
mod text_settings;
mod vectors;
mod view;
mod wer;
mod word_alignment;

pub use consensus::{Consensus, Support};
pub use external::{Host, Program};
pub use factory::ScorerFactory;
pub use formula::Formula;
pub use meteor::PROGRAM as METEOR_PROGRAM;
pub use scorer::{Scorer, Translations};
pub use set::{Member, MetricSet, Scoring, WeightedSum};
pub use side::with_structure_apart;
pub use suitability::{Stage, TextChoice};
pub use supplied::Supplied;
pub use text_settings::HELP as TEXT_SETTINGS;
pub use vectors::{Gains, Preference, Scores};
pub use view::Measured;

use crate::data::matrix::Columns;
use crate::text::Token;
use crate::text::edits::AnnotatedSentence;
use crate::util::error::Result;
use crate::util::limits;
use external::Protocol;
use parameters::Parameters;
use side::{Needs, Side};
use std::ops::Range;

/// A prepared sentence.
#[derive(Clone, Copy, Default)]
pub struct Line<'a> {
    /// Before tokenisation.
    pub text: &'a str,
    pub tokens: &'a [Token],
    /// For a metric that is computed elsewhere, its score or its statistics.
    pub supplied: &'a [f64],
    /// See `Hypothesis::structure`.
    pub structure: &'a str,
}

/// What one sentence's hypotheses are measured against.
pub struct Segment<'a> {
    /// At least one; a sentence with none has one that is empty.
    pub references: &'a [Line<'a>],
    /// Above every token.
    pub vocabulary_size: usize,
    pub annotation: Option<&'a AnnotatedSentence>,
    pub side: Side<'a>,
}

/// Writes a hypothesis' statistics. It has digested the references and owns its scratch space.
pub type Measure<'a> = Box<dyn FnMut(Line<'_>, &mut [f64]) + 'a>;

pub trait Metric: Send + Sync {
    /// The number of statistics.
    fn width(&self) -> usize;

    fn prepare<'a>(&'a self, segment: &Segment<'a>) -> Measure<'a>;

    /// The score of summed statistics, as it is printed.
    fn corpus(&self, sums: &[f64]) -> f64;

    fn sentence(&self, statistics: &[f64]) -> f64 {
        self.corpus(statistics)
    }

    /// `corpus` without corners, for gradients.
    fn smooth(&self, sums: &[f64]) -> f64 {
        self.corpus(sums)
    }

    /// A score, oriented so that higher is better and 1 is best.
    fn gain(&self, score: f64) -> f64 {
        score
    }

    /// The statistic that is the references' length in words, if one is.
    fn reference_length_column(&self) -> Option<usize> {
        None
    }

    /// Whether the corpus as a whole is penalised for being short.
    fn has_brevity_penalty(&self) -> bool {
        false
    }

    /// Whether it says nothing unless whole words match.
    fn compares_words(&self) -> bool {
        true
    }

    /// The most tokens of a reference that it can score in reasonable time; none if its cost is
    /// linear. A hypothesis may have any length.
    fn token_limit(&self) -> Option<usize> {
        None
    }

    /// What a score is multiplied by for people to read.
    fn display_scale(&self) -> f64 {
        100.0
    }

    /// Itself, if it only counts n-grams, so that a consensus can share that work across a list.
    fn of_ngrams(&self) -> Option<&dyn consensus::NgramMetric> {
        None
    }

    /// Itself, if its direction and range are whatever the user declares.
    fn declared(&self) -> Option<&supplied::Declared> {
        None
    }

    /// Whether its reference is an M2 file.
    fn reads_annotations(&self) -> bool {
        false
    }

    fn needs(&self) -> Needs {
        Needs::Text
    }

    /// Refuses a hypothesis that it cannot measure.
    fn check(&self, _segment: &Segment<'_>, _hypothesis: Line<'_>) -> Result<()> {
        Ok(())
    }

    /// How its program is asked, if it has one.
    fn protocol(&self) -> Protocol {
        Protocol::Json { numbers: 1 }
    }

    /// Adds to `gains`, for each row, `weight` times the gain of `background` and that row
    /// together. A constant may be left out.
    fn add_gains_in_context(
        &self,
        background: &[f64],
        rows: &Columns,
        own: Range<usize>,
        weight: f64,
        gains: &mut [f32],
    ) {
        let alone = self.gain(self.corpus(background));
        let mut sums = background.to_vec();
        for (row, gain) in gains.iter_mut().enumerate() {
            for ((sum, base), column) in sums.iter_mut().zip(background).zip(own.clone()) {
                *sum = base + f64::from(rows.get(row, column));
            }
            *gain += (weight * (self.gain(self.corpus(&sums)) - alone)) as f32;
        }
    }
}

pub struct Entry {
    pub name: &'static str,
    pub about: &'static str,
    build: fn(&mut Parameters) -> Result<Box<dyn Metric>>,
}

impl Entry {
    /// Each setting with its default, and its other values where they are few.
    pub fn settings(&self) -> Vec<String> {
        let mut parameters = Parameters::default();
        (self.build)(&mut parameters).expect("defaults are valid");
        parameters.into_help()
    }
}

pub const BUILT_IN: &[Entry] = &[
    Entry {
        name: "bleu",
        about: "4-gram precision with a brevity penalty; smoothed for sentences only",
        build: bleu::build,
    },
    Entry {
        name: "ribes",
        about: "rank correlation of word order",
        build: ribes::build,
    },
    Entry {
        name: "ter",
        about: "translation edit rate, with block shifts; lower is better",
        build: ter::build,
    },
    Entry {
        name: "nter",
        about: "max(1 - TER, 0)",
        build: ter::build_negated,
    },
    Entry {
        name: "chrf",
        about: "character n-gram F-score",
        build: chrf::build,
    },
    Entry {
        name: "chrf++",
        about: "chrF with word 1-grams and 2-grams",
        build: chrf::build_with_words,
    },
    Entry {
        name: "wer",
        about: "word error rate; lower is better",
        build: wer::build,
    },
    Entry {
        name: "per",
        about: "position-independent error rate; lower is better",
        build: per::build,
    },
    Entry {
        name: "cder",
        about: "word error rate with jumps; lower is better",
        build: cder::build,
    },
    Entry {
        name: "m2",
        about: "MaxMatch F-score of corrections; the reference is an M2 file",
        build: m2::build,
    },
];

/// The metrics that need more than plain references. An external or precomputed metric may take
/// one's name.
const SPECIAL: &[Entry] = &[
    Entry {
        name: "meteor",
        about: "METEOR, by its official program; needs --meteor",
        build: meteor::build,
    },
    Entry {
        name: "sempos",
        about: "recall of content words; tokens are lemma|class",
        build: sempos::build,
    },
    Entry {
        name: "hamming",
        about: "source words translated in the reference's place; needs alignments",
        build: hamming::build,
    },
    Entry {
        name: "kendall",
        about: "source word pairs translated in the reference's order; needs alignments",
        build: kendall::build,
    },
    Entry {
        name: "hwcm",
        about: "F-score of head-word chains; needs dependency trees",
        build: hwcm::build,
    },
];

pub fn entries() -> impl Iterator<Item = &'static Entry> {
    BUILT_IN.iter().chain(SPECIAL)
}

/// A longer hypothesis has run away, as when a model repeats itself. It scores badly whatever its
/// words are, so a metric whose cost is more than linear spares itself the rest.
fn runaway_length(reference_length: usize) -> usize {
    limits::TOKENS_PER_SENTENCE.max(2 * reference_length)
}

/// Errors over length, where an empty reference makes any error a rate of 1.
fn rate(errors: f64, length: f64) -> f64 {
    if length > 0.0 {
        errors / length
    } else {
        f64::from(errors > 0.0)
    }
}

fn f_score(precision: f64, recall: f64, beta: f64) -> f64 {
    let denominator = beta * beta * precision + recall;
    if denominator > 0.0 {
        (1.0 + beta * beta) * precision * recall / denominator
    } else {
        0.0
    }
}

/// Measures against each reference alone and keeps the statistics of the best, the first on ties.
fn best_reference<'a, M>(
    metric: &'a dyn Metric,
    segment: &Segment<'a>,
    prepare: impl FnMut(&Line<'a>) -> M,
) -> Measure<'a>
where
    M: FnMut(Line<'_>, &mut [f64]) + 'a,
{
    let mut measures: Vec<M> = segment.references.iter().map(prepare).collect();
    let mut rival = vec![0.0; metric.width()];
    Box::new(move |hypothesis, best| {
        measures[0](hypothesis, best);
        for measure in &mut measures[1..] {
            measure(hypothesis, &mut rival);
            if metric.gain(metric.sentence(&rival)) > metric.gain(metric.sentence(best)) {
                best.copy_from_slice(&rival);
            }
        }
    })
}
