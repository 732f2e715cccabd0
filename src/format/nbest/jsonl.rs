//! Lines such as `{"id": 0, "text": "...", "features": {"lm": -3.2}, "metrics": {"comet": 0.81}}`.

use super::Totals;
use super::dense_columns::DenseColumns;
use super::json::{self, Object};
use super::part::PartBuilder;
use crate::util::error::{Error, Result, excerpt, refuse};
use serde_json::Value;

pub const EXAMPLE: &str = r#"{"id": 0, "text": "a dog", "features": {"lm": -3.2}}"#;
/// `position` is in what pmo prints, and no feature.
const KEYS: [&str; 5] = ["id", "text", "features", "metrics", "position"];

/// The entries of `features` or of `metrics`.
fn named_values<'a>(
    record: &'a Object,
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

/// Whether this line's id is a string that is no number. The first line decides for the list.
pub fn has_string_id(record: &Object) -> bool {
    record
        .get("id")
        .is_some_and(|id| id.is_string() && json::whole_number(id).is_none())
}

/// The hypotheses that `--json --top K` has printed for a sentence, if the record is such a line.
fn runners_up(record: &Object) -> Option<Vec<Object>> {
    let hypotheses: Vec<Object> = record
        .get("top")?
        .as_array()?
        .iter()
        .map(Object::of)
        .collect::<Option<_>>()?;
    let have_texts = hypotheses
        .iter()
        .all(|hypothesis| hypothesis.get("text").is_some());
    (have_texts && !hypotheses.is_empty()).then_some(hypotheses)
}

fn lacks_key(record: &Object, key: &str) -> Error {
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
        return Err(lacks_key(
            &record,
            if record.get("text").is_none() {
                "text"
            } else {
                "id"
            },
        ));
    };
    let id = match (
        id.as_str().filter(|_| has_string_ids),
        json::whole_number(id),
    ) {
        (Some(id), _) => entries.string_ids.insert_full(id.to_owned()).0,
        (None, Some(id)) if !has_string_ids => id,
        _ if has_string_ids => {
            refuse!(
                format!(
                    "`id` has the value {}, but the first line's is a string",
                    excerpt(&id.to_string())
                ),
                "write every id in quotes"
            )
        }
        _ => refuse!(
            format!(
                "`id` has the value {}, but must be a whole number from 0",
                excerpt(&id.to_string())
            ),
            "number the sentences in the order of the references; ids may be strings if the first \
             is no number"
        ),
    };
    match runners_up(&record) {
        Some(hypotheses) => hypotheses
            .iter()
            .try_for_each(|hypothesis| push(id, hypothesis, columns, entries)),
        None => push(id, &record, columns, entries),
    }
}

fn push(
    id: usize,
    record: &Object,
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
        let read_total = (expected.totals == Totals::Required).then_some(&total_key);
        let is_read = |key: &str| {
            KEYS.iter()
                .chain(read_total)
                .any(|known| known.eq_ignore_ascii_case(key))
        };
        record.warn_of_unused_numbers(is_read, r#"to weigh them, put them under "features""#);
    }
    for wanted in expected.listed {
        match named_values(record, "metrics")?.find(|(name, _)| name.to_lowercase() == *wanted) {
            found if expected.unused.contains(wanted) => row.listed.push(
                found
                    .and_then(|(_, value)| value.as_f64())
                    .unwrap_or(f64::NAN),
            ),
            Some((name, value)) => row.listed.push(json::number(value, name)?),
            None => {
                refuse!(
                    "the metric `{wanted}` has no value here",
                    "give it on every line, or compute it with --external"
                )
            }
        }
    }
    for key in ["alignment", "tree"]
        .into_iter()
        .filter(|_| expected.structure)
    {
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
    entries.push(id, &json::text(text, "text", &expected)?)
}

pub fn metric_names(line: &str) -> Option<Vec<String>> {
    let record = json::object(line).ok()?;
    Some(
        named_values(&record, "metrics")
            .ok()?
            .map(|(name, _)| name.to_lowercase())
            .collect(),
    )
}
