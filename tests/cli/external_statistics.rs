//! External metrics that give additive statistics, whose sums a formula scores.

use crate::compare::{SYSTEM, system};
use crate::support::Sandbox;

/// The statistics of PER: the words that match in any order, and the lengths of hypothesis and
/// reference.
const PROGRAM: &str = r#"echo started >> starts; exec perl -e '$| = 1; while (<>) {
    next unless /"hypothesis":"(.*)","references":\["(.*)"\]/;
    my @found = split " ", $1; my @wanted = split " ", $2; my %left; $left{$_}++ for @wanted;
    print scalar(grep { $left{$_}-- > 0 } @found), " ", scalar(@found), " ",
        scalar(@wanted), "\n" }'"#;
const DECLARED: &str = "--external own=./metric --external-score 'own(hits, found, wanted) = 1 - \
                        (hits - max(0, found - wanted)) / wanted'";

#[test]
fn a_program_with_the_statistics_of_per_tunes_as_per_does() {
    let sandbox = system();
    sandbox.script("metric", PROGRAM);
    for optimizer in ["mert", "mira"] {
        let tune = format!("pmo tune {SYSTEM} --strategy paper --optimizer {optimizer}");
        sandbox
            .run(&format!(
                "{tune} --metrics per --decodes 3 --working-dir per-{optimizer}"
            ))
            .ok();
        let own = format!(
            "{tune} {DECLARED} --metrics own:better=lower --score-share 1 \
             --working-dir {optimizer}"
        );
        sandbox
            .run(&format!(
                "{own} --decodes 2 && {own} --decodes 3 --continue"
            ))
            .ok();
        let expected = sandbox.scores(&format!("per-{optimizer}"));
        let found = sandbox.scores(optimizer);
        assert!(expected[2][0] < expected[0][0]);
        assert!(found.len() == 3);
        assert!(
            expected
                .iter()
                .zip(&found)
                .all(|(a, b)| (a[0] - b[0]).abs() < 1e-9),
            "{expected:?} {found:?}"
        );
    }
    // The stored statistics and the formula are enough.
    sandbox
        .run(
            "rm starts && pmo report mert && pmo tune --working-dir mert --continue && test ! -e \
             starts",
        )
        .ok();
    let changed = "pmo tune --working-dir mert --continue --external-score 'own(a,b,c)=1-a/c'";
    sandbox.run(changed).refused(&["--external-score was"]);
}

#[test]
fn the_corpus_score_is_that_of_the_sums_and_mistakes_are_named() {
    let sandbox = Sandbox::new();
    sandbox.script("metric", PROGRAM);
    sandbox.write("ref", "a b c d\ne\nf\n");
    sandbox.write("out", "a b c d\nx\n\n");
    let score = |options: &str| {
        sandbox.run(&format!(
            "pmo score --refs ref out --external p=./metric --metrics p {options}"
        ))
    };
    let precision = "--external-score 'p(hits,found,wanted)=hits/found'";
    let printed = score(&format!("{precision} --json")).json();
    assert_eq!(printed["p"]["score"], 0.8);
    assert!(
        printed["p"]["signature"]
            .as_str()
            .unwrap()
            .contains("|score:p(hits,found,wanted)=hits/found|")
    );
    let by_sentence = score(&format!("{precision} --sentence")).ok();
    assert_eq!(
        crate::drop_in_support::numbers(&by_sentence.stdout),
        [1.0, 0.0, 0.0]
    );
    assert!(by_sentence.stderr.contains("no finite value"));
    score("").refused(&["`4 4 4`", "need --external-score"]);
    score("--external-score 'p(a,b)=a/b'").refused(&["`4 4 4`", "not 2 finite numbers"]);
    score("--external-score 'q(a)=a'").refused(&["--external q=COMMAND"]);
}

#[test]
fn an_external_metric_may_be_called_meteor() {
    let sandbox = Sandbox::new();
    sandbox.write("ref", "a\n");
    let printed = sandbox
        .run(
            "pmo score --refs ref ref --external 'meteor=read -r _; echo 0.25' --metrics meteor \
             --json",
        )
        .json();
    assert_eq!(printed["meteor"]["score"], 0.25);
}
