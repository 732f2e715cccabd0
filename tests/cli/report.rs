//! `pmo report`.

use crate::compare::{SYSTEM, system};
use crate::report_samples as samples;
use crate::rerank::{JSON_LINES, LEARN, lists};
use crate::support::Sandbox;

fn figures(sandbox: &Sandbox, folder: &str) -> String {
    sandbox
        .run(&format!(
            "cd {folder}; LC_ALL=C ls *.svg | grep -v close | sed s/.svg// | xargs"
        ))
        .ok()
        .stdout
}

#[test]
fn a_run_ends_with_a_report_that_can_be_made_again() {
    let sandbox = system();
    sandbox
        .run(&format!(
            "pmo tune {SYSTEM} --decodes 3 --metrics bleu,ribes,ter --working-dir work"
        ))
        .ok();
    assert_eq!(
        figures(&sandbox, "work/report"),
        "correlation-1-2 correlation-1-3 correlation-2-3 curve-1-2 curve-1-3 curve-2-3 \
         frontier-dev-1-2 frontier-dev-1-3 \
         frontier-dev-2-3 frontier-size hypervolume learning-1 learning-2 learning-3 length time\n"
    );
    assert!(
        sandbox
            .read("work/report/frontier-dev-1-3.svg")
            .contains("TER (lower is better)")
    );
    sandbox
        .run(
            "rm decoder dev.* pool.*; mv work moved; pmo report moved -o again && diff -r \
             moved/report again",
        )
        .ok();
    let page = sandbox.read("again/index.html");
    assert!(!page.contains("NaN"));
    assert!(!page.contains("src="));
    for link in page
        .split("<a href=\"")
        .skip(1)
        .map(|rest| rest.split('"').next().unwrap())
    {
        assert!(
            link.starts_with('#') || sandbox.path("again").join(link).exists(),
            "{link}"
        );
    }
}

#[test]
fn a_report_replaces_the_files_of_the_last_and_no_others() {
    let sandbox = lists(JSON_LINES);
    sandbox
        .run(&format!(
            "{LEARN} --folds 0 --metrics bleu,chrf,ter; touch work/report/{{notes.md,mine.svg}}"
        ))
        .ok();
    sandbox
        .run(
            "pmo rerank --nbest dev.list --refs dev.ref --metrics bleu --decodes 1 \
             --working-dir one",
        )
        .ok();
    sandbox.run("pmo report one -o work/report").ok();
    assert_eq!(
        figures(&sandbox, "work/report"),
        figures(&sandbox, "one/report").replace("length", "length mine")
    );
    assert!(sandbox.path("work/report/notes.md").exists());
    sandbox
        .run("rm work/report/{notes.md,mine.svg}; diff <(ls work/report) <(ls one/report)")
        .ok();
    sandbox
        .run("pmo report .")
        .refused(&["not the working directory"]);
}

#[test]
fn a_test_set_gets_a_figure_of_its_own() {
    assert!(figures(&samples::comparison(), "c/report").contains("frontier-test-1-2"));
}

#[test]
fn markup_and_formulas_are_escaped_in_a_reports_files() {
    let sandbox = samples::with_markup();
    assert!(
        sandbox
            .read("c/report/scores.csv")
            .contains("\"'=path</script>")
    );
    for folder in ["work", "c"] {
        assert!(
            !sandbox
                .read(&format!("{folder}/report/index.html"))
                .contains("<script>injected")
        );
    }
}

#[test]
fn letters_that_the_pdf_font_lacks_are_named() {
    let sandbox = lists(JSON_LINES);
    let outcome = sandbox
        .run(&format!(
            "{LEARN} && cp -r work b && pmo compare жук=work 犬=b --working-dir c"
        ))
        .ok();
    assert!(
        outcome.stderr.contains("boxes for the letters 犬,"),
        "{}",
        outcome.stderr
    );
    assert!(
        sandbox
            .read("c/report/frontier-dev-1-2.svg")
            .contains(">犬</text>")
    );
}
