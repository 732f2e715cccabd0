//! An observer tells a caller of each decode, so that it can keep its own files beside a run.

use super::directory::Run;
use crate::data::matrix::Columns;
use crate::data::nbest::NbestList;
use crate::pool::{Placement, Pool};
use crate::search::Proposal;
use crate::system::Decoded;
use crate::util::error::Result;
use std::borrow::Cow;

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

/// This holds those hypotheses of a step's list that the run's first metric has scored.
pub struct ScoredHypotheses<'a> {
    pub list: Cow<'a, NbestList>,
    /// Each sentence has its statistics here, and the row in them of each of its hypotheses.
    statistics: Vec<(&'a Columns, Vec<usize>)>,
}

impl ScoredHypotheses<'_> {
    /// Returns one statistic of the hypothesis at this place in a sentence's list.
    pub fn statistic(&self, sentence: usize, place: usize, column: usize) -> f32 {
        let (statistics, rows) = &self.statistics[sentence];
        statistics.get(rows[place], column)
    }
}

impl Step<'_> {
    /// Gives the whole list, unless the first metric is costly and has scored only a sample.
    pub fn scored_by_first_metric(&self) -> ScoredHypotheses<'_> {
        let list = &self.decoded.list;
        let sentences = self.pool.sentences.iter().zip(self.placements);
        if !self.run.metrics().members()[0].is_costly {
            let whole = sentences.map(|(own, placement)| (&own.statistics, placement.rows.clone()));
            return ScoredHypotheses {
                list: Cow::Borrowed(list),
                statistics: whole.collect(),
            };
        }
        let mut kept = Vec::new();
        let mut statistics = Vec::new();
        for ((sentence, placement), candidates) in sentences.zip(&list.sentences) {
            let mut places = Vec::new();
            let mut rows = Vec::new();
            for (place, &row) in placement.rows.iter().enumerate() {
                if let Some(scored_row) = sentence.scored_row(row) {
                    places.push(place);
                    rows.push(scored_row);
                }
            }
            kept.push(candidates.select(places));
            statistics.push((&sentence.scored().statistics, rows));
        }
        ScoredHypotheses {
            list: Cow::Owned(list.with_sentences(kept)),
            statistics,
        }
    }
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
