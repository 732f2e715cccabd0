//! These tests cover the ways in which `pmo mbr` asks a metric less, and sums that go by ranks.

use crate::mbr::{assert_close, scores};
use crate::peers::draws;
use crate::support::Sandbox;

/// The program `qe` prefers the text with the most letters `x`, and logs its requests.
fn with_estimator() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("list", "a b c\nx x x\nx x b\nx x x\nx a b\nx x b\nx x b\n");
    sandbox.script(
        "qe",
        r#"while read -r line; do [ -z "$line" ] && continue
           marks=${line//[^x]/}; echo "0.${#marks}"; echo "$line" >> asked; done"#,
    );
    sandbox
}

const ESTIMATE: &str = "pmo mbr --nbest list --lines-per-sentence 7 --external qe=./qe --quality";

#[test]
fn quality_estimation_asks_once_for_each_distinct_candidate() {
    let sandbox = with_estimator();
    let best = sandbox.run(&format!("{ESTIMATE} qe --json")).json();
    assert_eq!(best["position"], 1);
    assert_eq!(best["score"], 0.3);
    assert_eq!(sandbox.read("asked").lines().count(), 4);
    let lowest = sandbox.run(&format!("{ESTIMATE} qe:better=lower")).ok();
    assert_eq!(lowest.stdout, "a b c\n");
    sandbox
        .run(&format!("{ESTIMATE} chrf"))
        .refused(&["without a reference"]);
    sandbox
        .run(&format!("{ESTIMATE} qe --metric bleu"))
        .refused(&["add --keep"]);
}

#[test]
fn mbr_chooses_among_the_best_distinct_texts_with_their_repeats() {
    let sandbox = with_estimator();
    let options = ESTIMATE.replace("pmo mbr", "") + " qe --keep 2 --metric wer";
    let [twice, thrice] = [3.0 / 15.0, 2.0 / 15.0];
    assert_close(
        &scores(&sandbox, &options)[0],
        &[twice, thrice, twice, thrice, thrice],
    );
}

#[test]
fn pseudo_references_can_come_from_a_list_of_their_own() {
    let sandbox = Sandbox::new();
    sandbox.write("list", "a b\na c\nd e\nd f\n");
    sandbox.write("others", "a c\na c\nx c\nd e\nd e\nd e\n");
    let options = "--nbest list --lines-per-sentence 2 --metric wer --pseudo-refs others";
    let found = scores(&sandbox, &format!("{options} --pseudo-ref-lines 3"));
    assert_close(&found.concat(), &[2.0 / 3.0, 0.5 / 3.0, 0.0, 0.5]);
    sandbox
        .run(&format!("pmo mbr {options}"))
        .refused(&["more sentences", "--pseudo-ref-lines"]);
    sandbox
        .run(&format!("pmo mbr {options} --pseudo-ref-lines 6"))
        .refused(&["fewer sentences"]);
}

#[test]
fn separate_pseudo_references_count_by_their_own_probabilities() {
    let sandbox = Sandbox::new();
    sandbox.write("list", "0 ||| a\n0 ||| b\n");
    sandbox.write("others", "0 ||| a ||| lm= -1\n0 ||| b ||| lm= -2\n");
    let options = "--nbest list --metric wer --pseudo-refs others --weight-by lm";
    let share = 1.0 / (1.0 + (-1.0_f64).exp());
    assert_close(&scores(&sandbox, options)[0], &[1.0 - share, share]);
}

/// Writes so many sentences of 40 samples, which have more and more wrong words.
fn samples(sentences: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    let mut draw = draws(1);
    let mut list = String::new();
    for id in 0..sentences {
        for sample in 0..40 {
            list += &format!("{id} |||");
            for word in 0..8 {
                let is_wrong = draw() * 50.0 < f64::from((sample + 7) % 40);
                let word = if is_wrong { 10 + sample } else { word };
                list += &format!(" w{word}");
            }
            list += "\n";
        }
    }
    sandbox.write("list", list);
    sandbox
}

#[test]
fn pruning_and_drawing_ask_for_few_pairs_and_none_twice() {
    let sandbox = samples(1);
    sandbox.script(
        "utility",
        r#"while read -r line; do [ -z "$line" ] && continue
           right=${line//w[0-7][ \"]/%}; right=${right//[^%]/}
           printf '0.%02d\n' ${#right}; echo "$line" >> asked; done"#,
    );
    let ask = |options: &str| {
        let mbr = "pmo mbr --nbest list --external u=./utility --metric u";
        let pick = sandbox.run(&format!("rm -f asked; {mbr} {options}")).ok();
        assert_eq!(sandbox.run("sort asked | uniq -d").ok().stdout, "");
        (pick.stdout, sandbox.read("asked").lines().count())
    };
    let distinct = sandbox.run("sort -u list").ok().stdout.lines().count();
    for (options, references) in [("--prune", 8), ("--draw-refs 3", 3)] {
        let (pick, requests) = ask(options);
        assert_eq!(pick, "w0 w1 w2 w3 w4 w5 w6 w7\n");
        assert!(requests <= references * distinct, "{options}: {requests}");
    }
}

#[test]
fn pruning_picks_as_exact_mbr_does_where_the_winner_is_clear() {
    let sandbox = samples(3);
    let mbr = |options: &str| {
        let command = format!("pmo mbr --nbest list --metric wer {options}");
        sandbox.run(&command).ok().stdout
    };
    assert_eq!(mbr("--prune"), mbr(""));
}

#[test]
fn random_choices_follow_the_seed_and_not_the_threads() {
    let sandbox = samples(60);
    let mbr = |options: &str| {
        let command = "pmo mbr --nbest list --metric per --json --draw-refs 9 --prune";
        sandbox.run(&format!("{command} {options}")).ok().stdout
    };
    let first = mbr("--threads 1");
    assert_eq!(first, mbr("--threads 3"));
    assert_ne!(first, mbr("--seed 2"));
}

#[test]
fn a_sum_by_ranks_averages_the_ranks_of_its_terms() {
    let sandbox = Sandbox::new();
    sandbox.write("list", "a b c d\na b c e\nd c b a\nf g h i\nab cd\n");
    let list = "--nbest list --lines-per-sentence 5";
    let ranks = |metric: &str, sign: f64| {
        let means = scores(&sandbox, &format!("{list} --metric {metric}")).remove(0);
        let rank = |own: &f64| {
            let better = means.iter().filter(|mean| sign * (*mean - own) > 1e-9);
            let level = means.iter().filter(|mean| (*mean - own).abs() <= 1e-9);
            better.count() as f64 + (level.count() + 1) as f64 / 2.0
        };
        Vec::from_iter(means.iter().map(rank))
    };
    let pairs = ranks("chrf:beta=1", 1.0)
        .into_iter()
        .zip(ranks("per", -1.0));
    let expected: Vec<f64> = pairs.map(|(chrf, per)| 0.75 * chrf + 0.25 * per).collect();
    let options = format!("{list} --by-rank --metric '3*chrf:beta=1+per'");
    assert_close(&scores(&sandbox, &options)[0], &expected);
    sandbox
        .run(&format!("pmo mbr {list} --by-rank"))
        .refused(&["only one"]);
}
