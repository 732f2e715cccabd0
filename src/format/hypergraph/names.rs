//! This file tells what each feature name in a graph stands for. Unlike an n-best list, a graph
//! also has the features and components that are not tuned. It numbers a feature's components from
//! 1, and counts the untuned ones too.

use crate::data::features::{Layout, Weights, l1_norm};
use crate::format::feature_list::{DecoderFeature, FeatureList};
use crate::util::error::{Result, excerpt, refuse};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// Moses puts all the weights that it decoded with beside the graphs, as `name value` lines.
pub const WEIGHTS_FILE: &str = "weights";

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum FeatureRole {
    /// The feature is tuned, and has this column.
    Dense(usize),
    /// The feature is not tuned, and has this weight.
    Fixed(f64),
    Sparse,
}

pub struct Names {
    width: usize,
    roles: FxHashMap<String, FeatureRole>,
    /// These are the tuned dense features. An unknown component of one must not be taken for a
    /// sparse feature.
    dense: FxHashSet<String>,
    features: FeatureList,
}

/// Yields the names that a graph gives to the components of a feature.
pub fn component_names(feature: &str, width: usize) -> impl Iterator<Item = String> {
    (1..=width).map(move |place| {
        if width == 1 {
            feature.to_owned()
        } else {
            format!("{feature}_{place}")
        }
    })
}

/// Matches the tuned weights, in order, with the weights of all components: each goes to the next
/// component that has its value. The result has an entry for each component, which is its tuned
/// weight if it got one. Returns `None` if a tuned weight matches no component.
fn place_weights<'a>(
    tuned: impl Iterator<Item = &'a f64>,
    all: impl Iterator<Item = &'a f64>,
) -> Option<Vec<Option<f64>>> {
    let mut tuned = tuned.peekable();
    let mut placed = Vec::new();
    for used in all {
        let matching = tuned.next_if(|weight| (**weight - used).abs() <= 2e-6 + 1e-5 * used.abs());
        placed.push(matching.copied());
    }
    if tuned.next().is_some() {
        return None;
    }
    Some(placed)
}

/// Finds which of a dense feature's components are tuned, from the weights of the tuned ones and
/// the weights of all. Returns `None` unless they fit in exactly one way.
fn components(tuned: &[f64], all: &[f64]) -> Option<Vec<Option<f64>>> {
    let forward = place_weights(tuned.iter(), all.iter())?;
    let mut backward = place_weights(tuned.iter().rev(), all.iter().rev())?;
    backward.reverse();
    if forward == backward {
        Some(forward)
    } else {
        None
    }
}

impl Names {
    /// `decoded` holds the weights from `WEIGHTS_FILE`. A feature that has a weight there is fixed,
    /// unless it is tuned in `features` or is among the sparse weights of `tuned`.
    pub fn new(features: &FeatureList, tuned: &Weights, decoded: &BTreeMap<String, f64>) -> Self {
        let untuned = decoded
            .iter()
            .filter(|(name, _)| !tuned.sparse.contains_key(*name));
        let mut roles: FxHashMap<String, FeatureRole> = untuned
            .map(|(name, &weight)| (name.clone(), FeatureRole::Fixed(weight)))
            .collect();
        let mut width = 0;
        for feature in features.tuned() {
            let named =
                component_names(&feature.name, feature.components.len()).zip(&feature.components);
            for (name, _) in named.filter(|(_, component)| component.is_some()) {
                roles.insert(name, FeatureRole::Dense(width));
                width += 1;
            }
        }
        Self {
            width,
            roles,
            dense: features
                .tuned()
                .map(|feature| feature.name.clone())
                .collect(),
            features: features.clone(),
        }
    }

    /// Builds the names for a caller that knows only the tuned columns. Where a feature has more
    /// components in `decoded`, the tuned ones are known by their weights.
    pub fn of_layout(
        layout: &Layout,
        tuned: &Weights,
        decoded: &BTreeMap<String, f64>,
    ) -> Result<Self> {
        let mut features = Vec::new();
        for (name, span) in layout.spans() {
            let all: Vec<f64> = (1..)
                .map_while(|place| decoded.get(&format!("{name}_{place}")).copied())
                .collect();
            let own = &tuned.dense[span];
            let components = if all.len() > own.len() {
                // Moses' driver normalises the starting weights for the decoder, but not for
                // `kbmira`.
                let normalised: Vec<f64> = own
                    .iter()
                    .map(|weight| weight / l1_norm(&tuned.dense))
                    .collect();
                components(own, &all).or_else(|| components(&normalised, &all))
            } else {
                Some(own.iter().copied().map(Some).collect())
            };
            let Some(components) = components else {
                refuse!(
                    format!(
                        "`{name}` has {} components in the graphs, and their weights do not tell \
                         which {} are tuned",
                        all.len(),
                        own.len()
                    ),
                    "start from the weights that the graphs were decoded with, and give the fixed \
                     components other values than the tuned ones"
                )
            };
            features.push(DecoderFeature {
                name: name.to_owned(),
                components,
                is_fixed: false,
            });
        }
        Ok(Self::new(&FeatureList { features }, tuned, decoded))
    }

    pub(super) fn width(&self) -> usize {
        self.width
    }

    pub(super) fn role(&self, name: &str) -> Result<FeatureRole> {
        if let Some(&role) = self.roles.get(name) {
            return Ok(role);
        }
        // The weights beside the graphs leave out a sparse feature whose weight is 0.
        if self.features.is_of_fixed_feature(name) {
            return Ok(FeatureRole::Fixed(0.0));
        }
        let is_component = |(feature, place): (&str, &str)| {
            self.dense.contains(feature) && place.parse::<usize>().is_ok()
        };
        if name.rsplit_once('_').is_none_or(is_component) {
            refuse!(
                format!("the feature `{}` is unknown", excerpt(name)),
                "a dense feature needs a starting weight, or a line in the file `{WEIGHTS_FILE}` \
                 beside the graphs if it is fixed; components count from 1, and a sparse feature \
                 has `_` in its name"
            );
        }
        Ok(FeatureRole::Sparse)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sparse_feature_that_is_not_tuneable_is_fixed() {
        let features = FeatureList::parse("LM0= 0.5\nWT UNTUNEABLE\nWT_2=\n").unwrap();
        let names = Names::new(
            &features,
            &Weights {
                dense: vec![0.5],
                ..Weights::default()
            },
            &Default::default(),
        );
        assert!(matches!(names.role("WT_a~b"), Ok(FeatureRole::Fixed(_))));
        assert!(matches!(names.role("WT_2_a~b"), Ok(FeatureRole::Sparse)));
    }
}
