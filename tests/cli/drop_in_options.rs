//! The options of `pmo mert-moses`: each acts, or is refused before any decode.

use crate::drop_in_support::*;
use crate::support::{Sandbox, repository};
use serde_json::{Value, json};

fn stored_settings(sandbox: &Sandbox) -> Value {
    serde_json::from_str::<Value>(&sandbox.read("work/pmo-state/run.json")).unwrap()["settings"]
        .take()
}

#[test]
fn options_choose_the_metric_and_the_optimiser() {
    let sandbox = system();
    let cases = [
        (
            "--batch-mira",
            "batch MIRA on soft Pareto labels of BLEU and RIBES",
        ),
        (
            "--pairwise-ranked --batch-mira",
            "PMO-PRO on BLEU and RIBES (sampled PRO",
        ),
        ("--pro-starting-point --classic", "sampled PRO on BLEU"),
        ("--random-restarts 2", "MERT on soft Pareto labels"),
        ("--mertargs '--sctype TER'", "ensemble on TER;"),
        ("--mertargs '--sctype=BLEU,TER'", "PMO-PRO on BLEU and TER"),
        (
            "--mertargs '--sctype BLEU,TER --scconfig weights:3+1'",
            "ensemble on BLEU and TER weighted 3 to 1",
        ),
        (
            "--mertargs '--sctype BLEU,TER' --classic",
            "MERT on the mean of BLEU and TER",
        ),
        (
            "--batch-mira --mertargs '--sctype WER'",
            "batch MIRA on WER",
        ),
        (
            "--batch-mira --batch-mira-args '--sctype PER'",
            "batch MIRA on PER",
        ),
        (
            "--pairwise-ranked --mertargs '--sctype CDER'",
            "sampled PRO on CDER",
        ),
        (
            "--mertargs '--sctype CHRF' --mertmertargs '-t powell --threads 1'",
            "MERT on chrF",
        ),
        (
            "--metrics chrf,ribes --closest",
            "PMO-PRO on chrF and RIBES",
        ),
        ("--optimizer ranksvm --metrics ter", "ranking SVM on TER;"),
        ("--strategy online", "BLEU and RIBES"),
    ];
    for (options, method) in cases {
        let stdout = sandbox
            .run(&format!("rm -rf work && {DRIVER} --max 1 {options}"))
            .ok()
            .stdout;
        assert!(
            stdout.lines().next().unwrap().contains(method),
            "{options}: {stdout}"
        );
        let mut last_decode = "work/final.out".to_owned();
        if options == "--strategy online" {
            last_decode = "work/run2.out".to_owned();
        }
        assert!(sandbox.path(&last_decode).exists(), "{options}: {stdout}");
    }
}

#[test]
fn options_reach_the_settings() {
    let sandbox = system();
    let cases = [
        ("-NB=7", "/system/decoder/nbest", json!(7)),
        ("+inputtype 3", "/system/decoder/input_type", json!(3)),
        (
            "--threads all --mertargs '-r 6894385819 --threads all'",
            "/method/seed",
            json!(6_894_385_819_u64),
        ),
        (
            "--average",
            "/scoring/metrics",
            json!("bleu:reflen=average,ribes"),
        ),
        (
            "--pairwise-ranked --proargs -b",
            "/scoring/metrics",
            json!("bleu:pad=1,ribes"),
        ),
        ("--prev-aggregate-nbestlist 0", "/method/window", json!(0)),
        (
            "--historic-interpolation 0.25",
            "/method/interpolation",
            json!(0.25),
        ),
        ("--historic-bests", "/method/historic_starts", json!(true)),
        (
            "--random-directions --random-restarts 1",
            "/method/options/mert/random_directions",
            json!(50),
        ),
        (
            "--number-of-random-directions 3",
            "/method/options/mert/random_directions",
            json!(3),
        ),
        (
            "--batch-mira --batch-mira-args '-J 3'",
            "/method/options/mira/epochs",
            json!(3),
        ),
        (
            "--range TranslationModel0:0..1 --range TranslationModel0:-1..2",
            "/method/ranges/1/feature",
            json!("TranslationModel0_1"),
        ),
    ];
    for (options, pointer, expected) in cases {
        sandbox
            .run(&format!("rm -rf work && {DRIVER} --max 1 {options}"))
            .ok();
        assert_eq!(
            stored_settings(&sandbox).pointer(pointer),
            Some(&expected),
            "{options}"
        );
    }
}

#[test]
fn what_cannot_work_is_refused_before_decoding() {
    let sandbox = system();
    let cases = [
        (
            "--hg-mira --batch-mira-args '--hg-prune 9' --hypergraph-edges 8",
            "keep one",
        ),
        ("--inputtype 4", "no input type 4"),
        ("--promix-training x", "--pairwise-ranked"),
        ("--mertargs '--sctype METEOR'", "jar:JAR"),
        ("--mertargs '--sctype KENDALL'", "dev.ref.align"),
        ("--mertargs '--sctype HWCM'", "dev.ref.trees"),
        ("--mertargs '--sctype SEMPOS'", "lemma|class"),
        ("--mertargs '--sctype BLEUDOC'", "BLEUDOC is not supported"),
        ("--mertargs '--sctype BLUE'", "BLEU"),
        ("--mertargs '--sctype M2SCORER'", "M2"),
        ("--mertargs '--scconfig case'", "no colon"),
        (
            "--mertargs '--sctype BLEU,TER --scconfig weights:1+2+3'",
            "3 weights",
        ),
        (
            "--mertargs '--sctype TER' --batch-mira --batch-mira-args '--sctype WER'",
            "both as TER and as WER",
        ),
        (
            "--mertargs '--scconfig case:true' --nocase",
            "`case` is given both",
        ),
        ("--mertargs '--sctype TER' --metrics bleu", "keep one"),
        (
            "--mertargs '--scconfig beta:1' --metrics chrf",
            "do not reach",
        ),
        ("--mertargs '--ffile x'", "would defeat"),
        ("--shortest --closest", "exclude each other"),
        ("--batch-mira --optimizer mert", "different optimisers"),
        (
            "--batch-mira --batch-mira-args '--type hypergraph'",
            "hypergraph",
        ),
        ("--range Other:0..1", "Other_0"),
        ("--range LM0:0..x", "not a range"),
        ("--range 0..1", "names no feature"),
        ("--activate-features lm", "`lm`"),
        ("--decoder-flags '-config x'", "-config"),
        ("--decoder-flags '-n-best-list x 5'", "-n-best-list"),
        ("--decoder-flags '-v \"0'", "quote"),
        ("--transform-decoded-file unheard-of", "no program"),
        ("--multi-moses --rootdir ROOT", "multi_moses.py"),
        ("--filter-phrase-table", "--rootdir"),
        ("--jobs 2 --mosesparallelcmd unheard-of", "no program"),
        ("--jobs 2 --mosesparallelcmd true --backend sge", "keep one"),
        ("--skip-decoder", "run1.best100.out.gz"),
        ("--random", "ambiguous"),
        ("--continue=1", "takes no value"),
        ("--nbest=", "needs a value"),
        ("--nbest many", "`many`"),
        ("--scorenbestcmd x", "unknown option"),
        ("extra", "found 5"),
        ("--working-dir=~nobody-at-all/work", "unexpanded"),
    ];
    for (options, cause) in cases {
        sandbox
            .run(&format!("{DRIVER} {options}"))
            .refused(&[cause, "remedy"]);
    }
    sandbox
        .run("pmo mert-moses dev.src dev.ref moses.ini")
        .refused(&["found 3", "decoder is probably missing"]);
    sandbox
        .run("pmo mert-moses dev.src dev.ref moses.ini DECODER")
        .refused(&["in the decoder's place"]);
    assert_eq!(decodes(&sandbox).len(), 0);
}

#[test]
fn options_without_effect_say_so() {
    let sandbox = system();
    let options = "--max 1 --nonorm --verbose --queue-flags=-hard --cache-model x --proargs -b \
                   --batch-mira --random-restarts 3";
    let stdout = sandbox
        .run(&format!("{DRIVER} {options} --decoder-flags -mbr"))
        .ok()
        .stdout;
    assert!(stdout.contains("not of the MBR output"), "{stdout}");
    for name in [
        "nonorm",
        "verbose",
        "queue-flags",
        "cache-model",
        "proargs",
        "random-restarts",
    ] {
        assert!(
            stdout.contains(&format!("note: --{name} has no effect")),
            "{name}: {stdout}"
        );
    }
}

#[test]
fn a_leading_tilde_is_expanded() {
    let sandbox = system();
    let options = "--input=~/dev.src --refs=~/dev.ref --decoder=~/DECODER --config=~/moses.ini \
                   --rootdir=~/ROOT";
    sandbox
        .run(&format!(
            "export HOME=$PWD && cd ROOT && pmo mert-moses {options} --working-dir=~/w --max 1"
        ))
        .ok();
    assert!(sandbox.path("w/filtered").exists());
    assert!(sandbox.path("w/moses.ini").exists());
}

#[test]
fn both_kinds_of_reference_series_are_read() {
    let sandbox = system();
    sandbox
        .run("for f in a0 a1 a3 b.ref0 b.ref1 b.ref2; do cp dev.ref $f; done")
        .ok();
    for (stem, count) in [("a", 2), ("b", 3)] {
        sandbox
            .run(&format!("{} --max 1", DRIVER.replace("dev.ref", stem)))
            .ok();
        assert_eq!(
            stored_settings(&sandbox)["references"]
                .as_array()
                .unwrap()
                .len(),
            count
        );
    }
}

#[test]
fn inactive_features_and_ranges_hold_under_every_optimiser() {
    let sandbox = system();
    for optimiser in [
        "",
        "--classic",
        "--classic --batch-mira",
        "--classic --pairwise-ranked",
    ] {
        let active = "--activate-features 'LM0_0 TranslationModel0_1,WordPenalty0_0'";
        sandbox
            .run(&format!(
                "rm -rf work && {DRIVER} --max 1 {optimiser} {active}"
            ))
            .ok();
        let dense = sandbox.read("work/final.dense");
        let table = values_of(&dense, "TranslationModel0");
        assert_eq!(
            [
                table[0],
                table[2],
                table[3],
                values_of(&dense, "Distortion0")[0]
            ],
            [0.2, 0.2, 0.2, 0.3]
        );
        assert_ne!(
            [table[1], values_of(&dense, "LM0")[0]],
            [0.2, 0.5],
            "{optimiser}"
        );
    }
    for optimiser in ["--batch-mira", "--pairwise-ranked"] {
        sandbox
            .run(&format!(
                "rm -rf work && {DRIVER} --max 1 {optimiser} --range LM0:0.7..0.8"
            ))
            .ok();
        assert!((0.7..=0.8).contains(&values_of(&sandbox.read("work/final.dense"), "LM0")[0]));
        assert!(numbers(sandbox.read("work/init.opt").lines().nth(2).unwrap()).contains(&0.8));
    }
}

#[test]
fn the_first_decode_can_use_the_weights_of_the_config() {
    let sandbox = system();
    sandbox
        .run(&format!(
            "{DRIVER} --max 1 --use-config-weights-for-first-run"
        ))
        .ok();
    assert_eq!(
        decodes(&sandbox)
            .iter()
            .map(|call| call.contains("-weight-overwrite"))
            .collect::<Vec<_>>(),
        [false, true]
    );
}

#[test]
fn the_model_is_filtered_for_tuning_only() {
    let sandbox = system();
    let filter = "--filtercmd 'ROOT/training/filter-model-given-input.pl -Binarizer \"a b\"' \
                  --filterfile test.src";
    sandbox.run(&format!("{DRIVER} --max 1 {filter}")).ok();
    let calls = || sandbox.read("ROOT/training/calls");
    assert!(
        calls().starts_with("-Binarizer a b ./filtered /"),
        "{}",
        calls()
    );
    assert!(calls().ends_with("/test.src\n"), "{}", calls());
    assert!(
        sandbox
            .read("work/run1.moses.ini")
            .contains("/filtered/table.gz")
    );
    assert!(!sandbox.read("work/moses.ini").contains("filtered"));
    assert!(sandbox.path("work/filterphrases.err").exists());

    sandbox
        .run(&format!("{DRIVER} --max 2 {filter} --continue"))
        .ok();
    assert_eq!(calls().lines().count(), 1);
    sandbox.run(&format!("{DRIVER} --max 1 {filter}")).ok();
    assert_eq!(calls().lines().count(), 2);
    sandbox
        .run(&format!("{DRIVER} --max 1 {filter} --nofilter"))
        .ok();
    assert_eq!(calls().lines().count(), 2);

    sandbox.script("broken", "echo 'out of memory' >&2; exit 4");
    sandbox
        .run(&format!("{DRIVER} --filtercmd broken"))
        .refused(&["status 4", "out of memory"]);
}

#[test]
fn filtering_destroys_nothing_of_the_user() {
    let sandbox = system();
    sandbox.write("work/filtered/mine", "kept");
    sandbox
        .run(&format!("SCRIPTS_ROOTDIR=ROOT {DRIVER} --max 1"))
        .ok();
    assert_eq!(sandbox.read("work/previous-filtered1/mine"), "kept");
    let from_step = DRIVER.replace("moses.ini", "work/run1.moses.ini");
    sandbox
        .run(&format!("{from_step} --rootdir ROOT"))
        .refused(&["filtering would replace"]);
    assert!(sandbox.path("work/filtered/moses.ini").exists());
}

#[test]
fn hypotheses_are_transformed_before_scoring() {
    let sandbox = system();
    sandbox.run(&format!("{DRIVER} --max 1")).ok();
    let split = r"zcat pool.nbest.gz |
        perl -pe 's/(?<=\|\|\|)([^|]*)/$1 =~ s,a\B,a\@\@ ,gr/e' |
            gzip -1 > p && mv p pool.nbest.gz";
    sandbox.run(split).ok();
    sandbox.script("bin/join-up", "sed 's/@@ //g'");
    for (folder, command) in [
        ("a", "bpe"),
        ("b", "bin/join-up"),
        ("c", "join-up"),
        ("d", "'../bin/join-up | cat'"),
    ] {
        let options = format!("--max 1 --working-dir {folder} --transform-decoded-file {command}");
        sandbox
            .run(&format!("PATH=$PWD/bin:$PATH {DRIVER} {options}"))
            .ok();
        assert_eq!(
            sandbox.weights(&format!("{folder}/moses.ini")),
            sandbox.weights("work/moses.ini")
        );
        assert!(sandbox.read(&format!("{folder}/run1.out")).contains("@@ "));
        assert!(
            !sandbox
                .run(&format!("zcat {folder}/run1.best100.out.gz"))
                .ok()
                .stdout
                .contains("@@")
        );
    }
}

#[test]
fn factors_and_filters_apply_to_both_default_metrics() {
    let sandbox = system();
    sandbox.run(&format!("{DRIVER} --max 1")).ok();
    let tag = r"perl -i -pe 's/(\S+)/R|$1/g' dev.ref
                zcat pool.nbest.gz | perl -pe 's/(?<=\|\|\|)([^|]*)/$1 =~ s,(\S+),H|$1,gr/e' |
                  gzip -1 > p && mv p pool.nbest.gz";
    sandbox.run(tag).ok();
    for (folder, options) in [
        ("a", "--factors 1"),
        ("b", r#"--filter "sed s/[H,R][[:punct:]]//g""#),
    ] {
        sandbox
            .run(&format!(
                "{DRIVER} --max 1 --working-dir {folder} --extractorargs '{options}'"
            ))
            .ok();
        assert_eq!(sandbox.scores(folder), sandbox.scores("work"));
    }
}

#[test]
fn lattice_samples_join_the_list() {
    let sandbox = system();
    let sampler = r#"while (($#)); do
            if [[ $1 == -lattice-samples ]]; then samples=("$2" "$3"); shift 3;
              else rest+=("$1"); shift; fi
        done
        [[ $samples ]] &&
            ../DECODER -weight-overwrite 'LM0= -9' \
              -n-best-list "${samples[@]}" "${rest[@]}" > /dev/null
        exec ../DECODER "${rest[@]}""#;
    sandbox.script("sampler", sampler);
    sandbox
        .run(
            "pmo mert-moses dev.src dev.ref sampler moses.ini --max 1 --nbest 5 --lattice-samples \
             3",
        )
        .ok();
    let ids = |name: &str| {
        numbers(
            &sandbox
                .run(&format!("zcat mert-work/run1.{name}.gz | cut -d' ' -f1"))
                .ok()
                .stdout,
        )
    };
    assert_eq!(
        ["best5.out", "lsamp3.out", "best5.out.comb"].map(|name| ids(name).len() / SENTENCES),
        [5, 3, 8]
    );
    assert!(ids("best5.out.comb").is_sorted());
    assert!(
        sandbox
            .read("mert-work/run1.scores.dat")
            .starts_with("SCORES_TXT_BEGIN_0 0 8 9 BLEU\n")
    );
}

#[test]
fn wrappers_come_from_the_rootdir() {
    let sandbox = system();
    for name in ["multi_moses.py", "moses_sim_pe.py"] {
        sandbox.script(
            &format!("ROOT/generic/{name}"),
            &format!("echo \"$*\" >> ../{name}.calls; exec \"$@\""),
        );
    }
    sandbox
        .run(&format!(
            "{DRIVER} --max 1 --rootdir ROOT --multi-moses --decoder-flags '-threads 2:2'"
        ))
        .ok();
    assert_eq!(
        sandbox
            .read("multi_moses.py.calls")
            .matches("/DECODER -threads 2:2 -config")
            .count(),
        3
    );
    assert!(!sandbox.read("work/moses.ini").contains("2:2"));
    sandbox
        .run(&format!(
            "{DRIVER} --max 1 --rootdir ROOT --spe-symal dev.symal"
        ))
        .ok();
    let calls = sandbox.read("moses_sim_pe.py.calls");
    let here = sandbox.run("printf %s \"$(pwd -P)\"").stdout;
    assert_eq!(
        calls
            .matches(&format!(
                " -ref {here}/dev.ref -symal {here}/dev.symal -tmp {here}/work\n"
            ))
            .count(),
        2
    );
    assert!(!calls.contains("-show-weights"));
}

#[test]
fn a_script_in_place_of_moses_parallel_gets_its_options() {
    let sandbox = sparse_system();
    let script = r#"declare -A given; while (( $# )); do given[$1]=$2; shift 2; done
        echo "${given[-jobs]} ${given[-queue-parameters]}" >> ../submitted
        eval "${given[-decoder]} ${given[-decoder-parameters]} \
            -config ${given[-config]} -n-best-list ${given[-n-best-list]}" \
            < "${given[-input-file]}""#;
    sandbox.script("parallel", script);
    sandbox.run(&format!("{DRIVER} --max 2")).ok();
    let options = "--jobs 3 --mosesparallelcmd parallel --queue-flags '-l mem=2G' --decoder-flags \
                   '-v 0 2> log'";
    let stdout = sandbox
        .run(&format!("{DRIVER} --max 2 --working-dir jobs {options}"))
        .ok()
        .stdout;
    assert!(stdout.contains("`2>` in --decoder-flags has no effect"));
    assert!(!stdout.contains("without cluster jobs"));
    assert_eq!(sandbox.read("submitted"), "3 -l mem=2G\n".repeat(3));
    assert_eq!(
        sandbox.weights("jobs/moses.ini"),
        sandbox.weights("work/moses.ini")
    );
}

#[test]
fn jobs_give_the_files_of_a_serial_run() {
    let sandbox = sparse_system();
    sandbox.script(
        "ROOT/ems/support/cache-model.perl",
        r#"mkdir -p "$2" && cp "$1" "$2/$$.ini" && echo "$2/$$.ini""#,
    );
    sandbox.run(&format!("{DRIVER} --max 2 && rm calls")).ok();
    let options = "--jobs 3 --backend local --old-sge --cache-model cache --rootdir ROOT \
                   --no-filter-phrase-table";
    sandbox
        .run(&format!("{DRIVER} --max 2 --working-dir jobs {options}"))
        .ok();
    assert_eq!(
        decodes(&sandbox)
            .iter()
            .filter(|call| call.contains("/cache/"))
            .count(),
        9
    );
    assert_eq!(
        sandbox.weights("jobs/moses.ini"),
        sandbox.weights("work/moses.ini")
    );
    for name in [
        "out",
        "best100.out.gz",
        "features.dat",
        "scores.dat",
        "sparse-weights",
    ] {
        sandbox
            .run(&format!("cmp work/run2.{name} jobs/run2.{name}"))
            .ok();
    }
}

#[test]
fn m2_tunes_on_annotations() {
    let sandbox = system();
    annotate_references(&sandbox);
    let stdout = sandbox
        .run(&format!(
            "{DRIVER} --max 1 --mertargs '--sctype M2SCORER --scconfig beta:1'"
        ))
        .ok()
        .stdout;
    assert!(
        stdout.contains("MERT on M2; the decode with the best M2:BETA=1"),
        "{stdout}"
    );
    assert!(
        sandbox
            .read("work/run1.scores.dat")
            .lines()
            .next()
            .unwrap()
            .contains(" 4 M2Scorer")
    );
    let scores = sandbox.scores("work");
    assert!(scores[1][0] > scores[0][0], "{scores:?}");
}

#[test]
fn check_makes_two_trials_and_keeps_no_run() {
    let sandbox = system();
    assert!(
        sandbox
            .run(&format!("{DRIVER} --check"))
            .ok()
            .stdout
            .contains("ok  trial: ")
    );
    assert_eq!(decodes(&sandbox).len(), 2);
    assert!(!sandbox.path("work/run1.moses.ini").exists());
}

#[test]
fn the_manual_lists_every_option_of_moses() {
    let manual = std::fs::read_to_string(repository("docs/moses.md")).unwrap();
    let listed: String = manual
        .lines()
        .filter_map(|line| line.strip_prefix("| ")?.split(" | ").next())
        .collect();
    let help = Sandbox::new().run("pmo mert-moses --help").ok().stdout;
    let of_moses = help
        .split("pmo's own: ")
        .next()
        .unwrap()
        .lines()
        .filter(|line| line.starts_with("  --"));
    let options: Vec<&str> = of_moses
        .filter_map(|line| line.split_whitespace().next())
        .collect();
    assert!(options.len() > 50);
    for option in options {
        assert!(listed.contains(&format!("`{option}`")), "{option}");
    }
}

#[test]
fn decoder_flags_that_are_more_than_words_are_not_run() {
    let sandbox = system();
    for flags in [
        "-v 0 > made",
        "-v 0; touch made",
        "-v 0 | touch made",
        "-v 0 && touch made",
    ] {
        let outcome = sandbox.run(&format!("{DRIVER} --check --decoder-flags '{flags}' >&2"));
        outcome.refused(&["list of words"]);
        assert!(!sandbox.path("made").exists(), "{flags}");
    }
}

#[test]
fn miras_metric_counts_only_when_mira_runs() {
    let sandbox = system();
    let head = |options: &str| {
        sandbox
            .run(&format!(
                "{DRIVER} --check --batch-mira-args '--sctype TER' {options}"
            ))
            .ok()
    };
    let without = head("").stdout;
    let with = head("--batch-mira").stdout;
    assert!(without.contains("BLEU and RIBES"), "{without}");
    assert!(
        without.contains("--batch-mira-args has no effect"),
        "{without}"
    );
    assert!(with.contains("TER"), "{with}");
    assert!(!with.contains("no effect"), "{with}");
}
