//! This file does random damage to sample files.

use flate2::{Compression, write::GzEncoder};
use rand::Rng;
use rand::seq::IndexedRandom;
use std::io::Write;
use std::ops::Range;

const MAX_FILE_BYTES: usize = 1 << 18;

#[rustfmt::skip]
const MARKS: [&str; 34] = [
    " ", "\t", "\n", "\r", "\r\n", "\0", "\u{b}", "\u{feff}", "\u{a0}", "\u{2028}", "é", "語",
    "|", "|||", " ||| ", "|0-1|", "=", "= ", ":", "_", "#", "-", ".", ",", "[", "]", "{", "}",
    "\"", "\\", "\\ud800", "[weight]\n", "[feature]\n", "UNTUNEABLE",
];

#[rustfmt::skip]
const NUMBERS: [&str; 24] = [
    "0", "1", "2", "-1", "-0", "+1", ".5", "1e", "0x10", "999", "9999", "10001",
    "999999", "1000001", "4294967296", "18446744073709551615", "18446744073709551616", "1e15",
    "1e38", "1e39", "1e400", "1e-400", "nan", "-inf",
];

/// Picks a few bytes, or the word, number or line around a random place.
fn span(bytes: &[u8], random: &mut impl Rng) -> Range<usize> {
    let at = random.random_range(0..=bytes.len());
    let around = |ends: fn(&u8) -> bool| {
        let end = bytes[at..]
            .iter()
            .position(ends)
            .map_or(bytes.len(), |length| at + length);
        let start = bytes[..at]
            .iter()
            .rposition(ends)
            .map_or(0, |before| before + 1);
        start..end
    };
    match random.random_range(0..5) {
        0 => at..at,
        1 => at..bytes.len().min(at + random.random_range(1..5)),
        2 => around(u8::is_ascii_whitespace),
        3 => around(|byte| !byte.is_ascii_digit()),
        _ => {
            let line = around(|&byte| byte == b'\n');
            line.start..bytes.len().min(line.end + 1)
        }
    }
}

fn mutate(bytes: &mut Vec<u8>, samples: &[Vec<u8>], random: &mut impl Rng) {
    let place = span(bytes, random);
    let part = &bytes[place.clone()];
    let most_copies = MAX_FILE_BYTES / part.len().max(1);
    let replacement = match random.random_range(0..40) {
        0..5 => Vec::new(),
        5..8 => vec![random.random()],
        8..11 => part
            .iter()
            .map(|byte| byte ^ (1 << random.random_range(0..7)))
            .collect(),
        11..19 => MARKS.choose(random).unwrap().as_bytes().to_vec(),
        19..27 => NUMBERS.choose(random).unwrap().as_bytes().to_vec(),
        27..33 => {
            let other = samples.choose(random).unwrap();
            other[span(other, random)].to_vec()
        }
        33..37 => part.repeat(2),
        37 => part.repeat(most_copies.min(1 << random.random_range(2..16))),
        // Numbered copies make many different names.
        38 => (0..most_copies.min(1 << random.random_range(2..12)))
            .flat_map(|copy| [format!(" x{copy}").as_bytes(), part].concat())
            .collect(),
        _ => return bytes.truncate(place.start),
    };
    bytes.splice(place, replacement);
    bytes.truncate(MAX_FILE_BYTES);
}

/// Returns a damaged file, now and then gzipped, and the size of its text.
pub fn case(samples: &[Vec<u8>], random: &mut impl Rng) -> (Vec<u8>, usize) {
    let mut bytes = samples.choose(random).unwrap().clone();
    for _ in 0..1 << random.random_range(0..4) {
        mutate(&mut bytes, samples, random);
    }
    let size = bytes.len();
    if random.random_ratio(1, 30) {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(&bytes).unwrap();
        bytes = encoder.finish().unwrap();
        if random.random() {
            mutate(&mut bytes, samples, random);
        }
    }
    let size = size.max(bytes.len());
    (bytes, size)
}
