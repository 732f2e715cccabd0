//! Feeds each parser mutated files. It must refuse one with a remedy or read it soundly, in time
//! and memory that follow the file's size.
//!
//! `PMO_FUZZ_SECONDS=600 cargo test --lib fuzz` gives each parser that much processor time, and
//! `PMO_FUZZ_SEED` other cases. The file that caused a failure stays in the temporary folder.

mod meter;
mod mutate;

use super::config::Config;
use super::data::{DataFile, Kind};
use super::feature_list::FeatureList;
use super::hypergraph::{self, Names, RuleOrders, Search};
use super::named_weights::WeightsFile;
use super::nbest::{self, Expected};
use super::weights::{InitOpt, read_dense, read_sparse};
use crate::data::features::{Layout, Weights};
use crate::data::nbest::NbestList;
use crate::metric::Formula;
use crate::text::corpus::Corpus;
use crate::util::error::{InFile, Result};
use crate::util::{files, random};
use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

/// Enough to reach every refusal in about a second.
const QUICK_CASES: usize = 2_000;
/// A case has at most 256 KiB, which linear work reads in milliseconds.
const SECONDS_PER_CASE: f64 = 5.0;
const HANG: Duration = Duration::from_secs(300);

/// The most costly sound file is one of short lines with 200 features left out of each.
fn memory_allowed(file_bytes: usize) -> usize {
    (16 << 20) + 400 * file_bytes
}

fn setting(name: &str) -> Option<u64> {
    std::env::var(name)
        .ok()
        .map(|value| value.parse().expect("a whole number"))
}

/// Reads a file, asserts what holds for any result, and tells whether the file was accepted.
type Check = fn(&Path) -> bool;

fn run_cases(name: &str, samples: &[Vec<u8>], check: Check, path: &Path, finished: &AtomicUsize) {
    for sample in samples {
        std::fs::write(path, sample).unwrap();
        assert!(check(path), "a sample is refused");
    }
    let seed = setting("PMO_FUZZ_SEED").unwrap_or(1);
    let duration = setting("PMO_FUZZ_SECONDS");
    let mut cases = 0;
    let mut accepted = 0;
    let mut reported = 0.0;
    let mut now = meter::processor_seconds();
    while duration.map_or(cases < QUICK_CASES, |seconds| now < seconds as f64) {
        let (bytes, unpacked) = mutate::case(samples, &mut random::stream(seed, cases));
        std::fs::write(path, bytes).unwrap();
        let (was_read, peak) = meter::peak_bytes(|| check(path));
        let before = std::mem::replace(&mut now, meter::processor_seconds());
        assert!(
            peak < memory_allowed(unpacked),
            "{peak} bytes of memory for {unpacked} of text"
        );
        assert!(
            now - before < SECONDS_PER_CASE,
            "{} seconds for {unpacked} bytes",
            now - before
        );
        cases = cases + 1;
        accepted = accepted + usize::from(was_read);
        finished.store(cases, Relaxed);
        if duration.is_some() && now >= reported + 10.0 {
            reported += 10.0;
            writeln!(
                std::io::stderr(),
                "{name}: {cases} cases, {accepted} accepted, {now:.0} s"
            )
            .unwrap();
        }
    }
    assert!(
        (cases / 100..cases * 9 / 10).contains(&accepted),
        "{accepted} of {cases} cases were accepted"
    );
}

fn fuzz(name: &'static str, samples: &[&[u8]], check: Check) {
    let folder = tempfile::Builder::new()
        .prefix("pmo-fuzz-")
        .tempdir()
        .unwrap()
        .keep();
    let samples: Vec<Vec<u8>> = samples.iter().map(|sample| sample.to_vec()).collect();
    let finished = Arc::new(AtomicUsize::new(0));
    let (sender, receiver) = mpsc::channel();
    let path = folder.join(name);
    let counter = finished.clone();
    std::thread::spawn(move || {
        // On one thread, so that the meters see all the work.
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(1)
            .build()
            .unwrap();
        pool.install(|| run_cases(name, &samples, check, &path, &counter));
        sender.send(()).unwrap();
    });
    let mut seen = None;
    while let Err(cause) = receiver.recv_timeout(HANG) {
        let case = finished.load(Relaxed);
        assert!(
            cause == RecvTimeoutError::Timeout,
            "case {case} failed; it is in {}",
            folder.display()
        );
        assert!(
            seen.replace(case) != Some(case),
            "case {case} hangs; it is in {}",
            folder.display()
        );
    }
    std::fs::remove_dir_all(folder).unwrap();
}

/// A refusal names the file and a remedy, and does not quote at length.
fn accepted<T>(outcome: Result<T>, path: &Path) -> Option<T> {
    let message = outcome.as_ref().err().map(ToString::to_string);
    if let Some(message) = message {
        assert!(message.starts_with(path.to_str().unwrap()), "{message}");
        assert!(message.contains("remedy: "), "{message}");
    }
    outcome.ok()
}

fn check_list(path: &Path) -> bool {
    let mut layout = Layout::default();
    [("LM0", 1), ("TM0", 2)]
        .into_iter()
        .for_each(|(name, width)| layout.push(name, width));
    let plain = Expected {
        sentences: Some(1000),
        ..Expected::default()
    };
    let read = |expected: Expected| {
        let list = accepted(nbest::read(path, expected), path)?;
        assert!(expected.layout.is_none_or(|layout| *layout == list.layout));
        assert!(list.sparse_names.is_sorted_by(|a, b| a < b));
        for entry in list
            .sentences
            .iter()
            .flat_map(|candidates| candidates.iter())
        {
            assert_eq!(
                (entry.dense.len(), entry.listed.len()),
                (list.layout.width(), expected.listed.len())
            );
            assert!(entry.dense.iter().all(|value| value.is_finite()));
            let is_sound = |&(name, value): &(u32, f32)| {
                (name as usize) < list.sparse_names.len() && value.is_finite()
            };
            assert!(entry.sparse.iter().all(is_sound));
            assert!(expected.verbatim || entry.text == crate::text::squeeze(entry.text));
        }
        Some(list)
    };
    let texts = |list: &NbestList| -> Vec<String> {
        list.all_hypotheses()
            .iter()
            .flatten()
            .map(|hypothesis| hypothesis.text.to_owned())
            .collect()
    };
    read(Expected {
        layout: Some(&layout),
        ..plain
    });
    read(Expected {
        from_decoder: true,
        verbatim: true,
        ..plain
    });
    read(Expected {
        listed: &["comet".to_owned()],
        ..plain
    });
    let whole = read(plain);
    let text_only = read(Expected {
        text_only: true,
        ..plain
    });
    whole
        .inspect(|whole| assert_eq!(Some(texts(whole)), text_only.as_ref().map(texts)))
        .is_some()
}

#[test]
fn nbest_lists() {
    let samples: [&[u8]; 18] = [
        b"0 ||| a b  ||| LM0= -1.5 TM0= -2 -3 ||| -4\n0 ||| a  ||| LM0= -1 TM0= 0 1e-05 ||| -5\n1 |||  ||| LM0= 0 TM0= 0 0 ||| 0\n",
        b"0||| a |0-0| b |1-1| ||| LM0= -1 WT_a~b= 1 TM0= -2 -3 WT_c=d= 2 ||| -4 ||| 0-0 1-1\n2||| \xc3\xa4 | ||| TM0= 1 2 LM0= 3 ||| 1 ||| 0-0\n",
        b"0 ||| a b ||| d: 0 -7.6 lm: -41.3 tm: -1 -2 w: -9 ||| -4\n1 ||| c ||| d: 0 0 lm: -4 tm: -1 -2 w: -1 ||| -2\n",
        b"0 ||| a b ||| -1.5 -2 -3 WT_a= 1 ||| -4\n1 ||| c ||| -1 -2 -3 ||| -2\n",
        b"0 ||| a b ||| 0-0 1-1 ||| WordScores= -0.1 -0.2 ||| F0= -1.6 ||| -0.8\n1 ||| c ||| 0-0 ||| WordScores= -1 ||| F0= -1 ||| -1\n",
        b"0 ||| a b ||| 0.9,0.1 0.2,0.8 ||| F0= -1.6 F1= -2 ||| -0.8\n0 |||  |||  ||| F0= -9 F1= -9 ||| -9\n",
        b"0 ||| a b ||| 3.25\n0 ||| b ||| 4.5\n1 ||| c ||| 0.5\n",
        b"0 ||| a b ||| LM0=-1.5 TM0_0=-2 TM0_1=-3 Glue=1 ||| -4\n1 ||| c ||| TM0_1=2 ||| -2\n1 ||| d |||  ||| 0\n",
        br#"{"id": 0, "text": "a \"b\"", "features": {"LM0": -1.5, "TM0": [-2, 3e-2]}, "metrics": {"comet": 0.8}}"#,
        b"{\"id\": 1, \"text\": \"\\u00e4\\n\"}\n{\"id\": 0, \"text\": \"\", \"features\": {\"x\": 1}, \"more\": [null]}\n",
        b"0 ||| a |0-1,wa=0-0 1-1,total=-2, LM0= -1| b |2-2,wa=,total=0, LM0= 0| ||| LM0= -1 ||| -2\n",
        b"0 |||  |||  |||  0.0000E0 |||  \n1 ||| a b ||| LM: -1.5E1 TM:FPT.0: -2 ||| -4E0 ||| 0-0 1-1 ||| \n1 ||| c ||| LexR:swap: 1 ||| -2E0 ||| 0-0 ||| \n",
        b"0 ||| a b ||| -2 ||| lm=-1.5 w=2 ||| (s (x 1))\n0 ||| c ||| -3 ||| lm=-4 ||| (s c)\n1 |||  ||| 0 ||| \n",
        b"0 ||| a b ||| F0= -1.5 ||| -1.5 0.41 ||| 0-0 2 ||| qe= 1 x=2\n1 ||| c ||| F0= -2 ||| -2 0.9 ||| 0-0 3 ||| qe= 0\n",
        b"2024 | INFO | fairseq_cli.generate | loading\nS-1\tx\nH-1\t-0.5\ta@@ b\nD-1\t-0.5\tab\nP-1\t-1 0\nS-0\ty\nH-0\t-2\t\nD-0\t-2\t\n",
        b"S-0\tx\nH-0\t-0.5\ta b\nH-0\t-1e-05\tc\nGenerate test with beam=2\n",
        b"{\"score\": 1, \"scores\": [[1, 2], [3, 4]], \"sentence_id\": 1, \"translation\": \"a\", \"translations\": [\"a\", \"b c\"]}\n\
          {\"score\": -Infinity, \"sentence_id\": 2, \"translation\": \"\"}\n",
        br#"{"id": "0", "scores": [1.5, 2.5], "translations": ["a b", "c"]}"#,
    ];
    fuzz("nbest", &samples, check_list);
}

/// Each sentence's texts, as `--apply` reads them.
fn streamed(
    path: &Path,
    lines_per_sentence: Option<usize>,
    numbers: &[&Path],
) -> Result<Vec<Vec<String>>> {
    let numbers = nbest::NumberFiles::open(numbers.iter().map(|&path| ("x", path)))?;
    let expected = Expected {
        sentences: Some(1000),
        totals: nbest::Totals::IfPresent,
        ..Expected::default()
    };
    let mut reader = nbest::OpenList::new(
        path,
        nbest::LinesPerSentence::Typed(lines_per_sentence),
        numbers,
        expected,
    )?
    .into_batches()?;
    let mut sentences = Vec::new();
    while reader.has_more()? {
        reader.advance()?;
        sentences.push(
            reader.take().list.sentences[0]
                .iter()
                .map(|entry| entry.text.to_owned())
                .collect(),
        );
    }
    reader.finish().map(|()| sentences)
}

/// Numbers are plain text too, so a file of them can be its own list.
fn check_stream(path: &Path) -> bool {
    let with_numbers = accepted(streamed(path, Some(2), &[path]), path);
    assert!(with_numbers.iter().flatten().all(|texts| texts.len() == 2));
    accepted(streamed(path, Some(3), &[]), path);
    let Some(sentences) = accepted(streamed(path, None, &[]), path) else {
        return with_numbers.is_some();
    };
    let whole = nbest::read(path, Expected::default()).unwrap();
    assert!(
        whole
            .sentences
            .iter()
            .zip(&sentences)
            .all(|(a, b)| a.iter().map(|entry| entry.text).eq(b))
    );
    assert_eq!(whole.sentences.len(), sentences.len());
    true
}

#[test]
fn streamed_lists() {
    let samples: [&[u8]; 4] = [
        b"0 ||| a b ||| LM0= -1.5 s_x= 1 ||| -4\n0 ||| a ||| LM0= -1 ||| -5\n2 |||  ||| LM0= 0 ||| 0\n",
        b"{\"id\": \"a\", \"text\": \"x\", \"total\": -1}\n{\"id\": \"a\", \"text\": \"y\"}\n{\"id\": \"b\", \"text\": \"\"}\n",
        b"S-1\tx\nH-1\t-0.5\ta b\nS-0\ty\nH-0\t-2\t\n",
        b"0.5\n-1e-3\r\n 2\n7\n\n",
    ];
    fuzz("stream", &samples, check_stream);
}

fn check_data(path: &Path, kind: Kind) -> bool {
    let Some(file) = accepted(DataFile::read(path, kind), path) else {
        return false;
    };
    let bytes = std::io::copy(&mut files::open(path).unwrap(), &mut std::io::sink()).unwrap();
    assert!(
        file.blocks
            .iter()
            .map(|block| block.rows as u64)
            .sum::<u64>()
            <= bytes,
        "rows that take no room"
    );
    for block in &file.blocks {
        assert_eq!(block.values.len(), block.rows * file.width);
        for row in 0..block.rows {
            assert!(block.row(row).iter().all(|value| value.is_finite()));
            let is_sound = |&(name, value): &(u32, f32)| {
                (name as usize) < file.sparse_names.len() && value.is_finite()
            };
            assert!(block.sparse.row(row).iter().all(is_sound));
        }
    }
    true
}

/// Features and scores have one reader.
#[test]
fn data_files() {
    let samples: [&[u8]; 6] = [
        b"FEATURES_TXT_BEGIN_0 0 2 2 L_0 W_0 \n-10.1235 -7 s_a=b=1 t_c=2 \n1e+06 0 \nFEATURES_TXT_END_0\n\
          FEATURES_TXT_BEGIN_0 3 1 2 L_0 W_0 \n0.5 2 \nFEATURES_TXT_END_0\n",
        b"FEATURES_BIN_BEGIN_0 1 2 2 L_0 W_0 \n\0\0\x80\x3f\0\0\0\xc0\0\0\0\0\x0a\xd7\x23\x3cFEATURES_BIN_END_0\n",
        b"FEATURES_TXT_BEGIN_0 0 2 0 \ns_a=1 \n\nFEATURES_TXT_END_0\nFEATURES_BIN_BEGIN_0 1 0 0 \nFEATURES_BIN_END_0\n",
        b"SCORES_TXT_BEGIN_0 0 2 9 BLEU\n6 7 4 6 2 5 1 4 7 \n0 0 0 0 0 0 0 0 7 \nSCORES_TXT_END_0\n\
          SCORES_TXT_BEGIN_0 1 1 9 BLEU\n1 1 0 0 0 0 0 0 2.5 \nSCORES_TXT_END_0\n",
        b"SCORES_BIN_BEGIN_0 0 1 2 TER\n\0\0\x80\x3f\0\0\0\x40SCORES_BIN_END_0\n",
        b"SCORES_BIN_BEGIN_0 0 2 1 X\n\x03\0\0\0\x0a\0\0\0SCORES_BIN_END_0\n",
    ];
    fuzz("data", &samples, |path| {
        check_data(path, Kind::Features) | check_data(path, Kind::Scores)
    });
}

/// What is written must read back as the same config.
fn check_config(path: &Path) -> bool {
    let Some(config) = accepted(Config::read(path), path) else {
        return false;
    };
    assert!(
        config
            .weights()
            .values()
            .flatten()
            .all(|weight| weight.is_finite())
    );
    let features =
        FeatureList::parse("LM0= 0.5\nTM0= 0.2 UNTUNEABLECOMPONENT\nU UNTUNEABLE").unwrap();
    assert_eq!(config.starting_weights(&features).len(), 2);
    let copy = path.with_extension("copy");
    std::fs::write(&copy, config.render(&features, &[-1.0, 0.25])).unwrap();
    let tuned = Config::read(&copy).unwrap();
    assert_eq!(tuned.typed_weights(&features), [-1.0, 0.25]);
    assert_eq!(tuned.values("feature"), config.values("feature"));
    let mut untuned = config
        .weights()
        .iter()
        .filter(|(name, _)| !["LM0", "TM0"].contains(&name.as_str()));
    assert!(untuned.all(|(name, values)| tuned.weights().get(name) == Some(values)));
    true
}

#[test]
fn configs() {
    let samples: [&[u8]; 3] = [
        include_bytes!("../../testdata/example/moses.ini"),
        b"# MERT optimized configuration\n# BLEU 0.3\n[weight-file]\n/a b\n\n[Feature] # why\nKENLM name=LM0\n[threads]\nall\n",
        b"\xef\xbb\xbf[weight]\r\nLM0 = 0.5\r\nTM0=\t0.2 8 # why\r\nWT_a=b= 1e-06\r\nU=1\r\n",
    ];
    fuzz("moses.ini", &samples, check_config);
}

/// Pruning must keep the best path of whatever is read.
fn check_graph(path: &Path) -> bool {
    let features = FeatureList::parse("LM0= 1\nTM0= 1 UNTUNEABLECOMPONENT").unwrap();
    let weights = Weights {
        dense: vec![1.0, -0.5],
        ..Weights::default()
    };
    let names = Names::new(&features, &weights, &[("TM0_2".to_owned(), 1.0)].into());
    let read = |search: Search| {
        let graph = accepted(hypergraph::read(path, &names, search), path)?;
        let scores = graph.scores(&weights);
        let best = graph.best_path(&scores);
        assert_eq!(
            best.is_some(),
            !graph.best_paths(&scores, 3, true).is_empty()
        );
        if let Some((best, pruned)) = best.zip(graph.pruned(&scores, 2)) {
            let kept = pruned.best_path(&pruned.scores(&weights)).unwrap();
            let noise = 1e-6 * scores.iter().map(|score| score.abs()).sum::<f64>();
            assert!((kept.score - best.score).abs() <= noise);
            assert!(best.dense.iter().all(|value| value.is_finite()));
        }
        Some(())
    };
    let orders = accepted(RuleOrders::read(path, 2), path);
    for order in orders.iter().flat_map(|orders| orders.of(0)) {
        assert!((0..order.len()).all(|place| order.contains(&(place as u8))));
    }
    let of_chart = Search::Chart(vec![&[], &[], &[1, 0]]);
    [Search::Unknown, Search::PhraseBased, of_chart]
        .map(read)
        .contains(&Some(()))
        || orders.is_some()
}

#[test]
fn hypergraphs() {
    let samples: [&[u8]; 3] = [
        b"# target ||| features ||| source-covered\n3 4\n# node 0\n1\n<s> |||  ||| 0\n# node 1\n2\n\
          [0] a b  ||| LM0=-1.500000 TM0_1=2 TM0_2=1 ||| 1\n[0] \xc3\xa4 ||| LM0=-1 WT_a=b=1 ||| 1\n1\n[1] </s> |||  ||| 1\n",
        b"# target ||| features ||| source-covered\n2 3\n2\na ||| LM0=-1.000 ||| 1\n ||| TM0_1=1 ||| 1\n1\n[0] b [0] ||| LM0=0 ||| 3\n",
        b"0 1 X -> a :0-0 : term=0-0 : nonterm=: c=-1 core=(0)\n0 8 X -> X of X :0-2 : term=1-1 : nonterm=0-2 2-0 : c=-2 [0..2] 1 2\n",
    ];
    fuzz("hypergraph", &samples, check_graph);
}

fn check_weights(path: &Path) -> bool {
    let sparse = accepted(read_sparse(path), path).map(|weights| weights.into_values().collect());
    let dense = accepted(read_dense(path), path).map(|(layout, values)| {
        assert!(layout.groups.is_empty() || layout.width() == values.len());
        values
    });
    let init = accepted(InitOpt::read(path, 2), path)
        .map(|init| [init.start, init.minima, init.maxima].concat());
    let shown = FeatureList::relevant_lines(path)
        .and_then(|text| FeatureList::parse(&text))
        .ok();
    let shown = shown
        .filter(|list| list.tuned().next().is_some())
        .map(|list| {
            let start = Config::default().starting_weights(&list);
            assert_eq!(start.len(), list.layout().width());
            start
        });
    let read: Vec<Vec<f64>> = [sparse, dense, init, shown].into_iter().flatten().collect();
    assert!(read.iter().flatten().all(|weight| weight.is_finite()));
    !read.is_empty()
}

#[test]
fn weight_files() {
    let samples: [&[u8]; 4] = [
        b"# sparse\nWT_a~b 0.5\nWT_c=d -1e-06\n\n",
        b"LM0= 0.5\nTM0= 0.2\nTM0= -0.2\n",
        b"0.5 -1 \n0 0\n1 1\n",
        b"Loading\nLM0= 0.500000\nTM0= 0.200000 UNTUNEABLECOMPONENT\nU UNTUNEABLE\nWT=\n",
    ];
    fuzz("weights", &samples, check_weights);
}

fn check_named_weights(path: &Path) -> bool {
    let Some(file) = accepted(WeightsFile::read(path), path) else {
        return false;
    };
    assert_eq!(
        [file.layout.width(), file.dense_names().len()],
        [file.weights.dense.len(); 2]
    );
    assert!(
        file.weights
            .dense
            .iter()
            .chain(file.weights.sparse.values())
            .all(|weight| weight.is_finite())
    );
    let written = file.render(&file.weights);
    assert!(!file.is_json() || serde_json::from_str::<serde_json::Value>(&written).is_ok());
    true
}

#[test]
fn named_weight_files() {
    let samples: [&[u8]; 5] = [
        b"# start\nLanguageModel 0.5\nWT_c=d -1e-06 # rare\n\n",
        b"lm=0.5\ntm_0=-1\n",
        b"LM0= 0.5\nTM0= 0.2 -0.2\n",
        br#"{"lm": 0.5, "tm": [0.2, -1e-06]}"#,
        br#"{"format": 1, "dense": {"lm": 0.5}, "sparse": {"w_a": -1}}"#,
    ];
    fuzz("named-weights", &samples, check_named_weights);
}

/// Nearly any text is a plain file, so a case counts as accepted only if it is an M2 file too.
fn check_sentences(path: &Path) -> bool {
    let paths = [path.to_owned()];
    if let Some(corpus) = accepted(Corpus::read(&paths, false), path) {
        assert!(
            corpus
                .references
                .iter()
                .flatten()
                .all(|text| !text.is_empty() && *text == crate::text::squeeze(text))
        );
        for input_type in [0, 1, 2, 5, 6] {
            let with_source = accepted(corpus.clone().with_source(path, input_type, path), path);
            assert!(
                with_source.map_or(matches!(input_type, 1 | 6), |corpus| corpus.sources.len()
                    == corpus.len())
            );
        }
        let translations = accepted(corpus.clone().read_translations(path, path), path);
        assert_eq!(translations.map(|lines| lines.len()), Some(corpus.len()));
    }
    let Some(corpus) = accepted(Corpus::read(&paths, true), path) else {
        return false;
    };
    for sentence in &corpus.annotations {
        let words = crate::text::word_count(&sentence.source);
        assert!(
            sentence
                .edits_by_annotator
                .values()
                .flatten()
                .all(|edit| edit.start <= edit.end && edit.end <= words)
        );
    }
    true
}

/// A file counts as accepted if it is one of the three kinds, for references of as many lines.
fn check_side_data(path: &Path) -> bool {
    use crate::text::side_files::{SideFiles, read_lemma_weights, read_reorderings, read_trees};
    let Ok(lines) = crate::text::corpus::read_lines(path).map(|lines| lines.len().clamp(1, 100))
    else {
        return false;
    };
    let references = vec![vec!["a b".to_owned()]; lines];
    let sources = vec!["w ".repeat(12); lines];
    let mut corpus = Corpus {
        references,
        sources,
        ..Corpus::default()
    };
    let names = [path.with_extension("")];
    let given = SideFiles {
        alignments: vec![path.to_owned()],
        ..SideFiles::default()
    };
    let reorderings = accepted(read_reorderings(&mut corpus, &names, &given), path);
    for reordering in reorderings.iter().flatten().flatten() {
        assert!((0..12).all(|rank| reordering.ranks.contains(&rank)));
        assert!(reordering.ranks.len() == 12);
    }
    let trees = accepted(read_trees(&corpus, &names), path);
    let weights = accepted(read_lemma_weights(path), path);
    assert!(
        weights
            .iter()
            .flatten()
            .all(|(_, weight)| weight.is_finite() && *weight >= 0.0)
    );
    reorderings.is_some() || trees.is_some() || weights.is_some()
}

#[test]
fn alignments_trees_and_lemma_weights() {
    let samples: [&[u8]; 3] = [
        b"0-0 2-1 1-2 11-3\n\n0-2=1-2 3=0\n",
        b"[root [subj [det [D the]][N dogs]] [V bark]]\n\n[Q <s> [X a b] </s>]\n",
        b"dog\t2.5\n\xc3\xa4\t0\n",
    ];
    fuzz("side.trees", &samples, check_side_data);
}

#[test]
fn sentence_files() {
    let samples: [&[u8]; 2] = [
        b"S a b c\nA 0 1|||R|||x||y z|||REQUIRED|||-NONE-|||0\nA 3 3|||M|||-NONE-|||REQUIRED|||-NONE-|||1\n\nS d\te\n",
        b"S \xc3\xa4 b\nA -1 -1|||noop|||-NONE-|||REQUIRED|||-NONE-|||0\n\nS\n\n\n",
    ];
    fuzz("sentences", &samples, check_sentences);
}

fn check_formula(path: &Path) -> bool {
    let parsed = files::read_text(path)
        .and_then(|text| Formula::parse(&text))
        .in_file(path);
    let Some(formula) = accepted(parsed, path) else {
        return false;
    };
    assert!(
        formula
            .value(&vec![2.0; formula.statistics])
            .is_none_or(f64::is_finite)
    );
    true
}

#[test]
fn formulas() {
    let samples: [&[u8]; 2] = [
        b"f1(hits, found, wanted) = 2 * hits / (found + wanted)",
        b"m(a,b)=max(exp(-a^2.5e0), min(log(b), 1)) - 3",
    ];
    fuzz("formula", &samples, check_formula);
}
