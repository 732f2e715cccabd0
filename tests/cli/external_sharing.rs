//! A metric's program is asked as little as can be: in groups, in one process, and not again for
//! what the user's cache holds.

use crate::support::Sandbox;
use crate::tiny::{self, LIST, SYSTEM, TEST_SET};
use regex::Regex;
use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;

/// So many answers of an earlier command are checked.
const CHECKS: usize = 8;

/// The metric notes its starts, its lines and each request. Its score is a share of common words,
/// times the number in `factor`, a file that no command names.
const METRIC: &str = r#"
import json, sys
print("started", file=open("starts", "a"))
factor = float(open("factor").read())
asked = open("asked", "a", buffering=1)
lines = open("lines", "a", buffering=1)
if "groups" in sys.argv:
    print("groups")
for line in sys.stdin:
    if not line.strip():
        sys.stdout.flush()
        continue
    lines.write(line)
    sent = json.loads(line)
    if "pairs" in sent:
        pairs = [(sent["hypotheses"][h], sent["references"][r]) for h, r in sent["pairs"]]
    else:
        pairs = [(sent["hypothesis"], sent["references"])]
    for hypothesis, references in pairs:
        print(json.dumps([sent["source"], hypothesis, references]), file=asked)
        words = set(hypothesis.split())
        wanted = set(" ".join(references).split())
        print(factor * len(words & wanted) / (len(words) + 2 * len(wanted) + 1))
"#;

const EXTERNAL: &str = "--external 'm=python3 metric.py'";

fn with_metric() -> Sandbox {
    let sandbox = tiny::system();
    sandbox.write("metric.py", METRIC);
    sandbox.write("factor", "1");
    sandbox
        .run(r#"awk '$1 >= 6 { $1 -= 6; print }' pool > test.list; awk '$1 < 2' list > short"#)
        .ok();
    sandbox
}

/// This is what a command printed, and what it cost the metric.
struct Cost {
    printed: String,
    starts: usize,
    requests: usize,
    distinct: usize,
}

#[track_caller]
fn cost_of(sandbox: &Sandbox, command: &str) -> Cost {
    for name in ["starts", "asked", "lines"] {
        sandbox.write(name, "");
    }
    let printed = sandbox.run(command).ok().stdout;
    let asked = sandbox.read("asked");
    Cost {
        printed,
        starts: sandbox.read("starts").lines().count(),
        requests: asked.lines().count(),
        distinct: asked.lines().collect::<HashSet<_>>().len(),
    }
}

fn mbr() -> String {
    format!("pmo mbr --nbest short --json --metric m {EXTERNAL}")
}

fn cached_files(sandbox: &Sandbox) -> Vec<String> {
    let listed = sandbox.run("find $XDG_CACHE_HOME -type f").ok().stdout;
    listed.lines().map(str::to_owned).collect()
}

#[test]
fn a_program_that_takes_groups_gets_the_same_requests_in_few_lines() {
    let sandbox = with_metric();
    let single = cost_of(&sandbox, &mbr());
    let grouped = cost_of(&sandbox, &mbr().replace(".py", ".py groups"));
    assert_eq!(grouped.printed, single.printed);
    assert_eq!(grouped.requests, single.requests);
    assert!(single.requests > 512, "{}", single.requests);
    // The first batch is sent before the program has said what it takes. It ends within a row of
    // pairs, whose rest is a group beside those of the two sentences.
    assert_eq!(sandbox.read("lines").lines().count(), 256 + 3);
}

#[test]
fn one_process_serves_every_role_and_every_run() {
    let sandbox = with_metric();
    let options = format!(
        "{LIST} {EXTERNAL} --metrics bleu,m --add-feature m --add-feature consensus:m --decodes 2 \
         --test-nbest test.list --test-refs test.ref"
    );
    for command in ["rerank --folds 0", "compare --methods pro,mira --runs 2"] {
        let cost = cost_of(&sandbox, &format!("PMO_CACHE_MB=0 pmo {command} {options}"));
        assert_eq!(cost.starts, 1, "{command}");
        assert_eq!(cost.requests, cost.distinct, "{command}");
    }
    assert_eq!(cached_files(&sandbox).len(), 0);
}

#[test]
fn a_repeated_command_sends_only_its_checks() {
    let sandbox = with_metric();
    let first = cost_of(&sandbox, &mbr());
    let second = cost_of(&sandbox, &mbr());
    assert_eq!(second.printed, first.printed);
    assert_eq!(second.requests, CHECKS);
    let opted_out = mbr().replace("m=", "m=PMO_CACHE_MB=0 ");
    cost_of(&sandbox, &opted_out);
    assert_eq!(cost_of(&sandbox, &opted_out).requests, first.requests);
}

#[test]
fn a_run_from_the_cache_is_the_same_and_whole_without_it() {
    let sandbox = with_metric();
    let learn = format!("pmo rerank {LIST} {EXTERNAL} --metrics bleu,m --folds 0 --decodes 2");
    cost_of(&sandbox, &format!("{learn} --working-dir cold"));
    let warm = cost_of(&sandbox, &format!("{learn} --working-dir warm"));
    assert_eq!(warm.requests, CHECKS);
    assert_eq!(sandbox.scores("warm"), sandbox.scores("cold"));
    let resume = format!("rm -r $XDG_CACHE_HOME/pmo; {learn} --working-dir warm --continue");
    assert_eq!(cost_of(&sandbox, &resume).starts, 0);
}

#[test]
fn each_earlier_command_is_checked_by_itself() {
    let sandbox = with_metric();
    // The two commands share no request, so the second cannot notice the change.
    cost_of(&sandbox, &mbr());
    sandbox.write("factor", "0.5");
    sandbox
        .run("awk '$1 >= 2 { $1 -= 2; print }' list > rest")
        .ok();
    cost_of(&sandbox, &mbr().replace("short", "rest"));
    let whole = mbr().replace("short", "list");
    let cached = cost_of(&sandbox, &whole);
    let afresh = cost_of(&sandbox, &format!("PMO_CACHE_MB=0 {whole}"));
    assert_eq!(cached.printed, afresh.printed);
    assert!(cached.requests < afresh.requests);
}

#[test]
fn an_edit_of_a_script_that_touches_one_request_is_noticed() {
    let sandbox = with_metric();
    // The program's answers are all alike, so the checks are spread evenly, and skip the second.
    let script = |second: &str| {
        format!(
            "import sys\nfor line in sys.stdin:\n    if line.strip():\n        \
             print({second} if '\"hypothesis\":\"2\"' in line else 0.5, flush=True)\n"
        )
    };
    sandbox.run("seq 40 > numbers; mkdir own").ok();
    for program in ["python3 -B -m own.score", "cd own && python3 score.py"] {
        let choose = format!(
            "pmo mbr --nbest numbers --lines-per-sentence 40 --quality q --external 'q={program}'"
        );
        sandbox.write("own/score.py", script("0.5"));
        assert_eq!(sandbox.run(&choose).ok().stdout, "1\n", "{program}");
        sandbox.write("own/score.py", script("0.9"));
        assert_eq!(sandbox.run(&choose).ok().stdout, "2\n", "{program}");
    }
}

#[test]
fn the_cache_is_private_holds_no_text_and_survives_damage() {
    let sandbox = with_metric();
    let first = cost_of(&sandbox, &format!("umask 0; {}", mbr()));
    let file = cached_files(&sandbox).remove(0);
    for path in std::path::Path::new(&file).ancestors().take(3) {
        assert_eq!(path.metadata().unwrap().mode() & 0o077, 0);
    }
    // A record is a hash, a number and a checksum, which leaves no room for text.
    let mut bytes = std::fs::read(&file).unwrap();
    assert_eq!(bytes.len(), first.requests * 32);
    bytes[20] ^= 1;
    bytes.pop();
    std::fs::write(&file, bytes).unwrap();
    let second = cost_of(&sandbox, &mbr());
    assert_eq!(second.printed, first.printed);
    assert_eq!(second.requests, CHECKS + 2);
}

#[test]
fn commands_side_by_side_leave_a_cache_that_serves_the_next() {
    let sandbox = with_metric();
    let both = format!("{0} > a & {0} > b; wait $!", mbr());
    cost_of(&sandbox, &both);
    let next = cost_of(&sandbox, &mbr());
    assert_eq!(next.printed, sandbox.read("a"));
    assert_eq!(next.printed, sandbox.read("b"));
    assert_eq!(next.requests, CHECKS);
}

#[test]
fn a_full_cache_loses_what_was_used_longest_ago() {
    let sandbox = with_metric();
    let fill = "mkdir -p $XDG_CACHE_HOME/pmo/scores/other; cd $XDG_CACHE_HOME/pmo/scores/other
                truncate -s 510K old.scores new.scores; touch -d yesterday old.scores";
    sandbox.run(fill).ok();
    cost_of(&sandbox, &format!("PMO_CACHE_MB=1 {}", mbr()));
    let kept = cached_files(&sandbox).join(" ");
    assert!(kept.contains("new.scores"), "{kept}");
    assert!(!kept.contains("old.scores"), "{kept}");
    sandbox
        .run(&format!("PMO_CACHE_MB=lots {}", mbr()))
        .refused(&["PMO_CACHE_MB", "megabytes"]);
}

#[test]
fn a_cache_that_cannot_be_written_stops_nothing() {
    let sandbox = with_metric();
    let outcome = sandbox
        .run(&format!("XDG_CACHE_HOME=$PWD/factor {}", mbr()))
        .ok();
    assert!(outcome.stderr.contains("scores are not kept"));
    assert_eq!(outcome.stdout, cost_of(&sandbox, &mbr()).printed);
}

#[test]
fn a_dry_run_counts_the_requests_that_the_run_then_makes() {
    let sandbox = with_metric();
    let learn = format!(
        "pmo rerank --nbest short --refs two.ref {EXTERNAL} --metrics bleu,m --score-share 1 \
         --add-feature m --add-feature consensus:m --folds 0 --decodes 2"
    );
    let check = format!("head -n 2 dev.ref > two.ref; PMO_CACHE_MB=0 {learn} --check");
    let printed = cost_of(&sandbox, &check).printed.replace(',', "");
    let counts = Regex::new(r"at most (\d+) requests").unwrap();
    let foretold: usize = counts
        .captures_iter(&printed)
        .map(|found| found[1].parse::<usize>().unwrap())
        .sum();
    let made = cost_of(&sandbox, &learn).requests;
    assert!(made <= foretold, "{made}: {printed}");
    // A hypothesis that equals its reference makes the metric's requests pairs of the consensus.
    assert!(made + 2 * 25 >= foretold, "{made}: {printed}");
}

/// Lists the sources that the metric was last asked about.
fn sources_asked(sandbox: &Sandbox) -> HashSet<String> {
    let mut sources = HashSet::new();
    for line in sandbox.read("asked").lines() {
        let (source, _, _): (String, String, Vec<String>) = serde_json::from_str(line).unwrap();
        sources.insert(source);
    }
    sources
}

fn lines_of(sandbox: &Sandbox, files: &str) -> HashSet<String> {
    let text = sandbox.run(&format!("cat {files}")).ok().stdout;
    text.lines().map(str::to_owned).collect()
}

#[test]
fn a_metric_gets_the_source_without_its_subword_marks() {
    let sandbox = with_metric();
    sandbox
        .run(r"cp dev.src raw; sed -i 's/\B/@@ /' dev.src pool.src; head -n 2 dev.src > two")
        .ok();
    let metrics = format!("{EXTERNAL} --metrics m");
    for command in [
        format!("pmo tune {SYSTEM} {metrics} --decodes 1"),
        format!("pmo score --source dev.src --refs dev.ref {metrics} dev.ref"),
        format!("{} --source two", mbr()),
    ] {
        cost_of(&sandbox, &command);
        let asked = sources_asked(&sandbox);
        assert!(!asked.is_empty(), "{command}");
        assert!(asked.is_subset(&lines_of(&sandbox, "raw")), "{asked:?}");
    }
}

#[test]
fn a_raw_source_reaches_the_metric_and_belongs_to_the_run() {
    let sandbox = with_metric();
    sandbox
        .run("for set in dev test; do tr a-z A-Z < $set.src > $set.raw; done")
        .ok();
    let tune = format!(
        "pmo tune {SYSTEM} {TEST_SET} {EXTERNAL} --metrics m --decodes 1 --raw-source dev.raw"
    );
    sandbox.run(&tune).refused(&["--test-raw-source"]);
    sandbox
        .run(&format!("{tune} --test-raw-source dev.raw"))
        .refused(&["dev.raw", "test.ref"]);
    cost_of(&sandbox, &format!("{tune} --test-raw-source test.raw"));
    assert_eq!(
        sources_asked(&sandbox),
        lines_of(&sandbox, "dev.raw test.raw")
    );
    sandbox
        .run("sed -i '2s/^/SO /' dev.raw; pmo tune --continue")
        .refused(&["the raw source changed, first at sentence 2"]);
}
