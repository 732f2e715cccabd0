//! This file reads a whole list into memory, and parses its blocks in parallel.

use super::list_file::{EntryRun, ListFile};
use super::{ExpectedList, ListParser, ListPart, NumberFiles, head};
use crate::data::nbest::{Candidates, NbestList};
use crate::format::lines::BlockStream;
use crate::util::error::{Error, InFile, Result, excerpt, refuse};
use crate::util::files::{Block, Blocks};
use crate::util::limits;
use indexmap::IndexSet;
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;
use std::path::Path;

/// Blocks are parsed in parallel. Each thread gets about this much text at a time, so that the text
/// stays in its cache.
const BATCH_BYTES: usize = 256 << 10;

/// Reads a whole list in any dialect.
pub fn read(path: &Path, expected: ExpectedList) -> Result<NbestList> {
    let ListFile {
        mut list,
        conventions,
        ..
    } = read_in_order(path, expected)?;
    if expected.layout.is_none() {
        conventions.make_dense(&mut list);
    }
    Ok(list)
}

fn next_batch(blocks: &mut BlockStream) -> Result<Vec<Block>> {
    let mut batch = Vec::new();
    let mut bytes = 0;
    while bytes < BATCH_BYTES * rayon::current_num_threads()
        && let Some(block) = blocks.next().transpose()?
    {
        bytes += block.text.len();
        batch.push(block);
    }
    Ok(batch)
}

pub fn empty_list() -> Error {
    Error::new("the n-best list is empty").remedy(
        "check that the program that wrote it ran to its end and printed its hypotheses, and the \
         free disk space",
    )
}

pub fn check_hypotheses(id: usize, sentence: &Candidates) -> Result<()> {
    if sentence.len() > limits::HYPOTHESES_PER_SENTENCE {
        refuse!(
            format!(
                "sentence {id} has more hypotheses than the limit of {}",
                limits::HYPOTHESES_PER_SENTENCE
            ),
            "check the ids, or ask for shorter lists"
        );
    }
    Ok(())
}

pub fn read_in_order(path: &Path, expected: ExpectedList) -> Result<ListFile> {
    let blocks = if expected.is_from_decoder() {
        Blocks::open_lossy(path)?
    } else {
        Blocks::open(path)?
    };
    let mut blocks: BlockStream = Box::new(blocks);
    let head = head::take(&mut blocks)?
        .ok_or_else(empty_list)
        .in_file(path)?;
    collect(
        path,
        head::put_back(head, blocks),
        expected,
        &mut NumberFiles::default(),
    )
}

/// Reads these blocks as a list. The reading itself runs on a thread of rayon's pool, which saves
/// handing each batch of blocks to that pool from outside.
pub fn collect(
    path: &Path,
    blocks: BlockStream,
    expected: ExpectedList,
    numbers: &mut NumberFiles,
) -> Result<ListFile> {
    rayon::scope(|_| read_batches(path, blocks, expected, numbers))
}

fn read_batches(
    path: &Path,
    mut blocks: BlockStream,
    expected: ExpectedList,
    numbers: &mut NumberFiles,
) -> Result<ListFile> {
    let mut take = move || next_batch(&mut blocks);
    let mut collector = PartCollector::default();
    let mut parser = None;
    let mut batch = take()?;
    while !batch.is_empty() {
        for block in &batch {
            if parser.is_some() {
                break;
            }
            parser = ListParser::for_block(block, expected).in_file(path)?;
        }
        let parse = || -> Vec<Result<ListPart>> {
            match &parser {
                Some(parser) => batch.par_iter().map(|block| parser.parse(block)).collect(),
                None => Vec::new(),
            }
        };
        // The next batch is read while this one is parsed.
        let (next, parts) = rayon::join(&mut take, parse);
        for part in parts {
            collector
                .add(part.in_file(path)?, expected, numbers)
                .in_file(path)?;
        }
        batch = next?;
    }
    let parser = parser.ok_or_else(empty_list).in_file(path)?;
    let mut list = NbestList {
        layout: parser.layout(),
        sparse_names: collector.names.into_iter().collect(),
        sentences: collector.sentences,
    };
    list.sort_sparse_names();
    let string_ids = collector.string_ids.into_iter().collect();
    Ok(ListFile {
        list,
        string_ids,
        conventions: parser.conventions(),
        runs: collector.runs,
    })
}

/// The collector joins the parts of a list, which were parsed apart, in the order of the file.
#[derive(Default)]
struct PartCollector {
    names: IndexSet<String, FxBuildHasher>,
    string_ids: IndexSet<String, FxBuildHasher>,
    sentences: Vec<Candidates>,
    runs: Vec<EntryRun>,
}

impl PartCollector {
    fn add(
        &mut self,
        part: ListPart,
        expected: ExpectedList,
        number_files: &mut NumberFiles,
    ) -> Result<()> {
        let numbers: Vec<u32> = part
            .sparse_names
            .into_iter()
            .map(|name| self.names.insert_full(name).0 as u32)
            .collect();
        if self.names.len() > limits::SPARSE_FEATURES {
            refuse!(
                format!(
                    "there are more sparse features than the limit of {}",
                    limits::SPARSE_FEATURES
                ),
                "prune rare features"
            );
        }
        for (mut id, mut candidates) in part.runs {
            if let Some(string_id) = part.string_ids.get(id) {
                id = self.string_ids.insert_full(string_id.clone()).0;
                if id >= expected.sentences.unwrap_or(limits::SENTENCES) {
                    refuse!(
                        format!(
                            "the list has more ids than the {id} sentences that it may have; the \
                             next is `{}`",
                            excerpt(string_id)
                        ),
                        "give all hypotheses of a sentence the same id, and check that the list \
                         and the references belong together"
                    );
                }
            }
            candidates.sparse.renumber(&numbers);
            self.runs.push(EntryRun {
                id,
                entries: candidates.len(),
            });
            if id >= self.sentences.len() {
                self.sentences.resize_with(id + 1, Candidates::default);
            }
            self.sentences[id].append(number_files.attach(candidates)?);
            check_hypotheses(id, &self.sentences[id])?;
        }
        Ok(())
    }
}
