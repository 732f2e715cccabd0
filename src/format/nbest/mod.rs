//! N-best lists: those of Moses, Marian, Nematus, Joshua, cdec, Phrasal, Travatar, fairseq and
//! Sockeye, JSON Lines, and plain text.

mod columns;
mod dense_columns;
mod fairseq;
mod features;
mod further;
mod head;
mod json;
mod jsonl;
mod markers;
mod number_files;
mod pairing;
mod parser;
mod part;
mod plain;
mod reader;
mod sentences;
mod sockeye;
mod stream;
#[cfg(test)]
mod tests;
mod total;

pub use features::value as feature_value;
pub use markers::without_segment_markers;
pub use number_files::NumberFiles;
pub use parser::Parser;
pub use part::Part;
pub use reader::{BatchReader, LinesPerSentence, OpenList};
pub use sentences::{Provenance, SCORE, Sentences, UNLABELLED};

use crate::check::lists::ids;
use crate::data::features::Layout;
use crate::data::nbest::{Candidates, NbestList};
use crate::format::lines::BlockStream;
use crate::text::corpus::Corpus;
use crate::util::error::{Error, InFile, Result, excerpt, refuse};
use crate::util::files::{Block, Blocks};
use crate::util::limits;
use indexmap::IndexSet;
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;
use sentences::Conventions;
use std::path::Path;

/// Blocks are parsed in parallel, about this much text a thread at a time, so that it stays in the
/// cache.
const BATCH_BYTES: usize = 256 << 10;

/// Whether each entry's total, the score by which its list was ranked, is kept in a `Provenance`.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Totals {
    #[default]
    Skipped,
    IfPresent,
    Required,
}

/// What the reader is told about a list.
#[derive(Clone, Copy, Default)]
pub struct Expected<'a> {
    /// The number of sentences, which bounds the ids.
    pub sentences: Option<usize>,
    /// The dense features; without them, the first line decides.
    pub layout: Option<&'a Layout>,
    /// The precomputed metrics to keep.
    pub listed: &'a [String],
    /// Those of them that nothing scores yet, so that an entry may lack them.
    pub unused: &'a [String],
    pub totals: Totals,
    /// Keeps each entry's alignments and tree.
    pub structure: bool,
    /// Skips the features.
    pub text_only: bool,
    /// Keeps the white space in a JSON text, for printing it and not for scoring it.
    pub verbatim: bool,
    /// A decoder will be given the weights, so only its own features count, and a stray byte in its
    /// output must not end the run. A `layout` implies this.
    pub from_decoder: bool,
}

impl Expected<'_> {
    fn first_needed_metric(&self) -> Option<&String> {
        self.listed.iter().find(|name| !self.unused.contains(name))
    }

    fn is_from_decoder(&self) -> bool {
        self.from_decoder || self.layout.is_some()
    }
}

/// Consecutive entries of one sentence in a file.
struct Run {
    id: usize,
    entries: usize,
}

/// A list, with the order of its entries in the file.
pub struct ListFile {
    pub list: NbestList,
    string_ids: Vec<String>,
    conventions: Conventions,
    runs: Vec<Run>,
}

impl ListFile {
    /// Prints each sentence's text, a line for each hypothesis, in the order of the file's own
    /// lines.
    pub fn print_in_order(&self, texts: &[String], out: &mut dyn std::io::Write) -> Result<()> {
        let mut lines: Vec<_> = texts
            .iter()
            .map(|text| text.split_inclusive('\n'))
            .collect();
        for &Run { id, entries } in &self.runs {
            lines[id]
                .by_ref()
                .take(entries)
                .try_for_each(|line| out.write_all(line.as_bytes()))?;
        }
        Ok(())
    }
}

pub fn read(path: &Path, expected: Expected) -> Result<NbestList> {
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

fn empty_list() -> Error {
    Error::new("the n-best list is empty").remedy(
        "check that the program that wrote it ran to its end and printed its hypotheses, and the \
         free disk space",
    )
}

fn check_hypotheses(id: usize, sentence: &Candidates) -> Result<()> {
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

fn read_in_order(path: &Path, expected: Expected) -> Result<ListFile> {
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

/// The reading runs on a worker thread, so that no batch has to be handed over to the pool.
fn collect(
    path: &Path,
    blocks: BlockStream,
    expected: Expected,
    numbers: &mut NumberFiles,
) -> Result<ListFile> {
    rayon::scope(|_| read_batches(path, blocks, expected, numbers))
}

fn read_batches(
    path: &Path,
    mut blocks: BlockStream,
    expected: Expected,
    numbers: &mut NumberFiles,
) -> Result<ListFile> {
    let mut take = move || next_batch(&mut blocks);
    let mut collector = Collector::default();
    let mut parser = None;
    let mut batch = take()?;
    while !batch.is_empty() {
        if parser.is_none() {
            parser = batch
                .iter()
                .find_map(|block| Parser::for_block(block, expected).transpose())
                .transpose()
                .in_file(path)?;
        }
        let parse = || {
            parser.as_ref().map_or(Vec::new(), |parser| {
                batch.par_iter().map(|block| parser.parse(block)).collect()
            })
        };
        let (next, parts) = rayon::join(&mut take, parse);
        parts
            .into_iter()
            .try_for_each(|part| collector.add(part?, expected, numbers))
            .in_file(path)?;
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

#[derive(Default)]
struct Collector {
    names: IndexSet<String, FxBuildHasher>,
    string_ids: IndexSet<String, FxBuildHasher>,
    sentences: Vec<Candidates>,
    runs: Vec<Run>,
}

impl Collector {
    fn add(
        &mut self,
        part: Part,
        expected: Expected,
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
            self.runs.push(Run {
                id,
                entries: candidates.len(),
            });
            self.sentences
                .resize_with(self.sentences.len().max(id + 1), Candidates::default);
            self.sentences[id].append(number_files.attach(candidates)?);
            check_hypotheses(id, &self.sentences[id])?;
        }
        Ok(())
    }
}

/// The texts of a list and its `listed` metrics, without the features. The corpus gains the blank
/// last references that the list translates.
pub fn read_texts(path: &Path, corpus: &mut Corpus, listed: &[String]) -> Result<ListFile> {
    let sentences = Some(corpus.len() + corpus.blank_tail);
    let structure = corpus.side.has_structure();
    let mut file = read_in_order(
        path,
        Expected {
            sentences,
            listed,
            structure,
            text_only: true,
            ..Expected::default()
        },
    )?;
    file.extend(corpus).in_file(path)?;
    file.order_like(corpus).in_file(path)?;
    Ok(file)
}

/// A translation of each sentence, from a plain file or from the first entries of a list. Its
/// structure follows it.
pub fn read_translations(
    path: &Path,
    is_list: bool,
    corpus: &mut Corpus,
    reference: &Path,
) -> Result<Vec<String>> {
    if !is_list {
        return corpus.read_translations(path, reference);
    }
    Ok(read_firsts(path, corpus, &[])?
        .first_best()
        .map(|hypothesis| [hypothesis.text, hypothesis.structure].concat())
        .collect())
}

/// As `read_texts`, for each sentence's first entry.
pub fn read_firsts(path: &Path, corpus: &mut Corpus, listed: &[String]) -> Result<NbestList> {
    let mut list = read_texts(path, corpus, listed)?.list;
    warn_of_missing(&check_complete(&mut list, corpus.len(), |_| false).in_file(path)?);
    Ok(list.firsts())
}

fn read_head(path: &Path) -> Result<Option<Block>> {
    let mut blocks: BlockStream = Box::new(Blocks::open(path)?);
    head::take(&mut blocks)
}

/// The names of the precomputed metrics on the first line of a list. Those that `asked`, the typed
/// metrics, mentions may be on another line near the start, so that the first can be blamed if it
/// lacks them.
pub fn listed_metrics(path: &Path, asked: &str) -> Result<Vec<String>> {
    let Some(head) = read_head(path)? else {
        return Ok(Vec::new());
    };
    let asked = asked.to_lowercase();
    let mut of_lines =
        head::filled_lines(&head).map(|(_, line)| jsonl::metric_names(line).unwrap_or_default());
    let mut names: IndexSet<String> = of_lines.next().into_iter().flatten().collect();
    let is_asked = |name: &String| {
        asked
            .split([',', '*', '+', ':'])
            .any(|part| part.trim() == name)
    };
    names.extend(of_lines.flatten().filter(is_asked));
    Ok(names.into_iter().collect())
}

/// Refuses a list in JSON whose first lines cannot be read, and so show none of its metrics.
pub fn check_json_head(path: &Path) -> Result<()> {
    let Some(head) =
        read_head(path)?.filter(|head| head.text.trim_ascii_start().starts_with(['{', '[']))
    else {
        return Ok(());
    };
    let Some(parser) = Parser::for_block(
        &head,
        Expected {
            text_only: true,
            ..Expected::default()
        },
    )
    .in_file(path)?
    else {
        return Ok(());
    };
    parser.parse(&head).map(drop).in_file(path)
}

/// Makes sure that a list covers its sentences. A decoder leaves out a sentence that it cannot
/// translate; `untranslated` says whether there is other evidence of that. Gives the ids that have
/// no entry.
pub fn check_complete(
    list: &mut NbestList,
    count: usize,
    untranslated: impl Fn(usize) -> bool,
) -> Result<Vec<usize>> {
    let reached = list.sentences.len();
    list.sentences.resize_with(count, Candidates::default);
    let missing: Vec<usize> = (0..count)
        .filter(|&id| list.sentences[id].is_empty())
        .collect();
    let unexplained = missing.iter().filter(|&&id| !untranslated(id)).count();
    let remedy = "check that the decoder ran to its end, that the disk is not full, and that the \
                  list belongs to these sentences";
    if (reached..count).any(|id| !untranslated(id)) {
        refuse!(
            "the n-best list stops early, after {reached} of {count} sentences",
            "{remedy}"
        );
    }
    if ids::are_too_many_missing(unexplained, count) {
        refuse!(
            format!(
                "the n-best list has no entry for {} of {count} sentences",
                missing.len()
            ),
            "{remedy}"
        );
    }
    Ok(missing)
}

pub fn warn_of_missing(missing: &[usize]) {
    if let Some(first) = missing.first() {
        log::warn!(
            "{} sentence(s) have no n-best entry and count as empty translations; the first is id \
             {first} (line {})",
            missing.len(),
            first + 1
        );
    }
}
