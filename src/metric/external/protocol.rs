//! What is written to a metric's program, and how many numbers it answers with.

use super::Request;
use crate::metric::meteor;
use crate::util::logging::warn_once;

pub enum Protocol {
    /// One JSON object a line, and an empty line after each batch.
    Json { numbers: usize },
    /// The `-stdio` mode of Meteor's program.
    Meteor {
        arguments: Vec<String>,
        formula: meteor::Formula,
    },
}

/// Meteor parts a request at `|||`, and has no way to quote it.
fn meteor_column(text: &str) -> String {
    if text.contains("|||") {
        warn_once("bars for Meteor", || {
            "Meteor cannot read `|||` in a sentence, and gets `¦¦¦` in its place".to_owned()
        });
    }
    format!(" ||| {}", text.replace("|||", "¦¦¦"))
}

impl Protocol {
    /// In the answer to one request.
    pub fn numbers(&self) -> usize {
        match self {
            Self::Json { numbers } => *numbers,
            Self::Meteor { .. } => meteor::STATISTICS,
        }
    }

    pub(super) fn line(&self, request: &Request) -> String {
        match self {
            Self::Json { .. } => {
                serde_json::to_string(request).expect("requests are plain text") + "\n"
            }
            Self::Meteor { .. } => {
                let blank = request.references.is_empty().then_some("");
                let texts = request
                    .references
                    .iter()
                    .map(String::as_str)
                    .chain(blank)
                    .chain([request.hypothesis]);
                format!("SCORE{}\n", texts.map(meteor_column).collect::<String>())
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

    /// Where the program scores sums too: a request for the sum of these answers, and the score
    /// that pmo gives it.
    pub(super) fn cross_check(&self, answers: &[f64]) -> Option<(String, f64)> {
        let Self::Meteor { formula, .. } = self else {
            return None;
        };
        let sum = |column| {
            answers
                .iter()
                .skip(column)
                .step_by(meteor::STATISTICS)
                .sum()
        };
        let sums: Vec<f64> = (0..meteor::STATISTICS).map(sum).collect();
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
