//! `pmo score` scores translations or an n-best list.

mod outputs;
mod scores;
mod sentences;

use crate::check::pairing::REFERENCE_AS_OUTPUT;
use crate::data::nbest::Hypothesis;
use crate::format::nbest;
use crate::metric::suitability::{self, Purpose};
use crate::metric::{self, Member, MetricSet, Scoring, TEXT_SETTINGS};
use crate::options::{self, ScoringOptions};
use crate::report::table::Table;
use crate::run::Settings;
use crate::text::corpus::Corpus;
use crate::util::error::{Error, InFile, Result, refuse};
use crate::util::files::text_of;
use clap::Args;
use outputs::OutputFile;
use scores::ScoredOutputs;
use std::collections::HashSet;
use std::io::{IsTerminal, Write};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

/// Score translations or an n-best list
#[derive(Args)]
#[command(
    before_help = "Examples:\n  pmo score --refs test.ref --metrics bleu,ribes,ter test.out\n  \
                   pmo score --refs test.ref --baseline pro.out pmo.out mira.out"
)]
pub struct Score {
    /// The translations, one a line; several files get a row each; `-` is standard input
    #[arg(value_name = "FILE", default_value = "-", value_parser = typed_path)]
    hypotheses: Vec<TypedPath>,
    /// The references: a file, or the stem of ref0, ref1, ...; may be repeated; external and
    /// precomputed metrics may need none
    #[arg(long, value_name = "FILE", value_parser = options::path)]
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
    /// Test each FILE against these translations, by paired bootstrap and approximate randomisation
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

/// A file's results are printed under the name that was typed, so that a script can find them.
#[derive(Clone)]
struct TypedPath {
    name: String,
    path: PathBuf,
}

fn typed_path(typed: &str) -> std::result::Result<TypedPath, String> {
    Ok(TypedPath {
        name: typed.to_owned(),
        path: options::path(typed)?,
    })
}

impl Score {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        if self.list {
            return print_metrics(out);
        }
        let mut settings = self.settings()?;
        self.check_files()?;
        if self.nbest && self.sentence {
            self.score_every_hypothesis(&mut settings, out)
        } else {
            self.score_outputs(&mut settings, out)
        }
    }

    fn score_every_hypothesis(&self, settings: &mut Settings, out: &mut dyn Write) -> Result<()> {
        let (mut corpus, counted) = self.corpus(&settings.scoring)?;
        let precomputed = precomputed_names(&settings.scoring);
        let file = nbest::read_texts(&self.hypotheses[0].path, &mut corpus, &precomputed)?;
        let first_best = file.list.first_best().collect();
        self.accept(&mut settings.scoring, &corpus, &counted, &[first_best])?;
        let mut scorer = settings.scorer(corpus, None)?;
        sentences::print_every_hypothesis(&file, &mut scorer, out)
    }

    /// Scores one translation of each sentence from each file, and from the baseline.
    fn score_outputs(&self, settings: &mut Settings, out: &mut dyn Write) -> Result<()> {
        let (mut corpus, counted) = self.corpus(&settings.scoring)?;
        let precomputed = precomputed_names(&settings.scoring);
        let mut files = Vec::new();
        for path in self.paths().chain(&self.baseline) {
            files.push(if self.nbest {
                OutputFile::Firsts(nbest::read_firsts(path, &mut corpus, &precomputed)?)
            } else {
                OutputFile::Lines(corpus.read_translations(path, &counted)?)
            });
            // The first file settles which blank lines at the end are sentences.
            corpus.blank_tail = 0;
        }
        let outputs: Vec<_> = files
            .iter()
            .map(|file| file.translations(&corpus))
            .collect();
        self.accept(&mut settings.scoring, &corpus, &counted, &outputs)?;

        let mut scorer = settings.scorer(corpus, None)?;
        if self.sentence {
            let measured = scorer.measure_translations(outputs[0].iter().copied())?;
            scorer.finish()?;
            return sentences::print_rows(&scorer.metrics, &measured.rows, out);
        }
        let mut measured = Vec::new();
        for output in &outputs {
            measured.push(scorer.measure_corpus(output)?);
        }
        scorer.finish()?;
        let (own, baseline) = measured.split_at(self.hypotheses.len());
        let names: Vec<String> = self
            .hypotheses
            .iter()
            .map(|file| file.name.clone())
            .collect();
        let scores = ScoredOutputs {
            scorer: &scorer,
            names: &names,
            outputs: own,
            as_json: self.json,
        };
        match baseline.first() {
            Some(baseline) => scores.print_against(baseline, self.seed, out),
            None => scores.print(out),
        }
    }

    fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.hypotheses.iter().map(|file| &file.path)
    }

    fn check_files(&self) -> Result<()> {
        let is_piped = self.paths().any(|path| path.as_os_str() == "-");
        if is_piped && std::io::stdin().is_terminal() {
            refuse!(
                "no translations are named",
                "name their file last, or pipe them in"
            );
        }
        let mut seen = HashSet::new();
        for path in self.paths() {
            if !seen.insert(path) {
                refuse!(
                    format!("{} is named twice", path.display()),
                    "name each file once"
                );
            }
        }
        if self.sentence && self.hypotheses.len() > 1 {
            refuse!(
                "--sentence takes one file, so that its lines can be pasted beside it",
                "score each file by itself"
            );
        }
        self.check_no_reference_is_scored()
    }

    /// Refuses to score a file that is named like a reference. `--refs ref.*` gives only the first
    /// file to `--refs`, and the others would be taken for translations.
    fn check_no_reference_is_scored(&self) -> Result<()> {
        let stem = |path: &Path| {
            text_of(path)
                .trim_end_matches(|mark: char| mark.is_ascii_digit())
                .to_owned()
        };
        let is_reference = |path: &&PathBuf| {
            self.refs
                .iter()
                .any(|first| first != *path && stem(first) == stem(path))
        };
        if let Some(path) = self.paths().find(is_reference)
            && (self.hypotheses.len() > 1 || has_input())
        {
            let problem = format!(
                "{} is named like a reference, and would be scored as a translation",
                path.display()
            );
            REFERENCE_AS_OUTPUT.refuse(
                Error::new(problem)
                    .remedy("give each reference a --refs of its own, or give their stem"),
            )?;
        }
        Ok(())
    }

    fn settings(&self) -> Result<Settings> {
        let mut settings = Settings {
            scoring: Scoring::open("bleu"),
            ..Settings::default()
        };
        self.scoring.apply(&mut settings)?;
        if self.nbest {
            options::declare_precomputed(&self.hypotheses[0].path, &mut settings.scoring)?;
        }
        let metrics = MetricSet::new(&settings.scoring)?;
        if metrics.has_sums() {
            metrics.check_directions()?;
        }
        self.scoring.warn_of_unused(&metrics);
        let reads_source = metrics.supplied().iter().any(|used| used.command.is_some())
            || metrics.members().iter().any(Member::reads_alignments);
        if self.source.is_some() && !reads_source {
            log::warn!("--source has no effect on the scores without --external");
        }
        // Metrics that are declared but not asked for are dropped, so that a list is not required
        // to have their values on every line.
        settings
            .scoring
            .supplied
            .retain(|declared| metrics.supplied().contains(declared));
        Ok(settings)
    }

    /// Reads the corpus. Also gives the file whose lines say how many sentences there are, for
    /// messages about files of another length.
    fn corpus(&self, scoring: &Scoring) -> Result<(Corpus, PathBuf)> {
        let metrics = MetricSet::new(scoring)?;
        let references = options::references(&self.refs)?;
        let mut corpus;
        let counted;
        if self.refs.is_empty() {
            if let Some(member) = metrics.members().iter().find(|own| own.needs_references()) {
                refuse!(
                    format!("the metric {} needs references", member.name),
                    "name their file with --refs"
                );
            }
            corpus = Corpus::without_references();
            counted = self
                .source
                .as_ref()
                .unwrap_or(&self.hypotheses[0].path)
                .clone();
        } else {
            corpus = Corpus::read(&references, metrics.reads_annotations())?;
            counted = references[0].clone();
        }
        if let Some(source) = &self.source {
            corpus = corpus.with_source(source, 0, &counted)?;
            corpus.derive_raw_source();
        }
        Ok((scoring.add_side_data(corpus, &references)?, counted))
    }

    /// Decides one set of text settings for all outputs, so that their scores compare, and checks
    /// each under them.
    fn accept(
        &self,
        scoring: &mut Scoring,
        corpus: &Corpus,
        counted: &Path,
        outputs: &[Vec<Hypothesis>],
    ) -> Result<()> {
        if corpus.len() == 0 {
            refuse!(
                format!("{} has no sentences", counted.display()),
                "check the path"
            );
        }
        if !self.refs.is_empty() {
            suitability::accept_references(scoring, corpus, counted)?;
        }
        suitability::decide(scoring, corpus, outputs)?;
        for (output, path) in outputs.iter().zip(self.paths().chain(&self.baseline)) {
            suitability::accept(scoring, corpus, output.iter().copied(), Purpose::Scoring)
                .in_file(path)?;
        }
        Ok(())
    }
}

/// Prints every metric with its settings.
fn print_metrics(out: &mut dyn Write) -> Result<()> {
    let mut rows = Vec::new();
    for entry in metric::entries() {
        let settings = entry.settings().join("  ");
        rows.push(vec![entry.name.into(), entry.about.into(), settings.into()]);
    }
    log::info!("Every metric also takes settings for its text: {TEXT_SETTINGS}\n");
    let header = ["metric", "what it is", "settings (default first)"];
    Ok(write!(out, "{}", Table::new(&header, rows))?)
}

/// Names the metrics whose values are to be read from a list.
fn precomputed_names(scoring: &Scoring) -> Vec<String> {
    scoring.precomputed().map(|own| own.name.clone()).collect()
}

/// Tells whether the shell has given standard input a file or a pipe.
fn has_input() -> bool {
    std::fs::metadata("/dev/stdin")
        .is_ok_and(|input| input.is_file() || input.file_type().is_fifo())
}
