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
            "{{\"id\": 0, \"text\": \"a x{at}\", \"features\": {{\"a\": {at}}}, \"metrics\": \
             {{\"p\": {share}, \"q\": {}}}}}\n",
            1.0 - share
        )
    };
    for (list, metrics) in [
        ((0..100_000).map(tied).collect::<String>(), "bleu,ribes"),
        ((0..100_000).map(opposed).collect(), "p,q,per"),
    ] {
        sandbox.write("list", list);
        let options = format!(
            "--metrics {metrics} --objective pareto --decodes 2 --folds 0 --working-dir work"
        );
        assert!(
            sandbox
                .run(&format!(
                    "rm -rf work; pmo rerank --nbest list --refs ref --add-feature none {options}"
                ))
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
        let values: String = (0..10_000)
            .map(|column| format!(" {}", (row * column + row) % 7))
            .collect();
        format!("0 ||| {text} ||| F={values} ||| 0\n")
    };
    sandbox.write(
        "list",
        ["a b", "a b c", "a b c d"]
            .into_iter()
            .zip(0..)
            .map(line)
            .collect::<String>(),
    );
    let options = "--metrics bleu --optimizer mert --restarts 2 --decodes 2 --folds 0 --threads 2 \
                   --working-dir work";
    sandbox
        .run(&format!(
            "ulimit -d 400000; pmo rerank --nbest list --refs ref {options}"
        ))
        .ok();
    assert_eq!(sandbox.scores("work")[1], [1.0]);
}

#[test]
fn ter_on_a_document_finds_its_shifts_or_is_refused() {
    let sandbox = Sandbox::new();
    let reference: Vec<String> = (0..5000).map(|at| format!("w{at}")).collect();
    sandbox.write("ref", reference.join(" "));
    let ter = |every: usize, options: &str| {
        let mut words = reference.clone();
        words
            .chunks_mut(every)
            .for_each(|part| part[..16].rotate_left(8));
        sandbox.write("hyp", words.join(" "));
        sandbox.run(&format!(
            "pmo score --refs ref --metrics ter,wer --json {options} hyp"
        ))
    };
    let outcome = ter(500, "");
    let stderr = outcome.stderr.clone();
    let scores = outcome.json();
    assert_eq!(
        (stderr.as_str(), number(&scores["ter"]["score"])),
        ("", 10.0 / 5000.0)
    );
    ter(20, "").refused(&["cut short", "--waive ter-search"]);
    let outcome = ter(20, "--waive ter-search");
    let stderr = outcome.stderr.clone();
    let scores = outcome.json();
    assert!(stderr.contains("cut short"), "{stderr}");
    assert!(
        number(&scores["ter"]["score"]) < number(&scores["wer"]["score"]),
        "{stderr}"
    );
}

#[test]
fn a_reference_past_a_metrics_limit_is_refused_with_a_fitting_remedy() {
    let sandbox = Sandbox::new();
    sandbox.write("short", "a b\nc d\n");
    sandbox.write("long", format!("a b\n{}\n", "c.".repeat(6000)));
    sandbox.write("huge", format!("a b\n{}\n", "c".repeat(3 << 20)));
    sandbox
        .run("pmo score --refs huge --metrics chrf short")
        .refused(&["huge: line 2", "limit of 2 MiB", "split it"]);
    let words = [
        "line 2",
        "12000 tokens",
        "tok:13a",
        "limit of 10000",
        "bleu, chrf or per",
    ];
    sandbox
        .run("pmo score --metrics ter --tokenize 13a --refs long short")
        .refused(&words);
    sandbox.write("m2", format!("S {}\n", "a ".repeat(501)));
    sandbox
        .run("echo b | pmo score --refs m2 --metrics m2")
        .refused(&["501 tokens", "limit of 500"]);
}

#[test]
fn a_document_of_50_000_words_is_scored() {
    let sandbox = Sandbox::new();
    let mut words: Vec<String> = (0..50_000).map(|at| format!("w{at}")).collect();
    sandbox.write("ref", words.join(" "));
    for word in words.iter_mut().step_by(10) {
        *word = word.replace('w', "v");
    }
    sandbox.write("hyp", words.join(" "));
    let scores = sandbox
        .run("pmo score --refs ref --metrics bleu,chrf,per,wer,per:tok=char --json hyp")
        .json();
    assert_eq!(scores["wer"]["score"], 0.1);
    assert_eq!(scores["per"]["score"], 0.1);
    assert_eq!(
        scores["per:tok=char"]["score"],
        5_000.0 / words.concat().len() as f64
    );
}

#[test]
fn a_runaway_hypothesis_scores_badly_under_every_metric() {
    let sandbox = Sandbox::new();
    let runaway = format!("the cat sat {}", "on the mat ".repeat(100_000));
    sandbox.write("ref", "the cat sat on the mat\n");
    sandbox.write("hyp", &runaway);
    let scores = sandbox
        .run("pmo score --refs ref --metrics bleu,ribes,ter,wer,cder --json hyp")
        .json();
    assert_eq!(scores["ter"]["score"], 299_997.0 / 6.0);
    assert_eq!(scores["wer"]["score"], scores["ter"]["score"]);
    assert!(number(&scores["ribes"]["score"]) < 0.1);

    sandbox.write(
        "gold",
        "S the cat sit\nA 2 3|||R|||sat|||REQUIRED|||-NONE-|||0\n",
    );
    let scores = sandbox
        .run("pmo score --refs gold --metrics m2:beta=1 --json hyp")
        .json();
    assert_eq!(scores["m2:beta=1"]["score"], 2.0 / 3.0);

    sandbox.write(
        "list",
        format!("{runaway}\nthe cat sat\nthe cat sat down\na cat sat\n"),
    );
    let picked = sandbox
        .run("pmo mbr --nbest list --lines-per-sentence 4 --metric ter")
        .ok()
        .stdout;
    assert_eq!(picked, "the cat sat\n");
}

#[test]
fn threads_are_cut_to_what_a_memory_limit_allows() {
    let sandbox = Sandbox::new();
    sandbox.write("ref", "a b c d\n");
    for limit in ["-v 4000000", "-d 400000"] {
        let outcome = sandbox
            .run(&format!(
                "ulimit {limit}; pmo score --threads 1024 --refs ref ref"
            ))
            .ok();
        assert!(outcome.stdout.contains("100.00"), "{}", outcome.stderr);
        assert!(outcome.stderr.contains("not 1024"), "{}", outcome.stderr);
    }
}
