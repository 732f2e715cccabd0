//! `mert`, `pro`, `kbmira` and the stand-in for MegaM, called as Moses' driver calls them.

use crate::drop_in_support::*;
use crate::support::Sandbox;

const DATA: &str = "--ffile f --scfile s";

/// With the start's 20-best list as the data files `f` and `s`, `init.opt` and `dense`.
fn extracted(sandbox: Sandbox, options: &str) -> Sandbox {
    let script = format!(
        "./DECODER -f moses.ini -n-best-list list 20 distinct < dev.src && pmo extractor -r \
         dev.ref -n list {DATA} {options} &&
         ./DECODER -f moses.ini -show-weights | awk '/=/ {{ for (i = 2; i <= NF; i++) print $1, $i \
         }}' > dense &&
         (cut -d' ' -f2 dense | xargs; echo 0 0 0 0 0 0 0 0; echo 1 1 1 1 1 1 1 1) > init.opt"
    );
    sandbox.run(&script).ok();
    sandbox
}

/// What the evaluator gives the choices that these dense weights make from the list.
fn rescored(sandbox: &Sandbox, weights: &[f64], scorer: &str) -> f64 {
    let dense = sandbox.read("dense");
    let names: Vec<&str> = dense
        .lines()
        .map(|line| line.split(' ').next().unwrap())
        .collect();
    let word = |at: usize| {
        format!(
            "{} {}",
            if at > 0 && names[at - 1] == names[at] {
                ""
            } else {
                names[at]
            },
            weights[at]
        )
    };
    let overwrite = (0..names.len()).map(word).collect::<Vec<_>>().join(" ");
    let script = format!(
        "pmo replay --pool list --pool-source dev.src -f moses.ini -weight-overwrite \
         '{overwrite}' < dev.src > chosen &&
         pmo evaluator -R dev.ref -C chosen {scorer}"
    );
    numbers(&sandbox.run(&script).ok().stdout)[0]
}

fn start(sandbox: &Sandbox) -> Vec<f64> {
    numbers(&sandbox.read("dense"))
}

/// The weights and the score on the line that Moses' driver reads.
fn best_point(stderr: &str) -> (Vec<f64>, f64) {
    let (weights, score) = stderr
        .split_once("Best point: ")
        .unwrap()
        .1
        .split_once("  => ")
        .unwrap();
    (numbers(weights), numbers(score)[0])
}

/// `F3 0.5` lines, in any order.
fn indexed_weights(text: &str) -> Vec<f64> {
    let value = |index| {
        text.lines()
            .find_map(|line| line.strip_prefix(&format!("F{index} ")))
            .map_or(0.0, |rest| numbers(rest)[0])
    };
    (0..8).map(value).collect()
}

#[test]
fn mert_and_kbmira_report_the_score_that_their_weights_reach() {
    for types in [
        "BLEU",
        "TER",
        "PER",
        "CHRF",
        "RIBES",
        "BLEU,TER -c weights:0.6+0.4",
    ] {
        let scorer = format!("--sctype {types}");
        let sandbox = extracted(system(), &scorer);
        let before = rescored(&sandbox, &start(&sandbox), &scorer);

        let outcome = sandbox
            .run(&format!(
                "pmo mert -d 8 {scorer} -F f,f -S s,s -i init.opt -n 2 -r 1000 -T 2"
            ))
            .ok();
        let (weights, score) = best_point(&outcome.stderr);
        assert_eq!(
            (
                numbers(&sandbox.read("weights.txt")),
                outcome.stdout.as_str()
            ),
            (weights.clone(), "")
        );
        assert!((weights.iter().map(|weight| weight.abs()).sum::<f64>() - 1.0).abs() < 1e-9);
        assert!(score > before, "{types}");
        assert!(
            (rescored(&sandbox, &weights, &scorer) - score).abs() < 2e-4,
            "{types}"
        );

        let log = sandbox
            .run(&format!(
                "pmo kbmira --dense-init dense {DATA} {DATA} -o mert.out"
            ))
            .ok()
            .stderr;
        let score = numbers(log.rsplit_once("Best BLEU = ").unwrap().1)[0];
        let reached = rescored(
            &sandbox,
            &indexed_weights(&sandbox.read("mert.out")),
            &scorer,
        );
        assert!(score > before - 2e-4, "{types}: {log}");
        assert!((reached - score).abs() < 2e-4, "{types}: {log}");
        assert_eq!(log.matches("/12 updates, avg loss = ").count(), 60);
    }
}

#[test]
fn pro_and_megam_learn_from_any_metric() {
    for scorer in ["--sctype BLEU", "--sctype WER", "--sctype BLEU,RIBES"] {
        let sandbox = extracted(system(), scorer);
        let script = format!(
            "pmo install-links bin && bin/pro -r 1000 {DATA} -o pairs && bin/megam_i686.opt \
             -fvals -maxi 30 -nobias binary pairs"
        );
        let weights = indexed_weights(&sandbox.run(&script).ok().stdout);
        assert!(
            rescored(&sandbox, &weights, scorer) > rescored(&sandbox, &start(&sandbox), scorer),
            "{scorer}"
        );
        let pairs = sandbox.read("pairs");
        let lines: Vec<Vec<f64>> = pairs.lines().map(numbers).collect();
        assert!(!lines.is_empty());
        assert!(lines.len() <= 100 * SENTENCES);
        assert!(pairs.starts_with("1 F"));
        for pair in lines.chunks(2) {
            assert_eq!((pair[0][0], pair[1][0]), (1.0, 0.0));
            assert!(
                pair[0][1..]
                    .iter()
                    .zip(&pair[1][1..])
                    .all(|(better, worse)| *better == -worse)
            );
        }
    }
}

#[test]
fn several_scorers_without_weights_give_pareto_labels() {
    let sandbox = Sandbox::new();
    let header = "0 3 3 A_0 B_0 C_0 ";
    sandbox.write(
        "f",
        format!("FEATURES_TXT_BEGIN_0 {header}\n1 0 0 \n0 1 0 \n0 0 1 \nFEATURES_TXT_END_0\n"),
    );
    // The first two are on the frontier; the third has a better mean than the second, which alone
    // the first does not dominate.
    let scores = |labels: &str| {
        format!(
            "SCORES_TXT_BEGIN_0 0 3 4 {labels}\n0 100 10 100 \n90 100 9 100 \n30 100 40 100 \
             \nSCORES_TXT_END_0\n"
        )
    };
    let prefers_second_to_third = |labels: &str| {
        sandbox.write("s", scores(labels));
        let weights = indexed_weights(
            &sandbox
                .run(&format!(
                    "pmo pro {DATA} -o p && pmo megam -fvals -nobias binary p"
                ))
                .ok()
                .stdout,
        );
        weights[1] > weights[2]
    };
    assert!(prefers_second_to_third("WER,CDER"));
    assert!(!prefers_second_to_third("WER,CDER weights:1+1"));
}

#[test]
fn every_encoding_gives_the_same_result() {
    let sandbox = extracted(system(), "");
    sandbox
        .run("pmo extractor -r dev.ref -n list -b -F f.bin -S s.bin && gzip -k f s")
        .ok();
    for program in ["mert -d 8 -n 2", "pro", "kbmira -J 3"] {
        let results = ["", ".bin", ".gz"].map(|suffix| {
            let outcome = sandbox
                .run(&format!("pmo {program} -F f{suffix} -S s{suffix}"))
                .ok();
            outcome.stdout + &outcome.stderr
        });
        assert!(
            results
                .iter()
                .all(|result| *result == results[0] && !result.is_empty()),
            "{program}"
        );
    }
}

#[test]
fn sparse_features_reach_every_optimiser() {
    let sandbox = extracted(sparse_system(), "-b");
    assert!(
        sandbox
            .run(&format!("pmo pro {DATA}"))
            .ok()
            .stdout
            .contains(" First_")
    );
    sandbox
        .run(&format!(
            "pmo kbmira -d dense {DATA} | grep First_ > sparse"
        ))
        .ok();
    let initial = |options: &str| {
        let log = sandbox
            .run(&format!("pmo kbmira -J 1 -d init.opt {DATA} {options}"))
            .ok()
            .stderr;
        numbers(log.split_once("Initial BLEU = ").unwrap().1)[0]
    };
    sandbox
        .run("awk '{ print $1, $2 * 1000 }' sparse > strong")
        .ok();
    assert_ne!(initial("--sparse-init strong"), initial(""));
    let folded = format!(
        "sed 's/$/ 1/' init.opt > init.pro && pmo mert -d 8 {DATA} --ifile init.pro,init.pro -p \
         sparse"
    );
    assert_eq!(best_point(&sandbox.run(&folded).ok().stderr).0.len(), 9);
}

#[test]
fn mert_obeys_its_search_options() {
    let sandbox = extracted(system(), "");
    let mert = |options: &str| {
        best_point(
            &sandbox
                .run(&format!("pmo mert -d 8 {DATA} {options}"))
                .ok()
                .stderr,
        )
    };
    let start = start(&sandbox);
    let labels = sandbox.read("f");
    let labels: Vec<&str> = labels
        .lines()
        .next()
        .unwrap()
        .split_whitespace()
        .skip(4)
        .collect();
    let (weights, _) = mert("-o LM0_0,WordPenalty0_0");
    for ((label, before), after) in labels.iter().zip(&start).zip(weights) {
        assert!(
            *before == after || ["LM0_0", "WordPenalty0_0"].contains(label),
            "{label}"
        );
    }
    assert!(
        mert(&format!("-P {}", labels.join(",")))
            .0
            .iter()
            .all(|&weight| weight > 0.0)
    );
    let plain = mert("");
    for options in [
        "-t random-direction -m 5",
        "-t random -n 9",
        "--shard-count 2",
        "-c regtype:average,regwin:3",
    ] {
        assert_ne!(mert(options).0, plain.0, "{options}");
    }
    assert_eq!(mert("-t powell").0, plain.0);
}

#[test]
fn scores_below_zero_and_fractional_statistics_work() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "f",
        "FEATURES_TXT_BEGIN_0 0 2 2 A_0 B_0 \n1 0 \n0 1 \nFEATURES_TXT_END_0\n",
    );
    sandbox.write(
        "s",
        "SCORES_TXT_BEGIN_0 0 2 2 WER\n3.9 2 \n3.1 2 \nSCORES_TXT_END_0\n",
    );
    sandbox.write("init.opt", "0.51 0.49\n0 0\n1 1\n");
    let (weights, score) = best_point(&sandbox.run(&format!("pmo mert -d 2 {DATA}")).ok().stderr);
    assert!(weights[1] > weights[0]);
    assert!(score == -0.55);
    let outcome = sandbox.run(&format!("pmo kbmira -d init.opt {DATA}")).ok();
    let weights = indexed_weights(&outcome.stdout);
    assert!(weights[1] > weights[0]);
    assert!(outcome.stderr.ends_with("Best BLEU = -0.550000\n"));
}

#[test]
fn data_that_does_not_fit_is_refused() {
    let sandbox = extracted(system(), "");
    sandbox
        .run(
            "head -n 30 s > cut && head -n 7 dense > seven && pmo extractor -r dev.ref -n list -s \
             TER -F f2 -S s2",
        )
        .ok();
    let cases = [
        ("mert -d 7 -F f -S s", "-d 8"),
        ("mert -d 8 -F f -S s -s TER", "same --sctype"),
        ("mert -d 8 -F f,f2 -S s,s2", "not those of the first"),
        ("mert -d 8 -F s -S f", "FEATURES_TXT_BEGIN_0"),
        ("mert -d 8 -F f -S s -i seven", "seven"),
        ("mert -d 8 -F f -S s -o LM1_0", "LM1_0"),
        ("pro -F f -S cut", "cut: line 31"),
        ("pro -F f -F f -S s", "in pairs"),
        ("pro", "no data files"),
        ("kbmira -F f -S s -d seven", "7 weights"),
        ("kbmira --type hypergraph", "give --hgdir"),
        ("kbmira --type lattice", "nbest, hypergraph"),
        ("megam binary f", "one use of MegaM"),
    ];
    for (call, cause) in cases {
        sandbox.run(&format!("pmo {call}")).refused(&[cause]);
    }
}
