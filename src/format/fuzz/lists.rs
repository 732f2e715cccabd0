//! These tests fuzz the readers of n-best lists, whole and streamed.

use super::harness::{accepted, fuzz};
use crate::data::features::Layout;
use crate::data::nbest::NbestList;
use crate::format::nbest::{self, ExpectedList};
use crate::util::error::Result;
use std::path::Path;

fn check_list(path: &Path) -> bool {
    let mut layout = Layout::default();
    layout.push("LM0", 1);
    layout.push("TM0", 2);
    let plain = ExpectedList {
        sentences: Some(1000),
        ..ExpectedList::default()
    };
    let read = |expected: ExpectedList| {
        let list = accepted(nbest::read(path, expected), path)?;
        assert!(expected.layout.is_none_or(|layout| *layout == list.layout));
        assert!(list.sparse_names.is_sorted_by(|a, b| a < b));
        for entry in list
            .sentences
            .iter()
            .flat_map(|candidates| candidates.iter())
        {
            assert_eq!(
                (entry.dense.len(), entry.listed.len()),
                (list.layout.width(), expected.listed.len())
            );
            assert!(entry.dense.iter().all(|value| value.is_finite()));
            let is_sound = |&(name, value): &(u32, f32)| {
                (name as usize) < list.sparse_names.len() && value.is_finite()
            };
            assert!(entry.sparse.iter().all(is_sound));
            assert!(expected.verbatim || entry.text == crate::text::squeeze(entry.text));
        }
        Some(list)
    };
    let texts = |list: &NbestList| -> Vec<String> {
        list.all_hypotheses()
            .iter()
            .flatten()
            .map(|hypothesis| hypothesis.text.to_owned())
            .collect()
    };
    read(ExpectedList {
        layout: Some(&layout),
        ..plain
    });
    read(ExpectedList {
        from_decoder: true,
        verbatim: true,
        ..plain
    });
    read(ExpectedList {
        listed: &["comet".to_owned()],
        ..plain
    });
    let whole = read(plain);
    let text_only = read(ExpectedList {
        text_only: true,
        ..plain
    });
    let Some(whole) = whole else { return false };
    assert_eq!(Some(texts(&whole)), text_only.as_ref().map(texts));
    true
}

#[test]
fn nbest_lists() {
    let samples: [&[u8]; 18] = [
        b"0 ||| a b  ||| LM0= -1.5 TM0= -2 -3 ||| -4\n0 ||| a  ||| LM0= -1 TM0= 0 1e-05 ||| -5\n\
          1 |||  ||| LM0= 0 TM0= 0 0 ||| 0\n",
        b"0||| a |0-0| b |1-1| ||| LM0= -1 WT_a~b= 1 TM0= -2 -3 WT_c=d= 2 ||| -4 ||| 0-0 1-1\n\
          2||| \xc3\xa4 | ||| TM0= 1 2 LM0= 3 ||| 1 ||| 0-0\n",
        b"0 ||| a b ||| d: 0 -7.6 lm: -41.3 tm: -1 -2 w: -9 ||| -4\n\
          1 ||| c ||| d: 0 0 lm: -4 tm: -1 -2 w: -1 ||| -2\n",
        b"0 ||| a b ||| -1.5 -2 -3 WT_a= 1 ||| -4\n1 ||| c ||| -1 -2 -3 ||| -2\n",
        b"0 ||| a b ||| 0-0 1-1 ||| WordScores= -0.1 -0.2 ||| F0= -1.6 ||| -0.8\n\
          1 ||| c ||| 0-0 ||| WordScores= -1 ||| F0= -1 ||| -1\n",
        b"0 ||| a b ||| 0.9,0.1 0.2,0.8 ||| F0= -1.6 F1= -2 ||| -0.8\n\
          0 |||  |||  ||| F0= -9 F1= -9 ||| -9\n",
        b"0 ||| a b ||| 3.25\n0 ||| b ||| 4.5\n1 ||| c ||| 0.5\n",
        b"0 ||| a b ||| LM0=-1.5 TM0_0=-2 TM0_1=-3 Glue=1 ||| -4\n1 ||| c ||| TM0_1=2 ||| -2\n\
          1 ||| d |||  ||| 0\n",
        b"{\"id\": 0, \"text\": \"a \\\"b\\\"\", \
          \"features\": {\"LM0\": -1.5, \"TM0\": [-2, 3e-2]}, \"metrics\": {\"comet\": 0.8}}",
        b"{\"id\": 1, \"text\": \"\\u00e4\\n\"}\n\
          {\"id\": 0, \"text\": \"\", \"features\": {\"x\": 1}, \"more\": [null]}\n",
        b"0 ||| a |0-1,wa=0-0 1-1,total=-2, LM0= -1| b |2-2,wa=,total=0, LM0= 0| ||| LM0= -1 ||| \
          -2\n",
        b"0 |||  |||  |||  0.0000E0 |||  \n\
          1 ||| a b ||| LM: -1.5E1 TM:FPT.0: -2 ||| -4E0 ||| 0-0 1-1 ||| \n\
          1 ||| c ||| LexR:swap: 1 ||| -2E0 ||| 0-0 ||| \n",
        b"0 ||| a b ||| -2 ||| lm=-1.5 w=2 ||| (s (x 1))\n0 ||| c ||| -3 ||| lm=-4 ||| (s c)\n\
          1 |||  ||| 0 ||| \n",
        b"0 ||| a b ||| F0= -1.5 ||| -1.5 0.41 ||| 0-0 2 ||| qe= 1 x=2\n\
          1 ||| c ||| F0= -2 ||| -2 0.9 ||| 0-0 3 ||| qe= 0\n",
        b"2024 | INFO | fairseq_cli.generate | loading\nS-1\tx\nH-1\t-0.5\ta@@ b\nD-1\t-0.5\tab\n\
          P-1\t-1 0\nS-0\ty\nH-0\t-2\t\nD-0\t-2\t\n",
        b"S-0\tx\nH-0\t-0.5\ta b\nH-0\t-1e-05\tc\nGenerate test with beam=2\n",
        b"{\"score\": 1, \"scores\": [[1, 2], [3, 4]], \"sentence_id\": 1, \"translation\": \
          \"a\", \"translations\": [\"a\", \"b c\"]}\n\
          {\"score\": -Infinity, \"sentence_id\": 2, \"translation\": \"\"}\n",
        br#"{"id": "0", "scores": [1.5, 2.5], "translations": ["a b", "c"]}"#,
    ];
    fuzz("nbest", &samples, check_list);
}

/// Returns each sentence's texts, as `--apply` reads them.
fn streamed(
    path: &Path,
    lines_per_sentence: Option<usize>,
    numbers: &[&Path],
) -> Result<Vec<Vec<String>>> {
    let numbers = nbest::NumberFiles::open(numbers.iter().map(|&path| ("x", path)))?;
    let expected = ExpectedList {
        sentences: Some(1000),
        totals: nbest::Totals::IfPresent,
        ..ExpectedList::default()
    };
    let mut reader = nbest::OpenList::new(
        path,
        nbest::LinesPerSentence::Typed(lines_per_sentence),
        numbers,
        expected,
    )?
    .into_batches()?;
    let mut sentences = Vec::new();
    while reader.has_more()? {
        reader.advance()?;
        sentences.push(
            reader.take().list.sentences[0]
                .iter()
                .map(|entry| entry.text.to_owned())
                .collect(),
        );
    }
    reader.finish().map(|()| sentences)
}

/// Checks the streamed readers. Numbers are plain text too, so one file can serve both as the list
/// and as its file of numbers.
fn check_stream(path: &Path) -> bool {
    let with_numbers = accepted(streamed(path, Some(2), &[path]), path);
    assert!(with_numbers.iter().flatten().all(|texts| texts.len() == 2));
    accepted(streamed(path, Some(3), &[]), path);
    let Some(sentences) = accepted(streamed(path, None, &[]), path) else {
        return with_numbers.is_some();
    };
    let whole = nbest::read(path, ExpectedList::default()).unwrap();
    assert!(
        whole
            .sentences
            .iter()
            .zip(&sentences)
            .all(|(a, b)| a.iter().map(|entry| entry.text).eq(b))
    );
    assert_eq!(whole.sentences.len(), sentences.len());
    true
}

#[test]
fn streamed_lists() {
    let samples: [&[u8]; 4] = [
        b"0 ||| a b ||| LM0= -1.5 s_x= 1 ||| -4\n0 ||| a ||| LM0= -1 ||| -5\n\
          2 |||  ||| LM0= 0 ||| 0\n",
        b"{\"id\": \"a\", \"text\": \"x\", \"total\": -1}\n{\"id\": \"a\", \"text\": \"y\"}\n\
          {\"id\": \"b\", \"text\": \"\"}\n",
        b"S-1\tx\nH-1\t-0.5\ta b\nS-0\ty\nH-0\t-2\t\n",
        b"0.5\n-1e-3\r\n 2\n7\n\n",
    ];
    fuzz("stream", &samples, check_stream);
}
