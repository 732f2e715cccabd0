//! This file holds the parameters that Meteor 1.5 publishes for each task and language.

use crate::util::error::{Result, refuse};
use crate::util::names::suggest;

const TASKS: [&str; 8] = [
    "default",
    "rank",
    "tune",
    "li",
    "universal",
    "adq",
    "hter",
    "util",
];

/// Each row has a language's names, and the number of modules that Meteor has for it.
const LANGUAGES: [(&[&str], usize); 18] = [
    (&["en", "english"], 4),
    (&["cz", "cs", "czech"], 2),
    (&["de", "german"], 3),
    (&["es", "spanish"], 3),
    (&["fr", "french"], 3),
    (&["ru", "russian"], 3),
    (&["ar-bw-red", "arabic-buckwalter-reduced"], 2),
    (&["da", "danish"], 2),
    (&["fi", "finnish"], 2),
    (&["hu", "hungarian"], 2),
    (&["it", "italian"], 2),
    (&["nl", "dutch"], 2),
    (&["no", "norwegian"], 2),
    (&["pt", "portuguese"], 2),
    (&["ro", "romanian"], 2),
    (&["se", "sv", "swedish"], 2),
    (&["tr", "turkish"], 2),
    (&["other", "xx"], 1),
];

pub struct Preset {
    pub task: &'static str,
    /// These are alpha, beta, gamma and delta. All are 0 if the task has not been fitted to the
    /// language.
    pub parameters: [f64; 4],
    /// Each of the language's modules has one weight.
    pub weights: Vec<f64>,
}

impl Preset {
    pub fn of(language: &str, task: &str) -> Result<Self> {
        let Some(&(names, modules)) = LANGUAGES
            .iter()
            .find(|(names, _)| names.contains(&language))
        else {
            refuse!(
                "Meteor has no language `{language}`",
                format!(
                    "use `other`, or one of {}",
                    LANGUAGES.map(|(names, _)| names[0]).join(", ")
                )
            )
        };
        let task = match TASKS.into_iter().find(|known| *known == task) {
            Some("default") if ["en", "cz", "de", "es", "fr", "ru"].contains(&names[0]) => "rank",
            Some("default") => "li",
            Some(task) => task,
            None => refuse!(
                "Meteor has no task `{task}`",
                format!("{}", suggest(task, TASKS))
            ),
        };
        let (parameters, weights) = match (task, names[0]) {
            ("universal", _) => {
                return Ok(Self {
                    task,
                    parameters: [0.7, 1.4, 0.3, 0.7],
                    weights: vec![1.0, 0.6],
                });
            }
            ("li", _) | (_, "other") | ("rank", "ru") => {
                ([0.75, 1.4, 0.7, 0.5], [1.0, 0.5, 0.5, 0.5])
            }
            ("tune", _) => ([0.5, 1.0, 0.5, 0.5], [1.0, 0.5, 0.5, 0.5]),
            ("rank", "en") => ([0.85, 0.2, 0.6, 0.75], [1.0, 0.6, 0.8, 0.6]),
            ("rank", "cz") => ([0.95, 0.2, 0.6, 0.8], [1.0, 0.4, 0.0, 0.0]),
            ("rank", "de") => ([0.95, 1.0, 0.55, 0.55], [1.0, 0.8, 0.2, 0.0]),
            ("rank", "es") => ([0.65, 1.3, 0.5, 0.8], [1.0, 0.8, 0.6, 0.0]),
            ("rank", "fr") => ([0.9, 1.4, 0.6, 0.65], [1.0, 0.2, 0.4, 0.0]),
            ("adq", "en") => ([0.75, 1.4, 0.45, 0.7], [1.0, 1.0, 0.6, 0.8]),
            ("hter", "en") => ([0.4, 1.5, 0.35, 0.55], [1.0, 0.2, 0.6, 0.8]),
            ("util", "en") => ([0.65, 0.1, 0.55, 0.65], [1.0, 0.0, 0.0, 0.8]),
            _ => ([0.0; 4], [0.0; 4]),
        };
        Ok(Self {
            task,
            parameters,
            weights: weights[..modules].to_vec(),
        })
    }
}
