//! Input near the stated limits. Quadratic work on any of these would not end.

use crate::peers::number;
use crate::support::Sandbox;

#[test]
fn ties_and_wide_frontiers_are_labelled() {
    let sandbox = Sandbox::new();
    sandbox.write("ref", "a b c d\n");
    let tied = |at: usize| format!("0 ||| a b c x{at} ||| A= {} ||| 0\n", at % 97);
    let opposed = |at: usize| {
        let share = at as f64 / 1e5;
        format!(
            "{{\"id\": 0, \"text\": \"a x{at}\", \"features\": {{\"a\": {at}}}, \"metrics\": {{\"p\": {share}, \"q\": {}}}}}\n",
            1.0 - share
        )
    };
    for (list, metrics) in
        [((0..100_000).map(tied).collect::<String>(), "bleu,ribes"), ((0..100_000).map(opposed).collect(), "p,q,per")]
    {
        sandbox.write("list", list);
        let options = format!("--metrics {metrics} --objective pareto --decodes 2 --folds 0 --working-dir work");
        assert!(
            sandbox
                .run(&format!("rm -rf work; pmo rerank --nbest list --refs ref {options}"))
                .ok()
                .stderr
                .contains("pool 100000")
        );
    }
}

#[test]
fn mert_takes_the_most_dense_features_in_little_memory() {
    let sandbox = Sandbox::new();
    sandbox.write("ref", "a b c d\n");
    let line = |(text, row): (&str, usize)| {
        let values: String = (0..10_000).map(|column| format!(" {}", (row * column + row) % 7)).collect();
        format!("0 ||| {text} ||| F={values} ||| 0\n")
    };
    sandbox.write("list", ["a b", "a b c", "a b c d"].into_iter().zip(0..).map(line).collect::<String>());
    let options = "--metrics bleu --optimizer mert --restarts 2 --decodes 2 --folds 0 --threads 2 --working-dir work";
    sandbox.run(&format!("ulimit -d 400000; pmo rerank --nbest list --refs ref {options}")).ok();
    assert_eq!(sandbox.scores("work")[1], [1.0]);
}

#[test]
fn ter_at_the_token_limit_finds_its_shifts_or_says_that_it_stopped() {
    let sandbox = Sandbox::new();
    let reference: Vec<String> = (0..5000).map(|at| format!("w{at}")).collect();
    sandbox.write("ref", reference.join(" "));
    let ter = |every: usize| {
        let mut words = reference.clone();
        words.chunks_mut(every).for_each(|part| part[..16].rotate_left(8));
        sandbox.write("hyp", words.join(" "));
        let outcome = sandbox.run("pmo score --refs ref --metrics ter,wer --json hyp");
        (outcome.stderr.clone(), outcome.json())
    };
    let (stderr, scores) = ter(500);
    assert_eq!((stderr.as_str(), number(&scores["ter"]["score"])), ("", 10.0 / 5000.0));
    let (stderr, scores) = ter(20);
    assert!(
        stderr.contains("cut short") && number(&scores["ter"]["score"]) < number(&scores["wer"]["score"]),
        "{stderr}"
    );
}

#[test]
fn limits_hold_in_bytes_and_after_tokenising() {
    let sandbox = Sandbox::new();
    sandbox.write("short", "a b\nc d\n");
    sandbox.write("long", format!("a b\n{}\n", "c.".repeat(3000)));
    sandbox.write("huge", format!("a b\n{}\n", "c".repeat(1 << 20)));
    sandbox.run("pmo score --refs huge --metrics chrf short").refused(&["huge: line 2", "limit of 128 KiB"]);
    for files in ["--refs long short", "--refs short long"] {
        sandbox.run(&format!("pmo score --metrics ter --tokenize 13a {files}")).refused(&[
            "line 2",
            "6000 tokens",
            "tok:13a",
            "limit of 5000",
        ]);
        sandbox.run(&format!("pmo score --metrics chrf --tokenize char {files}")).ok();
    }
    sandbox.write("m2", format!("S {}\n", "a ".repeat(501)));
    sandbox.run("echo b | pmo score --refs m2 --metrics m2").refused(&["501 tokens", "limit of 500"]);
}

#[test]
fn threads_are_cut_to_what_a_memory_limit_allows() {
    let sandbox = Sandbox::new();
    sandbox.write("ref", "a b c d\n");
    for limit in ["-v 4000000", "-d 400000"] {
        let outcome = sandbox.run(&format!("ulimit {limit}; pmo score --threads 1024 --refs ref ref")).ok();
        assert!(outcome.stdout.contains("100.00") && outcome.stderr.contains("not 1024"), "{}", outcome.stderr);
    }
}
