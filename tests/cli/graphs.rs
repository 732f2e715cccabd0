//! Tuning on the decoder's search graphs. `pmo replay` writes a graph with a path for each stored
//! candidate.

use crate::drop_in_support::numbers;
use crate::support::Sandbox;
use crate::tiny::{self, DROP_IN, SYSTEM};

/// With lists of one hypothesis, all that can be learnt comes from the graphs.
fn tune(options: &str) -> String {
    format!(
        "pmo tune {} {options}",
        SYSTEM.replace("--nbest 8", "--nbest 1")
    )
}

/// The checksums of all that a run has stored of its decodes, and its weights.
fn stored(sandbox: &Sandbox, folder: &str) -> String {
    let script =
        format!("cd {folder}; cksum pmo-state/decodes/*; sed -n '/^.weight.$/,/^$/p' moses.ini");
    sandbox.run(&script).ok().stdout
}

/// Has the decoder run a command in the folder of its graphs, once it has written them.
fn after_each_decode(sandbox: &Sandbox, command: &str) {
    sandbox.run("[ -e replay ] || mv decoder replay").ok();
    let find = r#"./replay "$@" || exit
                  while [ $# -gt 0 ] && [ "$1" != -output-search-graph-hypergraph ]; do shift; done
                  [ $# -gt 0 ] && cd "$4" || exit 0"#;
    sandbox.script("decoder", &format!("{find}\n{command}"));
}

#[test]
fn every_optimiser_and_strategy_learns_from_graphs() {
    let sandbox = tiny::system();
    let gain = |options: &str| {
        sandbox
            .run(&format!(
                "rm -rf pmo-work; {}",
                tune(&format!("--decodes 2 {options}"))
            ))
            .ok();
        let scores = sandbox.scores("pmo-work");
        scores[1..]
            .iter()
            .map(|point| point[0] - scores[0][0])
            .fold(0.0, f64::max)
    };
    assert_eq!(
        gain("--optimizer mira --metrics bleu --waive one-hypothesis"),
        0.0
    );
    for optimizer in ["mira", "mert", "pro", "ranksvm", "expected", "ensemble"] {
        assert!(
            gain(&format!(
                "--hypergraphs --optimizer {optimizer} --metrics bleu"
            )) > 0.0,
            "{optimizer}"
        );
    }
    for method in [
        "--strategy paper --metrics chrf,ribes",
        "--strategy online",
        "--no-verify",
    ] {
        assert!(gain(&format!("--hypergraphs {method}")) > 0.0, "{method}");
    }
}

#[test]
fn resuming_shards_and_threads_change_no_byte() {
    let sandbox = tiny::system();
    tiny::add_sparse_features(&sandbox);
    // Dies in the third decode of each run.
    after_each_decode(
        &sandbox,
        r#"[ ! -e "$OLDPWD/dies" ] || [ $(grep -c n-best "$OLDPWD/calls") != 3 ]"#,
    );
    for (at, method) in [
        "--strategy online --decodes 3",
        "--optimizer mira --decodes 4",
    ]
    .iter()
    .enumerate()
    {
        let run = |name: &str, options: &str| {
            sandbox.run(&tune(&format!(
                "--hypergraphs {method} --working-dir {name}{at} {options}"
            )))
        };
        run("whole", "--threads 1").ok();
        run("sharded", "--threads 2 --jobs 2").ok();
        sandbox.run("touch dies; : > calls").ok();
        run("resumed", "").refused(&["status 1"]);
        sandbox
            .run(&format!(
                "rm dies; pmo tune --continue --working-dir resumed{at}"
            ))
            .ok();
        let [whole, sharded, resumed] =
            ["whole", "sharded", "resumed"].map(|name| stored(&sandbox, &format!("{name}{at}")));
        assert!(whole.lines().count() > 10, "{whole}\n{sharded}\n{resumed}");
        assert!(whole == sharded, "{whole}\n{sharded}\n{resumed}");
        assert!(whole == resumed, "{whole}\n{sharded}\n{resumed}");
    }
    sandbox
        .run("pmo tune --continue --working-dir whole1 --hypergraph-edges 7")
        .refused(&["--hypergraph-edges"]);
}

#[test]
fn a_finished_shard_whose_graph_has_changed_is_decoded_again() {
    let sandbox = tiny::system();
    // The second shard fails once the first is complete.
    after_each_decode(&sandbox, r#"[[ $PWD = *shard0* || ! -e $OLDPWD/dies ]]"#);
    let command =
        tune("--hypergraphs --optimizer mira --decodes 1 --jobs 2 --retries 0 --continue");
    let reword = r"graph=$(find pmo-work -path '*shard0*' -name 0.gz);
        zcat $graph | sed '7s/] /] x /' | gzip > new; mv new $graph";
    for (change, decodes) in [(":", 1), (reword, 2)] {
        sandbox
            .run(&format!("rm -rf pmo-work; touch dies; {command}"))
            .refused(&["status 1"]);
        sandbox
            .run(&format!("set -e; rm dies; : > calls; {change}; {command}"))
            .ok();
        assert_eq!(tiny::decodes(&sandbox), decodes);
    }
}

#[test]
fn bad_graphs_end_the_trial_with_their_cause() {
    let sandbox = tiny::system();
    let edit = |script: &str| format!("zcat 1.gz | sed '{script}' | gzip > new; mv new 1.gz");
    let cases = [
        ("rm *".to_owned(), "wrote no graphs"),
        ("rm 1.gz".to_owned(), "1.gz: the graph is missing"),
        (": > 1.gz".to_owned(), "1.gz: the graph has no path"),
        ("truncate -s -30 1.gz".to_owned(), "truncated"),
        (edit(r"8s/^.0./[2]/"), "1.gz: line 8: "),
        (edit("s/LM0=-/LM0=-1/"), "not the first entry"),
        (edit("s/ wa / ga /; s/^.0. /&x /"), "not the first entry"),
    ];
    for (harm, cause) in cases {
        after_each_decode(&sandbox, &harm);
        sandbox
            .run(&tune("--hypergraphs --check"))
            .refused(&[cause, "remedy"]);
    }
    sandbox
        .run(
            "printf '[search-algorithm]\n5\n' > new; grep -v -e search-algorithm -e '^[01]$' \
             moses.ini >> new; mv new moses.ini",
        )
        .ok();
    sandbox
        .run(&tune("--hypergraphs"))
        .refused(&["search algorithm 5"]);
}

#[test]
fn hg_mira_scores_paths_as_it_scores_lists() {
    let sandbox = tiny::system();
    // Only the transformed text matches the references.
    sandbox
        .run("tr a-z A-Z < dev.ref > upper && mv upper dev.ref")
        .ok();
    let driver = DROP_IN.replace(
        "--nbest 8",
        "--nbest 1 --transform-decoded-file 'tr a-z A-Z' --hg-mira --max 1",
    );
    for options in ["--classic", "--mertargs '--sctype CHRF'"] {
        let stdout = sandbox
            .run(&format!("rm -rf mert-work; {driver} {options}"))
            .ok()
            .stdout;
        let scores = sandbox.scores("mert-work");
        assert!(stdout.contains("MIRA"), "{stdout}");
        assert!(scores[1][0] > scores[0][0], "{stdout}");
    }
}

#[test]
fn a_run_of_moses_own_hg_mira_is_left_as_it_is() {
    let sandbox = tiny::system();
    sandbox
        .run(
            "mkdir -p mert-work/hypergraph; cd mert-work; echo 1 > finished_step.txt; echo theirs \
             > run1.out",
        )
        .ok();
    sandbox
        .run(&format!("{DROP_IN} --hg-mira --continue"))
        .refused(&["keeps no n-best lists", "runN.moses.ini"]);
    assert_eq!(sandbox.read("mert-work/run1.out"), "theirs\n");
}

#[test]
fn kbmira_reports_the_score_that_its_weights_have_on_the_graphs() {
    let sandbox = tiny::system();
    let bleu = |output: &str| {
        numbers(
            &sandbox
                .run(&format!("pmo evaluator -R dev.ref -C {output}"))
                .ok()
                .stdout,
        )[0]
    };
    let dense = "./decoder -config moses.ini -show-weights | awk '/=/ { for (at = 2; at <= NF; \
                 at++) print $1, $at }' > dense";
    sandbox.run(dense).ok();
    let kbmira = |kind: &str| {
        let decode = format!(
            "./decoder -config moses.ini -output-search-graph-hypergraph true {kind} {kind} < \
             dev.src > first"
        );
        sandbox.run(&format!(
            "{decode}; pmo kbmira --type hypergraph --hgdir {kind} -R dev.ref -d dense"
        ))
    };
    let [plain, gzipped, bzipped] = ["txt", "gz", "bz2"].map(|kind| kbmira(kind).ok());
    assert!(plain.stdout == gzipped.stdout);
    assert!(plain.stdout == bzipped.stdout);

    sandbox.write("fitted", &plain.stdout);
    let weights = r#"awk 'NR == FNR { name[FNR] = $1; next }
        { if (name[FNR] != name[FNR - 1]) printf "%s ", name[FNR];
            printf "%s ", $2 }' dense fitted"#;
    sandbox
        .run(&format!(
            "./decoder -config moses.ini -weight-overwrite \"$({weights})\" < dev.src > tuned"
        ))
        .ok();
    let reported = |label: &str| numbers(plain.stderr.split_once(label).unwrap().1)[0];
    assert!(
        (reported("Initial BLEU") - bleu("first")).abs() < 1e-4,
        "{}",
        plain.stderr
    );
    assert!(
        (reported("Best BLEU") - bleu("tuned")).abs() < 1e-4,
        "{}",
        plain.stderr
    );
    assert!(bleu("tuned") > bleu("first"), "{}", plain.stderr);

    let call = "pmo kbmira --type hypergraph --hgdir gz -R dev.ref -d dense";
    sandbox
        .run(&format!("rm gz/5.gz; {call}"))
        .refused(&["5 graphs", "6 sentences"]);
    sandbox
        .run(&format!("rm gz/2.gz; {call}"))
        .refused(&["no graph 2.gz"]);
}
