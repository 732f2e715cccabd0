//! How a weight vector came about.

use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    Start,
    Fit,
    FitWithLength,
    /// Fitted by the sweep for a preference.
    Sweep(Vec<f64>),
    /// Halfway between one of the sweep's fits and a neighbour.
    Mixture,
    /// A step of the online strategy on a weighted sum of the metrics.
    LinearStep,
    /// A step of the online strategy on Pareto labels.
    ParetoStep,
    /// The online strategy's point for a preference.
    Preference(Vec<f64>),
    /// Asked for after the run.
    Requested(Vec<f64>),
    /// Decoded by another tuner.
    Imported,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shares =
            |preference: &[f64]| preference.iter().map(|share| format!("{share:.2}")).collect::<Vec<_>>().join(",");
        match self {
            Self::Start => f.write_str("start"),
            Self::Fit => f.write_str("fit"),
            Self::FitWithLength => f.write_str("fit, then length search"),
            Self::Sweep(preference) => write!(f, "sweep {}", shares(preference)),
            Self::Mixture => f.write_str("sweep mixture"),
            Self::LinearStep => f.write_str("linear step"),
            Self::ParetoStep => f.write_str("Pareto step"),
            Self::Preference(preference) => write!(f, "online {}", shares(preference)),
            Self::Requested(preference) => write!(f, "requested {}", shares(preference)),
            Self::Imported => f.write_str("imported"),
        }
    }
}
