//! Moses' `extractor` reads n-best lists, and writes `features.dat` and `scores.dat`.

use crate::check::decoder::output::check_reaches_the_end;
use crate::compat::columns::MosesColumns;
use crate::compat::data_set::DataSet;
use crate::compat::getopt::Parsed;
use crate::compat::optimizer_options::extractor_syntax;
use crate::compat::program::MosesProgram;
use crate::compat::scorer_type::ScorerType;
use crate::format::nbest::{self, ExpectedList};
use crate::metric::{MetricSet, Scorer};
use crate::text::corpus::Corpus;
use crate::util::error::{InFile, Result, refuse};
use std::io::Write;
use std::path::{Path, PathBuf};

pub const PROGRAM: MosesProgram = MosesProgram {
    name: "extractor",
    file_name: "extractor",
    about: "Moses' extractor: write the features and metric statistics of n-best lists",
    example: "--sctype BLEU -r dev.ref -n run1.best100.out.gz --ffile features.dat --scfile \
              scores.dat",
    syntax: extractor_syntax,
    help_status: 1,
    run,
};

pub fn read_references(scorer_type: &ScorerType, references: &[PathBuf]) -> Result<Corpus> {
    let scoring = scorer_type.scoring(false)?;
    let reads_annotations = MetricSet::new(&scoring)?.reads_annotations();
    let corpus = Corpus::read(references, reads_annotations)?;
    scoring.add_side_data(corpus, references)
}

fn extract(path: &Path, scorer_type: &ScorerType, mut corpus: Corpus) -> Result<DataSet> {
    let list = nbest::read(
        path,
        ExpectedList {
            sentences: Some(corpus.len() + corpus.blank_tail),
            structure: corpus.side.has_structure(),
            from_decoder: true,
            ..ExpectedList::default()
        },
    )?;
    corpus.reach(list.sentences.len());
    let count = corpus.len();
    let mut scorer = Scorer::new(&scorer_type.scoring(false)?, corpus)?;
    check_reaches_the_end(&list, count).in_file(path)?;
    let covered = list
        .sentences
        .iter()
        .filter(|candidates| !candidates.is_empty())
        .count();
    if covered < count {
        log::warn!(
            "{} has entries for {covered} of the {count} sentences; the others are left out of \
             the score",
            path.display()
        );
    }
    let measured = scorer.measure(&list.all_hypotheses())?;
    scorer.finish()?;
    let columns = MosesColumns {
        metrics: &scorer.metrics,
        members: scorer.metrics.members().len(),
    };
    let width = scorer.metrics.width();
    Ok(DataSet::of_list(
        &list,
        &columns,
        scorer_type.header_labels(),
        |sentence, row, column| measured[sentence].statistics[row * width + column] as f32,
    ))
}

fn run(parsed: &Parsed, _: &mut dyn Write) -> Result<()> {
    parsed.refuse_positionals()?;
    crate::options::use_threads(None)?;
    let mut scorer_type = ScorerType::new(
        parsed.text("sctype").unwrap_or("BLEU"),
        parsed.text("scconfig").unwrap_or_default(),
    )?;
    scorer_type.factors = parsed.text("factors").map(str::to_owned);
    scorer_type.filter = parsed.text("filter").map(str::to_owned);
    let mut sets = DataSet::read_each(&parsed.paths("prev-ffile"), &parsed.paths("prev-scfile"))?;
    let lists = parsed.paths("nbest");
    let references = parsed.paths("reference");
    let has_input = if lists.is_empty() {
        !sets.is_empty()
    } else {
        !references.is_empty()
    };
    if !has_input {
        refuse!(
            "the extractor needs n-best lists and their references",
            "give --nbest and --reference"
        );
    }
    if !lists.is_empty() {
        let corpus = read_references(&scorer_type, &references)?;
        for path in lists {
            sets.push((extract(&path, &scorer_type, corpus.clone())?, path));
        }
    }
    let features = Path::new(parsed.text("ffile").unwrap_or("features.data"));
    let scores = Path::new(parsed.text("scfile").unwrap_or("statscore.data"));
    let merged = DataSet::merge(sets, parsed.has("allow-duplicates"))?;
    merged.write(features, scores, parsed.has("binary"))
}
