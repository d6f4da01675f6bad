//! What the process has done so far, for `--stats` and the progress bar. Updated once per block.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

pub struct Counter {
    pub name: &'static str,
    value: AtomicU64,
}

impl Counter {
    const fn new(name: &'static str) -> Self {
        Counter { name, value: AtomicU64::new(0) }
    }

    pub fn add(&self, amount: usize) {
        self.value.fetch_add(amount as u64, Ordering::Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.value.load(Ordering::Relaxed)
    }
}

pub static INPUT_FILES: Counter = Counter::new("input files");
/// As stored, before decompression.
pub static INPUT_BYTES: Counter = Counter::new("input bytes");
pub static INPUT_RECORDS: Counter = Counter::new("input records");
pub static BAD_RECORDS: Counter = Counter::new("bad records");
pub static OUTPUT_RECORDS: Counter = Counter::new("output records");
/// As TSV, before any conversion or compression.
pub static OUTPUT_BYTES: Counter = Counter::new("output bytes");
pub static SPILLED_BYTES: Counter = Counter::new("spilled bytes");

pub static ALL: [&Counter; 7] = [
    &INPUT_FILES,
    &INPUT_BYTES,
    &INPUT_RECORDS,
    &BAD_RECORDS,
    &OUTPUT_RECORDS,
    &OUTPUT_BYTES,
    &SPILLED_BYTES,
];

/// Nanoseconds of the work that any number of threads could share.
static SHARED_WORK: AtomicU64 = AtomicU64::new(0);

/// Runs a step that could run beside any other, and notes how long it took.
pub fn time_shared<T>(step: impl FnOnce() -> T) -> T {
    thread_local!(static IS_TIMING: Cell<bool> = const { Cell::new(false) });
    if !ARE_WANTED.load(Ordering::Relaxed) || IS_TIMING.replace(true) {
        return step();
    }
    let (started, result) = (Instant::now(), step());
    SHARED_WORK.fetch_add(started.elapsed().as_nanos() as u64, Ordering::Relaxed);
    IS_TIMING.set(false);
    result
}

pub fn shared_work() -> Duration {
    Duration::from_nanos(SHARED_WORK.load(Ordering::Relaxed))
}

/// Set where the counters will be printed. Counting output records costs a pass over them.
pub static ARE_WANTED: AtomicBool = AtomicBool::new(false);

/// For a tool that is about to read its input again.
pub fn forget_input() {
    for counter in [&INPUT_FILES, &INPUT_BYTES, &INPUT_RECORDS, &BAD_RECORDS] {
        counter.value.store(0, Ordering::Relaxed);
    }
}

pub fn count_output(lines: &[u8]) {
    OUTPUT_BYTES.add(lines.len());
    if ARE_WANTED.load(Ordering::Relaxed) {
        // Only measuring causes this pass, so it is no part of the serial share.
        OUTPUT_RECORDS.add(time_shared(|| memchr::memchr_iter(b'\n', lines).count()));
    }
}
