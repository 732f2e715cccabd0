//! This file counts the clipped matches of one order of n-grams between all pairs of texts.
//!
//! The second occurrence of an n-gram in a text counts as an item of its own, and so on. Clipped
//! matches are then the items that two texts share. Each text has a row of bits that says which
//! frequent items it has, and each rare item has a list of the texts that have it.

use crate::data::matrix::vectorised;

/// An item is rare if fewer than one text in this many has it. A bit costs a 64th of a step for
/// every pair of texts, and a list costs a step for every pair that has the item, so the two break
/// even here.
const RARE: usize = 8;
const NONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
enum Storage {
    /// Only one text has the item, so it is not stored.
    Unshared,
    Bit(u32),
    List(u32),
}

pub struct Overlaps {
    words: usize,
    bits: Vec<u64>,
    /// This lists the rare items of each text.
    rare: Vec<Vec<u32>>,
    /// For each rare item, this lists in descending order the texts that have it and that
    /// `count_with_later` has not yet reached.
    holders: Vec<Vec<u32>>,
}

/// Turns each text's n-grams into items, and counts the texts that have each item.
fn items(ngrams: &[Vec<u32>], bound: usize) -> (Vec<Vec<u32>>, Vec<u32>) {
    // An n-gram's number is the item of its first occurrence, and `again` leads from one occurrence
    // to the next.
    let mut latest = vec![(NONE, 0); bound];
    let mut again = vec![NONE; bound];
    let mut frequencies = vec![0; bound];
    let mut items = ngrams.to_vec();
    for (own, text) in items.iter_mut().zip(0..) {
        for item in own {
            let (latest_text, latest_item) = &mut latest[*item as usize];
            if *latest_text == text {
                if again[*latest_item as usize] == NONE {
                    again[*latest_item as usize] = again.len() as u32;
                    again.push(NONE);
                    frequencies.push(0);
                }
                *item = again[*latest_item as usize];
            }
            *latest_text = text;
            *latest_item = *item;
            frequencies[*item as usize] += 1;
        }
    }
    (items, frequencies)
}

impl Overlaps {
    /// Indexes the n-grams of each text. Every n-gram's number must be below `bound`.
    pub fn new(ngrams: &[Vec<u32>], bound: usize) -> Self {
        let (items, frequencies) = items(ngrams, bound);
        let mut frequent = 0;
        let mut holders = Vec::new();
        let store = |&frequency: &u32| match frequency as usize {
            1 => Storage::Unshared,
            frequency if frequency * RARE >= items.len() => {
                frequent += 1;
                Storage::Bit(frequent - 1)
            }
            frequency => {
                holders.push(Vec::with_capacity(frequency));
                Storage::List(holders.len() as u32 - 1)
            }
        };
        let storage: Vec<Storage> = frequencies.iter().map(store).collect();
        let words = frequent.div_ceil(u64::BITS) as usize;
        let mut bits = vec![0; words * items.len()];
        let mut rare = vec![Vec::new(); items.len()];
        for (text, own) in items.iter().enumerate().rev() {
            for &item in own {
                match storage[item as usize] {
                    Storage::Unshared => {}
                    Storage::Bit(bit) => {
                        bits[text * words + (bit / u64::BITS) as usize] |= 1 << (bit % u64::BITS)
                    }
                    Storage::List(list) => {
                        holders[list as usize].push(text as u32);
                        rare[text].push(list);
                    }
                }
            }
        }
        Self {
            words,
            bits,
            rare,
            holders,
        }
    }

    /// Sets `shared[other]` to the matches between `text` and every later text. It must be called
    /// once for each text, in ascending order.
    pub fn count_with_later(&mut self, text: usize, shared: &mut [u32]) {
        let row = |text: usize| &self.bits[text * self.words..][..self.words];
        vectorised(
            #[inline(always)]
            || {
                let own = row(text);
                for (other, count) in shared.iter_mut().enumerate().skip(text + 1) {
                    let mut common = 0;
                    for (a, b) in own.iter().zip(row(other)) {
                        common += (a & b).count_ones();
                    }
                    *count = common;
                }
            },
        );
        for &item in &self.rare[text] {
            let later = &mut self.holders[item as usize];
            later.pop();
            for &other in later.iter() {
                shared[other as usize] += 1;
            }
        }
    }
}
