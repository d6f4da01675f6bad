//! Sends a growing file to disk while the work goes on, which leaves little for the sync at the end.

use std::fs::File;
use std::io;
use std::path::Path;

use crate::sys::file::start_writeback;

/// How much of a file may wait in the page cache.
const STEP: usize = 2 << 20;

#[derive(Default)]
pub struct Writeback {
    waiting: usize,
}

impl Writeback {
    /// About so many more `bytes` were written to the file at `path`.
    pub fn note(&mut self, bytes: usize, path: &Path) -> io::Result<()> {
        self.waiting += bytes;
        if self.waiting >= STEP {
            start_writeback(&File::open(path)?);
            self.waiting = 0;
        }
        Ok(())
    }
}
