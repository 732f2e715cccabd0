//! `run.json`: what a run was asked to do, and what it has done.

use super::{Run, Settings, state_folder};
use crate::metric::Scores;
use crate::search::{Forecast, Origin};
use crate::store::checked::CheckedFiles;
use crate::store::sealed;
use crate::testset::TestStore;
use crate::util::error::{InFile, Result};
use crate::util::secrets;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// Raise this, and add a migration to `migrate.rs`, whenever a stored file changes its meaning.
pub const FORMAT: u32 = 3;

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Seconds {
    pub decoder: f64,
    /// All of pmo's own work, which includes the next two.
    pub pmo: f64,
    pub fitting: f64,
    /// Finding every sentence's frontier once.
    pub frontiers: f64,
}

impl Seconds {
    pub fn total(&self) -> f64 {
        self.decoder + self.pmo
    }
}

/// One weight vector, and what it scored.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Decode {
    pub origin: Origin,
    /// As printed: error rates as rates.
    pub scores: Scores,
    pub length_ratio: f64,
    /// Hypotheses pooled, this decode's among them.
    pub pool: usize,
    /// The mean number of them on a sentence's frontier.
    pub frontier_size: f64,
    pub seconds: Seconds,
    /// The scores come from reranking the pool, not from the decoder.
    #[serde(default)]
    pub estimated: bool,
}

/// A decode of a part of the sentences, whose scores are for that part.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Batch {
    /// The number of points before it.
    pub after: usize,
    pub sentences: usize,
    pub decode: Decode,
}

/// A step of a run, as its files are named.
#[derive(Debug, Clone, Copy)]
pub enum Slot {
    Point(usize),
    Batch(usize),
}

impl Slot {
    /// The name of one of its files, from the state folder.
    pub fn file(self, kind: &str) -> String {
        match self {
            Self::Point(iteration) => format!("decodes/{iteration}.{kind}"),
            Self::Batch(number) => format!("decodes/batch-{number}.{kind}"),
        }
    }

    /// The files that only decoding can make again.
    pub fn files(self) -> Vec<String> {
        let sentences = matches!(self, Self::Batch(_)).then_some("sentences.json");
        ["weights.json", "best.bin.gz", "added.bin.gz"]
            .into_iter()
            .chain(sentences)
            .map(|kind| self.file(kind))
            .collect()
    }
}

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub format: u32,
    pub settings: Settings,
    pub signatures: Vec<String>,
    /// The points, which are scored on the whole set. Iteration 0 is the start.
    pub decodes: Vec<Decode>,
    #[serde(default)]
    pub batches: Vec<Batch>,
    /// The size of the whole set; 0 in format 1, which has no batches to count by it.
    #[serde(default)]
    pub sentences: usize,
    /// It is measured when the run stops.
    #[serde(default)]
    pub forecast: Option<Forecast>,
    /// For a fixed list, the frontier of choosing hypotheses with the references in hand.
    #[serde(default)]
    pub oracle: Vec<Scores>,
    /// The name of the strategy that found the first points, if it is not the one in the settings.
    #[serde(default)]
    pub began_with: Option<String>,
    pub stopped: Option<String>,
    #[serde(default)]
    pub held_out: TestStore,
    /// A batch has shown that the decoder counts lines, which its system did not say.
    #[serde(default)]
    pub counts_lines: bool,
    /// The cluster job that last ran this.
    pub job: Option<String>,
    /// A stored file is read only if it has the checksum that is recorded here.
    #[serde(default)]
    pub checksums: CheckedFiles,
}

impl Manifest {
    pub fn path(folder: &Path) -> PathBuf {
        state_folder(folder).join("run.json")
    }

    /// That of the run in this folder, if there is one. With `repair`, its spare copy may stand in.
    pub fn stored(folder: &Path, repair: bool) -> Result<Option<Self>> {
        let path = Self::path(folder);
        if !Run::exists(folder) {
            return Ok(None);
        }
        let record = sealed::read(&path, super::migrate::READABLE_FORMATS, repair)?;
        let mut manifest = super::migrate::manifest(folder, record.clone()).in_file(&path)?;
        manifest.settings.note_stored(&record, &path, folder);
        // The first release wrote the commands of tokenisers and filters into signatures whole.
        for command in manifest.settings.all_commands() {
            let shown = secrets::masked(&command.text);
            manifest
                .signatures
                .iter_mut()
                .for_each(|signature| *signature = signature.replace(&command.text, &shown));
        }
        Ok(Some(manifest))
    }

    pub fn save(&mut self, folder: &Path) -> Result<()> {
        self.held_out.write_sentences(folder)?;
        sealed::write(
            &Self::path(folder),
            self.settings.marked(serde_json::to_value(&*self)?),
        )
    }

    /// Whether the run has finished a decode, if only of a batch.
    pub fn has_begun(&self) -> bool {
        !self.decodes.is_empty() || !self.batches.is_empty()
    }

    /// Every step, in the order in which they were made.
    pub fn slots(&self) -> Vec<Slot> {
        let batches = self
            .batches
            .iter()
            .enumerate()
            .map(|(at, batch)| (2 * batch.after, Slot::Batch(at)));
        let mut slots: Vec<(usize, Slot)> = batches
            .chain((0..self.decodes.len()).map(|at| (2 * at + 1, Slot::Point(at))))
            .collect();
        slots.sort_by_key(|&(order, _)| order);
        slots.into_iter().map(|(_, slot)| slot).collect()
    }

    pub fn decode_mut(&mut self, slot: Slot) -> &mut Decode {
        match slot {
            Slot::Point(at) => &mut self.decodes[at],
            Slot::Batch(at) => &mut self.batches[at].decode,
        }
    }

    /// All the decoding so far, in decodes of the whole set.
    pub fn passes(&self) -> f64 {
        self.passes_until(self.decodes.len())
    }

    /// The same, up to and with this iteration.
    pub fn passes_until(&self, iteration: usize) -> f64 {
        let batches = self.batches.iter().filter(|batch| batch.after <= iteration);
        let in_batches: usize = batches.map(|batch| batch.sentences).sum();
        self.decodes
            .iter()
            .take(iteration + 1)
            .filter(|decode| !decode.estimated)
            .count() as f64
            + in_batches as f64 / self.sentences.max(1) as f64
    }

    /// `passes` for people: `3`, `2.4`.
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
