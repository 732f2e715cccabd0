//! These meters measure the memory and processor time of the calling thread, whatever other tests
//! do meanwhile.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

/// Past this a measured thread gets no more memory, which ends the tests before the machine swaps.
const RUNAWAY_BYTES: isize = 1 << 30;

thread_local! {
    /// This holds the bytes in use and their peak, while they are measured.
    static USED: Cell<Option<(isize, isize)>> = const { Cell::new(None) };
}

/// Counts a change in the thread's memory, and tells whether it is allowed.
fn count(change: isize) -> bool {
    let Some((used, peak)) = USED.get() else {
        return true;
    };
    let used = used.saturating_add(change);
    if used >= RUNAWAY_BYTES {
        USED.set(None);
        return false;
    }
    USED.set(Some((used, peak.max(used))));
    true
}

struct CountingAllocator;

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

// SAFETY: every call is passed on to the system's allocator unchanged, or fails with a null
// pointer.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if count(layout.size() as isize) {
            unsafe { System.alloc(layout) }
        } else {
            std::ptr::null_mut()
        }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// Returns the result of `work`, and the most memory that it held.
pub fn peak_bytes<R>(work: impl FnOnce() -> R) -> (R, usize) {
    USED.set(Some((0, 0)));
    let result = work();
    let peak = USED.take().map_or(RUNAWAY_BYTES, |(_, peak)| peak);
    (result, peak as usize)
}

pub fn processor_seconds() -> f64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the pointer is to a live `timespec`.
    assert_eq!(
        unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) },
        0
    );
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}

#[test]
fn the_peak_counts_memory_that_was_freed_again() {
    let (_, peak) = peak_bytes(|| {
        for _ in 0..3 {
            drop(std::hint::black_box(vec![1u8; 1 << 20]));
        }
    });
    assert_eq!(peak, 1 << 20);
}
