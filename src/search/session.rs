//! A session is the tuning loop's state: the pool, and what each weight vector scored. A strategy
//! reads it to propose the next weights, and whoever drives the session does the decoding.

use super::context::{DecodedWeights, FitContext};
use super::origin::Origin;
use super::outliers::without_outliers;
use super::plan::SearchPlan;
use super::start::starting_weights;
use crate::check::statistics::SentenceGroups;
use crate::data::features::Weights;
use crate::metric::{Gains, Scope, SentenceStatistics};
use crate::optimizer::{Constraints, Covariance, Options, SparsePenalty};
use crate::pool::{Pool, Sentence};
use crate::stats::Jackknife;
use crate::text::named_set::NamedSet;
use crate::util::error::Result;
use crate::util::random;
use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// This says which sentences the weights are evaluated on.
#[derive(Debug, Clone, PartialEq)]
pub enum Coverage {
    Whole,
    /// Only these sentences are decoded. They are in ascending order.
    Batch(Vec<usize>),
    /// The whole set is evaluated by reranking the pool. Nothing is decoded, so the scores are
    /// estimates.
    Pool,
}

#[derive(Clone)]
pub struct Proposal {
    pub weights: Weights,
    pub origin: Origin,
    pub coverage: Coverage,
    /// These are the gains that reranking the pool predicts, if the strategy has computed them.
    pub estimate: Option<Gains>,
    /// An estimate reranks the pool under these weights. They differ from the proposed ones in
    /// length, since the pool understates how much a decode's length changes.
    pub stand_in: Option<Weights>,
}

impl Proposal {
    pub fn of_whole_set(weights: Weights, origin: Origin) -> Self {
        Self {
            weights,
            origin,
            coverage: Coverage::Whole,
            estimate: None,
            stand_in: None,
        }
    }

    /// Tells whether this proposal's hypotheses join the pool. Those of a point on the curve do
    /// not, so that decoding one point leaves the other points as they are.
    pub fn is_pooled(&self) -> bool {
        self.coverage != Coverage::Pool
            && !matches!(
                self.origin,
                Origin::Preference(_) | Origin::Requested(_) | Origin::Mbr(_)
            )
    }

    /// Says which metrics score the translations. Judges score points, and not batches.
    pub fn scope(&self) -> Scope {
        match self.coverage {
            Coverage::Batch(_) => Scope::Tuned,
            Coverage::Whole | Coverage::Pool => Scope::Everything,
        }
    }

    /// Tells whether the hypotheses join the pool when this is the session's step of this number. A
    /// later decode of the start only verifies an estimate.
    pub fn is_pooled_as_step(&self, step: usize) -> bool {
        step == 0 || (self.is_pooled() && self.origin != Origin::Start)
    }
}

pub enum Next {
    Evaluate(Proposal),
    /// The run is over, for the reason that the text gives.
    Stop(String),
}

pub struct Evaluation {
    pub proposal: Proposal,
    /// These are the statistics of the first-best hypotheses, with a row for each sentence covered.
    pub translations: SentenceStatistics,
    /// The evaluation took this many seconds, including the time for fitting.
    pub seconds: f64,
}

impl Evaluation {
    pub fn is_batch(&self) -> bool {
        matches!(self.proposal.coverage, Coverage::Batch(_))
    }

    pub fn is_decoded(&self) -> bool {
        self.proposal.coverage != Coverage::Pool
    }

    fn is_verified_by(&self, proposal: &Proposal) -> bool {
        !self.is_decoded()
            && proposal.coverage == Coverage::Whole
            && proposal.weights == self.proposal.weights
    }
}

/// This caches what has been fitted on the pool as it stands, since fitting is costly. Any change
/// to the pool empties it.
#[derive(Default)]
pub(super) struct Fitted {
    pub curve: OnceLock<Vec<Proposal>>,
    pub optimism_of_ends: OnceLock<Vec<Gains>>,
    pub sparse_penalty: OnceLock<SparsePenalty>,
}

pub struct Session<'a> {
    pub plan: Arc<SearchPlan>,
    /// A session on a subset borrows the pool of the whole.
    pool: Cow<'a, Pool>,
    /// The session may see only these sentences of the pool. They are in ascending order.
    sentences: Vec<usize>,
    /// The groups say which of the pool's sentences repeat each other.
    groups: Arc<SentenceGroups>,
    /// Each development set has its sentences of the pool here. There is at least one set.
    sets: Vec<Range<usize>>,
    /// This is true if a sentence's first list holds every hypothesis that a decode could give.
    is_fixed_list: bool,
    start: Weights,
    /// MERT sets out from these weights too, as a second starting point.
    near_start: Option<Weights>,
    /// These points choose as plain MBR does. They are scored after the curve, as its rivals.
    mbr_points: Vec<Proposal>,
    constraints: Constraints,
    options: Options,
    history: Vec<Evaluation>,
    fitted: Fitted,
}

impl Session<'_> {
    /// `given` are the system's own starting weights.
    pub fn new(plan: Arc<SearchPlan>, pool: Pool, given: &Weights) -> Result<Self> {
        let method = &plan.method;
        let layout = &pool.layout;
        let mut options = method.options.clone();
        options.mert.start_ranges = method.bounded_ranges(layout)?;
        Ok(Self {
            start: starting_weights(layout, given, method)?,
            constraints: method.constraints(layout)?,
            options: Options {
                failure: Arc::default(),
                ..options
            },
            is_fixed_list: false,
            near_start: None,
            mbr_points: Vec::new(),
            sentences: (0..pool.sentences.len()).collect(),
            groups: Arc::new(SentenceGroups::all_distinct(pool.sentences.len())),
            sets: Vec::from_iter(std::iter::once(0..pool.sentences.len())),
            pool: Cow::Owned(pool),
            history: Vec::new(),
            fitted: Fitted::default(),
            plan,
        })
    }

    /// Records whether the system is a fixed list, in which there is nothing to explore.
    pub fn on_fixed_list(self, is_fixed_list: bool) -> Self {
        Self {
            is_fixed_list,
            ..self
        }
    }

    pub fn with_groups(self, groups: SentenceGroups) -> Self {
        Self {
            groups: Arc::new(groups),
            ..self
        }
    }

    /// Records the named development sets, if there are any.
    pub fn with_sets(mut self, sets: &[NamedSet]) -> Self {
        if !sets.is_empty() {
            self.sets = sets.iter().map(|set| set.sentences.clone()).collect();
        }
        self
    }

    /// A local search gets nowhere from zeros, so MERT sets out from these weights too.
    pub fn near_start(self, weights: Option<&Weights>) -> Self {
        Self {
            near_start: weights.cloned(),
            ..self
        }
    }

    /// Offers weights that choose as plain MBR does, unless the user's constraints rule them out.
    pub fn offer_mbr(&mut self, name: String, weights: Weights) {
        let Constraints { frozen, ranges } = &self.constraints;
        let is_changed = |&column: &usize| weights.dense[column] != self.start.dense[column];
        let is_outside = |&(column, low, high): &(usize, f64, f64)| {
            !(low..=high).contains(&weights.dense[column])
        };
        if !frozen.iter().any(is_changed) && !ranges.iter().any(is_outside) {
            let point = Proposal::of_whole_set(weights, Origin::Mbr(name));
            self.mbr_points.push(point);
        }
    }

    pub(super) fn mbr_points(&self) -> &[Proposal] {
        &self.mbr_points
    }

    /// Tells whether a dense weight starts at 0, and is neither frozen nor bounded.
    pub(super) fn is_free_and_zero(&self, column: usize) -> bool {
        let Constraints { frozen, ranges } = &self.constraints;
        self.start.dense[column] == 0.0
            && !frozen.contains(&column)
            && ranges.iter().all(|range| range.0 != column)
    }

    pub(super) fn is_frozen_at_zero(&self, column: usize) -> bool {
        self.start.dense[column] == 0.0 && self.constraints.frozen.contains(&column)
    }

    /// Keeps these dense weights, which start at 0, out of every fit.
    pub fn leave_out(&mut self, columns: &[usize]) {
        self.fitted = Fitted::default();
        self.constraints.frozen.extend(columns);
    }

    /// Makes a new session that has the pooled hypotheses of these sentences, and knows nothing of
    /// the other sentences. It begins at the starting weights again, since all later weights were
    /// fitted on those other sentences too.
    pub fn on_subset(&self, sentences: Vec<usize>) -> Session<'_> {
        Session {
            plan: self.plan.clone(),
            pool: Cow::Borrowed(&self.pool),
            sentences,
            groups: self.groups.clone(),
            sets: self.sets.clone(),
            is_fixed_list: true,
            start: self.start.clone(),
            near_start: self.near_start.clone(),
            mbr_points: Vec::new(),
            constraints: self.constraints.clone(),
            options: self.options.clone(),
            history: Vec::new(),
            fitted: Fitted::default(),
        }
    }

    pub fn pool(&self) -> &Pool {
        &self.pool
    }

    /// The driver adds a decode's list to this pool before it calls `observe`.
    pub fn pool_mut(&mut self) -> &mut Pool {
        self.fitted = Fitted::default();
        self.pool.to_mut()
    }

    /// Returns the decodes whose hypotheses are in the pool.
    pub(super) fn pooled_decodes(&self) -> impl Iterator<Item = &Evaluation> {
        let steps = self.history.iter().enumerate();
        steps
            .filter(|(step, evaluation)| evaluation.proposal.is_pooled_as_step(*step))
            .map(|(_, evaluation)| evaluation)
    }

    pub(super) fn fitted(&self) -> &Fitted {
        &self.fitted
    }

    /// Returns those of this session's sentences that have hypotheses.
    pub(super) fn decoded_pool(&self) -> Vec<&Sentence> {
        let sentences = self
            .sentences
            .iter()
            .map(|&sentence| &self.pool.sentences[sentence]);
        sentences.filter(|sentence| sentence.rows() > 0).collect()
    }

    /// Counts the words of these sentences' references. The count is at least 1, so that it can be
    /// a divisor.
    pub fn reference_words(&self, sentences: &[usize]) -> f64 {
        let words: f64 = sentences
            .iter()
            .map(|&at| f64::from(self.pool.sentences[at].reference_length))
            .sum();
        words.max(1.0)
    }

    /// Makes the jackknife of a translation of the whole set. Each sentence is left out together
    /// with its repeats.
    pub(super) fn jackknife(&self, translations: &SentenceStatistics) -> Jackknife {
        Jackknife::new(
            &self.plan.metrics,
            &translations.sums(),
            &self.groups.merge(&translations.rows),
        )
    }

    pub(super) fn jackknife_of_batch(&self, translations: &SentenceStatistics) -> Jackknife {
        Jackknife::new(&self.plan.metrics, &translations.sums(), &translations.rows)
    }

    pub fn sentences(&self) -> &[usize] {
        &self.sentences
    }

    pub(super) fn is_fixed_list(&self) -> bool {
        self.is_fixed_list
    }

    pub(super) fn groups(&self) -> &SentenceGroups {
        &self.groups
    }

    pub(super) fn sets(&self) -> &[Range<usize>] {
        &self.sets
    }

    /// Returns the sentences that an evaluation with this coverage is about.
    pub fn covered<'a>(&'a self, coverage: &'a Coverage) -> &'a [usize] {
        match coverage {
            Coverage::Whole | Coverage::Pool => &self.sentences,
            Coverage::Batch(sentences) => sentences,
        }
    }

    /// Says why a fit ended far from its optimum, if one has.
    pub fn fit_failure(&self) -> Option<&String> {
        self.options.failure.get()
    }

    pub(super) fn start(&self) -> &Weights {
        &self.start
    }

    /// Counts the sentences decoded so far, over all evaluations.
    pub fn decoded_sentences(&self) -> usize {
        let decoded = self
            .history
            .iter()
            .filter(|evaluation| evaluation.is_decoded());
        decoded
            .map(|evaluation| evaluation.translations.rows.len())
            .sum()
    }

    pub fn history(&self) -> &[Evaluation] {
        &self.history
    }

    /// Yields the evaluations on the whole set. Their positions are the run's iterations.
    pub fn points(&self) -> impl Iterator<Item = &Evaluation> {
        self.history
            .iter()
            .filter(|evaluation| !evaluation.is_batch())
    }

    /// Finds the iteration that decoded these very weights.
    pub fn iteration_of(&self, weights: &Weights) -> Option<usize> {
        self.points()
            .position(|point| point.is_decoded() && point.proposal.weights == *weights)
    }

    /// Finds the iteration that has these very weights, whether it was decoded or is an estimate.
    pub fn point_with(&self, weights: &Weights) -> Option<usize> {
        self.points()
            .position(|point| point.proposal.weights == *weights)
    }

    pub(super) fn gains_of(&self, translations: &SentenceStatistics) -> Gains {
        self.plan.metrics.corpus_gains(&translations.sums())
    }

    /// Returns the gains of each point, in the order of the iterations.
    pub(super) fn gains(&self) -> Vec<Gains> {
        self.points()
            .map(|point| self.gains_of(&point.translations))
            .collect()
    }

    /// Returns the gains of reranking the pool under these weights.
    pub(super) fn gains_on_pool(&self, weights: &Weights) -> Gains {
        self.gains_of(&self.pool.rerank(weights, &self.sentences))
    }

    /// Proposes to decode a point, if it is still an estimate.
    pub fn verification_of(&self, iteration: usize) -> Option<Proposal> {
        let point = self
            .points()
            .nth(iteration)
            .filter(|point| !point.is_decoded())?;
        let proposal = Proposal::of_whole_set(
            point.proposal.weights.clone(),
            point.proposal.origin.clone(),
        );
        Some(Proposal {
            estimate: Some(self.gains_of(&point.translations)),
            ..proposal
        })
    }

    /// Finds the iteration whose estimate this proposal's decode replaces.
    pub fn iteration_verified_by(&self, proposal: &Proposal) -> Option<usize> {
        self.points()
            .position(|point| point.is_verified_by(proposal))
    }

    /// Records an evaluation. A decode takes the place of an estimate of the same weights.
    pub fn observe(&mut self, evaluation: Evaluation) {
        match self
            .history
            .iter_mut()
            .find(|known| known.is_verified_by(&evaluation.proposal))
        {
            Some(estimate) => *estimate = evaluation,
            None => self.history.push(evaluation),
        }
    }

    /// Lets `work` see the session as it will be once it has observed this evaluation.
    pub fn supposing<R>(&mut self, evaluation: Evaluation, work: impl FnOnce(&mut Self) -> R) -> R {
        self.history.push(evaluation);
        let outcome = work(self);
        self.history.pop();
        outcome
    }

    /// Gives `work` all the sentences and points of this session.
    pub(super) fn with_context<R>(&self, work: impl FnOnce(&FitContext) -> R) -> R {
        let flatten = |point: &Evaluation| DecodedWeights {
            weights: self.pool.flatten(&point.proposal.weights),
            origin: point.proposal.origin.clone(),
        };
        let history: Vec<DecodedWeights> = self.points().map(flatten).collect();
        self.with_context_on(&self.sentences, &history, work)
    }

    /// Gives `work` those of these sentences that have hypotheses, and feature scales that come
    /// from them alone.
    pub(super) fn with_context_on<R>(
        &self,
        sentences: &[usize],
        history: &[DecodedWeights],
        work: impl FnOnce(&FitContext) -> R,
    ) -> R {
        let method = &self.plan.method;
        let mut options = self.options.clone();
        if method.drop_in.historic_starts {
            let earlier = &history[..history.len().saturating_sub(1)];
            options.mert.further_starts =
                earlier.iter().map(|point| point.weights.clone()).collect();
        }
        if let Some(weights) = &self.near_start {
            options.mert.further_starts.push(self.pool.flatten(weights));
        }
        let sentences = sentences
            .iter()
            .map(|&sentence| &self.pool.sentences[sentence]);
        let mut sentences: Vec<&Sentence> =
            sentences.filter(|sentence| sentence.rows() > 0).collect();
        if !options.textbook {
            sentences = without_outliers(sentences);
        }
        let pooled_decodes = self.pooled_decodes().count();
        work(&FitContext {
            sentences: &sentences,
            pool: &self.pool,
            covariance: &Covariance::of(&sentences, self.pool.features()),
            metrics: &self.plan.metrics,
            method,
            constraints: &self.constraints,
            options: &options,
            history,
            seed: random::derive(method.seed, pooled_decodes),
        })
    }
}
