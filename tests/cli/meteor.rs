//! METEOR, with stand-ins for Java and Meteor's program.

use crate::drop_in_support::{DRIVER, numbers, system};
use crate::rerank::{JSON_LINES, LEARN, lists};
use crate::support::{Sandbox, repository};

/// Gives the answers that the real program gave to the same arguments and requests.
const REPLAY: &str = r#"arguments=$*; arguments=${arguments#* -stdio }
while IFS= read -r request; do
    key=$(printf '%s\n' "$arguments $request" | md5sum)
    grep -m 1 "^${key:0:8} " meteor-answers.txt | cut -c 10- | grep . || exit 9
done"#;

/// Matches equal words in any order, each a chunk of its own, and scores as the task `tune` does.
const BAG_OF_WORDS: &str = r#"echo "$*" >> "$(dirname "$0")/calls";
    exec perl -e '$| = 1; while (<STDIN>) {
    my ($kind, $first, $second) = map { [split] } split /\|\|\|/;
    if ($$kind[0] eq "EVAL") {
        print 2 * $$first[4] / ($$first[0] + $$first[1]) * ($ENV{SHARE} // 0.5), "\n"; next }
    my %left; $left{$_}++ for @$first; my $hits = grep { $left{$_}-- > 0 } @$second;
    print join(" ", scalar(@$second), scalar(@$first), 0, 0, $hits, $hits,
        (0) x 14, $hits, $hits, $hits), "\n" }'"#;

fn with_java(sandbox: Sandbox, java: &str) -> Sandbox {
    sandbox.script("bin/java", java);
    sandbox.write("meteor 1.5.jar", "");
    sandbox
}

const JAVA: &str = "PATH=$PWD/bin:$PATH";

/// `meteor.tsv` has a row for each call: the references, the metric, and what the program printed
/// when it was given the whole files: each sentence's score, and then the corpus'.
#[test]
fn scores_are_those_of_the_real_program() {
    let sandbox = with_java(Sandbox::new(), REPLAY);
    sandbox
        .run(&format!(
            "cp '{}'/{{ref?,translations.txt,meteor*}} .",
            repository("testdata/scores").display()
        ))
        .ok();
    let table = sandbox.read("meteor.tsv");
    assert_eq!(table.lines().count(), 3);
    for row in table.lines() {
        let [references, metric, expected] = row.splitn(3, '\t').collect::<Vec<_>>()[..] else {
            panic!()
        };
        // The recording lacks the requests with which pmo checks a cache.
        let score = format!(
            "PMO_CACHE_MB=0 {JAVA} pmo score --refs {references} --meteor meteor*.jar --metrics {metric} \
             translations.txt"
        );
        let mut found = numbers(&sandbox.run(&format!("{score} --sentence")).ok().stdout);
        found.extend(sandbox.run(&format!("{score} --json")).json()[metric]["score"].as_f64());
        assert_eq!(found.len(), 37);
        assert!(
            found
                .iter()
                .zip(numbers(expected))
                .all(|(a, b)| (a - b).abs() < 1e-6),
            "{metric}: {found:?}"
        );
    }
}

#[test]
fn the_driver_tunes_on_it_and_the_optimisers_need_no_program() {
    let sandbox = with_java(system(), BAG_OF_WORDS);
    let scorer = r#"--sctype METEOR --scconfig "jar:meteor 1.5.jar,lang:de,m:exact stem""#;
    sandbox
        .run(&format!("{JAVA} {DRIVER} --max 2 --mertargs '{scorer}'"))
        .ok();
    let scores = sandbox.scores("work");
    let calls = sandbox.read("bin/calls");
    assert!(scores[2][0] > scores[0][0]);
    assert!(calls.lines().count() == 1);
    assert!(
        calls.ends_with("/meteor 1.5.jar - - -stdio -lower -t tune -l de -m exact stem\n"),
        "{calls}"
    );
    let evaluated = sandbox
        .run(&format!(
            "{JAVA} pmo evaluator -R dev.ref -C work/run1.out {scorer}"
        ))
        .ok()
        .stdout;
    assert!((numbers(&evaluated)[0] - scores[0][0]).abs() < 1e-4);
    assert!(
        sandbox
            .read("work/run1.scores.dat")
            .lines()
            .next()
            .unwrap()
            .ends_with(" 23 METEOR lang:de")
    );
    let mert = "rm bin/java; pmo mert -F work/run1.features.dat -S work/run1.scores.dat -i \
                work/run1.init.opt";
    let log = sandbox.run(mert).ok().stderr;
    assert!(
        numbers(log.rsplit_once("=>").unwrap().1)[0] > scores[0][0],
        "{log}"
    );
}

#[test]
fn a_program_that_is_absent_fails_or_scores_otherwise_is_refused() {
    let sandbox = with_java(Sandbox::new(), BAG_OF_WORDS);
    sandbox.write("ref", "a b, c\n");
    sandbox.write("out", "a b ||| c\n");
    let score = |before: &str, options: &str| {
        sandbox.run(&format!(
            "{before} {JAVA} pmo score --refs ref --waive columns out {options}"
        ))
    };
    let usual = "--meteor meteor*.jar --metrics meteor:task=tune";
    let tokenised = score("", &format!("{usual} --tokenize intl --sentence")).ok();
    assert!((numbers(&tokenised.stdout)[0] - 0.3).abs() < 1e-12);
    assert!(
        score("", &format!("{usual} --tokenize none"))
            .ok()
            .stderr
            .contains("Meteor cannot read `|||`")
    );
    score("SHARE=0.6", usual).refused(&["pmo's formula", "Meteor 1.5"]);
    score("", "--metrics meteor").refused(&["--meteor JAR"]);
    score("", "--metrics meteor --meteor lost.jar").refused(&["lost.jar"]);
    score("", "--metrics meteor:lang=ja").refused(&["no language `ja`", "`other`"]);
    score("", "--metrics meteor:lang=de:task=hter").refused(&["score everything 0"]);
    sandbox.script("bin/java", "echo 'No paraphrase table' >&2; exit 1");
    score("", usual).refused(&[
        "exited with status 1",
        "No paraphrase table",
        "`data` folder",
    ]);
}

#[test]
fn a_reranker_with_its_consensus_applies() {
    let sandbox = with_java(lists(JSON_LINES), BAG_OF_WORDS);
    sandbox
        .run(&format!(
            "{JAVA} {LEARN} --folds 0 --meteor meteor*.jar --add-feature \
             consensus:meteor:task=tune"
        ))
        .ok();
    let apply = |weights: &str| {
        sandbox.run(&format!(
            "{JAVA} pmo rerank --nbest test.list --json --apply {weights}"
        ))
    };
    apply("work/weights.json").refused(&["--meteor"]);
    assert_eq!(
        apply("work/weights.json --meteor meteor*.jar").ok().stdout,
        apply("work").ok().stdout
    );
}
