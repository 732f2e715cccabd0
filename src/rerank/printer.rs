//! The printer writes each sentence's choice as a line of text or as a JSON object.

use super::batch::ListBatch;
use super::linear_model::Ranked;
use crate::format::nbest;
use crate::text::preparation::Subwords;
use crate::text::squeeze;
use crate::text::suitability::HABIT;
use crate::util::error::Result;
use crate::util::logging::warn_once;
use crate::util::names::Choice;
use serde::Serialize;
use serde_json::{Value, json};
use std::io::Write;

#[derive(Clone, Copy, Default)]
pub struct PrintOptions {
    pub json: bool,
    /// The JSON lists this many hypotheses of each sentence.
    pub top: Option<usize>,
    pub detokenize: Option<Subwords>,
}

impl PrintOptions {
    pub fn hypotheses(&self) -> usize {
        self.top.unwrap_or(1)
    }
}

/// A sentence with no hypothesis has no position and no score.
#[derive(Clone, Default, Serialize)]
struct JsonHypothesis<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    origin: Option<&'a str>,
    position: Option<usize>,
    score: Option<f64>,
    text: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    detokenized: Option<String>,
}

#[derive(Serialize)]
struct JsonSentence<'a> {
    id: Value,
    #[serde(flatten)]
    best: JsonHypothesis<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    top: Option<Vec<JsonHypothesis<'a>>>,
}

pub struct Printer<'a> {
    pub output: PrintOptions,
    origins: &'a [String],
    printed: usize,
    missing: Vec<usize>,
    /// For each kind of subword mark, this counts the printed sentences that have it.
    with_subwords: Vec<usize>,
}

impl<'a> Printer<'a> {
    pub fn new(output: PrintOptions, origins: &'a [String]) -> Self {
        Self {
            output,
            origins,
            printed: 0,
            missing: Vec::new(),
            with_subwords: vec![0; Subwords::ALL.len()],
        }
    }

    /// `ranked` has each sentence's best hypotheses, best first.
    pub fn print(
        &mut self,
        batch: &ListBatch,
        ranked: &[Vec<Ranked>],
        out: &mut dyn Write,
    ) -> Result<()> {
        for (at, ranked) in ranked.iter().enumerate() {
            let merged = &batch.merged;
            let number = batch.first + at;
            let describe = |&(row, score): &Ranked| {
                let text = merged.list.sentences[at].get(row).text;
                let place = merged.places[at][row];
                JsonHypothesis {
                    origin: self.origins.get(place.origin).map(String::as_str),
                    position: Some(place.rank),
                    score: Some(score + 0.0),
                    text,
                    detokenized: self
                        .output
                        .detokenize
                        .map(|subwords| subwords.join(&squeeze(text))),
                }
            };
            let id = merged
                .string_ids
                .get(at)
                .map_or(json!(number), |id| json!(id));
            let best = ranked.first().map(describe).unwrap_or_default();
            if self.output.json {
                let top = self
                    .output
                    .top
                    .map(|_| ranked.iter().map(describe).collect());
                writeln!(
                    out,
                    "{}",
                    serde_json::to_string(&JsonSentence { id, best, top })?
                )?;
            } else {
                self.print_line(&id, best.detokenized.as_deref().unwrap_or(best.text), out)?;
            }
            if ranked.is_empty() {
                self.missing.push(number);
            }
        }
        Ok(())
    }

    fn print_line(&mut self, id: &Value, text: &str, out: &mut dyn Write) -> Result<()> {
        self.printed += 1;
        for (count, kind) in self.with_subwords.iter_mut().zip(Subwords::ALL) {
            *count += usize::from(kind.are_in(text));
        }
        if !text.contains(['\n', '\r']) {
            return Ok(writeln!(out, "{text}")?);
        }
        warn_once("line breaks", || {
            format!(
                "line breaks in a text are printed as spaces, so that each sentence keeps one \
                 line; the first is in id {id}; --json keeps them"
            )
        });
        Ok(writeln!(
            out,
            "{}",
            text.replace("\r\n", " ").replace(['\n', '\r'], " ")
        )?)
    }

    pub fn finish(&self) {
        nbest::warn_of_missing(&self.missing);
        for (kind, &count) in Subwords::ALL.iter().zip(&self.with_subwords) {
            if count > 0 && HABIT * count >= self.printed {
                log::warn!(
                    "the translations hold subword marks; join the pieces with `--detokenize {}`",
                    kind.name()
                );
            }
        }
    }
}
