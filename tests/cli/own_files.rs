//! pmo replaces or deletes only what it has recorded writing.

use crate::tiny::{self, DROP_IN, LIST, SYSTEM, TEST_SET};

#[test]
fn a_run_is_refused_before_it_would_replace_a_file() {
    let sandbox = tiny::system();
    let tune = format!("pmo tune {SYSTEM}");
    let rerank = format!("pmo rerank {LIST}");
    let iterations = format!("{DROP_IN} --optimizer ensemble");
    for (command, file) in [
        (&*tune, "moses.ini"),
        (&tune, "moses.sparse-weights"),
        (&tune, "frontier/iteration-1.ini"),
        (&rerank, "weights.json"),
        (&iterations, "final.out"),
    ] {
        sandbox.write(&format!("w/{file}"), "mine");
        sandbox
            .run(&format!("{command} --iterations 1 --working-dir w"))
            .refused(&[file, "not one that pmo wrote"]);
        assert_eq!(
            (sandbox.read(&format!("w/{file}")), tiny::decodes(&sandbox)),
            ("mine".into(), 0)
        );
        sandbox.run("rm -r w").ok();
    }
}

#[test]
fn other_files_among_the_results_stay() {
    let sandbox = tiny::system();
    let names = [
        "frontier/iteration-7.notes.txt",
        "report/index.html",
        "report/coverage.tex",
        "final.best3.out.gz",
    ];
    for (command, folder) in [
        (format!("pmo tune {SYSTEM}"), "native"),
        (format!("{DROP_IN} --optimizer ensemble"), "drop-in"),
    ] {
        names
            .iter()
            .for_each(|name| sandbox.write(&format!("{folder}/{name}"), "mine"));
        let outcome = sandbox
            .run(&format!("{command} --iterations 1 --working-dir {folder}"))
            .ok();
        assert!((outcome.stdout + &outcome.stderr).contains("no report was written"));
        sandbox
            .run(&format!(
                "{command} --iterations 2 --continue --working-dir {folder}"
            ))
            .ok();
        assert!(
            names
                .iter()
                .all(|name| sandbox.read(&format!("{folder}/{name}")) == "mine")
        );
    }
}

#[test]
fn an_edited_file_is_the_users() {
    let sandbox = tiny::system();
    sandbox
        .run(&format!("pmo tune {SYSTEM} --iterations 1 --working-dir w"))
        .ok();
    for (command, file) in [
        ("pmo tune --continue --working-dir w", "w/moses.ini"),
        ("pmo report w -o paper", "paper/frontier.tex"),
        ("pmo frontier w --select 0", "w/chosen.ini"),
        ("pmo frontier w --prefer 1,1 -o tuned.ini", "tuned.ini"),
    ] {
        sandbox
            .run(&format!(
                "{command} && {command} && echo '# mine' >> {file}"
            ))
            .ok();
        sandbox
            .run(command)
            .refused(&[file, "has changed since pmo wrote it"]);
        assert!(sandbox.read(file).ends_with("# mine\n"));
        sandbox.run(&format!("rm {file} && {command}")).ok();
    }
    sandbox
        .run("pmo frontier w -o moses.ini")
        .refused(&["not one that pmo wrote", "--output"]);
    sandbox
        .run("pmo frontier w -o $(mktemp -p .) && pmo frontier w -o /dev/stdout | grep LM0=")
        .ok();
}

#[test]
fn the_drop_in_overwrites_its_result_as_moses_does_and_keeps_what_was_there() {
    let sandbox = tiny::system();
    sandbox.write("mert-work/moses.ini", "mine");
    sandbox
        .run(&format!(
            "{DROP_IN} --max 1 && {DROP_IN} --max 2 --continue && grep LM0= mert-work/moses.ini"
        ))
        .ok();
    assert_eq!(
        sandbox.run("cat mert-work/moses.ini.previous*").ok().stdout,
        "mine"
    );
}

#[test]
fn no_two_configs_share_their_sparse_weights() {
    let sandbox = tiny::system();
    tiny::add_sparse_features(&sandbox);
    sandbox
        .run(&format!(
            "pmo tune {SYSTEM} --strategy paper --iterations 1 --working-dir w"
        ))
        .ok();
    let names = "tuned tuned.ini tuned.bleu tuned.ribes tuned.bleu.ini";
    let script = format!(
        "for f in {names}; do pmo frontier w --select 1 -o $f > /dev/null; grep sparse-weights \
         $f; done | sort -u"
    );
    assert_eq!(sandbox.run(&script).ok().stdout.lines().count(), 5);
}

#[test]
fn a_refused_run_leaves_the_copy_of_the_starting_config() {
    let sandbox = tiny::system();
    let run = format!(
        "pmo tune {} --iterations 1 --working-dir w",
        SYSTEM.replace("moses.ini", "w/moses.ini")
    );
    sandbox
        .run(&format!(
            "mkdir w && cp moses.ini w && {run} && sed s/^12$/6/ moses.ini > w/moses.ini"
        ))
        .ok();
    sandbox.run(&run).refused(&["already holds a run"]);
    sandbox
        .run(&format!("{run} --continue"))
        .refused(&["has changed"]);
    assert_eq!(sandbox.read("w/start.ini.copy"), sandbox.read("moses.ini"));
}

#[test]
fn a_run_that_starts_from_the_last_result_keeps_its_sparse_weights() {
    let sandbox = tiny::system();
    tiny::add_sparse_features(&sandbox);
    let options = "--optimizer ensemble --max 1 --select last --working-dir w";
    let again = format!("{} {options}", DROP_IN.replace("moses.ini", "w/moses.ini"));
    sandbox
        .run(&format!(
            "{DROP_IN} {options} && {again} && {again} --continue"
        ))
        .ok();
    assert_eq!(sandbox.scores("w")[0], sandbox.scores("w/previous-run1")[1]);
}

#[test]
fn a_run_that_is_put_aside_keeps_its_own_sparse_weights() {
    let sandbox = tiny::system();
    tiny::add_sparse_features(&sandbox);
    let run = format!("{DROP_IN} --optimizer ensemble --max 1 --select last --working-dir w");
    sandbox
        .run(&format!(
            "{run} && cp w/moses.sparse-weights first && {run} --seed 2 --init random"
        ))
        .ok();
    sandbox
        .run(
            "cmp first $(grep sparse-weights w/previous-run1/moses.ini) && ! cmp first \
             w/moses.sparse-weights",
        )
        .ok();
    let named = sandbox
        .run("grep -rh --include '*.ini' sparse-weights w/previous-run1")
        .ok()
        .stdout;
    assert!(named.lines().count() >= 3, "{named}");
    assert!(
        named.lines().all(|path| path.contains("/previous-run1/")),
        "{named}"
    );
}

#[test]
fn a_file_that_appears_during_the_last_decode_stays() {
    for after_writing in ["exec ./decoder \"$@\"", "exit 1"] {
        let sandbox = tiny::system();
        let home = sandbox.path("");
        let body = format!(
            "cd {home:?}; [ -e w/final.dense -a ! -e once ] || exec ./decoder \"$@\"; touch once"
        );
        sandbox.script(
            "writes",
            &format!("{body}; echo mine > w/final.out; {after_writing}"),
        );
        let run = format!(
            "{} --optimizer ensemble --max 1 --retries 0 --working-dir w",
            DROP_IN.replace("./decoder", "./writes")
        );
        sandbox.run(&run).refused(&[]);
        sandbox
            .run(&format!("{run} --continue"))
            .refused(&["final.out", "not replaced"]);
        assert_eq!(sandbox.read("w/final.out"), "mine\n");
        sandbox
            .run(&format!("mv w/final.out mine && {run} --continue"))
            .ok();
    }
}

#[test]
fn a_second_test_set_leaves_the_first_ones_report() {
    let sandbox = tiny::system();
    let compare =
        format!("pmo compare {SYSTEM} --methods pro --runs 1 --decodes 1 --working-dir c");
    sandbox.run(&format!("{compare} {TEST_SET}")).ok();
    let first = sandbox.read("c/report/scores.csv");
    let outcome = sandbox
        .run(&format!(
            "{compare} --test-source dev.src --test-refs dev.ref --waive test-overlap"
        ))
        .ok();
    assert!(outcome.stderr.contains("another test set"));
    assert!(sandbox.read("c/report/scores.csv") != first);
    assert_eq!(sandbox.read("c/previous-report1/scores.csv"), first);
    sandbox
        .run(&format!("pmo tune {SYSTEM} --working-dir c"))
        .refused(&["holds a comparison"]);
}

#[test]
fn a_comment_above_a_results_heading_is_an_edit_too() {
    let sandbox = tiny::system();
    sandbox
        .run(&format!(
            "pmo tune {SYSTEM} --iterations 1 --working-dir w && sed -i '1i # mine' w/moses.ini"
        ))
        .ok();
    sandbox
        .run("pmo tune --continue --working-dir w")
        .refused(&["w/moses.ini", "has changed since pmo wrote it"]);
    assert!(sandbox.read("w/moses.ini").starts_with("# mine"));
}

#[test]
fn the_copy_of_a_starting_config_outlasts_a_fresh_start() {
    let sandbox = tiny::system();
    let tune = format!(
        "pmo tune {} --iterations 1 --working-dir w",
        SYSTEM.replace("moses.ini", "w/moses.ini")
    );
    sandbox
        .run(&format!(
            "mkdir w && cp moses.ini w && {tune} && rm -r w/pmo-state && {tune}"
        ))
        .ok();
    assert_eq!(
        sandbox.read("w/start.ini.copy.previous1"),
        sandbox.read("moses.ini")
    );
}
