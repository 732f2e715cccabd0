//! `pmo rerank --apply` and `pmo mbr` read a list in batches, rank each batch, and print its
//! choices. This file joins the ranking to that input and output.

use super::batches::BatchStream;
use super::files::ListFiles;
use super::mbr::MbrSelector;
use super::printer::{PrintOptions, Printer};
use super::reranker::Reranker;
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
    let mut expected = ExpectedList {
        totals: Totals::IfPresent,
        text_only: mbr.reranker.is_none() && mbr.weighting.is_none(),
        ..ExpectedList::default()
    };
    if let Some(reranker) = &mbr.reranker {
        files = reranker.match_files(&files, source.is_some())?;
        origins.clone_from(&reranker.config.origins);
        expected.totals = reranker.config.totals();
    }
    if let Some(weighting) = &mbr.weighting
        && weighting.is_of_total(&files)
    {
        expected.totals = Totals::Required;
    }
    let mut batches = BatchStream::open(&files, &origins, source, options.json, expected)?;
    let mut printer = Printer::new(options, &origins);
    while let Some(mut batch) = batches.next_batch(mbr.reranker.as_mut())? {
        let ranked = mbr.rank(&mut batch, &files, options.hypotheses())?;
        // The first batch has shown the consensus which subwords the list has.
        printer.output.detokenize = mbr.consensus.subwords();
        printer.print(&batch, &ranked, out)?;
    }
    printer.finish();
    mbr.finish()
}
