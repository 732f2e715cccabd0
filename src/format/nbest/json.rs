//! The dialects that have one JSON object on each line share these helpers.

use super::features::check_value;
use crate::text::squeeze;
use crate::util::error::{Error, Result, excerpt, refuse};
use crate::util::logging::warn_once;
use indexmap::IndexMap;
use regex::Regex;
use rustc_hash::FxBuildHasher;
use serde_json::Value;
use std::borrow::Cow;
use std::sync::LazyLock;

pub struct JsonObject(IndexMap<String, Value, FxBuildHasher>);

/// This matches a key whose value, or a number in whose array, is not finite, as Python and C spell
/// such numbers.
static NOT_FINITE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""([^"\\]*)"\s*:[-+.,\[\]\seE0-9]*?(-?(?:NaN|nan|Infinity|inf))"#)
        .expect("a fixed pattern")
});

/// Turns the JSON library's error into one that names the likely mistake and its remedy.
fn explain(line: &str, cause: &serde_json::Error) -> Error {
    let at_fault = cause.column().saturating_sub(1);
    for found in NOT_FINITE.captures_iter(line) {
        if found
            .get(2)
            .is_some_and(|value| value.range().contains(&at_fault))
        {
            return Error::new(format!(
                "`{}` has the value {}, which is not a finite number",
                excerpt(&found[1]),
                &found[2]
            ))
            .remedy("mend the model behind it, for example by flooring zero probabilities");
        }
    }
    let detail = cause.to_string().replace("line 1 ", "");
    let (problem, remedy) = if cause.is_eof() {
        (
            "the line ends inside its JSON object",
            "keep each object on one line; if the list is truncated, write it again",
        )
    } else if !line.trim_ascii_start().starts_with('{') {
        (
            "the line is not a JSON object, as the first is",
            "keep log lines and other text out of the list",
        )
    } else if detail.contains("surrogate") || detail.contains("end of hex escape") {
        (
            "a text has half a surrogate pair, which is no character",
            "the text was cut inside a character, or decoded wrongly; drop the half before \
             writing, as text.encode(\"utf-8\", \"ignore\").decode() does in Python",
        )
    } else {
        (
            "the line is not one valid JSON object",
            "write each line with a JSON library, as with Python's json.dumps",
        )
    };
    Error::new(format!(
        "{problem} ({}): `{}`",
        excerpt(&detail),
        excerpt(line)
    ))
    .remedy(remedy)
}

pub fn object(line: &str) -> Result<JsonObject> {
    serde_json::from_str(line)
        .map(JsonObject)
        .map_err(|cause| explain(line, &cause))
}

fn holds_number(value: &Value) -> bool {
    match value {
        Value::Array(values) => values.iter().any(holds_number),
        Value::Object(values) => values.values().any(holds_number),
        other => other.is_number(),
    }
}

fn quoted<'a>(keys: impl Iterator<Item = &'a String>) -> String {
    keys.take(10)
        .map(|key| format!("`{}`", excerpt(key)))
        .collect::<Vec<_>>()
        .join(", ")
}

impl JsonObject {
    pub fn of(value: &Value) -> Option<Self> {
        Some(Self(value.as_object()?.clone().into_iter().collect()))
    }

    /// Returns the value of a key in any letter case, unless it is null.
    pub fn get(&self, key: &str) -> Option<&Value> {
        let in_any_case = || {
            self.iter()
                .find(|(name, _)| name.eq_ignore_ascii_case(key))
                .map(|(_, value)| value)
        };
        self.0
            .get(key)
            .or_else(in_any_case)
            .filter(|value| !value.is_null())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.0.iter()
    }

    pub fn describe_keys(&self) -> String {
        if self.0.is_empty() {
            "no keys".to_owned()
        } else {
            format!("the keys {}", quoted(self.0.keys()))
        }
    }

    pub fn warn_of_unused_numbers(&self, is_read: impl Fn(&str) -> bool, remedy: &str) {
        let unused = || {
            self.iter()
                .filter(|(key, value)| !is_read(key) && holds_number(value))
                .map(|(key, _)| key)
        };
        if unused().next().is_some() {
            warn_once("unused keys", || {
                format!(
                    "the list's numbers under {} are not used; {remedy}",
                    quoted(unused())
                )
            });
        }
    }
}

/// Reads a whole number. Data frames write whole numbers as `0.0`, and some programs as `"0"`.
pub fn whole_number(value: &Value) -> Option<usize> {
    match value {
        Value::String(text) => text.parse().ok(),
        _ => value
            .as_f64()
            .filter(|number| *number >= 0.0 && number.fract() == 0.0)
            .map(|number| number as usize),
    }
}

pub fn number(value: &Value, name: &str) -> Result<f64> {
    match value.as_f64() {
        Some(number) => check_value(number as f32, name).map(|_| number),
        None => {
            refuse!(
                format!(
                    "`{}` has the value {}, which is not a number",
                    excerpt(name),
                    excerpt(&value.to_string())
                ),
                "write a finite number, without quotes"
            )
        }
    }
}

/// Reads a feature's value. Adding 0 turns -0 into 0.
pub fn feature(value: &Value, name: &str) -> Result<f32> {
    number(value, name).map(|number| number as f32 + 0.0)
}

pub fn text<'a>(
    value: &'a Value,
    key: &str,
    expected: &super::ExpectedList,
) -> Result<Cow<'a, str>> {
    match value.as_str() {
        Some(text) if expected.verbatim => Ok(text.into()),
        Some(text) => Ok(squeeze(text)),
        None => refuse!(
            format!(
                "`{key}` has the value {}, which is not a string",
                excerpt(&value.to_string())
            ),
            "write one hypothesis there, in quotes"
        ),
    }
}
