//! Moses' `evaluator` prints corpus scores, of which higher is better, and can add bootstrap
//! intervals.

use super::extractor::read_references;
use crate::check::statistics::SentenceGroups;
use crate::compat::getopt::{OptionStyle, Parsed, Syntax};
use crate::compat::program::MosesProgram;
use crate::compat::scorer_type::ScorerType;
use crate::format::nbest;
use crate::metric::{Preference, Scorer, Scores};
use crate::stats::{self, bootstrap};
use crate::util::error::{Result, refuse};
use std::io::Write;

pub const PROGRAM: MosesProgram = MosesProgram {
    name: "evaluator",
    file_name: "evaluator",
    about: "Moses' evaluator: score translations; error rates print as 1 - rate",
    example: "--reference test.ref --candidate test.out --sctype BLEU --sctype RIBES",
    syntax: || {
        let table = "
            -R --reference FILES: the references, a comma list
            -C --candidate FILES: translations, a comma list
            -n --nbest FILES: n-best lists, whose first entries are scored
            -s --sctype TYPES: a metric; may be repeated (BLEU)
            -c --scconfig SETTINGS: for the --sctype before it
            -f --factors LIST: for the --sctype before it
            -l --filter COMMAND: for the --sctype before it
            -b --bootstrap N: resamples for a 95% interval (0)
            -r --rseed N: the seed (1)";
        Syntax::new(OptionStyle::Gnu, table)
    },
    help_status: 1,
    run,
};

/// Builds a scorer type for each `--sctype`, with the `--scconfig`, `--factors` and `--filter` that
/// follow it on the command line.
fn scorer_types(parsed: &Parsed) -> Result<Vec<ScorerType>> {
    let per_scorer: Vec<_> = parsed
        .given
        .iter()
        .filter(|(name, _)| ["sctype", "scconfig", "factors", "filter"].contains(&name.as_str()))
        .cloned()
        .collect();
    if per_scorer.first().is_some_and(|(name, _)| name != "sctype") && parsed.has("sctype") {
        refuse!(
            format!("--{} comes before any --sctype", per_scorer[0].0),
            "put it after the --sctype that it belongs to"
        );
    }
    let build = |given: &[(String, String)]| {
        let own = Parsed {
            given: given.to_vec(),
            ..Parsed::default()
        };
        let mut scorer = ScorerType::new(
            own.text("sctype").unwrap_or("BLEU"),
            own.text("scconfig").unwrap_or_default(),
        )?;
        scorer.factors = own.text("factors").map(str::to_owned);
        scorer.filter = own.text("filter").map(str::to_owned);
        Ok(scorer)
    };
    if per_scorer.is_empty() {
        Ok(vec![build(&[])?])
    } else {
        per_scorer
            .chunk_by(|_, (name, _)| name != "sctype")
            .map(build)
            .collect()
    }
}

fn run(parsed: &Parsed, out: &mut dyn Write) -> Result<()> {
    parsed.refuse_positionals()?;
    crate::options::use_threads(None)?;
    let references = parsed.paths("reference");
    let is_list = parsed.has("nbest");
    if references.is_empty() || is_list == parsed.has("candidate") {
        refuse!(
            "the evaluator needs references, and either translations or n-best lists",
            "give --reference, and --candidate or --nbest"
        );
    }
    let files = parsed.paths(if is_list { "nbest" } else { "candidate" });
    let types = scorer_types(parsed)?;
    let resamples = parsed.number("bootstrap", 0..=1_000_000)?.unwrap_or(0);
    let seed = parsed.seed("rseed")?.unwrap_or(1);
    let corpora: Vec<_> = types
        .iter()
        .map(|scorer_type| read_references(scorer_type, &references))
        .collect::<Result<_>>()?;
    for file in &files {
        for (scorer_type, mut corpus) in types.iter().zip(corpora.clone()) {
            let lines = nbest::read_translations(file, is_list, &mut corpus, &references[0])?;
            let mut scorer = Scorer::new(&scorer_type.scoring(false)?, corpus)?;
            let translations =
                scorer.measure_translations(lines.iter().map(|line| line.as_str().into()))?;
            scorer.finish()?;
            let metrics = &scorer.metrics;
            let mut shares = scorer_type.preference()?;
            if shares.is_empty() {
                shares = Preference(vec![1.0; metrics.len()]);
            }
            // Moses prints one number, so the metrics of a comma list are interpolated.
            let combined_score = |scores: &Scores| {
                shares.value_of(&metrics.gains(scores)) / shares.iter().sum::<f64>()
            };
            if files.len() > 1 {
                write!(out, "{}\t", file.display())?;
            }
            if types.len() > 1 {
                write!(out, "{}\t", scorer_type.name())?;
            }
            if resamples == 0 {
                writeln!(
                    out,
                    "{:.4}",
                    combined_score(&metrics.corpus_scores(&translations.sums()))
                )?;
            } else {
                let rows =
                    SentenceGroups::find(&scorer.corpus, "this set").merge(&translations.rows);
                let resampled: Vec<f64> = bootstrap::resample(metrics, &[&rows], resamples, seed)
                    .iter()
                    .map(combined_score)
                    .collect();
                let mean = stats::mean(&resampled);
                let [low, high] = bootstrap::middle_95(resampled);
                writeln!(out, "{mean:.4}\t[{low:.4},{high:.4}]")?;
            }
        }
    }
    Ok(())
}
