//! This file reads gold corrections in the M2 format of grammatical error correction.

use super::{check_length, squeeze, word_count};
use crate::util::error::{Result, excerpt, refuse};
use crate::util::files;
use crate::util::logging::warn_once;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;

/// A gold edit replaces the source words `start..end`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    pub start: usize,
    pub end: usize,
    /// Any one of these corrections is right. An empty one deletes the words.
    pub corrections: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct AnnotatedSentence {
    pub source: String,
    pub edits_by_annotator: BTreeMap<usize, Vec<Edit>>,
}

pub fn read(path: &Path) -> Result<Vec<AnnotatedSentence>> {
    let mut sentences: Vec<AnnotatedSentence> = Vec::new();
    files::for_each_line(path, |_, line| {
        let line = squeeze(line);
        let (kind, rest) = line.split_once(' ').unwrap_or((&line, ""));
        if kind == "S" {
            check_length(rest)?;
            sentences.push(AnnotatedSentence {
                source: rest.to_owned(),
                ..AnnotatedSentence::default()
            });
        } else if kind == "A"
            && let Some(sentence) = sentences.last_mut()
        {
            add_annotation(sentence, rest)?;
        } else if !kind.is_empty() {
            refuse!(
                format!(
                    "expected an `S` or `A` line of the M2 format, found `{}`",
                    excerpt(&line)
                ),
                "the m2 metric needs an M2 annotation file as its reference"
            );
        }
        Ok(())
    })?;
    Ok(sentences)
}

fn add_annotation(sentence: &mut AnnotatedSentence, annotation: &str) -> Result<()> {
    let columns: Vec<&str> = annotation.split("|||").map(str::trim).collect();
    let (&[span, kind, corrections, _, _, _], Some(Ok(annotator))) =
        (&columns[..], columns.last().map(|last| last.parse()))
    else {
        refuse!(
            format!("the annotation `{}` is malformed", excerpt(annotation)),
            "write `A START END|||TYPE|||CORRECTION|||REQUIRED|||-NONE-|||ANNOTATOR`"
        )
    };
    let edits = sentence.edits_by_annotator.entry(annotator).or_default();
    if kind == "noop" {
        return Ok(());
    }
    let length = word_count(&sentence.source);
    let bounds = span
        .split_once(' ')
        .and_then(|(start, end)| Some((start.parse().ok()?, end.parse().ok()?)));
    let Some((start, end)) = bounds.filter(|&(start, end): &(usize, usize)| start <= end) else {
        refuse!(
            format!(
                "the span `{}` does not lie in the sentence's {length} tokens",
                excerpt(span)
            ),
            "correct the annotation"
        )
    };
    if end > length {
        warn_once("span past the end", || {
            format!(
                "edits past a sentence's end, such as `{span}`, are left out, as by the official \
                 M2 scorer"
            )
        });
        return Ok(());
    }
    let corrections = corrections
        .split("||")
        .map(|text| text.trim().replace("-NONE-", ""))
        .collect();
    let edit = Edit {
        start,
        end,
        corrections,
    };
    if !edits.contains(&edit) {
        edits.push(edit);
    }
    Ok(())
}
