//! Every optimiser with every objective, on the bundled example.

use crate::support::{EXAMPLE, Sandbox};

const OPTIMIZERS: [&str; 5] = ["ranksvm", "pro", "mert", "mira", "expected"];

/// The scores of each decode.
fn tune(sandbox: &Sandbox, options: &str) -> Vec<Vec<f64>> {
    sandbox
        .run(&format!(
            "rm -rf work; pmo tune {EXAMPLE} --strategy paper --working-dir work --nbest 50 \
             {options}"
        ))
        .ok();
    sandbox.scores("work")
}

#[test]
fn each_optimiser_improves_each_linear_objective() {
    let sandbox = Sandbox::with_small_example(40);
    let objectives = [
        ("--metrics bleu", [1.0, 0.0]),
        ("--metrics bleu --textbook", [1.0, 0.0]),
        ("--metrics ter", [-1.0, 0.0]),
        (
            "--metrics bleu,ribes --objective linear --preference 0.3,0.7",
            [0.3, 0.7],
        ),
    ];
    for optimizer in OPTIMIZERS {
        for (objective, shares) in objectives {
            let merit = |scores: &Vec<f64>| {
                scores
                    .iter()
                    .zip(shares)
                    .map(|(score, share)| score * share)
                    .sum::<f64>()
            };
            let merits: Vec<f64> = tune(
                &sandbox,
                &format!("--optimizer {optimizer} {objective} --iterations 2"),
            )
            .iter()
            .map(merit)
            .collect();
            assert!(
                merits.iter().any(|&merit| merit > merits[0] + 0.02),
                "{optimizer} {objective}: {merits:?}"
            );
        }
    }
}

#[test]
fn each_optimiser_dominates_the_start_with_each_kind_of_pareto_labels() {
    let sandbox = Sandbox::with_small_example(80);
    for optimizer in OPTIMIZERS {
        for labels in ["soft", "hard", "layers", "weighted --preference 0.7,0.3"] {
            let scores = tune(
                &sandbox,
                &format!(
                    "--metrics bleu,ribes --optimizer {optimizer} --labels {labels} --iterations 3"
                ),
            );
            let dominates = |point: &Vec<f64>| {
                point[0] > scores[0][0] + 0.005 && point[1] > scores[0][1] + 0.005
            };
            assert!(
                scores.iter().any(dominates),
                "{optimizer} {labels}: {scores:?}"
            );
        }
    }
}

#[test]
fn the_length_search_lengthens_the_short_output_of_ranking() {
    let sandbox = Sandbox::with_example();
    let [corrected, textbook] = ["", "--textbook"].map(|form| {
        tune(
            &sandbox,
            &format!("--metrics bleu --optimizer ranksvm {form} --iterations 2"),
        );
        let last = sandbox.run("pmo frontier work --json").json()["points"][2].take();
        (
            last["length_ratio"].as_f64().unwrap(),
            last["scores"][0].as_f64().unwrap(),
        )
    });
    assert!(
        corrected.0 > textbook.0,
        "{corrected:?} against {textbook:?}"
    );
    assert!(
        corrected.1 > textbook.1,
        "{corrected:?} against {textbook:?}"
    );
}
