//! Nothing leaks: the modes of what is written, secrets in commands, and the commands of other
//! users' runs.

use crate::support::Sandbox;
use crate::tiny::{self, DROP_IN, LIST, SYSTEM, TEST_SET};

const ALICE: &str = "XDG_STATE_HOME=$PWD/alice";
const BOB: &str = "XDG_STATE_HOME=$PWD/bob";
const SHORT: &str = "--decodes 2 --working-dir w";
const FEATURE: &str = "--add-feature m --folds 0";

/// The tiny system, with a metric and a tokeniser that note their calls beside the decoder's.
fn with_programs() -> Sandbox {
    let sandbox = tiny::system();
    sandbox.script(
        "metric",
        r#"echo metric >> calls; while read -r line; do [ -z "$line" ] || echo "0.${#line}"; done"#,
    );
    sandbox.script("split", "echo split >> calls; exec cat");
    sandbox.run("chmod -R a+rX .").ok();
    sandbox
}

/// The files in a folder that other users can reach and read, but for the lists of checksums.
fn open_files(sandbox: &Sandbox, folder: &str) -> String {
    let find = format!(
        "find {folder} -type d ! -perm -o=x -prune -o -type f -perm -o=r ! -name .pmo-written \
         -print"
    );
    sandbox.run(&find).ok().stdout
}

#[test]
fn every_command_closes_what_it_makes_of_a_private_input() {
    for (private, command) in [
        ("dev.src", format!("pmo tune {SYSTEM}")),
        ("test.ref", format!("pmo tune {SYSTEM} {TEST_SET}")),
        ("list", format!("pmo rerank {LIST} --folds 0")),
        (
            "list",
            "pmo rerank --nbest - --refs dev.ref --folds 0 < list".to_owned(),
        ),
        ("dev.ref", DROP_IN.to_owned()),
        ("list", format!("pmo compare {LIST} --methods pro --runs 1")),
    ] {
        let sandbox = with_programs();
        sandbox
            .run(&format!(
                "umask 022; chmod 600 {private}; {command} {SHORT}"
            ))
            .ok();
        assert_eq!(open_files(&sandbox, "w"), "", "{command}");
        sandbox.run("umask 022; pmo report w -o page").ok();
        assert_eq!(open_files(&sandbox, "page"), "", "{command}");
    }
}

#[test]
fn modes_follow_the_folders_and_the_group_of_the_inputs() {
    let sandbox = with_programs();
    let mode = |preparation: &str, output: &str| {
        let extract =
            format!("pmo extractor -r in/dev.ref -n list --scfile {output} --ffile features");
        sandbox
            .run(&format!(
                "umask 022; {preparation}; {extract} >&2 && stat -c %a {output}"
            ))
            .ok()
            .stdout
    };
    assert_eq!(mode("mkdir in; cp dev.ref in", "open"), "644\n");
    assert_eq!(mode("chmod 700 in", "outside"), "600\n");
    assert_eq!(mode(":", "in/inside"), "644\n");
    assert_eq!(
        mode("chmod 755 in; chmod 640 in/dev.ref", "of-group"),
        "640\n"
    );
}

#[test]
fn open_inputs_give_open_results_and_a_replaced_file_keeps_a_stricter_mode() {
    let sandbox = with_programs();
    let tune = format!("umask 022; pmo tune {SYSTEM} {TEST_SET} {SHORT} --continue");
    let modes = "stat -c %a w/moses.ini w/test.out w/report/index.html w/pmo-state/run.json";
    sandbox.run(&tune).ok();
    assert_eq!(sandbox.run(modes).ok().stdout, "644\n644\n644\n644\n");
    sandbox
        .run(&format!(
            "chmod 600 w/test.out w/report/index.html; chmod 640 w/moses.ini; {tune}"
        ))
        .ok();
    assert_eq!(sandbox.run(modes).ok().stdout, "640\n600\n600\n644\n");
}

#[test]
fn a_secret_stays_in_the_private_state_of_the_run() {
    let sandbox = with_programs();
    let programs = "--external 'm=MY_TOKEN=sesame ./metric' --external-tokenizer 't=./split \
                    --password sesame'";
    let learnt = sandbox
        .run(&format!(
            "umask 022; pmo rerank {LIST} {programs} --tokenize t {FEATURE} {SHORT}"
        ))
        .ok();
    assert!(!learnt.stdout.contains("sesame"), "{}", learnt.stdout);
    assert!(!learnt.stderr.contains("sesame"), "{}", learnt.stderr);
    assert_eq!(
        sandbox
            .run("grep -rl sesame w --exclude-dir pmo-state")
            .stdout,
        ""
    );
    assert_eq!(open_files(&sandbox, "w"), "");
    let printed = sandbox
        .run("pmo report w --json && pmo frontier w --json && pmo status w --json")
        .ok()
        .stdout;
    assert!(!printed.contains("sesame"), "{printed}");
    let applied = sandbox
        .run(&format!(
            "pmo rerank --apply w/weights.json --nbest list {programs}"
        ))
        .ok();
    assert!(
        !applied.stderr.contains("same numbers"),
        "{}",
        applied.stderr
    );
}

#[test]
fn a_decoder_of_another_user_runs_only_when_it_is_named() {
    let sandbox = with_programs();
    // The waiver that the run records must not speak for its next user.
    sandbox
        .run(&format!(
            "{ALICE} pmo tune {SYSTEM} {SHORT} --waive foreign-commands && : > calls"
        ))
        .ok();
    sandbox
        .run(&format!(
            "export {BOB}; pmo report w && pmo frontier w --prefer 1,1 && pmo compare w \
             --working-dir c"
        ))
        .ok();
    for command in [
        "tune --continue --working-dir w --decodes 3",
        "tune --continue --working-dir w --check",
        "frontier w --prefer 1,1 --verify",
        "compare w --methods pro --runs 1 --working-dir c",
        &format!("compare w {TEST_SET} --working-dir c"),
    ] {
        sandbox
            .run(&format!("{BOB} pmo {command}"))
            .refused(&["./decoder", "--waive foreign-commands"]);
    }
    assert_eq!(sandbox.read("calls"), "");
    sandbox
        .run(&format!("{ALICE} pmo tune --continue {SHORT}"))
        .ok();
    sandbox
        .run(&format!(
            "cp -r w copy; {BOB} pmo frontier copy --prefer 1,1 --verify --waive foreign-commands"
        ))
        .ok();
    sandbox
        .run(&format!(
            "export {BOB}; pmo tune --continue {SHORT} --decoder ./decoder && pmo tune --continue \
             {SHORT}"
        ))
        .ok();
}

#[test]
fn a_feature_program_of_another_user_runs_only_when_it_is_named() {
    let sandbox = with_programs();
    sandbox
        .run(&format!(
            "{ALICE} pmo rerank {LIST} --external m=./metric {FEATURE} {SHORT} && : > calls"
        ))
        .ok();
    let apply = "pmo rerank --apply w --nbest list";
    for command in [apply, "pmo rerank --continue --working-dir w"] {
        sandbox
            .run(&format!("{BOB} {command}"))
            .refused(&["./metric", "--waive foreign-commands"]);
    }
    assert_eq!(sandbox.read("calls"), "");
    let own = sandbox.run(&format!("{ALICE} {apply}")).ok().stdout;
    for consent in ["--external m=./metric", "--waive foreign-commands"] {
        assert_eq!(
            sandbox.run(&format!("{BOB} {apply} {consent}")).ok().stdout,
            own
        );
    }
}

#[test]
fn a_report_runs_nothing() {
    let sandbox = with_programs();
    sandbox
        .run(&format!("pmo rerank {LIST} --folds 0 {SHORT}"))
        .ok();
    let scoring =
        "--metrics bleu,m --external m=./metric --external-tokenizer t=./split --tokenize t";
    let compared = sandbox
        .run(&format!(
            "pmo compare w {scoring} --working-dir c --json && : > calls"
        ))
        .json();
    assert_eq!(
        sandbox.run(&format!("{BOB} pmo report c --json")).json(),
        compared
    );
    sandbox
        .run("rm c/pmo-state/rescored-*; pmo report c")
        .refused(&["runs no", "--continue"]);
    assert_eq!(sandbox.read("calls"), "");
}

#[test]
fn a_report_leaves_out_only_what_a_program_would_have_to_score() {
    let sandbox = with_programs();
    let tokenizer = "--external-tokenizer t=./split --tokenize t";
    let learn = format!("pmo rerank {LIST} --folds 0 {SHORT} {tokenizer}");
    sandbox.run(&learn).ok();
    let whole = sandbox.run("pmo report w --json").json();
    sandbox
        .run("find w -name '*statistics.json' -delete && : > calls")
        .ok();
    let partial = sandbox.run("pmo report w --json").json();
    assert_eq!(sandbox.read("calls"), "");
    for table in ["sets", "frontier", "oracle", "decodes"] {
        assert_eq!(partial[table], whole[table], "{table}");
    }
    assert_eq!(partial["answer"]["selected"], whole["answer"]["selected"]);
    let lines = partial["answer"]["lines"].as_array().unwrap();
    assert_eq!(lines.last().unwrap()["label"], "left out");
    assert!(!sandbox.path("w/report/correlation-1-2.svg").exists());
}

#[test]
fn a_run_whose_weights_were_edited_is_not_applied_unasked() {
    let sandbox = tiny::system();
    sandbox
        .run(&format!("pmo rerank {LIST} --folds 0 {SHORT}"))
        .ok();
    let mut weights: serde_json::Value =
        serde_json::from_str(&sandbox.read("w/weights.json")).unwrap();
    weights["dense"]["LM0"] = 7.into();
    sandbox.write("w/weights.json", weights.to_string());
    sandbox
        .run("pmo rerank --apply w --nbest list")
        .refused(&["was edited", "--select"]);
    sandbox
        .run("pmo rerank --apply w --nbest list --select 0")
        .ok();
}
