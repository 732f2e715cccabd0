//! A damaged run gives the undamaged result or a refusal, and goes on from its last whole decode.

use crate::support::{Outcome, Sandbox};
use crate::tiny::{self, DROP_IN, LIST, SYSTEM, TEST_SET};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

const HARMS: [&str; 4] = ["truncated", "zeroed", "flipped", "missing"];

fn harm(sandbox: &Sandbox, file: &str, kind: &str, random: &mut ChaCha8Rng) {
    let mut bytes = std::fs::read(sandbox.path(file)).unwrap();
    let at = random.random_range(0..bytes.len());
    match kind {
        "truncated" => bytes.truncate(at),
        "zeroed" => bytes.fill(0),
        "flipped" => bytes[at] ^= 1 << random.random_range(0..8),
        _ => return std::fs::remove_file(sandbox.path(file)).unwrap(),
    }
    sandbox.write(file, bytes);
}

/// What a command prints, with the bytes of every decode and result that it leaves. Only times may
/// differ.
fn result(sandbox: &Sandbox, command: &str) -> Outcome {
    let files =
        r"find w -regextype egrep -regex '.*(decodes/.*|\.ini|weights\.json|test/.*)' | sort";
    sandbox.run(&format!("{command} && {files} | xargs cksum"))
}

/// Makes a directory with `command`, and damages each of its stored files in each way. `report`
/// must not change.
fn check_every_file(command: &str, least_files: usize) {
    let sandbox = tiny::system();
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let command = format!("{command} -q --working-dir w --continue");
    let report = "pmo report w --json -o paper";
    let whole = result(&sandbox, &command).ok().stdout;
    let whole_report = sandbox
        .run(&format!("cp -a w whole && {report}"))
        .ok()
        .stdout;
    let stored = sandbox
        .run("find w -type f -size +0 | grep -E 'pmo-state|test/' | sort")
        .ok()
        .stdout;
    assert!(stored.lines().count() >= least_files, "{stored}");
    for file in stored.lines() {
        // A repair decodes, so each file has one.
        let repaired = HARMS[random.random_range(0..HARMS.len())];
        for kind in HARMS {
            sandbox.run("rm -r w && cp -a whole w").ok();
            harm(&sandbox, file, kind, &mut random);
            let is_refusal = |outcome: &Outcome, expected: &str| {
                let is_named = outcome.stderr.contains(file) && outcome.stderr.contains("--repair");
                let is_right = if outcome.status == Some(1) {
                    is_named
                } else {
                    outcome.status == Some(0) && outcome.stdout == expected
                };
                assert!(
                    is_right,
                    "{file} {kind}: {}{}\nexpected:\n{expected}",
                    outcome.stderr, outcome.stdout
                );
                outcome.status == Some(1)
            };
            is_refusal(&sandbox.run(report), &whole_report);
            if is_refusal(&result(&sandbox, &command), &whole) && kind == repaired {
                assert_eq!(
                    result(&sandbox, &format!("{command} --repair")).ok().stdout,
                    whole,
                    "{file} {kind}"
                );
            }
        }
    }
}

#[test]
fn an_online_run_survives_damage_to_any_file() {
    check_every_file(
        &format!("pmo tune {SYSTEM} --batches 2 --decodes 3 --optimizer ranksvm"),
        18,
    );
}

#[test]
fn a_rerank_survives_damage_to_any_file() {
    let test_list = "--test-nbest list --test-refs dev.ref --waive test-overlap";
    check_every_file(
        &format!("pmo rerank {LIST} {test_list} --decodes 2 --folds 2"),
        17,
    );
}

#[test]
fn a_comparison_survives_damage_to_any_file() {
    check_every_file(
        &format!("pmo compare {SYSTEM} {TEST_SET} --methods pmo-pro --runs 1 --decodes 2"),
        18,
    );
}

#[test]
fn a_repair_decodes_only_what_came_after_the_last_whole_decode() {
    let sandbox = tiny::system();
    for (command, folder) in [
        (format!("pmo tune {SYSTEM}"), "native"),
        (DROP_IN.to_owned(), "drop-in"),
    ] {
        let run =
            format!("{command} --optimizer pro --decodes 4 --select last --working-dir {folder}");
        sandbox
            .run(&format!(
                "{run} && echo > {folder}/pmo-state/decodes/2.added.bin.gz && : > calls"
            ))
            .ok();
        let scores = sandbox.scores(folder);
        let weights = sandbox.weights(&format!("{folder}/moses.ini"));
        sandbox.run(&format!("{run} --continue")).refused(&[
            "2.added.bin.gz",
            "whole up to iteration 1",
            "step 2 of 4",
        ]);
        sandbox.run(&format!("{run} --repair")).ok();
        assert_eq!(
            (
                sandbox.scores(folder),
                sandbox.weights(&format!("{folder}/moses.ini"))
            ),
            (scores, weights)
        );
        assert_eq!(tiny::decodes(&sandbox), 2);
    }
}

#[test]
fn a_repair_does_not_take_other_sentences_for_the_lost_ones() {
    let sandbox = tiny::system();
    sandbox
        .run(&format!(
            "pmo tune {SYSTEM} --iterations 0 && rm pmo-work/pmo-state/corpus.json"
        ))
        .ok();
    sandbox
        .run("sed -i '1s/$/ yo/' dev.ref && pmo tune --repair")
        .refused(&["corpus.json", "--assume-unchanged"]);
}

#[test]
fn a_file_of_another_decode_is_damage_too() {
    let sandbox = tiny::system();
    sandbox
        .run(&format!(
            "pmo tune {SYSTEM} --iterations 1 && cd pmo-work/pmo-state/decodes && cp \
             {{0,1}}.weights.json"
        ))
        .ok();
    sandbox
        .run("pmo frontier pmo-work --select 1")
        .refused(&["1.weights.json", "whole up to iteration 0"]);
}

#[test]
fn a_move_of_an_earlier_run_that_was_cut_short_is_finished() {
    let sandbox = tiny::system();
    let run = format!("{DROP_IN} --max 1 --working-dir w");
    sandbox.run(&run).ok();
    let scores = sandbox.scores("w");
    let begin = "cd w && mkdir -p previous-run1/pmo-state && printf previous-run1 > \
                 pmo-state/moving-to &&
                 mv run1.* previous-run1 && mv pmo-state/model.json previous-run1/pmo-state";
    sandbox.run(begin).ok();
    sandbox
        .run(&format!("pmo tune {SYSTEM} --working-dir w"))
        .refused(&["finishes the move"]);
    sandbox
        .run(&format!("{run} --continue && pmo report w/previous-run1"))
        .ok();
    assert_eq!(
        (sandbox.scores("w"), sandbox.scores("w/previous-run1")),
        (scores.clone(), scores)
    );
}
