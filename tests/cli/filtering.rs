//! Moses' tables are filtered for each text apart, and are used whole where that cannot be done.

use crate::support::Sandbox;
use crate::tiny::{self, TEST_SET};

const TUNE: &str = "pmo tune --source dev.src --refs dev.ref --decoder moses/bin/moses --config \
                    moses.ini --nbest 8 --decodes 2";
const DROP_IN: &str = "pmo mert-moses dev.src dev.ref moses/bin/moses moses.ini --nbest 8 --max 1";

/// This filter makes a table with an entry for each word of the text.
const FILTER: &str = r#"echo "$*" >> filterings
[ ! -e broken ] || exit 4
mkdir "$1"
tr ' ' '\n' < "$3" | sed 's/$/ ||| x ||| 1/' > "$1/table"
sed "s|path=[^ ]*phrase-table.gz|path=$(realpath "$1")/table|" "$2" > "$1/moses.ini""#;

/// This decoder notes the kind of table that each decode gets. It fails if a filtered table lacks a
/// word of the input.
const DECODER: &str = r#"if [[ $* == *-n-best-list* ]]; then
    table=$(sed -n 's/^PhraseDictionaryMemory.* path=\([^ ]*\).*/\1/p' "$2")
    if [[ $table == *phrase-table.gz ]]; then
        echo whole >> loaded
    else
        echo filtered >> loaded
        ! tr ' ' '\n' < "${@: -1}" | grep -qvxFf <(cut -d' ' -f1 "$table") || exit 5
    fi
fi
exec ./decoder "$@""#;

fn system() -> Sandbox {
    let sandbox = tiny::system();
    sandbox.script("moses/scripts/training/filter-model-given-input.pl", FILTER);
    sandbox.script("moses/bin/moses", DECODER);
    sandbox.write("filterings", "");
    sandbox
}

/// Gives the kinds of table that were loaded since the last call.
fn loaded(sandbox: &Sandbox) -> String {
    let kinds = sandbox.run("sort -u loaded | xargs && rm loaded").ok();
    kinds.stdout.trim().to_owned()
}

fn filterings(sandbox: &Sandbox) -> usize {
    sandbox.read("filterings").lines().count()
}

#[test]
fn each_text_is_filtered_once_and_the_result_names_the_whole_table() {
    let sandbox = system();
    let compare = TUNE.replace("pmo tune", "pmo compare --methods pro --runs 2");
    for (command, result) in [
        (TUNE, "pmo-work/moses.ini"),
        (DROP_IN, "mert-work/moses.ini"),
        (&compare, "pmo-comparison/runs/pro-2/moses.ini"),
    ] {
        sandbox.write("filterings", "");
        sandbox.run(&format!("{command} {TEST_SET}")).ok();
        assert_eq!(loaded(&sandbox), "filtered", "{command}");
        assert_eq!(filterings(&sandbox), 2, "{command}");
        assert!(sandbox.read(result).contains("path=./phrase-table.gz"));
    }
}

#[test]
fn a_wrapper_that_needs_another_text_for_filtering_gets_whole_tables_for_its_test_set() {
    let sandbox = system();
    let drop_in = DROP_IN.replace("bin/moses", "bin/wrapper");
    sandbox.run("mv moses/bin/{moses,wrapper}").ok();
    sandbox
        .run(&format!(
            "{drop_in} --decodes 1 --filterfile dev.src {TEST_SET}"
        ))
        .ok();
    assert_eq!(sandbox.read("loaded"), "filtered\nwhole\n");
}

#[test]
fn a_moved_run_decodes_on_with_its_tables_and_makes_damaged_ones_again() {
    let sandbox = system();
    sandbox
        .run(&format!("{TUNE} --select 0 && mv pmo-work moved"))
        .ok();
    sandbox.run("pmo frontier moved --select 1 --verify").ok();
    assert_eq!(filterings(&sandbox), 1);
    let resume = "pmo tune --working-dir moved --continue";
    sandbox
        .run(&format!(
            "sed -i 1,9d moved/pmo-state/tables/*/filtered/table && {resume} {TEST_SET}"
        ))
        .ok();
    assert_eq!(filterings(&sandbox), 3);
    assert_eq!(loaded(&sandbox), "filtered");

    sandbox
        .run(&format!("{DROP_IN} && mv mert-work other"))
        .ok();
    sandbox
        .run(&format!(
            "{DROP_IN} --continue --working-dir other --decodes 4"
        ))
        .ok();
    assert!(sandbox.read("other/filtered/moses.ini").contains("/other/"));
}

#[test]
fn a_table_stays_whole_if_filtering_fails_or_could_change_a_translation() {
    let long_phrase = "echo 'a b c d e f g h i j k ||| x ||| 1' | gzip >> phrase-table.gz";
    let chart = r"sed -i '/search-algorithm/{n;s/0/3/}' moses.ini";
    for (prepare, command) in [
        (":", format!("{TUNE} --no-filter")),
        (":", format!("{DROP_IN} --no-filter {TEST_SET}")),
        (":", format!("{TUNE} --working-dir 'a b'")),
        ("rm -r moses/scripts", TUNE.to_owned()),
        ("touch broken", TUNE.to_owned()),
        ("touch broken", DROP_IN.to_owned()),
        (long_phrase, TUNE.to_owned()),
        (chart, TUNE.to_owned()),
        (chart, DROP_IN.to_owned()),
        (
            r"printf '\n[xml-brackets]\n{{ }}\n' >> moses.ini",
            TUNE.to_owned(),
        ),
        ("sed -i '1s/$/ < 3/' dev.src pool.src", TUNE.to_owned()),
        (
            "mv moses/bin/{moses,wrapper}",
            format!("SCRIPTS_ROOTDIR=moses/scripts {TUNE}").replace("bin/moses", "bin/wrapper"),
        ),
    ] {
        let sandbox = system();
        let one_decode = command.replace(" --decodes 2", "") + " --decodes 1";
        sandbox.run(&format!("{prepare} && {one_decode}")).ok();
        assert_eq!(loaded(&sandbox), "whole", "{prepare} && {command}");
    }
}
