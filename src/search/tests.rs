//! These tests drive sessions in memory, with a decoder that ranks made-up hypotheses.

use super::strategy::paper;
use super::trust::Trust;
use super::*;
use crate::data::features::{Layout, Weights};
use crate::data::nbest::{Candidates, Entry, NbestList};
use crate::metric::{Scorer, Scoring};
use crate::pool::Pool;
use crate::text::corpus::Corpus;
use crate::util::names::Choice;
use crate::util::random;
use rand::Rng;
use std::sync::Arc;

const SENTENCES: usize = 60;
const WORDS: usize = 12;
const NBEST: usize = 10;

/// Each hypothesis is the reference with some words wrong. The first feature hints at how many; the
/// others are noise.
struct Task {
    hypotheses: NbestList,
    scorer: Scorer,
}

impl Task {
    /// `seed_of` decides a sentence's hypotheses.
    fn new(seed_of: impl Fn(usize) -> u64) -> Self {
        let mut hypotheses = NbestList {
            layout: Layout::default(),
            ..NbestList::default()
        };
        hypotheses.layout.push("F", 3);
        let word = |at: usize, is_wrong: bool| format!("{}{at}", if is_wrong { "x" } else { "w" });
        for sentence in 0..SENTENCES {
            let mut stream = random::stream(seed_of(sentence), sentence);
            let mut candidates = Candidates::default();
            for _ in 0..40 {
                let wrong: Vec<bool> = (0..WORDS).map(|_| stream.random_bool(0.3)).collect();
                let text = wrong
                    .iter()
                    .enumerate()
                    .map(|(at, &is_wrong)| word(at, is_wrong))
                    .collect::<Vec<_>>();
                let mut dense: [f32; 3] = std::array::from_fn(|_| stream.random_range(-1.0..1.0));
                dense[0] -= wrong.iter().filter(|&&is_wrong| is_wrong).count() as f32;
                candidates.push(Entry {
                    text: &text.join(" "),
                    dense: &dense,
                    ..Entry::default()
                });
            }
            hypotheses.sentences.push(candidates);
        }
        let reference = (0..WORDS)
            .map(|at| word(at, false))
            .collect::<Vec<_>>()
            .join(" ");
        let corpus = Corpus {
            references: vec![vec![reference]; SENTENCES],
            ..Corpus::default()
        };
        Self {
            hypotheses,
            scorer: Scorer::new(&Scoring::of("bleu,wer"), corpus).unwrap(),
        }
    }

    fn session(&self, strategy: Strategy, decodes: usize) -> Session<'static> {
        let method = Method {
            strategy,
            optimizer: strategy.default_optimizer(),
            ..Method::default()
        };
        let stop = Stop {
            decodes: Some(decodes),
            ..Stop::default()
        };
        let plan = Arc::new(SearchPlan::new(&Scoring::of("bleu,wer"), &method, &stop, "").unwrap());
        let pool = Pool::new(
            self.hypotheses.layout.clone(),
            &plan.metrics,
            self.scorer.reference_lengths(),
        );
        Session::new(
            plan,
            pool,
            &Weights {
                dense: vec![0.0, 1.0, 0.5],
                ..Weights::default()
            },
        )
        .unwrap()
    }

    fn decode(&mut self, session: &mut Session, proposal: Proposal) {
        let sentences = session.covered(&proposal.coverage).to_vec();
        if proposal.coverage == Coverage::Pool {
            let stand_in = proposal.stand_in.as_ref().unwrap();
            let translations = session.pool().rerank(stand_in, &sentences);
            return session.observe(Evaluation {
                proposal,
                translations,
                seconds: 0.0,
            });
        }
        let search = |(sentence, candidates): (usize, &Candidates)| {
            let score = |row: usize| {
                candidates
                    .get(row)
                    .terms(&proposal.weights.dense, &[])
                    .sum::<f64>()
            };
            let mut rows: Vec<usize> = (0..candidates.len())
                .filter(|_| sentences.contains(&sentence))
                .collect();
            rows.sort_by(|&a, &b| score(b).total_cmp(&score(a)));
            candidates.select(rows.into_iter().take(NBEST))
        };
        let list = self.hypotheses.with_sentences(
            self.hypotheses
                .sentences
                .iter()
                .enumerate()
                .map(search)
                .collect(),
        );
        let translations = self.scorer.measure_first_best(&list, &sentences).unwrap();
        if proposal.is_pooled() {
            let scored = session
                .pool_mut()
                .score(&list, &sentences, |new| self.scorer.measure(new))
                .unwrap();
            session.pool_mut().add(scored, &self.scorer.metrics);
        }
        session.observe(Evaluation {
            proposal,
            translations,
            seconds: 0.0,
        });
    }

    /// Decodes the session's next proposal, and returns its weights.
    fn step(&mut self, session: &mut Session) -> Weights {
        let Next::Evaluate(proposal) = propose(session) else {
            panic!("the search has stopped")
        };
        let weights = proposal.weights.clone();
        self.decode(session, proposal);
        weights
    }

    /// Makes a session whose pool has every hypothesis.
    fn with_whole_lists(&mut self) -> Session<'static> {
        let mut session = self.session(Strategy::Online, 1);
        let sentences = session.sentences().to_vec();
        let scored = session
            .pool_mut()
            .score(&self.hypotheses, &sentences, |new| self.scorer.measure(new))
            .unwrap();
        session.pool_mut().add(scored, &self.scorer.metrics);
        session
    }

    fn tune(&mut self, strategy: Strategy, decodes: usize) -> Session<'static> {
        let mut session = self.session(strategy, decodes);
        while let Next::Evaluate(proposal) = propose(&session) {
            self.decode(&mut session, proposal);
        }
        session
    }
}

#[test]
fn every_strategy_finds_the_telling_feature_within_its_budget() {
    for &strategy in Strategy::ALL {
        let session = Task::new(|_| 1).tune(strategy, 6);
        let bleu: Vec<f64> = session
            .points()
            .map(|point| session.gains_of(&point.translations)[0])
            .collect();
        assert!(
            bleu.iter().any(|&tuned| tuned > bleu[0] + 0.2),
            "{strategy:?}: {bleu:?}"
        );
        let decoded = session.decoded_sentences();
        assert!(decoded <= 6 * SENTENCES, "{strategy:?}: {decoded}");
    }
}

#[test]
fn each_online_pass_decodes_every_sentence_once() {
    let session = Task::new(|_| 1).tune(Strategy::Online, 6);
    let batches: Vec<&[usize]> = session
        .history()
        .iter()
        .filter(|step| step.is_batch())
        .map(|step| session.covered(&step.proposal.coverage))
        .collect();
    // The start and the result take a pass each.
    assert_eq!(batches.len(), 4 * DEFAULT_BATCHES);
    for pass in batches.chunks(DEFAULT_BATCHES) {
        let mut sentences = pass.concat();
        sentences.sort();
        assert_eq!(sentences, session.sentences());
    }
}

#[test]
fn the_default_decodes_four_passes_in_eight_calls() {
    let session = Task::new(|_| 1).tune(Strategy::Online, Strategy::Online.default_decodes());
    let calls = session.history().iter().filter(|step| step.is_decoded());
    assert_eq!(calls.count(), 8);
    assert_eq!(session.decoded_sentences(), 4 * SENTENCES);
}

#[test]
fn the_search_backs_off_from_weights_under_which_the_decoder_collapses() {
    let mut task = Task::new(|_| 1);
    let mut session = task.session(Strategy::Online, 4);
    let longest_move = |session: &Session| {
        session.with_context(|context| {
            let start = session.pool().flatten(session.start());
            let moved = Trust::of(session).move_towards(context, &start, &[1.0, 0.0, 0.0], 1.0);
            context.distance(&start, &moved)
        })
    };
    let start = task.step(&mut session);
    let before = longest_move(&session);

    // The next step trusts the first feature, so it finds this hypothesis. The start did not.
    for candidates in &mut task.hypotheses.sentences {
        candidates.push(Entry {
            text: "x x x x x x x x x x x x",
            dense: &[100.0, -1.0, 0.0],
            ..Entry::default()
        });
    }
    task.step(&mut session);
    assert!(session.gains_of(&session.history()[1].translations)[0] < 0.01);
    let trust = Trust::of(&session);
    assert_eq!(*trust.latest_weights(&session, &Origin::LinearStep), start);
    let after = longest_move(&session);
    assert!(after < 0.6 * before, "{before} and then {after}");

    while let Next::Evaluate(proposal) = propose(&session) {
        task.decode(&mut session, proposal);
    }
    let result = measure_forecast(&session).unwrap().recommended;
    let gains = session.gains();
    assert!(gains[result][0] >= gains[0][0], "{gains:?}");
}

#[test]
fn decoding_the_result_leaves_the_other_points_forecasts_as_they_are() {
    let mut task = Task::new(|_| 1);
    let mut session = task.session(Strategy::Online, 4);
    while let Next::Evaluate(proposal) = strategy::propose(&session) {
        task.decode(&mut session, proposal);
    }
    let before = measure_forecast(&session).unwrap();
    let result = before.recommended;
    assert!(session.verification_of(result).is_some());
    task.step(&mut session);
    assert!(session.verification_of(result).is_none());

    let after = measure_forecast(&session).unwrap();
    assert!(after.points.len() > 2, "{after:?}");
    for iteration in (0..after.points.len()).filter(|&iteration| iteration != result) {
        let [before, after] =
            [&before, &after].map(|forecast| forecast.of_point(iteration).unwrap());
        assert_eq!(after.scores, before.scores);
        assert_eq!(after.margins, before.margins);
    }
}

#[test]
fn a_batch_of_the_first_pass_is_new_to_the_weights_that_decode_it() {
    let first_step = |seed_of: &dyn Fn(usize) -> u64| {
        let session = Task::new(seed_of).tune(Strategy::Online, 6);
        let step = &session.history()[1].proposal;
        (
            step.weights.clone(),
            session.covered(&step.coverage).to_vec(),
        )
    };
    let (weights, batch) = first_step(&|_| 1);
    assert_eq!(
        first_step(&|sentence| if batch.contains(&sentence) { 2 } else { 1 }).0,
        weights
    );
    assert_ne!(
        first_step(&|sentence| if batch.contains(&sentence) { 1 } else { 2 }).0,
        weights
    );
}

#[test]
fn the_forecast_holds_the_score_on_new_sentences_most_of_the_time() {
    let new_text: Vec<Task> = (100..100 + (TEST_SENTENCES / SENTENCES) as u64)
        .map(|seed| Task::new(|_| seed))
        .collect();
    let pools: Vec<Session> = new_text
        .into_iter()
        .map(|mut task| task.with_whole_lists())
        .collect();
    let holds = |strategy: Strategy, seed: u64| {
        let session = Task::new(|_| seed).tune(strategy, 6);
        let forecast = measure_forecast(&session).unwrap();
        let weights = &session
            .points()
            .nth(forecast.recommended)
            .unwrap()
            .proposal
            .weights;
        let mut translations = pools[0].pool().rerank(weights, &[]);
        for new in &pools {
            translations
                .rows
                .extend(new.pool().rerank(weights, new.sentences()).rows);
        }
        let expected = forecast.of_point(forecast.recommended).unwrap();
        assert!(expected.margins[0] < 0.05, "{expected:?}");
        (session.gains_of(&translations)[0] - expected.scores[0]).abs() <= expected.margins[0]
    };
    for &strategy in Strategy::ALL {
        let held = (0..20).filter(|&seed| holds(strategy, seed)).count();
        assert!(held >= 15, "{strategy:?}: {held}");
    }
}

#[test]
fn a_batch_fills_the_pool_for_its_sentences_alone() {
    let mut task = Task::new(|_| 1);
    let mut session = task.session(Strategy::Paper, 3);
    let Next::Evaluate(start) = propose(&session) else {
        panic!("no start")
    };
    task.decode(
        &mut session,
        Proposal {
            coverage: Coverage::Batch(vec![3, 7]),
            ..start
        },
    );
    assert_eq!(
        (session.pool().all().len(), session.pool().hypotheses()),
        (2, 2 * NBEST)
    );
    assert_eq!(
        (
            session.history()[0].translations.rows.len(),
            session.points().count()
        ),
        (2, 0)
    );
    assert_eq!(session.with_context(|context| context.sentences.len()), 2);
}

#[test]
fn a_session_on_a_subset_is_blind_to_the_other_sentences() {
    for &strategy in Strategy::ALL {
        let learn = |seed_of_others: u64, sentences: usize| {
            let mut task = Task::new(|sentence| if sentence < 40 { 1 } else { seed_of_others });
            let mut session = task.session(strategy, 6);
            let Next::Evaluate(start) = propose(&session) else {
                panic!("no start")
            };
            task.decode(&mut session, start);
            let subset = session.on_subset((0..sentences).collect());
            match strategy {
                Strategy::Online => {
                    fit_selection(&subset, &Selection::best(subset.plan.metrics.only(0)))
                        .unwrap()
                        .weights
                }
                Strategy::Paper => paper::fit_from_start(&subset, &Origin::FitWithLength),
            }
        };
        assert_eq!(learn(2, 40), learn(3, 40), "{strategy:?}");
        assert_ne!(learn(2, 41), learn(3, 41), "{strategy:?}");
    }
}

#[test]
fn the_forecast_never_chooses_for_the_classic_loop() {
    for seed in 0..5 {
        let session = Task::new(|_| seed).tune(Strategy::Paper, 6);
        let forecast = measure_forecast(&session).unwrap();
        assert_eq!(
            forecast.recommended,
            session.plan.selection.choose(&session.gains()).unwrap()
        );
        assert!(forecast.points.iter().all(Option::is_some));
    }
}
