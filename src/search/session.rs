//! The tuning loop's state. It proposes weights and observes what they scored; whoever drives it does the decoding.

use super::context::{Candidate, Context, Point};
use super::start::starting_weights;
use super::strategy;
use super::{Origin, Plan};
use crate::check::statistics::SentenceGroups;
use crate::data::features::Weights;
use crate::metric::Translations;
use crate::optimizer::{Constraints, Covariance, Options};
use crate::pool::{Pool, Sentence};
use crate::util::error::Result;
use crate::util::random;
use std::borrow::Cow;
use std::sync::Arc;

/// The sentences that weights are evaluated on.
#[derive(Debug, Clone, PartialEq)]
pub enum Coverage {
    Whole,
    /// Ascending.
    Batch(Vec<usize>),
    /// The whole set, by reranking the pool and with no decode, so that the scores are estimates.
    Pool,
}

#[derive(Clone)]
pub struct Proposal {
    pub weights: Weights,
    pub origin: Origin,
    pub coverage: Coverage,
    /// The gains that are expected of it; nothing is expected of the start.
    pub estimate: Option<Vec<f64>>,
}

impl Proposal {
    pub fn of_whole_set(weights: Weights, origin: Origin) -> Self {
        Self { weights, origin, coverage: Coverage::Whole, estimate: None }
    }
}

pub enum Next {
    Evaluate(Proposal),
    /// With the reason, in words.
    Stop(String),
}

pub struct Evaluation {
    pub proposal: Proposal,
    /// The first-best's statistics, a row for each sentence covered.
    pub translations: Translations,
    /// All the time that it took, fitting included.
    pub seconds: f64,
}

impl Evaluation {
    pub fn is_batch(&self) -> bool {
        matches!(self.proposal.coverage, Coverage::Batch(_))
    }

    pub fn is_decoded(&self) -> bool {
        self.proposal.coverage != Coverage::Pool
    }
}

pub struct Session<'a> {
    pub plan: Arc<Plan>,
    /// A session on a subset borrows the pool of the whole.
    pool: Cow<'a, Pool>,
    /// The pool's sentences that this session may see, ascending.
    sentences: Vec<usize>,
    /// Which of the pool's sentences repeat each other.
    groups: Arc<SentenceGroups>,
    /// Whether the pool has every hypothesis that a decode could give, once it has a list of each sentence.
    pub(super) is_exhaustive: bool,
    start: Weights,
    near_start: Option<Weights>,
    constraints: Constraints,
    options: Options,
    history: Vec<Evaluation>,
}

impl Session<'_> {
    /// `given` are the system's own starting weights.
    pub fn new(plan: Arc<Plan>, pool: Pool, given: &Weights) -> Result<Self> {
        let (method, layout) = (&plan.method, &pool.layout);
        let mut options = method.options.clone();
        options.mert.start_ranges = method.bounded_ranges(layout)?;
        Ok(Self {
            start: starting_weights(layout, given, method)?,
            constraints: method.constraints(layout)?,
            options: Options { failure: Arc::default(), ..options },
            is_exhaustive: false,
            near_start: None,
            sentences: (0..pool.sentences.len()).collect(),
            groups: Arc::new(SentenceGroups::all_distinct(pool.sentences.len())),
            pool: Cow::Owned(pool),
            history: Vec::new(),
            plan,
        })
    }

    /// For a system whose first list of a sentence has all its hypotheses, so that there is nothing to explore.
    pub fn exhaustive(self, is_exhaustive: bool) -> Self {
        Self { is_exhaustive, ..self }
    }

    pub fn with_groups(self, groups: SentenceGroups) -> Self {
        Self { groups: Arc::new(groups), ..self }
    }

    /// A local search gets nowhere from zeros, so MERT sets out from these weights too.
    pub fn near_start(self, weights: Option<&Weights>) -> Self {
        Self { near_start: weights.cloned(), ..self }
    }

    /// A new session that has the pooled hypotheses of these sentences, and knows nothing of the others: it begins
    /// at the start again, since all later weights were fitted to them.
    pub fn on_subset(&self, sentences: Vec<usize>) -> Session<'_> {
        Session {
            plan: self.plan.clone(),
            pool: Cow::Borrowed(&self.pool),
            sentences,
            groups: self.groups.clone(),
            is_exhaustive: true,
            start: self.start.clone(),
            near_start: self.near_start.clone(),
            constraints: self.constraints.clone(),
            options: self.options.clone(),
            history: Vec::new(),
        }
    }

    pub fn pool(&self) -> &Pool {
        &self.pool
    }

    /// For adding the list of a decode, before `observe`.
    pub fn pool_mut(&mut self) -> &mut Pool {
        self.pool.to_mut()
    }

    pub fn sentences(&self) -> &[usize] {
        &self.sentences
    }

    pub(super) fn groups(&self) -> &SentenceGroups {
        &self.groups
    }

    pub fn covered<'a>(&'a self, coverage: &'a Coverage) -> &'a [usize] {
        match coverage {
            Coverage::Whole | Coverage::Pool => &self.sentences,
            Coverage::Batch(sentences) => sentences,
        }
    }

    /// Why a fit ended far from its optimum, if one has.
    pub fn fit_failure(&self) -> Option<&String> {
        self.options.failure.get()
    }

    pub(super) fn start(&self) -> &Weights {
        &self.start
    }

    /// All the decoding so far, in sentences.
    pub fn decoded_sentences(&self) -> usize {
        let decoded = self.history.iter().filter(|evaluation| evaluation.is_decoded());
        decoded.map(|evaluation| evaluation.translations.rows.len()).sum()
    }

    pub fn history(&self) -> &[Evaluation] {
        &self.history
    }

    /// The evaluations on the whole set. Their positions are the run's iterations.
    pub fn points(&self) -> impl Iterator<Item = &Evaluation> {
        self.history.iter().filter(|evaluation| !evaluation.is_batch())
    }

    /// The iteration that decoded these very weights.
    pub fn iteration_of(&self, weights: &Weights) -> Option<usize> {
        self.points().position(|point| point.is_decoded() && point.proposal.weights == *weights)
    }

    pub(super) fn gains_of(&self, translations: &Translations) -> Vec<f64> {
        self.plan.metrics.corpus_gains(&translations.sums())
    }

    pub(super) fn gains(&self) -> Vec<Vec<f64>> {
        self.points().map(|point| self.gains_of(&point.translations)).collect()
    }

    pub fn propose(&self) -> Next {
        strategy::propose(self)
    }

    /// Fresh weights for a preference that the user names after the run.
    pub fn propose_for(&self, preference: &[f64]) -> Proposal {
        let candidate = strategy::fit_preference(self, preference);
        Proposal { origin: Origin::Requested(preference.to_vec()), ..self.proposal(candidate) }
    }

    pub fn observe(&mut self, evaluation: Evaluation) {
        self.history.push(evaluation);
    }

    /// Lets `work` see the session as it will be once it has observed this evaluation.
    pub fn supposing<R>(&mut self, evaluation: Evaluation, work: impl FnOnce(&mut Self) -> R) -> R {
        self.history.push(evaluation);
        let outcome = work(self);
        self.history.pop();
        outcome
    }

    pub(super) fn observe_on_pool(&mut self, proposal: Proposal) {
        let translations = self.pool.rerank(&proposal.weights, self.covered(&proposal.coverage));
        self.observe(Evaluation { proposal, translations, seconds: 0.0 });
    }

    /// Runs to the end with the pool in the decoder's place, and gives the weights that are then selected.
    pub fn finish_on_pool(mut self) -> Result<Weights> {
        while let Next::Evaluate(proposal) = self.propose() {
            self.observe_on_pool(proposal);
        }
        let chosen = self.plan.choose(&self.gains(), None)?;
        Ok(self.points().nth(chosen).expect("a point was chosen").proposal.weights.clone())
    }

    /// With the gains of reranking the pool.
    pub(super) fn candidate(&self, weights: Vec<f64>, origin: Origin) -> Candidate {
        let estimate = self.gains_of(&self.pool.rerank(&self.pool.name(&weights), &self.sentences));
        Candidate { weights, origin, estimate }
    }

    pub(super) fn proposal(&self, Candidate { weights, origin, estimate }: Candidate) -> Proposal {
        Proposal { estimate: Some(estimate), ..Proposal::of_whole_set(self.pool.name(&weights), origin) }
    }

    /// Gives `work` all that this session knows.
    pub(super) fn with_context<R>(&self, work: impl FnOnce(&Context) -> R) -> R {
        let point = |evaluation: &Evaluation| Point {
            weights: self.pool.flatten(&evaluation.proposal.weights),
            gains: self.gains_of(&evaluation.translations),
            origin: evaluation.proposal.origin.clone(),
        };
        let history: Vec<Point> = self.points().map(point).collect();
        self.with_context_on(&self.sentences, &history, work)
    }

    /// Gives `work` those of these sentences that have been decoded, with feature scales from them alone.
    pub(super) fn with_context_on<R>(
        &self,
        sentences: &[usize],
        history: &[Point],
        work: impl FnOnce(&Context) -> R,
    ) -> R {
        let (method, mut options) = (&self.plan.method, self.options.clone());
        if method.drop_in.historic_starts {
            let earlier = &history[..history.len().saturating_sub(1)];
            options.mert.further_starts = earlier.iter().map(|point| point.weights.clone()).collect();
        }
        options.mert.further_starts.extend(self.near_start.as_ref().map(|weights| self.pool.flatten(weights)));
        let own = sentences.iter().map(|&sentence| &self.pool.sentences[sentence]);
        let sentences: Vec<&Sentence> = own.filter(|sentence| sentence.rows() > 0).collect();
        work(&Context {
            sentences: &sentences,
            covariance: &Covariance::of(&sentences, self.pool.features()),
            metrics: &self.plan.metrics,
            method,
            constraints: &self.constraints,
            options: &options,
            history,
            seed: random::derive(method.seed, self.history.len()),
        })
    }
}
