//! The features that pmo can add to any list, as they are typed.

use crate::util::error::{Error, Result, refuse};
use serde::{Deserialize, Serialize};
use std::fmt;

/// Starts the name of every column that pmo adds, so that none can clash with a list's own
/// `length`.
pub const PREFIX: &str = "pmo:";

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Feature {
    /// The number of words.
    Length,
    /// Words over the source's words.
    LengthRatio,
    Characters,
    CharactersRatio,
    /// The position in its own list, from 0.
    Rank,
    Total,
    /// The mean score under this metric against all of the sentence's hypotheses.
    Consensus(String),
    /// The score against their mean n-gram counts.
    Aggregate(String),
    /// The answer of the program of this name, which gets no reference.
    Program(String),
}

impl Feature {
    pub const BUILT_IN: [Self; 6] = [
        Self::Length,
        Self::LengthRatio,
        Self::Characters,
        Self::CharactersRatio,
        Self::Rank,
        Self::Total,
    ];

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

    pub fn column_name(&self) -> String {
        format!("{PREFIX}{self}")
    }

    /// The metric that computes it, if one does.
    pub fn metric(&self) -> Option<String> {
        match self {
            Self::Consensus(metric) | Self::Aggregate(metric) => Some(metric.clone()),
            // A feature may have any scale.
            Self::Program(name) => Some(format!("{name}:min=-1e9:max=1e9")),
            _ => None,
        }
    }
}

impl fmt::Display for Feature {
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

impl TryFrom<String> for Feature {
    type Error = Error;

    fn try_from(typed: String) -> Result<Self> {
        Self::parse(&typed)
    }
}

impl From<Feature> for String {
    fn from(feature: Feature) -> Self {
        feature.to_string()
    }
}
