//! This file puts scores and forecasts into words.

use super::table::Cell;
use crate::analysis::{Study, list_in_words};
use crate::metric::MetricSet;
use crate::run::Run;
use crate::search::{FeatureVerdict, TEST_SENTENCES};
use std::fmt::Display;

/// Lists each metric's title, followed by what `describe` gives for that metric's position.
pub fn each_metric<T: Display>(metrics: &MetricSet, describe: impl Fn(usize) -> T) -> String {
    let parts: Vec<String> = (0..metrics.len())
        .map(|metric| format!("{} {}", metrics.title(metric), describe(metric)))
        .collect();
    parts.join(", ")
}

/// Gives a text such as `BLEU 31.20, RIBES 81.44`.
pub fn scores(metrics: &MetricSet, scores: &[f64]) -> String {
    let mut parts = Vec::new();
    for metric in (0..metrics.len()).filter(|&metric| !scores[metric].is_nan()) {
        let score = Cell::of_metric(metrics, metric, scores[metric]);
        parts.push(format!("{} {score}", metrics.title(metric)));
    }
    parts.join(", ")
}

/// Gives a text such as `p = 0.031` or `p < 0.001`.
pub fn p_value(p: f64) -> String {
    let shown = Cell::P(p).to_string();
    match shown.strip_prefix('<') {
        Some(bound) => format!("p < {bound}"),
        None => format!("p = {shown}"),
    }
}

/// Says which methods of a comparison are not the published ones that their names suggest.
pub fn corrections(study: &Study) -> Option<String> {
    let methods = study.corrected_methods();
    if !study.is_comparison || methods.is_empty() {
        return None;
    }
    let methods = list_in_words(&methods);
    Some(format!(
        "pmo's corrections to the textbook form were on for {methods}."
    ))
}

/// This is one fact with its label. It is printed as `label: text`.
#[derive(serde::Serialize)]
pub struct LabelledLine {
    pub label: String,
    pub text: String,
}

impl Display for LabelledLine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {}", self.label, self.text)
    }
}

/// Says what a point is expected to score on new text, if the run has a forecast for it.
pub fn forecast(run: &Run, iteration: usize) -> Option<LabelledLine> {
    let folds = run.manifest.forecast.as_ref()?.folds;
    let expected = run.expected(iteration)?;
    let mut text = each_metric(run.metrics(), |metric| {
        let scale = run.metrics().display_scale(metric);
        let margin = |margins: &[f64]| match margins.get(metric) {
            Some(margin) => format!(" ± {:.2}", scale * margin),
            None => String::new(),
        };
        let score = scale * expected.scores[metric];
        let mut text = format!("{score:.2}{}", margin(&expected.margins));
        if iteration > 0 {
            let change = scale * expected.changes[metric];
            let change_margin = margin(&expected.change_margins);
            text += &format!(" ({change:+.2}{change_margin} against the start)");
        }
        text
    });
    if !expected.margins.is_empty() {
        text += &format!("; 90% intervals for {TEST_SENTENCES} sentences");
    }
    let label = format!("expected on new text, by {folds}-fold cross-validation");
    Some(LabelledLine { label, text })
}

/// Says whether a feature was kept, and what it gained on the first metric in cross-validation.
pub fn verdict(run: &Run, verdict: Option<&FeatureVerdict>) -> String {
    let Some(verdict) = verdict else {
        return "not cross-validated".to_owned();
    };
    let metrics = run.metrics();
    let outcome = if verdict.is_kept { "kept" } else { "left out" };
    let change = Cell::change(metrics, 0, verdict.changes[0]);
    let margin = Cell::of_metric(metrics, 0, verdict.margins[0]);
    format!("{outcome} ({} {change} ± {margin})", metrics.title(0))
}
