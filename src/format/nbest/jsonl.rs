//! Lines such as `{"id": 0, "text": "...", "features": {"lm": -3.2}, "metrics": {"comet": 0.81}}`.

use super::features::check_value;
use super::{DenseColumns, Expected, Row};
use crate::text::squeeze;
use crate::util::error::{Result, excerpt, refuse};
use serde::Deserialize;
use serde_json::{Map, Value};
use std::borrow::Cow;

#[derive(Deserialize)]
struct Record<'a> {
    id: usize,
    #[serde(borrow)]
    text: Cow<'a, str>,
    #[serde(default)]
    features: Map<String, Value>,
    #[serde(default)]
    metrics: Map<String, Value>,
}

fn number(value: &Value, name: &str) -> Result<f64> {
    match value.as_f64() {
        Some(number) => check_value(number as f32, name).map(|_| number),
        None => {
            refuse!("`{}` has the value {}, which is not a number", excerpt(name), excerpt(&value.to_string()); "write a finite number, without quotes")
        }
    }
}

pub fn parse<'a>(
    line: &'a str,
    expected: &Expected,
    columns: &DenseColumns,
    row: &mut Row,
) -> Result<(usize, Cow<'a, str>)> {
    let record: Record = match serde_json::from_str(line) {
        Ok(record) => record,
        Err(cause) => refuse!("{}", cause.to_string().replace("line 1 ", "");
            r#"write one object a line, with finite numbers: {{"id": 0, "text": "...", "features": {{"lm": -3.2}}}}"#),
    };
    columns.reset(row);
    let mut in_arrays = 0;
    for (name, value) in record.features.iter().filter(|_| !expected.text_only) {
        match value {
            Value::Array(values) => {
                in_arrays += values.len();
                crate::format::check_dense(name, in_arrays)?;
                for (index, value) in values.iter().enumerate() {
                    columns.assign(&format!("{name}_{index}"), number(value, name)? as f32 + 0.0, row);
                }
            }
            _ => columns.assign(name, number(value, name)? as f32 + 0.0, row),
        }
    }
    row.listed.clear();
    for wanted in expected.listed {
        match record.metrics.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted)) {
            Some((name, value)) => row.listed.push(number(value, name)?),
            None => {
                refuse!("the metric `{wanted}` has no value here"; "give it on every line, or compute it with --external")
            }
        }
    }
    Ok((record.id, squeeze(&record.text).into_owned().into()))
}

pub fn metric_names(line: &str) -> Option<Vec<String>> {
    Some(serde_json::from_str::<Record>(line).ok()?.metrics.keys().map(|name| name.to_lowercase()).collect())
}
