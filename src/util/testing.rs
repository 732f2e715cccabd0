//! The unit tests share these helpers.

use proptest::test_runner::{Config, RngSeed};
use std::io::Write;
use std::path::PathBuf;
use tempfile::NamedTempFile;

pub fn seeded() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(2012),
        failure_persistence: None,
        ..Config::default()
    }
}

pub fn file_with(contents: impl AsRef<[u8]>) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(contents.as_ref()).unwrap();
    file
}

/// Returns a path under `PMO_TEST_DATA`. A test that calls this is marked `#[ignore = "needs
/// PMO_TEST_DATA"]`.
pub fn outside_data(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("PMO_TEST_DATA").expect("this test needs PMO_TEST_DATA"))
        .join(path)
}
