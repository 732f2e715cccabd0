//! `--sctype` and `--scconfig`, as metrics and an objective.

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

/// The scorer types that Moses names but cannot run, each with what to use in its place.
const UNSUPPORTED: [(&str, &str); 3] = [
    ("BLEUDOC", "BLEU on one sentence a line"),
    ("MERGE", "a list such as BLEU,TER"),
    ("LRSCORE", "BLEU,KENDALL"),
];

const KNOWN_KEYS: &str = "case reflen weights regtype regwin beta smooth max_unchanged_words \
                          truecase verbose overlapping weightsfile debug refalign source \
                          refchoice jar lang task m p w";

/// Moses gives these their text with its case.
const CASED: [&str; 3] = ["m2", "sempos", "hwcm"];
const OF_WORD_ORDER: [&str; 2] = ["hamming", "kendall"];

#[derive(Clone, Default)]
pub struct ScorerType {
    /// The metrics, by pmo's names.
    members: Vec<String>,
    config: IndexMap<String, String>,
    /// The files of `refalign`.
    alignments: Vec<PathBuf>,
    pub factors: Option<String>,
    pub filter: Option<String>,
}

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
            refuse!(
                "there is no scorer type `{typed}`",
                format!(
                    "{}",
                    suggest(
                        typed,
                        entries().map(|entry| moses_name(entry.name).to_uppercase())
                    )
                )
            )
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

/// A setting's value as it can be passed on: paths are absolute, and Meteor's lists have no spaces.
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
        let alignments = scorer
            .get("refalign")
            .into_iter()
            .flat_map(|list| list.split('+'));
        scorer.alignments = alignments.map(files::resolve).collect::<Result<_>>()?;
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

    /// Whether a setting is given that belongs to one metric, and is not its default.
    pub fn has_metric_settings(&self) -> bool {
        self.config.iter().any(|(key, value)| {
            !["case", "regtype", "regwin"].contains(&key.as_str())
                && (key.as_str(), value.as_str()) != ("reflen", "closest")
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

    /// The labels in the header of `scores.dat`. Moses' readers stop at the name; the settings
    /// after it reach pmo's `pro` and `kbmira`, to which Moses' driver passes none.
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

    /// The extractor's options for these settings.
    pub fn extractor_words(&self) -> Vec<String> {
        let setting = |(key, value): (&String, &String)| match key.as_str() {
            "refalign" => {
                format!(
                    "{key}:{}",
                    self.alignments
                        .iter()
                        .map(|path| text_of(path))
                        .collect::<Vec<_>>()
                        .join("+")
                )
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
            ("sctype", Some(self.name().to_uppercase())),
            ("scconfig", Some(config)),
            ("factors", self.factors.clone()),
            ("filter", self.filter.clone()),
        ];
        options
            .into_iter()
            .filter_map(|(name, value)| {
                Some(format!(
                    "--{name}={}",
                    value.filter(|value| !value.is_empty())?
                ))
            })
            .collect()
    }

    /// A metric's name with the settings that apply to it. `bleu_pad` is pro's `-b`.
    fn specification(&self, member: &str, bleu_pad: bool) -> Result<String> {
        let is_on =
            |value: &str| ["1", "true", "yes", "y"].contains(&value.to_lowercase().as_str());
        let keys: &[(&str, &str)] = match member {
            "bleu" => &[("reflen", "reflen")],
            "m2" => &[("beta", "beta"), ("max_unchanged_words", "unchanged")],
            "chrf" | "chrf++"
                if self
                    .get("smooth")
                    .is_some_and(|smooth| smooth.parse() != Ok(0.0)) =>
            {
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

    /// With several members, `--factors` and `--filter` hold an entry for each, or one for all.
    fn preparation(&self, position: usize) -> Result<Preparation> {
        let entry = |list: &Option<String>| {
            let list = list.as_deref()?;
            let entries: Vec<&str> = list.split(',').collect();
            Some(
                if entries.len() == self.members.len() {
                    entries[position]
                } else {
                    list
                }
                .trim()
                .to_owned(),
            )
            .filter(|entry| !entry.is_empty())
        };
        let factors = entry(&self.factors).map(|list| {
            list.split('|')
                .map(str::parse)
                .collect::<std::result::Result<Vec<usize>, _>>()
        });
        let Ok(factors) = factors.transpose() else {
            refuse!(
                "--factors is not a list of factors",
                "write them from 0, as in 0|2"
            )
        };
        let member = self.members[position].as_str();
        // An alignment counts the words as they stand.
        if OF_WORD_ORDER.contains(&member) {
            return Ok(Preparation::default());
        }
        let lowercase = self.get("case") == Some("false") && !CASED.contains(&member);
        Ok(Preparation {
            filter: entry(&self.filter),
            factors: factors.unwrap_or_default(),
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

    /// The `weights:` of an interpolation; empty if there are none. On one metric they have no
    /// effect.
    pub fn preference(&self) -> Result<Preference> {
        let Some(weights) = self.get("weights").filter(|_| self.members.len() > 1) else {
            return Ok(Preference::default());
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

    /// Several metrics give Pareto labels, unless they have weights.
    pub fn objective<'a>(&self, metrics: &'a MetricSet) -> Result<Objective<'a>> {
        let preference = self.preference()?;
        Ok(Objective::new(
            metrics,
            &preference,
            (metrics.len() > 1 && preference.is_empty()).then_some(Labels::default()),
        ))
    }

    pub fn smoothing(&self) -> Result<Option<IntervalSmoothing>> {
        match (
            self.get("regtype").unwrap_or("none"),
            self.get("regwin").unwrap_or("0").parse(),
        ) {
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
