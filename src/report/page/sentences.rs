//! This file gathers the translations of the development set that the page compares.

use crate::analysis::Study;
use crate::metric::MetricSet;
use crate::report::figures::decode_key;
use indexmap::IndexMap;
use serde_json::{Value, json};

/// The page holds at most this many sentences. It leaves out those whose scores differ least.
const MAX_SENTENCES: usize = 2000;

/// This holds the distinct translations of one sentence.
#[derive(Default)]
struct SentenceVariants<'a> {
    /// Each text has its scores here, as people see them.
    scores: IndexMap<&'a str, Vec<f64>>,
    /// Each decode has the position of its text here.
    chosen: Vec<usize>,
}

impl<'a> SentenceVariants<'a> {
    fn of(study: &'a Study, sentence: usize) -> Self {
        let mut variants = Self::default();
        for output in study.runs.iter().flat_map(|own| own.development.values()) {
            let entry = variants.scores.entry(&output.texts[sentence]);
            variants.chosen.push(entry.index());
            entry.or_insert_with(|| shown_scores(study.metrics(), &output.rows[sentence]));
        }
        variants
    }

    /// Gives the largest distance of any translation's scores from the first one's. `shares`
    /// weighs the metrics.
    fn spread(&self, shares: &[f64]) -> f64 {
        let first = &self.scores[0];
        let distance = |scores: &Vec<f64>| -> f64 {
            (0..shares.len())
                .filter(|&at| !scores[at].is_nan())
                .map(|at| shares[at] * (scores[at] - first[at]).abs())
                .sum()
        };
        self.scores.values().map(distance).fold(0.0, f64::max)
    }
}

/// Scores one sentence in the scale that people see, to two decimals.
fn shown_scores(metrics: &MetricSet, statistics: &[f64]) -> Vec<f64> {
    let scores = metrics.reported_sentence_scores(statistics);
    scores
        .iter()
        .enumerate()
        .map(|(metric, score)| (100.0 * metrics.display_scale(metric) * score).round() / 100.0)
        .collect()
}

/// Gives the number of a sentence's line, and its set if that has a name, as in `3 of talks`.
fn line_of(study: &Study, sentence: usize) -> Value {
    match study.corpus.set_of(sentence) {
        Some(set) => json!(format!(
            "{} of {}",
            sentence - set.sentences.start + 1,
            set.name
        )),
        None => json!(sentence + 1),
    }
}

/// Gives each sentence's distinct translations with their scores, and says which of them each
/// decode chose. Gives nothing if the study has no scores by sentence.
pub fn describe(study: &Study) -> Option<Value> {
    if !study.development().has_sentence_scores {
        return None;
    }
    let metrics = study.metrics();
    let mut keys = Vec::new();
    for studied in &study.runs {
        keys.extend(
            studied
                .development
                .keys()
                .map(|&at| decode_key(studied, at)),
        );
    }
    // A difference in a metric's shown score is divided by that metric's range, such as 100 for
    // BLEU, so that metrics of any scale count alike.
    let shares: Vec<f64> = (0..metrics.len())
        .map(|metric| study.points_per_gain(metric).recip())
        .collect();
    let mut differing = Vec::new();
    for sentence in 0..study.corpus.len() {
        let variants = SentenceVariants::of(study, sentence);
        let spread = variants.spread(&shares);
        if spread > 0.0 {
            differing.push((spread, sentence, variants));
        }
    }
    differing.sort_by(|(a, ..), (b, ..)| b.total_cmp(a));
    let mut sentences = Vec::new();
    for (_, sentence, variants) in differing.iter().take(MAX_SENTENCES) {
        sentences.push(json!({
            "line": line_of(study, *sentence),
            "source": study.corpus.source(*sentence),
            "reference": study.corpus.references[*sentence].first(),
            "variants": variants.scores.iter().collect::<Vec<_>>(),
            "chosen": variants.chosen,
        }));
    }
    Some(json!({
        "metrics": (0..metrics.len()).map(|at| metrics.title(at)).collect::<Vec<_>>(),
        "shares": shares,
        "keys": keys,
        "is_whole": differing.len() <= MAX_SENTENCES,
        "sentences": sentences,
    }))
}
