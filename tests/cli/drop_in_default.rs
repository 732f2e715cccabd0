//! The method that `pmo mert-moses` chooses, the files that its default leaves, and when Moses'
//! iterations stop.

use crate::drop_in_support::{numbers, values_of};
use crate::support::Sandbox;
use crate::tiny::{self, DROP_IN, SYSTEM, TEST_SET};

fn drive(sandbox: &Sandbox, options: &str) -> String {
    sandbox.run(&format!("{DROP_IN} {options}")).ok().stdout
}

fn strategy(sandbox: &Sandbox) -> String {
    let manifest = sandbox.manifest("mert-work");
    let name = manifest["settings"]["method"]["strategy"].as_str();
    name.unwrap().to_owned()
}

fn configs_of_runs(sandbox: &Sandbox) -> String {
    let listed = sandbox.run("cd mert-work && echo run*.moses.ini").ok();
    listed.stdout.trim().to_owned()
}

#[test]
fn the_default_is_that_of_tune_in_four_passes_and_eight_loads() {
    let sandbox = tiny::system();
    let said = drive(&sandbox, "--select last --maximum-iterations 25");
    assert_eq!(tiny::decodes(&sandbox), 8);
    assert!(said.contains("4 passes in 8 loads"), "{said}");
    assert!(sandbox.manifest("mert-work")["forecast"].is_object());
    let native = sandbox
        .run(&format!("pmo tune {SYSTEM} --select last"))
        .ok();
    assert!(native.stdout.contains("4 passes in 8 loads"));
    assert_eq!(
        sandbox.weights("mert-work/moses.ini"),
        sandbox.weights("pmo-work/moses.ini")
    );

    assert_eq!(configs_of_runs(&sandbox), "run1.moses.ini run2.moses.ini");
    assert_eq!(sandbox.read("mert-work/finished_step.txt"), "2\n");
    let result = sandbox.weights("mert-work/moses.ini");
    assert_eq!(sandbox.weights("mert-work/run2.moses.ini"), result);
    assert_eq!(
        numbers(&sandbox.read("mert-work/run1.weights.txt")),
        numbers(&sandbox.read("mert-work/run2.dense"))
    );
    assert_eq!(
        sandbox.read("mert-work/run2.out"),
        sandbox
            .run("./decoder -f mert-work/moses.ini < dev.src")
            .ok()
            .stdout
    );
    // EMS reads these two comments from the result, and from the config with the highest number.
    for config in ["mert-work/moses.ini", "mert-work/run2.moses.ini"] {
        let text = sandbox.read(config);
        assert!(text.contains("\n# BLEU 0."), "{text}");
        assert!(text.contains("before running iteration 2\n"), "{text}");
    }
}

#[test]
fn a_broken_default_run_resumes_and_later_decodes_take_the_next_number() {
    let sandbox = tiny::system();
    drive(&sandbox, "--select last --working-dir whole");
    sandbox.script(
        "dies",
        r#"if [ -e mert-work/run2.dense -a ! -e once ]; then touch once; exit 3; fi
           exec ./decoder "$@""#,
    );
    let run = DROP_IN.replace("./decoder", "./dies");
    sandbox
        .run(&format!("{run} --select last"))
        .refused(&["status 3"]);
    let resume = format!("{run} --select last --continue");
    sandbox.run(&format!("{resume} --skip-decoder")).ok();
    assert_eq!(configs_of_runs(&sandbox), "run1.moses.ini run2.moses.ini");
    let result = sandbox.weights("mert-work/moses.ini");
    assert_eq!(result, sandbox.weights("whole/moses.ini"));

    let said = sandbox
        .run(&format!("{resume} --select 1 --decodes 5"))
        .ok();
    assert!(said.stdout.contains("decoded as run3"), "{}", said.stdout);
    assert_eq!(sandbox.weights("mert-work/run2.moses.ini"), result);
    assert_eq!(sandbox.read("mert-work/finished_step.txt"), "3\n");
    assert_eq!(
        values_of(&sandbox.read("mert-work/run3.dense"), "LM0"),
        values_of(&sandbox.weights("mert-work/moses.ini"), "LM0")
    );
}

#[test]
fn an_optimiser_or_an_option_that_needs_them_keeps_the_iterations() {
    let sandbox = tiny::system();
    for (options, expected) in [
        ("--return-best-dev --mertargs '--sctype TER'", "online"),
        ("--batch-mira", "paper"),
        ("--optimizer ensemble", "paper"),
        ("--random-restarts 1", "paper"),
        ("--prev-aggregate-nbestlist 2", "paper"),
        ("--classic", "paper"),
    ] {
        sandbox.run("rm -rf mert-work calls").ok();
        drive(&sandbox, &format!("--max 1 {options}"));
        assert_eq!(strategy(&sandbox), expected, "{options}");
        assert!(tiny::decodes(&sandbox) <= 2, "{options}");
    }
}

#[test]
fn a_directory_goes_on_with_the_iterations_that_it_began_with() {
    let sandbox = tiny::system();
    drive(&sandbox, "--max 1 --optimizer ensemble");
    drive(&sandbox, "--max 2 --continue");
    assert_eq!(strategy(&sandbox), "paper");
    let as_moses_would =
        "cd mert-work && rm -r pmo* final.* run*.decoder.log report moses.* frontier";
    sandbox.run(as_moses_would).ok();
    drive(&sandbox, "--max 2 --continue");
    assert_eq!(strategy(&sandbox), "paper");
}

#[test]
fn iterations_stop_within_noise_unless_the_user_has_another_rule() {
    let sandbox = Sandbox::with_thin_example(20);
    let run = "pmo mert-moses dev.src dev.ref 'pmo replay --pool pool.nbest.gz --pool-source \
               pool.src' moses.ini --no-filter --nbest 10 --metrics bleu --pairwise-ranked --max 9";
    let said = sandbox.run(run).ok().stdout;
    assert!(said.contains("are within noise"), "{said}");
    let decodes = sandbox.scores("mert-work").len();
    assert!((6..10).contains(&decodes), "{said}");
    sandbox.run(&format!("{run} --continue --patience 0")).ok();
    assert_eq!(sandbox.scores("mert-work").len(), 10);
    sandbox.run(&format!("{run} --classic")).ok();
    assert_eq!(sandbox.scores("mert-work").len(), 10);
}

#[test]
fn the_drop_in_translates_test_sets_and_keeps_them_with_their_run() {
    let sandbox = tiny::system();
    drive(&sandbox, &format!("--max 1 {TEST_SET}"));
    let translated = sandbox.run("./decoder -f mert-work/moses.ini < test.src");
    let translated = translated.ok().stdout;
    assert_eq!(sandbox.read("mert-work/test.out"), translated);
    drive(&sandbox, "--max 1 --continue");
    assert_eq!(sandbox.read("mert-work/test.out"), translated);

    drive(&sandbox, "--max 1");
    assert!(!sandbox.path("mert-work/test.out").exists());
    assert_eq!(sandbox.read("mert-work/previous-run1/test.out"), translated);
    sandbox.run("pmo report mert-work/previous-run1").ok();
    let named = "--test-source eval=test.src --test-refs eval=test.ref";
    sandbox
        .run(&format!("{DROP_IN} {named}"))
        .refused(&["eval.out", "another name"]);
}

#[test]
fn a_budget_that_is_raised_by_one_pass_names_the_budget_that_would_do() {
    let sandbox = tiny::system();
    let tune = format!("pmo tune {SYSTEM} --select last --continue --decodes");
    sandbox.run(&format!("{tune} 2")).ok();
    let said = sandbox.run(&format!("{tune} 3")).ok().stderr;
    assert!(said.contains("--decodes 4 lets the run learn"), "{said}");
    assert_eq!(tiny::decodes(&sandbox), 2);
    sandbox.run(&format!("{tune} 4")).ok();
    assert!(tiny::decodes(&sandbox) > 2);
}
