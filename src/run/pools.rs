//! This file gives a stored run's pool to those who only read the run.

use super::directory::Run;
use super::restore;
use crate::data::nbest::Hypothesis;
use crate::metric::{Measured, SharedScorer};
use crate::pool::Pool;
use crate::search::Session;
use crate::util::error::Result;

/// An unscored pool holds the hypotheses of at most this many sentences, which are evenly spaced.
const MAX_UNSCORED_SENTENCES: usize = 2000;

impl Run {
    /// Scores the stored hypotheses again, and lends the session as the run left it. What `read`
    /// has found is dropped if the pool could not get a score that it asked for meanwhile.
    pub fn with_stored_session<T>(&mut self, read: impl FnOnce(&Run, &Session) -> T) -> Result<T> {
        let scorer = Self::scorer(&self.folder, self.settings(), self.corpus()?)?;
        let scorer = SharedScorer::new(scorer);
        let session = restore::session(self, &scorer)?;
        let found = read(self, &session);
        scorer.check()?;
        Ok(found)
    }

    /// Reads the features of the stored hypotheses, and leaves all their statistics and lengths at
    /// 0. That takes a small part of the time that scoring takes, and needs no program.
    pub fn unscored_pool(&self) -> Result<Pool> {
        let metrics = self.metrics();
        let blank = |hypotheses: &Vec<Hypothesis>| Measured {
            statistics: vec![0.0; hypotheses.len() * metrics.width()],
            lengths: vec![0.0; hypotheses.len()],
        };
        let sentences = self.corpus()?.len();
        let stride = sentences.div_ceil(MAX_UNSCORED_SENTENCES).max(1);
        let reference_lengths = vec![0.0; sentences.div_ceil(stride)];
        let mut pool = Pool::new(self.system.layout().clone(), metrics, reference_lengths);
        for slot in self.manifest.slots() {
            let mut list = self.added(slot)?;
            list.sentences = list.sentences.into_iter().step_by(stride).collect();
            let scored = pool.score(&list, &[], |all| Ok(all.iter().map(blank).collect()))?;
            pool.add(scored, metrics);
        }
        Ok(pool)
    }
}
