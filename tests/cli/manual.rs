//! The documentation is true: its commands run and print what it shows, its links lead somewhere,
//! and the source follows its architecture.

use crate::support::{Sandbox, repository};
use regex::{Captures, Regex};
use std::path::{Path, PathBuf};

/// This matches a block of commands, and the block right after it that shows what they print.
const BLOCK: &str = r"(?s)```sh\n(?<commands>.*?)```(?:\n\n```output\n(?<output>.*?)```)?";
/// With this variable set, the tests rewrite the output and the figure that are out of date.
const REFRESH: &str = "PMO_REFRESH_MANUAL";
/// Only these pages show output, and each has a test of its own.
const README: &str = "README.md";
const TUTORIAL: &str = "docs/tutorial.md";

fn files_under(path: &Path, extension: &str) -> Vec<PathBuf> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries
            .flat_map(|entry| files_under(&entry.unwrap().path(), extension))
            .collect(),
        Err(_) => Vec::from_iter(
            Some(path.with_extension(extension))
                .filter(|with| with.is_file() && (with == path || !path.exists())),
        ),
    }
}

fn pages() -> Vec<(PathBuf, String)> {
    let paths = files_under(&repository("docs"), "md")
        .into_iter()
        .chain([repository("README.md")]);
    paths
        .map(|path| (path.clone(), std::fs::read_to_string(path).unwrap()))
        .collect()
}

fn captures(pattern: &str, text: &str) -> Vec<String> {
    Regex::new(pattern)
        .unwrap()
        .captures_iter(text)
        .map(|found| found[1].to_owned())
        .collect()
}

/// The commands of a page.
pub fn commands(text: &str) -> String {
    captures(BLOCK, text).concat()
}

/// Runs a page's `sh` blocks in order on the example, and keeps what block N prints in `printed/N`.
/// `pmo replay` stands in for Moses, and this build for cargo's. Models are not downloaded, and
/// `cluster.rs` gives the submissions to real schedulers.
fn run_page(path: &Path, text: &str) -> Sandbox {
    // The benchmarks repeat their work many times, and need no test set.
    let sandbox = if path.ends_with("performance.md") {
        Sandbox::with_small_example(20)
    } else {
        Sandbox::with_example()
    };
    let home = sandbox.path("");
    let home = home.display();
    sandbox.script(
        "bin/moses",
        &format!("exec pmo replay --pool {home}pool.nbest.gz --pool-source {home}pool.src \"$@\""),
    );
    sandbox.script(
        "bin/cargo",
        "case $1 in run) while [ \"$1\" != -- ]; do shift; done; shift; exec pmo \"$@\";; \
         test) ;; *) exit 1;; esac",
    );
    let mut blocks = String::new();
    for (number, block) in captures(BLOCK, text).iter().enumerate() {
        blocks += &format!("{{\n{block}}} > '{home}printed/{number}'\n");
    }
    let outcome = sandbox.run(&format!(
        "set -e -o pipefail; export PATH=$PWD/bin:$PATH PYTHONPATH=$PWD/python:$PWD/stand_ins
         cp -r '{root}'/{{scripts,benches,python,tests/python/stand_ins}} .
         mv stand_ins/write_nbest.py python/pmo_tune/adapters
         for idle in pip sbatch qsub; do ln -s /bin/true bin/$idle; done
         for set in dev test; do head -n 20 $set.ref | tee $set.de | sed 's/^/so /' >$set.en; done
         mkdir printed
         {blocks}",
        root = repository("").display(),
    ));
    assert_eq!(
        outcome.status,
        Some(0),
        "{}: {}",
        path.display(),
        outcome.stderr
    );
    sandbox
}

/// Holds a file of the repository to this text, or writes the text there if `REFRESH` is set.
#[track_caller]
fn assert_current(file: &str, current: &str) {
    let path = repository(file);
    if std::env::var_os(REFRESH).is_some() {
        std::fs::write(&path, current).unwrap();
    }
    let stored = std::fs::read_to_string(path).unwrap();
    let remedy = format!("{file} is out of date; run this test with {REFRESH}=1, and reread it");
    for (stored_line, current_line) in stored.lines().zip(current.lines()) {
        assert_eq!(stored_line, current_line, "{remedy}");
    }
    assert_eq!(stored.len(), current.len(), "{remedy}");
}

/// Runs a page, and holds each of its `output` blocks to what was printed. Only times may differ.
fn assert_output_is_current(file: &str) -> Sandbox {
    let path = repository(file);
    let text = std::fs::read_to_string(&path).unwrap();
    let sandbox = run_page(&path, &text);
    let time = Regex::new(r"\b[0-9.]+ s\b").unwrap();
    let mut number = 0;
    let mut compared = 0;
    let update = |block: &Captures| {
        let printed = sandbox.read(&format!("printed/{number}"));
        number += 1;
        let Some(shown) = block.name("output") else {
            return block[0].to_owned();
        };
        compared += 1;
        if time.replace_all(shown.as_str(), "TIME") == time.replace_all(&printed, "TIME") {
            return block[0].to_owned();
        }
        let commands = &block["commands"];
        format!("```sh\n{commands}```\n\n```output\n{printed}```")
    };
    let current = Regex::new(BLOCK).unwrap().replace_all(&text, update);
    assert_ne!(compared, 0, "{file} shows no output");
    let shown = text.matches("```output").count();
    assert_eq!(compared, shown, "{file} has output that follows no command");
    assert_current(file, &current);
    sandbox
}

#[test]
fn the_readme_shows_what_pmo_prints() {
    let sandbox = assert_output_is_current(README);
    let figure = sandbox.read("demo/work/report/curve-1-2.svg");
    assert_current("docs/example-curve.svg", &figure);
}

#[test]
fn the_tutorial_shows_what_pmo_prints() {
    assert_output_is_current(TUTORIAL);
}

#[test]
fn every_command_runs() {
    for (path, text) in pages() {
        if path == repository(README) || path == repository(TUTORIAL) {
            continue;
        }
        assert!(!text.contains("```output"), "{}", path.display());
        run_page(&path, &text);
    }
}

#[test]
fn the_list_of_commands_has_each_one_in_the_help() {
    let page = std::fs::read_to_string(repository("docs/commands.md")).unwrap();
    let help = Sandbox::new().run("pmo --help").ok().stdout;
    let names = captures(r"(?m)^  ([a-z][a-z-]+)  ", &help);
    assert!(names.len() > 20, "{help}");
    for name in names {
        assert!(page.contains(&format!("| `pmo {name}` |")), "{name}");
    }
}

/// Gives the anchor of each heading of a page, as GitHub spells it.
fn anchors(text: &str) -> Vec<String> {
    let dropped = Regex::new(r"[^\w -]").unwrap();
    let mut anchors = Vec::new();
    for heading in captures(r"(?m)^#+ (.*)", text) {
        let words = dropped.replace_all(&heading, "");
        anchors.push(words.to_lowercase().replace(' ', "-"));
    }
    anchors
}

#[test]
fn every_local_link_leads_to_a_file_and_its_heading() {
    for (path, text) in pages() {
        for link in captures(r"\]\(([^):]+)\)", &text) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() {
                path.clone()
            } else {
                path.with_file_name(file)
            };
            assert!(target.exists(), "{}: {link}", path.display());
            if !anchor.is_empty() {
                let known = anchors(&std::fs::read_to_string(target).unwrap());
                let is_known = known.iter().any(|heading| heading == anchor);
                assert!(is_known, "{}: {link}", path.display());
            }
        }
    }
}

#[test]
fn the_search_touches_nothing_outside() {
    let outside =
        Regex::new(r"\b(std::(fs|process|env|time)|files::|crate::exec|log::|logging::|clap)")
            .unwrap();
    for module in ["objective", "optimizer", "search"] {
        for path in files_under(&repository("src").join(module), "rs") {
            let source = std::fs::read_to_string(&path).unwrap();
            assert_eq!(
                outside.find(&source).map(|found| found.as_str()),
                None,
                "{}",
                path.display()
            );
        }
    }
}
