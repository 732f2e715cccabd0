//! An observer tells a caller of each decode, so that it can keep its own files beside a run.

use super::directory::Run;
use crate::pool::{Placement, Pool};
use crate::search::Proposal;
use crate::system::Decoded;
use crate::util::error::Result;

/// A step is a decode of the whole set that has been scored and is about to be committed.
pub struct Step<'a> {
    pub run: &'a Run,
    pub iteration: usize,
    pub decoded: &'a Decoded,
    /// This pool has the decode's hypotheses. It has no others if they do not join the run's pool.
    pub pool: &'a Pool,
    /// For each sentence, this tells where its hypotheses went in the pool.
    pub placements: &'a [Placement],
}

/// An observer hears of each decode of the whole set. After a crash it may hear of one again.
pub trait Observer {
    /// Tells whether `after_decode` has work to do. Otherwise a list that does not join the pool
    /// need not be scored.
    fn reads_lists(&self) -> bool {
        false
    }

    /// This is called before each decode of the whole set. The iteration is the run's next one, or
    /// else the one whose estimate the decode replaces.
    fn before_decode(&mut self, _run: &Run, _iteration: usize, _proposal: &Proposal) -> Result<()> {
        Ok(())
    }

    fn after_decode(&mut self, _step: &Step) -> Result<()> {
        Ok(())
    }
}

/// This stands in where nobody keeps files beside the run.
pub struct NoObserver;

impl Observer for NoObserver {}
