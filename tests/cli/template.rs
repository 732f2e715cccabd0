//! Any decoder, through a command template.

use crate::cluster_support::Rig;
use crate::schedulers::{Cluster, on_both_schedulers};
use crate::support::{Outcome, Sandbox};
use crate::tiny::{self, TEST_SET};

/// Answers as cdec does: `decoder WEIGHTS SIZE` ranks the candidates in `candidates` for each line
/// of standard input. It leaves out zeros, skips blank lines, obeys `<seg id="N">`, and prints a
/// blank line where it has no candidate. It is as lax about the weights as is needed to read every
/// form.
const DECODER: &str = r#"
here=$(dirname "$0"); echo "$*" >> "$here/calls"
tr -d '":,' < "$1" | awk -F' [|][|][|] ' -v size="$2" '
    part == 1 { split($0, pair, " "); weight[pair[1]] = pair[2] }
    part == 2 { sentence[$0] = FNR - 1 }
    part == 3 { rows[$1, count[$1]++] = $2 " ||| " $3 }
    part == 4 && NF {
        if (/^<seg/) { split($0, quoted, "\""); id = quoted[2]; gsub(/<[^>]*>/, "") }
        own = $0 in sentence ? sentence[$0] : -1
        for (row = 0; row < count[own]; row++) {
            split(rows[own, row], columns); n = split(columns[2], values, " ");
              score[row] = taken[row] = 0
            for (k = 1; k <= n; k++) {
              split(values[k], pair, "="); score[row] += weight[pair[1]] * pair[2] }
        }
        for (rank = 0; rank < size && rank < count[own]; rank++) {
            best = -1
            for (row = 0; row < count[own]; row++)
              if (!taken[row] && (best < 0 || score[row] > score[best])) best = row
            taken[best] = 1; print id + 0 " ||| " rows[own, best] " ||| " score[best]
        }
        if (!count[own]) print ""
        id++
    }' part=1 - part=2 "$here/pool.src" part=3 "$here/candidates" part=4 /dev/fd/3
"#;

/// Turns Moses' `TM0= 1 0` into `TM0_0=1`, in the list `pool`, and its weights into
/// `start.weights`.
const CONVERT: &str = r#"
name='function named(text,    words, n, k, name, at, out) {
    n = split(text, words, " ")
    for (k = 1; k <= n; k++) {
        if (words[k] ~ /=$/) { name = substr(words[k], 1, length(words[k]) - 1);
            at = k + 2 <= n && words[k + 2] !~ /=$/ ? 0 : -1 }
        else { if (words[k] != 0) out = out " " name (at < 0 ? "" : "_" at) "=" words[k];
            if (at >= 0) at++ }
    }
    return substr(out, 2) }'
awk -F' [|][|][|] ' -v OFS=' ||| ' "$name"'{ $3 = named($3) } 1' pool > candidates
sed '1,/^.weight.$/d; /Unknown/d' moses.ini | awk "$name"'NF { print named($0) }' |
    tr ' =' '\n ' > start.weights
"#;

const SENTENCES: &str = "--source dev.src --refs dev.ref";
const COMMAND: &str = "./decoder {weights} {nbest}";

struct System(Sandbox);

impl std::ops::Deref for System {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

impl System {
    fn new() -> Self {
        let sandbox = tiny::system();
        sandbox.script("decoder", &format!("exec 3<&0{DECODER}"));
        sandbox.run(CONVERT).ok();
        Self(sandbox)
    }

    /// The command comes through a file, so that a test's quotes reach pmo as they are.
    fn tune_by(&self, command: &str, options: &str) -> Outcome {
        self.write("command", command);
        let start = if options.contains("--weights") {
            ""
        } else {
            "--weights start.weights"
        };
        self.run(&format!(
            r#"pmo tune {SENTENCES} --decoder "$(cat command)" {start} \
                --select last --decodes 3 {options}"#
        ))
    }

    fn tune(&self, options: &str) -> Outcome {
        self.tune_by(COMMAND, options)
    }

    fn calls(&self) -> usize {
        self.read("calls").lines().count()
    }

    fn bleu(&self, weights: &str, set: &str) -> f64 {
        self.run(&format!("./decoder {weights} 1 < {set}.src > first.nbest"))
            .ok();
        let printed = self
            .run(&format!(
                "pmo score --refs {set}.ref --metrics bleu --nbest --json first.nbest"
            ))
            .json();
        printed["bleu"]["score"].as_f64().unwrap()
    }

    fn names(&self, weights: &str) -> Vec<String> {
        self.read(weights)
            .lines()
            .map(|line| line.split(' ').next().unwrap().to_owned())
            .collect()
    }
}

#[test]
fn the_written_weights_give_the_reported_gain_in_either_form() {
    let system = System::new();
    system.tune("--working-dir lines").ok();
    let scores = system.scores("lines");
    assert_eq!(system.bleu("start.weights", "dev"), scores[0][0]);
    assert_eq!(
        system.bleu("lines/weights", "dev"),
        scores.last().unwrap()[0]
    );
    assert!(
        scores.iter().any(|point| point[0] > scores[0][0]),
        "{scores:?}"
    );
    assert_eq!(system.names("lines/weights"), system.names("start.weights"));

    system
        .run(
            r#"awk '{ printf "%s\"%s\": %s", (NR > 1 ? ",\n" : "{\n"), $1, $2 }
        END { print "}" }' start.weights > start.json"#,
        )
        .ok();
    system.tune("--working-dir json --weights start.json").ok();
    assert_eq!(system.scores("json"), scores);
    let written: serde_json::Value = serde_json::from_str(&system.read("json/weights")).unwrap();
    assert_eq!(
        Vec::from_iter(written.as_object().unwrap().keys().cloned()),
        system.names("start.weights")
    );

    let listed = system
        .run("pmo frontier lines --select 0 && pmo status lines && ls lines/frontier")
        .ok()
        .stdout;
    assert!(listed.contains("finished"), "{listed}");
    assert!(listed.contains("iteration-"), "{listed}");
    assert_eq!(system.read("lines/chosen"), system.read("start.weights"));
    assert!(system.read("lines/report/index.html").contains("LM0"));
}

#[test]
fn shards_files_and_odd_paths_change_nothing() {
    let system = System::new();
    system.tune("--working-dir clean").ok();
    system.script(
        "by files",
        r#"echo chatter; ./decoder "${1#--weights=}" "$2" < "$3" > "$4""#,
    );
    let odd = "w $(touch ran) `touch ran` \"{input};é";
    system
        .tune_by(
            "'./by files' --weights={weights} {nbest} {input} {output}",
            &format!("--jobs 2 --working-dir '{odd}'"),
        )
        .ok();
    assert_eq!(
        system.read(&format!("{odd}/weights")),
        system.read("clean/weights")
    );

    let in_script = "sh -c './decoder {weights} {nbest} | cat'";
    system.tune_by(in_script, "--working-dir piped").ok();
    assert_eq!(system.read("piped/weights"), system.read("clean/weights"));
    system
        .tune_by(in_script, &format!("--working-dir '{odd}2'"))
        .refused(&["would not stay one word", "\"$1\""]);
    assert!(!system.path("ran").exists());

    system
        .run(
            r#"awk '{ print "<seg id=\"" 5 - NR + 1 "\">" $0 "</seg>" }' dev.src > marked;
        mv marked dev.src"#,
        )
        .ok();
    system.tune("--jobs 2 --working-dir marked").ok();
    assert_eq!(system.read("marked/weights"), system.read("clean/weights"));
    system.run("sed -i 's/id=\"3/id=\"4/' dev.src").ok();
    system
        .tune("--working-dir twice")
        .refused(&["two source sentences have the id 4"]);
}

#[test]
fn every_form_of_list_gives_the_same_scores() {
    let system = System::new();
    system.tune("--working-dir clean").ok();
    // Moses' own lists, with and without labels, from weights in the form of its config.
    system
        .run("sed '1,/^.weight.$/d' moses.ini > labelled.weights")
        .ok();
    system.script(
        "labelled",
        r#"pmo replay --pool pool --pool-source pool.src -config moses.ini \
            -weight-overwrite "$(xargs < "$1")" -n-best-list - "$2""#,
    );
    system
        .tune_by(
            "./labelled {weights} {nbest}",
            "--weights labelled.weights --working-dir moses",
        )
        .ok();
    assert_eq!(system.scores("moses")[0], system.scores("clean")[0]);
    assert_eq!(
        system.names("moses/weights"),
        system.names("labelled.weights")
    );
    system
        .run("grep ^LM0 labelled.weights > one; grep -v _[23] start.weights > some")
        .ok();
    system
        .tune_by(
            "./labelled {weights} {nbest}",
            "--weights one --working-dir grouped",
        )
        .ok();
    assert!(
        system
            .read("grouped/weights")
            .contains("\nTranslationModel0= ")
    );
    let options = "--weights some --check --waive ignored-weights";
    let log = system
        .tune_by("sh -c './labelled labelled.weights 5' {weights}", options)
        .ok()
        .stderr;
    assert!(
        log.contains("at 0: TranslationModel0_2, TranslationModel0_3"),
        "{log}"
    );

    system.script(
        "jsonl",
        r#"./decoder "$@" | sed -E 's/ ([A-Za-z0-9_]+)=([^ ]+)/"\1": \2, /g
           s/^([0-9]+) [|]+ ([^|]*) [|]+(.*), +[|]+.*/{"id":\1,"text":"\2","features":{\3}}/'"#,
    );
    system
        .tune_by("./jsonl {weights} {nbest}", "--working-dir from-json")
        .ok();
    assert_eq!(
        system.read("from-json/weights"),
        system.read("clean/weights")
    );

    system.script(
        "bare",
        r#"awk '{ print NR - 1 " ||| " $0 " ||| 1 2 ||| 0" }'"#,
    );
    system
        .tune_by("./bare {weights}", "")
        .refused(&["2 feature values without names", "start.weights"]);
}

#[test]
fn a_feature_that_the_start_lacks_begins_at_zero() {
    let system = System::new();
    system
        .run("grep -v ^LM0 start.weights > lacking; (cat lacking; echo LM0 0) > zero")
        .ok();
    system
        .tune("--weights zero --working-dir named --optimizer mert")
        .ok();
    let log = system
        .tune("--weights lacking --working-dir unnamed --optimizer mert")
        .ok()
        .stderr;
    assert!(log.contains("starting at 0: LM0"), "{log}");
    assert_eq!(system.read("unnamed/weights"), system.read("named/weights"));
    assert!(!system.read("unnamed/weights").contains("LM0 0\n"));

    // The trial does not reach the last sentence.
    system
        .run(
            r#"awk -F' [|][|][|] ' -v OFS=' ||| ' '$1 == 5 && NR % 2 { $3 = $3 " late=1" } 1' \
        candidates > more; mv more candidates"#,
        )
        .ok();
    // The default would leave out a feature that one sentence alone has.
    system
        .tune("--working-dir late --jobs 2 --strategy paper")
        .ok();
    assert_eq!(system.names("late/weights").last().unwrap(), "late");
    assert_eq!(
        system.bleu("late/weights", "dev"),
        system.scores("late").last().unwrap()[0]
    );
}

#[test]
fn blank_and_untranslated_sentences_shift_no_other() {
    let system = System::new();
    system
        .run("sed -i '2s/.*//; 6s/.*/unheard of/' dev.src")
        .ok();
    let log = system.tune("").ok().stderr;
    assert!(log.contains("1 sentence(s) have no n-best entry"), "{log}");
    assert!(log.contains("line 6"), "{log}");
    let each = r#"while read -r line; do echo "$line" | ./decoder start.weights 1 |
        awk -F' [|][|][|] ' '{ text = $2 } END { print text }'; done"#;
    let scored = system
        .run(&format!(
            "{each} < dev.src > out; pmo score --refs dev.ref --metrics bleu out"
        ))
        .ok()
        .stdout;
    assert!(
        scored.contains(&format!("{:.2}", 100.0 * system.scores("pmo-work")[0][0])),
        "{scored}"
    );
}

#[test]
fn a_run_resumes_unless_what_decides_a_decode_has_changed() {
    let system = System::new();
    system
        .run(
            "grep -v ^LM0 start.weights > weights; cp weights lacking; echo 'lm = lm.arpa.gz # \
             text' > d.ini",
        )
        .ok();
    let command = "./decoder {weights} {nbest} d.ini";
    // Only the classic loop takes the same steps under any budget.
    system
        .tune_by(
            command,
            "--weights lacking --strategy paper --working-dir whole",
        )
        .ok();
    // The result takes the place of the starting weights.
    system
        .run(&format!(
            "pmo tune {SENTENCES} --decoder '{command}' --weights weights --strategy paper \
             --decodes 2 --working-dir ."
        ))
        .ok();
    let calls = system.calls();
    // One call asks a few stored sentences again, and one is the new decode.
    system
        .tune_by(command, "--weights weights --continue --working-dir .")
        .ok();
    assert_eq!(
        (system.read("weights"), system.calls()),
        (system.read("whole/weights"), calls + 2)
    );
    assert_eq!(system.read("start.ini.copy"), system.read("lacking"));

    let resume = |options: &str| {
        system.run(&format!(
            "pmo tune --continue --working-dir whole {options}"
        ))
    };
    resume("--weights start.weights").refused(&["starting weights", "has changed"]);
    resume("--decoder './decoder {weights} 3 d.ini'").refused(&["an argument of the decoder"]);
    resume("--nbest 3").refused(&["nbest was 100"]);
    resume("--config moses.ini").refused(&["command template"]);
    system.run("echo >> lm.arpa.gz").ok();
    resume("").refused(&["the model lm.arpa.gz has changed"]);
    resume("--assume-unchanged").ok();
    system.run("echo >> d.ini").ok();
    resume("").refused(&["d.ini has changed"]);
}

#[test]
fn it_is_checked_and_compared_on_a_test_set() {
    let system = System::new();
    system.run("grep -v ^LM0 start.weights > lacking").ok();
    let checked = system.tune("--check --weights lacking").ok().stdout;
    assert!(checked.contains("LM0"), "{checked}");
    assert!(checked.contains("ok  trial"), "{checked}");
    assert_eq!(
        system
            .run("ls -A | grep -c -e pmo-work -e pmo-check")
            .stdout,
        "0\n"
    );

    let compare = format!(
        "pmo compare {SENTENCES} --decoder '{COMMAND}' --weights lacking {TEST_SET} --methods \
         pro,mira --runs 1 --decodes 2 --json"
    );
    let results = system.run(&compare).json().to_string();
    let bleu = system.bleu("pmo-comparison/runs/pro-1/weights", "test");
    assert!(results.contains(&bleu.to_string()), "{bleu}: {results}");
    system
        .run("pmo frontier pmo-comparison/runs/pro-1 --prefer 1,3 --verify")
        .ok();
    system
        .run(&format!(
            "pmo compare pmo-comparison/runs/* {TEST_SET} --jobs 2 --working-dir again"
        ))
        .ok();
}

#[test]
fn each_mistake_gets_its_own_message() {
    let system = System::new();
    system.script("from-one", r#"./decoder "$@" | awk '{ $1++ } 1'"#);
    system.script("restarts", r#"./decoder "$@" | awk '{ $1 %= 3 } 1'"#);
    system.script("plain", "cat");
    system
        .run("sed s/LM0/lm0/ start.weights > lower; echo 'other 1' > other")
        .ok();
    for (command, options, words) in [
        ("./decoder start.weights {nbest}", "", "has no {weights}"),
        ("./decoder {weight} {nbest}", "", "did you mean `{weights}`"),
        ("./decoder {weights} {k}", "", "unknown placeholder {k}"),
        ("./decoder {weights} {nbest} | sort", "", "holds `|`"),
        (
            "./decoder {weights} {nbest} <{input}",
            "",
            "leave the redirection out",
        ),
        ("THREADS=2 ./decoder {weights} 5", "", "`env`"),
        ("./decoder {weights} 5", "--nbest 8", "has no {nbest}"),
        ("./absent {weights}", "", "was not found"),
        ("./decoder {weights} 5 {output}", "", "wrote no n-best list"),
        ("./plain {weights}", "", "not an n-best list"),
        ("./from-one {weights} 5", "", "ids from 1 to 6"),
        (
            "./restarts {weights} 5",
            "",
            "count through all of its input",
        ),
        (COMMAND, "--weights lower", "letter case"),
        (
            COMMAND,
            "--weights other",
            "no starting weight has the name",
        ),
        (COMMAND, "--weights moses.ini", "--config"),
        (COMMAND, "--input-type 2", "cannot be used with"),
    ] {
        system.tune_by(command, options).refused(&[words]);
    }
    system
        .run(&format!("pmo tune {SENTENCES} --decoder '{COMMAND}'"))
        .refused(&["missing: --weights"]);
    system
        .run(&format!(
            "pmo tune {SENTENCES} --decoder '{COMMAND}' --config moses.ini"
        ))
        .refused(&["needs Moses"]);
}

fn shards_on_a_cluster_give_the_local_result(cluster: Cluster, rig: &Rig) {
    let replay = "pmo replay --pool pool.nbest.gz --pool-source pool.src -config moses.ini";
    let note = r#"echo "${SLURM_JOB_ID:-$JOB_ID}" >> jobs"#;
    rig.script(
        "any",
        &format!(r#"{note}; {replay} -weight-overwrite "$(xargs < "$1")" -n-best-list - 20"#),
    );
    rig.write("start", "LM0= 0.5\n");
    let tune = format!(
        "pmo tune {SENTENCES} --decoder './any {{weights}}' --weights start \
         --decodes 2 --select last"
    );
    rig.run(&format!("{tune} --working-dir local; rm jobs"))
        .ok();
    rig.run(&format!(
        "{tune} --working-dir 'a $(b)' {}",
        cluster.shards(2)
    ))
    .ok();
    assert_eq!(rig.read("a $(b)/weights"), rig.read("local/weights"));
    // The trial, and two shards of each decode.
    assert_eq!(
        rig.read("jobs")
            .lines()
            .filter(|job| !job.is_empty())
            .count(),
        5
    );
}

on_both_schedulers! {
    shards_on_a_cluster_give_the_local_result,
}

#[test]
fn models_are_found_in_a_configs_arrays_and_beside_it() {
    for (config, text) in [
        ("c.json", "{\"lm\": [\n  \"m/model\"\n]}\n"),
        ("m/c.yml", "lm: model\n"),
    ] {
        let system = System::new();
        let command = format!("{COMMAND} -c {config}");
        system.run("mkdir m && echo one > m/model").ok();
        system.write(config, text);
        system.tune_by(&command, "").ok();
        system.write("m/model", "two");
        system.tune_by(&command, "--continue").refused(&["m/model"]);
    }
}

#[test]
fn a_list_may_bring_alignments() {
    let system = System::new();
    system.run("sed 's/.*/0-0/' dev.src > dev.ref.align").ok();
    system.script("aligned", r#"./decoder "$@" | sed 's/$/ ||| 0-0/'"#);
    system
        .tune_by("./aligned {weights} {nbest}", "--metrics bleu,kendall")
        .ok();
    assert!(system.scores("pmo-work")[0][1] > 0.5);
}
