//! This file translates Moses' `--sctype` and `--scconfig` into pmo's metrics and an objective.

use crate::metric::{MetricSet, Preference, Scoring, entries};
use crate::objective::{Labels, Objective};
use crate::optimizer::IntervalSmoothing;
use crate::search::parse_preference;
use crate::text::preparation::Preparation;
use crate::text::side_files::SideFiles;
use crate::util::error::{Result, refuse};
use crate::util::files::{self, text_of};
use crate::util::names::suggest;
use indexmap::IndexMap;
use std::path::{Path, PathBuf};

/// Moses names these scorer types but cannot run them. Each comes with what to use in its place.
const UNSUPPORTED: [(&str, &str); 3] = [
    ("BLEUDOC", "BLEU on one sentence a line"),
    ("MERGE", "a list such as BLEU,TER"),
    ("LRSCORE", "BLEU,KENDALL"),
];

const KNOWN_KEYS: &str = "case reflen weights regtype regwin beta smooth max_unchanged_words \
                          truecase verbose overlapping weightsfile debug refalign source \
                          refchoice jar lang task m p w";

/// Moses never lowercases the text for these metrics.
const CASED: [&str; 3] = ["m2", "sempos", "hwcm"];
/// These metrics compare word order, and so need the source and its alignments.
const OF_WORD_ORDER: [&str; 2] = ["hamming", "kendall"];

#[derive(Clone, Default)]
pub struct ScorerType {
    /// The members are the metrics, under pmo's names for them.
    members: Vec<String>,
    config: IndexMap<String, String>,
    /// These are the files that the setting `refalign` names.
    alignments: Vec<PathBuf>,
    pub factors: Option<String>,
    pub filter: Option<String>,
}

/// Returns pmo's name for one of Moses' scorer types.
fn member(typed: &str) -> Result<String> {
    let name = typed.trim().to_uppercase();
    if let Some((_, instead)) = UNSUPPORTED
        .iter()
        .find(|(unsupported, _)| *unsupported == name)
    {
        refuse!(
            "the scorer type {name} is not supported, nor does it work in Moses",
            "use {instead}"
        );
    }
    match entries().find(|entry| moses_name(entry.name).eq_ignore_ascii_case(&name)) {
        Some(entry) => Ok(entry.name.to_owned()),
        None => {
            let known = entries().map(|entry| moses_name(entry.name).to_uppercase());
            refuse!("there is no scorer type `{typed}`", suggest(typed, known))
        }
    }
}

pub fn moses_name(metric: &str) -> String {
    if metric == "m2" {
        "M2Scorer".to_owned()
    } else {
        metric.to_uppercase()
    }
}

/// Rewrites a setting's value so that it can be passed on: paths become absolute, and Meteor's
/// lists lose their spaces.
fn portable(key: &str, value: &str) -> Result<String> {
    let absolute = |path: &str| files::resolve(path).map(|path| text_of(&path));
    match key {
        "weightsfile" | "source" | "jar" => absolute(value),
        "m" | "p" | "w" => Ok(value
            .trim_matches(['\'', '"'])
            .split_whitespace()
            .collect::<Vec<_>>()
            .join("/")),
        _ => Ok(value.to_owned()),
    }
}

impl ScorerType {
    pub fn new(types: &str, config: &str) -> Result<Self> {
        let mut scorer = Self {
            members: types.split(',').map(member).collect::<Result<_>>()?,
            ..Self::default()
        };
        for setting in config
            .split(',')
            .map(str::trim)
            .filter(|setting| !setting.is_empty())
        {
            let Some((key, value)) = setting.split_once(':') else {
                refuse!(
                    "`{setting}` in --scconfig has no colon",
                    "write key:value,key:value"
                )
            };
            if KNOWN_KEYS.split_whitespace().all(|known| known != key) {
                log::warn!("the --scconfig key `{key}` has no effect, as in Moses");
            }
            scorer.config.insert(key.to_owned(), portable(key, value)?);
        }
        if let Some(list) = scorer.get("refalign") {
            scorer.alignments = list.split('+').map(files::resolve).collect::<Result<_>>()?;
        }
        Ok(scorer)
    }

    /// The driver's input is the source for the metrics of word order, unless another is named.
    pub fn assume_source(&mut self, source: &Path) {
        if self.has_any(&OF_WORD_ORDER) {
            self.config
                .entry("source".to_owned())
                .or_insert_with(|| text_of(source));
        }
    }

    fn has_any(&self, metrics: &[&str]) -> bool {
        self.members
            .iter()
            .any(|member| metrics.contains(&member.as_str()))
    }

    pub fn len(&self) -> usize {
        self.members.len()
    }

    /// Tells whether a setting is given that belongs to one metric, and is not its default.
    pub fn has_metric_settings(&self) -> bool {
        self.config.iter().any(|(key, value)| match key.as_str() {
            "case" | "regtype" | "regwin" => false,
            "reflen" => value != "closest",
            _ => true,
        })
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.config.get(key).map(String::as_str)
    }

    pub fn name(&self) -> String {
        self.members
            .iter()
            .map(|member| moses_name(member))
            .collect::<Vec<_>>()
            .join(",")
    }

    /// Returns the labels for the header of `scores.dat`: the scorer's name, and then its settings.
    /// Moses' readers stop at the name. pmo's `pro` and `kbmira` read the settings from this
    /// header, since Moses' driver does not pass them on the command line.
    pub fn header_labels(&self) -> Vec<String> {
        let matters = |key: &&str| match *key {
            "weights" => self.members.len() > 1,
            "beta" => self.has_any(&["m2", "chrf", "chrf++"]),
            "overlapping" => self.has_any(&["sempos"]),
            _ => self.has_any(&["meteor"]),
        };
        let settings: Vec<String> = ["weights", "beta", "overlapping", "lang", "task", "p", "w"]
            .into_iter()
            .filter(matters)
            .filter_map(|key| Some(format!("{key}:{}", self.get(key)?)))
            .collect();
        [self.name(), settings.join(",")]
            .into_iter()
            .filter(|label| !label.is_empty())
            .collect()
    }

    /// Returns the options that give the extractor these settings.
    pub fn extractor_words(&self) -> Vec<String> {
        let setting = |(key, value): (&String, &String)| match key.as_str() {
            "refalign" => {
                let paths: Vec<String> = self.alignments.iter().map(|path| text_of(path)).collect();
                format!("{key}:{}", paths.join("+"))
            }
            _ => format!("{key}:{value}"),
        };
        let config = self
            .config
            .iter()
            .map(setting)
            .collect::<Vec<_>>()
            .join(",");
        let options = [
            ("sctype", self.name().to_uppercase()),
            ("scconfig", config),
            ("factors", self.factors.clone().unwrap_or_default()),
            ("filter", self.filter.clone().unwrap_or_default()),
        ];
        options
            .into_iter()
            .filter(|(_, value)| !value.is_empty())
            .map(|(name, value)| format!("--{name}={value}"))
            .collect()
    }

    /// Returns a metric's name with the settings that apply to it, as `--metrics` takes it.
    /// `bleu_pad` is pro's `-b`.
    fn specification(&self, member: &str, bleu_pad: bool) -> Result<String> {
        let is_on =
            |value: &str| ["1", "true", "yes", "y"].contains(&value.to_lowercase().as_str());
        let is_smoothed = self
            .get("smooth")
            .is_some_and(|smooth| smooth.parse() != Ok(0.0));
        // Each pair is Moses' name for a setting, and pmo's.
        let keys: &[(&str, &str)] = match member {
            "bleu" => &[("reflen", "reflen")],
            "m2" => &[("beta", "beta"), ("max_unchanged_words", "unchanged")],
            "chrf" | "chrf++" if is_smoothed => {
                refuse!(
                    "CHRF has no setting `smooth` here: it is the standard chrF",
                    "leave the key out"
                )
            }
            "chrf" | "chrf++" => &[("beta", "beta")],
            "hamming" | "kendall" => &[("refchoice", "refs")],
            "meteor" => &[
                ("lang", "lang"),
                ("task", "task"),
                ("m", "modules"),
                ("p", "params"),
                ("w", "weights"),
            ],
            _ => &[],
        };
        let settings: String = keys
            .iter()
            .filter_map(|(moses_key, key)| Some(format!(":{key}={}", self.get(moses_key)?)))
            .collect();
        let extra = match member {
            "m2" if self.get("truecase").is_some_and(is_on) => ":truecase=true",
            "bleu" if bleu_pad => ":pad=1",
            "meteor" if self.get("task").is_none() => ":task=tune:sum=moses",
            "meteor" => ":sum=moses",
            "sempos" => match self.get("overlapping") {
                None | Some("cap-micro") => "",
                Some("cap-macro") => ":average=macro",
                Some(other) => refuse!(
                    "SEMPOS has no overlapping `{other}`",
                    "choose from cap-micro, cap-macro"
                ),
            },
            _ => "",
        };
        Ok(format!("{member}{settings}{extra}"))
    }

    /// Returns one member's entry of `--factors` or `--filter`, which hold either an entry for each
    /// member or one for all.
    fn entry_for<'a>(&self, list: Option<&'a str>, position: usize) -> Option<&'a str> {
        let list = list?;
        let entries: Vec<&str> = list.split(',').collect();
        let entry = if entries.len() == self.members.len() {
            entries[position].trim()
        } else {
            list.trim()
        };
        if entry.is_empty() { None } else { Some(entry) }
    }

    /// Returns how the text is prepared for one member.
    fn preparation(&self, position: usize) -> Result<Preparation> {
        let mut factors = Vec::new();
        if let Some(list) = self.entry_for(self.factors.as_deref(), position) {
            for typed in list.split('|') {
                let Ok(factor) = typed.parse() else {
                    refuse!(
                        "--factors is not a list of factors",
                        "write them from 0, as in 0|2"
                    )
                };
                factors.push(factor);
            }
        }
        let member = self.members[position].as_str();
        // An alignment refers to the words as they stand in the files, so they must not be changed.
        if OF_WORD_ORDER.contains(&member) {
            return Ok(Preparation::default());
        }
        let lowercase = self.get("case") == Some("false") && !CASED.contains(&member);
        Ok(Preparation {
            filter: self
                .entry_for(self.filter.as_deref(), position)
                .map(str::to_owned),
            factors,
            lowercase,
            ..Preparation::default()
        })
    }

    pub fn scoring(&self, bleu_pad: bool) -> Result<Scoring> {
        let specifications: Vec<String> = self
            .members
            .iter()
            .map(|member| self.specification(member, bleu_pad))
            .collect::<Result<_>>()?;
        let mut preparations: Vec<Preparation> = (0..self.members.len())
            .map(|position| self.preparation(position))
            .collect::<Result<_>>()?;
        let preparation = preparations[0].clone();
        if preparations.iter().all(|other| *other == preparation) {
            preparations.clear();
        }
        let path = |key| self.get(key).map(PathBuf::from);
        let side_files = SideFiles {
            alignments: self.alignments.clone(),
            source: path("source"),
            lemma_weights: path("weightsfile"),
        };
        Ok(Scoring {
            side_files,
            meteor_jar: path("jar"),
            metrics: specifications.join(","),
            preparation,
            preparation_by_metric: preparations,
            ..Scoring::default()
        })
    }

    /// Returns the `weights:` of an interpolation, or an empty preference if there are none. On one
    /// metric they have no effect.
    pub fn preference(&self) -> Result<Preference> {
        let weights = match self.get("weights") {
            Some(weights) if self.members.len() > 1 => weights,
            _ => return Ok(Preference::default()),
        };
        let preference = parse_preference(&weights.replace('+', ","))?;
        if preference.len() != self.members.len() {
            refuse!(
                format!(
                    "weights:{weights} has {} weights for the {} scorers {}",
                    preference.len(),
                    self.members.len(),
                    self.name()
                ),
                "give one each, as in weights:0.6+0.4"
            );
        }
        Ok(preference)
    }

    /// Returns the objective, which uses Pareto labels if there are several metrics without
    /// weights.
    pub fn objective<'a>(&self, metrics: &'a MetricSet) -> Result<Objective<'a>> {
        let preference = self.preference()?;
        let labels = if metrics.len() > 1 && preference.is_empty() {
            Some(Labels::default())
        } else {
            None
        };
        Ok(Objective::new(metrics, &preference, labels))
    }

    pub fn smoothing(&self) -> Result<Option<IntervalSmoothing>> {
        let kind = self.get("regtype").unwrap_or("none");
        let window = self.get("regwin").unwrap_or("0").parse();
        match (kind, window) {
            ("none", _) => Ok(None),
            ("average", Ok(reach)) => Ok(Some(IntervalSmoothing::Average(reach))),
            ("min", Ok(reach)) => Ok(Some(IntervalSmoothing::Minimum(reach))),
            _ => {
                refuse!(
                    "cannot read regtype and regwin in --scconfig",
                    "write regtype:average or regtype:min, and regwin:N"
                )
            }
        }
    }
}
