//! Agreement with sacreBLEU and moocore. `PMO_TEST_PYTHON` names an interpreter that has them.

use crate::support::{Outcome, Sandbox, repository, required};
use serde_json::{Value, json};
use std::process::Command;

/// The interpreter, about to run one of the helpers in `tests/python`.
pub fn python(helper: &str) -> Command {
    let mut command = Command::new(required("PMO_TEST_PYTHON"));
    command.arg(repository("tests/python").join(helper));
    command
}

pub fn ask(
    mut peers: Command,
    sandbox: &Sandbox,
    function: &str,
    questions: &[Value],
) -> Vec<Value> {
    sandbox.write("questions.json", json!(questions).to_string());
    let input = std::fs::File::open(sandbox.path("questions.json")).unwrap();
    let answers: Vec<Value> =
        serde_json::from_value(Outcome::of(peers.arg(function).stdin(input)).json()).unwrap();
    assert_eq!(answers.len(), questions.len());
    answers
}

pub fn number(value: &Value) -> f64 {
    value
        .as_f64()
        .unwrap_or_else(|| panic!("{value} is not a number"))
}

/// Repeatable numbers from 0 to 1.
pub fn draws(mut state: u64) -> impl FnMut() -> f64 {
    move || {
        state = state
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        (state >> 11) as f64 / (1u64 << 53) as f64
    }
}

/// A hypothesis and two references.
const AWKWARD: [[&str; 3]; 14] = [
    [
        "It costs $1,234.50 (or 3.5%), doesn't it?",
        "It costs $ 1,234.50 (or 3.5 %), does it not?",
        "That's $1234.5, or 3,5%.",
    ],
    [
        "Pages 10-12, and A-4... see p.7.",
        "Pages 10 - 12 and A-4 ... see p. 7 .",
        "See pp. 10–12; A4, p.7.",
    ],
    [
        "&quot;Tom &amp; Jerry&quot; &lt;b&gt; <skipped> &amp;lt; &apos;x",
        "\"Tom & Jerry\" <b> < 'x",
        "&QUOT;Tom and Jerry&quot; b",
    ],
    [
        "„Größe“ – STRAẞE, İstanbul’da… ΟΔΟΣ!",
        "„Größe“ — Straße, istanbul'da… οδος!",
        "\"GRÖSSE\" - Strasse, ΟΔΌΣ",
    ],
    [
        "他说：“今天是2024年3月1日，气温-3.5℃。”",
        "他说:“今天是 2024 年 3 月 1 日，气温 -3.5℃”。",
        "他說今天是三月一日，ＡＢＣ１２３。",
    ],
    [
        "𠀀𠮷野家で、カツ丼（大）を食べた。",
        "𠮷野家でカツ丼(大)を食べた｡",
        "吉野家で 한국어 かつ丼を食べた",
    ],
    [
        "Prix\u{a0}: 5\u{202f}000\u{a0}€ «\u{2009}net\u{2009}»\u{3000}fin",
        "Prix : 5 000 € « net » fin",
        "prix\u{a0}5000€ net",
    ],
    [
        "  tabs\tand   spaces , here .  ",
        "tabs and spaces, here.",
        "\u{a0}tabs, and spaces here.\u{a0}",
    ],
    ["", "Nothing was said at all.", "Silence."],
    [
        "👩‍👩‍👧 +1 ≠ ½ ©2020 e\u{301}te\u{301} x²",
        "👩‍👩‍👧+1≠½ © 2020 été x².",
        "family + 1 is not ½",
    ],
    [
        "قال: «مرحبًا»، ١٢٫٥ और यह ठीक है।",
        "قال : «مرحبا» ، ١٢٫٥ और यह ठीक है ।",
        "यह ठीक है।",
    ],
    [
        ".5 and 5. ,a, a,b 1,a a,1 --- a/b\\c_d`e",
        ". 5 and 5 . , a , a,b 1,a a,1 - a/b\\c_d`e",
        "...,,,.5",
    ],
    ["a", "a", "b"],
    [
        "one\u{1f}two\u{85}three\u{2028}four\u{b}five\u{200b}six",
        "one two three four five six",
        "one\u{1c}two six",
    ],
];

#[test]
#[ignore = "needs PMO_TEST_PYTHON"]
fn bleu_and_chrf_on_raw_text_equal_sacrebleus() {
    let peers = python("peers.py");
    let sandbox = Sandbox::new();
    let [hypotheses, first, second] = [0, 1, 2].map(|column| AWKWARD.map(|row| row[column]));
    for (name, lines) in [("out", hypotheses), ("ref0", first), ("ref1", second)] {
        sandbox.write(name, lines.join("\n") + "\n");
    }
    let mut questions = Vec::new();
    let mut commands = Vec::new();
    for tokenize in ["13a", "intl", "char", "zh"] {
        for (refs, references) in [("ref0", vec![first]), ("ref", vec![first, second])] {
            for case in ["", "--lowercase"] {
                questions.push(json!({
                    "hypotheses": hypotheses, "references": references,
                      "tokenize": tokenize, "lowercase": !case.is_empty(),
                }));
                commands.push(format!(
                    "pmo score --refs {refs} --metrics bleu,chrf,chrf++ --tokenize {tokenize} \
                     {case} --json out"
                ));
            }
        }
    }
    for (command, expected) in
        commands
            .iter()
            .zip(ask(peers, &sandbox, "corpus_scores", &questions))
    {
        let found = sandbox.run(command).json();
        for metric in ["bleu", "chrf", "chrf++"] {
            let found = number(&found[metric]["score"]);
            let expected = number(&expected[metric]);
            assert!(
                expected > 0.1,
                "{command}: {metric} {found}, not {expected}"
            );
            assert!(
                (found - expected).abs() < 1e-10,
                "{command}: {metric} {found}, not {expected}"
            );
        }
    }
}

#[test]
#[ignore = "needs PMO_TEST_PYTHON"]
fn p_values_agree_with_sacrebleus_within_sampling_error() {
    let peers = python("peers.py");
    let sandbox = Sandbox::with_example();
    let references: Vec<String> = sandbox.read("dev.ref").lines().map(str::to_owned).collect();
    let spoil = |rate: f64, seed: u64| {
        let mut draw = draws(seed);
        let mut line = |line: &String| {
            line.split(' ')
                .map(|word| if draw() < rate { "wrong" } else { word })
                .collect::<Vec<_>>()
                .join(" ")
        };
        references.iter().map(&mut line).collect::<Vec<_>>()
    };
    let baseline = spoil(0.25, 1);
    let systems = [
        spoil(0.25, 2),
        spoil(0.23, 3),
        spoil(0.21, 4),
        spoil(0.1, 5),
    ];
    sandbox.write("baseline", baseline.join("\n"));
    let question = |system, kind| {
        json!({
            "system": system,
            "baseline": baseline,
            "references": references,
            "kind": kind,
        })
    };
    let questions: Vec<Value> = systems
        .iter()
        .flat_map(|system| ["ar", "bs"].map(|kind| question(system, kind)))
        .collect();
    let answers = ask(peers, &sandbox, "p_values", &questions);
    let mut middling = 0;
    for (system, answers) in systems.iter().zip(answers.chunks(2)) {
        sandbox.write("system", system.join("\n"));
        let found = sandbox
            .run("pmo score --refs dev.ref --metrics bleu,chrf --baseline baseline --json system")
            .json();
        for (position, metric) in ["bleu", "chrf"].into_iter().enumerate() {
            let shuffled = number(&answers[0][position]);
            let resampled = number(&answers[1][position]);
            // Two-sided tests agree with each other, whatever their kind.
            for (key, expected, trials) in [
                ("p_randomisation", shuffled, 10_000.0),
                ("p_bootstrap_sacrebleu", resampled, 1_000.0),
                ("p_bootstrap", shuffled, 1_000.0),
            ] {
                let found = number(&found[metric][key]);
                let error = (expected * (1.0 - expected) * (1.0 / trials + 1.0 / 4_000.0)).sqrt();
                println!("{metric} {key}: {found:.4} against {expected:.4}");
                assert!(
                    (found - expected).abs() <= 3.5 * error + 1.0 / trials,
                    "{metric} {key}: {found}, not {expected}"
                );
            }
            middling += usize::from((0.01..0.9).contains(&shuffled));
        }
    }
    assert!(middling >= 3, "p-values of 0 and 1 would agree too easily");
}

#[test]
#[ignore = "needs PMO_TEST_PYTHON"]
fn hypervolume_agrees_with_moocore_for_two_to_five_metrics() {
    let peers = python("peers.py");
    // Each feature raises one metric at the cost of the others, so random weights spread over a
    // frontier.
    let sandbox = Sandbox::new();
    let mut draw = draws(3);
    let mut hypothesis = |line: usize| {
        let sides = [(); 5].map(|()| draw());
        let [a, b, c, d, e] =
            sides.map(|side| side / sides.iter().map(|side| side * side).sum::<f64>().sqrt());
        let metrics = json!({ "a": a, "b": 1.0 - b, "c": c, "d": d, "e": e });
        json!({
            "id": line / 40,
            "text": format!("w{line}"),
            "features": { "f": [a, b, c, d, e] },
            "metrics": metrics,
        })
    };
    sandbox.write(
        "list",
        (0..120)
            .map(|line| format!("{}\n", hypothesis(line)))
            .collect::<String>(),
    );
    sandbox.write("ref", "x\ny\nz\n");
    let rerank = "pmo rerank --nbest list --refs ref --metrics a --folds 0 --decodes 1 --init \
         random";
    sandbox
        .run(&format!(
            "set -e; for k in $(seq 16); do {rerank} --seed $k --working-dir $k; done"
        ))
        .ok();
    let runs: String = (1..=16).map(|run| format!(" all={run}")).collect();
    let mut questions = Vec::new();
    let mut found = Vec::new();
    for count in 2..=5 {
        let names = &["a", "b:better=lower", "c", "d", "e"][..count];
        let reference = &[0.1, 0.85, 0.1, 0.0, 0.2][..count];
        let point = reference
            .iter()
            .map(f64::to_string)
            .collect::<Vec<_>>()
            .join(",");
        let options = format!(
            "--metrics {} --reference-point {point} --working-dir of{count} --json",
            names.join(",")
        );
        let result = sandbox.run(&format!("pmo compare {runs} {options}")).json();
        let scores = |decode: &Value| {
            names
                .iter()
                .map(|name| number(&decode[format!("dev {name}")]))
                .collect()
        };
        let points: Vec<Vec<f64>> = result["decodes"]
            .as_array()
            .unwrap()
            .iter()
            .map(scores)
            .collect();
        let maximise = &[true, false, true, true, true][..count];
        questions.push(json!({ "points": points, "reference": reference, "maximise": maximise }));
        found.push(number(&result["hypervolume"][0]["dev all runs"]));
        assert!(
            found[count - 2] > 1.5 * number(&result["hypervolume"][0]["dev mean"]),
            "one point makes the volume"
        );
    }
    for (found, expected) in found
        .into_iter()
        .zip(ask(peers, &sandbox, "hypervolume", &questions))
    {
        assert!(
            (found / number(&expected) - 1.0).abs() < 1e-12,
            "{found}, not {expected}"
        );
    }
}
