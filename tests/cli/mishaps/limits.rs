//! Input past a stated limit. It is endless where it can be, so only a prompt refusal ends the
//! test.

use super::{METHOD, SYSTEM, System, assert_refused};

/// In KiB of data; `ulimit -v` would also count what the allocator merely reserves.
const MEMORY: &str = "ulimit -d 400000";

#[test]
fn files_past_a_limit_are_refused_in_bounded_memory() {
    let system = System::new();
    for (option, endless, words) in [
        (
            "--refs",
            r"tr '\0' a < /dev/zero",
            ["line 1", "limit of 16 MiB"],
        ),
        (
            "--source",
            r"tr '\0' a < /dev/zero | gzip -1",
            ["line 1", "limit of 16 MiB"],
        ),
        (
            "--refs",
            r"echo a; while seq -s ' ' 400000; do :; done",
            ["line 2", "past the limit of 2 MiB"],
        ),
        ("--source", "yes a", ["line 1000001", "limit of 1000000"]),
        (
            "--config",
            "yes 'a ||| b ||| 0.5'",
            ["line 100001", "limit of 100000"],
        ),
    ] {
        let usual = SYSTEM
            .split(" --")
            .find(|usual| usual.trim_start_matches('-').starts_with(&option[2..]))
            .unwrap();
        let others = SYSTEM.replace(&format!("--{}", usual.trim_start_matches('-')), "");
        let script =
            format!("{MEMORY}; ({endless}) | pmo tune --threads 2 {others} {option} /dev/stdin");
        assert_refused(system.run(&script), &words, endless);
    }
    assert_eq!(system.decodes(), 0);
}

#[test]
fn a_decoders_list_past_a_limit_is_refused_in_bounded_memory() {
    let system = System::new();
    for (filter, words) in [
        (
            r"head -n 6; head -c 17000000 /dev/zero | tr '\0' a",
            ["line 7", "limit of 16 MiB"],
        ),
        (
            "sed '7s/^0/4000000000/'",
            ["line 7", "beyond the 12 sentences"],
        ),
        ("sed '7s/LM0= [^ ]*/LM0= 1e16/'", ["line 7", "below 1e15"]),
    ] {
        system.write("spoil", filter);
        assert_refused(
            system.run(&format!("{MEMORY}; pmo tune --threads 2 {SYSTEM} {METHOD}")),
            &words,
            filter,
        );
    }
}

#[test]
fn endless_lists_and_false_headers_are_refused_in_bounded_memory() {
    let system = System::new();
    let extract = "pmo extractor -r dev.ref -S scores -F features -n /dev/stdin";
    let merge = "pmo pro -S scores -F /dev/stdin";
    system
        .run(
            "printf 'SCORES_TXT_BEGIN_0 0 1 9 BLEU\n1 1 0 0 0 0 0 0 1\nSCORES_TXT_END_0\n' > \
             scores",
        )
        .ok();
    for (input, command, limit) in [
        (
            "yes '0 ||| a ||| 1'",
            extract,
            "more hypotheses than the limit of 1000000",
        ),
        (
            r#"echo "0 ||| a ||| L= $(seq -s ' ' 10001)""#,
            extract,
            "dense features than the limit of 10000",
        ),
        (
            r#"echo "0 ||| a ||| $(seq -s x 200)= 1 2""#,
            extract,
            "limit of 256 bytes",
        ),
        (
            r#"echo '{"id":0,"text":"","features":{"a":['$(seq -s, 10001)']}}'"#,
            extract,
            "limit of 10000",
        ),
        (
            "echo FEATURES_TXT_BEGIN_0 0 4000000000 1 L_0",
            merge,
            "past the limits",
        ),
        (
            "echo FEATURES_TXT_BEGIN_0 4000000000 1 1 L_0",
            merge,
            "past the limits",
        ),
        (
            "echo FEATURES_BIN_BEGIN_0 0 1000000 10000 L_0",
            merge,
            "ends inside a binary block",
        ),
    ] {
        assert_refused(
            system.run(&format!(
                "{MEMORY}; ({input}) | RAYON_NUM_THREADS=2 {command}"
            )),
            &[limit],
            input,
        );
    }
}

#[test]
fn options_past_a_limit_are_refused() {
    let system = System::new();
    let metrics: Vec<String> = (1..=17).map(|beta| format!("chrf:beta={beta}")).collect();
    for (options, limit) in [
        (
            format!("--metrics {}", metrics.join(",")).as_str(),
            "limit of 16",
        ),
        ("--nbest 1000001", "limit of 1000000"),
        ("--jobs 1001", "limit of 1000"),
        ("--threads 1025", "up to 1024"),
    ] {
        assert_refused(system.tune(options), &[limit], options);
    }
    system.script("decoder", r#"echo "Wide0= $(seq -s ' ' 10001)""#);
    assert_refused(
        system.tune(""),
        &["dense features than the limit of 10000"],
        "a wide decoder",
    );
    assert_eq!(system.decodes(), 0);
}
