//! This file defines vectors with a number for each metric of a run. Each meaning has its own type,
//! so that an error rate is never maximised by mistake, nor a preference taken for scores.

use serde::{Deserialize, Serialize};

macro_rules! per_metric {
    ($(#[$attribute:meta])* pub struct $name:ident;) => {
        $(#[$attribute])*
        #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub Vec<f64>);

        impl std::ops::Deref for $name {
            type Target = [f64];

            fn deref(&self) -> &[f64] {
                &self.0
            }
        }

        impl AsRef<[f64]> for $name {
            fn as_ref(&self) -> &[f64] {
                &self.0
            }
        }

        impl<'a> IntoIterator for &'a $name {
            type Item = &'a f64;
            type IntoIter = std::slice::Iter<'a, f64>;

            fn into_iter(self) -> Self::IntoIter {
                self.0.iter()
            }
        }

        impl FromIterator<f64> for $name {
            fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
                Self(values.into_iter().collect())
            }
        }
    };
}

per_metric! {
    /// These scores are as the metrics define them, so a lower error rate is better.
    pub struct Scores;
}

per_metric! {
    /// Gains are scores that are turned so that higher is better on every metric. Dominance and
    /// selection use these.
    pub struct Gains;
}

per_metric! {
    /// A preference gives each metric's share in a weighted sum. No share is negative, and they
    /// need not sum to 1.
    pub struct Preference;
}

impl Preference {
    /// Computes the weighted sum of these gains.
    pub fn value_of(&self, gains: &Gains) -> f64 {
        gains
            .iter()
            .zip(self.iter())
            .map(|(gain, share)| gain * share)
            .sum()
    }
}
