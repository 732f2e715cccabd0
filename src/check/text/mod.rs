//! Checks that the text suits the metrics: the evidence for each setting, and the faults that no
//! setting mends.

pub mod evidence;
mod faults;
mod references;

pub use faults::{check_translations, warn_as_it_stands};
pub use references::check_references;

use super::{Check, Outcome};
use crate::text::preparation::Preparation;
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
const OTHER_TEXT: Check = check(
    "other-text",
    "a test set or further file that the decided settings do not suit",
    Outcome::RefusesUnlessWaived,
);
const COLUMNS: Check = check(
    "columns",
    "a tab or `|||` in most lines of a file",
    Outcome::RefusesUnlessWaived,
);
const CASE: Check = check(
    "case",
    "one side all in lower case, or all in capitals",
    Outcome::RefusesUnlessWaived,
);
const MARKUP: Check = check(
    "markup",
    "special tokens, language tags, segmentation markers, subword marks in references, or factors \
     or Moses' escapes on one side",
    Outcome::RefusesUnlessWaived,
);
const IDS: Check = check(
    "ids-in-text",
    "an id that starts or ends each line",
    Outcome::RefusesUnlessWaived,
);
const BLANK_REFERENCES: Check = check(
    "blank-references",
    "blank references for over a tenth of the sentences",
    Outcome::RefusesUnlessWaived,
);
const BLANK_ALIGNMENTS: Check = check(
    "blank-alignments",
    "blank alignments for most translations",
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
];

/// A metric that compares the text of a translation with that of its references.
pub struct Reader<'a> {
    pub name: &'a str,
    pub preparation: &'a Preparation,
    pub compares_words: bool,
}

/// How a command's metrics read the text.
pub struct Reading<'a> {
    pub readers: Vec<Reader<'a>>,
    pub needs_references: bool,
    /// Of a hypothesis' structure; never true unless a metric reads alignments.
    pub has_blank_alignment: fn(&str) -> bool,
    /// Moses' programs owe their callers Moses' scores, and an earlier release's run owes its own.
    pub only_warns: bool,
    pub has_typed_subwords: bool,
    pub has_typed_tokenizer: bool,
    pub has_typed_form: bool,
}

/// Something in the text that would make a score mislead.
struct Finding {
    check: &'static Check,
    problem: String,
    remedy: String,
}

impl Finding {
    fn new(check: &'static Check, problem: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self {
            check,
            problem: problem.into(),
            remedy: remedy.into(),
        }
    }

    fn warn(&self) {
        warn_once(self.check.name, || {
            format!("{}; {}", self.problem, self.remedy)
        });
    }

    fn judge(self, only_warns: bool) -> Result<()> {
        if only_warns {
            self.warn();
            return Ok(());
        }
        self.check
            .refuse(Error::new(self.problem).remedy(self.remedy))
    }
}
