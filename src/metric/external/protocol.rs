//! This file defines what is written to a metric's program, and how many numbers it answers with.

use crate::metric::meteor::{MeteorFormula, STATISTICS};
use crate::util::logging::warn_once;
use serde::Serialize;

#[derive(Clone, Copy, Serialize)]
pub struct ScoreRequest<'a> {
    pub source: &'a str,
    pub hypothesis: &'a str,
    pub references: &'a [String],
}

#[derive(Clone)]
pub enum MetricProtocol {
    /// The program gets one JSON object on each line, and an empty line after each batch.
    Json { numbers: usize },
    /// Meteor's program runs in its `-stdio` mode.
    Meteor {
        arguments: Vec<String>,
        formula: MeteorFormula,
    },
}

/// Formats one text of a request to Meteor, which splits a request at `|||` and has no way to quote
/// it.
fn meteor_column(text: &str) -> String {
    if text.contains("|||") {
        warn_once("bars for Meteor", || {
            "Meteor cannot read `|||` in a sentence, and gets `¦¦¦` in its place".to_owned()
        });
    }
    format!(" ||| {}", text.replace("|||", "¦¦¦"))
}

impl MetricProtocol {
    /// Returns how many numbers the answer to one request has.
    pub fn numbers(&self) -> usize {
        match self {
            Self::Json { numbers } => *numbers,
            Self::Meteor { .. } => STATISTICS,
        }
    }

    pub(super) fn line(&self, request: &ScoreRequest) -> String {
        match self {
            Self::Json { .. } => {
                serde_json::to_string(request).expect("requests are plain text") + "\n"
            }
            Self::Meteor { .. } => {
                let mut line = "SCORE".to_owned();
                if request.references.is_empty() {
                    line += &meteor_column("");
                }
                for reference in request.references {
                    line += &meteor_column(reference);
                }
                line + &meteor_column(request.hypothesis) + "\n"
            }
        }
    }

    pub(super) fn end_of_batch(&self) -> &'static str {
        if matches!(self, Self::Json { .. }) {
            "\n"
        } else {
            ""
        }
    }

    /// Builds a request to score the sum of these answers, and gives the score that pmo expects for
    /// it. Only Meteor's program can score sums.
    pub(super) fn cross_check(&self, answers: &[f64]) -> Option<(String, f64)> {
        let Self::Meteor { formula, .. } = self else {
            return None;
        };
        let sum = |column| answers.iter().skip(column).step_by(STATISTICS).sum();
        let sums: Vec<f64> = (0..STATISTICS).map(sum).collect();
        let words: Vec<String> = sums.iter().map(f64::to_string).collect();
        Some((
            format!("EVAL ||| {}\n", words.join(" ")),
            formula.score(&sums),
        ))
    }

    pub(super) fn remedy(&self) -> String {
        let answer = match self {
            Self::Json { numbers: 1 } => "one number".to_owned(),
            Self::Json { numbers } => {
                format!("a line of the {numbers} statistics that --external-score names")
            }
            Self::Meteor { .. } => {
                return "check that the jar is Meteor 1.5, and that its `data` folder of \
                        paraphrase tables lies beside it; --external-timeout gives it longer"
                    .to_owned();
            }
        };
        format!(
            "it must print {answer} for each JSON line, none for an empty line, and flush at each \
             empty line; --external-timeout gives it longer"
        )
    }
}
