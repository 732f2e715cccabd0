//! Sockeye's `--output-type json` writes a line for each sentence, with `translations` and their
//! `scores`. A sentence with one hypothesis has only `translation` and `score`. Keys of the input
//! are passed through.

use super::SCORE;
use super::dense_columns::DenseColumns;
use super::json::{self, JsonObject};
use super::part::PartBuilder;
use crate::util::error::{Result, excerpt, refuse};
use serde_json::Value;

const EXAMPLE: &str =
    r#"{"sentence_id": 1, "translations": ["a dog", "dog"], "scores": [0.4, 0.9]}"#;
/// A number under an unknown key is not used, so the user is warned of it. These keys are known,
/// and cause no warning.
const KEYS: [&str; 6] = [
    "sentence_id",
    "id",
    "score",
    "scores",
    "alignment",
    "alignments",
];

/// Tells whether Sockeye wrote this object.
pub fn wrote(record: &JsonObject) -> bool {
    let has = |key: &str| record.get(key).is_some();
    has("translation") && has("sentence_id") || has("translations") && !has("features")
}

fn is_factor_score(key: &str) -> bool {
    key.starts_with("factor") && key.ends_with("_score")
}

/// Returns the number of a line's sentence, from 0. `sentence_id` counts from 1. Without it an `id`
/// counts from 0, and without either the lines are in order.
fn sentence(record: &JsonObject, line_number: usize) -> Result<usize> {
    let Some(value) = record.get("sentence_id") else {
        return Ok(record
            .get("id")
            .and_then(json::whole_number)
            .unwrap_or(line_number - 1));
    };
    match json::whole_number(value).and_then(|id| id.checked_sub(1)) {
        Some(id) => Ok(id),
        None => refuse!(
            format!(
                "`sentence_id` has the value {}, but Sockeye counts from 1",
                excerpt(&value.to_string())
            ),
            "number the sentences from 1, or from 0 under `id`"
        ),
    }
}

/// Parses a line as JSON. Sockeye gives an empty input an infinite score, which JSON cannot hold.
/// Such a hypothesis has no rival, so its score is read as 0.
pub fn object(line: &str) -> Result<JsonObject> {
    json::object(line).or_else(|error| {
        let finite = line
            .replace(r#""score": -Infinity"#, r#""score": 0"#)
            .replace(r#""score": Infinity"#, r#""score": 0"#);
        json::object(&finite).ok().filter(wrote).ok_or(error)
    })
}

pub fn parse(
    line: &str,
    line_number: usize,
    columns: &DenseColumns,
    entries: &mut PartBuilder,
) -> Result<()> {
    let record = object(line)?;
    let id = sentence(&record, line_number)?;
    let expected = entries.expected;
    if !expected.text_only {
        let is_read = |key: &str| {
            KEYS.iter().any(|known| known.eq_ignore_ascii_case(key)) || is_factor_score(key)
        };
        record.warn_of_unused_numbers(is_read, "only `scores` gives features in Sockeye's format");
    }
    // The score of the words comes first, and then one for each target factor.
    let mut push = |text: &Value, scores: &[Value]| {
        columns.reset(&mut entries.row);
        crate::format::check_dense("", scores.len())?;
        if !expected.text_only {
            for (factor, score) in scores.iter().enumerate() {
                let name = if factor == 0 {
                    SCORE.to_owned()
                } else {
                    format!("factor{factor}_score")
                };
                columns.assign(&name, json::feature(score, &name)?, &mut entries.row);
            }
        }
        // Sockeye's score is a cost, so it is negated to make higher better.
        entries.row.total = scores.first().and_then(Value::as_f64).map(|cost| -cost);
        entries.push(id, &json::text(text, "translations", &expected)?)
    };
    match (
        record.get("translations"),
        record.get("scores"),
        record.get("translation"),
    ) {
        (Some(Value::Array(texts)), Some(Value::Array(scores)), _)
            if texts.len() == scores.len() =>
        {
            for (text, score) in texts.iter().zip(scores) {
                match score {
                    Value::Array(factor_scores) => push(text, factor_scores)?,
                    _ => push(text, std::slice::from_ref(score))?,
                }
            }
        }
        (Some(Value::Array(texts)), None, _) => {
            for text in texts {
                push(text, &[])?;
            }
        }
        (None, _, Some(text)) => {
            let of_factors = (1..).map_while(|factor| record.get(&format!("factor{factor}_score")));
            let mut scores = Vec::from_iter(record.get("score").cloned());
            scores.extend(of_factors.cloned());
            push(text, &scores)?;
        }
        _ => {
            refuse!(
                format!(
                    "expected Sockeye's `translations` and as many `scores`; the object has {}",
                    record.describe_keys()
                ),
                format!("write each sentence as {EXAMPLE}")
            )
        }
    }
    Ok(())
}
