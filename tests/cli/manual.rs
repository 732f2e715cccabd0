//! The documentation is true: its commands run, its links lead somewhere, and the source follows
//! its architecture.

use crate::support::{Sandbox, repository};
use regex::Regex;
use std::path::{Path, PathBuf};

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
    captures(r"(?s)```sh\n(.*?)```", text).concat()
}

/// A page's `sh` blocks run in order on the example. `pmo replay` stands in for Moses, and this
/// build for cargo's. Models are not downloaded, and `cluster.rs` gives the submissions to real
/// schedulers.
#[test]
fn every_command_runs() {
    for (path, text) in pages() {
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
            &format!(
                "exec pmo replay --pool {home}pool.nbest.gz --pool-source {home}pool.src \"$@\""
            ),
        );
        sandbox.script(
            "bin/cargo",
            "case $1 in run) while [ \"$1\" != -- ]; do shift; done; shift; exec pmo \"$@\";; \
             test) ;; *) exit 1;; esac",
        );
        let outcome = sandbox.run(&format!(
            "set -e -o pipefail; export PATH=$PWD/bin:$PATH PYTHONPATH=$PWD/python:$PWD/stand_ins
             cp -r '{root}'/{{scripts,benches,python,tests/python/stand_ins}} .; mv \
             stand_ins/write_nbest.py python/pmo_tune/adapters
             for idle in pip sbatch qsub; do ln -s /bin/true bin/$idle; done
             for set in dev test; do head -n 20 $set.ref | tee $set.de | sed 's/^/so /' >$set.en; \
             done
             {}",
            commands(&text),
            root = repository("").display(),
        ));
        assert_eq!(
            outcome.status,
            Some(0),
            "{}: {}",
            path.display(),
            outcome.stderr
        );
    }
}

#[test]
fn every_local_link_leads_to_a_file() {
    for (path, text) in pages() {
        for target in captures(r"\]\(([^):#]+)[)#]", &text) {
            assert!(
                path.with_file_name(&target).exists(),
                "{}: {target}",
                path.display()
            );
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
