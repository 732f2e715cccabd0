//! Every option in a command's help changes what the command does, or is refused or named as having
//! no effect.

use crate::support::Sandbox;
use crate::tiny::{self, DROP_IN, LIST, SYSTEM};
use regex::Regex;
use std::collections::HashMap;

/// A case a line: `OPTION AND VALUE ; options that it needs ; words of the error or warning`. With
/// no such words, the command must succeed with another outcome than without the option. A command
/// takes the first case of each option from its tables; lines that start with `+` are further ones.
const GENERAL: &str = "
    --threads 9999 ; ; up to
    --quiet ; ; (silence)";

const METRICS: &str = "
    --metrics bleu,ter
    --sacrebleu
    --lowercase
    --tokenize char
    --detokenize sentencepiece ; ; leaves no space
    --external m=./metric ; ; --external m has no effect
    --external-tokenizer t=cat ; ; --external-tokenizer t has no effect
    --external-timeout 0.01 ; --external m=./slow --metrics bleu,m ; silent for 0.01 s
    --external-score 'm(a,b)=a/b' ; --external m=./metric --metrics bleu,m ; not 2 finite numbers
    --waive nothing ; ; no such check
    --meteor meteor.jar ; ; --meteor has no effect
    + --external-timeout 5 ; ; no effect";

const SEVERAL_METRICS: &str = "
    + --tokenize 13a ; --metrics chrf,chrf++ ; no effect";

const LEARNING: &str = "
    --strategy online
    --optimizer mira
    --objective linear
    --labels hard
    --preference 0,1 ; --objective linear
    --textbook
    --batches 2 ; --strategy online --decodes 3
    --no-verify ; --strategy online
    --judge ter
    --score-share 0.5 ; ; --score-share has no effect
    --init random
    --seed 2 ; --init random
    --freeze LM0
    --range LM0=0.4..0.41
    --regularization 100
    --restarts 0 ; --optimizer mert
    --directions 3 ; --optimizer mert --restarts 0
    --epochs 1 ; --optimizer mira --objective linear
    + --epochs 1 ; ; MIRA
    --decodes 3
    --iterations 2
    --hours 1e-9
    --patience 1 ; --strategy paper --decodes 7
    --select 0";

const RUN: &str = "
    --working-dir elsewhere
    --continue ; --working-dir done
    --add-metric ter ; --working-dir done
    --check
    --repair ; --continue --working-dir damaged
    --assume-unchanged ; --continue --working-dir done --decoder './decoder -dl 0'";

const SYSTEM_OPTIONS: &str = "
    --source other.src ; --waive line-order,unrelated-references
    --raw-source other.src ; ; no effect
    --refs other.ref
    --decoder './decoder -dl 0'
    --config other.ini
    --weights other.ini ; ; cannot be used with
    --nbest 3
    --input-type 0
    --hypergraphs
    --hypergraph-edges 1 ; --hypergraphs
    --no-filter ; --decoder root/bin/moses";

const TEST_SETS: &str = "
    --test-raw-source test.src ; --test-source test.src --test-refs test.ref ; no effect
    --test-source test.src ; --test-refs test.ref
    --test-refs test.ref ; --test-source test.src
    --test-nbest list ; ; has a decoder
    --test-feature-file x=numbers ; ; has a decoder";

const CLUSTER: &str = "
    --jobs 2
    --backend slurm ; ; sbatch
    --queue-flags=-x ; ; no queue
    --retries 1 ; --decoder ./fails ; status 3
    --decoder-timeout 0.01 ; --decoder ./slow ; timeout
    --file-wait 1 ; ; no effect";

const RERANK: &str = "
    --nbest other.list
    --refs other.ref
    --source dev.src ; --add-feature length-ratio
    --add-feature length
    --lines-per-sentence 2 ; ; no effect
    --feature-file x=numbers
    --weights done/weights.json
    --json ; ; no effect
    --top 2 ; --json ; --top have no effect
    --test-source dev.src ; --source dev.src --test-nbest list --test-refs dev.ref --waive \
                      test-overlap
    --test-raw-source dev.src ; --test-nbest list --test-refs dev.ref ; no decoder
    --test-refs dev.ref ; --test-nbest list --waive test-overlap
    --test-nbest list ; --test-refs dev.ref --waive test-overlap
    --test-feature-file x=numbers ; --feature-file x=numbers --test-nbest list --test-refs dev.ref \
                      --waive test-overlap
    --directions 3 ; --optimizer mert --restarts 0 --objective linear
    --folds 2
    --patience 1 ; --optimizer pro --decodes 7
    --epochs 1 ; --optimizer mira --init random
    --batches 2 ; --strategy online ; needs none
    --no-verify ; --strategy online ; needs none
    --apply done/weights.json ; ; cannot be used with
    --assume-unchanged ; --working-dir done";

const MBR: &str = "
    --nbest other.list
    --source test.src ; ; no line for
    --lines-per-sentence 25 ; --nbest numbers
    --feature-file x=numbers ; --weight-by x --temperature 1
    + --feature-file x=numbers ; ; no effect
    --weight-by total
    --temperature 0.01 ; --weight-by total
    --keep 2
    --prune-with done ; --keep 5
    --quality chrf ; ; without a reference
    --pseudo-refs other.list
    --pseudo-ref-lines 1 ; --pseudo-refs list ; no effect
    --draw-refs 2
    --prune --confidence 0.5 ; --metric per
    --confidence 0.5 ; --prune --metric per
    --seed 2 ; --draw-refs 2
    + --seed 2 ; ; no effect
    --by-rank ; --metric chrf+bleu
    --aggregate
    --json ; ; (always so)
    --top 2
    --metric bleu
    --sacrebleu ; --metric bleu
    --lowercase ; --nbest test.out --lines-per-sentence 3
    --tokenize char ; --metric bleu
    + --tokenize 13a ; --metric chrf ; no effect
    --detokenize sentencepiece
    --external-timeout 0.01 ; --external m=./slow --metric m ; silent for 0.01 s
    --external-score 'm(a,b)=a/b' ; --external m=./metric --metric m ; not 2 finite numbers";

const COMPARE: &str = "
    --methods mira
    --runs 2
    --protocol paper ; ; cannot be used with
    --add-feature length ; ; no effect
    --lines-per-sentence 2 ; ; no effect
    --feature-file x=numbers ; ; no effect
    --reference-point 0,0 ; --json
    --baseline untuned
    + --baseline nobody ; ; not among the methods
    --test-frontier ; ; no effect
    --json
    --continue ; ; (always so)
    --strategy paper ; ; --methods
    --optimizer mira ; ; --methods
    --objective linear ; ; --methods
    --preference 0,1 ; --methods pro
    + --preference 0,1 ; ; no effect
    + --labels hard ; --methods pro ; no effect
    + --textbook ; --methods online ; no effect
    + --regularization 2 ; --methods mert ; no effect
    --batches 2 ; --methods online --decodes 3
    --no-verify ; --methods online
    --restarts 0 ; --methods pmo-mert
    --directions 3 ; --methods pmo-mert --restarts 0
    --epochs 1 ; --methods mira
    --patience 1 ; --methods pmo-pro --decodes 7
    --repair ; --working-dir damaged
    --assume-unchanged ; --working-dir done --decoder './decoder -dl 0'";

const FINISHED: &str = "
    + --runs 2 ; ; no effect
    + --decodes 2 ; ; no effect
    + --freeze LM0 ; ; no effect
    + --nbest 3 ; ; no effect
    + --raw-source other.src ; ; no effect
    + --decoder ./fails ; ; no effect
    + --weights other.ini ; ; run of Moses
    + --jobs 2 ; ; no effect
    + --refs other.ref ; ; other references
    + --select 0
    + --check";

const APPLY: &str = "
    + --select 0
    + --json
    + --top 2 ; --json
    + --check ; ; no effect
    + --folds 2 ; ; no effect
    + --optimizer mira ; ; no effect
    + --decodes 2 ; ; no effect
    + --lowercase ; ; no effect";

const FRONTIER: &str = "
    --select 0
    --prefer 1,1
    --verify ; --prefer 1,1
    --assume-unchanged ; --prefer 1,1 --verify --config-changed
    --waive nothing ; --prefer 1,1 ; no such check
    --output chosen.ini
    --all
    --json
    --jobs 2 ; --prefer 1,1 --verify
    + --jobs 2 ; ; no effect
    --backend slurm ; --prefer 1,1 --verify ; sbatch
    --queue-flags=-x ; --prefer 1,1 --verify ; no queue
    --retries 1 ; ; no effect
    --decoder-timeout 1e-6 ; --prefer 1,1 --verify ; timeout
    --file-wait 1 ; ; no effect";

const SCORE: &str = "
    --refs other.ref
    --source dev.src ; ; no effect
    --nbest ; ; test.out
    --sentence
    --json
    --baseline dev.ref
    --seed 2 ; --baseline other.ref
    + --seed 2 ; ; no effect
    --list";

/// The tests of `drop_in_options` say what each of these does.
const MOSES: &str = "
    --input other.src ; ; no effect
    --refs other.ref ; ; no effect
    --decoder ./fails ; ; no effect
    --config other.ini ; ; no effect
    --nbest 3
    --decoder-flags '-dl 0'
    --inputtype 0
    --lattice-samples 2 ; ; lattice
    --use-config-weights-for-first-run
    --transform-decoded-file 'sed s/wa/ga/'
    --multi-moses ; ; multi_moses.py
    --spe-symal symal ; ; moses_sim_pe.py
    --rootdir root ; --filter-phrase-table
    --mertdir . ; ; not needed
    --filter-phrase-table ; ; cannot filter
    --no-filter-phrase-table ; --rootdir root
    --nofilter-phrase-table ; --rootdir root
    --filtercmd root/training/filter-model-given-input.pl
    + --filtercmd ./fails ; --no-filter-phrase-table ; no effect
    --filterfile test.src ; --rootdir root
    --mertargs '--sctype TER'
    --extractorargs '--filter rev'
    --shortest
    --average
    --closest ; --shortest ; exclude each other
    --nocase
    --pairwise-ranked
    --proargs '--smooth-brevity-penalty' ; ; no effect
    --pro-starting-point
    --batch-mira
    --batch-mira-args '-J 1' ; --batch-mira --objective linear
    --mertmertargs '-n 1'
    --random-restarts 1
    --random-directions
    --number-of-random-directions 1
    --historic-bests
    --range LM0:0.4..0.41
    --activate-features LM0_0
    --prev-aggregate-nbestlist 0 ; --decodes 3
    --historic-interpolation 0.5 ; --decodes 6 --pairwise-ranked
    --predictable-seeds ; ; (always so)
    --old-sge ; ; (always so)
    --maximum-iterations 2
    --return-best-dev ; --classic --pairwise-ranked
    --skip-decoder ; ; run1.best8.out.gz
    --jobs 2 ; --backend local
    --queue-flags=-x ; ; no effect
    --cache-model cache ; ; no effect
    --nonorm ; ; no effect
    --verbose ; ; no effect
    --hg-mira ; --optimizer mira
    --hypergraphs
    --hypergraph-edges 1 ; --hypergraphs
    --promix-training x ; ; not supported
    --promix-table x ; ; not supported
    --mosesparallelcmd false ; --jobs 2 --backend local ; status 1
    + --mosesparallelcmd x ; ; no effect
    --qsubwrapper x ; ; no effect
    --classic
    --retries 1 ; --transform-decoded-file false ; false
    --decoder-timeout 1e-6 ; ; timeout
    --assume-unchanged ; --continue --working-dir done --decoder-flags '-dl 0'";

struct Case {
    option: &'static str,
    words: &'static str,
    context: &'static str,
    message: &'static str,
}

fn cases(tables: &[&'static str]) -> Vec<Case> {
    let mut cases: Vec<Case> = Vec::new();
    for line in tables
        .iter()
        .flat_map(|table| table.lines())
        .map(str::trim)
        .filter(|line| !line.is_empty())
    {
        let mut parts = line.trim_start_matches("+ ").split(';').map(str::trim);
        let [words, context, message] = [(); 3].map(|()| parts.next().unwrap_or_default());
        let option = words.split([' ', '=']).next().unwrap();
        if line.starts_with('+') || cases.iter().all(|case| case.option != option) {
            cases.push(Case {
                option,
                words,
                context,
                message,
            });
        }
    }
    cases
}

/// The base command's words, less the options that `words` give again, and then those.
fn combine(base: &str, words: &str) -> String {
    let is_given = |option: &str| words.split([' ', '=']).any(|word| word == option);
    let is_replaced =
        |option: &str| is_given(option) || option == "--decodes" && is_given("--iterations");
    let kept = base.split(" --").enumerate().filter(|(at, part)| {
        *at == 0 || !is_replaced(&format!("--{}", part.split(' ').next().unwrap()))
    });
    format!(
        "{} {words}",
        kept.map(|(_, part)| part).collect::<Vec<_>>().join(" --")
    )
}

#[derive(Clone, PartialEq, Debug)]
struct Seen {
    status: Option<i32>,
    /// What was printed, the decoder's calls, the names of the files, the weights, and the metrics'
    /// signatures.
    outcome: String,
    stderr: String,
}

struct Trial {
    sandbox: Sandbox,
    seen: HashMap<String, Seen>,
}

impl Trial {
    /// `maker` makes the directories `done` and `damaged`, which some cases need.
    fn new(maker: &str) -> Self {
        let sandbox = tiny::system();
        sandbox.script(
            "metric",
            r#"while read -r line; do [ -z "$line" ] || echo 0.5; done"#,
        );
        sandbox.script("root/bin/moses", r#"exec ./decoder "$@""#);
        sandbox.script("slow", "exec sleep 0.5");
        // A real scheduler on the PATH must not get these jobs.
        sandbox.script("bin/sbatch", "echo 'sbatch: refused' >&2; exit 1");
        ["squeue", "scancel"]
            .iter()
            .for_each(|name| sandbox.script(&format!("bin/{name}"), ":"));
        sandbox.script(
            "fails",
            r#"./decoder "$@"; [[ $* = *-show-weights* ]] || exit 3"#,
        );
        sandbox.script(
            "root/training/filter-model-given-input.pl",
            r#"echo "$*" >> calls; mkdir "$1"; cp "$2" "$1/moses.ini""#,
        );
        let script = format!(
            "set -e; tac dev.src > other.src; sed 's/ wa / ga /' dev.ref > other.ref; sed 's/ ga \
             / wa /; s/ o / wo /' list > other.list; seq 150 > numbers
             sed 's/^LM0= .*/LM0= 0.1/' moses.ini > other.ini; sed 's/^[a-k]/\\U&/; s/ o / ni /; \
             2s/ .*//' dev.ref > test.out
             {maker} --working-dir done; cp -a done damaged; find damaged -name 1.added.bin.gz \
             -delete; mkdir -p clean; cp -a done damaged clean"
        );
        sandbox.run(&script).ok();
        Self {
            sandbox,
            seen: HashMap::new(),
        }
    }

    fn run(&self, command: &str) -> Seen {
        let (command, before) = if command.contains(" --config-changed") {
            (
                command.replace(" --config-changed", ""),
                "echo >> lm.arpa.gz",
            )
        } else {
            (command.to_owned(), ":")
        };
        let folders = "done damaged elsewhere pmo-work pmo-comparison mert-work chosen.ini";
        let outcome = self.sandbox.run(&format!(
            "PATH=$PWD/bin:$PATH; rm -rf {folders}; cp -a clean/* .; : > calls; cp lm.arpa.gz lm; \
             {before}
             {command}; status=$?; mv lm lm.arpa.gz
             cat calls; find {folders} 2> /dev/null | sort | tee names; grep weights.json names | \
             xargs -r cat
             grep run.json names | xargs -r grep -h nrefs; exit $status"
        ));
        // Times, and the names of temporary files and jobs.
        let varying =
            Regex::new(r"[0-9.]+ (s|.iB)\b| at \w{3} \w{3} .*|\.tmp\w+|(decoding|check-)[^ \n]*")
                .unwrap();
        let steady = varying.replace_all(&outcome.stdout, "");
        // Shards run side by side, so their calls come in any order.
        let mut lines: Vec<&str> = steady.lines().collect();
        lines.sort();
        Seen {
            status: outcome.status,
            outcome: lines.join("\n"),
            stderr: outcome.stderr,
        }
    }

    fn fault_of(&mut self, base: &str, case: &Case) -> Option<String> {
        let without = combine(base, case.context);
        if !self.seen.contains_key(&without) {
            self.seen.insert(without.clone(), self.run(&without));
        }
        let command = combine(&without, case.words);
        let before = &self.seen[&without];
        let seen = self.run(&command);
        let says =
            |seen: &Seen| seen.stderr.contains(case.message) || seen.outcome.contains(case.message);
        let is_right = match case.message {
            "" => {
                seen.status == Some(0)
                    && (before.status != Some(0) || seen.outcome != before.outcome)
            }
            "(always so)" => seen.status == Some(0) && seen.outcome == before.outcome,
            "(silence)" => {
                seen.status == Some(0) && seen.stderr.lines().all(|line| line.contains("warning"))
            }
            _ => says(&seen) && (!says(before) || seen.outcome != before.outcome),
        };
        (!is_right).then(|| format!("{command}: status {:?}: {}", seen.status, seen.stderr))
    }

    /// Runs the cases on top of a base command.
    fn check(&mut self, base: &str, cases: &[Case]) {
        let first = self.run(base);
        let second = self.run(base);
        assert_eq!(
            (first.status, &first.outcome),
            (Some(0), &second.outcome),
            "{}",
            first.stderr
        );
        let faults: Vec<String> = cases
            .iter()
            .filter_map(|case| self.fault_of(base, case))
            .collect();
        assert!(faults.is_empty(), "{}", faults.join("\n"));
    }

    /// As `check`, for all options in the command's help.
    fn check_all(&mut self, base: &str, tables: &[&'static str]) {
        let options = options_of(&self.sandbox, base.split(' ').nth(1).unwrap());
        let mut cases = cases(&[tables, &[GENERAL]].concat());
        cases.retain(|case| options.iter().any(|option| option == case.option));
        let lacking: Vec<_> = options
            .iter()
            .filter(|option| cases.iter().all(|case| case.option != *option))
            .collect();
        assert!(
            lacking.is_empty(),
            "no case shows that these are used or refused: {lacking:?}"
        );
        self.check(base, &cases);
    }
}

fn options_of(sandbox: &Sandbox, command: &str) -> Vec<String> {
    let help = sandbox.run(&format!("pmo help {command}")).ok().stdout;
    let option = Regex::new(r"(?m)^ {2,6}(?:-., )?(--[a-z][a-z-]*)").unwrap();
    option
        .captures_iter(&help)
        .map(|found| found[1].to_owned())
        .filter(|option| option != "--help")
        .collect()
}

fn tune() -> String {
    format!("pmo tune {SYSTEM} --strategy paper --decodes 2")
}

#[test]
fn every_command_is_held_to_this() {
    let sandbox = Sandbox::new();
    let overview = sandbox.run("pmo --help").ok().stdout;
    let listed = overview
        .split_once("Commands:\n")
        .unwrap()
        .1
        .split_once("\n\n")
        .unwrap()
        .0;
    let tested = [
        "tune",
        "rerank",
        "mbr",
        "compare",
        "score",
        "frontier",
        "report",
        "explain",
        "status",
        "mert-moses",
        "help",
    ];
    // These take the options of Moses' programs; `programs_options` tests them.
    let of_moses = [
        "mert",
        "pro",
        "kbmira",
        "extractor",
        "evaluator",
        "sentence-bleu",
        "sentence-bleu-nbest",
        "megam",
    ];
    for name in listed
        .lines()
        .filter(|line| !line.starts_with("   "))
        .filter_map(|line| line.split_whitespace().next())
    {
        if !tested.contains(&name) && !of_moses.contains(&name) {
            assert_eq!(
                options_of(&sandbox, name),
                ["--threads", "--quiet"],
                "{name}"
            );
        }
    }
}

#[test]
fn of_tune() {
    Trial::new(&tune()).check_all(
        &tune(),
        &[
            RUN,
            SYSTEM_OPTIONS,
            TEST_SETS,
            CLUSTER,
            METRICS,
            SEVERAL_METRICS,
            LEARNING,
        ],
    );
}

#[test]
fn of_rerank() {
    let base = format!("pmo rerank {LIST} --strategy paper --decodes 2 --folds 0");
    let mut trial = Trial::new(&base);
    trial.check_all(&base, &[RERANK, RUN, METRICS, SEVERAL_METRICS, LEARNING]);
    trial.check("pmo rerank --apply done --nbest list", &cases(&[APPLY]));
}

#[test]
fn of_mbr() {
    let mut trial = Trial::new(&format!(
        "pmo rerank {LIST} --strategy paper --decodes 2 --folds 0"
    ));
    trial.check_all("pmo mbr --nbest list --json", &[MBR, METRICS]);
}

#[test]
fn of_compare() {
    let base = format!("pmo compare {SYSTEM} --methods pmo-pro --runs 1 --decodes 2");
    let mut trial = Trial::new(&base);
    trial.check_all(
        &base,
        &[
            COMPARE,
            RUN,
            SYSTEM_OPTIONS,
            TEST_SETS,
            CLUSTER,
            METRICS,
            SEVERAL_METRICS,
            LEARNING,
        ],
    );
    trial.check("pmo compare done/runs/pmo-pro-1", &cases(&[FINISHED]));
}

#[test]
fn of_the_commands_that_read_a_run_or_a_translation() {
    let mut trial = Trial::new(&tune().replace("--decodes 2", "--decodes 4"));
    trial.check_all("pmo frontier done", &[FRONTIER]);
    trial.check_all("pmo report done", &["--output elsewhere\n--json"]);
    trial.check_all("pmo explain done", &["--output elsewhere\n--json"]);
    trial.check_all("pmo status done", &["--json"]);
    trial.check_all(
        "pmo score --waive case test.out --refs dev.ref",
        &[SCORE, METRICS, SEVERAL_METRICS],
    );
}

#[test]
fn of_mert_moses() {
    let base = DROP_IN.replace(
        "--no-filter-phrase-table",
        "--maximum-iterations 1 --strategy paper",
    );
    Trial::new(&base).check_all(
        &base,
        &[
            MOSES,
            RUN,
            TEST_SETS,
            CLUSTER,
            METRICS,
            SEVERAL_METRICS,
            LEARNING,
        ],
    );
}
