//! These tests make whole runs in a temporary folder, on a system that ranks made-up hypotheses in
//! memory.

use super::*;
use crate::data::features::{Layout, Weights};
use crate::data::nbest::{Candidates, Entry, NbestList};
use crate::metric::{Preference, Scoring};
use crate::search::{Origin, Selection, Strategy};
use crate::store::fingerprint::Fingerprint;
use crate::system::{Decoded, Decoder, ProgramSystem, System, SystemKind};
use crate::text::corpus::Corpus;
use crate::util::error::{Error, Result};
use crate::util::random;
use rand::Rng;
use serde_json::json;
use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

const SENTENCES: usize = 30;
const WORDS: usize = 12;
const HYPOTHESES: usize = 20;
const NBEST: usize = 8;

/// Each sentence has words of its own, so that a translation fits only its own reference.
fn word(sentence: usize, position: usize) -> String {
    format!("s{sentence}w{position}")
}

fn corpus() -> Corpus {
    let mut corpus = Corpus::default();
    for sentence in 0..SENTENCES {
        let words: Vec<String> = (0..WORDS).map(|at| word(sentence, at)).collect();
        corpus.references.push(vec![words.join(" ")]);
    }
    corpus
}

/// Each hypothesis is the reference with some words wrong. The first feature hints at how many, and
/// the second is noise.
fn search_space() -> NbestList {
    let mut list = NbestList::default();
    list.layout.push("F", 2);
    for sentence in 0..SENTENCES {
        let mut stream = random::stream(7, sentence);
        let mut candidates = Candidates::default();
        for _ in 0..HYPOTHESES {
            let mut dense: [f32; 2] = std::array::from_fn(|_| stream.random_range(-1.0..1.0));
            let mut words = Vec::new();
            for at in 0..WORDS {
                if stream.random_bool(0.25) {
                    dense[0] -= 1.0;
                    words.push(format!("wrong{at}"));
                } else {
                    words.push(word(sentence, at));
                }
            }
            candidates.push(Entry {
                text: &words.join(" "),
                dense: &dense,
                ..Entry::default()
            });
        }
        list.sentences.push(candidates);
    }
    list
}

/// A run can store and restore only the built-in kinds of system. This one is stored as a fixed
/// list, and has a decoder of its own.
struct MadeUpSystem {
    stored: Arc<dyn System>,
    /// The decoder fails after so many calls.
    calls: usize,
}

impl MadeUpSystem {
    #[expect(
        clippy::arc_with_non_send_sync,
        reason = "a run holds its system in an `Arc`"
    )]
    fn shared(calls: usize) -> Arc<dyn System> {
        let start = Weights {
            dense: vec![0.0, 1.0],
            ..Weights::default()
        };
        let model =
            json!({ "layout": search_space().layout, "start": start, "list_fingerprint": 1 });
        let stored = Settings::for_lists().system.restore(model).unwrap();
        Arc::new(Self { stored, calls })
    }
}

impl ProgramSystem for MadeUpSystem {
    fn changed_models(&self) -> Option<String> {
        None
    }

    fn scratch_bytes(&self, _: &Corpus) -> u64 {
        0
    }

    fn for_recheck(&self) -> Option<Arc<dyn System>> {
        None
    }

    fn for_trial(&self, _: &mut dyn Write) -> Result<Arc<dyn System>> {
        Ok(Self::shared(self.calls))
    }

    fn for_new_text(&self) -> Result<Arc<dyn System>> {
        Ok(Self::shared(self.calls))
    }
}

impl System for MadeUpSystem {
    fn kind(&self) -> SystemKind<'_> {
        SystemKind::Program(self)
    }

    fn layout(&self) -> &Layout {
        self.stored.layout()
    }

    fn starting_weights(&self) -> &Weights {
        self.stored.starting_weights()
    }

    fn fingerprint(&self) -> Fingerprint {
        self.stored.fingerprint()
    }

    fn describe(&self) -> String {
        self.stored.describe()
    }

    fn to_store(&self) -> serde_json::Value {
        self.stored.to_store()
    }

    fn decoder(&self, _: &Corpus, _: &Path) -> Result<Box<dyn Decoder>> {
        Ok(Box::new(MadeUpDecoder {
            space: search_space(),
            calls_left: self.calls,
        }))
    }

    fn result_name(&self) -> &'static str {
        self.stored.result_name()
    }

    fn result_files(
        &self,
        path: &Path,
        weights: &Weights,
        comment: &str,
    ) -> Result<Vec<(PathBuf, String)>> {
        self.stored.result_files(path, weights, comment)
    }
}

struct MadeUpDecoder {
    space: NbestList,
    calls_left: usize,
}

impl Decoder for MadeUpDecoder {
    fn decode(&mut self, weights: &Weights, sentences: &[usize]) -> Result<Decoded> {
        if self.calls_left == 0 {
            return Err(Error::new("the decoder has crashed"));
        }
        self.calls_left -= 1;
        let mut lists = vec![Candidates::default(); SENTENCES];
        for &sentence in sentences {
            let candidates = &self.space.sentences[sentence];
            let score = |row: usize| candidates.get(row).terms(&weights.dense, &[]).sum::<f64>();
            let mut rows = Vec::from_iter(0..candidates.len());
            rows.sort_by(|&a, &b| score(b).total_cmp(&score(a)));
            lists[sentence] = candidates.select(rows.into_iter().take(NBEST));
        }
        Ok(self.space.with_sentences(lists).into())
    }
}

fn settings() -> Settings {
    let mut settings = Settings::for_lists();
    settings.references = vec!["dev.ref".into()];
    settings.scoring = Scoring::of("bleu,wer");
    settings.stop.decodes = Some(4);
    settings.folds = Some(2);
    settings
}

/// Carries out a run with a decoder that fails after so many calls.
fn tune_with(folder: &Path, settings: Settings, start: Start, calls: usize) -> Result<Run> {
    let plan = Plan::with_corpus(settings, corpus(), folder)?.starting(start, Recovery::default());
    let member = ComparisonMember {
        system: MadeUpSystem::shared(calls),
        decoder: None,
        heading: "a made-up run".to_owned(),
    };
    Ok(execute(plan, RunMode::TuneInComparison(member))?.run)
}

fn tune(folder: &Path) -> Run {
    tune_with(folder, settings(), Start::Fresh, usize::MAX).unwrap()
}

fn all_weights(run: &Run) -> Vec<Vec<f64>> {
    let iterations = 0..run.decodes().len();
    iterations
        .map(|at| run.weights(at).unwrap().dense)
        .collect()
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T>, words: &str) {
    let message = outcome.err().expect("it must be refused").to_string();
    assert!(message.contains(words), "{message}");
}

#[test]
fn a_run_learns_the_useful_feature_and_writes_its_result() {
    let folder = tempfile::tempdir().unwrap();
    tune(folder.path());
    let run = Run::open(folder.path()).unwrap();
    let selected = run.selected().unwrap();
    assert!(run.manifest.stopped.is_some());
    assert!(run.decodes()[selected].scores[0] > run.decodes()[0].scores[0]);
    assert!(run.weights(selected).unwrap().dense[0] > 0.0);
    let files = results::files_of_decode(&run, selected, &run.result_file()).unwrap();
    assert_eq!(
        std::fs::read_to_string(run.result_file()).unwrap(),
        files[0].1
    );
}

#[test]
fn every_point_of_the_curve_has_a_file() {
    let folder = tempfile::tempdir().unwrap();
    let run = tune(folder.path());
    assert_eq!(run.curve(), Vec::from_iter(1..run.decodes().len()));
    for iteration in run.curve() {
        let file = results::frontier_file(&run, iteration);
        assert!(folder.path().join(file).exists(), "{iteration}");
    }
}

#[test]
fn a_further_batch_begins_a_new_curve() {
    let folder = tempfile::tempdir().unwrap();
    let earlier_points = tune(folder.path()).decodes().len();
    let mut longer = settings();
    longer.stop.decodes = Some(6);
    let run = tune_with(folder.path(), longer, Start::Resume, usize::MAX).unwrap();
    assert_eq!(
        run.curve(),
        Vec::from_iter(earlier_points..run.decodes().len())
    );
}

#[test]
fn the_loads_are_the_calls_of_the_decoder() {
    let loads = tune(tempfile::tempdir().unwrap().path()).manifest.loads();
    let with_calls = |calls| {
        let folder = tempfile::tempdir().unwrap();
        tune_with(folder.path(), settings(), Start::Fresh, calls)
    };
    assert!(with_calls(loads).is_ok());
    assert_refused(with_calls(loads - 1), "crashed");
}

#[test]
fn a_decoded_point_is_not_decoded_again() {
    let folder = tempfile::tempdir().unwrap();
    let mut run = tune(folder.path());
    let before = contents(folder.path());
    let iteration = verify(&mut run, Verification::Point(0), Recovery::default()).unwrap();
    assert_eq!(iteration, 0);
    assert!(contents(folder.path()) == before);
}

#[test]
fn a_constraint_against_the_start_rests_on_the_forecast_change() {
    let folder = tempfile::tempdir().unwrap();
    let mut run = tune(folder.path());
    let result = run.selected().unwrap();
    let selection = Selection::parse("wer with no loss of bleu", run.metrics());
    let selection = selection.unwrap().unwrap();
    fit_constraints(&mut run, &selection).unwrap();

    let run = Run::open(folder.path()).unwrap();
    assert_eq!(run.selected().unwrap(), result);
    let chosen = run.choose_by(&selection).unwrap();
    let grounds = run.grounds(&selection, chosen, &BTreeMap::new()).unwrap();
    let difference = &grounds.differences[0];
    let expected = run.expected(chosen).unwrap();
    assert!(!grounds.gains_nothing);
    assert!((difference.change - expected.changes[0]).abs() < 1e-9);
    assert!((difference.margin.unwrap() - expected.change_margins[0]).abs() < 1e-9);
}

#[test]
fn a_constraint_that_allows_no_loss_against_the_best_gains_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let run = tune(folder.path());
    let selection = Selection::parse("bleu within 0 bleu", run.metrics());
    let selection = selection.unwrap().unwrap();
    let chosen = run.choose_by(&selection).unwrap();
    let grounds = run.grounds(&selection, chosen, &BTreeMap::new()).unwrap();
    assert!(grounds.gains_nothing);
}

#[test]
fn a_resumed_run_equals_an_unbroken_one() {
    let unbroken_folder = tempfile::tempdir().unwrap();
    let unbroken = tune(unbroken_folder.path());
    for calls in [0, 1, 3] {
        let folder = tempfile::tempdir().unwrap();
        assert_refused(
            tune_with(folder.path(), settings(), Start::Fresh, calls),
            "crashed",
        );
        let resumed = tune_with(folder.path(), settings(), Start::Resume, usize::MAX).unwrap();
        assert_eq!(
            all_weights(&resumed),
            all_weights(&unbroken),
            "{calls} calls"
        );
        assert_eq!(resumed.selected().unwrap(), unbroken.selected().unwrap());
    }
}

#[test]
fn a_finished_run_resumes_without_decoding() {
    let folder = tempfile::tempdir().unwrap();
    let weights = all_weights(&tune(folder.path()));
    let resumed = tune_with(folder.path(), settings(), Start::Resume, 0).unwrap();
    assert_eq!(all_weights(&resumed), weights);
}

#[test]
fn a_stored_run_is_neither_replaced_nor_resumed_under_another_seed() {
    let folder = tempfile::tempdir().unwrap();
    tune(folder.path());
    assert_refused(
        tune_with(folder.path(), settings(), Start::Fresh, 0),
        "already holds a run",
    );
    let mut other = settings();
    other.method.seed += 1;
    assert_refused(
        tune_with(folder.path(), other, Start::Resume, 0),
        "cannot continue",
    );
}

#[test]
fn a_file_of_the_user_in_the_place_of_the_result_costs_no_decode() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("weights.json");
    std::fs::write(&path, "mine").unwrap();
    assert_refused(
        tune_with(folder.path(), settings(), Start::Fresh, 0),
        "not one that pmo wrote",
    );
    assert_eq!(std::fs::read_to_string(path).unwrap(), "mine");
}

#[test]
fn a_plan_holds_the_parsed_settings() {
    let mut settings = settings();
    settings.select = "2".to_owned();
    let plan = Plan::with_corpus(settings, corpus(), Path::new("work")).unwrap();
    assert_eq!(plan.search.metrics.names(), ["bleu", "wer"]);
    assert_eq!(plan.search.budget, 4);
    assert_eq!(plan.search.folds, 2);
    assert!(matches!(plan.search.selection, Selection::Iteration(2)));
}

#[test]
fn a_plan_that_makes_no_sense_is_refused_before_any_file_is_read() {
    let folder = tempfile::tempdir().unwrap();
    let mut beyond_budget = settings();
    beyond_budget.method.use_strategy(Strategy::Paper);
    beyond_budget.select = "4".to_owned();
    assert_refused(
        Plan::new(beyond_budget, folder.path()),
        "--select names iteration 4",
    );
    let mut misspelt = settings();
    misspelt.scoring.metrics = "blue".to_owned();
    assert_refused(Plan::new(misspelt, folder.path()), "there is no metric");
}

#[test]
fn an_added_metric_gets_no_share_of_the_preference() {
    let mut settings = settings();
    settings.method.preference = Preference(vec![0.7, 0.3]);
    settings.add_metrics("ribes, BLEU").unwrap();
    assert_eq!(settings.scoring.metrics, "bleu,wer,ribes");
    assert_eq!(settings.method.preference.0, [0.7, 0.3, 0.0]);
}

/// Reads every file below a folder, by its path from there.
fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in std::fs::read_dir(folder).unwrap() {
        let entry = entry.unwrap();
        let name = PathBuf::from(entry.file_name());
        if entry.path().is_dir() {
            for (path, bytes) in contents(&entry.path()) {
                files.insert(name.join(path), bytes);
            }
        } else {
            files.insert(name, std::fs::read(entry.path()).unwrap());
        }
    }
    files
}

fn copy_of_stored_run(name: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let original = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("testdata")
        .join(name);
    for (path, bytes) in contents(&original) {
        let path = folder.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
    folder
}

#[test]
fn a_stored_sweep_keeps_its_points_and_goes_on_under_the_default_strategy() {
    let folder = copy_of_stored_run("run-format-1");
    let run = Run::open(folder.path()).unwrap();
    assert!(run.plan.method.strategy == Strategy::Online);
    assert_eq!(run.plan.budget, 4);
    assert_eq!(run.manifest.began_with.as_deref(), Some("sweep"));
    assert!(run.decodes()[0].origin == Origin::Start);
    assert_eq!(run.decodes()[3].origin.to_string(), "sweep 0.10,0.90");
    assert_eq!(run.decodes()[3].scores[0], 0.360175428672138);
}

#[test]
fn opening_an_old_run_brings_it_up_to_date_and_writes_nothing() {
    for name in ["run-format-1", "run-format-2"] {
        let folder = copy_of_stored_run(name);
        let before = contents(folder.path());
        let run = Run::open(folder.path()).unwrap();
        assert_eq!(run.manifest.format, manifest::FORMAT);
        run.manifest.check_whole(folder.path()).unwrap();
        assert!(contents(folder.path()) == before, "{name}");
    }
}

#[test]
fn a_file_that_was_cut_short_is_found_in_a_run_that_stored_no_checksums() {
    let folder = copy_of_stored_run("run-format-1");
    let path = state_folder(folder.path()).join("decodes/2.best.bin.gz");
    let bytes = std::fs::read(&path).unwrap();
    std::fs::write(&path, &bytes[..9]).unwrap();
    let run = Run::open(folder.path()).unwrap();
    assert_refused(
        run.manifest.check_whole(folder.path()),
        "whole up to iteration 1",
    );
}
