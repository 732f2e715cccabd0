//! A recheck has the decoder translate a few stored sentences again, to make sure that it still
//! gives the same output before any new decode is added to the stored ones.

use super::System;
use crate::check::stale::{CHANGED_DECODER, Repeated, SENTENCES_ASKED_AGAIN};
use crate::data::features::Weights;
use crate::data::nbest::NbestList;
use crate::store::folders::state_folder;
use crate::text::corpus::Corpus;
use crate::util::error::{InFile, Result};
use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

/// This is a decode that an earlier pmo command has stored. The decoder's present output is checked
/// against it.
pub struct StoredDecode<'a> {
    pub weights: &'a Weights,
    /// The decode covers these sentences, which are in ascending order.
    pub sentences: &'a [usize],
    /// The first entry of each of those sentences is its translation.
    pub translations: &'a NbestList,
    /// This is the working directory of the run or comparison that keeps the decode.
    pub folder: &'a Path,
}

/// A sample is the part of a stored decode that the decoder is asked to translate again.
struct RecheckSample {
    system: Arc<dyn System>,
    corpus: Corpus,
    weights: Weights,
    sentences: Vec<usize>,
    translations: NbestList,
    folder: PathBuf,
    scratch: PathBuf,
}

#[derive(Default)]
enum RecheckState {
    /// Nothing is stored, or nothing that could be asked again.
    #[default]
    Idle,
    Pending(Box<RecheckSample>),
    Confirmed,
}

/// A recheck costs a load of the models, so it is made once at most, and only when something new is
/// to be decoded. Clones share that one call.
#[derive(Clone, Default)]
pub struct Recheck(Rc<RefCell<RecheckState>>);

/// Tells whether these weights can rank hypotheses. Under weights that are all 0 every hypothesis
/// ties, so any may come first.
pub fn ranks_anything(weights: &Weights) -> bool {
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
        let sample = RecheckSample {
            system,
            corpus: corpus.clone(),
            weights: stored.weights.clone(),
            // The sample is taken from the start, so that each sentence has the same line number
            // and the same sentences before it as in the stored decode.
            sentences: stored
                .sentences
                .iter()
                .copied()
                .take(SENTENCES_ASKED_AGAIN)
                .collect(),
            translations: stored.translations.firsts(),
            folder: stored.folder.to_owned(),
            // The recheck has a folder of its own, so that it does not disturb the finished shards
            // of an interrupted decode, which may yet be reused.
            scratch: state_folder(stored.folder).join("rechecking"),
        };
        Self(Rc::new(RefCell::new(RecheckState::Pending(Box::new(
            sample,
        )))))
    }

    /// Makes the recheck keep the decoder's files in `scratch`, for a command that must write
    /// nothing in the working directory.
    pub fn with_scratch(self, scratch: &Path) -> Self {
        if let RecheckState::Pending(sample) = &mut *self.0.borrow_mut() {
            sample.scratch = scratch.to_owned();
        }
        self
    }

    pub fn is_idle(&self) -> bool {
        matches!(*self.0.borrow(), RecheckState::Idle)
    }

    /// Refuses if the decoder no longer gives the stored translations.
    pub fn run(&self) -> Result<()> {
        let mut state = self.0.borrow_mut();
        let RecheckState::Pending(sample) = &*state else {
            return Ok(());
        };
        if !CHANGED_DECODER.is_waived() {
            sample.check()?;
        }
        *state = RecheckState::Confirmed;
        Ok(())
    }
}

impl RecheckSample {
    fn check(&self) -> Result<()> {
        log::info!(
            "decoding {} stored sentences again, to see that the decoder has not changed",
            self.sentences.len()
        );
        // Shards that a killed command has left are discarded, since they would not show what the
        // decoder gives now.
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
