//! What the decoder is given, and what is made of its lists.

use crate::compare::{SYSTEM, system};
use crate::support::Sandbox;

/// A system whose decoder passes each list through a shell filter.
fn with_lists_through(filter: &str) -> Sandbox {
    let sandbox = system();
    sandbox.write("filter", filter);
    sandbox.run("mv decoder replay").ok();
    sandbox.script(
        "decoder",
        r#"./replay "$@" || exit
           while [ $# -gt 0 ] && [ "$1" != -n-best-list ]; do shift; done
           [ $# = 0 ] || { bash filter < "$2" > "$2.new" && mv "$2.new" "$2"; }"#,
    );
    sandbox
}

fn add_feature(sandbox: &Sandbox, line: &str) {
    sandbox.write(
        "moses.ini",
        sandbox
            .read("moses.ini")
            .replace("[feature]\n", &format!("[feature]\n{line}\n")),
    );
}

/// A decoder that keeps its inputs, and translates each line that is not blank into the reference
/// of its number.
fn keyed_by_line(feature: &str) -> Sandbox {
    let sandbox = system();
    add_feature(&sandbox, feature);
    sandbox.script(
        "decoder",
        r#"for word; do case $last in -input-file) input=$word;;
            -n-best-list) list=$word;; esac; last=$word; done
           [ -n "$input" ] || exec echo LM0= 0.5
           cat "$input" >> inputs
           awk 'NR == FNR { text[FNR] = $0; next }
               NF { print FNR - 1, "|||", text[FNR], "||| LM0= -1 ||| 0" }' \
                 dev.ref "$input" > "$list""#,
    );
    sandbox
}

#[test]
fn shards_keep_line_numbers_for_models_that_look_sentences_up_by_them() {
    for feature in [
        "PhraseDictionaryMemoryPerSentence path=table",
        "ConstrainedDecoding path=dev.ref",
    ] {
        let sandbox = keyed_by_line(feature);
        let stderr = sandbox
            .run(&format!(
                "pmo tune {SYSTEM} --metrics bleu --jobs 3 --decodes 1"
            ))
            .ok()
            .stderr;
        assert!(sandbox.scores("pmo-work") == [[1.0]], "{stderr}");
        assert!(!stderr.contains("no n-best entry"), "{stderr}");
        assert_eq!(
            sandbox
                .read("inputs")
                .lines()
                .filter(|line| !line.is_empty())
                .count(),
            20
        );
    }
}

#[test]
fn a_cache_model_sees_every_sentence_in_order() {
    let sandbox = keyed_by_line("DynamicCacheBasedLanguageModel");
    assert!(
        sandbox
            .run(&format!("pmo tune {SYSTEM} --jobs 3 --decodes 1"))
            .ok()
            .stderr
            .contains("one shard")
    );
    assert_eq!(sandbox.read("inputs"), sandbox.read("dev.src"));
}

#[test]
fn tabbed_input_keeps_its_columns() {
    let sandbox = keyed_by_line("");
    let tabbed = sandbox.read("dev.src").replace('\n', "\t\tnews 7\n");
    sandbox.write(
        "dev.src",
        tabbed.replace('\n', "\r\n").replace("s 7", "s  7 "),
    );
    sandbox
        .run(&format!(
            "printf '[inputtype]\n5\n' >> moses.ini; pmo tune {SYSTEM} --decodes 1"
        ))
        .ok();
    assert_eq!(sandbox.read("inputs"), tabbed);
}

#[test]
fn a_forest_is_one_sentence_in_every_shard() {
    let sandbox = system();
    sandbox.script(
        "decoder",
        r#"for word; do case $last in -input-file) input=$word;;
            -n-best-list) list=$word;; esac; last=$word; done
           [ -n "$input" ] || exec echo LM0= 0.5
           [[ $* = *"-inputtype 6"* ]] || exit 3
           cat "$input" > "input.$$"
           awk 'NR == FNR { text[FNR] = $0; next }
               /^sentence / { print n++, "|||", text[$2], "||| LM0= -1 ||| 0" }' \
                 dev.ref "$input" > "$list""#,
    );
    let forest = |(line, text): (usize, &str)| match line {
        3 => format!("sentence 4\n{text}\n\n\n"),
        _ => format!(
            "sentence {}\n{text}\nN[0,0] => a ||| 0\nS[0,0] => N[0,0] ||| -1\n\n",
            line + 1
        ),
    };
    let forests: Vec<String> = sandbox
        .read("dev.src")
        .lines()
        .enumerate()
        .map(forest)
        .collect();
    let tune = format!("pmo tune {SYSTEM} --input-type 6 --metrics bleu --jobs 3 --decodes 1");
    sandbox
        .run(&tune)
        .refused(&["dev.src: line 3", "hyperedge"]);
    sandbox.write("dev.src", forests.concat().replace('\n', "\r\n"));
    sandbox.run(&tune).ok();
    let given = sandbox.run("cat input.*").ok().stdout;
    assert!(given.len() == forests.concat().len(), "{given}");
    assert!(
        forests.iter().all(|forest| given.contains(forest)),
        "{given}"
    );
    assert_eq!(sandbox.scores("pmo-work"), [[1.0]]);
}

#[test]
fn a_byte_that_is_not_utf8_costs_one_warning() {
    let tune = |filter: &str| {
        let sandbox = with_lists_through(filter);
        let stderr = sandbox.run(&format!("pmo tune {SYSTEM}")).ok().stderr;
        (
            stderr,
            (
                sandbox.scores("pmo-work"),
                sandbox.weights("pmo-work/moses.ini"),
            ),
        )
    };
    let (stderr, result) = tune(r"LC_ALL=C sed '1s/a/\xe4/'");
    assert!(stderr.matches("warning").count() == 1, "{stderr}");
    assert!(
        stderr.contains("line 1: the decoder wrote bytes"),
        "{stderr}"
    );
    assert_eq!(result, tune("sed '1s/a/\u{fffd}/'").1);
}

#[test]
fn a_fixed_feature_explains_a_ranking_that_the_tuned_weights_do_not() {
    let sandbox = with_lists_through("tac | sort -s -n -k1,1");
    let tune = || sandbox.run(&format!("rm -rf pmo-work; pmo tune {SYSTEM} --decodes 1"));
    tune().refused(&["does not rank by the weights"]);
    add_feature(&sandbox, "KENLM name=LM1 tuneable=false");
    tune().ok();
}

#[test]
fn a_feature_that_differs_only_in_its_last_digit_is_constant() {
    let tune = |values: &str, optimizer: &str| {
        let sandbox = system();
        let add = format!(
            r#"awk '{{ split("{values}", value);
                sub(/LM0=/, "Reorder0= " value[1 + NR % 2] " LM0=") }} 1'"#
        );
        sandbox
            .run(&format!(
                "zcat pool.nbest.gz | {add} | gzip > new && mv new pool.nbest.gz; echo Reorder0= \
                 0.001 >> moses.ini"
            ))
            .ok();
        let options = format!("--optimizer {optimizer} --decodes 2 --select last");
        let stderr = sandbox
            .run(&format!("pmo tune {SYSTEM} {options}"))
            .ok()
            .stderr;
        let weights = sandbox.weights("pmo-work/moses.ini");
        let weight: f64 = weights
            .lines()
            .find_map(|line| line.strip_prefix("Reorder0= "))
            .unwrap()
            .parse()
            .unwrap();
        (
            stderr.contains("relative to the rest: Reorder0"),
            weight.abs() < 0.001,
        )
    };
    for optimizer in ["ranksvm", "mert"] {
        assert_eq!(tune("-21.9722 -21.9723", optimizer), (true, true));
    }
    assert!(!tune("-21.97 -21.98", "ranksvm").0);
    assert!(!tune("400001 400002", "ranksvm").0);
}

#[test]
fn what_cannot_end_well_is_refused_before_the_budget_is_spent() {
    let sandbox = with_lists_through("sed '2s/LM0=/WT_a= 1 LM0=/'");
    let with_switch = SYSTEM.replace("./decoder", "'./decoder -lmbr'");
    sandbox
        .run(&format!("pmo tune {with_switch}"))
        .refused(&["lattice MBR", "tune without it"]);
    assert_eq!(sandbox.read("calls"), "");

    sandbox
        .run(&format!(
            "pmo tune {SYSTEM} --working-dir 'try#2' --decodes 3"
        ))
        .refused(&["try#2", "`#`", "--working-dir"]);
    assert_eq!(sandbox.read("calls").lines().count(), 1);
    sandbox
        .run("mv 'try#2' try2; pmo tune --working-dir try2 --continue")
        .ok();
    sandbox
        .run(&format!(
            "echo cat > filter; pmo tune {SYSTEM} --working-dir 'dense#2' --decodes 2"
        ))
        .ok();
}
