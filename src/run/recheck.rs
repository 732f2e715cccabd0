//! Asking the decoder a few stored sentences again, before its first new decode joins the stored
//! ones.

use super::manifest::Slot;
use super::{Inputs, Run};
use crate::check::stale::{CHANGED_DECODER, Repeated, SENTENCES_ASKED_AGAIN};
use crate::data::features::Weights;
use crate::data::nbest::NbestList;
use crate::search::Coverage;
use crate::system::System;
use crate::text::corpus::Corpus;
use crate::util::error::{InFile, Result};
use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

/// A stored decode.
pub struct StoredDecode<'a> {
    pub weights: &'a Weights,
    /// Those that it covers, ascending.
    pub sentences: &'a [usize],
    /// Has each one's translation as its first entry.
    pub translations: &'a NbestList,
    /// The run or comparison that keeps it.
    pub folder: &'a Path,
}

/// The part of a stored decode that is asked again.
struct Sample {
    system: Arc<dyn System>,
    corpus: Corpus,
    weights: Weights,
    sentences: Vec<usize>,
    translations: NbestList,
    folder: PathBuf,
    scratch: PathBuf,
}

#[derive(Default)]
enum State {
    /// Nothing is stored, or nothing that could be asked again.
    #[default]
    Idle,
    Pending(Box<Sample>),
    Confirmed,
}

/// It costs a load of the models, so it is made once at most, and only when something new is to be
/// decoded. Clones share that one call.
#[derive(Clone, Default)]
pub struct Recheck(Rc<RefCell<State>>);

/// Under weights that are all 0 every hypothesis ties, so any may come first.
fn ranks_anything(weights: &Weights) -> bool {
    weights.dense.iter().any(|&weight| weight != 0.0) || !weights.sparse.is_empty()
}

impl Recheck {
    pub fn of(system: &dyn System, corpus: &Corpus, stored: StoredDecode) -> Self {
        let Some(system) = system.for_recheck() else {
            return Self::default();
        };
        if stored.sentences.is_empty() || !ranks_anything(stored.weights) {
            return Self::default();
        }
        let sample = Sample {
            system,
            corpus: corpus.clone(),
            weights: stored.weights.clone(),
            // The first sentences keep their line numbers and all that precedes them.
            sentences: stored
                .sentences
                .iter()
                .copied()
                .take(SENTENCES_ASKED_AGAIN)
                .collect(),
            translations: stored.translations.firsts(),
            folder: stored.folder.to_owned(),
            // The shards that an interrupted decode has finished must stay where they are.
            scratch: Run::scratch(stored.folder).with_file_name("rechecking"),
        };
        Self(Rc::new(RefCell::new(State::Pending(Box::new(sample)))))
    }

    /// Holds the decoder to the run's latest decode of the whole set, or else to its latest batch.
    pub fn of_run(run: &Run, inputs: &Inputs) -> Result<Self> {
        if inputs.system.is_exhaustive() {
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

    /// For a command that must write nothing in the working directory.
    pub fn with_scratch(self, scratch: &Path) -> Self {
        if let State::Pending(sample) = &mut *self.0.borrow_mut() {
            sample.scratch = scratch.to_owned();
        }
        self
    }

    pub fn is_idle(&self) -> bool {
        matches!(*self.0.borrow(), State::Idle)
    }

    /// Refuses if the decoder no longer gives the stored translations.
    pub fn run(&self) -> Result<()> {
        let mut state = self.0.borrow_mut();
        let State::Pending(sample) = &*state else {
            return Ok(());
        };
        if !CHANGED_DECODER.is_waived() {
            sample.check()?;
        }
        *state = State::Confirmed;
        Ok(())
    }
}

impl Sample {
    fn check(&self) -> Result<()> {
        log::info!(
            "decoding {} stored sentences again, to see that the decoder has not changed",
            self.sentences.len()
        );
        // What a killed command has left there is as old as the stored decode.
        self.system
            .decoder(&self.corpus, &self.scratch)?
            .discard()?;
        let mut decoder = self.system.decoder(&self.corpus, &self.scratch)?;
        let decoded = decoder.decode(&self.weights, &self.sentences)?;
        decoder.release()?;
        let repeated = Repeated {
            weights: &self.weights,
            sentences: &self.sentences,
            list: &decoded.list,
            printed: decoded.printed.as_ref(),
        };
        repeated.check(&self.translations).in_file(&self.folder)
    }
}
