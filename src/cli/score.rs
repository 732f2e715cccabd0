//! `pmo score`.

use super::print_json;
use crate::compare::significance::{self, Paired};
use crate::format::nbest::{self, ListFile};
use crate::metric::{BUILT_IN, MetricSet, Scorer, Scoring, TEXT_SETTINGS, Translations};
use crate::options::{self, ScoringOptions};
use crate::report::table::{Cell, PAIRED_HEADER, Table, paired_cells};
use crate::run::Settings;
use crate::text::corpus::Corpus;
use crate::util::error::{Result, refuse};
use clap::Args;
use rayon::prelude::*;
use serde_json::{Map, Value, json};
use std::io::Write;
use std::path::{Path, PathBuf};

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
    /// Test FILE against these translations, by paired bootstrap and approximate randomisation
    #[arg(long, value_name = "FILE", value_parser = options::path, conflicts_with = "sentence")]
    baseline: Option<PathBuf>,
    /// Decides the resamples of those tests
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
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
                .map(|entry| vec![entry.name.into(), entry.about.into(), entry.settings().join("  ").into()])
                .collect();
            log::info!("Every metric also takes settings for its text: {TEXT_SETTINGS}\n");
            return Ok(write!(out, "{}", Table::new(&["metric", "what it is", "settings (default first)"], rows))?);
        }
        if self.hypotheses.as_os_str() == "-" && std::io::IsTerminal::is_terminal(&std::io::stdin()) {
            refuse!("no translations are named"; "name their file last, or pipe them in");
        }
        let references = options::references(&self.refs)?;
        let reference = &references[0];
        let mut settings = Settings { scoring: Scoring::of("bleu"), ..Settings::default() };
        self.scoring.apply(&mut settings)?;
        MetricSet::new(&settings.scoring).iter().for_each(|metrics| self.scoring.warn_of_unused(metrics));
        let mut corpus =
            Corpus::read(&references, crate::metric::MetricSet::new(&settings.scoring)?.reads_annotations())?;
        if let Some(source) = &self.source {
            corpus = corpus.with_source(source, 0, reference)?;
        }
        if self.nbest && self.sentence {
            let file = nbest::read_texts(&self.hypotheses, &mut corpus)?;
            return print_every_hypothesis(&file, &mut scorer(&settings, corpus, reference)?, out);
        }
        let lines = nbest::read_translations(&self.hypotheses, self.nbest, &mut corpus, reference)?;
        // The baseline must have the same sentences.
        corpus.blank_tail = 0;
        let baseline =
            self.baseline.as_ref().map(|path| nbest::read_translations(path, self.nbest, &mut corpus, reference));
        let baseline = baseline.transpose()?;
        let mut scorer = scorer(&settings, corpus, reference)?;
        let mut measure = |lines: &[String]| scorer.measure_translations(lines.iter().map(|line| line.as_str().into()));
        let translations = measure(&lines)?;
        let baseline = baseline.as_deref().map(measure).transpose()?;
        scorer.finish()?;
        if let Some(baseline) = baseline {
            return self.print_paired(&scorer, &translations, &baseline, out);
        }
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
        let row = |(position, ((name, score), signature)): (usize, ((&String, f64), String))| {
            vec![name.into(), Cell::of_metric(&scorer.metrics, position, score), signature.into()]
        };
        let rows = results.enumerate().map(row).collect();
        Ok(write!(out, "{}", Table::new(&["metric", "score", "signature"], rows))?)
    }

    fn print_paired(
        &self,
        scorer: &Scorer,
        system: &Translations,
        baseline: &Translations,
        out: &mut dyn Write,
    ) -> Result<()> {
        let trials = (significance::RESAMPLES, significance::SHUFFLES);
        let verdicts = significance::compare(&scorer.metrics, &[&system.rows], &[&baseline.rows], trials, self.seed);
        let results = scorer.metrics.names().iter().zip(verdicts).zip(scorer.signatures());
        if self.json {
            let entry = |((name, verdict), signature): ((&String, Paired), String)| {
                let mut value = json!(verdict);
                value["signature"] = json!(signature);
                (name.clone(), value)
            };
            return print_json(&results.map(entry).collect::<Map<_, _>>().into(), out);
        }
        let rows = results.enumerate().map(|(position, ((name, verdict), signature))| {
            [vec![name.into()], paired_cells(&scorer.metrics, position, &verdict), vec![signature.into()]].concat()
        });
        let header = [&["metric"][..], &PAIRED_HEADER, &["signature"]].concat();
        Ok(write!(out, "{}", Table::new(&header, rows.collect()))?)
    }
}

fn scorer(settings: &Settings, corpus: Corpus, reference: &Path) -> Result<Scorer> {
    corpus.warn_of_blank_references(reference);
    let scorer = settings.scorer(corpus, None)?;
    scorer.corpus.warn_of_lookalikes(reference, &scorer.metrics.tokenizers());
    Ok(scorer)
}

/// In the file's order, so that the lines can be pasted beside it.
fn print_every_hypothesis(file: &ListFile, scorer: &mut Scorer, out: &mut dyn Write) -> Result<()> {
    let measured = scorer.measure(&file.list.all_hypotheses())?;
    scorer.finish()?;
    let metrics = &scorer.metrics;
    let texts: Vec<String> =
        measured.par_iter().map(|sentence| sentence_lines(metrics, &sentence.statistics)).collect();
    writeln!(out, "{}", metrics.names().join("\t"))?;
    file.print_in_order(&texts, out)
}

fn sentence_lines(metrics: &crate::metric::MetricSet, statistics: &[f64]) -> String {
    let (mut text, mut printer) = (String::new(), zmij::Buffer::new());
    for row in statistics.chunks(metrics.width()) {
        for score in metrics.sentence_scores(row) {
            match printer.format(score) {
                // `sort -n` would misread an exponent.
                short if short.contains('e') => text.push_str(&score.to_string()),
                short => text.push_str(short.trim_end_matches(".0")),
            }
            text.push('\t');
        }
        text.pop();
        text.push('\n');
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tiny_scores_are_printed_without_an_exponent() {
        let metrics = crate::metric::MetricSet::new(&Scoring::of("bleu")).unwrap();
        let line = sentence_lines(&metrics, &[1.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 20.0]);
        assert_eq!(line, format!("{}\n", (-19f64).exp()));
    }
}
