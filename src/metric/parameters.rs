//! This file reads a metric's settings, which are typed as `name:key=value:key=value`.

use crate::util::error::{Result, refuse};
use crate::util::names::suggest;
use std::ops::RangeInclusive;

/// This is a setting that a metric has read.
struct Asked {
    key: &'static str,
    value: String,
    choices: String,
}

/// This holds a metric's typed settings and records which ones the metric reads, from which its
/// signature and its help are made.
#[derive(Default)]
pub struct Parameters {
    typed: Vec<(String, String)>,
    asked: Vec<Asked>,
    /// These keys were given to `take_choice`. They are kept so that a misspelt key can be
    /// corrected.
    taken: Vec<&'static str>,
    /// This text ends the signature.
    notes: String,
}

impl Parameters {
    pub fn parse<'a>(settings: impl Iterator<Item = &'a str>) -> Result<Self> {
        let pair = |setting: &str| match setting.split_once('=') {
            Some((key, value)) => Ok((key.to_owned(), value.to_owned())),
            None => refuse!(
                "the metric setting `{setting}` has no value",
                "write it as in `ribes:alpha=0.25`"
            ),
        };
        Ok(Self {
            typed: settings.map(pair).collect::<Result<_>>()?,
            ..Self::default()
        })
    }

    fn typed(&self, key: &str) -> Option<&str> {
        self.typed
            .iter()
            .rfind(|(typed, _)| typed == key)
            .map(|(_, value)| value.as_str())
    }

    pub fn is_typed(&self, key: &str) -> bool {
        self.typed(key).is_some()
    }

    pub fn number(
        &mut self,
        key: &'static str,
        default: f64,
        allowed: RangeInclusive<f64>,
    ) -> Result<f64> {
        let value = self
            .typed(key)
            .map_or(Some(default), |text| text.parse().ok());
        let Some(value) = value.filter(|value| allowed.contains(value)) else {
            refuse!(
                "the metric setting `{key}` is out of range or no number",
                format!(
                    "give a number from {} to {}",
                    allowed.start(),
                    allowed.end()
                )
            )
        };
        self.asked.push(Asked {
            key,
            value: value.to_string(),
            choices: String::new(),
        });
        Ok(value)
    }

    pub fn count(
        &mut self,
        key: &'static str,
        default: usize,
        allowed: RangeInclusive<usize>,
    ) -> Result<usize> {
        let value = self.number(
            key,
            default as f64,
            *allowed.start() as f64..=*allowed.end() as f64,
        )?;
        if value.fract() != 0.0 {
            refuse!(
                "the metric setting `{key}` is {value}",
                "give a whole number"
            );
        }
        Ok(value as usize)
    }

    /// Reads a setting as text, which the caller must check.
    pub fn text(&mut self, key: &'static str, default: &str) -> String {
        let value = self.typed(key).unwrap_or(default).to_owned();
        self.asked.push(Asked {
            key,
            value: value.clone(),
            choices: String::new(),
        });
        value
    }

    /// Reads a setting that names one of these choices. The first choice is the default.
    pub fn choice<T: Copy>(&mut self, key: &'static str, choices: &[(&str, T)]) -> Result<T> {
        let names = || choices.iter().map(|choice| choice.0);
        let value = self.typed(key).unwrap_or(choices[0].0).to_owned();
        let Some(&(_, chosen)) = choices.iter().find(|choice| choice.0 == value) else {
            refuse!(
                "the metric setting `{key}` cannot be `{value}`",
                format!("{}", suggest(&value, names()))
            )
        };
        self.asked.push(Asked {
            key,
            value,
            choices: names().skip(1).map(|name| format!("|{name}")).collect(),
        });
        Ok(chosen)
    }

    /// Reads a setting that has no default, and leaves it out of the signature. The caller puts it
    /// there itself.
    pub fn take_choice<T: Copy>(
        &mut self,
        key: &'static str,
        choices: &[(&str, T)],
    ) -> Result<Option<T>> {
        let chosen = if self.is_typed(key) {
            Some(self.choice(key, choices)?)
        } else {
            None
        };
        self.asked.retain(|asked| asked.key != key);
        self.typed.retain(|(typed, _)| typed != key);
        self.taken.push(key);
        Ok(chosen)
    }

    /// Adds to the signature something that decides the score but is not a setting.
    pub fn note(&mut self, key: &str, value: &str) {
        self.notes += &format!("|{key}:{value}");
    }

    /// Builds the metric's signature, and refuses any typed setting that the metric never asked
    /// for.
    pub fn into_signature(self, metric: &str) -> Result<String> {
        let asked_keys: Vec<&str> = self.asked.iter().map(|asked| asked.key).collect();
        for (key, _) in &self.typed {
            if !asked_keys.contains(&key.as_str()) {
                let suggestion = suggest(key, asked_keys.iter().chain(&self.taken).copied());
                refuse!("{metric} has no setting `{key}`", "{suggestion}");
            }
        }
        let mut signature = metric.to_owned();
        for asked in &self.asked {
            signature += &format!("|{}:{}", asked.key, asked.value);
        }
        Ok(signature + &self.notes)
    }

    pub fn into_help(self) -> Vec<String> {
        self.asked
            .iter()
            .map(|asked| format!("{}={}{}", asked.key, asked.value, asked.choices))
            .collect()
    }
}
