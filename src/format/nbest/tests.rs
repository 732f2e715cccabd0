//! These tests read lists in several dialects, and check their contents and their refusals.

use super::*;
use crate::data::nbest::NbestList;
use crate::util::error::Result;
use crate::util::testing::{file_with, outside_data};

fn read_text(text: &str) -> Result<NbestList> {
    read(file_with(text).path(), ExpectedList::default())
}

#[test]
fn spellings_of_one_list_read_alike() {
    let clean = read_text(
        "0 ||| a | b ||| L= 1 T= 0 0.5 s_x= 2 s_y= 3 ||| 0\n1 ||| c ||| L= 1000000 T= 1 2 ||| 0\n",
    )
    .unwrap();
    let messy = "\u{feff}1|||\tc |0-0|  ||| 0-0 ||| WordScores= -1 ||| L= 1e+06 T= +1 2 ||| 0 ||| \
                 x\r\n\r\n0 |||  a\r| b ||| 0-1 ||| WordScores= 1 2 ||| s_y= 3 T= -0 .5 s_x= 2 L= \
                 1 ||| 0";
    assert_eq!(read_text(messy).unwrap(), clean);
}

#[test]
fn json_lines_read_like_assignments() {
    let json = "{\"id\": 0, \"text\": \"a \\\"b\\\"\", \"features\": {\"lm\": -3.5, \"tm\": [1, \
                2]}}\n{\"id\": 0, \"text\": \"\"}\n";
    let list = read_text(json).unwrap();
    assert_eq!(
        list,
        read_text("0 ||| a \"b\" ||| tm_1=2 lm=-3.5 tm_0=1 ||| 0\n0 |||  |||  ||| 0\n").unwrap()
    );
    assert_eq!(list.sentences[0].get(0).dense, [-3.5, 1.0, 2.0]);
}

#[test]
fn faults_name_their_line_and_cause() {
    let cases = [
        ("0 ||| a ||| L= 1 ||| 0", "`T` is missing"),
        ("0 ||| a ||| L= 1 T= 1 2 3 ||| 0", "has 3 values, not 2"),
        (
            "0 ||| a ||| L= 1 T= 1 2 X= 1 ||| 0",
            "`X` that is not expected",
        ),
        ("0 ||| a ||| L= nan T= 1 2 ||| 0", "`L` has the value NaN"),
        (
            "0 ||| a ||| L= 1 T= 1 2 s_x= -inf ||| 0",
            "`s_x` has the value -inf",
        ),
        ("0 ||| a ||| 5 ||| L= 1 T= 1 2 ||| 0", "contains `|||`"),
        ("0 ||| a ||| L= 1 T= 1 2", "truncated"),
        ("-1 ||| a ||| L= 1 T= 1 2 ||| 0", "not a number from 0"),
        ("99999999999 ||| a ||| L= 1 T= 1 2 ||| 0", "past the limit"),
    ];
    for (line, cause) in cases {
        let message = read_text(&format!("0 ||| a ||| L= 1 T= 1 2 ||| 0\n{line}"))
            .unwrap_err()
            .to_string();
        assert!(message.contains("line 2"), "{line}: {message}");
        assert!(message.contains(cause), "{line}: {message}");
    }
}

#[test]
#[ignore = "needs PMO_TEST_DATA"]
fn field_lists_read_as_documented() {
    let folder = outside_data("field/files");
    let cases = [
        ("moses-old-labels.nbest", 3, 30, 15, 0),
        ("moses-sparse-aligned.nbest", 10, 20, 30, 117),
        ("chart.nbest.gz", 44, 259, 8, 0),
        ("characters.nbest", 15, 31, 8, 0),
        ("marian-rescored.nbest", 5, 25, 2, 0),
        ("marian-aligned.nbest", 4, 12, 1, 0),
        ("nematus.nbest", 5, 25, 1, 0),
        ("joshua.nbest", 5, 41, 21, 0),
        ("cdec.nbest", 2, 36, 12, 0),
    ];
    for (name, sentences, hypotheses, dense, sparse) in cases {
        let list = read(&folder.join(name), ExpectedList::default()).unwrap();
        assert_eq!(
            (
                list.sentences.len(),
                list.hypotheses(),
                list.layout.width(),
                list.sparse_names.len()
            ),
            (sentences, hypotheses, dense, sparse),
            "{name}"
        );
        assert!(
            list.first_best()
                .all(|hypothesis| !hypothesis.text.contains('|')),
            "{name}"
        );
    }
    let aligned = read(
        &folder.join("marian-aligned.nbest"),
        ExpectedList::default(),
    )
    .unwrap();
    assert_eq!(
        (
            aligned.layout.describe().as_str(),
            aligned.sentences[0].get(0).dense
        ),
        ("F0", &[-1.66408][..])
    );
}

#[test]
fn named_values_go_to_the_decoders_columns() {
    let labelled = read_text("0 ||| a ||| L= 1 T= 0 2 s_x= 3 ||| 0").unwrap();
    for text in [
        "0 ||| a ||| T_1=2 s_x=3 L=1 ||| 0",
        r#"{"id": 0, "text": "a", "features": {"L": [1], "T": [0, 2], "s_x": 3}}"#,
    ] {
        let expected = ExpectedList {
            layout: Some(&labelled.layout),
            ..ExpectedList::default()
        };
        assert_eq!(
            read(file_with(text).path(), expected).unwrap(),
            labelled,
            "{text}"
        );
    }
}

#[test]
fn a_long_name_is_not_copied_for_each_value_of_an_array() {
    let line = format!(
        r#"{{"id": 0, "text": "", "features": {{"{}": [{}0]}}}}"#,
        "n".repeat(1 << 20),
        "0,".repeat(9000)
    );
    assert!(
        read_text(&line)
            .unwrap_err()
            .to_string()
            .contains("longer than the limit")
    );
}
