//! `pmo report`.

use crate::compare::{SYSTEM, TEST_SET, system};
use crate::peers::python;
use crate::rerank::{JSON_LINES, LEARN, lists};
use crate::support::{Outcome, SWEEP, Sandbox, required};
use serde_json::{Value, json};

const MARKUP: &str = "</script><script>injected=1</script><img/src=x><!--\"'&amp;";

fn figures(sandbox: &Sandbox, folder: &str) -> String {
    sandbox.run(&format!("cd {folder}; LC_ALL=C ls *.svg | grep -v close | sed s/.svg// | xargs")).ok().stdout
}

/// What a reader saw, after the checks that hold for every page.
fn browse(sandbox: &Sandbox, page: &str) -> Value {
    let seen = Outcome::of(python("browser.py").arg(required("PMO_TEST_CHROMIUM")).arg(sandbox.path(page))).json();
    let expected = json!({
        "problems": [], "requests": [], "injected": false, "scripts": 2, "images": 0, "broken_figures": 0, "narrow_overflow": 0,
    });
    expected.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(seen[key], *value, "{key}"));
    assert!(seen["sentences_of_one_point"].as_str().unwrap().contains("score alike"));
    seen
}

#[test]
fn a_run_ends_with_a_report_that_can_be_made_again() {
    let sandbox = system();
    sandbox.run(&format!("pmo tune {SYSTEM} {SWEEP} --decodes 3 --metrics bleu,ribes,ter --working-dir work")).ok();
    assert_eq!(
        figures(&sandbox, "work/report"),
        "correlation-1-2 correlation-1-3 correlation-2-3 frontier-dev-1-2 frontier-dev-1-3 frontier-dev-2-3 \
         frontier-size hypervolume learning-1 learning-2 learning-3 length time\n"
    );
    assert!(sandbox.read("work/report/frontier-dev-1-3.svg").contains("TER (lower is better)"));
    sandbox.run("rm decoder dev.* pool.*; mv work moved; pmo report moved -o again && diff -r moved/report again").ok();
    let page = sandbox.read("again/index.html");
    assert!(!page.contains("NaN") && !page.contains("src="));
    for link in page.split("<a href=\"").skip(1).map(|rest| rest.split('"').next().unwrap()) {
        assert!(link.starts_with('#') || sandbox.path("again").join(link).exists(), "{link}");
    }
}

#[test]
fn a_report_replaces_the_files_of_the_last_and_no_others() {
    let sandbox = lists(JSON_LINES);
    sandbox.run(&format!("{LEARN} --folds 0 --metrics bleu,chrf,ter; touch work/report/{{notes.md,mine.svg}}")).ok();
    sandbox
        .run(&format!(
            "pmo rerank --nbest dev.list --refs dev.ref --metrics bleu {SWEEP} --decodes 1 --working-dir one"
        ))
        .ok();
    sandbox.run("pmo report one -o work/report").ok();
    assert_eq!(figures(&sandbox, "work/report"), figures(&sandbox, "one/report").replace("length", "length mine"));
    assert!(sandbox.path("work/report/notes.md").exists());
    sandbox.run("pmo report .").refused(&["not the working directory"]);
}

fn comparison_with_a_test_set() -> Sandbox {
    let sandbox = system();
    let options = "--methods pmo-pro,pro --runs 2 --decodes 3 --working-dir c";
    sandbox.run(&format!("pmo compare {SYSTEM} {TEST_SET} {options}")).ok();
    sandbox
}

#[test]
fn a_test_set_gets_a_figure_of_its_own() {
    assert!(figures(&comparison_with_a_test_set(), "c/report").contains("frontier-test-1-2"));
}

#[test]
#[ignore = "needs PMO_TEST_CHROMIUM and PMO_TEST_PYTHON"]
fn pointing_at_a_decode_shows_its_scores_weights_and_config() {
    let sandbox = comparison_with_a_test_set();
    let seen = browse(&sandbox, "c/report/index.html");
    let pointed = seen["pointed"].as_array().unwrap();
    assert!(pointed.len() >= 2, "{pointed:?}");
    for mark in pointed {
        let key: Vec<usize> = mark["key"].as_str().unwrap().split('-').map(|part| part.parse().unwrap()).collect();
        let (method, run, iteration) = (["pmo-pro", "pro"][key[0]], key[1], key[2]);
        let (folder, detail) = (format!("c/runs/{method}-{run}"), mark["detail"].as_str().unwrap());
        let scores = &sandbox.scores(&folder)[iteration];
        sandbox.run(&format!("pmo frontier {folder} --select {iteration} -o chosen.ini")).ok();
        let expected = [
            format!("{method} run {run}, iteration {iteration}"),
            format!("{:.2}", 100.0 * scores[0]),
            format!("{:.2}", 100.0 * scores[1]),
            "TranslationModel0_3".to_owned(),
            sandbox.weights("chosen.ini").trim().to_owned(),
        ];
        expected.iter().for_each(|text| assert!(detail.contains(text), "no `{text}` in: {detail}"));
    }
}

/// A run in `work` and a comparison in `c`, with markup in every text that a user supplies.
fn reports_with_markup() -> Sandbox {
    let sandbox = lists(|e| {
        let features = json!({ format!("feature{MARKUP}"): e.signal, "b": e.noise });
        json!({ "id": e.id, "text": format!("{} hypothesis{MARKUP}", e.text), "features": features }).to_string()
    });
    sandbox.write("dev.src", format!("source{MARKUP}\n").repeat(30));
    sandbox.write("dev.ref", sandbox.read("dev.ref").replace('\n', &format!(" reference{MARKUP}\n")));
    sandbox.write("name", format!("=path{MARKUP}\u{1}"));
    sandbox.run(&format!("{LEARN} --source dev.src")).ok();
    sandbox
        .run(r#"mkdir -p "$(cat name)"; cp -r work/. "$(cat name)"; pmo compare work "$(cat name)" --working-dir c"#)
        .ok();
    sandbox
}

#[test]
fn markup_and_formulas_are_escaped_in_a_reports_files() {
    let sandbox = reports_with_markup();
    assert!(sandbox.read("c/report/scores.csv").contains("\"'=path</script>"));
    for folder in ["work", "c"] {
        assert!(!sandbox.read(&format!("{folder}/report/index.html")).contains("<script>injected"));
    }
}

#[test]
#[ignore = "needs PMO_TEST_CHROMIUM and PMO_TEST_PYTHON"]
fn markup_in_sentences_features_and_names_stays_text() {
    let sandbox = reports_with_markup();
    for (page, kinds) in [("work", &["source", "reference", "hypothesis", "feature"][..]), ("c", &["path", "feature"])]
    {
        let seen = browse(&sandbox, &format!("{page}/report/index.html"));
        for kind in kinds {
            assert!(seen["text"].as_str().unwrap().contains(&format!("{kind}{MARKUP}")), "{kind}: {}", seen["text"]);
        }
    }
}

#[test]
#[ignore = "needs PMO_TEST_CHROMIUM and PMO_TEST_PYTHON"]
fn markup_in_a_config_stays_text() {
    let sandbox = system();
    sandbox.write("moses.ini", sandbox.read("moses.ini").replace("./lm.arpa.gz", MARKUP));
    sandbox.run(&format!("pmo tune {SYSTEM} {SWEEP} --decodes 2 --metrics bleu")).ok();
    let seen = browse(&sandbox, "pmo-work/report/index.html");
    assert!(seen["pointed"][0]["detail"].as_str().unwrap().contains(&format!("path={MARKUP}")));
}
