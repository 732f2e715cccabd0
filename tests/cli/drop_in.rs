//! `pmo mert-moses`: its working directory, its result, and what EMS sees of it.

use crate::drop_in_support::*;
use crate::support::{Sandbox, repository};

fn tuned(options: &str) -> (Sandbox, String) {
    let sandbox = system();
    let stdout = sandbox.run(&format!("{DRIVER} {options}")).ok().stdout;
    (sandbox, stdout)
}

#[test]
fn the_working_directory_has_the_files_of_moses() {
    let (sandbox, stdout) = tuned("--maximum-iterations 2 --nbest 30");
    assert!(
        stdout
            .lines()
            .next()
            .unwrap()
            .contains("PMO-PRO on BLEU and RIBES"),
        "{stdout}"
    );
    assert!(stdout.contains("the decode with the best BLEU is kept"));
    assert!(stdout.contains("(2) BEST at 2: "));
    let latest = [
        "extract.out",
        "extract.err",
        "init.opt",
        "mert.out",
        "mert.log",
        "weights.txt",
    ];
    let numbered = [
        "moses.ini",
        "dense",
        "out",
        "best30.out.gz",
        "features.dat",
        "scores.dat",
    ];
    for name in latest.iter().chain(&numbered) {
        for run in [1, 2] {
            assert!(
                sandbox.path(&format!("work/run{run}.{name}")).exists(),
                "run{run}.{name}"
            );
        }
        assert!(
            !sandbox.path(&format!("work/run3.{name}")).exists(),
            "run3.{name}"
        );
    }
    for name in ["mert.out", "mert.log", "weights.txt"] {
        assert_eq!(
            sandbox.read(&format!("work/{name}")),
            sandbox.read(&format!("work/run2.{name}"))
        );
    }
    assert_eq!(sandbox.read("work/finished_step.txt"), "2\n");
    assert_eq!(
        sandbox.read("work/features.list"),
        sandbox
            .run("./DECODER -f moses.ini -show-weights")
            .ok()
            .stdout
    );
    assert_eq!(values_of(&sandbox.read("work/run1.dense"), "LM0"), [0.5]);
    assert_eq!(
        sandbox
            .read("work/run1.dense")
            .matches("TranslationModel0= 0.2\n")
            .count(),
        4
    );

    let second = numbers(&sandbox.read("work/run2.dense"));
    assert_eq!(numbers(&sandbox.read("work/run1.weights.txt")), second);
    assert_eq!(
        numbers(&sandbox.read("work/run2.init.opt")),
        [second.clone(), vec![0.0; 8], vec![1.0; 8]].concat()
    );
    assert_eq!(
        numbers(&sandbox.weights("work/run2.moses.ini"))[..8],
        second
    );
    assert!(
        sandbox
            .read("work/run1.mert.log")
            .starts_with("Best point: ")
    );
    assert!(
        sandbox
            .read("work/run1.moses.ini")
            .contains("\n# BLEU --not-estimated-- on dev /")
    );
    assert!(
        sandbox
            .read("work/run2.moses.ini")
            .contains("\n# We were before running iteration 2\n")
    );
    assert_eq!(
        sandbox
            .run("./DECODER -f work/run2.moses.ini < dev.src")
            .ok()
            .stdout,
        sandbox.read("work/run2.out")
    );

    let call = &decodes(&sandbox)[0];
    assert!(call.contains("/work: -config "), "{call}");
    assert!(call.contains(" 30 distinct -input-file "), "{call}");
}

#[test]
fn the_extractor_script_writes_the_same_data_files() {
    for options in [
        "--shortest --nocase --extractorargs '-b --filter \"tr a, e.\"'",
        "--mertargs '--sctype TER,BLEU'",
    ] {
        let (sandbox, _) = tuned(&format!("--maximum-iterations 1 {options}"));
        let again = "mkdir kept && mv work/final.*.dat kept && work/extractor.sh && cd kept &&
                     cmp final.scores.dat ../work/final.scores.dat && cmp final.features.dat \
                     ../work/final.features.dat";
        sandbox.run(again).ok();
        assert_eq!(sandbox.read("work/extractor.sh").lines().count(), 3);
    }
}

#[test]
fn the_result_is_the_best_decode() {
    let (sandbox, _) = tuned("--maximum-iterations 3 --return-best-dev --optimizer ranksvm");
    let scores: Vec<f64> = sandbox
        .scores("work")
        .iter()
        .map(|scores| scores[0])
        .collect();
    let best = scores.iter().copied().fold(0.0, f64::max);
    assert!(scores.len() == 4, "the best is neither end: {scores:?}");
    assert!(best > scores[0], "the best is neither end: {scores:?}");
    assert!(best > scores[3], "the best is neither end: {scores:?}");
    assert!((bleu_of(&sandbox, "work/moses.ini") - best).abs() < 1e-4);
    assert_eq!(sandbox.read("work/eval.out"), format!("{best:.4}\n"));
    let config = sandbox.read("work/moses.ini");
    let header: Vec<&str> = config.lines().collect();
    assert_eq!(header[0], "# MERT optimized configuration");
    assert!(header[1].starts_with("# decoder /"));
    assert!(header[1].ends_with("/DECODER"));
    assert!(header[2].starts_with(&format!("# BLEU {best:.6} on dev /")));
    assert_eq!(header[3], "# We were before running iteration 3");
    assert!(header[4].starts_with("# finished "));
}

#[test]
fn classic_runs_the_method_of_moses_and_keeps_its_last_weights() {
    for (options, method) in [
        ("", "MERT"),
        ("--batch-mira", "batch MIRA"),
        ("--pairwise-ranked", "sampled PRO"),
    ] {
        let sandbox = system();
        let stdout = sandbox
            .run(&format!("PMO_CLASSIC=1 {DRIVER} --max 1 {options}"))
            .ok()
            .stdout;
        assert!(
            stdout.contains(&format!(
                "{method} on BLEU, textbook form; the last weights are kept"
            )),
            "{stdout}"
        );
        let last = numbers(&sandbox.read("work/weights.txt"));
        assert_eq!(numbers(&sandbox.weights("work/moses.ini"))[..8], last);
        assert!((last.iter().map(|weight| weight.abs()).sum::<f64>() - 1.0).abs() < 1e-9);
    }
    let (sandbox, _) = tuned("--classic --pairwise-ranked --max 3");
    let scores = sandbox.scores("work");
    assert!(
        scores[3][0] < scores[2][0] - 1e-3,
        "the last decode is also the best: {scores:?}"
    );
    assert!((bleu_of(&sandbox, "work/moses.ini") - scores[3][0]).abs() < 1e-4);

    let (_, stdout) = tuned("--classic --return-best-dev --max 1");
    assert!(
        stdout.contains("MERT on BLEU, textbook form; the decode with the best BLEU is kept"),
        "{stdout}"
    );
}

#[test]
fn the_config_keeps_its_text_and_gains_the_decoder_flags() {
    let sandbox = system();
    sandbox.write(
        "moses.ini",
        format!(
            "# my first line\n{}Old_feature= 0.25\n",
            sandbox.read("moses.ini")
        ),
    );
    let flags = concat!(
        "  -v 0  -drop-unknown -dl -1 --s 7 ",
        r#"-feature-name-overwrite "SRILM KENLM" -fd '\''|'\'' -s 9 "#
    );
    let outcome = sandbox
        .run(&format!("{DRIVER} --max 1 --decoder-flags '{flags}'"))
        .ok();
    let config = sandbox.read("work/moses.ini");
    let expected = [
        "\n# my first line\n",
        "\n[mapping]\n0 T 0\n",
        "\n[verbose]\n0\n\n",
        "\n[drop-unknown]\ntrue\n",
        "\n[distortion-limit]\n-1\n",
        "\n[stack]\n7\n",
        "\n[feature-name-overwrite]\nSRILM KENLM\n",
        "\n[factor-delimiter]\n|\n",
        "\n[weight]\n\n",
        "\nUnknownWordPenalty0= 1\n",
    ];
    for text in expected {
        assert_eq!(config.matches(text).count(), 1, "{text:?} in {config}");
    }
    assert!(!config.contains("[v]"));
    assert!(!config.contains("\n30\n"));
    assert!(!outcome.stdout.contains("UnknownWordPenalty0="));
    assert!(
        sandbox
            .read("work/moses.sparse-weights")
            .starts_with("Old_feature ")
    );
    assert!(
        decodes(&sandbox)[0].contains(
            ": -v 0 -drop-unknown -dl -1 --s 7 -feature-name-overwrite SRILM KENLM -fd | "
        )
    );
}

#[test]
fn sparse_weights_go_to_a_file_that_ems_can_copy() {
    let sandbox = sparse_system();
    sandbox
        .run(&format!("{DRIVER} --max 2 --batch-mira --select last"))
        .ok();
    assert!(!sandbox.path("work/run1.sparse-weights").exists());
    assert!(
        sandbox
            .read("work/run2.sparse-weights")
            .lines()
            .all(|line| line.starts_with("First_"))
    );
    assert!(
        sandbox
            .read("work/run2.moses.ini")
            .contains("/work/run2.sparse-weights\n")
    );
    assert!(
        sandbox
            .read("work/run1.features.dat")
            .lines()
            .nth(1)
            .unwrap()
            .ends_with("=1 ")
    );
    let config = sandbox.read("work/moses.ini");
    let path = config
        .split_once("[weight-file]\n")
        .unwrap()
        .1
        .lines()
        .next()
        .unwrap();
    assert!(path.starts_with('/'));
    assert_eq!(
        std::fs::read_to_string(path).unwrap(),
        sandbox.read("work/final.sparse-weights")
    );
    assert!((bleu_of(&sandbox, "work/moses.ini") - sandbox.scores("work")[2][0]).abs() < 1e-4);

    sandbox
        .run(&format!(
            "{DRIVER} --max 2 --batch-mira --select 0 --continue"
        ))
        .ok();
    assert!(!sandbox.read("work/moses.ini").contains("[weight-file]"));
}

#[test]
fn untuneable_components_keep_their_places() {
    let sandbox = system();
    let fixed = sandbox
        .read("moses.ini")
        .replace("Model0= 0.2", "Model0= 0.2 8")
        .replace("LM0= 0.5", "LM0= 7 0.5");
    sandbox.write("fixed.ini", fixed);
    let decoder = r#"echo "$*" >> ../outer-calls
        ../DECODER -config ../moses.ini "${@// x/}" |
            sed 's/^LM0=/& UNTUNEABLECOMPONENT/; s/^Trans[^ ]* [^ ]*/& UNTUNEABLECOMPONENT/'"#;
    sandbox.script("partly", decoder);
    sandbox
        .run("pmo mert-moses dev.src dev.ref partly fixed.ini --max 1 --select last --batch-mira")
        .ok();
    assert!(sandbox.read("outer-calls").contains("LM0= x 0.5"));
    assert!(sandbox.read("outer-calls").contains("0= 0.2 x 0.2 0.2 0.2"));
    let result = sandbox.weights("mert-work/moses.ini");
    let dense = sandbox.read("mert-work/final.dense");
    let table = values_of(&dense, "TranslationModel0");
    assert_eq!(
        values_of(&result, "TranslationModel0"),
        [table[0], 8.0, table[1], table[2], table[3]]
    );
    assert_eq!(
        values_of(&result, "LM0"),
        [7.0, values_of(&dense, "LM0")[0]]
    );
}

#[test]
fn odd_feature_names_and_zero_weights_work() {
    let sandbox = system();
    let rename = "s/LM0/L-M0/; s/TranslationModel0/Table_0/";
    let prepare = format!(
        "zcat pool.nbest.gz | sed '{rename}' | gzip -1 > p && mv p pool.nbest.gz
         sed -i -E '{rename}; /^[A-Za-z0-9_-]+= /s/ -?[0-9.]+/ 0e+00/g' moses.ini"
    );
    sandbox
        .run(&format!("{prepare} && {DRIVER} --max 1 --classic"))
        .ok();
    assert_eq!(numbers(&sandbox.read("work/run1.dense")), [0.0; 8]);
    assert_eq!(
        values_of(&sandbox.weights("work/moses.ini"), "Table_0").len(),
        4
    );
    assert!(bleu_of(&sandbox, "work/moses.ini") > sandbox.scores("work")[0][0]);
}

#[test]
fn ems_sees_a_crash_word_only_when_the_run_fails() {
    let sandbox = system();
    let step = "pmo mert-moses $PWD/dev.src $PWD/dev.ref $PWD/DECODER $PWD/moses.ini --nbest 100 \
                --working-dir '[weight] error' --decoder-flags '  -v 0 ' --rootdir ROOT -mertdir \
                bin --mertargs '--sctype WER --scconfig abort:1' --max 1 --no-filter-phrase-table";
    assert_eq!(
        sandbox
            .run(&format!(
                "mv dev.src '[weight].src' && ln -s ./*weight*.src dev.src && {step}"
            ))
            .ok()
            .stderr,
        ""
    );
    assert_eq!(
        sandbox
            .run(&step.replace("$PWD/dev.src", "'[weight].src'"))
            .ok()
            .stderr,
        ""
    );
    assert_eq!(
        sandbox
            .read("[weight] error/moses.ini")
            .matches("[weight]")
            .count(),
        1
    );

    let plain = step
        .replace("'[weight] error'", "work")
        .replace("abort:1", "case:true");
    let failures = [
        format!("{plain} --other"),
        plain.replace("dev.ref", "test.ref"),
        format!("rm calls; echo 1 > fail-at; {plain}"),
    ];
    for failure in failures {
        let outcome = sandbox.run(&failure).refused(&["remedy"]);
        assert!(
            looks_crashed(outcome.stderr.lines().next().unwrap()),
            "{}",
            outcome.stderr
        );
    }
    assert!(!sandbox.path("work/moses.ini").exists());
}

#[test]
fn the_shim_finds_pmo_and_the_scripts_beside_itself() {
    let sandbox = system();
    let shim = repository("scripts/mert-moses.pl");
    let arguments = "dev.src dev.ref DECODER moses.ini --max 1 --decoder-flags '-v 0'";
    sandbox
        .run(&format!(
            "'{}' {arguments} --working-dir direct",
            shim.display()
        ))
        .ok();
    sandbox
        .run(&format!(
            "cp '{}' ROOT/training && perl ROOT/training/mert-moses.pl {arguments}",
            shim.display()
        ))
        .ok();
    assert!(sandbox.path("mert-work/filtered/moses.ini").exists());
    assert!(!sandbox.path("direct/filtered").exists());
    assert_eq!(
        sandbox.weights("direct/moses.ini"),
        sandbox.weights("mert-work/moses.ini")
    );

    let help = sandbox
        .run("perl ROOT/training/mert-moses.pl --help")
        .refused(&["--decoder-flags", "--classic"]);
    assert_eq!(help.stdout, "");
    let lost = sandbox.run("PMO_BINARY=/nowhere perl ROOT/training/mert-moses.pl");
    assert!(lost.status != Some(0));
    assert!(lost.stderr.contains("cannot find pmo"));
    assert!(looks_crashed(&lost.stderr));
}

#[test]
fn any_path_gives_the_same_result() {
    let (sandbox, _) = tuned("--max 2");
    let script = r#"odd='a b,"c" $(d) '\''é'
        mkdir "$odd" && cp -p DECODER pool.* dev.src moses.ini "$odd" && cp dev.ref "$odd/dev.ref0"
        pmo mert-moses "$odd/dev.src" "$odd/dev.ref" "$odd/DECODER" "$odd/moses.ini" \
            --working-dir "$odd/x/y" --strategy paper --max 2 --rootdir ROOT &&
        "$odd/x/y/extractor.sh" && cp "$odd/x/y/moses.ini" odd.ini"#;
    assert!(
        sandbox
            .run(script)
            .ok()
            .stdout
            .contains("tuning on the unfiltered model")
    );
    assert_eq!(
        sandbox.weights("odd.ini"),
        sandbox.weights("work/moses.ini")
    );
}

#[test]
fn a_config_with_paths_from_the_current_folder_works() {
    let sandbox = system();
    sandbox
        .run(r#"sed -i "s|path=$PWD/|path=./|" moses.ini"#)
        .ok();
    let stdout = sandbox
        .run(&format!("{DRIVER} --max 1 --rootdir ROOT"))
        .ok()
        .stdout;
    assert!(stdout.contains("commands run there"));
    assert!(!decodes(&sandbox)[0].contains("/work: "));
    assert!(sandbox.path("work/filtered/moses.ini").exists());

    sandbox
        .run("rm calls && sed -i 's|path=./|path=../|' moses.ini")
        .ok();
    sandbox
        .run(&format!("{DRIVER} --max 1 --working-dir other"))
        .ok();
    assert!(decodes(&sandbox)[0].contains("/other: "));
}

#[test]
fn nocase_equals_lower_cased_files() {
    let sandbox = system();
    let accent = "sed -i 's/a/ä/g' dev.ref
                  zcat pool.nbest.gz | perl -pe 's/(?<=\\|\\|\\|)([^|]*)/$1 =~ s,a,ä,gr/e' | gzip \
                  -1 > p && mv p pool.nbest.gz";
    sandbox
        .run(&format!(
            "{accent} && {DRIVER} --max 2 && sed -i 's/ä/Ä/g; s/o/O/g' dev.ref"
        ))
        .ok();
    for (folder, options) in [
        ("switch", "--nocase"),
        ("key", "--mertargs '--scconfig case:false'"),
        ("cased", ""),
    ] {
        sandbox
            .run(&format!(
                "{DRIVER} --max 2 --working-dir {folder} {options}"
            ))
            .ok();
        assert_eq!(
            sandbox.scores(folder) == sandbox.scores("work"),
            folder != "cased"
        );
    }
    assert_eq!(
        sandbox.weights("switch/moses.ini"),
        sandbox.weights("work/moses.ini")
    );
}
