//! `--sctype` and `--scconfig`, as metrics and an objective.

use crate::metric::{BUILT_IN, MetricSet, Scoring};
use crate::objective::{Labels, Objective};
use crate::optimizer::mert::Smoothing;
use crate::search::parse_preference;
use crate::text::preparation::Preparation;
use crate::util::error::{Result, refuse};
use crate::util::names::suggest;
use indexmap::IndexMap;

/// Moses' scorer types that pmo lacks, each with what to use in its place.
const UNSUPPORTED: [(&str, &str); 8] = [
    ("BLEUDOC", "BLEU on one sentence a line"),
    ("SEMPOS", "PER with --factors, or your own scorer through --external"),
    ("HAMMING", "RIBES, which also measures word order"),
    ("KENDALL", "RIBES, which is built on Kendall's tau"),
    ("METEOR", "CHRF, or Meteor itself through --external"),
    ("HWCM", "BLEU, or your own scorer through --external"),
    ("MERGE", "a list such as BLEU,TER"),
    ("LRSCORE", "BLEU,RIBES"),
];

const KNOWN_KEYS: [&str; 10] =
    ["case", "reflen", "weights", "regtype", "regwin", "beta", "smooth", "max_unchanged_words", "truecase", "verbose"];

#[derive(Clone, Default)]
pub struct ScorerType {
    /// The metrics, by pmo's names.
    members: Vec<String>,
    config: IndexMap<String, String>,
    pub factors: Option<String>,
    pub filter: Option<String>,
}

fn member(typed: &str) -> Result<String> {
    let name = typed.trim().to_uppercase();
    if let Some((_, instead)) = UNSUPPORTED.iter().find(|(unsupported, _)| *unsupported == name) {
        refuse!("the scorer type {name} is not supported"; "use {instead}");
    }
    match BUILT_IN.iter().find(|entry| moses_name(entry.name).eq_ignore_ascii_case(&name)) {
        Some(entry) => Ok(entry.name.to_owned()),
        None => {
            refuse!("there is no scorer type `{typed}`"; "{}", suggest(typed, BUILT_IN.iter().map(|entry| moses_name(entry.name).to_uppercase())))
        }
    }
}

pub fn moses_name(metric: &str) -> String {
    if metric == "m2" { "M2Scorer".to_owned() } else { metric.to_uppercase() }
}

impl ScorerType {
    pub fn new(types: &str, config: &str) -> Result<Self> {
        let mut scorer = Self { members: types.split(',').map(member).collect::<Result<_>>()?, ..Self::default() };
        for setting in config.split(',').map(str::trim).filter(|setting| !setting.is_empty()) {
            let Some((key, value)) = setting.split_once(':') else {
                refuse!("`{setting}` in --scconfig has no colon"; "write key:value,key:value")
            };
            if !KNOWN_KEYS.contains(&key) {
                log::warn!("the --scconfig key `{key}` has no effect, as in Moses");
            }
            scorer.config.insert(key.to_owned(), value.to_owned());
        }
        Ok(scorer)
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
        self.members.iter().map(|member| moses_name(member)).collect::<Vec<_>>().join(",")
    }

    /// The labels in the header of `scores.dat`. Moses' readers stop at the name; the settings after it reach pmo's
    /// `pro` and `kbmira`, to which Moses' driver passes none.
    pub fn header_labels(&self) -> Vec<String> {
        let matters = |key: &&str| {
            if *key == "weights" {
                self.members.len() > 1
            } else {
                self.members.iter().any(|name| name == "m2" || name.starts_with("chrf"))
            }
        };
        let settings: Vec<String> = ["weights", "beta"]
            .into_iter()
            .filter(matters)
            .filter_map(|key| Some(format!("{key}:{}", self.get(key)?)))
            .collect();
        [self.name(), settings.join(",")].into_iter().filter(|label| !label.is_empty()).collect()
    }

    /// The extractor's options for these settings.
    pub fn extractor_words(&self) -> Vec<String> {
        let config = self.config.iter().map(|(key, value)| format!("{key}:{value}")).collect::<Vec<_>>().join(",");
        let options = [
            ("sctype", Some(self.name().to_uppercase())),
            ("scconfig", Some(config)),
            ("factors", self.factors.clone()),
            ("filter", self.filter.clone()),
        ];
        options
            .into_iter()
            .filter_map(|(name, value)| Some(format!("--{name}={}", value.filter(|value| !value.is_empty())?)))
            .collect()
    }

    /// A metric's name with the settings that apply to it. `bleu_pad` is pro's `-b`.
    fn specification(&self, member: &str, bleu_pad: bool) -> Result<String> {
        let is_on = |value: &str| ["1", "true", "yes", "y"].contains(&value.to_lowercase().as_str());
        let keys: &[(&str, &str)] = match member {
            "bleu" => &[("reflen", "reflen")],
            "m2" => &[("beta", "beta"), ("max_unchanged_words", "unchanged")],
            "chrf" | "chrf++" if self.get("smooth").is_some_and(|smooth| smooth.parse() != Ok(0.0)) => {
                refuse!("CHRF has no setting `smooth` here: it is the standard chrF"; "leave the key out")
            }
            "chrf" | "chrf++" => &[("beta", "beta")],
            _ => &[],
        };
        let settings: String =
            keys.iter().filter_map(|(moses_key, key)| Some(format!(":{key}={}", self.get(moses_key)?))).collect();
        let extra = match member {
            "m2" if self.get("truecase").is_some_and(is_on) => ":truecase=true",
            "bleu" if bleu_pad => ":pad=1",
            _ => "",
        };
        Ok(format!("{member}{settings}{extra}"))
    }

    /// With several members, `--factors` and `--filter` hold an entry for each, or one for all.
    fn preparation(&self, position: usize) -> Result<Preparation> {
        let entry = |list: &Option<String>| {
            let list = list.as_deref()?;
            let entries: Vec<&str> = list.split(',').collect();
            Some(if entries.len() == self.members.len() { entries[position] } else { list }.trim().to_owned())
                .filter(|entry| !entry.is_empty())
        };
        let factors = entry(&self.factors)
            .map(|list| list.split('|').map(str::parse).collect::<std::result::Result<Vec<usize>, _>>());
        let Ok(factors) = factors.transpose() else {
            refuse!("--factors is not a list of factors"; "write them from 0, as in 0|2")
        };
        let lowercase = self.get("case") == Some("false") && self.members[position] != "m2";
        Ok(Preparation {
            filter: entry(&self.filter),
            factors: factors.unwrap_or_default(),
            lowercase,
            ..Preparation::default()
        })
    }

    pub fn scoring(&self, bleu_pad: bool) -> Result<Scoring> {
        let specifications: Vec<String> =
            self.members.iter().map(|member| self.specification(member, bleu_pad)).collect::<Result<_>>()?;
        let mut preparations: Vec<Preparation> =
            (0..self.members.len()).map(|position| self.preparation(position)).collect::<Result<_>>()?;
        let preparation = preparations[0].clone();
        if preparations.iter().all(|other| *other == preparation) {
            preparations.clear();
        }
        Ok(Scoring {
            metrics: specifications.join(","),
            preparation,
            preparation_by_metric: preparations,
            ..Scoring::default()
        })
    }

    /// The `weights:` of an interpolation; empty if there are none. On one metric they have no effect.
    pub fn preference(&self) -> Result<Vec<f64>> {
        let Some(weights) = self.get("weights").filter(|_| self.members.len() > 1) else { return Ok(Vec::new()) };
        let preference = parse_preference(&weights.replace('+', ","))?;
        if preference.len() != self.members.len() {
            refuse!("weights:{weights} has {} weights for the {} scorers {}", preference.len(), self.members.len(), self.name(); "give one each, as in weights:0.6+0.4");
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

    pub fn smoothing(&self) -> Result<Option<Smoothing>> {
        match (self.get("regtype").unwrap_or("none"), self.get("regwin").unwrap_or("0").parse()) {
            ("none", _) => Ok(None),
            ("average", Ok(reach)) => Ok(Some(Smoothing::Average(reach))),
            ("min", Ok(reach)) => Ok(Some(Smoothing::Minimum(reach))),
            _ => {
                refuse!("cannot read regtype and regwin in --scconfig"; "write regtype:average or regtype:min, and regwin:N")
            }
        }
    }
}
