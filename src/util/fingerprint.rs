//! Names for things that are equal exactly when their contents are, on every machine.

use serde::Serialize;

pub fn fingerprint(contents: &impl Serialize) -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(&serde_json::to_vec(contents).expect("plain data")))
}
