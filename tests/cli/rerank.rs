//! `pmo rerank`, learning and applying.

use crate::peers::{draws, number};
use crate::support::{Sandbox, outside_data};
use serde_json::{Value, json};

/// A hypothesis with `errors` wrong words. One feature tells that, with noise; the other is only
/// noise.
pub struct Entry {
    pub id: usize,
    pub text: String,
    pub errors: usize,
    pub signal: f64,
    pub noise: f64,
}

const WORDS: usize = 10;

/// The references, and six hypotheses for each, in no useful order.
pub fn entries(sentences: usize, seed: u64) -> (String, Vec<Entry>) {
    let mut draw = draws(seed);
    let mut references = String::new();
    let mut entries = Vec::new();
    for id in 0..sentences {
        let words: Vec<String> = (0..WORDS)
            .map(|_| format!("w{}", (1000.0 * draw()) as usize))
            .collect();
        references += &(words.join(" ") + "\n");
        for rank in 0..6 {
            let errors = (rank + id) % 6;
            let text = [&words[errors..], &vec!["x".to_owned(); errors]]
                .concat()
                .join(" ");
            // Eighths, which every dialect writes exactly.
            let mut eighths = || (16.0 * draw()).floor() / 8.0;
            entries.push(Entry {
                id,
                text,
                errors,
                signal: eighths() - errors as f64,
                noise: eighths(),
            });
        }
    }
    (references, entries)
}

type Dialect = fn(&Entry) -> String;

pub const JSON_LINES: Dialect = |e| {
    json!({ "id": e.id, "text": e.text, "features": { "a": e.signal, "b": e.noise } }).to_string()
};
const MOSES: Dialect = |e| {
    format!(
        "{} ||| {}  ||| A0= {} B0= {} ||| 0",
        e.id, e.text, e.signal, e.noise
    )
};
const BARE: Dialect = |e| format!("{} ||| {} ||| {} {}", e.id, e.text, e.signal, e.noise);

/// Writes `dev.list`, `dev.ref`, `test.list` and `test.ref`.
pub fn lists(dialect: impl Fn(&Entry) -> String) -> Sandbox {
    let sandbox = Sandbox::new();
    for (set, seed) in [("dev", 1), ("test", 2)] {
        let (references, entries) = entries(30, seed);
        sandbox.write(&format!("{set}.ref"), references);
        sandbox.write(
            &format!("{set}.list"),
            entries
                .iter()
                .map(|entry| dialect(entry) + "\n")
                .collect::<String>(),
        );
    }
    sandbox
}

pub const LEARN: &str = "pmo rerank --nbest dev.list --refs dev.ref --working-dir work --decodes 3";
const APPLY: &str = "pmo rerank --apply work --nbest";

fn bleu(sandbox: &Sandbox, translate: &str, references: &str) -> f64 {
    let command = format!("set -o pipefail; {translate} | pmo score --refs {references} --json");
    number(&sandbox.run(&command).json()["bleu"]["score"])
}

fn selected(sandbox: &Sandbox) -> Vec<f64> {
    let points = sandbox.run("pmo frontier work --json").json()["points"].take();
    let point = points
        .as_array()
        .unwrap()
        .iter()
        .find(|point| point["selected"] == true)
        .unwrap();
    point["scores"]
        .as_array()
        .unwrap()
        .iter()
        .map(number)
        .collect()
}

fn oracle_table(sandbox: &Sandbox) -> Vec<Value> {
    serde_json::from_str(&sandbox.read("work/report/oracle.json")).unwrap()
}

#[test]
fn every_dialect_learns_and_applies_alike() {
    let dialects: [Dialect; 9] = [
        JSON_LINES,
        MOSES,
        BARE,
        |e| {
            json!({ "id": e.id, "text": e.text, "features": { "f": [e.signal, e.noise] } })
                .to_string()
        },
        |e| {
            format!(
                "{} ||| {} ||| tm: {} {} ||| 0",
                e.id, e.text, e.signal, e.noise
            )
        },
        |e| {
            format!(
                "{} ||| {} |0-1| ||| b_score= {} a_score= {} ||| 0 ||| 0-0",
                e.id, e.text, e.noise, e.signal
            )
        },
        |e| {
            format!(
                "{} ||| {} ||| 0-0 1-1 ||| WordScores= -1 -2 ||| F0= {} F1= {} ||| -1",
                e.id, e.text, e.signal, e.noise
            )
        },
        |e| {
            format!(
                "{} ||| {} ||| lm_0={} tm_pt_0={} ||| -1",
                e.id, e.text, e.signal, e.noise
            )
        },
        |e| {
            format!(
                "{} ||| {} ||| Glue={} Words={} ||| -1",
                e.id, e.text, e.signal, e.noise
            )
            .replace(" Words=0 ", " ")
        },
    ];
    let mut outputs = Vec::new();
    for dialect in dialects {
        let sandbox = lists(dialect);
        sandbox.run(&format!("{LEARN} --folds 0")).ok();
        assert_eq!(
            bleu(&sandbox, &format!("{APPLY} dev.list"), "dev.ref"),
            selected(&sandbox)[0]
        );
        outputs.push(sandbox.run(&format!("{APPLY} test.list")).ok().stdout);
    }
    assert!(outputs.iter().all(|output| *output == outputs[0]));
    // The first-best has 75 wrong words.
    assert!(outputs[0].lines().count() == 30, "{}", outputs[0]);
    assert!(outputs[0].matches('x').count() < 15, "{}", outputs[0]);
}

#[test]
#[ignore = "needs PMO_TEST_DATA"]
fn lists_from_the_field_learn_and_apply() {
    let folder = outside_data("field/files");
    let names = "cdec characters joshua marian-aligned marian-rescored moses-old-labels \
                 moses-sparse-aligned nematus";
    for name in names
        .split(' ')
        .map(|name| format!("{name}.nbest"))
        .chain(["chart.nbest.gz".to_owned()])
    {
        let sandbox = Sandbox::new();
        // Each sentence's last hypothesis serves as its reference.
        let last = r"awk -F' *[|][|][|] *' '{ text[$1] = $2; n = $1 }
            END { for (i = 0; i <= n; i++) print text[i] }'";
        let plain = "sed 's/|[0-9-]*|//g; s/@@ //g'";
        let path = folder.join(&name);
        sandbox
            .run(&format!(
                "zcat -f '{}' | tee dev.list | {last} | {plain} > dev.ref",
                path.display()
            ))
            .ok();
        sandbox.run(&format!("{LEARN} --folds 2")).ok();
        assert_eq!(
            bleu(&sandbox, &format!("{APPLY} dev.list"), "dev.ref"),
            selected(&sandbox)[0],
            "{name}"
        );
    }
}

#[test]
fn apply_takes_pipes_weight_files_and_other_points() {
    let sandbox = lists(MOSES);
    sandbox
        .run(&format!(
            "gzip -c dev.list | {} --folds 0",
            LEARN.replace("dev.list", "-")
        ))
        .ok();
    let expected = sandbox.run(&format!("{APPLY} test.list")).ok().stdout;
    assert_eq!(
        sandbox
            .run("gzip -c test.list | pmo rerank --apply work/weights.json --nbest -")
            .ok()
            .stdout,
        expected
    );
    let first_best: String = entries(30, 2)
        .1
        .iter()
        .step_by(6)
        .map(|entry| format!("{}\n", entry.text))
        .collect();
    assert_eq!(
        sandbox
            .run(&format!("{APPLY} test.list --select 0"))
            .ok()
            .stdout,
        first_best
    );

    let gap = sandbox
        .run(&format!("grep -v '^1 ' test.list | {APPLY} -"))
        .ok();
    assert!(gap.stderr.contains("the first is id 1"), "{}", gap.stderr);
    assert_eq!(
        (gap.stdout.lines().nth(1), gap.stdout.lines().last()),
        (Some(""), expected.lines().last())
    );
    let wider = sandbox
        .run(&format!("sed 's/B0=/C0= 1 B0=/' test.list | {APPLY} -"))
        .ok();
    assert!(wider.stdout == expected, "{}", wider.stderr);
    assert!(wider.stderr.contains("ignored: C0"), "{}", wider.stderr);
}

#[test]
fn apply_refuses_a_list_that_does_not_fit() {
    let sandbox = lists(MOSES);
    sandbox.run(&format!("{LEARN} --folds 0")).ok();
    sandbox
        .run(&format!("sed s/A0/Z0/ test.list | {APPLY} -"))
        .refused(&["lacks", "A0"]);
    sandbox
        .run(&format!("tac test.list | {APPLY} -"))
        .refused(&["comes after", "sort"]);
    sandbox
        .run(&format!(
            "sed '8s/A0= [^ ]*/A0= nan/' test.list | {APPLY} -"
        ))
        .refused(&["line 8", "A0"]);
    sandbox
        .run(&format!("{APPLY} /dev/null"))
        .refused(&["empty"]);
    sandbox
        .run(&format!(
            "head -n 12 test.list | {APPLY} - --source test.ref"
        ))
        .refused(&["stops after 2 sentences"]);
    sandbox
        .run("pmo rerank --apply dev.ref --nbest test.list")
        .refused(&["dev.ref", "weights file"]);

    let sandbox = lists(BARE);
    sandbox.run(&format!("{LEARN} --folds 0")).ok();
    sandbox
        .run(&format!("sed 's/$/ 1/' test.list | {APPLY} -"))
        .refused(&["more unlabelled features"]);
}

#[test]
fn apply_reads_every_form_of_weights_that_a_run_can_start_from() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "list",
        "0 ||| a ||| LM0= 1 TM0= 0 0 ||| 0\n0 ||| b ||| LM0= 0 TM0= 0 1 ||| 0\n",
    );
    for weights in [
        "lm0 1\r\nTM0_0 0\r\nTM0_1 2\r\n",
        "LM0= 1\nTM0= 0 2\n",
        r#"{"LM0": [1], "TM0": [0, 2]}"#,
        r#"{"format": 1, "dense": {"LM0": 1, "TM0_0": 0, "TM0_1": 2}, "sparse": {}}"#,
    ] {
        sandbox.write("weights", weights);
        let best = sandbox
            .run("pmo rerank --apply weights --nbest list --json --top 2")
            .json();
        assert_eq!(best["text"], "b", "{weights}");
        assert_eq!(best["score"], 2.0, "{weights}");
        assert_eq!(best["top"][1]["score"], 1.0, "{weights}");
    }
}

#[test]
fn subwords_that_learning_lacked_are_refused_until_they_are_joined() {
    let sandbox = Sandbox::new();
    sandbox.write("weights", "pmo:length 1\n");
    sandbox.write(
        "list",
        "0 ||| Sch@@ all@@ wand ||| A= 0 ||| 0\n0 ||| eine Wand ||| A= 0 ||| 0\n",
    );
    let apply = "pmo rerank --apply weights --nbest list";
    sandbox
        .run(apply)
        .refused(&["subword marks", "--detokenize bpe"]);
    let joined = sandbox.run(&format!("{apply} --detokenize bpe")).ok();
    assert_eq!(joined.stdout, "eine Wand\n");
    let pieces = sandbox.run(&format!("{apply} --detokenize none")).ok();
    assert_eq!(pieces.stdout, "Sch@@ all@@ wand\n");
}

#[test]
fn apply_joins_subwords_as_the_run_did() {
    let sandbox = lists(|entry| MOSES(entry).replace('w', "w@@ "));
    sandbox
        .run(&format!("{LEARN} --folds 0 --detokenize bpe"))
        .ok();
    assert_eq!(
        bleu(&sandbox, &format!("{APPLY} dev.list"), "dev.ref"),
        selected(&sandbox)[0]
    );
}

#[test]
fn precomputed_metrics_are_averaged_and_can_pull_against_bleu() {
    let sandbox = lists(|e| {
        let metrics = json!({ "Comet": e.noise / 2.0, "mqm": 5 * e.errors, "bleu": 0.5 });
        json!({
            "id": e.id,
            "text": e.text,
            "features": { "a": e.signal, "b": e.noise },
            "metrics": metrics,
        })
        .to_string()
    });
    let learn = "pmo rerank --nbest dev.list --refs dev.ref --working-dir work --folds 0";
    let outcome = sandbox
        .run(&format!(
            "{learn} --metrics bleu,comet,mqm:better=lower:max=25"
        ))
        .ok();
    assert!(
        outcome.stderr.contains("values of `bleu` are not used"),
        "{}",
        outcome.stderr
    );
    let scores = sandbox.scores("work");
    let first_best = entries(30, 1).1.into_iter().step_by(6);
    assert!((scores[0][1] - first_best.map(|entry| entry.noise / 60.0).sum::<f64>()).abs() < 1e-12);
    assert_eq!(scores[0][2], 12.5);
    assert!(selected(&sandbox)[0] > 0.9, "{scores:?}");
    assert!(selected(&sandbox)[2] < 3.0, "{scores:?}");
    let for_comet = bleu(
        &sandbox,
        &format!("{APPLY} dev.list --select comet"),
        "dev.ref",
    );
    assert!(
        scores
            .iter()
            .any(|point| point[0] == for_comet && point[1] > selected(&sandbox)[1] + 0.1),
        "{scores:?}"
    );

    sandbox
        .run(&format!(
            "rm -r work; sed -i '9s/Comet/other/' dev.list; {learn} --metrics comet"
        ))
        .refused(&["line 9", "comet"]);
}

#[test]
fn built_in_features_can_do_all_the_work() {
    // The longest hypothesis is the reference, and the list has no features of its own.
    let sandbox = lists(|e| json!({ "id": e.id, "text": e.text.replace(" x", "") }).to_string());
    sandbox
        .run(&format!("{LEARN} --add-feature none"))
        .refused(&["no features", "--add-feature"]);
    sandbox
        .run(&format!("{LEARN} --add-feature length-ratio"))
        .refused(&["--source"]);
    sandbox.run(&format!("{LEARN} --add-feature length")).ok();
    assert_eq!(
        sandbox.run(&format!("{APPLY} test.list")).ok().stdout,
        sandbox.read("test.ref")
    );

    sandbox
        .run(&format!(
            "rm -r work; {LEARN} --add-feature length-ratio --source dev.ref --waive \
             source-as-references"
        ))
        .ok();
    sandbox
        .run(&format!("{APPLY} test.list"))
        .refused(&["--source"]);
    sandbox
        .run(&format!("{APPLY} test.list --source <(head -n 3 test.ref)"))
        .refused(&["no line for sentence 3"]);
    assert_eq!(
        sandbox
            .run(&format!("{APPLY} test.list --source test.ref"))
            .ok()
            .stdout,
        sandbox.read("test.ref")
    );
}

#[test]
fn cross_validation_keeps_a_real_gain_and_takes_away_a_false_one() {
    let share_kept = |sandbox: &Sandbox, options: &str| {
        let learn = format!("{LEARN} --add-feature none {options}");
        let printed = sandbox.run(&learn).ok().stdout;
        assert!(printed.contains("5-fold cross-validation"), "{printed}");
        let rows = oracle_table(sandbox);
        let [first_best, tuned, expected, oracle] =
            [0, 1, 2, 3].map(|row| number(&rows[row]["bleu"]));
        assert!(tuned > first_best + 0.1, "{rows:?}");
        assert!(oracle == 1.0, "{rows:?}");
        (expected - first_best) / (tuned - first_best)
    };
    assert!(share_kept(&lists(JSON_LINES), "") > 0.85);
    // Each sentence has a feature of its own, which can say nothing about the others.
    let memorising = || {
        lists(|e| {
            json!({ "id": e.id, "text": e.text, "features": { format!("f{}", e.id): e.signal } })
                .to_string()
        })
    };
    // The default's forecast starts from smoothed scores, in which the run and its folds differ a
    // little.
    let kept = share_kept(&memorising(), "--select 1");
    assert!(kept.abs() < 2e-4, "{kept}");
    assert!(share_kept(&memorising(), "--strategy paper").abs() < 1e-9);
}

#[test]
fn a_rerank_resumes_only_on_the_same_list() {
    let sandbox = lists(JSON_LINES);
    let whole = lists(JSON_LINES);
    whole.run(LEARN).ok();
    sandbox
        .run(&LEARN.replace("--decodes 3", "--decodes 1"))
        .ok();
    sandbox.run(LEARN).refused(&["--continue"]);
    sandbox
        .run("pmo rerank --working-dir work --continue --decodes 3")
        .ok();
    assert_eq!(
        sandbox.read("work/weights.json"),
        whole.read("work/weights.json")
    );
    assert_eq!(oracle_table(&sandbox), oracle_table(&whole));
    sandbox
        .run(&format!("sed -i 5d dev.list; {LEARN} --continue"))
        .refused(&["n-best list", "changed"]);
}

#[test]
fn every_optimiser_learns_from_the_zero_start() {
    let sandbox = lists(JSON_LINES);
    let learn = format!("{LEARN} --strategy paper");
    for optimizer in ["ranksvm", "pro", "mert", "mira", "expected"] {
        for metrics in ["bleu", "bleu,ter"] {
            sandbox
                .run(&format!(
                    "rm -rf work; {learn} --folds 2 --optimizer {optimizer} --metrics {metrics}"
                ))
                .ok();
            let score = bleu(&sandbox, &format!("{APPLY} test.list"), "test.ref");
            assert!(score > 0.9, "{optimizer} on {metrics}: {score}");
        }
    }
}

#[test]
fn one_outlying_feature_value_does_not_undo_the_tuning() {
    let choices = |sandbox: Sandbox| {
        sandbox.run(LEARN).ok();
        let apply = "pmo rerank --apply work --nbest test.list";
        sandbox.run(apply).ok().stdout
    };
    let with_outlier = lists(JSON_LINES);
    let mut lines: Vec<Value> = Vec::new();
    for line in with_outlier.read("dev.list").lines() {
        lines.push(serde_json::from_str(line).unwrap());
    }
    lines[93]["features"]["a"] = json!(-10000);
    let lines: Vec<String> = lines.iter().map(Value::to_string).collect();
    with_outlier.write("dev.list", lines.join("\n"));
    let errors = |text: String| text.split_whitespace().filter(|word| *word == "x").count();
    let clean = errors(choices(lists(JSON_LINES)));
    let odd = errors(choices(with_outlier));
    assert!(odd <= clean + 3, "{odd} wrong words for {clean}");
}
