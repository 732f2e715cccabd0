//! This file lists the metrics that `--metrics` can name without a declaration.

use super::{
    Metric, Parameters, bleu, cder, chrf, hamming, hwcm, kendall, m2, meteor, per, ribes, sempos,
    ter, wer,
};
use crate::util::error::Result;

pub struct MetricEntry {
    pub name: &'static str,
    pub about: &'static str,
    pub(super) build: fn(&mut Parameters) -> Result<Box<dyn Metric>>,
}

impl MetricEntry {
    /// Lists each setting with its default, and with its other values where they are few.
    pub fn settings(&self) -> Vec<String> {
        let mut parameters = Parameters::default();
        (self.build)(&mut parameters).expect("defaults are valid");
        parameters.into_help()
    }
}

pub const BUILT_IN: &[MetricEntry] = &[
    MetricEntry {
        name: "bleu",
        about: "4-gram precision with a brevity penalty; smoothed for sentences only",
        build: bleu::build,
    },
    MetricEntry {
        name: "ribes",
        about: "rank correlation of word order",
        build: ribes::build,
    },
    MetricEntry {
        name: "ter",
        about: "translation edit rate, with block shifts; lower is better",
        build: ter::build,
    },
    MetricEntry {
        name: "nter",
        about: "max(1 - TER, 0)",
        build: ter::build_negated,
    },
    MetricEntry {
        name: "chrf",
        about: "character n-gram F-score",
        build: chrf::build,
    },
    MetricEntry {
        name: "chrf++",
        about: "chrF with word 1-grams and 2-grams",
        build: chrf::build_with_words,
    },
    MetricEntry {
        name: "wer",
        about: "word error rate; lower is better",
        build: wer::build,
    },
    MetricEntry {
        name: "per",
        about: "position-independent error rate; lower is better",
        build: per::build,
    },
    MetricEntry {
        name: "cder",
        about: "word error rate with jumps; lower is better",
        build: cder::build,
    },
    MetricEntry {
        name: "m2",
        about: "MaxMatch F-score of corrections; the reference is an M2 file",
        build: m2::build,
    },
];

/// These metrics need more than plain references. An external or precomputed metric may take the
/// name of one of them.
const SPECIAL: &[MetricEntry] = &[
    MetricEntry {
        name: "meteor",
        about: "METEOR, by its official program; needs --meteor",
        build: meteor::build,
    },
    MetricEntry {
        name: "sempos",
        about: "recall of content words; tokens are lemma|class",
        build: sempos::build,
    },
    MetricEntry {
        name: "hamming",
        about: "source words translated in the reference's place; needs alignments",
        build: hamming::build,
    },
    MetricEntry {
        name: "kendall",
        about: "source word pairs translated in the reference's order; needs alignments",
        build: kendall::build,
    },
    MetricEntry {
        name: "hwcm",
        about: "F-score of head-word chains; needs dependency trees",
        build: hwcm::build,
    },
];

pub fn entries() -> impl Iterator<Item = &'static MetricEntry> {
    BUILT_IN.iter().chain(SPECIAL)
}
