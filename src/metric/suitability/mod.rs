//! This module decides the text settings that the user has left open, and checks that the text
//! suits the metrics under those settings.

mod decision;
#[cfg(test)]
mod tests;

pub use crate::check::pairing::Purpose;
pub use decision::{decide, foresee};

use super::permutation::has_blank_alignment;
use super::{Member, MetricSet, Scoring, Stage};
use crate::check::text::{TextReader, TextReading};
use crate::check::{pairing, text};
use crate::data::nbest::Hypothesis;
use crate::text::corpus::Corpus;
use crate::util::error::Result;
use std::path::Path;

/// Describes to the checks how these metrics read the text.
pub(super) fn reading<'a>(scoring: &Scoring, metrics: &'a MetricSet) -> TextReading<'a> {
    let reader = |member: &'a Member| TextReader {
        name: &member.name,
        preparation: &member.preparation,
        compares_words: member.metric.compares_words(),
    };
    // What a filter makes of the text is not known here.
    let unfiltered = metrics
        .readers_of_text()
        .filter(|member| member.preparation.filter.is_none());
    let reads_alignments = metrics.members().iter().any(Member::reads_alignments);
    let typed = scoring.metrics_and_judges();
    TextReading {
        readers: unfiltered.map(reader).collect(),
        needs_references: metrics.members().iter().any(Member::needs_references),
        has_blank_alignment: if reads_alignments {
            has_blank_alignment
        } else {
            |_| false
        },
        only_warns: scoring.choice.stage == Stage::AsItStands,
        has_typed_subwords: scoring.choice.has_typed_subwords || typed.contains(":detok="),
        has_typed_tokenizer: scoring.choice.has_typed_tokenizer || typed.contains(":tok="),
        has_typed_form: typed.contains(":unicode="),
    }
}

/// Checks references before anything is translated. `path` is that of their first file.
pub fn accept_references(scoring: &Scoring, corpus: &Corpus, path: &Path) -> Result<()> {
    let only_warns = scoring.choice.stage == Stage::AsItStands;
    text::check_references(corpus, path, only_warns)?;
    pairing::check_references(corpus).map_err(|error| error.in_file(path))?;
    corpus.warn_of_blank_references(path);
    Ok(())
}

/// Decides the text settings that are still open, and then checks the translations under them. Each
/// sentence has one translation, which may be empty.
pub fn accept_text(
    scoring: &mut Scoring,
    corpus: &Corpus,
    translations: &[Hypothesis],
) -> Result<()> {
    decide(scoring, corpus, &[translations.to_vec()])?;
    let metrics = MetricSet::new(scoring)?;
    check_each_set(corpus, translations, |corpus, translations| {
        text::check_translations(&reading(scoring, &metrics), corpus, translations)
    })
}

/// Runs a check on each of several named sets by itself. A fault in a small set would not show in
/// the whole, and a message must count the lines of the set's own files.
fn check_each_set(
    corpus: &Corpus,
    translations: &[Hypothesis],
    check: impl Fn(&Corpus, &[Hypothesis]) -> Result<()>,
) -> Result<()> {
    if corpus.sets.len() < 2 {
        return check(corpus, translations);
    }
    for set in &corpus.sets {
        if let Err(error) = check(&corpus.only(set), &translations[set.sentences.clone()]) {
            let error = error.detail(format!("in the set `{}`", set.name));
            return Err(match &set.file {
                Some(file) => error.in_file(file),
                None => error,
            });
        }
    }
    Ok(())
}

pub fn check_pairing(
    scoring: &Scoring,
    corpus: &Corpus,
    translations: &[Hypothesis],
    purpose: Purpose,
) -> Result<()> {
    let metrics = MetricSet::new(scoring)?;
    let readers = reading(scoring, &metrics).readers;
    check_each_set(corpus, translations, |corpus, translations| {
        pairing::check_translations(&readers, corpus, translations, purpose)
    })
}

/// Decides the open text settings, and runs every check of the translations' text and order.
pub fn accept<'a>(
    scoring: &mut Scoring,
    corpus: &Corpus,
    translations: impl IntoIterator<Item = Hypothesis<'a>>,
    purpose: Purpose,
) -> Result<()> {
    let translations = Vec::from_iter(translations);
    accept_text(scoring, corpus, &translations)?;
    check_pairing(scoring, corpus, &translations, purpose)
}
