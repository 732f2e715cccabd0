//! These tests check that weak systems and small sets are still scored, and that a shift in a
//! usable system's lines is always found.

use super::{Purpose, accept, accept_references};
use crate::data::nbest::Hypothesis;
use crate::metric::{MetricSet, Scoring};
use crate::text::corpus::Corpus;
use crate::util::error::Result;
use proptest::prelude::*;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

struct TestText {
    references: Vec<String>,
    translations: Vec<String>,
}

/// Makes up sentences of an invented language, and the output of a system that gets each word right
/// with the chance `quality`.
fn invent(seed: u64, sentences: usize, quality: f64, is_raw: bool) -> TestText {
    let mut random = StdRng::seed_from_u64(seed);
    let spell = |random: &mut StdRng| {
        (0..random.random_range(2..9))
            .map(|_| random.random_range('a'..='z'))
            .collect()
    };
    let vocabulary: Vec<String> = (0..2000).map(|_| spell(&mut random)).collect();
    // A word's frequency falls with its rank, as in Zipf's law.
    let draw =
        |random: &mut StdRng| vocabulary[2000f64.powf(random.random()) as usize - 1].as_str();
    let finish = |words: &[&str]| {
        if is_raw {
            format!("A{}.", words.join(" "))
        } else {
            format!("{} .", words.join(" "))
        }
    };
    let mut text = TestText {
        references: Vec::new(),
        translations: Vec::new(),
    };
    for _ in 0..sentences {
        let mut words: Vec<&str> = (0..random.random_range(6..25))
            .map(|_| draw(&mut random))
            .collect();
        text.references.push(finish(&words));
        for word in &mut words {
            if !random.random_bool(quality) {
                *word = draw(&mut random);
            }
        }
        text.translations.push(finish(&words));
    }
    text
}

/// Runs the checks on the text, and returns the signature that BLEU gets.
fn judge(text: &TestText, purpose: Purpose) -> Result<String> {
    let references = text
        .references
        .iter()
        .map(|line| vec![line.clone()])
        .collect();
    let corpus = Corpus {
        references,
        ..Corpus::default()
    };
    let translations: Vec<Hypothesis> = text
        .translations
        .iter()
        .map(|line| line.as_str().into())
        .collect();
    let mut scoring = Scoring::open("bleu");
    accept_references(&scoring, &corpus, "references".as_ref())?;
    accept(&mut scoring, &corpus, translations, purpose)?;
    Ok(MetricSet::new(&scoring)?.signatures(1).remove(0))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, ..crate::util::testing::seeded() })]

    #[test]
    fn any_system_is_scored_under_the_settings_of_its_references(
        seed: u64,
        sentences in prop_oneof![1..8usize, 8..80usize],
        quality in prop_oneof![Just(0.0), 0.0..0.2, 0.2..1.0],
        is_raw: bool,
    ) {
        let signature = judge(&invent(seed, sentences, quality, is_raw), Purpose::Scoring).unwrap();
        let expected = if is_raw { "tok:13a|nrefs" } else { "tok:none|nrefs" };
        prop_assert!(signature.contains(expected), "{signature}");
    }

    #[test]
    fn a_weak_system_is_tuned(
        seed: u64,
        sentences in prop_oneof![Just(5), 5..80usize],
        quality in 0.25..0.6,
    ) {
        judge(&invent(seed, sentences, quality, false), Purpose::Tuning).unwrap();
    }

    #[test]
    fn a_lost_line_is_found(seed: u64, lost in 0..30usize, quality in 0.6..1.0) {
        let mut text = invent(seed, 40, quality, false);
        text.translations[lost..].rotate_left(1);
        let error = judge(&text, Purpose::Scoring).unwrap_err();
        prop_assert!(error.problem().contains("1 line(s) later"));
    }

    #[test]
    fn sorted_lines_are_found(seed: u64, quality in 0.6..1.0) {
        let mut text = invent(seed, 40, quality, false);
        text.translations.sort();
        let error = judge(&text, Purpose::Scoring).unwrap_err();
        prop_assert!(error.to_string().contains("--waive line-order"));
    }
}
