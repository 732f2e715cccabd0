//! This file checks the ids that pair a list's sentences with the lines of other files, and the
//! names that pair lists with their weights.

use crate::check::{Check, Outcome};
use crate::util::error::{Error, Result, excerpt};
use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

pub const MISSING_IDS: Check = Check {
    name: "missing-ids",
    evidence: "A list's ids seem to count from 1, or skip so that its translations would be \
               printed on the wrong lines",
    outcome: Outcome::RefusesUnlessWaived,
};

pub const SORTED_IDS: Check = Check {
    name: "sorted-ids",
    evidence: "Sentences with string ids match their references better in the order of the ids",
    outcome: Outcome::Adapts,
};

pub const ID_ORDER: Check = Check {
    name: "id-order",
    evidence: "Numbered string ids are out of order, and no references show which order is meant",
    outcome: Outcome::RefusesUnlessWaived,
};

pub const LIST_NAMES: Check = Check {
    name: "list-names",
    evidence: "None of several lists has a name that the weights were learned with",
    outcome: Outcome::RefusesUnlessWaived,
};

/// Texts are compared by their stretches of this many bytes, which needs no tokeniser.
const STRETCH_BYTES: usize = 6;
/// One order is the right one if its overlap with the references is this many times that of the
/// other.
const CLEAR_LEAD: f64 = 1.25;

/// Refuses a list that has no entry for id 0. The caller has found nothing to show that the
/// sentence was only skipped.
pub fn refuse_ids_from_one() -> Result<()> {
    let problem = "the list has no id 0, so its ids seem to count from 1 or later, which would \
                   put each translation on the wrong line";
    let remedy = "number the sentences from 0; if the first has no translation, give it an empty \
                  one, or give --source";
    MISSING_IDS.refuse(Error::new(problem).remedy(remedy))
}

/// Tells whether over a quarter of the sentences are missing. Chart decoders fail on only a few in
/// a hundred, so that many must have another cause.
pub fn are_too_many_missing(missing: usize, sentences: usize) -> bool {
    missing > 1 + sentences / 4
}

/// Refuses a streamed list that lacks too many sentences. Its last id says how many there are.
pub fn check_few_missing(missing: usize, sentences: usize) -> Result<()> {
    if !are_too_many_missing(missing, sentences) {
        return Ok(());
    }
    let problem = format!(
        "the list has no entry for {missing} of the ids from 0 to {}, which would all be blank \
         lines",
        sentences - 1
    );
    MISSING_IDS.refuse(
        Error::new(problem)
            .remedy("check that the list is whole, and number its sentences from 0 without gaps"),
    )
}

/// Refuses lists whose names differ from those that the weights were learned with. Each argument
/// holds names with commas between them.
pub fn refuse_unknown_names(names: &str, learned: &str) -> Result<()> {
    let problem = format!(
        "the lists' names ({names}) are not those that were learned ({learned}), so only their \
         order could tell which system is which"
    );
    LIST_NAMES.refuse(
        Error::new(problem).remedy("name the files as those of the development set were named"),
    )
}

/// Splits an id into its last number and a hash of what surrounds that number. For `request-3` they
/// are the hash of `request-`, and 3.
fn split_number(id: &str) -> Option<(u64, u64)> {
    let end = id.rfind(|letter: char| letter.is_ascii_digit())? + 1;
    let prefix = id[..end].trim_end_matches(|letter: char| letter.is_ascii_digit());
    let stem = xxh3_64_with_seed(&id.as_bytes()[end..], xxh3_64(prefix.as_bytes()));
    Some((stem, id[prefix.len()..end].parse().ok()?))
}

/// A series holds the ids that differ only in their last number.
struct IdSeries {
    count: u64,
    lowest: u64,
    highest: u64,
    /// This is the first id that came after a higher one.
    late_id: Option<Box<str>>,
}

impl IdSeries {
    fn gaps(&self) -> u64 {
        (self.highest - self.lowest).saturating_sub(self.count - 1)
    }

    /// Tells whether the numbers are dense enough to count sentences. Hashes, and ids that were
    /// sampled from a larger set, say nothing about an order.
    fn counts_sentences(&self) -> bool {
        self.count > 1 && self.gaps() < self.count
    }
}

/// This records what a list's string ids show about the order of its sentences.
#[derive(Default)]
pub struct Numbering {
    ids: u64,
    by_stem: FxHashMap<u64, IdSeries>,
}

impl Numbering {
    /// Takes the id of the next sentence.
    pub fn add(&mut self, id: &str) {
        self.ids += 1;
        let Some((stem, number)) = split_number(id) else {
            return;
        };
        let series = self.by_stem.entry(stem).or_insert(IdSeries {
            count: 0,
            lowest: number,
            highest: number,
            late_id: None,
        });
        if number < series.highest && series.late_id.is_none() {
            series.late_id = Some(id.into());
        }
        series.count += 1;
        series.lowest = series.lowest.min(number);
        series.highest = series.highest.max(number);
    }

    /// Returns the series that count sentences, or none unless most ids belong to such a series.
    fn counting_series(&self) -> Vec<&IdSeries> {
        let counting: Vec<&IdSeries> = self
            .by_stem
            .values()
            .filter(|series| series.counts_sentences())
            .collect();
        let ids: u64 = counting.iter().map(|series| series.count).sum();
        if 2 * ids > self.ids {
            counting
        } else {
            Vec::new()
        }
    }

    pub fn check_order(&self) -> Result<()> {
        let Some(id) = self
            .counting_series()
            .into_iter()
            .filter_map(|series| series.late_id.as_deref())
            .min()
        else {
            return Ok(());
        };
        let problem = format!(
            "the id `{}` comes after a higher one, but sentences with string ids are paired with \
             the lines of other files in the order of the list",
            excerpt(id)
        );
        let remedy = concat!(
            "put the list in order, as ",
            r#"`jq -c -s 'sort_by(.id | [scan("[0-9]+") | tonumber])[]'` does"#
        );
        ID_ORDER.refuse(Error::new(problem).remedy(remedy))
    }

    /// Refuses ids with a few gaps, which are requests that failed. Many gaps are accepted, since
    /// they show a subset that was chosen.
    pub fn check_gaps(&self) -> Result<()> {
        let gaps: u64 = self
            .counting_series()
            .iter()
            .map(|series| series.gaps())
            .sum();
        if gaps == 0 || gaps > 1 + self.ids / 10 {
            return Ok(());
        }
        let problem = format!(
            "the numbers in the list's string ids skip {gaps} sentence(s), so each later \
             translation would be printed too early"
        );
        MISSING_IDS.refuse(Error::new(problem).remedy(
            "give each sentence an entry, or give --source to count them, or print the ids with \
             --json",
        ))
    }
}

/// Orders `doc2:9` before `doc2:10`.
fn natural_key(id: &str) -> Vec<(usize, &[u8])> {
    let mut key = Vec::new();
    for part in id
        .as_bytes()
        .chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit())
    {
        let digits = &part[part.iter().take_while(|&&byte| byte == b'0').count()..];
        key.push(if part[0].is_ascii_digit() {
            (digits.len(), digits)
        } else {
            (usize::MAX, part)
        });
    }
    key
}

/// Returns the two orders that ids suggest. One is sorted throughout, and the other is sorted
/// within each document while the documents keep their order.
fn suggested_orders(ids: &[String]) -> [Vec<usize>; 2] {
    let mut throughout: Vec<usize> = (0..ids.len()).collect();
    let mut within_documents = throughout.clone();
    throughout.sort_by_cached_key(|&at| natural_key(&ids[at]));
    let mut stems = IndexSet::new();
    let mut keys = Vec::new();
    for id in ids {
        let (stem, number) = split_number(id).unwrap_or((xxh3_64(id.as_bytes()), 0));
        keys.push((stems.insert_full(stem).0, number));
    }
    within_documents.sort_by_key(|&at| keys[at]);
    [throughout, within_documents]
}

/// Computes Dice's coefficient of the stretches of bytes in two texts.
fn overlap(hypothesis: &str, reference: &str) -> f64 {
    fn stretches(text: &str) -> FxHashSet<&[u8]> {
        text.as_bytes()
            .windows(text.len().clamp(1, STRETCH_BYTES))
            .collect()
    }
    let of_hypothesis = stretches(hypothesis);
    let of_reference = stretches(reference);
    let shared = of_hypothesis.intersection(&of_reference).count();
    2.0 * shared as f64 / (of_hypothesis.len() + of_reference.len()).max(1) as f64
}

/// Finds the order in which the sentences belong to the references, if it is not that of the list.
/// Each sentence has an id and a hypothesis, and each line has a reference, which may be blank.
pub fn order_by_references(
    ids: &[String],
    hypotheses: &[&str],
    references: &[&str],
) -> Result<Option<Vec<usize>>> {
    let mut best: Option<(f64, Vec<usize>)> = None;
    let mut is_in_doubt = false;
    for order in suggested_orders(ids) {
        let moved: Vec<usize> = (0..ids.len()).filter(|&line| order[line] != line).collect();
        let listed: f64 = moved
            .iter()
            .map(|&line| overlap(hypotheses[line], references[line]))
            .sum();
        let sorted: f64 = moved
            .iter()
            .map(|&line| overlap(hypotheses[order[line]], references[line]))
            .sum();
        is_in_doubt |= !moved.is_empty() && listed <= CLEAR_LEAD * sorted;
        if sorted > CLEAR_LEAD * listed
            && best
                .as_ref()
                .is_none_or(|(gain, _)| sorted - listed > *gain)
        {
            best = Some((sorted - listed, order));
        }
    }
    if let Some((_, order)) = best {
        SORTED_IDS.adapt(
            "a list's sentences are put in the order of their ids, in which they match the \
             references",
        );
        return Ok(Some(order));
    }
    if is_in_doubt {
        let mut numbering = Numbering::default();
        for id in ids {
            numbering.add(id);
        }
        numbering.check_order()?;
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::random;
    use rand::Rng;
    use rand::seq::SliceRandom;

    fn numbering(ids: &str) -> Numbering {
        let mut numbering = Numbering::default();
        for id in ids.split(' ') {
            numbering.add(id);
        }
        numbering
    }

    #[test]
    fn only_ids_that_count_sentences_show_an_order() {
        for ids in [
            "r-3 r-1 r-2",
            "r1 r10 r2 r3 r4 r5 r6 r7 r8 r9",
            "b:1 b:2 a:2 a:1",
            "2.wav 1.wav",
        ] {
            assert!(numbering(ids).check_order().is_err(), "{ids}");
        }
        for ids in [
            "r-1 r-2 r-3",
            "d7:1 d7:2 d2:1 d2:2",
            "s8812 s17 s403",
            "pear apple fig",
            "a3f2 a3f1 9c0d 77ab e1e1",
        ] {
            assert!(numbering(ids).check_order().is_ok(), "{ids}");
        }
    }

    #[test]
    fn a_few_gaps_are_lost_sentences_and_many_are_a_subset() {
        assert!(numbering("r1 r2 r4 r5").check_gaps().is_err());
        assert!(numbering("r7 r8 r9").check_gaps().is_ok());
        assert!(numbering("r1 r3 r5 r7").check_gaps().is_ok());
    }

    #[test]
    fn documents_keep_their_order_while_their_segments_are_sorted() {
        let ids = ["b:2", "b:1", "a:1"].map(String::from);
        let references = ["the first of b", "then comes another", "a lone segment"];
        let hypotheses = [references[1], references[0], references[2]];
        assert_eq!(
            order_by_references(&ids, &hypotheses, &references).unwrap(),
            Some(vec![1, 0, 2])
        );
    }

    #[test]
    fn the_references_tell_a_shuffled_list_from_a_shuffled_set() {
        for seed in 0..100 {
            let mut stream = random::stream(seed, 0);
            let mut order: Vec<usize> = (0..stream.random_range(5..40)).collect();
            let mut sentence = || {
                (0..12)
                    .map(|_| format!("word{} ", stream.random_range(0..500)))
                    .collect::<String>()
            };
            let halves: Vec<[String; 3]> = order
                .iter()
                .map(|_| [sentence(), sentence(), sentence()])
                .collect();
            let references: Vec<String> = halves
                .iter()
                .map(|[shared, own, _]| format!("{shared}{own}"))
                .collect();
            order.shuffle(&mut stream);
            let ids: Vec<String> = order.iter().map(|at| format!("request-{at}")).collect();
            let hypotheses: Vec<String> = order
                .iter()
                .map(|&at| format!("{}{}", halves[at][0], halves[at][2]))
                .collect();
            let hypotheses: Vec<&str> = hypotheses.iter().map(String::as_str).collect();

            let shuffled: Vec<&str> = order.iter().map(|&at| references[at].as_str()).collect();
            assert_eq!(
                order_by_references(&ids, &hypotheses, &shuffled).unwrap(),
                None,
                "seed {seed}"
            );
            let sorted: Vec<&str> = references.iter().map(String::as_str).collect();
            let found = order_by_references(&ids, &hypotheses, &sorted)
                .unwrap()
                .unwrap_or_else(|| (0..ids.len()).collect());
            assert!(found.iter().map(|&at| order[at]).is_sorted(), "seed {seed}");
        }
    }
}
