//! `pmo frontier`.

use crate::support::Sandbox;
use crate::tune::{assert_reproduces, decodes, rescore, small_system, tune};
use serde_json::{Value, json};

/// This chrF is mostly recall, so it pulls against TER.
const METRICS: &str = "--metrics chrf:beta=9,ter";

fn untuned() -> Sandbox {
    let sandbox = small_system();
    tune(
        &sandbox,
        "work",
        &format!("{METRICS} --strategy paper --decodes 1"),
    )
    .ok();
    sandbox
}

/// A run whose frontier has three distinct points, so that each kind of selection has another to
/// get wrong. The classic loop makes it, since it decodes every point.
fn with_a_wide_frontier() -> Sandbox {
    let sandbox = small_system();
    tune(
        &sandbox,
        "work",
        &format!("{METRICS} --strategy paper --optimizer pro --nbest 30 --decodes 7 --patience 0"),
    )
    .ok();
    sandbox
}

fn frontier(sandbox: &Sandbox, options: &str) -> Value {
    sandbox
        .run(&format!("pmo frontier work --json {options}"))
        .json()
}

fn selected(listed: &Value) -> Vec<usize> {
    let points = listed["points"].as_array().unwrap();
    (0..points.len())
        .filter(|&at| points[at]["selected"] == true)
        .collect()
}

#[test]
fn every_decode_is_listed_and_the_unbeaten_ones_are_marked() {
    let sandbox = with_a_wide_frontier();
    let listed = frontier(&sandbox, "");
    let scores = sandbox.scores("work");
    assert_eq!(listed["metrics"], json!(["chrf:beta=9", "ter"]));
    assert_eq!(scores.len(), 7);
    for (iteration, own) in scores.iter().enumerate() {
        let point = &listed["points"][iteration];
        let beaten = scores
            .iter()
            .any(|other| other[0] >= own[0] && other[1] <= own[1] && other != own);
        let repeats = scores[..iteration].contains(own);
        assert_eq!(point["iteration"], iteration);
        assert!(point["pareto"] == !beaten || repeats, "{listed}");
        assert!(point["selected"].is_boolean());
    }
    let marked = listed["points"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|point| point["pareto"] == true)
        .count();
    assert!((3..=5).contains(&marked), "{listed}");
    assert_reproduces(&sandbox, "work", METRICS);
    let [best] = selected(&listed)[..] else {
        panic!("{listed}")
    };
    assert!(scores.iter().all(|other| other[0] <= scores[best][0]));

    let table = sandbox.run("pmo frontier work --all").ok().stdout;
    assert!(
        scores
            .iter()
            .flatten()
            .all(|score| table.contains(&format!("{:.2}", 100.0 * score))),
        "{table}"
    );
    assert!(!sandbox.path("work/chosen.ini").exists());
}

#[test]
fn a_selection_writes_the_config_of_its_decode() {
    let sandbox = with_a_wide_frontier();
    let scores = sandbox.scores("work");
    let result = sandbox.read("work/moses.ini");
    let best = |merit: &dyn Fn(&[f64]) -> f64| {
        scores
            .iter()
            .max_by(|a, b| merit(a).total_cmp(&merit(b)))
            .unwrap()
    };
    let on_chrf = best(&|s| s[0]);
    let on_ter = best(&|s| -s[1]);
    let balanced = best(&|s| 0.3 * s[0] - 0.7 * s[1]);
    let candidates = [on_chrf, on_ter, balanced, &scores[0]];
    assert!(
        (1..4).all(|at| !candidates[..at].contains(&candidates[at])),
        "selections coincide: {scores:?}"
    );
    for (choice, expected) in [
        ("chrf", on_chrf),
        ("ter", on_ter),
        ("0.9,0.1", on_chrf),
        ("0.3,0.7", balanced),
        ("0.05,0.95", on_ter),
        // The balanced point is 1.44 chrF below the best, and 0.93 TER above the lowest.
        ("best TER within 1 chrF of the best", on_chrf),
        ("ter within 1.5 chrf", balanced),
        ("ter within 100 chrf", on_ter),
        ("chrf within 0.9 ter", on_ter),
        ("chrf within 1 ter", balanced),
        ("0", &scores[0]),
        ("last", &scores[6]),
    ] {
        let listed = frontier(&sandbox, &format!("--select '{choice}'"));
        assert_eq!(&scores[selected(&listed)[0]], expected, "{choice}");
        assert_eq!(
            rescore(&sandbox, "work/chosen.ini", "dev", METRICS),
            scores[selected(&listed)[0]],
            "{choice}"
        );
    }
    frontier(&sandbox, "--select last --output last.ini");
    assert_eq!(sandbox.read("last.ini"), sandbox.read("work/chosen.ini"));
    assert_eq!(sandbox.read("work/moses.ini"), result);

    tune(&sandbox, "work", "--continue --select ter").ok();
    assert_eq!(&rescore(&sandbox, "work/moses.ini", "dev", METRICS), on_ter);
}

#[test]
fn opposite_preferences_give_estimates_that_trade_one_metric_for_the_other() {
    let sandbox = with_a_wide_frontier();
    let [for_chrf, for_ter] = ["1,0", "0,1"].map(|preference| {
        let scores =
            frontier(&sandbox, &format!("--prefer {preference}"))["estimate"]["scores"].take();
        serde_json::from_value::<[f64; 2]>(scores).unwrap()
    });
    assert!(for_chrf[0] > for_ter[0], "{for_chrf:?} and {for_ter:?}");
    assert!(for_ter[1] < for_chrf[1], "{for_chrf:?} and {for_ter:?}");
}

#[test]
fn a_preference_is_an_estimate_until_it_is_verified() {
    let sandbox = untuned();
    let listed = frontier(&sandbox, "--prefer 0.7,0.3");
    assert_eq!(
        (
            &listed["estimate"]["estimated"],
            selected(&listed),
            decodes(&sandbox)
        ),
        (&json!(true), vec![], 1)
    );
    let merit = |scores: &[f64]| 0.7 * scores[0] - 0.3 * scores[1];
    let estimate: Vec<f64> = serde_json::from_value(listed["estimate"]["scores"].clone()).unwrap();
    assert!(
        merit(&estimate) > merit(&sandbox.scores("work")[0]),
        "{listed}"
    );
    assert!(
        sandbox
            .read("work/chosen.ini")
            .starts_with("# pmo: estimated, not decoded")
    );
    assert!(
        sandbox
            .run("pmo frontier work --prefer 0.7,0.3")
            .ok()
            .stdout
            .contains("estimated, not decoded")
    );
    let estimated = sandbox.weights("work/chosen.ini");

    let listed = frontier(&sandbox, "--prefer 0.7,0.3 --verify");
    let scores = sandbox.scores("work");
    let better = usize::from(merit(&scores[1]) > merit(&scores[0]));
    assert_eq!(
        (&listed["estimate"], selected(&listed), decodes(&sandbox)),
        (&Value::Null, vec![better], 2)
    );
    assert_eq!(
        rescore(&sandbox, "work/chosen.ini", "dev", METRICS),
        scores[better]
    );
    frontier(&sandbox, "--select 1");
    assert_eq!(sandbox.weights("work/chosen.ini"), estimated);
    assert_reproduces(&sandbox, "work", METRICS);
    tune(&sandbox, "work", "--continue --decodes 3").ok();
    assert_eq!(decodes(&sandbox), 3);
}

#[test]
fn mistakes_are_refused() {
    let sandbox = untuned();
    for (options, words) in [
        ("work --select tre", "did you mean `ter`"),
        ("work --select 7", "from 0 to 0"),
        ("work --prefer 1,1,1", "3 shares for 2 metrics"),
        ("work --verify", "--prefer"),
        (". --prefer 1,1 --verify", "not the working directory"),
    ] {
        sandbox
            .run(&format!("pmo frontier {options}"))
            .refused(&[words]);
    }
    sandbox
        .run("sed -i 's/^12$/6/' moses.ini; pmo frontier work --prefer 1,1 --verify")
        .refused(&["has changed"]);
    assert_eq!(decodes(&sandbox), 1);
}
