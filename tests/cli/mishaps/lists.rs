//! The decoder's n-best lists.

use super::files::SPELLINGS;
use super::{DECODES, System, assert_refused, clean};

fn tune_alike(filters: &[&str]) {
    let system = System::new();
    for filter in filters {
        system.start_over();
        system.write("spoil", filter);
        system.assert_same(system.tune(""), filter);
    }
}

#[test]
fn line_ends_spacing_and_gzip_do_not_matter() {
    tune_alike(&SPELLINGS);
}

#[test]
fn the_order_of_features_and_sentences_and_the_spelling_of_numbers_do_not_matter() {
    tune_alike(&[
        r"sed -E '1~3s/(Distortion0= [^ ]+) (.*) (TranslationModel0=[^|]*)/\3 \2 \1 /'",
        "sort -s -k1,1nr",
        "awk '{ print ++rank[$1], $0 }' | sort -s -k1,1n | cut -d' ' -f2-",
        "sed 's/ *||| */|||/g'",
        r"sed -E 's/(Distortion0=) 0 /\1 -0 /;
            s/(PhrasePenalty0=) ([0-9]) /\1 +.\2e+01 /; s/(LM0= [^ ]+)/\1E0/'",
    ]);
}

#[test]
fn further_columns_and_segment_markers_do_not_matter() {
    tune_alike(&[
        "sed 's/$/ ||| 0-1=0 2=1-2 ||| 0-0 1-2/'",
        "sed 's/||| Dist/||| 0-0 1-2 ||| WordScores= -0.1 -2 ||| Dist/'",
        "sed 's/||| Dist/||| 0.9,0.1 0.2,0.8 ||| Dist/'",
        "sed 's/||| Dist/||| WordScores= -0.1 ||| Dist/'",
        "sed 's/ wa / wa |0-1| /; s/||| Dist/|12-14| ||| Dist/'",
    ]);
}

#[test]
fn other_dialects_tune_alike_and_may_leave_out_zeros() {
    let pairs = r#"awk -F ' +[|]+ ' '{
        pairs = ""; words = split($3, word, " ")
        for (at = 1; at <= words; at++)
            if (sub(/=$/, "", word[at])) { name = word[at]; k = 0 }
            else { k++;
              suffix = name ~ /Model/ ? "_" (k - 1) : ""
              if (word[at] != 0) pairs = pairs " " name suffix "=" word[at] }
        print $1 " ||| " $2 " |||" pairs " ||| " $4
    }'"#;
    let json = r#"sed -E 's/ ([^ ]+)=([^ ]+)/,"\1":\2/g;
        s/(.*) \|+ (.*) \|+,(.*) \|.*/{"id":\1,"text":"\2","features":{\3}}/'"#;
    tune_alike(&[
        pairs,
        &format!("{pairs} | {json}"),
        "sed 's/0= /0: /g'",
        "sed -E 's/[A-Za-z]+0= //g'",
    ]);
}

#[test]
fn a_lone_bar_is_an_ordinary_token() {
    let system = System::new();
    system.edit("dev.ref", r"sed 's/\.$/|/; s/ wa / | /g'");
    system.write(
        "spoil",
        r"sed -E 's/ \.( |$)/ |\1/g; s/ \. / | /g; s/ wa / | /g; s/ wa / | /g'",
    );
    let bars = (system.tune("").ok(), system.tuned()).1;
    system.start_over();
    system.edit("dev.ref", r"sed 's/\.$/bar/; s/ wa / bar /g'");
    system.write(
        "spoil",
        r"sed -E 's/ \.( |$)/ bar\1/g; s/ \. / bar /g; s/ wa / bar /g; s/ wa / bar /g'",
    );
    system.tune("").ok();
    assert_eq!(bars, system.tuned());
}

/// Each fault strikes the second decode of one run, which must then end as if nothing had happened.
fn refused_and_resumed(cases: &[(&str, &[&str])]) {
    let system = System::new();
    system.tune_first_decode();
    for (filter, words) in cases {
        system.write("spoil", filter);
        assert_refused(
            system.tune("--continue"),
            &[&["work/pmo-state/decoding/"], *words].concat(),
            filter,
        );
    }
    system.mend();
    system.assert_same(system.tune("--continue"), "mended");
    assert_eq!(system.decodes(), DECODES + cases.len());
}

#[test]
fn a_truncated_list_is_refused() {
    refused_and_resumed(&[
        ("awk '$1 < 11'", &["stops early, after 11 of 12"]),
        ("awk '$1 % 2'", &["no entry for 6 of 12"]),
        ("true", &["is empty"]),
        ("sed '$s/ LM0.*//'", &["line ", "truncated"]),
        ("sed '$s/. |||[^|]*$//'", &["line ", "truncated"]),
        ("sed '$s/[^|]*$//'", &["line ", "truncated"]),
        ("gzip | head -c 3000", &["truncated"]),
        ("gzip | head -c -4", &["truncated"]),
    ]);
}

#[test]
fn bad_ids_and_text_are_refused() {
    refused_and_resumed(&[
        (
            "sed '7s/^0/12/'",
            &["line 7", "id 12 is beyond the 12 sentences"],
        ),
        (
            "sed '7s/^0/-1/'",
            &["line 7", "`-1` is not a number from 0"],
        ),
        ("sed '1s/^0/x/'", &["line 1", "`x` is not a number from 0"]),
        ("sed '7s/^0/0.5/'", &["line 7", "`0.5`"]),
        ("iconv -f utf-8 -t utf-16", &["line 1", "UTF-8"]),
        ("sed '7s/ / ||| /3'", &["line 7", "contains `|||`"]),
        ("sed '1s/ / ||| /3'", &["line 1", "contains `|||`"]),
        (
            "sed '7s/||| Dist/||| ||| Dist/'",
            &["line 7", "contains `|||`"],
        ),
        (
            "sed '1s/||| Dist/||| 5 ||| Dist/'",
            &["line 1", "contains `|||`"],
        ),
    ]);
}

#[test]
fn bad_features_are_refused_by_name() {
    refused_and_resumed(&[
        ("sed '7s/LM0= [^ ]* //'", &["line 7", "`LM0` is missing"]),
        ("sed 's/LM0= [^ ]* //'", &["line 1", "`LM0` is missing"]),
        (
            "sed '7s/LM0=/LM1= -3 LM0=/'",
            &["line 7", "`LM1` that is not expected"],
        ),
        (
            "sed '7s/Model0=/Model0= -1/'",
            &["line 7", "`TranslationModel0` has 5 values, not 4"],
        ),
        (
            "sed '7s/Model0= [^ ]*/Model0=/'",
            &["line 7", "`TranslationModel0` has 3 values, not 4"],
        ),
        (
            "sed '7s/LM0= [^ ]*/LM0= -nan/'",
            &["line 7", "`LM0`", "NaN"],
        ),
        (
            "sed '7s/LM0= [^ ]*/LM0= -inf/'",
            &["line 7", "`LM0`", "-inf"],
        ),
        (
            "sed '7s/LM0=/WT_a= inf LM0=/'",
            &["line 7", "`WT_a`", "inf"],
        ),
        (
            "sed -E '7s/LM0= [^ ]*/nan/; s/[A-Za-z]+0= //g'",
            &["line 7", "`LM0`", "NaN"],
        ),
    ]);
}

#[test]
fn a_hypothesis_that_loops_does_not_end_the_run() {
    let system = System::new();
    // Only the list is spoilt, and printed translations would be scored in its place.
    let silent = "[[ $* != *-n-best-list* ]] || exec > /dev/null";
    system.script("decoder", &format!("{silent}\n{}", super::DECODER));
    let no = r#"awk -F ' [|]+ ' -v OFS=' ||| ' 'NR == LINE { no = " no";
        for (i = 0; i < DOUBLINGS; i++) no = no no; $2 = $2 no } 1'"#;
    // The first is the decoder's own choice, and the second is past the limit on a sentence's
    // length.
    for (line, doublings) in [("1", "13"), ("7", "20")] {
        system.start_over();
        system.write(
            "spoil",
            no.replace("LINE", line).replace("DOUBLINGS", doublings),
        );
        system.tune("").ok();
        let is_as_good = system.scores("work")[0][0] == clean().1[0][0];
        assert_eq!(is_as_good, line == "7");
    }
}

#[test]
fn a_sentence_without_an_entry_counts_as_an_empty_translation() {
    let system = System::new();
    for id in [0, 4, 11] {
        system.start_over();
        system.edit_pool(&format!("awk '$1 != {id}'"));
        let stderr = system.tune("").ok().stderr;
        assert!(stderr.contains("no n-best entry"), "{stderr}");
        assert!(stderr.contains(&format!("(line {})", id + 1)), "{stderr}");
        let translate = format!(
            "./decoder -config clean/moses.ini < dev.src | sed '{}s/.*//'",
            id + 1
        );
        let scored = system
            .run(&format!(
                "{translate} | pmo score --refs dev.ref --metrics bleu,ribes --json"
            ))
            .json();
        assert_eq!(
            system.scores("work")[0],
            ["bleu", "ribes"].map(|name| scored[name]["score"].as_f64().unwrap())
        );
    }
}
