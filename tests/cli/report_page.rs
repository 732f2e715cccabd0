//! A report's page in a browser. Starting one is slow, so each test does so once and checks much.

use crate::peers::{number, python};
use crate::report_samples::{self as samples, MARKUP, METHODS};
use crate::support::{EXAMPLE, Outcome, Sandbox, required};
use serde_json::{Value, json};

fn text(value: &Value) -> &str {
    value
        .as_str()
        .unwrap_or_else(|| panic!("{value} is not text"))
}

fn items(value: &Value) -> &[Value] {
    value
        .as_array()
        .unwrap_or_else(|| panic!("{value} is not a list"))
}

#[track_caller]
fn assert_has(value: &Value, parts: &[&str]) {
    for part in parts {
        assert!(
            text(value).contains(part),
            "no `{part}` in: {}",
            text(value)
        );
    }
}

/// What a reader saw in the report of each folder, after the checks that hold for every page.
fn browse<const N: usize>(action: &str, folders: [(&Sandbox, &str); N]) -> [Value; N] {
    let pages = folders.map(|(sandbox, folder)| sandbox.path(folder).join("report/index.html"));
    let all = Outcome::of(
        python("browser.py")
            .arg(required("PMO_TEST_CHROMIUM"))
            .arg(action)
            .args(pages),
    )
    .json();
    for (seen, (_, folder)) in items(&all).iter().zip(folders) {
        let expected = json!({
            "problems": [], "requests": [], "injected": false, "scripts": 2,
              "images": 0, "broken_figures": 0,
            "narrow_overflow": 0, "cut_texts": [], "named_marks": seen["marks"],
        });
        expected
            .as_object()
            .unwrap()
            .iter()
            .for_each(|(key, value)| assert_eq!(seen[key], *value, "{folder}: {key}"));
        assert!(number(&seen["marks"]) > 0.0, "{folder}");
        assert_has(&seen["sentences_of_one_point"], &["score alike"]);
        let highlights = Vec::from_iter(
            items(&seen["decodes"])
                .iter()
                .flat_map(|held| items(&held["highlights"])),
        );
        assert!(
            highlights.iter().all(|marked| !items(marked).is_empty()),
            "{folder}: a sentence has no highlight"
        );
    }
    std::array::from_fn(|at| all[at].clone())
}

/// The method, run and iteration of a mark of the comparison.
fn decode_of(key: &str) -> (&'static str, usize, usize) {
    let parts: Vec<usize> = key.split('-').map(|part| part.parse().unwrap()).collect();
    (METHODS[parts[0]], parts[1], parts[2])
}

/// Asserts that a text opens with the name of this decode.
#[track_caller]
fn assert_names(text: &str, key: &str) {
    let (method, run, iteration) = decode_of(key);
    let name = format!(r"^{method} run {run}, (.+ \()?iteration {iteration}\b");
    assert!(regex::Regex::new(&name).unwrap().is_match(text), "{text}");
}

fn assert_hands_over_the_held_config(sandbox: &Sandbox, seen: &Value) {
    let (method, run, iteration) = decode_of(text(&seen["key"]));
    sandbox
        .run(&format!(
            "pmo frontier c/runs/{method}-{run} --select {iteration} -o chosen.ini"
        ))
        .ok();
    let config = sandbox.read("chosen.ini");
    let panel = text(&seen["panel"]);
    assert_eq!(
        [text(&seen["copied"]), text(&seen["downloaded"])],
        [&config; 2]
    );
    assert_eq!(
        seen["download_name"],
        format!("{method}-{run}-iteration-{iteration}.ini")
    );
    assert_names(panel, text(&seen["key"]));
    assert!(
        panel.find("TranslationModel0_3").unwrap() < panel.find("dev: BLEU").unwrap(),
        "{panel}"
    );
}

fn assert_pointing_only_previews(sandbox: &Sandbox, seen: &Value) {
    let previews = seen["previews"].as_object().unwrap();
    assert!(
        ["0-", "1-"]
            .iter()
            .all(|method| previews.keys().any(|key| key.starts_with(method))),
        "{previews:?}"
    );
    for (key, preview) in previews {
        let (method, run, iteration) = decode_of(key);
        let scores = &sandbox.scores(&format!("c/runs/{method}-{run}"))[iteration];
        let scores = format!(
            "dev: BLEU {:.2}, RIBES {:.2}",
            100.0 * scores[0],
            100.0 * scores[1]
        );
        assert_names(text(preview), key);
        assert_has(preview, &[&scores]);
    }
    assert_eq!(seen["preview_stays"], false);
    assert_eq!(
        seen["view"]["chosen"],
        json!([seen["earlier"], seen["key"]])
    );
    assert_has(&seen["view"]["sentences"], &["reference", "(BLEU "]);
}

fn assert_going_back_restores_the_sentences(seen: &Value) {
    assert_ne!(seen["chosen"]["sentences"], seen["default"]["sentences"]);
    assert_eq!([&seen["returned"], &seen["reloaded"]], [&seen["chosen"]; 2]);
}

fn assert_the_close_view_crops_only_poor_points(sandbox: &Sandbox, figures: &Value) {
    let decodes: Value = serde_json::from_str(&sandbox.read("c/report/decodes.json")).unwrap();
    let scores_of = |key: &Value| {
        let (method, run, iteration) = decode_of(text(key));
        let is_it = |row: &&Value| {
            row["method"] == method && row["run"] == run && row["iteration"] == iteration
        };
        ["test bleu", "test ribes"]
            .map(|name| number(&items(&decodes).iter().find(is_it).unwrap()[name]))
    };
    let [whole, close] =
        ["", "-close"].map(|ending| items(&figures[format!("frontier-test-1-2{ending}.svg")]));
    assert!(close.len() < whole.len(), "nothing is cropped");
    for [bleu, ribes] in whole.iter().map(scores_of) {
        assert!(
            close
                .iter()
                .map(scores_of)
                .any(|kept| kept[0] >= bleu && kept[1] >= ribes),
            "{bleu}, {ribes}"
        );
    }
}

fn assert_odd_hypervolumes_have_their_reasons(sandbox: &Sandbox, page: &Value) {
    let rows: Value = serde_json::from_str(&sandbox.read("c/report/hypervolume.json")).unwrap();
    let is_below_mean = |row: &Value| number(&row["test all runs"]) < number(&row["test mean"]);
    let empty = items(&rows).iter().find(|row| row["test all runs"] == 0.0);
    assert!(empty.is_some(), "{rows}");
    assert!(items(&rows).iter().any(is_below_mean), "{rows}");
    let zero = format!(
        "On test, {} has 0.00 over all runs, since ",
        text(&empty.unwrap()["method"])
    );
    assert_has(page, &[&zero, "It lies below the mean on a test set where"]);
}

fn assert_focus_stays_in_sight(seen: &Value) {
    assert!(items(&seen["stops"]).len() > 30);
    for stop in items(&seen["stops"]).iter().chain([&seen["then"]]) {
        assert!(stop["in_window"] == true, "{stop}");
        assert!(stop["covered"] == false, "{stop}");
        assert!(stop["ringed"] == true, "{stop}");
    }
    assert_eq!(
        (&seen["open"], &seen["then"]["in_panel"]),
        (&json!([true, false]), &json!(false))
    );
}

#[test]
#[ignore = "needs PMO_TEST_CHROMIUM and PMO_TEST_PYTHON"]
fn a_reader_of_a_comparison_takes_away_the_point_that_they_chose() {
    let sandbox = samples::comparison();
    let [seen] = browse("work", [(&sandbox, "c")]);
    assert_hands_over_the_held_config(&sandbox, &seen["mouse"]);
    assert_pointing_only_previews(&sandbox, &seen["mouse"]);
    assert_hands_over_the_held_config(&sandbox, &seen["keyboard"]);
    assert_eq!(
        seen["keyboard"]["focus_after_escape"],
        seen["keyboard"]["key"]
    );
    assert_eq!(seen["keyboard"]["marks_that_arrows_miss"], 0);
    assert_going_back_restores_the_sentences(&seen["history"]);
    assert_the_close_view_crops_only_poor_points(&sandbox, &seen["figures"]);
    assert_focus_stays_in_sight(&seen["400"]);
    assert_focus_stays_in_sight(&seen["800"]);
    assert_odd_hypervolumes_have_their_reasons(&sandbox, &seen["text"]);
}

fn assert_opens_with_a_curve_that_gives_configs(sandbox: &Sandbox, seen: &Value) {
    assert_eq!(seen["figure"], "curve-1-2.svg");
    assert!(number(&seen["answer_top"]) < 200.0, "{seen}");
    assert!(number(&seen["figure_top"]) < 400.0, "{seen}");
    // One line joins the points, and each has a bar for either metric.
    assert_eq!(number(&seen["lines"]), 1.0 + 2.0 * number(&seen["marks"]));
    let iteration = text(&seen["key"]).rsplit('-').next().unwrap();
    let config = sandbox.read(&format!("w/frontier/iteration-{iteration}.ini"));
    assert_eq!(seen["downloaded"], config);
    assert_has(&seen["legend"], &["estimated"]);
    assert_has(&seen["panel"], &["dev (estimated): "]);
    assert_has(&seen["sentences"], &["~ estimated", "(BLEU ~"]);
}

fn assert_what_is_cut_off_says_so(seen: &Value) {
    for is_panel in [true, false] {
        let is_cut = |part: &Value| part["is_panel"] == is_panel && part["is_cut"] == true;
        assert!(items(&seen["at_first"]).iter().any(is_cut), "{seen}");
    }
    for part in items(&seen["at_first"])
        .iter()
        .chain(items(&seen["at_the_end"]))
    {
        assert_eq!(part["has_sign"], part["is_cut"], "{seen}");
        assert_eq!(part["fades"], part["is_cut"], "{seen}");
    }
}

#[test]
#[ignore = "needs PMO_TEST_CHROMIUM and PMO_TEST_PYTHON"]
fn the_page_of_a_run_serves_mouse_keys_and_touch() {
    let sandbox = Sandbox::with_thin_example(30);
    sandbox
        .run(&format!("pmo tune {EXAMPLE} --working-dir w"))
        .ok();
    let [seen] = browse("handle", [(&sandbox, "w")]);
    assert_opens_with_a_curve_that_gives_configs(&sandbox, &seen["choose_on_the_curve"]);
    assert_eq!(
        seen["close_at_the_sentences"],
        json!({ "moved": 0.0, "open": false })
    );
    assert_what_is_cut_off_says_so(&seen["read_what_is_cut_off"]);

    let result = &seen["ask_for_the_result"];
    assert_eq!(result["was_open"], false);
    assert_eq!(result["downloaded"], sandbox.read("w/moses.ini"));

    for key in ["ArrowDown", "Space"] {
        let expected = json!({ "scrolled": true, "same_point": true });
        assert_eq!(seen["click_and_scroll_by_keys"][key], expected, "{key}");
    }

    let by_link = &seen["go_to_the_sentences"];
    assert_eq!(by_link["link"], "Go to its sentences");
    assert_eq!(by_link["focus"]["name"], "sentence-view");
    assert_eq!(by_link["focus"]["in_window"], true);
    assert_eq!(by_link["same_points"], true);

    assert_eq!(
        seen["tap_and_scroll"],
        json!({ "preview": false, "open": true })
    );
    assert_eq!(
        seen["compare_texts"],
        json!({ "stop": [["."], []], "space": [[" "], []], "word": [["nie"], ["nicht"]] })
    );

    // Of the four decodes, the start and the result take one each.
    let counts = &seen["count_points"];
    let points = format!("; {} points, of which 2 decoded", counts["listed"]);
    assert_has(&counts["summary"], &[&points, "took 2 more decodes"]);
}

/// For each decode, the panel names a file that has its weights or a command that writes one, and
/// any text is the file's.
fn assert_each_file_is_right(sandbox: &Sandbox, folder: &str, seen: &Value) {
    let weights = |text: &str| text.rsplit("[weight]").next().unwrap().to_owned();
    for (iteration, held) in items(&seen["decodes"]).iter().enumerate() {
        let named = text(&held["first_code"]);
        let config = text(&held["config"]);
        let path = if named.starts_with("pmo ") {
            sandbox.run(&format!("cd {folder} && {named}")).ok();
            named.rsplit(' ').next().unwrap()
        } else {
            named
        };
        let file = sandbox.read(&format!("{folder}/{path}"));
        sandbox
            .run(&format!(
                "pmo frontier {folder} --select {iteration} -o expected"
            ))
            .ok();
        assert_eq!(
            weights(&file),
            weights(&sandbox.read("expected")),
            "{folder}: {path}"
        );
        let needs_another_file = path != named && file.contains("[weight-file]");
        assert_eq!(
            config,
            if needs_another_file { "" } else { &file },
            "{folder}: {path}"
        );
    }
}

#[test]
#[ignore = "needs PMO_TEST_CHROMIUM and PMO_TEST_PYTHON"]
fn each_kind_of_run_has_a_sound_page_on_which_markup_stays_text() {
    let tuned = samples::tuned();
    let reranked = samples::reranked();
    let marked_up = samples::with_markup();
    // An edited result must not pass for the selected point's file.
    tuned
        .run("sed -i 's/^LM0=.*/LM0= 7/' three/moses.ini && pmo report three")
        .ok();
    let folders = [
        (&tuned, "one"),
        (&tuned, "three"),
        (&tuned, "sparse"),
        (&tuned, "unfinished"),
        (&reranked, "work"),
        (&marked_up, "work"),
        (&marked_up, "c"),
    ];
    let pages = browse("survey", folders);
    for ((sandbox, folder), seen) in folders.into_iter().zip(&pages).take(5) {
        assert_each_file_is_right(sandbox, folder, seen);
    }
    let [
        one,
        three,
        sparse,
        unfinished,
        rerank,
        run_with_markup,
        comparison_with_markup,
    ] = pages;

    assert_has(&one["text"], &["BLEU of each point", "File: moses.ini"]);
    assert!(!text(&one["text"]).contains("correlate"));
    assert_has(
        &three["text"],
        &["dev TER (lower is better)", "File: frontier/iteration-"],
    );
    assert!(
        ["1-2", "1-3", "2-3"]
            .iter()
            .all(|pair| three["figures"][format!("frontier-dev-{pair}.svg")].is_array())
    );
    assert_has(
        &sparse["text"],
        &[
            "Smaller sparse weights, not listed",
            "which needs frontier/iteration-",
            "F_",
        ],
    );
    assert_has(&unfinished["text"], &["not finished"]);
    assert_eq!(
        items(&unfinished["decodes"]).len(),
        tuned.points("unfinished").len()
    );

    // An error count keeps its own scale, in sentences too. Words that have only moved are
    // highlighted.
    assert_has(&rerank["decodes"][0]["facts"], &["mqm 12.50"]);
    assert_has(
        &rerank["text"],
        &[
            "dev mqm (lower is better)",
            "mqm 25.00)",
            "File: weights.json",
        ],
    );
    assert!(!items(&rerank["decodes"][1]["highlights"]).is_empty());

    assert_has(&one["decodes"][0]["config"], &[&format!("path={MARKUP}")]);
    for kind in ["source", "reference", "hypothesis", "feature"] {
        assert_has(&run_with_markup["text"], &[&format!("{kind}{MARKUP}")]);
    }
    assert_has(
        &comparison_with_markup["text"],
        &[&format!("path{MARKUP}"), &format!("feature{MARKUP}")],
    );
}
