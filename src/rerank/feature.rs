//! These are the features that pmo can add to any list, under the names that users type.

use super::names::PREFIX;
use crate::data::nbest::NbestList;
use crate::util::error::{Error, Result, refuse};
use serde::{Deserialize, Serialize};
use std::fmt;

/// Up to this many hypotheses of a sentence, scoring all pairs by chrF takes about as long as
/// counting their n-grams. Beyond it, the time grows with the square of their number.
const MOST_PAIRED_UNASKED: usize = 500;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum AddedFeature {
    /// This is the number of words.
    Length,
    /// This is the number of words over that of the source.
    LengthRatio,
    Characters,
    CharactersRatio,
    /// This is the hypothesis' position in its own list, from 0.
    Rank,
    Total,
    /// This is the mean score under the named metric against all of the sentence's hypotheses.
    Consensus(String),
    /// This is the score under the named metric against those hypotheses' mean n-gram counts.
    Aggregate(String),
    /// This is the answer of the named program, which gets no reference.
    Program(String),
}

impl AddedFeature {
    pub const BUILT_IN: [Self; 6] = [
        Self::Length,
        Self::LengthRatio,
        Self::Characters,
        Self::CharactersRatio,
        Self::Rank,
        Self::Total,
    ];

    /// Gives the features that are tried on this list if the user names none. They need no source,
    /// so the weights need none either.
    pub fn worth_trying(list: &NbestList) -> Vec<Self> {
        let metric = "chrf".to_owned();
        let mut sentences = list.sentences.iter();
        if sentences.any(|candidates| candidates.len() > MOST_PAIRED_UNASKED) {
            vec![Self::Characters, Self::Aggregate(metric)]
        } else {
            vec![Self::Characters, Self::Consensus(metric)]
        }
    }

    pub fn parse(typed: &str) -> Result<Self> {
        let typed: String = typed.to_lowercase().split_whitespace().collect();
        Ok(match typed.split_once(':').unwrap_or((&typed, "")) {
            (kind @ ("consensus" | "aggregate"), "") => {
                refuse!(
                    "the feature `{kind}` needs a metric",
                    "write it as in `{kind}:chrf`"
                )
            }
            ("consensus", metric) => Self::Consensus(metric.to_owned()),
            ("aggregate", metric) => Self::Aggregate(metric.to_owned()),
            _ => Self::BUILT_IN
                .into_iter()
                .find(|known| known.to_string() == typed)
                .unwrap_or(Self::Program(typed.clone())),
        })
    }

    /// Tells whether the feature's value depends on the text of a hypothesis.
    pub fn reads_text(&self) -> bool {
        !matches!(self, Self::Rank | Self::Total)
    }

    pub fn column_name(&self) -> String {
        format!("{PREFIX}{self}")
    }

    /// Names the metric that computes the feature, if one does.
    pub fn metric(&self) -> Option<String> {
        match self {
            Self::Consensus(metric) | Self::Aggregate(metric) => Some(metric.clone()),
            // A feature may have any scale.
            Self::Program(name) => Some(format!("{name}:min=-1e9:max=1e9")),
            _ => None,
        }
    }
}

impl fmt::Display for AddedFeature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Length => f.write_str("length"),
            Self::LengthRatio => f.write_str("length-ratio"),
            Self::Characters => f.write_str("characters"),
            Self::CharactersRatio => f.write_str("characters-ratio"),
            Self::Rank => f.write_str("rank"),
            Self::Total => f.write_str("total"),
            Self::Consensus(metric) => write!(f, "consensus:{metric}"),
            Self::Aggregate(metric) => write!(f, "aggregate:{metric}"),
            Self::Program(name) => f.write_str(name),
        }
    }
}

impl TryFrom<String> for AddedFeature {
    type Error = Error;

    fn try_from(typed: String) -> Result<Self> {
        Self::parse(&typed)
    }
}

impl From<AddedFeature> for String {
    fn from(feature: AddedFeature) -> Self {
        feature.to_string()
    }
}
