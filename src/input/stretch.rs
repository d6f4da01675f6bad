//! Some bytes of a regular file, which any thread can read, or pass on unread.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use anyhow::{Result, ensure};
use rustix::pipe::{SpliceFlags, splice};

use super::shrank;
use crate::runtime::counters;

/// Looking more often than this would be no quicker than reading.
const LEAST_STEP: usize = 64 << 10;

/// All of it must still be there when it is read.
#[derive(Clone)]
pub struct Stretch(pub Arc<File>, pub Range<u64>);

impl Stretch {
    pub fn size(&self) -> u64 {
        self.1.end.saturating_sub(self.1.start)
    }

    /// Takes from the front the lines up to the one in which they reach `size` bytes.
    pub fn cut(&mut self, size: usize) -> Result<Stretch> {
        let last = self.1.start.saturating_add(size as u64 - 1);
        let end = line_end(&self.0, last, self.1.end, usize::MAX)?.unwrap_or(self.1.end);
        Ok(Stretch(self.0.clone(), std::mem::replace(&mut self.1.start, end)..end))
    }

    /// Whether it is sure, from a few looks, that no line is longer than `longest`.
    pub fn has_no_line_over(&self, longest: usize) -> Result<bool> {
        // A look may find a line's end a little past twice the distance that it is given.
        let step = longest / 2;
        if step < LEAST_STEP {
            return Ok(false);
        }
        for at in self.1.clone().step_by(step) {
            if line_end(&self.0, at, self.1.end, step / 4)?.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn ends_with_line(&self) -> io::Result<bool> {
        let mut last = *b"\n";
        self.0.read_at(&mut last[..self.size().min(1) as usize], self.1.end.saturating_sub(1))?;
        Ok(last == *b"\n")
    }

    /// Moves up to `most` bytes into `pipe`, with no copy. Some file systems cannot.
    pub fn splice(&mut self, pipe: impl AsFd, most: usize) -> io::Result<usize> {
        self.advance(most, |file, mut start, len| {
            Ok(splice(file, Some(&mut start), pipe, None, len, SpliceFlags::empty())?)
        })
    }

    fn advance(
        &mut self,
        most: usize,
        transfer: impl FnOnce(&File, u64, usize) -> io::Result<usize>,
    ) -> io::Result<usize> {
        let wanted = self.size().min(most as u64) as usize;
        let count = transfer(&self.0, self.1.start, wanted)?;
        if count == 0 && wanted > 0 {
            return Err(shrank());
        }
        self.1.start += count as u64;
        counters::INPUT_BYTES.add(count);
        Ok(count)
    }
}

impl Read for Stretch {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.advance(out.len(), |file, start, len| file.read_at(&mut out[..len], start))
    }
}

/// The end of the line that holds offset `at`; `None` if that is more than `longest` bytes away.
pub(super) fn line_end(file: &File, at: u64, file_end: u64, longest: usize) -> Result<Option<u64>> {
    let (mut probe, mut start) = (vec![0; 512], at);
    while start < file_end {
        if start - at > (longest as u64).saturating_add(1) {
            return Ok(None);
        }
        let count = file.read_at(&mut probe, start)?;
        ensure!(count > 0, shrank());
        if let Some(ending) = memchr::memchr(b'\n', &probe[..count]) {
            return Ok(Some(file_end.min(start + ending as u64 + 1)));
        }
        start += count as u64;
        probe.resize((2 * probe.len()).min(1 << 20), 0);
    }
    Ok(Some(file_end))
}
