//! This file checks that a new list has the subword marks that a reranker joined in the development
//! list. Under other marks, its features would count pieces as words, and it would print the wrong
//! text.

use crate::check::text::evidence::TextSample;
use crate::check::{Check, Outcome};
use crate::data::nbest::Hypothesis;
use crate::text::preparation::Subwords;
use crate::util::error::{Error, Result};
use crate::util::names::Choice;

/// This check cannot adapt, since weights do not always record whether they were learned on pieces
/// that were left apart on purpose.
pub const OTHER_SUBWORDS: Check = Check {
    name: "other-subwords",
    evidence: "A new list has other subword marks than those that were joined in learning",
    outcome: Outcome::Refuses,
};

/// Refuses a list whose subword marks do not suit the weights. `learned` is the kind that was
/// joined in learning, and `reads_text` tells whether an added feature is computed from the text.
pub fn check_as_learned(
    hypotheses: &[Hypothesis],
    learned: Option<Subwords>,
    reads_text: bool,
) -> Result<()> {
    let sample = TextSample::of_translations(hypotheses);
    if let Some(found) = sample.subwords() {
        let is_harmless = learned.is_none() && !reads_text;
        if learned == Some(found) || is_harmless {
            return Ok(());
        }
        let problem = format!(
            "the list holds subword marks ({}) that were not joined when the weights were learned",
            found.mark()
        );
        let remedy = format!(
            "add `--detokenize {}` to join the pieces, or `--detokenize none` if the weights were \
             learned on pieces",
            found.name()
        );
        return OTHER_SUBWORDS.refuse(Error::new(problem).remedy(&remedy));
    }
    if let Some(learned) = learned
        && learned.marks_spaces()
        && sample.count(|text| learned.are_in(text)) == 0
        && sample.mostly(|text| text.contains(' '))
    {
        let problem = format!(
            "the weights were learned on subwords with the mark {}, and the list has none, so \
             joining would run its words together",
            learned.mark()
        );
        return OTHER_SUBWORDS.refuse(Error::new(problem).remedy("add `--detokenize none`"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use Subwords::{Bpe, Sentencepiece};

    #[test]
    fn marks_are_refused_where_they_would_change_a_feature_or_the_output() {
        for (text, learned, reads_text, is_accepted) in [
            ("ein Hu@@ nd", None, true, false),
            ("ein Hu@@ nd", None, false, true),
            ("ein Hu@@ nd", Some(Bpe), true, true),
            ("ein Hu@@ nd", Some(Sentencepiece), false, false),
            ("ein Hund", None, true, true),
            ("ein Hund", Some(Bpe), true, true),
            ("ein Hund", Some(Sentencepiece), false, false),
        ] {
            let outcome = check_as_learned(&[text.into()], learned, reads_text);
            assert_eq!(outcome.is_ok(), is_accepted, "{text} after {learned:?}");
        }
    }
}
