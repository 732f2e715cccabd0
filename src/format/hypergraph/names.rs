//! The names of features in a graph. Unlike an n-best list, it has those that are not tuned too,
//! and counts a feature's components from 1 over all of them.

use crate::data::features::{Layout, Weights, l1_norm};
use crate::format::feature_list::{Feature, FeatureList};
use crate::util::error::{Result, excerpt, refuse};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// Moses puts all the weights that it decoded with beside the graphs, as `name value` lines.
pub const WEIGHTS_FILE: &str = "weights";

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Role {
    Dense(usize),
    /// Not tuned, with its weight.
    Fixed(f64),
    Sparse,
}

pub struct Names {
    width: usize,
    roles: FxHashMap<String, Role>,
    /// The tuned dense features, whose further components would look like sparse features.
    dense: FxHashSet<String>,
    features: FeatureList,
}

pub fn component_names(feature: &str, width: usize) -> impl Iterator<Item = String> {
    (1..=width).map(move |place| {
        if width == 1 {
            feature.to_owned()
        } else {
            format!("{feature}_{place}")
        }
    })
}

/// A dense feature's components, given the weights of the tuned ones and those of all. `None`
/// unless they fit in one way.
fn components(tuned: &[f64], all: &[f64]) -> Option<Vec<Option<f64>>> {
    // Each tuned weight goes to the first component that has its value.
    let place = |tuned: &mut dyn Iterator<Item = &f64>, all: &mut dyn Iterator<Item = &f64>| {
        let mut tuned = tuned.peekable();
        let take = |used: &f64| {
            tuned
                .next_if(|weight| (**weight - used).abs() <= 2e-6 + 1e-5 * used.abs())
                .copied()
        };
        let placed: Vec<Option<f64>> = all.map(take).collect();
        tuned.next().is_none().then_some(placed)
    };
    let forward = place(&mut tuned.iter(), &mut all.iter())?;
    let backward = place(&mut tuned.iter().rev(), &mut all.iter().rev())?;
    forward.iter().eq(backward.iter().rev()).then_some(forward)
}

impl Names {
    /// `decoded` holds `WEIGHTS_FILE`. What has a weight there, but is neither in `features` nor
    /// among the sparse weights that are `tuned`, is fixed.
    pub fn new(features: &FeatureList, tuned: &Weights, decoded: &BTreeMap<String, f64>) -> Self {
        let untuned = decoded
            .iter()
            .filter(|(name, _)| !tuned.sparse.contains_key(*name));
        let mut roles: FxHashMap<String, Role> = untuned
            .map(|(name, &weight)| (name.clone(), Role::Fixed(weight)))
            .collect();
        let mut width = 0;
        for feature in features.tuned() {
            let named =
                component_names(&feature.name, feature.components.len()).zip(&feature.components);
            for (name, _) in named.filter(|(_, component)| component.is_some()) {
                roles.insert(name, Role::Dense(width));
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

    /// For those who know only the tuned columns. Where a feature has more components in `decoded`,
    /// the tuned ones are known by their weights.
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
            features.push(Feature {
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

    pub(super) fn role(&self, name: &str) -> Result<Role> {
        if let Some(&role) = self.roles.get(name) {
            return Ok(role);
        }
        // The weights beside the graphs leave out a sparse feature whose weight is 0.
        if self.features.is_of_fixed_feature(name) {
            return Ok(Role::Fixed(0.0));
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
        Ok(Role::Sparse)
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
        assert!(matches!(names.role("WT_a~b"), Ok(Role::Fixed(_))));
        assert!(matches!(names.role("WT_2_a~b"), Ok(Role::Sparse)));
    }
}
