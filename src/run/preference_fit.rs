//! This file makes the fit for `--prefer`, which is the same whether or not its weights are then
//! decoded.

use crate::metric::Preference;
use crate::search::{Proposal, Selection, Session, fit_selection};

/// A fit for a preference gives either weights that the run has already, or new ones.
pub(super) enum PreferenceFit {
    /// The run has these very weights as this iteration.
    Known(usize),
    New(Proposal),
}

impl PreferenceFit {
    pub fn of(session: &Session, preference: &Preference) -> Self {
        let Some(proposal) = fit_selection(session, &Selection::best(preference.clone())) else {
            return Self::Known(0);
        };
        match session.point_with(&proposal.weights) {
            Some(iteration) => Self::Known(iteration),
            None => Self::New(proposal),
        }
    }
}
