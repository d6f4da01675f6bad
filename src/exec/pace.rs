//! Awk and Python read and write a few kilobytes at a time, and each time would wake whoever waits
//! at the other end of the pipe. Napping while a good part of the pipe turns over spares both sides
//! those switches.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use rustix::io::ioctl_fionread;

const SHORTEST_NAP: Duration = Duration::from_micros(20);
const LONGEST_NAP: Duration = Duration::from_millis(2);
/// A smaller pipe can turn over within the shortest nap.
const LEAST_CAPACITY: usize = 256 << 10;

pub struct Paced<P> {
    pipe: P,
    pub capacity: usize,
    nap: Duration,
    /// Bytes to pass before the first nap, so that a short command never waits for one.
    grace: usize,
}

impl<P: AsFd> Paced<P> {
    pub fn new(pipe: P) -> Self {
        let capacity = rustix::pipe::fcntl_getpipe_size(&pipe).unwrap_or(0);
        let grace = if capacity < LEAST_CAPACITY { usize::MAX } else { capacity };
        Paced { pipe, capacity, nap: SHORTEST_NAP, grace }
    }

    fn unread(&self) -> usize {
        ioctl_fionread(&self.pipe).map_or(0, |bytes| bytes as usize)
    }

    /// Gives the bytes that `ready` says can be moved, after a nap if they are few.
    fn wait(&mut self, ready: impl Fn(&Self) -> usize) -> usize {
        let before = ready(self);
        if before >= self.capacity / 8 {
            return before;
        }
        std::thread::sleep(self.nap);
        let after = ready(self);
        if after > self.capacity / 2 {
            self.nap = (self.nap / 2).max(SHORTEST_NAP);
        } else if after < self.capacity / 4 {
            self.nap = (self.nap * 5 / 4).min(LONGEST_NAP);
        }
        after
    }

    /// Lets `write` put up to so many bytes into the pipe.
    pub fn fill(
        &mut self,
        write: impl FnOnce(&mut P, usize) -> io::Result<usize>,
    ) -> io::Result<usize> {
        let most = match self.grace {
            0 => self.wait(|paced| paced.capacity.saturating_sub(paced.unread())),
            grace => grace,
        };
        // With no room at all, the command is slow enough to be waited for plainly.
        let count = write(&mut self.pipe, most.max(16 << 10));
        self.passed(count)
    }

    fn passed(&mut self, count: io::Result<usize>) -> io::Result<usize> {
        count.inspect(|&count| self.grace = self.grace.saturating_sub(count))
    }
}

impl<P: AsFd + Read> Read for Paced<P> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.grace == 0 {
            self.wait(Self::unread);
        }
        let count = self.pipe.read(out);
        self.passed(count)
    }
}

impl<P: AsFd + Write> Write for Paced<P> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.fill(|pipe, most| pipe.write(&bytes[..bytes.len().min(most)]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.pipe.flush()
    }
}

impl<P: AsFd> AsFd for Paced<P> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.pipe.as_fd()
    }
}
