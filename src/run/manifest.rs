//! The manifest, `run.json`, says what a run was asked to do and what it has done.

use super::settings::Settings;
use crate::metric::{MetricSet, Scores, SentenceStatistics};
use crate::objective::frontier_size;
use crate::search::{Coverage, FeatureVerdict, Forecast, Origin, Proposal, Session};
use crate::store::checked::CheckedFiles;
use crate::store::folders::state_folder;
use crate::store::sealed;
use crate::testset::TestStore;
use crate::util::error::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::time::Instant;

/// Raise this, and add a migration to `migrate.rs`, whenever a stored file changes its meaning.
pub const FORMAT: u32 = 3;

/// The development set is stored in this file of the state folder.
pub(super) const CORPUS: &str = "corpus.json";
/// What is needed to restore the system is stored in this file of the state folder.
pub(super) const MODEL: &str = "model.json";

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Seconds {
    pub decoder: f64,
    /// This is all of pmo's own time, which includes `fitting` and `frontiers`.
    pub pmo: f64,
    pub fitting: f64,
    /// It took so long to find every sentence's frontier once.
    pub frontiers: f64,
}

impl Seconds {
    pub fn total(&self) -> f64 {
        self.decoder + self.pmo
    }
}

/// A decode records what one weight vector scored.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Decode {
    pub origin: Origin,
    /// The scores are as they are printed, so an error rate is better when it is lower.
    pub scores: Scores,
    /// These are the judges' scores. A batch has none.
    #[serde(default)]
    pub judged: Scores,
    pub length_ratio: f64,
    /// The pool held so many hypotheses, with those of this decode.
    pub pool: usize,
    /// So many of the hypotheses that every metric had scored lay on a sentence's frontier, on
    /// average.
    pub frontier_size: f64,
    pub seconds: Seconds,
    /// The scores come from reranking the pool, not from the decoder.
    #[serde(default)]
    pub estimated: bool,
}

impl Decode {
    /// Sums up a step with these translations. Of its seconds, only `frontiers` is filled in.
    pub(super) fn of(
        session: &Session,
        proposal: &Proposal,
        translations: &SentenceStatistics,
    ) -> Self {
        let began = Instant::now();
        let pool = session.pool();
        let sentences = pool.all();
        let on_frontiers: usize = sentences
            .par_iter()
            .map(|sentence| frontier_size(&sentence.scored().gains))
            .sum();
        let reference_words = session.reference_words(session.covered(&proposal.coverage));
        let mut decode = Self {
            origin: proposal.origin.clone(),
            scores: Scores::default(),
            judged: Scores::default(),
            length_ratio: translations.words / reference_words,
            pool: pool.hypotheses(),
            frontier_size: on_frontiers as f64 / sentences.len() as f64,
            seconds: Seconds {
                frontiers: began.elapsed().as_secs_f64(),
                ..Seconds::default()
            },
            estimated: proposal.coverage == Coverage::Pool,
        };
        decode.set_scores(&session.plan.metrics, &proposal.coverage, translations);
        decode
    }

    pub fn set_scores(
        &mut self,
        metrics: &MetricSet,
        coverage: &Coverage,
        translations: &SentenceStatistics,
    ) {
        let sums = translations.sums();
        self.scores = metrics.corpus_scores(&sums);
        if !matches!(coverage, Coverage::Batch(_)) {
            self.judged = metrics.judged_scores(&sums);
        }
    }

    /// Gives a point's scores in the order of `MetricSet::with_judges`.
    pub fn scores_with_judges(&self) -> Scores {
        self.scores.iter().chain(&self.judged).copied().collect()
    }
}

/// A batch is a decode of a part of the sentences, and its scores are for that part.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Batch {
    /// So many points came before this batch.
    pub after: usize,
    pub sentences: usize,
    pub decode: Decode,
}

/// A slot names a step of a run, by its position among the points or among the batches.
#[derive(Debug, Clone, Copy)]
pub enum Slot {
    Point(usize),
    Batch(usize),
}

impl Slot {
    /// Returns the path of one of the step's files, from the state folder.
    pub fn file(self, kind: &str) -> String {
        match self {
            Self::Point(iteration) => format!("decodes/{iteration}.{kind}"),
            Self::Batch(number) => format!("decodes/batch-{number}.{kind}"),
        }
    }

    /// Lists the step's files that only decoding can make again.
    pub fn files(self) -> Vec<String> {
        let mut kinds = vec!["weights.json", "best.bin.gz", "added.bin.gz"];
        if let Self::Batch(_) = self {
            kinds.push("sentences.json");
        }
        kinds.into_iter().map(|kind| self.file(kind)).collect()
    }
}

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub format: u32,
    pub settings: Settings,
    pub signatures: Vec<String>,
    /// These are the points, which are scored on the whole set. Iteration 0 is the start.
    pub decodes: Vec<Decode>,
    #[serde(default)]
    pub batches: Vec<Batch>,
    /// A batch counts as its share of so many sentences, which make the whole set.
    #[serde(default)]
    pub sentences: usize,
    /// The forecast is measured when the run stops.
    #[serde(default)]
    pub forecast: Option<Forecast>,
    /// This iteration was the result when the user first asked for a further point. It stays the
    /// result until the search goes on, or the run gets another selection or metric.
    #[serde(default)]
    pub kept_result: Option<usize>,
    /// On a fixed list, choosing hypotheses with the references in hand gives this frontier.
    #[serde(default)]
    pub oracle: Vec<Scores>,
    /// These are the verdicts on the features that pmo has added unasked, once they are tried.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub feature_verdicts: Option<Vec<FeatureVerdict>>,
    /// This strategy found the first points, if it is not the one in the settings.
    #[serde(default)]
    pub began_with: Option<String>,
    /// The search stopped for this reason, if it has stopped.
    pub stopped: Option<String>,
    #[serde(default)]
    pub held_out: TestStore,
    /// A batch has shown that the decoder counts lines, which its system did not say.
    #[serde(default)]
    pub counts_lines: bool,
    /// This cluster job was the last to work on the run.
    pub job: Option<String>,
    /// A stored file is read only if it has the checksum that is recorded here.
    #[serde(default)]
    pub checksums: CheckedFiles,
}

impl Manifest {
    pub fn path(folder: &Path) -> PathBuf {
        state_folder(folder).join("run.json")
    }

    pub fn save(&mut self, folder: &Path) -> Result<()> {
        self.held_out.write_sentences(folder)?;
        sealed::write(
            &Self::path(folder),
            self.settings.marked(serde_json::to_value(&*self)?),
        )
    }

    /// Tells whether the run has finished a decode, if only of a batch.
    pub fn has_begun(&self) -> bool {
        !self.decodes.is_empty() || !self.batches.is_empty()
    }

    /// Lists every step, in the order in which they were made.
    pub fn slots(&self) -> Vec<Slot> {
        let mut slots = Vec::new();
        let mut points = 0;
        for (position, batch) in self.batches.iter().enumerate() {
            while points < batch.after.min(self.decodes.len()) {
                slots.push(Slot::Point(points));
                points += 1;
            }
            slots.push(Slot::Batch(position));
        }
        slots.extend((points..self.decodes.len()).map(Slot::Point));
        slots
    }

    pub fn decode_mut(&mut self, slot: Slot) -> &mut Decode {
        match slot {
            Slot::Point(at) => &mut self.decodes[at],
            Slot::Batch(at) => &mut self.batches[at].decode,
        }
    }

    /// Counts all the decoding so far, in decodes of the whole set.
    pub fn passes(&self) -> f64 {
        self.passes_until(self.decodes.len())
    }

    /// Counts the decoding up to and including this iteration, in decodes of the whole set.
    pub fn passes_until(&self, iteration: usize) -> f64 {
        let batches = self.batches.iter().filter(|batch| batch.after <= iteration);
        let in_batches: usize = batches.map(|batch| batch.sentences).sum();
        let points = self.decodes.iter().take(iteration + 1);
        let decoded_points = points.filter(|decode| !decode.estimated).count();
        decoded_points as f64 + in_batches as f64 / self.sentences.max(1) as f64
    }

    /// Counts the calls of the decoder for the run's steps. A decode in shards counts once.
    pub fn loads(&self) -> usize {
        let decoded_points = self.decodes.iter().filter(|decode| !decode.estimated);
        self.batches.len() + decoded_points.count()
    }

    /// Writes the number of passes for people, as in `3` or `2.4`.
    pub fn describe_passes(&self) -> String {
        format!("{:.1}", self.passes())
            .trim_end_matches(".0")
            .to_owned()
    }

    pub fn seconds(&self) -> f64 {
        let decodes = self
            .decodes
            .iter()
            .chain(self.batches.iter().map(|batch| &batch.decode));
        decodes.map(|decode| decode.seconds.total()).sum()
    }
}
