//! Nothing that was made before a model, a switch or a metric changed is used after it.

use crate::support::Sandbox;
use crate::tiny::{self, DROP_IN, LIST, SYSTEM, TEST_SET};
use serde_json::Value;

const RESUME: &str = "pmo tune --continue --decodes 2";

fn begin(sandbox: &Sandbox) {
    sandbox
        .run(&format!(
            "rm -rf pmo-work; pmo tune {SYSTEM} --iterations 0"
        ))
        .ok();
}

#[test]
fn a_changed_model_is_named_whatever_its_form() {
    let sandbox = tiny::system();
    sandbox.run("cp moses.ini plain.ini && mkdir probing").ok();
    for (setting, file) in [
        ("path=table", "table"),
        ("path=table", "table.minphr"),
        ("path=stem", "stem.binphr.tgtdata"),
        ("path=probing", "probing/TargetColl.dat"),
        ("source-path=words", "words"),
    ] {
        sandbox
            .run(&format!(
                "sed 's|path=./phrase-table.gz|{setting}|' plain.ini > moses.ini && echo 1 > \
                 {file}"
            ))
            .ok();
        begin(&sandbox);
        let model = format!(
            "the model {} has changed",
            setting.split_once('=').unwrap().1
        );
        sandbox
            .run(&format!("echo 2 > {file} && {RESUME}"))
            .refused(&[&model, "--assume-unchanged"]);
        assert!(
            sandbox
                .run("pmo frontier pmo-work --select 0")
                .ok()
                .stderr
                .contains(&model)
        );
        sandbox
            .run(&format!(
                "echo 1 > {file} && echo > table.notes && {RESUME}"
            ))
            .ok();
    }
}

#[test]
fn a_large_model_that_was_touched_has_a_way_on() {
    let sandbox = tiny::system();
    sandbox.run("truncate -s 1G lm.arpa.gz").ok();
    begin(&sandbox);
    sandbox
        .run(&format!("touch -d tomorrow lm.arpa.gz && {RESUME}"))
        .refused(&["lm.arpa.gz", "--assume-unchanged"]);
    sandbox
        .run(&format!("{RESUME} --assume-unchanged && {RESUME}"))
        .ok();
    sandbox
        .run(&format!("{RESUME} --assume-unchanged --seed 2"))
        .refused(&["seed was 1"]);
}

#[test]
fn a_model_that_changes_during_a_run_stops_it() {
    let sandbox = tiny::system();
    sandbox.script(
        "retrains",
        r#"[ "$(wc -l < calls)" = 2 ] && echo >> lm.arpa.gz; exec ./decoder "$@""#,
    );
    let system = SYSTEM.replace("./decoder", "./retrains");
    sandbox
        .run(&format!("pmo tune {system} --iterations 2"))
        .refused(&["lm.arpa.gz has changed during the run"]);
    assert_eq!(sandbox.scores("pmo-work").len(), 1);
}

#[test]
fn a_model_that_a_switch_names_stops_a_run_by_changing() {
    let sandbox = tiny::system();
    sandbox.write("extra.bin", "1");
    sandbox.script(
        "retrains",
        r#"[ "$(wc -l < calls)" = 2 ] && echo >> extra.bin; exec ./decoder "$@""#,
    );
    let system = SYSTEM.replace("./decoder", "'./retrains -extra extra.bin'");
    sandbox
        .run(&format!("pmo tune {system} --iterations 2"))
        .refused(&["extra.bin has changed during the run"]);
}

#[test]
fn the_decoders_switches_and_their_files_count() {
    let sandbox = tiny::system();
    begin(&sandbox);
    sandbox
        .run(&format!("{RESUME} --decoder './decoder -dl 0'"))
        .refused(&["a switch of the decoder has changed"]);
    assert_eq!(
        sandbox
            .run(&format!("{RESUME} -q --decoder './decoder -threads 2'"))
            .ok()
            .stderr
            .matches("changed")
            .count(),
        0
    );
    assert!(
        sandbox
            .run(&format!("echo >> decoder && {RESUME}"))
            .ok()
            .stderr
            .contains("program of the decoder has changed")
    );

    let system = SYSTEM.replace(
        "./decoder",
        "'pmo replay --pool pool --pool-source pool.src'",
    );
    sandbox
        .run(&format!(
            "pmo tune {system} --iterations 0 --working-dir w && sed -i 's/ wa / ga /' pool"
        ))
        .ok();
    sandbox
        .run(&format!("{RESUME} --working-dir w"))
        .refused(&["pool has changed"]);
}

#[test]
fn a_model_is_filtered_again_once_it_has_changed() {
    let sandbox = tiny::system();
    sandbox.script(
        "filter",
        r#"echo >> filterings; set -- "${@: -3}"; mkdir "$1" && cp "$2" "$1/moses.ini""#,
    );
    let run = format!(
        "{} --max 1 --continue --filtercmd",
        DROP_IN.replace("--no-filter-phrase-table", "")
    );
    sandbox
        .run(&format!("{run} ./filter && {run} ./filter"))
        .ok();
    sandbox
        .run(&format!(
            "echo >> lm.arpa.gz && {run} ./filter --assume-unchanged"
        ))
        .ok();
    assert_eq!(sandbox.read("filterings").len(), 2);
    sandbox
        .run(&format!("{run} './filter -MinScore 2:0.1'"))
        .refused(&["an argument of the filter"]);
}

#[test]
fn the_test_set_is_translated_by_the_decoder_and_config_that_are_named() {
    let sandbox = tiny::system();
    sandbox
        .run(&format!("pmo tune {SYSTEM} --iterations 0 --working-dir a"))
        .ok();
    sandbox
        .run(
            "mkdir other && cp decoder pool.src other && sed 's/ ||| / ||| oops /' pool > \
             other/pool",
        )
        .ok();
    let compare =
        |options: &str| sandbox.run(&format!("pmo compare a {TEST_SET} --json {options}"));
    let score = |options: &str| {
        compare(options).json()["scores"][0]["test bleu"]
            .as_f64()
            .unwrap()
    };
    let own = score("");
    let other = score("--decoder other/decoder");
    assert!(own != other);
    assert!(score("--decoder ./decoder") == own);
    assert_eq!(
        sandbox.run("pmo report pmo-comparison --json").json()["scores"][0]["test bleu"],
        own
    );

    sandbox.script(
        "shows",
        r#"for word; do [[ $word = *.ini ]] && cat "$word" > seen; done; exec ./decoder "$@""#,
    );
    sandbox
        .run("sed s/phrase-table/full-table/ moses.ini > full.ini")
        .ok();
    compare("--decoder ./shows --config full.ini").ok();
    assert!(sandbox.read("seen").contains("full-table"));
    sandbox.script("fewer", r#"./decoder "$@" | grep -v LM0"#);
    compare("--decoder ./fewer --config full.ini").refused(&["full.ini", "features"]);
    sandbox.run("echo >> lm.arpa.gz").ok();
    compare("").refused(&["lm.arpa.gz has changed", "--assume-unchanged"]);
    let before = tiny::decodes(&sandbox);
    assert_eq!(
        (score("--assume-unchanged"), tiny::decodes(&sandbox)),
        (own, before + 1)
    );
}

/// A metric that gives every hypothesis this score.
fn write_metric(sandbox: &Sandbox, path: &str, score: f64) {
    sandbox.script(
        path,
        &format!(r#"while read -r line; do [ -z "$line" ] || echo {score}; done"#),
    );
}

#[test]
fn each_external_metric_keeps_its_folder_and_loses_its_cache_with_its_script() {
    let sandbox = tiny::system();
    write_metric(&sandbox, "metric", 0.25);
    write_metric(&sandbox, "sub/metric2", 0.5);
    sandbox
        .run(&format!(
            "pmo tune {SYSTEM} --iterations 0 --external a=./metric --metrics bleu,a"
        ))
        .ok();
    sandbox
        .run("cd sub && pmo tune --working-dir ../pmo-work --external b=./metric2 --add-metric b")
        .ok();
    sandbox.run(RESUME).ok();
    assert_eq!(sandbox.scores("pmo-work")[1][1..], [0.25, 0.5]);
    write_metric(&sandbox, "metric", 0.75);
    assert!(
        sandbox
            .run(RESUME)
            .ok()
            .stderr
            .contains("external metric has changed")
    );
    assert_eq!(sandbox.scores("pmo-work")[0][1..], [0.75, 0.5]);
}

#[test]
fn an_added_metric_leaves_a_linear_objective_as_it_was() {
    let sandbox = tiny::system();
    for method in ["--metrics bleu --optimizer mert", "--objective linear"] {
        let run = format!("pmo tune {SYSTEM} {method} --select last");
        sandbox
            .run(&format!(
                "rm -rf w whole; {run} --decodes 3 --working-dir whole && {run} --decodes 1 \
                 --working-dir w"
            ))
            .ok();
        let extended = format!("{run} --decodes 3 --working-dir w --add-metric ter");
        assert!(!sandbox.run(&extended).ok().stderr.contains("Pareto"));
        let bleu = |folder| Vec::from_iter(sandbox.scores(folder).iter().map(|scores| scores[0]));
        assert_eq!(bleu("w"), bleu("whole"), "{method}");
    }
}

#[test]
fn a_linear_objective_selects_by_its_preference() {
    let sandbox = tiny::system();
    sandbox
        .run(&format!(
            "pmo tune {SYSTEM} --metrics bleu,ter --objective linear --preference 0,1 --decodes 5"
        ))
        .ok();
    let scores = sandbox.scores("pmo-work");
    let listed = sandbox.run("pmo frontier pmo-work --json").json();
    let selected = &scores[listed["result"].as_u64().unwrap() as usize];
    assert!(
        scores.iter().all(|other| other[1] >= selected[1]),
        "{scores:?}"
    );
    assert!(
        scores.iter().any(|other| other[0] > selected[0]),
        "the first metric would choose the same: {scores:?}"
    );
}

#[test]
fn a_chosen_point_is_not_passed_off_as_the_one_that_is_applied() {
    let sandbox = tiny::system();
    sandbox
        .run(&format!("pmo rerank {LIST} --iterations 2 --folds 0"))
        .ok();
    let result: Value = sandbox.run("pmo frontier pmo-work --json").json()["result"].take();
    let table = sandbox.run("pmo frontier pmo-work --select 0").ok().stdout;
    let marked = |word: &str| {
        table
            .lines()
            .find(|line| line.contains(word))
            .unwrap()
            .split_whitespace()
            .next()
            .unwrap()
    };
    assert_eq!(
        (marked("chosen"), marked("selected")),
        ("0", result.to_string().as_str())
    );
    let applied = sandbox.run("pmo rerank --apply pmo-work --nbest list").ok();
    assert!(
        applied.stderr.contains("chosen.json has other weights"),
        "{}",
        applied.stderr
    );
}
