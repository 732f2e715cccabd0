//! This file compares two translations of the same sentences, so that the search can tell a real
//! change from noise.

use super::session::Session;
use crate::metric::{Preference, SentenceStatistics};
use crate::stats::Jackknife;

/// This is the later translation's value on a weighted sum of the metrics, less the earlier one's.
pub struct PairedChange {
    pub change: f64,
    pub standard_error: f64,
}

impl PairedChange {
    pub fn on_whole_set(
        session: &Session,
        before: &SentenceStatistics,
        after: &SentenceStatistics,
        preference: &Preference,
    ) -> Self {
        let jackknife = |translations: &SentenceStatistics| session.jackknife(translations);
        Self::measure(session, before, after, preference, jackknife)
    }

    pub fn on_batch(
        session: &Session,
        before: &SentenceStatistics,
        after: &SentenceStatistics,
        preference: &Preference,
    ) -> Self {
        let jackknife =
            |translations: &SentenceStatistics| session.jackknife_of_batch(translations);
        Self::measure(session, before, after, preference, jackknife)
    }

    fn measure(
        session: &Session,
        before: &SentenceStatistics,
        after: &SentenceStatistics,
        preference: &Preference,
        jackknife: impl Fn(&SentenceStatistics) -> Jackknife,
    ) -> Self {
        let value = |translations| preference.value_of(&session.gains_of(translations));
        let difference = jackknife(after).minus(&jackknife(before));
        Self {
            change: value(after) - value(before),
            standard_error: difference.standard_error(preference),
        }
    }

    /// Tells whether the change is a gain of more than so many standard errors.
    pub fn is_gain_beyond(&self, standard_errors: f64) -> bool {
        self.change > standard_errors * self.standard_error
    }

    /// Tells whether the change is a loss of more than so many standard errors.
    pub fn is_loss_beyond(&self, standard_errors: f64) -> bool {
        self.change < -standard_errors * self.standard_error
    }
}
