//! This file prints scores by sentence, as tab-separated lines.

use crate::format::nbest::ListFile;
use crate::metric::{MetricSet, Scorer};
use crate::util::error::Result;
use rayon::prelude::*;
use std::io::Write;

/// Prints the scores of every hypothesis in the file's order, so that the lines can be pasted
/// beside it.
pub fn print_every_hypothesis(
    file: &ListFile,
    scorer: &mut Scorer,
    out: &mut dyn Write,
) -> Result<()> {
    let measured = scorer.measure(&file.list.all_hypotheses())?;
    scorer.finish()?;
    let metrics = &scorer.metrics;
    let texts: Vec<String> = measured
        .par_iter()
        .map(|sentence| sentence_lines(metrics, &sentence.statistics))
        .collect();
    writeln!(out, "{}", metrics.typed_names().join("\t"))?;
    file.print_in_order(&texts, out)
}

/// Prints the scores of one translation of each sentence, which has one of these rows.
pub fn print_rows(metrics: &MetricSet, rows: &[Vec<f64>], out: &mut dyn Write) -> Result<()> {
    writeln!(out, "{}", metrics.typed_names().join("\t"))?;
    for row in rows {
        out.write_all(sentence_lines(metrics, row).as_bytes())?;
    }
    Ok(())
}

/// Gives a line of scores for each hypothesis whose statistics follow each other in this slice.
fn sentence_lines(metrics: &MetricSet, statistics: &[f64]) -> String {
    let mut text = String::new();
    let mut printer = zmij::Buffer::new();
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
    use crate::metric::Scoring;

    #[test]
    fn tiny_scores_are_printed_without_an_exponent() {
        let metrics = MetricSet::new(&Scoring::of("bleu")).unwrap();
        let line = sentence_lines(&metrics, &[1.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 20.0]);
        assert_eq!(line, format!("{}\n", (-19f64).exp()));
    }
}
