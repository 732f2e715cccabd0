//! `pmo score`.

use super::print_json;
use crate::error::{InFile, Result, refuse};
use crate::format::nbest::{self, Expected};
use crate::metric::{BUILT_IN, Scorer, Scoring, Translations};
use crate::options::{self, ScoringOptions};
use crate::report::table::{Table, percent};
use crate::text::corpus::Corpus;
use crate::tune::Settings;
use clap::Args;
use rayon::prelude::*;
use serde_json::{Map, Value, json};
use std::fmt::Write as _;
use std::io::Write;
use std::path::PathBuf;

/// Score translations or an n-best list
#[derive(Args)]
#[command(before_help = "Examples:\n  pmo score --refs test.ref --metrics bleu,ribes,ter test.out\n  \
                         pmo score --refs test.ref --baseline pro.out pmo.out")]
pub struct Score {
    /// The translations, one a line; `-` is standard input
    #[arg(value_name = "FILE", default_value = "-", value_parser = options::path)]
    hypotheses: PathBuf,
    /// The references: a file, or the stem of ref0, ref1, ...; may be repeated
    #[arg(long, value_name = "FILE", value_parser = options::path, required_unless_present = "list")]
    refs: Vec<PathBuf>,
    /// The source sentences, for external metrics
    #[arg(long, value_name = "FILE", value_parser = options::path)]
    source: Option<PathBuf>,
    /// FILE is an n-best list: score its first-best, or with --sentence each of its lines
    #[arg(long)]
    nbest: bool,
    /// Print a header, then a tab-separated line of fractions for each sentence
    #[arg(long, conflicts_with = "json")]
    sentence: bool,
    /// Print fractions and signatures as JSON
    #[arg(long)]
    json: bool,
    /// Name every metric with its settings
    #[arg(long)]
    list: bool,
    #[command(flatten)]
    scoring: ScoringOptions,
}

impl Score {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        if self.list {
            let rows = BUILT_IN
                .iter()
                .map(|entry| vec![entry.name.to_owned(), entry.about.to_owned(), entry.settings().join("  ")])
                .collect();
            return Ok(write!(
                out,
                "{}",
                Table { header: ["metric", "what it is", "settings (default first)"].map(String::from).into(), rows }
            )?);
        }
        let references = options::references(&self.refs)?;
        let mut scorer = self.scorer(&references)?;
        if self.nbest && self.sentence {
            return self.print_every_hypothesis(&mut scorer, out);
        }
        let translations = self.measure(&self.hypotheses, &mut scorer, &references)?;
        if self.sentence {
            writeln!(out, "{}", scorer.metrics.names().join("\t"))?;
            return Ok(translations
                .rows
                .iter()
                .try_for_each(|row| out.write_all(sentence_lines(&scorer.metrics, row).as_bytes()))?);
        }
        let scores = scorer.metrics.corpus_scores(&translations.sums());
        let results = scorer.metrics.names().iter().zip(scores).zip(scorer.signatures());
        if self.json {
            let entries: Map<String, Value> = results
                .map(|((name, score), signature)| (name.clone(), json!({ "score": score, "signature": signature })))
                .collect();
            return print_json(&entries.into(), out);
        }
        let rows = results.map(|((name, score), signature)| vec![name.clone(), percent(score), signature]).collect();
        Ok(write!(out, "{}", Table { header: ["metric", "score", "signature"].map(String::from).into(), rows })?)
    }

    fn scorer(&self, references: &[PathBuf]) -> Result<Scorer> {
        let mut settings = Settings { scoring: Scoring::of("bleu"), ..Settings::default() };
        self.scoring.apply(&mut settings)?;
        let mut corpus = Corpus::read(references, settings.check()?.reads_annotations())?;
        if let Some(source) = &self.source {
            corpus = corpus.with_source(source, 0, &references[0])?;
        }
        corpus.warn_of_blank_references(&references[0]);
        if self.hypotheses.as_os_str() == "-" && std::io::IsTerminal::is_terminal(&std::io::stdin()) {
            refuse!("no translations are named"; "name their file last, or pipe them in");
        }
        let mut scorer = Scorer::new(&settings.scoring, corpus)?;
        scorer.host_external_metrics(
            None,
            &settings.folder,
            std::time::Duration::from_secs_f64(settings.external_timeout),
        )?;
        Ok(scorer)
    }

    fn measure(&self, path: &std::path::Path, scorer: &mut Scorer, references: &[PathBuf]) -> Result<Translations> {
        if !self.nbest {
            let lines = scorer.corpus.read_translations(path, &references[0])?;
            return scorer.measure_translations(lines.iter().map(|line| line.as_str().into()));
        }
        let mut list = nbest::read(path, texts_for(scorer))?;
        nbest::warn_of_missing(&nbest::check_complete(&mut list, scorer.corpus.len(), |_| false).in_file(path)?);
        scorer.measure_translations(list.first_best())
    }

    /// In the file's order, so that the lines can be pasted beside it.
    fn print_every_hypothesis(&self, scorer: &mut Scorer, out: &mut dyn Write) -> Result<()> {
        let file = nbest::read_in_order(&self.hypotheses, texts_for(scorer))?;
        let measured = scorer.measure(&file.list.all_hypotheses())?;
        let metrics = &scorer.metrics;
        let texts: Vec<String> =
            measured.par_iter().map(|sentence| sentence_lines(metrics, &sentence.statistics)).collect();
        let mut lines: Vec<_> = texts.iter().map(|text| text.split_inclusive('\n')).collect();
        writeln!(out, "{}", metrics.names().join("\t"))?;
        Ok(file.runs.iter().try_for_each(|&(id, count)| {
            lines[id].by_ref().take(count).try_for_each(|line| out.write_all(line.as_bytes()))
        })?)
    }
}

fn texts_for(scorer: &Scorer) -> Expected<'static> {
    Expected { sentences: Some(scorer.corpus.len()), text_only: true, ..Expected::default() }
}

fn sentence_lines(metrics: &crate::metric::MetricSet, statistics: &[f64]) -> String {
    let mut text = String::new();
    for row in statistics.chunks(metrics.width()) {
        metrics.sentence_scores(row).for_each(|score| _ = write!(text, "{score}\t"));
        text.pop();
        text.push('\n');
    }
    text
}
