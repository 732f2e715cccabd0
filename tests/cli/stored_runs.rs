//! Run directories of earlier releases open whole, and resume. The stored ones are never
//! regenerated.

use crate::support::{EXAMPLE, Sandbox, repository};
use crate::tiny::{self, DROP_IN, LIST, SYSTEM, TEST_SET};
use serde_json::Value;

fn stored_scores(sandbox: &Sandbox, folder: &str) -> Vec<Vec<f64>> {
    let manifest = sandbox.manifest(folder);
    let decodes = manifest["decodes"].as_array().unwrap().iter();
    decodes
        .map(|decode| serde_json::from_value(decode["scores"].clone()).unwrap())
        .collect()
}

/// Counts the points that are not estimates. A resumed run gains a curve, and decodes one of its
/// points.
fn decoded_points(sandbox: &Sandbox, folder: &str) -> usize {
    let points = sandbox.points(folder);
    let decoded = points.iter().filter(|point| point["estimated"] == false);
    decoded.count()
}

#[test]
fn a_run_of_format_1_opens_and_resumes() {
    let sandbox = with_run_of_format(1);
    let stored = stored_scores(&sandbox, "work");
    assert_eq!(stored.len(), 4);
    assert_eq!(sandbox.scores("work"), stored);
    assert_eq!(sandbox.points("work")[3]["origin"], "sweep 0.10,0.90");
    sandbox
        .run("pmo report work && pmo frontier work --select 3 && test -s work/chosen.ini")
        .ok();

    // Resuming scores the stored hypotheses again.
    sandbox
        .run(&format!(
            "pmo tune {EXAMPLE} --continue --decodes 5 --working-dir work"
        ))
        .ok();
    let resumed = sandbox.scores("work");
    assert_eq!((resumed.len(), &resumed[..4]), (11, &stored[..]));
    assert_eq!(decoded_points(&sandbox, "work"), 5);
}

/// Gives the tiny system, with a directory of each kind in this format.
fn with_directories_of_format(format: u32) -> Sandbox {
    let sandbox = tiny::system();
    let archive = repository(&format!("testdata/directories-format-{format}.tar.gz"));
    sandbox
        .run(&format!("tar xzf '{}'", archive.display()))
        .ok();
    sandbox
}

/// Gives the example's first sentences, with a run of this format in `work`.
fn with_run_of_format(format: u32) -> Sandbox {
    let sandbox = Sandbox::with_small_example(20);
    let run = repository(&format!("testdata/run-format-{format}"));
    sandbox.run(&format!("cp -r '{}' work", run.display())).ok();
    sandbox
}

#[test]
fn each_kind_of_run_of_format_1_reports_resumes_and_gains_checksums() {
    let sandbox = with_directories_of_format(1);
    let commands = [
        format!("pmo tune {SYSTEM}"),
        format!("pmo rerank {LIST} --folds 2"),
        DROP_IN.to_owned(),
    ];
    for (command, folder) in commands.iter().zip(["tune", "rerank", "drop-in"]) {
        let stored = sandbox.scores(folder);
        let resume = format!("{command} --continue --decodes 4 --working-dir {folder}");
        let outcome = sandbox
            .run(&format!(
                "cp -a {folder} old-{folder} && pmo report old-{folder} && {resume}"
            ))
            .ok();
        assert!(
            (outcome.stdout + &outcome.stderr).contains("report/index.html"),
            "{folder}"
        );
        let resumed = sandbox.scores(folder);
        assert!(resumed.len() > stored.len(), "{folder}: {resumed:?}");
        assert!(resumed.starts_with(&stored), "{folder}: {resumed:?}");
        sandbox
            .run(&format!(
                "! ls {folder}/*previous* && echo >> {folder}/pmo-state/decodes/1.weights.json"
            ))
            .ok();
        sandbox
            .run(&resume)
            .refused(&["1.weights.json", "whole up to iteration 0"]);
    }
}

#[test]
fn a_run_of_format_1_is_repaired_and_its_edited_result_is_kept() {
    let sandbox = with_directories_of_format(1);
    let stored = sandbox.scores("tune");
    let resume = format!("pmo tune {SYSTEM} --continue --working-dir tune");
    sandbox
        .run(&format!(
            "truncate -s 9 tune/pmo-state/decodes/2.best.bin.gz && {resume}"
        ))
        .refused(&["up to iteration 1"]);
    sandbox
        .run(&format!(
            "echo '# mine' >> tune/moses.ini && {resume} --repair"
        ))
        .refused(&["moses.ini", "not replaced"]);
    sandbox.run(&format!("rm tune/moses.ini && {resume}")).ok();
    let repaired = sandbox.scores("tune");
    assert_eq!((repaired.len(), &repaired[..2]), (6, &stored[..2]));
    assert_eq!(decoded_points(&sandbox, "tune"), 3);
}

#[test]
fn a_comparison_of_format_1_keeps_its_decodes_and_its_test_set() {
    let sandbox = with_directories_of_format(1);
    let stored: Value = serde_json::from_str(&sandbox.read("compare/report/scores.json")).unwrap();
    assert!(stored[0]["test bleu"].is_number());
    let scores_of = |command: &str| {
        let mut scores = sandbox.run(command).json()["scores"].take();
        // The table has gained these columns since.
        for row in scores.as_array_mut().unwrap() {
            for column in ["dev length", "dev length sd", "estimated"] {
                row.as_object_mut().unwrap().remove(column).unwrap();
            }
        }
        scores
    };
    assert_eq!(scores_of("pmo report compare --json"), stored);
    // The stored decoder is not here, so the stored translations must serve.
    // The config is read for its input type.
    let copy = r#"cp -a compare c &&
        sed -i "s|/tmp/example/moses.ini|$PWD/moses.ini|" c/runs/*/pmo-state/run.json"#;
    let as_finished =
        format!("{copy} && pmo compare pmo-pro=c/runs/pmo-pro-1 {TEST_SET} --working-dir c --json");
    // The run was made by another user, which does no harm as long as its decoder is not called.
    assert_eq!(scores_of(&as_finished), stored);
    sandbox
        .run("rm $(ls c/pmo-state/test/*.txt | head -n 1)")
        .ok();
    sandbox
        .run(&format!(
            "pmo compare pmo-pro=c/runs/pmo-pro-1 {TEST_SET} --working-dir c --repair"
        ))
        .refused(&["./decoder", "--waive foreign-commands"]);
    let resume = format!(
        "pmo compare {SYSTEM} {TEST_SET} --methods pmo-pro --runs 1 --working-dir compare --json"
    );
    assert_eq!(scores_of(&format!("{resume} --decodes 2")), stored);
    assert_eq!(
        sandbox.run(&format!("{resume} --decodes 3")).json()["hypervolume"][0]["decodes"],
        3
    );
}

#[test]
fn a_comparison_with_a_sweep_keeps_it_and_goes_on_with_it() {
    let sandbox = with_directories_of_format(1);
    // The stored run `tune` is a sweep, and format 1 has no checksums that forbid moving it in.
    let stored = sandbox.scores("tune");
    sandbox.run("mv tune compare/runs/sweep-1").ok();
    let path = "compare/pmo-state/comparison.json";
    let mut manifest: Value = serde_json::from_str(&sandbox.read(path)).unwrap();
    let entry = serde_json::json!({ "method": "sweep", "folder": "runs/sweep-1" });
    manifest["entries"].as_array_mut().unwrap().push(entry);
    sandbox.write(path, manifest.to_string());
    let report = sandbox.run("pmo report compare").ok().stdout;
    assert!(report.contains("sweep"), "{report}");

    let command = format!("pmo compare {SYSTEM} --runs 1 --decodes 4");
    for methods in ["--methods sweep,pmo-pro", ""] {
        let resume = format!("{command} {methods} --working-dir compare");
        let report = sandbox.run(&resume).ok().stdout;
        assert!(report.contains("sweep"), "{report}");
        let resumed = sandbox.scores("compare/runs/sweep-1");
        assert!(resumed.len() > stored.len(), "{resumed:?}");
        assert!(resumed.starts_with(&stored), "{resumed:?}");
    }
    assert!(!sandbox.path("compare/runs/online-1").exists());
    sandbox
        .run(&format!("{command} --methods sweep --working-dir fresh"))
        .refused(&["no method `sweep`", "online"]);
}

#[test]
fn a_report_takes_over_only_the_files_that_format_1_wrote() {
    let sandbox = with_directories_of_format(1);
    sandbox
        .run("cd tune/report && echo mine > results.tex && touch -r index.html results.tex")
        .ok();
    sandbox
        .run("pmo report tune && grep mine tune/report/results.tex")
        .ok();
    // A glob leaves the record of written files behind.
    sandbox
        .run("mkdir paper && cp tune/report/* paper && pmo report tune -o paper")
        .refused(&["not replaced"]);
    assert_eq!(sandbox.read("paper/results.tex"), "mine\n");
}

#[test]
fn a_run_of_format_2_opens_and_resumes() {
    let sandbox = with_run_of_format(2);
    let stored = stored_scores(&sandbox, "work");
    // One of the four decodes was made in batches.
    assert_eq!((stored.len(), &sandbox.scores("work")), (3, &stored));
    sandbox
        .run("pmo report work && pmo frontier work --select 2 && test -s work/chosen.ini")
        .ok();
    sandbox
        .run(&format!(
            "pmo tune {EXAMPLE} --continue --decodes 5 --working-dir work"
        ))
        .ok();
    let resumed = sandbox.scores("work");
    assert_eq!((resumed.len(), &resumed[..3]), (10, &stored[..]));
    assert_eq!(decoded_points(&sandbox, "work"), 4);
}

/// Splits a CSV table into its columns, each of which starts with its heading.
fn columns(table: &str) -> Vec<Vec<String>> {
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .from_reader(table.as_bytes());
    let rows: Vec<csv::StringRecord> = reader.records().map(Result::unwrap).collect();
    let column = |at: usize| rows.iter().map(|row| row[at].to_owned()).collect();
    (0..rows[0].len()).map(column).collect()
}

#[test]
fn each_kind_of_directory_of_format_2_gives_its_stored_tables_and_resumes() {
    let sandbox = with_directories_of_format(2);
    let compare = format!("pmo compare {SYSTEM} {TEST_SET} --methods online,pro --runs 1");
    for (folder, command) in [
        ("tune", format!("pmo tune {SYSTEM} {TEST_SET}")),
        (
            "rerank",
            format!("pmo rerank {LIST} --test-nbest test.list --test-refs test.ref"),
        ),
        (
            "template-run",
            "pmo tune --source dev.src --refs dev.ref --weights start.weights --decoder \
             './template {weights} {nbest}'"
                .into(),
        ),
        ("drop-in", DROP_IN.to_owned()),
        ("compare", compare),
    ] {
        sandbox
            .run(&format!(
                "cp -a {folder}/report stored-{folder} && pmo report {folder} -o new-{folder}"
            ))
            .ok();
        for path in sandbox
            .run(&format!("ls stored-{folder}/*.csv"))
            .ok()
            .stdout
            .lines()
        {
            // The table `tests` is gone, since `pairs` has every pair.
            if path.ends_with("/tests.csv") {
                continue;
            }
            let new_path = path.replace("stored-", "new-").replace("outlook", "oracle");
            // A table may gain columns, as a reranker's frontier has gained its forecast.
            let new_columns = columns(&sandbox.read(&new_path));
            for mut column in columns(&sandbox.read(path)) {
                // The changelog gives these columns' new names.
                if path.ends_with("hypervolume.csv") {
                    column[0] = column[0].replace(" sd", " mean sd");
                }
                // A bootstrap's figures depend on its resamples, of which there are now more.
                if ["95% from", "95% to", "p", "p uncorrected"].contains(&column[0].as_str()) {
                    let new = new_columns.iter().find(|new| new[0] == column[0]).unwrap();
                    for (old, new) in column.iter().zip(new).skip(1) {
                        let change = old.parse::<f64>().unwrap() - new.parse::<f64>().unwrap();
                        assert!(change.abs() < 0.03, "{path}: {old} became {new}");
                    }
                    continue;
                }
                assert!(
                    new_columns.contains(&column),
                    "{path}: {column:?} in {new_columns:?}"
                );
            }
        }
        let run = if folder == "compare" {
            "compare/runs/pro-1"
        } else {
            folder
        };
        let stored = stored_scores(&sandbox, run);
        sandbox
            .run(&format!(
                "{command} --continue --decodes 4 --working-dir {folder}"
            ))
            .ok();
        let resumed = sandbox.scores(run);
        assert!(resumed.len() > stored.len(), "{folder}: {resumed:?}");
        assert!(resumed.starts_with(&stored), "{folder}: {resumed:?}");
    }
}

#[test]
fn the_test_set_of_format_2_leaves_the_manifest_only_when_the_run_is_resumed() {
    let sandbox = with_directories_of_format(2);
    let sources = sandbox.read("test.src");
    let sentence = sources.lines().next().unwrap();
    let manifest = "tune/pmo-state/run.json";
    sandbox
        .run("cp -a tune/pmo-state before && pmo report tune && diff -r before tune/pmo-state")
        .ok();
    assert!(sandbox.read(manifest).contains(sentence));
    sandbox
        .run(&format!("pmo tune {SYSTEM} --continue --working-dir tune"))
        .ok();
    assert!(!sandbox.read(manifest).contains(sentence));
    assert_eq!(
        sandbox.read("tune/test.out").lines().count(),
        sources.lines().count()
    );
}

#[test]
fn a_stored_reranker_chooses_as_it_did() {
    for format in [2, 3] {
        let sandbox = with_directories_of_format(format);
        for weights in ["rerank", "rerank/weights.json"] {
            let applied = sandbox
                .run(&format!("pmo rerank --apply {weights} --nbest test.list"))
                .ok()
                .stdout;
            assert_eq!(applied, sandbox.read("rerank/test.out"));
        }
    }
}

/// Reads a table of the report that an earlier release wrote.
fn stored_table(sandbox: &Sandbox, folder: &str, name: &str) -> Vec<Value> {
    serde_json::from_str(&sandbox.read(&format!("{folder}/report/{name}.json"))).unwrap()
}

#[test]
fn a_stored_sweep_opens_whole_and_goes_on_under_the_default() {
    for sandbox in [with_directories_of_format(1), with_directories_of_format(2)] {
        let tune = format!("pmo tune {SYSTEM}");
        let mut rerank = format!("pmo rerank {LIST}");
        // Format 2's reranker has a test list, which has moved here.
        if sandbox.path("test.list").exists() {
            rerank += " --test-nbest test.list --test-refs test.ref";
        }
        for (folder, command) in [("tune", tune), ("rerank", rerank)] {
            let strategy = || sandbox.manifest(folder)["settings"]["method"]["strategy"].take();
            assert_eq!(strategy(), "sweep");
            let stored = stored_scores(&sandbox, folder);
            assert_eq!(sandbox.scores(folder), stored, "{folder}");

            let points = sandbox.points(folder);
            let origins: Vec<&Value> = points.iter().map(|point| &point["origin"]).collect();
            assert_eq!(origins, ["start", "fit", "fit, then length search"]);
            let rows = stored_table(&sandbox, folder, "frontier");
            let is_result = |row: &&Value| row.to_string().contains("selected");
            let stored_result = rows.iter().find(is_result).unwrap();
            let result = points
                .iter()
                .find(|point| point["selected"] == true)
                .unwrap();
            assert_eq!(result["iteration"], stored_result["iteration"], "{folder}");

            let resume = format!("{command} --continue --decodes 6 --working-dir {folder}");
            sandbox.run(&resume).ok();
            assert_eq!(strategy(), "online");
            let resumed = sandbox.scores(folder);
            assert!(resumed.len() > stored.len(), "{folder}: {resumed:?}");
            assert!(resumed.starts_with(&stored), "{folder}: {resumed:?}");
        }
    }
}

#[test]
fn a_stored_sweep_of_a_list_keeps_its_cross_validated_scores() {
    for sandbox in [with_directories_of_format(1), with_directories_of_format(2)] {
        let outlook = sandbox.read("rerank/pmo-state/outlook.json");
        let outlook: Value = serde_json::from_str(&outlook).unwrap();
        let points = sandbox.points("rerank");
        let result = points
            .iter()
            .find(|point| point["selected"] == true)
            .unwrap();
        assert_eq!(result["expected"]["scores"], outlook["cross_validated"]);
    }
}

#[test]
fn a_run_of_format_3_opens_and_resumes() {
    let sandbox = with_run_of_format(3);
    let stored = stored_scores(&sandbox, "work");
    assert_eq!(sandbox.scores("work"), stored);
    assert_eq!((stored.len(), decoded_points(&sandbox, "work")), (8, 2));
    sandbox
        .run("pmo report work && pmo frontier work --select 2 && test -s work/chosen.ini")
        .ok();
    let resume = format!("pmo tune {EXAMPLE} --continue --decodes 6 --working-dir work");
    sandbox.run(&resume).ok();
    let resumed = sandbox.scores("work");
    assert!(resumed.len() > stored.len(), "{resumed:?}");
    assert_eq!(resumed[..2], stored[..2]);
}

#[test]
fn each_kind_of_directory_of_format_3_gives_its_stored_tables_and_resumes() {
    let sandbox = with_directories_of_format(3);
    let template = "pmo tune --source dev.src --refs dev.ref --weights start.weights \
                    --decoder './template {weights} {nbest}'";
    let domains = "pmo tune --source first=first.src --refs first=first.ref \
                   --source second=second.src --refs second=second.ref \
                   --decoder ./decoder --config moses.ini --nbest 8";
    let sampled = "pmo tune --source dev.src --refs dev.ref --decoder ./decoder \
                   --config moses.ini --external size=./size --patience 0";
    let compare = format!("pmo compare {SYSTEM} {TEST_SET} --methods online,pro --runs 1");
    for (folder, command) in [
        ("tune", format!("pmo tune {SYSTEM} {TEST_SET}")),
        ("template-run", template.to_owned()),
        ("drop-in", DROP_IN.to_owned()),
        ("domains", domains.to_owned()),
        ("sampled", sampled.to_owned()),
        ("compare", compare),
    ] {
        assert_report_has_stored_tables(&sandbox, folder);
        let run = if folder == "compare" {
            "compare/runs/online-1"
        } else {
            folder
        };
        let batches = || sandbox.manifest(run)["batches"].as_array().unwrap().clone();
        let stored = batches();
        let resume = format!("{command} --continue --decodes 6 --working-dir {folder}");
        sandbox.run(&resume).ok();
        let resumed = batches();
        assert!(resumed.len() > stored.len(), "{folder}: {resumed:?}");
        assert!(resumed.starts_with(&stored), "{folder}: {resumed:?}");
    }
    assert_report_has_stored_tables(&sandbox, "rerank");
    let stored = sandbox.scores("rerank");
    let test_list = "--test-nbest test.list --test-refs test.ref";
    let resume = format!("pmo rerank {LIST} {test_list} --continue --working-dir rerank");
    sandbox.run(&resume).ok();
    assert_eq!(sandbox.scores("rerank"), stored);
}

/// Writes the report anew. A table may gain columns, but must keep those that it had.
fn assert_report_has_stored_tables(sandbox: &Sandbox, folder: &str) {
    let names = sandbox.run(&format!("cd {folder}/report && ls *.csv")).ok();
    sandbox
        .run(&format!("pmo report {folder} -o new-{folder}"))
        .ok();
    for name in names.stdout.lines() {
        let new_columns = columns(&sandbox.read(&format!("new-{folder}/{name}")));
        for column in columns(&sandbox.read(&format!("{folder}/report/{name}"))) {
            assert!(
                new_columns.contains(&column),
                "{folder}, {name}: {column:?} in {new_columns:?}"
            );
        }
    }
}

#[test]
fn a_report_on_an_earlier_release_has_one_signature_for_each_metric() {
    for (format, folder) in [(1, "compare"), (2, "compare"), (2, "tune"), (2, "rerank")] {
        let sandbox = with_directories_of_format(format);
        let report = sandbox.run(&format!("pmo report {folder} --json")).json();
        let [development, test] = [0, 1].map(|set| &report["sets"][set]["signatures"]);
        assert_eq!(development, test, "{folder}");
        let caption = sandbox.read(&format!("{folder}/report/results-float.tex"));
        assert_eq!(caption.matches("nrefs").count(), 2, "{caption}");
    }
}
