//! What a paper needs of `pmo compare`: one baseline, honest captions, and no idle test decodes.

use crate::compare::{SYSTEM, TEST_SET, rows, system};
use crate::peers::number;
use crate::test_sets::assert_close;
use crate::tiny;

#[test]
fn a_baseline_is_the_only_system_that_the_others_are_tested_against() {
    let sandbox = tiny::system();
    let compare = format!(
        "pmo compare {} {TEST_SET} --methods pmo-pro,pro,mira --runs 1 --decodes 2 --working-dir c",
        tiny::SYSTEM
    );
    sandbox
        .run(&format!("{compare} --baseline mert"))
        .refused(&["`mert`", "pmo-pro, pro, mira"]);
    assert_eq!(sandbox.read("calls"), "");

    let printed = sandbox
        .run(&format!("{compare} --baseline PRO"))
        .ok()
        .stdout;
    assert!(printed.contains("BLEU on test, against pro: "), "{printed}");
    let report = sandbox.run("pmo report c --json").json();
    assert_eq!(report["answer"]["baseline"], "pro");
    let score = |system| number(&rows(&report, "results", &[("system", system)])[0]["test bleu"]);
    let others = ["untuned", "pmo-pro", "mira"];
    assert_eq!(rows(&report, "pairs", &[]).len(), 2 * others.len());
    for (position, system) in others.into_iter().enumerate() {
        let wanted = [("system", system), ("against", "pro"), ("metric", "bleu")];
        let pair = rows(&report, "pairs", &wanted)[0];
        let answer = &report["answer"]["sets"][0]["against_baseline"][position];
        assert_close(&pair["difference"], &(score(system) - score("pro")).into());
        assert_close(&answer["changes"][0], &pair["difference"]);
        assert_eq!(answer["p"][0], pair["p"]);
    }
    let caption = sandbox.read("c/report/results-float.tex");
    assert!(
        caption.contains("6 tests on a set, all against pro."),
        "{caption}"
    );
    // Four sentences cannot show a significant difference.
    assert!(
        caption.contains("No system is significantly better than pro."),
        "{caption}"
    );
}

#[test]
fn a_caption_names_the_methods_that_have_corrections_and_the_table_has_their_length() {
    let sandbox = tiny::system();
    let compare = format!(
        "pmo compare {} --methods online,pro --runs 1 --decodes 2",
        tiny::SYSTEM
    );
    let report = sandbox
        .run(&format!("{compare} --working-dir c --json"))
        .json();
    for table in ["results", "pairs", "scores"] {
        let caption = sandbox.read(&format!("c/report/{table}-float.tex"));
        assert!(
            caption.contains("textbook form were on for pro."),
            "{caption}"
        );
    }
    let points = sandbox.points("c/runs/pro-1");
    let selected = points
        .iter()
        .find(|point| point["selected"] == true)
        .unwrap();
    let row = rows(&report, "results", &[("system", "pro")])[0];
    assert_eq!(row["dev length"], selected["length_ratio"]);

    sandbox
        .run(&format!("{compare} --textbook --working-dir plain"))
        .ok();
    assert!(
        !sandbox
            .read("plain/report/results-float.tex")
            .contains("corrections")
    );
}

#[test]
fn only_the_reported_points_translate_a_test_set_unless_the_frontier_is_asked_for() {
    let sandbox = system();
    let compare = format!(
        "pmo compare {SYSTEM} {TEST_SET} --methods online --runs 1 --decodes 3 --select 1 --json"
    );
    let test_decodes = || sandbox.read("calls").matches("10 sentences").count();
    let brief = sandbox.run(&compare).json();
    assert_eq!(test_decodes(), 2);
    assert_eq!(brief["answer"]["finished"], true);
    assert!(brief["hypervolume"][0]["test mean"].is_null());

    let whole = sandbox.run(&format!("{compare} --test-frontier")).json();
    let points = sandbox.points("pmo-comparison/runs/online-1");
    let tested = points.iter().filter(|point| {
        point["pareto"] == true || point["selected"] == true || point["iteration"] == 0
    });
    assert_eq!(test_decodes(), tested.count());
    assert!(test_decodes() > 2);
    assert!(whole["hypervolume"][0]["test mean"].is_number());
    assert_eq!(whole["results"], brief["results"]);
    // The comparison keeps what it has paid for.
    assert_eq!(sandbox.run(&compare).json(), whole);
}
