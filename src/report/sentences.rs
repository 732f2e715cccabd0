//! The translations of the development set that the page compares.

use super::figures::key;
use crate::analysis::study::Study;
use indexmap::IndexMap;
use serde_json::{Value, json};

/// Keeps the page small; those left out are the sentences whose scores differ least.
const MAX_SENTENCES: usize = 2000;

/// For each sentence its distinct translations with their scores, and which one each decode chose.
pub fn describe(study: &Study) -> Value {
    let metrics = study.metrics();
    let outputs = study.subjects.iter().flat_map(|subject| {
        subject
            .development
            .iter()
            .map(move |(&iteration, output)| (key(subject, iteration), output))
    });
    let (keys, outputs): (Vec<String>, Vec<_>) = outputs.unzip();
    // One point of each metric as a share of its range, so that metrics of any scale count alike.
    let shares: Vec<f64> = (0..metrics.len())
        .map(|at| study.points_per_gain(at).recip())
        .collect();
    let shown =
        |(at, score): (usize, f64)| (100.0 * metrics.display_scale(at) * score).round() / 100.0;
    let describe = |sentence: usize| {
        let mut variants: IndexMap<&str, Vec<f64>> = IndexMap::new();
        let mut chosen = Vec::new();
        for output in &outputs {
            let entry = variants.entry(&output.texts[sentence]);
            chosen.push(entry.index());
            entry.or_insert_with(|| {
                metrics
                    .sentence_scores(&output.rows[sentence])
                    .enumerate()
                    .map(shown)
                    .collect()
            });
        }
        let gap = |scores: &Vec<f64>| -> f64 {
            scores
                .iter()
                .zip(&variants[0])
                .zip(&shares)
                .map(|((a, b), share)| share * (a - b).abs())
                .sum()
        };
        let described = json!({
            "line": sentence + 1,
            "source": study.corpus.source(sentence),
            "reference": study.corpus.references[sentence].first(),
            "variants": variants.iter().collect::<Vec<_>>(),
            "chosen": chosen,
        });
        (variants.values().map(gap).fold(0.0, f64::max), described)
    };
    let mut sentences: Vec<(f64, Value)> = (0..study.corpus.len())
        .map(describe)
        .filter(|(gap, _)| *gap > 0.0)
        .collect();
    sentences.sort_by(|a, b| b.0.total_cmp(&a.0));
    json!({
        "metrics": (0..metrics.len()).map(|at| metrics.title(at)).collect::<Vec<_>>(),
        "shares": shares,
        "keys": keys,
        "is_whole": sentences.len() <= MAX_SENTENCES,
        "sentences": sentences.into_iter().take(MAX_SENTENCES).map(|(_, sentence)| sentence).collect::<Vec<_>>(),
    })
}
