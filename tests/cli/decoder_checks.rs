//! A decoder that does not do what pmo assumes is served rightly or refused, by a run and by
//! `--check`.

use crate::support::{Outcome, Sandbox};
use crate::tiny::{self, DROP_IN, LIST, SYSTEM, TEST_SET};

const SENTENCES: &str = "--source dev.src --refs dev.ref";
/// Puts the last word of a printed translation first, in every other line.
const OTHER_CHOICE: &str = r#"awk 'NR % 2 { $0 = $NF " zz " $0 } 1'"#;

/// The tiny system, with `listing WEIGHTS SIZE` as its decoder for a template.
fn system() -> Sandbox {
    let sandbox = tiny::system();
    sandbox
        .run("sed '1,/^.weight.$/d; /Unknown/d' moses.ini > start")
        .ok();
    let listing = r#"exec ./decoder -config moses.ini \
        -weight-overwrite "$(xargs < "$1")" -n-best-list - "$2""#;
    sandbox.script("listing", listing);
    sandbox
}

fn tune_template(sandbox: &Sandbox, command: &str, options: &str) -> Outcome {
    sandbox.run(&format!(
        "pmo tune {SENTENCES} --weights start --decoder '{command}' --decodes 3 {options}"
    ))
}

fn tune_moses(sandbox: &Sandbox, decoder: &str, options: &str) -> Outcome {
    sandbox.run(&format!(
        "pmo tune {} --decodes 3 {options}",
        SYSTEM.replace("./decoder", decoder)
    ))
}

fn trimmed(text: &str) -> Vec<&str> {
    text.lines().map(str::trim_end).collect()
}

#[test]
fn a_config_that_overrules_the_weights_is_refused_at_the_first_call() {
    let sandbox = system();
    for options in ["", "--check"] {
        sandbox.write("calls", "");
        tune_template(&sandbox, "./listing start 20 {weights}", options)
            .refused(&["does not rank by", "Joshua"]);
        assert_eq!(tiny::decodes(&sandbox), 1);
    }
}

#[test]
fn a_wrapper_of_moses_that_drops_the_weights_is_refused() {
    let sandbox = system();
    let drops = r#"for word; do [ "$last" = -weight-overwrite ] && word=$(xargs < start);
        kept+=("$word"); last=$word; done
                   exec ./decoder "${kept[@]}""#;
    sandbox.script("drops", drops);
    tune_moses(&sandbox, "./drops", "--batches 1")
        .refused(&["does not rank by", "-weight-overwrite"]);
    assert_eq!(tiny::decodes(&sandbox), 2);
    tune_moses(&sandbox, "./drops", "--check --working-dir other").refused(&["does not rank by"]);
    tune_moses(
        &sandbox,
        "./drops",
        "--waive ignored-weights --working-dir other",
    )
    .ok();
}

#[test]
fn one_hypothesis_a_sentence_is_refused() {
    let sandbox = system();
    for options in ["", "--check"] {
        tune_template(&sandbox, "./listing {weights} 1", options)
            .refused(&["one hypothesis for each sentence"]);
    }
}

#[test]
fn the_checks_cost_a_run_of_moses_no_call() {
    let sandbox = system();
    tune_moses(&sandbox, "./decoder", "--batches 1").ok();
    // One more call asks for the features.
    assert_eq!(sandbox.read("calls").lines().count(), 1 + 3);
}

#[test]
fn a_template_that_counts_lines_gets_the_result_of_one_that_does_not() {
    let sandbox = system();
    sandbox.script("keyed", r#"head -n "$(wc -l)" dev.src | ./listing "$@""#);
    tune_template(
        &sandbox,
        "./listing {weights} 8",
        "--batches 1 --working-dir plain",
    )
    .ok();
    let log = tune_template(
        &sandbox,
        "./keyed {weights} 8",
        "--jobs 2 --working-dir counted",
    )
    .ok()
    .stderr;
    assert!(log.contains("depends on a sentence's line number"), "{log}");
    assert_eq!(sandbox.scores("counted"), sandbox.scores("plain"));
    for options in [TEST_SET, &format!("{TEST_SET} --check")] {
        tune_template(&sandbox, "./keyed {weights} 8", options)
            .refused(&["by line number", "test set"]);
    }
}

#[test]
fn a_wrapper_of_moses_that_counts_lines_is_found_by_its_first_batch() {
    let sandbox = Sandbox::with_small_example(30);
    let keyed = r#"for word; do
                       [ "$last" = -input-file ] &&
                         head -n "$(wc -l < "$word")" dev.src > "$word.own" && word=$word.own
                       kept+=("$word"); last=$word
                   done
                   exec pmo replay --pool pool.nbest.gz --pool-source pool.src "${kept[@]}""#;
    sandbox.script("keyed", keyed);
    for options in ["--check", "--select last"] {
        let log = tune_moses(&sandbox, "./keyed", options).ok().stderr;
        assert!(log.contains("depends on a sentence's line number"), "{log}");
    }
    sandbox
        .run("./keyed -config pmo-work/moses.ini < dev.src > out")
        .ok();
    let scored = sandbox
        .run("pmo score --refs dev.ref --metrics bleu --json out")
        .json();
    assert_eq!(
        scored["bleu"]["score"],
        sandbox.scores("pmo-work").last().unwrap()[0]
    );
    tune_moses(&sandbox, "./keyed", "--jobs 2 --check --working-dir shards")
        .refused(&["line number", "--jobs"]);
}

#[test]
fn a_model_that_holds_the_development_sets_lines_gets_no_test_set() {
    let sandbox = system();
    sandbox
        .run(
            "sed -i 's/^Distortion$/&\\nConstrainedDecoding path=dev.ref tuneable=false/' \
             moses.ini",
        )
        .ok();
    tune_moses(&sandbox, "./decoder", TEST_SET).refused(&["ConstrainedDecoding", "by line number"]);
    assert_eq!(tiny::decodes(&sandbox), 0);
}

#[test]
fn a_table_that_was_filtered_for_other_text_is_refused_before_any_decode() {
    let sandbox = system();
    let filter = "mkdir filtered; cp phrase-table.gz filtered; cp dev.src filtered/input.1
                  printf '%s\\n' whole.ini filtered/input.1 > filtered/info
                  sed -i 's|./phrase-table.gz|filtered/phrase-table.gz|' moses.ini; cp moses.ini \
                  filtered";
    sandbox.run(filter).ok();
    for options in [TEST_SET, &format!("{TEST_SET} --check")] {
        tune_moses(&sandbox, "./decoder", options).refused(&[
            "was filtered",
            "test set",
            "whole.ini",
        ]);
    }
    sandbox.run("cp test.src filtered/input.1").ok();
    tune_moses(&sandbox, "./decoder", "").refused(&["was filtered", "development set"]);
    assert_eq!(tiny::decodes(&sandbox), 0);
    sandbox.run("cat dev.src >> filtered/input.1").ok();
    tune_moses(&sandbox, "./decoder", TEST_SET).ok();
}

#[test]
fn a_filter_that_left_no_record_shows_in_the_words_that_are_copied() {
    let sandbox = system();
    sandbox
        .run("echo new{a..z}{a,b} > test.src; echo some other words > test.ref")
        .ok();
    let copies = r#"input=$(cat); if [[ $input = new* ]]; then
        echo "0 ||| $input ||| LM0= -1 ||| -1"
                    else ./listing "$@" <<< "$input"; fi"#;
    sandbox.script("copies", copies);
    for options in [&format!("{TEST_SET} --check"), TEST_SET] {
        tune_template(&sandbox, "./copies {weights} 8", options)
            .refused(&["filtered for the development set"]);
    }
}

#[test]
fn a_test_sets_translations_are_what_moses_prints() {
    let sandbox = system();
    let chooses = format!(
        r#"[[ $* = *-show-weights* ]] && exec ./decoder "$@"; ./decoder "$@" | {OTHER_CHOICE}"#
    );
    sandbox.script("chooses", &chooses);
    for (decoder, folder) in [("'./chooses -mbr'", "told"), ("./chooses", "untold")] {
        tune_moses(
            &sandbox,
            decoder,
            &format!("{TEST_SET} --working-dir {folder}"),
        )
        .ok();
        let printed = sandbox
            .run(&format!("./chooses -config {folder}/moses.ini < test.src"))
            .ok()
            .stdout;
        assert_eq!(
            trimmed(&sandbox.read(&format!("{folder}/test.out"))),
            trimmed(&printed)
        );
    }
}

#[test]
fn a_test_sets_translations_are_what_a_template_prints_beside_its_list() {
    let sandbox = system();
    let call =
        r#"./decoder -config moses.ini -weight-overwrite "$(xargs < "$1")" -n-best-list "$2" 8"#;
    sandbox.script("chooses", &format!("{call} | {OTHER_CHOICE}"));
    tune_template(&sandbox, "./chooses {weights} {output}", TEST_SET).ok();
    let printed = sandbox
        .run("./chooses pmo-work/weights unread < test.src")
        .ok()
        .stdout;
    assert_eq!(
        trimmed(&sandbox.read("pmo-work/test.out")),
        trimmed(&printed)
    );
}

#[test]
fn a_decoder_that_writes_latin_1_is_refused() {
    let sandbox = system();
    sandbox.script("latin", r#"./listing "$@" | LC_ALL=C sed 's/a /\xe4 /'"#);
    for options in ["", "--check"] {
        tune_template(&sandbox, "./latin {weights} 8", options).refused(&["not UTF-8", "iconv"]);
    }
}

#[test]
fn marian_gets_numbers_and_its_normalised_ranking_is_tuned() {
    let sandbox = system();
    let marian = r#"awk -F' [|][|][|] ' -v a="$2" -v b="$3" '
        FILENAME == "pool.src" { own[$0] = FNR - 1; next }
        FILENAME == "pool" { rows[$1, count[$1]++] = $2; next }
        { for (row = 0; row < count[own[$0]]; row++) {
              text = rows[own[$0], row]; one = -20 - row * 7 % 11; two = -20 - row * 5 % 13
              total = (a * one + b * two) / (split(text, words, " ") + 1) ^ 0.6
              printf "%d ||| %s ||| F0= %g F1= %g ||| %g\n", FNR - 1, text, one, two, total } }
        ' pool.src pool - | LC_ALL=C sort -s -t'|' -k1,1n -k10,10gr"#;
    sandbox.script("marian-decoder", marian);
    sandbox.write("start", "F0 0.5\nF1 0.5\n");
    let log = tune_template(
        &sandbox,
        "./marian-decoder --weights {weights}",
        "--select last",
    )
    .ok()
    .stderr;
    assert!(log.contains("to the power of 0.6"), "{log}");
    sandbox
        .run("./marian-decoder --weights $(cut -d' ' -f2 pmo-work/weights) < dev.src > out")
        .ok();
    let scored = sandbox
        .run("pmo score --refs dev.ref --metrics bleu --nbest --json out")
        .json();
    assert_eq!(
        scored["bleu"]["score"],
        sandbox.scores("pmo-work").last().unwrap()[0]
    );
}

#[test]
fn a_last_sentence_may_go_untranslated_without_a_mark_but_a_list_may_not_be_cut() {
    let sandbox = system();
    let quiet = r#"input=$(cat); hard=$(grep -nxF "$(tail -n 1 dev.src)" <<< "$input" | cut -d: -f1)
                   ./listing "$@" <<< "$input" | awk -v hard="$hard" '$1 + 1 != hard'"#;
    sandbox.script("quiet", quiet);
    let log = tune_template(&sandbox, "./quiet {weights} 8", "")
        .ok()
        .stderr;
    assert!(log.contains("1 sentence(s) have no n-best entry"), "{log}");
    sandbox.script("cut-short", r#"./listing "$@" | awk '$1 < 5'"#);
    let options = "--waive ignored-weights --working-dir cut";
    tune_template(&sandbox, "./cut-short {weights} 8", options).refused(&["stops early"]);
}

#[test]
fn a_decoder_that_aborts_on_an_empty_file_of_weights_can_start_from_none() {
    let sandbox = system();
    let strict = r#"[ -s "$1" ] || exit 134
                    ./listing <(sed -E '/^pmo_/d; s/^[^ ]*_[1-9] //; t; s/(_0)? /= /' "$1") "$2""#;
    sandbox.script("strict", strict);
    sandbox.write("start", "");
    tune_template(&sandbox, "./strict {weights} 8", "").ok();
    assert!(!sandbox.read("pmo-work/weights").contains("pmo_no_feature"));
}

#[test]
fn a_feature_without_a_weight_is_named() {
    let sandbox = system();
    sandbox.run("sed -i '/^LM0=/d' moses.ini").ok();
    sandbox.script("defaults", r#"./decoder "$@" | sed 's/^LM0=.*/LM0= 1/'"#);
    let log = tune_moses(&sandbox, "./defaults", "--check").ok().stderr;
    assert!(log.contains("starts from `LM0= 1`"), "{log}");
}

#[test]
fn the_development_set_is_no_test_set() {
    let sandbox = system();
    let same = "--test-source dev.src --test-refs dev.ref";
    tune_moses(&sandbox, "./decoder", same).refused(&["overlaps the development set"]);
    assert_eq!(tiny::decodes(&sandbox), 0);
    let rerank =
        format!("pmo rerank {LIST} --test-nbest list --test-refs dev.ref --folds 0 --decodes 2");
    sandbox
        .run(&rerank)
        .refused(&["overlaps the development set"]);
    sandbox.run(&format!("{rerank} --waive test-overlap")).ok();
    tune_moses(&sandbox, "./decoder", "--working-dir tuned").ok();
    sandbox
        .run(&format!("pmo compare tuned {same}"))
        .refused(&["overlaps the development set"]);
}

#[test]
fn a_run_of_the_drop_in_can_be_given_a_test_set_later() {
    let sandbox = system();
    sandbox
        .run(&format!("{DROP_IN} --maximum-iterations 2"))
        .ok();
    sandbox
        .run(&format!(
            "{DROP_IN} --maximum-iterations 2 --continue {TEST_SET}"
        ))
        .ok();
    assert_eq!(sandbox.read("mert-work/test.out").lines().count(), 4);
    sandbox
        .run(&format!("pmo compare mert-work {TEST_SET}"))
        .ok();
}
