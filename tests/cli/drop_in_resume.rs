//! `--continue`, `--skip-decoder`, and fresh runs in used directories.

use crate::drop_in_support::*;
use crate::support::Sandbox;

fn names(sandbox: &Sandbox, folder: &str) -> String {
    sandbox.run(&format!("ls {folder}")).ok().stdout
}

/// Leaves in `work` what Moses' driver would after two steps and the decode of a third.
fn leave_as_moses_would(sandbox: &Sandbox) {
    let script = format!(
        "{DRIVER} --max 3 --classic --pairwise-ranked && cd work &&
         rm -r pmo* final.* run*.decoder.log frontier report moses.* eval.out \
         run3.{{*.dat,mert.*,weights.txt}} ../calls &&
         echo 2 > finished_step.txt"
    );
    sandbox.run(&script).ok();
}

#[test]
fn a_broken_run_ends_as_an_unbroken_one() {
    let methods = [
        "",
        "--classic --pairwise-ranked --prev-aggregate-nbestlist 0",
        "--classic --pro-starting-point --random-restarts 1 --nbest 10",
        "--pairwise-ranked --historic-interpolation 0.5",
    ];
    for method in methods {
        let sandbox = sparse_system();
        let run = format!("{DRIVER} --max 5 --select last {method}");
        sandbox.run(&format!("{run} --working-dir whole")).ok();
        let whole = decodes(&sandbox).len();
        sandbox
            .run(&format!("rm calls && echo 3 > fail-at && {run}"))
            .refused(&["status 3", "--continue"]);
        assert_eq!(sandbox.read("work/finished_step.txt"), "2\n");
        sandbox.run(&format!("{run} --continue")).ok();
        assert_eq!(decodes(&sandbox).len(), whole + 1);
        assert_eq!(
            sandbox.weights("work/moses.ini"),
            sandbox.weights("whole/moses.ini"),
            "{method}"
        );
        assert_eq!(
            sandbox.read("work/moses.sparse-weights"),
            sandbox.read("whole/moses.sparse-weights")
        );
        assert!(
            sandbox
                .read("work/run3.moses.ini")
                .contains("[weight-file]")
        );
        assert_eq!(names(&sandbox, "work"), names(&sandbox, "whole"));
    }
}

#[test]
fn the_cap_can_be_raised_and_lowered() {
    let sandbox = system();
    sandbox
        .run(&format!("{DRIVER} --max 3 --working-dir whole && rm calls"))
        .ok();
    sandbox.write("work/final.notes", "mine");
    for cap in [1, 1, 3, 2, 3] {
        sandbox
            .run(&format!("{DRIVER} --max {cap} --continue"))
            .ok();
    }
    assert_eq!(decodes(&sandbox).len(), 4);
    assert_eq!(
        sandbox.weights("work/moses.ini"),
        sandbox.weights("whole/moses.ini")
    );
    assert_eq!(
        names(&sandbox, "work").replace("final.notes\n", ""),
        names(&sandbox, "whole")
    );
    for name in [
        "finished_step.txt",
        "run2.dense",
        "run2.weights.txt",
        "run3.weights.txt",
        "final.out",
    ] {
        assert_eq!(
            sandbox.read(&format!("work/{name}")),
            sandbox.read(&format!("whole/{name}")),
            "{name}"
        );
    }
}

#[test]
fn a_directory_of_moses_is_taken_over() {
    let sandbox = sparse_system();
    leave_as_moses_would(&sandbox);
    let first_list = sandbox.read("work/run1.scores.dat");
    sandbox
        .run(&format!("cp -r work cut && {DRIVER} --max 4 --continue"))
        .ok();
    assert_eq!(
        (decodes(&sandbox).len(), sandbox.scores("work").len()),
        (2, 5)
    );
    assert_eq!(
        (
            sandbox.read("work/run1.scores.dat"),
            sandbox.read("work/finished_step.txt")
        ),
        (first_list, "4\n".into())
    );
    assert!(sandbox.path("work/run3.scores.dat").exists());
    let adopted = sandbox.scores("work");
    assert!((bleu_of(&sandbox, "work/run3.moses.ini") - adopted[2][0]).abs() < 1e-4);
    sandbox
        .run(&format!("{DRIVER} --max 4 --continue --select 2"))
        .ok();
    assert!((bleu_of(&sandbox, "work/moses.ini") - adopted[2][0]).abs() < 1e-4);

    let resume = format!("{DRIVER} --max 4 --continue --working-dir cut");
    sandbox
        .run(&format!("mv cut/run1.best100.out.gz . && {resume}"))
        .refused(&["no n-best list of run1"]);
    let mend = "mv run1.best100.out.gz cut && truncate -s 300 cut/run3.best100.out.gz && rm calls";
    assert!(
        sandbox
            .run(&format!("{mend} && {resume}"))
            .ok()
            .stdout
            .contains("is not whole")
    );
    assert_eq!(decodes(&sandbox).len(), 3);
}

#[test]
fn a_directory_that_moses_left_at_its_cap_is_taken_over() {
    // No candidate has a sparse feature, so the lists fit the config's sparse weights too.
    let sandbox = system();
    sandbox.write("given.sparse", "First_watashi 0.5\n");
    sandbox
        .run(r#"printf '[weight-file]\n%s\n' "$PWD/given.sparse" >> moses.ini"#)
        .ok();
    leave_as_moses_would(&sandbox);
    // Moses' MERT writes no sparse weights, and the config's stay in force.
    sandbox
        .run(
            "cd work && rm -f run*.sparse-weights && touch run4.init.opt && echo 4 > \
             finished_step.txt",
        )
        .ok();
    let stdout = sandbox
        .run(&format!("{DRIVER} --max 2 --continue --select 2"))
        .ok()
        .stdout;
    assert!(decodes(&sandbox).is_empty(), "{stdout}");
    assert!(stdout.contains("decoded as run3"), "{stdout}");
    assert_eq!(
        sandbox.read("work/moses.sparse-weights"),
        "First_watashi 0.5\n"
    );
    sandbox.run(&format!("{DRIVER} --max 3 --continue")).ok();
    assert_eq!(decodes(&sandbox).len(), 1);
}

#[test]
fn compare_reads_a_directory_of_moses() {
    let sandbox = system();
    leave_as_moses_would(&sandbox);
    sandbox
        .run("pmo compare work")
        .refused(&["not finished", "--config"]);
    let finish = r#"(cat work/run1.moses.ini;
        printf '[weight-file]\n%s\n' "$PWD/work/run1.sparse-weights") > work/moses.ini"#;
    let compare =
        "pmo compare moses=work --test-source dev.src --test-refs dev.ref --waive test-overlap";
    assert!(
        sandbox
            .run(&format!("{finish} && {compare}"))
            .ok()
            .stdout
            .contains("moses")
    );
    let imported = sandbox.run("ls -d pmo-comparison/imported/*").ok().stdout;
    assert_eq!(sandbox.scores(imported.trim()).len(), 3);
}

#[test]
fn skip_decoder_uses_the_list_that_is_there() {
    let sandbox = system();
    sandbox
        .run(&format!(
            "{DRIVER} --max 2 --classic --pairwise-ranked --working-dir whole && rm calls"
        ))
        .ok();
    let run = format!("{DRIVER} --max 2 --classic --pairwise-ranked");
    sandbox
        .run(&format!(
            "mkdir work && cp whole/run1.best100.out.gz work && {run} --skip-decoder"
        ))
        .ok();
    assert_eq!(
        (decodes(&sandbox).len(), sandbox.weights("work/moses.ini")),
        (2, sandbox.weights("whole/moses.ini"))
    );

    for (decode, prefix) in [(2, "run2"), (3, "final")] {
        sandbox
            .run(&format!(
                "rm -r work calls && echo {decode} > fail-at && {run}"
            ))
            .refused(&["status 3"]);
        let by_hand = format!("cp whole/{prefix}.best100.out.gz work");
        sandbox
            .run(&format!("{by_hand} && {run} --continue --skip-decoder"))
            .ok();
        assert_eq!(
            (decodes(&sandbox).len(), sandbox.weights("work/moses.ini")),
            (3, sandbox.weights("whole/moses.ini"))
        );
    }
}

#[test]
fn continuing_names_what_changed() {
    let sandbox = system();
    sandbox
        .run(&format!(
            "{DRIVER} --max 1 && sed '2s/^/x /' dev.ref > other.ref && sed 's/^30$/9/' moses.ini \
             > other.ini"
        ))
        .ok();
    let resume = format!("{DRIVER} --max 2 --continue");
    sandbox
        .run(&resume.replace("dev.ref", "other.ref"))
        .refused(&["references", "sentence 2"]);
    sandbox
        .run(&resume.replace("moses.ini", "other.ini"))
        .refused(&["other.ini", "changed"]);
    sandbox
        .run(&format!("{resume} --mertargs '--sctype TER'"))
        .refused(&["metrics was"]);
    sandbox
        .run(&format!("{resume} --decoder-flags '-dl 2'"))
        .refused(&["config"]);
    sandbox
        .run(&format!("{resume} --decoder-flags '-threads 2'"))
        .ok();
    assert_eq!(decodes(&sandbox).len(), 3);
}

#[test]
fn a_fresh_run_reuses_nothing_and_loses_nothing() {
    let sandbox = sparse_system();
    sandbox.run(&format!("{DRIVER} --max 3 --select last")).ok();
    // A run that is put aside takes its sparse weights along.
    let before = sandbox.read("work/moses.ini").replace(
        "/moses.sparse-weights",
        "/previous-run1/moses.sparse-weights",
    );
    sandbox
        .run(
            "sed -i 's/LM0= 0.5/LM0= 0.9/' moses.ini && echo mine | tee work/run1.log > \
             work/final.ref",
        )
        .ok();
    let stdout = sandbox
        .run(&format!(
            "{DRIVER} --max 1 --working-dir clean && {DRIVER} --max 1"
        ))
        .ok()
        .stdout;
    assert!(stdout.contains("previous-run1"));
    assert_eq!(
        sandbox.weights("work/moses.ini"),
        sandbox.weights("clean/moses.ini")
    );
    assert_eq!(
        sandbox.read("work/features.list"),
        sandbox.read("clean/features.list")
    );
    assert!(!sandbox.path("work/run2.sparse-weights").exists());
    assert_eq!(
        (
            sandbox.read("work/previous-run1/moses.ini"),
            sandbox.scores("work/previous-run1").len()
        ),
        (before, 4)
    );
    assert_eq!(
        sandbox.read("work/run1.log") + &sandbox.read("work/final.ref"),
        "mine\nmine\n"
    );
}

#[test]
fn the_starting_config_may_lie_where_the_result_goes() {
    let sandbox = system();
    sandbox
        .run(&format!("{DRIVER} --max 2 --working-dir whole"))
        .ok();
    let run = DRIVER.replace("moses.ini", "work/moses.ini");
    sandbox
        .run(&format!(
            "mkdir work && cp moses.ini work && {run} --max 1 > work/log"
        ))
        .ok();
    assert!(!sandbox.path("work/previous-run1").exists());
    sandbox.run(&format!("{run} --max 2 --continue")).ok();
    assert_eq!(
        sandbox.weights("work/moses.ini"),
        sandbox.weights("whole/moses.ini")
    );
}

#[test]
fn a_fresh_run_starts_from_an_edited_result() {
    let sandbox = system();
    let again = "pmo mert-moses dev.src dev.ref DECODER work/moses.ini --working-dir work --max 1";
    sandbox
        .run(&format!("mkdir work && cp moses.ini work && {again}"))
        .ok();
    sandbox
        .run(&format!(
            "printf '[stack]\\n77\\n' >> work/moses.ini && {again}"
        ))
        .ok();
    assert!(sandbox.read("work/moses.ini").contains("[stack]\n77"));
}

#[test]
fn the_native_commands_go_on_with_a_run_that_has_flags_and_a_filter() {
    let sandbox = system();
    sandbox.script("work/same", "cat");
    sandbox
        .run(&format!(
            "{DRIVER} --max 1 --decoder-flags '-s 77' --extractorargs '--filter ./same'"
        ))
        .ok();
    sandbox
        .run("pmo report work && pmo frontier work --prefer 0.3,0.7 --verify -o chosen.ini")
        .ok();
    sandbox
        .run("pmo tune --working-dir work --add-metric ter")
        .ok();
    for config in ["chosen.ini", "work/moses.ini"] {
        assert!(sandbox.read(config).contains("[stack]\n77"), "{config}");
    }
}
