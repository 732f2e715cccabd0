//! An origin records how a weight vector came about.

use crate::metric::Preference;
use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    Start,
    /// The weights are a fit of the classic loop.
    Fit,
    /// The weights are a fit of the classic loop, with the output's length corrected.
    FitWithLength,
    /// The weights are a step of the online strategy on a weighted sum of the metrics.
    LinearStep,
    /// The weights are a step of the online strategy on Pareto labels.
    ParetoStep,
    /// The weights are the online strategy's point for a preference.
    Preference(Preference),
    /// The weights are a point for a preference that the user named after the run.
    Requested(Preference),
    /// The weights choose as plain MBR does, under the name that the text gives.
    Mbr(String),
    /// Another tuner fitted and decoded the weights.
    Imported,
    /// The weights come from a method that pmo cannot repeat. The text is that method's own
    /// description.
    Other(String),
}

fn describe_shares(preference: &Preference) -> String {
    let shares: Vec<String> = preference
        .iter()
        .map(|share| format!("{share:.2}"))
        .collect();
    shares.join(",")
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Start => f.write_str("start"),
            Self::Fit => f.write_str("fit"),
            Self::FitWithLength => f.write_str("fit, then length search"),
            Self::LinearStep => f.write_str("linear step"),
            Self::ParetoStep => f.write_str("Pareto step"),
            Self::Preference(preference) => write!(f, "online {}", describe_shares(preference)),
            Self::Requested(preference) => write!(f, "requested {}", describe_shares(preference)),
            Self::Imported => f.write_str("imported"),
            Self::Mbr(words) | Self::Other(words) => f.write_str(words),
        }
    }
}
