//! What the unit tests share.

use proptest::test_runner::{Config, RngSeed};
use std::io::Write;
use std::path::PathBuf;
use tempfile::NamedTempFile;

pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(2012), failure_persistence: None, ..Config::default() }
}

pub fn file_with(contents: impl AsRef<[u8]>) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(contents.as_ref()).unwrap();
    file
}

/// A path under `PMO_TEST_DATA`; without that variable, says that the test is skipped.
pub fn outside_data(path: &str) -> Option<PathBuf> {
    let found = std::env::var_os("PMO_TEST_DATA").map(|root| PathBuf::from(root).join(path));
    if found.is_none() {
        // Straight to stderr, which the test harness does not capture.
        std::io::stderr().write_all(format!("skipped: set PMO_TEST_DATA to test against {path}\n").as_bytes()).unwrap();
    }
    found
}
