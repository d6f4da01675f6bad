//! Writes to a pipe by lending it pages (`vmsplice`), which costs a quarter as much as `write`.
//!
//! Lent pages must not change until their bytes have been read. The pipe says how many bytes are
//! unread, but a reader that splices them onward still refers to the pages afterwards. So pages are
//! lent only to one of our own tools, which says that it copies by holding a lock on the pipe.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::fd::{AsFd, BorrowedFd};

use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::pipe::{IoSliceRaw, SpliceFlags, vmsplice};
use rustix::process::{FlockType, fcntl_getlk};

/// One huge page. The allocator unmaps so large a buffer when it is freed, and never reuses it,
/// so the reader may outlive the writer.
const RING: usize = super::allocator::HUGE_PAGE;
/// Each loan may wake the reader, which costs far more than the call. So loans are large.
const BATCH: usize = RING / 4;
/// Less is not worth three system calls.
const LEAST_LOAN: usize = 8 << 10;

/// Tells the writer that this process copies what it reads, until it closes the pipe or dies.
pub fn invite_loans(pipe: impl AsFd) {
    let _ = fcntl_lock(pipe, FlockOperation::NonBlockingLockShared);
}

pub struct PipeWriter {
    pipe: File,
    ring: Vec<u8>,
    /// The part of the ring that is yet to be passed on. It lies within one batch.
    held: Range<usize>,
    /// Bytes to write plainly first, so that a small job never pays for the ring.
    patience: usize,
}

impl PipeWriter {
    /// `pipe` may be any file. Lending costs two megabytes, so it needs leave.
    pub fn new(pipe: File, may_lend: bool) -> Self {
        let patience =
            if may_lend && super::pipe::is_anonymous(&pipe) { RING / 2 } else { usize::MAX };
        PipeWriter { pipe, ring: Vec::new(), held: 0..0, patience }
    }

    fn is_invited(&self) -> bool {
        fcntl_getlk(&self.pipe, &FlockType::WriteLock.into()).is_ok_and(|lock| lock.is_some())
    }

    /// Whether the rest of the batch may be filled.
    fn has_room(&self) -> bool {
        let was_read = |unread| unread as usize + BATCH <= RING;
        !self.held.end.is_multiple_of(BATCH)
            || (self.patience == 0
                && self.is_invited()
                && rustix::io::ioctl_fionread(&self.pipe).is_ok_and(was_read))
    }
}

impl Write for PipeWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !self.has_room() {
            self.patience = self.patience.saturating_sub(bytes.len());
            return self.pipe.write(bytes);
        }
        if self.ring.is_empty() {
            self.ring = vec![0; RING];
        }
        let count = bytes.len().min(BATCH - self.held.end % BATCH);
        self.ring[self.held.end..][..count].copy_from_slice(&bytes[..count]);
        self.held.end += count;
        if self.held.end.is_multiple_of(BATCH) {
            self.flush()?;
        }
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        let next = self.held.end % RING;
        let mut loan = &self.ring[std::mem::replace(&mut self.held, next..next)];
        while loan.len() >= LEAST_LOAN && self.is_invited() {
            let pages = [IoSliceRaw::from_slice(loan)];
            // SAFETY: the descriptor is a pipe's writing end, so the kernel only reads the slice.
            match unsafe { vmsplice(&self.pipe, &pages, SpliceFlags::empty()) } {
                Ok(lent) => loan = &loan[lent..],
                // A plain write of the rest either works or gives the error to report.
                Err(_) => {
                    self.patience = usize::MAX;
                    break;
                }
            }
        }
        self.pipe.write_all(loan)
    }
}

impl Drop for PipeWriter {
    /// After a failure, the output should still end at the end of a line.
    fn drop(&mut self) {
        let _ = self.flush();
    }
}

impl AsFd for PipeWriter {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.pipe.as_fd()
    }
}
