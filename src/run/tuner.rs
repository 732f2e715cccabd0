//! The tuner decodes what a session proposes, scores the list, and commits each step to the run
//! directory.

use super::manifest::{Batch, Seconds, Slot};
use super::observer::{NoObserver, Observer, Step};
use super::results::describe_scores;
use super::{Decode, Inputs, Run, checks, integrity, paths, restore};
use crate::check::decoder::{positions, ranking};
use crate::data::features::Weights;
use crate::data::nbest::NbestList;
use crate::metric::{SentenceStatistics, SharedScorer};
use crate::search::{self, Coverage, Evaluation, Next, Proposal, Selection, Session};
use crate::system::recheck::{Recheck, StoredDecode};
use crate::system::{Decoded, Decoder};
use crate::util::error::{Result, refuse};
use crate::util::logging;
use rayon::prelude::*;
use std::sync::Arc;
use std::time::Instant;

/// A clock measures the time of one step.
#[derive(Clone, Copy)]
struct Clock {
    began: Instant,
    /// The session took so many of the seconds to propose the weights.
    fitting: f64,
}

impl Clock {
    fn start() -> Self {
        Self {
            began: Instant::now(),
            fitting: 0.0,
        }
    }
}

/// A tuner holds an open run, with the session that is restored from it.
pub struct Tuner {
    pub(super) run: Run,
    pub(super) session: Session<'static>,
    decoder: Box<dyn Decoder>,
    /// This checks, before the first new decode, that the decoder still gives its stored
    /// translations.
    pub(super) recheck: Recheck,
    pub(super) scorer: SharedScorer,
}

impl Tuner {
    pub(super) fn new(
        mut run: Run,
        inputs: Inputs,
        decoder: Box<dyn Decoder>,
        recheck: Recheck,
    ) -> Result<Self> {
        let input_files = integrity::input_files(&inputs)?;
        let scorer = SharedScorer::new(Run::scorer(&run.folder, run.settings(), inputs.corpus)?);
        let mut session = restore::session(&mut run, &scorer)?;
        scorer.borrow().ranges.are_settled = false;
        session.plan = run.plan_for_decoder()?;
        for (name, bytes) in &input_files {
            run.manifest.store(&run.folder, name, bytes)?;
        }
        for (iteration, point) in session.points().enumerate() {
            if run
                .statistics(iteration)?
                .is_none_or(|stored| stored.rows != point.translations.rows)
            {
                run.store_statistics(iteration, &point.translations)?;
            }
        }
        run.save()?;
        Ok(Self {
            run,
            session,
            decoder,
            recheck,
            scorer,
        })
    }

    pub fn run(&self) -> &Run {
        &self.run
    }

    pub fn session(&self) -> &Session<'static> {
        &self.session
    }

    /// Proposes, decodes and commits until the session stops.
    pub(super) fn tune(&mut self, observer: &mut dyn Observer) -> Result<()> {
        self.run.manifest.stopped = None;
        self.run.manifest.forecast = None;
        self.run.save()?;
        self.announce();
        let passes = self.run.manifest.passes() as usize;
        let bar = logging::progress_bar(passes, self.run.plan.budget);
        let reason = loop {
            let mut clock = Clock::start();
            bar.set_message("fitting");
            self.run.try_features(&mut self.session);
            let next = search::propose(&self.session);
            self.scorer.check()?;
            self.warn_of_failed_fit();
            let proposal = match next {
                Next::Evaluate(proposal) => proposal,
                Next::Stop(reason) => break reason,
            };
            self.run.manifest.kept_result = None;
            clock.fitting = clock.began.elapsed().as_secs_f64();
            bar.set_message("decoding");
            self.decode(proposal, clock, observer)?;
            bar.set_position(self.run.manifest.passes() as u64);
        };
        bar.set_message("cross-validating");
        self.conclude(reason)
    }

    fn announce(&self) {
        let done = self.run.manifest.describe_passes();
        let resuming = if self.run.has_begun() {
            format!("; resuming after {done} decodes")
        } else {
            String::new()
        };
        log::info!(
            "{}: {} sentences, {} dense features, {} threads{resuming}",
            self.run.plan.describe(),
            self.session.sentences().len(),
            self.run.system.layout().width(),
            rayon::current_num_threads()
        );
    }

    fn warn_of_failed_fit(&self) {
        if let Some(cause) = self.session.fit_failure() {
            logging::warn_once("fit", || {
                format!(
                    "a fit ended far from its optimum ({cause}), so its weights may be poor; look \
                     for features of extreme size, or try another --optimizer"
                )
            });
        }
    }

    /// Measures the forecast of a run that has stopped for this reason, and saves the run.
    fn conclude(&mut self, reason: String) -> Result<()> {
        log::info!("stopped: {reason}");
        if let Selection::Iteration(wanted) = self.run.plan.selection
            && wanted >= self.run.decodes().len()
        {
            log::warn!(
                "the run stopped before iteration {wanted}, which --select names, so its last \
                 decode is the result"
            );
        }
        self.run.manifest.forecast = search::measure_forecast(&self.session);
        if self.run.system.is_fixed_list() {
            self.run.manifest.oracle = search::oracle_frontier(&self.session);
        }
        self.scorer.finish()?;
        let pool = self.session.pool();
        if let Some(scored) = pool.count_scored() {
            let texts = pool.count_texts();
            log::info!("external metrics scored {scored} of the {texts} distinct hypotheses");
        }
        checks::warn_of_harm(&self.run)?;
        self.run.manifest.stopped = Some(reason);
        self.run.save()
    }

    /// Decodes weights that the session did not propose, and adds them to the run.
    pub(super) fn evaluate(&mut self, proposal: Proposal) -> Result<()> {
        self.decode(proposal, Clock::start(), &mut NoObserver)?;
        self.run.manifest.forecast = search::measure_forecast(&self.session);
        self.scorer.finish()?;
        self.run.save()
    }

    /// Takes in a list that another program has decoded.
    pub fn adopt(
        &mut self,
        proposal: Proposal,
        list: NbestList,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        let clock = Clock::start();
        self.settle_text_settings(&list, false)?;
        let translations = self
            .scorer
            .borrow()
            .measure_first_best(&list, self.session.covered(&proposal.coverage))?;
        self.recheck = self.recheck_of(&proposal.weights, self.session.sentences(), &list);
        self.commit(proposal, &list.into(), translations, clock, observer)
    }

    /// Makes one step: it decodes the proposal, checks and scores the list, and commits it.
    fn decode(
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

    fn recheck_of(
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
    fn settle_text_settings(&mut self, list: &NbestList, has_moved_lines: bool) -> Result<()> {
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

    /// Returns the iteration that a proposal for the whole set becomes.
    fn iteration_for(&self, proposal: &Proposal) -> usize {
        let verified = self.session.iteration_verified_by(proposal);
        verified.unwrap_or(self.run.decodes().len())
    }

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
    fn commit(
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
