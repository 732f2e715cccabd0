//! This file derives seeds, so that each random stream depends on the seed and its purpose alone,
//! and never on the order of work.

use rand::SeedableRng;

pub type Stream = rand_chacha::ChaCha8Rng;

/// Derives a seed for one part of the work, such as an iteration or a sentence.
pub fn derive(seed: u64, part: usize) -> u64 {
    xxhash_rust::xxh3::xxh3_64_with_seed(&(part as u64).to_le_bytes(), seed)
}

pub fn stream(seed: u64, part: usize) -> Stream {
    Stream::seed_from_u64(derive(seed, part))
}
