//! This file lists the preferences that the points along the frontier are fitted for.

use crate::metric::Preference;
use crate::search::origin::Origin;
use crate::search::plan::SearchPlan;

/// The centre leans this far towards the first metric, since the frontier bends most near its end.
const LEAN: f64 = 0.2;

/// Lists the preferences in the order in which their points are decoded: each metric alone (the
/// ends), the centre, those that a constraint calls for, and those halfway between the centre and
/// an end.
pub fn preferences(plan: &SearchPlan) -> Vec<Preference> {
    let metrics = &plan.metrics;
    if !plan.method.is_pareto(metrics) {
        return vec![plan.method.main_preference(metrics)];
    }
    let ends: Vec<Preference> = (0..metrics.len())
        .map(|position| metrics.only(position))
        .collect();
    let even_share = (1.0 - LEAN) / metrics.len() as f64;
    let centre: Preference = ends[0]
        .iter()
        .map(|share| LEAN * share + even_share)
        .collect();
    let mut mixtures = vec![centre.clone()];
    mixtures.extend(plan.selection.trade_offs());
    for end in &ends {
        mixtures.push(
            end.iter()
                .zip(centre.iter())
                .map(|(a, b)| (a + b) / 2.0)
                .collect(),
        );
    }
    let mut preferences = ends;
    for mixture in mixtures {
        if !preferences.contains(&mixture) {
            preferences.push(mixture);
        }
    }
    preferences
}

/// Returns the preference that a point was fitted for. Metrics that were added since have no share
/// in it.
pub fn preference_of(plan: &SearchPlan, origin: &Origin) -> Option<Preference> {
    let (Origin::Preference(preference) | Origin::Requested(preference)) = origin else {
        return None;
    };
    let mut shares = preference.to_vec();
    shares.resize(plan.metrics.len(), 0.0);
    Some(Preference(shares))
}
