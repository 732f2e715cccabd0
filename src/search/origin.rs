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
            Self::Requested(preference) => write!(f, "requested {}", shares(preference)),
            Self::Imported => f.write_str("imported"),
        }
    }
}
