//! A working directory that is not empty.

use super::{DECODES, System, assert_refused};

#[test]
fn a_run_is_not_continued_with_other_inputs() {
    let system = System::new();
    system.tune_first_decode();
    assert_refused(
        system.tune(""),
        &["work", "already holds a run", "--continue"],
        "no --continue",
    );
    for (file, filter, words) in [
        (
            "dev.ref",
            "sed '4s/$/ yo/'",
            ["dev.ref", "changed, first at sentence 4"],
        ),
        (
            "dev.src",
            "sed '4s/$/ too/'",
            ["the source", "changed, first at sentence 4"],
        ),
        ("moses.ini", "sed 's/^12$/6/'", ["moses.ini", "changed"]),
        (
            "moses.ini",
            "sed 's/^LM0= 0.5/LM0= 0.6/'",
            ["moses.ini", "changed"],
        ),
    ] {
        system.edit(file, filter);
        assert_refused(system.tune("--continue"), &words, filter);
        system.mend();
    }
    for (option, change) in [
        (
            "--metrics bleu,ter",
            r#"metrics was "bleu,ribes" and is now "bleu,ter""#,
        ),
        ("--metrics bleu,ribes:alpha=0.5", "metrics was"),
        ("--lowercase", "lowercase was false"),
        ("--nbest 50", "nbest was 100 and is now 50"),
        ("--seed 2", "seed was 1 and is now 2"),
    ] {
        assert_refused(
            system.tune(&format!("--continue {option}")),
            &["cannot continue", change],
            option,
        );
    }
    system.edit("dev.ref", r"sed 's/$/\r/'");
    system.edit("moses.ini", r"printf '# a note\n[threads]\n4\n'; cat");
    system.assert_same(system.tune("--continue"), "changes that mean nothing");
    assert_eq!(system.decodes(), DECODES);
}

#[test]
fn the_users_own_files_do_not_make_a_folder_used() {
    let system = System::new();
    system
        .run("mkdir work && cp moses.ini dev.ref work && echo mine > work/tune.log")
        .ok();
    let options = "--source dev.src --refs work/dev.ref --decoder ./decoder --config \
                   work/moses.ini --working-dir work";
    system.assert_same(
        system.tune_with(options),
        "the starting config lies where the result goes",
    );
    assert_eq!(system.read("work/tune.log"), "mine\n");
    assert_eq!(system.read("work/start.ini.copy"), system.read("moses.ini"));
    system.assert_same(
        system.tune_with(&format!("{options} --continue")),
        "the same command again",
    );
    assert_eq!(system.decodes(), DECODES);
}

#[test]
fn a_report_does_not_replace_the_users_files() {
    let system = System::new();
    system.tune_first_decode();
    for name in ["index.html", "scores.csv"] {
        system.write(&format!("site/{name}"), "mine");
        assert_refused(
            system.run("pmo report work -o site"),
            &[name, "--output"],
            name,
        );
        assert_eq!(system.read(&format!("site/{name}")), "mine");
        system.run("rm -r site").ok();
    }
    system.write("site/notes.txt", "mine");
    system
        .run("pmo report work -o site && pmo report work -o site")
        .ok();
    assert_eq!(system.read("site/notes.txt"), "mine");
}
