//! Corpus scores of one output or several, alone or against a baseline.

use crate::check::statistics::SentenceGroups;
use crate::cli::print_json;
use crate::metric::{Scorer, Translations};
use crate::report::table::{Cell, PAIRED_HEADER, Table, paired_cells};
use crate::stats::paired::{self, Paired};
use crate::util::error::Result;
use serde_json::{Map, Value, json};
use std::io::Write;

pub struct ScoredOutputs<'a> {
    pub scorer: &'a Scorer,
    /// Of the outputs' files.
    pub names: &'a [String],
    pub outputs: &'a [Translations],
}

impl ScoredOutputs<'_> {
    pub fn print(&self, as_json: bool, out: &mut dyn Write) -> Result<()> {
        let metrics = &self.scorer.metrics;
        let scores: Vec<Vec<f64>> = self
            .outputs
            .iter()
            .map(|output| metrics.corpus_scores(&output.sums()).0)
            .collect();
        if as_json {
            return self.print_json(&scores, |score| json!({ "score": score }), out);
        }
        if let [_] = self.names {
            let cells = |position, &score: &f64| vec![Cell::of_metric(metrics, position, score)];
            return self.print_by_metric(&["score"], &scores, cells, out);
        }
        let header: Vec<&str> = ["file"]
            .into_iter()
            .chain(metrics.names().iter().map(String::as_str))
            .collect();
        let row = |(name, scores): (&String, &Vec<f64>)| {
            [vec![name.into()], Cell::of_metrics(metrics, scores)].concat()
        };
        write!(
            out,
            "{}",
            Table::new(&header, self.names.iter().zip(&scores).map(row).collect())
        )?;
        Ok(self
            .scorer
            .signatures()
            .iter()
            .try_for_each(|signature| writeln!(out, "{signature}"))?)
    }

    pub fn print_against(
        &self,
        baseline: &Translations,
        seed: u64,
        as_json: bool,
        out: &mut dyn Write,
    ) -> Result<()> {
        let metrics = &self.scorer.metrics;
        let trials = (paired::RESAMPLES, paired::SHUFFLES);
        let groups = SentenceGroups::find(&self.scorer.corpus, "this set");
        let test = |output: &Translations| {
            paired::compare(
                metrics,
                &groups,
                &[&output.rows],
                &[&baseline.rows],
                trials,
                seed,
            )
        };
        let verdicts: Vec<Vec<Paired>> = self.outputs.iter().map(test).collect();
        if as_json {
            return self.print_json(&verdicts, |verdict| json!(verdict), out);
        }
        self.print_by_metric(
            &PAIRED_HEADER,
            &verdicts,
            |position, verdict| paired_cells(metrics, position, verdict),
            out,
        )
    }

    /// An object by metric; for several outputs, one of those by file.
    fn print_json<T>(
        &self,
        results: &[Vec<T>],
        entry: impl Fn(&T) -> Value,
        out: &mut dyn Write,
    ) -> Result<()> {
        let by_metric = |results: &Vec<T>| {
            let signed = results
                .iter()
                .zip(self.scorer.signatures())
                .map(|(result, signature)| {
                    let mut value = entry(result);
                    value["signature"] = json!(signature);
                    value
                });
            Value::from(
                self.scorer
                    .metrics
                    .typed_names()
                    .iter()
                    .cloned()
                    .zip(signed)
                    .collect::<Map<_, _>>(),
            )
        };
        let value = match results {
            [only] => by_metric(only),
            _ => self
                .names
                .iter()
                .cloned()
                .zip(results.iter().map(by_metric))
                .collect::<Map<_, _>>()
                .into(),
        };
        print_json(&value, out)
    }

    /// A row for each output and metric. One output needs no column for its file.
    fn print_by_metric<T>(
        &self,
        header: &[&str],
        results: &[Vec<T>],
        cells: impl Fn(usize, &T) -> Vec<Cell>,
        out: &mut dyn Write,
    ) -> Result<()> {
        let skipped = usize::from(results.len() == 1);
        let signatures = self.scorer.signatures();
        let mut rows = Vec::new();
        for (name, results) in self.names.iter().zip(results) {
            for (position, (metric, result)) in
                self.scorer.metrics.names().iter().zip(results).enumerate()
            {
                let names: [Cell; 2] = [name.into(), metric.into()];
                rows.push(
                    [
                        &names[skipped..],
                        &cells(position, result),
                        &[(&signatures[position]).into()],
                    ]
                    .concat(),
                );
            }
        }
        let header = [&["file", "metric"][skipped..], header, &["signature"]].concat();
        Ok(write!(out, "{}", Table::new(&header, rows))?)
    }
}
