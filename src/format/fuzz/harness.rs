//! The harness runs a parser's check on mutated samples, and holds it to its time and memory.

use super::{meter, mutate};
use crate::util::error::Result;
use crate::util::random;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

/// This many cases are enough to reach every refusal in about a second.
const QUICK_CASES: usize = 2_000;
/// One case may take this many seconds. It has at most 256 KiB, which a parser that works in linear
/// time reads in milliseconds.
const SECONDS_PER_CASE: f64 = 5.0;
const HANG: Duration = Duration::from_secs(300);

/// Returns the bytes of memory that a parser may use on a file of this size. The allowance suits
/// the costliest valid file, whose short lines each leave out 200 features that are still stored.
fn memory_allowed(file_bytes: usize) -> usize {
    (16 << 20) + 400 * file_bytes
}

fn setting(name: &str) -> Option<u64> {
    std::env::var(name)
        .ok()
        .map(|value| value.parse().expect("a whole number"))
}

/// A check reads a file, asserts what holds for any result, and tells whether the file was
/// accepted.
type ParserCheck = fn(&Path) -> bool;

fn run_cases(
    name: &str,
    samples: &[Vec<u8>],
    check: ParserCheck,
    path: &Path,
    finished: &AtomicUsize,
) {
    for sample in samples {
        std::fs::write(path, sample).unwrap();
        assert!(check(path), "a sample is refused");
    }
    let seed = setting("PMO_FUZZ_SEED").unwrap_or(1);
    let duration = setting("PMO_FUZZ_SECONDS");
    let mut cases = 0;
    let mut accepted = 0;
    let mut reported = 0.0;
    let mut now = meter::processor_seconds();
    while duration.map_or(cases < QUICK_CASES, |seconds| now < seconds as f64) {
        let (bytes, unpacked) = mutate::case(samples, &mut random::stream(seed, cases));
        std::fs::write(path, bytes).unwrap();
        let (was_read, peak) = meter::peak_bytes(|| check(path));
        let before = std::mem::replace(&mut now, meter::processor_seconds());
        assert!(
            peak < memory_allowed(unpacked),
            "{peak} bytes of memory for {unpacked} of text"
        );
        assert!(
            now - before < SECONDS_PER_CASE,
            "{} seconds for {unpacked} bytes",
            now - before
        );
        cases += 1;
        accepted += usize::from(was_read);
        finished.store(cases, Relaxed);
        if duration.is_some() && now >= reported + 10.0 {
            reported += 10.0;
            writeln!(
                std::io::stderr(),
                "{name}: {cases} cases, {accepted} accepted, {now:.0} s"
            )
            .unwrap();
        }
    }
    assert!(
        (cases / 100..cases * 9 / 10).contains(&accepted),
        "{accepted} of {cases} cases were accepted"
    );
}

pub fn fuzz(name: &'static str, samples: &[&[u8]], check: ParserCheck) {
    let folder = tempfile::Builder::new()
        .prefix("pmo-fuzz-")
        .tempdir()
        .unwrap()
        .keep();
    let samples: Vec<Vec<u8>> = samples.iter().map(|sample| sample.to_vec()).collect();
    let finished = Arc::new(AtomicUsize::new(0));
    let (sender, receiver) = mpsc::channel();
    let path = folder.join(name);
    let counter = finished.clone();
    std::thread::spawn(move || {
        // The cases run on one thread, so that the meters see all the work.
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(1)
            .build()
            .unwrap();
        pool.install(|| run_cases(name, &samples, check, &path, &counter));
        sender.send(()).unwrap();
    });
    let mut seen = None;
    while let Err(cause) = receiver.recv_timeout(HANG) {
        let case = finished.load(Relaxed);
        assert!(
            cause == RecvTimeoutError::Timeout,
            "case {case} failed; it is in {}",
            folder.display()
        );
        assert!(
            seen.replace(case) != Some(case),
            "case {case} hangs; it is in {}",
            folder.display()
        );
    }
    std::fs::remove_dir_all(folder).unwrap();
}

/// Returns the value if the parser accepted the file. Otherwise it asserts that the error names the
/// file and a remedy, and does not quote at length.
pub fn accepted<T>(outcome: Result<T>, path: &Path) -> Option<T> {
    if let Err(error) = &outcome {
        let message = error.to_string();
        assert!(message.starts_with(path.to_str().unwrap()), "{message}");
        assert!(message.contains("remedy: "), "{message}");
    }
    outcome.ok()
}
