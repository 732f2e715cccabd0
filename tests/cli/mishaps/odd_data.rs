//! Data that is sound but degenerate or hostile.

use super::{SYSTEM, System};

const METHODS: [&str; 6] = [
    "--strategy online",
    "--strategy paper --optimizer ranksvm",
    "--strategy paper --optimizer pro",
    "--strategy paper --optimizer mert --restarts 2",
    "--strategy paper --optimizer mira --epochs 5",
    "--strategy paper --optimizer expected",
];

impl System {
    /// Runs each method, and checks that its result is usable and has the scores that it claims.
    fn tune_each_method(&self, options: &str, check: impl Fn(&str, &str)) {
        for method in METHODS {
            let outcome = self.run(&format!(
                "rm -rf work; pmo tune {SYSTEM} --working-dir work --decodes 4 {method} {options}"
            ));
            assert_eq!(outcome.status, Some(0), "{method}: {}", outcome.stderr);
            let weights = self.weights("work/moses.ini");
            let values: Vec<f64> = weights
                .split_whitespace()
                .filter_map(|word| word.parse().ok())
                .collect();
            assert!(values.len() >= 9, "{method}: {weights}");
            assert!(
                values.iter().all(|value| value.is_finite()),
                "{method}: {weights}"
            );
            let scores = self.scores("work");
            assert!(
                scores.iter().flatten().all(|score| score.is_finite()),
                "{method}: {scores:?}"
            );
            let again =
                "./decoder -config work/moses.ini < dev.src | pmo score --refs dev.ref --json";
            let bleu = self.run(again).json()["bleu"]["score"].as_f64().unwrap();
            let points = self.points("work");
            let selected = points.iter().find(|point| point["selected"] == true);
            assert_eq!(selected.unwrap()["scores"][0], bleu, "{method}");
            // The online strategy goes by its forecast, and may pass over a better decode.
            if method.contains("paper") {
                let best = scores.iter().map(|scores| scores[0]).fold(0.0, f64::max);
                assert_eq!(bleu, best, "{method}");
            }
            check(method, &outcome.stderr);
        }
    }

    fn weight(&self, name: &str) -> f64 {
        let weights = self.weights("work/moses.ini");
        weights
            .lines()
            .find_map(|line| line.strip_prefix(&format!("{name}= ")))
            .unwrap()
            .parse()
            .unwrap()
    }

    fn assert_improved(&self, method: &str) {
        let scores = self.scores("work");
        assert!(
            scores.iter().any(|later| later[0] > scores[0][0]),
            "{method}: {scores:?}"
        );
    }
}

#[test]
fn empty_sentences_and_hypotheses_give_no_nan() {
    let system = System::new();
    system.edit("dev.src", "sed '3s/.*//'");
    system.edit("dev.ref", "sed '3s/.*//'");
    // One sentence has only empty hypotheses, and the others have some.
    system.edit_pool("sed '/^5 /s/|||[^|]*|||/|||  |||/; 0~9s/|||[^|]*|||/|||  |||/'");
    system.tune_each_method(
        "--metrics bleu,ribes,ter,nter,chrf,wer,per,cder",
        |_, stderr| {
            assert!(!stderr.contains("NaN"), "{stderr}");
        },
    );
}

#[test]
fn an_empty_last_source_line_keeps_its_reference() {
    let system = System::new();
    system.edit("dev.src", "sed '12s/.*//'");
    assert!(system.tune("").ok().stderr.contains("12 sentences"));
}

#[test]
fn weights_that_start_at_zero_are_tuned() {
    let system = System::new();
    system.edit("moses.ini", "sed -E '/^[A-Za-z]+0=/s/ [-0-9.]+/ 0/g'");
    system.tune_each_method("", |method, _| system.assert_improved(method));
}

#[test]
fn a_constant_feature_is_named_and_keeps_its_share_and_twins_do_no_harm() {
    let system = System::new();
    system.edit_pool(r"sed -E 's/LM0= ([^ ]+)/& Twin0= \1 Constant0= 7/'");
    system.edit("moses.ini", r"cat; printf 'Twin0= 0.5\nConstant0= 0.4\n'");
    system.tune_each_method("", |method, stderr| {
        let warning = stderr
            .lines()
            .find(|line| line.contains("warning: constant"))
            .unwrap_or_default();
        assert!(warning.ends_with(": Constant0"), "{method}: {stderr}");
        system.assert_improved(method);
        let weights = system.weights("work/moses.ini");
        let tuned = weights
            .lines()
            .filter(|line| !line.starts_with("Unknown"))
            .flat_map(str::split_whitespace);
        let total: f64 = tuned
            .filter_map(|word| word.parse::<f64>().ok())
            .map(f64::abs)
            .sum();
        assert!(
            (system.weight("Constant0") / total - 0.4 / 3.7).abs() < 1e-6,
            "{method}: {weights}"
        );
    });
}

#[test]
fn a_feature_that_hardly_varies_leaves_a_result_that_reproduces() {
    let system = System::new();
    system.edit_pool(r#"awk '{ sub(/LM0=/, "Faint0= " (NR % 7) "e-9 LM0=") } 1'"#);
    system.edit("moses.ini", "cat; echo Faint0= 0.1");
    system.tune_each_method("", |method, _| system.assert_improved(method));
}

#[test]
fn one_sentence_with_two_hypotheses_can_be_tuned() {
    let system = System::new();
    system.edit("dev.src", "head -n 1");
    system.edit("dev.ref", "head -n 1");
    system.tune_each_method("--nbest 2", |_, _| {});
}

#[test]
fn markup_and_shell_code_stay_text() {
    let system = System::new();
    let word = "<script>alert(1)</script>=cmd()$(touch${IFS}ran)'";
    let feature = "=<script>$(>ran)`>ran`'\"&";
    let escaped = |text: &str| text.replace('&', r"\&");
    system.write(
        "hostile.sed",
        format!(
            "s# wa # {} #g\ns#^LM0=#{1}=#\ns# LM0=# {1}=#",
            escaped(word),
            escaped(feature)
        ),
    );
    for file in ["dev.ref", "moses.ini"] {
        system.edit(file, "sed -f hostile.sed");
    }
    system.edit_pool("sed -f hostile.sed -f hostile.sed");
    let folder = "w<script>$(>ran)`>ran`\"";
    system
        .tune_with(&format!("{SYSTEM} --jobs 2 --working-dir '{folder}'"))
        .ok();
    assert_eq!(
        system
            .weights(&format!("{folder}/moses.ini"))
            .replace(feature, "LM0"),
        super::clean().0
    );
    assert_eq!(system.run("find . -name ran").ok().stdout, "");
    for entry in std::fs::read_dir(system.path(folder).join("report")).unwrap() {
        let path = entry.unwrap().path();
        let text = String::from_utf8_lossy(&std::fs::read(&path).unwrap()).into_owned();
        match path.extension().unwrap_or_default().to_str().unwrap() {
            "html" | "svg" | "md" => {
                assert!(
                    !text.contains("<script>$") && !text.contains("<script>alert"),
                    "{path:?}"
                )
            }
            "csv" => assert!(
                !text
                    .split([',', '\n'])
                    .any(|cell| cell.trim_matches('"').starts_with('=')),
                "{path:?}"
            ),
            _ => {}
        }
    }
}
