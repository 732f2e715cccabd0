//! This file takes a scored decode into the pool, the run directory and the log.

use super::{Clock, Tuner};
use crate::data::nbest::NbestList;
use crate::metric::SentenceStatistics;
use crate::run::manifest::{Batch, Seconds};
use crate::run::observer::{Observer, Step};
use crate::run::results::describe_scores;
use crate::run::{Decode, checks, paths, restore};
use crate::search::{Coverage, Evaluation, Proposal, Session};
use crate::system::Decoded;
use crate::util::error::Result;
use rayon::prelude::*;

impl Tuner {
    /// Adds the list to the pool, and returns the hypotheses that must be stored to do so again.
    fn pool(
        &mut self,
        proposal: &Proposal,
        decoded: &Decoded,
        observer: &mut dyn Observer,
    ) -> Result<NbestList> {
        let list = &decoded.list;
        let forgets = self.run.plan.method.drop_in.window.is_some();
        let iteration = self.iteration_for(proposal);
        let sentences = self.session.covered(&proposal.coverage).to_vec();
        // A decode that replaces an estimate stores no list, so a resumed run could not pool it.
        if !proposal.is_pooled() || self.session.iteration_verified_by(proposal).is_some() {
            if observer.reads_lists() {
                let mut pool = restore::empty_pool(&self.run, &self.scorer);
                let placements = restore::add_list(&mut pool, list, &sentences, &self.scorer)?;
                // The observer reads the first metric's statistics, and no others.
                if self.run.metrics().members()[0].is_costly {
                    pool.draw_sample(self.run.metrics());
                    self.scorer.check()?;
                }
                observer.after_decode(&Step {
                    run: &self.run,
                    iteration,
                    decoded,
                    pool: &pool,
                    placements: &placements,
                })?;
            }
            return Ok(list.with_sentences(Vec::new()));
        }
        if forgets {
            restore::refill_pool(&self.run, &mut self.session, &self.scorer, 1)?;
        }
        let step = self.session.history().len();
        let pool = self.session.pool_mut();
        pool.number_sparse(proposal.weights.sparse.keys());
        let placements = restore::add_list(pool, list, &sentences, &self.scorer)?;
        if proposal.is_pooled_as_step(step) {
            pool.note_choices(decoded.translations());
        }
        pool.draw_sample(self.run.metrics());
        self.scorer.check()?;
        observer.after_decode(&Step {
            run: &self.run,
            iteration,
            decoded,
            pool,
            placements: &placements,
        })?;
        let kept = (&list.sentences, &placements)
            .into_par_iter()
            .map(|(candidates, placement)| {
                if forgets {
                    candidates.clone()
                } else {
                    candidates.select(placement.fresh.iter().copied())
                }
            });
        Ok(list.with_sentences(kept.collect()))
    }

    /// Pools a scored decode, stores it, and tells the session of it.
    pub(super) fn commit(
        &mut self,
        proposal: Proposal,
        decoded: &Decoded,
        translations: SentenceStatistics,
        clock: Clock,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        let verified = self.session.iteration_verified_by(&proposal);
        let mut added = self.pool(&proposal, decoded, observer)?;
        if let Some(graphs) = &decoded.graphs
            && proposal.is_pooled()
            && verified.is_none()
        {
            let evaluation = Evaluation {
                proposal: proposal.clone(),
                translations: translations.clone(),
                seconds: 0.0,
            };
            let draw = |session: &mut Session| {
                paths::draw_and_fit(session, &self.scorer, graphs, &decoded.list, &mut added)
            };
            self.session.supposing(evaluation, draw)?;
        }
        if self.session.history().is_empty() {
            checks::metrics_vary(self.session.pool(), self.run.metrics())?;
            checks::warn_of_constant_features(self.session.pool());
        }
        let first_best = decoded.translations().firsts();
        match verified {
            Some(iteration) => self
                .run
                .store_verified(iteration, &first_best, &translations)?,
            None => self
                .run
                .store_next(&proposal, &first_best, &added, &translations)?,
        }
        let mut decode = Decode::of(&self.session, &proposal, &translations);
        let decoder = decoded.seconds.unwrap_or(0.0);
        let pmo = (clock.began.elapsed().as_secs_f64() - decoder).max(0.0);
        decode.seconds = Seconds {
            decoder,
            pmo,
            fitting: clock.fitting,
            ..decode.seconds
        };
        let name = match verified {
            Some(iteration) => {
                // The weights were fitted when the estimate was made, so the estimate's time is
                // added to that of the decode which replaces it.
                let point = &mut self.run.manifest.decodes[iteration];
                decode.seconds.pmo += point.seconds.pmo;
                decode.seconds.fitting += point.seconds.fitting;
                *point = decode.clone();
                format!("iteration {iteration}")
            }
            None => self.add_to_manifest(&proposal.coverage, translations.rows.len(), &decode),
        };
        let beside_start = self.describe_start_on(&proposal.coverage);
        self.session.observe(Evaluation {
            proposal,
            translations,
            seconds: decode.seconds.total(),
        });
        self.run.save()?;
        let decoder_time = match decoded.seconds {
            Some(seconds) => format!("decoder {seconds:.1} s  "),
            None => String::new(),
        };
        log::info!(
            "{name}: {}{beside_start}  length {:.3}  pool {}  {decoder_time}pmo {pmo:.2} s  ({})",
            describe_scores(self.run.metrics(), &decode.scores),
            decode.length_ratio,
            decode.pool,
            decode.origin,
        );
        Ok(())
    }

    /// Gives the start's scores on the sentences of a batch, if the start has been decoded. A
    /// batch's own scores mean little without them, since some sentences are easier than others.
    fn describe_start_on(&self, coverage: &Coverage) -> String {
        let Coverage::Batch(sentences) = coverage else {
            return String::new();
        };
        let Some(start) = self.session.points().next().filter(|own| own.is_decoded()) else {
            return String::new();
        };
        let rows = sentences
            .iter()
            .map(|&at| start.translations.rows[at].clone());
        let statistics = SentenceStatistics {
            rows: rows.collect(),
            words: 0.0,
        };
        let metrics = self.run.metrics();
        let scores = metrics.corpus_scores(&statistics.sums());
        format!("  (start: {})", describe_scores(metrics, &scores))
    }

    /// Adds a step of so many sentences to the manifest, and returns its name for the log.
    fn add_to_manifest(
        &mut self,
        coverage: &Coverage,
        sentences: usize,
        decode: &Decode,
    ) -> String {
        let manifest = &mut self.run.manifest;
        if let Coverage::Batch(_) = coverage {
            manifest.batches.push(Batch {
                after: manifest.decodes.len(),
                sentences,
                decode: decode.clone(),
            });
            return format!("batch {} ({sentences} sentences)", manifest.batches.len());
        }
        manifest.decodes.push(decode.clone());
        let note = if decode.estimated { " (estimated)" } else { "" };
        format!("iteration {}{note}", manifest.decodes.len() - 1)
    }
}
