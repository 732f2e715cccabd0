//! This file parses the values of options, and lets a given value replace a setting.

use crate::check::pairing::SERIES_GAP;
use crate::text::corpus::reference_series;
use crate::util::error::{Error, Result};
use crate::util::files;
use crate::util::names::Choice;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use std::path::PathBuf;

/// Puts an error and its remedy on one line, for clap to print.
pub(super) fn complaint(error: Error) -> String {
    error.to_string().replace("\n  remedy:", ";")
}

pub fn path(typed: &str) -> std::result::Result<PathBuf, String> {
    files::resolve(typed).map_err(complaint)
}

/// Parses a choice's name, and lists the choices in the help. Add `ignore_case` to the option.
pub(super) fn choice<T: Choice>() -> impl TypedValueParser<Value = T> {
    let describe = |choice: &T| match choice.about() {
        "" => PossibleValue::new(choice.name()),
        about => PossibleValue::new(choice.name()).help(about),
    };
    PossibleValuesParser::new(T::ALL.iter().map(describe)).map(|typed| {
        *T::ALL
            .iter()
            .find(|choice| choice.name().eq_ignore_ascii_case(&typed))
            .expect("clap has checked the name")
    })
}

pub(super) fn positive(typed: &str) -> std::result::Result<f64, String> {
    match typed.parse() {
        Ok(number) if number > 0.0 && number < 1e9 => Ok(number),
        _ => Err("give a number above 0".to_owned()),
    }
}

pub(super) fn share(typed: &str) -> std::result::Result<f64, String> {
    match typed.parse() {
        Ok(number) if number > 0.0 && number <= 1.0 => Ok(number),
        _ => Err("give a number above 0 and at most 1, as in 0.25".to_owned()),
    }
}

/// Expands each name to its series of files, such as `ref` to `ref0` and `ref1`.
pub fn references(names: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for name in names {
        paths.extend(reference_series(name, |gap| SERIES_GAP.refuse(gap))?);
    }
    Ok(paths)
}

/// Overwrites `setting` if the option was given.
pub(super) fn set<T: Clone>(setting: &mut T, given: &Option<T>) {
    if let Some(value) = given {
        setting.clone_from(value);
    }
}

/// Overwrites an optional `setting` if the option was given.
pub(super) fn set_some<T: Clone>(setting: &mut Option<T>, given: &Option<T>) {
    if given.is_some() {
        setting.clone_from(given);
    }
}
