//! This file defines the checks of the text, and what each reports when it finds a fault.

use crate::check::{Check, Outcome};
use crate::util::error::{Error, Result};
use crate::util::logging::warn_once;

const fn check(name: &'static str, evidence: &'static str, outcome: Outcome) -> Check {
    Check {
        name,
        evidence,
        outcome,
    }
}

pub const RAW_TEXT: Check = check(
    "raw-text",
    "references with punctuation attached to words",
    Outcome::Adapts,
);
pub const LANGUAGE: Check = check(
    "language",
    "raw Chinese, Japanese or Korean",
    Outcome::Adapts,
);
pub const SUBWORDS: Check = check(
    "subwords",
    "subword marks in the translations",
    Outcome::Adapts,
);
pub const ONE_SIDE_TOKENISED: Check = check(
    "one-side-tokenised",
    "punctuation split off, or Unicode spaces, on one side only",
    Outcome::Adapts,
);
pub const NORMAL_FORM: Check = check(
    "normal-form",
    "sides in different Unicode normal forms",
    Outcome::Adapts,
);
pub const UNSEGMENTED: Check = check(
    "unsegmented",
    "Thai, Lao, Khmer, Burmese or Tibetan with no spaces, under a metric of words",
    Outcome::Refuses,
);
pub const OTHER_TEXT: Check = check(
    "other-text",
    "a test set or further file that the decided settings do not suit",
    Outcome::RefusesUnlessWaived,
);
pub const COLUMNS: Check = check(
    "columns",
    "a tab or `|||` in most lines of a file",
    Outcome::RefusesUnlessWaived,
);
pub const CASE: Check = check(
    "case",
    "one side all in lower case, or all in capitals",
    Outcome::RefusesUnlessWaived,
);
pub const MARKUP: Check = check(
    "markup",
    "special tokens, language tags, segmentation markers, subword marks in references, or factors, \
     JSON, escapes or garbled letters on one side",
    Outcome::RefusesUnlessWaived,
);
pub const IDS: Check = check(
    "ids-in-text",
    "an id that starts or ends each line",
    Outcome::RefusesUnlessWaived,
);
pub const BLANK_REFERENCES: Check = check(
    "blank-references",
    "blank references for over a tenth of the sentences",
    Outcome::RefusesUnlessWaived,
);
pub const BLANK_ALIGNMENTS: Check = check(
    "blank-alignments",
    "blank alignments for most translations",
    Outcome::RefusesUnlessWaived,
);
pub const TER_SEARCH: Check = check(
    "ter-search",
    "a sentence so long that TER's search for shifts stops before its end",
    Outcome::RefusesUnlessWaived,
);

pub const ALL: &[&Check] = &[
    &RAW_TEXT,
    &LANGUAGE,
    &SUBWORDS,
    &ONE_SIDE_TOKENISED,
    &NORMAL_FORM,
    &UNSEGMENTED,
    &OTHER_TEXT,
    &COLUMNS,
    &CASE,
    &MARKUP,
    &IDS,
    &BLANK_REFERENCES,
    &BLANK_ALIGNMENTS,
    &TER_SEARCH,
];

/// A finding is something in the text that would make a score mislead.
pub struct Finding {
    pub check: &'static Check,
    problem: String,
    remedy: String,
}

impl Finding {
    pub fn new(
        check: &'static Check,
        problem: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Self {
        Self {
            check,
            problem: problem.into(),
            remedy: remedy.into(),
        }
    }

    pub fn warn(&self) {
        warn_once(self.check.name, || {
            format!("{}; {}", self.problem, self.remedy)
        });
    }

    pub fn judge(self, only_warns: bool) -> Result<()> {
        if only_warns {
            self.warn();
            return Ok(());
        }
        self.check
            .refuse(Error::new(self.problem).remedy(self.remedy))
    }
}
