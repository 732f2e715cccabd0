//! This file lets a tuner and its pool use one scorer, and so one process of each metric's program.

use super::scorer::{Scope, Scorer};
use super::view::Measured;
use crate::data::nbest::Hypothesis;
use crate::util::error::{Error, Result};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

/// A shared scorer measures for its owner, and for a pool that asks for scores during a search.
///
/// The search cannot handle errors, so the first failure of such a request is kept here. The owner
/// must call `check` or `finish` before it uses anything that the search has found.
#[derive(Clone)]
pub struct SharedScorer {
    scorer: Arc<Mutex<Scorer>>,
    failure: Arc<OnceLock<Error>>,
}

impl SharedScorer {
    pub fn new(scorer: Scorer) -> Self {
        Self {
            scorer: Arc::new(Mutex::new(scorer)),
            failure: Arc::default(),
        }
    }

    /// Lends the scorer. It must be given back before the pool is asked for a score.
    pub fn borrow(&self) -> MutexGuard<'_, Scorer> {
        let scorer = self.scorer.try_lock();
        scorer.expect("scores are asked for by one caller at a time")
    }

    /// Measures the hypotheses that a pool asks for. It gives nothing once a request has failed.
    pub fn measure_picks(&self, hypotheses: &[Vec<Hypothesis>]) -> Option<Vec<Measured>> {
        if self.failure.get().is_some() {
            return None;
        }
        match self.borrow().measure_in(Scope::Picks, hypotheses) {
            Ok(measured) => Some(measured),
            Err(error) => {
                self.failure.get_or_init(|| error);
                None
            }
        }
    }

    /// Gives the error of the pool's request that failed, if one has.
    pub fn check(&self) -> Result<()> {
        match self.failure.get() {
            Some(error) => Err(error.clone()),
            None => Ok(()),
        }
    }

    /// Ends the programs of external metrics. All scores are certain once this has succeeded.
    pub fn finish(&self) -> Result<()> {
        self.check()?;
        self.borrow().finish()
    }
}
