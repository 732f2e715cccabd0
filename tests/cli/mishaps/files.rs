//! The source, the references and the config.

use super::{System, assert_refused};

/// Ways to save text that must change nothing.
pub const SPELLINGS: [&str; 7] = [
    r"sed 's/$/\r/'",
    r"printf '\xef\xbb\xbf'; cat",
    r#"printf %s "$(cat)""#,
    r"cat; printf '\n \r\n\n'",
    r"sed 's/ /\t/; s/ /  /g; s/^/ /; s/$/ \t/'",
    r"sed 's/ /\r/3'",
    r"cat > whole; head -c 99 whole | gzip; tail -c +100 whole | gzip",
];

fn every_spelling_tunes_alike(file: &str) {
    let system = System::new();
    for spelling in SPELLINGS {
        system.start_over();
        system.edit(file, spelling);
        system.assert_same(system.tune(""), spelling);
    }
}

#[test]
fn line_ends_spacing_and_gzip_do_not_matter_in_the_source() {
    every_spelling_tunes_alike("dev.src");
}

#[test]
fn line_ends_spacing_and_gzip_do_not_matter_in_the_references() {
    every_spelling_tunes_alike("dev.ref");
}

#[test]
fn line_ends_spacing_and_gzip_do_not_matter_in_the_config() {
    every_spelling_tunes_alike("moses.ini");
}

#[test]
fn faulty_files_are_refused_before_any_decode() {
    let m2 = r"sed 's/.*/S &\nA 0 1|||R|||x|||REQUIRED|||-NONE-|||0\n/'";
    let sgml = r#"echo '<refset setid="dev">'; sed 's|.*|<seg>&</seg>|'; echo '</refset>'"#;
    let utf16 = "iconv -f utf-8 -t utf-16";
    let cases: [(&str, &str, &[&str]); 17] = [
        (
            "dev.ref",
            "sed 5d",
            &["dev.ref has 11 lines", "dev.src has 12"],
        ),
        (
            "dev.ref",
            "sed 5p",
            &["dev.ref has 13 lines", "dev.src has 12"],
        ),
        (
            "dev.src",
            "sed 5d",
            &["dev.ref has 12 lines", "dev.src has 11"],
        ),
        ("dev.ref", "true", &["dev.ref", "no sentences"]),
        ("dev.ref", m2, &["dev.ref", "M2"]),
        ("dev.ref", sgml, &["dev.ref", "SGML"]),
        ("dev.ref", "gzip | head -c 200", &["dev.ref", "truncated"]),
        (
            "dev.ref",
            r"LC_ALL=C sed '7s/a/\xe4/'",
            &["dev.ref: line 7", "UTF-8", "iconv"],
        ),
        (
            "dev.src",
            r"LC_ALL=C sed '3s/e/\xe9/'",
            &["dev.src: line 3", "UTF-8", "iconv"],
        ),
        (
            "moses.ini",
            r"LC_ALL=C sed '3s/^/# \xe9/'",
            &["moses.ini: line 3", "UTF-8", "iconv"],
        ),
        ("dev.ref", utf16, &["dev.ref: line 1", "UTF-8", "utf-16"]),
        (
            "dev.src",
            "iconv -f utf-8 -t utf-16le",
            &["dev.src: line 1", "UTF-8", "utf-16"],
        ),
        (
            "moses.ini",
            utf16,
            &["moses.ini: line 1", "UTF-8", "utf-16"],
        ),
        (
            "moses.ini",
            "cat; echo LM0= 0.1",
            &["moses.ini: line 32", "`LM0` is named twice"],
        ),
        (
            "moses.ini",
            "sed 's/^LM0= 0.5/LM0= 0,5/'",
            &["moses.ini: line 31", "`0,5` is not a finite number"],
        ),
        (
            "moses.ini",
            r"printf '[ttable-file]\n0 0 0 5 table\n[weight-l]\n0.5\n'",
            &["moses.ini", "old format"],
        ),
        (
            "moses.ini",
            "cat dev.src",
            &["moses.ini", "not a decoder config"],
        ),
    ];
    let system = System::new();
    for (file, filter, words) in cases {
        system.edit(file, filter);
        assert_refused(system.tune(""), words, filter);
        system.mend();
    }
    for (script, words) in [
        ("rm dev.ref", ["dev.ref", "no such reference"]),
        ("rm dev.ref; mkdir dev.ref", ["dev.ref", "not a folder"]),
        (
            "mv dev.ref dev.ref0; sed 5d dev.ref0 > dev.ref1",
            ["dev.ref1 has 11 lines", "dev.ref0 has 12"],
        ),
        ("rm dev.src", ["dev.src", "check the path"]),
        ("rm moses.ini", ["moses.ini", "check the path"]),
    ] {
        system.run(script).ok();
        assert_refused(system.tune(""), &words, script);
        system.mend();
    }
    assert_eq!(system.decodes(), 0);
    system.assert_same(system.tune("--continue"), "mended");
}

#[test]
fn references_that_match_nothing_are_refused_at_the_first_decode() {
    let system = System::new();
    let unrelated = ["almost nothing matches", "dev.ref", "tokenised"];
    for (filter, words) in [
        ("tr -d ' '", unrelated),
        (
            "tr -d ., | tr a-z A-Z",
            ["lower case", "--lowercase", "--waive case"],
        ),
        ("tr -d ., < dev.src | sed 's/ to / /g'", unrelated),
    ] {
        system.edit("dev.ref", filter);
        assert_refused(system.tune(""), &words, filter);
        assert!(!system.path("work/moses.ini").exists());
        system.mend();
    }
    assert_eq!(system.decodes(), 3);
    system.assert_same(system.tune("--continue"), "mended");
}

#[test]
fn nocase_folds_letters_beyond_ascii() {
    let system = System::new();
    system.edit("dev.ref", "sed 's/a/Ä/g; s/o/ж/g'");
    system.write(
        "spoil",
        "sed 's/ ||| D/\\n/; h; s/\\n.*//; s/a/ä/g; s/o/Ж/g; G; s/\\n.*\\n/ ||| D/'",
    );
    system.assert_same(system.tune("--nocase"), "mixed case");
}

#[test]
fn blank_lines_that_pad_a_reference_are_no_references() {
    let system = System::new();
    system
        .run("sed '1~2s/.*//' dev.ref > odd; sed '2~2s/.*//' dev.ref > even")
        .ok();
    let files = "--source dev.src --refs odd --refs even --decoder ./decoder --config moses.ini";
    let outcome = system.tune_with(&format!("{files} --working-dir work"));
    assert!(!outcome.stderr.contains("warning"), "{}", outcome.stderr);
    system.assert_same(outcome, "padded");
}

#[test]
fn a_blank_only_reference_is_named_and_the_run_goes_on() {
    let system = System::new();
    for line in [1, 5, 12] {
        system.start_over();
        system.edit("dev.ref", &format!("sed '{line}s/.*//'"));
        let stderr = system.tune("").ok().stderr;
        assert!(
            stderr.contains(&format!(
                "dev.ref: line {line}: the only reference is blank"
            )),
            "{stderr}"
        );
        assert!(stderr.contains("12 sentences"), "{stderr}");
        system.tune("--continue").ok();
    }
}
