//! This file measures the difference between two held-out translations, and says what it shows.

use crate::metric::{Gains, Preference, SentenceStatistics};
use crate::search::selection::NEGLIGIBLE_POINTS;
use crate::search::session::Session;

/// This many standard errors to either side hold 95% of a normal distribution.
const HALF_WIDTH: f64 = 1.96;
/// A difference counts as none only if its interval rules out this many points.
const SMALL_POINTS: f64 = 0.3;
/// With fewer distinct sentences than this, the jackknife's interval is itself too unsure to
/// support a verdict.
const MIN_SENTENCES: usize = 30;

/// A verdict says what a difference shows about the thing that made it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Verdict {
    Helps,
    Useless,
    Harms,
    Unclear,
}

/// A difference is in printed points, turned so that higher is better. It has a 95% interval.
#[derive(Debug, Clone, Copy)]
pub struct Difference {
    pub points: f64,
    pub low: f64,
    pub high: f64,
    pub verdict: Verdict,
}

fn judge(points: f64, low: f64, high: f64) -> Verdict {
    if points >= NEGLIGIBLE_POINTS && low > 0.0 {
        Verdict::Helps
    } else if high < -NEGLIGIBLE_POINTS {
        Verdict::Harms
    } else if points < NEGLIGIBLE_POINTS && high < SMALL_POINTS {
        Verdict::Useless
    } else {
        Verdict::Unclear
    }
}

impl Difference {
    /// Measures how much better `with` scores than `without` on a weighted sum of the metrics.
    pub(super) fn between(
        session: &Session,
        preference: &Preference,
        with: &SentenceStatistics,
        without: &SentenceStatistics,
    ) -> Self {
        let metrics = &session.plan.metrics;
        let one_point: Gains = (0..metrics.len())
            .map(|metric| metrics.gain_of_points(metric, 1.0))
            .collect();
        let gain_of_point = preference.value_of(&one_point);
        let value = |translations| preference.value_of(&session.gains_of(translations));
        let points = (value(with) - value(without)) / gain_of_point;
        let jackknife = session.jackknife(with).minus(&session.jackknife(without));
        let margin = HALF_WIDTH * jackknife.standard_error(preference) / gain_of_point;
        let low = points - margin;
        let high = points + margin;
        let has_enough_sentences = (0..metrics.len())
            .any(|metric| preference[metric] > 0.0 && jackknife.sentences(metric) >= MIN_SENTENCES);
        let verdict = if has_enough_sentences {
            judge(points, low, high)
        } else {
            Verdict::Unclear
        };
        Self {
            points,
            low,
            high,
            verdict,
        }
    }
}
