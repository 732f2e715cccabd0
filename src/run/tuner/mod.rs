//! The tuner decodes what a session proposes, scores the list, and commits each step to the run
//! directory.

mod commit;
mod decode;

use super::observer::{NoObserver, Observer};
use super::{Inputs, Run, checks, integrity, restore};
use crate::data::nbest::NbestList;
use crate::metric::SharedScorer;
use crate::search::{self, Next, Proposal, Selection, Session};
use crate::system::Decoder;
use crate::system::recheck::Recheck;
use crate::util::error::Result;
use crate::util::logging;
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

    /// Returns the iteration that a proposal for the whole set becomes.
    fn iteration_for(&self, proposal: &Proposal) -> usize {
        let verified = self.session.iteration_verified_by(proposal);
        verified.unwrap_or(self.run.decodes().len())
    }
}
