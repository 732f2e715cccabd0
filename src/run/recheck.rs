//! This file chooses the stored decode that a run's decoder must reproduce when the run goes on.

use super::directory::{Inputs, Run};
use super::manifest::Slot;
use crate::search::Coverage;
use crate::system::recheck::{Recheck, StoredDecode, ranks_anything};
use crate::util::error::Result;

impl Recheck {
    /// Plans a check that the decoder still gives the translations of the run's latest decode of
    /// the whole set, or else of its latest batch.
    pub fn of_run(run: &Run, inputs: &Inputs) -> Result<Self> {
        if inputs.system.is_fixed_list() {
            return Ok(Self::default());
        }
        let mut slots = run.manifest.slots();
        slots.sort_by_key(|slot| matches!(slot, Slot::Point(_)));
        for slot in slots.into_iter().rev() {
            let proposal = run.proposal(slot)?;
            let sentences = match proposal.coverage {
                Coverage::Pool => continue,
                Coverage::Whole => (0..inputs.corpus.len()).collect(),
                Coverage::Batch(sentences) => sentences,
            };
            if ranks_anything(&proposal.weights) {
                let translations = &run.first_best_of(slot)?;
                let stored = StoredDecode {
                    weights: &proposal.weights,
                    sentences: &sentences,
                    translations,
                    folder: &run.folder,
                };
                return Ok(Self::of(&*inputs.system, &inputs.corpus, stored));
            }
        }
        Ok(Self::default())
    }
}
