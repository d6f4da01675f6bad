//! Writes a file in large, aligned steps. The page cache can then use large pages, which halves the
//! cost of the one part of a job that no second core can share.

use std::fs::File;
use std::io::{self, IoSlice, Write};

use super::Sink;
use crate::sys::file::{gains_by_reserving, reserve};

const STEP: usize = 256 << 10;

pub struct AlignedFile {
    file: File,
    /// What has been taken in since the last step or flush.
    held: Vec<u8>,
    /// How far the bytes taken in reach into their step.
    filled: usize,
    reserves: bool,
}

impl AlignedFile {
    pub fn new(file: File) -> Self {
        AlignedFile { file, held: Vec::new(), filled: 0, reserves: false }
    }

    /// For a tool's only output. Files that reserved their blocks by turns would be in fragments.
    pub fn alone(file: File) -> Self {
        let mut aligned = AlignedFile::new(file);
        aligned.reserves = gains_by_reserving(&aligned.file);
        aligned
    }
}

impl Write for AlignedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.filled = (self.filled + bytes.len()) % STEP;
        let (whole, rest) = bytes.split_at(bytes.len().saturating_sub(self.filled));
        if !whole.is_empty() {
            let held = std::mem::take(&mut self.held);
            if self.reserves {
                reserve(&self.file, held.len() + whole.len());
            }
            let written = self.file.write_vectored(&[IoSlice::new(&held), IoSlice::new(whole)])?;
            self.file.write_all(&held[written.min(held.len())..])?;
            self.file.write_all(&whole[written.saturating_sub(held.len())..])?;
            self.held = held;
            self.held.clear();
        }
        self.held.extend_from_slice(rest);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let result = self.file.write_all(&self.held);
        self.held.clear();
        result
    }
}

impl Sink for AlignedFile {
    fn finish(mut self: Box<Self>) -> io::Result<()> {
        self.flush()
    }
}

impl Drop for AlignedFile {
    /// After a failure, the output should still end at the end of a line.
    fn drop(&mut self) {
        let _ = self.flush();
    }
}
