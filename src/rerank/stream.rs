//! `pmo rerank --apply` and `pmo mbr` read a list in batches, rank each batch, and print its
//! choices. This file joins the ranking to that input and output.

use super::batches::BatchStream;
use super::files::ListFiles;
use super::mbr::MbrSelector;
use super::printer::{PrintOptions, Printer};
use super::quality::QualityEstimator;
use super::reranker::Reranker;
use super::weighting::Weighting;
use crate::format::nbest::{ExpectedList, Totals};
use crate::util::error::Result;
use std::io::Write;
use std::path::Path;

/// Prints each sentence's best hypothesis under the reranker's weights.
pub fn print_reranked(
    mut reranker: Reranker,
    files: &ListFiles,
    source: Option<&Path>,
    options: PrintOptions,
    out: &mut dyn Write,
) -> Result<()> {
    let files = reranker.match_files(files, source.is_some())?;
    let origins = reranker.config.origins.clone();
    let expected = ExpectedList {
        totals: reranker.config.totals(),
        ..ExpectedList::default()
    };
    let mut batches = BatchStream::open(&files, &origins, source, options.json, expected)?;
    let mut printer = Printer::new(options, &origins);
    while let Some(mut batch) = batches.next_batch(Some(&mut reranker))? {
        let ranked = reranker.rank(&mut batch, &files, options.hypotheses())?;
        printer.print(&batch, &ranked, out)?;
    }
    printer.finish();
    reranker.finish()
}

/// Says what is needed of a list whose hypotheses are judged by their text alone.
fn only_text() -> ExpectedList<'static> {
    ExpectedList {
        totals: Totals::IfPresent,
        text_only: true,
        ..ExpectedList::default()
    }
}

/// Prints each sentence's best hypothesis by quality estimation.
pub fn print_best_estimated(
    mut estimator: QualityEstimator,
    files: &ListFiles,
    source: Option<&Path>,
    options: PrintOptions,
    out: &mut dyn Write,
) -> Result<()> {
    let origins = files.origins();
    let mut batches = BatchStream::open(files, &origins, source, options.json, only_text())?;
    let mut printer = Printer::new(options, &origins);
    while let Some(batch) = batches.next_batch(None)? {
        let ranked = estimator.rank(&batch, options.hypotheses())?;
        // The first batch has shown the estimator which subwords the list has.
        printer.output.detokenize = estimator.subwords();
        printer.print(&batch, &ranked, out)?;
    }
    printer.finish();
    estimator.finish()
}

/// Adds what a weighting needs to what is expected of the lists that hold the pseudo-references.
fn expect_weights(expected: &mut ExpectedList, weighting: Option<&Weighting>, files: &ListFiles) {
    if let Some(weighting) = weighting {
        expected.text_only = false;
        if weighting.is_of_total(files) {
            expected.totals = Totals::Required;
        }
    }
}

/// Prints each sentence's consensus translation.
pub fn print_consensus(
    mut mbr: MbrSelector,
    files: &ListFiles,
    source: Option<&Path>,
    options: PrintOptions,
    out: &mut dyn Write,
) -> Result<()> {
    let mut files = files.clone();
    let mut origins = files.origins();
    let mut expected = only_text();
    if let Some(reranker) = &mbr.reranker {
        files = reranker.match_files(&files, source.is_some())?;
        origins.clone_from(&reranker.config.origins);
        expected.totals = reranker.config.totals();
        expected.text_only = false;
    }
    let separate_files = mbr.pseudo_references.clone();
    let separate_origins = separate_files
        .as_ref()
        .map_or(Vec::new(), ListFiles::origins);
    let mut separate = None;
    if let Some(files) = &separate_files {
        let mut expected = only_text();
        expect_weights(&mut expected, mbr.weighting.as_ref(), files);
        separate = Some(BatchStream::open(
            files,
            &separate_origins,
            None,
            false,
            expected,
        )?);
    } else {
        expect_weights(&mut expected, mbr.weighting.as_ref(), &files);
    }
    // Printed ids make any order of the sentences safe, but not if another list is paired with it.
    let prints_ids = options.json && separate.is_none();
    let mut batches = BatchStream::open(&files, &origins, source, prints_ids, expected)?;
    let mut printer = Printer::new(options, &origins);
    while let Some(mut batch) = batches.next_batch(mbr.reranker.as_mut())? {
        let references = match &mut separate {
            Some(stream) => Some(stream.pseudo_references_for(&batch)?),
            None => None,
        };
        let ranked = mbr.rank(
            &mut batch,
            references.as_ref(),
            &files,
            options.hypotheses(),
        )?;
        // The first batch has shown the consensus which subwords the list has.
        printer.output.detokenize = mbr.utility.subwords();
        printer.print(&batch, &ranked, out)?;
    }
    printer.finish();
    mbr.finish()
}
