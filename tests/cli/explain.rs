//! `pmo explain` on lists whose features are known, and on every kind of run.

use crate::support::{Sandbox, repository};
use crate::tiny::{self, SYSTEM};
use serde_json::Value;

const SENTENCES: usize = 60;
const HYPOTHESES: usize = 8;
const WORDS: usize = 10;
const NAMES: [&str; 2] = ["hint", "<b>noise"];

/// A hypothesis is the reference with some words wrong. Its first feature hints at how many, and
/// its second is pure noise, on a scale that makes its raw weight no guide.
struct Hypothesis {
    text: String,
    features: [f64; 2],
}

/// Draws numbers between 0 and 1, always the same ones.
fn draws() -> impl FnMut() -> f64 {
    let mut state: u64 = 1;
    move || {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (state >> 54) as f64 / 1024.0
    }
}

fn words(sentence: usize, wrong: usize) -> String {
    let word = |at: usize| format!("{}{sentence}x{at}", if at < wrong { "bad" } else { "good" });
    (0..WORDS).map(word).collect::<Vec<_>>().join(" ")
}

fn hypotheses() -> Vec<Vec<Hypothesis>> {
    let mut draw = draws();
    let mut sentences = Vec::new();
    for sentence in 0..SENTENCES {
        let mut own = Vec::new();
        for row in 0..HYPOTHESES {
            let wrong = (row + sentence) % HYPOTHESES;
            own.push(Hypothesis {
                text: words(sentence, wrong),
                features: [draw() / 2.0 - wrong as f64, draw() / 1024.0],
            });
        }
        sentences.push(own);
    }
    sentences
}

/// Writes the hypotheses as `list`, and their references as `refs`.
fn with_known_features() -> Sandbox {
    let sandbox = Sandbox::new();
    let mut list = String::new();
    let mut references = String::new();
    for (sentence, own) in hypotheses().iter().enumerate() {
        references += &format!("{}\n", words(sentence, 0));
        for Hypothesis { text, features } in own {
            let [hint, noise] = features;
            list += &format!("{sentence} ||| {text} ||| hint= {hint} <b>noise= {noise} ||| 0\n");
        }
    }
    sandbox.write("list", list);
    sandbox.write("refs", references);
    sandbox
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

fn score(hypothesis: &Hypothesis, weights: [f64; 2]) -> f64 {
    weights[0] * hypothesis.features[0] + weights[1] * hypothesis.features[1]
}

fn choice(sentence: &[Hypothesis], weights: [f64; 2]) -> &str {
    let by_score =
        |a: &&Hypothesis, b: &&Hypothesis| score(b, weights).total_cmp(&score(a, weights));
    &sentence.iter().min_by(by_score).unwrap().text
}

/// Gives the standard deviation of model scores within a sentence.
fn deviation(sentences: &[Vec<Hypothesis>], weights: [f64; 2]) -> f64 {
    let mut squares = 0.0;
    for sentence in sentences {
        let scores: Vec<f64> = sentence.iter().map(|own| score(own, weights)).collect();
        let mean = scores.iter().sum::<f64>() / HYPOTHESES as f64;
        squares += scores.iter().map(|own| (own - mean).powi(2)).sum::<f64>();
    }
    (squares / (SENTENCES * HYPOTHESES) as f64).sqrt()
}

fn assert_influences_match_brute_force(features: &Value) {
    let sentences = hypotheses();
    let weights = [0, 1].map(|at| number(&features[at]["weight"]));
    for at in [0, 1] {
        let mut alone = [0.0; 2];
        alone[at] = weights[at];
        let influence = deviation(&sentences, alone) / deviation(&sentences, weights);
        assert!((number(&features[at]["influence"]) - influence).abs() < 1e-4);

        let mut without = weights;
        without[at] = 0.0;
        let changed = sentences
            .iter()
            .filter(|own| choice(own, weights) != choice(own, without));
        let share = changed.count() as f64 / SENTENCES as f64;
        assert!((number(&features[at]["changes"]) - share).abs() < 1e-9);
    }
}

#[test]
fn a_feature_of_pure_noise_is_called_useless() {
    let sandbox = with_known_features();
    let rerank = "pmo rerank --nbest list --refs refs --metrics bleu --folds 2 \
                  --add-feature none --working-dir work";
    sandbox.run(rerank).ok();
    let brief_page = sandbox.read("work/report/index.html");
    assert!(brief_page.contains("Features, by influence"));
    assert!(!brief_page.contains("useless"));

    let explained = sandbox.run("pmo explain work --json").json();
    let features = &explained["features"];
    assert_eq!([&features[0]["name"], &features[1]["name"]], NAMES);
    assert_influences_match_brute_force(features);
    assert_eq!(features[0]["loss"]["verdict"], "helps");
    assert_eq!(features[1]["loss"]["verdict"], "useless");

    let page = sandbox.read("work/report/index.html");
    assert!(page.contains("&lt;b&gt;noise is useless for BLEU"));
    assert!(!page.contains("<b>noise"));
}

#[test]
fn a_feature_is_left_out_of_a_fit_to_one_named_set_too() {
    let sandbox = with_known_features();
    let split = "awk '$1 < 40' list > a.list; head -n 40 refs > a.refs
                 awk '$1 >= 40 { $1 -= 40; print }' list > b.list; tail -n 20 refs > b.refs";
    sandbox.run(split).ok();
    let rerank = "pmo rerank --nbest a=a.list --refs a=a.refs --nbest b=b.list --refs b=b.refs \
                  --metrics bleu@a --folds 0 --add-feature none --working-dir work";
    sandbox.run(rerank).ok();
    let explained = sandbox.run("pmo explain work --json").json();
    assert_eq!(explained["features"][0]["loss"]["verdict"], "helps");
    assert_eq!(explained["features"][1]["loss"]["verdict"], "useless");
    // A fit to the set `a` learns from four fifths of its 40 sentences, and from none of `b`.
    let largest = explained["sizes"].as_array().unwrap().last().unwrap();
    assert_eq!(largest["sentences"], 32);
}

fn feature_named<'a>(explained: &'a Value, name: &str) -> &'a Value {
    let mut features = explained["features"].as_array().unwrap().iter();
    features.find(|feature| feature["name"] == name).unwrap()
}

#[test]
fn a_feature_that_the_run_holds_at_zero_is_unused_and_not_useless() {
    let sandbox = with_known_features();
    // Each of these sparse features occurs once, so cross-validation leaves them out.
    let mark = "awk 'NR % 8 == 2 { sub(/hint=/, \"once_\" NR \"= 1 hint=\") } 1' list > marked";
    sandbox.run(mark).ok();
    let rerank = "pmo rerank --nbest marked --refs refs --metrics bleu --folds 2 --freeze hint \
                  --add-feature none --working-dir work";
    sandbox.run(rerank).ok();
    let explained = sandbox.run("pmo explain work --json").json();
    for name in ["hint", "once_*"] {
        assert_eq!(feature_named(&explained, name)["unused"], true, "{name}");
        assert!(feature_named(&explained, name)["loss"].is_null(), "{name}");
    }
    assert_eq!(feature_named(&explained, "<b>noise")["unused"], false);
    assert!(sandbox.read("work/report/index.html").contains(">unused<"));
}

#[test]
fn telling_sparse_features_help_in_a_run_that_chose_no_penalty() {
    let sandbox = with_known_features();
    // The hint is blurred, and a sparse feature gives the exact number of wrong words.
    let mark = r#"awk '{ wrong = gsub(/bad/, "bad"); $(NF - 4) += NR * 7 % 11
                         sub(/hint=/, "wrong_" wrong "x" $1 % 3 "= 1 hint=") } 1' list > marked"#;
    sandbox.run(mark).ok();
    let rerank = "pmo rerank --nbest marked --refs refs --metrics bleu --folds 0 --strategy paper \
                  --add-feature none --working-dir work";
    sandbox.run(rerank).ok();
    let explained = sandbox.run("pmo explain work --json").json();
    let loss = &feature_named(&explained, "wrong_*")["loss"];
    // A penalty that kept the fits from using them would leave a loss of under one point.
    assert!(number(&loss["points"]) > 5.0, "{loss}");
}

#[test]
fn a_pool_that_a_feature_has_shaped_cannot_tell_its_worth() {
    let sandbox = with_known_features();
    let prepare = "sed -i 's/<b>//; s/hint=/Hint0=/; s/noise=/Noise0=/' list
                   sed 's/good/source/g' refs > source";
    sandbox.run(prepare).ok();
    sandbox.write(
        "moses.ini",
        "[feature]\nHint\nNoise\n[weight]\nHint0= 1\nNoise0= 1\n",
    );
    let tune = "pmo tune --source source --refs refs --config moses.ini --nbest 4 --metrics bleu \
                --decoder 'pmo replay --pool list --pool-source source' --decodes 2 \
                --working-dir work";
    sandbox.run(tune).ok();
    let explained = sandbox.run("pmo explain work --json").json();
    let features = &explained["features"];
    assert_eq!(features[0]["name"], "Hint0");
    assert_eq!(features[0]["pool_can_tell"], false);
    assert_eq!(features[1]["pool_can_tell"], true);
    assert_eq!(features[1]["loss"]["verdict"], "useless");
}

#[test]
fn the_text_names_sparse_features_fits_a_terminal_and_ignores_the_threads() {
    let sandbox = with_known_features();
    // A sparse feature with a long name marks each of the first sentences' best hypothesis.
    let mark = "sed -i '/bad/!s/hint=/mark_with_a_name_too_long_for_a_table= 1 hint=/; 160q' list
                sed -i 20q refs";
    sandbox.run(mark).ok();
    let rerank = "pmo rerank --nbest list --refs refs --metrics bleu --folds 0 \
                  --add-feature none --working-dir work";
    sandbox.run(rerank).ok();
    let text = sandbox.run("pmo explain work --threads 1").ok().stdout;
    assert!(text.lines().all(|line| line.chars().count() <= 100));
    let (_, sparse) = text.split_once("sparse features that count most").unwrap();
    assert!(sparse.contains("mark_with_a…for_a_table"), "{text}");
    // Twenty sentences support no verdict, and so no advice.
    assert!(text.ends_with("every figure is within noise.\n"), "{text}");
    let again = sandbox.run("pmo explain work --threads 3").ok().stdout;
    assert_eq!(again, text);
}

#[test]
fn an_unfinished_run_is_explained_with_no_decode_and_left_as_it_is() {
    let sandbox = tiny::system();
    sandbox.script(
        "fails-later",
        "[ $(grep -c n-best-list calls) -lt 2 ] && exec ./decoder \"$@\"",
    );
    let tune = format!("pmo tune {SYSTEM} --retries 0 --working-dir work");
    sandbox
        .run(&tune.replace("./decoder", "./fails-later"))
        .refused(&[]);
    let state = "cat calls work/pmo-state/*.json work/pmo-state/decodes/* | cksum";
    let before = sandbox.run(state).ok().stdout;
    let text = sandbox.run("pmo explain work").ok().stdout;
    assert!(text.starts_with("The run is not finished"), "{text}");
    assert!(text.contains("\nLM0 "), "{text}");
    assert_eq!(sandbox.run(state).ok().stdout, before);
}

#[test]
fn stored_runs_of_every_format_are_explained_and_a_comparison_names_its_runs() {
    let kinds = [
        (1, "tune rerank drop-in compare/runs/pmo-pro-1"),
        (2, "tune rerank drop-in template-run compare/runs/online-1"),
        (
            3,
            "tune rerank drop-in template-run domains sampled compare/runs/online-1",
        ),
    ];
    for (format, folders) in kinds {
        let sandbox = Sandbox::new();
        let archive = repository(&format!("testdata/directories-format-{format}.tar.gz"));
        sandbox
            .run(&format!("tar xzf '{}'", archive.display()))
            .ok();
        for folder in folders.split(' ') {
            let explained = sandbox.run(&format!("pmo explain {folder} --json")).json();
            let leading = &explained["features"][0];
            assert!(number(&leading["influence"]) > 0.0, "{folder}");
            assert!(leading["loss"]["points"].is_number(), "{folder}");
        }
        let a_run = folders.rsplit(' ').next().unwrap();
        sandbox
            .run("pmo explain compare")
            .refused(&["a comparison", a_run]);
    }
}

#[test]
fn explaining_uses_a_metrics_stored_answers_and_never_its_program() {
    let sandbox = tiny::system();
    sandbox.script(
        "metric",
        "echo started >> starts
         while read -r line; do [ -z \"$line\" ] || echo 0.$((${#line} % 7 + 1)); done",
    );
    let rerank = "pmo rerank --nbest list --refs dev.ref --folds 2 --external own=./metric \
                  --metrics";
    for (metrics, folder) in [("own,bleu", "first"), ("bleu,own", "second")] {
        sandbox
            .run(&format!("{rerank} {metrics} --working-dir {folder}"))
            .ok();
    }
    let starts = sandbox.read("starts");
    for folder in ["first", "second"] {
        let explained = sandbox.run(&format!("pmo explain {folder} --json")).json();
        assert!(
            explained["features"][0]["loss"]["interval"][0].is_number(),
            "{folder}"
        );
    }

    sandbox
        .run("rm -r first/pmo-state/metric-* \"${XDG_CACHE_HOME:?}\"/*")
        .ok();
    let explained = sandbox.run("pmo explain first --json").json();
    assert!(explained["features"][0]["loss"].is_null());
    assert!(explained["features"][0]["influence"].is_number());
    assert_eq!(sandbox.read("starts"), starts);
}
