//! The systems that run a decoder share these rules for the size of its lists and of its shards.

use crate::data::features::Layout;
use crate::exec::shards::balance;
use crate::text::corpus::Corpus;
use crate::text::word_count;
use crate::util::error::{Result, refuse};
use crate::util::limits;

/// A list has this many hypotheses for each sentence by default, as in Moses' driver.
pub const DEFAULT_NBEST: usize = 100;

/// Estimates the size of the text that a decoder writes for the corpus.
pub fn list_bytes(corpus: &Corpus, layout: &Layout, nbest: usize) -> u64 {
    // A feature takes about 16 bytes of a line, and the id and the total 20. Few lists fill more
    // than 1,000 lines.
    let line = |references: &Vec<String>| {
        references.first().map_or(0, String::len) + 16 * layout.width() + 20
    };
    (corpus.references.iter().map(line).sum::<usize>() * nbest.min(1000)) as u64
}

/// Splits these sentences into shards of about as many words each.
pub fn deal(sentences: &[usize], sources: &[String], shards: usize) -> Vec<Vec<usize>> {
    let lengths: Vec<usize> = sentences
        .iter()
        .map(|&sentence| word_count(&sources[sentence]))
        .collect();
    balance(&lengths, shards)
        .iter()
        .map(|places| places.iter().map(|&place| sentences[place]).collect())
        .collect()
}

pub fn check_nbest(nbest: usize) -> Result<()> {
    if !(1..=limits::HYPOTHESES_PER_SENTENCE).contains(&nbest) {
        refuse!(
            "--nbest is {nbest}",
            format!(
                "give a size from 1 to the limit of {}",
                limits::HYPOTHESES_PER_SENTENCE
            )
        );
    }
    Ok(())
}
