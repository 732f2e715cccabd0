//! This file reads a list in any dialect a sentence at a time, so that the list need not fit in
//! memory.

use super::sentences::Conventions;
use super::whole::{check_hypotheses, empty_list};
use super::{ExpectedList, ListParser, ListPart, NumberFiles};
use crate::data::features::Layout;
use crate::data::nbest::Candidates;
use crate::format::lines::BlockStream;
use crate::util::error::{Result, excerpt, refuse};
use indexmap::IndexSet;
use rustc_hash::FxHashSet;
use std::collections::VecDeque;
use std::rc::Rc;
use xxhash_rust::xxh3::xxh3_64;

/// A run holds consecutive entries of one sentence, with the sparse names of the part that they
/// came in.
struct PendingRun {
    id: usize,
    candidates: Candidates,
    names: Rc<[String]>,
}

/// This gives string ids their numbers, in the order in which they come.
#[derive(Default)]
struct StringIds {
    /// Only the ids' hashes are kept, so that a sentence that has passed costs little.
    seen: FxHashSet<u64>,
    latest: u64,
    /// These are the ids of the sentences that have not been handed out yet.
    waiting: VecDeque<String>,
}

impl StringIds {
    fn number(&mut self, id: &str) -> Result<usize> {
        let hash = xxh3_64(id.as_bytes());
        if self.seen.insert(hash) {
            self.waiting.push_back(id.to_owned());
        } else if hash != self.latest {
            refuse!(
                format!(
                    "the id `{}` comes again after another, so the output so far is not to be used",
                    excerpt(id)
                ),
                "the list is streamed, so keep each sentence's hypotheses together"
            );
        }
        self.latest = hash;
        Ok(self.seen.len() - 1)
    }
}

pub struct DialectStream<'a> {
    blocks: BlockStream,
    expected: ExpectedList<'a>,
    parser: Option<ListParser<'a>>,
    runs: VecDeque<PendingRun>,
    latest_id: usize,
    ids: StringIds,
    /// These are the sparse names of the sentences handed out since `take_names`.
    names: IndexSet<String>,
    /// This holds the latest part's sparse names, and the number that each has in `names`.
    renumbering: Option<(Rc<[String]>, Vec<u32>)>,
}

impl<'a> DialectStream<'a> {
    pub fn new(blocks: BlockStream, expected: ExpectedList<'a>) -> Self {
        Self {
            blocks,
            expected,
            parser: None,
            runs: VecDeque::new(),
            latest_id: 0,
            ids: StringIds::default(),
            names: IndexSet::new(),
            renumbering: None,
        }
    }

    pub fn layout(&self) -> Layout {
        self.parser
            .as_ref()
            .map(ListParser::layout)
            .unwrap_or_default()
    }

    pub fn conventions(&self) -> Conventions {
        self.parser
            .as_ref()
            .map(ListParser::conventions)
            .unwrap_or_default()
    }

    fn add(
        &mut self,
        part: ListPart,
        sort_command: Option<&str>,
        numbers: &mut NumberFiles,
    ) -> Result<()> {
        let names: Rc<[String]> = part.sparse_names.into();
        for (id, candidates) in part.runs {
            let id = match part.string_ids.get(id) {
                Some(string_id) => self.ids.number(string_id)?,
                None => id,
            };
            if let Some(command) = sort_command
                && id < self.latest_id
            {
                refuse!(
                    format!(
                        "sentence {id} comes after sentence {}, so the output so far is not to be \
                         used",
                        self.latest_id
                    ),
                    "the list is streamed, so its ids must be in order: pass it through \
                     `{command}`"
                );
            }
            self.latest_id = id;
            self.runs.push_back(PendingRun {
                id,
                candidates: numbers.attach(candidates)?,
                names: names.clone(),
            });
        }
        Ok(())
    }

    /// Reads on until an entry is ready, and tells whether there is one. fairseq's lists are never
    /// in order, so such a list is read to its end and sorted.
    pub fn has_more(&mut self, numbers: &mut NumberFiles) -> Result<bool> {
        if !self.runs.is_empty() {
            return Ok(true);
        }
        while let Some(block) = self.blocks.next().transpose()? {
            if self.parser.is_none() {
                self.parser = ListParser::for_block(&block, self.expected)?;
            }
            let Some(parser) = &self.parser else { continue };
            let part = parser.parse(&block)?;
            let sort_command = parser.sort_command();
            self.add(part, sort_command, numbers)?;
            if sort_command.is_some() && !self.runs.is_empty() {
                return Ok(true);
            }
        }
        self.runs.make_contiguous().sort_by_key(|run| run.id);
        if self.parser.is_none() {
            return Err(empty_list());
        }
        Ok(!self.runs.is_empty())
    }

    /// Returns the hypotheses of this sentence, and its id if that is a string. Sentences are asked
    /// for in order.
    pub fn sentence(
        &mut self,
        id: usize,
        numbers: &mut NumberFiles,
    ) -> Result<(Candidates, Option<String>)> {
        let mut sentence = Candidates::default();
        while self.has_more(numbers)? && self.runs[0].id == id {
            let mut run = self.runs.pop_front().expect("just seen");
            run.candidates.sparse.renumber(self.numbers_of(&run.names));
            sentence.append(run.candidates);
            check_hypotheses(id, &sentence)?;
        }
        Ok((sentence, self.ids.waiting.pop_front()))
    }

    /// Returns the number that each of a part's sparse names has in `names`. The numbers are
    /// worked out once for each part.
    fn numbers_of(&mut self, part_names: &Rc<[String]>) -> &[u32] {
        if let Some((known, _)) = &self.renumbering
            && !Rc::ptr_eq(known, part_names)
        {
            self.renumbering = None;
        }
        let (_, numbers) = self.renumbering.get_or_insert_with(|| {
            let number = |name: &String| self.names.insert_full(name.clone()).0 as u32;
            (part_names.clone(), part_names.iter().map(number).collect())
        });
        numbers
    }

    /// Returns the sparse names of the sentences that were handed out since the last call.
    pub fn take_names(&mut self) -> Vec<String> {
        self.renumbering = None;
        self.names.drain(..).collect()
    }
}
