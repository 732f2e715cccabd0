//! Moses' `sentence-bleu` and `sentence-bleu-nbest` print the BLEU+1 of each line of standard
//! input.

use crate::compat::getopt::{OptionStyle, Parsed, Syntax};
use crate::compat::program::MosesProgram;
use crate::data::nbest::Hypothesis;
use crate::format::nbest;
use crate::format::number::general;
use crate::metric::{Scorer, Scoring};
use crate::text::corpus::{Corpus, filled, read_lines};
use crate::util::error::{Result, refuse};
use std::io::Write;
use std::path::{Path, PathBuf};

pub const PROGRAM: MosesProgram = MosesProgram {
    name: "sentence-bleu",
    file_name: "sentence-bleu",
    about: "Moses' sentence-bleu: BLEU+1 of each translation on stdin",
    example: "test.ref < test.out",
    syntax: || Syntax::new(OptionStyle::Gnu, ""),
    help_status: 0,
    run: run_on_lines,
};

pub const NBEST_PROGRAM: MosesProgram = MosesProgram {
    name: "sentence-bleu-nbest",
    file_name: "sentence-bleu-nbest",
    about: "Moses' sentence-bleu-nbest: BLEU+1 of each n-best line on stdin",
    example: "dev.ref < dev.nbest",
    run: run_on_list,
    ..PROGRAM
};

fn read_references(parsed: &Parsed) -> Result<Corpus> {
    if parsed.positionals.is_empty() {
        refuse!(
            "no reference is named",
            "name one or more reference files, and give the translations on stdin"
        );
    }
    crate::options::use_threads(None)?;
    let paths: Vec<PathBuf> = parsed.positionals.iter().map(PathBuf::from).collect();
    Corpus::read(&paths, false)
}

/// Gives the printed scores of each sentence, a line for each hypothesis.
fn score_lines(corpus: Corpus, hypotheses: &[Vec<Hypothesis>]) -> Result<Vec<String>> {
    let mut scorer = Scorer::new(&Scoring::of("bleu"), corpus)?;
    let measured = scorer.measure(hypotheses)?;
    let metrics = &scorer.metrics;
    let lines = |statistics: &[f64]| {
        statistics
            .chunks(metrics.width())
            .flat_map(|row| metrics.sentence_scores(row))
            .map(|score| general(score) + "\n")
            .collect()
    };
    Ok(measured
        .iter()
        .map(|sentence| lines(&sentence.statistics))
        .collect())
}

fn run_on_lines(parsed: &Parsed, out: &mut dyn Write) -> Result<()> {
    let mut corpus = read_references(parsed)?;
    let mut lines = read_lines(Path::new("-"))?;
    corpus.reach(filled(&lines));
    let count = corpus.len();
    if filled(&lines) > count {
        refuse!(
            format!(
                "stdin has {} lines but {} has {count}",
                lines.len(),
                parsed.positionals[0]
            ),
            "give one translation for each reference"
        );
    }
    lines.truncate(count);
    if lines.len() < count {
        log::warn!(
            "stdin has only {} lines for {count} references",
            lines.len()
        );
    }
    let hypotheses: Vec<Vec<Hypothesis>> = lines
        .iter()
        .map(|line| vec![line.as_str().into()])
        .collect();
    Ok(out.write_all(score_lines(corpus, &hypotheses)?.concat().as_bytes())?)
}

fn run_on_list(parsed: &Parsed, out: &mut dyn Write) -> Result<()> {
    let mut corpus = read_references(parsed)?;
    let file = nbest::read_texts(Path::new("-"), &mut corpus, &[])?;
    file.print_in_order(&score_lines(corpus, &file.list.all_hypotheses())?, out)
}
