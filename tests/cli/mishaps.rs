//! What goes wrong with a run's input. A harmless mishap gives the clean run's weights, byte for
//! byte; any other is refused with a remedy, and the run resumes once it is mended.

mod command_lines;
mod files;
mod limits;
mod lists;
mod odd_data;
mod used_folders;

use crate::support::{Outcome, Sandbox};
use std::sync::OnceLock;

const SENTENCES: usize = 12;
const SYSTEM: &str = "--source dev.src --refs dev.ref --decoder ./decoder --config moses.ini";
/// The last decode depends on all before it.
const METHOD: &str = "--strategy paper --select last";
const DECODES: usize = 3;

/// Counts its new decodes in `calls`, and passes each list through the script `spoil` if there is
/// one.
const DECODER: &str = r#"pmo replay --pool pool.nbest.gz --pool-source pool.src "$@" || exit
while [ $# -gt 0 ] && [ "$1" != -n-best-list ]; do shift; done
[[ $# -gt 0 && $2 != */rechecking/* ]] || exit 0
echo >> calls
[ -e spoil ] || exit 0
bash spoil < "$2" > spoilt && mv spoilt "$2""#;

/// The weights of a run's result, and the scores of all its decodes.
type Tuned = (String, Vec<Vec<f64>>);

/// A small system, with a copy of its files in `clean/`.
struct System(Sandbox);

impl std::ops::Deref for System {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

impl System {
    fn new() -> Self {
        let sandbox = Sandbox::with_thin_example(SENTENCES);
        sandbox.script("decoder", DECODER);
        sandbox
            .run("mkdir clean && cp dev.src dev.ref moses.ini pool.src pool.nbest.gz clean")
            .ok();
        Self(sandbox)
    }

    /// Puts a file through a shell filter.
    fn edit(&self, file: &str, filter: &str) {
        self.run(&format!("({filter}) < {file} > edited && mv edited {file}"))
            .ok();
    }

    /// Changes the candidates that the decoder searches.
    fn edit_pool(&self, filter: &str) {
        self.edit("pool.nbest.gz", &format!("gzip -d | {filter}"));
    }

    fn mend(&self) {
        self.run("rm -rf spoil dev.src dev.ref moses.ini && cp clean/* .")
            .ok();
    }

    fn start_over(&self) {
        self.mend();
        self.run("rm -rf work calls").ok();
    }

    fn tune_with(&self, options: &str) -> Outcome {
        self.run(&format!("pmo tune {METHOD} --decodes {DECODES} {options}"))
    }

    fn tune(&self, options: &str) -> Outcome {
        self.tune_with(&format!("{SYSTEM} --working-dir work {options}"))
    }

    fn tune_first_decode(&self) {
        self.run(&format!(
            "pmo tune {METHOD} --decodes 1 {SYSTEM} --working-dir work"
        ))
        .ok();
    }

    fn decodes(&self) -> usize {
        std::fs::read(self.path("calls")).map_or(0, |calls| calls.len())
    }

    #[track_caller]
    fn tuned(&self) -> Tuned {
        (self.weights("work/moses.ini"), self.scores("work"))
    }

    #[track_caller]
    fn assert_same(&self, outcome: Outcome, mishap: &str) {
        assert_eq!(outcome.status, Some(0), "{mishap}: {}", outcome.stderr);
        assert_eq!(&self.tuned(), clean(), "{mishap}");
    }
}

fn clean() -> &'static Tuned {
    static CLEAN: OnceLock<Tuned> = OnceLock::new();
    CLEAN.get_or_init(|| {
        let system = System::new();
        system.tune("").ok();
        let (weights, scores) = system.tuned();
        assert!(scores.len() == DECODES, "{scores:?}");
        assert!(scores[0] != scores[DECODES - 1], "{scores:?}");
        (weights, scores)
    })
}

/// One short message, with these words and a remedy.
#[track_caller]
fn assert_refused(outcome: Outcome, words: &[&str], mishap: &str) {
    assert_eq!(outcome.status, Some(1), "{mishap}: {}", outcome.stderr);
    let stderr = outcome.refused(words).refused(&["remedy: "]).stderr;
    assert!(stderr.matches("error: ").count() == 1, "{mishap}: {stderr}");
    assert!(stderr.len() < 2000, "{mishap}: {stderr}");
}
