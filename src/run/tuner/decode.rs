//! This file calls the decoder for one step, and checks the list that it gives.

use super::{Clock, Tuner};
use crate::check::decoder::{positions, ranking};
use crate::data::features::Weights;
use crate::data::nbest::NbestList;
use crate::run::manifest::Slot;
use crate::run::observer::{NoObserver, Observer};
use crate::run::{checks, restore};
use crate::search::{Coverage, Proposal};
use crate::system::Decoded;
use crate::system::recheck::{Recheck, StoredDecode};
use crate::util::error::{Result, refuse};
use std::sync::Arc;

impl Tuner {
    /// Makes one step: it decodes the proposal, checks and scores the list, and commits it.
    pub(super) fn decode(
        &mut self,
        proposal: Proposal,
        clock: Clock,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        let observer = if proposal.coverage == Coverage::Whole {
            observer
        } else {
            &mut NoObserver
        };
        observer.before_decode(&self.run, self.iteration_for(&proposal), &proposal)?;
        let sentences = &self.session.covered(&proposal.coverage).to_vec();
        if !proposal.weights.sparse.is_empty() {
            self.run
                .system
                .check_place_for_sparse_weights(&self.run.folder)?;
        }
        let decoded = match proposal.coverage {
            Coverage::Pool => restore::rerank_stored(
                &self.run,
                proposal.stand_in.as_ref().unwrap_or(&proposal.weights),
            )?
            .into(),
            _ => self.call_decoder(&proposal.weights, sentences)?,
        };
        self.check_models_unchanged()?;
        if !decoded.list.sparse_names.is_empty() {
            self.run
                .system
                .check_place_for_sparse_weights(&self.run.folder)?;
        }
        if self.shows_counted_lines(&proposal, &decoded.list)? {
            return self.serve_counted_lines();
        }
        let has_moved_lines = self.is_sharded() || proposal.coverage != Coverage::Whole;
        // Only a refused list is discarded. A full disk or a failing metric must not cost a decode.
        let verdict = self
            .settle_text_settings(decoded.translations(), has_moved_lines)
            .and_then(|()| self.check_has_choice(&decoded));
        if let Err(refusal) = verdict {
            self.decoder.discard()?;
            return Err(refusal);
        }
        let translations = self.scorer.borrow().measure_first_best_in(
            proposal.scope(),
            decoded.translations(),
            sentences,
        )?;
        self.commit(proposal, &decoded, translations, clock, observer)?;
        self.decoder.release()
    }

    fn check_models_unchanged(&mut self) -> Result<()> {
        if let Some(change) = self.run.system.changed_models() {
            self.decoder.discard()?;
            refuse!(
                "{change} during the run, so the latest decode is dropped",
                "undo the change and use --continue, or start afresh in another --working-dir; if \
                 the model was only copied or touched, use --continue --assume-unchanged; if the \
                 decoder itself writes that file, end its name in .log or .out"
            );
        }
        Ok(())
    }

    fn is_sharded(&self) -> bool {
        self.run
            .settings()
            .system
            .execution()
            .is_some_and(|execution| execution.jobs > 1)
    }

    pub(super) fn recheck_of(
        &self,
        weights: &Weights,
        sentences: &[usize],
        translations: &NbestList,
    ) -> Recheck {
        let stored = StoredDecode {
            weights,
            sentences,
            translations,
            folder: &self.run.folder,
        };
        Recheck::of(&*self.run.system, &self.scorer.borrow().corpus, stored)
    }

    fn call_decoder(&mut self, weights: &Weights, sentences: &[usize]) -> Result<Decoded> {
        self.recheck.run()?;
        if self.run.manifest.counts_lines {
            self.decoder.keep_line_numbers();
        }
        let decoded = self.decoder.decode(weights, sentences)?;
        if self.run.has_begun() || decoded.reused.is_empty() {
            return Ok(decoded);
        }
        // This first decode has reused shards that an interrupted command had finished. The run has
        // no stored decode yet, so those shards serve to check that the decoder has not changed.
        self.recheck = self.recheck_of(weights, &decoded.reused, decoded.translations());
        let has_new_shards = sentences
            .iter()
            .any(|sentence| decoded.reused.binary_search(sentence).is_err());
        if has_new_shards && let Err(change) = self.recheck.run() {
            log::warn!(
                "the shards that were finished earlier are decoded again: {}",
                change.problem()
            );
            self.recheck = Recheck::default();
            self.decoder.discard()?;
            return self.decoder.decode(weights, sentences);
        }
        Ok(decoded)
    }

    /// Tells whether the first batch shows that the decoder depends on line numbers. That batch
    /// puts sentences on other lines of the input than the decode of the start did.
    fn shows_counted_lines(&self, proposal: &Proposal, list: &NbestList) -> Result<bool> {
        let Coverage::Batch(sentences) = &proposal.coverage else {
            return Ok(false);
        };
        if self.run.counts_lines()
            || self.run.decodes().is_empty()
            || !self.run.manifest.batches.is_empty()
        {
            return Ok(false);
        }
        let moved: Vec<usize> = sentences
            .iter()
            .enumerate()
            .filter(|&(line, &own)| line != own)
            .map(|(_, &own)| own)
            .collect();
        Ok(positions::differ_when_moved(
            &self.run.added(Slot::Point(0))?,
            list,
            &moved,
        ))
    }

    /// Adapts the run to a decoder that depends on line numbers. The batch that showed this is
    /// dropped, so that the session proposes another step in its place.
    fn serve_counted_lines(&mut self) -> Result<()> {
        self.decoder.discard()?;
        if self.is_sharded() {
            return positions::refuse_sharded_start();
        }
        positions::note_counted_lines();
        self.run.manifest.counts_lines = true;
        self.run.save()?;
        self.session.plan = self.run.plan_for_decoder()?;
        if !self.run.has_test_sets() {
            Ok(())
        } else {
            self.run.check_line_numbers(&*self.run.system)
        }
    }

    /// Refuses a first list that leaves nothing to choose from. Graphs give a choice where the
    /// lists have none, and a run of one decode needs none.
    fn check_has_choice(&self, decoded: &Decoded) -> Result<()> {
        let tunes_on_lists = self.run.plan.budget > 1
            && decoded.graphs.is_none()
            && !self.run.system.is_fixed_list();
        if self.session.history().is_empty() && tunes_on_lists {
            ranking::check_has_choice(&decoded.list)
        } else {
            Ok(())
        }
    }

    /// The first decode settles the text settings, and must fit the references. A fixed list did so
    /// when it was read.
    pub(super) fn settle_text_settings(
        &mut self,
        list: &NbestList,
        has_moved_lines: bool,
    ) -> Result<()> {
        if !self.session.history().is_empty() || self.run.system.is_fixed_list() {
            return Ok(());
        }
        let settings = &mut self.run.manifest.settings;
        let was_open = settings.scoring.is_open();
        checks::accept_first_decode(
            settings,
            &self.scorer.borrow().corpus,
            list,
            &*self.run.system,
            has_moved_lines,
        )?;
        if was_open {
            self.scorer.borrow().settle(&settings.scoring)?;
            self.run.plan = Arc::new(settings.search_plan()?);
            self.session = restore::session(&mut self.run, &self.scorer)?;
            self.session.plan = self.run.plan_for_decoder()?;
        }
        Ok(())
    }
}
