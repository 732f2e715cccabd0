//! This file finds runaways, the hypotheses on which a neural model failed to stop, by comparing
//! their length with that of the sentence's other hypotheses. A runaway would win on any positive
//! weight for length, and may be too long for the metrics.

use crate::check::{Check, Outcome};
use rustc_hash::FxHashSet;

pub const RUNAWAY: Check = Check {
    name: "runaway",
    evidence: "A hypothesis loops, or is absurdly long beside the others of its sentence",
    outcome: Outcome::Adapts,
};

/// Shorter text is never a runaway, since laughter and rows of dashes repeat themselves too.
const MIN_RUNAWAY_BYTES: usize = 300;
/// Real text of any length seldom repeats a stretch of this many bytes.
const STRETCH_BYTES: usize = 24;
/// A loop has each stretch this many times on average, and is this many times as long as its
/// rivals.
const LOOP_FACTOR: usize = 3;
/// Text that does not loop is a runaway only if it is this many times as long as its rivals, since
/// it may be the one full translation among fragments.
const ABSURD_FACTOR: usize = 10;
const ABSURD_MARGIN_BYTES: usize = 1_000;
/// Only this many bytes at the end of a text are examined for a loop, which bounds the memory.
const MAX_EXAMINED_BYTES: usize = 1 << 20;

pub fn loops(text: &str) -> bool {
    if text.len() < MIN_RUNAWAY_BYTES {
        return false;
    }
    let stretches =
        text.as_bytes()[text.len().saturating_sub(MAX_EXAMINED_BYTES)..].windows(STRETCH_BYTES);
    let count = stretches.len();
    LOOP_FACTOR * stretches.collect::<FxHashSet<_>>().len() < count
}

/// Finds the rows of one sentence's runaways. At least one hypothesis that is not blank is always
/// left. The source may be empty; a long one shows that a long translation is no runaway.
pub fn find(texts: &[&str], source: &str) -> Vec<usize> {
    let lengths = || {
        texts
            .iter()
            .map(|text| text.len())
            .filter(|&length| length > 0)
    };
    let shortest = lengths().min().unwrap_or(0).max(source.len());
    if lengths().all(|length| length <= LOOP_FACTOR * shortest) {
        return Vec::new();
    }
    let is_loop: Vec<bool> = texts.iter().map(|text| loops(text)).collect();
    let sound_rows = (0..texts.len()).filter(|&row| !is_loop[row] && !texts[row].is_empty());
    let mut sound_lengths: Vec<usize> = sound_rows.map(|row| texts[row].len()).collect();
    sound_lengths.sort_unstable();
    let usual = sound_lengths
        .get(sound_lengths.len() / 2)
        .map_or(shortest, |&median| median.max(source.len()));
    let max_length = |row: usize| {
        if is_loop[row] {
            LOOP_FACTOR * usual
        } else {
            ABSURD_FACTOR * usual + ABSURD_MARGIN_BYTES
        }
    };
    (0..texts.len())
        .filter(|&row| texts[row].len() > max_length(row))
        .collect()
}

/// Tells the user how many runaways were found. `first` names the file and the line of the first
/// one.
pub fn note_losers(count: usize, first: &str) {
    RUNAWAY.adapt(&format!(
        "{count} hypothesis(es) loop or are absurdly long beside their rivals, and cannot be \
         chosen; the first is at {first}"
    ));
}

pub fn note_cut() {
    RUNAWAY.adapt("a hypothesis that runs on past the limit on a sentence's length is cut short");
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::random;
    use rand::Rng;

    fn prose(words: usize, seed: u64) -> String {
        let mut stream = random::stream(seed, 0);
        (0..words)
            .map(|_| format!("w{} ", stream.random_range(0..300)))
            .collect()
    }

    #[test]
    fn a_loop_loses_even_if_most_hypotheses_loop() {
        let sound = prose(20, 1);
        let looping = sound.repeat(12);
        assert_eq!(find(&[&looping, &sound], ""), [0]);
        assert_eq!(find(&[&looping, "", &sound, &looping], ""), [0, 3]);
        assert_eq!(find(&[&"不".repeat(2000), "你好"], ""), [0]);
    }

    #[test]
    fn text_that_does_not_loop_must_be_outvoted() {
        let short = prose(20, 1);
        let long = prose(4000, 2);
        assert_eq!(find(&[&short, &long, &short], ""), [1]);
        assert_eq!(find(&[&short, &long], ""), [0; 0]);
    }

    #[test]
    fn the_source_shows_that_length_or_repetition_is_meant() {
        let document = prose(4000, 2);
        assert_eq!(
            find(&["sorry", &document, "sorry"], &prose(3500, 3)),
            [0; 0]
        );
        assert_eq!(
            find(&["ha ha", &"ha ".repeat(200)], &"ja ".repeat(200)),
            [0; 0]
        );
    }

    #[test]
    fn a_sentence_keeps_a_hypothesis_that_is_not_blank() {
        assert_eq!(find(&["", &"no ".repeat(6000)], ""), [0; 0]);
        assert_eq!(find(&[&"no ".repeat(200), &"no ".repeat(6000)], ""), [1]);
    }

    #[test]
    fn weak_systems_have_no_runaways() {
        for seed in 0..100 {
            let mut stream = random::stream(seed, 1);
            let words = stream.random_range(1..600);
            let mut texts = vec![String::new(), "sorry".to_owned(), prose(words, seed)];
            for other in 0..stream.random_range(1..8) {
                texts.push(prose(
                    stream.random_range(words / 3..=2 * words),
                    seed + other,
                ));
            }
            texts.push(texts[2].repeat(2));
            let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
            assert_eq!(find(&texts, ""), [0; 0], "seed {seed}");
        }
    }
}
