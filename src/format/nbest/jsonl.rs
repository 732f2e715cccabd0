//! This dialect has one JSON object on each line, such as `{"id": 0, "text": "...", "features":
//! {"lm": -3.2}, "metrics": {"comet": 0.81}}`.

use super::dense_columns::DenseColumns;
use super::json::{self, JsonObject};
use super::part::{EntryValues, PartBuilder};
use super::{ExpectedList, Totals};
use crate::util::error::{Error, Result, excerpt, refuse};
use serde_json::Value;

pub const EXAMPLE: &str = r#"{"id": 0, "text": "a dog", "features": {"lm": -3.2}}"#;
/// A number under an unknown key is not used, so the user is warned of it. These keys are known,
/// and cause no warning. `position` is among them because pmo's own output has it.
const KEYS: [&str; 5] = ["id", "text", "features", "metrics", "position"];

/// Yields the entries of the object under `key`, which is `features` or `metrics`.
fn named_values<'a>(
    record: &'a JsonObject,
    key: &str,
) -> Result<impl Iterator<Item = (&'a String, &'a Value)>> {
    let values = match record.get(key) {
        Some(Value::Object(values)) => Some(values),
        Some(other) => refuse!(
            format!(
                "`{key}` has the value {}, which is not an object",
                excerpt(&other.to_string())
            ),
            r#"give each number a name, as in "{key}": {{"name": 0.5}}"#
        ),
        None => None,
    };
    Ok(values.into_iter().flatten())
}

/// Tells whether this line's id is a string that is no number. The first line decides for the list.
pub fn has_string_id(record: &JsonObject) -> bool {
    record
        .get("id")
        .is_some_and(|id| id.is_string() && json::whole_number(id).is_none())
}

/// Returns the hypotheses that `--json --top K` has printed for a sentence, if the record is such a
/// line.
fn runners_up(record: &JsonObject) -> Option<Vec<JsonObject>> {
    let hypotheses: Vec<JsonObject> = record
        .get("top")?
        .as_array()?
        .iter()
        .map(JsonObject::of)
        .collect::<Option<_>>()?;
    let have_texts = hypotheses
        .iter()
        .all(|hypothesis| hypothesis.get("text").is_some());
    if hypotheses.is_empty() || !have_texts {
        return None;
    }
    Some(hypotheses)
}

fn lacks_key(record: &JsonObject, key: &str) -> Error {
    let has_arrays = record.iter().any(|(_, value)| value.is_array());
    let hint = if has_arrays {
        ", not for each sentence"
    } else {
        ""
    };
    Error::new(format!(
        "the object has {}, but no value for `{key}`",
        record.describe_keys()
    ))
    .remedy(format!(
        "write one object for each hypothesis{hint}: {EXAMPLE}"
    ))
}

pub fn parse(
    line: &str,
    has_string_ids: bool,
    columns: &DenseColumns,
    entries: &mut PartBuilder,
) -> Result<()> {
    let record = json::object(line)?;
    let Some(id) = record.get("id") else {
        let key = if record.get("text").is_none() {
            "text"
        } else {
            "id"
        };
        return Err(lacks_key(&record, key));
    };
    let id = sentence_number(id, has_string_ids, entries)?;
    let Some(hypotheses) = runners_up(&record) else {
        return push(id, &record, columns, entries);
    };
    for hypothesis in &hypotheses {
        push(id, hypothesis, columns, entries)?;
    }
    Ok(())
}

/// Returns the number of the sentence with this id. String ids are numbered as they first come.
fn sentence_number(id: &Value, has_string_ids: bool, entries: &mut PartBuilder) -> Result<usize> {
    if has_string_ids {
        let Some(id) = id.as_str() else {
            refuse!(
                format!(
                    "`id` has the value {}, but the first line's is a string",
                    excerpt(&id.to_string())
                ),
                "write every id in quotes"
            )
        };
        let (number, _) = entries.string_ids.insert_full(id.to_owned());
        return Ok(number);
    }
    let Some(number) = json::whole_number(id) else {
        refuse!(
            format!(
                "`id` has the value {}, but must be a whole number from 0",
                excerpt(&id.to_string())
            ),
            "number the sentences in the order of the references; ids may be strings if the first \
             is no number"
        )
    };
    Ok(number)
}

fn push(
    id: usize,
    record: &JsonObject,
    columns: &DenseColumns,
    entries: &mut PartBuilder,
) -> Result<()> {
    let text = record
        .get("text")
        .ok_or_else(|| lacks_key(record, "text"))?;
    let expected = entries.expected;
    let row = &mut entries.row;
    let total_key = if record.get("total").is_some() {
        "total"
    } else {
        "score"
    };
    row.total = record.get(total_key).and_then(Value::as_f64);
    columns.reset(row);
    if !expected.text_only {
        read_features(record, columns, row)?;
        let is_read = |key: &str| {
            let is_total =
                expected.totals == Totals::Required && total_key.eq_ignore_ascii_case(key);
            is_total || KEYS.iter().any(|known| known.eq_ignore_ascii_case(key))
        };
        record.warn_of_unused_numbers(is_read, r#"to weigh them, put them under "features""#);
    }
    read_metrics(record, &expected, row)?;
    if expected.structure {
        read_structure(record, row)?;
    }
    entries.push(id, &json::text(text, "text", &expected)?)
}

/// Reads the features. The values of an array are named as in `tm_0` and `tm_1`.
fn read_features(record: &JsonObject, columns: &DenseColumns, row: &mut EntryValues) -> Result<()> {
    let mut in_arrays = 0;
    for (name, value) in named_values(record, "features")? {
        if let Value::Array(values) = value {
            in_arrays += values.len();
            crate::format::check_dense(name, in_arrays)?;
            for (index, value) in values.iter().enumerate() {
                columns.assign(&format!("{name}_{index}"), json::feature(value, name)?, row);
            }
        } else {
            columns.assign(name, json::feature(value, name)?, row);
        }
    }
    Ok(())
}

/// Reads the precomputed metrics that are expected. A missing value is refused, unless the metric
/// is in `expected.unused`, in which case it becomes NaN.
fn read_metrics(record: &JsonObject, expected: &ExpectedList, row: &mut EntryValues) -> Result<()> {
    for wanted in expected.listed {
        let found =
            named_values(record, "metrics")?.find(|(name, _)| name.to_lowercase() == *wanted);
        if expected.unused.contains(wanted) {
            let value = found.and_then(|(_, value)| value.as_f64());
            row.listed.push(value.unwrap_or(f64::NAN));
            continue;
        }
        let Some((name, value)) = found else {
            refuse!(
                "the metric `{wanted}` has no value here",
                "give it on every line, or compute it with --external"
            )
        };
        row.listed.push(json::number(value, name)?);
    }
    Ok(())
}

fn read_structure(record: &JsonObject, row: &mut EntryValues) -> Result<()> {
    for key in ["alignment", "tree"] {
        match record.get(key) {
            Some(Value::String(column)) => row.add_structure(column),
            Some(other) => refuse!(
                format!(
                    "`{key}` has the value {}, which is not text",
                    excerpt(&other.to_string())
                ),
                r#"write it as in "alignment": "0-0 1-2 2-1" or "tree": "[root [V bark]]""#
            ),
            None => {}
        }
    }
    Ok(())
}

/// Returns the names of the precomputed metrics on a line, in lower case.
pub fn metric_names(line: &str) -> Option<Vec<String>> {
    let record = json::object(line).ok()?;
    let metrics = named_values(&record, "metrics").ok()?;
    Some(metrics.map(|(name, _)| name.to_lowercase()).collect())
}
