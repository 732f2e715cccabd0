//! This file chooses places on the curve. A place is named by a preference, whose shares say how
//! much it has of each metric's end.

use crate::metric::{Gains, MetricSet, Preference};
use crate::search::method::Method;
use crate::search::origin::Origin;
use crate::search::plan::SearchPlan;

/// The curve between two metrics gets this many points.
pub const CURVE_POINTS: usize = 7;
/// The curve between two metrics is surveyed in this many steps before its points are placed.
const SURVEY_STEPS: usize = 10;
/// The curve is cut off where a further loss on the first metric buys too little of the second.
/// This is the least gain for each unit of loss, with both measured as shares of their metric's
/// range along the curve.
const MIN_EXCHANGE: f64 = 0.2;
/// The curve keeps this many steps of the survey even if they buy nothing, since that may be noise.
const MIN_STEPS: usize = 3;
/// The centre of three or more metrics leans this far towards the first, which counts most.
const LEAN: f64 = 0.2;

/// Returns the place that lies this share of the way from the first metric's end to the second's.
pub fn between_two(way: f64) -> Preference {
    Preference(vec![1.0 - way, way])
}

/// Returns the places for three or more metrics: each metric alone, the centre, and halfway from
/// the centre to each end.
pub fn spread(metrics: &MetricSet) -> Vec<Preference> {
    let ends: Vec<Preference> = (0..metrics.len())
        .map(|position| metrics.only(position))
        .collect();
    let even_share = (1.0 - LEAN) / metrics.len() as f64;
    let centre: Preference = ends[0]
        .iter()
        .map(|share| LEAN * share + even_share)
        .collect();
    let mut places = ends.clone();
    places.push(centre.clone());
    for end in &ends {
        places.push(
            end.iter()
                .zip(&centre)
                .map(|(a, b)| (a + b) / 2.0)
                .collect(),
        );
    }
    places
}

/// Returns the places for two metrics. They lie at equal distances along the curve, up to where a
/// further loss on the first metric buys too little of the second.
pub fn along_curve(
    metrics: &MetricSet,
    gains_at: impl Fn(&Preference) -> Gains,
) -> Vec<Preference> {
    let way_of = |step: f64| step / SURVEY_STEPS as f64;
    let survey: Vec<Gains> = (0..=SURVEY_STEPS)
        .map(|step| gains_at(&between_two(way_of(step as f64))))
        .collect();
    let range = |metric: usize| {
        let gains = || survey.iter().map(|gains| gains[metric]);
        let range = gains().fold(f64::MIN, f64::max) - gains().fold(f64::MAX, f64::min);
        range.max(f64::EPSILON)
    };
    let scaled: Vec<[f64; 2]> = survey
        .iter()
        .map(|gains| [gains[0] / range(0), gains[1] / range(1)])
        .collect();
    // Between two sets the curve goes on to the second's best, which some users want for itself.
    let is_between_sets = Method::is_between_sets(metrics);
    let exchange = if is_between_sets { 0.0 } else { MIN_EXCHANGE };
    let worth = |step: usize| scaled[step][1] + exchange * scaled[step][0];
    let last = (MIN_STEPS..=SURVEY_STEPS)
        .max_by(|&a, &b| worth(a).total_cmp(&worth(b)))
        .unwrap_or(SURVEY_STEPS);
    let mut travelled = vec![0.0];
    for step in 0..last {
        let [from, to] = [scaled[step], scaled[step + 1]];
        // Each step also counts for its own length, so that a stretch on which the scores hardly
        // change still gets its points.
        let distance = (to[0] - from[0]).hypot(to[1] - from[1]) + way_of(1.0);
        travelled.push(travelled[step] + distance);
    }
    let place = |point: usize| {
        let wanted = travelled[last] * point as f64 / (CURVE_POINTS - 1) as f64;
        let step = (travelled.partition_point(|&distance| distance <= wanted) - 1).min(last - 1);
        let within_step = (wanted - travelled[step]) / (travelled[step + 1] - travelled[step]);
        // Shares are printed with two decimals.
        between_two((100.0 * way_of(step as f64 + within_step)).round() / 100.0)
    };
    (0..CURVE_POINTS).map(place).collect()
}

/// Returns the place that a point was fitted for. Metrics that were added since have no share in
/// it.
pub fn preference_of(plan: &SearchPlan, origin: &Origin) -> Option<Preference> {
    let (Origin::Preference(preference) | Origin::Requested(preference)) = origin else {
        return None;
    };
    let mut shares = preference.to_vec();
    shares.resize(plan.metrics.len(), 0.0);
    Some(Preference(shares))
}
