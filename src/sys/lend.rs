//! Writes to a pipe by lending it pages (`vmsplice`), which costs a quarter as much as `write`.
//!
//! Lent pages must not change until their bytes have been read. The pipe says how many bytes are
//! unread, but a reader that splices them onward still refers to the pages afterwards. So pages are
//! lent only to one of our own tools, which says that it copies by holding a lock on the pipe.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd};

use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::pipe::{IoSliceRaw, SpliceFlags, vmsplice};
use rustix::process::{FlockType, fcntl_getlk};

/// One huge page. The allocator unmaps so large a buffer when it is freed, and never reuses it,
/// so the reader may outlive the writer.
const RING: usize = super::allocator::HUGE_PAGE;
/// Less is not worth three system calls.
const LEAST_LOAN: usize = 8 << 10;

/// Tells the writer that this process copies what it reads, until it closes the pipe or dies.
pub fn invite_loans(pipe: impl AsFd) {
    let _ = fcntl_lock(pipe, FlockOperation::NonBlockingLockShared);
}

pub struct PipeWriter {
    pipe: File,
    ring: Vec<u8>,
    next: usize,
    /// Bytes to write plainly first, so that a small job never pays for the ring.
    patience: usize,
}

impl PipeWriter {
    /// `pipe` may be any file. Lending costs two megabytes, so it needs leave.
    pub fn new(pipe: File, may_lend: bool) -> Self {
        let patience =
            if may_lend && super::pipe::is_anonymous(&pipe) { RING / 2 } else { usize::MAX };
        PipeWriter { pipe, ring: Vec::new(), next: 0, patience }
    }

    /// Whether the next `count` bytes of the ring may be lent.
    fn may_lend(&self, count: usize) -> bool {
        count >= LEAST_LOAN.min(RING - self.next)
            && self.patience == 0
            && fcntl_getlk(&self.pipe, &FlockType::WriteLock.into())
                .is_ok_and(|lock| lock.is_some())
            && rustix::io::ioctl_fionread(&self.pipe)
                .is_ok_and(|unread| unread as usize + count <= RING)
    }
}

impl Write for PipeWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = bytes.len().min(RING - self.next).min(RING / 4);
        if !self.may_lend(count) {
            self.patience = self.patience.saturating_sub(bytes.len());
            return self.pipe.write(bytes);
        }
        if self.ring.is_empty() {
            self.ring = vec![0; RING];
        }
        let loan = &mut self.ring[self.next..self.next + count];
        loan.copy_from_slice(&bytes[..count]);
        let mut lent = 0;
        while lent < count {
            // SAFETY: the descriptor is a pipe's writing end, so the kernel only reads the slice.
            match unsafe {
                vmsplice(&self.pipe, &[IoSliceRaw::from_slice(&loan[lent..])], SpliceFlags::empty())
            } {
                Ok(more) => lent += more,
                // A plain write of the rest either works or gives the error to report.
                Err(_) => {
                    self.patience = usize::MAX;
                    self.pipe.write_all(&loan[lent..])?;
                    break;
                }
            }
        }
        self.next = (self.next + count) % RING;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl AsFd for PipeWriter {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.pipe.as_fd()
    }
}
