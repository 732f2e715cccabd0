//! This file prints the corpus scores of one output or several, alone or against a baseline.

use crate::check::statistics::SentenceGroups;
use crate::cli::output::print_json;
use crate::metric::{Scorer, Scores, SentenceStatistics};
use crate::report::table::{Cell, Table};
use crate::stats::{PairedBootstrap, SystemPair, randomisation};
use crate::util::error::Result;
use serde_json::{Map, Value, json};
use std::io::Write;

const BASELINE_HEADER: [&str; 7] = [
    "score",
    "baseline",
    "difference",
    "95% from",
    "95% to",
    "p bootstrap",
    "p randomisation",
];

pub struct ScoredOutputs<'a> {
    pub scorer: &'a Scorer,
    /// The outputs' files were typed with these names.
    pub names: &'a [String],
    pub outputs: &'a [SentenceStatistics],
    pub as_json: bool,
}

/// This holds what is printed of one output on one metric, in a table and in JSON.
struct MetricResult {
    cells: Vec<Cell>,
    json: Value,
}

impl ScoredOutputs<'_> {
    pub fn print(&self, out: &mut dyn Write) -> Result<()> {
        let metrics = &self.scorer.metrics;
        let scores: Vec<Scores> = self
            .outputs
            .iter()
            .map(|output| metrics.corpus_scores(&output.sums()))
            .collect();
        if scores.len() > 1 && !self.as_json {
            return self.print_by_file(&scores, out);
        }
        let mut results = Vec::new();
        for own in &scores {
            let result = |metric: usize| MetricResult {
                cells: vec![Cell::of_metric(metrics, metric, own[metric])],
                json: json!({ "score": own[metric] }),
            };
            results.push((0..metrics.len()).map(result).collect());
        }
        self.print_results(&["score"], results, out)
    }

    /// Tests each output against the baseline by itself, with no correction.
    pub fn print_against(
        &self,
        baseline: &SentenceStatistics,
        seed: u64,
        out: &mut dyn Write,
    ) -> Result<()> {
        let groups = SentenceGroups::find(&self.scorer.corpus, "this set");
        let test = |output| self.test(output, baseline, &groups, seed);
        let results = self.outputs.iter().map(test).collect();
        self.print_results(&BASELINE_HEADER, results, out)
    }

    fn test(
        &self,
        output: &SentenceStatistics,
        baseline: &SentenceStatistics,
        groups: &SentenceGroups,
        seed: u64,
    ) -> Vec<MetricResult> {
        let metrics = &self.scorer.metrics;
        let rows = [&output.rows[..], &baseline.rows[..]];
        let systems = rows.map(|only_run| vec![only_run]);
        let bootstrap = PairedBootstrap::new(metrics, groups, seed);
        let pairwise = bootstrap.test(&systems, &[], &[SystemPair::new(0, 1)]);
        let shuffles = randomisation::DEFAULT_SHUFFLES;
        let p_randomisation = randomisation::p_values(metrics, groups, rows, shuffles, seed);
        let mut results = Vec::new();
        for test in &pairwise.tests {
            let metric = test.metric;
            let score = pairwise.scores[0][metric];
            let baseline = pairwise.scores[1][metric];
            let [low, high] = test.interval;
            let mut cells = Vec::new();
            for value in [score, baseline, test.difference, low, high] {
                cells.push(Cell::of_metric(metrics, metric, value));
            }
            cells.push(Cell::plain(test.p_uncorrected, 4));
            cells.push(Cell::plain(p_randomisation[metric], 4));
            let json = json!({
                "score": score,
                "baseline": baseline,
                "difference": test.difference,
                "interval": test.interval,
                "p_bootstrap": test.p_uncorrected,
                "p_bootstrap_sacrebleu": test.p_sacrebleu,
                "p_randomisation": p_randomisation[metric],
            });
            results.push(MetricResult { cells, json });
        }
        results
    }

    /// Prints a row for each output and a column for each metric, and then the signatures.
    fn print_by_file(&self, scores: &[Scores], out: &mut dyn Write) -> Result<()> {
        let metrics = &self.scorer.metrics;
        let mut header = vec!["file"];
        header.extend(metrics.names().iter().map(String::as_str));
        let mut rows = Vec::new();
        for (name, scores) in self.names.iter().zip(scores) {
            let mut cells = vec![Cell::from(name)];
            cells.extend(Cell::of_metrics(metrics, scores));
            rows.push(cells);
        }
        write!(out, "{}", Table::new(&header, rows))?;
        for signature in self.scorer.signatures() {
            writeln!(out, "{signature}")?;
        }
        Ok(())
    }

    /// Prints each output's result on each metric. `header` names the cells of a result.
    fn print_results(
        &self,
        header: &[&str],
        results: Vec<Vec<MetricResult>>,
        out: &mut dyn Write,
    ) -> Result<()> {
        if self.as_json {
            print_json(&self.json(results), out)
        } else {
            Ok(write!(out, "{}", self.table(header, results))?)
        }
    }

    /// Gives an object by metric. Several outputs get one each, under the names of their files.
    fn json(&self, results: Vec<Vec<MetricResult>>) -> Value {
        let signatures = self.scorer.signatures();
        let mut by_file = Map::new();
        for (name, results) in self.names.iter().zip(results) {
            let mut by_metric = Map::new();
            for (metric, mut result) in results.into_iter().enumerate() {
                result.json["signature"] = json!(signatures[metric]);
                let metric_name = self.scorer.metrics.typed_names()[metric].clone();
                by_metric.insert(metric_name, result.json);
            }
            if self.names.len() == 1 {
                return by_metric.into();
            }
            by_file.insert(name.clone(), by_metric.into());
        }
        by_file.into()
    }

    /// Gives a row for each output and metric. A single output needs no column for its file.
    fn table(&self, result_header: &[&str], results: Vec<Vec<MetricResult>>) -> Table {
        let names_files = self.names.len() > 1;
        let signatures = self.scorer.signatures();
        let mut header = [&["metric"], result_header, &["signature"]].concat();
        if names_files {
            header.insert(0, "file");
        }
        let mut rows = Vec::new();
        for (name, results) in self.names.iter().zip(results) {
            for (metric, result) in results.into_iter().enumerate() {
                let mut cells = Vec::new();
                if names_files {
                    cells.push(Cell::from(name));
                }
                cells.push(Cell::from(&self.scorer.metrics.names()[metric]));
                cells.extend(result.cells);
                cells.push(Cell::from(&signatures[metric]));
                rows.push(cells);
            }
        }
        Table::new(&header, rows)
    }
}
