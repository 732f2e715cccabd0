//! The loop: propose weights, decode, pool, commit.

use super::results::describe_scores;
use super::run::Seconds;
use super::strategy::{self, Context, Origin, Proposal, Visit};
use super::{Decode, Lock, Run, Selection, Settings, check, resume, state_folder};
use crate::data::features::Weights;
use crate::decoder::{Decoded, Decoder, Model};
use crate::exec::own_job::{own_job, was_requeued};
use crate::metric::{Scorer, Translations};
use crate::objective::frontier_size;
use crate::pool::{Placement, Pool};
use crate::text::corpus::Corpus;
use crate::util::error::{Error, Result};
use crate::util::{files, logging};
use rayon::prelude::*;
use std::time::Instant;

/// What to do about a run that is already in the working directory.
#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    /// Refuse, unless it is this very cluster job's.
    Fresh,
    Resume,
    /// Resume, with further metrics.
    Extend,
}

/// A decode that has been scored and is about to be committed.
pub struct Step<'a> {
    pub run: &'a Run,
    pub decoded: &'a Decoded,
    pub pool: &'a Pool,
    pub placements: &'a [Placement],
}

/// For those who keep files of their own beside a run. Steps may be repeated after a crash.
pub trait Observer {
    fn before_decode(&mut self, _run: &Run, _weights: &Weights, _estimate: Option<&[f64]>) -> Result<()> {
        Ok(())
    }

    fn after_decode(&mut self, _step: &Step) -> Result<()> {
        Ok(())
    }
}

impl Observer for () {}

/// Weights, how they came about, and the gains expected of them; nothing is expected of the start.
type Next = (Weights, Origin, Option<Vec<f64>>);

pub struct Tuner {
    pub run: Run,
    pub pool: Pool,
    scorer: Scorer,
    weights: Vec<Weights>,
    reference_words: f64,
    warned_of_ignored_weights: bool,
}

impl Tuner {
    pub fn is_own_requeued_run(run: &Run) -> bool {
        was_requeued() && own_job().is_some() && run.manifest.job == own_job()
    }

    pub fn begin(lock: &Lock, settings: Settings, corpus: Corpus, model: Model, start: Start) -> Result<Self> {
        let folder = &lock.folder;
        let stored = Run::stored(folder)?;
        if let Some(run) = &stored {
            if start == Start::Fresh && !Self::is_own_requeued_run(run) {
                return Err(Error::new(format!(
                    "the working directory already holds a run of {} decodes",
                    run.decodes().len()
                ))
                .in_file(folder)
                .remedy("add --continue to resume it, or choose another --working-dir"));
            }
            resume::check_unchanged(run, &settings, &corpus, &model, start == Start::Extend)?;
        }
        check::disk_space(&settings, &model, &corpus, folder)?;
        logging::copy_to(&folder.join("pmo.log"))?;
        let state = state_folder(folder);
        [folder, &state, &state.join("decodes"), &folder.join("frontier"), &folder.join("report")]
            .into_iter()
            .try_for_each(|folder| files::remove_unfinished(folder))?;
        let mut run = match stored {
            Some(mut run) => {
                (run.metrics, run.model, run.manifest.settings) = (settings.check()?, model, settings);
                run.save_model()?;
                run
            }
            None => {
                let caches = files::names_in(&state)
                    .into_iter()
                    .filter(|name| name.starts_with("metric-") && start == Start::Fresh);
                caches.into_iter().try_for_each(|name| files::remove(&state.join(name)))?;
                // The models may have changed since the shards of an unfinished first decode were made.
                if start == Start::Fresh && !was_requeued() {
                    files::remove(&Run::scratch(folder))?;
                }
                Run::create(folder, settings, model, &corpus)?
            }
        };
        (run.manifest.job, run.manifest.stopped) = (own_job(), None);
        let tuner = Self::load(run, corpus)?;
        tuner.run.save()?;
        Ok(tuner)
    }

    /// Rebuilds the pool and the scores from the stored hypotheses. Writes nothing but metric caches.
    pub fn load(mut run: Run, corpus: Corpus) -> Result<Self> {
        let scorer = Run::scorer(&run.folder, run.settings(), corpus)?;
        run.manifest.signatures = scorer.signatures();
        let lengths = scorer.reference_lengths();
        let mut tuner = Self {
            weights: (0..run.decodes().len()).map(|iteration| run.weights(iteration)).collect::<Result<_>>()?,
            reference_words: lengths.iter().map(|&words| f64::from(words)).sum(),
            pool: Pool::new(run.model.layout.clone(), &run.metrics, lengths),
            run,
            scorer,
            warned_of_ignored_weights: false,
        };
        tuner.refill_pool(0)?;
        for iteration in 0..tuner.weights.len() {
            let translations = tuner.scorer.measure_translations(tuner.run.first_best(iteration)?.first_best())?;
            tuner.run.manifest.decodes[iteration].scores = tuner.run.metrics.corpus_scores(&translations.sums());
        }
        Ok(tuner)
    }

    /// Pools the stored lists that the window holds once `coming` more have joined them.
    fn refill_pool(&mut self, coming: usize) -> Result<()> {
        let stored = self.run.decodes().len();
        let first = self
            .run
            .settings()
            .method
            .window
            .map_or(0, |earlier| (stored + coming).saturating_sub(earlier.saturating_add(1)));
        self.pool = Pool::new(self.run.model.layout.clone(), &self.run.metrics, self.scorer.reference_lengths());
        for iteration in 0..stored {
            // The same order of sparse names as in an unbroken run, so that sums round alike.
            self.pool.number_sparse(self.weights[iteration].sparse.keys());
            if iteration >= first {
                self.pool.add(&self.run.added(iteration)?, &mut self.scorer)?;
            }
        }
        Ok(())
    }

    /// Gives `work` what a strategy needs to know.
    pub fn with_context<R>(&self, work: impl FnOnce(&Context) -> R) -> Result<R> {
        let visit = |(weights, decode): (&Weights, &Decode)| Visit {
            weights: self.pool.flatten(weights),
            gains: self.run.metrics.gains(&decode.scores),
            origin: decode.origin.clone(),
        };
        let history: Vec<Visit> = self.weights.iter().zip(self.run.decodes()).map(visit).collect();
        let sentences = self.pool.all();
        Ok(work(&Context::new(
            &sentences,
            &self.run.metrics,
            &self.run.settings().method,
            &self.pool.layout,
            &history,
        )?))
    }

    /// The next weights, or `None` if the method has nothing new to try.
    fn propose(&self) -> Result<Option<Next>> {
        if self.weights.is_empty() {
            return Ok(Some((
                strategy::starting_weights(&self.run.model, &self.run.settings().method)?,
                Origin::Start,
                None,
            )));
        }
        let named = |Proposal { weights, origin, estimate }| (self.pool.name(&weights), origin, Some(estimate));
        Ok(self.with_context(strategy::propose)?.map(named))
    }

    pub fn tune(&mut self, decoder: &mut dyn Decoder, observer: &mut dyn Observer) -> Result<()> {
        let (settings, done) = (self.run.settings().clone(), self.weights.len());
        let resuming = if done > 0 { format!("; resuming after {done} decodes") } else { String::new() };
        let (sentences, threads) = (self.pool.sentences.len(), rayon::current_num_threads());
        log::info!(
            "{}: {sentences} sentences, {} dense features, {threads} threads{resuming}",
            settings.method.describe(&self.run.metrics),
            self.pool.layout.width()
        );
        let bar = logging::progress_bar(done, settings.most_decodes());
        let reason = loop {
            let seconds: Vec<f64> =
                self.run.decodes().iter().map(|decode| decode.seconds.decoder + decode.seconds.pmo).collect();
            if let Some(reason) = settings.stop.reason(settings.most_decodes(), &self.run.gains(), &seconds) {
                break reason;
            }
            let began = Instant::now();
            bar.set_message("fitting");
            let Some((weights, origin, estimate)) = self.propose()? else {
                break "converged: the method has no weights left to try that were not decoded already".to_owned();
            };
            let fitting = began.elapsed().as_secs_f64();
            observer.before_decode(&self.run, &weights, estimate.as_deref())?;
            bar.set_message("decoding");
            let decoded = decoder.decode(&weights)?;
            bar.set_message("scoring");
            // A full disk or a failing metric must not cost the decode, so only a refused list is let go.
            let translations = self.scorer.measure_translations(decoded.list.first_best())?;
            self.check_first(&translations).or_else(|refusal| decoder.discard().and(Err(refusal)))?;
            self.record((weights, origin), &decoded, &translations, (began, fitting), observer)?;
            decoder.release()?;
            bar.inc(1);
        };
        log::info!("stopped: {reason}");
        if let Selection::Iteration(wanted) = settings.selection(&self.run.metrics)?
            && wanted >= self.weights.len()
        {
            log::warn!(
                "the run stopped before iteration {wanted}, which --select names, so its last decode is the result"
            );
        }
        self.run.manifest.stopped = Some(reason);
        self.run.save()
    }

    /// Takes in a list that was decoded outside the loop.
    pub fn adopt(
        &mut self,
        weights: Weights,
        origin: Origin,
        decoded: &Decoded,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        let began = Instant::now();
        let translations = self.scorer.measure_translations(decoded.list.first_best())?;
        self.check_first(&translations)?;
        self.record((weights, origin), decoded, &translations, (began, 0.0), observer)
    }

    fn check_first(&self, translations: &Translations) -> Result<()> {
        if !self.weights.is_empty() {
            return Ok(());
        }
        check::something_matches(translations, &self.run.metrics, &self.run.settings().references[0])
    }

    fn record(
        &mut self,
        (weights, origin): (Weights, Origin),
        decoded: &Decoded,
        translations: &Translations,
        (began, fitting): (Instant, f64),
        observer: &mut dyn Observer,
    ) -> Result<()> {
        let (list, iteration) = (&decoded.list, self.weights.len());
        self.warned_of_ignored_weights =
            self.warned_of_ignored_weights || check::warn_if_weights_ignored(list, &weights);
        let forgets = self.run.settings().method.window.is_some();
        if forgets {
            self.refill_pool(1)?;
        }
        self.pool.number_sparse(weights.sparse.keys());
        let placements = self.pool.add(list, &mut self.scorer)?;
        if iteration == 0 {
            check::warn_of_constant_features(&self.pool);
        }
        observer.after_decode(&Step { run: &self.run, decoded, pool: &self.pool, placements: &placements })?;

        let sentences = list.sentences.iter().map(|candidates| candidates.select((0..candidates.len()).take(1)));
        let first_best = list.with_sentences(sentences.collect());
        let fresh = list.with_sentences(
            list.sentences
                .par_iter()
                .zip(&placements)
                .map(|(candidates, placement)| candidates.select(placement.fresh.iter().copied()))
                .collect(),
        );
        self.run.store_next(&weights, &first_best, if forgets { list } else { &fresh })?;
        let mut decode = self.summarise(origin, translations);
        decode.seconds = Seconds {
            decoder: decoded.seconds,
            pmo: (began.elapsed().as_secs_f64() - decoded.seconds).max(0.0),
            fitting,
            ..decode.seconds
        };
        self.run.manifest.decodes.push(decode.clone());
        self.weights.push(weights);
        self.run.save()?;
        log::info!(
            "iteration {iteration}: {}  length {:.3}  pool {}  decoder {:.1} s  pmo {:.2} s  ({})",
            describe_scores(&self.run.metrics, &decode.scores),
            decode.length_ratio,
            decode.pool,
            decode.seconds.decoder,
            decode.seconds.pmo,
            decode.origin,
        );
        Ok(())
    }

    fn summarise(&self, origin: Origin, translations: &Translations) -> Decode {
        let began = Instant::now();
        let on_frontiers: usize = self.pool.sentences.par_iter().map(|sentence| frontier_size(&sentence.gains)).sum();
        Decode {
            origin,
            scores: self.run.metrics.corpus_scores(&translations.sums()),
            length_ratio: translations.words / self.reference_words.max(1.0),
            pool: self.pool.hypotheses(),
            frontier_size: on_frontiers as f64 / self.pool.sentences.len() as f64,
            seconds: Seconds { frontiers: began.elapsed().as_secs_f64(), ..Seconds::default() },
        }
    }

    /// The iteration that decoded these very weights.
    pub fn iteration_of(&self, weights: &Weights) -> Option<usize> {
        self.weights.iter().position(|decoded| decoded == weights)
    }
}
