//! This file gets a costly metric's statistics for those hypotheses of the pool that are needed.
//!
//! A caller always gets a hypothesis's true statistics, and cannot tell whether they were known
//! before. So no result depends on what has been scored, or on what a cache holds.

use super::sentence::{Sentence, text_key};
use crate::data::nbest::{Candidates, Entry, Hypothesis};
use crate::metric::SharedScorer;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::{Arc, Mutex, MutexGuard};

/// A pick names one hypothesis of the pool.
#[derive(Clone, Copy)]
pub struct Pick {
    pub sentence: usize,
    pub row: usize,
}

/// This maps the number of a sentence and the key of a text to that text's statistics.
type KnownStatistics = FxHashMap<(usize, u64), Vec<f32>>;

#[derive(Clone)]
pub struct OnDemand {
    scorer: SharedScorer,
    /// Each sentence has the text of each of its rows here, without the features.
    texts: Vec<Candidates>,
    known: Arc<Mutex<KnownStatistics>>,
}

impl OnDemand {
    pub fn new(scorer: SharedScorer, sentences: usize) -> Self {
        Self {
            scorer,
            texts: vec![Candidates::default(); sentences],
            known: Arc::default(),
        }
    }

    /// Keeps the text of the sentence's next row.
    pub fn keep_text(&mut self, sentence: usize, entry: Entry) {
        self.texts[sentence].push(Entry {
            dense: &[],
            sparse: &[],
            ..entry
        });
    }

    fn hypothesis(&self, pick: Pick) -> Hypothesis<'_> {
        let texts = &self.texts[pick.sentence];
        // A sentence with no hypothesis has one row, which stands for the empty translation.
        if texts.is_empty() {
            return "".into();
        }
        texts.get(pick.row).hypothesis()
    }

    fn key(&self, pick: Pick) -> (usize, u64) {
        (pick.sentence, text_key(self.hypothesis(pick)))
    }

    fn known(&self) -> MutexGuard<'_, KnownStatistics> {
        self.known.lock().expect("no holder of the lock panics")
    }

    /// Counts the distinct texts that have been needed so far.
    pub fn count_scored(&self) -> usize {
        self.known().len()
    }

    /// Gives the statistics of each pick under all metrics, and scores in one call those that are
    /// new. If the scorer fails, the pool's incomplete rows stand in, and the scorer's owner drops
    /// whatever comes of them.
    pub fn statistics(&self, sentences: &[Sentence], picks: &[Pick]) -> Vec<Vec<f32>> {
        self.score_unknown(picks);
        let known = self.known();
        let mut rows = Vec::new();
        for &pick in picks {
            rows.push(match known.get(&self.key(pick)) {
                Some(statistics) => statistics.clone(),
                None => sentences[pick.sentence].statistics.row(pick.row).collect(),
            });
        }
        rows
    }

    fn score_unknown(&self, picks: &[Pick]) {
        let mut asked = FxHashSet::default();
        let mut hypotheses = vec![Vec::new(); self.texts.len()];
        for &pick in picks {
            let key = self.key(pick);
            if !self.known().contains_key(&key) && asked.insert(key) {
                hypotheses[pick.sentence].push(self.hypothesis(pick));
            }
        }
        if asked.is_empty() {
            return;
        }
        let Some(measured) = self.scorer.measure_picks(&hypotheses) else {
            return;
        };
        let mut known = self.known();
        for (sentence, (hypotheses, measured)) in hypotheses.iter().zip(measured).enumerate() {
            if hypotheses.is_empty() {
                continue;
            }
            let width = measured.statistics.len() / hypotheses.len();
            for (&hypothesis, row) in hypotheses.iter().zip(measured.statistics.chunks(width)) {
                let statistics = row.iter().map(|&value| value as f32).collect();
                known.insert((sentence, text_key(hypothesis)), statistics);
            }
        }
    }
}
