//! Real users' calls of `mert-moses.pl`, word for word, and their files through Moses' programs.

use crate::drop_in_support::*;
use crate::support::{Outcome, Sandbox, outside_data, repository};

/// A word that only a refused call has, and what the message must name.
const REFUSED: [(&str, &str); 5] = [
    ("--decoder-flags=-distortion-limit", "lost its quotes"),
    ("--promix-training", "--promix-training is not supported"),
    ("--activate=d_1,lm,tm,w,wDPR", "--lambdas"),
    (
        "-n-best-list WORK/nbest.txt 20",
        "decoder is probably missing",
    ),
    ("--efficient_scorenbest_flag", "--lambdas"),
];

fn call(sandbox: &Sandbox, words: &[String]) -> Outcome {
    let mut command = sandbox.command(r#"HOME=$PWD exec "$0" "$@""#);
    Outcome::of(command.arg(repository("scripts/mert-moses.pl")).args(words))
}

#[test]
#[ignore = "needs PMO_TEST_DATA"]
fn every_call_ends_in_a_tuned_config_or_names_its_fault() {
    let path = outside_data("field/invocations.jsonl");
    let mut tuned = 0;
    let mut refused = 0;
    for line in std::fs::read_to_string(path).unwrap().lines() {
        let mut entry: serde_json::Value = serde_json::from_str(line).unwrap();
        let words: Vec<String> = serde_json::from_value(entry["argv"].take()).unwrap();
        let sandbox = system();
        let has = |text: &str| words.iter().any(|word| word.contains(text));
        if let Some((_, cause)) = REFUSED
            .iter()
            .find(|(mark, _)| words.iter().any(|word| word == mark))
        {
            assert!(looks_crashed(
                &call(&sandbox, &words).refused(&[cause]).stderr
            ));
            assert!(decodes(&sandbox).is_empty());
            refused += 1;
            continue;
        }
        sandbox
            .run("mkdir MERTDIR WORK && touch WORK/log && cp moses.ini WORK/start.ini")
            .ok();
        if has("M2SCORER") {
            annotate_references(&sandbox);
        }
        if line.contains("is a stem") {
            sandbox
                .run("cp dev.ref dev.ref1 && mv dev.ref dev.ref0")
                .ok();
        }
        if has("--continue") {
            sandbox.write("fail-at", "2");
            let fresh: Vec<String> = words
                .iter()
                .filter(|word| *word != "--continue")
                .cloned()
                .collect();
            call(&sandbox, &fresh).refused(&["status 3"]);
        }
        let outcome = call(&sandbox, &words);
        assert_eq!(
            (outcome.status, outcome.stderr.as_str()),
            (Some(0), ""),
            "{line}"
        );
        let folder = if has("-working-dir") {
            "WORK"
        } else {
            "mert-work"
        };
        let language_model = values_of(&sandbox.weights(&format!("{folder}/moses.ini")), "LM0");
        assert_ne!(language_model, [0.5], "{line}: {}", outcome.stdout);
        let translations = sandbox
            .run(&format!("./DECODER -f {folder}/moses.ini < dev.src"))
            .ok()
            .stdout;
        assert_eq!(translations.lines().count(), SENTENCES);
        tuned += 1;
    }
    assert_eq!((tuned, refused), (25, REFUSED.len()));
}

fn with_field_files() -> Sandbox {
    let folder = outside_data("field/files");
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(folder, sandbox.path("f")).unwrap();
    sandbox
}

#[test]
#[ignore = "needs PMO_TEST_DATA"]
fn the_extractor_writes_the_files_that_moses_wrote() {
    let sandbox = with_field_files();
    let characters = "pmo extractor -s WER -r f/characters.ref -n f/characters.nbest -S scores";
    sandbox.run(characters).ok();
    assert_eq!(
        sandbox.read("scores"),
        sandbox.read("f/characters-wer.scores.dat")
    );
    sandbox
        .run("pmo extractor -E f/chart.features.dat -R f/chart.scores.dat -F features -S scores")
        .ok();
    assert_eq!(
        sandbox.read("features"),
        sandbox.read("f/chart.features.dat")
    );
    assert_eq!(sandbox.read("scores"), sandbox.read("f/chart.scores.dat"));
}

#[test]
#[ignore = "needs PMO_TEST_DATA"]
fn the_extractor_reads_the_list_of_every_decoder() {
    let sandbox = with_field_files();
    let lists = [
        ("moses-old-labels.nbest", 3, 30, 15),
        ("moses-sparse-aligned.nbest", 10, 20, 30),
        ("chart.nbest.gz", 44, 259, 8),
        ("marian-rescored.nbest", 5, 25, 2),
        ("marian-aligned.nbest", 4, 12, 1),
        ("nematus.nbest", 5, 25, 1),
        ("joshua.nbest", 5, 41, 21),
        ("cdec.nbest", 2, 36, 12),
    ];
    for (name, sentences, rows, width) in lists {
        sandbox.write("ref", "a b\n".repeat(sentences));
        sandbox
            .run(&format!("pmo extractor -d -r ref -n f/{name}"))
            .ok();
        let features = sandbox.read("features.data");
        let headers: Vec<Vec<f64>> = features
            .lines()
            .filter(|line| line.contains("BEGIN"))
            .map(numbers)
            .collect();
        let found = (
            headers.len(),
            headers.iter().map(|header| header[1]).sum(),
            headers[0][2],
        );
        assert_eq!(
            found,
            (sentences, f64::from(rows), f64::from(width)),
            "{name}"
        );
    }
}

#[test]
#[ignore = "needs PMO_TEST_DATA"]
fn the_optimisers_read_old_data_files() {
    let sandbox = with_field_files();
    let chart = sandbox
        .run("pmo mert -d 8 -F f/chart.features.dat -S f/chart.scores.dat -i f/chart.init.opt")
        .ok();
    assert!(chart.stderr.contains("Best point: "));
    assert!(numbers(&sandbox.read("weights.txt")).len() == 8);
    let binary = "-F f/old-binary.features.dat -S f/old-binary.scores.dat";
    assert_eq!(
        sandbox
            .run(&format!("pmo kbmira {binary}"))
            .ok()
            .stdout
            .lines()
            .count(),
        14
    );
    assert_eq!(
        sandbox
            .run(&format!("pmo pro {binary}"))
            .ok()
            .stdout
            .lines()
            .count(),
        200
    );
}

#[test]
#[ignore = "needs PMO_TEST_DATA"]
fn a_config_in_the_old_format_is_refused_with_the_converter() {
    let config = outside_data("field/files/old-factored.ini");
    let call = DRIVER.replace("moses.ini", &format!("'{}'", config.display()));
    system()
        .run(&call)
        .refused(&["convert-moses-ini-to-v2.perl"]);
}
